"""Finding blank frames and empty texts, which every view would take for something."""

import numpy as np

from selftaught.base.progress import hiding_progress
from selftaught.base.rows import Array
from selftaught.io.records import texts_of
from selftaught.io.samples import Samples
from selftaught.views.view import Extraction


def find_blank(samples: Samples, n_jobs: int | None) -> Array:
    """Which samples are images of one colour throughout, or empty texts."""
    if samples.kind == "text":
        return np.array([not text.strip() for text in texts_of(samples.read(), samples.text_columns)])
    if samples.kind != "image":
        return np.zeros(len(samples), bool)
    with hiding_progress():
        return Extraction("blank", str, _is_blank, samples.handy_size, cost=0.01).run(samples, n_jobs)


def _is_blank(images: Array) -> Array:
    by_channel = images.reshape(len(images), images.shape[1] * images.shape[2], -1)
    return ~np.ptp(by_channel, axis=1).any(axis=1)
