"""Encoding a file into a file."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.decomposition import PCA

from selftaught.base.errors import InputError
from selftaught.base.progress import track
from selftaught.base.rows import Array, is_dask, read_rows
from selftaught.base.threads import blocks
from selftaught.data.cluster import on_cluster
from selftaught.data.dataset import Dataset
from selftaught.data.files.arrays import read_array
from selftaught.data.samples import Samples
from selftaught.data.source import Source
from selftaught.sorter.jobs.learning import check_output
from selftaught.sorter.reading import open_for_encoder
from selftaught.sorter.run import Run
from selftaught.sparse.encoder import transform_any
from selftaught.storage.model_file import read_model
from selftaught.storage.safe_writes import keep_copy, replacing

CHUNK_VALUES, CLUSTER_CHUNK_VALUES = 2**22, 2**26
HEADER_LENGTH = 438  # with what precedes it, a multiple of 64
HEADER_START = np.lib.format.magic(1, 0) + HEADER_LENGTH.to_bytes(2, "little")


def encode_file(
    model_path: Path, source: Source, output: Path, scheduler: str | None, download: bool = False
) -> tuple[int, int]:
    """Stream the codes into a `.npy` file, one row for each input; an unreadable image's is NaN."""
    _check_replaceable(output, source)
    encode, dataset = _open(model_path, source, download)
    samples = dataset.samples
    first = encode(samples.take(np.arange(1)))
    shape = (len(dataset.ids) + len(dataset.unreadable), first.shape[1])
    gaps = np.searchsorted(dataset.ids, list(dataset.unreadable)) if dataset.unreadable else np.empty(0, int)
    n_values = CHUNK_VALUES if scheduler is None else CLUSTER_CHUNK_VALUES
    parts = blocks(len(samples), max(1, n_values // max(first.size, math.prod(samples.shape))))
    with (
        on_cluster(scheduler, samples),
        replacing(output, hidden=dataset.hidden_at(output)) as (draft,),
        draft.open("wb") as file,
    ):
        file.write(_header(first.dtype, shape))
        for rows in track(parts, "Writing codes", len(parts)):
            codes = encode(samples.take(np.arange(rows.start, rows.stop))).astype(first.dtype)
            gaps_here = gaps[(gaps >= rows.start) & (gaps < rows.stop)] - rows.start
            file.write(np.insert(codes, gaps_here, np.nan, axis=0).tobytes())
        n_last_gaps = (gaps == len(samples)).sum()
        file.write(np.full((n_last_gaps, shape[1]), np.nan, first.dtype).tobytes())
        if output.is_file() and output.stat().st_size and not _is_from_encode(output):
            keep_copy(output, "was not written by this command")
    return shape


def _header(dtype: np.dtype[Any], shape: tuple[int, int]) -> bytes:
    """A `.npy` header, padded to a length that NumPy never gives a matrix's. So our own files can be told."""
    description = repr({"descr": dtype.str, "fortran_order": False, "shape": shape})
    return HEADER_START + description.ljust(HEADER_LENGTH - 1).encode() + b"\n"


def _is_from_encode(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(HEADER_START)) == HEADER_START


def _check_replaceable(output: Path, source: Source) -> None:
    check_output(output, ".npy", source)
    if output.is_file() and output.stat().st_size:
        existing = read_array(output)[0]  # mapped only until this returns: Windows replaces no file that is
        if existing.ndim != 2 or existing.dtype.kind != "f":
            raise InputError(f"{output} exists and does not hold codes. Move it, or give another name with -o.")


def _open(model_path: Path, source: Source, download: bool) -> tuple[Callable[[Samples], Array], Dataset]:
    """A function that encodes samples, and the samples. A run gives the features that it classifies."""
    model, metadata = read_model(model_path)
    if is_classifier(model):
        run = Run.of(model, metadata, model_path, download=download)
        return run.model._features_of, run.read(source)
    encoder, dataset = open_for_encoder(source, model, metadata.get("columns"))
    return partial(_encode, encoder), dataset


def _encode(encoder: Any, samples: Samples) -> Array:
    values = samples.read() if isinstance(encoder, PCA) else samples.values()
    return transform_any(encoder, values if is_dask(values) else read_rows(values))
