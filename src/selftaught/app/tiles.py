"""Samples as the page shows them."""

from typing import Any

from selftaught.app.book import LabelBook
from selftaught.app.proof import Proof
from selftaught.app.snapshot import Snapshot
from selftaught.io.contents import Contents
from selftaught.io.records import RecordSamples
from selftaught.report.cards import encode_picture, is_pixelated

SHORT, LONG = 400, 20_000  # the most characters of a sample's text, in a grid and on its own
MOST_FIELDS = 60
Tile = dict[str, Any]


class Tiles:
    def __init__(self, contents: Contents, book: LabelBook, proof: Proof) -> None:
        self.contents, self.book, self.proof = contents, book, proof

    def blind(self, row: int, length: int = SHORT) -> Tile:
        """With nothing of what it is thought to be. A picture has no `fields`, and is fetched by its row."""
        tile: Tile = {"row": row, "id": self.contents.ids[row]}
        if self.contents.samples.kind != "image":
            fields = self._fields(row)[:MOST_FIELDS]
            room = max(length // len(fields), 80)
            tile["fields"] = [(name, text if len(text) <= room else f"{text[:room]}…") for name, text in fields]
        return tile

    def judged(self, row: int, snapshot: Snapshot, length: int = SHORT) -> Tile:
        """`label` is always the user's, and `guess` the model's. No guess is shown for an audit's sample."""
        if row in self.proof.audited and row not in self.book.labels:
            return self.blind(row, length) | {"label": self.proof.audited[row]}
        opinion = snapshot.opinion(row)
        if "guess" in opinion and opinion["guess"] not in self.book.counts:  # renamed or deleted since that fit
            opinion = {}
        return self.blind(row, length) | opinion | {"label": self.book.labels.get(row)}

    def explained(self, row: int, snapshot: Snapshot) -> Tile:
        tile: Tile = self.judged(row, snapshot, LONG) | {"mix": [], "nearest": None}
        if snapshot.atlas is not None:
            rows, weights = snapshot.atlas.mix(row)
            parts = zip(rows.tolist(), weights.tolist())
            tile["mix"] = [self.judged(part, snapshot) | {"weight": weight} for part, weight in parts]
        if snapshot.found is not None and "guess" in tile:
            nearest = int(snapshot.found.nearest_labeled[row])
            tile["nearest"] = self.judged(nearest, snapshot) if nearest < len(self.contents.ids) else None
        return tile

    def picture(self, row: int, side: int) -> tuple[bytes, str]:
        pixels = self.contents.samples.picture(row, side)
        return encode_picture(pixels, side, lossless=is_pixelated(pixels), quality=90)

    def _fields(self, row: int) -> list[tuple[str, str]]:
        samples = self.contents.samples
        if isinstance(samples, RecordSamples):
            return list(samples.fields(row).items())
        values = samples.picture(row, 0)[:MOST_FIELDS].tolist()
        names = self.contents.columns or [f"#{place + 1}" for place in range(len(values))]
        return [(name, f"{value:.6g}") for name, value in zip(names, values)]
