"""A restricted Boltzmann machine."""

from typing import Any

import numpy as np
from scipy.linalg import get_blas_funcs

from selftaught.base.rows import Array, Rows, flat, map_rows
from selftaught.base.saving import saved
from selftaught.base.validation import check_count, check_number, check_samples
from selftaught.sparse.encoder import logistic
from selftaught.sparse.online import ONLINE_FIELDS, OnlineEncoder


@saved("RBM", *ONLINE_FIELDS, "low_", "scale_", "encoder_bias_", "decoder_bias_", "chains_")
class RBM(OnlineEncoder):
    """Binary hidden units `h` over visible units `v` in [0, 1], with energy `-hWv' - hb' - va'`.

    Training follows the likelihood's gradient as contrastive divergence estimates it. `v` is the
    sample with the training data's range mapped onto [0, 1]; for signed data, that range is one
    deviation either side of the mean. `transform` gives `P(h = 1 | v)` and `inverse_transform` gives
    `E[v | h]`, back in the samples' units.

    Args:
        n_components: The number of hidden units.
        gibbs_steps: The k of CD-k.
        persistent: Keep the chains from step to step, where plain CD restarts them at the data.
            Persistent codes classify better, and plain ones reconstruct better.
        weight_decay: An L2 penalty on `W`.
        learning_rate: The step size of stochastic gradient ascent.
        batch_size: Samples in a step.
        max_iter: Passes over the data. None takes as many as make 10,000 steps.
        max_steps: Stop after this many steps.
        shuffle: Take the samples in a new order in each pass.
        random_state: The seed.
        n_jobs: Threads for `transform`.
        verbose: Show progress.

    Attributes:
        components_: Filters `W`, `(n_components, n_features)`.
        encoder_bias_: `b`, `(n_components,)`.
        decoder_bias_: `a`, `(n_features,)`.
        history_: At each step, the mean free energy of the batch less that of the chains.

    Examples:
        >>> from sklearn.datasets import load_digits
        >>> X = load_digits().data
        >>> rbm = RBM(30, max_steps=300, random_state=0).fit(X)
        >>> bool(rbm.free_energy(X).mean() < rbm.free_energy(X[:, ::-1]).mean())
        True
    """

    _enough_steps = 10_000
    _has_logistic_units = True

    def __init__(
        self,
        n_components: int = 200,
        *,
        gibbs_steps: int = 1,
        persistent: bool = True,
        weight_decay: float = 0.0,
        learning_rate: float = 0.05,
        batch_size: int = 20,
        max_iter: int | None = None,
        max_steps: int | None = None,
        shuffle: bool = True,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.gibbs_steps = gibbs_steps
        self.persistent = persistent
        self.weight_decay = weight_decay
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.max_steps = max_steps
        self.shuffle = shuffle
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def free_energy(self, X: Any) -> Rows:
        """`-log(sum over h of exp(-energy))`, `(n_samples,)`: low for likely samples."""
        X = check_samples(self, X, reset=False)
        return map_rows(self._as_now(X)._free_energy, X, self.n_jobs)

    def _free_energy(self, X: Array) -> Array:
        V = self._visible(X)
        return -V @ self.decoder_bias_ - np.logaddexp(0, V @ self.components_.T + self.encoder_bias_).sum(axis=1)

    def _visible(self, X: Array) -> Array:
        return np.clip((flat(X) - self.low_) / self.scale_, 0, 1).astype(self.components_.dtype, copy=False)

    def _up(self, V: Array) -> Array:
        return logistic((self.components_ @ V.T).T + self.encoder_bias_)

    def _down(self, H: Array) -> Array:
        return logistic(H @ self.components_ + self.decoder_bias_)

    def _map(self, X: Array) -> Array:
        return self._up(self._visible(X))

    def _decode(self, codes: Array) -> Array:
        return self._down(codes) * self.scale_ + self.low_

    def _check_settings(self) -> None:
        super()._check_settings()
        check_count("gibbs_steps", self.gibbs_steps)
        check_number("weight_decay", self.weight_decay)
        check_number("learning_rate", self.learning_rate, above=True)

    def _start(self, X: Array, rng: np.random.Generator) -> None:
        # Signed values, such as patches, crowd around their middle, where binary units see only noise.
        low, high = (X.min(), X.max()) if X.min() >= 0 else X.mean() + X.std() * np.array([-1, 1])
        self.low_, self.scale_ = float(low), float(high - low) or 1.0
        self.components_ = rng.normal(0, 0.01, (self.n_components, X.shape[1])).astype(X.dtype)
        self.encoder_bias_ = np.full(self.n_components, 0.5, X.dtype)  # units that start off tend to stay off
        self.decoder_bias_ = np.zeros(X.shape[1], X.dtype)
        self.chains_ = np.zeros((self.batch_size, self.n_components), X.dtype)

    def _step(self, batch: Array, rng: np.random.Generator) -> float:
        data = self._visible(batch)
        dream = _sample(self._down(_sample(self.chains_ if self.persistent else self._up(data), rng)), rng)
        for _ in range(self.gibbs_steps - 1):
            dream = _sample(self._down(_sample(self._up(dream), rng)), rng)
        # Data and dreams go through together: at these batch sizes, reading W is what costs.
        V = np.concatenate([data, dream])
        H = self._up(V)
        self.chains_ = H[len(data) :]
        signs = np.repeat(np.array([1 / len(data), -1 / len(dream)], V.dtype), [len(data), len(dream)])
        free_energy = np.log(np.maximum(1 - H, 1e-7)).sum(axis=1) - V @ self.decoder_bias_
        rate = self.learning_rate  # constant: the parameters' own movement keeps the chains mixing
        gemm, kept = get_blas_funcs("gemm", [V]), 1 - rate * self.weight_decay
        W = gemm(rate, V.T, (signs[:, None] * H).T, kept, self.components_.T, trans_b=True, overwrite_c=True)
        self.components_ = W.T
        self.encoder_bias_ += rate * (signs @ H)
        self.decoder_bias_ += rate * (signs @ V)
        return signs @ free_energy


def _sample(probabilities: Array, rng: np.random.Generator) -> Array:
    return (rng.random(probabilities.shape, np.float32) < probabilities).astype(probabilities.dtype)
