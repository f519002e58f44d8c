import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from experiments.datasets import draw, mnist, only, split, unpacked, yale
from selftaught import BootstrappedSRC, FewLabelClassifier, read_data


def test_mnist_from_a_hundred_labels(real_data, cli):
    y = mnist()[1]
    np.save("labels.npy", only(y, draw(y, 100, 0)))
    cli("fit", real_data / "mnist/train-images-idx3-ubyte.gz", "--labels", "labels.npy")
    test = (
        real_data / "mnist/t10k-images-idx3-ubyte.gz",
        "--labels",
        real_data / "mnist/t10k-labels-idx1-ubyte.gz",
    )
    assert json.loads(cli("evaluate", "run", *test, "--json"))["accuracy"] >= 0.985
    assert Path("run/report.html").stat().st_size < 3e6


def whole_loop(cli, pile, truth, n_labels, *options):
    """The README's commands, with the set's own labels for answers. Gives what the audit found."""

    def answer(file):
        ids = pd.read_csv(file, dtype=str).id
        pd.DataFrame({"id": ids, "label": ids.map(truth)}).to_csv(file, index=False)

    cli("suggest", pile, "-n", n_labels, *options)
    answer("labels.csv")
    cli("fit", pile, "--labels", "labels.csv", *options)
    cli("audit", "run", "-n", 100)
    answer("audit.csv")
    result = json.loads(cli("evaluate", "run", pile, "--labels", "audit.csv", "--json"))
    assert f"{len(truth):,} predictions" in cli("predict", "run", pile)
    assert f"Wrote {len(truth):,} samples" in cli("export", "run", "-o", "sorted")
    return result


@pytest.mark.parametrize("features", ["auto", "pretrained:facebook/dinov2-small"])
def test_the_loop_on_real_photos(real_data, real_networks, cli, features):
    if features != "auto":
        pytest.importorskip("transformers")
    truth = unpacked("imagenette", Path("pile"), every=5)
    result = whole_loop(cli, "pile", truth, 30, "--features", features, "--download")
    assert result["accuracy"] >= 0.92 and result["labels_only_accuracy"] >= 0.85


def test_the_loop_on_steel_with_no_network(real_data, cli):
    assert whole_loop(cli, "pile", unpacked("steel", Path("pile"), every=2), 18)["accuracy"] >= 0.92


@pytest.mark.parametrize(("name", "target"), [("news", 0.75), ("penguins", 0.93), ("titanic", 0.65)])
def test_the_loop_on_real_texts_and_tables(real_data, real_networks, cli, name, target):
    frame = pd.read_csv(real_data / f"suite/{name}.csv")
    frame.drop(columns="label").to_csv("pile.csv", index=False)
    assert whole_loop(cli, "pile.csv", frame.label.rename(str), 30, "--download")["accuracy"] >= target


def test_yale_as_it_comes(real_data):
    with pytest.warns(UserWarning, match=r"differ in size from the rest, and were resized \(28\)"):
        data = read_data(real_data / "CroppedYale.zip", max_side=16)
    assert (len(data.ids), len(set(data.labels)), len(data.ignored)) == (2452, 38, 57)


@pytest.mark.parametrize(
    ("model", "target"), [(FewLabelClassifier(random_state=0), 0.98), (BootstrappedSRC(random_state=0), 0.88)]
)
def test_yale_from_103_labels(real_data, model, target):
    X, y, _ = yale()
    pool, test = split(y, 0.5, 0)
    assert model.fit(X[pool], only(y[pool], draw(y[pool], 103, 0))).score(X[test], y[test]) >= target


@pytest.mark.parametrize(
    ("command", "tables"),
    [
        ("experiments.faces", "bootstrapping projections robustness rejection thresholds"),
        ("experiments.self_taught", "linear rbf compatibility sweep mappings tumours"),
        ("experiments.sesm", "codes trade stacks patches"),
        ("experiments.few_labels", "peers mnist outliers suggestions rounds stages"),
        ("benchmarks.solver", "solvers profile scaling"),
        ("benchmarks.forms", "forms"),
    ],
)
def test_quick_runs_print_their_tables(real_data, tmp_path, command, tables):
    if command == "experiments.few_labels" or command.startswith("benchmarks."):
        pytest.importorskip("spams", reason="needs the 'peers' extra")
    arguments = [sys.executable, "-m", command, "--quick", "--scratch", tmp_path]
    printed = subprocess.check_output(arguments, cwd=Path(__file__).parent.parent, text=True)
    assert all(f"\n{table}\n| " in printed for table in tables.split())
