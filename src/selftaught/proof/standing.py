"""A history beside the person's labels as they are now: what it proves of each part of the pile."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from selftaught.base.rows import Array
from selftaught.data.labels.reading import JUNK, plain_form
from selftaught.proof.evidence import FIXED_STAKES, PRIOR, STAKE_SHARES, Evidence
from selftaught.proof.history import History
from selftaught.proof.planning import signs_of_error
from selftaught.proof.sampling import RISK

FIRST_SHARE = 0.9  # of the risk, for the first part; the rest is for all that DATA may gain later
MIN_TO_SWAP = 3  # anchors that must have moved for a name that is still in use to have changed its meaning
OTHER = "\0other"  # the guess, in a search, for all that is not yet found
NONE = -1  # in place of a class's number


class Goal(NamedTuple):
    """The share of all labels that must be right or, with `find`, the share of that class that must be found."""

    share: float
    find: str | None = None


class Opinion(NamedTuple):
    """The model's, by row."""

    classes: list[str]
    guess: Array  # a place in `classes`
    doubt: Array


def risk_of(part: int) -> float:
    """These add up to `RISK`."""
    return RISK * (FIRST_SHARE if part == 0 else (1 - FIRST_SHARE) / (part * (part + 1)))


class Standing:
    """Arrays are by member, and classes are numbered by `names`. `rows` has each member's row, or -1 if it has gone."""

    def __init__(
        self, history: History, rows: Array, labels: Mapping[int, str], goal: Goal, declared: Iterable[str] = ()
    ) -> None:
        self.history, self.rows, self.goal = history, rows, goal
        self.names: dict[str, int] = {}
        if goal.find is not None:
            is_found = {name: plain_form(name) == plain_form(goal.find) for name in set(labels.values())}
            labels = {row: goal.find if is_found[name] else OTHER for row, name in labels.items()}
        last_row = max(rows.max(initial=0), max(labels, default=0))  # a new row may be labeled before it is a member
        by_row = np.full(last_row + 2, NONE)  # the last is for those that have gone
        by_row[list(labels)] = [self.number(name) for name in labels.values()]
        self.labels = by_row[rows]
        self.is_open = (rows >= 0) & (self.labels == NONE)
        self.in_use = {*self.names, *declared, OTHER} - {JUNK}
        self._signs: tuple[Opinion, Array] | None = None
        self.read_classes()

    def number(self, name: str) -> int:
        return self.names.setdefault(name, len(self.names))

    def read_classes(self) -> None:
        """A class that was renamed or merged, in whatever way, is known by the labels of its anchors."""
        self.class_names, names = [], list(self.names)
        for name, anchors in self.history.classes:
            now = Counter(names[label] for label in self.labels[anchors].tolist() if label != NONE)
            if now and name not in now and self.goal.find is None:
                ((heir, n_moved),) = now.most_common(1)
                if heir != JUNK and 2 * n_moved > now.total() and (name not in self.in_use or n_moved >= MIN_TO_SWAP):
                    name = heir
            self.class_names.append(name)
        self.meanings = np.array([*map(self.number, self.class_names), NONE])  # so that `OUT` means `NONE`

    def n_allowed(self, part: int | None = None) -> int:
        """The errors that the goal leaves room for. The rounding keeps 100 * (1 - 0.9) from being 9."""
        share = self.goal.share
        room = (1 - share) * self.n_counted(part)
        return int(round(room if self.goal.find is None else room / share, 6))

    def n_counted(self, part: int | None = None) -> int:
        """All but junk; in a search, the finds."""
        if self.goal.find is None:
            is_counted = (self.rows >= 0) & (self.labels != self.number(JUNK))
        else:
            is_counted = self.labels == self.number(self.goal.find)
        return int(is_counted.sum() if part is None else is_counted[self.history.part_of == part].sum())

    def guesses(self, opinion: Opinion | None, n_parts_held: int) -> Array:
        """In the first parts, those that were drawn from. Elsewhere, or if their class is no more, the model's."""
        is_live = np.array([*(name in self.in_use for name in self.class_names), False])
        is_held = is_live[self.history.guesses] & (self.history.part_of < n_parts_held)
        own = NONE if opinion is None else np.array([*map(self.number, opinion.classes)])[opinion.guess[self.rows]]
        return np.where(is_held, self.meanings[self.history.guesses], own)

    def signs_of_error(self, opinion: Opinion) -> Array:
        if self._signs is None or self._signs[0] is not opinion:
            self._signs = opinion, signs_of_error(opinion.doubt[self.rows], self.is_open)
        return self._signs[1]

    def most_errors(self, guesses: Array) -> list[int]:
        """In each part. All these limits hold at once, and for good, with a chance of at least `1 - RISK`."""
        return [self.evidence(part, guesses).most_errors(risk_of(part)) for part in range(self.history.n_parts)]

    def answers(self, questions: list[int] | range) -> tuple[Array, Array]:
        """The guess that each question tested, and its answer."""
        asked = [self.history.questions[number] for number in questions]
        return self.meanings[[one.guess for one in asked]], self.labels[[one.member for one in asked]]

    def drawn_rows(self) -> set[int]:
        """Those that were drawn at random, for which no guess may be shown."""
        members = np.array([self.history.questions[number].member for number in self.history.drawn], int)
        return set(self.rows[members].tolist()) - {-1}

    def look(self) -> None:
        """An error that has been seen stays one, so that no second thought or merging of classes can hide it."""
        drawn, verdicts, names = self.history.drawn, self.history.verdicts, list(self.names)
        news = [
            [number, names[guess], names[answer]]
            for number, guess, answer in zip(drawn, *(values.tolist() for values in self.answers(drawn)))
            if answer != NONE and verdicts.get(number) not in (True, guess != answer)
        ]
        if news:
            self.history.add(verdicts=news)

    def n_second_thoughts(self) -> int:
        """Answers that were seen to be errors, and now agree with the guess. Either word may have been the slip."""
        unmerged = [number for number, names in self.history.confusions.items() if {*self.in_use, JUNK} >= {*names}]
        guess, answer = self.answers(unmerged)
        return int((guess == answer).sum())

    def evidence(self, part: int, guesses: Array) -> Evidence:
        """On the wrong guesses. A draw that has no answer counts as one, unless it was right before its sample went."""
        questions, verdicts = self.history.drawn_from(part), self.history.verdicts
        guess, answer = self.answers(questions)
        is_gone = self.rows[[self.history.questions[number].member for number in questions]] < 0
        was_wrong, was_right = (
            np.array([verdicts.get(number) is verdict for number in questions], bool) for verdict in (True, False)
        )
        return self._evidence(
            part,
            is_error=was_wrong | ((guess != answer) & ~(is_gone & was_right)),
            is_asked_of=np.ones(len(guesses), bool),
            is_in=lambda then: then != NONE,
            is_wrong=np.not_equal,
            is_covered=lambda then, members: then == guesses[members],
            is_planned=True,
        )

    def class_evidence(self, part: int, guesses: Array, number: int, *, on_misses: bool, at_worst: bool) -> Evidence:
        """On the wrong guesses of one class, or else on its misses. `at_worst`, a missing answer is an error."""

        def is_in(guess: Array) -> Array:
            return (guess != NONE) & ((guess != number) if on_misses else (guess == number))

        def is_wrong(guess: Array, label: Array) -> Array:
            return (label == number) if on_misses else (label != guess)

        guess, answer = self.answers(self.history.drawn_from(part))
        is_error = is_in(guess) & np.where(answer == NONE, at_worst, is_wrong(guess, answer))
        is_asked_of = is_in(guesses)
        return self._evidence(part, is_error, is_asked_of, is_in, is_wrong, lambda _, some: is_asked_of[some], False)

    def _evidence(
        self,
        part: int,
        is_error: Array,
        is_asked_of: Array,
        is_in: Callable[[Array], Array],
        is_wrong: Callable[[Array, Array], Array],
        is_covered: Callable[[Array, Array], Array],
        is_planned: bool,
    ) -> Evidence:
        def tally(members: Array, codes: Array) -> Array:
            then, labels = self.meanings[codes], self.labels[members]
            is_there, is_judged = is_in(then), labels != NONE
            is_same = is_there & self.is_open[members] & is_covered(then, members)
            is_right = is_judged & ~is_wrong(then, labels)
            is_found = is_there & is_answer[members] & ~is_right
            return np.array([is_found.sum(), is_same.sum(), (is_there & ~(is_same | is_right | is_found)).sum()])

        # Junk, and labels that no question asked for, may follow a stricter standard than the draws were judged by.
        is_answer = np.zeros(len(self.labels), bool)
        is_answer[[question.member for question in self.history.questions]] = True
        is_answer &= (self.labels != NONE) & (self.labels != self.number(JUNK))
        n_open = int((self.is_open & is_asked_of & (self.history.part_of == part)).sum())
        counts, start, columns = np.zeros(3, int), 0, [np.empty((6, 0))]
        for draw in (draw for draw in self.history.draws if draw.part == part):
            counts += tally(draw.changed, draw.after) - tally(draw.changed, draw.before)
            errors = is_error[start : start + len(draw.questions)]
            start += len(errors)
            n_found, total = counts[0] - (errors.cumsum() - errors), draw.total - draw.weights.cumsum() + draw.weights
            parts = draw.weights, total, n_found, n_open - counts[1], counts[2], draw.stake
            columns.append(np.stack(np.broadcast_arrays(*parts)))
        weight, total, n_found, n_uncovered, n_unknown, stake = np.concatenate(columns, axis=1)
        stakes = np.outer(STAKE_SHARES, stake) if is_planned else FIXED_STAKES[:, None]
        prior = PRIOR if is_planned else np.full(len(stakes), 1 / len(stakes))
        return Evidence(n_open, is_error, weight, total, n_found, n_uncovered, n_unknown, stakes, prior)
