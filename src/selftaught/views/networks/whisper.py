"""The encoder of Whisper-tiny (Radford et al. 2023), as an ONNX graph that is built from the official weights.

It is run on a sound's own length. Whisper's usual padding to 30 seconds would be most of the work, and of the mean.
"""

from pathlib import Path
from typing import Any

import numpy as np

from selftaught.base.rows import Array
from selftaught.data.sounds.spectra import mel_power
from selftaught.views.networks.hub import NetworkSpec
from selftaught.views.networks.runtime import CONTRIB, Graph, load_once, open_session
from selftaught.views.networks.transformer import Architecture, Block, Layer

# Saved models hold features that this network gave, so nothing here may change them. Another network is another view.
WEIGHTS = NetworkSpec(
    "openai/whisper-tiny",
    "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    (("model.safetensors", "7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395"),),
    megabytes=151,
)
N_BANDS, DECADES, HEAD_WIDTH, NORM_EPSILON = 80, 8, 64, 1e-5
DECIBELS_A_UNIT = 40  # of `log_mel`
PREFIX = "model.encoder."

Weights = dict[str, Array]


def log_mel(wave: Array) -> Array:
    """The network's input, `(n_frames, 80)`, from a sound at 16 kHz."""
    levels = np.log10(np.maximum(mel_power(wave, N_BANDS), 1e-10))
    return (np.maximum(levels, levels.max() - DECADES) + 4) / 4


def encode(frames: Array, is_early: bool, download: bool) -> Array:
    """A token for every two frames, of at most 3,000: as the first block leaves it, or as the whole encoder does."""
    session = load_once(WEIGHTS, download, _open_early if is_early else _open_late)
    return session.run(None, {"frames": np.ascontiguousarray(frames.T[None])})[0][0]


def build_model(weights_file: Path, n_blocks: int | None = None) -> bytes:
    """With `n_blocks`, it stops after so many."""
    from safetensors import safe_open

    with safe_open(weights_file, "numpy") as file:  # most of it is the decoder's
        names = [name for name in file.keys() if name.startswith(PREFIX)]  # noqa: SIM118 (it is no dict)
        weights = {name.removeprefix(PREFIX): file.get_tensor(name) for name in names}
    graph, architecture = Graph(), Architecture(HEAD_WIDTH, NORM_EPSILON)
    tokens = _embed_frames(graph, weights)
    for layer in range(n_blocks or sum(name.endswith("fc1.weight") for name in weights)):
        tokens = architecture.add_block(graph, tokens, _block(weights, f"layers.{layer}."))
    if n_blocks is None:
        tokens = architecture.normalize(graph, tokens, Layer.named(weights, "layer_norm"))
    return graph.serialize("frames", np.float32, tokens)


def _open_early(weights_file: Path) -> Any:
    return open_session(build_model(weights_file, n_blocks=1))


def _open_late(weights_file: Path) -> Any:
    return open_session(build_model(weights_file))


def _embed_frames(graph: Graph, weights: Weights) -> str:
    """The tokens, `(1, n_tokens, width)`, that enter the first block."""
    values = "frames"
    for name, stride in ("conv1", 1), ("conv2", 2):
        values = graph.add("Conv", values, *Layer.named(weights, name), pads=[1, 1], strides=[stride])
        values = graph.add("Gelu", values, domain=CONTRIB)
    n_tokens = graph.add("Shape", values, start=2)
    positions = graph.add("Slice", weights["embed_positions.weight"], np.zeros(1, np.int64), n_tokens)
    return graph.add("Add", graph.add("Transpose", values, perm=[0, 2, 1]), positions)


def _block(weights: Weights, prefix: str) -> Block:
    keys = weights[f"{prefix}self_attn.k_proj.weight"]
    return Block(
        attention_norm=Layer.named(weights, f"{prefix}self_attn_layer_norm"),
        query=Layer.named(weights, f"{prefix}self_attn.q_proj"),
        key=Layer(keys, np.zeros(len(keys))),
        value=Layer.named(weights, f"{prefix}self_attn.v_proj"),
        attention_output=Layer.named(weights, f"{prefix}self_attn.out_proj"),
        mlp_norm=Layer.named(weights, f"{prefix}final_layer_norm"),
        mlp_input=Layer.named(weights, f"{prefix}fc1"),
        mlp_output=Layer.named(weights, f"{prefix}fc2"),
    )
