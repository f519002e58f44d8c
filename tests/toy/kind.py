"""A whole kind: tunes, each a `.tune` file of sixteen notes from A to G. One line registers it:

monkeypatch.setitem(KINDS, "tune", "tests.toy.kind:Tunes")
"""

import numpy as np

from selftaught.data.kind import Kind
from selftaught.data.samples import ArraySamples


class Tunes(Kind):
    name, title, endings, is_numeric = "tune", "tunes", frozenset({".tune"}), True
    views = ("tune", "vector")

    def read(self, source):
        if not (files := source.files_ending_in(self.endings)):
            return None
        notes = np.array([list(files.read(name)) for name in files.ids], float) - ord("A")
        return source.dataset_of_files(files, ArraySamples(notes, source.store, kind=self), unreadable={})

    def blank_test(self, samples):
        return lambda block: np.ptp(block, axis=1) == 0

    def fields(self, dataset, row):
        return {"notes": "".join(chr(ord("A") + int(note)) for note in dataset.samples.read()[row])}
