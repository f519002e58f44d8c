"""An export that comes back as DATA."""

import warnings
from dataclasses import replace

import numpy as np

from selftaught.io.contents import Contents
from selftaught.io.export_folder import read_manifest
from selftaught.workflow.reading import DataOptions


def with_exported_labels(options: DataOptions, contents: Contents) -> Contents:
    """Folders give the classes that they stand for, and the user is told if a model's guesses are among them."""
    if options.labels is not None:
        return contents
    path = options.path
    holds_files = path.is_dir() or path.suffix.lower() == ".zip"
    manifest = read_manifest(path if holds_files else path.parent)
    if manifest is None or not (holds_files or path.name in manifest.files):
        return contents
    if manifest.n_guesses:
        warnings.warn(
            f"{path} is an export, and {manifest.n_guesses:,} of its labels are a model's guesses (see its "
            "metadata.csv). They are taken as given labels here, errors and all. To use only labels that a person "
            "gave, pass those with --labels.",
            stacklevel=2,
        )
    labels = [manifest.classes.get(label, label) for label in contents.labels.tolist()]
    return replace(contents, labels=np.array(labels, object))
