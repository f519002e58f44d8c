"""Handing samples to a Dask cluster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from selftaught.base.errors import InputError, missing_extra
from selftaught.base.rows import Array, Rows
from selftaught.base.threads import blocks
from selftaught.io.data import StoredRows

BLOCK_VALUES = 2**22


@contextmanager
def on_cluster(scheduler: str | None) -> Iterator[Callable[[Rows], Rows]]:
    """Yield a function that turns samples into a Dask array, or leaves them be if there is no scheduler."""
    if scheduler is None:
        yield lambda samples: samples
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise missing_extra("dask", "--scheduler needs Dask") from error
    try:
        client = Client(scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at --scheduler {scheduler} ({error}).") from None
    with client:
        yield _as_dask


def _as_dask(samples: Rows) -> Rows:
    """Workers read a `.npy` file themselves, by its path. Anything else is sent to them."""
    import dask.array as da
    from dask import delayed

    stored, convert = (samples.stored, samples.convert) if isinstance(samples, StoredRows) else (samples, np.asarray)
    file, pieces = getattr(stored, "filename", None), []
    for rows in blocks(len(samples), max(1, BLOCK_VALUES // stored[0].size)):
        if str(file).lower().endswith(".npy"):
            piece = delayed(partial(_read_block, Path(str(file)).resolve(), rows, convert))()
        else:
            piece = delayed(convert)(np.asarray(stored[rows]))
        pieces.append(da.from_delayed(piece, (rows.stop - rows.start, *samples.shape[1:]), samples.dtype))
    return da.concatenate(pieces)


def _read_block(file: Path, rows: slice, convert: Any) -> Array:
    return convert(np.array(np.load(file, mmap_mode="r")[rows]))
