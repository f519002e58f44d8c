"""A run's goal, and the history of its proof, as the ledger keeps them."""

import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import dropwhile
from typing import Any

import numpy as np

from selftaught.base.errors import InputError, first_few
from selftaught.base.rows import Array, other_rows
from selftaught.base.validation import check_number
from selftaught.data.labels.reading import JUNK, plain_form
from selftaught.data.predictions import Predictions
from selftaught.proof.history import Event, History
from selftaught.proof.questions import skip, unanswered
from selftaught.proof.standing import NONE, Goal, Standing
from selftaught.sorter.labels.judgements import LABELS, Judgements, renamed_search
from selftaught.storage.ledger import LABEL, NOT_IT, PROOF, SETTING, Facts

USUAL_SHARE = 0.95
DENIALS = {"no", "non", "not", "nope", "nein", "notit", "none", "other", "others", "rest", "else"}


def check_goal(share: Any, find: Any) -> None:
    if share is not None:
        check_number("goal", share, -np.inf)
        if not 0 < share <= 1:
            raise InputError(f"The goal is a share above 0 and at most 1, such as 0.95; got {share:g}.")
    if find is not None and (not isinstance(find, str) or plain_form(find) == plain_form(JUNK)):
        raise InputError(f"find must be the name of a class; got {find!r}.")


