"""Arguments that several commands share."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from selftaught.base.errors import InputError

# Options that name no panel are the everyday ones, and come first. Panels follow in the order of their first options.
# A flag has an empty metavar, or Typer shows it as taking a <bool>.
reading = partial(Option, rich_help_panel="How to read DATA")
advanced = partial(Option, rich_help_panel="Advanced")
for_papers = partial(Option, rich_help_panel="The papers' methods")

DATA_HELP = (
    "A folder or zip of images, sounds or documents; a table (CSV, xlsx, JSON Lines, Parquet); "
    "a .mbox; or an array (.npy, .npz, IDX)."
)
DataPath = Annotated[Path, Argument(metavar="DATA", help=DATA_HELP)]
RunPath = Annotated[Path, Argument(metavar="RUN", help="The folder that label or fit wrote, or its model file.")]
LABELS_HELP = "A table of id and label, or a vector. Without it, DATA's sub-folders or label column serve."
Labels = Annotated[list[Path] | None, Option(metavar="FILE", help=LABELS_HELP)]
MergedLabels = Annotated[list[Path] | None, Option(metavar="FILE", help=f"{LABELS_HELP} Repeat it to merge files.")]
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
AddedTo = Annotated[Path, Option("--output", "-o", metavar="FILE", help="The CSV to add them to. Its labels are kept.")]
Download = Annotated[
    bool, Option("--download", metavar="", help="Allow a pretrained network to be downloaded, if it is needed.")
]

TextColumn = Annotated[
    list[str] | None,
    reading(metavar="NAME", help='Read only this column, as texts. Repeat it for a subject and a body; "" reads all.'),
]
IdColumn = Annotated[
    str | None,
    reading(metavar="NAME", help='The column of ids: by default id, or the table\'s own key. "" takes no key.'),
]
IgnoreColumn = Annotated[
    list[str] | None, reading(metavar="NAME", help='Leave out this column. May be repeated; "" leaves out none.')
]
Sheet = Annotated[str | None, reading(metavar="NAME", help="The sheet of a workbook to read.")]
Encoding = Annotated[
    str | None, reading(metavar="NAME", help="The encoding of text files, such as cp1251. By default it is detected.")
]
Exclude = Annotated[
    list[str] | None, reading(metavar="GLOB", help="Leave out these files or folders. May be repeated.")
]
MaxSide = Annotated[
    int | None,
    reading(
        min=1,
        max=1024,
        metavar="PIXELS",
        help="Reduce images to this longer side. Image files default to 64, and to 224 for a network.",
    ),
]
Window = Annotated[
    float | None,
    reading(min=0, metavar="SECONDS", help="Cut recordings into samples this long. A run remembers it; 0 cuts none."),
]
MovedData = Annotated[Path | None, reading(metavar="PATH", help="Where the run's DATA is, if it has moved.")]

Ids = Annotated[
    str | None,
    advanced(metavar="CHOICE", help="now, before or same: your answer, if a command stops because ids are in doubt."),
]
Seed = Annotated[int, advanced(min=0, max=2**32 - 1, metavar="N", help="The seed for everything random.")]
Scheduler = Annotated[str | None, advanced(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")]


def only_one(labels: list[Path] | None) -> Path | None:
    if labels and len(labels) > 1:
        raise InputError("Give --labels once here. fit merges several into RUN/labels.csv.")
    return labels[0] if labels else None
