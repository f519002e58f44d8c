import json
import re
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


@pytest.mark.parametrize(
    "features", ["auto", pytest.param("pretrained:facebook/dinov2-small", marks=pytest.mark.release)]
)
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


def quick_tables(command, scratch):
    """The tables of a script's tiny run, by name, with the first number of each cell. None may hold a NaN."""
    arguments = [sys.executable, "-m", command, "--quick", "--scratch", scratch]
    printed = subprocess.check_output(arguments, cwd=Path(__file__).parent.parent, text=True)
    assert not re.search(r"\bnan\b", printed)
    tables = {}
    for name, text in re.findall(r"^(\w+)\n((?:\|.*\n)+)", printed, re.MULTILINE):
        header, _, *rows = (line[2:-2].split(" | ") for line in text.splitlines())
        cells = pd.DataFrame(rows, columns=header).set_index(header[0])
        tables[name] = cells.apply(lambda column: column.str.extract(r"(-?\d[\d.]*)")[0].astype(float))
    return tables


@pytest.mark.release
def test_a_quick_run_on_faces(real_data, tmp_path):
    tables = quick_tables("experiments.faces", tmp_path)
    assert set(tables) == {"bootstrapping", "projections", "robustness", "rejection", "thresholds"}
    few = tables["bootstrapping"].loc["10"]
    assert (few["After"] > few["Before"] + 5).all()
    corrupted = tables["robustness"].loc["70% corrupted"]
    assert corrupted["`robust=True`"] > corrupted["Plain"] + 10
    assert (tables["rejection"]["Area under ROC"] > 0.85).all()


@pytest.mark.release
def test_a_quick_run_of_self_taught_learning(real_data, tmp_path):
    tables = quick_tables("experiments.self_taught", tmp_path)
    assert set(tables) == {"linear", "rbf", "compatibility", "sweep", "mappings", "tumours"}
    assert tables["compatibility"]["Compatibility"].idxmax() == "MNIST"
    assert tables["sweep"]["Compatibility"].dropna().is_monotonic_decreasing


@pytest.mark.release
def test_a_quick_run_of_sesm(real_data, tmp_path):
    tables = quick_tables("experiments.sesm", tmp_path)
    assert set(tables) == {"codes", "trade", "stacks", "patches"}
    assert tables["codes"].loc["SESM 0.2", "Error, 20 a class"] < 50
    dead = tables["patches"]["Dead units of 128"]
    assert dead["Ours"] < dead["As published"]


@pytest.mark.release
def test_a_quick_run_beside_ready_made_classifiers(real_data, tmp_path):
    pytest.importorskip("graphlearning", reason="needs the 'peers' extra")
    tables = quick_tables("experiments.few_labels", tmp_path)
    assert set(tables) == {"peers", "mnist", "outliers", "suggestions", "rounds", "stages"}
    assert tables["peers"].loc["digits", "Lead"] > 5
    assert tables["peers"].loc["digits", "Calibration error"] < 0.15
    assert tables["mnist"].loc["3", "Calibration error"] < 0.1


@pytest.mark.release
@pytest.mark.parametrize(("command", "names"), [("solver", "solvers avx2 profile scaling"), ("forms", "forms")])
def test_the_solvers_benchmarks_run(real_data, tmp_path, command, names):
    """Times are never tested."""
    pytest.importorskip("spams", reason="needs the 'peers' extra")
    assert set(quick_tables(f"benchmarks.{command}", tmp_path)) == set(names.split())


@pytest.mark.release
def test_a_quick_run_on_drift(real_data, real_networks, tmp_path):
    tables = quick_tables("experiments.drift", tmp_path)
    assert set(tables) == {"network", "learned"}
    assert tables["network"].loc["**All**", ["30% unseen", "Like the pile"]].tolist() == [1, 0]


@pytest.mark.release
def test_a_quick_run_on_groups(real_data, real_networks, tmp_path):
    tables = quick_tables("experiments.groups", tmp_path)
    assert tables["bursts"].iloc[0, 0] > 60 and (tables["classes"]["A group"] > 70).all()


@pytest.mark.release
def test_a_quick_run_on_languages(real_data, real_networks, tmp_path):
    tables = quick_tables("experiments.languages", tmp_path)
    assert set(tables) == {"accuracy", "whitening"}
    assert tables["accuracy"].loc["German", "Default"] > tables["accuracy"].loc["German", "English network alone"] + 15


@pytest.mark.release
def test_a_quick_run_on_finishing(real_data, real_networks, tmp_path):
    tables = quick_tables("experiments.finishing", tmp_path)
    assert set(tables) == {"goal95", "goal98", "names", "finding", "misbehaving"}
    assert tables["goal95"].loc["sms", "Ratio"] < 0.8


@pytest.mark.release
def test_a_quick_run_on_sounds(real_data, real_networks, tmp_path):
    tables = quick_tables("experiments.sounds", tmp_path)
    assert set(tables) == {"accuracy", "gains", "probes"}
    assert tables["accuracy"].loc["**Default**", "Mean"] > tables["probes"]["Mean"].max()


@pytest.mark.release
def test_the_benchmark_of_sounds_runs(real_data, real_networks, tmp_path):
    pytest.importorskip("transformers")
    assert set(quick_tables("benchmarks.sounds", tmp_path)) == {"whisper", "recordings"}


@pytest.mark.release
def test_the_benchmark_of_waiting_runs(real_data, real_networks, tmp_path):
    pytest.importorskip("distributed")
    pytest.importorskip("bs4")
    assert set(quick_tables("benchmarks.waiting", tmp_path)) == {"photos", "million", "classes", "loading", "cluster"}
