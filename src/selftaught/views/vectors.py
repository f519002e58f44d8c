"""Views of samples that are rows of numbers."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from selftaught.base.rows import Array, flat, read_rows, unit_rows
from selftaught.base.saving import saved
from selftaught.data.samples import Samples
from selftaught.views.axes import Axes, find_spectrum, lift, plain_axes
from selftaught.views.view import View

MAX_RANGE_RATIO = 5  # columns whose ranges differ more than this are taken to be in different units
RARE_SHARE = 0.05  # a column is nearly constant if fewer rows than this differ from its median
MIN_COLUMNS_FOR_ANGLES = 20


@dataclass(frozen=True, eq=False)
class DistanceView(View):
    """Keeps Euclidean distances along some axes."""

    takes = "vector"
    cost, is_kept = 0.01, False
    standardizes = False

    axes: Axes
    radius: float  # the samples' typical distance from their mean

    @classmethod
    def fit(cls, samples: Samples, seed: int, n_jobs: int | None) -> Self:
        features = _as_matrix(samples)
        axes = plain_axes(features, seed, 1 / _spreads(features) if cls.standardizes else None)
        return cls(axes, axes.radius(features))

    @property
    def has_columns(self) -> bool:
        return self.axes.is_unrotated

    def extract(self, block: Array) -> Array:
        return lift(self.axes.project(flat(block)), self.radius)


@saved("StandardizedView")
class Standardized(DistanceView):
    """Distances with every column at the same spread, which suits columns in any units."""

    name = "standardized"
    standardizes = True


@saved("RawView")
class Raw(DistanceView):
    """Distances between the rows as they are."""

    name = "raw"

    @classmethod
    def suits(cls, samples: Samples) -> bool:
        return super().suits(samples) and _share_units(_as_matrix(samples))


@saved("WhitenedView")
@dataclass(frozen=True, eq=False)
class Whitened(View):
    """Angles, with the strongest directions played down."""

    name = "whitened"
    takes = "vector"
    cost, is_kept = 0.01, False

    axes: Axes

    @classmethod
    def suits(cls, samples: Samples) -> bool:
        return Raw.suits(samples) and samples.shape[0] >= MIN_COLUMNS_FOR_ANGLES

    @classmethod
    def fit(cls, samples: Samples, seed: int, n_jobs: int | None) -> Self:
        return cls(find_spectrum(_as_matrix(samples), seed).axes(whitening=0.5))

    def extract(self, block: Array) -> Array:
        return unit_rows(self.axes.project(flat(block)))


def _as_matrix(samples: Samples) -> Array:
    return flat(read_rows(samples.read()))


def _share_units(features: Array) -> bool:
    ranges = np.ptp(features, axis=0)
    ranges = ranges[ranges > 0]
    return not len(ranges) or ranges.max() <= MAX_RANGE_RATIO * np.quantile(ranges, 0.25, method="lower")


def _spreads(features: Array) -> Array:
    """Each column's deviation. A nearly constant one takes a quarter of its range, or one odd row would rule it."""
    is_nearly_constant = (features != np.median(features, axis=0)).mean(axis=0) < RARE_SHARE
    spreads = np.where(is_nearly_constant, np.ptp(features, axis=0) / 4, features.std(axis=0))
    return np.where(spreads > 0, spreads, 1)
