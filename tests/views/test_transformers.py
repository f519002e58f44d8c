import sys

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from sklearn.decomposition import PCA

from selftaught import RBM, SESM, DictionaryLearner, LocalContrast, PatchFeatures, PretrainedFeatures
from tests.storage.models import write_network


def test_patch_features_match_a_loop_over_patches(rng):
    images = rng.random((5, 11, 9, 3))
    encoder = DictionaryLearner(6, 0.1, positive=True, max_steps=3)
    model = PatchFeatures(encoder, patch_size=3, grid=2, threshold=0.1, whiten=False, random_state=0).fit(images)
    image, pooled, weights = (
        (images[0] - images[0].mean()) / images[0].std(),
        np.zeros((2, 2, 6)),
        np.zeros((2, 2, 1)),
    )
    for down, across, i, j in np.ndindex(5, 4, 2, 2):
        patch = image[2 * down : 2 * down + 3, 2 * across : 2 * across + 3].ravel()
        patch = (patch - patch.mean()) / np.sqrt(27 * patch.var() + 2.7)
        weight = np.exp(-2 * (((down + 0.5) * 2 / 5 - i - 0.5) ** 2 + ((across + 0.5) / 2 - j - 0.5) ** 2))
        pooled[i, j] += weight * np.maximum(0, model.encoder_.components_ @ patch - 0.1)
        weights[i, j] += weight
    expected = np.sqrt(pooled / weights).ravel()
    np.testing.assert_allclose(model.transform(images)[0], expected / np.linalg.norm(expected))


@pytest.mark.parametrize(
    ("encoder", "n_codes"),
    [
        (SESM(6, max_steps=100), 6),
        (RBM(6, max_steps=3000), 6),
        (PCA(6), 12),
        (DictionaryLearner(6, max_steps=5), 12),
    ],
)
def test_any_encoder_is_a_patch_model(digits, encoder, n_codes):
    model = PatchFeatures(encoder, patch_size=4, grid=2, image_shape=(8, 8), random_state=0)
    features = model.fit_transform(digits.X.astype(np.float32))
    assert (features.shape, features.dtype) == ((600, 4 * n_codes), np.float32) and features.std(axis=0).max() > 0.001
    np.testing.assert_allclose(model.transform(digits.images * 255), features, atol=1e-3)


def test_local_contrast_matches_scipy_and_leaves_a_blank_at_zero(rng):
    image = rng.random((20, 14))
    detail = image - gaussian_filter(image, 2)
    power = gaussian_filter(detail**2, 2)
    found = LocalContrast(2).fit_transform(np.stack([image, np.full_like(image, 0.3)]))
    np.testing.assert_allclose(found[0], (detail / np.sqrt(power + 0.05**2 * power.mean())).ravel())
    assert not found[1].any()


def test_wrong_shapes_say_what_to_do(digits):
    with pytest.raises(ValueError, match="needs images.*image_shape="):
        PatchFeatures().fit(digits.X)
    with pytest.raises(ValueError, match=r"shape \(4, 16\).*fitted on \(8, 8\)"):
        LocalContrast().fit(digits.images).transform(digits.X.reshape(-1, 4, 16))


def test_pretrained_features_name_their_extra(digits, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match="'pretrained' extra"):
        PretrainedFeatures("some/model").fit(digits.images)


@pytest.mark.release
def test_pretrained_features_from_a_folder(rng, tmp_path):
    torch = pytest.importorskip("torch")
    network = write_network(tmp_path)
    images = rng.random((3, 28, 28, 3), np.float32)
    pixels = torch.tensor((images - [0.4, 0.5, 0.6]) / 0.2).float().permute(0, 3, 1, 2)
    model = PretrainedFeatures(str(tmp_path), image_size=28).fit(images)
    for given in images, 255 * images:
        np.testing.assert_allclose(model.transform(given), network(pixels).pooler_output.detach(), atol=1e-4)
    with pytest.raises(ValueError, match="Allow a download"):
        PretrainedFeatures("no/such-model").fit(images)
