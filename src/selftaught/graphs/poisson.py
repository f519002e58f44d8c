"""Poisson learning (Calder, Cook, Thorpe and Slepcev 2020), and diffusion, on a weighted graph."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, laplacian

from selftaught.base.rows import Array
from selftaught.base.threads import blocks
from selftaught.sparse.kernels.jit import kernel
from selftaught.sparse.kernels.lanes import aligned_zeros, load, splat, store

MBO_ROUNDS, MBO_STEPS = 6, 3
TOLERANCE = 5e-4  # of the error's energy, relative to that of the sources


class Diffusion:
    """A symmetric graph, ready to spread up to 16 classes at once, one in each lane."""

    def __init__(self, graph: Any, groups: Array) -> None:
        """`groups` come from `find_groups`."""
        self.graph, self.groups = graph, groups
        self.degrees = np.maximum(graph.sum(axis=1), 1e-12).astype(np.float32)
        self.edges = (graph.indptr.astype(np.uint32), graph.indices.astype(np.uint32), graph.data.astype(np.float32))
        self.n_components, self.components = connected_components(graph, connection="strong")
        volumes = np.maximum(np.bincount(groups, self.degrees), 1e-12)
        ends = np.repeat(groups, np.diff(graph.indptr)), groups.take(graph.indices)
        between = sparse.coo_array((graph.data, ends), (len(volumes),) * 2, dtype=np.float64).toarray()
        values, vectors = np.linalg.eigh(laplacian(between) / np.sqrt(np.outer(volumes, volumes)))
        modes = vectors[:, values > 1e-9] / np.sqrt(volumes)[:, None]
        self.coarse_inverse = modes / values[values > 1e-9] @ modes.T

    def poisson(
        self, nodes: Array, classes: Array, n_classes: int, start: Array | None = None, wanted: Array | None = None
    ) -> tuple[Array, Array]:
        """Scores `(n_nodes, n_classes)`, or the `wanted` classes', from labeled nodes; and each component's classes.

        In a component with k classes, a node of class y, one of n_y there, is the source
        `(e_y - 1/k) / n_y`. The scores solve `L u = sources` with a degree-weighted mean of zero.
        The scores of nearly the same labels make a good `start`.
        """
        homes, counts = self.components[nodes], np.zeros((self.n_components, n_classes))
        np.add.at(counts, (homes, classes), 1)
        present, wanted = counts > 0, np.arange(n_classes) if wanted is None else wanted
        shares = present[:, wanted] / present.sum(axis=1, keepdims=True).clip(1)
        charges = (classes[:, None] == wanted) - shares[homes]
        sources = np.zeros((len(self.degrees), len(wanted)), np.float32)
        np.add.at(sources, nodes, charges / counts[homes, classes, None])
        starts = [None if start is None else start[:, lanes] for lanes in blocks(len(wanted), 16)]
        scores = [self._solve(sources[:, lanes], first) for lanes, first in zip(blocks(len(wanted), 16), starts)]
        return np.concatenate(scores, axis=1), present

    def average(self, values: Array, n_steps: int) -> Array:
        """Each node's values replaced by its neighbours' weighted mean, `n_steps` times."""
        parts = []
        for lanes in blocks(values.shape[1], 16):
            now, then = _in_lanes(values[:, lanes], 2)
            for _ in range(n_steps):
                _average(*self.edges, self.degrees, now, then)
                now, then = then, now
            parts.append(now[:, : lanes.stop - lanes.start])
        return np.concatenate(parts, axis=1)

    def refine(self, guesses: Array, nodes: Array, n_classes: int) -> Array:
        """Move class borders to where the graph is thin, by diffusing and rounding in turn (MBO). `nodes` stay put."""
        spread = self.average(np.eye(n_classes, dtype=np.float32).take(guesses, axis=0), MBO_STEPS)
        is_free = self.degrees > 1e-12
        is_free[nodes] = False
        guesses, stirred = guesses.copy(), np.flatnonzero(is_free)
        for _ in range(MBO_ROUNDS):
            rounded = spread[stirred].argmax(axis=1)
            has_moved = rounded != guesses[stirred]
            moved = stirred[has_moved]
            if not len(moved):
                break
            change = self._diffused_change(moved, guesses[moved], rounded[has_moved], n_classes)
            guesses[moved] = rounded[has_moved]
            spread[change.col, change.row] += change.data
            is_stirred = np.zeros(len(guesses), bool)
            is_stirred[change.col] = True
            stirred = np.flatnonzero(is_stirred & is_free)
        return guesses

    def _diffused_change(self, moved: Array, old_classes: Array, new_classes: Array, n_classes: int) -> Any:
        """What a few nodes' change of class does to the diffused classes: sparse, `(n_classes, n_nodes)`."""
        places = np.array([np.concatenate([new_classes, old_classes]), np.tile(moved, 2)], np.int32)
        signs = np.repeat(np.array([1, -1], np.float32), len(moved))
        change = sparse.csr_array((signs, places), (n_classes, len(self.degrees)))
        for _ in range(MBO_STEPS):
            change = change @ self.graph
            change.data /= self.degrees[change.indices]
        return change.tocoo()

    def _solve(self, sources: Array, start: Array | None) -> Array:
        """Conjugate gradients, preconditioned by the degrees and by an exact solve on the groups.

        The groups carry charge across the graph in one step, and both parts keep the weighted mean at zero.
        """
        residual, scores, direction, image = _in_lanes(sources, 4)
        step, local_energy, curvature, carry = np.zeros((4, 16), np.float32)
        charges, correction = np.zeros((2, len(self.coarse_inverse), 16), np.float32)

        def descend() -> Array:
            charges[:] = 0
            _descend(self.degrees, self.groups, step, scores, residual, direction, image, charges, local_energy)
            correction[:] = self.coarse_inverse @ charges
            return local_energy + (charges * correction).sum(axis=0)

        energy = descend()
        enough = TOLERANCE * local_energy
        if start is not None:  # as one whole step along it
            direction[:, : start.shape[1]] = start
            _average(*self.edges, self.degrees, direction, image)
            image[:] = (direction - image) * self.degrees[:, None]
            step[:] = 1
            energy = descend()
        for _ in range(100 + len(sources)):
            unsolved = energy > enough
            if not unsolved.any():
                break
            _turn(*self.edges, self.degrees, self.groups, correction, carry, residual, direction, image, curvature)
            step[:] = np.divide(energy, curvature, out=np.zeros_like(step), where=unsolved & (curvature > 0))
            before, energy = energy, np.where(step > 0, descend(), 0)
            carry[:] = np.divide(energy, before, out=np.zeros_like(step), where=step > 0)
        return scores[:, : sources.shape[1]]


