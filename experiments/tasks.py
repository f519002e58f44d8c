"""The tasks on which the weighting's constants are fitted: each is a pool, seen through every view that suits it."""

from typing import NamedTuple

import numpy as np
from sklearn import datasets

from experiments.datasets import mnist, speech, split, yale
from experiments.piles import IDLE, IMAGES, TABLES, TEXTS, draw_labels, pile
from selftaught.base.rows import unit_rows
from selftaught.data.samples import ArraySamples
from selftaught.model.base_learners import fit_base_learners
from selftaught.model.index import Placement, build_index
from selftaught.model.kernel import fit_kernel_ridge
from selftaught.model.meta_features import measure_meta_features
from selftaught.model.propagation import NodeLabels, propagate
from selftaught.model.scorer import leads
from selftaught.model.selection import list_spaces
from selftaught.model.weighting import serving, space_terms
from selftaught.views import VIEWS, view_type

EVEN_DRAWS = {1: 8, 3: 6, 10: 3}  # by labels a class
AT_RANDOM, BY_DOUBT = (30, 100, 300), (40, 120, 300)  # labels in all
SCORED_ROWS = 200  # in each draw
RAREST_SHARE = {"imagenette": 0.1, "eurosat": 0.08, "malaria": 0.06, "MNIST": 0.1}  # in the uneven variants
TWO_CLASSES = ("trashnet", "CIFAR", "eurosat", "solar-cells", "signs", "alphabets", *TEXTS)  # have such variants
WITH_SIGLIP = ("trashnet", "solar-cells", "signs")  # it is too slow to be run on all
OTHERS = ("MNIST", "MNIST, 3 and 8", "MNIST, 9 and 4", "Yale", "digits", "speech, words", "speech, speakers")
OTHERS += ("wine", "breast cancer", "breast cancer, idle columns", "iris", "moons", "circles", "one direction", "rules")
OTHERS += ("blobs", "blobs, at random")
POOLS = (*IMAGES, *TEXTS, *TABLES, *OTHERS)


class Task(NamedTuple):
    name: str
    views: dict  # fitted
    points: dict  # by view
    y: np.ndarray


class Draw(NamedTuple):
    task: str
    budget: tuple  # how the labels were drawn, and how many
    terms: list  # for each space
    scores: list  # for each space, (n_learners, n_rows, n_classes)
    n_right: np.ndarray  # for each space, by the plain sum of its base learners
    truth: np.ndarray


def family(name):
    """Tasks that are made from the same samples are left out together."""
    return name.partition(",")[0]


def digits_among(sizes):
    X, y = mnist()
    rows = np.concatenate([np.flatnonzero(y == digit)[:size] for digit, size in sizes.items()])
    return X[rows], y[rows]


def other_pool(name):
    rng = np.random.default_rng(1)
    if name == "MNIST":
        return digits_among(dict.fromkeys(range(10), 200))
    if name.startswith("MNIST"):
        return digits_among({3: 2000, 8: 40} if "8" in name else {9: 1500, 4: 150})
    if name == "Yale":
        X, y, _ = yale()
        return tuple(part[split(y, 0.5, 0)[0]] for part in (X, y))
    if name in ("moons", "circles"):
        options = {"noise": 0.08} if name == "moons" else {"noise": 0.06, "factor": 0.5}
        return getattr(datasets, f"make_{name}")(600, random_state=1, **options)
    if name == "one direction":  # the graph of so many columns of noise says little of it
        X = rng.standard_normal((800, 20))
        return X, X[:, 0] > 0
    if name.startswith("blobs"):  # they overlap, or have nothing to do with the classes
        X, y = datasets.make_blobs(800, n_features=6, centers=4, cluster_std=8.0, random_state=1)
        return X, y if name == "blobs" else rng.permutation(y)
    if name == "rules":  # three of many columns decide, but for a few wrong labels
        X = rng.standard_normal((1000, 16)) * rng.lognormal(0, 1, 16)
        y = np.where(X[:, 0] > 0, X[:, 1] > 0, 2 * (X[:, 2] > 0))
        return X, np.where(rng.random(len(y)) < 0.03, rng.integers(3, size=len(y)), y)
    if name == "breast cancer, idle columns":
        X, y = other_pool("breast cancer")
        return np.column_stack([X[:, :10], rng.standard_normal((len(X), 30))]), y
    if name.startswith("speech"):
        X, words, speakers = speech()
        return X, words if name.endswith("words") else speakers
    bunch = getattr(datasets, f"load_{name.replace(' ', '_')}")()
    return bunch.get("images", bunch.data), bunch.target


def samples_of(name):
    """A pool's samples, and their class numbers."""
    if name not in OTHERS:
        return pile(name)
    X, y = other_pool(name)
    return ArraySamples(X), np.unique(y, return_inverse=True)[1]


def embedded(name):
    """A pool's points in each view, and its classes. Only the suite is seen through a network, and DINOv2 in full."""
    samples, y = samples_of(name)
    kinds = [kind for kind in map(view_type, VIEWS) if kind.suits(samples)]
    kinds = [kind for kind in kinds if kind.name not in ("dinov2-140", None if name in WITH_SIGLIP else "siglip")]
    kinds = [kind for kind in kinds if not (kind.network() and name in OTHERS)]
    for network in filter(None, (kind.network() for kind in kinds)):
        network.fetch(download=True)
    views = {kind.name: kind.fit(samples, 0, None) for kind in kinds}
    return Task(name, views, {name: view.embed(samples, None) for name, view in views.items()}, y)


def part_of(task, title, rows):
    points = {view: unit_rows(own[rows] - own[rows].mean(axis=0)) for view, own in task.points.items()}
    return Task(f"{task.name}, {title}", task.views, points, np.unique(task.y[rows], return_inverse=True)[1])


