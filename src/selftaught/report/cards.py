"""Samples as people see them on a page."""

import base64
import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from selftaught.base.rows import Array
from selftaught.base.threads import thread_map
from selftaught.io.dataset import Dataset
from selftaught.io.records import RecordSamples

LARGEST_PIXELATED = 48  # a smaller image is enlarged without smoothing, and stored without loss
CHARACTERS_IN_A_LINE = 60


class Card(NamedTuple):
    """One sample: a picture, or else a text, a row, or the start of a vector."""

    id: str
    picture: str = ""
    is_pixelated: bool = False
    text: str = ""


def make_cards(dataset: Dataset, rows: Sequence[int], side: int, n_values: int) -> list[Card]:
    """An image file is shown as it is, upright and in its own proportions, within `side`."""

    def make_card(row: int) -> Card:
        name = dataset.ids[row]
        if isinstance(dataset.samples, RecordSamples):
            return Card(name, text=_list_fields(dataset.samples.fields(row), n_values))
        sample = dataset.samples.picture(row, side)
        if sample.ndim == 1:
            return Card(name, text=_list_values(sample, dataset.columns, n_values))
        return Card(name, data_url(sample, side, lossless=is_pixelated(sample)), is_pixelated(sample))

    return list(thread_map(make_card, rows, None))


def is_pixelated(pixels: Array) -> bool:
    return max(pixels.shape[:2]) <= LARGEST_PIXELATED


def data_url(pixels: Array, side: int, *, lossless: bool) -> str:
    content, media_type = encode_picture(pixels, side, lossless=lossless)
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def encode_picture(pixels: Array, side: int, *, lossless: bool, quality: int = 75) -> tuple[bytes, str]:
    """An image of any range, no larger than `side`, as a file's content and its media type."""
    pixels = np.atleast_3d(pixels)
    pixels = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]
    low, high = min(pixels.min(), 0), pixels.max()
    white = 1 if low == 0 and high <= 1 else high
    image = Image.fromarray(np.rint(255 * (pixels - low) / ((white - low) or 1)).astype(np.uint8))
    image.thumbnail((side, side))
    kind, buffer = "png" if lossless else "jpeg", io.BytesIO()
    image.save(buffer, kind, quality=quality)
    return buffer.getvalue(), f"image/{kind}"


def _list_fields(fields: dict[str, str], n_values: int) -> str:
    """A text alone, or a line for each column that is filled in. Either gets the room of about `n_values` lines."""
    lines = list(fields.values()) if len(fields) == 1 else [f"{name}: {text}" for name, text in fields.items() if text]
    text, most = "\n".join(lines) or "(empty)", CHARACTERS_IN_A_LINE * n_values
    return text if len(text) <= most else f"{text[:most]}…"


def _list_values(sample: Array, columns: list[str] | None, n_values: int) -> str:
    titles = [f"{column}: " for column in columns] if columns else [""] * len(sample)
    values = [f"{title}{value:.4g}" for title, value in zip(titles[:n_values], sample)]
    return ", ".join(values if len(sample) <= n_values else [*values, "…"])
