"""Parting samples into a training and a test set, with near-copies and the windows of a recording on one side."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from selftaught.base.rows import Array
from selftaught.base.threads import serial_blas
from selftaught.data.samples import Samples
from selftaught.graphs.neighbors import NeighborSearch, find_cells
from selftaught.model.similarity import join_spaces
from selftaught.views.view import find_blank

N_NEIGHBORS = 10
SHARE_OF_USUAL = 0.1  # of the squared distance to the last of those, within which the model sees a sample twice


def choose_test(samples: Samples, model: Any, rows: Array, labels: Array, share: float) -> Array:
    """Which of these rows, with these labels, go to the test. Recordings are cut only as far as the share needs."""
    is_test = np.zeros(0, bool)
    for groups in _groupings(samples, model) if len(rows) else ():
        is_test = _fill_share(groups[rows], labels, samples.digests[rows], share)
        if abs(is_test.mean() - share) <= min(share, 1 - share) / 2:
            break
    return is_test


def _groupings(samples: Samples, model: Any) -> Iterator[Array]:
    """Of the samples that belong on one side: whole recordings, then their halves, quarters and so on."""
    copies, n = _group_near_copies(samples, model), len(samples)
    if (recordings := samples.kind.recordings(samples)) is None:
        yield copies
        return
    _, starts, lengths = np.unique(recordings, return_index=True, return_counts=True)
    starts, lengths = starts[recordings], lengths[recordings]
    filled = np.flatnonzero(~find_blank(samples, None))  # silence gives nothing away, and would tie all together
    for n_halvings in range(int(lengths.max()).bit_length() + 1):
        stretches = 2**n_halvings * recordings + 2**n_halvings * (np.arange(n) - starts) // lengths
        stretches = np.unique(stretches, return_inverse=True)[1]
        yield _components(np.stack([stretches[filled], n + copies[filled]]), 2 * n)[stretches]


def _group_near_copies(samples: Samples, model: Any) -> Array:
    """A number for each sample, which it shares with all that a chain of near-copies leads to."""
    _, firsts, copies = np.unique(samples.digests, return_index=True, return_inverse=True)
    measures: list[tuple[Array, float | None]] = []
    if (sketches := samples.kind.sketches(samples)) is not None:
        measures.append(sketches)
    if hasattr(model, "pool_"):
        with serial_blas:
            measures.append((join_spaces(model.pool_.choice.embed(samples, None), model.ensemble_.shares), None))
    pairs = [np.empty((2, 0), int)]
    for vectors, max_distance in measures:
        points = np.ascontiguousarray(vectors[firsts], np.float32)
        rows, squared = NeighborSearch(points, find_cells(points, 0)).find(points, N_NEIGHBORS + 1, None)
        limit = SHARE_OF_USUAL * np.median(squared[:, -1]) if max_distance is None else 2 * max_distance
        pairs.append(np.stack([np.nonzero(squared < limit)[0], rows[squared < limit]]))
    return _components(np.concatenate(pairs, axis=1), len(firsts))[copies]


def _components(ends: Array, n_nodes: int) -> Array:
    links = coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(n_nodes, n_nodes))
    return connected_components(links, directed=False)[1]


def _fill_share(groups: Array, labels: Array, keys: Array, share: float) -> Array:
    """Whole groups, as long as they bring their classes nearer to that share. The order is that of their keys."""
    members: dict[int, Counter[str]] = {}
    for row in np.argsort(keys, kind="stable").tolist():
        members.setdefault(int(groups[row]), Counter())[labels[row]] += 1
    wanted, chosen = {label: share * count for label, count in Counter(labels).items()}, []
    for group, counts in members.items():
        if sum(abs(wanted[label] - count) - abs(wanted[label]) for label, count in counts.items()) < 0:
            chosen.append(group)
            wanted |= {label: wanted[label] - count for label, count in counts.items()}
    return np.isin(groups, chosen)
