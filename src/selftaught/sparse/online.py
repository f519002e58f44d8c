"""The one training loop, for every encoder that learns from mini-batches."""

import math
from collections.abc import Iterator
from copy import deepcopy
from itertools import count, islice, repeat
from typing import Any, Self

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.progress import exhaust, showing_progress, track
from selftaught.base.rows import Array, Rows, flat, is_dask, read_rows, whole_rows
from selftaught.base.saving import INPUT_FIELDS
from selftaught.base.threads import blocks, serial_blas
from selftaught.base.validation import check_count, check_samples, draw_seed
from selftaught.sparse.encoder import Encoder

STARTING_ROWS = 2000  # the first rows, from which scales and starting values are taken
ONLINE_FIELDS = (*INPUT_FIELDS, "components_", "seed_", "n_steps_", "n_iter_", "history_")


class OnlineEncoder(Encoder):
    """A subclass gives `_start`, which sets its state, and `_step`, which learns from a batch.

    A step depends only on the state, the batch and the step's number. That is why chunks of any
    size, and runs that stop and resume, all give the same model.
    """

    n_components: int
    batch_size: int
    max_iter: int | None
    max_steps: int | None
    shuffle: bool
    random_state: Any
    verbose: bool
    _enough_steps: int  # what the default number of passes amounts to
    _rewind: tuple[dict[str, Any], Array] | None = None  # the state before the rows that are held back, and those

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from `X`: vectors or an image stack, in memory, memory-mapped or in a Dask array."""
        with showing_progress(self.verbose):
            exhaust(self._fit_in_steps(X))
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Learn from one more chunk. Chunks of any sizes give what one unshuffled pass of `fit` gives.

        For that, rows short of a batch are held back until the next call. `save` does not keep them: in
        a loaded model they have counted as a batch of their own.
        """
        return self._fit_chunk(X)

    def _fit_chunk(self, X: Any, mask: Rows | None = None) -> Self:
        self._check_settings()
        first = not hasattr(self, "n_steps_")
        rows = read_batch(check_samples(self, X, reset=first), mask)
        if first:
            self._reset()
        elif self._rewind is not None:  # rows that fell short of a batch are taken back, to join these
            state, pending = self._rewind
            self.__dict__.update(state)
            rows = np.concatenate([pending, rows])
        self._rewind = None
        provisional = not self.n_steps_ and len(rows) < STARTING_ROWS
        if provisional:
            self._remember(rows)
        with serial_blas:
            if not self.n_steps_:
                self._start(rows[:STARTING_ROWS], self._rng(0))
            for batch in blocks(len(rows), self.batch_size):
                if len(rows[batch]) < self.batch_size and not provisional:
                    self._remember(rows[batch])
                self._advance(rows[batch])
        return self

    def _fit_in_steps(self, X: Any, *, resume: bool = False, mask: Rows | None = None) -> Iterator[None]:
        """Train, pausing after each step. With `resume`, go on from where this model stopped."""
        self._check_settings()
        X = check_samples(self, X, reset=not resume)
        with serial_blas:
            if not resume:
                self._reset()
                first = next(self._pieces(X, mask, STARTING_ROWS, skip=0))
                self._start(first, self._rng(0))
            batches, n_steps, self.n_iter_ = self._schedule(X, mask)
            remaining = n_steps - self.n_steps_
            for batch in track(islice(batches, remaining), f"Learning {type(self).__name__}", remaining):
                self._advance(batch)
                yield
            self._finish()

    def _schedule(self, X: Rows, mask: Rows | None) -> tuple[Iterator[Any], int, int]:
        """The batches still to come, and how many steps and passes training takes in all."""
        sizes = X.chunks[0] if is_dask(X) else [len(X)]
        per_pass = sum(math.ceil(size / self.batch_size) for size in sizes)
        return self._pieces(X, mask, self.batch_size, self.n_steps_), *self._budget(per_pass, self._enough_steps)

    def _budget(self, per_pass: int, enough_steps: int) -> tuple[int, int]:
        if self.max_iter is None:
            n_steps = self.max_steps or per_pass * math.ceil(enough_steps / per_pass)
        else:
            n_steps = min(self.max_iter * per_pass, self.max_steps or self.max_iter * per_pass)
        return n_steps, math.ceil(n_steps / per_pass)

    def _pieces(self, X: Rows, mask: Rows | None, size: int, skip: int) -> Iterator[Array]:
        """Batches without end. A Dask array is fetched a block at a time, and shuffled within blocks."""
        chunks = [chunk for chunk in _chunks(X, mask) if len(chunk[0])]
        for epoch in count():
            rng = np.random.default_rng([self.seed_, 1, epoch])
            order = rng.permutation if self.shuffle else np.arange
            for number in order(len(chunks)):
                chunk, known = chunks[number]
                rows = order(len(chunk))
                parts = blocks(len(rows), size)
                parts, skip = parts[skip:], max(0, skip - len(parts))
                if parts and is_dask(chunk):
                    chunk, known = read_rows(chunk), None if known is None else np.asarray(known)
                yield from (read_batch(chunk, known, rows[part]) for part in parts)

    def _reset(self) -> None:
        self.seed_ = draw_seed(self.random_state)
        self.n_steps_, self.n_iter_, self._rewind = 0, 1, None
        self.history_: list[float] = []

    def _remember(self, pending: Array) -> None:
        state = {name: value for name, value in vars(self).items() if name.endswith("_")}
        self._rewind = (deepcopy(state), pending.copy())

    def _rng(self, step: int) -> np.random.Generator:
        return np.random.default_rng([self.seed_, 0, step])

    def _advance(self, batch: Any) -> None:
        self.n_steps_ += 1
        with np.errstate(over="ignore", invalid="ignore"):
            loss = float(self._step(batch, self._rng(self.n_steps_)))
        if not math.isfinite(loss):
            raise InputError(
                f"{type(self).__name__} diverged at step {self.n_steps_}. Lower its learning_rate or scale X down."
            )
        self.history_.append(loss)

    def _check_settings(self) -> None:
        check_count("n_components", self.n_components)
        check_count("batch_size", self.batch_size)
        check_count("max_iter", self.max_iter, optional=True)
        check_count("max_steps", self.max_steps, optional=True)

    def _start(self, X: Array, rng: np.random.Generator) -> None:
        raise NotImplementedError

    def _step(self, batch: Any, rng: np.random.Generator) -> float:
        raise NotImplementedError

    def _finish(self) -> None:
        """Warn of anything amiss in the trained model."""


def read_batch(X: Rows, mask: Rows | None, rows: Any = slice(None)) -> Array:
    """Some samples as flat rows, with NaN for the values that are not known."""
    batch = flat(read_rows(X, rows))
    return batch if mask is None else np.where(flat(np.asarray(mask[rows])), batch, np.nan)


def _chunks(X: Rows, mask: Rows | None) -> list[tuple[Rows, Rows | None]]:
    if not is_dask(X):
        return [(X, mask)]
    return list(zip(whole_rows(X).blocks, repeat(None) if mask is None else whole_rows(mask).blocks))
