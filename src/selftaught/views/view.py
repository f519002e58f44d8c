"""What every view is, and how it is run."""

import math
from collections.abc import Callable, Iterator
from copy import copy
from typing import ClassVar, NamedTuple, Self

import numpy as np

from selftaught.base.fingerprint import fingerprint
from selftaught.base.progress import hiding_progress, track
from selftaught.base.rows import Array
from selftaught.base.threads import blocks
from selftaught.data.samples import Samples, Size
from selftaught.storage.feature_store import CacheKey
from selftaught.views.networks.hub import NetworkSpec

CHUNK_MILLISECONDS = 10_000  # about the most work that a killed command loses
BLOCK_MILLISECONDS = 500  # one thread's turn
MAX_CHUNK_ROWS, MAX_BLOCK_ROWS = 8192, 256
POOR_ACCURACY = 0.9


class Extraction(NamedTuple):
    """A slow function of samples, run by way of the feature store so that none is computed twice."""

    name: str
    fingerprint: Callable[[], str]  # called only if there is a store to look in
    function: Callable[[Array], Array]
    size: Size | None
    cost: float
    is_kept: bool = True

    def run(self, samples: Samples, n_jobs: int | None, finish: Callable[[Array], Array] = np.asarray) -> Array:
        """The function's result for each sample. `finish` is applied a chunk at a time, after the store."""
        if samples.store.is_idle or not (self.is_kept or samples.store.is_remembering):
            return self._compute(lambda block: finish(self.function(block)), samples, n_jobs, self._description)
        result = None
        for rows, extracted in self._chunks(samples, n_jobs):
            vectors = finish(extracted)
            if result is None:
                result = np.empty((len(samples), *vectors.shape[1:]), vectors.dtype)
            result[rows] = vectors
        assert result is not None
        return result

    def is_stored(self, samples: Samples) -> bool:
        """Whether `run` would have nothing to compute."""
        return not samples.store.is_idle and samples.store.holds(self._cache_key(samples), samples.digests)

    @property
    def _description(self) -> str:
        return f"Computing features ({self.name})"

    def _cache_key(self, samples: Samples) -> CacheKey:
        how_read = [samples.read(self.size).shape[1:], *(samples.scale or ())]
        return CacheKey(self.name, fingerprint(self.fingerprint(), *how_read))

    def _chunks(self, samples: Samples, n_jobs: int | None) -> Iterator[tuple[Array, Array]]:
        """Rows and their vectors: first those that are stored, and then the rest, each stored as it is done."""
        cache_key = self._cache_key(samples)
        is_missing = np.ones(len(samples), bool)
        for rows, vectors in samples.store.find(cache_key, samples.digests):
            is_missing[rows] = False
            yield rows, vectors
        missing = np.flatnonzero(is_missing)
        n_shares = samples.cluster.n_workers if samples.cluster and len(missing) else 1
        parts = blocks(len(missing), n_shares * int(np.clip(CHUNK_MILLISECONDS / self.cost, 1, MAX_CHUNK_ROWS)))
        for part in track(parts, self._description, len(parts)):
            chunk = samples.take(missing[part])
            vectors = self._compute(self.function, chunk, n_jobs, self._description if len(parts) == 1 else None)
            samples.store.add(cache_key, chunk.digests, vectors)
            yield missing[part], vectors

    def _compute(
        self, function: Callable[[Array], Array], samples: Samples, n_jobs: int | None, description: str | None
    ) -> Array:
        block_rows = min(MAX_BLOCK_ROWS, math.ceil(BLOCK_MILLISECONDS / self.cost))
        return samples.map(function, self.size, n_jobs, block_rows, description)


class View:
    """One way to turn samples into unit vectors. A subclass is a frozen, saved dataclass with `fit` and `extract`."""

    name: ClassVar[str]
    takes: ClassVar[str]  # as kinds list them in their `views`, such as "image", "vector" or "text"
    cost: ClassVar[float]  # roughly, the milliseconds that `extract` takes for one sample
    is_kept: ClassVar[bool] = True  # or else its features are as quick to compute as to read from disk
    role: ClassVar[str | None] = None  # views with one are also tried in pairs, and the weighting may favour a role
    is_reserve: ClassVar[bool] = False  # a network that is tried after the default one, and only if `is_wanted`
    is_essential: ClassVar[bool] = False  # once it takes part, no space goes without it
    yields_to: ClassVar[str | None] = None  # a network, earlier in `VIEWS`, that leaves no need for this one
    refines: ClassVar[str | None] = (
        None  # a cheaper view, earlier in `VIEWS`, that this replaces on small or hard piles
    )

    @classmethod
    def network(cls) -> NetworkSpec | None:
        """What it needs downloaded."""
        return None

    @classmethod
    def accepts(cls, samples: Samples) -> bool:
        return cls.takes in (*samples.kind.offered_views(samples), *samples.kind.views_on_request)

    @classmethod
    def suits(cls, samples: Samples) -> bool:
        """Whether it is worth trying on these samples, when no view was asked for by name."""
        return cls.takes in samples.kind.offered_views(samples)

    @classmethod
    def is_wanted(cls, samples: Samples, accuracy: float) -> bool:
        """Whether a reserve is worth offering, given a hopeful estimate of the accuracy without it: 1 if unknown."""
        return accuracy < POOR_ACCURACY

    @classmethod
    def fit(cls, samples: Samples, seed: int, n_jobs: int | None) -> Self:
        """Learn from a few thousand samples at most, and from no labels."""
        raise NotImplementedError

    def extract(self, block: Array) -> Array:
        """The slow part of the work, for a block of samples. The feature store keeps its result."""
        raise NotImplementedError

    def finish(self, extracted: Array) -> Array:
        """The quick part, which ends in unit vectors."""
        return extracted

    def image_size(self) -> Size | None:
        """The size at which it wants image files decoded; None for the samples' own."""
        return None

    def fingerprint(self) -> str:
        """Stands for everything that `extract` depends on."""
        return fingerprint(self)

    @property
    def has_columns(self) -> bool:
        """Whether its vectors are the samples' own columns, scaled and lifted, so that trees can split on them."""
        return False

    def atoms(self) -> Array | None:
        """What it has learned, as a stack of images, if that can be shown."""
        return None

    def extraction(self) -> Extraction:
        return Extraction(self.name, self.fingerprint, self.extract, self.image_size(), self.cost, self.is_kept)

    def embed(self, samples: Samples, n_jobs: int | None) -> Array:
        """Unit vectors, `(n_samples, n_dimensions)`. Only what the samples' store lacks is extracted."""
        return self.extraction().run(samples, n_jobs, self.finish)


def find_blank(samples: Samples, n_jobs: int | None) -> Array:
    """Which samples hold nothing, though every view would take them for something."""
    if (is_blank := samples.kind.blank_test(samples)) is None:
        return np.zeros(len(samples), bool)
    if samples.cluster is not None:  # it is quicker to look than to send
        samples = copy(samples)
        samples.cluster = None
    with hiding_progress():
        return Extraction("blank", str, is_blank, samples.handy_size, cost=0.01).run(samples, n_jobs)
