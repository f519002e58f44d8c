"""The view of wide, sparse rows, such as counts of words."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from selftaught.base.rows import Array, unit_rows
from selftaught.base.saving import saved
from selftaught.base.threads import serial_blas
from selftaught.data.samples import Samples
from selftaught.views.axes import find_spectrum
from selftaught.views.view import View

N_AXES, WHITENING, MAX_COLUMNS = 128, 0.5, 20_000


@saved("LatentAxes")
class LatentAxes(NamedTuple):
    """Latent semantic analysis (Deerwester et al. 1990), of rows at unit length."""

    columns: Array  # the commonest
    matrix: Array
    centre: Array

    @classmethod
    def find(cls, rows: Any, seed: int) -> Self:
        used, n_uses = np.unique(rows.indices, return_counts=True)
        columns = np.sort(used[np.argsort(-n_uses, kind="stable")[:MAX_COLUMNS]]) if len(used) else np.arange(1)
        unit = normalize(rows[:, columns].astype(np.float32))
        with serial_blas:
            directions = randomized_svd(unit, min(N_AXES, *unit.shape), n_iter=3, random_state=seed)[2].T
            mean, whitening = find_spectrum(unit @ directions, seed).axes(WHITENING)
            return cls(columns, directions @ whitening, mean @ whitening)

    def embed(self, rows: Any) -> Array:
        unit = normalize(rows[:, self.columns].astype(np.float32))
        return unit_rows(unit @ self.matrix - self.centre)


@saved("LatentView")
@dataclass(frozen=True, eq=False)
class Latent(View):
    """Angles along the rows' main directions."""

    name = "latent"
    takes = "sparse"
    cost = 0.02

    axes: LatentAxes

    @classmethod
    def fit(cls, samples: Samples, seed: int, n_jobs: int | None) -> Self:
        return cls(LatentAxes.find(samples.read(), seed))

    def extract(self, block: Array) -> Array:
        return self.axes.embed(block)
