"""How long a person waits: for first guesses, on a million samples, with many classes, and for a saved model."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from threading import Timer
from unittest.mock import patch

import numpy as np
from sklearn.datasets import load_digits

from benchmarks.measure import in_new_process, race, timed
from benchmarks.network import made_up_texts, write_crops
from benchmarks.pipeline import command
from experiments.datasets import draw
from experiments.harness import ROOT, Run
from selftaught import Sorter
from selftaught.sorter import training

LAST_RELEASE = "a6208b7"
N_DIMENSIONS, N_BEFORE, N_ROUNDS = 64, 15, 7  # the last two are rounds of ten labels


def blobs(n_samples, n_classes, spread, n_clumps=3):
    """Each class is some clumps. A longer pile starts with the shorter ones."""
    centres = np.random.default_rng(0).standard_normal((n_clumps * n_classes, N_DIMENSIONS), np.float32)
    clumps = np.random.default_rng(1).integers(len(centres), size=n_samples)
    X = np.random.default_rng(2).standard_normal((n_samples, N_DIMENSIONS), np.float32)
    X *= spread
    X += centres[clumps]
    return X, clumps % n_classes


def watch_photos(place, truth):
    """Seconds until the first questions, until guesses from their answers, and until all is seen and written."""
    start = time.perf_counter()
    with Sorter(place / "pile", place / "run", download=True) as sorter:
        ids, marks = sorter.ask(), [time.perf_counter() - start]
        sorter.label({one: truth[one] for one in ids})
        sorter.ask()
        assert any(sorter.learner.snapshot.guesses(sorter.learner.snapshot.order))
        marks.append(time.perf_counter() - start)
    return [*marks, time.perf_counter() - start]


def photos():
    n_photos = run.size(20_000, 100)
    with tempfile.TemporaryDirectory() as temporary:
        place = Path(temporary)
        truth = write_crops(place, n_photos + n_photos // 100)
        later = list(truth)[n_photos:]
        for name in later:
            (place / "pile" / name).rename(place / name)
        marks, peak = in_new_process(watch_photos, place, truth)
        for name in later:
            (place / name).rename(place / "pile" / name)
        fit = "fit", place / "pile", "--labels", place / "run/labels.csv", "-o", place / "run", "--download"
        (grown, _), _ = in_new_process(command, *fit)
    cells = [f"{seconds:.0f} s, {seconds / marks[2]:.1%}" for seconds in (*marks[:2], grown)]
    header = ["Photos", "All of it", "First questions", "First guesses", "`fit`, with 1% more", "Peak GB"]
    run.table("photos", header, [[f"{n_photos:,}", f"{marks[2]:.0f} s", *cells, f"{peak:.2f}"]])


def work_on(place, y, n_rounds):
    """Seconds until there are questions, each later round's, and the share that is right at the end."""
    start, rounds = time.perf_counter(), []
    with Sorter(place / "pile.npy", place / "run", goal=0.99) as sorter:
        ids, opening = sorter.ask(), time.perf_counter() - start
        for _ in range(n_rounds):
            start = time.perf_counter()
            sorter.label({one: f"class {y[int(one)]}" for one in ids})
            ids = sorter.ask()
            rounds.append(time.perf_counter() - start)
        guesses = sorter.learner.snapshot.predictions.label
    return opening, rounds, np.mean(guesses == np.array([f"class {one}" for one in range(10)])[y[: len(guesses)]])


