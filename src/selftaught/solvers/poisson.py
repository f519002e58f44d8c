"""Poisson learning (Calder, Cook, Thorpe and Slepcev 2020), and diffusion, on a weighted graph."""

from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee

from selftaught.base.rows import Array
from selftaught.base.threads import blocks
from selftaught.solvers.jit import kernel
from selftaught.solvers.lanes import aligned_zeros, load, splat, store


class Diffusion:
    """A symmetric graph, ready to spread up to 16 classes at once, one in each lane."""

    def __init__(self, graph: Any) -> None:
        self.degrees = np.maximum(graph.sum(axis=1), 1e-12).astype(np.float32)
        # The kernels take the nodes in an order that keeps neighbours near each other in memory.
        self.order = reverse_cuthill_mckee(graph, symmetric_mode=True)
        self.places, rows = np.argsort(self.order).astype(np.uint32), graph[self.order]
        self.edges = (rows.indptr.astype(np.uint32), self.places[rows.indices], rows.data.astype(np.float32))
        self.ordered_degrees = self.degrees[self.order]
        self.n_components, self.components = connected_components(graph, connection="strong")

    def poisson(self, nodes: Array, classes: Array, n_classes: int) -> tuple[Array, Array]:
        """Scores `(n_nodes, n_classes)` from labeled nodes, and which classes each node's component holds.

        In a component with k classes, a node of class y, one of n_y there, is the source
        `(e_y - 1/k) / n_y`. The scores solve `L u = sources` with a degree-weighted mean of zero.
        """
        homes, counts = self.components[nodes], np.zeros((self.n_components, n_classes))
        np.add.at(counts, (homes, classes), 1)
        present = counts > 0
        charges = np.eye(n_classes)[classes] - present[homes] / present[homes].sum(axis=1, keepdims=True)
        sources = np.zeros((len(self.degrees), n_classes), np.float32)
        np.add.at(sources, nodes, charges / counts[homes, classes, None])
        scores = np.concatenate([self._solve(sources[:, lanes]) for lanes in blocks(n_classes, 16)], axis=1)
        return scores, present[self.components]

    def average(self, values: Array, n_steps: int = 1) -> Array:
        """Each node's values replaced by its neighbours' weighted mean, `n_steps` times."""
        out = np.empty(values.shape, np.float32)
        for lanes in blocks(values.shape[1], 16):
            now, then = self._in_lanes(values[:, lanes], 2)
            for _ in range(n_steps):
                _average(*self.edges, self.ordered_degrees, now, then)
                now, then = then, now
            out[:, lanes] = now[self.places, : lanes.stop - lanes.start]
        return out

    def refine(self, guesses: Array, nodes: Array, classes: Array, n_classes: int) -> Array:
        """Move class borders to where the graph is thin, by diffusing and rounding in turn (MBO)."""
        for _ in range(6):
            guesses[nodes] = classes
            spread = self.average(np.eye(n_classes, dtype=np.float32)[guesses], 3)
            guesses = np.where(self.degrees > 1e-12, spread.argmax(axis=1), guesses)
        return guesses

    def _in_lanes(self, values: Array, n_arrays: int) -> Array:
        arrays = aligned_zeros((n_arrays, len(values), 16), np.float32)
        arrays[0, :, : values.shape[1]] = values[self.order]
        return arrays

    def _solve(self, sources: Array) -> Array:
        """Conjugate gradients, preconditioned by the degrees, which keeps the weighted mean at zero."""
        residual, scores, direction, image = self._in_lanes(sources, 4)
        step, energy, curvature, carry = np.zeros((4, 16), np.float32)
        _descend(self.ordered_degrees, step, scores, residual, direction, image, energy)
        # Most of the first residual sits on the sources; what matters is the share that lies far from them.
        enough = min(1e-4, 0.03 * np.count_nonzero(sources.any(axis=1)) / len(sources)) * energy
        for _ in range(100 + len(sources)):
            unsolved = energy > enough
            if not unsolved.any():
                break
            _turn(*self.edges, self.ordered_degrees, carry, residual, direction, image, curvature)
            step[:] = np.divide(energy, curvature, out=np.zeros_like(step), where=unsolved & (curvature > 0))
            before = energy.copy()
            _descend(self.ordered_degrees, step, scores, residual, direction, image, energy)
            carry[:] = np.divide(energy, before, out=np.zeros_like(step), where=step > 0)
            energy[step == 0] = 0
        return scores[self.places, : sources.shape[1]]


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
    carry: Array,
    residual: Array,
    direction: Array,
    image: Array,
    curvature: Array,
) -> None:
    """The next search direction, its image under the Laplacian, and their product."""
    for node in range(len(degrees)):
        preconditioned = load(residual, 16 * node) * splat(np.float32(1) / degrees[node])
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
    degrees: Array, step: Array, scores: Array, residual: Array, direction: Array, image: Array, energy: Array
) -> None:
    length, squares = load(step, 0), splat(np.float32(0))
    for node in range(len(degrees)):
        at = 16 * node
        store(scores, at, load(scores, at) + length * load(direction, at))
        left = load(residual, at) - length * load(image, at)
        store(residual, at, left)
        squares = squares + left * left * splat(np.float32(1) / degrees[node])
    store(energy, 0, squares)
