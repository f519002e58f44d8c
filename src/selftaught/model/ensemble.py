"""The ensemble: all that is needed to classify a sample, once a pool has some labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from selftaught.base.progress import exhaust, track
from selftaught.base.rows import Array, join_records, other_rows
from selftaught.base.saving import saved, unsaved
from selftaught.base.threads import blocks, thread_map
from selftaught.data.cluster import map_chunks
from selftaught.data.samples import Samples
from selftaught.model.index import Placement, PoolIndex
from selftaught.model.pool import Pool
from selftaught.model.scorer import Scorer, with_level_tails
from selftaught.model.similarity import join_spaces, nearest_labels
from selftaught.views.view import find_blank

CHUNK_ROWS, BLOCK_ROWS = 16_384, 2048


class Assessment(NamedTuple):
    """Each field has one entry, or one row, for each sample."""

    probabilities: Array
    reach: Array  # the share of its votes that come from nodes which a label reaches
    isolation: Array
    nearest_labeled: Array  # a row of the pool
    novelty: Array
    blank: Array

    def or_nearer(self, nearest_labeled: Array, novelty: Array) -> "Assessment":
        """With the nearest of some other labels, where that is nearer."""
        nearest = np.where(novelty <= self.novelty, nearest_labeled, self.nearest_labeled)
        return self._replace(nearest_labeled=nearest, novelty=np.minimum(novelty, self.novelty))


@saved("SpaceModel")
class SpaceModel(NamedTuple):
    """The model of one of the pool's spaces."""

    scorer: Scorer  # the weighted sum of its base learners
    share: float
    labeled_nodes: Array
    reached: Array


