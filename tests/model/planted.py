"""Points whose classes are known, and pools of them."""

import numpy as np
from sklearn.datasets import make_blobs, make_moons

from selftaught import FewLabelClassifier
from selftaught.model.index import build_index
from selftaught.model.propagation import NodeLabels, propagate
from selftaught.views.axes import lift


def blobs(sizes=(100, 100, 100), spread=0.1, seed=0):
    """Round classes at the corners of a simplex, in 8 dimensions."""
    return make_blobs(list(sizes), centers=np.eye(8)[: len(sizes)], cluster_std=spread, random_state=seed)


def moons(seed=0):
    """Two classes that just touch. A graph parts them, and a line does not."""
    X, y = make_moons(400, noise=0.08, random_state=seed)
    return X - (0.5, 0.25), y


def first_of_each(y, n):
    """Targets with `n` labels a class."""
    rows = np.concatenate([np.flatnonzero(y == label)[:n] for label in range(y.max() + 1)])
    return np.where(np.isin(np.arange(len(y)), rows), y, -1)


def propagated(X, targets, radius=1.0):
    """The propagation, and each row's node."""
    index, nodes = build_index(lift(X, radius), "knn", seed=0, n_jobs=1)
    labels = NodeLabels(nodes[targets >= 0], targets[targets >= 0], targets.max() + 1)
    return propagate(index, labels), nodes


def fitted(X, targets, features="raw", **settings):
    return FewLabelClassifier(features, random_state=0, n_jobs=1, **settings).fit(X, targets)
