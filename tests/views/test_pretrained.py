"""Tiny models with random weights, checked against Transformers' own processors and outputs."""

import json
import shutil
import socket
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.util import find_spec

import numpy as np
import pytest
from PIL import Image
from sklearn.linear_model import LogisticRegression

from selftaught import PretrainedFeatures, load, save
from selftaught.base.errors import InputError
from selftaught.views.transformers.hub_model import read_preprocessing, require_pytorch

pytestmark = pytest.mark.release
torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
hub = pytest.importorskip("huggingface_hub")

COMMIT = "a" * 40
LAYERS = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
VISION = LAYERS | {"image_size": 32, "patch_size": 8, "initializer_range": 0.2}
TOWERS = {"vision_config": VISION, "text_config": LAYERS | {"vocab_size": 9, "bos_token_id": 0, "eos_token_id": 1}}
MOBILE = {"image_size": 32, "hidden_sizes": [8] * 3, "neck_hidden_sizes": [8] * 7, "initializer_range": 0.4}
RESNET = {"embedding_size": 8, "hidden_sizes": [8], "depths": [1]}
SEGFORMER = {"hidden_sizes": [8] * 4, "depths": [1] * 4, "num_attention_heads": [1] * 4, "sr_ratios": [1] * 4}
PIXELS = {"image_mean": [0.4, 0.5, 0.6], "image_std": [0.1, 0.2, 0.3], "size": 32, "crop_size": 32}


def class_token(output):
    return output.last_hidden_state[:, 0]


def pooler(output):
    return output.pooler_output


FAMILIES = {  # the model's settings, its processor and that one's settings, and its summary of an image
    "vit": (VISION, "ViT", {}, class_token),
    "vit_mae": (VISION, "ViT", {}, class_token),
    "dinov2": (VISION | {"image_size": 64}, "Bit", {}, class_token),
    "beit": (VISION | {"use_mean_pooling": True, "use_relative_position_bias": True}, "Beit", {}, pooler),
    "ijepa": (VISION, "ViT", {"do_normalize": False}, lambda output: output.last_hidden_state.mean(dim=1)),
    "clip": (TOWERS, "CLIP", {}, pooler),
    "siglip": (TOWERS, "Siglip", {}, pooler),
    "mobilevit": (MOBILE, "MobileViT", {}, pooler),
    "resnet": (RESNET, "ConvNext", {"crop_pct": 1.0}, pooler),
    "segformer": (SEGFORMER, "Segformer", {}, lambda output: output.last_hidden_state.mean(dim=(2, 3))),
}


def write_model(folder, family="vit", dtype=torch.float32, seed=0, **pixels):
    """Returns the image half of the model."""
    settings, processor, own_pixels, _ = FAMILIES[family]
    torch.manual_seed(seed)
    model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(family, **settings))
    model.to(dtype).save_pretrained(folder)
    wanted = {"image_processor_type": f"{processor}ImageProcessor"} | PIXELS | own_pixels | pixels
    (folder / "preprocessor_config.json").write_text(json.dumps(wanted))
    return getattr(model, "vision_model", model).float().eval()


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def own_output(network, folder, images, **options):
    processor = transformers.AutoImageProcessor.from_pretrained(folder)
    pixels = processor(images=[Image.fromarray(image) for image in images], return_tensors="pt")["pixel_values"]
    with torch.inference_mode():
        return network(pixel_values=pixels, **options)


@pytest.fixture
def images(rng):
    return rng.integers(0, 256, (3, 32, 32, 3), np.uint8)


