"""What every kind of samples is. To add one, write its class in a folder of its own, and name it in `KINDS`."""

from collections.abc import Callable, Iterable
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from selftaught.base.rows import Array, Rows

if TYPE_CHECKING:
    from selftaught.data.dataset import Dataset
    from selftaught.data.samples import Samples
    from selftaught.data.source import Source

# DATA is of the first kind that reads it. Model files hold these names.
KINDS = {
    "image": "selftaught.data.images.kind:Images",
    "sound": "selftaught.data.sounds.kind:Sounds",
    "text": "selftaught.data.texts.kind:Texts",
    "table": "selftaught.data.tables.kind:Tables",
    "vector": "selftaught.data.vectors.kind:Vectors",
    "sparse": "selftaught.data.vectors.kind:SparseVectors",
}
CHARACTERS_IN_A_LINE, FARTHEST_THUMBNAIL = 60, 0.015


class Kind:
    """How samples are recognised, read, judged blank, shown and exported, and which views they get."""

    name: ClassVar[str]
    title: ClassVar[str]  # in the plural, for messages
    endings: ClassVar[frozenset[str]] = frozenset()  # of the files that each hold one sample
    views: ClassVar[tuple[str, ...]]  # what the views that are tried on it `take`
    views_on_request: ClassVar[tuple[str, ...]] = ()  # and those that serve only if they are named
    is_numeric: ClassVar[bool] = False  # whether it is read as a dense array, as encoders and the papers need
    is_in_files: ClassVar[bool] = True  # whether DATA may hold it, and not only a program
    has_pictures: ClassVar[bool] = False
    has_sound: ClassVar[bool] = False  # and then its pictures are spectrograms
    tile_size: ClassVar[tuple[int, int]] = (200, 190)  # in the app's grid, in pixels

    def read(self, source: "Source") -> "Dataset | None":
        """None if DATA is of another kind. The dataset also says how its samples are exported."""
        raise NotImplementedError

    def check_ids(self, dataset: "Dataset", ids: Iterable[str], path: Path) -> None:
        """Refuse those of a labels file, if they show that DATA was read in another way for it."""

    def holds_shape(self, shape: tuple[int, ...]) -> bool:
        """Whether the rows of a plain array are of this kind, if they have this shape."""
        return False

    def held_in(self, X: Any) -> "Samples | None":
        """The samples of which `as_array` gave `X`, unless that is plain data."""
        return None

    def from_array(self, X: Any) -> "Samples | None":
        """A program's array as samples for a model of this kind, unless a plain dense one serves."""
        return None

    def offered_views(self, samples: "Samples") -> tuple[str, ...]:
        return self.views

    def blank_test(self, samples: "Samples") -> Callable[[Array], Array] | None:
        """What tells, for a block of the samples, which hold nothing at all."""
        return None

    def find_unfilled(self, samples: "Samples") -> Array:
        """Which samples have fields, and nothing in any."""
        return np.zeros(len(samples), bool)

    def fields(self, dataset: "Dataset", row: int) -> dict[str, str]:
        """One sample for a person to read, unless the kind has pictures."""
        raise NotImplementedError

    def summary(self, dataset: "Dataset", row: int, n_lines: int) -> str:
        """A text alone, or a line for each field that is filled in. Either gets the room of about `n_lines`."""
        fields = self.fields(dataset, row)
        lines = fields.values() if len(fields) == 1 else [f"{name}: {text}" for name, text in fields.items() if text]
        text, most = "\n".join(lines) or "(empty)", CHARACTERS_IN_A_LINE * n_lines
        return text if len(text) <= most else f"{text[:most]}…"

    def picture(self, dataset: "Dataset", row: int, side: int) -> Array:
        """One sample for a person to see, within `side` pixels, if the kind has pictures."""
        raise NotImplementedError

    def sound(self, dataset: "Dataset", row: int) -> bytes:
        """One sample for a person to hear, as a WAV file, if the kind has sound."""
        raise NotImplementedError

    def small_sound(self, dataset: "Dataset", row: int, max_seconds: float | None) -> bytes:
        """The same, or its start, as an MP3 file for a page to hold."""
        raise NotImplementedError

    def is_as_read(self, dataset: "Dataset", row: int) -> bool:
        """Whether a sample that is shown from its own file would still be shown as it was."""
        return True

    def thumbnails(self, samples: "Samples") -> Array | None:
        """Unit vectors that hardly change when a sample is saved again, if the kind has such near copies."""
        return None

    def sketches(self, samples: "Samples") -> tuple[Array, float] | None:
        """Such vectors for any kind that has near-copies, and the cosine distance within which those lie."""
        return None if (thumbnails := self.thumbnails(samples)) is None else (thumbnails, FARTHEST_THUMBNAIL)

    def recordings(self, samples: "Samples") -> Array | None:
        """A number for what each sample was cut from, if they are consecutive parts of longer ones."""
        return None

    def as_array(self, samples: "Samples") -> Rows:
        """As `read_data` gives them."""
        return samples.read()


def kind_named(name: str) -> Kind:
    return resolve_name(KINDS[name])()


def all_kinds() -> list[Kind]:
    return list(map(kind_named, KINDS))


def file_endings() -> tuple[str, ...]:
    return tuple(ending for kind in all_kinds() for ending in kind.endings)