def relabeled(task, title, y):
    return task._replace(name=f"{task.name}, {title}", y=y)


def variants(task):
    """The task, and others on its samples whose classes are few, uneven or do not follow the clusters."""
    yield task
    if task.name in RAREST_SHARE:
        sizes = np.bincount(task.y)
        shares = RAREST_SHARE[task.name] ** (np.random.default_rng(0).permutation(len(sizes)) / (len(sizes) - 1))
        rows = np.concatenate([np.flatnonzero(task.y == c)[: round(kept)] for c, kept in enumerate(sizes * shares)])
        yield part_of(task, "uneven", rows)
    if task.name in TWO_CLASSES and task.y.max() >= 3:  # users often have just two, and the suite has few such sets
        largest = np.argsort(-np.bincount(task.y), kind="stable")
        yield part_of(task, "two classes", np.flatnonzero(np.isin(task.y, largest[:2])))
        yield relabeled(task, "one against the rest", (task.y == largest[0]).astype(int))
    if task.name in ("news", "questions"):
        table = pile(task.name + IDLE)[0]
        view = view_type("columns").fit(table, 0, None)
        views, points = {"columns": view} | task.views, {"columns": view.embed(table, None)} | task.points
        yield Task(task.name + IDLE, views, points, task.y)
    if task.name in ("imagenette", "MNIST"):
        images = other_pool("MNIST")[0] if task.name == "MNIST" else pile(task.name)[0].read((16, 16))[:]
        brightness = images.reshape(len(images), -1).mean(axis=1)
        quarter = np.searchsorted(np.quantile(brightness, [0.25, 0.5, 0.75]), brightness)
        yield relabeled(task, "by brightness", quarter)
    if task.name == "flowers":
        yield relabeled(task, "merged", task.y % 3)


def random_rows(y, n_labels, seed):
    """One of each class, and the rest at random."""
    firsts = draw_labels(y, 1, seed)
    others = np.random.default_rng(seed).permutation(np.delete(np.arange(len(y)), firsts))
    return np.concatenate([firsts, others[: n_labels - len(firsts)]])


def doubtful_rows(task, seed):
    """Labels as a person gives them who is always asked about the closest calls, by a model with no constants."""
    strong = [own for view, own in task.points.items() if task.views[view].role]
    points = unit_rows(np.hstack(strong or list(task.points.values())))
    rows, variance = random_rows(task.y, 2 * (task.y.max() + 1), seed), points.var(axis=0).sum()
    for n_labels in [n for n in BY_DOUBT if len(rows) < n <= len(points) / 2]:
        while len(rows) < n_labels:
            scorer = fit_kernel_ridge(points[rows], task.y[rows], variance)[0]
            clarity = leads(scorer.scores(Placement(points, None, None, None)))
            clarity[rows] = np.inf
            rows = np.concatenate([rows, np.argsort(clarity, kind="stable")[: max(5, len(rows) // 6)]])
        yield ("doubt", n_labels), rows


def label_draws(task):
    """Each budget, and its labeled rows. Variants with many views get fewer. No seed is one that is reported."""
    n_classes = task.y.max() + 1
    is_cheap = len(task.views) <= 3 and n_classes < 10
    is_in_full = is_cheap or task.name in (*IMAGES, *TEXTS, *TABLES)
    for per_class, n_draws in EVEN_DRAWS.items():
        for seed in range(n_draws if is_in_full else (n_draws + 1) // 3):
            yield ("even", per_class), draw_labels(task.y, per_class, 1000 + seed)
    for n_labels in [n for n in AT_RANDOM if 2 * n_classes <= n <= 0.6 * len(task.y)]:
        for seed in range(1 + is_cheap):
            yield ("random", n_labels), random_rows(task.y, n_labels, 1000 + seed)
    if is_in_full:
        yield from doubtful_rows(task, 1000)


def draws(task):
    """The base learners' scores under many draws of labels. The suite's come twice: with networks and without."""
    specs = list_spaces(task.views, "knn")
    spaces = {spec: build_index(spec.join(task.points), "knn", seed=0, n_jobs=None) for spec in specs}
    versions = {task.name: specs}
    if task.name in (*IMAGES, *TEXTS, "titanic"):
        learned = {name for name, view in task.views.items() if view.network() is None}
        versions[f"{task.name}, no network"] = [spec for spec in specs if learned.issuperset(spec.views)]
    n_scored = SCORED_ROWS * (3 if family(task.name) == "MNIST" else 1)  # its errors and rare classes are few
    for number, (budget, labeled) in enumerate(label_draws(task)):
        scored = np.random.default_rng(number).permutation(np.delete(np.arange(len(task.y)), labeled))[:n_scored]
        terms, scores, n_right = {}, {}, {}
        for spec, (index, nodes) in spaces.items():
            labels = NodeLabels(nodes[labeled], task.y[labeled], task.y.max() + 1)
            propagation, placed = propagate(index, labels), index.own(nodes[scored])
            meta = measure_meta_features(propagation, spec.has_columns(task.views))
            terms[spec] = space_terms(spec.traits(task.views), meta, labels.counts)
            own = np.array([one.scores(placed) for one in fit_base_learners(propagation, serving(terms[spec]))])
            scores[spec], n_right[spec] = own.astype(np.float16), np.sum(own.sum(axis=0).argmax(1) == task.y[scored])
        for name, used in versions.items():
            own_terms, own_scores, own_right = ([part[spec] for spec in used] for part in (terms, scores, n_right))
            yield Draw(name, budget, own_terms, own_scores, np.array(own_right), task.y[scored])
