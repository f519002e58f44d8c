"""The sparse encoding symmetric machine of Ranzato, Boureau and LeCun (2007)."""

import warnings
from functools import partial
from typing import Any

import numpy as np

from selftaught.base.rows import Array, Rows, dots, flat, map_rows
from selftaught.base.saving import saved
from selftaught.base.validation import check_count, check_number, check_samples
from selftaught.sparse.encoder import logistic
from selftaught.sparse.kernels.jit import kernel
from selftaught.sparse.online import ONLINE_FIELDS, OnlineEncoder

DEVIATION = 0.26  # of the paper's digits about their mean, so that its settings carry over to any input
DAMPING = 0.3  # the share of a Gauss-Newton step that is taken: units overlap, and all move at once


@saved("SESM", *ONLINE_FIELDS, "mean_", "scale_", "encoder_bias_", "decoder_bias_", "moments_", "code_variance_")
class SESM(OnlineEncoder):
    """A feed-forward sparse encoder whose decoder shares its filters `W`.

    With `l(z) = 1 / (1 + exp(-gain*z))`, `encode(y) = yW' + b_enc` and `decode(z) = l(z)W + b_dec`,
    training minimises, over the codes and the parameters, the mean of

        encoder_weight*||z - encode(y)||^2 + ||y - decode(z)||^2 + sparsity*sum(log(1 + l(z)^2))

    plus `filter_penalty*||W||_1`. Here `y = (x - mean_) / scale_`. Filters are never normalised.
    `transform` gives `l(encode(y))`, in [0, 1], in one pass.

    Args:
        n_components: The number of code units.
        sparsity: The paper's alpha_s.
        filter_penalty: The paper's alpha_r.
        encoder_weight: The paper's alpha_e.
        gain: The logistic's gain.
        scale: What divides the input. None brings any input to a deviation of 0.26, that of the
            paper's digits; 1 leaves it as it is.
        code_steps: Damped Gauss-Newton steps on each batch's codes. One gives the sparsest
            encoder; more come nearer the optimal code, and suit a small top layer.
        learning_rate: Adam's first rate, which then falls.
        batch_size: Samples in a step.
        max_iter: Passes over the data. None takes as many as make 2,000 steps.
        max_steps: Stop after this many steps.
        shuffle: Take the samples in a new order in each pass.
        random_state: The seed.
        n_jobs: Threads for `transform`.
        verbose: Show progress.

    Attributes:
        components_: Filters `W`, `(n_components, n_features)`.
        encoder_bias_: `b_enc`, `(n_components,)`.
        decoder_bias_: `b_dec`, `(n_features,)`.
        dead_units_: The units whose output has hardly varied of late.
        history_: The loss of each step's batch.

    Examples:
        >>> from sklearn.datasets import load_digits
        >>> X = load_digits().data
        >>> sesm = SESM(30, max_steps=300, random_state=0).fit(X)
        >>> sesm.inverse_transform(sesm.transform(X)).shape
        (1797, 64)
    """

    _enough_steps = 2000
    _has_logistic_units = True

    def __init__(
        self,
        n_components: int = 200,
        sparsity: float = 0.2,
        *,
        filter_penalty: float = 0.0004,
        encoder_weight: float = 1.0,
        gain: float = 7.0,
        scale: float | None = None,
        code_steps: int = 1,
        learning_rate: float = 0.01,
        batch_size: int = 100,
        max_iter: int | None = None,
        max_steps: int | None = None,
        shuffle: bool = True,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.sparsity = sparsity
        self.filter_penalty = filter_penalty
        self.encoder_weight = encoder_weight
        self.gain = gain
        self.scale = scale
        self.code_steps = code_steps
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.max_steps = max_steps
        self.shuffle = shuffle
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def optimal_codes(self, X: Any) -> Rows:
        """`l(z)` for the `z` that minimises the loss, found from the encoder's guess; shaped as `transform`."""
        return self._map_optimum("codes", X)

    def energy(self, X: Any) -> Rows:
        """Equation 7 at the optimal code, `(n_samples,)`: the encoder's and the decoder's errors."""
        return self._map_optimum("energy", X)

    def loss(self, X: Any) -> Rows:
        """Equation 8 at the optimal code, `(n_samples,)`: the energy and both penalties."""
        return self._map_optimum("loss", X)

    def _map_optimum(self, what: str, X: Any) -> Rows:
        X = check_samples(self, X, reset=False)
        return map_rows(partial(self._as_now(X)._at_optimum, what), X, self.n_jobs)

    @property
    def dead_units_(self) -> Array:
        return np.flatnonzero(self.code_variance_ < 1e-4)

    def _inputs(self, X: Array) -> Array:
        return ((flat(X) - self.mean_) / self.scale_).astype(self.components_.dtype, copy=False)

    def _map(self, X: Array) -> Array:
        return logistic(self.gain * (self._inputs(X) @ self.components_.T + self.encoder_bias_))

    def _decode(self, codes: Array) -> Array:
        return (codes @ self.components_ + self.decoder_bias_) * self.scale_ + self.mean_

    def _descend(self, Y: Array, n_steps: int) -> tuple[Array, Array]:
        """The encoder's guess, and codes improved from it by diagonal Gauss-Newton steps."""
        W = self.components_
        gram, projected = W @ W.T, Y @ W.T  # in code space a step costs units^2, not units * pixels
        guess, target = projected + self.encoder_bias_, projected - W @ self.decoder_bias_
        stiffness, Z = np.diag(gram) + self.sparsity, guess.copy()
        for _ in range(n_steps):
            on = logistic(self.gain * Z)
            slope = self.gain * on * (1 - on)
            pull = on @ gram - target + self.sparsity * on / (1 + on * on)
            half_gradient = self.encoder_weight * (Z - guess) + slope * pull
            Z -= DAMPING * half_gradient / (self.encoder_weight + slope * slope * stiffness)
        return guess, Z

    def _terms(self, Y: Array, guess: Array, Z: Array) -> tuple[Array, Array, Array, Array]:
        """The units' outputs, the decoder's error, and each sample's energy and loss."""
        on = logistic(self.gain * Z)
        error = on @ self.components_ + self.decoder_bias_ - Y
        energy = self.encoder_weight * dots(Z - guess, Z - guess) + np.einsum("ij,ij->i", error, error)
        penalty = self.sparsity * np.log1p(on * on).sum(axis=1)
        return on, error, energy, energy + penalty + self.filter_penalty * np.abs(self.components_).sum()

    def _at_optimum(self, what: str, X: Array) -> Array:
        Y = self._inputs(X)
        on, _, energy, loss = self._terms(Y, *self._descend(Y, 100))
        return {"codes": on, "energy": energy, "loss": loss}[what].astype(X.dtype)

    def _gradients(self, Y: Array, guess: Array, Z: Array) -> tuple[float, Array, list[Array]]:
        """The batch's loss, its units' outputs, and the gradients of `_parameters` at fixed codes."""
        on, error, _, loss = self._terms(Y, guess, Z)
        miss, share = self.encoder_weight * (guess - Z), 2 / len(Y)
        filters = (share * np.concatenate([miss, on])).T @ np.concatenate([Y, error])
        filters += np.copysign(filters.dtype.type(self.filter_penalty), self.components_)
        return loss.mean(), on, [filters, share * miss.sum(axis=0), share * error.sum(axis=0)]

    def _parameters(self) -> list[Array]:
        return [self.components_, self.encoder_bias_, self.decoder_bias_]

    def _check_settings(self) -> None:
        super()._check_settings()
        check_count("code_steps", self.code_steps)
        for name in "sparsity", "filter_penalty":
            check_number(name, getattr(self, name))
        for name in "encoder_weight", "gain", "learning_rate":
            check_number(name, getattr(self, name), above=True)
        if self.scale is not None:
            check_number("scale", self.scale, above=True)

    def _start(self, X: Array, rng: np.random.Generator) -> None:
        self.mean_ = X.mean(axis=0)  # on uncentred input, most units die
        self.scale_ = float(self.scale or (X - self.mean_).std(dtype=np.float64) / DEVIATION or 1.0)
        self.components_ = rng.normal(0, 0.01, (self.n_components, X.shape[1])).astype(X.dtype)
        self.encoder_bias_ = np.full(self.n_components, -0.5, X.dtype)
        self.decoder_bias_ = np.zeros(X.shape[1], X.dtype)
        self.moments_ = [np.zeros((2, parameter.size), X.dtype) for parameter in self._parameters()]
        self.code_variance_ = np.zeros(self.n_components)

    def _step(self, batch: Array, rng: np.random.Generator) -> float:
        Y = self._inputs(batch)
        loss, on, gradients = self._gradients(Y, *self._descend(Y, self.code_steps))
        rate = self.learning_rate / (1 + self.n_steps_ / 250)
        for parameter, gradient, moments in zip(self._parameters(), gradients, self.moments_):
            adam_step(parameter, gradient, moments, rate, self.n_steps_)
        spread = on.var(axis=0) if len(on) > 1 else on[0] * (1 - on[0])
        self.code_variance_ += (spread - self.code_variance_) / min(self.n_steps_, 50)
        blown_up = self.n_steps_ > 1 and loss > 1e4 * max(self.history_[0], 1)
        return np.inf if blown_up else loss

    def _finish(self) -> None:
        if len(self.dead_units_) > self.n_components / 2:
            warnings.warn(
                f"{len(self.dead_units_)} of {self.n_components} units are dead (see dead_units_). "
                "Lower sparsity or filter_penalty, or use fewer units.",
                stacklevel=5,
            )


def adam_step(parameter: Array, gradient: Array, moments: Array, rate: float, n_steps: int) -> None:
    """Update `parameter` and its `moments`, of shape `(2, parameter.size)`, in place."""
    rate *= np.sqrt(1 - 0.999**n_steps) / (1 - 0.9**n_steps)
    constants = np.array([rate, 0.1, 0.001, 1e-8, 1e-15], parameter.dtype)
    _sweep(parameter.reshape(-1), gradient.astype(parameter.dtype, copy=False).ravel(), *moments, constants)


@kernel
def _sweep(parameter: Array, gradient: Array, mean: Array, square: Array, constants: Array) -> None:
    rate, fast, slow, floor, tiny = constants[0], constants[1], constants[2], constants[3], constants[4]
    for i in range(len(parameter)):
        slope = gradient[i] + tiny  # or the moments of a constant pixel decay into slow denormal numbers
        mean[i] += fast * (slope - mean[i])
        square[i] += slow * (slope * slope - square[i])
        parameter[i] -= rate * mean[i] / (np.sqrt(square[i]) + floor)
