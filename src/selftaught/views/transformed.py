"""The view through a transformer that the user gives."""

from dataclasses import dataclass
from typing import Any

from selftaught.base.fingerprint import fingerprint
from selftaught.base.rows import Array, read_rows
from selftaught.base.saving import saved
from selftaught.data.samples import ArraySamples, Samples
from selftaught.sparse.atom_images import learned_atoms
from selftaught.sparse.encoder import transform_any
from selftaught.views import VIEWS, view_type
from selftaught.views.view import View


@saved("TransformedView")
@dataclass(frozen=True, eq=False)
class Transformed(View):
    """A fitted transformer, and then a view of the vectors that it gives."""

    name = "transformer"
    takes = "vector"
    cost = 20.0  # not known: it may be a network

    transformer: Any
    identity: str  # the transformer's fingerprint, as it was at the fit
    inner: View | None

    def extract(self, block: Array) -> Array:
        return transform_any(self.transformer, block)

    def finish(self, extracted: Array) -> Array:
        return extracted if self.inner is None else self.inner.extract(read_rows(extracted))

    def fingerprint(self) -> str:
        return self.identity

    def atoms(self) -> Array | None:
        return learned_atoms(self.transformer)

    def embed(self, samples: Samples, n_jobs: int | None) -> Array:
        own_n_jobs = getattr(self.transformer, "n_jobs", 1)  # one without that setting may not be safe on threads
        return super().embed(samples, own_n_jobs)


def views_through(transformer: Any, samples: Samples, seed: int, n_jobs: int | None) -> dict[str, View]:
    """One view for each way of looking at the transformer's output that suits it."""
    # Its output tells apart what its attributes do not, such as two networks that took turns in one folder.
    output = transform_any(transformer, read_rows(samples.read(), slice(1)))
    identity = fingerprint(transformer, output)
    vectors = ArraySamples(Transformed(transformer, identity, None).embed(samples, n_jobs))
    suitable = [name for name in VIEWS if view_type(name).suits(vectors)]
    return {name: Transformed(transformer, identity, view_type(name).fit(vectors, seed, n_jobs)) for name in suitable}
