"""Bootstrapped sparse-representation classification (Ziegler's algorithm 3)."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from selftaught.base.rows import Array, draw_rows, map_rows, take_rows
from selftaught.base.threads import blocks, thread_map
from selftaught.base.validation import check_choice, check_count, check_number, draw_seed
from selftaught.classifiers.src import SparseRepresentationClassifier
from selftaught.coding.encode import encode
from selftaught.metrics.concentration import residual_ratio

MOST_CANDIDATES, MOST_ADDED = 20_000, 4000  # or the cost would be quadratic in the pool
GROWTH = 0.1  # best first, a class grows by this share in a round, and by at least one


class Additions(NamedTuple):
    """The pool samples that became atoms, in order, with the evidence that admitted each."""

    row: Array
    label: Array
    round: Array
    sci: Array
    residual_ratio: Array


class BootstrappedSRC(SparseRepresentationClassifier):
    """Sparse-representation classification whose dictionary grows by the pool samples that it is sure of.

    Each round codes the remaining pool, starting from the last round's codes, and adds samples whose
    sparsity concentration index and residual ratio pass the thresholds. The paper adds after every
    sample; adding by rounds makes the result independent of the pool's order. To bootstrap on a
    test set, pass its rows as unlabeled and read `transduction_`. In a pool of more than 20,000,
    that many are drawn as candidates, and the rest are predicted at the end.

    The other arguments and attributes are those of `SparseRepresentationClassifier`.

    Args:
        rule: "best_first" adds only each class's best, by SCI times ratio: a tenth of its size, and
            at least one. "threshold" is the paper's rule, and adds all that pass.
        min_sci: None takes `0.13 + 0.7/k` for k classes, and 0.12 more under the paper's rule.
        min_ratio: None takes 1.15, or 1.3 under the paper's rule.
        max_per_class: The most atoms that a class may grow to, given ones included. None lets
            each of k classes gain `max(50, 4000/k)`.
        max_rounds: None goes on until a round adds nothing.

    Attributes:
        additions_: What was added: `row`, `label`, `round`, `sci` and `residual_ratio`.
        n_rounds_: How many times the pool was coded.

    Examples:
        >>> import numpy as np
        >>> from sklearn.datasets import load_digits
        >>> X, y = load_digits(return_X_y=True)
        >>> model = BootstrappedSRC().fit(X[:400], np.where(np.arange(400) < 50, y[:400], -1))
        >>> bool((model.additions_.label == y[model.additions_.row]).mean() > 0.9)
        True
    """

    robust = False

    def __init__(
        self,
        projection: Any = "random",
        *,
        rule: str = "best_first",
        min_sci: float | None = None,
        min_ratio: float | None = None,
        max_per_class: int | None = None,
        max_rounds: int | None = None,
        n_components: int = 504,
        alpha: float = 0.002,
        epsilon: float | None = None,
        positive: bool = False,
        reject_below: float = 0.0,
        image_shape: tuple[int, ...] | None = None,
        unlabeled_marker: Any = -1,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.projection = projection
        self.rule = rule
        self.min_sci = min_sci
        self.min_ratio = min_ratio
        self.max_per_class = max_per_class
        self.max_rounds = max_rounds
        self.n_components = n_components
        self.alpha = alpha
        self.epsilon = epsilon
        self.positive = positive
        self.reject_below = reject_below
        self.image_shape = image_shape
        self.unlabeled_marker = unlabeled_marker
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Enrol the labeled rows of `X`, then grow the dictionary from the unlabeled ones."""
        check_choice("rule", self.rule, ["best_first", "threshold"])
        check_number("min_sci", self.min_sci or 0, 0, 1)
        check_number("min_ratio", self.min_ratio or 0)
        check_count("max_per_class", self.max_per_class, optional=True)
        check_count("max_rounds", self.max_rounds, 0, optional=True)
        X, targets = self._enrol(X, y)
        unfilled, table = targets < 0, self._given_evidence(targets)
        rng = np.random.default_rng(draw_seed(self.random_state))
        pool = np.flatnonzero(unfilled)[draw_rows(unfilled.sum(), MOST_CANDIDATES, rng)]
        signals = np.asarray(map_rows(self._project, take_rows(X, pool), self.n_jobs)) if len(pool) else pool
        codes, evidence, self.n_rounds_ = None, [np.empty((0, 3))], 0
        while len(pool):
            self.n_rounds_ += 1
            codes = encode(signals, self._coder(), codes, sparse_output=True, n_jobs=self.n_jobs)
            # An added sample keeps this round's evidence: once enrolled, it would vouch for itself.
            table[pool], unfilled[pool] = self._judge_all(signals, codes), False
            residuals, sci = table[pool, :-2], table[pool, -2]
            guesses, ratio = residuals.argmin(axis=1), residual_ratio(residuals)
            added = self._select(guesses, sci, ratio)
            if not len(added):
                break
            evidence.append(np.column_stack([np.full(len(added), self.n_rounds_), sci[added], ratio[added]]))
            self.components_ = np.concatenate([self.components_, signals[added]])
            self.atom_rows_ = np.concatenate([self.atom_rows_, pool[added]])
            self.atom_classes_ = np.concatenate([self.atom_classes_, guesses[added]])
            left = np.delete(np.arange(len(pool)), added)
            pool, signals = pool[left], signals[left]
            codes = sparse.hstack([codes[left], sparse.csr_array((len(left), len(added)))], format="csr")
        rounds, sci, ratio = np.concatenate(evidence).T
        grown = slice(self.n_given_, None)
        self.additions_ = Additions(self.atom_rows_[grown], self.atom_labels_[grown], rounds.astype(int), sci, ratio)
        self._conclude(targets, self._details(self._assess_rest(X, table, unfilled)))
        return self

    def _judge_all(self, signals: Array, codes: Any) -> Array:
        parts = blocks(len(signals), 256)
        found = thread_map(lambda rows: self._judge(signals[rows], codes[rows].toarray()), parts, self.n_jobs)
        return np.concatenate(list(found))

    def _select(self, guesses: Array, sci: Array, ratio: Array) -> Array:
        """The pool rows to add in this round."""
        if self.max_rounds is not None and self.n_rounds_ > self.max_rounds:
            return np.empty(0, int)
        papers = self.rule == "threshold"
        # With few classes, chance alone concentrates a code.
        min_sci = 0.13 + 0.7 / len(self.classes_) + 0.12 * papers if self.min_sci is None else self.min_sci
        min_ratio = (1.3 if papers else 1.15) if self.min_ratio is None else self.min_ratio
        passing = np.flatnonzero((sci > min_sci) & (ratio > min_ratio))
        passing = passing[np.argsort(-(sci * ratio)[passing], kind="stable")]
        sizes = np.bincount(self.atom_classes_)
        room = np.full(len(sizes), len(sci)) if papers else np.maximum(1, (GROWTH * sizes).astype(int))
        given = np.bincount(self.atom_classes_[: self.n_given_])
        room = np.clip((self.max_per_class or given + max(50, MOST_ADDED // len(sizes))) - sizes, 0, room)
        return np.concatenate([passing[guesses[passing] == label][:n] for label, n in enumerate(room)])
