"""Accuracy against label count, beside ready-made tools; calibration; outliers; suggested labels."""

import copy
import functools

import numpy as np
from matplotlib.figure import Figure
from sklearn import datasets
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from experiments.datasets import cifar, draw, mnist, natural_patches, only, split, yale
from experiments.harness import Run, embed, spread
from experiments.peers import prepare_peers
from selftaught import FewLabelClassifier, GraphClassifier, PatchFeatures, suggest

run = Run("results/few-labels.md", __doc__)
SEEDS = range(run.size(10, 2))
LABEL_COUNTS = {
    "MNIST, 10,000": [10, 100, 1000],
    "MNIST, uneven": [30, 100, 1000],
    "Yale": [38, 103, 380],
    "CIFAR": [10, 100, 1000],
    "digits": [10, 100, 500],
    "wine": [3, 30, 90],
    "breast cancer": [2, 20, 200],
}


@functools.cache
def data(name):
    """The pool, its true labels, the test samples and theirs."""
    if name.startswith("MNIST"):
        (X, y), (X_test, y_test) = mnist(), mnist("t10k")
        pool, test = (
            np.arange(run.size(10_000 if "10,000" in name else 60_000, 300)),
            np.arange(run.size(10_000, 200)),
        )
        if "uneven" in name:
            shares = 0.1 ** (np.random.default_rng(0).permutation(10) / 9)
            pool, test = (
                np.concatenate([np.flatnonzero(labels == c)[: round(most * share)] for c, share in enumerate(shares)])
                for labels, most in ((y, 2400), (y_test, 890))
            )
        return X[pool], y[pool], X_test[test], y_test[test]
    if name in ("Yale", "CIFAR"):
        (X, y), held_out = (yale()[:2], 0.5) if name == "Yale" else (cifar(), 2000)
    else:
        bunch = getattr(datasets, f"load_{name.replace(' ', '_')}")()
        X, y, held_out = bunch.get("images", bunch.data), bunch.target, 0.3
    pool, test = split(y, held_out, 0)
    return X[pool], y[pool], X[test], y[test]


def labels_for(name, n_labels, seed):
    y = data(name)[1]
    if "uneven" not in name:
        return only(y, draw(y, n_labels, seed))
    rng = np.random.default_rng(seed)
    return only(y, np.union1d(draw(y, 10, seed), rng.choice(len(y), n_labels - 10, replace=False)))


@functools.cache
def first_fit(name, n_labels):
    return FewLabelClassifier(warm_start=True, random_state=0).fit(data(name)[0], labels_for(name, n_labels, 0))


def fitted(name, n_labels, seed, **settings):
    """Images share the features and graph that the first draw chose. Tables choose anew each time."""
    X = data(name)[0]
    model = copy.copy(first_fit(name, n_labels)) if X.ndim > 2 else FewLabelClassifier(random_state=seed)
    return model.set_params(**settings).fit(X, labels_for(name, n_labels, seed))


def calibration_error(confidence, right):
    return np.abs(np.bincount(np.minimum(15 * confidence, 14).astype(int), confidence - right)).sum() / len(right)


@run.cell
def ours(name, n_labels, seed):
    model, (X, y, X_test, y_test) = fitted(name, n_labels, seed), data(name)
    details, rows = model.predict_details(X_test), labels_for(name, n_labels, seed) >= 0
    right = details.label == y_test
    alone = np.nan
    if name != "MNIST":
        features = [embed(model, part) for part in (X[rows], X_test)]
        alone = LogisticRegression(C=30, max_iter=300).fit(features[0], y[rows]).score(features[1], y_test)
    return {
        "accuracy": right.mean(),
        "labels only": alone,
        "calibration": calibration_error(details.confidence, right),
        "ranking": np.nan if right.all() else roc_auc_score(right, details.confidence),
    }


def column(name, n_labels, measure):
    return np.array([ours(name, n_labels, seed)[measure] for seed in SEEDS])


@functools.lru_cache(maxsize=1)
def peers_for(name):
    return prepare_peers(data(name)[0], data(name)[2])


@run.cell
def theirs(name, n_labels, seed):
    labels = labels_for(name, n_labels, seed)
    return {peer: (predict(labels) == data(name)[3]).mean() for peer, predict in peers_for(name).items()}


