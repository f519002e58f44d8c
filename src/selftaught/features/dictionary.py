"""Sparse codes over a fixed dictionary, and over a learned one."""

import copy
import math
import warnings
from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from selftaught.base.images import standardize
from selftaught.base.rows import (
    Array,
    LazyRows,
    Rows,
    dots,
    flat,
    float_type,
    is_dask,
    map_rows,
    read_rows,
    reshape_rows,
    unit_rows,
    whole_rows,
)
from selftaught.base.saving import INPUT_FIELDS, saved
from selftaught.base.threads import as_worker, blocks, thread_map
from selftaught.base.validation import check_choice, check_rows, check_samples
from selftaught.coding.atoms import Statistics, add_statistics, collect_statistics, update_atoms
from selftaught.coding.encode import check_objective, check_problem, encode
from selftaught.coding.lasso import Lasso
from selftaught.coding.objective import Objective
from selftaught.features.encoder import Encoder
from selftaught.features.online import ONLINE_FIELDS, OnlineEncoder

# A Dask step: enough work to outweigh the trip to the workers.
BLOCKS_PER_STEP = 4
ROWS_PER_BLOCK = 8192


class DictionaryEncoder(Encoder):
    """Codes samples exactly, over `components_`."""

    def transform(self, X: Any) -> Rows:
        """Optimal codes, `(n_samples, n_atoms)`. A Dask array gives a lazy result."""
        X = check_samples(self, X, reset=False)
        dictionary = self.components_
        if is_dask(X):
            # The result is computed later, perhaps after another fit has changed this model.
            dictionary = dictionary.copy(order="K")
            signals = map_rows(copy.copy(self)._signals, X, self.n_jobs)
        else:
            shape = (len(X), self.n_features_in_)
            signals = LazyRows(lambda rows: self._signals(read_rows(X, rows)), shape, float_type(X))
        return encode(signals, Lasso(dictionary, self._objective()), n_jobs=self.n_jobs)

    def _signals(self, X: Array) -> Array:
        """Samples as the dictionary sees them."""
        return flat(X)

    def _decode(self, codes: Array) -> Array:
        return codes @ self.components_

    def _objective(self) -> Objective:
        raise NotImplementedError


