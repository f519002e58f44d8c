"""Class scores for any sample, from its place in one index."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import sparse

from selftaught.base.rows import Array
from selftaught.base.saving import saved
from selftaught.model.index import Placement

MANY_CLASSES, N_LIKELIEST = 50, 16


class Scorer(Protocol):
    """A fitted base learner. Model files hold it, so its type is `@saved`."""

    def scores(self, placed: Placement) -> Array:
        """`(n_samples, n_classes)`."""


@saved("LinearScorer")
class LinearScorer(NamedTuple):
    """`offsets + votes @ table + point @ plain + smoothed point @ smoothed`. A part that is None is left out."""

    offsets: Array  # (n_classes,)
    table: Array | None = None  # (n_nodes, n_classes)
    plain: Array | None = None  # (n_dimensions, n_classes)
    smoothed: Array | None = None

    def scores(self, placed: Placement) -> Array:
        scores = np.tile(self.offsets, (len(placed.points), 1))
        for inputs, matrix in (placed.votes, self.table), (placed.points, self.plain), (placed.smoothed, self.smoothed):
            if matrix is not None:
                scores += inputs @ matrix
        return scores


@saved("ScorerSum")
class ScorerSum(NamedTuple):
    terms: tuple[tuple[float, Scorer], ...]  # each with its weight

    def scores(self, placed: Placement) -> Array:
        return np.sum([weight * scorer.scores(placed) for weight, scorer in self.terms], axis=0)


def add_scorers(scorers: Sequence[Scorer], weights: Iterable[float]) -> Scorer:
    """Their weighted sum. The linear ones become one, so that each costs nothing at prediction."""
    terms = [(float(weight), scorer) for weight, scorer in zip(weights, scorers, strict=True) if weight]
    linear = [(weight, scorer) for weight, scorer in terms if isinstance(scorer, LinearScorer)]
    others = [(weight, scorer) for weight, scorer in terms if not isinstance(scorer, LinearScorer)]
    if not linear:
        return ScorerSum(tuple(others))

    def total(field: str) -> Any:
        parts = [weight * part for weight, scorer in linear if (part := getattr(scorer, field)) is not None]
        return sum(parts[1:], parts[0]) if parts else None

    table = None if (table := total("table")) is None else with_level_tails(table)
    merged = LinearScorer(total("offsets").astype(np.float64), table, total("plain"), total("smoothed"))
    return ScorerSum(((1.0, merged), *others)) if others else merged


def with_level_tails(values: Array) -> Array:
    """With many classes, all of a row but its few largest become their mean, so that a model file packs small."""
    n_rest = values.shape[1] - N_LIKELIEST
    if values.shape[1] <= MANY_CLASSES:
        return values
    is_rest = values < np.partition(values, n_rest, axis=1)[:, n_rest, None]
    means = np.einsum("ij,ij->i", values, is_rest) / np.maximum(is_rest.sum(axis=1), 1)
    return np.where(is_rest, means[:, None].astype(values.dtype), values)


def typical_length(scores: Array) -> float:
    """The rows' root mean square length."""
    return float(np.sqrt(np.einsum("ij,ij->", scores, scores) / len(scores))) + 1e-12


def leads(scores: Array) -> Array:
    """Each row's best score less its second."""
    return np.diff(np.partition(scores, -2, axis=1)[:, -2:]).ravel()


def vote_shares(votes: Any, guesses: Array, n_classes: int) -> Array:
    """The share of each sample's votes that goes to each class."""
    by_class = votes.data, guesses[votes.indices], votes.indptr
    return sparse.csr_array(by_class, (votes.shape[0], n_classes)).toarray()
