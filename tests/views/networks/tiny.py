"""A network of the default one's build, but tiny and with random weights, laid out as the hub's cache would hold it."""

import hashlib

import numpy as np
from safetensors.numpy import save_file

WIDTH, N_LAYERS = 64, 2


def random_weights():
    rng = np.random.default_rng(0)

    def layer(name, *shape):
        matrix = rng.normal(0, np.prod(shape[1:]) ** -0.5, shape) if len(shape) > 1 else rng.normal(1, 0.1, shape)
        return {f"{name}.weight": matrix, f"{name}.bias": rng.normal(0, 0.1, shape[0])}

    weights = layer("embeddings.patch_embeddings.projection", WIDTH, 3, 14, 14) | layer("layernorm", WIDTH)
    weights["embeddings.cls_token"] = rng.normal(size=(1, 1, WIDTH))
    weights["embeddings.position_embeddings"] = rng.normal(size=(1, 1 + 16**2, WIDTH))
    for number in range(N_LAYERS):
        block = layer("norm1", WIDTH) | layer("norm2", WIDTH)
        block |= layer("mlp.fc1", 4 * WIDTH, WIDTH) | layer("mlp.fc2", WIDTH, 4 * WIDTH)
        for part in "attention.query", "attention.key", "attention.value", "output.dense":
            block |= layer(f"attention.{part}", WIDTH, WIDTH)
        block |= {f"layer_scale{half}.lambda1": rng.uniform(0.5, 1, WIDTH) for half in (1, 2)}
        weights |= {f"encoder.layer.{number}.{name}": value for name, value in block.items()}
    return {name: value.astype(np.float32) for name, value in weights.items()}


def place_in_cache(cache, spec, name):
    path = cache / f"models--{spec.repository.replace('/', '--')}" / "snapshots" / spec.commit / name
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def publish(folder, like):
    """Write the weights into `folder`, and describe them as `like` describes the real ones."""
    save_file(random_weights(), folder / "model.safetensors")
    checksum = hashlib.sha256((folder / "model.safetensors").read_bytes()).hexdigest()
    return like._replace(checksums=(("model.safetensors", checksum),))
