"""The main job on MNIST: beside scikit-learn's pipeline, refitted, and grown to 600,000 images."""

import contextlib
import io
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from benchmarks.measure import in_new_process, race, timed
from experiments.datasets import draw, folder, mnist, only
from experiments.harness import Run
from selftaught import FewLabelClassifier

SHIFTS = [(0, 0), (0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (-1, -1), (1, -1), (-1, 1), (0, 2)]


def command(*arguments):
    """Seconds taken and text printed. The libraries are loaded first, as they are for the peer."""
    import selftaught.sorter.jobs.fitting  # noqa: F401
    from selftaught.cli import main

    with (
        contextlib.redirect_stdout(io.StringIO()) as printed,
        contextlib.redirect_stderr(io.StringIO()) as errors,
    ):
        seconds, status = timed(main, list(map(str, arguments)))
    if status:
        raise RuntimeError(errors.getvalue())
    return seconds, printed.getvalue()


def write_pool(place, n_images, as_files=False):
    """Shifted copies of the digits, and labels files with 10 and 13 a class, all among the unshifted ones."""
    X, y = (part[:n_images] for part in mnist())
    X = np.rint(255 * X).astype(np.uint8)
    X = np.concatenate([np.roll(X, shift, (1, 2)) for shift in SHIFTS[: n_images // len(X)]])
    pool, name = (place / "pool", "{:06}.png") if as_files else (place / "pool.npy", "{}")
    if as_files:
        pool.mkdir()
        for row, image in enumerate(X):
            Image.fromarray(image).save(pool / name.format(row))
    else:
        np.save(pool, X)
    for n_labels in 100, 130:
        rows = "".join(f"{name.format(row)},{y[row]}\n" for row in draw(y, n_labels, 0))
        (place / f"{n_labels}.csv").write_text(f"id,label\n{rows}")
    return "fit", pool, "-o", place / "run", "--labels"


def main_job(n_images):
    with tempfile.TemporaryDirectory() as temporary:
        place = Path(temporary)
        (seconds, _), peak = in_new_process(command, *write_pool(place, n_images), place / "100.csv")
        images, labels = (folder() / "mnist" / f"t10k-{kind}-ubyte.gz" for kind in ("images-idx3", "labels-idx1"))
        accuracy = json.loads(command("evaluate", place / "run", images, "--labels", labels, "--json")[1])["accuracy"]
    return seconds, peak, accuracy


def fit_and_refit(n_images, as_files):
    with tempfile.TemporaryDirectory() as temporary:
        place, turns = Path(temporary), []
        fit = write_pool(place, n_images, as_files)
        for _ in range(run.size(2, 1)):
            shutil.rmtree(place / "run", ignore_errors=True)
            turns.append([in_new_process(command, *fit, place / f"{n}.csv")[0][0] for n in (100, 130)])
    return np.min(turns, axis=0)


def refits():
    n_images = run.size(60_000, 400)
    X, y = (part[:n_images] for part in mnist())
    models = [FewLabelClassifier(warm_start=True, random_state=0) for _ in range(run.size(2, 1))]
    turns = [[timed(model.fit, X, only(y, draw(y, n, 0)))[0] for n in (100, 130)] for model in models]
    found = {
        "`FewLabelClassifier(warm_start=True)`": np.min(turns, axis=0),
        "`selftaught fit`, on a folder of PNG files": fit_and_refit(n_images, True),
        "`selftaught fit`, on a `.npy` file": fit_and_refit(n_images, False),
    }
    start = [sys.executable, "-c", "import selftaught.cli, selftaught.sorter.jobs.fitting"]
    loading = race({"start": lambda: subprocess.run(start, check=True)}, run.size(3, 1))["start"][0]
    rows = [
        [name, f"{first:.1f}", f"{again:.1f}", f"{again / first:.3f}", f"{(again + loading) / (first + loading):.3f}"]
        for name, (first, again) in found.items()
    ]
    rows[0][-1] = ""  # both fits share one process
    run.table(
        "refits", ["Job", "First fit (s)", "Refit (s)", "Share", f"Share, with {loading:.1f} s of start-up"], rows
    )


def usual_pipeline(n_images):
    from sklearn.decomposition import PCA
    from sklearn.semi_supervised import LabelSpreading

    from experiments.peers import hog_features

    (X, y), (X_test, y_test) = (
        (part[:n_images] for part in mnist()),
        (part[:n_images] for part in mnist("t10k")),
    )
    pca, spreading = PCA(50, random_state=0), LabelSpreading(kernel="knn")
    seconds, _ = timed(lambda: spreading.fit(pca.fit_transform(hog_features(X)), only(y, draw(y, 100, 0))))
    return seconds, spreading.score(pca.transform(hog_features(X_test)), y_test)


def beside_peer():
    n_images = run.size(60_000, 400)
    seconds, peak, accuracy = job(n_images)
    (their_seconds, their_accuracy), their_peak = in_new_process(usual_pipeline, n_images)
    rows = [
        ["`selftaught fit`", f"{seconds:.1f}", f"{peak:.2f}", f"{100 * accuracy:.2f}"],
        [
            "HOG, PCA-50, `LabelSpreading`",
            f"{their_seconds:.1f}",
            f"{their_peak:.2f}",
            f"{100 * their_accuracy:.2f}",
        ],
    ]
    run.table("pipeline", ["Job", "Seconds", "Peak GB", "Test accuracy (%)"], rows)


def growth():
    sizes = run.size([15_000, 60_000, 600_000], [400])
    seconds, peaks, accuracies = zip(*map(job, sizes))
    rows = [
        [f"{n:,}", f"{s:.0f}", f"{p:.2f}", f"{100 * a:.2f}"] for n, s, p, a in zip(sizes, seconds, peaks, accuracies)
    ]
    run.table("growth", ["Images", "Seconds", "Peak GB", "Test accuracy (%)"], rows)
    figure = Figure((8, 3), layout="constrained")
    for axes, values, title in zip(figure.subplots(1, 2), (seconds, peaks), ("Seconds", "Peak memory (GB)")):
        axes.plot(np.array(sizes) / 1000, values, marker="o")
        axes.set(xlabel="Pile (thousands of images)", ylabel=title, xlim=(0, None), ylim=(0, None))
    run.picture("growth", figure)


if __name__ == "__main__":
    run = Run("benchmarks.md", __doc__)
    job = run.cell(main_job)
    run.do(beside_peer, growth, refits)