@pytest.fixture
def no_requests(monkeypatch):
    """Attempts are noted as well as refused, since a library may swallow the error."""
    attempts = []

    def refuse(*arguments, **_):
        attempts.append(arguments)
        raise OSError("no network in this test")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    yield
    assert not attempts


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """A cache that holds `owner/tiny`. Gives that model's folder."""
    monkeypatch.setattr(hub.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    repository = tmp_path / "cache" / "models--owner--tiny"
    write_model(repository / "snapshots" / COMMIT)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(COMMIT)
    return repository / "snapshots" / COMMIT


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_gives_its_own_features(family, images, tmp_path, no_requests):
    network = write_model(tmp_path, family)
    network.config.mask_ratio = 0.0
    expected = FAMILIES[family][3](own_output(network, tmp_path, images)).flatten(1).numpy()
    scale = np.abs(expected).max()
    assert np.ptp(expected, axis=0).max() > 0.01 * scale  # or any preprocessing would pass

    model = PretrainedFeatures(str(tmp_path)).fit(images)
    assert model.input_size_ == (32, 32)
    np.testing.assert_allclose(model.transform(images), expected, atol=1e-4 * scale)
    np.testing.assert_array_equal(model.transform(images), model.transform(images))


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_takes_another_size(family, images, tmp_path):
    write_model(tmp_path, family)
    model = PretrainedFeatures(str(tmp_path), image_size=64).fit(images)
    assert model.input_size_ == (64, 64)
    assert np.isfinite(model.transform(images)).all()


@pytest.mark.parametrize("resample", [Image.Resampling.BILINEAR, Image.Resampling.BICUBIC])
@pytest.mark.parametrize("shape", [(8, 12), (70, 50)])
def test_images_get_the_models_own_size_and_interpolation(resample, shape, rng, tmp_path):
    write_model(tmp_path, "dinov2", resample=resample, crop_size={"height": 32, "width": 24})
    image = rng.integers(60, 190, (*shape, 3), np.uint8)
    model = PretrainedFeatures(str(tmp_path)).fit(image[None])
    assert model.input_size_ == (32, 24)
    seen = model._preprocess(image[None])[0] * PIXELS["image_std"] + PIXELS["image_mean"]
    # Pillow rounds to bytes after each of its two passes.
    np.testing.assert_allclose(255 * seen, Image.fromarray(image).resize((24, 32), resample), atol=1.2)


def test_a_processor_with_no_size_leaves_it_to_the_model(images, tmp_path):
    write_model(tmp_path)
    (tmp_path / "preprocessor_config.json").write_text('{"image_mean": [0.4, 0.5, 0.6]}')
    assert PretrainedFeatures(str(tmp_path)).fit(images).input_size_ == (32, 32)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_weights_run_in_float32(dtype, images, tmp_path):
    network = write_model(tmp_path, "resnet", dtype)
    expected = pooler(own_output(network, tmp_path, images)).flatten(1)
    np.testing.assert_allclose(PretrainedFeatures(str(tmp_path)).fit_transform(images), expected, atol=1e-4)


def test_timm_settings_come_from_its_config(images, tmp_path):
    wanted = {"input_size": [3, 48, 40], "interpolation": "bicubic", "mean": [0.25] * 3, "std": [0.5] * 3}
    (tmp_path / "config.json").write_text(json.dumps({"architecture": "resnet10t", "pretrained_cfg": wanted}))
    np.testing.assert_equal(tuple(read_preprocessing(tmp_path)), ((48, 40), "bicubic", (0, 1, 2), 0.25, 0.5))
    if find_spec("timm") is None:
        write_model(tmp_path / "other")
        shutil.copy(tmp_path / "other" / "model.safetensors", tmp_path)
        with pytest.raises(ImportError, match="needs another package.*timm"):
            PretrainedFeatures(str(tmp_path)).fit(images)


def test_a_saved_model_keeps_its_preprocessing(images, tmp_path):
    write_model(tmp_path / "network", "mobilevit")
    small = images[:, :12, :12]
    model = PretrainedFeatures(str(tmp_path / "network")).fit(small)
    expected = model.transform(small)
    save(model, tmp_path / "model.npz")
    (tmp_path / "network" / "preprocessor_config.json").unlink()
    np.testing.assert_array_equal(load(tmp_path / "model.npz").transform(small), expected)


def test_a_folder_that_changes_or_goes(images, tmp_path, no_requests):
    folder = tmp_path / "network"
    write_model(folder)
    model = PretrainedFeatures(str(folder), download=True)
    before = model.fit_transform(images)
    write_model(folder, seed=1)
    assert not np.allclose(model.fit_transform(images), before)
    shutil.rmtree(folder)
    with pytest.raises(InputError, match="folder.*is gone"):
        model.transform(images)


def test_without_consent_only_the_cache_is_read(images, cache, no_requests):
    model = PretrainedFeatures("owner/tiny").fit(images)
    assert model.revision_ == COMMIT
    (cache.parent.parent / "refs" / "main").write_text("b" * 40)
    assert model.transform(images).shape == (3, 16)
    assert model.set_params(download=True).transform(images).shape == (3, 16)  # a commit needs no second look
    for absent in PretrainedFeatures("owner/other"), PretrainedFeatures("owner/tiny", revision="v2"):
        with pytest.raises(InputError, match="Allow a download"):
            absent.fit(images)


def drop_weights(folder, word):
    from safetensors.torch import load_file, save_file

    kept = {name: value.clone() for name, value in load_file(folder / "model.safetensors").items() if word not in name}
    save_file(kept, folder / "model.safetensors", {"format": "pt"})


def write_text_model(folder):
    transformers.BertModel(transformers.BertConfig(vocab_size=9, **LAYERS)).save_pretrained(folder)


def ask_for_own_code(folder):
    edit_json(folder / "config.json", model_type="own", auto_map={"AutoConfig": "own.Config", "AutoModel": "own.Model"})


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: (folder / "config.json").unlink(), "has no config.json"),
        (lambda folder: (folder / "config.json").write_text("{"), "not a valid JSON"),
        (lambda folder: (folder / "preprocessor_config.json").unlink(), "has no preprocessor_config.json"),
        (lambda folder: (folder / "model.safetensors").rename(folder / "pytorch_model.bin"), "lacks model.safetensors"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut"), "Cannot load.*header"),
        (lambda folder: drop_weights(folder, "cls_token"), "lacks weights, such as embeddings.cls_token"),
        (lambda folder: edit_json(folder / "config.json", model_type="unheard-of"), "unheard-of"),
        (write_text_model, "BertModel, which does not take images"),
        (ask_for_own_code, "custom code"),
    ],
)
def test_a_faulty_model_is_refused_with_the_true_cause(spoil, message, images, tmp_path, no_requests):
    write_model(tmp_path)
    spoil(tmp_path)
    with pytest.raises(InputError, match=message) as caught:
        PretrainedFeatures(str(tmp_path), download=True).fit(images)
    assert "connection" not in str(caught.value)


