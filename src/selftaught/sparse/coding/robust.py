"""Coding through gross errors: a few pixels may hold anything at all."""

from typing import Any, NamedTuple

import numpy as np

from selftaught.base.rows import Array, Rows
from selftaught.base.threads import serial_blas
from selftaught.sparse.coding.coder import Coder, Signals, Solution


class RobustSettings(NamedTuple):
    """The coder stops after a set number of steps, so each of these shapes its answer."""

    rounds: tuple[int, ...] = (30, 8, 8, 8, 8, 8, 8, 8, 8)  # ADMM steps between reweightings
    code_stiffness: float = 0.03  # ADMM's penalty on the code, relative to that on the pixels
    pixel_threshold: float = 0.1  # ADMM's soft threshold on errors, as a share of a typical pixel
    error_quantile: float = 0.3  # the typical error; low, since most of the pixels may be corrupted
    error_multiple: float = 3.0  # a pixel's weight is halved at this many typical errors,
    error_floor: float = 1e-3  # plus this share of the soft threshold


class RobustCoder(Coder):
    """Minimises `||z||_1 + sum(w*|e|)` subject to `x = zD + e`, for signals of unit length, by ADMM.

    It starts with `w = 1`, which is Wright's problem over `[D; identity]`; the identity is never
    built. It then lowers the weight of pixels with large errors, so that they stop pulling at `z`.
    It works in float32 and guarantees nothing, so it reports no misses.
    """

    block_rows = 64

    def __init__(self, atoms: Array, positive: bool, settings: RobustSettings) -> None:
        self.atoms = atoms.astype(np.float32)
        self.positive = positive
        self.settings = settings
        self.n_atoms, self.n_features = atoms.shape
        with serial_blas:
            gram = (self.atoms @ self.atoms.T).astype(np.float64)
            inverse = np.linalg.inv(gram + settings.code_stiffness * np.eye(self.n_atoms))
        self.inverse = inverse.astype(np.float32)

    def code_type(self, X: Rows) -> np.dtype[Any]:
        return np.dtype(np.float32)

    def solve(self, block: Signals) -> Solution:
        """Codes, and the weight that each pixel ended with. A start is not used, as it would change them."""
        codes, weights = self._iterate(block.values.astype(np.float32))
        violation, shortfall = np.zeros((2, len(codes)))
        return Solution(codes, violation, shortfall, feature_weights=weights)

    def _iterate(self, X: Array) -> tuple[Array, Array]:
        stiffness = self.settings.code_stiffness
        pixel_threshold = np.float32(self.settings.pixel_threshold / np.sqrt(self.n_features))
        code_threshold = pixel_threshold / stiffness
        lowest_code_dual = -np.inf if self.positive else -code_threshold

        weights = np.ones_like(X)
        cleaned = X.copy()
        pixel_dual = np.zeros_like(X)
        sparse_codes = np.zeros((len(X), self.n_atoms), np.float32)
        code_dual = np.zeros_like(sparse_codes)
        for n_steps in self.settings.rounds:
            limit = pixel_threshold * weights
            for _ in range(n_steps):
                correlations = (cleaned + pixel_dual) @ self.atoms.T
                dense_codes = (correlations + stiffness * (sparse_codes - code_dual)) @ self.inverse

                rebuilt = dense_codes @ self.atoms
                rebuilt -= pixel_dual
                pixel_dual = np.clip(X - rebuilt, -limit, limit)
                cleaned = rebuilt + pixel_dual

                shifted = dense_codes + code_dual
                code_dual = np.clip(shifted, lowest_code_dual, code_threshold)
                sparse_codes = shifted - code_dual
            weights = self._weigh(np.abs(X - dense_codes @ self.atoms), pixel_threshold)
        return sparse_codes, weights

    def _weigh(self, errors: Array, pixel_threshold: np.float32) -> Array:
        settings = self.settings
        typical = np.quantile(errors, settings.error_quantile, axis=1, keepdims=True).astype(np.float32)
        halving_error = settings.error_multiple * typical + settings.error_floor * pixel_threshold
        return 1 / (1 + (errors / halving_error) ** 2)
