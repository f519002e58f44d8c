"""Encoding a file into a file."""

import math
from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA

from selftaught.base.errors import InputError
from selftaught.base.progress import track
from selftaught.base.rows import is_dask, read_rows
from selftaught.base.threads import blocks
from selftaught.features.encoder import transform_any
from selftaught.io.arrays import read_array
from selftaught.io.atomic import replacing
from selftaught.workflow.cluster import on_cluster
from selftaught.workflow.outputs import check_output
from selftaught.workflow.recipe import read_encoder
from selftaught.workflow.source import Source


def encode_file(model_path: Path, source: Source, output: Path, scheduler: str | None) -> tuple[int, int]:
    """Stream the codes into a `.npy` file, one row for each input; an unreadable image's is NaN."""
    check_output(output, ".npy", source)
    if output.is_file() and output.stat().st_size:
        existing = read_array(output)[0]
        if existing.ndim != 2 or existing.dtype.kind != "f":
            raise InputError(f"{output} exists and does not hold codes. Move it, or give another name with -o.")
        del existing  # Windows replaces no file that is mapped
    encoder, data = source.open_for_encoder(*read_encoder(model_path))
    first = transform_any(encoder, read_rows(data.samples, slice(1)))
    shape = (len(data.ids) + len(data.unreadable), first.shape[1])
    gaps = np.searchsorted(data.ids, list(data.unreadable)) if data.unreadable else np.empty(0, int)
    with on_cluster(scheduler) as distribute, replacing(output) as (draft,), draft.open("wb") as file:
        samples = distribute(data.samples)
        np.lib.format.write_array_header_1_0(file, {"descr": first.dtype.str, "fortran_order": False, "shape": shape})
        n_values = 2**26 if is_dask(samples) else 2**22
        parts = blocks(len(samples), max(1, n_values // max(first.size, math.prod(samples.shape[1:]))))
        for rows in track(parts, "Writing codes", len(parts)):
            block = samples[rows] if is_dask(samples) and not isinstance(encoder, PCA) else read_rows(samples, rows)
            here = gaps[(gaps >= rows.start) & (gaps < rows.stop)] - rows.start
            file.write(np.insert(transform_any(encoder, block).astype(first.dtype), here, np.nan, axis=0).tobytes())
        file.write(np.full(((gaps == len(samples)).sum(), shape[1]), np.nan, first.dtype).tobytes())
    return shape
