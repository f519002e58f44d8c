"""Ziegler's figures 3 to 6, and Wright's experiments, on Extended Yale B."""

import re

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from sklearn.metrics import roc_auc_score, roc_curve

from experiments.datasets import draw, only, photos, split, yale
from experiments.harness import Run, spread
from selftaught import BootstrappedSRC, SparseRepresentationClassifier, plot

run = Run("results/faces.md", __doc__)
SEEDS = range(run.size(5, 1))
X, y, names = yale()
if run.quick:
    X, y, names = X[y < 4], y[y < 4], np.array(names)[y < 4]

WRIGHT = {
    "random": [82.6, 91.5, 95.5, 98.1],
    "downsample": [74.6, 86.2, 92.1, 97.1],
    "eigenfaces": [86.5, 91.6, 94.0, 96.8],
    "laplacianfaces": [87.5, 91.7, 94.0, 96.5],
    "fisherfaces": [86.9],
}


@run.cell
def half_split(projection, n_components, exact, seed):
    train, test = split(y, 0.5, seed)
    problem = {"alpha": 0, "epsilon": 0.05} if exact else {}
    model = SparseRepresentationClassifier(projection, n_components=n_components, random_state=seed, **problem)
    return model.fit(X[train], y[train]).score(X[test], y[test])


def projections():
    dimensions = run.size([30, 56, 120, 504], [30])
    rows = []
    for name, published in WRIGHT.items():
        cells = [
            f"{spread([half_split(name, d, False, s) for s in SEEDS])} ({p})" for d, p in zip(dimensions, published)
        ]
        rows.append([name, *cells, *[""] * (len(dimensions) - len(cells))])
    exact = spread([half_split("random", dimensions[-1], True, seed) for seed in SEEDS])
    rows.append(["random, `alpha=0, epsilon=0.05`", *[""] * (len(dimensions) - 1), f"{exact} (98.1)"])
    run.table("projections", ["Projection", *dimensions], rows)


@run.cell
def bootstrapped(n_labels, rule, thresholds, seed):
    """Accuracy before and after, and how many additions were made and were wrong. No `n_labels` means figure 6."""
    train, test = split(y, 0.5, seed)
    pool, labeled = (train, train[draw(y[train], n_labels, seed)]) if n_labels else (np.arange(len(y)), train)
    before = SparseRepresentationClassifier(random_state=seed).fit(X[labeled], y[labeled]).score(X[test], y[test])
    model = BootstrappedSRC(rule=rule, min_sci=thresholds[0], min_ratio=thresholds[1], random_state=seed)
    added = model.fit(X[pool], only(y, labeled)[pool]).additions_
    after = model.score(X[test], y[test]) if n_labels else (model.transduction_[test] == y[test]).mean()
    return before, after, len(added.row), (added.label != y[pool][added.row]).sum()


def outcome(n_labels, rule, thresholds=(None, None)):
    before, after, added, wrong = np.transpose([bootstrapped(n_labels, rule, thresholds, seed) for seed in SEEDS])
    return [spread(before, digits=2), spread(after, digits=2), spread(added, 1, 0), spread(wrong, 1)]


def bootstrapping():
    cases = [(run.size(103, 10), "62 → 72"), (run.size(594, 60), "84 → 90"), (0, "94.65 → 96.51")]
    rows = [
        [n_labels or "1,207, on the test set", rule, *outcome(n_labels, rule), paper]
        for n_labels, paper in cases
        for rule in ("threshold", "best_first")
    ]
    run.table("bootstrapping", ["Labels", "Rule", "Before", "After", "Added", "Wrong", "Paper"], rows)


def thresholds():
    levels = run.size([(0.5, 1.8), (0.4, 1.5), (0.25, 1.3), (0.15, 1.15), (0.1, 1.08), (0.0, 1.0)], [(0.4, 1.5)])
    cases = [("threshold", level) for level in levels] + [("best_first", (0.0, 1.0))]
    rows = [[rule, *level, *outcome(run.size(103, 10), rule, level)[1:]] for rule, level in cases]
    run.table("thresholds", ["Rule", "SCI above", "Ratio above", "After", "Added", "Wrong"], rows)


def lighting_subsets():
    """Wright's training faces (subsets 1 and 2) and test faces (subset 3), by the light's angle."""
    directions = np.radians([list(map(int, re.search(r"A([+-]\d+)E([+-]\d+)", name).groups())) for name in names])
    angles = np.degrees(np.arccos(np.cos(directions).prod(axis=1)))
    return np.flatnonzero(angles <= 26), np.flatnonzero((angles > 26) & (angles <= 52))


