"""Samples as people see them on a page."""

import base64
import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from selftaught.base.rows import Array
from selftaught.base.threads import thread_map
from selftaught.io.contents import Contents

LARGEST_PIXELATED = 48  # a smaller image is enlarged without smoothing, and stored without loss


class Card(NamedTuple):
    """One sample: a picture, or for a vector its first values."""

    id: str
    picture: str = ""
    is_pixelated: bool = False
    text: str = ""


def make_cards(contents: Contents, rows: Sequence[int], side: int, n_values: int) -> list[Card]:
    """An image file is shown as it is, upright and in its own proportions, within `side`."""

    def make_card(row: int) -> Card:
        name, sample = contents.ids[row], contents.samples.picture(row, side)
        if sample.ndim == 1:
            return Card(name, text=_list_values(sample, contents.columns, n_values))
        is_small = max(sample.shape[:2]) <= LARGEST_PIXELATED
        return Card(name, data_url(sample, side, lossless=is_small), is_small)

    return list(thread_map(make_card, rows, None))


def data_url(pixels: Array, side: int, *, lossless: bool) -> str:
    """An image of any range, no larger than `side`, as a URL that holds it."""
    pixels = np.atleast_3d(pixels)
    pixels = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]
    low, high = min(pixels.min(), 0), pixels.max()
    white = 1 if low == 0 and high <= 1 else high
    image = Image.fromarray(np.rint(255 * (pixels - low) / ((white - low) or 1)).astype(np.uint8))
    image.thumbnail((side, side))
    kind, buffer = "png" if lossless else "jpeg", io.BytesIO()
    image.save(buffer, kind)
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"


def _list_values(sample: Array, columns: list[str] | None, n_values: int) -> str:
    titles = [f"{column}: " for column in columns] if columns else [""] * len(sample)
    values = [f"{title}{value:.4g}" for title, value in zip(titles[:n_values], sample)]
    return ", ".join(values if len(sample) <= n_values else [*values, "…"])
