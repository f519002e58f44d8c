"""Learning a dictionary, in memory or on Dask's workers."""

import math
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, repeat
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from selftaught.base.errors import InputError
from selftaught.base.images import standardize
from selftaught.base.progress import exhaust, showing_progress
from selftaught.base.rows import (
    Array,
    LazyRows,
    Rows,
    dots,
    flat,
    float_type,
    is_dask,
    map_dask_rows,
    read_rows,
    unit_rows,
    whole_rows,
)
from selftaught.base.saving import saved
from selftaught.base.threads import as_worker, blocks, thread_map
from selftaught.base.validation import check_choice, check_matrix, check_rows
from selftaught.sparse.coding.atoms import Statistics, add_statistics, collect_statistics, update_atoms
from selftaught.sparse.coding.inputs import check_objective, hide_unknown, wrap_sparse
from selftaught.sparse.coding.lasso import Lasso
from selftaught.sparse.coding.objective import Objective
from selftaught.sparse.coding.units import to_unit_length
from selftaught.sparse.online import ONLINE_FIELDS, OnlineEncoder, read_batch
from selftaught.sparse.sparse_coder import DictionaryEncoder

# A Dask step: enough work to outweigh the trip to the workers.
BLOCKS_PER_STEP = 4
ROWS_PER_BLOCK = 8192
# A thread's block: enough work, in rows times the dictionary's size, to outweigh its set-up.
MIN_BLOCK_WORK = 2**24
MIN_BLOCK_ROWS = 256
USUAL_BATCH = 512
# The cosine above which two atoms are twins. Non-negative ones, such as spectra, are alike by nature.
TWINS = 0.97
POSITIVE_TWINS = 0.999


