"""Samples as the page shows them."""

from collections.abc import Iterable
from typing import Any

from selftaught.app.handles import Handles
from selftaught.report.cards import encode_picture, is_pixelated
from selftaught.sorter.snapshot import Snapshot
from selftaught.sorter.sorter import Sorter

SHORT, LONG = 400, 20_000  # the most characters of a sample's text, in a grid and on its own
MAX_FIELDS = 60
Tile = dict[str, Any]


class Tiles:
    def __init__(self, sorter: Sorter, handles: Handles) -> None:
        self.dataset, self.judgements, self.handles = sorter.dataset, sorter.judgements, handles
        self.kind = sorter.dataset.samples.kind

    def plain(self, row: int, length: int = SHORT) -> Tile:
        """With nothing of what it is thought to be. A picture has no `fields`, and is fetched by its handle."""
        tile: Tile = {"handle": int(self.handles.of_row[row]), "id": self.dataset.ids[row]}
        if self.kind.has_sound:
            tile["has_sound"] = True
        if not self.kind.has_pictures:
            fields = list(self.kind.fields(self.dataset, row).items())[:MAX_FIELDS]
            room = max(length // len(fields), 80)
            tile["fields"] = [(name, text if len(text) <= room else f"{text[:room]}…") for name, text in fields]
        return tile

    def judged(self, rows: Iterable[int], snapshot: Snapshot, length: int = SHORT) -> list[Tile]:
        """`label` is always the user's, and `guess` and `rival` the model's. A sample drawn at random has neither."""
        judgements, tiles = self.judgements, []
        blind, classes = self.blind_rows(), set(judgements.classes)
        for row in rows:
            label, opinion = self.label_of(row), snapshot.opinion(row)
            has_gone = opinion.get("guess", opinion.get("rival")) not in classes  # by a rename since that fit
            if row in blind:
                opinion = {"is_blind": True}
            elif has_gone or ("rival" in opinion and not self.is_suspect(row, snapshot)):
                opinion = {}
            said = {"label": label, "second_look": judgements.second_look(row)}
            tiles.append(self.plain(row, length) | opinion | said)
        return tiles

    def why(self, row: int, snapshot: Snapshot) -> Tile:
        why: Tile = {"mix": [], "nearest": None}
        if snapshot.index is None or row in self.blind_rows():
            return why
        rows, weights = snapshot.index.mix(row)
        parts = zip(self.judged(rows.tolist(), snapshot), weights.tolist())
        why["mix"] = [part | {"weight": weight} for part, weight in parts]
        if snapshot.predictions is not None and snapshot.guess(row):
            nearest = int(snapshot.predictions.nearest_labeled[row])
            if nearest < len(self.dataset) and self.label_of(nearest):
                (why["nearest"],) = self.judged([nearest], snapshot)
        return why

    def picture(self, row: int, side: int) -> tuple[bytes, str]:
        pixels = self.kind.picture(self.dataset, row, side)
        return encode_picture(pixels, side, lossless=is_pixelated(pixels), quality=90)

    def sound(self, row: int) -> tuple[bytes, str]:
        return self.kind.sound(self.dataset, row), "audio/wav"

    def label_of(self, row: int) -> str | None:
        return self.judgements.labels.get(row) or self.judgements.answers.get(row)

    def blind_rows(self) -> set[int]:
        """Those that were drawn at random, and await their answer."""
        return {row for row in self.judgements.drawn_rows | self.judgements.blind_rows if not self.label_of(row)}

    def is_suspect(self, row: int, snapshot: Snapshot) -> bool:
        return snapshot.predictions is not None and self.judgements.is_suspect(row, snapshot.predictions.label[row])
