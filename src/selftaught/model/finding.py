"""Finding one class: relevance feedback by kernel ridge regression, with Platt scaling."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import expit

from selftaught.base.rows import Array, unit_rows
from selftaught.base.threads import blocks, serial_blas
from selftaught.model.index import Placement
from selftaught.model.outside import Outside
from selftaught.model.similarity import SimilarityIndex, join_spaces

SHARPNESS, RIDGE = 2.5, 2.0  # of the Gaussian kernel, for points of unit variance; and the regression's penalty
MAX_REGRESSED = 500  # of the found rows, and of the rejected
N_SCREENED = 20_000  # of the rows outside the graphs, by each of two signs
BLOCK_ROWS, SPREAD_ROWS = 4096, 2000
# A Gaussian prior on the log odds' offset and slope, for scores on which the pile's median is 0 and a find about 1.
PRIOR_MEAN, PRIOR_PRECISION = np.array([-7.0, 17.0]), np.array([2.0, 0.1])
MIN_SLOPE = 1.0  # so that no run of bad luck turns the ranking over


def chances_of_match(index: SimilarityIndex, found: Sequence[int], rejected: Sequence[int]) -> Array:
    """For every sample, roughly the probability that it is of the class of the `found` rows.

    Judged rows and their exact copies get 1 or 0. The sum over the others estimates how many remain; it is too low
    until a batch or two have been judged, and for a class that is a large part of the pile. Rows that the pool has
    not placed all get the class's estimated share of the others.
    """
    if not len(found):
        raise ValueError("At least one row must have been found.")
    pool, digests = index.pool, index.samples.digests
    judged = np.array([*found, *rejected], int)
    is_match = np.arange(len(judged)) < len(found)
    with serial_blas:
        scores, held_out = _regress(index, judged, is_match)
    offset, slope = _platt(held_out[1:], is_match[1:])  # the first find was given, so it tests nothing
    chances, rows = np.zeros(len(digests)), pool.placed_rows
    chances[rows] = expit(offset + slope * scores)
    is_found, is_rejected = (np.isin(digests, digests[rows]) for rows in (judged[is_match], judged[~is_match]))
    chances[is_rejected], chances[is_found] = 0, 1
    is_unknown = ~(is_found | is_rejected)
    is_unknown[rows] = False
    chances[is_unknown] = chances[rows].mean()
    chances[judged] = is_match
    return chances


def _regress(index: SimilarityIndex, judged: Array, is_match: Array) -> tuple[Array, Array]:
    """The scores of the pool's `placed_rows`, and each judged row's score from the other judgements.

    Matches are regressed on 1 and the rest on 0, which is also what a sample far from them all gets: most of a pile is
    not wanted.
    """
    pool, places = index.pool, np.arange(len(index.pool.rows))
    points = _embed(index, pool.locate(index.samples, judged, n_jobs=1)[0])
    variance = _embed(index, pool.own(places[:: 1 + len(places) // SPREAD_ROWS])).var(axis=0).sum()
    used = np.concatenate([_thinned(np.flatnonzero(side)) for side in (is_match, ~is_match)])
    centres, rate = points[used], SHARPNESS / max(float(variance), 1e-4)

    def kernel(some: Array) -> Array:
        return np.exp(rate * np.minimum(some @ centres.T - 1, 0))

    inverse = np.linalg.inv(kernel(centres) + RIDGE * np.eye(len(used)))
    weights = (inverse @ is_match[used]).astype(points.dtype)

    def score(place: Callable[[Array], list[Placement]], some: Array) -> Array:
        parts = (_embed(index, place(some[part])) for part in blocks(len(some), BLOCK_ROWS))
        return np.concatenate([kernel(part) @ weights for part in parts]).astype(float)

    scores, held_out = score(pool.own, places), (kernel(points) @ weights).astype(float)
    usual = np.median(scores)
    if (outside := pool.outside) is not None and len(outside.rows):
        rough, likeliest = _screen_outside(index, outside, scores, judged[is_match])
        rough[likeliest] = score(outside.placed, likeliest)
        scores = np.append(scores, rough)
    unit = max(held_out[is_match].mean() - usual, 0.1 / (1 + RIDGE))  # most of the pile may match
    held_out[used] = is_match[used] - weights / np.diag(inverse)  # leave-one-out, in closed form
    return (scores - usual) / unit, (held_out - usual) / unit


def _screen_outside(index: SimilarityIndex, outside: Outside, scores: Array, found: Array) -> tuple[Array, Array]:
    """Rough scores, from those in the graphs; and the places that deserve exact ones, by those or by the finds' mean.

    The second sign is for a class so rare that the graphs hold next to none of it.
    """
    tables, matrices = [], []
    for share, space, finds in zip(index.shares, index.pool.spaces, index.pool.locate(index.samples, found, 1)[0]):
        tables.append(np.zeros((len(space.index.points), 2), np.float32))
        tables[-1][space.nodes, 0] = share * scores
        direction = share * (finds.points.mean(axis=0) - space.index.spread.mean)
        matrices.append(np.column_stack([np.zeros(len(direction)), direction]))
    signs = outside.linear(matrices, tables, None).T
    n_best = min(N_SCREENED, len(outside.rows))
    return signs[0].astype(float), np.unique(np.argpartition(signs, -n_best, axis=1)[:, -n_best:])


def _embed(index: SimilarityIndex, placed: list[Placement]) -> Array:
    """Samples, drawn halfway toward their neighbours."""
    return join_spaces([here.points + unit_rows(here.smoothed) for here in placed], index.shares)


def _thinned(places: Array) -> Array:
    return places[np.linspace(0, len(places) - 1, min(len(places), MAX_REGRESSED)).astype(int)]


def _platt(scores: Array, is_match: Array) -> tuple[float, float]:
    """The log odds' offset and slope, by damped Newton steps on the posterior."""
    design, line = np.column_stack([np.ones(len(scores)), scores]), PRIOR_MEAN.copy()
    for _ in range(50):
        chances = expit(design @ line)
        curvature = (design.T * (chances * (1 - chances))) @ design + np.diag(PRIOR_PRECISION)
        step = np.linalg.solve(curvature, design.T @ (is_match - chances) - PRIOR_PRECISION * (line - PRIOR_MEAN))
        line += step / max(1, np.abs(step).max())
    return line[0], max(line[1], MIN_SLOPE)
