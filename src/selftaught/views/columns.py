"""The view of a mixed table's numbers, dates and categories."""

import unicodedata
from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.preprocessing import OneHotEncoder

from selftaught.base.rows import Array
from selftaught.base.saving import saved
from selftaught.data.files.numbers import is_empty
from selftaught.data.samples import Samples
from selftaught.data.tables.schema import BOOLEAN, CATEGORY, DATE, NUMBER, TRUTH
from selftaught.views.axes import Axes, lift, plain_axes
from selftaught.views.view import View

MAX_CATEGORIES, MIN_CATEGORY_SHARE = 50, 0.005
SECONDS_IN = {"day": 86_400, "week": 7 * 86_400, "year": 365.2425 * 86_400}


@saved("NumberEncoder")
class NumberEncoder(NamedTuple):
    """Standard scores, with wild ones reined in. An empty cell lies at the median, and a little to one side."""

    column: str
    median: float
    spread: float
    limit: float = 3.0
    empty_weight: float = 0.5

    @classmethod
    def fit(cls, column: str, values: Array) -> Self:
        known = values[~np.isnan(values)]
        return cls(column, float(np.median(known)), float(known.std()) or 1.0) if len(known) else cls(column, 0.0, 1.0)

    def encode(self, values: Array) -> Array:
        scores = np.clip((values - self.median) / self.spread, -self.limit, self.limit)
        return np.column_stack([np.nan_to_num(scores), self.empty_weight * np.isnan(values)])


@saved("DateEncoder")
class DateEncoder(NamedTuple):
    """When it was, and where that falls in the day, the week and the year."""

    column: str
    time: NumberEncoder
    periods: tuple[float, ...] = tuple(SECONDS_IN.values())
    phase_weight: float = 0.5

    @classmethod
    def fit(cls, column: str, values: Array) -> Self:
        return cls(column, NumberEncoder.fit(column, _seconds(values)))

    def encode(self, values: Array) -> Array:
        angles = 2 * np.pi * _seconds(values)[:, None] / self.periods
        phases = np.nan_to_num(np.column_stack([np.cos(angles), np.sin(angles)]))
        return np.column_stack([self.time.encode(_seconds(values)), self.phase_weight * phases])


@saved("CategoryEncoder")
class CategoryEncoder(NamedTuple):
    """One column for each common category. Rare and unseen ones share the origin."""

    column: str
    categories: list[str]
    weight: float = 2**0.5  # two categories then lie as far apart as the two values of a standardised coin

    @classmethod
    def fit(cls, column: str, values: Array) -> Self:
        counts = Counter(map(_plain, values)).most_common(MAX_CATEGORIES)
        common = [name for name, count in counts if count >= MIN_CATEGORY_SHARE * len(values)]
        return cls(column, sorted(common or [counts[0][0]]))

    def encode(self, values: Array) -> Array:
        one_hot = OneHotEncoder(categories=[self.categories], handle_unknown="ignore", sparse_output=False)
        plain = np.array([[_plain(value)] for value in values], object)
        return self.weight * np.asarray(one_hot.fit_transform(plain))


ENCODERS: dict[str, Any] = {
    NUMBER: NumberEncoder,
    DATE: DateEncoder,
    CATEGORY: CategoryEncoder,
    BOOLEAN: CategoryEncoder,
}


@saved("ColumnsView")
@dataclass(frozen=True, eq=False)
class Columns(View):
    """Distances between rows, with each column having about the same say."""

    name = role = "columns"
    takes = "table"
    cost = 0.02

    encoders: tuple[Any, ...]
    axes: Axes
    radius: float

    @classmethod
    def fit(cls, samples: Samples, seed: int, n_jobs: int | None) -> Self:
        records, schema = samples.read(), samples.schema or ()
        encoders = tuple(ENCODERS[kind].fit(name, records[name]) for name, kind, _ in schema if kind in ENCODERS)
        features = _encode(encoders, records)
        axes = plain_axes(features, seed)
        return cls(encoders, axes, axes.radius(features))

    @property
    def has_columns(self) -> bool:
        return self.axes.is_unrotated

    def extract(self, block: Array) -> Array:
        return lift(self.axes.project(_encode(self.encoders, block)), self.radius)


def _encode(encoders: tuple[Any, ...], records: Array) -> Array:
    return np.column_stack([encoder.encode(records[encoder.column]) for encoder in encoders]).astype(np.float32)


def _seconds(dates: Array) -> Array:
    return (dates - np.datetime64(0, "s")) / np.timedelta64(1, "s")


def _plain(cell: str) -> str:
    """One spelling for each category."""
    plain = " ".join(unicodedata.normalize("NFKC", cell).casefold().split()).removesuffix(".")
    return "" if is_empty(plain) else TRUTH.get(plain, plain)
