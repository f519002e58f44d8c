"""Lists of paths or of PIL images, as files."""

import io
import os
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from xxhash import xxh3_64_intdigest

from selftaught.base.errors import InputError, MissingFile, first_few
from selftaught.data.files.folders import Files, Listed, ending_of, list_file
from selftaught.data.kind import all_kinds, file_endings, kind_named

PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")


class Pictures(Files):
    """PIL images, each written as a file when it is read, so that it is seen as that file would be."""

    has_own_names = False

    def __init__(self, images: Sequence[Any]) -> None:
        self.images = list(images)
        endings = ["png" if image.mode in PNG_MODES else "tiff" for image in self.images]
        super().__init__("the images", (Listed(f"{row}.{end}", f"{row}.{end}", ()) for row, end in enumerate(endings)))

    def place_of(self, name: str) -> None:
        return None

    def digest(self, name: str, content: bytes) -> int:
        """Of the pixels, since a file's bytes depend on the encoder's version."""
        image = self._image(name)
        return xxh3_64_intdigest(repr((image.mode, image.size, image.getpalette())).encode() + image.tobytes())

    def _read(self, stored_name: str) -> bytes:
        image, buffer = self._image(stored_name).copy(), io.BytesIO()  # a copy, since saving is not thread-safe
        if stored_name.endswith(".png"):
            image.save(buffer, "png", compress_level=1, exif=image.info.get("exif", b""))
        else:
            (image if image.mode in ("CMYK", "I", "F") else image.convert("RGB")).save(buffer, "tiff")
        return buffer.getvalue()

    def _image(self, name: str) -> Any:
        return self.images[int(name.partition(".")[0])]


def files_among(X: Any) -> Files | None:
    """None unless `X` is a sequence of PIL images, of path objects, or of strings that name samples' files."""
    if not (isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1) or not len(X):
        return None
    picture = getattr(sys.modules.get("PIL.Image"), "Image", ())  # another thread may be importing it
    if all(isinstance(item, picture) for item in X):
        for image in X:
            image.load()  # here, since threads cannot share a file that is still to be read
        return Pictures(X)
    endings = file_endings()
    if all(isinstance(item, os.PathLike) or _names_a_file(item, endings) for item in X):
        pages = kind_named("text").endings - {".txt"}  # in which addresses end too
        if not all(isinstance(item, str) and ending_of(item) in pages and not os.path.isfile(item) for item in X):  # noqa: PTH113
            return _listed(list(map(os.fspath, X)))
    return None


def _names_a_file(item: Any, endings: tuple[str, ...]) -> bool:
    """A sentence may end in a file's name too, so a string with a space must prove to be a path."""
    if not isinstance(item, str) or ending_of(item) not in endings:
        return False
    return os.path.exists(item) or " " not in item  # noqa: PTH110 (Path raises)


def _listed(paths: list[str]) -> Files:
    if missing := [path for path in paths if not Path(path).is_file()]:
        raise MissingFile(f"These paths lead to no file: {first_few(missing)}.")
    files = list_paths("the paths", paths, Path())
    if not any(kind.endings >= set(map(ending_of, paths)) for kind in all_kinds()):
        raise InputError(f"Give the paths of one kind of samples, not of {sorted(set(map(ending_of, paths)))} files.")
    return files


def list_paths(title: str, paths: Iterable[str], folder: Path) -> Files:
    """In their order, each under a name of its own. One that leads to no file cannot be read."""
    uses: Counter[str] = Counter()
    listing = []
    for path in paths:
        name = path if path and not uses[path] else f"{path} ({uses[path] + 1}){ending_of(path)}"
        uses[path] += 1
        place = folder.absolute() / path
        place = place if os.path.isfile(place) else folder.absolute() / path.replace("\\", "/")  # noqa: PTH113
        is_file = os.path.isfile(place)  # noqa: PTH113 (Path raises)
        listing.append(list_file(name, str(place), place.stat()) if is_file else Listed(name, "", (0,)))
    return Files(title, listing)
