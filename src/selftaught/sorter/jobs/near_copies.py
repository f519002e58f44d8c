"""Images in a test set that are training images saved again, and so flatter a model."""

import warnings

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.rows import Array
from selftaught.base.threads import blocks
from selftaught.data.samples import Samples
from selftaught.sorter.run import Run

# In 1 - correlation. A copy is close to its original, and far closer than a few other images are.
FARTHEST_COPY, SHARE_OF_USUAL, USUAL_RANK = 0.015, 0.1, 3


def find_near_copies(run: Run, samples: Samples) -> Array:
    """Which are copies of labeled images. None of the pool is, so an audit stays whole. It takes the run's DATA."""
    outside, is_copy = np.flatnonzero(run.metadata.find(samples) < 0), np.zeros(len(samples), bool)
    tested = samples.kind.thumbnails(samples.take(outside)) if len(outside) else None
    if tested is None or (taught := _taught_thumbnails(run)) is None:
        return is_copy
    everything = np.concatenate([tested, taught])
    rank = min(USUAL_RANK + 1, len(everything) - 1)  # each is also its own nearest
    for part in blocks(len(taught), 64):
        originals = taught[part][(1 - taught[part] @ tested.T < FARTHEST_COPY).any(axis=1)]
        distances = 1 - originals @ everything.T
        limits = np.minimum(FARTHEST_COPY, SHARE_OF_USUAL * np.partition(distances, rank, axis=1)[:, rank])
        is_copy[outside] |= (distances[:, : len(tested)] < limits[:, None]).any(axis=0)
    return is_copy


def _taught_thumbnails(run: Run) -> Array | None:
    try:
        with warnings.catch_warnings(action="ignore"):  # the fit has said all that there is to say of its data
            samples = run.read(run.locate_data(None, "compare")).samples
        rows = np.flatnonzero(run.metadata.was_told(samples))
        return samples.kind.thumbnails(samples.take(rows)) if len(rows) else None
    except (InputError, OSError):
        return None
