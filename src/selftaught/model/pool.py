"""The pool: samples, seen through the chosen views and indexed. It is slow to build, and holds no label."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from selftaught.base.rows import Array, draw_rows, find_rows, unit_rows
from selftaught.base.saving import saved
from selftaught.data.samples import Samples
from selftaught.model.index import Placement, PoolIndex, build_index
from selftaught.views.view import View, find_blank


@saved("SpaceSpec")
class SpaceSpec(NamedTuple):
    """A space to look for neighbours in: one view, or several side by side, and a kind of graph."""

    views: tuple[str, ...]
    graph: str

    def traits(self, views: dict[str, View]) -> dict[str, float]:
        """The share of its views that have each role, and whether it `has_columns`."""
        roles = [role for name in self.views if (role := views[name].role)]
        return {role: roles.count(role) / len(self.views) for role in roles} | {"has_columns": self.has_columns(views)}

    def has_columns(self, views: dict[str, View]) -> bool:
        return len(self.views) == 1 and views[self.views[0]].has_columns

    def join(self, by_view: dict[str, Array]) -> Array:
        parts = [by_view[name] for name in self.views]
        return parts[0] if len(parts) == 1 else unit_rows(np.concatenate(parts, axis=1))


@saved("Candidate")
class Candidate(NamedTuple):
    """A space that was tried, and how it did."""

    features: str
    graph: str
    modularity: float  # of the propagated classes; 1 if no edge joins two
    held_out_accuracy: float  # NaN with one label a class
    share: float  # of the weight; 0 if it was dropped


@saved("Choice")
class Choice(NamedTuple):
    views: dict[str, View]  # fitted
    specs: tuple[SpaceSpec, ...]  # the leading one first
    candidates: list[Candidate]
    reason: str
    n_samples: int  # in the pool that it was made for

    @property
    def shares(self) -> Array:
        """Of each space, when the choice was made."""
        return np.array([candidate.share for candidate in self.candidates[: len(self.specs)]])

    def embed(self, samples: Samples, n_jobs: int | None) -> list[Array]:
        """The samples' points in each space."""
        by_view = {name: view.embed(samples, n_jobs) for name, view in self.views.items()}
        return [spec.join(by_view) for spec in self.specs]


@saved("Space")
@dataclass(frozen=True, eq=False)
class Space:
    index: PoolIndex
    nodes: Array  # of the pool's `rows`


@saved("Pool")
class Pool(NamedTuple):
    choice: Choice
    spaces: tuple[Space, ...]  # one for each of the choice's specs
    rows: Array  # the samples that are in the graphs: all, unless there are very many
    digests: Array  # of every sample; 0 where it is not known
    blank: Array

    @property
    def leading(self) -> Space:
        return self.spaces[0]

    def own(self, places: Array) -> list[Placement]:
        """Where some of `rows`, given by their places there, lie in each space."""
        return [space.index.own(_as_run(space.nodes[places])) for space in self.spaces]

    def place(self, samples: Samples, n_jobs: int | None) -> list[Placement]:
        """Where other samples lie in each space."""
        points = self.choice.embed(samples, n_jobs)
        return [space.index.attach(some, n_jobs) for space, some in zip(self.spaces, points)]

    def nodes_of(self, samples: Samples, rows: Array, n_jobs: int | None) -> list[Array]:
        """In each space, the node of each of these rows of the pool, or the nearest if it is not in the graph."""
        places = find_rows(rows, self.rows)
        nodes = [space.nodes[places] for space in self.spaces]
        if (outside := places < 0).any():
            points = self.choice.embed(samples.take(rows[outside]), n_jobs)
            for own, space, some in zip(nodes, self.spaces, points):
                own[outside] = space.index.search.find(some, 1, n_jobs).rows[:, 0]
        return nodes

    def holds(self, samples: Samples) -> bool:
        """Whether it was built from exactly these samples."""
        return np.array_equal(self.digests, samples.digests)


def _as_run(nodes: Array) -> Array | slice:
    """Consecutive nodes as a slice, which is read without a copy."""
    return slice(nodes[0], nodes[-1] + 1) if (np.diff(nodes) == 1).all() else nodes


def draw_graph_rows(targets: Array, at_most: int, rng: np.random.Generator) -> Array:
    """A sample of the rows, and every labeled one."""
    return np.union1d(draw_rows(len(targets), at_most, rng), np.flatnonzero(targets >= 0))


def build_pool(samples: Samples, rows: Array, choice: Choice, seed: int, n_jobs: int | None) -> Pool:
    embedded = zip(choice.specs, choice.embed(samples.take(rows), n_jobs))
    spaces = [Space(*build_index(points, spec.graph, seed=seed, n_jobs=n_jobs)) for spec, points in embedded]
    return Pool(choice, tuple(spaces), rows, samples.digests, find_blank(samples, n_jobs))
