"""`read_data`: any of the kinds of file that users bring, as samples, labels and ids."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from selftaught.base.limits import MAX_ARRAY_BYTES, check_size
from selftaught.base.rows import Array, Rows
from selftaught.base.validation import check_count
from selftaught.data.labels.reading import read_labels, without_junk
from selftaught.data.source import Source, open_dataset
from selftaught.data.tables.roles import TableOptions


@dataclass(frozen=True)
class Data:
    """Unpacks as `samples, labels, ids`."""

    samples: Rows
    labels: Array
    ids: list[str]
    columns: list[str] | None = None
    unreadable: dict[str, str] = field(default_factory=dict)
    ignored: list[str] = field(default_factory=list)
    odd_sized: list[str] = field(default_factory=list)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.samples, self.labels, self.ids))


def read_data(
    path: str | os.PathLike[str],
    labels: str | os.PathLike[str] | None = None,
    *,
    exclude: str | Sequence[str] = (),
    image_shape: tuple[int, ...] | None = None,
    max_side: int = 256,
    lazy: bool = False,
    text_column: str | Sequence[str] | None = None,
    id_column: str | None = None,
    ignore_columns: str | Sequence[str] = (),
    sheet: str | None = None,
    encoding: str | None = None,
    window: float | None = None,
) -> Data:
    """Read a folder or zip of images, sounds or documents, `.npy`, `.npz`, IDX (gzipped or not), a mailbox or a table.

    Images come as a float32 stack in [0, 1], `(n, h, w)` or `(n, h, w, 3)`, and a table that is full of
    numbers as `(n, d)`. Texts come as `(n,)` strings, and any other table as a structured array, with a
    field for each column that is worth using. Sounds come as `(n,)` clips, which `FewLabelClassifier` takes,
    and whose `wave()` decodes one at 16 kHz. A file that cannot be read is left out, and named in a warning.

    Args:
        path: The data.
        labels: A table with the columns `id,label`, or an IDX or `.npy` vector. Without it, labels
            come from sub-folder names, a table's `label` column or an `.npz` file's `y`.
        exclude: Glob patterns of image files or folders to leave out.
        image_shape: Resize and recolour images to this shape, such as a model's `sample_shape_`.
            None takes the commonest size.
        max_side: With no `image_shape`, image files are reduced to this longer side.
        lazy: Leave the samples on disk, for estimators to read in chunks.
        text_column: The column of a table to read as texts, or several, such as a subject and a body.
        id_column: The column that holds the ids; by default `id`, or the table's own key. "" takes no key.
        ignore_columns: Columns to leave out.
        sheet: The sheet of a workbook.
        encoding: That of text files, such as "cp1251"; by default it is detected.
        window: Cut recordings into samples of this many seconds.

    Returns:
        A result that unpacks as `samples, labels, ids`. Text labels are None where missing or `(junk)`.
        It also has `columns` (their names, in a table of numbers), `unreadable` (ids and reasons), `ignored` (files
        that are not images) and `odd_sized` (ids whose size is not the usual one).

    Examples:
        >>> import pathlib, tempfile
        >>> path = pathlib.Path(tempfile.mkdtemp(), "flowers.csv")
        >>> _ = path.write_text("length;width;label\\n5,1;3,5;setosa\\n7,0;3,2;\\n")
        >>> samples, labels, ids = read_data(path)
        >>> samples.tolist(), labels.tolist(), ids
        ([[5.1, 3.5], [7.0, 3.2]], ['setosa', None], ['0', '1'])
    """
    check_count("max_side", max_side)
    patterns = [exclude] if isinstance(exclude, str) else exclude
    options = TableOptions(id_column, ignore_columns, sheet, encoding, [] if labels is None else [Path(labels)])
    dataset = open_dataset(
        Source(Path(path), patterns, None, text_column, max_side, options=options, window=window, shape=image_shape)
    )
    given = without_junk(dataset.own_labels() if labels is None else read_labels(Path(labels), dataset).labels)
    rows = dataset.samples.kind.as_array(dataset.samples)
    if not lazy:
        n_bytes = math.prod(rows.shape) * rows.dtype.itemsize
        check_size(path, n_bytes, MAX_ARRAY_BYTES, "Pass lazy=True, or a smaller max_side.")
        rows = np.array(rows)
    return Data(rows, given, dataset.ids, dataset.columns, dataset.unreadable, dataset.ignored, dataset.odd_sized)
