"""Choosing the next questions on the way to a goal."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from selftaught.base.fingerprint import fingerprint
from selftaught.base.rows import Array, stable_order
from selftaught.proof.history import OUT, packed
from selftaught.proof.planning import (
    AS_GIVEN,
    LEFT_TO_FIND,
    STILL_WRONG,
    USUAL,
    Plan,
    calibrated,
    cheapest_plan,
)
from selftaught.proof.standing import NONE, Opinion, Standing, risk_of

N_ANCHORS = 9
N_RECENT, MAX_RECENT_ERRORS = 10, 3  # answers, before the first draw


class Unanswered(NamedTuple):
    """Members, in the order that they were asked."""

    waiting: list[int]
    skipped: list[int]  # by name, or passed over for a later round's


class Course(NamedTuple):
    """The way on in one part."""

    part: int
    plan: Plan
    candidates: Array  # the open members that have not been asked, the most doubtful first
    doubts: Array  # theirs
    guesses: Array  # by member
    estimate: Callable[[], int]  # of the questions that it will take


def unanswered(standing: Standing) -> Unanswered:
    history, labels = standing.history, standing.labels
    latest = {question.member: number for number, question in enumerate(history.questions)}
    last_round = max((one.round for one in history.questions if labels[one.member] != NONE), default=0)
    found = Unanswered([], [])
    for member, number in latest.items():
        if standing.is_open[member]:
            is_skipped = number in history.skipped or history.questions[number].round < last_round
            (found.skipped if is_skipped else found.waiting).append(member)
    return found


def skip(standing: Standing, rows: Iterable[int]) -> None:
    members = set(np.flatnonzero(np.isin(standing.rows, list(rows)) & standing.is_open).tolist())
    if numbers := [number for number, one in enumerate(standing.history.questions) if one.member in members]:
        standing.history.add(skipped=numbers)


def chances_of_error(standing: Standing, opinion: Opinion, guesses: Array) -> Array:
    """By member. A held guess that the model has since given up is as doubtful as the model is sure."""
    questions = standing.history.questions
    guess, answer = standing.answers(range(len(questions)))
    is_lesson = (answer != NONE) & np.array([bool(one.signs) for one in questions], bool)
    past = np.array([[1, *questions[number].signs] for number in np.flatnonzero(is_lesson)]).reshape(-1, len(USUAL))
    usual, share = (USUAL, STILL_WRONG) if standing.goal.find is None else (AS_GIVEN, 1)
    doubts = share * calibrated(standing.signs_of_error(opinion), past, (guess != answer)[is_lesson], usual)
    return np.where(guesses == standing.guesses(opinion, 0), doubts, np.maximum(doubts, 1 - doubts))


def courses(standing: Standing, opinion: Opinion, n_suspect: int) -> list[Course]:
    """For each part that falls short, the newest first. One may use the room that the others have to spare."""
    history, asked = standing.history, unanswered(standing)
    held, own = standing.guesses(opinion, history.n_parts), standing.guesses(opinion, 0)
    limits, room = standing.most_errors(held), standing.n_allowed() - n_suspect
    shares = np.array([standing.n_allowed(part) for part in range(history.n_parts)])
    shares -= np.clip(n_suspect - (shares.cumsum() - shares), 0, shares)  # the oldest parts make room for them
    found = []
    for part in reversed(range(history.n_parts)):
        n_allowed = -1 if room < 0 else max(int(shares[part]), room - sum(limits) + limits[part])
        if limits[part] > n_allowed:
            is_changed = ((held != own) & standing.is_open & (history.part_of == part)).any()
            options = [
                _course(standing, opinion, part, guesses, n_allowed, asked) for guesses in [own, held][: 1 + is_changed]
            ]
            found.append(min(options, key=lambda course: course.plan.cost))
            limits[part] = n_allowed
    return found


def _course(
    standing: Standing, opinion: Opinion, part: int, guesses: Array, n_allowed: int, asked: Unanswered
) -> Course:
    """Waiting questions are taken to be as good as answered, and skipped ones to be errors."""
    history, doubts = standing.history, chances_of_error(standing, opinion, guesses)
    is_candidate = standing.is_open & (history.part_of == part)
    n_skipped = int(is_candidate[asked.skipped].sum())
    is_candidate[asked.waiting + asked.skipped] = False
    candidates = np.flatnonzero(is_candidate)
    candidates = candidates[stable_order(-doubts[candidates])]

    evidence = standing.evidence(part, guesses)
    drawn = [history.questions[number].member for number in history.drawn_from(part)]
    evidence = evidence._replace(is_error=evidence.is_error & ~np.isin(drawn, asked.waiting))
    needed = -np.log(risk_of(part)) - (evidence.log_wealth(n_allowed + 1)[-1] if drawn else 0)
    worth_of_a_find = float((evidence.stakes[0] / evidence.total).sum())

    def plan_for(share: float, n_conceded: int) -> Plan:
        if n_conceded > n_allowed:
            return Plan(len(candidates), 0)
        if needed <= 0 and asked.waiting:
            return Plan(0, 0)
        plan = cheapest_plan(share * doubts[candidates], n_allowed - n_conceded, needed, worth_of_a_find)
        if not drawn and plan.n_draws and _is_still_learning(standing):
            return plan._replace(n_reviews=max(plan.n_reviews, min(N_RECENT, len(candidates) - 1)))
        return plan

    def estimate() -> int:
        return n_skipped + plan_for(LEFT_TO_FIND if standing.goal.find is None else 1, 0).cost

    return Course(part, plan_for(1, n_skipped), candidates, doubts[candidates], guesses, estimate)


def _is_still_learning(standing: Standing) -> bool:
    """Then a model may be sure and wrong, as of a class that it has not met, and a first bet would be lost."""
    guess, answer = standing.answers(range(len(standing.history.questions)))
    were_wrong = (guess != answer)[(guess != NONE) & (answer != NONE)][-N_RECENT:]
    return len(were_wrong) < N_RECENT or were_wrong.sum() > MAX_RECENT_ERRORS


def ask_for(standing: Standing, opinion: Opinion | None, members: list[int]) -> None:
    """A round of questions that were not chosen by doubt, and so say nothing of how good that is."""
    codes = _codes(standing, standing.guesses(opinion, 0), False)[members].tolist()
    if members:
        standing.history.add(asked=[[member, code, []] for member, code in zip(members, codes)])


def follow(standing: Standing, opinion: Opinion, course: Course, n: int, seed: int) -> None:
    """A round of at most `n` questions: reviews while the plan has any, and then draws."""
    plan, history = course.plan, standing.history
    reviews = course.candidates[: min(n, plan.n_reviews)].tolist()
    n_draws = min(n - len(reviews), plan.n_draws)
    codes = _codes(standing, course.guesses, n_draws > 0)
    if not n_draws:
        return _add_round(standing, opinion, reviews, codes)
    population, weights = course.candidates[len(reviews) :], plan.weights(course.doubts[len(reviews) :]).round(3)
    # The same state gives the same draw, so a copy of the run is no second try.
    rng = np.random.default_rng([seed, history.n_rounds, int(fingerprint(history.members.keys[population])[:16], 16)])
    places = np.argsort(rng.exponential(size=len(weights)) / weights)[:n_draws]  # one by one, in proportion to weight
    draw = _draw(standing, course.part, population, codes, weights[places].tolist(), weights.sum(), plan.stake)
    _add_round(standing, opinion, reviews + population[places].tolist(), codes, draw=draw)


def hold(standing: Standing, guesses: Array) -> None:
    """These guesses are proven, so they stay whatever the model learns later."""
    history, codes = standing.history, _codes(standing, guesses, True)
    for part in sorted({draw.part for draw in history.draws}):
        population = np.flatnonzero(standing.is_open & (history.part_of == part))
        history.add(draw=_draw(standing, part, population, codes, [], 0, 0))
    history.add(kept=history.n_parts - all(draw.part < history.n_parts - 1 for draw in history.draws))


def _draw(
    standing: Standing, part: int, population: Array, codes: Array, weights: list[float], total: float, stake: float
) -> dict[str, Any]:
    history = standing.history
    after = np.where(history.part_of == part, OUT, history.guesses)
    after[population] = codes[population]
    changed = np.flatnonzero(after != history.guesses)
    changes = packed([changed.tolist(), after[changed].tolist()])
    return {"part": part, "weights": weights, "total": float(total), "stake": stake, "changes": changes}


def _add_round(standing: Standing, opinion: Opinion, members: list[int], codes: Array, **more: Any) -> None:
    signs = standing.signs_of_error(opinion)[members]
    if members:
        asked = zip(members, codes[members].tolist(), signs[:, 1:].round(3).tolist())
        standing.history.add(asked=list(map(list, asked)), **more)


def _codes(standing: Standing, guesses: Array, renews_anchors: bool) -> Array:
    """The guesses as places in the history's classes, which come to hold them all."""
    names, history = list(standing.names), standing.history
    places = {name: place for place, name in reversed(list(enumerate(standing.class_names)))}
    codes, news = np.full(len(names) + 1, OUT), list[list[Any]]()
    for number in np.flatnonzero(np.bincount(guesses[guesses != NONE])).tolist():
        name, anchors = names[number], np.flatnonzero(standing.labels == number)[:N_ANCHORS].tolist()
        if name not in places:
            places[name] = len(history.classes) + sum(place >= len(history.classes) for place, *_ in news)
            news.append([places[name], name, anchors])
        elif renews_anchors and len(history.classes[places[name]][1]) < len(anchors):
            news.append([places[name], name, anchors])
        codes[number] = places[name]
    if news:
        history.add(classes=news)
        standing.read_classes()
    return codes[guesses]
