"""Cross-validation when most rows have no label."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from selftaught.base.errors import InputError
from selftaught.base.labels import split_labels
from selftaught.base.rows import Array
from selftaught.base.validation import check_count, draw_seed
from selftaught.model.linear import deal_folds


class LabeledKFold(BaseCrossValidator):
    """Stratified folds that test on labeled rows only, and keep the pool in every training fold.

    Args:
        n_splits: The number of folds.
        shuffle: Shuffle each class's rows before they are dealt out.
        unlabeled_marker: The marker of unlabeled rows, beside None, NaN and blank text.
        random_state: The seed for shuffling.

    Examples:
        >>> y = [0, 0, 1, 1, -1]
        >>> [(train.tolist(), test.tolist()) for train, test in LabeledKFold(2).split([[0]] * 5, y)]
        [([1, 3, 4], [0, 2]), ([0, 2, 4], [1, 3])]
    """

    def __init__(
        self, n_splits: int = 5, *, shuffle: bool = False, unlabeled_marker: Any = -1, random_state: Any = None
    ):
        self.n_splits = n_splits
        self.shuffle = shuffle
        self.unlabeled_marker = unlabeled_marker
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of folds."""
        return self.n_splits

    def _iter_test_indices(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[Array]:
        check_count("n_splits", self.n_splits, 2)
        labeled, labels = split_labels(y, self.unlabeled_marker)
        if len(labels) < self.n_splits:
            raise InputError(f"n_splits={self.n_splits} is more than the {len(labels)} labeled rows.")
        rng = np.random.default_rng(draw_seed(self.random_state)) if self.shuffle else None
        folds = deal_folds(np.unique(labels, return_inverse=True)[1], self.n_splits, rng)
        return (np.flatnonzero(labeled)[folds == fold] for fold in range(self.n_splits))
