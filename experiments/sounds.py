"""Sorting everyday sounds, spoken words and their speakers, from 3 labels a class."""

import functools
from contextlib import nullcontext

import numpy as np
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize, scale

from experiments.datasets import folder, only
from experiments.harness import Run, spread
from experiments.piles import draw_labels, fit
from experiments.suite import leaving_out
from selftaught.data.source import Source, open_dataset
from selftaught.sparse.atom_images import mosaic
from selftaught.storage.cache import Cache
from selftaught.views import view_type

LABELS_PER_CLASS = 3
TASKS = {"esc10": "esc10", "words": "spoken-digits", "speakers": "spoken-digits"}
VIEWS = ("mfcc", "sound-patches", "whisper-early", "whisper-late")
N_ATOMS_SHOWN = 48

run = Run("results/sounds.md", __doc__)
SEEDS = range(run.size(10, 1))


@functools.cache
def opened(name):
    cache = Cache(run.scratch / "features" / name, writable=True)
    return open_dataset(Source(folder() / "sounds" / f"{name}.zip", cache=cache))


@functools.cache
def pile(task):
    dataset = opened(TASKS[task])
    speakers = [name.rpartition("/")[2].partition("_")[0] for name in dataset.ids]
    y = np.unique(speakers if task == "speakers" else dataset.own_labels(), return_inverse=True)[1]
    rows = np.arange(0, len(y), run.size(1, 5))
    return dataset.samples.take(rows), y[rows]


def scores(task, guess):
    """On the samples that have no label."""
    y = pile(task)[1]
    draws = (draw_labels(y, LABELS_PER_CLASS, seed) for seed in SEEDS)
    return np.array([np.delete(guess(labeled) == y, labeled).mean() for labeled in draws])


@run.cell
def ours(task, features):
    """The shipped constants were fitted on the spoken digits among others, as plain vectors, and never on esc10."""
    samples, y = pile(task)
    with nullcontext() if task == "esc10" or run.quick else leaving_out("speech"):
        return scores(task, lambda labeled: fit(samples, only(y, labeled), features).transduction_)


@functools.cache
def fitted(name, view):
    if network := view_type(view).network():
        network.fetch(download=True)
    return view_type(view).fit(pile(name)[0], 0, None)


@run.cell
def probe(task, view):
    """Logistic regression on the view's features, before any axes are learned."""
    samples, y = pile(task)
    X = fitted(task, view).extraction().run(samples, None).reshape(len(y), -1).astype(float)
    X, model = normalize(scale(X, with_std=view == "mfcc")), LogisticRegression(C=100, max_iter=1000)
    return scores(task, lambda labeled: model.fit(X[labeled], y[labeled]).predict(X))


def table(name, methods):
    rows = []
    for title, trials in methods.items():
        by_task = [trials(task) for task in TASKS]
        rows.append([title, *map(spread, by_task), f"**{100 * np.mean(by_task):.1f}**"])
    run.table(name, ["", *TASKS, "Mean"], rows)


def accuracy():
    methods = {"**Default**": "auto", "No network": "learned"} | {f"`{view}` alone": view for view in VIEWS}
    table("accuracy", {title: lambda task, name=name: ours(task, name) for title, name in methods.items()})


def gains():
    def behind_the_best(task):
        return ours(task, "auto") - max((ours(task, view) for view in VIEWS), key=np.mean)

    def added_by_codes(task):
        return ours(task, "learned") - ours(task, "mfcc")

    table("gains", {"Default, less the task's best view": behind_the_best, "No network, less `mfcc`": added_by_codes})


def probes():
    table("probes", {f"On `{view}`": lambda task, view=view: probe(task, view) for view in VIEWS})


def atoms():
    figure = Figure((9, 5.6), layout="constrained")
    for axes, task, title in zip(figure.subplots(2), TASKS, ("From everyday sounds", "From spoken digits")):
        axes.imshow(mosaic(fitted(task, "sound-patches").atoms()[:N_ATOMS_SHOWN], 24, signed=True), "gray", aspect=1.3)
        axes.set_title(title)
        axes.set_axis_off()
    run.picture("sound-atoms", figure)


if __name__ == "__main__":
    run.do(accuracy, gains, probes, atoms)
