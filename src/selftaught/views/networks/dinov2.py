"""DINOv2-small (Oquab et al. 2024), as an ONNX graph that is built from the official weights."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from selftaught.base.rows import Array
from selftaught.views.networks.hub import NetworkSpec
from selftaught.views.networks.runtime import Graph, load_once, open_session
from selftaught.views.networks.transformer import Architecture, Block, Layer, mix_heads, unscaled_shares

# Saved models hold features that this network gave, so nothing here may change them. Another network is another view.
WEIGHTS = NetworkSpec(
    "facebook/dinov2-small",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    (("model.safetensors", "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"),),
    megabytes=88,
)
IMAGE_SIDE, SMALL_SIDE, PATCH_SIDE, HEAD_WIDTH = 224, 140, 14, 64
N_TOKENS = 1 + (IMAGE_SIDE // PATCH_SIDE) ** 2
N_LANES = 16  # the partial sums of a softmax, as many as AVX-512 keeps
NORM_EPSILON = 1e-6
PIXEL_MEAN = 255 * np.array([0.485, 0.456, 0.406])
PIXEL_DEVIATION = 255 * np.array([0.229, 0.224, 0.225])

Weights = dict[str, Array]


def summarise_image(image: Array, download: bool) -> Array:
    """The class token and the mean patch token, `(2, width)`, of one uint8 image of either side, in colour.

    Activations are rounded on a scale that is taken from the whole input, so a batch would tie its images together.
    """
    (tokens,) = load_once(WEIGHTS, download, _OPENERS[len(image)]).run(None, {"image": np.ascontiguousarray(image)})
    return tokens[0]


def build_model(weights_file: Path, side: int, *, quantize: bool = True) -> bytes:
    from safetensors.numpy import load_file

    weights, graph, grid_side = load_file(weights_file), Graph(), side // PATCH_SIDE
    architecture = Architecture(HEAD_WIDTH, NORM_EPSILON, mix=_mix_heads if side == IMAGE_SIDE else mix_heads)
    tokens = _embed_patches(graph, _under(weights, "embeddings."), grid_side)
    n_layers = sum(name.endswith("norm1.weight") for name in weights)
    for layer in range(n_layers):
        # The first layer must tell faint patches apart, which 8 bits cannot in a line drawing.
        graph.quantize = quantize and layer > 0
        tokens = architecture.add_block(graph, tokens, _block(_under(weights, f"encoder.layer.{layer}.")))
    tokens = architecture.normalize(graph, tokens, Layer.named(weights, "layernorm"))

    pooling = np.zeros((2, 1 + grid_side**2))
    pooling[0, 0] = 1
    pooling[1, 1:] = 1 / grid_side**2
    return graph.serialize("image", np.uint8, graph.add("MatMul", pooling, tokens))


def _open(weights_file: Path, side: int) -> Any:
    return open_session(build_model(weights_file, side))


_OPENERS = {side: partial(_open, side=side) for side in (IMAGE_SIDE, SMALL_SIDE)}


def _under(weights: Weights, prefix: str) -> Weights:
    return {name.removeprefix(prefix): value for name, value in weights.items() if name.startswith(prefix)}


def _embed_patches(graph: Graph, weights: Weights, grid_side: int) -> str:
    """The tokens, `(1, n_tokens, width)`, that enter the first layer."""
    from onnx import TensorProto

    cells = graph.add("Reshape", "image", np.array([grid_side, PATCH_SIDE, grid_side, 3 * PATCH_SIDE], np.int64))
    cells = graph.add("Transpose", cells, perm=[0, 2, 1, 3])
    patches = graph.add("Reshape", cells, np.array([1, grid_side**2, 3 * PATCH_SIDE**2], np.int64))
    patches = graph.add("Cast", patches, to=TensorProto.FLOAT)

    # The pixels' standardisation is folded into the filters.
    filters = weights["patch_embeddings.projection.weight"].transpose(0, 2, 3, 1) / PIXEL_DEVIATION
    bias = weights["patch_embeddings.projection.bias"] - (filters * PIXEL_MEAN).sum(axis=(1, 2, 3))
    positions = weights["position_embeddings"][0]
    tokens = graph.add("MatMul", patches, filters.reshape(len(filters), -1).T)
    tokens = graph.add("Add", tokens, _resize_positions(positions[1:], grid_side) + bias)
    return graph.add("Concat", weights["cls_token"] + positions[0], tokens, axis=1)


def _block(weights: Weights) -> Block:
    return Block(
        attention_norm=Layer.named(weights, "norm1"),
        query=Layer.named(weights, "attention.attention.query"),
        key=Layer.named(weights, "attention.attention.key"),
        value=Layer.named(weights, "attention.attention.value"),
        attention_output=Layer.named(weights, "attention.output.dense").scaled(weights["layer_scale1.lambda1"]),
        mlp_norm=Layer.named(weights, "norm2"),
        mlp_input=Layer.named(weights, "mlp.fc1"),
        mlp_output=Layer.named(weights, "mlp.fc2").scaled(weights["layer_scale2.lambda1"]),
    )


def _mix_heads(graph: Graph, queries: str, keys: str, values: str, n_heads: int, head_width: int) -> str:
    """Attention, from the queries, keys and values, with its sums in a fixed order.

    The runtime's MultiHeadAttention orders them by the processor's vector width and L2 cache, and the 8-bit layers
    magnify a last bit into 0.01 of a probability. This is its order with AVX-512 and 1 MB, which saved models hold.
    """
    shape = np.array([N_TOKENS, -1, head_width], np.int64)
    heads = [graph.add("Reshape", value, shape) for value in (queries, keys, values)]
    queries, keys, values = (graph.add("Transpose", value, perm=[1, 0, 2]) for value in heads)
    parts = []
    for start, stop in (0, N_TOKENS - 1), (N_TOKENS - 1, N_TOKENS):  # it leaves the last query to a kernel for one row
        part = graph.add("Slice", queries, *np.array([[start], [stop], [1]], np.int64))
        shares = unscaled_shares(graph, part, keys, head_width)
        parts.append(graph.add("Div", graph.add("MatMul", shares, values), _sum_in_lanes(graph, shares)))
    mixed = graph.add("Transpose", graph.add("Concat", *parts, axis=1), perm=[1, 0, 2])
    return graph.add("Reshape", mixed, np.array([1, N_TOKENS, -1], np.int64))


def _sum_in_lanes(graph: Graph, shares: str) -> str:
    """Each row's sum: into lanes, then half onto half, then by pairs. A product adds in order at any vector width."""
    for n_terms, n_sums in (N_TOKENS, N_LANES), (N_LANES, N_LANES // 2):
        shares = graph.add("MatMul", shares, np.eye(n_sums)[np.arange(n_terms) % n_sums])
    while n_sums > 1:
        n_sums //= 2
        shares = graph.add("MatMul", shares, np.eye(n_sums).repeat(2, axis=0))
    return shares


def _resize_positions(positions: Array, grid_side: int) -> Array:
    """The embeddings of the grid that the network was trained on, resampled to ours."""
    old_side = math.isqrt(len(positions))
    resampling = _bicubic_matrix(old_side, grid_side)
    grid = positions.reshape(old_side, old_side, -1)
    resized = np.einsum("ai,bj,ijw->abw", resampling, resampling, grid, optimize=True)
    return resized.reshape(grid_side**2, -1)


def _bicubic_matrix(old_side: int, new_side: int) -> Array:
    """Cubic convolution (Keys 1981) with a = -0.75 and repeated edges, as a matrix `(new_side, old_side)`."""
    a = -0.75
    centres = (np.arange(new_side) + 0.5) * old_side / new_side - 0.5
    matrix = np.zeros((new_side, old_side))
    for offset in -1, 0, 1, 2:
        taps = np.floor(centres).astype(int) + offset
        gap = np.abs(centres - taps)
        near = (a + 2) * gap**3 - (a + 3) * gap**2 + 1
        far = a * (gap**3 - 5 * gap**2 + 8 * gap - 4)
        matrix[np.arange(new_side), np.clip(taps, 0, old_side - 1)] += np.where(gap <= 1, near, far)
    return matrix