def full_mnist():
    rows = [
        [n // 10, *(spread(column("MNIST", n, what), *how) for what, *how in measures)]
        for n in run.size([10, 100, 1000], [30])
        for measures in [[("accuracy", 100, 2), ("calibration", 1, 3), ("ranking", 1, 3)]]
    ]
    run.table("mnist", ["Labels a class", "Accuracy", "Calibration error", "AUROC for errors"], rows)


def against_peers():
    cases, rows = run.size(LABEL_COUNTS, {"digits": [10], "wine": [3]}), []
    figure = Figure((12, 6), layout="constrained")
    panels = figure.subplots(2, 4).ravel()
    for (name, counts), axes in zip(cases.items(), panels):
        curves = []
        for n in counts:
            by_method = {
                "selftaught": column(name, n, "accuracy"),
                "Our features, labels only": column(name, n, "labels only"),
            }
            by_method |= {peer: np.array([theirs(name, n, s)[peer] for s in SEEDS]) for peer in theirs(name, n, 0)}
            lead = by_method["selftaught"] - max(list(by_method.values())[1:], key=np.mean)
            margin = f"{100 * lead.mean():+.1f} ± {100 * lead.std(ddof=1) / np.sqrt(len(lead)):.1f}"
            curves.append([100 * scores.mean() for scores in by_method.values()])
            cells = [f"**{mean:.1f}**" if mean == max(curves[-1]) else f"{mean:.1f}" for mean in curves[-1]]
            rows.append([name, n, *cells, margin, f"{column(name, n, 'calibration').mean():.2f}"])
        lines = axes.semilogx(counts, curves, marker=".", linewidth=1)
        lines[0].set(linewidth=2.5, color="black")
        axes.minorticks_off()
        axes.set_xticks(counts, map(str, counts))
        axes.set(title=name, xlabel="Labels", ylabel="Test accuracy (%)")
    panels[-1].axis("off")
    panels[-1].legend(lines, by_method, loc="center", frameon=False)
    run.picture("few-labels", figure)
    run.table("peers", ["Data", "Labels", *by_method, "Lead", "Calibration error"], rows)


@run.cell
def stage_scores(name, n_labels):
    X, _, X_test, y_test = data(name)
    model, by_stage = first_fit(name, n_labels), {}
    spaces = {"Poisson learning on pixels": (X, X_test)}
    patches = PatchFeatures(random_state=0).fit(X)
    spaces["on `PatchFeatures`"] = patches.transform(X), patches.transform(X_test)
    spaces["on the chosen embedding"] = embed(model, X), embed(model, X_test)
    draws = [labels_for(name, n_labels, seed) for seed in SEEDS[:3]]
    for title, (pool, test) in spaces.items():
        by_stage[title] = [GraphClassifier(metric="cosine").fit(pool, labels).score(test, y_test) for labels in draws]
    for title, method in (
        ("with refined borders (`method='graph'`)", "graph"),
        ("blended with linear models (the default)", "auto"),
    ):
        by_stage[title] = [fitted(name, n_labels, seed, method=method).score(X_test, y_test) for seed in SEEDS[:3]]
    return by_stage


def stages():
    cases = run.size([("MNIST, 10,000", 10), ("MNIST, 10,000", 100), ("CIFAR", 1000)], [("digits", 10)])
    by_case = [stage_scores(*case) for case in cases]
    rows = [[title, *(f"{100 * np.mean(scores[title]):.1f}" for scores in by_case)] for title in by_case[0]]
    run.table("stages", ["Stage", *(f"{name}; {n} labels" for name, n in cases)], rows)


@run.cell
def flagged(name, n_labels):
    model, X_test = fitted(name, n_labels, 0, outlier_rate=0.05), data(name)[2]
    rng, (height, width) = np.random.default_rng(0), X_test.shape[1:]
    side = 3 * height
    crops = natural_patches(300, side).reshape(300, height, 3, height, 3).mean(axis=(2, 4))[:, :, :width]
    blank = np.ones((300, height, width), np.float32) * rng.random((300, 1, 1), np.float32)
    samples = X_test, crops, rng.random(blank.shape, np.float32), blank
    return [model.predict_details(X).outlier.mean() for X in samples]


def outliers():
    cases = run.size([("MNIST", 100), ("Yale", 103)], [("MNIST", 30)])
    rows = [[name, *(f"{100 * share:.1f}" for share in flagged(name, n))] for name, n in cases]
    run.table("outliers", ["Pile", "Test set (false alarms)", "Photos", "Noise", "Blank frames"], rows)


@run.cell
def chosen_labels(how, seed):
    X, y, X_test, y_test = data("MNIST")
    rows = (
        suggest(X, 30, random_state=seed)
        if how == "suggested"
        else np.random.default_rng(seed).choice(len(X), 30, False)
    )
    return copy.copy(first_fit("MNIST", 30)).fit(X, only(y, rows)).score(X_test, y_test), len(set(y[rows]))


def suggestions():
    rows = []
    for how in "suggested", "random":
        accuracies, classes = np.transpose([chosen_labels(how, seed) for seed in SEEDS])
        rows.append([how, spread(accuracies, digits=2), f"{(classes == 10).sum()} of {len(classes)}"])
    run.table("suggestions", ["30 labels", "Accuracy", "Draws with all ten digits"], rows)


@run.cell
def second_round(name, n_labels, seed):
    """Accuracy from random labels, and after 20 more: suggested by that model, or random again."""
    X, y, X_test, y_test = data(name)
    model, labels = fitted(name, n_labels, seed), labels_for(name, n_labels, seed)
    rounds = (
        [],
        suggest(X, 20, model=model, y=labels, random_state=seed),
        np.random.default_rng(seed).choice(np.flatnonzero(labels < 0), 20, False),
    )
    taught = (only(y, np.r_[np.flatnonzero(labels >= 0), more].astype(int)) for more in rounds)
    return [model.set_params(warm_start=True).fit(X, labels).score(X_test, y_test) for labels in taught]


def second_rounds():
    cases = run.size([(name, counts[0]) for name, counts in LABEL_COUNTS.items()], [("wine", 3)])
    rows = [[*case, *map(spread, np.transpose([second_round(*case, seed) for seed in SEEDS[:5]]))] for case in cases]
    run.table("rounds", ["Data", "Labels", "Before", "20 suggested", "20 random"], rows)


if __name__ == "__main__":
    run.do(against_peers, full_mnist, outliers, suggestions, second_rounds, stages)
