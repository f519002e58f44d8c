"""Class names as evidence: their likeness to each sample, spread over the pool, and weighed against the labels."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, logsumexp, softmax

from selftaught.base.rows import Array, unit_rows
from selftaught.graphs.weights import normalized_modularity
from selftaught.model.ensemble import Ensemble
from selftaught.model.linear import quiet_sklearn
from selftaught.model.meta_features import held_out_scores
from selftaught.model.pool import Pool, Space
from selftaught.model.propagation import NodeLabels
from selftaught.model.scorer import LinearScorer, add_scorers, typical_length
from selftaught.model.weighting import stretch


class Spreading(NamedTuple):
    """The weights of what votes on a sample's class. `experiments.names` fits them."""

    name: float = 0.93
    mean: float = 1.04  # its likeness to the class's mean
    neighbors: float = 3.35
    size: float = 0.34  # the log of the class's share
    bias: float = 1.02  # the part of a name's mean score that is taken for its bias
    inverse_temperature: float = 0.72


class Weighing(NamedTuple):
    """The log odds of the names' share of the vote. `experiments.names` fits them."""

    offset: float = 2.56
    accuracy_of_names: float = 1.34  # on the labels, as log odds
    accuracy_of_labels: float = -0.75  # each held out
    modularity_of_labels: float = -2.81  # of the classes that they lead to
    modularity_of_names: float = 0.67
    n_labels: float = -0.93  # the log of the labels a class


SPREADING, WEIGHING = Spreading(), Weighing()
N_STEPS, FIRST_INVERSE_TEMPERATURE = 8, 3.0
RIDGE, SMOOTHING, MAX_REGRESSED = 0.02, 0.02, 20_000
MIN_SEPARATION, MIN_STRANGENESS = 3.0, 2.5  # in standard deviations: of two humps, and of a lone sample
USUAL_ACCURACY, N_USUAL, CHANCE_OF_NONSENSE = 0.75, 3, 0.25  # what is believed of names before any label
N_ANCHORS = 8


class Naming(NamedTuple):
    """What names alone make of a pool. No label went into it, so every label tests it."""

    scorers: list[LinearScorer]  # one for each space; their sum is the log odds
    scores: Array  # of the pool's `rows`

    def take(self, classes: list[int]) -> "Naming":
        scorers = [
            LinearScorer(one.offsets[classes], *(part if part is None else part[:, classes] for part in one[1:]))
            for one in self.scorers
        ]
        return Naming(scorers, self.scores[:, classes])


class Named(NamedTuple):
    naming: Naming
    is_anchor: Array  # for each sample, whether its label only stands in for a person's
    is_declared: bool  # or else the names were only typed as labels, and may never have been meant to describe


class Trial(NamedTuple):
    """How the names fared on the labels."""

    chance_of_sense: float
    unlabeled_share: float  # of the classes, which have only their names
    terms: Array  # for `Weighing`
    beat_labels: bool = True  # whether they were right more often than held-out labels, if any could be held out

    def share(self, weights: Weighing) -> float:
        return float(self.chance_of_sense * (1 - expit(-self.terms @ weights) * (1 - self.unlabeled_share)))


def standard_scores(cosines: Array, weights: Array, bias: float) -> Array:
    """On one scale for every network, and without each name's pull on all samples. Zero for a row that is unread."""
    is_read = ~np.isnan(cosines[:, 0])
    weights = weights * is_read / (weights @ is_read)
    scores = np.nan_to_num(cosines) - bias * (weights @ np.nan_to_num(cosines))
    scores = (scores - scores.mean(axis=1, keepdims=True)) * is_read[:, None]
    return scores / (np.sqrt(weights @ np.square(scores).mean(axis=1)) + 1e-12)


def spread_names(pool: Pool, cosines: Array, has_rest: bool, weights: Spreading = SPREADING) -> Naming:
    """From each of the pool's `rows`' cosine to each name, or NaN. `has_rest` adds a last class, "none of these"."""
    scores = spread_scores(pool, cosines, has_rest, weights)
    scorers = _distil(pool, scores - scores.mean(axis=1, keepdims=True))
    placed = pool.own(np.arange(len(pool.rows)))
    return Naming(scorers, np.sum([scorer.scores(here) for scorer, here in zip(scorers, placed)], axis=0))


