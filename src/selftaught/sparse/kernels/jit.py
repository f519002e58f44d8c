"""How kernels are compiled, and how long their machine code is kept."""

import functools
import inspect
import re
import sys
from collections.abc import Callable
from typing import Any

from numba import njit, types
from numba.extending import overload_method
from xxhash import xxh3_64_hexdigest

from selftaught.sparse.kernels.parts import PartCompiler

# Not fastmath=True, which would assume away the NaN and infinity that mask atoms out.
_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz", "arcp"}, "no_cfunc_wrapper": True}
_STAGE_OPTIONS = _OPTIONS | {"no_cpython_wrapper": True, "pipeline_class": PartCompiler}
_STEP_OPTIONS = _STAGE_OPTIONS | {"forceinline": True}
_OWN_IMPORT = re.compile(r"^from (selftaught\.[\w.]+) import", re.MULTILINE)
_method_names: set[str] = set()


def kernel(function: Callable[..., Any]) -> Any:
    """A kernel that Python calls, cached on disk wherever a folder is writable."""
    try:
        # Numba watches only the kernel's own file, but names its cache after the function.
        function.__qualname__ += f"_{_digest_with_imports(function.__module__)}"
        return njit(cache=True, nogil=True, **_OPTIONS)(function)
    except (OSError, RuntimeError):  # no source to read, or no folder to write
        return njit(nogil=True, **_OPTIONS)(function)


def step(function: Callable[..., Any]) -> Any:
    """A part of a kernel, merged into its callers."""
    return njit(**_STEP_OPTIONS)(function)


def stage(function: Callable[..., Any]) -> Any:
    """A part of a kernel that is long enough to be worth a call."""
    return njit(**_STAGE_OPTIONS)(function)


def method(function: Callable[..., Any]) -> Any:
    """A step that is a NamedTuple's method. A kernel is compiled for the class that it is given."""
    name = function.__name__

    @functools.wraps(function)  # Numba goes by the signature
    def find(record: Any, *arguments: Any) -> Any:
        return getattr(record.instance_class, name)

    if name not in _method_names:
        _method_names.add(name)
        overload_method(types.BaseNamedTuple, name, strict=False, jit_options=_STEP_OPTIONS)(find)
    return function


@functools.cache
def _digest_with_imports(module: str) -> str:
    """Changes with the module's source, and with that of every module of ours that it draws on."""
    source = inspect.getsource(sys.modules[module])
    imported = [name for name in _OWN_IMPORT.findall(source) if name in sys.modules]
    return xxh3_64_hexdigest("".join([source, *map(_digest_with_imports, imported)]).encode())