@saved("SparseCoder", *INPUT_FIELDS)
class SparseCoder(DictionaryEncoder):
    """`sparse_encode` over a fixed dictionary, as a transformer.

    With `alpha`, each code minimises `0.5*||x - zD||^2 + alpha*||z||_1 + 0.5*l2*||z||^2`. With
    `epsilon`, it minimises `||z||_1` subject to `||x - zD|| <= epsilon`.

    Args:
        dictionary: Atoms, `(n_atoms, n_features)`.
        alpha: The L1 penalty. Give exactly one of `alpha` and `epsilon`.
        epsilon: The bound on each residual's length.
        l2: The elastic net's L2 penalty.
        positive: Allow no negative coefficient.
        n_jobs: Threads; None uses every usable core.

    Examples:
        >>> import numpy as np
        >>> SparseCoder(np.eye(2), alpha=1.0).fit_transform([[3.0, 0.5]])
        array([[2., 0.]])
    """

    def __init__(
        self,
        dictionary: Any,
        alpha: float | None = None,
        *,
        epsilon: float | None = None,
        l2: float = 0.0,
        positive: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.dictionary = dictionary
        self.alpha = alpha
        self.epsilon = epsilon
        self.l2 = l2
        self.positive = positive
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the settings against `X`. Nothing is learned, so `transform` works without it."""
        self._objective()
        X = check_samples(self, X, reset=True)
        first_signal = flat(read_rows(X, slice(1)))
        check_problem(first_signal, self.dictionary)
        return self

    def transform(self, X: Any) -> Rows:
        """Optimal codes, `(n_samples, n_atoms)`. A Dask array gives a lazy result."""
        if hasattr(self, "sample_shape_"):
            return super().transform(X)
        X = check_rows(X)
        X, dictionary = check_problem(reshape_rows(X, (math.prod(X.shape[1:]),)), self.dictionary)
        return encode(X, Lasso(dictionary, self._objective()), n_jobs=self.n_jobs)

    @property
    def components_(self) -> Array:  # type: ignore[override]
        return np.asarray(self.dictionary, np.float64)

    def _objective(self) -> Objective:
        return check_objective(self.alpha, self.epsilon, self.l2, self.positive)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


@saved("DictionaryLearner", *ONLINE_FIELDS, "mean_", "scale_", "code_products_", "signal_products_", "n_revived_")
class DictionaryLearner(DictionaryEncoder, OnlineEncoder):
    """Learn atoms online, so that samples are sparse mixes of them (Mairal et al. 2010).

    Minimises the mean of `0.5*||x - zD||^2 + alpha*||z||_1 + 0.5*l2*||z||^2` over the codes `z`
    and over `D`, with `||atom|| <= 1`. `transform` solves the same problem for `z`. Atoms that
    fall out of use or copy another are revived from badly coded samples.

    Args:
        n_components: The number of atoms.
        alpha: The L1 penalty. The default suits samples of about unit length.
        l2: The elastic net's L2 penalty.
        positive: Allow no negative coefficient.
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
        self.normalize = normalize
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.max_steps = max_steps
        self.shuffle = shuffle
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _objective(self) -> Objective:
        return check_objective(self.alpha, None, self.l2, self.positive)

    def _check_settings(self) -> None:
        super()._check_settings()
        self._objective()
        if self.normalize is not None:
            check_choice("normalize", self.normalize, ["samples", "columns"])

    def _signals(self, X: Array) -> Array:
        return _normalized(self.normalize, self.mean_, self.scale_, X)

    def _start(self, X: Array, rng: np.random.Generator) -> None:
        deviation = X.std(axis=0, dtype=np.float64)
        self.mean_ = X.mean(axis=0, dtype=np.float64)
        self.scale_ = np.where(deviation > 0, deviation, 1) * math.sqrt(X.shape[1])
        rows = np.resize(rng.permutation(len(X)), self.n_components)  # repeated, if there are too few
        chosen = unit_rows(self._signals(X)[rows])
        self.components_ = unit_rows(chosen + 0.1 * unit_rows(rng.standard_normal(chosen.shape)))
        self.code_products_ = np.zeros((self.n_components, self.n_components))
        self.signal_products_ = np.zeros_like(self.components_)
        self.n_revived_ = 0

    def _step(self, batch: Any, rng: np.random.Generator) -> float:
        if isinstance(batch, list):
            found = self._collect_on_workers(batch)
        else:
            lasso, signals = Lasso(self.components_, self._objective()), self._signals(batch)
            parts = [signals[rows] for rows in blocks(len(signals), 256)]
            found = add_statistics(list(thread_map(partial(collect_statistics, lasso), parts, self.n_jobs)))
        # Codes made with early atoms mislead, so the sums keep only about the last tenth of the steps.
        memory = (1 - 1 / self.n_steps_) ** (10 * max(1, found.n_rows / 512))
        for kept, new in ((self.code_products_, found.code_products), (self.signal_products_, found.signal_products)):
            kept *= memory
            kept += new
        n_sweeps = 3 if found.n_rows > 2048 else 1
        for _ in range(n_sweeps):
            update_atoms(self.components_, self.code_products_, self.signal_products_)
        if self.n_steps_ % 10 == 5 and self.code_products_.any():
            self._revive(found.worst_residuals)
        return found.objective / found.n_rows

    def _revive(self, residuals: Array) -> None:
        """Replace unused atoms, and the lesser of each pair of twins, by what is coded worst."""
        usage = np.diag(self.code_products_)
        most_used_first = np.argsort(-usage, kind="stable")
        directions = unit_rows(self.components_)
        likeness = self._objective().pull(directions[most_used_first] @ directions[most_used_first].T)
        copies_a_busier_atom = np.tril(likeness, -1).max(axis=1) > 0.97
        unused = usage[most_used_first] <= 0.1 * np.median(usage)
        dead = np.flip(most_used_first[unused | copies_a_busier_atom])
        residuals = residuals[dots(residuals, residuals) > 0]
        dead = dead[: len(residuals)]
        self.components_[dead] = unit_rows(residuals[: len(dead)])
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

    def _schedule(self, X: Rows) -> tuple[Iterator[Any], int, int]:
        """For a Dask array, a batch is a few lazy pieces, which stay on the workers."""
        if not is_dask(X):
            return super()._schedule(X)
        size = int(np.clip(len(X) // BLOCKS_PER_STEP, 1, ROWS_PER_BLOCK))
        chunked = whole_rows(X)
        pieces = [
            (block, slice(first, None, math.ceil(n_rows / size)))
            for block, n_rows in zip(chunked.to_delayed().ravel(), chunked.chunks[0])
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

    def _collect_on_workers(self, pieces: list[Any]) -> Statistics:
        from dask import compute, delayed

        signals = partial(_normalized, self.normalize, self.mean_, self.scale_)
        collect = delayed(partial(_collect_from_block, self.components_, self._objective(), signals))
        return add_statistics(list(compute(*(collect(block, rows) for block, rows in pieces))))


def _normalized(how: str | None, mean: Array, scale: Array, X: Array) -> Array:
    X = flat(X)
    if how == "samples":
        return unit_rows(standardize(X))
    return X if how is None else ((X - mean) / scale).astype(X.dtype)


def _collect_from_block(atoms: Array, objective: Objective, signals: Any, block: Array, rows: slice) -> Statistics:
    with as_worker():
        X = signals(read_rows(check_rows(block[rows])))
        found = collect_statistics(Lasso(atoms, objective), X)
    # Workers wait while these travel, so they go at half the size unless float32 lacks the range.
    dtype = np.float32 if 1e-20 < found.code_products.max() < 1e20 else np.float64
    return found._replace(
        code_products=found.code_products.astype(dtype),
        signal_products=found.signal_products.astype(dtype),
        worst_residuals=found.worst_residuals.astype(dtype),
    )
