"""The ONNX graph, against a plain NumPy twin, and against Transformers on real sounds."""

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from scipy.special import erf, softmax

from selftaught import FewLabelClassifier, read_data
from selftaught.base.rows import dots, unit_rows
from selftaught.views.networks import whisper
from selftaught.views.networks.runtime import open_session
from selftaught.views.whisper import WhisperEarly, WhisperLate
from tests.made_up_sounds import sound

WIDTH, N_LAYERS = 128, 2


def write_tiny(path, rng):
    def layer(name, *shape):
        matrix = rng.normal(0, np.prod(shape[1:]) ** -0.5, shape) if len(shape) > 1 else rng.normal(1, 0.1, shape)
        return {f"{name}.weight": matrix, f"{name}.bias": rng.normal(0, 0.1, shape[0])}

    weights = layer("conv1", WIDTH, 80, 3) | layer("conv2", WIDTH, WIDTH, 3) | layer("layer_norm", WIDTH)
    weights["embed_positions.weight"] = rng.normal(size=(100, WIDTH))
    for block in (f"layers.{number}" for number in range(N_LAYERS)):
        weights |= layer(f"{block}.self_attn_layer_norm", WIDTH) | layer(f"{block}.final_layer_norm", WIDTH)
        weights |= layer(f"{block}.fc1", 2 * WIDTH, WIDTH) | layer(f"{block}.fc2", WIDTH, 2 * WIDTH)
        for part in "q", "k", "v", "out":
            weights |= layer(f"{block}.self_attn.{part}_proj", WIDTH, WIDTH)
        del weights[f"{block}.self_attn.k_proj.bias"]
    save_file({whisper.PREFIX + name: value.astype(np.float32) for name, value in weights.items()}, path)


def slow_twin(weights, frames):
    """The tokens after the first block, and at the end."""

    def parts(name):
        return weights[f"{whisper.PREFIX}{name}.weight"], weights.get(f"{whisper.PREFIX}{name}.bias", 0)

    def linear(name, x):
        return x @ parts(name)[0].reshape(-1, x.shape[1]).T + parts(name)[1]

    def normalize(name, x):
        standard = (x - x.mean(axis=1, keepdims=True)) / np.sqrt(x.var(axis=1, keepdims=True) + 1e-5)
        return standard * parts(name)[0] + parts(name)[1]

    def gelu(x):
        return x * (1 + erf(x / np.sqrt(2))) / 2

    x, states = frames, []
    for name, stride in ("conv1", 1), ("conv2", 2):
        padded = np.pad(x, ((1, 1), (0, 0)))
        x = gelu(linear(name, np.array([padded[at : at + 3].T.ravel() for at in range(0, len(x), stride)])))
    x = x + parts("embed_positions")[0][: len(x)]
    for block in (f"layers.{number}" for number in range(N_LAYERS)):
        normal = normalize(f"{block}.self_attn_layer_norm", x)
        heads = zip(*(np.hsplit(linear(f"{block}.self_attn.{part}_proj", normal), 2) for part in "qkv"))
        mixed = np.hstack([softmax(query @ key.T / 8, axis=1) @ value for query, key, value in heads])
        x = x + linear(f"{block}.self_attn.out_proj", mixed)
        x = x + linear(f"{block}.fc2", gelu(linear(f"{block}.fc1", normalize(f"{block}.final_layer_norm", x))))
        states.append(x)
    return states[0], normalize("layer_norm", x)


@pytest.mark.parametrize("n_frames", [5, 40, 41])
def test_the_graph_matches_its_slow_twin_at_any_length(n_frames, rng, tmp_path):
    write_tiny(file := tmp_path / "model.safetensors", rng)
    frames = rng.normal(size=(n_frames, 80)).astype(np.float32)
    for n_blocks, expected in zip((1, None), slow_twin(load_file(file), frames)):
        found = open_session(whisper.build_model(file, n_blocks)).run(None, {"frames": frames.T[None].copy()})
        np.testing.assert_allclose(found[0][0], expected, atol=1e-4)


@pytest.mark.release
def test_it_matches_transformers(real_data, real_networks):
    """They take 30 seconds and no less, so a shorter clip is compared with an encoder that has as few positions."""
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    pinned = {"pretrained_model_name_or_path": whisper.WEIGHTS.repository, "revision": whisper.WEIGHTS.commit}
    extractor = transformers.WhisperFeatureExtractor.from_pretrained(**pinned)
    encoder = transformers.WhisperModel.from_pretrained(**pinned, dtype=torch.float32).encoder.eval()
    everyday, spoken = (read_data(real_data / f"sounds/{name}.zip").samples for name in ("esc10", "spoken-digits"))
    positions = encoder.embed_positions.weight
    for wave in np.concatenate([clip.wave() for clip in everyday[::70]]), everyday[250].wave(), spoken[300].wave():
        wave = wave[: len(wave) // 320 * 320]
        inputs = extractor(wave, sampling_rate=16_000, max_length=len(wave), return_tensors="pt").input_features
        np.testing.assert_allclose(whisper.log_mel(wave), inputs[0].T, atol=1e-3)
        encoder.config.max_source_positions = len(wave) // 320
        encoder.embed_positions = torch.nn.Embedding.from_pretrained(positions[: len(wave) // 320])
        with torch.inference_mode():
            outputs = encoder(inputs, output_hidden_states=True)
        for is_early, expected in (True, outputs.hidden_states[1]), (False, outputs.last_hidden_state):
            found = whisper.encode(whisper.log_mel(wave), is_early, download=True)
            np.testing.assert_allclose(found, expected[0], atol=0.02)
            assert dots(unit_rows(found), unit_rows(expected[0].numpy())).min() > 0.99999


@pytest.mark.parametrize("kind", [WhisperEarly, WhisperLate])
def test_gain_does_not_matter_and_the_end_of_a_long_sound_is_heard(kind, real_networks):
    view, hum, whistle = kind(token_weights=(1.0,), download=True), sound(0, 0, 5), sound(1, 0, 5)
    np.testing.assert_allclose(view.summarise(hum / 50), view.summarise(hum), atol=0.01)
    late = view.summarise(np.concatenate([np.zeros(35 * 16_000, np.float32), whistle]))
    assert np.linalg.norm(late - view.summarise(whistle)) < 0.2 * np.linalg.norm(late - view.summarise(hum))


def test_one_pile_is_sorted_by_its_words_or_by_its_speakers(real_data, real_networks):
    clips, words, ids = (np.array(part)[::6] for part in read_data(real_data / "sounds/spoken-digits.zip"))
    speakers = np.array([name.rpartition("/")[2].partition("_")[0] for name in ids], object)
    order = np.random.default_rng(0).permutation(len(ids))
    for y, view in (words, "whisper-late"), (speakers, "mfcc"):
        labeled = np.concatenate([order[y[order] == name][:3] for name in np.unique(y)])
        few = np.where(np.isin(np.arange(len(y)), labeled), y, None)
        model = FewLabelClassifier(pretrained=True, random_state=0).fit(clips, few)
        assert view in model.pool_.choice.specs[0].views and np.mean(model.transduction_ == y) > 0.85