@saved("Ensemble")
@dataclass(frozen=True, eq=False)
class Ensemble:
    """Probabilities are `softmax(offsets + the models' scores)`, mixed with `base_rates` by the smoothing weight."""

    models: tuple[SpaceModel, ...]
    offsets: Array
    smoothing: float
    base_rates: Array
    labeled_rows: Array
    suspect: Array  # for each label, whether the others contradict it
    novelty_threshold: float
    warm_start: Any = unsaved()  # for a quick refit

    @property
    def shares(self) -> Array:
        return np.array([model.share for model in self.models])

    def assess_pool(
        self, pool: Pool, samples: Samples, n_jobs: int | None, among: Array | None = None, last: Array | None = None
    ) -> Assessment:
        """The samples that the pool was built from. Nearest labels are sought `among` these rows, or else among all.

        The `last` probabilities, from nearly the same labels, spare most of the work outside the graphs.
        """
        labels = np.arange(len(self.labeled_rows)) if among is None else np.searchsorted(self.labeled_rows, among)
        references = self.labeled_rows[labels], self.label_embeddings(pool)[labels]
        order = np.argsort(pool.leading.nodes, kind="stable")  # so that neighbours are read together

        def assess_block(part: slice) -> Assessment:
            assessment = self._assess(pool.own(order[part]), *references)
            return assessment._replace(probabilities=with_level_tails(assessment.probabilities))

        inside = join_records(thread_map(assess_block, blocks(len(order), BLOCK_ROWS), n_jobs))
        parts = [(pool.rows[order], inside)]
        if pool.outside is not None:
            parts.append((pool.outside.rows, self._assess_outside(pool, order, inside, last, n_jobs)))
        elif len(others := other_rows(len(samples), pool.rows)):
            rest = self._unseen() if pool.is_partial else self.assess(pool, samples.take(others), n_jobs)
            parts.append((others, rest))
        whole = Assessment._make(np.empty((len(samples), *field.shape[1:]), field.dtype) for field in inside)
        for rows, part in parts:
            for field, values in zip(whole, part):
                field[rows] = values
        return whole._replace(blank=pool.blank)

    def assess(self, pool: Pool, samples: Samples, n_jobs: int | None) -> Assessment:
        """Any samples, a chunk at a time."""
        indexes, chunks = [space.index for space in pool.spaces], samples.chunks(CHUNK_ROWS)
        model, references = replace(self, warm_start=None), (self.labeled_rows, self.label_embeddings(pool))
        job, blank = partial(model._assess_points, indexes, references, n_jobs), []

        def embedded() -> Iterator[list[Array]]:
            for chunk in track(chunks, "Predicting", len(chunks)):
                points = pool.choice.embed(chunk, n_jobs)
                blank.append(find_blank(chunk, n_jobs))
                yield points

        assessment = join_records(map_chunks(job, embedded(), samples.cluster, BLOCK_ROWS))
        return assessment._replace(blank=np.concatenate(blank))

    def scores(self, placed: Sequence[Placement]) -> Array:
        return self.offsets + sum(model.scorer.scores(here) for model, here in zip(self.models, placed))

    def embed(self, placed: Sequence[Placement]) -> Array:
        return join_spaces(self._compared(placed), self.shares)

    def label_embeddings(self, pool: Pool) -> Array:
        return self.embed([space.index.own(one.labeled_nodes) for space, one in zip(pool.spaces, self.models)])

    def _compared(self, placed: Sequence[Placement]) -> list[Array]:
        return [here.smoothed for here in placed]

    def _probabilities(self, placed: Sequence[Placement]) -> Array:
        return (1 - self.smoothing) * softmax(self.scores(placed), axis=1) + self.smoothing * self.base_rates

    def _assess_points(
        self, indexes: list[PoolIndex], references: tuple[Array, Array], n_jobs: int | None, points: list[Array]
    ) -> Assessment:
        return self._assess([index.attach(some, n_jobs) for index, some in zip(indexes, points)], *references)

    def _unseen(self) -> Assessment:
        """Of any sample that has yet to be looked at."""
        zero = np.zeros(1)
        return Assessment(self.base_rates, zero, zero, self.labeled_rows[:1], zero, zero.astype(bool))

    def _assess_outside(
        self, pool: Pool, order: Array, inside: Assessment, last: Array | None, n_jobs: int | None
    ) -> Assessment:
        """What is known of the labels near a sample is taken from its nearest node. `inside` is in that `order`.

        The `last` probabilities stand, but for the closest calls, and where the nearest node's guess has changed.
        """
        outside, place_of_node = pool.outside, np.zeros(len(pool.leading.index.points), int)
        assert outside is not None
        place_of_node[pool.leading.nodes[order]] = np.arange(len(order))
        nearest = place_of_node[outside.attached[0].voters[:, 0]]
        if last is None:
            probabilities, due = np.empty((len(nearest), len(self.offsets))), np.arange(len(nearest))
        else:
            probabilities = last.take(outside.rows, axis=0)
            confidence = probabilities.max(axis=1)
            has_changed = inside.probabilities.argmax(axis=1) != last[pool.rows[order]].argmax(axis=1)
            is_close = confidence <= np.quantile(confidence, min(1, len(order) / len(nearest)))
            due = np.flatnonzero(is_close | has_changed[nearest])

        def renew(part: slice) -> None:
            probabilities[due[part]] = with_level_tails(self._probabilities(outside.placed(due[part])))

        exhaust(thread_map(renew, blocks(len(due), BLOCK_ROWS), n_jobs))
        reach, _, label, novelty, blank = (field[nearest] for field in inside[1:])
        return Assessment(probabilities, reach, outside.attached[0].isolation, label, novelty, blank)

    def _assess(self, placed: Sequence[Placement], labeled_rows: Array, label_embeddings: Array) -> Assessment:
        probabilities = self._probabilities(placed)
        reach = self.shares @ [here.votes @ model.reached for model, here in zip(self.models, placed)]
        nearest, novelty = nearest_labels(self._compared(placed), self.shares, label_embeddings)
        blank = np.zeros(len(reach), bool)
        return Assessment(probabilities, reach, placed[0].isolation, labeled_rows[nearest], novelty, blank)
