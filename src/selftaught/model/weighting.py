"""The ensemble's weights: of each space, and of each base learner in it.

Every weight comes from a level, and each level is a linear function of a space's terms. `FITTED` holds those functions.
Once there are enough labels to hold some out, they correct the result.
"""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from selftaught.base.rows import Array
from selftaught.base.threads import thread_map
from selftaught.model.base_learners import BASE_LEARNERS, fit_base_learners
from selftaught.model.fitted import FITTED
from selftaught.model.linear import held_out_masks
from selftaught.model.meta_features import MetaFeatures
from selftaught.model.propagation import NodeLabels, Propagation, propagate

Table = Mapping[str, Mapping[str, float]]
Terms = dict[str, float]

# The functions are not trusted beyond the range of the data that they were fitted on.
MAX_LABELS_PER_CLASS, MAX_TESTED, MAX_CLASSES = 30, 400, 40
SPOTLESS_MODULARITIES, MBO_SHARE = (0.98, 0.99), 0.7
MIN_LABELS, MIN_PER_CLASS, N_FOLDS = 60, 6, 3  # for a correction
PRIOR_SPREAD = 0.7  # of the log of the factor by which a base learner's weight may be off


class Weights(NamedTuple):
    spaces: Array  # (n_spaces,), summing to 1
    learners: Array  # (n_spaces, n_learners), with the spaces' weights multiplied in
    count_power: Array  # the classes' prior is this power of their numbers of labels
    smoothing: Array  # the chance that the classes have nothing to do with the features


def space_terms(traits: Terms, meta: MetaFeatures, counts: Array) -> Terms:
    """From its views' traits, its meta-features, and each class's number of labels."""
    n_tested = int(counts[counts > 1].sum())
    held_out_fit, evidence = max(meta.smoothed_fit, meta.plain_fit), np.sqrt(min(n_tested, MAX_TESTED)) / 5
    terms = {
        "one": 1.0,
        "labels": np.log(min(counts.mean(), MAX_LABELS_PER_CLASS)) / 2,
        "classes": np.log(min(len(counts), MAX_CLASSES)) / 2 - 1,
        "untested": np.mean(counts == 1),
        "modularity": stretch(meta.graph_modularity),
        "ridge_modularity": stretch(meta.ridge_modularity),
        "agreement": meta.agreement,
        "agreed_modularity": stretch(meta.graph_modularity) * meta.agreement,
        "stranded": 3 * meta.stranded,
        "evenness": meta.evenness,
        "separation": np.clip(meta.separation, -1, 1),
        # One grows with the weight of the evidence, to choose by. The other levels off, to be confident by.
        "held_out_evidence": held_out_fit * evidence,
        "held_out_fit": held_out_fit * n_tested / (n_tested + 20),
        "plain_gain": np.clip((meta.plain_fit - meta.smoothed_fit) * evidence, -1, 1),
    }
    return terms | traits | {"text_labels": traits.get("text", 0.0) * terms["labels"]}


def stretch(modularity: float) -> float:
    """Normalised modularity on a log scale, since 0.98 is as much better than 0.94 as 0.8 is than 0.6."""
    return float(-np.log(1.02 - modularity) / 2)


def weigh(terms: Sequence[Terms]) -> Weights:
    """From each space's terms."""
    by_name = {name: np.array([one.get(name, 0.0) for one in terms]) for name in term_names(FITTED)}
    weights = weights_from(find_levels(by_name, FITTED))

    # On a nearly spotless graph, the errors that are left lie on its borders. They are too few for a fit to heed.
    spotless = np.interp([one["modularity"] for one in terms], list(map(stretch, SPOTLESS_MODULARITIES)), (0, 1))
    moved = MBO_SHARE * spotless[:, None] * weights.learners
    learners = weights.learners - moved
    learners[:, list(BASE_LEARNERS).index("mbo")] += moved.sum(axis=1)
    return weights._replace(learners=learners)


