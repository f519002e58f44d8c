"""The view of an image as the sparse codes of its patches, on a coarse grid."""

from selftaught.base.rows import Array
from selftaught.base.saving import saved
from selftaught.sparse.atom_images import atom_images
from selftaught.sparse.encoder import Transformer
from selftaught.views.shapes import SteadyShapeView
from selftaught.views.transformers.patches import PatchFeatures


@saved("PatchesView")
class Patches(SteadyShapeView):
    """Pooled patch codes. It serves for strokes and signs."""

    name = role = "patches"
    cost = 0.3
    sides = (24, 32)

    @classmethod
    def _fit_extractor(cls, images: Array, seed: int, n_jobs: int | None) -> Transformer:
        return PatchFeatures(random_state=seed, n_jobs=n_jobs).fit(images)

    def atoms(self) -> Array:
        return atom_images(self.extractor)
