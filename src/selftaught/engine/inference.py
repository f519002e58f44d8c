"""From a pool and some labels to beliefs. This is quick, and is redone at every change of a label."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from selftaught.base.rows import Array
from selftaught.engine.beliefs import Beliefs, Opinion
from selftaught.engine.correction import correct_weights
from selftaught.engine.cues import held_out_scores, read_cues
from selftaught.engine.evidence import WITNESSES, Evidence, NodeLabels, gather_evidence
from selftaught.engine.likeness import novelty_threshold
from selftaught.engine.linear import SHARP_C, fit_logistic
from selftaught.engine.pool import Pool, Space
from selftaught.engine.prior import with_prior
from selftaught.engine.scorer import Scorer, add_scorers, vote_shares
from selftaught.engine.weighing import Weights, describe, weigh
from selftaught.io.samples import Samples

GRAPH_WITNESSES = ("poisson", "harmonic", "borders")


class Question(NamedTuple):
    targets: Array  # each sample's class number, or -1
    prior: Array | None  # the classes' shares of the pool
    method: str


class Memory(NamedTuple):
    weights: Weights
    potentials: list[Array]


def form_beliefs(
    pool: Pool, samples: Samples, question: Question, n_jobs: int | None, earlier: Beliefs | None = None
) -> Beliefs:
    """`earlier` beliefs, from nearly the same labels of the same classes, lend their weights and their solutions."""
    rows, n_classes = np.flatnonzero(question.targets >= 0), int(question.targets.max()) + 1
    labels = [NodeLabels(nodes, question.targets[rows], n_classes) for nodes in pool.nodes_of(samples, rows, n_jobs)]
    starts = [None] * len(labels) if earlier is None else earlier.memory.potentials

    evidence = [
        gather_evidence(space.index, own, start, n_jobs) for space, own, start in zip(pool.spaces, labels, starts)
    ]
    if earlier is None:
        weights = correct_weights(_weigh(pool, labels, evidence), pool, labels, n_jobs)
    else:
        weights = earlier.memory.weights
    opinions = []
    for space, given, found, share, by_witness in zip(pool.spaces, labels, evidence, weights.spaces, weights.witnesses):
        if question.method == "linear":
            scorer = _by_labels_alone(space, given, share)
        else:
            scorer = add_scorers(found.scorers, by_witness if question.method == "auto" else _graph_only(by_witness))
        opinions.append(Opinion(scorer, float(share), given.nodes, found.reached))
    beliefs = Beliefs(
        tuple(opinions),
        offsets=weights.count_power * np.log(labels[0].counts + 1),
        hedge=float(weights.hedge),
        base_rates=np.full(n_classes, 1 / n_classes),
        labeled_rows=rows,
        suspect=_contradicted(pool, labels, evidence, weights.spaces),
        novelty_threshold=np.inf,
        memory=Memory(weights, [found.potentials for found in evidence]),
    )
    if question.prior is not None:
        beliefs = with_prior(beliefs, pool, question.prior, evidence[0].clarity)
    return replace(beliefs, novelty_threshold=novelty_threshold(beliefs.label_places(pool), labels[0].classes))


def _weigh(pool: Pool, labels: list[NodeLabels], evidence: list[Evidence]) -> Weights:
    terms = [
        describe(plan.traits(pool.choice.views), read_cues(space.index, given, found), given.counts)
        for plan, space, given, found in zip(pool.choice.plans, pool.spaces, labels, evidence)
    ]
    return weigh(terms)


def _graph_only(weights: Array) -> Array:
    """The graph's witnesses share the others' weight."""
    heard = weights * np.isin(WITNESSES, GRAPH_WITNESSES)
    return heard * weights.sum() / heard.sum()


def _by_labels_alone(space: Space, labels: NodeLabels, share: float) -> Scorer:
    linear = fit_logistic(space.index.points[labels.nodes], labels.classes, SHARP_C)
    return Scorer(share * linear.offsets, plain=(share * linear.weights).astype(space.index.points.dtype))


def _contradicted(pool: Pool, labels: list[NodeLabels], evidence: list[Evidence], shares: Array) -> Array:
    """Labels for which the other labels and most of their neighbours agree on another class."""
    by_others, by_neighbors = np.zeros((2, len(labels[0].nodes), labels[0].n_classes))
    for share, space, given, found in zip(shares, pool.spaces, labels, evidence):
        by_others += share * held_out_scores(space.index.smoothed, space.index.smoothed_spread, given)
        by_neighbors += share * vote_shares(space.index.votes[given.nodes], found.graph_guesses, given.n_classes)
    rows, classes, rival = np.arange(len(by_others)), labels[0].classes, by_others.argmax(axis=1)
    has_classmate = labels[0].counts[classes] > 1
    is_clear = by_others[rows, rival] - by_others[rows, classes] > 0.5
    return has_classmate & is_clear & (by_neighbors[rows, rival] > 0.5)
