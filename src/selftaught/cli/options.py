"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from selftaught.base.errors import InputError

DATA_HELP = (
    "A folder or zip of images, sounds or documents; .mbox; .npy, .npz or IDX; CSV, xlsx, JSON Lines or Parquet."
)
DataPath = Annotated[Path, Argument(metavar="DATA", help=DATA_HELP)]
RunPath = Annotated[Path, Argument(metavar="RUN", help="The folder that fit wrote, or its model file.")]
LABELS_HELP = "An id,label table, or an IDX or .npy vector. Otherwise sub-folders or a label column."
Labels = Annotated[list[Path] | None, Option(help=LABELS_HELP)]
MergedLabels = Annotated[list[Path] | None, Option(help=f"{LABELS_HELP} Several are merged.")]
Exclude = Annotated[list[str] | None, Option(metavar="GLOB", help="Leave out these files or folders; repeatable.")]
MaxSide = Annotated[
    int | None,
    Option(
        min=1, max=1024, help="Reduce images to this longer side. Image files default to 64, and to 224 for a network."
    ),
]
Window = Annotated[
    float | None,
    Option(min=0, metavar="SECONDS", help="Cut recordings into samples this long. A run remembers it; 0 cuts none."),
]
TextColumn = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="Read only this column, as texts; repeat it for a subject and a body."),
]
IdColumn = Annotated[
    str | None,
    Option(metavar="NAME", help='The column of ids: by default id, or the table\'s own key. "" takes no key.'),
]
IgnoreColumn = Annotated[list[str] | None, Option(metavar="NAME", help="Leave out this column; repeatable.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook to read.")]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="Of text files, such as cp1251; by default it is detected.")
]
Ids = Annotated[
    str | None,
    Option(metavar="now|before|same", help="The answer, if the command stops because the labels' ids are in doubt."),
]
Classes = Annotated[
    str | None,
    Option(
        metavar="A,B,C|FILE",
        help="The classes' names, which sort images and texts with no labels. A file has 'name: description' lines.",
    ),
]
Goal = Annotated[
    float | None,
    Option(metavar="SHARE", help="The share of all labels to prove right, such as 0.95; or, with --find, to find."),
]
Find = Annotated[str | None, Option(metavar="CLASS", help='Find this one class. A run remembers it, until given "".')]
MovedData = Annotated[Path | None, Option(help="Where the run's data is, if it has moved.")]
AddedTo = Annotated[Path, Option("--output", "-o", help="The CSV to add them to; its labels are kept.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="The seed for everything random.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")]
Download = Annotated[bool, Option("--download", help="Allow a pretrained network to be downloaded, if it is needed.")]


def only_one(labels: list[Path] | None) -> Path | None:
    if labels and len(labels) > 1:
        raise InputError("Give --labels once here. fit merges several into RUN/labels.csv.")
    return labels[0] if labels else None
