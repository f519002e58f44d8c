"""The view of an image as its local contrast."""

from selftaught.base.rows import Array
from selftaught.base.saving import saved
from selftaught.features.contrast import LocalContrast
from selftaught.features.encoder import Transformer
from selftaught.views.axes import Axes, find_spectrum
from selftaught.views.shapes import ShapeView, describe


@saved("ContrastView")
class Contrast(ShapeView):
    """Edges with the light taken out, half whitened. It serves for aligned images in changing light, such as faces."""

    name = "contrast"
    cost = 0.3

    @classmethod
    def _fit_extractor(cls, images: Array, seed: int, n_jobs: int | None) -> Transformer:
        return LocalContrast().fit(images)

    @classmethod
    def _find_axes(cls, images: Array, extractor: Transformer | None, seed: int, n_jobs: int | None) -> Axes:
        return find_spectrum(describe(extractor, images, n_jobs), seed).axes(whitening=0.5)
