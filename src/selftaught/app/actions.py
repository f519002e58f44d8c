"""What the page may ask. Each action takes the worker and the request's arguments, and returns plain data."""

from collections.abc import Callable
from os.path import expanduser
from pathlib import Path
from typing import Any

import numpy as np

from selftaught.app.arguments import Arguments
from selftaught.app.edits import Choice
from selftaught.app.lists import NO_ROWS, QUEUES, Listing
from selftaught.app.state import AppState
from selftaught.app.worker import Worker, with_warnings
from selftaught.base.errors import InputError
from selftaught.base.rows import Array
from selftaught.sorter.jobs.certificates import standing_statement
from selftaught.sorter.labels.history import history
from selftaught.sorter.snapshot import Snapshot

MAX_IN_A_PAGE = 500
NOT_YET = {"is_pending": True}  # the page asks again
Answer = dict[str, Any]
Action = Callable[[Worker, Arguments], Answer]
ACTIONS: dict[str, Action] = {}
CHANGES: set[Action] = set()  # those after which the worker must be woken


def action(function: Action) -> Action:
    ACTIONS[function.__name__] = function
    return function


def query(function: Callable[[AppState, Arguments], Answer]) -> Action:
    """An action that is done under the state's lock."""

    def act(worker: Worker, asked: Arguments) -> Answer:
        with worker.current() as app:
            return function(app, asked)

    ACTIONS[function.__name__] = act
    return act


def change(function: Callable[[AppState, Arguments], Answer | str]) -> Action:
    """The same, which answers with a message and the new state."""

    def act(worker: Worker, asked: Arguments) -> Answer:
        with worker.current() as app:
            app.judgements.catch_up()
            answer = function(app, asked)
            return ({"message": answer} if isinstance(answer, str) else answer) | state(worker, asked)

    ACTIONS[function.__name__] = act
    CHANGES.add(act)
    return act


@action
def state(worker: Worker, asked: Arguments) -> Answer:
    if worker.app is None:
        return {"state": worker.describe() | {"is_open": False}}
    with worker.current() as app:
        app.judgements.catch_up()
        return {"state": worker.describe() | app.describe()}


@action
def consent(worker: Worker, asked: Arguments) -> Answer:
    worker.consent.answer(asked.text("network"), asked.flag("granted"))
    return state(worker, asked)


@action
def take_in(worker: Worker, asked: Arguments) -> Answer:
    worker.run(worker.take_in)
    return state(worker, asked)


def _choices(app: AppState, asked: Arguments) -> list[Choice]:
    def mates(one: Arguments) -> list[int]:
        return [app.handles.row(handle) for handle in one.numbers("mates") if app.handles.has(handle)]

    return [Choice(_row(app, one), one.text_or_none("label"), mates(one)) for one in asked.records("choices")]


def _row(app: AppState, asked: Arguments) -> int:
    return app.handles.row(asked.number("handle"))


def _listing(app: AppState, asked: Arguments) -> Listing:
    return app.lists.find(asked.text("tab"), asked.number("list"))


@change
def label(app: AppState, asked: Arguments) -> str:
    return app.edits.label(_choices(app, asked), asked.flag("is_new"), asked.flag("may_void"))


@change
def confirm(app: AppState, asked: Arguments) -> str:
    return app.edits.confirm(_choices(app, asked))


@change
def label_all(app: AppState, asked: Arguments) -> str:
    name = asked.text_or_none("label")
    return app.edits.label_all(_listing(app, asked), name, asked.flag("is_new"), asked.flag("may_void"))


@change
def confirm_all(app: AppState, asked: Arguments) -> str:
    return app.edits.confirm_all(_listing(app, asked))


@change
def keep(app: AppState, asked: Arguments) -> str:
    return app.edits.keep(_row(app, asked))


@change
def skip(app: AppState, asked: Arguments) -> str:
    return app.edits.skip(_row(app, asked))


@change
def undo(app: AppState, asked: Arguments) -> Answer:
    message, row = app.edits.reverse(asked.flag("redo"), asked.flag("may_void"))
    return {"message": message, "tile": None if row is None else app.alone([row], app.learner.snapshot)[0]}


@change
def name_classes(app: AppState, asked: Arguments) -> str:
    if not app.sorter.settings.model.is_few_label:
        raise InputError(f"This run's method, {app.sorter.settings.model.method}, cannot use the classes' names.")
    return app.edits.name_classes(asked.text("text"))


@change
def rename_class(app: AppState, asked: Arguments) -> Answer:
    message, name = app.edits.rename(asked.text("old"), asked.text("new"), asked.flag("may_void"))
    return {"message": message, "name": name}


