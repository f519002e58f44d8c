"""What can be simulated of Windows: files that Excel holds, short paths, and output in a code page."""

import csv
import io
import json
import shutil
import sys
from pathlib import Path

import pytest

from selftaught import Sorter
from selftaught.base import paths
from selftaught.cli import main
from selftaught.storage import safe_writes
from tests.cli.test_every_kind import ENCODERS, LOOP, table
from tests.made_up import labels_in
from tests.made_up_sounds import recording, write
from tests.windows import MAX_PATH, OPEN_FILES, windows_rules

pytestmark = [
    pytest.mark.skipif(not OPEN_FILES.is_dir(), reason="open files are told by /proc"),
    pytest.mark.usefixtures("remembered_views"),
]
FIT = ["fit", "pile", "--labels", "labels.csv", "--features", "pixels"]


@pytest.fixture
def folder(tmp_path, folder):
    """Fewer, since each renaming looks at every open file."""
    for name in list(folder)[45:]:
        (tmp_path / "pile" / name).unlink()
    return dict(list(folder.items())[:45])


@pytest.fixture(autouse=True)
def windows(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "MAX_PATH", MAX_PATH)
    with windows_rules(tmp_path):
        yield


def write_labels(path, labels):
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "label"), *labels.items()])


def contents(*folders):
    return {path: path.read_bytes() for folder in folders for path in Path(folder).rglob("[!.]*") if path.is_file()}


def folder_of_length(length):
    """Its whole path has this many characters."""
    return Path("d" * (length - len(str(Path.cwd())) - 5), "out")


def test_a_reader_that_soon_lets_go_is_waited_for(tmp_path, monkeypatch):
    (path := tmp_path / "a.csv").write_text("old")
    with path.open() as reader:
        monkeypatch.setattr(safe_writes.time, "sleep", lambda _: reader.close())
        with safe_writes.replacing(path) as (draft,):
            draft.write_text("new")
    assert path.read_text() == "new"


@pytest.mark.parametrize(
    ("held", "command"),
    [
        ("run/predictions.csv", FIT),
        ("run/report.html", FIT),
        ("predictions.csv", ["predict", "run", "pile"]),
        ("sorted.xlsx", ["export", "run", "-o", "sorted.xlsx"]),
        ("sorted/metadata.csv", ["export", "run", "-o", "sorted"]),
        ("sorted/two/002.png", ["export", "run", "-o", "sorted"]),
    ],
)
def test_a_result_that_is_held_open_is_named_and_all_stays_as_it_was(cli, folder, held, command):
    cli(*FIT)
    cli(*command)
    write_labels("labels.csv", dict(list(folder.items())[:12]))
    if command is not FIT:
        cli(*FIT)
    results = [path for path in contents(".") if path.name != "labels.csv" and path.suffix != ".sqlite"]
    before = {path: path.read_bytes() for path in results if ".selftaught-cache" not in path.parts}
    with Path(held).open():
        message = cli(*command, status=2).splitlines()[-1]
    assert held in message and "Excel" in message
    assert {path: path.read_bytes() for path in before} == before
    cli(*command)
    assert len(labels_in("labels.csv")) == 12 and not list(Path().rglob(".draft-*"))


def test_labels_that_are_given_while_their_file_is_held_open_reach_it_later(cli, folder):
    cli(*FIT)
    with Sorter("pile", "run") as sorter:
        with Path("labels.csv").open(), pytest.warns(UserWarning, match="Excel"):
            sorter.label({"030.png": folder["030.png"]})
        sorter.label({"031.png": folder["031.png"]})
    assert labels_in("labels.csv") == {name: folder[name] for name in [*list(folder)[:9], "030.png", "031.png"]}


def test_finish_keeps_the_answers_of_a_labels_file_that_is_still_open(cli, folder):
    cli(*FIT)
    cli("finish", "run", "-n", 5)
    answers = {row["id"]: folder[row["id"]] for row in table("labels.csv")}
    write_labels("labels.csv", answers)
    with Path("labels.csv").open():
        assert "Excel" in cli("finish", "run", "-n", 5, status=2).splitlines()[-1]
    assert "5 samples await" in cli("finish", "run", "-n", 5)
    assert labels_in("labels.csv") == answers and len(answers) == 14


