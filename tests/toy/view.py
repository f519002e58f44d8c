"""A whole view: how often each note comes in a tune. One line registers it:

monkeypatch.setitem(VIEWS, "histogram", "tests.toy.view:Histogram")
"""

from dataclasses import dataclass

import numpy as np

from selftaught.base.rows import unit_rows
from selftaught.base.saving import saved
from selftaught.views.view import View


@saved("ToyHistogramView")
@dataclass(eq=False)
class Histogram(View):
    name, takes, cost = "histogram", "tune", 0.01

    n_notes: int

    @classmethod
    def fit(cls, samples, seed, n_jobs):
        return cls(int(np.max(samples.read())) + 1)

    def extract(self, block):
        return unit_rows((block[:, :, None] == np.arange(self.n_notes)).sum(axis=1, dtype=np.float32))
