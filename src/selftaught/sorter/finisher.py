"""Finishing a pile: the model and the ledger brought to the proof, and its questions brought to a person."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from scipy.special import softmax

from selftaught.base.labels import numbered
from selftaught.base.rows import Array, stable_order
from selftaught.data.labels.reading import JUNK, plain_form
from selftaught.data.predictions import Predictions
from selftaught.model.finding import chances_of_match
from selftaught.proof.progress import Progress as Progress
from selftaught.proof.prover import Certified, Prover
from selftaught.proof.standing import OTHER, Opinion
from selftaught.sorter.labels.judgements import Judgements
from selftaught.sorter.learner import Learner
from selftaught.sorter.words import has_meaning

MIN_TO_EXPLORE = 20  # labels, before the model's doubts are trusted
QUIET_CLASSES, QUIET_FINDS = 10, 30  # labels in a row with no new class, or no find, that end the first stage
CLOSE_CALL = 0.3  # of doubt
MIN_ROUND, MAX_GROWTH = 20, 0.5  # a round adds at most this share to the labels, so that the model learns in time


class Finisher:
    """One thread calls this, the learner's."""

    def __init__(self, learner: Learner) -> None:
        self.learner, self.judgements, self.record = learner, learner.judgements, learner.goal_record
        self._last_opinion: Opinion | None = None

    def ask(
        self, n: int, *, insist: bool = False, may_end_audit: bool = True, unseen: int | None = None
    ) -> tuple[list[int], Progress]:
        """Labels that need a second look are the caller's to ask about. None is asked while an audit is in the way."""
        judgements = self.judgements
        with self.looking(may_end_audit=may_end_audit, unseen=unseen) as prover:
            progress, n = prover.progress(), min(n, max(MIN_ROUND, int(MAX_GROWTH * len(judgements.said))))
            if judgements.audited is not None and not prover.certified:
                return [], progress
            rows = prover.ask(n, self.learner.settings.model.seed, self._explorer(prover), insist)
            judgements.drawn_rows = prover.standing.drawn_rows()
            return rows, progress

    def progress(self) -> Progress:
        with self.looking() as prover:
            return prover.progress(has_goal=self.record.goal is not None)

    @contextmanager
    def looking(self, *, may_end_audit: bool = False, unseen: int | None = None) -> Iterator[Prover]:
        """With a model that has learned from every label. An audit ends only if it is no help to the goal."""
        judgements = self.judgements
        while True:
            self._last_opinion = self._opinion()
            opinion = None if self.learner.is_partial else self._last_opinion
            with self.record.standing(unseen=unseen) as standing:
                predictions = self.learner.snapshot.predictions
                certified = certified_by_audit(judgements, predictions) if self.learner.is_held else None
                prover = Prover(standing, opinion, len(judgements.second_looks), certified)
                if judgements.audited is None or prover.is_proven or prover.certified or not may_end_audit:
                    yield prover
                    break
                self.learner.end_audit("The model must learn on to reach the goal")
        self.learner.show_held()

    def _opinion(self) -> Opinion | None:
        self.record.follow_rename()
        goal, learner = self.record.goal, self.learner
        if goal is None or goal.find is None:
            learner.update()
            predictions = learner.snapshot.predictions
            return predictions and opinion_of(learner.model, predictions)
        learner.start()
        if learner.is_partial:
            learner.update()
        with self.judgements.lock:
            said = self.judgements.said
        found, index = self._found(said, goal.find), learner.snapshot.index
        assert index is not None
        rejected = sorted(said.keys() - set(found))
        chances = chances_of_match(index, found, rejected) if found else self._chances_by_name(goal.find)
        return None if chances is None else Opinion([OTHER], np.zeros(len(chances), int), chances)

    def _chances_by_name(self, name: str) -> Array | None:
        """Until the first find. They only rank, and add up to about one."""
        words, text = self.learner.trainer.namer.words, self.judgements.declared.get(name) or name
        if not (has_meaning(text) and words.is_granted()):
            return None
        cosines = words.cosines(words.of_names([text]))[: len(self.learner.dataset), 0]
        return softmax(2 * cosines / (cosines.std() + 1e-12))

    def _explorer(self, prover: Prover) -> Callable[[int, set[int]], Sequence[int]] | None:
        """The first stage: covering the pile until no new class turns up, or the likeliest until finds dry up.

        After that, and until the whole pile has been looked at, only close calls are worth a person's time.
        """
        said, find, opinion = self.judgements.said, prover.standing.goal.find, self._last_opinion
        rows, labels = list(said), list(said.values())

        def covering(n: int, taken: set[int]) -> list[int]:
            return self.learner.snapshot.worth_asking(n, {*said, *taken})

        def likeliest(n: int, taken: set[int], least: float = -1) -> list[int]:
            assert opinion is not None
            index = self.learner.snapshot.index
            some = index.pool.rows if index and self.learner.is_partial else np.arange(len(opinion.doubt))
            some = some[(opinion.doubt[some] > least) & ~np.isin(some, [*said, *taken])]
            return some[stable_order(-opinion.doubt[some])[:n]].tolist()

        later = partial(likeliest, least=CLOSE_CALL) if self.learner.is_partial else None
        if opinion is None:
            return covering
        if find is not None:
            found = set(self._found(said, find))
            return likeliest if not found or found.intersection(rows[-QUIET_FINDS:]) else later
        has_new_class = set(labels[-QUIET_CLASSES:]) - {JUNK, *labels[:-QUIET_CLASSES], *self.judgements.declared}
        return covering if not prover.history.draws and (len(labels) < MIN_TO_EXPLORE or has_new_class) else later

    def _found(self, said: dict[int, str], find: str) -> list[int]:
        names = {name for name in set(said.values()) if plain_form(name) == plain_form(find)}
        return [row for row, name in said.items() if name in names]


def opinion_of(model: Any, predictions: Predictions) -> Opinion:
    """Doubt is the runner-up's share of the two likeliest classes, without the smoothing, which would hide it."""
    classes, guess = numbered(predictions.label)
    probabilities = model.pool_details_.probabilities[: len(guess)].astype(float)
    rows, best = np.arange(len(guess)), probabilities.argmax(axis=1)
    if hasattr(model, "ensemble_"):
        probabilities -= model.ensemble_.smoothing * model.ensemble_.base_rates
    probabilities = np.maximum(probabilities, 1e-9)
    own, probabilities[rows, best] = probabilities[rows, best], 0
    rival = probabilities.max(axis=1)
    return Opinion(classes, guess, rival / (own + rival))


def certified_by_audit(judgements: Judgements, predictions: Predictions | None) -> Certified | None:
    """The rows of the certificate that stands, whose predictions these are."""
    certified = judgements.result and judgements.result.certified
    if not certified or predictions is None:
        return None
    shown = predictions.shown_confidence
    return Certified(~predictions.labeled & (shown >= certified["min_confidence"]), certified["precision"])