@change
def merge_class(app: AppState, asked: Arguments) -> Answer:
    into = asked.text_or_none("into")
    return {"message": app.edits.merge(asked.text("old"), into, asked.flag("may_void")), "name": into}


@change
def set_goal(app: AppState, asked: Arguments) -> str:
    app.questions.record.set_goal(asked.share_or_none("share"), asked.text_or_none("find"), can_undo=True)
    return "The goal is set."


@action
def go_on(worker: Worker, asked: Arguments) -> Answer:
    def go(app: AppState) -> str:
        app.questions.go_on()
        return "The audit stands." if app.judgements.audited else "The audit has ended, and its answers are labels now."

    message = worker.run(go)
    worker.wake()
    return {"message": message} | state(worker, asked)


@query
def open_list(app: AppState, asked: Arguments) -> Answer:
    snapshot, kind = app.learner.snapshot, asked.text("kind")
    if kind == "history":
        entries = history(app.judgements)
        listing = Listing(np.array([entry.row for entry in entries], int), snapshot, {}, entries)
    elif (rows := _rows_of(app, kind, asked, snapshot)) is None:
        return NOT_YET
    else:
        listing = Listing(rows, snapshot, {}, []) if asked.flag("unstacked") else app.lists.stacked(rows, snapshot)
    n_samples = len(listing.rows) + sum(map(len, listing.mates.values()))
    sizes = {"size": len(listing.rows), "n_samples": len(listing.every_row) if listing.entries else n_samples}
    return {"list": app.lists.open(asked.text("tab"), listing), "model_version": snapshot.number} | sizes


def _rows_of(app: AppState, kind: str, asked: Arguments, snapshot: Snapshot) -> Array | None:
    lists, name = app.lists, asked.text_or_none("name")
    match kind:
        case "least_sure":  # the goal's own questions come first, so that screenfuls answer them
            rows = lists.guessed(name, snapshot)
            return rows[np.argsort(~np.isin(rows, app.questions.upcoming if name is None else []), kind="stable")]
        case "surest":
            return lists.guessed(name, snapshot)[::-1]
        case "given":
            return lists.given(name)
        case "uncertified":
            return lists.uncertified(snapshot)
        case "alike":
            return lists.alike(_row(app, asked), snapshot)
        case "group":
            return next((rows for rows in lists.groups(snapshot) if _row(app, asked) in rows), NO_ROWS)
        case "lasso":
            return app.map.inside(asked.numbers("lasso"), snapshot)
        case "text":
            return app.text_search.rows_with(asked.text("words"))
        case "meaning":
            return app.nearest_in_meaning(asked.text("words"))
        case _ if kind in QUEUES:
            return lists.queue(kind, snapshot)
    raise InputError("There is no such list.")


@query
def list_page(app: AppState, asked: Arguments) -> Answer:
    return {
        "tiles": app.lists.page(_listing(app, asked), asked.number("start"), asked.number("size", MAX_IN_A_PAGE + 1))
    }


@query
def sample(app: AppState, asked: Arguments) -> Answer:
    row, snapshot = _row(app, asked), app.learner.snapshot
    return {"tile": app.alone([row], snapshot)[0], "why": app.tiles.why(row, snapshot) if asked.flag("why") else None}


@query
def examples(app: AppState, asked: Arguments) -> Answer:
    return {"examples": list(app.examples().items())}


@query
def pile_map(app: AppState, asked: Arguments) -> Answer:
    return app.map.describe(app.learner.snapshot) or NOT_YET


@action
def certificate(worker: Worker, asked: Arguments) -> Answer:
    def statement(app: AppState) -> Answer | None:
        app.learner.settle()
        return standing_statement(app.judgements, run) if (run := app.learner.run) else None

    return {"certificate": worker.run(statement)}


@action
def export(worker: Worker, asked: Arguments) -> Answer:
    name = asked.text("folder").strip()
    if not name or not name.isprintable():
        raise InputError("Give the export a folder.")
    folder = Path(expanduser(name)).absolute()  # noqa: PTH111 (that one raises)
    options: dict[str, Any] = {"certified": asked.flag("certified"), "link": asked.flag("link")}
    options["min_confidence"] = asked.share_or_none("min_confidence")
    done, cautions = worker.run(lambda app: with_warnings(lambda: app.sorter.export(folder, **options)))
    folders = {"folder": str(folder), "review_folder": str(done.review_folder)}
    return {"exported": done._asdict() | folders | {"warnings": cautions}}
