"""How long a person waits: for first guesses, on a million samples, with many classes, and for a saved model."""

import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.measure import in_new_process, timed
from benchmarks.network import write_crops
from experiments.datasets import draw
from experiments.harness import Run
from selftaught import Sorter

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


def watch_photos(pile, run_folder, truth):
    """Seconds until the first questions, until guesses from their answers, and until all is seen."""
    start = time.perf_counter()
    with Sorter(pile, run_folder, download=True) as sorter:
        ids, marks = sorter.ask(), [time.perf_counter() - start]
        sorter.label({one: truth[one] for one in ids})
        sorter.ask()
        assert any(sorter.learner.snapshot.guesses(sorter.learner.snapshot.order))
        marks.append(time.perf_counter() - start)
        sorter.learner.see_more(to_the_end=True)
        return [*marks, time.perf_counter() - start]


def first_guesses():
    n_photos = run.size(20_000, 60)
    with tempfile.TemporaryDirectory() as temporary:
        truth = write_crops(Path(temporary), n_photos)
        marks, peak = in_new_process(watch_photos, Path(temporary, "pile"), Path(temporary, "run"), truth)
    row = [f"{n_photos:,}", *(f"{mark:.0f} s" for mark in marks), f"{marks[1] / marks[2]:.1%}", f"{peak:.2f}"]
    run.table("first", ["Photos", "First questions", "First guesses", "All seen", "Share", "Peak GB"], [row])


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


def refit_and_size(n_classes, n_samples):
    """The median seconds of learning from one more label, the model file's MB, and the share that is right."""
    X, y = blobs(n_samples, n_classes, 1.4, n_clumps=1)
    rows = np.concatenate([draw(y, 2 * n_classes, 0), np.arange(N_ROUNDS)])
    with tempfile.TemporaryDirectory() as folder, Sorter(X, folder) as sorter:
        sorter.label({str(row): f"{y[row]:03}" for row in rows[:-N_ROUNDS]})
        sorter.learner.update()
        seconds = []
        for row in rows[-N_ROUNDS:]:
            sorter.label({str(row): f"{y[row]:03}"})
            seconds.append(timed(sorter.learner.update)[0])
        accuracy = np.mean([int(record["label"]) for record in sorter.predictions()] == y)
        return np.median(seconds), Path(folder, "model.npz").stat().st_size / 1e6, accuracy


def many_classes():
    n_samples = run.size(20_000, 400)
    found = {n_classes: refit_and_size(n_classes, n_samples) for n_classes in (10, run.size(500, 40))}
    rows = [
        [n_classes, f"{seconds:.2f} s, {seconds / found[10][0]:.1f}x", f"{size:.0f}", f"{accuracy:.1%}"]
        for n_classes, (seconds, size, accuracy) in found.items()
    ]
    run.table("classes", ["Classes", "A refit", "The model, MB", "Right"], rows)


if __name__ == "__main__":
    run = Run("results/waiting.md", __doc__)
    run.do(first_guesses, million, many_classes)
