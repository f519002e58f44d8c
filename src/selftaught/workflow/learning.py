"""Learning encoders from files, encoding files, and comparing encoders."""

import math
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.decomposition import PCA

from selftaught import plot
from selftaught.base.progress import track
from selftaught.base.rows import draw_rows, flat, is_dask, read_rows, take_rows
from selftaught.base.threads import blocks
from selftaught.features.dictionary import DictionaryLearner
from selftaught.features.encoder import fit_in_steps, transform_any
from selftaught.features.patches import PatchFeatures
from selftaught.features.rbm import RBM
from selftaught.features.sesm import SESM
from selftaught.features.stack import Stack
from selftaught.io.atomic import check_replaceable, replacing
from selftaught.metrics.coding import compatibility, rate_distortion
from selftaught.persist.model_file import MODEL_MARK, read_model, write_model
from selftaught.workflow.cluster import on_cluster
from selftaught.workflow.recipe import read_encoder
from selftaught.workflow.source import Source, digests

FIGURE_MARK = b"Matplotlib"
MOST_VALUES = 10**8  # for PCA and for comparisons, which work on a sample


class Lesson(NamedTuple):
    """`learn`'s options."""

    method: str
    sizes: list[int]
    penalty: float | None = None
    patch_size: int | None = None
    epochs: int | None = None
    seed: int = 0

    def build(self, shape: tuple[int, ...]) -> Any:
        if self.penalty is not None and self.method in ("rbm", "pca"):
            raise ValueError("--penalty goes with --method dictionary or sesm.")
        width = math.prod(shape[1:]) if self.patch_size is None else self.patch_size**2
        sizes = self.sizes or [min(128, width, shape[0]) if self.method == "pca" else 128]
        layers = [self._layer(size, len(shape) > 2 and not depth) for depth, size in enumerate(sizes)]
        encoder = layers[0] if len(layers) == 1 else Stack(layers)
        if self.patch_size is not None:
            encoder = PatchFeatures(encoder, patch_size=self.patch_size, whiten=False)
        return encoder.set_params(random_state=self.seed)

    def _layer(self, size: int, on_images: bool) -> Any:
        if self.method == "pca":
            return PCA(size)
        if self.method == "rbm":
            return RBM(size, max_iter=self.epochs)
        if self.method == "sesm":
            usual, filter_penalty = (1.0, 0.0) if self.patch_size else (0.2, 0.0004)  # or edges shrink to dots
            sparsity = usual if self.penalty is None else self.penalty
            return SESM(size, sparsity, filter_penalty=filter_penalty, max_iter=self.epochs)
        usual, normalize = (0.3, None) if self.patch_size else (0.1, "samples" if on_images else "columns")
        penalty = usual if self.penalty is None else self.penalty
        return DictionaryLearner(size, penalty, normalize=normalize, max_iter=self.epochs)


def learn_file(
    source: Source,
    lesson: Lesson,
    output: Path,
    checkpoint_every: float,
    scheduler: str | None,
    say: Callable[[str], None],
) -> Any:
    """Write the model and a picture of its atoms. A checkpoint beside them lets a killed run go on."""
    _check_output(output, ".npz", source)
    check_replaceable(output.with_suffix(".png"), FIGURE_MARK, "a figure")
    check_replaceable(output, MODEL_MARK, "a model")
    if output.exists():
        read_encoder(output)  # refuses a classifier
    data = source.open()
    samples, shape = data.samples, data.samples.shape[1:]
    model, resume = lesson.build(samples.shape), False
    if lesson.method == "pca" and lesson.patch_size is None:
        samples = take_rows(samples, _sample_rows(samples))
    checkpoint = output.with_suffix(".checkpoint.npz")
    task = repr((lesson, samples.shape, zlib.crc32(digests(samples).tobytes()), scheduler is None))
    with suppress(OSError, ValueError):  # no checkpoint, or none that can be used
        saved, notes = read_model(checkpoint)
        if notes.get("task") == task:
            model, resume = saved, True
            say(f"Resuming from {checkpoint}.")
    with on_cluster(scheduler) as distribute:
        last_saved = time.monotonic()
        for _ in fit_in_steps(model, samples if lesson.method == "pca" else distribute(samples), resume=resume):
            if time.monotonic() - last_saved >= checkpoint_every:
                with replacing(checkpoint) as (draft,):
                    write_model(model, {"task": task}, draft)
                last_saved = time.monotonic()
    model.sample_shape_ = shape  # PCA does not note it
    with replacing(output, output.with_suffix(".png")) as (file, picture):
        write_model(model, {"columns": data.columns}, file)
        plot.atoms(model).savefig(picture)
    checkpoint.unlink(missing_ok=True)
    return model


def encode_file(model_path: Path, source: Source, output: Path, scheduler: str | None) -> tuple[int, int]:
    """Stream the codes into a `.npy` file, one row for each input; an unreadable image's is NaN."""
    _check_output(output, ".npy", source)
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


class Comparison(NamedTuple):
    name: str
    method: str  # with its sizes and penalty: only models that agree in it can be ranked
    compatibility: float
    rmse: float
    bits_per_pixel: float


def compare_files(paths: list[Path], source: Source, bins: int, picture: Path) -> list[Comparison]:
    _check_output(picture, ".png", source)
    check_replaceable(picture, FIGURE_MARK, "a figure")
    results = []
    for path in track(paths, "Comparing", len(paths)):
        encoder, data = source.open_for_encoder(*read_encoder(path))
        if isinstance(encoder, PatchFeatures):
            samples = encoder._draw_patches(data.samples, seed=0)
            encoder, method = (
                encoder.encoder_,
                f"{_method_of(encoder.encoder_)} on {_by(encoder.patch_shape_)} patches",
            )
        else:
            samples = flat(read_rows(data.samples, _sample_rows(data.samples, 10_000)))
            method = f"{_method_of(encoder)} on {_by(data.samples.shape[1:])}"
        results.append(
            Comparison(str(path), method, compatibility(encoder, samples), *rate_distortion(encoder, samples, bins))
        )
    with replacing(picture) as (draft,):
        plot.rate_distortion({result.name: [result[3:]] for result in results}).savefig(draft)
    return results


def _method_of(encoder: Any) -> str:
    if isinstance(encoder, Stack):
        return " + ".join(map(_method_of, encoder.layers_))
    if not hasattr(encoder, "components_"):
        raise ValueError(f"{type(encoder).__name__} has no decoder, so there is nothing to compare.")
    names = ("alpha", "epsilon", "l2", "positive", "sparsity")
    settings = [f", {name}={value}" for name in names if (value := getattr(encoder, name, None))]
    return f"{type(encoder).__name__}({len(encoder.components_)}{''.join(settings)})"


def _by(shape: tuple[int, ...]) -> str:
    return "x".join(map(str, shape))


def _sample_rows(samples: Any, at_most: int = 100_000) -> Any:
    n_rows = min(at_most, MOST_VALUES // math.prod(samples.shape[1:]))
    return draw_rows(len(samples), n_rows, np.random.default_rng(0))


def _check_output(output: Path, ending: str, source: Source) -> None:
    if output.suffix.lower() != ending:
        raise ValueError(f"-o {output}: give a name that ends in {ending}.")
    if output.resolve() == source.path.resolve():
        raise ValueError(f"-o {output} would overwrite the data. Give another name.")
