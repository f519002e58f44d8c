"""The view of an image as its local contrast."""

from selftaught.base.rows import Array
from selftaught.base.saving import saved
from selftaught.sparse.encoder import Transformer
from selftaught.views.shapes import ShapeView
from selftaught.views.transformers.contrast import LocalContrast


@saved("ContrastView")
class Contrast(ShapeView):
    """Edges with the light taken out, half whitened. It serves for aligned images in changing light, such as faces."""

    name = "contrast"
    cost = 0.3
    whitening = 0.5

    @classmethod
    def _fit_extractor(cls, images: Array, seed: int, n_jobs: int | None) -> Transformer:
        return LocalContrast().fit(images)
