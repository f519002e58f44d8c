"""A map of the pool: t-SNE, from the graph that is already there."""

import numpy as np
from scipy.sparse import csr_matrix

from selftaught.base.errors import InputError
from selftaught.base.progress import track
from selftaught.base.rows import Array
from selftaught.model.index import PoolIndex

MIN_POINTS, N_STAGES, STEPS_IN_A_STAGE = 12, 20, 20
N_EARLY_STAGES, EARLY_EXAGGERATION = 6, 12
LARGE = 20_000  # points, at which clusters are drawn half again as tight as they are in a small map


def lay_out(index: PoolIndex) -> Array:
    """Each node's place inside the unit square, `(n_nodes, 2)`. The same index gives the same map."""
    try:
        from openTSNE import TSNEEmbedding
        from openTSNE.affinity import PrecomputedAffinities
    except ImportError:  # it has no wheel for Linux on ARM
        raise InputError("The map needs openTSNE. Install it with pip, and open the map again.") from None

    places = _principal_plane(index)
    if len(places) >= MIN_POINTS:
        affinities = csr_matrix(index.votes + index.votes.T, dtype=float)
        start = 1e-4 * places / (places[:, 0].std() + 1e-12) + np.random.default_rng(0).normal(0, 1e-6, places.shape)
        method = "fft" if len(places) > 5000 else "bh"
        places = TSNEEmbedding(start, PrecomputedAffinities(affinities), negative_gradient_method=method, n_jobs=1)
        late = 1 + 0.5 * np.log10(1 + 9 * len(places) / LARGE)
        for stage in track(range(N_STAGES), "Laying out the map", N_STAGES):
            exaggeration = EARLY_EXAGGERATION if stage < N_EARLY_STAGES else late
            places.optimize(STEPS_IN_A_STAGE, exaggeration=exaggeration, momentum=0.8, inplace=True)
    places = np.asarray(places) - (places.min(axis=0) + places.max(axis=0)) / 2
    return np.asarray(0.5 + places / (2.02 * np.abs(places).max() + 1e-12), np.float32)


def _principal_plane(index: PoolIndex) -> Array:
    """A start from it keeps far clusters far apart."""
    axes = np.linalg.eigh(index.spread.covariance)[1][:, [-1, -min(2, len(index.spread.mean))]]
    return (index.points @ axes.astype(index.points.dtype) - index.spread.mean @ axes).astype(float)
