"""Class scores for any sample, from its place in one index."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from selftaught.base.rows import Array
from selftaught.base.saving import saved
from selftaught.engine.index import Placement


@saved("VoteTerm")
class VoteTerm(NamedTuple):
    """`weight * log(votes @ one_hot(guesses) + floor)`. Only models that were first saved in format 1 have one."""

    guesses: Array
    weight: float
    floor: float


@saved("Scorer")
class Scorer(NamedTuple):
    """`offsets + votes @ table + point @ plain + smoothed point @ smoothed`. A part that is None is left out."""

    offsets: Array  # (n_classes,)
    table: Array | None = None  # (n_nodes, n_classes)
    plain: Array | None = None  # (n_dimensions, n_classes)
    smoothed: Array | None = None
    vote_term: VoteTerm | None = None

    def scores(self, placed: Placement) -> Array:
        scores = np.tile(self.offsets, (len(placed.points), 1))
        for inputs, matrix in (placed.votes, self.table), (placed.points, self.plain), (placed.smoothed, self.smoothed):
            if matrix is not None:
                scores += inputs @ matrix
        if self.vote_term is not None:
            guesses, weight, floor = self.vote_term
            scores += weight * np.log(vote_shares(placed.votes, guesses, len(self.offsets)) + floor)
        return scores


def add_scorers(scorers: Sequence[Scorer], weights: Array) -> Scorer:
    def total(field: str) -> Any:
        parts = [(weight, getattr(scorer, field)) for weight, scorer in zip(weights.tolist(), scorers)]
        weighted = [weight * part for weight, part in parts if weight and part is not None]
        return sum(weighted[1:], weighted[0]) if weighted else None

    return Scorer(total("offsets").astype(np.float64), total("table"), total("plain"), total("smoothed"))


def vote_shares(votes: Any, guesses: Array, n_classes: int) -> Array:
    """The share of each sample's votes that goes to each class."""
    by_class = votes.data, guesses[votes.indices], votes.indptr
    return sparse.csr_array(by_class, (votes.shape[0], n_classes)).toarray()
