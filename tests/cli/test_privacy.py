"""What is made from private DATA is as private."""

import os
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.app.client import Client
from tests.made_up import sentences

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="files there have no modes")
LOOP = [
    "suggest {data} -n 3 -o first.csv {features}",
    "fit {data} --labels given.csv {features}",
    "audit run -n 5",
    "evaluate run {data} --labels more.csv",
    "export run -o sorted --min-confidence 0.9",
    "predict run {data}",
    "encode run {data}",
]


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("closed", ["texts.csv", "pile", "pile/100.png", "above", None])
def test_others_may_read_the_results_only_if_they_may_read_the_data(cli, folder, closed):
    pd.DataFrame({"id": list(folder), "text": sentences(150)[0]}).to_csv("texts.csv", index=False)
    Path("labels.csv").rename("given.csv")
    Path("more.csv").write_text("id,label\n140.png,one\n")
    data, features = ("texts.csv", "--features words") if closed == "texts.csv" else ("pile", "--features pixels")
    if closed == "above":
        Path("above").mkdir()
        data = str(Path("pile").rename("above/pile"))
    if closed:
        Path(closed).chmod(Path(closed).stat().st_mode & 0o700)
    before = set(Path().rglob("*"))
    for command in LOOP + ["learn pile --method pca"] * (data == "pile"):
        cli(*command.format(data=data, features=features).split())
    with Client(data, "labels.csv") as client:
        client.state()
    made = [path for path in set(Path().rglob("*")) - before if path.is_file() and path.stat().st_size]
    results = [path for path in made if ".selftaught-cache" not in path.parts]
    assert len(results) > 12 and {path.stat().st_mode & 0o077 for path in results} == {0 if closed else 0o044}
    assert not closed or not any(path.stat().st_mode & 0o077 for path in (*made, Path("sorted")))
    assert "shows samples of the data" in Path("run/report.html").read_text("utf-8")


def test_a_refit_closes_a_run_whose_data_has_been_closed(cli, folder):
    for mode in 0o755, 0o700:
        Path("pile").chmod(mode)
        cli("fit", "pile", "--labels", "labels.csv", "--features", "pixels")
    assert {path.stat().st_mode & 0o077 for path in Path("run").iterdir() if path.is_file()} == {0}
