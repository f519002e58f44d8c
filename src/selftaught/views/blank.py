"""Finding blank frames, which every view would take for something."""

import numpy as np

from selftaught.base.rows import Array
from selftaught.io.samples import Samples
from selftaught.views.extraction import Extraction


def find_blank(samples: Samples, n_jobs: int | None) -> Array:
    """Which samples are images of one colour throughout."""
    if samples.kind != "image":
        return np.zeros(len(samples), bool)
    return Extraction("blank", str, _is_blank, samples.handy_size, cost=0.01).run(samples, n_jobs)


def _is_blank(images: Array) -> Array:
    by_channel = images.reshape(len(images), images.shape[1] * images.shape[2], -1)
    return ~np.ptp(by_channel, axis=1).any(axis=1)
