"""Images in a test set that are training images saved again, and so flatter a model."""

import warnings
from typing import Any

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.threads import blocks
from selftaught.data.samples import Samples
from selftaught.sorter.run import Run

MAX_COMPARED = 5000  # of the labeled training images
# In 1 - correlation. A copy is close to its original, and far closer than a few other images are.
FARTHEST_COPY, SHARE_OF_USUAL, USUAL_RANK = 0.015, 0.1, 3


def find_near_copies(run: Run, samples: Samples) -> dict[int, str]:
    """Rows of `samples` from outside the pool, with their originals' ids. It takes the run's DATA to tell."""
    outside = np.flatnonzero(run.metadata.find(samples) < 0)
    tested = samples.kind.thumbnails(samples.take(outside)) if len(outside) else None
    if tested is None:
        return {}
    try:
        ids, taught = _taught_thumbnails(run)
    except (InputError, OSError):
        return {}
    everything, copies = np.concatenate([tested, taught]), {}
    for part in blocks(len(taught), 64):
        distances = 1 - taught[part] @ everything.T
        rank = min(USUAL_RANK + 1, len(everything) - 1)  # each is also its own nearest
        limits = np.minimum(FARTHEST_COPY, SHARE_OF_USUAL * np.partition(distances, rank, axis=1)[:, rank])
        for original, copy in np.argwhere(distances[:, : len(tested)] < limits[:, None]):
            copies[int(outside[copy])] = ids[part.start + original]
    return copies


def _taught_thumbnails(run: Run) -> tuple[list[str], Any]:
    with warnings.catch_warnings(action="ignore"):  # the fit has said all that there is to say of its data
        dataset = run.read(run.locate_data(None, "compare"))
    labeled = {run.metadata.ids[row] for row in np.flatnonzero(run.metadata.labeled)}
    rows = np.flatnonzero([name in labeled for name in dataset.ids])
    if not len(rows):
        raise InputError("The labeled images have gone.")
    rows = rows[:: 1 + len(rows) // (MAX_COMPARED + 1)]
    return [dataset.ids[row] for row in rows], dataset.samples.kind.thumbnails(dataset.samples.take(rows))
