"""Ready-made semi-supervised tools, each prepared once for a pool and then run on any labels."""

import warnings

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier


def hog_features(images):
    from skimage.feature import hog

    cell = max(2, images.shape[1] // 7)
    options = {
        "pixels_per_cell": (cell, cell),
        "cells_per_block": (2, 2),
        "channel_axis": -1 if images.ndim == 4 else None,
    }
    return np.array([hog(image, **options) for image in images], np.float32)


def reduce(pool, test, n_components, whiten=False):
    pca = PCA(min(n_components, *pool.shape), whiten=whiten, random_state=0).fit(pool)
    return pca.transform(pool).astype(float), pca.transform(test).astype(float)


def prepare_peers(pool, test):
    """Functions from partial labels to test predictions. Images go in as HOG + PCA-50, tables standardised."""
    if pool.ndim > 2:
        usual = reduce(hog_features(pool), hog_features(test), 50)
        plain = pool.reshape(len(pool), -1), test.reshape(len(test), -1)
    else:
        usual = plain = tuple(map(StandardScaler().fit(pool).transform, (pool, test)))
    spread = np.sqrt(usual[0].var(axis=0).sum())

    def supervised(labels, semi):
        rows = slice(None) if semi else labels >= 0
        model = SelfTrainingClassifier(LogisticRegression(C=30)) if semi else LogisticRegression(C=30)
        return model.fit(usual[0][rows] / spread, labels[rows]).predict(usual[1] / spread)

    graph, voters = _neighbors(*usual)

    def spreading(labels):
        model = LabelSpreading(kernel=lambda *_: graph.copy(), alpha=0.9, max_iter=100).fit(usual[0], labels)
        return model.label_distributions_[voters].sum(axis=1).argmax(axis=1)

    peers = {
        "Logistic": lambda labels: supervised(labels, False),
        "Self-training": lambda labels: supervised(labels, True),
        "LabelSpreading": spreading,
        "Poisson, HOG": _poisson(*usual),
        "Poisson, whitened": _poisson(*map(normalize, reduce(*plain, 200 if pool[0].size > 4000 else 50, whiten=True))),
    }
    return {name: _quietly(peer) for name, peer in peers.items()}


def _neighbors(pool, test):
    search = NearestNeighbors(n_neighbors=10).fit(pool)
    return search.kneighbors_graph(pool), search.kneighbors(test, 5, return_distance=False)


def _poisson(pool, test):
    import graphlearning

    search = NearestNeighbors(n_neighbors=11).fit(pool)
    distances, neighbors = search.kneighbors(pool)
    weights = graphlearning.weightmatrix.knn(None, 10, knn_data=(neighbors, distances))
    voters = search.kneighbors(test, 5, return_distance=False)

    def predict(labels):
        rows = np.flatnonzero(labels >= 0)
        guesses = graphlearning.ssl.poisson(weights).fit_predict(rows, labels[rows])
        return np.eye(labels.max() + 1)[guesses[voters]].sum(axis=1).argmax(axis=1)

    return predict


def _quietly(peer):
    def predict(labels):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return peer(labels)

    return predict
