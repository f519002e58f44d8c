"""The coder of the penalised and the error-bounded problems: a dictionary made ready for the kernel."""

import numpy as np

from selftaught.base.rows import Array, dots
from selftaught.base.threads import serial_blas
from selftaught.coding.coder import Coder, Solution
from selftaught.coding.lasso_kernel import ALPHA, VIOLATION
from selftaught.coding.launch import GramTables, atom_weights
from selftaught.coding.objective import BOUND_TOLERANCE, TOLERANCE, Objective
from selftaught.kernels.lanes import padded

MOST_GRAM_ATOMS = 4096  # 200 MB of Gram matrix, in its two precisions
RETRY_DAMPING = 1e-11
MOST_WORKING_SETS = 200
FEWEST_NEW_ATOMS = 96  # in a working set, beside the active ones


class Lasso(Coder):
    """Solves an `Objective` exactly, and certifies each code."""

    def __init__(self, dictionary: Array, objective: Objective, damping: float = 0.0) -> None:
        """`damping` is an L2 term relative to each atom's squared length."""
        self.dictionary = dictionary
        self.objective = objective
        self.damping = damping
        self.n_atoms, self.n_features = dictionary.shape
        self.rank = self.n_atoms if objective.l2 or damping else min(dictionary.shape)
        self.weights = atom_weights(dots(dictionary, dictionary) * (1 + damping) + objective.l2)
        self.scales = np.where(np.isfinite(self.weights), self.weights, 1)
        self.atoms = np.zeros((len(self.weights), self.n_features))
        np.multiply(dictionary, self.scales[: self.n_atoms, None], out=self.atoms[: self.n_atoms])
        self.gram = None
        if self.n_atoms <= MOST_GRAM_ATOMS:
            with serial_blas:
                self.gram = self._gram_of(slice(None))
            self.columns: dict[object, Array] = {
                np.dtype(np.float64): self.atoms.T,
                np.dtype(np.float32): self.atoms.T.astype(np.float32),
            }

    @property
    def block_rows(self) -> int:
        """Enough rows for BLAS, and few enough for Ctrl-C."""
        if self.gram is None:
            return int(np.clip(2**21 // self.n_atoms, 4, 64))
        affordable = 2**25 // (self.n_atoms * self.rank)
        return int(np.clip(affordable - affordable % 16, 4, 1024))

    def solve(self, X: Array, start: Array | None = None, out: Array | None = None) -> Solution:
        codes = np.zeros((len(X), self.n_atoms), X.dtype) if out is None else out
        violation, shortfall = self._solve_into(codes, X, start)
        failed = np.flatnonzero(violation > TOLERANCE[codes.dtype])
        if len(failed):  # all but dependent atoms: a little damping holds the factor together
            damped = Lasso(self.dictionary, self.objective, RETRY_DAMPING)
            new_codes = np.zeros_like(codes[failed])
            new_violation, new_shortfall = damped._solve_into(new_codes, X[failed].astype(np.float64), None)
            better = new_violation < violation[failed]
            codes[failed[better]] = new_codes[better]
            violation[failed[better]] = new_violation[better]
            shortfall[failed[better]] = new_shortfall[better]
        missed_optimum = violation > TOLERANCE[codes.dtype]
        stops_at_floor = self.objective.alpha > 0  # which is no failure
        missed_bound = (shortfall > BOUND_TOLERANCE[codes.dtype]) & (not stops_at_floor)
        return Solution(codes, np.where(missed_optimum, violation, 0), np.where(missed_bound, shortfall, 0))

    def describe_misses(self, violation: Array, shortfall: Array) -> list[str]:
        messages = []
        if violation.any():
            double, single = TOLERANCE[np.dtype(np.float64)], TOLERANCE[np.dtype(np.float32)]
            messages.append(
                f"{np.count_nonzero(violation)} of {len(violation)} codes miss the optimality conditions, by up to "
                f"{violation.max():.2g} where the tolerance is {double:g} ({single:g} in float32). The atoms are "
                "nearly dependent: use float64, a larger alpha or a small l2. duality_gap tells how far off each "
                "code is."
            )
        if shortfall.any():
            messages.append(
                f"{np.count_nonzero(shortfall)} of {len(shortfall)} signals cannot be coded within "
                f"epsilon={self.objective.epsilon:g}, by up to {shortfall.max():.2g} of their length; they get the "
                "closest code instead. Raise epsilon, add atoms, or use alpha."
            )
        return messages

    def _solve_into(self, codes: Array, X: Array, start: Array | None) -> tuple[Array, Array]:
        """Fill in the codes. Returns each one's violation and shortfall, however small."""
        norms = np.sqrt(dots(X, X))
        report = np.zeros((len(X), 2))
        if start is not None:
            start = np.array(start, np.float64, order="C")
        if self.gram is None:
            codes[:] = self._solve_by_working_sets(X.astype(np.float64), norms, start, report)
        else:
            # A small residual is a difference of large terms, which float32 cannot carry.
            signals = X if self.objective.epsilon is None else X.astype(np.float64, copy=False)
            self.gram.solve(signals @ self.columns[signals.dtype], norms, start, codes, report)
        return self._certify(X, norms, codes, report)

    def _certify(self, X: Array, norms: Array, codes: Array, report: Array) -> tuple[Array, Array]:
        """Measure, from the dictionary itself, whatever the kernel could not vouch for."""
        violation = report[:, VIOLATION]
        # With damping, the kernel solved a slightly different problem.
        vouched_for = (violation <= TOLERANCE[codes.dtype] / 4) & (self.damping == 0)
        doubtful = np.flatnonzero(~vouched_for)
        if len(doubtful):
            finite = np.isfinite(codes[doubtful]).all(axis=1)
            codes[doubtful[~finite]] = 0
            alphas = np.nan_to_num(report[doubtful, ALPHA], nan=self.objective.alpha, posinf=np.inf)
            violation[doubtful] = self.objective.violation(X[doubtful], self.dictionary, codes[doubtful], alphas)
        if self.objective.epsilon is None:
            return violation, np.zeros(len(X))
        residuals = X - (codes / self.scales[: self.n_atoms]) @ self.atoms[: self.n_atoms]
        excess = np.sqrt(dots(residuals, residuals)) - self.objective.epsilon
        shortfall = excess / np.where(norms > 0, norms, 1)
        wasteful = (shortfall < -BOUND_TOLERANCE[codes.dtype]) & codes.any(axis=1)  # an optimum uses all its bound
        violation[wasteful] = np.maximum(violation, -shortfall)[wasteful]
        return violation, shortfall

    def _gram_of(self, subset: Array | slice) -> GramTables:
        atoms = self.atoms[subset]
        return GramTables((atoms @ atoms.T)[None], self.weights[subset][None], self.objective, self.rank)

    def _solve_by_working_sets(self, X: Array, norms: Array, start: Array | None, report: Array) -> Array:
        """Without a Gram matrix: solve over each signal's active atoms and worst violators, and repeat."""
        codes = np.zeros((len(X), len(self.atoms)))
        rows = np.flatnonzero(norms > 0)
        if start is not None:
            codes[rows, : self.n_atoms] = start[rows]

        def solve_row(row: int, excess: Array, support: Array, n_new: int, finish: bool) -> None:
            excess[support] = np.inf
            size = min(padded(len(support) + n_new), len(excess))
            subset = np.argpartition(excess, -size)[-size:]
            this_row = slice(row, row + 1)
            correlations = X[this_row] @ self.atoms[subset].T
            code_so_far = codes[row, subset][None]
            code = np.zeros((1, size))
            self._gram_of(subset).solve(correlations, norms[this_row], code_so_far, code, report[this_row], finish)
            codes[row, subset] = np.nan_to_num(code[0], posinf=0, neginf=0)

        for turn in range(MOST_WORKING_SETS):
            used = np.flatnonzero(codes[rows].any(axis=0))
            residuals = X[rows] - (codes[np.ix_(rows, used)] / self.scales[used]) @ self.atoms[used]
            excesses = self.objective.pull(residuals @ self.atoms.T) - report[rows, ALPHA, None] * self.scales
            excesses[:, np.isinf(self.weights)] = -np.inf
            pending = []
            for row, excess in zip(rows.tolist(), excesses):
                support = np.flatnonzero(codes[row])
                excess[support] = -np.inf
                if turn == 0 or excess.max() > 2 * report[row, VIOLATION] * norms[row]:
                    pending.append(row)
                    solve_row(row, excess, support, max(FEWEST_NEW_ATOMS, len(support) // 2), finish=False)
                elif self.objective.epsilon is not None:
                    solve_row(row, excess, support, 1, finish=True)
            rows = np.array(pending, dtype=int)
            if not pending:
                break
        report[rows, VIOLATION] = np.inf
        return codes[:, : self.n_atoms]
