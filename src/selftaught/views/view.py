"""What every view is."""

from typing import ClassVar, Self

from selftaught.base.fingerprint import fingerprint
from selftaught.base.rows import Array
from selftaught.io.samples import Samples, Size
from selftaught.networks.hub import NetworkSpec
from selftaught.views.extraction import Extraction


class View:
    """One way to turn samples into unit vectors. A subclass is a frozen, saved dataclass with `fit` and `extract`."""

    name: ClassVar[str]
    takes: ClassVar[str]  # the kind of samples: "image", "vector", "sparse", "table" or "text"
    cost: ClassVar[float]  # roughly, the milliseconds that `extract` takes for one sample
    role: ClassVar[str | None] = None  # views with one are also tried in pairs, and the weighing may favour a role

    @classmethod
    def network(cls) -> NetworkSpec | None:
        """What it needs downloaded."""
        return None

    @classmethod
    def accepts(cls, samples: Samples) -> bool:
        """Pixels will pass for a vector, and a table for the texts in it."""
        if cls.takes == "text":
            return bool(samples.text_columns)
        return samples.kind == cls.takes or (samples.kind, cls.takes) == ("image", "vector")

    @classmethod
    def suits(cls, samples: Samples) -> bool:
        """Whether it is worth trying on these samples, when no view was asked for by name."""
        return cls.accepts(samples) and (samples.kind != "image" or cls.takes == "image")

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

    def atoms(self) -> Array | None:
        """What it has learned, as a stack of images, if that can be shown."""
        return None

    def extraction(self) -> Extraction:
        return Extraction(self.name, self.fingerprint, self.extract, self.image_size(), self.cost)

    def embed(self, samples: Samples, n_jobs: int | None) -> Array:
        """Unit vectors, `(n_samples, n_dimensions)`. Only what the samples' store lacks is extracted."""
        return self.extraction().run(samples, n_jobs, self.finish)
