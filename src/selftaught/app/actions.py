"""What the page may ask. Each function takes the worker and the request's arguments, and returns plain data."""

from collections.abc import Callable
from functools import partial
from os.path import expanduser
from pathlib import Path
from typing import Any

from selftaught.app.arguments import Arguments
from selftaught.app.desk import Desk
from selftaught.app.lists import QUEUES
from selftaught.app.proof import MOST_AUDITED
from selftaught.app.tiles import LONG
from selftaught.app.worker import Worker
from selftaught.base.errors import InputError

MOST_IN_A_PAGE = 500
Answer = dict[str, Any]
Action = Callable[[Worker, Arguments], Answer]
ACTIONS: dict[str, Action] = {}
CHANGES: set[Action] = set()  # those after which the worker must be woken


def desk_of(worker: Worker) -> Desk:
    if worker.desk is None:
        raise InputError("The data is still being opened.")
    return worker.desk


def action(function: Action) -> Action:
    ACTIONS[function.__name__] = function
    return function


def change(function: Callable[[Desk, Arguments], Answer | None]) -> Action:
    """An action that is done under the desk's lock, and answers with the new state too."""

    def act(worker: Worker, asked: Arguments) -> Answer:
        desk = desk_of(worker)
        with desk.lock:
            desk.catch_up()
            return (function(desk, asked) or {}) | state(worker, asked)

    ACTIONS[function.__name__] = act
    CHANGES.add(act)
    return act


@action
def state(worker: Worker, asked: Arguments) -> Answer:
    if (desk := worker.desk) is None:
        return {"state": worker.describe()}
    with desk.lock:
        desk.catch_up()
        return {"state": worker.describe() | desk.describe()}


@action
def consent(worker: Worker, asked: Arguments) -> Answer:
    worker.consent.answer(asked.flag("granted"))
    return state(worker, asked)


@change
def label(desk: Desk, asked: Arguments) -> None:
    desk.label([asked.number("row", len(desk.book.ids))], asked.text_or_none("label"), asked.flag("may_void"))


@change
def label_places(desk: Desk, asked: Arguments) -> None:
    rows = desk.lists.find(asked.number("list")).rows
    desk.label(rows[asked.numbers("places", len(rows))].tolist(), asked.text_or_none("label"), asked.flag("may_void"))


@change
def confirm_places(desk: Desk, asked: Arguments) -> None:
    number = asked.number("list")
    desk.confirm(number, asked.numbers("places", len(desk.lists.find(number).rows)))


@change
def skip(desk: Desk, asked: Arguments) -> None:
    desk.skip(asked.number("row", len(desk.book.ids)))


@change
def undo(desk: Desk, asked: Arguments) -> Answer:
    rows = desk.undo(asked.flag("redo"), asked.flag("may_void"))
    tile = desk.tiles.judged(rows[0], desk.learner.snapshot, LONG) if len(rows) == 1 else None
    return {"n_changed": len(rows), "tile": tile}


@change
def rename_class(desk: Desk, asked: Arguments) -> Answer:
    return {"name": desk.rename(asked.text("old"), asked.text_or_none("new"), asked.flag("may_void"))}


@action
def open_list(worker: Worker, asked: Arguments) -> Answer:
    desk, kind = desk_of(worker), asked.text("kind")
    lists, snapshot = desk.lists, desk.learner.snapshot
    alike = lists.alike(asked.number("row", len(desk.book.ids)), snapshot) if kind == "alike" else None
    with desk.lock:
        if alike is not None:
            rows = alike
        elif kind in QUEUES:
            rows = lists.queue(kind, snapshot)
        elif kind == "uncertified":
            rows = lists.uncertified(snapshot)
        elif kind == "given":
            rows = lists.given(asked.text_or_none("name"))
        else:
            least_sure_first = lists.guessed(asked.text_or_none("name"), snapshot)
            rows = least_sure_first[::-1] if kind == "surest" else least_sure_first
        return {"list": lists.open(rows, snapshot), "size": len(rows), "model_version": snapshot.number}


@action
def list_page(worker: Worker, asked: Arguments) -> Answer:
    desk, start, size = desk_of(worker), asked.number("start"), asked.number("size", MOST_IN_A_PAGE + 1)
    with desk.lock:
        rows, snapshot = desk.lists.find(asked.number("list"))
        return {"tiles": [desk.tiles.judged(row, snapshot) for row in rows[start : start + size].tolist()]}


@action
def explain(worker: Worker, asked: Arguments) -> Answer:
    desk = desk_of(worker)
    return desk.tiles.explained(asked.number("row", len(desk.book.ids)), desk.learner.snapshot)


@action
def audit_sizes(worker: Worker, asked: Arguments) -> Answer:
    return dict(desk_of(worker).proof.sizes())


@action
def start_audit(worker: Worker, asked: Arguments) -> Answer:
    worker.run(partial(desk_of(worker).proof.start, max(1, asked.number("size", MOST_AUDITED + 1))))
    return state(worker, asked)


@change
def answer_audit(desk: Desk, asked: Arguments) -> None:
    desk.answer_audit(asked.number("row", len(desk.book.ids)), asked.text("label"))


@change
def undo_answer(desk: Desk, asked: Arguments) -> Answer:
    rows = desk.undo_answer(asked.flag("redo"))
    return {"n_changed": len(rows), "tile": desk.tiles.blind(rows[0], LONG) if rows else None}


@action
def finish_audit(worker: Worker, asked: Arguments) -> Answer:
    worker.run(desk_of(worker).proof.finish)
    return state(worker, asked)


@change
def give_up_audit(desk: Desk, asked: Arguments) -> None:
    desk.give_up_audit()


@action
def export(worker: Worker, asked: Arguments) -> Answer:
    name = asked.text("folder").strip()
    if not name or not name.isprintable():
        raise InputError("Give the export a folder.")
    folder, n_notes = Path(expanduser(name)).absolute(), len(worker.notes)  # noqa: PTH111 (that one raises)
    options = {"certified": asked.flag("certified"), "link": asked.flag("link")}
    job = partial(desk_of(worker).proof.export, folder, min_confidence=asked.share_or_none("min_confidence"), **options)
    done = worker.run(job)
    folders = {"folder": str(folder), "review_folder": str(done.review_folder)}
    return {"exported": done._asdict() | folders | {"remarks": worker.notes[n_notes:]}}
