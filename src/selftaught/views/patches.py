"""The view of an image as the sparse codes of its patches, on a coarse grid."""

import numpy as np
from scipy.linalg import eigh

from selftaught.base.images import distort
from selftaught.base.rows import Array
from selftaught.base.saving import saved
from selftaught.base.threads import serial_blas
from selftaught.sparse.atom_images import atom_images
from selftaught.sparse.encoder import Transformer
from selftaught.views.axes import Axes, find_spectrum
from selftaught.views.shapes import ShapeView, describe
from selftaught.views.transformers.patches import PatchFeatures

N_PRINCIPAL_AXES, N_STEADY_AXES = 500, 150
N_DISTORTIONS, MAX_DISTORTIONS_EACH = 3000, 20


@saved("PatchesView")
class Patches(ShapeView):
    """Pooled patch codes, along the directions that small distortions change least. It serves for strokes and signs."""

    name = role = "patches"
    cost = 0.3
    sides = (24, 32)

    @classmethod
    def _fit_extractor(cls, images: Array, seed: int, n_jobs: int | None) -> Transformer:
        return PatchFeatures(random_state=seed, n_jobs=n_jobs).fit(images)

    @classmethod
    def _find_axes(cls, images: Array, extractor: Transformer | None, seed: int, n_jobs: int | None) -> Axes:
        features = describe(extractor, images, n_jobs)
        spectrum = find_spectrum(features, seed, N_PRINCIPAL_AXES)

        n_distortions = max(len(images), min(N_DISTORTIONS, MAX_DISTORTIONS_EACH * len(images)))
        originals = np.resize(np.arange(len(images)), n_distortions)
        distorted = distort(images[originals], np.random.default_rng(seed))
        changes = describe(extractor, distorted, n_jobs) - features[originals]
        with serial_blas:
            steady = _steady_directions(spectrum.variances, changes @ spectrum.directions)
            return Axes(spectrum.mean, (spectrum.directions @ steady).astype(features.dtype)).steadied(features)

    def atoms(self) -> Array:
        return atom_images(self.extractor)


def _steady_directions(variances: Array, changes: Array) -> Array:
    """The directions in which images differ most from each other and least from their own distortions."""
    nuisance = changes.T.astype(np.float64) @ changes / len(changes)
    ridge = 0.05 * np.trace(nuisance) / len(nuisance) + 1e-30
    ratios, directions = eigh(np.diag(variances), nuisance + ridge * np.eye(len(nuisance)))
    damped = directions * ratios**-0.1  # or the first few would drown the rest
    steadiest_first = damped[:, ::-1]
    return steadiest_first[:, :N_STEADY_AXES]
