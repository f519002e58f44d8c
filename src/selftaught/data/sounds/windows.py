"""The windows of recordings: their ids, and their labels as Audacity's label tracks."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.rows import Array
from selftaught.data.dataset import Dataset
from selftaught.data.export.originals import SharedFile
from selftaught.data.export.safe_names import file_names

TIMES = re.compile(r"@(\d+):(\d\d):(\d\d(?:\.\d+)?)-(\d+):(\d\d):(\d\d(?:\.\d+)?)$")
ROUNDING = 0.011  # of two times in an id


def in_windows(dataset: Dataset, counts: list[int], window: float) -> Dataset:
    """From a dataset that has an id and a label for each file, and `counts` of windows in each."""
    clips = dataset.samples.read()
    return replace(
        dataset,
        ids=[f"{clip.name}@{_clock(clip.start)}-{_clock(clip.end)}" for clip in clips],
        own_labels=lambda: np.repeat(dataset.own_labels(), counts),
        originals=lambda link: LabelTracks(clips),
        can_be_edited=False,
        remark=f"Each sample is a window of {window:g} seconds.",
    )


def _clock(seconds: float) -> str:
    """To a hundredth of a second.

    >>> _clock(65), _clock(3725.5), _clock(59.9999)
    ('0:01:05', '1:02:05.5', '0:01:00')
    """
    minutes, hundredths = divmod(round(100 * seconds), 6000)
    return f"{minutes // 60}:{minutes % 60:02}:{hundredths / 100:05.2f}".rstrip("0").rstrip(".")


def check_window_ids(ids: Iterable[str], window: float | None, path: Path) -> None:
    """Those of a labels file, which may be of windows that this command does not cut."""
    spans = [
        np.array(found.groups(), float).reshape(2, 3) @ (3600, 60, 1) for found in filter(None, map(TIMES.search, ids))
    ]
    for start, end in spans:
        if not window or end - start > window + ROUNDING or abs(math.remainder(start, window)) > ROUNDING:
            longest = max(end - start for start, end in spans)
            raise InputError(
                f"{path} has the labels of windows of {longest:.4g} seconds. Give --window {longest:.4g}, or else "
                "another labels file."
            )


class LabelTracks(SharedFile):
    """A text file for each recording, which has its name."""

    def __init__(self, clips: Array) -> None:
        self.clips = clips
        stems = {clip.name: clip.name.rpartition(".")[0] for clip in clips}
        uses = Counter(stems.values())
        wanted = [f"{stem if uses[stem] == 1 else name}.txt".replace("\\", "/") for name, stem in stems.items()]
        self.track_of = dict(zip(stems, file_names(wanted)))

    def shorten_names(self, room: int) -> None:
        self.track_of = dict(zip(self.track_of, file_names(list(self.track_of.values()), room)))

    def name_of(self, row: int) -> str:
        return self.track_of[self.clips[row].name]

    def columns(self, rows: Array) -> dict[str, list[str]]:
        clips = self.clips[rows]
        return {
            "recording": [clip.name for clip in clips],
            "start": [f"{clip.start:.3f}" for clip in clips],
            "end": [f"{clip.end:.3f}" for clip in clips],
        }

    def write(self, rows: Array, labels: list[str], path: Path) -> None:
        """A line for each window: its start and end in seconds, and its label, with tabs between."""
        windows = sorted((clip.start, clip.end, label) for clip, label in zip(self.clips[rows], labels))
        lines = (f"{start:.6f}\t{end:.6f}\t{' '.join(label.split())}\n" for start, end, label in windows)
        path.write_text("".join(lines), "utf-8")
