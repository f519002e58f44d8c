"""What a run knows of the data that it was fitted on."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from selftaught.base.rows import Array, find_rows, map_rows, row_digests
from selftaught.io.dataset import Pile
from selftaught.io.samples import Samples

LEAST_OVERLAP = 0.5


@dataclass
class Notes:
    """Stored in the model file, so the names of its fields are part of the format."""

    ids: list[str] = field(default_factory=list)
    digests: Array = field(default_factory=lambda: np.empty(0, np.uint64))  # of each sample as it is stored
    labeled: Array = field(default_factory=lambda: np.empty(0, bool))
    labeled_pixel_digests: Array = field(default_factory=lambda: np.empty(0, np.uint64))
    columns: list[str] | None = None
    data_path: str | None = None  # relative to the run's folder; None for a model that was saved from Python
    exclude: list[str] = field(default_factory=list)
    max_side: int | None = None
    recipe: str | None = None  # the options that shaped the features and the graph
    had_network: bool = False  # whether the default network could be had when the features were chosen
    junk_rows: list[int] = field(default_factory=list)  # set aside; they do not count as `labeled`
    settings: dict[str, Any] = field(default_factory=dict)  # a copy of the ledger's, in case that is lost

    @property
    def pile(self) -> Pile:
        return Pile(self.ids, self.digests)

    def find(self, samples: Samples) -> Array:
        """Each sample's row in the training data, or -1."""
        return find_rows(samples.digests, self.digests)

    def overlaps(self, samples: Samples) -> bool:
        """Whether these are mostly the training samples, as when files were added to a folder."""
        return (self.find(samples) >= 0).sum() >= LEAST_OVERLAP * max(len(self.digests), len(samples))

    def was_junk(self, samples: Samples) -> Array:
        """Which samples the run was told to set aside."""
        return np.isin(samples.digests, self.digests[self.junk_rows])

    def was_told(self, samples: Samples) -> Array:
        """Which samples, or copies of which, the run was given a label for, junk included."""
        return np.isin(samples.digests, self.digests[self.labeled]) | self.was_junk(samples)

    def find_labeled(self, samples: Samples) -> Array:
        """Each sample's row among those that had a label, or -1. It is known by its pixels too, in any kind of file."""
        labeled_rows = np.flatnonzero(self.labeled)
        places = find_rows(samples.digests, self.digests[labeled_rows])
        others = np.flatnonzero(places < 0)
        if len(labeled_rows) and len(others):
            places[others] = find_rows(pixel_digests(samples.take(others)), self.labeled_pixel_digests)
        return np.append(labeled_rows, -1)[places]


def pixel_digests(samples: Samples) -> Array:
    """A number for each sample as a model sees it, the same whatever kind of file it came in."""
    if samples.layout is not None:
        return samples.digests
    return map_rows(
        lambda block: row_digests(block.astype(np.float32, copy=False)), samples.read(), None, block_rows=64
    )
