"""Features from a Hugging Face image model."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from selftaught.base.errors import InputError, missing_extra
from selftaught.base.images import check_image_shape, match_channels, resize, size_within
from selftaught.base.rows import Array, Rows, flat, map_rows, read_rows
from selftaught.base.validation import check_count, check_samples
from selftaught.features.encoder import Transformer


class PretrainedFeatures(Transformer):
    """The pooled output of a pretrained vision model, for ordinary colour photos.

    It needs the `pretrained` extra. Images, `(n, h, w)` or `(n, h, w, 3)` with values in 0-1 or
    0-255, become rows of the model's width. Only safetensors weights are read, and no code from
    the model's repository runs. A saved model holds the name and the revision, not the weights.

    Args:
        model: A name on huggingface.co, or a folder.
        revision: A branch, tag or commit of a named model. `fit` notes the commit, and keeps to it.
        download: Allow a download. Otherwise the model must be in the folder or the local cache.
        image_size: The side that images are resized to. None takes the model's own, or for a
            model that takes any size, 3.5 times the images' side, between 112 and 224.
        device: A PyTorch device. None takes a GPU if there is one.
        image_shape: The shape of one image, if `X` holds flat rows.

    Examples:
        >>> from selftaught import FewLabelClassifier
        >>> classifier = FewLabelClassifier(PretrainedFeatures("facebook/dinov2-small", download=True))
    """

    n_jobs = 1  # PyTorch has its own threads

    def __init__(
        self,
        model: str = "facebook/dinov2-small",
        *,
        revision: str | None = None,
        download: bool = False,
        image_size: int | None = None,
        device: str | None = None,
        image_shape: tuple[int, ...] | None = None,
    ) -> None:
        self.model = model
        self.revision = revision
        self.download = download
        self.image_size = image_size
        self.device = device
        self.image_shape = image_shape

    def fit(self, X: Any, y: Any = None) -> Self:
        """Load the model and note the images' shape. Nothing is learned."""
        check_count("image_size", self.image_size, optional=True)
        X = check_samples(self, X, reset=True)
        check_image_shape(self.sample_shape_, "PretrainedFeatures")
        self.source_ = str(Path(self.model).resolve() if Path(self.model).is_dir() else self.model)
        self.revision_ = _commit(self.source_, self.revision, self.download)
        config = _load(self.source_, self.revision_, self.download, self.device)[0].config
        fitting = max(size_within(tuple(round(3.5 * side) for side in self.sample_shape_[:2]), 112, 224))
        any_size = config.model_type.startswith("dinov2") or not hasattr(config, "image_size")
        self.image_size_ = int(self.image_size or (fitting if any_size else config.image_size))
        self.n_components_ = self._map_block(read_rows(X, slice(1))).shape[1]
        return self

    def transform(self, X: Any) -> Rows:
        """Features, `(n_samples, width)`. A Dask array gives a lazy result."""
        X = check_samples(self, X, reset=False)
        return map_rows(self._map_block, X, 1, block_rows=32, description="Encoding")

    def _map(self, X: Array) -> Array:
        source = self.source_ if Path(self.source_).exists() else str(self.model)  # a folder may have moved
        network, mean, deviation = _load(source, self.revision_, self.download, self.device)
        import torch

        if X.min() < 0 or X.max() > 255:
            raise InputError(f"Pixels must lie in 0-1 or 0-255, but they run from {X.min():g} to {X.max():g}.")
        full = np.where(flat(X).max(axis=1) > 1.5, 255, 1).astype(np.float32)[:, None, None, None]
        shape = (self.image_size_, self.image_size_, 3)
        pixels = (resize(match_channels(X.astype(np.float32), shape), shape) / full - mean) / deviation
        with torch.inference_mode():
            output = network(pixel_values=torch.from_numpy(pixels).permute(0, 3, 1, 2).to(network.device))
        # ViT's pooler is often untrained, so a sequence is summed up by its class token.
        states = output.last_hidden_state
        has_class_token = states.ndim == 3 and hasattr(getattr(network, "embeddings", None), "cls_token")
        pooled = states[:, 0] if has_class_token else output.pooler_output
        return flat(pooled.float().cpu().numpy())

    @property
    def _n_features_out(self) -> int:
        return self.n_components_


@contextmanager
def _explained(name: str, download: bool) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise missing_extra("pretrained", "Pretrained features need PyTorch and Transformers") from error
    except OSError as error:
        mend = "Check the name and the connection" if download else "Allow a download (download=True or --download)"
        raise InputError(f"Cannot load the model {name!r}. {mend}, or give a folder that holds it.") from error


def _commit(name: str, revision: str | None, download: bool) -> str | None:
    """What the revision stands for today. A folder has none."""
    with _explained(name, download):
        import torch  # noqa: F401
        from transformers.utils import cached_file

        config = cached_file(name, "config.json", revision=revision, local_files_only=not download)
    return None if Path(name).is_dir() else Path(config).parent.name


@lru_cache(maxsize=1)
def _load(name: str, revision: str | None, download: bool, device: str | None) -> tuple[Any, Array, Array]:
    """The network, and the mean and deviation by which it wants pixels normalised."""
    with _explained(name, download):
        import torch
        from transformers import AutoModel, ImageProcessingMixin

        options = {"revision": revision, "local_files_only": not download}
        network = AutoModel.from_pretrained(name, use_safetensors=True, trust_remote_code=False, **options)
        settings, _ = ImageProcessingMixin.get_image_processor_dict(name, **options)
    if device is None:
        device = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    mean, deviation = (np.array(settings.get(key, 0.5), np.float32) for key in ("image_mean", "image_std"))
    return getattr(network, "vision_model", network).to(device).eval(), mean, deviation
