"""What a `Sorter` is told, and what of that a run remembers."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from selftaught.base.errors import InputError
from selftaught.data.labels.names import read_classes as read_classes
from selftaught.data.labels.names import typed_classes as typed_classes
from selftaught.data.source import Source
from selftaught.data.tables.roles import TableOptions as TableOptions
from selftaught.sorter.consent import AskedConsent
from selftaught.sorter.model_settings import ModelSettings
from selftaught.sorter.reading import as_run_reads, options_to_remember
from selftaught.sorter.run import Run, path_from
from selftaught.views.networks.hub import Consent

# Where it is in doubt which samples a labels file's ids mean: those that have them now, those that had them before
# DATA changed, or the same ones, which were all saved again.
NOW, BEFORE, SAME = ID_CHOICES = ("now", "before", "same")


@dataclass(frozen=True)
class Settings:
    source: Source
    run: Path | None  # None only for a look at DATA that has no run yet
    labels: Path | None = None
    ids: str | None = None
    consent: Consent = field(default_factory=AskedConsent)
    model: ModelSettings = field(default_factory=ModelSettings)
    more: Path | None = None  # unlabeled data that joins the pool, and gets no predictions
    fresh: bool = False
    classes: dict[str, str] | None = None  # by name, their descriptions; None keeps the run's
    more_labels: Sequence[Path] = ()  # beside `labels`; all are then merged into a file of the run's own
    scheduler: str | None = None
    # For a person at work, as in the app. What is not given is then taken from the run.
    usual_labels: Path | None = None  # the labels file, if neither they nor the run name one
    features: str | None = None
    seed: int | None = None
    goal: float | None = None
    find: str | None = None
    # For the commands that take a run as it was fitted.
    fitted: Run | None = None
    only_looks: bool = False  # the run and its labels file stay as they are

    def __post_init__(self) -> None:
        if self.ids not in (None, *ID_CHOICES):
            raise InputError(f"ids must be one of {', '.join(ID_CHOICES)}; got {self.ids!r}.")

    @property
    def is_interactive(self) -> bool:
        return self.usual_labels is not None

    @property
    def labels_files(self) -> list[Path]:
        return list(dict.fromkeys(filter(None, [self.labels, *self.more_labels])))

    def with_labels(self, files: Sequence[Path]) -> Self:
        return replace(self, labels=next(iter(files), None), more_labels=files[1:])

    @property
    def folder(self) -> Path:
        return self.run or Path()

    @property
    def data_place(self) -> str | None:
        return None if self.source.path is None else self.place_of(self.source.path)

    def place_of(self, path: Path) -> str:
        """From the run, so that the two may move together."""
        return relative_path(path, self.folder)

    def path_at(self, place: str) -> Path:
        return path_from(self.folder, place)

    def to_remember(self) -> dict[str, Any]:
        source = self.source
        return {
            "reading": {
                "exclude": list(source.exclude),
                "max_side": source.max_side,
                "text_column": source.text_column,
                "options": options_to_remember(source.options),
                **({"window": source.window} if source.window else {}),
            },
            "model": asdict(self.model),
            "more": self.more and self.place_of(self.more),
        }

    def remembering(self, known: dict[str, Any]) -> Self:
        """`fit` takes its options anew, and from the run only how its rows are named and its recordings cut."""
        source, reading = self.source, known.get("reading")
        if reading is not None and self.fitted is None and not self.fresh:
            # DATA may have moved; but whatever is new to an old run is read as it would be today.
            is_own = known.get("data") == self.data_place or not reading.get("options", {}).get("is_plain", True)
            source = as_run_reads(source, reading, is_own, only_settled=not self.is_interactive)
        elif reading is not None and source.window is None:  # the labels are of those windows
            source = replace(source, window=reading.get("window"))
        if not self.is_interactive:
            return replace(self, source=source)
        plain = {name: value for name, value in (reading or {}).items() if name not in ("options", "window")}
        given = {name: value for name, value in plain.items() if getattr(source, name) in (None, (), [])}
        model = ModelSettings(**known.get("model", {}))
        if self.features is not None:
            model = replace(model if model.is_few_label else ModelSettings(seed=model.seed), features=self.features)
        return replace(
            self,
            source=replace(source, **given),
            model=model if self.seed is None else replace(model, seed=self.seed),
            more=self.path_at(known["more"]) if known.get("more") else None,
        )


def relative_path(path: Path, folder: Path) -> str:
    path, folder = path.resolve(), folder.resolve()
    return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()
