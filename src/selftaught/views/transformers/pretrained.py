"""Features from a Hugging Face image model."""

from pathlib import Path
from typing import Any, Self

import numpy as np
from PIL import Image

from selftaught.base.errors import InputError, MissingFile
from selftaught.base.images import check_image_shape, match_channels
from selftaught.base.rows import Array, Rows, flat, map_rows, read_rows
from selftaught.base.saving import INPUT_FIELDS, saved
from selftaught.base.validation import check_count, check_samples
from selftaught.sparse.encoder import Transformer
from selftaught.views.transformers.hub_model import load_network, named_folder, read_preprocessing, require_pytorch

BYTE_RANGE_ABOVE = 1.5  # an image with a brighter pixel is taken to be in 0-255


@saved(
    "PretrainedFeatures",
    *INPUT_FIELDS,
    *("source_", "revision_", "pooling_", "n_components_"),
    *("input_size_", "interpolation_", "channel_order_", "normalization_", "byte_range_above_"),
    unsaved_settings=("download", "device"),  # whoever opens the file has not asked for a download
)
class PretrainedFeatures(Transformer):
    """The pooled output of a pretrained vision model, for ordinary colour photos.

    It needs the `pretrained` extra, and a model from timm also needs `timm`. Images, `(n, h, w)` or
    `(n, h, w, 3)` with values in 0-1 or 0-255, become rows of the model's width.

    The size, interpolation, channel order and normalisation are those of the model's own image
    processor. The whole image is resized, and none of it is cropped. The features are the model's
    class token, or else its pooler's output, or else the mean of its last layer.

    Only safetensors weights are read, and no code from the model's repository runs. A saved model
    holds the name, the revision and the preprocessing, but not the weights.

    Args:
        model: A name on huggingface.co, or a folder.
        revision: A branch, tag or commit of a named model. `fit` notes the commit, and keeps to it.
        download: Allow a download. Otherwise no request is made, and the model must be in the
            folder or the local cache.
        image_size: The side that images are resized to. None takes the model's own size.
        device: A PyTorch device. None takes a GPU if there is one.
        image_shape: The shape of one image, if `X` holds flat rows.

    Attributes:
        input_size_: The `(height, width)` that the network sees.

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
        """Load the model, and note its preprocessing and the images' shape. Nothing is learned."""
        check_count("image_size", self.image_size, optional=True)
        X = check_samples(self, X, reset=True)
        check_image_shape(self.sample_shape_, "PretrainedFeatures")
        require_pytorch()
        if Path(self.model).is_dir():
            folder = Path(self.model).resolve()
            self.source_ = str(folder)
            self.revision_ = None
        else:
            self.source_ = str(self.model)
            folder = named_folder(self.source_, self.revision, self.download)
            self.revision_ = folder.name
        network = load_network(folder, self.device)

        wanted = read_preprocessing(folder)
        self.input_size_ = wanted.size if self.image_size is None else (int(self.image_size), int(self.image_size))
        self.interpolation_ = wanted.interpolation
        self.channel_order_ = wanted.channel_order
        self.normalization_ = (wanted.mean, wanted.deviation)
        self.byte_range_above_ = BYTE_RANGE_ABOVE

        first_image = read_rows(X, slice(1)).reshape(1, *self.sample_shape_)
        pixels = self._preprocess(first_image)
        self.pooling_ = network.choose_pooling(pixels)
        self.n_components_ = network.features(pixels, self.pooling_).shape[1]
        return self

    def transform(self, X: Any) -> Rows:
        """Features, `(n_samples, width)`. A Dask array gives a lazy result."""
        X = check_samples(self, X, reset=False)
        return map_rows(self._as_now(X)._map_block, X, 1, block_rows=32, description="Encoding")

    def _map(self, X: Array) -> Array:
        require_pytorch()
        network = load_network(self._fitted_folder(), self.device)
        return network.features(self._preprocess(X), self.pooling_)

    def _fitted_folder(self) -> Path:
        for place in Path(self.source_), Path(self.model):  # the second serves if the folder has moved
            if place.is_dir():
                return place.resolve()
        if self.revision_ is None:
            raise MissingFile(f"The pretrained model's folder, {self.source_}, is gone. Put it back, or fit again.")
        return named_folder(self.source_, self.revision_, self.download)

    def _preprocess(self, X: Array) -> Array:
        """Images as the network takes them, `(n, height, width, 3)`."""
        if X.min() < 0 or X.max() > 255:
            raise InputError(f"Pixels must lie in 0-1 or 0-255, but they run from {X.min():g} to {X.max():g}.")
        in_bytes = flat(X).max(axis=1) > self.byte_range_above_
        white = np.where(in_bytes, 255, 1).astype(np.float32)
        images = match_channels(X.astype(np.float32), (*self.input_size_, 3)) / white[:, None, None, None]
        images = _resize(images, self.input_size_, self.interpolation_)
        mean, deviation = self.normalization_
        return (images[..., list(self.channel_order_)] - mean) / deviation

    @property
    def _n_features_out(self) -> int:
        return self.n_components_


def _resize(images: Array, size: tuple[int, int], interpolation: str) -> Array:
    """Pillow's filters, one channel at a time, so that nothing is rounded to bytes."""
    height, width = size
    if images.shape[1:3] == (height, width):
        return images
    resample = Image.Resampling[interpolation.upper()]
    resized = np.empty((len(images), height, width, 3), np.float32)
    for image, target in zip(images, resized):
        for channel in range(3):
            plane = Image.fromarray(np.ascontiguousarray(image[..., channel]))
            target[..., channel] = np.asarray(plane.resize((width, height), resample))
        np.clip(target, 0, max(1, image.max()), out=target)  # cubic filters overshoot at sharp edges
    return resized