@saved("DictionaryLearner", *ONLINE_FIELDS, "mean_", "scale_", "code_products_", "signal_products_", "n_revived_")
class DictionaryLearner(DictionaryEncoder, OnlineEncoder):
    """Learn atoms online, so that samples are sparse mixes of them (Mairal et al. 2010).

    Minimises the mean of `0.5*||x - zD||^2 + alpha*||z||_1 + 0.5*l2*||z||^2` over the codes `z`
    and over `D`, with `||atom|| <= 1`. `transform` solves the same problem for `z`. Atoms that
    fall out of use or copy another are revived from badly coded samples.

    Samples may be a SciPy sparse matrix. With a `mask`, `x - zD` counts only where a value is known.

    Args:
        n_components: The number of atoms.
        alpha: The L1 penalty. The default suits samples of about unit length.
        l2: The elastic net's L2 penalty.
        positive: Allow no negative coefficient.
        positive_dict: Allow no negative value in an atom.
        dict_init: Atoms to start from, `(n_components, n_features)`, of any length. None, and any
            zero atom, starts from a sample.
        normalize: What `x` is. None: the sample as given. "samples": the sample less its own mean,
            at unit length, which suits images. "columns": standardised features, at a mean squared
            length of 1, which suits tables. Reconstructions are of this `x`.
        batch_size: Samples in a step.
        max_iter: Passes over the data. None takes as many as make 200 steps.
        max_steps: Stop after this many steps.
        shuffle: Take the samples in a new order in each pass.
        random_state: The seed.
        n_jobs: Threads; they do not change the result.
        verbose: Show progress.

    Attributes:
        components_: Atoms, `(n_components, n_features)`.
        history_: The mean objective of each step's batch, before that step's update.
        n_revived_: How many times an atom was replaced.

    Examples:
        >>> from sklearn.datasets import load_digits
        >>> images = load_digits().images
        >>> learner = DictionaryLearner(32, normalize="samples", max_steps=20, random_state=0).fit(images)
        >>> learner.transform(images).shape, learner.history_[-1] < learner.history_[0]
        ((1797, 32), True)
    """

    _enough_steps = 200

    def __init__(
        self,
        n_components: int = 128,
        alpha: float = 0.1,
        *,
        l2: float = 0.0,
        positive: bool = False,
        positive_dict: bool = False,
        dict_init: Any = None,
        normalize: str | None = None,
        batch_size: int = 512,
        max_iter: int | None = None,
        max_steps: int | None = None,
        shuffle: bool = True,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.l2 = l2
        self.positive = positive
        self.positive_dict = positive_dict
        self.dict_init = dict_init
        self.normalize = normalize
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.max_steps = max_steps
        self.shuffle = shuffle
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, *, mask: Any = None) -> Self:
        """Learn from `X`: vectors or an image stack, dense or sparse, memory-mapped or in a Dask array.

        `mask` is true where a value of `X` is known, and has its shape or one sample's. The other
        values are ignored, and may be NaN.
        """
        X, mask = hide_unknown(X, mask)
        with showing_progress(self.verbose):
            exhaust(self._fit_in_steps(X, mask=mask))
        return self

    def partial_fit(self, X: Any, y: Any = None, *, mask: Any = None) -> Self:
        """Learn from one more chunk. Chunks of any sizes give what one unshuffled pass of `fit` gives.

        For that, rows short of a batch are held back until the next call. `save` does not keep them: in
        a loaded model they have counted as a batch of their own.
        """
        return self._fit_chunk(*hide_unknown(X, mask))

    def _objective(self) -> Objective:
        return check_objective(self.alpha, None, self.l2, self.positive)

    def _check_settings(self) -> None:
        super()._check_settings()
        self._objective()
        if self.normalize is not None:
            check_choice("normalize", self.normalize, ["samples", "columns"])

    def _signals(self, X: Array) -> Array:
        return normalized(self.normalize, self.mean_, self.scale_, X)

    def _normalizer(self) -> Callable[[Array], Array]:
        """`_signals` apart from the model, which another fit may change before a lazy result is computed."""
        return partial(normalized, self.normalize, self.mean_, self.scale_)

    def _lazy_signals(self, X: Rows, mask: Rows | None) -> Rows:
        if self.normalize is None:
            return X
        read = partial(_read_signals, self._normalizer())
        if is_dask(X):
            like = np.empty((1, X.shape[1]), float_type(X))
            return map_dask_rows(read, X, like, *([] if mask is None else [mask]))
        return LazyRows(partial(read, X, mask), X.shape, float_type(X))

    def _start(self, X: Array, rng: np.random.Generator) -> None:
        self.mean_, self.scale_ = column_statistics(X)
        rows = np.resize(rng.permutation(len(X)), self.n_components)  # repeated, if there are too few
        chosen = unit_rows(np.nan_to_num(self._signals(X[rows])))
        drawn = self._to_atoms(chosen + 0.1 * unit_rows(rng.standard_normal(chosen.shape)))
        if self.dict_init is None:
            self.components_ = drawn
        else:
            given = self._to_atoms(self._check_dict_init(drawn.shape))
            self.components_ = np.where(given.any(axis=1, keepdims=True), given, drawn)
        self.code_products_ = np.zeros((self.n_components, self.n_components))
        self.signal_products_ = np.zeros_like(self.components_)
        self.n_revived_ = 0

    def _check_dict_init(self, shape: tuple[int, ...]) -> Array:
        given = read_rows(check_matrix(wrap_sparse(self.dict_init, "dict_init"), "dict_init"))
        if given.shape != shape:
            raise InputError(
                f"dict_init has shape {given.shape}, but n_components and the samples ask for {shape}. "
                "Its rows are atoms: set n_components to their number."
            )
        return to_unit_length(given.astype(np.float64))[0]

    def _to_atoms(self, rows: Array) -> Array:
        """At unit length. A non-negative atom keeps the larger of a row's positive and negative parts."""
        if self.positive_dict:
            above, below = np.maximum(rows, 0), np.maximum(-rows, 0)
            rows = np.where((dots(above, above) >= dots(below, below))[:, None], above, below)
        return unit_rows(rows)

    def _step(self, batch: Any, rng: np.random.Generator) -> float:
        stats = self._collect_on_workers(batch) if isinstance(batch, list) else self._collect_on_threads(batch)
        memory = (1 - 1 / self.n_steps_) ** _forgetfulness(stats)
        for kept, new in ((self.code_products_, stats.code_products), (self.signal_products_, stats.signal_products)):
            kept *= memory
            kept += new
        n_sweeps = 3 if stats.n_rows > 2048 else 1
        for _ in range(n_sweeps):
            update_atoms(self.components_, self.code_products_, self.signal_products_, self.positive_dict)
        if self.n_steps_ % 10 == 5 and self.code_products_.any():
            self._revive(stats.worst_residuals)
        return stats.objective / stats.n_rows

    def _revive(self, residuals: Array) -> None:
        """Replace unused atoms, and the lesser of each pair of twins, by what is coded worst."""
        usage = np.diag(self.code_products_)
        most_used_first = np.argsort(-usage, kind="stable")
        directions = unit_rows(self.components_)
        cosines = self._objective().pull(directions[most_used_first] @ directions[most_used_first].T)
        copies_a_busier_atom = np.tril(cosines, -1).max(axis=1) > (POSITIVE_TWINS if self.positive_dict else TWINS)
        unused = usage[most_used_first] <= 0.1 * np.median(usage)
        dead = np.flip(most_used_first[unused | copies_a_busier_atom])
        residuals = residuals[dots(residuals, residuals) > 0]
        dead = dead[: len(residuals)]
        self.components_[dead] = self._to_atoms(residuals[: len(dead)])
        self.code_products_[dead] = self.code_products_[:, dead] = self.signal_products_[dead] = 0
        self.n_revived_ += len(dead)

    def _finish(self) -> None:
        if not self.code_products_.any():
            warnings.warn(
                f"Every code is zero, so nothing was learned: alpha={self.alpha} is too large for these "
                "samples. Lower it, or set normalize.",
                ConvergenceWarning,
                stacklevel=5,
            )

    def _schedule(self, X: Rows, mask: Rows | None) -> tuple[Iterator[Any], int, int]:
        """For a Dask array, a batch is a few lazy pieces, which stay on the workers."""
        if not is_dask(X):
            return super()._schedule(X, mask)
        size = int(np.clip(len(X) // BLOCKS_PER_STEP, 1, ROWS_PER_BLOCK))
        chunked = whole_rows(X)
        masks = repeat(None) if mask is None else whole_rows(mask).to_delayed().ravel()
        pieces = [
            (block, known, slice(first, None, math.ceil(n_rows / size)))
            for block, known, n_rows in zip(chunked.to_delayed().ravel(), masks, chunked.chunks[0])
            for first in range(math.ceil(n_rows / size))
        ]
        per_pass = math.ceil(len(pieces) / BLOCKS_PER_STEP)

        def batches() -> Iterator[list[Any]]:
            for step in count(self.n_steps_):
                epoch, turn = divmod(step, per_pass)
                rng = np.random.default_rng([self.seed_, 1, epoch])
                order = rng.permutation(len(pieces)) if self.shuffle else np.arange(len(pieces))
                yield [pieces[number] for number in order[turn::per_pass]]

        return batches(), *self._budget(per_pass, 40)

    def _collect_on_threads(self, batch: Array) -> Statistics:
        X, mask = split_known(self._signals(batch))
        lasso = Lasso(self.components_, self._objective(), masked=mask is not None)

        def collect(rows: slice) -> Statistics:
            return collect_statistics(lasso, X[rows], None if mask is None else mask[rows])

        block_rows = max(MIN_BLOCK_ROWS, MIN_BLOCK_WORK // self.components_.size)
        return add_statistics(list(thread_map(collect, blocks(len(X), block_rows), self.n_jobs)))

    def _collect_on_workers(self, pieces: list[Any]) -> Statistics:
        from dask import compute, delayed

        collect = delayed(partial(_collect_from_block, self.components_, self._objective(), self._normalizer()))
        return add_statistics(list(compute(*(collect(*piece) for piece in pieces))))


def _forgetfulness(stats: Statistics) -> float:
    """The sums keep about the last `1 / forgetfulness` of the steps.

    Codes made with early atoms mislead, so a tenth is enough, and less for a large batch. But where even a
    large batch uses each atom only a few times, so short a memory would fit the atoms to noise.
    """
    if stats.n_rows <= USUAL_BATCH:
        return 10
    uses_of_an_atom = stats.n_nonzeros / len(stats.code_products)
    return min(10 * stats.n_rows / USUAL_BATCH, max(4, uses_of_an_atom / 2))


def _read_signals(normalizer: Callable[[Array], Array], X: Rows, mask: Any = None, rows: Any = slice(None)) -> Array:
    return split_known(normalizer(read_batch(X, mask, rows)))[0]


def _collect_from_block(
    atoms: Array, objective: Objective, normalizer: Any, block: Array, known: Array | None, rows: slice
) -> Statistics:
    with as_worker():
        X, mask = split_known(normalizer(read_batch(check_rows(block[rows]), None if known is None else known[rows])))
        stats = collect_statistics(Lasso(atoms, objective, masked=mask is not None), X, mask)
    # Workers wait while these travel, so they go at half the size unless float32 lacks the range.
    dtype = np.float32 if 1e-20 < stats.code_products.max() < 1e20 else np.float64
    return stats._replace(
        code_products=stats.code_products.astype(dtype),
        signal_products=stats.signal_products.astype(dtype),
        worst_residuals=stats.worst_residuals.astype(dtype),
    )


def column_statistics(X: Array) -> tuple[Array, Array]:
    """Each feature's mean, and the scale that brings samples to a mean squared length of 1."""
    known = ~np.isnan(X)
    known[:, ~known.any(axis=0)] = True  # such a feature gets NaN, and then the defaults
    mean = X.mean(axis=0, dtype=np.float64, where=known)
    deviation = X.std(axis=0, dtype=np.float64, where=known)
    return np.nan_to_num(mean), np.where(deviation > 0, deviation, 1) * math.sqrt(X.shape[1])


def normalized(how: str | None, mean: Array, scale: Array, X: Array) -> Array:
    X = flat(X)
    if how == "samples":
        return _by_known_values(X) if np.isnan(X).any() else unit_rows(standardize(X))
    return X if how is None else ((X - mean) / scale).astype(X.dtype)


def split_known(X: Array) -> tuple[Array, Array | None]:
    """Zeros in place of NaN, and the mask; None if every value is known."""
    unknown = np.isnan(X)
    return (np.where(unknown, 0, X), ~unknown) if unknown.any() else (X, None)


def _by_known_values(X: Array) -> Array:
    """The known values less their mean, at their share of the unit length that the whole sample would have."""
    known = ~np.isnan(X)
    counts = known.sum(axis=1, keepdims=True).astype(X.dtype)
    shifted = np.where(known, X - np.fmax.reduce(X, axis=1, keepdims=True), 0)  # so that a blank sample is exactly zero
    centred = known * (shifted - shifted.sum(axis=1, keepdims=True) / np.maximum(counts, 1))
    return np.where(known, unit_rows(centred) * np.sqrt(counts / X.shape[1]), np.nan)
