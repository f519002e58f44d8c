"""A whole base learner. One line registers it:

monkeypatch.setitem(BASE_LEARNERS, "toy", BaseLearner("tests.toy.base_learner:fit"))
"""

import numpy as np

from selftaught.model.scorer import LinearScorer, typical_length


def fit(propagation):
    """Each class scores by the mean of its labels."""
    points, (nodes, classes, n_classes) = propagation.index.points, propagation.labels
    means = np.stack([points[nodes[classes == number]].mean(axis=0) for number in range(n_classes)], axis=1)
    means -= means.mean(axis=1, keepdims=True)
    return LinearScorer(np.zeros(n_classes), plain=means / typical_length(points @ means))
