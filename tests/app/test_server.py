"""The real server, over HTTP."""

import asyncio
import json
import os
import random
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest

from benchmarks.user import serving
from selftaught import Sorter
from selftaught.app import server
from selftaught.app.routes import make_app
from selftaught.cli import main
from tests.app.client import Client
from tests.made_up import labels_in

LABEL = '{"choices": [{"handle": 20, "label": "one"}]}'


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

        label, before = LABEL, (tmp_path / "labels.csv").read_text()
        assert [ask(path)[0] for path in ("/", "/main.js", "/wrong/", f"{where.path[:-2]}/", "/%C3%A9/")] == [403] * 5
        assert ask("/actions/label", label)[0] == 403
        assert act("label", label, Host=f"example.test:{where.port}")[0] == 403
        assert [act("label", label, Origin=origin)[0] for origin in ("http://example.test", "null")] == [403] * 2
        assert act("label", "", **{"Content-Length": "1000000000"})[0] == 413
        assert act("label", "", **{"Transfer-Encoding": "chunked"})[0] == 413
        choices = {"handle": -1}, {"handle": 150}, {"handle": "1"}, {"handle": 1, "label": "\ud800"}, 7
        bad = "[", "7", "[" * 100_000, *(json.dumps({"choices": [one], "is_new": True}) for one in choices)
        assert {act("label", body)[0] for body in bad} == {400}
        assert (tmp_path / "labels.csv").read_text() == before

        assert ask(f"{where.path}pictures/small/0")[2]["content-type"] == "image/png"
        (tmp_path / "pile/001.png").replace(tmp_path / "pile/000.png")
        assert ask(f"{where.path}pictures/large/0")[0] == 404  # and not the picture that has taken its name
        elsewhere = "pictures/small/151", "pictures/small/000.png", "..%2Fserver.py", "../routes.py", "labels.csv"
        assert {ask(where.path + path)[0] for path in (*elsewhere, f"pictures/small/{'9' * 5000}")} == {404}
        assert act("label", label, Origin=f"http://{where.netloc}")[0] == 200
    assert process.returncode == 0 and "020.png,one" in (tmp_path / "labels.csv").read_text()


@pytest.mark.parametrize(("action", "expected"), [("label", ["answered", "woken"]), ("state", ["answered"])])
def test_a_change_wakes_the_learner_once_it_is_answered(cli, folder, monkeypatch, action, expected):
    events = []

    async def receive():
        return {"type": "http.request", "body": LABEL.encode()}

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


def test_another_pile_is_refused_before_there_is_an_address_and_a_moved_one_is_served(tmp_path, folder, capfd):
    with serving(tmp_path, "pile", "--features", "pixels") as (address, _):
        wait_until(address, "has_model")
    np.save(tmp_path / "other.npy", np.eye(20))
    with serving(tmp_path, "other.npy") as (address, process):
        assert address == "" and process.wait(120) == 2 and "another pile" in capfd.readouterr().err
    (tmp_path / "pile").rename(tmp_path / "moved")
    with serving(tmp_path, "moved") as (address, _):
        assert post(address, "state")["state"]["n_given"] == 9


def post(address, action, **details):
    where = urlsplit(address)
    connection = HTTPConnection(where.hostname, where.port, timeout=120)
    connection.request("POST", f"{where.path}actions/{action}", json.dumps(details))
    return json.loads(connection.getresponse().read())


def post_label(address, handle, label):
    return post(address, "label", choices=[{"handle": handle, "label": label}], is_new=True)


def wait_until(address, flag):
    while not post(address, "state")["state"].get(flag):
        time.sleep(0.02)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_app_may_be_killed_at_any_moment(tmp_path, folder):
    said, chance, names = labels_in(tmp_path / "labels.csv"), random.Random(0), list(folder)
    for delay in 0.03, *(chance.uniform(0.05, 0.6) for _ in range(3)):
        with serving(tmp_path, "pile", "--features", "pixels") as (address, process):
            wait_until(address, "is_open")
            threading.Timer(delay, process.kill).start()
            with suppress(OSError, HTTPException, json.JSONDecodeError):
                while True:
                    row, label = chance.randrange(150), chance.choice(["zero", "one", "two", None])
                    assert "state" in post_label(address, row, label)
                    said[names[row]] = label
            process.wait()
        (tmp_path / ".draft-0123abcd").touch()  # as a kill between two instants leaves it
        with Sorter(tmp_path / "pile", tmp_path / "run", labels=tmp_path / "labels.csv") as sorter:
            kept = {one["id"]: one["label"] for one in sorter.predictions() if one["status"] == "labeled"}
        assert kept.get(names[row]) in (label, said.get(names[row]))  # the one that was on its way
        said[names[row]] = kept.get(names[row])
        assert kept == {name: label for name, label in said.items() if label} == labels_in(tmp_path / "labels.csv")
        assert not list(tmp_path.rglob(".draft-*"))


@pytest.mark.parametrize("second_run", ["run", "other"])
def test_two_apps_on_one_labels_file_lose_nothing_and_end_well_at_sigterm(tmp_path, folder, second_run):
    def label_all(address, rows):
        wait_until(address, "has_model")
        both_ready.wait()
        acknowledged.extend(row for row in rows if "state" in post_label(address, row, truth[row]))

    truth, both_ready, acknowledged = list(folder.values()), threading.Barrier(2), []
    options = "pile", "--features", "pixels", "-o"
    with serving(tmp_path, *options, "run") as first, serving(tmp_path, *options, second_run) as second:
        jobs = (first.address, range(10, 70)), (second.address, range(70, 130))
        for thread in [
            thread.start() or thread for thread in (threading.Thread(target=label_all, args=job) for job in jobs)
        ]:
            thread.join()
        for served in first, second:
            served.process.send_signal(signal.SIGTERM)
        assert [served.process.wait(120) for served in (first, second)] == [0, 0]
    assert len(acknowledged) == 120
    assert labels_in(tmp_path / "labels.csv") == dict([*list(folder.items())[:9], *list(folder.items())[10:130]])
    for run in "run", second_run:
        assert (tmp_path / run / "predictions.csv").read_text().count(",labeled,") == 129


@pytest.mark.skipif(sys.platform == "win32", reason="it sends itself a signal")
def test_what_the_browsers_command_line_holds_serves_only_once(cli, folder, monkeypatch, capsys):
    def browser(address):
        where = urlsplit(address)
        try:
            for _ in range(2):
                connection = HTTPConnection(where.hostname, where.port, timeout=120)
                connection.request("GET", where.path)
                response = connection.getresponse()
                seen.append((address, response.status, response.headers["location"]))
            wait_until(f"http://{where.netloc}{seen[0][2]}", "has_model")
        finally:
            os.kill(os.getpid(), signal.SIGTERM)

    seen = []
    monkeypatch.setattr(server.webbrowser, "open", browser)
    assert main(["label", "pile", "--features", "pixels"]) == 0
    secret = urlsplit(capsys.readouterr().out.strip()).path
    assert [answer[1:] for answer in seen] == [(303, secret), (403, None)] and secret.strip("/") not in seen[0][0]
