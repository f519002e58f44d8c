"""Handing samples to a Dask cluster."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from selftaught.base.errors import InputError, missing_extra
from selftaught.base.logs import silenced
from selftaught.base.rows import Rows
from selftaught.base.threads import blocks
from selftaught.io.samples import Samples
from selftaught.io.stored import StoredRows
from selftaught.sorter.cluster_watch import watching

BLOCK_VALUES = 2**22
SECONDS_TO_CONNECT = 10


@contextmanager
def on_cluster(scheduler: str | None, *every: Samples) -> Iterator[None]:
    """Inside, the samples' values are a Dask array, if there is a scheduler."""
    if scheduler is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise missing_extra("dask", "--scheduler needs Dask") from error
    quiet = silenced("distributed", "distributed.client")  # which log a traceback for each connection that breaks
    with quiet, _connect(Client, scheduler) as client, watching(client, scheduler):
        for samples in every:
            samples.distribute = _as_dask
        try:
            yield
        finally:
            for samples in every:
                samples.distribute = None


def _connect(client_type: Any, scheduler: str) -> Any:
    try:
        return client_type(scheduler, timeout=SECONDS_TO_CONNECT)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at --scheduler {scheduler} ({error}).") from None


def _as_dask(values: Rows) -> Rows:
    """Workers read a `.npy` file themselves, by its path. Anything else is sent to them."""
    import dask.array as da
    from dask import delayed

    shape, pieces = values.shape[1:], []
    for rows in blocks(len(values), max(1, BLOCK_VALUES // math.prod(shape))):
        piece = delayed(values.reader(rows))() if isinstance(values, StoredRows) else delayed(np.asarray)(values[rows])
        pieces.append(da.from_delayed(piece, (rows.stop - rows.start, *shape), values.dtype))
    return da.concatenate(pieces)
