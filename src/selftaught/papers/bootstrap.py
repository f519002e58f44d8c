"""Bootstrapped sparse-representation classification (Ziegler's algorithm 3)."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from selftaught.base.rows import Array, Rows, draw_rows, join_records, map_rows, take_rows
from selftaught.base.saving import saved
from selftaught.base.threads import blocks, thread_map
from selftaught.base.validation import check_choice, check_count, check_number, draw_seed
from selftaught.papers.concentration import residual_ratio
from selftaught.papers.src import SRC_FIELDS, CodeEvidence, SparseRepresentationClassifier
from selftaught.sparse.coding.coder import Solution
from selftaught.sparse.coding.encode import solve_rows

# Without these limits, the cost would be quadratic in the pool.
MAX_CANDIDATES = 20_000
MAX_ADDED = 4000
MIN_CLASS_ALLOWANCE = 50  # a class may gain this many atoms, however many classes share MAX_ADDED
GROWTH = 0.1  # best first, a class grows by this share in a round, and by at least one


@saved("Additions")
class Additions(NamedTuple):
    """The pool samples that became atoms, in order, with the evidence that admitted each."""

    row: Array
    label: Array
    round: Array
    sci: Array
    residual_ratio: Array


class Candidates(NamedTuple):
    """The pool samples that may still become atoms."""

    rows: Array  # in the training X
    signals: Array
    nearest_labeled: Array  # among the given labels, so it never changes

    def take(self, places: Array) -> "Candidates":
        return Candidates(self.rows[places], self.signals[places], self.nearest_labeled[places])


@saved("BootstrappedSRC", *SRC_FIELDS, "additions_", "n_rounds_")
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
        evidence = self._given_evidence(targets)
        uncoded = targets < 0
        rng = np.random.default_rng(draw_seed(self.random_state))
        drawn = np.flatnonzero(uncoded)[draw_rows(uncoded.sum(), MAX_CANDIDATES, rng)]

        self.n_rounds_ = 0
        rounds = self._grow(self._read_candidates(X, drawn), evidence) if len(drawn) else []
        uncoded[drawn] = False

        added_rows = self.atom_rows_[self.n_given_ :]
        self.additions_ = Additions(
            row=added_rows,
            label=self.atom_labels_[self.n_given_ :],
            round=np.array(rounds, dtype=int),
            sci=evidence.sci[added_rows],
            residual_ratio=residual_ratio(evidence.residuals[added_rows]),
        )
        self._complete_fit(X, targets, evidence, uncoded)
        return self

    def _read_candidates(self, X: Rows, rows: Array) -> Candidates:
        signals = np.asarray(map_rows(self._project, take_rows(X, rows), self.n_jobs))
        return Candidates(rows, signals, map_rows(self._nearest_labeled, signals, self.n_jobs))

    def _grow(self, candidates: Candidates, evidence: CodeEvidence) -> list[int]:
        """Add atoms round by round, and update `evidence`. Returns the round in which each was added."""
        rounds: list[int] = []
        start = None
        while len(candidates.rows):
            self.n_rounds_ += 1
            solution = solve_rows(candidates.signals, self._coder(), start, sparse_output=True, n_jobs=self.n_jobs)
            judged = self._judge_candidates(candidates, solution)
            # An added sample keeps this round's evidence: once enrolled, it would vouch for itself.
            evidence.put(candidates.rows, judged)
            if self.max_rounds is not None and self.n_rounds_ > self.max_rounds:
                break
            guesses = judged.residuals.argmin(axis=1)
            added = self._select(guesses, judged.sci, residual_ratio(judged.residuals))
            if not len(added):
                break
            rounds += [self.n_rounds_] * len(added)
            self.components_ = np.concatenate([self.components_, candidates.signals[added]])
            self.atom_rows_ = np.concatenate([self.atom_rows_, candidates.rows[added]])
            self.atom_classes_ = np.concatenate([self.atom_classes_, guesses[added]])

            remaining = np.delete(np.arange(len(candidates.rows)), added)
            candidates = candidates.take(remaining)
            zeros_for_new_atoms = sparse.csr_array((len(remaining), len(added)))
            start = sparse.hstack([solution.codes[remaining], zeros_for_new_atoms], format="csr")
        return rounds

    def _judge_candidates(self, candidates: Candidates, solution: Solution) -> CodeEvidence:
        def judge_block(rows: slice) -> CodeEvidence:
            block = Solution(solution.codes[rows].toarray(), solution.violation[rows], solution.shortfall[rows])
            return self._judge(candidates.signals[rows], block, candidates.nearest_labeled[rows])

        return join_records(thread_map(judge_block, blocks(len(candidates.rows), 256), self.n_jobs))

    def _select(self, guesses: Array, sci: Array, ratio: Array) -> Array:
        """The places of the candidates to add in this round: class by class, best first."""
        min_sci, min_ratio = self._thresholds()
        passing = np.flatnonzero((sci > min_sci) & (ratio > min_ratio))
        merit = sci[passing] * ratio[passing]
        best_first = passing[np.argsort(-merit, kind="stable")]
        chosen = []
        for label, room in enumerate(self._room_in_classes()):
            of_this_class = best_first[guesses[best_first] == label]
            chosen.append(of_this_class[:room])
        return np.concatenate(chosen)

    def _thresholds(self) -> tuple[float, float]:
        """The SCI and the residual ratio that a candidate must exceed."""
        min_sci = 0.13 + 0.7 / len(self.classes_)  # with few classes, chance alone concentrates a code
        min_ratio = 1.15
        if self.rule == "threshold":  # it adds all that pass, so it must be stricter
            min_sci += 0.12
            min_ratio = 1.3
        if self.min_sci is not None:
            min_sci = self.min_sci
        if self.min_ratio is not None:
            min_ratio = self.min_ratio
        return min_sci, min_ratio

    def _room_in_classes(self) -> Array:
        """How many atoms each class may gain in this round."""
        sizes = np.bincount(self.atom_classes_)
        if self.max_per_class is None:
            given_sizes = np.bincount(self.atom_classes_[: self.n_given_])
            limits = given_sizes + max(MIN_CLASS_ALLOWANCE, MAX_ADDED // len(sizes))
        else:
            limits = np.full(len(sizes), self.max_per_class)
        room = np.maximum(limits - sizes, 0)
        if self.rule == "threshold":
            return room
        growth = np.maximum(1, (GROWTH * sizes).astype(int))
        return np.minimum(room, growth)

    def _summary(self) -> str:
        return f"Bootstrapping enrolled {len(self.additions_.row):,} more samples in {self.n_rounds_} rounds."
