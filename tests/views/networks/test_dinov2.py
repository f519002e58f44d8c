"""The ONNX graph, against a plain NumPy twin, and against Transformers on real photos."""

import io
import zipfile

import numpy as np
import pytest
from PIL import Image
from scipy.special import erf, softmax

from selftaught.base.rows import dots, unit_rows
from selftaught.views.networks import dinov2
from selftaught.views.networks.runtime import LARGEST_WEIGHT, Graph, open_session
from tests.views.networks import tiny


def slow_twin(weights, image):
    def linear(name, x):
        return x @ weights[f"{name}.weight"].reshape(-1, x.shape[1]).T + weights[f"{name}.bias"]

    def normalize(name, x):
        standard = (x - x.mean(axis=1, keepdims=True)) / np.sqrt(x.var(axis=1, keepdims=True) + 1e-6)
        return standard * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    planes = ((image / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).transpose(2, 0, 1)
    corners = [(top, left) for top in range(0, len(image), 14) for left in range(0, len(image), 14)]
    patches = np.array([planes[:, top : top + 14, left : left + 14].ravel() for top, left in corners])
    x = np.concatenate([weights["embeddings.cls_token"][0], linear("embeddings.patch_embeddings.projection", patches)])
    positions = weights["embeddings.position_embeddings"][0]
    if len(image) < 224:  # the resizing is tested against Transformers
        positions = np.concatenate([positions[:1], dinov2._resize_positions(positions[1:], len(image) // 14)])
    x += positions
    for block in (f"encoder.layer.{number}" for number in range(tiny.N_LAYERS)):
        normal = normalize(f"{block}.norm1", x)
        query, key, value = (
            linear(f"{block}.attention.attention.{part}", normal) for part in ("query", "key", "value")
        )
        mixed = softmax(query @ key.T / 8, axis=1) @ value
        x += weights[f"{block}.layer_scale1.lambda1"] * linear(f"{block}.attention.output.dense", mixed)
        hidden = linear(f"{block}.mlp.fc1", normalize(f"{block}.norm2", x))
        hidden *= (1 + erf(hidden / np.sqrt(2))) / 2
        x += weights[f"{block}.layer_scale2.lambda1"] * linear(f"{block}.mlp.fc2", hidden)
    x = normalize("layernorm", x)
    return np.stack([x[0], x[1:].mean(axis=0)])


@pytest.mark.parametrize("side", [140, 224])
def test_the_graph_matches_its_slow_twin(hub, rng, side):
    image = rng.integers(256, size=(side, side, 3), dtype=np.uint8)
    expected = slow_twin(tiny.random_weights(), image)
    exact = open_session(dinov2.build_model(hub.weights, side, quantize=False))
    np.testing.assert_allclose(exact.run(None, {"image": image})[0][0], expected, atol=1e-4)
    np.testing.assert_allclose(dinov2.summarise_image(image, download=True), expected, atol=0.1)


def test_a_softmax_is_summed_in_the_order_that_saved_models_hold(rng):
    shares = rng.random((2, 100, 257), np.float32)
    sums = np.zeros((2, 100, 16), np.float32)
    for token in range(257):
        sums[..., token % 16] += shares[..., token]
    sums = sums[..., :8] + sums[..., 8:]
    for _ in range(3):
        sums = sums[..., ::2] + sums[..., 1::2]
    graph = Graph()
    session = open_session(graph.serialize("shares", np.float32, dinov2._sum_in_lanes(graph, "shares")))
    np.testing.assert_array_equal(session.run(None, {"shares": shares})[0], sums)


def test_no_pair_of_products_can_overflow_16_bits():
    assert np.iinfo(np.int16).max >= 2 * 255 * LARGEST_WEIGHT


@pytest.mark.release
@pytest.mark.parametrize("side", [140, 224])
def test_the_real_network_agrees_with_transformers(real_networks, real_data, side):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    with zipfile.ZipFile(real_data / "suite/imagenette.zip") as archive:
        files = [archive.read(name) for name in archive.namelist() if name[-1] != "/"][::200]
    photos = np.array([Image.open(io.BytesIO(file)).convert("RGB").resize((side, side)) for file in files])
    ours = np.array([dinov2.summarise_image(photo, download=True) for photo in photos])
    network = transformers.AutoModel.from_pretrained(dinov2.WEIGHTS.repository, revision=dinov2.WEIGHTS.commit)
    pixels = np.float32((photos - dinov2.PIXEL_MEAN) / dinov2.PIXEL_DEVIATION).transpose(0, 3, 1, 2)
    states = network(pixel_values=torch.from_numpy(pixels)).last_hidden_state.detach().numpy()
    for token, theirs in enumerate([states[:, 0], states[:, 1:].mean(axis=1)]):
        assert dots(unit_rows(ours[:, token]), unit_rows(theirs)).min() > 0.98
