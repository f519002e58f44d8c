"""The HTTP routes, which are private to the page: its files, pictures and sounds by number, and actions as JSON."""

import json
import re
from collections.abc import Callable
from pathlib import Path

from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp

from selftaught.app.actions import ACTIONS, CHANGES, Answer
from selftaught.app.arguments import Arguments
from selftaught.app.edits import VoidsAudit
from selftaught.app.guard import Guard
from selftaught.app.lists import OutOfDate
from selftaught.app.tiles import Tiles
from selftaught.app.worker import Worker
from selftaught.base.errors import InputError

PAGE = Path(__file__).with_name("page")
# Stated here, since Windows's registry often calls JavaScript plain text.
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
PICTURE_SIDES = {"small": 320, "large": 1600, "full": 4096}


def make_app(worker: Worker, token: str, ticket: str | None = None) -> ASGIApp:
    files = {path.name: path for path in PAGE.iterdir() if path.suffix in MEDIA_TYPES}

    def page_file(request: Request) -> Response:
        path = files.get(request.path_params.get("name", "index.html"))
        if path is None:
            return Response(status_code=404)
        return Response(path.read_bytes(), media_type=MEDIA_TYPES[path.suffix])

    def picture(request: Request) -> Response:
        side = PICTURE_SIDES.get(request.path_params["size"])
        return sample(
            request, lambda tiles, row: tiles.picture(row, side) if side and tiles.kind.has_pictures else None
        )

    def sound(request: Request) -> Response:
        return sample(request, lambda tiles, row: tiles.sound(row) if tiles.kind.has_sound else None)

    def sample(request: Request, render: Callable[[Tiles, int], tuple[bytes, str] | None]) -> Response:
        app, digits = worker.app, re.fullmatch("[0-9]{1,9}", request.path_params["handle"])
        if not (app and digits and app.handles.has(int(digits[0]))):
            return Response(status_code=404)
        row = app.handles.row(int(digits[0]))
        if worker.watcher.is_file_replaced or not app.tiles.kind.is_as_read(app.tiles.dataset, row):
            return Response(status_code=404, headers={"cache-control": "no-store"})  # it would show another sample
        if (rendered := render(app.tiles, row)) is None:
            return Response(status_code=404)
        content, media_type = rendered
        return Response(content, media_type=media_type, headers={"cache-control": "private, max-age=86400"})

    async def act(request: Request) -> Response:
        action = ACTIONS.get(request.path_params["name"])
        if action is None:
            return Response(status_code=404)
        response = _as_json(await run_in_threadpool(action, worker, _arguments(await request.body())))
        if action in CHANGES:
            response.background = BackgroundTask(worker.wake)  # a refit begun any sooner would hold up this answer
        return response

    routes = [
        Route("/", page_file),
        Route("/{name}", page_file),
        Route("/pictures/{size}/{handle}", picture),
        Route("/sounds/{handle}", sound),
        Route("/actions/{name}", act, methods=["POST"]),
    ]
    handlers = dict.fromkeys([InputError, OSError, VoidsAudit], _refuse)
    return Guard(Starlette(routes=[Mount(f"/{token}", routes=routes)], exception_handlers=handlers), token, ticket)


def _arguments(body: bytes) -> Arguments:
    try:
        return Arguments(dict(json.loads(body)))
    except (ValueError, TypeError, RecursionError):
        raise InputError("The request must be a JSON object.") from None


def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, VoidsAudit):
        return _as_json({"error": "This would void the audit.", "voids_audit": True}, 409)
    if isinstance(error, OSError) and error.strerror:
        return _as_json({"error": f"{error.filename or 'Cannot write'}: {error.strerror}."}, 400)
    return _as_json({"error": str(error), "is_out_of_date": isinstance(error, OutOfDate)}, 400)


def _as_json(answer: Answer, status: int = 200) -> Response:
    """In ASCII, since a file's name need not be valid Unicode."""
    return Response(json.dumps(answer), status, {"cache-control": "no-store"}, "application/json")
