"""The real server, over HTTP."""

import asyncio
import json
import socket
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from benchmarks.user import serving
from selftaught.app.routes import make_app
from tests.app.client import Client


def test_it_answers_its_own_page_only(tmp_path, folder):
    with serving(tmp_path, "pile", "--features", "pixels") as (address, process):
        where = urlsplit(address)

        def ask(path, body=None, **headers):
            connection = HTTPConnection(where.hostname, where.port, timeout=120)
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            return response.status, response.read(), response.headers

        def act(action, body="{}", **headers):
            return ask(f"{where.path}actions/{action}", body, **headers)

        status, page, headers = ask(where.path)
        assert where.hostname == "127.0.0.1" and status == 200 and b"main.js" in page
        assert "default-src 'self'" in headers["content-security-policy"]
        while not json.loads(act("state")[1])["state"]["is_open"]:
            pass

        label, before = '{"row": 20, "label": "one"}', (tmp_path / "labels.csv").read_text()
        assert [ask(path)[0] for path in ("/", "/main.js", "/wrong/", f"{where.path[:-2]}/", "/%C3%A9/")] == [403] * 5
        assert ask("/actions/label", label)[0] == 403
        assert act("label", label, Host=f"example.test:{where.port}")[0] == 403
        assert [act("label", label, Origin=origin)[0] for origin in ("http://example.test", "null")] == [403] * 2
        assert act("label", "", **{"Content-Length": "1000000000"})[0] == 413
        assert act("label", "", **{"Transfer-Encoding": "chunked"})[0] == 413
        bad = "[", "7", "[" * 100_000, '{"row": -1}', '{"row": 150}', '{"row": "1"}', '{"row": 1, "label": "\\ud800"}'
        assert {act("label", body)[0] for body in bad} == {400}
        assert (tmp_path / "labels.csv").read_text() == before

        assert ask(f"{where.path}pictures/small/0")[2]["content-type"] == "image/png"
        elsewhere = "pictures/small/150", "pictures/small/000.png", "..%2Fserver.py", "../routes.py", "labels.csv"
        assert {ask(where.path + path)[0] for path in elsewhere} == {404}
        assert act("label", label, Origin=f"http://{where.netloc}")[0] == 200
    assert process.returncode == 0 and "020.png,one" in (tmp_path / "labels.csv").read_text()


@pytest.mark.parametrize(("action", "expected"), [("label", ["answered", "woken"]), ("state", ["answered"])])
def test_a_change_wakes_the_learner_once_it_is_answered(cli, folder, monkeypatch, action, expected):
    events = []

    async def receive():
        return {"type": "http.request", "body": b'{"row": 20, "label": "one"}'}

    async def send(message):
        if message["type"] == "http.response.body":
            events.append("answered")

    request = {"type": "http", "method": "POST", "path": f"/t/actions/{action}", "headers": [(b"host", b"localhost")]}
    with Client(features="pixels") as client, monkeypatch.context() as patched:
        client.state()
        patched.setattr(client.worker, "wake", lambda: events.append("woken"))
        asyncio.run(make_app(client.worker, "t")(request, receive, send))
    assert events == expected


def test_what_cannot_start_ends_with_one_line(cli, folder):
    assert "does not exist" in cli("label", "nowhere", "--no-browser", status=2)
    assert "ends in .csv" in cli("label", "pile", "--labels", "labels.xlsx", "--no-browser", status=2)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in cli("label", "pile", "--port", taken.getsockname()[1], "--no-browser", status=2)
    Path("labels.csv").write_text("id,label\nnowhere.png,one\n")
    assert "'nowhere.png' is not in the data" in cli("label", "pile", "--no-browser", status=2)
