"""The way to a goal, one look at a time: is it proven, what is left, and what should be asked."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from selftaught.base.rows import Array
from selftaught.proof.planning import Plan
from selftaught.proof.progress import Progress
from selftaught.proof.questions import Course, ask_for, courses, follow, hold, unanswered
from selftaught.proof.standing import NONE, Opinion, Standing

SKIPPED_SHARE = 0.2  # of the questions, at most, while there are others


class Certified(NamedTuple):
    """By a fixed audit of the model's present guesses."""

    is_in: Array  # by row
    precision: float


class Prover:
    """For one state of the labels and the model. Its arguments and results are rows.

    `n_suspect` labels await a second look, and count as errors until then. An audit's certificate is used, and no
    draw, if reviewing what it leaves out is the shortest way.
    """

    def __init__(
        self, standing: Standing, opinion: Opinion | None, n_suspect: int = 0, certified: Certified | None = None
    ) -> None:
        self.standing, self.history, self.opinion = standing, standing.history, opinion
        self.certified: Certified | None = None
        standing.look()
        self.n_suspect = n_suspect + (standing.n_second_thoughts() if standing.is_open.any() else 0)
        for n_parts_held in dict.fromkeys([self.history.n_parts, self.history.n_parts_kept]):
            self.guesses = standing.guesses(opinion, n_parts_held)
            self.max_errors = sum(standing.most_errors(self.guesses)) + self.n_suspect
            if self.is_proven:
                if any(draw.part >= self.history.n_parts_kept for draw in self.history.draws):
                    hold(standing, self.guesses)
                return
        if certified is not None and opinion is not None and standing.goal.find is None:
            self._consider(certified, opinion)

    @property
    def is_proven(self) -> bool:
        return self.max_errors <= self.standing.n_allowed()

    def progress(self, *, has_goal: bool = True) -> Progress:
        standing, asked, find = self.standing, unanswered(self.standing), self.standing.goal.find
        n_counted, n_remaining = standing.n_counted(), None
        if self.is_proven:
            n_remaining = 0
        elif self.opinion is not None:
            n_planned = sum(course.estimate() for course in self._courses) + len(asked.waiting)
            n_remaining = max(1, min(n_planned, int(standing.is_open.sum())) or len(asked.skipped) or self.n_suspect)
        n_right = n_counted if find else max(n_counted - self.max_errors, 0)
        return Progress(
            goal=standing.goal.share if has_goal else None,
            find=find,
            is_proven=self.is_proven and has_goal,
            proven=n_right / (n_right + self.max_errors) if n_right + self.max_errors else 1.0,
            max_errors=self.max_errors,
            n_samples=int((standing.rows >= 0).sum()) if find else n_counted,
            n_labeled=int((standing.labels != NONE).sum()),
            n_found=n_counted if find else None,
            n_remaining=n_remaining if has_goal else None,
            n_skipped=0 if self.is_proven else len(asked.skipped),
        )

    def ask(
        self, n: int, seed: int, explore: Callable[[int, set[int]], Sequence[int]] | None, insist: bool
    ) -> list[int]:
        """At most `n`, and first those that wait. Given `explore`, it chooses the new ones, other than those taken.

        To `insist` is to add a new one if there is room, so that a question that is never answered holds nothing up.
        """
        if self.is_proven:
            return []
        standing, (waiting, skipped) = self.standing, unanswered(self.standing)
        again = skipped[: min(math.ceil(SKIPPED_SHARE * n), n - 1)]
        room, n_asked = n - len(waiting) - len(again), len(self.history.questions)
        if room > 0 and explore is not None:
            rows = explore(room, set(standing.rows[waiting + skipped].tolist()))
            ask_for(standing, self.opinion, self._members_at(rows))
        elif room > 0 and self.opinion is not None:
            needy = [course for course in self._courses if course.plan.cost]
            if needy:
                follow(standing, self.opinion, needy[0], room, seed)
            elif insist and waiting:
                ask_for(
                    standing,
                    self.opinion,
                    [one for course in self._courses for one in course.candidates[:1].tolist()][:1],
                )
        new = [question.member for question in self.history.questions[n_asked:]]
        return standing.rows[(waiting + new + (again if waiting or new else skipped))[:n]].tolist()

    @cached_property
    def _courses(self) -> list[Course]:
        assert self.opinion is not None
        return courses(self.standing, self.opinion, self.n_suspect)

    def _consider(self, certified: Certified, opinion: Opinion) -> None:
        standing = self.standing
        rest = np.flatnonzero(standing.is_open & ~certified.is_in[standing.rows])
        n_wrong = int(round((1 - certified.precision) * certified.is_in.sum(), 6)) + self.n_suspect
        n_reviews = n_wrong + len(rest) - standing.n_allowed()
        if n_reviews <= min(len(rest), sum(course.plan.cost for course in self._courses)):
            self.certified, self.guesses, self.max_errors = certified, standing.guesses(opinion, 0), n_wrong + len(rest)
            if self.history.n_parts_kept:
                self.history.add(kept=0)  # it is the model's guesses that the audit speaks for
            asked = unanswered(standing)
            rest = np.setdiff1d(rest, asked.waiting + asked.skipped)
            rest = rest[np.argsort(-opinion.doubt[standing.rows[rest]], kind="stable")]
            plan = Plan(min(max(n_reviews - len(asked.waiting), 0), len(rest)), 0)
            self._courses = [Course(0, plan, rest, opinion.doubt[standing.rows[rest]], self.guesses, lambda: plan.cost)]

    def _members_at(self, rows: Sequence[int]) -> list[int]:
        member_at: Array = np.empty(self.standing.rows.max() + 2, int)
        member_at[self.standing.rows] = np.arange(len(self.standing.rows))
        return member_at[list(rows)].tolist()
