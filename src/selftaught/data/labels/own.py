"""The labels that DATA brings with it, which may be those of an export."""

import warnings

from selftaught.data.dataset import Dataset
from selftaught.data.export.folder import Manifest, read_manifest
from selftaught.data.labels.reading import labels_as_text


def own_labels(dataset: Dataset) -> dict[int, str]:
    """By row. An export's folders give the classes that they stand for, and any guesses among them are remarked."""
    labels = {row: label for row, label in enumerate(labels_as_text(dataset.own_labels()).tolist()) if label}
    if (path := dataset.path) is None:
        return labels
    holds_files = path.is_dir() or path.suffix.lower() == ".zip"
    manifest = read_manifest(path if holds_files else path.parent)
    if manifest is None and path.is_dir() and (parts := list(filter(None, map(read_manifest, path.glob("t*"))))):
        classes = {folder: name for part in parts for folder, name in part.classes.items()}  # of train and test
        manifest = Manifest(classes=classes, n_guesses=sum(part.n_guesses for part in parts))
    if manifest is None or not (holds_files or path.name in manifest.files):
        return labels
    if manifest.n_guesses:
        warnings.warn(
            f"{path} is an export, and {manifest.n_guesses:,} of its labels are a model's guesses (see its "
            "metadata.csv). They are taken as given labels here, errors and all. To use only labels that a person "
            "gave, pass those with --labels.",
            stacklevel=2,
        )
    return {row: manifest.classes.get(label, label) for row, label in labels.items()}
