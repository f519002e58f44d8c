"""Self-contained HTML pages."""

import base64
import io
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from selftaught.base.rows import Array


class Card(NamedTuple):
    """One sample on a page: a picture, or for a vector its first values."""

    id: str
    picture: str = ""
    text: str = ""


def page_mark(template: str) -> bytes:
    return f'content="selftaught {template}"'.encode()


def write_page(template: str, path: Path, **content: Any) -> None:
    pages = Environment(loader=PackageLoader("selftaught.report"), autoescape=True, undefined=StrictUndefined)
    path.write_text(pages.get_template(f"{template}.html").render(content, template=template), "utf-8")


def make_card(name: str, sample: Array, columns: list[str] | None, side: int, n_values: int) -> Card:
    if sample.ndim > 1:
        return Card(name, picture=data_url(sample, side))
    titles = [f"{column}: " for column in columns] if columns else [""] * len(sample)
    values = [f"{title}{value:.4g}" for title, value in zip(titles[:n_values], sample)]
    return Card(name, text=", ".join(values) + ", …" * (len(sample) > n_values))


def data_url(pixels: Array, side: int, *, lossless: bool = False) -> str:
    """An image of any range, no larger than `side`, as a URL that holds it."""
    pixels = np.atleast_3d(pixels)
    pixels = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]
    low, high = min(pixels.min(), 0), pixels.max()
    white = 1 if low == 0 and high <= 1 else high
    image = Image.fromarray(np.rint(255 * (pixels - low) / ((white - low) or 1)).astype(np.uint8))
    image.thumbnail((side, side))
    kind, buffer = "png" if lossless or max(image.size) <= 32 else "jpeg", io.BytesIO()
    image.save(buffer, kind)
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"
