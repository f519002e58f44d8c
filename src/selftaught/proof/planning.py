"""The cheapest way to a proof: how many doubtful samples to review, and then how to draw from the rest.

All this rests on the model's doubts. If they mislead, the proof takes longer, and is no less true.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from selftaught.base.rows import Array

N_BINS = 28
STAKES = np.array([0.15, 0.3, 0.5, 0.7, 0.85, 0.97])
TILTS = np.array([0.0, 3.0, 5.0, 8.0, 13.0])  # a sample's weight in a draw is `max(1, tilt * sqrt(doubt))`
EFFORTS = np.geomspace(0.25, 100, 14)  # in units of the least that could do
MIN_DOUBT, TOP_SHARE = 1e-7, 0.01
UNSUSPECTED = 0.1  # of the allowed errors, taken to hide among sure guesses, so that one does not ruin a bet
STILL_WRONG = 0.7  # of the errors that the answers point to, since the model has learned from those very answers
LEFT_TO_FIND = 0.6  # of the present errors, since it learns to mend the others on the way
HALF_LIFE = 80  # answers, after which one says half as much of the present model
# Coefficients of the signs of error.
USUAL, AS_GIVEN = np.array([-0.36, 0.66, 0.88, 0.1]), np.array([0.0, 1.0, 1.0, 0.0])
PRIOR_PRECISION = np.array([2.0, 10.0, 10.0, 10.0])


class Plan(NamedTuple):
    n_reviews: int  # of the most doubtful samples
    n_draws: int  # that are then likely to be needed
    stake: float = 0.0
    tilt: float = 0.0

    @property
    def cost(self) -> int:
        return self.n_reviews + self.n_draws

    def weights(self, doubts: Array) -> Array:
        return np.maximum(1, self.tilt * np.sqrt(doubts))


def signs_of_error(doubts: Array, is_open: Array) -> Array:
    """For each sample: 1, the log odds of doubt among the most doubtful open samples, and how far its own lie below.

    A model that is taught its hardest cases misjudges its level of doubt anew at every fit, but not the fall from it.
    """
    odds = logit(np.clip(doubts, MIN_DOUBT, 1 - MIN_DOUBT))
    order = np.argsort(odds)
    ordered, n_above = odds[order], np.empty(len(odds))
    ranked = ordered[is_open[order]]
    level = ranked[::-1][: max(10, round(TOP_SHARE * len(doubts)))].mean() if is_open.any() else 0
    n_above[order] = len(ranked) - (np.searchsorted(ranked, ordered) + np.searchsorted(ranked, ordered, "right")) / 2
    rank = -np.log1p(n_above / len(doubts) / (3 * TOP_SHARE))
    return np.stack([np.ones(len(doubts)), np.full(len(doubts), level), odds - level, rank], axis=1)


def calibrated(signs: Array, past_signs: Array, were_wrong: Array, usual: Array) -> Array:
    """Chances of error, by logistic regression on the answers so far, drawn toward the `usual` coefficients."""
    recency = 0.5 ** (np.arange(len(past_signs))[::-1] / HALF_LIFE)

    def loss(fit: Array) -> tuple[float, Array]:
        odds, pull = past_signs @ fit, PRIOR_PRECISION * (fit - usual)
        slope = past_signs.T @ (recency * (expit(odds) - were_wrong))
        return recency @ (np.logaddexp(0, odds) - were_wrong * odds) + pull @ (fit - usual) / 2, slope + pull

    bounds = [(None, None), (0, None), (usual[2] / 4, None), (usual[3] / 4, None)]  # the order of doubt stands
    return expit(signs @ minimize(loss, usual, jac=True, method="L-BFGS-B", bounds=bounds).x)


def cheapest_plan(doubts: Array, n_allowed: int, needed: float, worth_of_a_find: float) -> Plan:
    """For open samples with these falling `doubts`, of which `n_allowed` may stay wrong.

    The log wealth must grow by `needed`. Each error that is found adds `worth_of_a_find` to that of earlier draws.
    Drawing without replacement is taken as a race, in which a sample of weight `w` is drawn by the time `t` with the
    chance `1 - exp(-w t)`.
    """
    n_open = len(doubts)
    review_all = Plan(max(n_open - n_allowed, 0), 0)
    if n_open <= n_allowed + 1:
        return review_all
    edges = np.unique(np.round(n_open * np.linspace(0, 1, N_BINS + 1) ** 1.7).astype(int))
    sizes = np.diff(edges)
    errors = np.add.reduceat(doubts, edges[:-1]) + UNSUSPECTED * n_allowed * sizes / n_open

    # The axes are: stake, tilt, time, and the first bin that is not reviewed.
    stake = STAKES[:, None, None, None]
    time = (EFFORTS * max(needed, 0.05) / (n_allowed + 1))[:, None]
    weight = np.maximum(1, TILTS[:, None, None] * np.sqrt(errors / sizes))
    is_drawn = -np.expm1(-weight * time)
    n_draws = _from_here(sizes * is_drawn)
    n_met = n_allowed + 1 + _from_here(errors * (is_drawn / (weight * time) - 1 + is_drawn))  # on average over time
    gain = -n_draws * np.log1p(-stake * np.minimum(n_met * time / n_draws, 1))
    gain += _from_here(errors * is_drawn * np.log1p(-stake / weight))
    gain += worth_of_a_find * (errors.cumsum() - errors + _from_here(errors * is_drawn))

    is_enough = gain >= needed
    first = is_enough.argmax(axis=2, keepdims=True)
    gains, draws = (
        [np.take_along_axis(values, at, axis=2) for at in (np.maximum(first - 1, 0), first)]
        for values in (gain, np.broadcast_to(n_draws, gain.shape))
    )
    part = np.clip((needed - gains[0]) / np.maximum(gains[1] - gains[0], 1e-9), 0, 1)
    n_needed = np.where(is_enough.any(axis=2, keepdims=True), draws[0] + part * (draws[1] - draws[0]), np.inf)[:, :, 0]
    costs = edges[:-1] + n_needed
    best = np.unravel_index(costs.argmin(), costs.shape)
    if costs[best] >= review_all.cost:
        return review_all
    return Plan(int(edges[best[2]]), int(np.ceil(n_needed[best])), float(STAKES[best[0]]), float(TILTS[best[1]]))


def _from_here(values: Array) -> Array:
    return values[..., ::-1].cumsum(axis=-1)[..., ::-1]
