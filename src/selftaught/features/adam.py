"""One step of Adam (Kingma and Ba), in a single sweep over memory."""

import numpy as np

from selftaught.base.rows import Array
from selftaught.kernels.jit import kernel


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
