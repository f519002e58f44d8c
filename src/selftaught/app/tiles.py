"""Samples as the page shows them."""

from typing import Any

from selftaught.io.dataset import Dataset
from selftaught.io.records import RecordSamples
from selftaught.report.cards import encode_picture, is_pixelated
from selftaught.sorter.judgements import Judgements
from selftaught.sorter.snapshot import Snapshot

SHORT, LONG = 400, 20_000  # the most characters of a sample's text, in a grid and on its own
MAX_FIELDS = 60
Tile = dict[str, Any]


class Tiles:
    def __init__(self, dataset: Dataset, judgements: Judgements) -> None:
        self.dataset, self.judgements = dataset, judgements
        self.has_pictures = dataset.samples.kind == "image"

    def blind(self, row: int, length: int = SHORT) -> Tile:
        """With nothing of what it is thought to be. A picture has no `fields`, and is fetched by its row."""
        tile: Tile = {"row": row, "id": self.dataset.ids[row]}
        if not self.has_pictures:
            fields = self._fields(row)[:MAX_FIELDS]
            room = max(length // len(fields), 80)
            tile["fields"] = [(name, text if len(text) <= room else f"{text[:room]}…") for name, text in fields]
        return tile

    def judged(self, row: int, snapshot: Snapshot, length: int = SHORT) -> Tile:
        """`label` is always the user's, and `guess` the model's. No guess is shown for an audit's sample."""
        if row not in self.judgements.labels and row in self.judgements.blind_rows:
            return self.blind(row, length) | {"label": self.judgements.answers.get(row)}
        opinion = snapshot.opinion(row)
        if "guess" in opinion and opinion["guess"] not in self.judgements.counts:  # renamed or deleted since that fit
            opinion = {}
        return self.blind(row, length) | opinion | {"label": self.judgements.labels.get(row)}

    def explained(self, row: int, snapshot: Snapshot) -> Tile:
        tile: Tile = self.judged(row, snapshot, LONG) | {"mix": [], "nearest": None}
        if snapshot.index is not None:
            rows, weights = snapshot.index.mix(row)
            parts = zip(rows.tolist(), weights.tolist())
            tile["mix"] = [self.judged(part, snapshot) | {"weight": weight} for part, weight in parts]
        if snapshot.predictions is not None and "guess" in tile:
            nearest = int(snapshot.predictions.nearest_labeled[row])
            tile["nearest"] = self.judged(nearest, snapshot) if nearest < len(self.dataset.ids) else None
        return tile

    def picture(self, row: int, side: int) -> tuple[bytes, str]:
        pixels = self.dataset.samples.picture(row, side)
        return encode_picture(pixels, side, lossless=is_pixelated(pixels), quality=90)

    def _fields(self, row: int) -> list[tuple[str, str]]:
        samples = self.dataset.samples
        if isinstance(samples, RecordSamples):
            return list(samples.fields(row).items())
        values = samples.picture(row, 0)[:MAX_FIELDS].tolist()
        names = self.dataset.columns or [f"#{place + 1}" for place in range(len(values))]
        return [(name, f"{value:.6g}") for name, value in zip(names, values)]
