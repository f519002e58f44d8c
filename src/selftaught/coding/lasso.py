"""A dictionary made ready for the kernel, which then codes blocks of signals."""

from typing import NamedTuple

import numpy as np

from selftaught.base.rows import Array, dots
from selftaught.base.threads import serial_blas
from selftaught.coding.lasso_kernel import ALPHA, VIOLATION
from selftaught.coding.launch import GramTables, atom_weights
from selftaught.coding.objective import BOUND_TOLERANCE, TOLERANCE, Objective
from selftaught.kernels.lanes import padded

MOST_GRAM_ATOMS = 4096  # 200 MB of Gram matrix, in its two precisions


class Solution(NamedTuple):
    codes: Array
    violation: Array  # bounds the breach of the optimality conditions, relative to |signal| * |atom|
    shortfall: Array  # the residual's excess over epsilon, relative to |signal|


class Lasso:
    """Solves one objective over one dictionary. Threads may share it."""

    def __init__(self, dictionary: Array, objective: Objective, damping: float = 0.0) -> None:
        """`damping` is an L2 term relative to each atom's squared length."""
        self.dictionary, self.objective, self.damping = dictionary, objective, damping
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
        """Rows to solve at once: enough for BLAS, few enough for Ctrl-C. Never depends on the threads."""
        if self.gram is None:
            return int(np.clip(2**21 // self.n_atoms, 4, 64))
        return int(np.clip(2**25 // (self.n_atoms * self.rank) // 16 * 16, 4, 1024))

    def solve(self, X: Array, start: Array | None = None, out: Array | None = None) -> Solution:
        """Code a block of signals, from the codes `start` if given, into the zeros `out` if given."""
        codes = np.zeros((len(X), self.n_atoms), X.dtype) if out is None else out
        norms, report = np.sqrt(dots(X, X)), np.zeros((len(X), 2))
        start = None if start is None else np.array(start, np.float64, order="C")
        if self.gram is None:
            codes[:] = self._solve_by_working_sets(X.astype(np.float64), norms, start, report)
        else:
            # A small residual is a difference of large terms, which float32 cannot carry.
            signals = X if self.objective.epsilon is None else X.astype(np.float64, copy=False)
            self.gram.solve(signals @ self.columns[signals.dtype], norms, start, codes, report)
        solution = self._certify(X, norms, codes, report)
        failed = np.flatnonzero(solution.violation > TOLERANCE[codes.dtype])
        if len(failed) and not self.damping:  # all but dependent atoms: a little damping holds the factor together
            damped = Lasso(self.dictionary, self.objective, 1e-11)
            second = damped.solve(X[failed].astype(np.float64), out=np.zeros_like(codes[failed]))
            better = second.violation < solution.violation[failed]
            for kept, new in zip(solution, second):
                kept[failed[better]] = new[better]
        return solution

    def _certify(self, X: Array, norms: Array, codes: Array, report: Array) -> Solution:
        """Measure, from the dictionary itself, whatever the kernel could not vouch for."""
        violation, shortfall = report[:, VIOLATION], np.zeros(len(X))
        doubtful = np.flatnonzero(~(violation <= TOLERANCE[codes.dtype] / 4) | bool(self.damping))
        if len(doubtful):
            codes[doubtful[~np.isfinite(codes[doubtful]).all(axis=1)]] = 0
            alphas = np.nan_to_num(report[doubtful, ALPHA], nan=self.objective.alpha, posinf=np.inf)
            violation[doubtful] = self.objective.violation(X[doubtful], self.dictionary, codes[doubtful], alphas)
        if self.objective.epsilon is not None:
            residuals = X - (codes / self.scales[: self.n_atoms]) @ self.atoms[: self.n_atoms]
            shortfall = (np.sqrt(dots(residuals, residuals)) - self.objective.epsilon) / np.where(norms > 0, norms, 1)
            wasteful = (shortfall < -BOUND_TOLERANCE[codes.dtype]) & codes.any(axis=1)  # an optimum uses all its bound
            violation[wasteful] = np.maximum(violation, -shortfall)[wasteful]
        return Solution(codes, violation, shortfall)

    def _gram_of(self, subset: Array | slice) -> GramTables:
        atoms = self.atoms[subset]
        return GramTables((atoms @ atoms.T)[None], self.weights[subset][None], self.objective, self.rank)

    def _solve_by_working_sets(self, X: Array, norms: Array, start: Array | None, report: Array) -> Array:
        """Without a Gram matrix: solve over each signal's active atoms and worst violators, and repeat."""
        codes, rows = np.zeros((len(X), len(self.atoms))), np.flatnonzero(norms > 0)
        if start is not None:
            codes[rows, : self.n_atoms] = start[rows]

        def solve_row(row: int, excess: Array, support: Array, n_new: int, finish: bool) -> None:
            excess[support] = np.inf
            size, one = min(padded(len(support) + n_new), len(excess)), slice(row, row + 1)
            subset, code = np.argpartition(excess, -size)[-size:], np.zeros((1, size))
            correlations = X[one] @ self.atoms[subset].T
            self._gram_of(subset).solve(correlations, norms[one], codes[row, subset][None], code, report[one], finish)
            codes[row, subset] = np.nan_to_num(code[0], posinf=0, neginf=0)

        for done in range(200):
            used = np.flatnonzero(codes[rows].any(axis=0))
            residuals = X[rows] - (codes[np.ix_(rows, used)] / self.scales[used]) @ self.atoms[used]
            excesses = self.objective.pull(residuals @ self.atoms.T) - report[rows, ALPHA, None] * self.scales
            excesses[:, np.isinf(self.weights)] = -np.inf
            pending = []
            for row, excess in zip(rows.tolist(), excesses):
                support = np.flatnonzero(codes[row])
                excess[support] = -np.inf
                if not done or excess.max() > 2 * report[row, VIOLATION] * norms[row]:
                    pending.append(row)
                    solve_row(row, excess, support, max(96, len(support) // 2), finish=False)
                elif self.objective.epsilon is not None:
                    solve_row(row, excess, support, 1, finish=True)
            rows = np.array(pending, dtype=int)
            if not pending:
                break
        report[rows, VIOLATION] = np.inf
        return codes[:, : self.n_atoms]
