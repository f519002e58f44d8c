"""DATA as it is given. Its container is opened once, and each kind is asked whether the samples in it are its own."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from selftaught.base.errors import InputError, MissingFile, warn_of
from selftaught.base.rows import Array
from selftaught.data.dataset import Dataset, digest_of
from selftaught.data.export.folder import Manifest, read_export, read_manifest
from selftaught.data.export.originals import SIDECAR_ENDINGS, FolderFiles, Originals, TableRows
from selftaught.data.files.arrays import check_samples_array, is_array_file, read_array
from selftaught.data.files.cells import TABLE_ENDINGS
from selftaught.data.files.class_folders import find_classes
from selftaught.data.files.folders import Files, ending_of, is_folder_or_zip, list_file, open_folder, stem_of
from selftaught.data.files.in_memory import files_among, list_paths
from selftaught.data.files.mailboxes import MAILBOX, WithMessages
from selftaught.data.files.tables import Table, read_table, table_of
from selftaught.data.kind import Kind, all_kinds, file_endings
from selftaught.data.labels.cells import check_single, find_fillers
from selftaught.data.labels.reading import check_label_vector, check_twins, warn_if_not_classes
from selftaught.data.samples import Samples
from selftaught.data.tables.records import RecordSamples, read_records
from selftaught.data.tables.roles import TableOptions
from selftaught.data.tables.schema import Schema
from selftaught.storage.cache import Cache
from selftaught.storage.feature_store import FeatureStore
from selftaught.storage.safe_writes import hidden_by

DEFAULT_SIDE, NETWORK_SIDE = 64, 224
ABOUT_THE_PILE = ("readme", "license", "licence")


@dataclass(frozen=True, eq=False)
class Source:
    """Of `files`, `table` and `array`, one holds DATA and the others are None; but a table may list files."""

    data: Any  # a path; or an array, a DataFrame, or a list of texts, paths or PIL images
    exclude: Sequence[str] = ()
    max_side: int | None = None  # of images; None reduces image files to `default_side`, and leaves arrays be
    text_column: str | Sequence[str] | None = None
    default_side: int = DEFAULT_SIDE
    handy_side: int | None = None  # of the pixels that are kept once decoded, if less than the samples' own
    cache: Cache | None = None
    options: TableOptions = field(default_factory=TableOptions)
    window: float | None = None  # the seconds into which recordings are cut; 0 leaves them whole, whatever a run did
    # What a fitted model settles:
    kind: str | None = None  # of the files that count, if there are several kinds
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

    @property
    def text_columns(self) -> list[str]:
        names = [self.text_column] if isinstance(self.text_column, str) else self.text_column or ()
        return [name for name in names if name]

    @property
    def is_for_model(self) -> bool:
        return self.schema is not None or self.numbers is not None

    def with_options(self, **changes: Any) -> "Source":
        return replace(self, options=replace(self.options, **changes))

    def beside(self, more: Path) -> "Source":
        """More samples of the same kind, whose ids do not matter."""
        return replace(self, data=more, options=TableOptions(id_column="", run_encoding=self.options.legacy))

    @cached_property
    def store(self) -> FeatureStore:
        return FeatureStore(self.cache)

    @cached_property
    def files(self) -> Files | None:
        if (path := self.path) is None:
            files = files_among(self.data)
        elif is_folder_or_zip(path):
            files = open_folder(path, self.exclude)
        elif path.suffix.lower() in {*file_endings(), MAILBOX} - {*TABLE_ENDINGS}:
            files = Files(self.title, [list_file(path.name, str(path.absolute()), path.stat())])
        else:
            return None
        if files is not None and not self.options.is_plain and MAILBOX in map(ending_of, files.listed):
            files = WithMessages(files)
            files.has_own_names = not (path and path.is_file() and path.suffix.lower() == MAILBOX)
        return files

    @cached_property
    def table(self) -> Table | None:
        if self.files is not None or not (self.path is None or self.path.suffix.lower() in TABLE_ENDINGS):
            return None
        if self.path is None:
            return table_of(self.data, self.options, self.is_for_model)
        return read_table(self.path, self.options, self.is_for_model)

    @property
    def embeddings(self) -> list[str]:
        """The table's columns of them, if those are what is read."""
        if self.table is None or self.schema is not None or self.text_columns:
            return []
        names = self.table.embeddings
        return names if not self.numbers else self.numbers if set(self.numbers) <= set(names) else []

    @cached_property
    def records(self) -> RecordSamples | None:
        """The table, with each column read as what it holds; unless a model takes it as numbers alone."""
        if self.table is None or self.numbers is not None or self.embeddings:
            return None
        return read_records(self.table.sheet, self.schema, self.text_columns, self.store)

    @property
    def array(self) -> Array | None:
        return self._array_and_labels[0]

    def files_ending_in(self, endings: frozenset[str]) -> Files | None:
        """Among files of several kinds, a model takes its own, and otherwise the commonest counts."""
        if self.files is None or (files := self.files.ending_in(endings, self._no_samples)) is None:
            return None
        found = {kind: some for kind in all_kinds() if (some := self.files.ending_in(kind.endings, self._no_samples))}
        if wanted := next(filter(self._is_wanted, found), None):
            return files if wanted.endings >= endings else None
        own = set(map(stem_of, files.ids))  # a caption or a box beside each image is no sample
        counts = [sum(stem_of(name) not in own for name in some.ids) for some in found.values()]
        return files if self.options.is_plain or len(files.ids) >= max(counts) else None

    def _is_wanted(self, kind: Kind) -> bool:
        if self.kind is not None:
            return kind.name == self.kind
        if self.is_for_model:
            return kind.is_numeric == (self.schema is None) and not kind.has_sound
        return bool(self.window) and kind.has_sound

    def listed_pictures(self) -> Files | None:
        """The images that a table names, one for each row."""
        table, takes_others = self.table, self.is_for_model and len(self.shape or ()) < 2
        if table is None or table.pictures is None or takes_others or self.text_columns:
            return None
        files = list_paths(self.title, table.sheet.columns[table.pictures[0]], table.pictures[1])
        return files.ending_in(frozenset(map(ending_of, files.listed)))

    def dataset_of_files(self, files: Files, samples: Samples, unreadable: dict[str, str]) -> Dataset:
        """The samples are those of the files that can be read. An export copies them."""
        warn_of(f"{samples.kind.title.capitalize()} that cannot be read", [f"{a} ({b})" for a, b in unreadable.items()])
        names = [name for name in files.ids if name not in unreadable]
        ids = files.ids if files.has_own_names else _row_numbers(files.ids)
        originals = partial(FolderFiles if self.path and self.path.is_dir() else _named_files, files, names)
        if self.table is None:
            labels = partial(_labels_from_folders, self.path, files, names)
            dataset = Dataset(samples, ids, labels, originals, self.path)
            dataset = replace(dataset, ids_last=files.has_own_names, encoding=self.options.legacy)
        else:
            rows = np.flatnonzero([name not in unreadable for name in files.ids])
            remark = f"The samples are the images in the column {self.table.pictures and self.table.pictures[0]!r}."
            dataset = self.dataset_of_table(self.table, samples, rows, remark=remark)
            dataset = replace(dataset, originals=originals, file_digest="")
        id_of = dict(zip(files.ids, dataset.ids))
        return replace(
            dataset,
            ids=[id_of[name] for name in names],
            hidden=files.hidden | dataset.hidden,
            unreadable={id_of[name]: reason for name, reason in unreadable.items()},
            ignored=files.ignored,
        )

    def dataset_of_table(self, table: Table, samples: Samples, rows: Array | None = None, **more: Any) -> Dataset:
        """Nothing in it holds on to the table's cells. An export reads them again."""
        ids, own_rows, has_key = table.ids or _row_numbers(table.labels), table.own_rows, bool(table.id_column)
        labels = partial(_labels_from_column, replace(self), table.labels, table.label_places, rows)
        dataset = self._dataset(samples, ids, labels, lambda link: TableRows(own_rows(), None if has_key else ids))
        other_keys = more.pop("other_keys", tuple)
        if table.sheet.left_out or table.embeddings or table.pictures:
            other_keys = partial(_keys_with_no_roles, replace(self), other_keys, rows)
        on_ids = f"Rows go by {table.id_column!r}." if table.id_column not in ("", "id") else ""
        more["remark"] = " ".join(filter(None, [table.remark, more.get("remark"), on_ids]))
        more |= {"id_column": table.id_column, "encoding": self.options.legacy, "other_keys": other_keys}
        digest = digest_of(self.path) + (self.options.sheet or "") if self.path else ""
        more |= {"own_rows": own_rows, "table_rows": rows, "file_digest": digest}
        return replace(dataset, ids_last=table.ids is not None, **more)

    def dataset_of_array(self, samples: Samples, originals: Callable[[], Originals]) -> Dataset:
        given, n_rows = self._array_and_labels[1], len(samples)
        labels = np.full(n_rows, None) if given is None else check_label_vector(self.title, given, n_rows)
        return self._dataset(samples, _row_numbers(samples), labels.copy, lambda link: originals())

    @cached_property
    def _no_samples(self) -> set[str]:
        """A note on the pile, and the page that `suggest` writes beside its CSV."""
        names = list(self.files.listed) if self.files and self.path and len(self.files.listed) > 1 else []
        tables = {stem_of(name) for name in names if ending_of(name) == ".csv"}
        pages = {name for name in names if ending_of(name) == ".html" and stem_of(name) in tables}
        return pages | {one for one in names if ending_of(one) == ".md" and Path(one).stem.lower() in ABOUT_THE_PILE}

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
        raise InputError(f"{source.title} holds no {in_files}{but}, such as .png, .jpg, .wav, .txt or .pdf files.")
    raise InputError(
        f"Cannot tell what {source.title} is. Give a folder or zip of {in_files}, .npy, .npz, IDX, "
        "CSV, TSV, xlsx, JSON Lines (.jsonl), Parquet or .mbox."
    )


