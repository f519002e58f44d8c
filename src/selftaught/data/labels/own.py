"""The labels that DATA brings with it, which may be those of an export."""

import warnings

from selftaught.data.dataset import Dataset
from selftaught.data.export.folder import read_export
from selftaught.data.files.folders import is_folder_or_zip
from selftaught.data.labels.reading import labels_as_text


def own_labels(dataset: Dataset, *, is_for_proof: bool = False) -> dict[int, str]:
    """By row. Any guesses among an export's are remarked, and a proof must not take them for a person's."""
    labels = {row: label for row, label in enumerate(labels_as_text(dataset.own_labels()).tolist()) if label}
    if (path := dataset.path) is None:
        return labels
    holds_files = is_folder_or_zip(path)
    manifest = read_export(path if holds_files else path.parent)
    if manifest is None or not manifest.n_guesses or not (holds_files or path.name in manifest.files):
        return labels
    fact = (
        f"{path} is an export, and {manifest.n_guesses:,} of its labels are a model's guesses (see its metadata.csv)."
    )
    if not is_for_proof:
        mend = "To use only labels that a person gave, pass those with --labels."
        warnings.warn(f"{fact} They are taken as given labels here, errors and all. {mend}", stacklevel=2)
        return labels
    if not manifest.guesses:  # an earlier release did not note which
        warnings.warn(f"{fact} So none counts here. Pass those that a person gave with --labels.", stacklevel=2)
        return {}
    warnings.warn(f"{fact} They count as unlabelled here, unless you have changed them.", stacklevel=2)
    return {row: label for row, label in labels.items() if not _is_guess(dataset.ids[row], label, manifest.guesses)}


def _is_guess(name: str, label: str, guesses: dict[str, str]) -> bool:
    """In a zip, the export's own folder may come first."""
    return label in (guesses.get(name), guesses.get(name.partition("/")[2]))