class GoalRecord:
    """Sorting has one history, and the search for each class another."""

    def __init__(self, judgements: Judgements) -> None:
        self.judgements, self.ledger, self.dataset = judgements, judgements.ledger, judgements.tracker.dataset
        self._histories: dict[str, tuple[History, Array]] = {}  # each with its members' rows

    @property
    def goal(self) -> Goal | None:
        known = self.ledger[SETTING]
        return Goal(known["goal"], known.get("find")) if "goal" in known else None

    @property
    def yes_and_no(self) -> list[str]:
        """In a search: the class that is sought, and an answer that only denies it."""
        if (find := self.ledger[SETTING].get("find")) is None:
            return []
        return [find, next((name for name in self.judgements.classes if _is_denial(name, find)), f"not {find}")]

    def set_goal(self, share: float | None, find: str | None, *, can_undo: bool = False) -> None:
        """What is None stays as it was. An empty `find` goes back to sorting."""
        check_goal(share, find)
        if share is None and find is None:
            return
        with self.judgements.changing():
            known = self.ledger[SETTING]
            settings: dict[str, Any] = {"goal": float(share or known.get("goal", USUAL_SHARE))}
            answers: Facts = {}
            if find is not None:
                classes = self.judgements.classes
                settings["find"] = name = self.judgements.spelled(find, classes) if find else None
                if name and classes and name not in classes:
                    warnings.warn(f"No sample is labelled {name!r} yet. There are {first_few(classes)}.", stacklevel=2)
                searches = known.get("searches", {})
                if name is not None and plain_form(name) not in searches:
                    settings["searches"] = searches = searches | {plain_form(name): self._number_for(plain_form(name))}
                answers = self._swap_denials(known.get("find"), name, searches)
            self.ledger.record("settings", {SETTING: settings, **answers}, LABELS if can_undo else None)

    def _number_for(self, name: str) -> int:
        """A search that was undone gets its evidence back, and no other search gets that."""
        history = (value for _, setting, value in self.ledger.history(SETTING) if setting == "searches" and value)
        past = [pair for searches in history for pair in searches.items()]
        if (number := dict(past).get(name)) and number not in self.ledger[SETTING].get("searches", {}).values():
            return number
        return max((number for _, number in past), default=0) + 1

    def _swap_denials(self, old: str | None, new: str | None, searches: dict[str, int]) -> Facts:
        """The facts for a change of search. An answer such as "no" counts only while its own class is sought."""
        labels = self.ledger[LABEL]
        left, entered = (name and f"{NOT_IT} {searches[plain_form(name)]}" for name in (old, new))
        if left == entered:
            return {}
        facts: dict[str, dict[int, str | None]] = {LABEL: {}}
        if old and left:
            start = next(step for step, name, _ in self.ledger.history(SETTING) if name == "searches")
            earlier = {label for step, _, label in self.ledger.history(LABEL) if step < start}
            names = {*labels.values()} - earlier - {*self.judgements.declared, old, new}
            denials = {name for name in names if _is_denial(name, old)}
            facts[left] = {sample: label for sample, label in labels.items() if label in denials}
            facts[LABEL] = dict.fromkeys(facts[left])
            if denials:
                warnings.warn(
                    f"Answers that only say that a sample is not {old!r} wait until that is sought again: "
                    f"{len(facts[left]):,} of {first_few(sorted(denials))}.",
                    stacklevel=3,
                )
        if entered:
            waiting = self.ledger[entered]
            facts[LABEL] |= {one: label for one, label in waiting.items() if one not in labels or one in facts[LABEL]}
            facts[entered] = dict.fromkeys(waiting)
        return facts

    def follow_rename(self) -> None:
        """Of the class that is sought, in the labels file: its finds all have one other name, and no others have."""
        with self.judgements.changing():
            labels, find = self.ledger[LABEL], self.ledger[SETTING].get("find")
            if find is None or (plain := plain_form(find)) in map(plain_form, self.judgements.classes):
                return
            finds = {one for _, one, name in self.ledger.history(LABEL) if name and plain_form(name) == plain}
            for heir in {labels[one] for one in finds if one in labels} - {JUNK}:
                members = {one for one, name in labels.items() if name == heir}
                if members <= finds and 2 * len(members) > max(len(finds), 2):
                    self.ledger.record("classes", {SETTING: renamed_search(self.ledger, find, heir)})

    def follow_keys(self) -> None:
        """Each proof keeps its members, when those get other keys."""
        if (rekeyed := self.judgements.tracker.rekeyed) is None:
            return
        for subject in [name for name in self.ledger.subjects if name.startswith(PROOF)]:
            history = self._replayed(subject)[0]
            if ((rows := rekeyed.rows_of(history.members)) >= 0).any():
                history.change_keys(np.where(rows >= 0, self.dataset.keys[rows], history.members.keys))

    @contextmanager
    def standing(self, among: Array | None = None, unseen: int | None = None) -> Iterator[Standing]:
        """Inside, the history is current, and what is added to it is kept.

        Rows not `among` these count as gone, and the row that is `unseen` as not yet answered.
        """
        try:
            with self.judgements.changing():
                if self.judgements.tracker.is_outdated:
                    raise InputError(str(self.judgements.files.trouble))
                goal = self.goal or Goal(USUAL_SHARE)
                history, rows = self._history(goal)
                if len(new := other_rows(len(self.dataset), rows)):
                    history.add_members([self.dataset.ids[row] for row in new.tolist()], self.dataset.keys[new])
                    self._histories[self._subject(goal)] = history, (rows := np.append(rows, new))
                rows = rows if among is None else np.where(np.isin(rows, among), rows, -1)
                (said := self.judgements.said).pop(-1 if unseen is None else unseen, None)
                yield Standing(history, rows, said, goal, self.judgements.declared)
        except BaseException:
            self._histories.clear()  # they may hold events that the ledger does not
            raise

    def skip(self, rows: list[int]) -> None:
        if rows and self.goal is not None:
            with self.standing() as standing:
                skip(standing, rows)

    def resume(self) -> list[int]:
        """The rows that await an answer from last time. Those that were drawn are blind from now on."""
        if self.goal is None:
            return []
        with self.standing() as standing:
            self.judgements.drawn_rows = standing.drawn_rows()
            return standing.rows[unanswered(standing).waiting].tolist()

    def held_guesses(self) -> dict[int, str]:
        """By row: those that were proven, and so are delivered in place of the model's."""
        with self.judgements.lock:
            goal = Goal(USUAL_SHARE)
            history, rows = self._history(goal)
            if not history.n_parts_kept:
                return {}
            standing = Standing(history, rows, self.judgements.said, goal, self.judgements.declared)
        guesses, names = standing.guesses(None, history.n_parts_kept), np.array(list(standing.names), object)
        is_held = standing.is_open & (guesses != NONE)
        return dict(zip(rows[is_held].tolist(), names[guesses[is_held]].tolist()))

    @property
    def n_holds(self) -> int:
        """It grows whenever other guesses may be held."""
        events = dropwhile(lambda event: "kept" not in event, self.ledger[PROOF].values())
        return sum("kept" in event or "draw" in event for event in events)

    def _subject(self, goal: Goal) -> str:
        return PROOF if goal.find is None else f"{PROOF} {self.ledger[SETTING]['searches'][plain_form(goal.find)]}"

    def _replayed(self, subject: str) -> tuple[History, Array]:
        def keep(number: int, event: Event) -> None:
            self.ledger.record("goal", {subject: {number: event}})

        history, rows = self._histories.get(subject) or (History(keep), np.empty(0, int))
        for number in range(history.n_events, len(self.ledger[subject])):
            history.replay(self.ledger[subject][number])
        return history, rows

    def _history(self, goal: Goal) -> tuple[History, Array]:
        history, rows = self._replayed(subject := self._subject(goal))
        if len(rows) < len(history.members.ids):
            rows = self.dataset.follow(history.members, is_whole=history.n_enrolments == 1).unchanged_rows
        self._histories[subject] = history, rows
        return history, rows


def _is_denial(label: str, find: str) -> bool:
    """
    >>> [_is_denial(label, "owl") for label in ("No", "n", "not an owl", "non-owl", "notary", "fowl")]
    [True, True, True, True, False, False]
    """
    label, find = (re.sub(r"[\W_]", "", name.casefold()) for name in (label, find))
    is_negated = re.fullmatch(f"(no|non|not|nota|notan){re.escape(find)}", label) is not None
    return is_negated or label in DENIALS or (label == "n" and len(find) > 1)


def with_held(predictions: Predictions, held: Mapping[int, str]) -> Predictions:
    """Where the model has since changed its mind, its new guess is the runner-up."""
    rows = np.array([row for row, name in held.items() if predictions.label[row] != name], int)
    if not len(rows):
        return predictions
    label, is_changed = predictions.label.astype(object), np.isin(np.arange(len(predictions.label)), rows)
    label[rows] = [held[row] for row in rows.tolist()]
    at_most = np.minimum(predictions.confidence, 1 - predictions.confidence)
    return predictions._replace(
        label=label.astype(str),
        confidence=np.where(is_changed, at_most, predictions.confidence),
        unsure=predictions.unsure | is_changed,
        runner_up=np.where(is_changed, predictions.label, predictions.runner_up),
    )