def spread_scores(pool: Pool, cosines: Array, has_rest: bool, weights: Spreading) -> Array:
    """Log odds, by soft k-means in which a sample's names and neighbours vote beside the means."""
    n_rows, shares = len(pool.rows), pool.choice.shares / pool.choice.shares.sum()
    points = [_centred(space) for space in pool.spaces]

    def nearby(values: Array) -> Array:
        return np.sum([share * _mean_nearby(space, values) for share, space in zip(shares, pool.spaces)], axis=0)

    rest = _odds_of_rest(cosines, nearby) if has_rest else np.full(n_rows, -np.inf)
    is_named = expit(-rest)[:, None]
    by_name = standard_scores(cosines, is_named[:, 0], weights.bias)
    is_read = ~np.isnan(cosines[:, :1])
    members = softmax(FIRST_INVERSE_TEMPERATURE * by_name, axis=1) * is_named * is_read
    for _ in range(N_STEPS):
        by_mean = np.sum([share * (own @ unit_rows(members.T @ own).T) for share, own in zip(shares, points)], axis=0)
        by_mean -= by_mean.mean(axis=1, keepdims=True)
        scores = weights.name * by_name + weights.mean * by_mean / (np.sqrt(np.mean(by_mean**2)) + 1e-12)
        scores += weights.neighbors * nearby(members)
        scores += weights.size * np.log(members.sum(axis=0) / members.sum() + 0.1 / members.shape[1])
        members = softmax(scores, axis=1) * is_named
    scores *= weights.inverse_temperature
    return np.column_stack([scores, logsumexp(scores, axis=1) + rest]) if has_rest else scores


