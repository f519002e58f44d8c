"""The app's groups: whether stacks hold one class and find bursts, and whether a class with no label is offered."""

import numpy as np
from PIL import Image

from experiments.harness import Run
from experiments.piles import IMAGES, TEXTS, draw_labels, fit, network_for, path_of, pile
from selftaught.data.dataset import Dataset
from selftaught.data.source import Source, open_dataset
from selftaught.estimators.inputs import for_views
from selftaught.model.similarity import nearest_labels, novelty_threshold
from selftaught.sorter.structure import Structure

N_SEEDS, MIN_CLASS, N_SHOWN, MIN_FLAGGED = 3, 15, 24, 3
N_PHOTOS, N_BURSTS, FRAMES, SIDE = 200, 20, 3, 224

run = Run("results/app.md", __doc__)
NAMES = run.size(IMAGES + TEXTS, ("banking",))


def structure_of(samples, y, features):
    labels, given = np.full(len(y), -1), draw_labels(y, 1, 0)
    labels[given] = y[given]
    dataset = Dataset(samples, list(map(str, range(len(y)))), None, None)
    return Structure(dataset, fit(samples, labels, features).pool_)


def is_flagged(structure, y, given, hidden):
    """As by the list of samples that are unlike any label: some of the class are in its first screenful."""
    points = structure.space.index.points[structure.node_of]
    novelty = nearest_labels([points], np.ones(1), points[given])[1]
    first = np.argsort(-novelty)[:N_SHOWN]
    return (y[first[novelty[first] > novelty_threshold(points[given], y[given])]] == hidden).sum() >= MIN_FLAGGED


@run.cell
def trial(name):
    samples, y = pile(name)
    structure = structure_of(samples, y, network_for(name))
    mates = [(y[rows[1:]] != y[rows[0]]) for rows in structure.stacks]
    result = {"mates": sum(map(len, mates)), "others": sum(map(np.sum, mates))}
    for per_class in (3, 10) if y.max() >= 3 else ():
        found, n_idle = [], []
        for seed in range(N_SEEDS):
            labeled = draw_labels(y, per_class, seed)
            n_idle.append(len(structure.groups(labeled.tolist())))
            for hidden in np.flatnonzero(np.bincount(y) >= MIN_CLASS):
                given = labeled[y[labeled] != hidden]
                is_offered = any((y[rows] == hidden).mean() > 0.5 for rows in structure.groups(given.tolist()))
                found.append([flag := is_flagged(structure, y, given, hidden), is_offered, flag or is_offered])
        result[per_class] = [*np.mean(found, axis=0), np.mean(n_idle)]
    return result


@run.cell
def planted(name):
    """The share of the frames that are stacked with their photo, and the number of others that join them."""
    dataset, rng = open_dataset(Source(path_of(name))), np.random.default_rng(0)
    rows = rng.permutation(len(dataset))[: run.size(N_PHOTOS, 50)].tolist()
    photos = [Image.fromarray(dataset.samples.kind.picture(dataset, row, SIDE)).convert("RGB") for row in rows]
    origins = np.r_[: len(photos), np.repeat(np.arange(N_BURSTS), FRAMES)]
    for photo in [photos[origin] for origin in origins[len(photos) :]]:
        margins, gain = rng.uniform(0, 0.05, 4) * np.tile(photo.size, 2), rng.uniform(0.9, 1.1)
        box = [*margins[:2], *(photo.size - margins[2:])]
        photos.append(photo.resize(photo.size, box=box).point(lambda value, gain=gain: min(255, value * gain)))
    structure = structure_of(open_dataset(for_views(Source(photos))).samples, origins % 2, "dinov2")
    stack_of, frames = structure.stack_of, np.arange(len(rows), len(photos))
    n_others = sum(
        (origins[some] != origins[some[0]]).sum() for some in structure.stacks if min(origins[some]) < N_BURSTS
    )
    return np.mean((stack_of[frames] >= 0) & (stack_of[frames] == stack_of[origins[frames]])), n_others


def stacks():
    rows = [[name, trial(name)["mates"], trial(name)["others"]] for name in NAMES if trial(name)["mates"]]
    run.table("stacks", ["Set", "Samples beneath another", "Of another class than it"], rows)


def bursts():
    names = run.size(("imagenette", "trashnet"), ("trashnet",))
    rows = [[name, f"{planted(name)[0]:.0%}", planted(name)[1]] for name in names]
    run.table("bursts", ["Set", "Frames stacked with their photo", "Other photos in those stacks"], rows)


def new_classes():
    rows = []
    for per_class in 3, 10:
        *shares, n_idle = np.mean([trial(name)[per_class] for name in NAMES if per_class in trial(name)], axis=0)
        rows.append([per_class, *(f"{share:.0%}" for share in shares), f"{n_idle:.1f}"])
    header = ["Labels a class", "Unlike any label", "A group", "Either", "Groups offered when none is missing"]
    run.table("classes", header, rows)


if __name__ == "__main__":
    run.do(stacks, bursts, new_classes)
