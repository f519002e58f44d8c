"""A short name for a value's whole content, by which stored work is known to be still valid."""

import pickle
import secrets
from collections.abc import Iterator
from typing import Any

import cloudpickle
import numpy as np
from xxhash import xxh3_128

from selftaught.base.saving import BY_TYPE, saved_fields

INCIDENTAL = {"n_jobs", "verbose", "download", "device"}  # settings that say how work is done, not what comes of it


def fingerprint(*values: Any) -> str:
    """Equal only for equal content. What cannot be read through is equal to nothing, not even to itself."""
    digest = xxh3_128()
    try:
        for piece in _pieces(values):
            digest.update(piece)
    except (pickle.PicklingError, TypeError, RecursionError):
        return secrets.token_hex(16)
    return digest.hexdigest()


def _pieces(value: Any) -> Iterator[bytes]:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        yield f"{value!r};".encode(errors="backslashreplace")
    elif isinstance(value, np.ndarray) and value.dtype != object:
        yield f"{value.dtype.str}{value.shape}".encode()
        yield value.tobytes()
    elif type(value) in (list, tuple):
        yield f"[{len(value)}".encode()
        for item in value:
            yield from _pieces(item)
    elif type(value) is dict:
        yield from _pieces(list(value.items()))
    elif type(value) in BY_TYPE:
        settings = value.get_params(deep=False) if hasattr(value, "get_params") else {}
        yield from _pieces([BY_TYPE[type(value)].key, _essential(settings | saved_fields(value))])
    elif hasattr(value, "get_params") and not isinstance(value, type):
        yield from _pieces([type(value).__module__, type(value).__qualname__, _essential(vars(value))])
    else:
        yield cloudpickle.dumps(value)  # unlike pickle, it reads a lambda's or a notebook function's code


def _essential(attributes: dict[str, Any]) -> dict[str, Any]:
    return {name: attributes[name] for name in sorted(attributes) if name not in INCIDENTAL}
