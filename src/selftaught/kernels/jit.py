"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any

from numba import njit

# No reference counting, so kernels cannot allocate and arrays pass between them for free.
# Not fastmath=True, which would assume away the NaN and infinity that mask atoms out.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


def kernel(function: Callable[..., Any]) -> Any:
    """A kernel that Python calls, cached on disk wherever a folder is writable."""
    try:
        return njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:
        return njit(**_OPTIONS)(function)


def step(function: Callable[..., Any]) -> Any:
    """A part of a kernel, merged into its callers."""
    return njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


def stage(function: Callable[..., Any]) -> Any:
    """A part of a kernel that is long enough to be worth a call."""
    return njit(no_cpython_wrapper=True, **_OPTIONS)(function)
