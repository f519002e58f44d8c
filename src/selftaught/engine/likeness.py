"""How like the labels a sample is."""

from collections.abc import Sequence

import numpy as np

from selftaught.base.rows import Array, unit_rows
from selftaught.base.threads import blocks

FALSE_ALARM_RATE = 0.05
MOST_LABELS_TRIED = 1000


def locate(points: Sequence[Array], shares: Array) -> Array:
    """Unit vectors in which to measure likeness, from the samples' points in each space."""
    parts = [unit_rows(some) for some in points]
    if len(parts) == 1:
        return parts[0]
    return np.concatenate([share**0.5 * part for share, part in zip(shares.tolist(), parts)], axis=1)


def nearest_labels(places: Array, label_places: Array) -> tuple[Array, Array]:
    """Each sample's nearest label, and its novelty: one less the cosine to that label."""
    nearest, novelty = np.empty(len(places), int), np.empty(len(places))
    for rows in blocks(len(places), 1 + 2**23 // len(label_places)):
        cosines = places[rows] @ label_places.T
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
    tried = np.arange(0, len(classes), 1 + len(classes) // MOST_LABELS_TRIED)
    cosines = label_places[tried] @ label_places.T
    cosines[np.arange(len(tried)), tried] = -1
    scores = 1 - cosines.max(axis=1)
    has_classmate = np.bincount(classes)[classes[tried]] > 1
    if has_classmate.mean() < 0.5:
        return float(np.median(scores[~has_classmate]))
    ordered = np.sort(scores[has_classmate])
    rank = int(np.ceil((1 - FALSE_ALARM_RATE) * (len(ordered) + 1)))
    return float(ordered[min(rank, len(ordered)) - 1])