def _in_lanes(values: Array, n_arrays: int) -> Array:
    arrays = aligned_zeros((n_arrays, len(values), 16), np.float32)
    arrays[0, :, : values.shape[1]] = values
    return arrays


@kernel
def _average(starts: Array, ends: Array, weights: Array, degrees: Array, values: Array, out: Array) -> None:
    for node in range(len(degrees)):
        gathered = splat(np.float32(0))
        for edge in range(starts[node], starts[node + 1]):
            gathered = gathered + splat(weights[edge]) * load(values, 16 * ends[edge])
        store(out, 16 * node, gathered * splat(np.float32(1) / degrees[node]))


@kernel
def _turn(
    starts: Array,
    ends: Array,
    weights: Array,
    degrees: Array,
    groups: Array,
    correction: Array,
    carry: Array,
    residual: Array,
    direction: Array,
    image: Array,
    curvature: Array,
) -> None:
    """The next search direction, its image under the Laplacian, and their product."""
    for node in range(len(degrees)):
        local = load(residual, 16 * node) * splat(np.float32(1) / degrees[node])
        preconditioned = local + load(correction, 16 * groups[node])
        store(direction, 16 * node, preconditioned + load(carry, 0) * load(direction, 16 * node))
    product = splat(np.float32(0))
    for node in range(len(degrees)):
        own, flow = load(direction, 16 * node), splat(np.float32(0))
        for edge in range(starts[node], starts[node + 1]):
            flow = flow + splat(weights[edge]) * (own - load(direction, 16 * ends[edge]))
        store(image, 16 * node, flow)
        product = product + own * flow
    store(curvature, 0, product)


@kernel
def _descend(
    degrees: Array,
    groups: Array,
    step: Array,
    scores: Array,
    residual: Array,
    direction: Array,
    image: Array,
    charges: Array,
    energy: Array,
) -> None:
    """A step along the direction; the new residual's sum over each group, and its energy by the degrees."""
    length, squares = load(step, 0), splat(np.float32(0))
    for node in range(len(degrees)):
        at = 16 * node
        store(scores, at, load(scores, at) + length * load(direction, at))
        left = load(residual, at) - length * load(image, at)
        store(residual, at, left)
        store(charges, 16 * groups[node], load(charges, 16 * groups[node]) + left)
        squares = squares + left * left * splat(np.float32(1) / degrees[node])
    store(energy, 0, squares)