def term_names(table: Table) -> set[str]:
    return {name for factors in table.values() for name in factors}


def find_levels(terms: Mapping[str, Array], table: Table) -> dict[str, Array]:
    return {
        level: np.sum([factor * terms[name] for name, factor in factors.items()], axis=0)
        for level, factors in table.items()
    }


def weights_from(levels: Mapping[str, Array]) -> Weights:
    """Each level is `(..., n_spaces)`."""
    spaces = softmax(levels["space"], axis=-1)
    # A base learner that has no level gets an equal share, at the others' cost, so that confidence stays as fitted.
    fitted = [levels[name] for name in BASE_LEARNERS if name in levels]
    default = np.log(np.exp(fitted).mean(axis=0))
    by_learner = np.stack([levels.get(name, default) for name in BASE_LEARNERS], axis=-1)
    learners = spaces[..., None] * np.exp(levels["inverse_temperature"][..., None] + by_learner)
    count_power = np.sum(spaces * levels["counts"], axis=-1)
    smoothing = np.sum(spaces * expit(levels["smoothing"]), axis=-1)
    return Weights(spaces, learners * (len(fitted) / len(BASE_LEARNERS)), count_power, smoothing)


def correct_weights(weights: Weights, propagations: Sequence[Propagation], n_jobs: int | None) -> Weights:
    """With each base learner's weight scaled so as to predict held-out labels best."""
    classes, counts = propagations[0].labels.classes, propagations[0].labels.counts
    if len(classes) < max(MIN_LABELS, MIN_PER_CLASS * len(counts)):
        return weights
    masks = held_out_masks(classes, N_FOLDS)

    def score_fold(job: tuple[int, int]) -> Array:
        fold, number = job
        index, nodes, mask = propagations[number].index, propagations[number].labels.nodes, masks[fold]
        scorers = fit_base_learners(propagate(index, NodeLabels(nodes[~mask], classes[~mask], len(counts))))
        placed = index.own(nodes[mask])
        return np.array([weight * scorer.scores(placed) for weight, scorer in zip(weights.learners[number], scorers)])

    jobs = list(product(range(len(masks)), range(len(propagations))))
    by_fold: list[Array] = [np.zeros(1)] * len(masks)
    for (fold, _), scores in zip(jobs, thread_map(score_fold, jobs, n_jobs), strict=True):
        by_fold[fold] = by_fold[fold] + scores
    truth = np.concatenate([classes[mask] for mask in masks])
    offsets = weights.count_power * np.log(counts + 1)
    arguments = np.concatenate(by_fold, axis=1), offsets, float(weights.smoothing), truth
    log_factors = minimize(held_out_loss, np.zeros(len(BASE_LEARNERS)), arguments, "L-BFGS-B", jac=True).x
    return weights._replace(learners=weights.learners * np.exp(log_factors))


def held_out_loss(
    log_factors: Array, scores: Array, offsets: Array, smoothing: float, truth: Array
) -> tuple[float, Array]:
    """The log loss plus the prior's penalty, and its gradient. `scores` is `(n_learners, n_labels, n_classes)`."""
    factors, rows = np.exp(log_factors), np.arange(len(truth))
    probabilities = softmax(np.tensordot(factors, scores, 1) + offsets, axis=1)
    unsmoothed = (1 - smoothing) * probabilities[rows, truth]
    of_truth = unsmoothed + smoothing / len(offsets) + 1e-12
    importance = np.bincount(truth)[truth] ** -0.5  # between equal rows and equal classes
    importance /= importance.mean()
    probabilities[rows, truth] -= 1
    slopes = factors * np.tensordot(scores, probabilities * (importance * unsmoothed / of_truth)[:, None], 2)
    distance = log_factors / PRIOR_SPREAD
    return distance @ distance / 2 - importance @ np.log(of_truth), slopes + distance / PRIOR_SPREAD
