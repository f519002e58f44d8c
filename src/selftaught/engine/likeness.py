"""How like the labels a sample is."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from selftaught.base.rows import Array, unit_rows
from selftaught.base.threads import blocks

FALSE_ALARM_RATE = 0.05
MAX_LABELS_TRIED = 1000


def locate(points: Sequence[Array], shares: Array) -> Array:
    """Unit vectors in which to measure likeness, from the samples' points in each space."""
    parts = [unit_rows(some) for some in points]
    if len(parts) == 1:
        return parts[0]
    return np.concatenate([share**0.5 * part for share, part in zip(shares.tolist(), parts)], axis=1)


def nearest_labels(points: Sequence[Array], shares: Array, label_places: Array) -> tuple[Array, Array]:
    """Each sample's nearest label, and its novelty: one less the cosine between its place and that label's."""
    by_space = np.split(label_places, np.cumsum([some.shape[1] for some in points])[:-1], axis=1)
    nearest, novelty = np.empty(len(points[0]), int), np.empty(len(points[0]))
    for rows in blocks(len(nearest), 1 + 2**23 // len(label_places)):
        parts = [_cosines(some[rows], share, labels) for some, share, labels in zip(points, shares.tolist(), by_space)]
        cosines = reduce(np.add, parts)
        nearest[rows] = cosines.argmax(axis=1)
        novelty[rows] = 1 - cosines[np.arange(len(cosines)), nearest[rows]]
    return nearest, np.maximum(novelty, 0)


def novelty_threshold(label_places: Array, classes: Array) -> float:
    """The novelty above which a sample is flagged.

    A label, measured against the other labels, scores as an unlabeled sample of its class would. So the threshold is a
    conformal quantile of those scores, which about `FALSE_ALARM_RATE` of the known classes' samples exceed, or
    `1 / (n + 1)` if the `n` labels are too few for that. A class's only label scores as a sample of an unknown class
    would; if those are the majority, their median serves.
    """
    tried = np.arange(0, len(classes), 1 + len(classes) // MAX_LABELS_TRIED)
    cosines = label_places[tried] @ label_places.T
    cosines[np.arange(len(tried)), tried] = -1
    scores = 1 - cosines.max(axis=1)
    has_classmate = np.bincount(classes)[classes[tried]] > 1
    if has_classmate.mean() < 0.5:
        return float(np.median(scores[~has_classmate]))
    ordered = np.sort(scores[has_classmate])
    rank = int(np.ceil((1 - FALSE_ALARM_RATE) * (len(ordered) + 1)))
    return float(ordered[min(rank, len(ordered)) - 1])


def _cosines(points: Array, share: float, label_part: Array) -> Array:
    """One space's part of the cosines. Scaling them is quicker than scaling the points, as `locate` does."""
    lengths = np.sqrt(np.einsum("ij,ij->i", points, points))
    cosines = points @ label_part.T
    cosines *= (share**0.5 / np.where(lengths > 0, lengths, 1))[:, None]
    return cosines
