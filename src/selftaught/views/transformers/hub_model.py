"""A Hugging Face model's files; and for one of images, the pixels that it wants and its network.

Transformers is only ever given a local folder, since it may make a request even with `local_files_only`.
"""

import inspect
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from selftaught.base.errors import InputError, MissingExtra, MissingFile, missing_extra
from selftaught.base.rows import Array, flat

WEIGHTS = "model.safetensors"
SHARD_INDEX = "model.safetensors.index.json"
NEEDED_FILES = ["config.json", "*processor_config.json", WEIGHTS, SHARD_INDEX, "model-*.safetensors"]
VOCABULARY_FILES = ["tokenizer.json", "vocab.txt", "vocab.json", "spiece.model", "sentencepiece.bpe.model"]
NEEDED_FILES += [*VOCABULARY_FILES, "merges.txt", "tokenizer_config.json", "special_tokens_map.json"]
NEEDED_FILES += ["added_tokens.json", "sentence_bert_config.json", "1_Pooling/config.json"]


def require_pytorch() -> None:
    try:
        import torch
        import transformers  # noqa: F401
    except ImportError as error:
        raise missing_extra("pretrained", "Pretrained features need PyTorch and Transformers") from error
    # On macOS, PyTorch and scikit-learn each bring an OpenMP, and the threads of one crash in another.
    if sys.platform == "darwin":
        torch.set_num_threads(1)


def named_folder(name: str, revision: str | None, download: bool) -> Path:
    """The folder of a named model, whose own name is the commit. Without `download`, only the disk is read."""
    from huggingface_hub import try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError
    from huggingface_hub.utils import validate_repo_id

    try:
        validate_repo_id(name)
    except HFValidationError:
        raise MissingFile(f"The model {name!r} is neither a folder nor a name such as 'owner/model'.") from None
    config = try_to_load_from_cache(name, "config.json", revision=revision)
    cached = Path(config).parent if isinstance(config, str) and _has_weights(Path(config).parent) else None
    # Unlike a branch, a commit cannot have moved on.
    is_final = cached is not None and cached.name == revision and _describes_inputs(cached)
    if download and not is_final:
        return _download(name, revision)
    if cached is None:
        at_revision = f" at revision {revision}" if revision else ""
        raise InputError(
            f"The model {name!r} is not a folder, and the local cache lacks its safetensors weights{at_revision}. "
            "Allow a download (download=True or --download), or give a folder that holds it."
        )
    return cached


def _download(name: str, revision: str | None) -> Path:
    from huggingface_hub import errors, hf_hub_download, snapshot_download

    try:
        # The commit is taken from a file, since a mirror's listing of a branch may name one that it does not hold.
        commit = Path(hf_hub_download(name, "config.json", revision=revision)).parent.name
        return Path(snapshot_download(name, revision=commit, allow_patterns=NEEDED_FILES))
    except Exception as error:  # its HTTP library's errors come through too
        if isinstance(error, errors.GatedRepoError):
            cause = "it is gated. Accept its terms on huggingface.co, and set HF_TOKEN."
        elif isinstance(error, errors.RepositoryNotFoundError):
            cause = "there is no such model, or it is private. Check the name, or set HF_TOKEN."
        elif isinstance(error, errors.RevisionNotFoundError):
            cause = f"it has no revision {revision!r}."
        elif isinstance(error.__cause__, errors.HfHubHTTPError):
            cause = f"the server refused. {_summary(error.__cause__)}"
        elif isinstance(error.__cause__, errors.OfflineModeIsEnabled):
            cause = "HF_HUB_OFFLINE is set. Unset it, or give a folder that holds the model."
        elif isinstance(error, errors.LocalEntryNotFoundError):
            cause = "the server cannot be reached. Check the connection, or give a folder that holds the model."
        else:
            cause = _summary(error)
        raise InputError(f"Cannot download the model {name!r}: {cause}") from error


def _describes_inputs(folder: Path) -> bool:
    """Another program may have fetched the weights alone."""
    has_settings = any(folder.glob("*processor_config.json")) or (folder / "tokenizer_config.json").is_file()
    return has_settings or "pretrained_cfg" in read_json(folder / "config.json")


