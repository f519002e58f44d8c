"""The ensemble: all that is needed to classify a sample, once a pool has some labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from selftaught.base.progress import track
from selftaught.base.rows import Array, join_records
from selftaught.base.saving import saved, unsaved
from selftaught.base.threads import blocks, thread_map
from selftaught.data.samples import Samples
from selftaught.model.index import Placement
from selftaught.model.pool import Pool
from selftaught.model.scorer import Scorer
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

    def take(self, rows: Array) -> "Assessment":
        return Assessment(*(field[rows] for field in self))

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

    def assess_pool(self, pool: Pool, samples: Samples, n_jobs: int | None, among: Array | None = None) -> Assessment:
        """The samples that the pool was built from. Nearest labels are sought `among` these rows, or else among all."""
        labels = np.arange(len(self.labeled_rows)) if among is None else np.searchsorted(self.labeled_rows, among)
        references = self.labeled_rows[labels], self.label_embeddings(pool)[labels]
        order = np.argsort(pool.leading.nodes, kind="stable")  # so that neighbours are read together

        def assess_block(part: slice) -> Assessment:
            return self._assess(pool.own(order[part]), *references)

        rows, parts = pool.rows[order], list(thread_map(assess_block, blocks(len(order), BLOCK_ROWS), n_jobs))
        if len(rows) < len(samples):
            others = np.setdiff1d(np.arange(len(samples)), rows)
            parts.append(self.assess(pool, samples.take(others), n_jobs))
            rows = np.concatenate([rows, others])
        places = np.empty_like(rows)
        places[rows] = np.arange(len(rows))
        return join_records(parts).take(places)._replace(blank=pool.blank)

    def assess(self, pool: Pool, samples: Samples, n_jobs: int | None) -> Assessment:
        """Any samples, a chunk at a time."""
        references = self.labeled_rows, self.label_embeddings(pool)

        def assess_chunk(chunk: Samples) -> Assessment:
            return self._assess(pool.place(chunk, n_jobs), *references)._replace(blank=find_blank(chunk, n_jobs))

        chunks = samples.chunks(CHUNK_ROWS)
        return join_records(map(assess_chunk, track(chunks, "Predicting", len(chunks))))

    def scores(self, placed: Sequence[Placement]) -> Array:
        return self.offsets + sum(model.scorer.scores(here) for model, here in zip(self.models, placed))

    def embed(self, placed: Sequence[Placement]) -> Array:
        return join_spaces(self._compared(placed), self.shares)

    def label_embeddings(self, pool: Pool) -> Array:
        return self.embed([space.index.own(one.labeled_nodes) for space, one in zip(pool.spaces, self.models)])

    def _compared(self, placed: Sequence[Placement]) -> list[Array]:
        return [here.smoothed for here in placed]

    def _assess(self, placed: Sequence[Placement], labeled_rows: Array, label_embeddings: Array) -> Assessment:
        probabilities = (1 - self.smoothing) * softmax(self.scores(placed), axis=1) + self.smoothing * self.base_rates
        reach = self.shares @ [here.votes @ model.reached for model, here in zip(self.models, placed)]
        nearest, novelty = nearest_labels(self._compared(placed), self.shares, label_embeddings)
        blank = np.zeros(len(reach), bool)
        return Assessment(probabilities, reach, placed[0].isolation, labeled_rows[nearest], novelty, blank)
