"""What the app asks on the way to the goal, and how far that is. The worker looks, and requests only read."""

from typing import Any

from selftaught.sorter.finisher import Finisher, Progress
from selftaught.sorter.goal_record import USUAL_SHARE
from selftaught.sorter.jobs.evaluation import finish_audit
from selftaught.sorter.sorter import Sorter

N_ASKED, MIN_AT_HAND = 12, 5
# Seconds without a change before the proof looks. That makes a blind answer final, so a slip gets time to be seen.
PAUSE, PAUSE_IF_BLIND = 1.5, 8.0
RISE_SHARE, RISE_COUNT = 1.3, 3  # an estimate that is no higher than this is taken for noise


class Questions:
    """An audit that stands is answered and shown, and is never ended unasked."""

    def __init__(self, sorter: Sorter) -> None:
        self.sorter, self.judgements, self.record = sorter, sorter.judgements, sorter.learner.goal_record
        self.finisher = Finisher(sorter.learner)
        self._asked = self.record.resume()
        self._progress: Progress | None = None
        self._n_remaining: int | None = None  # as it was shown at the last look
        self._seen: object = None
        self._unseen: int | None = None
        self._set_usual_goal()
        self.judgements.give_shortcuts(self.record.yes_and_no)

    @property
    def choices(self) -> dict[str, str]:
        """The classes with their keys. A search has its yes and no before either has a label."""
        return self.judgements.shortcuts | self.judgements.shortcuts_of(self.record.yes_and_no)

    @property
    def upcoming(self) -> list[int]:
        judgements = self.judgements
        if awaited := judgements.awaited:
            return [row for row in awaited if row not in judgements.answers]
        return judgements.second_looks + self._open

    @property
    def is_behind(self) -> bool:
        """Whether something has changed since the last look."""
        return self._seen != self._now() or bool(self.judgements.awaited)

    def keep_up(self, seconds_idle: float) -> None:
        """It waits while there are questions at hand. If it must look to find more, the last answer stays unseen."""
        with self.judgements.lock:
            self._set_usual_goal()
            self.judgements.give_shortcuts(self.record.yes_and_no)
            at_hand, drawn = self._open, self.judgements.drawn_rows
            has_paused = seconds_idle > (PAUSE_IF_BLIND if drawn.intersection(at_hand) else PAUSE)
            if self.judgements.awaited:
                is_due = has_paused and not self.upcoming
            elif has_paused or not at_hand:
                is_due = self.is_behind or self._unseen is not None
            else:
                is_due = self.is_behind and (len(at_hand) < MIN_AT_HAND or not self._is_of(self.record.goal))
            last = next(reversed(self.judgements.labels), None)
            unseen = last if at_hand and not has_paused and last in drawn else None
        if is_due:
            self.look(unseen)

    def look(self, unseen: int | None = None) -> None:
        judgements = self.judgements
        if judgements.awaited:
            if self.upcoming:
                return
            finish_audit(self.sorter)
        with judgements.lock:
            now, shown = self._now(), self._counted_down()
        has_goal = self.record.goal is not None
        asked, progress = self.finisher.ask(N_ASKED, may_end_audit=False, unseen=unseen) if has_goal else ([], None)
        with judgements.lock:
            estimate = progress.n_remaining if progress else None
            is_noise = (
                shown and estimate and shown > MIN_AT_HAND and shown < estimate <= RISE_SHARE * shown + RISE_COUNT
            )
            self._n_remaining = shown if is_noise else estimate
            self._asked, self._progress, self._seen, self._unseen = asked, progress, now, unseen

    def go_on(self) -> None:
        """From an audit to the goal. The audit ends, unless its certificate is the shortest way there."""
        self.record.set_goal(None if self.record.goal else USUAL_SHARE, None)
        self.look()
        if self.stage in ("auditing", "audited"):
            self.judgements.label({}, "app", ends_audit=True)

    def skip(self, row: int) -> None:
        if row in self._asked:
            self.record.skip([row])
            self._asked.remove(row)
            self._seen = None

    @property
    def stage(self) -> str:
        if self.judgements.awaited:
            return "auditing"
        if self._is_of(self.record.goal) and self._progress and self._progress.is_proven:
            return "proven"
        return "audited" if self.judgements.audited is not None and not self._asked else "asking"

    def describe(self) -> dict[str, Any]:
        goal, stage, upcoming = self.record.goal, self.stage, self.upcoming
        return {
            "stage": stage,
            "share": goal.share if goal else USUAL_SHARE,
            "find": goal and goal.find,
            "yes_and_no": self.record.yes_and_no,
            "n_since_find": self._n_since_find(goal.find) if goal and goal.find else None,
            "text": str(self._progress) if self._is_of(goal) else "",
            "n_remaining": len(upcoming) if stage == "auditing" else self._counted_down(),
            "is_blind": stage == "auditing" or not self.judgements.drawn_rows.isdisjoint(upcoming),
        }

    @property
    def _open(self) -> list[int]:
        return [row for row in self._asked if row not in self.judgements.labels and row not in self.judgements.answers]

    def _n_since_find(self, find: str) -> int | None:
        """None until the first."""
        found = self.judgements.spelled(find, self.judgements.classes)
        return next((n for n, name in enumerate(reversed(self.judgements.labels.values())) if name == found), None)

    def _counted_down(self) -> int | None:
        if self._progress is None or not self._n_remaining or not self._is_of(self.record.goal):
            return None
        return max(1, self._n_remaining - len(self.judgements.said) + self._progress.n_labeled)

    def _now(self) -> object:
        judgements = self.judgements
        return (
            self.record.goal,
            judgements.version,
            judgements.audited,
            dict(judgements.answers),
            judgements.second_looks,
            len(self.sorter.learner.snapshot.order),
        )

    def _set_usual_goal(self) -> None:
        if self.record.goal is None and self.judgements.audited is None:
            self.record.set_goal(USUAL_SHARE, None)

    def _is_of(self, goal: tuple[float, str | None] | None) -> bool:
        return self._progress is not None and (self._progress.goal, self._progress.find) == goal
