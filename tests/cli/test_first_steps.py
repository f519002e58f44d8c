"""What a newcomer meets first: the demo, the help, and the progress lines."""

import json
import re
from pathlib import Path

import pytest
from rich.text import Text
from sklearn.datasets import load_digits

from selftaught.base.progress import exhaust, showing_progress, track
from selftaught.cli import app, main
from selftaught.sorter.jobs import demo


@pytest.fixture
def few_digits(monkeypatch, remembered_views):
    digits = load_digits(n_class=3)
    digits.images, digits.target = digits.images[:150], digits.target[:150]
    monkeypatch.setattr(demo, "load_digits", lambda: digits)
    return digits.target


def test_the_demo_proves_its_goal_and_can_be_run_again(cli, few_digits, capsys):
    assert main(["demo"]) == 0
    first = capsys.readouterr()
    lines = first.out.splitlines() + first.err.splitlines()
    assert len(lines) == len(set(lines)) and "Reading images..." in lines
    claim = re.search(r"At least 95% of all 150 labels are right, with 95% confidence, and you gave (\d+)", first.out)
    assert int(claim[1]) < 100
    assert json.loads(Path("demo-run/sorted/certificate.json").read_text())["is_proven"]
    exported = list(Path("demo-run/sorted").glob("*/*.png"))
    n_right = sum(path.parent.name == str(few_digits[int(path.stem[-4:])]) for path in exported)
    assert len(exported) == 150 and f"{n_right / 150:.1%} are right" in first.out
    assert Path("demo-run/truth.csv").read_text().startswith("id,label\ndigit-0000.png,0\n")

    again = cli("demo")
    assert claim[0] in again and f"has {claim[1]} answers already" in again

    Path("demo-run/images/mine.png").write_bytes(exported[0].read_bytes())
    assert "no labels for mine.png" in cli("demo", status=2)


def test_the_demo_keeps_out_of_a_folder_that_is_not_its_own(cli):
    Path("mine").mkdir()
    Path("mine/notes.txt").write_text("mine")
    assert "new folder" in cli("demo", "-o", "mine", status=2)
    assert [path.name for path in Path("mine").iterdir()] == ["notes.txt"]


def test_a_log_names_a_step_once_in_each_command(capsys):
    for _ in range(2):
        with showing_progress():
            for step in "Linking", "Weighing", "Linking":
                exhaust(track(range(2), step, 2))
        assert capsys.readouterr().err == "Linking...\nWeighing...\n"


def plain(printed):
    """Some environments force colours."""
    return Text.from_ansi(printed).plain


@pytest.mark.parametrize("arguments", [[], ["--help"]])
def test_help_lists_every_command_once_and_the_simple_way_first(cli, arguments):
    listed = re.findall(r"^[│|] ([a-z]+) ", plain(cli(*arguments)), re.MULTILINE)
    assert listed[:6] == ["label", "demo", "suggest", "fit", "finish", "export"]
    assert sorted(listed) == sorted(command.name for command in app.registered_commands)


def test_the_papers_options_stand_apart_and_last(cli):
    usual, _, papers = plain(cli("fit", "--help")).partition("The papers' methods")
    option = re.compile(r"^[│|] (--[a-z-]+)", re.MULTILINE)
    assert option.findall(usual)[:2] == ["--labels", "--classes"]
    assert option.findall(papers) == ["--method", "--classifier", "--robust", "--reject-below"]
