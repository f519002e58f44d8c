import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from experiments.datasets import draw, mnist, only, split, yale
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
    ],
)
def test_quick_runs_print_their_tables(real_data, tmp_path, command, tables):
    if command in ("experiments.few_labels", "benchmarks.solver"):
        pytest.importorskip("spams", reason="needs the 'peers' extra")
    arguments = [sys.executable, "-m", command, "--quick", "--scratch", tmp_path]
    printed = subprocess.check_output(arguments, cwd=Path(__file__).parent.parent, text=True)
    assert all(f"\n{table}\n| " in printed for table in tables.split())
