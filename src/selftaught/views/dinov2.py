"""The view of an image through the default pretrained network."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image

from selftaught.base.fingerprint import fingerprint
from selftaught.base.images import match_channels
from selftaught.base.rows import Array
from selftaught.base.saving import saved
from selftaught.io.samples import CubicSize, Samples, Size
from selftaught.networks import dinov2
from selftaught.networks.hub import NetworkSpec
from selftaught.views.brightness import PixelRange
from selftaught.views.network import NetworkView

TOKEN_WEIGHTS = (1.0, 0.6)  # of the class token, and of the mean patch token


@saved("Dinov2View")
@dataclass(eq=False)
class Dinov2(NetworkView):
    """DINOv2's summary of the image, stretched to 224 pixels. It serves for photos of nearly anything."""

    name = "dinov2"
    takes = "image"
    cost = 50.0

    pixel_range: PixelRange
    reads_originals: bool

    @classmethod
    def network(cls) -> NetworkSpec:
        return dinov2.WEIGHTS

    @classmethod
    def unfitted(cls, samples: Samples) -> Self:
        return cls(PixelRange.of(samples), samples.offers_originals, token_weights=TOKEN_WEIGHTS)

    def image_size(self) -> Size | None:
        return CubicSize(dinov2.IMAGE_SIDE, dinov2.IMAGE_SIDE) if self.reads_originals else None

    def fingerprint(self) -> str:
        return fingerprint(self.network().commit, self.pixel_range)

    def extract(self, block: Array) -> Array:
        images = self.pixel_range.to_unit(block)
        levels = np.rint(255 * match_channels(images, (1, 1, 3)).clip(0, 1)).astype(np.uint8)
        return np.stack([dinov2.summarise_image(_stretch(image), self.download) for image in levels])


def _stretch(image: Array) -> Array:
    side = dinov2.IMAGE_SIDE
    return np.asarray(Image.fromarray(image).resize((side, side), Image.Resampling.BICUBIC))
