"""DATA as it is given. Its container is opened once, and each kind is asked whether the samples in it are its own."""

import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from xxhash import xxh3_128_hexdigest

from selftaught.base.errors import InputError, MissingFile, warn_of
from selftaught.base.rows import Array
from selftaught.data.dataset import Dataset
from selftaught.data.export.folder import read_manifest
from selftaught.data.export.originals import FolderFiles, Originals, TableRows
from selftaught.data.files.arrays import check_samples_array, is_array_file, read_array
from selftaught.data.files.cells import TABLE_ENDINGS
from selftaught.data.files.class_folders import find_classes
from selftaught.data.files.folders import Files, open_folder
from selftaught.data.files.in_memory import files_among
from selftaught.data.files.tables import Table, read_table, table_of
from selftaught.data.kind import all_kinds
from selftaught.data.labels.reading import check_label_vector, check_twins, warn_if_not_classes
from selftaught.data.samples import Samples
from selftaught.data.tables.records import RecordSamples, read_records
from selftaught.data.tables.schema import Schema
from selftaught.storage.cache import Cache
from selftaught.storage.feature_store import FeatureStore
from selftaught.storage.safe_writes import hidden_by

DEFAULT_SIDE, NETWORK_SIDE = 64, 224


@dataclass(frozen=True, eq=False)
class Source:
    """Of `files`, `table` and `array`, one holds DATA and the others are None."""

    data: Any  # a path; or an array, a DataFrame, or a list of texts, paths or PIL images
    exclude: Sequence[str] = ()
    max_side: int | None = None  # of images; None reduces image files to `default_side`, and leaves arrays be
    text_column: str | None = None
    default_side: int = DEFAULT_SIDE
    handy_side: int | None = None  # of the pixels that are kept once decoded, if less than the samples' own
    cache: Cache | None = None
    # What a fitted model settles:
    shape: tuple[int, ...] | None = None
    scale: tuple[float, float] | None = None  # its black and white, for image files whose type names neither
    schema: Schema | None = None  # of texts or of a mixed table
    numbers: list[str] | None = None  # the columns of a table of numbers; empty if it knows no names

    @property
    def path(self) -> Path | None:
        return Path(self.data) if isinstance(self.data, str | os.PathLike) else None

    @property
    def title(self) -> str:
        return "the data" if self.path is None else str(self.path)

    @cached_property
    def store(self) -> FeatureStore:
        return FeatureStore(self.cache)

    @cached_property
    def files(self) -> Files | None:
        if (path := self.path) is None:
            return files_among(self.data)
        return open_folder(path, self.exclude) if path.is_dir() or path.suffix.lower() == ".zip" else None

    @cached_property
    def table(self) -> Table | None:
        if self.files is not None:
            return None
        if self.path is None:
            return table_of(self.data)
        return read_table(self.path) if self.path.suffix.lower() in TABLE_ENDINGS else None

    @cached_property
    def records(self) -> RecordSamples | None:
        """The table, with each column read as what it holds; unless a model takes it as numbers alone."""
        if self.table is None or self.numbers is not None:
            return None
        return read_records(self.table.sheet, self.schema, self.text_column, self.store)

    @property
    def array(self) -> Array | None:
        return self._array_and_labels[0]

    def files_ending_in(self, endings: frozenset[str]) -> Files | None:
        return self.files and self.files.ending_in(endings)

    def dataset_of_files(self, files: Files, samples: Samples, unreadable: dict[str, str]) -> Dataset:
        """The samples are those of the files that can be read. An export copies them."""
        warn_of(f"{samples.kind.title.capitalize()} that cannot be read", [f"{a} ({b})" for a, b in unreadable.items()])
        ids = [name for name in files.ids if name not in unreadable]
        return Dataset(
            samples,
            ids if files.has_own_names else _row_numbers(ids),
            partial(_labels_from_folders, self.path, files, ids),
            partial(FolderFiles, files, ids),
            self.path,
            ids_last=files.has_own_names,
            hidden=files.hidden,
            unreadable=unreadable,
            ignored=files.ignored,
        )

    def dataset_of_table(self, table: Table, samples: Samples, **more: Any) -> Dataset:
        """An export has the table's own cells."""

        def own_labels() -> Array:
            if self.schema is None and self.numbers is None:
                warn_if_not_classes(self.title, table.labels)
            return np.array(table.labels, object)

        ids = table.ids or _row_numbers(table.labels)
        dataset = self._dataset(samples, ids, own_labels, lambda link: TableRows(*table.cells(), ids))
        digest = xxh3_128_hexdigest(self.path.read_bytes()) if self.path else ""
        return replace(dataset, ids_last=table.ids is not None, file_digest=digest, **more)

    def dataset_of_array(self, samples: Samples, originals: Callable[[], Originals]) -> Dataset:
        given, n_rows = self._array_and_labels[1], len(samples)
        labels = np.full(n_rows, None) if given is None else check_label_vector(self.title, given, n_rows)
        return self._dataset(samples, _row_numbers(samples), labels.copy, lambda link: originals())

    def _dataset(self, *parts: Any) -> Dataset:
        return replace(Dataset(*parts), path=self.path, hidden=hidden_by(self.path.stat()) if self.path else 0)

    @cached_property
    def _array_and_labels(self) -> tuple[Array | None, Array | None]:
        if self.files is not None or self.table is not None or not (self.path is None or is_array_file(self.path)):
            return None, None
        try:
            stored, labels = read_array(self.path) if self.path else (np.asarray(self.data), None)
        except InputError:
            raise
        except ValueError:
            raise InputError("The samples differ in shape. Give images of any sizes as PIL images or paths.") from None
        return check_samples_array(self.title, stored), labels


def open_dataset(source: Source) -> Dataset:
    if source.path is not None and not source.path.exists():
        raise MissingFile(f"{source.path} does not exist.")
    for kind in all_kinds():
        if kind.is_in_files and (dataset := kind.read(source)) is not None:
            return dataset
    in_files = " or ".join(kind.title for kind in all_kinds() if kind.endings)
    if source.files is not None:
        but = " that are not excluded" if source.exclude else ""
        raise InputError(f"{source.title} holds no {in_files}{but}, such as .png, .jpg or .txt files.")
    raise InputError(
        f"Cannot tell what {source.title} is. Give a folder or zip of {in_files}, .npy, .npz, IDX, "
        "CSV, TSV, xlsx, JSON Lines (.jsonl) or Parquet."
    )


def _labels_from_folders(path: Path | None, files: Files, readable: list[str]) -> Array:
    if path is None:
        return np.full(len(readable), None)
    manifest = read_manifest(path)  # an export's folders are classes, whatever their names
    classes, splits = find_classes(files.ids, is_zip=not path.is_dir(), may_be_split=manifest is None)
    if splits:
        warnings.warn(
            f"The folders {', '.join(splits)} are taken for splits, not classes, and all are read. "
            f"To hold one out, give another alone as DATA, or add --exclude {splits[0]}.",
            stacklevel=4,
        )
    check_twins(path, [("a folder", name) for name in dict.fromkeys(classes) if name])
    class_of = dict(zip(files.ids, classes))
    labels = [class_of[name] for name in readable]
    if lost := set(classes) - {None, *labels}:
        warnings.warn(
            f"Classes left out, since none of their files can be read: {sorted(map(str, lost))}.", stacklevel=4
        )
    return np.array(labels, object)


def _row_numbers(samples: Any) -> list[str]:
    return list(map(str, range(len(samples))))
