"""Comparing encoders on a file."""

from pathlib import Path
from typing import Any, NamedTuple

from selftaught import plot
from selftaught.base.errors import InputError
from selftaught.base.progress import track
from selftaught.base.rows import flat, read_rows
from selftaught.data.source import Source
from selftaught.papers.compatibility import compatibility, rate_distortion
from selftaught.papers.stack import Stack
from selftaught.sorter.jobs.learning import FIGURE_MARK, check_output, write_figure
from selftaught.sorter.model_settings import read_encoder
from selftaught.sorter.reading import open_for_encoder, sample_rows
from selftaught.storage.safe_writes import check_replaceable, replacing
from selftaught.views.transformers.patches import PatchFeatures


class Comparison(NamedTuple):
    name: str
    method: str  # with its sizes and penalty: only models that agree in it can be ranked
    compatibility: float
    rmse: float
    bits_per_pixel: float


def compare_files(paths: list[Path], source: Source, bins: int, picture: Path) -> list[Comparison]:
    check_output(picture, ".png", source)
    check_replaceable(picture, FIGURE_MARK, "a figure of ours")
    results = []
    for path in track(paths, "Comparing", len(paths)):
        encoder, dataset = open_for_encoder(source, *read_encoder(path))
        values = dataset.samples.read()
        if isinstance(encoder, PatchFeatures):
            samples = encoder._draw_patches(values, seed=0)
            method = f"{_method_of(encoder.encoder_)} on {_by(encoder.patch_shape_)} patches"
            encoder = encoder.encoder_
        else:
            samples = flat(read_rows(values, sample_rows(values, 10_000)))
            method = f"{_method_of(encoder)} on {_by(values.shape[1:])}"
        results.append(
            Comparison(str(path), method, compatibility(encoder, samples), *rate_distortion(encoder, samples, bins))
        )
    with replacing(picture) as (draft,):
        write_figure(plot.rate_distortion({result.name: [result[3:]] for result in results}), draft)
    return results


def _method_of(encoder: Any) -> str:
    if isinstance(encoder, Stack):
        return " + ".join(map(_method_of, encoder.layers_))
    if not hasattr(encoder, "components_"):
        raise InputError(f"{type(encoder).__name__} has no decoder, so there is nothing to compare.")
    names = ("alpha", "epsilon", "l2", "positive", "sparsity")
    settings = [f", {name}={value}" for name in names if (value := getattr(encoder, name, None))]
    return f"{type(encoder).__name__}({len(encoder.components_)}{''.join(settings)})"


def _by(shape: tuple[int, ...]) -> str:
    return "x".join(map(str, shape))
