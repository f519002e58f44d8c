"""Beliefs: what follows from a pool and some labels. They are quick, and redone at every change."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from selftaught.base.progress import track
from selftaught.base.rows import Array, join_records
from selftaught.base.saving import saved, unsaved
from selftaught.base.threads import blocks, thread_map
from selftaught.engine.blend import Blend, Weighing, weigh_witnesses
from selftaught.engine.evidence import NodeLabels, gather_evidence, vote_shares
from selftaught.engine.index import Placement
from selftaught.engine.pool import Pool
from selftaught.graphs.neighbors import nearest_rows
from selftaught.io.samples import Samples
from selftaught.views.blank import find_blank

CHUNK_ROWS, BLOCK_ROWS = 16_384, 2048


class Assessment(NamedTuple):
    """Each field has one entry, or one row, for each sample."""

    probabilities: Array
    reach: Array  # the share of its votes that come from nodes which a label reaches
    isolation: Array
    nearest_labeled: Array  # a row of the pool
    blank: Array

    def take(self, rows: Array) -> "Assessment":
        return Assessment(*(field[rows] for field in self))


@saved("Beliefs")
@dataclass(frozen=True, eq=False)
class Beliefs:
    blends: tuple[Blend, ...]  # one for each of the pool's spaces,
    shares: Array  # and its share of the probabilities
    labeled_rows: Array
    labeled_nodes: Array  # in the leading space
    suspect: Array  # for each label, whether the others contradict it
    weighings: tuple[Weighing, ...] | None = unsaved()

    def assess_pool(self, pool: Pool, samples: Samples, n_jobs: int | None) -> Assessment:
        """The samples that the pool was built from."""
        by_space = [self._assess_nodes(pool, number, n_jobs) for number in range(len(pool.spaces))]
        in_graph = self._mix([found.take(space.nodes) for found, space in zip(by_space, pool.spaces)])
        if len(pool.rows) == len(samples):
            return in_graph._replace(blank=pool.blank)
        others = np.setdiff1d(np.arange(len(samples)), pool.rows)
        both = join_records([in_graph, self.assess(pool, samples.take(others), n_jobs)])
        return both.take(np.argsort(np.concatenate([pool.rows, others])))._replace(blank=pool.blank)

    def assess(self, pool: Pool, samples: Samples, n_jobs: int | None) -> Assessment:
        """Any samples, a chunk at a time."""

        def assess_chunk(chunk: Samples) -> Assessment:
            by_space = [self._assess(pool, number, placed) for number, placed in enumerate(pool.place(chunk, n_jobs))]
            return self._mix(by_space)._replace(blank=find_blank(chunk, n_jobs))

        chunks = samples.chunks(CHUNK_ROWS)
        return join_records(map(assess_chunk, track(chunks, "Predicting", len(chunks))))

    def _assess_nodes(self, pool: Pool, number: int, n_jobs: int | None) -> Assessment:
        index = pool.spaces[number].index
        parts = blocks(len(index.points), BLOCK_ROWS)
        return join_records(thread_map(lambda nodes: self._assess(pool, number, index.own(nodes)), parts, n_jobs))

    def _assess(self, pool: Pool, number: int, placed: Placement) -> Assessment:
        """By one space. Only the leading one is asked for the nearest label."""
        blend, n_samples = self.blends[number], len(placed.points)
        nearest = np.zeros(n_samples, int)
        if number == 0:
            nearest = nearest_rows(placed.points, pool.leading.index.points[self.labeled_nodes])
        reach = placed.votes @ blend.reached
        blank = np.zeros(n_samples, bool)
        return Assessment(blend.probabilities(placed), reach, placed.isolation, self.labeled_rows[nearest], blank)

    def _mix(self, by_space: list[Assessment]) -> Assessment:
        probabilities = np.tensordot(self.shares, [found.probabilities for found in by_space], 1)
        reach = self.shares @ [found.reach for found in by_space]
        return by_space[0]._replace(probabilities=probabilities, reach=reach)


def form_beliefs(
    pool: Pool, samples: Samples, targets: Array, prior: Array | None, method: str, n_jobs: int | None
) -> Beliefs:
    """`targets` holds each sample's class number, or -1."""
    rows, by_space = _label_nodes(pool, samples, targets, n_jobs)
    weighed = [
        weigh_witnesses(space.index, labels, prior, method, n_jobs) for space, labels in zip(pool.spaces, by_space)
    ]
    evidence, weighings, held_out = zip(*weighed)
    blends = tuple(map(Weighing.blend, weighings, evidence))
    shares = np.ones(1)
    labels = by_space[0]
    neighbors = vote_shares(pool.leading.index.votes[labels.nodes], blends[0].guesses, labels.n_classes)
    suspect = _contradicted(np.tensordot(shares, held_out, 1), neighbors, labels.classes)
    return Beliefs(blends, shares, rows, labels.nodes, suspect, weighings=weighings)


def revise_beliefs(earlier: Beliefs, pool: Pool, samples: Samples, targets: Array, n_jobs: int | None) -> Beliefs:
    """`form_beliefs` after a small change of labels, with the earlier weights, and so without holding any out."""
    assert earlier.weighings is not None
    rows, by_space = _label_nodes(pool, samples, targets, n_jobs)
    evidence = [gather_evidence(space.index, labels) for space, labels in zip(pool.spaces, by_space)]
    blends = tuple(map(Weighing.blend, earlier.weighings, evidence))
    suspect = np.isin(rows, earlier.labeled_rows[earlier.suspect])
    return replace(earlier, blends=blends, labeled_rows=rows, labeled_nodes=by_space[0].nodes, suspect=suspect)


def _label_nodes(pool: Pool, samples: Samples, targets: Array, n_jobs: int | None) -> tuple[Array, list[NodeLabels]]:
    rows, n_classes = np.flatnonzero(targets >= 0), int(targets.max()) + 1
    return rows, [NodeLabels(nodes, targets[rows], n_classes) for nodes in pool.nodes_of(samples, rows, n_jobs)]


def _contradicted(held_out: Array, neighbors: Array, classes: Array) -> Array:
    """Labels that were unlikely when held out, and that most of their neighbours still do not share."""
    rows = np.arange(len(classes))
    was_unlikely = (held_out[rows, classes] < 0.15) & (held_out.max(axis=1) > 0.5)
    return was_unlikely & (neighbors[rows, classes] < 0.5)
