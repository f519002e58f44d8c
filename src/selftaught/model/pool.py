"""The pool: samples, seen through the chosen views and indexed. It is slow to build, and holds no label."""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from selftaught.base.rows import Array, draw_rows, find_rows, join_records, other_rows, unit_rows
from selftaught.base.saving import saved
from selftaught.data.samples import Samples
from selftaught.model.index import Placement, PoolIndex, build_index, extend_index
from selftaught.model.outside import Outside, place_outside
from selftaught.views.view import View, find_blank

MIN_TO_GROW = 5000  # rows; a smaller graph is built anew in no time
MAX_GROWTH = 1.25  # of a graph between two builds, since its old nodes do not choose their neighbours again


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


@saved("Pool", "choice", "spaces", "rows", "digests", "blank")
class Pool(NamedTuple):
    choice: Choice
    spaces: tuple[Space, ...]  # one for each of the choice's specs
    rows: Array  # the samples that are in the graphs: all, unless there are very many
    digests: Array  # of every sample; 0 where it is not known
    blank: Array
    outside: Outside | None = None  # the other samples, once they are placed
    is_partial: bool = False  # whether the other samples have yet to be looked at

    @property
    def leading(self) -> Space:
        return self.spaces[0]

    @property
    def placed_rows(self) -> Array:
        return self.rows if self.outside is None else np.concatenate([self.rows, self.outside.rows])

    def own(self, places: Array) -> list[Placement]:
        """Where some of `rows`, given by their places there, lie in each space."""
        return [space.index.own(_as_run(space.nodes[places])) for space in self.spaces]

    def place(self, samples: Samples, n_jobs: int | None) -> list[Placement]:
        """Where other samples lie in each space."""
        points = self.choice.embed(samples, n_jobs)
        return [space.index.attach(some, n_jobs) for space, some in zip(self.spaces, points)]

    def locate(self, samples: Samples, rows: Array, n_jobs: int | None) -> tuple[list[Placement], list[Array]]:
        """Where any of the pool's samples lie in each space; and their nodes, or the nearest if they are none."""
        places = np.minimum(np.searchsorted(self.rows, rows), len(self.rows) - 1)
        placed, nodes = self.own(places), [space.nodes[places] for space in self.spaces]
        if not (is_other := self.rows[places] != rows).any():
            return placed, nodes
        others, back = np.unique(rows[is_other], return_inverse=True)
        if self.outside is not None:
            attached = self.outside.take(np.searchsorted(self.outside.rows, others))
        else:
            points = self.choice.embed(samples.take(others), n_jobs)
            attached = [space.index.attachment(some, n_jobs) for space, some in zip(self.spaces, points)]
        sources = np.arange(len(rows))
        sources[is_other] = len(rows) + back
        for number, (space, one) in enumerate(zip(self.spaces, attached)):
            nodes[number][is_other] = one.voters[back, 0]
            joined = join_records([placed[number], space.index.placement(one)])
            placed[number] = Placement._make(field[sources] for field in joined)
        return placed, nodes

    def with_outside(self, samples: Samples, n_jobs: int | None) -> "Pool":
        """For a pool that is to be fitted again and again."""
        if self.outside is not None or self.is_partial or len(self.rows) == len(samples):
            return self
        indexes, embed = tuple(space.index for space in self.spaces), partial(self.choice.embed, n_jobs=n_jobs)
        rows = other_rows(len(samples), self.rows)
        return self._replace(outside=place_outside(samples, rows, indexes, embed, n_jobs))

    def before(self, n_rows: int) -> "Pool":
        """Without the later rows, though their nodes stay."""
        is_kept = self.rows < n_rows
        spaces = tuple(Space(space.index, space.nodes[is_kept]) for space in self.spaces)
        return self._replace(
            rows=self.rows[is_kept], spaces=spaces, outside=self.outside and self.outside.before(n_rows)
        )

    def holds(self, samples: Samples) -> bool:
        """Whether it was built from exactly these samples."""
        return np.array_equal(self.digests, samples.digests)


def _as_run(nodes: Array) -> Array | slice:
    """Consecutive nodes as a slice, which is read without a copy."""
    return slice(nodes[0], nodes[-1] + 1) if (np.diff(nodes) == 1).all() else nodes


def draw_graph_rows(targets: Array, at_most: int, rng: np.random.Generator) -> Array:
    """A sample of the rows, and every labeled one."""
    return np.union1d(draw_rows(len(targets), at_most, rng), np.flatnonzero(targets >= 0))


def build_pool(
    samples: Samples, rows: Array, choice: Choice, seed: int, n_jobs: int | None, *, is_partial: bool = False
) -> Pool:
    embedded = zip(choice.specs, choice.embed(samples.take(rows), n_jobs))
    spaces = [Space(*build_index(points, spec.graph, seed=seed, n_jobs=n_jobs)) for spec, points in embedded]
    blank, seen = np.zeros(len(samples), bool), rows if is_partial else np.arange(len(samples))
    blank[seen] = find_blank(samples.take(seen), n_jobs)
    return Pool(choice, tuple(spaces), rows, samples.digests, blank, is_partial=is_partial)


def grow_pool(earlier: Pool, samples: Samples, drawn: Array, n_jobs: int | None) -> Pool | None:
    """A large pool, with the new samples among the `drawn` rows joined to its graphs. None if those must be new.

    They must once a sample has gone, so that nothing of it stays in the model.
    """
    if len(earlier.rows) < MIN_TO_GROW:
        return None
    in_graph = earlier.digests[earlier.rows]
    places, added = find_rows(samples.digests, in_graph), drawn[find_rows(samples.digests[drawn], earlier.digests) < 0]
    kept = np.flatnonzero(places >= 0)
    rows, first_size = np.concatenate([kept, added]), earlier.choice.n_samples
    is_due = len({int(math.log(max(len(some) / first_size, 1), MAX_GROWTH)) for some in (rows, earlier.rows)}) > 1
    has_room = len(drawn) == len(samples) > len(rows)
    if is_due or has_room or (find_rows(in_graph, samples.digests[kept]) < 0).any():
        return None
    spaces, order = [Space(space.index, space.nodes[places[kept]]) for space in earlier.spaces], np.argsort(rows)
    for number, points in enumerate(earlier.choice.embed(samples.take(added), n_jobs) if len(added) else ()):
        index, nodes = extend_index(spaces[number].index, points, earlier.choice.specs[number].graph, n_jobs)
        spaces[number] = Space(index, np.concatenate([spaces[number].nodes, nodes]))
    spaces = [Space(space.index, space.nodes[order]) for space in spaces]
    return Pool(earlier.choice, tuple(spaces), rows[order], samples.digests, find_blank(samples, n_jobs))
