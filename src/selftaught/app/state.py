"""The app's state, for as long as DATA stays the same: all that the page can ask for. Its callers hold `lock`."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from selftaught.app.aside import Aside
from selftaught.app.downloads import PageConsent
from selftaught.app.edits import Edits
from selftaught.app.handles import Handles
from selftaught.app.lists import MAX_ALIKE, QUEUES, Lists
from selftaught.app.pile_map import PileMap
from selftaught.app.questions import Questions
from selftaught.app.tiles import LONG, Tile, Tiles
from selftaught.base.rows import Array
from selftaught.sorter.labels.judgements import JUNK, REDO, UNDO
from selftaught.sorter.search import TextSearch, nearest_in_meaning
from selftaught.sorter.snapshot import Snapshot
from selftaught.sorter.sorter import Sorter

N_UPCOMING, N_EXAMPLES = 8, 8


class AppState:
    def __init__(self, sorter: Sorter, handles: Handles, consent: PageConsent, is_first: bool) -> None:
        self.sorter, self.learner, self.judgements = sorter, sorter.learner, sorter.judgements
        self.lock, self.handles, self.is_first = self.judgements.lock, handles, is_first
        self.tiles, self.questions = Tiles(sorter, handles), Questions(sorter)
        self.lists, self.map = Lists(self.learner, self.tiles), PileMap(self.learner, self.tiles)
        self.edits = Edits(self.lists, self.questions)
        self.words, self.consent = self.learner.trainer.namer.words, consent
        self.text_search, self.searching = TextSearch(sorter.dataset), Aside[Array]()

    @property
    def asides(self) -> list[Aside[Any]]:
        return [self.lists.finding, self.map.laying_out, self.searching]

    def alone(self, rows: list[int], snapshot: Snapshot) -> list[Tile]:
        """Each as it is shown on its own, with the near-copies that share its label."""
        tiles = self.tiles.judged(rows, snapshot, LONG)
        mates = (list(map(self.tiles.plain, self.lists.mates_of(row, snapshot))) for row in rows)
        return [tile | {"mates": some} for tile, some in zip(tiles, mates)]

    def nearest_in_meaning(self, query: str) -> Array | None:
        """None until they are found. The search is a reason to ask about its network again."""

        def search() -> Array:
            if self.words.view is not None:
                self.consent.ask_again(self.words.view.network())
            return nearest_in_meaning(self.words, len(self.sorter.dataset), query, MAX_ALIKE)

        return self.searching.result(query, search)

    def examples(self) -> dict[str, list[Tile]]:
        """Of each class: its surest guesses, and then the user's labels."""
        snapshot, examples = self.learner.snapshot, {}
        for name in self.judgements.classes:
            rows = [*self.lists.guessed(name, snapshot)[::-1][:N_EXAMPLES].tolist(), *self.lists.given(name).tolist()]
            examples[name] = self.tiles.judged(rows[:N_EXAMPLES], snapshot)
        return examples

    def describe(self) -> dict[str, Any]:
        snapshot, judgements, lists = self.learner.snapshot, self.judgements, self.lists
        n_given = judgements.counts + Counter(
            answer for row, answer in judgements.answers.items() if row not in judgements.labels
        )
        goal, keys = self.questions.describe(), self.questions.choices
        queues = {name: lists.queue(name, snapshot) for name in QUEUES}
        return {
            "tile_size": self.tiles.kind.tile_size,
            "has_pictures": self.tiles.kind.has_pictures,
            "has_sound": self.tiles.kind.has_sound,
            "has_words": self.words.view is not None,
            "can_link": self.sorter.settings.source.data.is_dir(),
            "n_samples": len(self.sorter.dataset),
            "n_given": n_given.total(),
            "n_guessed": len(lists.guessed(None, snapshot)) if snapshot.predictions else 0,
            "n_junk": n_given[JUNK],
            "junk": JUNK,
            "classes": [
                {"name": name, "key": key, "n_given": n_given[name], "n_guessed": len(lists.guessed(name, snapshot))}
                for name, key in keys.items()
            ],
            "queues": {name: len(rows) for name, rows in queues.items()},
            "groups": [
                {"handle": int(self.handles.of_row[rows[0]]), "size": len(rows)} for rows in lists.groups(snapshot)
            ],
            "labels_version": judgements.ledger.last_step,
            "model_version": snapshot.number,
            "has_features": snapshot.index is not None,
            "is_partial": self.learner.is_partial,
            "has_model": snapshot.predictions is not None,
            "is_behind": self.learner.is_behind,
            "is_choosing_questions": self.questions.is_behind,
            "can_undo": judgements.can_reverse(UNDO),
            "can_redo": judgements.can_reverse(REDO),
            "trouble": judgements.files.trouble,
            "upcoming": self.alone(self._upcoming(snapshot), snapshot),
            "suspects": self.alone(queues["suspect"][:N_UPCOMING].tolist(), snapshot),
            "goal": goal,
            "audit": self._describe_audit(snapshot),
        }

    def _upcoming(self, snapshot: Snapshot) -> list[int]:
        """While the first features are computed, random samples are as good as any."""
        rows = self.questions.upcoming
        if snapshot.index is None and self.is_first and self.questions.stage == "asking":
            skipped = self.judgements.skipped
            others = self.lists.guessed(None, snapshot)[: N_UPCOMING + len(skipped)].tolist()
            rows = rows + [row for row in others if row not in skipped and row not in rows]
        return rows[:N_UPCOMING]

    def _describe_audit(self, snapshot: Snapshot) -> dict[str, Any] | None:
        if not self.learner.is_held or (result := self.judgements.result) is None:
            return None
        return asdict(result) | {"n_uncertified": len(self.lists.uncertified(snapshot))}