def spoil(faces, how, share, rng):
    faces = faces.copy()
    for face in faces:
        if how == "corrupted":
            pixels = rng.choice(face.size, round(share * face.size), replace=False)
            face.flat[pixels] = rng.random(len(pixels))
        else:
            side = round(np.sqrt(share * face.size))
            top, left = rng.integers(np.array(face.shape) - side + 1)
            photo = Image.fromarray(photos()[rng.integers(len(photos()))])
            face[top : top + side, left : left + side] = np.clip(photo.resize((side, side)), 0, 1)
    return faces


@run.cell
def spoiled(how, share, seed):
    train, test = lighting_subsets()
    test = test[seed::5]
    faces = spoil(X[test], how, share, np.random.default_rng(seed))
    models = (SparseRepresentationClassifier(robust=robust, random_state=seed) for robust in (True, False))
    return [model.fit(X[train], y[train]).score(faces, y[test]) for model in models]


def robustness():
    published = {
        ("corrupted", 0.5): (100, ""),
        ("corrupted", 0.7): (90.7, 100),
        ("corrupted", 0.8): ("", ""),
        ("covered", 0.3): (98.5, ""),
        ("covered", 0.4): (90.3, 97.6),
        ("covered", 0.5): ("", ""),
    }
    rows = [
        [
            f"{share:.0%} {how}",
            *map(spread, np.transpose([spoiled(how, share, seed) for seed in SEEDS])),
            *theirs,
        ]
        for (how, share), theirs in published.items()
    ]
    run.table("robustness", ["Pixels", "`robust=True`", "Plain", "Wright", "Reweighted (Yang)"], rows)


@run.cell
def strangers(seed):
    train, test = split(y, 0.5, seed)
    enrolled = np.isin(y, np.random.default_rng(seed).permutation(y.max() + 1)[: (y.max() + 1) // 2])
    train = train[enrolled[train]]
    details = SparseRepresentationClassifier(random_state=seed).fit(X[train], y[train]).predict_details(X[test])
    evidence = {
        "SCI": details.sci,
        "residual ratio": details.residual_ratio,
        "residual": -details.residuals.min(axis=1),
    }
    return enrolled[test], evidence


def rejection():
    figure, rows, results = Figure((5, 4), layout="constrained"), [], [strangers(seed) for seed in SEEDS]
    axes = figure.subplots()
    for name in results[0][1]:
        curves = [roc_curve(known, evidence[name])[:2] for known, evidence in results]
        grid = np.linspace(0, 0.5, 101)
        accepted = np.array([np.interp(grid, *curve) for curve in curves])
        axes.plot(grid, accepted.mean(axis=0), label=name)
        areas = [roc_auc_score(known, evidence[name]) for known, evidence in results]
        rows.append([name, spread(areas, 1, 3), spread(accepted[:, 10])])
    axes.set(xlabel="Strangers accepted", ylabel="Enrolled people accepted", ylim=(0.5, 1))
    axes.legend(loc="lower right")
    run.picture("rejection", figure)
    run.table("rejection", ["Evidence", "Area under ROC", "Enrolled accepted, at 5% of strangers"], rows)


def pictures():
    train, test = split(y, 0.5, 0)
    model = SparseRepresentationClassifier(random_state=0).fit(X[train], y[train])
    run.picture("sparse-evidence", plot.sparse_evidence(model, X[test[0]]))
    features = model.projection_.transform(X[test[:6]]).reshape(-1, 24, 21)
    run.picture("faces", plot.atoms(X[test[:6]], signed=False), publish=False)
    run.picture("faces-random-features", plot.atoms(features), publish=False)
    train, test = lighting_subsets()
    rng = np.random.default_rng(0)
    faces = np.concatenate([spoil(X[test[:3]], "corrupted", 0.7, rng), spoil(X[test[3:6]], "covered", 0.4, rng)])
    details = SparseRepresentationClassifier(robust=True).fit(X[train], y[train]).predict_details(faces)
    shown = np.concatenate([faces, details.cleaned, np.abs(details.error)])
    run.picture("faces-cleaned", plot.atoms(shown, signed=False, n_columns=6), publish=False)


run.do(bootstrapping, projections, robustness, rejection, thresholds, pictures)