@pytest.mark.parametrize("length", [110, 170])
def test_an_exports_names_are_cut_to_fit_a_path(cli, folder, length):
    names = {name: f"{'long' * 27}{name}" for name in folder}
    for name, longer in names.items():
        Path("pile", name).rename(Path("pile", longer))
    Path("pile", f"{names['000.png']}.json").write_text("{}")
    write_labels("labels.csv", {names[name]: "class " * 20 + folder[name] for name in list(folder)[:9]})
    cli(*FIT)
    target = folder_of_length(length)
    for _ in range(2):
        cli("export", "run", "-o", target, "--min-confidence", 0.9)
    rows = [(part, row) for part in (target, Path(f"{target}-review")) for row in table(part / "metadata.csv")]
    exported = [(part / row["file_name"]).read_bytes() for part, row in rows]
    assert sorted(exported) == sorted(path.read_bytes() for path in Path("pile").glob("*.png"))
    assert len({(row["label"], row["file_name"].split("/")[0]) for _, row in rows}) == 3
    assert len(list(target.glob("*/"))) == 3 and len(list(target.glob("*/*.png.json"))) == 1


def test_a_label_tracks_name_is_cut_to_fit_a_path(cli):
    (wave, classes), name = recording(12), "long" * 28 + ".wav"
    write(Path("pile", name), wave)
    cli("suggest", "pile", "--window", 1, "-n", 12, "-o", "labels.csv")
    write_labels("labels.csv", dict(zip(sorted(row["id"] for row in table("labels.csv")), classes[:9])))
    cli("fit", "pile", "--window", 1, "--labels", "labels.csv")
    cli("export", "run", "-o", target := folder_of_length(170))
    (track,) = target.glob("longlong*.txt")
    assert len(track.read_text().splitlines()) == 12


def test_a_path_that_is_too_long_is_called_so(cli, folder):
    cli(*FIT)
    assert "260 characters" in cli("export", "run", "-o", folder_of_length(220), status=2)
    assert "260 characters" in cli("predict", "run", "pile", "-o", f"{folder_of_length(250)}.csv", status=2)
    assert not contents(*Path().glob("ddd*"))


@pytest.mark.parametrize("code_page", ["cp1252", "cp437"])
def test_every_command_in_a_code_page_that_lacks_the_users_letters(tmp_path, folder, monkeypatch, code_page):
    def run(*arguments):
        monkeypatch.setattr(sys, "stdout", out := io.TextIOWrapper(io.BytesIO(), code_page))
        monkeypatch.setattr(sys, "stderr", io.TextIOWrapper(io.BytesIO(), code_page, "backslashreplace"))
        assert main(list(arguments)) == 0, arguments
        out.flush()
        return out.buffer.getvalue()

    classes = {"zero": "零", "one": "один", "two": "δύο"}
    truth = {f"猫{name}": classes[label] for name, label in folder.items()}
    (tmp_path / "仕事" / "写真").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "仕事")
    for name in truth:
        shutil.copy(tmp_path / "pile" / name[1:], Path("写真", name))
    write_labels("labels.csv", dict(list(truth.items())[:9]))
    write_labels("truth.csv", truth)
    printed = {}
    for command in *LOOP, *ENCODERS, "finish run --goal 0.7":
        name, *rest = command.format(data="写真", method="auto", first="猫000.png").split()
        printed[name] = run(name, *rest)
        assert b"Usage" in run(name, "--help")
    assert b"label" in run("--help") and b"Usage" in run("label", "--help")
    assert len(set(printed["search"].decode("utf-8").split()) & truth.keys()) == 3
    assert "零" in str(json.loads(printed["evaluate"]))
    assert {path.name for path in Path("sorted").glob("*/")} == set(classes.values())
    assert [row["id"] for row in table("predictions.csv")] == list(truth)
