"""A quick refit among many classes: only those whose labels have changed are fitted again."""

from dataclasses import replace
from typing import Any

import numpy as np

from selftaught.base.rows import Array
from selftaught.data.samples import Samples
from selftaught.model.base_learners import BASE_LEARNERS
from selftaught.model.ensemble import Assessment, Ensemble
from selftaught.model.index import PoolIndex
from selftaught.model.linear import fit_ridge
from selftaught.model.pool import Pool
from selftaught.model.scorer import MANY_CLASSES, typical_length
from selftaught.model.similarity import nearest_labels

MAX_SHARE = 0.25  # of all classes, beyond which it is as quick to fit them all
MIN_CHANGE = 0.1  # of a class's log odds, for a sample to be worth renewing
DAMPING = 0.75  # since the learners that use the whole pool move less for one label than these two do
N_MEASURED = 500  # nodes, for the scores' usual length


def revise(
    earlier: Ensemble, last: Any, pool: Pool, samples: Samples, targets: Array, n_jobs: int | None
) -> tuple[Ensemble, Assessment] | None:
    """The `last` details of the pool, moved as Poisson learning and ridge regression move with the changed classes.

    The two stand for all base learners of their sorts. The ensemble's scorers stay, so it serves for no new sample.
    None unless those classes are few of many, and each part of each graph holds the classes that it held.
    """
    start, labeled, n_classes = earlier.warm_start, np.flatnonzero(targets >= 0), len(earlier.offsets)
    if n_classes <= MANY_CLASSES:
        return None
    classes = np.setdiff1d(np.stack([start.targets, targets])[:, targets != start.targets], [-1])
    placed, nodes = pool.locate(samples, labeled, n_jobs)
    for space, model, own in zip(pool.spaces, earlier.models, nodes):
        homes = n_classes * space.index.diffusion.components.astype(int)
        held = homes[model.labeled_nodes] + start.targets[earlier.labeled_rows]
        if len(np.setxor1d(held, homes[own] + targets[labeled])):
            return None
    if not 0 < len(classes) <= MAX_SHARE * n_classes:
        return None
    placed_before = pool.locate(samples, earlier.labeled_rows, n_jobs)[0]
    is_graph_based = np.array([learner.is_graph_based for learner in BASE_LEARNERS.values()])
    rows, changes, potentials = pool.placed_rows, [], []
    for number, (space, weights) in enumerate(zip(pool.spaces, DAMPING * start.weights.learners)):
        index, old, by_graph = space.index, start.potentials[number], weights @ is_graph_based
        potentials.append(new := old.copy())
        solved, _ = index.diffusion.poisson(nodes[number], targets[labeled], n_classes, old[:, classes], classes)
        new[:, classes] = solved
        sides = (placed_before[number], start.targets[earlier.labeled_rows]), (placed[number], targets[labeled])
        before, after = (_ridge_scores(index, here.smoothed, own, classes) for here, own in sides)
        own_nodes = space.nodes
        if pool.outside is not None:
            own_nodes = np.append(own_nodes, pool.outside.attached[number].voters[:, 0])
        changes.append(_Change(old, new, classes, by_graph, (weights.sum() - by_graph) * (after - before), own_nodes))

    moved = np.flatnonzero(np.abs(sum(change.of_classes() for change in changes)).max(axis=1) > MIN_CHANGE)
    probabilities, floor = last.probabilities.copy(), earlier.smoothing * earlier.base_rates
    odds = np.maximum(probabilities[rows[moved]] - floor, 1e-12) * np.exp(sum(change.at(moved) for change in changes))
    probabilities[rows[moved]] = floor + (1 - earlier.smoothing) * odds / odds.sum(axis=1, keepdims=True)

    is_suspect = np.zeros(len(samples), bool)
    is_suspect[earlier.labeled_rows] = earlier.suspect
    ensemble = replace(
        earlier,
        models=tuple(model._replace(labeled_nodes=own) for model, own in zip(earlier.models, nodes)),
        labeled_rows=labeled,
        suspect=(is_suspect & (targets == start.targets))[labeled],
        warm_start=start._replace(potentials=potentials, targets=targets),
    )
    nearest, novelty = last.nearest_labeled.copy(), last.novelty.copy()
    if len(renewed := np.union1d(rows[moved], np.flatnonzero(targets[nearest] < 0))):
        points = [here.smoothed for here in pool.locate(samples, renewed, n_jobs)[0]]
        label, novelty[renewed] = nearest_labels(points, ensemble.shares, ensemble.label_embeddings(pool))
        nearest[renewed] = labeled[label]
    return ensemble, Assessment(probabilities, np.ones(len(samples)), last.outlier_score, nearest, novelty, pool.blank)


class _Change:
    """Of one space's scores. `nodes` has one for each of the pool's `placed_rows`."""

    def __init__(self, old: Array, new: Array, classes: Array, weight: float, by_ridge: Array, nodes: Array) -> None:
        self.old, self.new, self.classes, self.by_ridge, self.nodes = old, new, classes, by_ridge, nodes
        squares = np.einsum("ij,ij->i", old, old)
        squares += np.median(squares) + 1e-30
        new_squares = squares + (np.square(new[:, classes]) - np.square(old[:, classes])).sum(axis=1)
        self.old_scale, self.new_scale = (weight / np.sqrt(own.clip(1e-30))[:, None] for own in (squares, new_squares))

    def of_classes(self) -> Array:
        by_graph = self.new[:, self.classes] * self.new_scale - self.old[:, self.classes] * self.old_scale
        return (by_graph + self.by_ridge)[self.nodes]

    def at(self, places: Array) -> Array:
        nodes = self.nodes[places]
        change = self.new[nodes] * self.new_scale[nodes] - self.old[nodes] * self.old_scale[nodes]
        change[:, self.classes] += self.by_ridge[nodes]
        return change


def _ridge_scores(index: PoolIndex, points: Array, labels: Array, classes: Array) -> Array:
    ridge = fit_ridge(points, labels)
    length = typical_length(ridge.scores(index.smoothed[:: 1 + len(index.points) // N_MEASURED]))
    return (index.smoothed @ ridge.weights[:, classes] + ridge.offsets[classes]) / length