def test_an_untrained_pooler_is_passed_over(images, tmp_path):
    write_model(tmp_path, "beit")
    drop_weights(tmp_path, "pooler")
    assert PretrainedFeatures(str(tmp_path)).fit(images).pooling_ == "mean"


@pytest.mark.parametrize(("platform", "limits"), [("darwin", [1]), ("linux", [])])
def test_pytorch_starts_no_openmp_threads_on_macos(monkeypatch, platform, limits):
    asked = []
    monkeypatch.setattr(torch, "set_num_threads", asked.append)
    monkeypatch.setattr("selftaught.views.transformers.hub_model.sys", type("sys", (), {"platform": platform}))
    require_pytorch()
    assert asked == limits


def test_bad_settings_are_named(images, tmp_path, no_requests, monkeypatch):
    write_model(tmp_path)
    with pytest.raises(InputError, match="device 'abacus'"):
        PretrainedFeatures(str(tmp_path), device="abacus").fit(images)
    with pytest.raises(InputError, match="failed on images of 4x4"):
        PretrainedFeatures(str(tmp_path), image_size=4).fit(images)
    with pytest.raises(InputError, match="neither a folder nor a name"):
        PretrainedFeatures(str(tmp_path / "mistyped"), download=True).fit(images)
    model = PretrainedFeatures(str(tmp_path)).fit(images)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match="'pretrained' extra"):
        model.transform(images)


@pytest.mark.parametrize(
    ("status", "code", "message"),
    [
        (404, "RepoNotFound", "no such model"),
        (404, "RevisionNotFound", "no revision 'v2'"),
        (403, "GatedRepo", "gated"),
        (403, "", "refused.*403"),
        (None, "", "Check the connection"),
    ],
)
def test_a_failed_download_gives_its_cause(status, code, message, images, cache, monkeypatch):
    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(status)
            self.send_header("X-Error-Code", code)
            self.end_headers()

    server = HTTPServer(("127.0.0.1", 0), Hub)
    address = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setattr(hub.constants, "ENDPOINT", address)
    monkeypatch.setattr(hub.constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/{revision}/{filename}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with server:
        if status is None:
            server.server_close()
        else:
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        with pytest.raises(InputError, match=message):
            PretrainedFeatures("owner/other", revision="v2", download=True).fit(images)
        if status is not None:
            server.shutdown()


def test_small_real_photos_from_three_labels_a_class(real_networks, real_data):
    with zipfile.ZipFile(real_data / "cifar10-test.zip") as archive:
        by_class = {}
        for name in sorted(archive.namelist()):
            if name.endswith((".png", ".jpg")):
                by_class.setdefault(name.split("/")[-2], []).append(name)
        names = [names[turn] for turn in range(12) for names in by_class.values()]
        photos = np.array([Image.open(archive.open(name)).convert("RGB") for name in names])
    y = np.tile(np.arange(10), 12)
    model = PretrainedFeatures(download=True)
    features = model.fit_transform(photos)
    assert model.input_size_ == (224, 224)
    accuracy = LogisticRegression(max_iter=1000).fit(features[:30], y[:30]).score(features[30:], y[30:])
    assert accuracy >= 0.6  # 0.72 at its own size, and 0.36 at 112 pixels
