"""Replacing files, and taking turns on a run."""

import errno
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from selftaught.storage.lock import holding
from selftaught.storage.safe_writes import replacing


def write(*targets, text="new"):
    with replacing(*targets) as drafts:
        for draft in drafts:
            draft.write_text(text)


def contents(folder):
    return {file.name: file.read_text() for file in folder.iterdir()}


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_file_keeps_its_mode_and_is_never_more_open(tmp_path, mode):
    file = tmp_path / "labels.csv"
    file.touch()
    file.chmod(mode)
    with replacing(file) as (draft,):
        draft.write_text("new")
        assert draft.stat().st_mode & 0o077 == 0
    assert (file.stat().st_mode & 0o777, file.read_text()) == (mode, "new")


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_a_linked_file_stays_one_file(tmp_path, link):
    (tmp_path / "team").mkdir()
    shared, own = tmp_path / "team" / "labels.csv", tmp_path / "mine.csv"
    shared.write_text("old")
    link(own, shared)
    write(own)
    assert own.samefile(shared) and contents(tmp_path / "team") == {"labels.csv": "new"}


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such pipes")
@pytest.mark.parametrize("name", ["pipe", "link"])
def test_a_pipe_is_never_replaced(tmp_path, name):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "link").symlink_to("pipe")
    with pytest.raises(ValueError, match="a device or a pipe"):
        write(tmp_path / name)
    assert (tmp_path / name).is_fifo() and not list(tmp_path.glob(".*"))


@pytest.mark.skipif(os.name == "nt", reason="Windows syncs no folder")
def test_the_content_reaches_the_disk_before_the_renaming_and_the_folder_after_it(tmp_path, monkeypatch):
    synced, file = [], tmp_path / "labels.csv"
    monkeypatch.setattr(os, "fsync", lambda handle: synced.append((os.fstat(handle).st_ino, file.exists())))
    write(file)
    assert synced == [(file.stat().st_ino, False), (tmp_path.stat().st_ino, True)]


def test_the_longest_name_can_be_replaced(tmp_path):
    write(tmp_path / ("n" * 255))
    assert contents(tmp_path) == {"n" * 255: "new"}


@pytest.mark.parametrize("has_hard_links", [True, False])
def test_one_file_that_is_held_open_leaves_all_as_they_were(tmp_path, monkeypatch, has_hard_links):
    def refuse(*_):
        raise PermissionError(errno.EACCES, "Access is denied")

    first, absent, held = tmp_path / "model", tmp_path / "absent", tmp_path / "predictions"
    write(first, held, text="old")
    replace = Path.replace
    monkeypatch.setattr(Path, "replace", lambda draft, place: (refuse if place == held else replace)(draft, place))
    if not has_hard_links:
        monkeypatch.setattr(Path, "hardlink_to", refuse)
    with pytest.raises(PermissionError, match="has it open") as failure:
        write(first, absent, held)
    assert failure.value.filename == str(held) and contents(tmp_path) == {"model": "old", "predictions": "old"}


def test_a_killed_writer_leaves_no_litter_or_lock_and_a_live_one_is_left_alone(tmp_path):
    program = """
import pathlib, sys
from selftaught.storage.safe_writes import replacing
from selftaught.storage.lock import holding
with holding(pathlib.Path("run")), replacing(pathlib.Path("run/slow")) as (draft,):
    print(draft, flush=True)
    sys.stdin.read()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path, text=True, **pipes) as other:
        draft = Path(other.stdout.readline().strip())
        write(tmp_path / "run" / "quick")
        assert draft.exists()
        other.kill()
    with holding(tmp_path / "run"):
        write(tmp_path / "run" / "quick")
    assert not list(tmp_path.rglob(".draft*"))


def test_a_second_holder_waits_and_says_so(tmp_path):
    events = []

    def second():
        with holding(tmp_path):
            events.append("second")

    with pytest.warns(UserWarning, match="Waiting for another command") as notes:
        with holding(tmp_path), holding(tmp_path):
            thread = threading.Thread(target=second)
            thread.start()
            while not len(notes) and thread.is_alive():
                thread.join(0.01)
            events.append("first")
        thread.join()
    assert events == ["first", "second"]


def test_a_refused_fit_leaves_no_folder(cli):
    cli("fit", "nowhere", "-o", "runs/first", status=2)
    assert not Path("runs").exists()