def _has_weights(folder: Path) -> bool:
    if (folder / WEIGHTS).is_file():
        return True
    if not (folder / SHARD_INDEX).is_file():
        return False
    shards = read_json(folder / SHARD_INDEX).get("weight_map", {}).values()
    return all((folder / shard).is_file() for shard in set(shards))


def read_json(path: Path) -> dict[str, Any]:
    with explained(f"Cannot read {path}"):
        return dict(json.loads(path.read_bytes()))


def _summary(error: BaseException) -> str:
    return " ".join(str(error).split())[:300] or type(error).__name__


@contextmanager
def explained(failure: str) -> Iterator[None]:
    """Pass on the library's own reason. It raises errors of many types for a model that it cannot use."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except ImportError as error:
        raise MissingExtra(f"{failure}, as it needs another package: {_summary(error)}") from error
    except Exception as error:
        raise InputError(f"{failure}: {_summary(error)}") from error


class Preprocessing(NamedTuple):
    """The network takes `(pixels[..., channel_order] - mean) / deviation`, for RGB pixels in 0-1."""

    size: tuple[int, int]
    interpolation: str  # the name of one of Pillow's filters
    channel_order: tuple[int, ...]
    mean: Array
    deviation: Array


def read_preprocessing(folder: Path) -> Preprocessing:
    config = read_json(folder / "config.json")
    with explained(f"Cannot tell what input the model in {folder} wants"):
        if "pretrained_cfg" in config:
            return _timm_preprocessing(config["pretrained_cfg"])
        settings = processor_settings(folder)
        observed = _observe_processor(folder)
        if "size" in settings or "crop_size" in settings or "image_size" not in config:
            return observed
        # The processor has only its class's default size, which need not be this model's.
        return observed._replace(size=_as_pair(config["image_size"]))


def processor_settings(folder: Path) -> dict[str, Any]:
    from transformers import ImageProcessingMixin

    if not any(folder.glob("*processor_config.json")):
        raise MissingFile(f"{folder} has no preprocessor_config.json, which tells what images an image model takes.")
    with explained(f"Cannot read the image processor's settings in {folder}"):
        return ImageProcessingMixin.get_image_processor_dict(str(folder), local_files_only=True)[0]


def _timm_preprocessing(settings: dict[str, Any]) -> Preprocessing:
    _, height, width = settings["input_size"]
    return Preprocessing(
        size=(height, width),
        interpolation=settings.get("interpolation", "bicubic"),
        channel_order=(0, 1, 2),
        mean=np.array(settings["mean"], np.float32),
        deviation=np.array(settings["std"], np.float32),
    )


def _observe_processor(folder: Path) -> Preprocessing:
    """See what the model's own processor makes of plain colours, as its settings mean different things by class."""
    from transformers import AutoImageProcessor

    processor = AutoImageProcessor.from_pretrained(str(folder), local_files_only=True, trust_remote_code=False)
    swatches = [Image.new("RGB", (224, 224), colour) for colour in ("#000", "#f00", "#0f0", "#00f")]
    pixels = processor(images=swatches, return_tensors="pt")["pixel_values"].double().numpy()
    if pixels.ndim != 4 or pixels.shape[1] != 3:
        raise InputError(f"The model in {folder} does not take plain colour images, but shape {pixels.shape[1:]}.")
    height, width = pixels.shape[2:]
    centres = pixels[:, :, height // 2, width // 2]  # clear of any padding
    black = centres[0]
    gains = centres[1:] - black  # from each primary colour to each of the network's channels
    deviation = 1 / gains.max(axis=0)
    resample = getattr(processor, "resample", None)
    return Preprocessing(
        size=(height, width),
        interpolation="bilinear" if resample is None else Image.Resampling(resample).name.lower(),
        channel_order=tuple(gains.argmax(axis=0).tolist()),
        mean=(-black * deviation).astype(np.float32),
        deviation=deviation.astype(np.float32),
    )


def _as_pair(size: Any) -> tuple[int, int]:
    return (size, size) if isinstance(size, int) else (size[0], size[1])


class Network:
    """The image half of a model, in float32. Pixels are `(n, h, w, 3)`, and already normalised."""

    def __init__(self, folder: Path, device: str | None) -> None:
        self.folder = folder
        model, missing_names = load_model(folder)
        self.module = getattr(model, "vision_model", model)
        self.arguments = inspect.signature(self.module.forward).parameters
        if "pixel_values" not in self.arguments:
            raise InputError(f"The model in {folder} is a {type(model).__name__}, which does not take images.")

        untrained = untrained_weights(model, self.module, missing_names)
        self.has_trained_pooler = not any("pooler" in name for name in untrained)
        needed = [name for name in untrained if "pooler" not in name and "mask_token" not in name]
        if needed:
            raise InputError(f"The model in {folder} lacks weights, such as {needed[0]}: its features would be random.")

        self.config = self.module.config
        if self.config.model_type == "vit_mae":  # or it hides most of each image, at random
            self.config.mask_ratio = 0.0
        self.device = move_to_device(self.module, device)

    def choose_pooling(self, pixels: Array) -> str:
        """How this model sums up an image: "class token", "pooler" or "mean"."""
        output = self.run(pixels)
        # ViT's pooler is often untrained. A mean-pooled BEiT has a class token, but did not learn to use it.
        if self.has_class_token(output) and not getattr(self.config, "use_mean_pooling", False):
            return "class token"
        if getattr(output, "pooler_output", None) is not None and self.has_trained_pooler:
            return "pooler"
        return "mean"

    def features(self, pixels: Array, pooling: str) -> Array:
        output = self.run(pixels)
        states = output.last_hidden_state
        if pooling == "class token":
            pooled = states[:, 0]
        elif pooling == "pooler":
            pooled = output.pooler_output
        elif states.ndim == 3:
            pooled = states.mean(dim=1)  # over tokens
        else:
            pooled = states.mean(dim=(2, 3))  # over a map's rows and columns
        return flat(pooled.cpu().numpy())

    def has_class_token(self, output: Any) -> bool:
        embeddings = getattr(self.module, "embeddings", None)
        return output.last_hidden_state.ndim == 3 and hasattr(embeddings, "cls_token")

    def run(self, pixels: Array) -> Any:
        import torch

        n_images, height, width, _ = pixels.shape
        inputs = {"pixel_values": torch.from_numpy(pixels).permute(0, 3, 1, 2).to(self.device)}
        trained_size = getattr(self.config, "image_size", None) or (height, width)
        if "interpolate_pos_encoding" in self.arguments and _as_pair(trained_size) != (height, width):
            inputs["interpolate_pos_encoding"] = True
        if self.config.model_type == "vit_mae":  # it sorts the patches by noise, even when it hides none
            patch_height, patch_width = _as_pair(self.config.patch_size)
            n_patches = (height // patch_height) * (width // patch_width)
            inputs["noise"] = torch.arange(n_patches, device=self.device).expand(n_images, -1)
        with explained(f"The model in {self.folder} failed on images of {height}x{width}"), torch.inference_mode():
            return self.module(**inputs)


def load_network(folder: Path, device: str | None) -> Network:
    """The last network is kept in memory, until its files change."""
    return _kept_network(folder, device, weights_version(folder))


def weights_version(folder: Path) -> tuple[int, ...]:
    if not (folder / "config.json").is_file():
        raise MissingFile(f"{folder} has no config.json, so it does not hold a Hugging Face model.")
    if not _has_weights(folder):
        raise MissingFile(f"{folder} lacks {WEIGHTS} or a part of it. Weights in other formats are not read.")
    files = sorted([folder / "config.json", *folder.glob("*.safetensors")])
    return tuple(file.stat().st_mtime_ns for file in files)


def load_model(folder: Path) -> tuple[Any, Any]:
    """The model, and the names of the weights that its file lacks."""
    from transformers import AutoModel

    with explained(f"Cannot load the model in {folder}"):
        model, report = AutoModel.from_pretrained(
            str(folder), local_files_only=True, use_safetensors=True, trust_remote_code=False, output_loading_info=True
        )
    return model, report["missing_keys"]


def untrained_weights(model: Any, part: Any, missing_names: Any) -> list[str]:
    used = {id(weight) for weight in part.parameters()}
    return [name for name, weight in model.named_parameters() if name in missing_names and id(weight) in used]


def move_to_device(module: Any, device: str | None) -> str:
    device = device or _best_device()
    with explained(f"Cannot use the device {device!r}"):
        module.float().to(device).eval()
    return device


@lru_cache(maxsize=1)
def _kept_network(folder: Path, device: str | None, modified: tuple[int, ...]) -> Network:
    return Network(folder, device)


def _best_device() -> str:
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"
