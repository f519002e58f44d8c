"""What has been asked on the way to a goal, replayed from the events that the ledger keeps.

Samples are known by their place among the `members`: all that DATA ever held, in the order that they came.
"""

import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from selftaught.base.rows import Array
from selftaught.data.dataset import Pile

Event = dict[str, Any]  # its keys are part of the format
OUT = -1  # in place of a guess: the member was left out of the draw's population


class Question(NamedTuple):
    member: int
    round: int
    guess: int  # a place in `classes`, or `OUT` if there was no model
    signs: list[float]  # of error, as the model then gave them; none if it was asked to explore


class Draw(NamedTuple):
    """One round's random questions, and the guesses that changed since the last draw from the same part."""

    part: int
    questions: range
    weights: Array
    total: float  # of the weights of its whole population
    stake: float
    changed: Array
    before: Array
    after: Array


class History:
    """A part is the members that came before the first draw from it, so later ones do not weaken its evidence."""

    def __init__(self, keep: Callable[[int, Event], None] = lambda number, event: None) -> None:
        self.keep, self.n_events = keep, 0
        self.members = Pile([], np.empty(0, np.uint64))
        self.part_of, self.guesses = np.empty(0, int), np.empty(0, int)  # by member, as of its part's last draw
        self.classes: list[tuple[str, list[int]]] = []  # each name, and some members that had it
        self.questions: list[Question] = []
        self.draws: list[Draw] = []
        self.verdicts: dict[int, bool] = {}  # by drawn question: whether its answer was ever seen to be an error
        self.confusions: dict[int, list[str]] = {}  # and if so, the guess and the answer as they were then called
        self.skipped: set[int] = set()  # questions
        self.n_enrolments = self.n_rounds = self.n_parts = self.n_parts_kept = 0

    @property
    def drawn(self) -> list[int]:
        return [number for draw in self.draws for number in draw.questions]

    def drawn_from(self, part: int) -> list[int]:
        return [number for draw in self.draws if draw.part == part for number in draw.questions]

    def add(self, **event: Any) -> None:
        self.keep(self.n_events, event)
        self.replay(event)

    def add_members(self, ids: list[str], keys: Array) -> None:
        self.add(members=packed([ids, keys.tolist()]))

    def change_keys(self, keys: Array) -> None:
        self.add(keys=packed([keys.tolist()]))

    def replay(self, event: Event) -> None:
        self.n_events += 1
        if "members" in event:
            self._enrol(*unpacked(event["members"]))
        if "keys" in event:
            self.members = Pile(self.members.ids, np.array(unpacked(event["keys"])[0], np.uint64))
        for place, name, anchors in event.get("classes", ()):
            self.classes[place : place + 1] = [(name, anchors)]
        if "asked" in event:
            self.questions += [Question(member, self.n_rounds, *rest) for member, *rest in event["asked"]]
            self.n_rounds += 1
        if "draw" in event:
            self._draw(**event["draw"])
        for question, guess, answer in event.get("verdicts", ()):
            self.verdicts[question] = guess != answer
            self.confusions |= {question: [guess, answer]} if guess != answer else {}
        self.skipped |= set(event.get("skipped", ()))
        self.n_parts_kept = event.get("kept", self.n_parts_kept)

    def _enrol(self, ids: list[str], keys: list[int]) -> None:
        self.n_enrolments += 1
        self.n_parts += not self.n_parts or any(draw.part == self.n_parts - 1 for draw in self.draws)
        self.members = Pile(self.members.ids + ids, np.append(self.members.keys, np.array(keys, np.uint64)))
        self.part_of = np.append(self.part_of, np.full(len(ids), self.n_parts - 1))
        self.guesses = np.append(self.guesses, np.full(len(ids), OUT))

    def _draw(self, part: int, weights: list[float], total: float, stake: float, changes: str) -> None:
        """Of the round's last questions."""
        changed, after = (np.array(values, int) for values in unpacked(changes))
        questions = range(len(self.questions) - len(weights), len(self.questions))
        self.draws.append(Draw(part, questions, np.array(weights), total, stake, changed, self.guesses[changed], after))
        self.guesses[changed] = after


def packed(lists: list[list[Any]]) -> str:
    return b64encode(zlib.compress(json.dumps(lists).encode(), 1)).decode()


def unpacked(text: str) -> list[list[Any]]:
    return json.loads(zlib.decompress(b64decode(text)))
