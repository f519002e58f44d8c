"""The view of an image as its pixels."""

from selftaught.base.rows import Array
from selftaught.base.saving import saved
from selftaught.features.encoder import Transformer
from selftaught.views.axes import Axes, find_spectrum
from selftaught.views.shapes import ShapeView, describe


@saved("PixelsView")
class Pixels(ShapeView):
    """The pixels' principal components, which serve where images are aligned and evenly lit."""

    name = "pixels"
    cost = 0.1

    @classmethod
    def _find_axes(cls, images: Array, extractor: Transformer | None, seed: int, n_jobs: int | None) -> Axes:
        return find_spectrum(describe(extractor, images, n_jobs), seed).axes()