def million():
    rows, usual = [], None
    for n_samples in run.size([100_000, 1_000_000], [500]):
        X, y = blobs(n_samples + n_samples // 100, 10, 2.0)
        with tempfile.TemporaryDirectory() as temporary:
            np.save(Path(temporary, "pile.npy"), X[:n_samples])
            (first, rounds, accuracy), peak = in_new_process(work_on, Path(temporary), y, N_BEFORE + N_ROUNDS)
            (again, *_), peak_again = in_new_process(work_on, Path(temporary), y, 0)
            np.save(Path(temporary, "pile.npy"), X)
            (grown, *_), peak_grown = in_new_process(work_on, Path(temporary), y, 0)
        seconds = np.median(rounds[N_BEFORE:])
        usual, later = usual or seconds, [f"{one:.1f} s, {one / first:.0%}" for one in (again, grown)]
        row = (
            f"{first:.0f} s",
            f"{seconds:.2f} s, {seconds / usual:.1f}x",
            *later,
            f"{max(peak, peak_again, peak_grown):.2f}",
        )
        rows.append([f"{n_samples:,}", *row, f"{accuracy:.1%}"])
    header = ["Vectors", "First questions", "A round", "Opening again", "With 1% more", "Peak GB", "Right"]
    run.table("million", header, rows)


def refit_and_size(n_classes, features):
    """The median seconds of learning from one more label, a whole fit's, the model's MB, and its spaces."""
    X, y = blobs(run.size(20_000, 400), n_classes, 1.4, n_clumps=1)
    first = draw(y, 2 * n_classes + 20, 0)
    with tempfile.TemporaryDirectory() as folder, Sorter(X, folder, features=features) as sorter:
        sorter.label({str(row): f"{y[row]:03}" for row in first})
        sorter.learner.update()
        seconds = []
        for row in np.setdiff1d(np.arange(len(y)), first)[:N_ROUNDS]:
            sorter.label({str(row): f"{y[row]:03}"})
            seconds.append(timed(sorter.learner.update)[0])
        whole = timed(sorter.learner.settle)[0]
        size = Path(folder, "model.npz").stat().st_size / 1e6
        return np.median(seconds), whole, size, len(sorter.learner.model.pool_.spaces)


def many_classes():
    rows = []
    for features in "raw", "auto":
        found = {n_classes: refit_and_size(n_classes, features) for n_classes in (10, run.size(500, 60))}
        for n_classes, (seconds, whole, size, n_spaces) in found.items():
            refit = f"{seconds:.2f} s, {seconds / found[10][0]:.1f}x"
            rows.append([f"`{features}`", n_classes, n_spaces, refit, f"{whole:.1f} s", f"{size:.0f}"])
    run.table("classes", ["Features", "Classes", "Spaces", "A refit", "Writing the run", "The model, MB"], rows)


def loading():
    """Each side loads a model of its own making."""

    def python(side, code, **names):
        environment = os.environ | {"PYTHONPATH": str(sources[side])}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        subprocess.run([sys.executable, "-c", code.format(**names)], env=environment, cwd=place, check=True)

    make = "import numpy as n, selftaught as s; s.save(s.FewLabelClassifier(random_state=0).fit(n.load('{kind}.npy'), "
    make += "n.load('y.npy')), '{file}')"
    use = "import numpy as n, selftaught as s; s.load('{file}').predict(n.load('{kind}.npy')[:1])"
    digits, rows = load_digits(n_class=run.size(10, 2)), []
    with tempfile.TemporaryDirectory() as temporary:
        place, sources = Path(temporary), {"before": Path(temporary, "src"), "now": ROOT / "src"}
        subprocess.run(["git", "archive", "-o", place / "old.zip", LAST_RELEASE, "src"], cwd=ROOT, check=True)
        shutil.unpack_archive(place / "old.zip", place)
        np.save(place / "y.npy", np.where(np.arange(len(digits.target)) < 30, digits.target, -1))
        for kind, X in ("vectors", digits.data), ("images", digits.images):
            np.save(place / f"{kind}.npy", X)
            for side in sources:
                python(side, make, kind=kind, file=f"{side}.npz")
            jobs = {side: partial(python, side, use, kind=kind, file=f"{side}.npz") for side in sources}
            found = race(jobs | {"floor": partial(python, "now", "import sklearn.base")}, run.size(4, 1))
            before, *others = (seconds for seconds, _ in found.values())
            rows.append([kind, f"{before:.2f} s", *(f"{one:.2f} s, {one / before:.2f}" for one in others)])
    run.table("loading", ["A model of", "The last release", "Today", "Importing scikit-learn alone"], rows)


def cluster():
    """Texts, of which a fifth fit in the graph."""
    from distributed import LocalCluster

    texts, topics = made_up_texts(run.size(10_000, 300), np.random.default_rng(0))

    def sort(scheduler=None):
        with (
            tempfile.TemporaryDirectory() as folder,
            patch.object(training, "MAX_GRAPH_SIZE", len(texts) // 5),
            Sorter(texts, folder, features="minilm", download=True, scheduler=scheduler) as sorter,
        ):
            sorter.label({str(row): f"{topics[row]}" for row in range(30)})
            return sorter.predictions()

    def kill_one_midway():
        os.kill(workers.workers[0].pid, signal.SIGKILL)

    seconds, expected = timed(sort)
    rows = [["On threads", f"{seconds:.0f}", "", ""]]
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as workers:
        for title, delay in ("On two workers", None), ("With one killed halfway", seconds / 2):
            if delay:
                Timer(delay, kill_one_midway).start()
            taken, found = timed(sort, workers.scheduler_address)
            n_other = sum(one["label"] != other["label"] for one, other in zip(found, expected, strict=True))
            gap = max(abs(one["confidence"] - other["confidence"]) for one, other in zip(found, expected))
            rows.append([title, f"{taken:.0f}", n_other, f"{gap:.4f}"])
    run.table("cluster", ["10,000 texts", "Seconds", "Labels that differ", "Largest change in confidence"], rows)


if __name__ == "__main__":
    run = Run("results/waiting.md", __doc__)
    run.do(photos, million, many_classes, loading, cluster)
