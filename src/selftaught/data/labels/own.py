"""The labels that DATA brings with it, which may be those of an export."""

import warnings

from selftaught.data.dataset import Dataset
from selftaught.data.export.folder import read_export
from selftaught.data.labels.reading import labels_as_text


def own_labels(dataset: Dataset) -> dict[int, str]:
    """By row. Any guesses among an export's are remarked."""
    labels = {row: label for row, label in enumerate(labels_as_text(dataset.own_labels()).tolist()) if label}
    if (path := dataset.path) is None:
        return labels
    holds_files = path.is_dir() or path.suffix.lower() == ".zip"
    manifest = read_export(path if holds_files else path.parent)
    if manifest is None or not (holds_files or path.name in manifest.files):
        return labels
    if manifest.n_guesses:
        warnings.warn(
            f"{path} is an export, and {manifest.n_guesses:,} of its labels are a model's guesses (see its "
            "metadata.csv). They are taken as given labels here, errors and all. To use only labels that a person "
            "gave, pass those with --labels.",
            stacklevel=2,
        )
    return labels