def anchor_targets(pool: Pool, naming: Naming, targets: Array) -> Array:
    """With a few sure samples standing in as labels of each class that has none, unless the labels speak against it."""
    targets, own = targets.copy(), targets[pool.rows]
    chances = softmax(naming.scores, axis=1)
    guesses, counts = chances.argmax(axis=1), np.bincount(targets[targets >= 0], minlength=chances.shape[1])
    n_wanted = int(np.median(counts[counts > 0]).clip(2, N_ANCHORS)) if counts.any() else N_ANCHORS
    for number in np.flatnonzero(counts == 0).tolist():
        is_guessed = (guesses == number) & ~pool.blank[pool.rows]
        places = np.flatnonzero(is_guessed & (own < 0))
        if len(places) and (is_guessed & (own >= 0)).sum() < 3:
            surer_half = places[np.argsort(-chances[places, number], kind="stable")][: (len(places) + 1) // 2]
            targets[pool.rows[surer_half[np.linspace(0, len(surer_half) - 1, n_wanted).astype(int)]]] = number
    while len(present := np.unique(targets[targets >= 0])) < 2:  # a model needs two, however unlikely the second
        open_chances = np.where(targets[pool.rows, None] < 0, chances, -1)
        open_chances[:, present] = -2
        place, number = divmod(int(open_chances.argmax()), chances.shape[1])
        if open_chances[place, number] < 0:
            break
        targets[pool.rows[place]] = number
    return targets


def with_names(ensemble: Ensemble, pool: Pool, named: Named, targets: Array) -> tuple[Ensemble, float]:
    """The ensemble with the names' vote in it, and their share of that. `targets` are a person's labels alone."""
    by_labels = ensemble.scores(pool.own(np.arange(len(pool.rows))))
    naming = named.naming
    trial = try_names(pool, by_labels, naming.scores, targets[pool.rows])
    if not (named.is_declared or trial.beat_labels):
        return ensemble, 0.0
    share = trial.share(WEIGHING)
    factors = vote_factors(by_labels, naming.scores, share)
    models = tuple(
        model._replace(scorer=add_scorers([model.scorer, scorer], factors))
        for model, scorer in zip(ensemble.models, naming.scorers)
    )
    smoothing = (1 - share) * ensemble.smoothing + share * SMOOTHING
    return replace(ensemble, models=models, offsets=factors[0] * ensemble.offsets, smoothing=smoothing), share


def try_names(pool: Pool, by_labels: Array, by_names: Array, targets: Array) -> Trial:
    """From both sides' scores, and the labels, of the pool's `rows`."""
    is_labeled, n_classes, index, nodes = targets >= 0, by_names.shape[1], pool.leading.index, pool.leading.nodes
    if not is_labeled.any():
        return Trial(1.0, 1.0, np.zeros(len(Weighing._fields)))
    truth, chances = targets[is_labeled], softmax(by_names[is_labeled], axis=1)
    of_truth = chances[np.arange(len(truth)), truth]
    evidence = np.log(USUAL_ACCURACY * n_classes * of_truth + 1 - USUAL_ACCURACY).sum()  # against names at random

    def log_odds(are_right: Array) -> float:
        return logit((are_right.sum() + N_USUAL * USUAL_ACCURACY) / (len(are_right) + N_USUAL))

    def modularity(scores: Array) -> float:
        guesses = np.zeros(len(index.points), int)
        guesses[nodes] = scores.argmax(axis=1)
        return stretch(normalized_modularity(index.graph, guesses))

    labels = NodeLabels(nodes[is_labeled], truth, n_classes)
    held_out = held_out_scores(index.smoothed[labels.nodes], index.smoothed_spread, labels)
    is_tested = np.bincount(truth)[truth] > 1
    terms = [
        1,
        log_odds(chances.argmax(axis=1) == truth),
        log_odds((held_out.argmax(axis=1) == truth)[is_tested]),
        modularity(by_labels),
        modularity(by_names),
        np.log(len(truth) / n_classes),
    ]
    beat_labels = terms[1] > terms[2] or not is_tested.any()
    return Trial(
        expit(evidence - logit(CHANCE_OF_NONSENSE)), 1 - len(set(truth)) / n_classes, np.array(terms), beat_labels
    )


def vote_factors(by_labels: Array, by_names: Array, share: float) -> Array:
    """For the two scores, so that each has its share of the vote whatever its scale."""
    lengths = np.array([typical_length(own - own.mean(axis=1, keepdims=True)) for own in (by_labels, by_names)])
    shares = np.array([1 - share, share])
    return shares / lengths * np.exp(shares @ np.log(lengths))


def _odds_of_rest(cosines: Array, nearby: Callable[[Array], Array]) -> Array:
    """The log odds of "none of these", from each sample's best cosine: the lower of two humps, or else a lone stray."""
    from sklearn.mixture import GaussianMixture

    best, is_read = cosines.max(axis=1), ~np.isnan(cosines[:, 0])
    sums = np.column_stack([np.nan_to_num(best), is_read])
    for _ in range(2 if is_read.all() else 6):
        sums = (sums + nearby(sums)) / 2
    smoothed = np.where(sums[:, 1] > 0, sums[:, 0] / np.maximum(sums[:, 1], 1e-12), np.nanmedian(best))
    standard = (smoothed - smoothed.mean()) / (smoothed.std() + 1e-12)
    odds = 2 * (-standard - MIN_STRANGENESS)
    if len(np.unique(standard)) > 2:
        with quiet_sklearn:
            humps = GaussianMixture(2, covariance_type="tied", random_state=0).fit(standard[:, None])
        (low, high), variance = np.sort(humps.means_[:, 0]), humps.covariances_.item()
        if high - low > MIN_SEPARATION * np.sqrt(variance) or cosines.shape[1] == 1:  # one name asks for a split
            odds = ((low + high) / 2 - standard) * (high - low) / variance
    return odds.clip(-4, 4)


def _centred(space: Space) -> Array:
    """The rows' points, drawn halfway toward their neighbours."""
    index = space.index
    return (unit_rows(index.points - index.spread.mean) + index.smoothed - index.spread.mean)[space.nodes]


def _mean_nearby(space: Space, values: Array) -> Array:
    by_node = np.zeros((len(space.index.points), values.shape[1]))
    by_node[space.nodes] = values  # rows that share a node are copies
    return (space.index.votes @ by_node)[space.nodes]


def _distil(pool: Pool, scores: Array) -> list[LinearScorer]:
    """Linear functions of the spaces that give these scores, so that new samples need no network for words."""
    some = np.arange(0, len(pool.rows), 1 + len(pool.rows) // MAX_REGRESSED)
    parts = [part for here in pool.own(some) for part in (here.points, here.smoothed)]
    shares = pool.choice.shares / pool.choice.shares.sum()
    roots = np.sqrt(np.repeat(shares, 2))
    design = np.hstack([root * (part - part.mean(axis=0)) for root, part in zip(roots, parts)])
    covariance = (design.T @ design).astype(float) / len(design)
    covariance += (RIDGE * np.trace(covariance) / len(covariance) + 1e-12) * np.eye(len(covariance))
    solution = np.linalg.solve(covariance, design.T @ scores[some] / len(design))
    ends = np.cumsum([part.shape[1] for part in parts])[:-1]
    matrices = [(root * one).astype(part.dtype) for root, one, part in zip(roots, np.split(solution, ends), parts)]
    offsets = scores[some].mean(axis=0) - sum(part.mean(axis=0) @ one for part, one in zip(parts, matrices))
    return [LinearScorer(share * offsets, None, *matrices[2 * n : 2 * n + 2]) for n, share in enumerate(shares)]
