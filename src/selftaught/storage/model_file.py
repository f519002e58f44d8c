"""The model file: an npz of plain arrays with a JSON header."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from selftaught import __version__
from selftaught.base.errors import InputError, MissingFile
from selftaught.storage.archive import read_archive, write_archive
from selftaught.storage.entries import Packer, build, map_entries, unpack
from selftaught.storage.migrations import format_1, format_2
from selftaught.storage.safe_writes import replacing

FORMAT, VERSION = "selftaught model", 3
IN_RUN = "model.npz"
MODEL_MARK = FORMAT.encode()  # the header comes first in the file, uncompressed


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted model as plain arrays, with no pickle. The file appears whole or not at all.

    A model that holds an estimator other than this library's or `PCA` is refused, by name.

    Examples:
        >>> import pathlib, tempfile
        >>> from selftaught import GraphClassifier
        >>> path = pathlib.Path(tempfile.mkdtemp(), "model.npz")
        >>> save(GraphClassifier().fit([[0.0], [0.1], [5.0]], ["low", None, "high"]), path)
        >>> load(path).classes_.tolist()
        ['high', 'low']
    """
    with replacing(Path(path)) as (draft,):
        write_model(model, {}, draft)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model file, or the one in a run folder. Loading never runs code from the file.

    Raises:
        ValueError: If the file is damaged, is not a model, or comes from a newer release.
    """
    return read_model(Path(path))[0]


def write_model(model: Any, metadata: dict[str, Any], path: Path) -> None:
    """`metadata` holds what the commands know beside the model, such as the training data's ids."""
    check_is_fitted(model)
    packer = Packer()
    header = {"format": FORMAT, "version": VERSION, "written_by": __version__}
    text = json.dumps(header | {"model": packer.pack(model), "notes": packer.pack(metadata)}, allow_nan=False)
    write_archive(path, {"header": np.frombuffer(text.encode(), np.uint8)} | packer.arrays)


def read_model(path: Path) -> tuple[Any, dict[str, Any]]:
    path = path / IN_RUN if path.is_dir() else path
    if not path.exists():
        raise MissingFile(f"{path} does not exist. Give a model file, or a run's folder, usually named run.")
    if path.suffix.lower() == ".npy":
        raise InputError(f"{path} is an array, not a model. To sort samples by their own embeddings, give it as DATA.")
    arrays = read_archive(path)
    try:
        header = json.loads(arrays["header"].tobytes())
        version = int(header["version"]) if header["format"] == FORMAT else None
    except (KeyError, ValueError, TypeError, RecursionError):
        version = None
    if version is None:
        raise InputError(f"{path} is not a selftaught model file.")
    if version > VERSION:
        raise InputError(f"{path} is in format {version}, from a newer release. Upgrade selftaught to open it.")
    try:
        model, metadata = unpack(header["model"], arrays), unpack(header["notes"], arrays)
        if version == 1:
            model, metadata = format_1.migrate(model, metadata)
        if version <= 2:
            model, metadata = format_2.migrate(model, metadata)
        model = map_entries(build, model)
        check_is_fitted(model)
    except (LookupError, ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or comes from a newer release ({error!r}).") from None
    return model, metadata