def _named_files(files: Files, names: list[str], link: bool) -> Originals:
    return FolderFiles(files.with_siblings(SIDECAR_ENDINGS), names, link)


def _labels_from_column(source: Source, labels: Array, places: dict[str, str], rows: Array | None) -> Array:
    check_single(source.title, places)
    fillers = () if source.options.is_plain else find_fillers(source.title, (label or "" for label in labels))
    labels = np.fromiter((None if label in fillers else label for label in labels), object, len(labels))
    if not source.is_for_model:
        warn_if_not_classes(source.title, labels)
    return labels if rows is None else labels[rows]


def _keys_with_no_roles(source: Source, own: Callable[[], Iterator[Array]], rows: Array | None) -> Iterator[Array]:
    """Those that the rows had while the key, or a column that is ignored, was read like any other."""
    yield from own()
    options = replace(source.options, id_column="", ignore_columns=(), is_plain=True)
    with suppress(InputError):
        with warnings.catch_warnings(action="ignore"):
            plain = open_dataset(Source(source.data, options=options))
        yield from (keys if rows is None else keys[rows] for keys in (plain.keys, *plain.other_keys()))


def _labels_from_folders(path: Path | None, files: Files, readable: list[str]) -> Array:
    if not is_folder_or_zip(path):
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
    stands_for = (manifest or read_export(path) or Manifest()).classes
    return np.array([label and stands_for.get(label, label) for label in labels], object)


def _row_numbers(samples: Any) -> list[str]:
    return list(map(str, range(len(samples))))
