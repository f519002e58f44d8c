"""Samples as people see them on a page."""

import base64
import io
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from selftaught.base.rows import Array
from selftaught.base.threads import thread_map
from selftaught.data.dataset import Dataset

LARGEST_PIXELATED = 48  # a smaller image is enlarged without smoothing, and stored without loss


class Card(NamedTuple):
    """One sample: a picture, or else a text, a row, or the start of a vector."""

    id: str
    picture: str = ""
    is_pixelated: bool = False
    text: str = ""
    sound: str = ""


def make_cards(
    dataset: Dataset, rows: Sequence[int], side: int, n_values: int, max_seconds: float | None = None
) -> list[Card]:
    """An image file is shown as it is, upright and in its own proportions, within `side`."""

    def make_card(row: int) -> Card:
        name, kind = dataset.ids[row], dataset.samples.kind
        if not kind.has_pictures:
            return Card(name, text=kind.summary(dataset, row, n_values))
        sample = kind.picture(dataset, row, side)
        card = Card(name, data_url(sample, side, lossless=is_pixelated(sample)), is_pixelated(sample))
        sound = kind.has_sound and kind.small_sound(dataset, row, max_seconds)
        return card._replace(sound=f"data:audio/mpeg;base64,{base64.b64encode(sound).decode()}") if sound else card

    return list(thread_map(make_card, rows, None))


def sounds_of(cards: Iterable[Card]) -> dict[str, str]:
    """By id, so that a page holds each once."""
    return {card.id: card.sound for card in cards if card.sound}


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
