import inspect
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import typer
from sklearn import decomposition
from sklearn.datasets import load_digits

import selftaught
from experiments.harness import ROOT
from experiments.tutorial import replay
from selftaught import plot
from selftaught.cli import app

PAGES = [
    ROOT / "README.md",
    *(page for page in sorted((ROOT / "docs").rglob("*.md")) if page.name != "tutorial.md"),
]


@pytest.fixture
def commands_in_process(cli, remembered_views, monkeypatch):
    """Each new interpreter costs seconds of imports. A line that needs a shell still gets one."""
    by_shell = subprocess.check_output

    def run(line, **options):
        plain = isinstance(line, str) and re.fullmatch(r"selftaught ([\w ./-]+)(?:> (\S+))?", line)
        if not plain:
            return by_shell(line, **options)
        printed = cli(*plain[1].split())
        if plain[2]:
            Path(plain[2]).write_text(printed)
        return "" if plain[2] else printed

    monkeypatch.setattr(subprocess, "check_output", run)


@pytest.mark.parametrize("how", ["in process", pytest.param("by the shell", marks=pytest.mark.release)])
def test_the_tutorial_runs_from_start_to_end(tmp_path, request, how):
    if how == "in process":
        request.getfixturevalue("commands_in_process")
    text = replay(tmp_path)
    assert "At least 95% of all 1,797 labels are right" in text and "Wrote 1,797 samples" in text
    truth = dict(line.split(",") for line in (tmp_path / "demo-run" / "truth.csv").read_text().splitlines())
    assert sum(truth[path.name] == path.parent.name for path in (tmp_path / "sorted").glob("*/*.png")) >= 0.95 * 1797
    assert "At least 95% of all 1,797 labels are right" in (tmp_path / "demo.log").read_text()


def python_examples():
    for page in PAGES:
        for number, example in enumerate(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL), 1):
            marks = [pytest.mark.release] if "import dask" in example else []
            yield pytest.param(example, id=f"{page.name}-{number}", marks=marks)


@pytest.mark.parametrize("example", list(python_examples()))
def test_python_examples_run(example, tmp_path, monkeypatch, remembered_views):
    monkeypatch.chdir(tmp_path)
    exec(example, {})


@pytest.mark.parametrize("name", ["SparseCoder", "DictionaryLearning", "MiniBatchDictionaryLearning"])
def test_every_argument_of_scikit_learns_is_mapped(name):
    section = (ROOT / "docs" / "sparse-coding.md").read_text("utf-8").partition("## scikit-learn's arguments")[2]
    first_cells = " ".join(re.findall(r"^\|(.*?)\|", section, re.MULTILINE))
    assert set(inspect.signature(getattr(decomposition, name)).parameters) <= set(re.findall(r"`(\w+)`", first_cells))


def test_figures_show_what_they_are_given():
    images, y = load_digits().images[:200], load_digits().target[:200]
    model = selftaught.SparseRepresentationClassifier().fit(images, y)
    bars = plot.sparse_evidence(model, images[7]).axes[0].patches
    np.testing.assert_allclose([bar.get_height() for bar in bars], model.predict_details(images[7:8]).residuals[0])
    assert plot.rate_distortion({"a": [(0.3, 1.5)]}).axes[0].lines[0].get_xydata().tolist() == [[1.5, 0.3]]
    grid = plot.reconstructions(selftaught.SparseCoder(np.eye(64), alpha=0), images).axes[0].images[0].get_array()
    np.testing.assert_allclose(grid[1:9], grid[10:18], atol=1e-9)


def public_api():
    def line(name, thing):
        parameters = [p.replace(annotation=p.empty) for p in inspect.signature(thing).parameters.values()]
        return f"{name}{inspect.Signature(parameters)}"

    def flag(parameter):
        default = getattr(parameter.default, "value", parameter.default)
        return "/".join(parameter.opts) + ("" if default is None else f"={default}")

    for name in selftaught.__all__:
        if name != "plot":
            yield line(name, thing := getattr(selftaught, name))
            for method, function in inspect.getmembers(thing, inspect.isfunction):
                if method[0] != "_" and function.__module__.startswith("selftaught"):
                    yield line(f"{name}.{method}", function)
    yield from (line(f"plot.{name}", getattr(plot, name)) for name in plot.__all__)
    for name, command in typer.main.get_command(app).commands.items():
        yield f"selftaught {name} " + " ".join(map(flag, command.params))


def test_public_names_and_signatures_are_pinned():
    assert list(public_api()) == Path(__file__).with_name("public_api.txt").read_text().splitlines()
    assert all(
        f"::: selftaught.{name}\n" in (ROOT / "docs" / "api.md").read_text("utf-8") for name in selftaught.__all__
    )
