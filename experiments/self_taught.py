"""Ziegler's figures 1 and 2, and the paper's open questions on self-taught learning."""

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import spearmanr
from sklearn.datasets import load_breast_cancer
from sklearn.decomposition import PCA
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from experiments.datasets import draw, font_characters, mnist, natural_patches, only, split
from experiments.harness import Run, spread
from selftaught import SESM, DictionaryLearner, SelfTaughtClassifier, compatibility, plot

run = Run("results/self-taught.md", __doc__)
SEEDS, N_SOURCE, FEW = range(run.size(5, 1)), run.size(30_000, 600), run.size(100, 5)
X, y = mnist(side=14)
X_test, y_test = (part[: run.size(None, 200)] for part in mnist("t10k", 14))
X, y, other_digits = X[:30_000], y[:30_000], X[30_000:][:N_SOURCE]

PAPER = {  # linear, Gaussian, at 100, 500 and 1,000 labels a class; then compatibility
    "pixels": ([87.5, 90.39, 90.69], [88.32, 95.69, 96.82], ""),
    "natural images": ([88.64, 92.84, 93.56], [90.59, 94.98, 96.03], 0.868),
    "font characters": ([85.15, 90.91, 91.9], [83.52, 92.69, 94.09], 0.845),
    "MNIST": ([88.57, 93.51, 94.35], [88.31, 94.86, 95.79], 0.995),
}


def unlabeled(source):
    if source == "natural images":
        return natural_patches(N_SOURCE, 14)
    if source == "font characters":
        return font_characters(N_SOURCE).reshape(-1, 14, 2, 14, 2).mean(axis=(2, 4))
    if source == "MNIST":
        return other_digits
    # A number is the share of pixel positions that trade places, the same way in every digit.
    rng, order = np.random.default_rng(0), np.arange(196)
    moved = rng.permutation(196)[: round(196 * source)]
    order[moved] = np.roll(moved, 1)
    return other_digits.reshape(-1, 196)[:, order].reshape(-1, 14, 14)


@run.cell
def encoder(source, method):
    if source == "pixels":
        return FunctionTransformer().fit(X[:2].reshape(2, -1))
    common = {"n_components": run.size(512, 32), "random_state": 0, "max_steps": run.size(None, 5)}
    models = {
        "dictionary": DictionaryLearner(alpha=0.05, normalize="samples", **common),
        "SESM": SESM(sparsity=0.05, **common),
        "PCA": PCA(50, random_state=0),
    }
    return models[method].fit(unlabeled(source).reshape(-1, 196))


@run.cell
def accuracy(source, method, classifier, per_class, rectify, seed):
    rows = draw(y, 10 * per_class, seed)
    model = SelfTaughtClassifier(encoder(source, method), classifier, rectify=rectify, random_state=seed)
    return model.fit(X[rows], y[rows]).score(X_test, y_test)


def scores(source, method="dictionary", classifier="linear", per_class=FEW, rectify=None):
    return np.array([accuracy(source, method, classifier, per_class, rectify, seed) for seed in SEEDS])


@run.cell
def fit_of(source, method):
    return compatibility(encoder(source, method), X_test)


def main_table():
    sizes = run.size([100, 500, 1000], [5])
    for place, classifier in enumerate(["linear", "rbf"]):
        rows = []
        for source, paper in PAPER.items():
            cells = [
                f"{spread(scores(source, 'dictionary', classifier, n))} ({p})" for n, p in zip(sizes, paper[place])
            ]
            rows.append([source, *cells])
        run.table(classifier, ["Source", *(f"{n} a class" for n in sizes)], rows)
    rows = [[source, f"{fit_of(source, 'dictionary'):.3f}", PAPER[source][2]] for source in list(PAPER)[1:]]
    run.table("compatibility", ["Source", "Compatibility", "Paper"], rows)
    run.picture(
        "natural-atoms",
        plot.atoms(encoder("natural images", "dictionary").components_[:96].reshape(-1, 14, 14)),
    )


def mappings():
    cases = {
        "dictionary": {},
        "dictionary, `rectify=False`": {"rectify": False},
        "dictionary, sparse-coding kernel": {"classifier": "sparse-kernel"},
        "PCA, 50 components": {"method": "PCA"},
        "SESM": {"method": "SESM"},
    }
    rows = [
        [name]
        + [
            f"{spread(scores(source, **options))} ({fit_of(source, options.get('method', 'dictionary')):.2f})"
            for source in ("MNIST", "natural images")
        ]
        for name, options in cases.items()
    ]
    run.table("mappings", ["Mapping", "From MNIST", "From natural images"], rows)


def sweep():
    shares = run.size([0.1, 0.2, 0.35, 0.5, 0.75, 1.0], [0.5, 1.0])
    sources = ["MNIST", *shares]
    fits, gains = [fit_of(s, "dictionary") for s in sources], [scores(s) - scores("pixels") for s in sources]
    means = 100 * np.mean(gains, axis=1)
    rows = [[f"{share:.0%}", f"{fit:.3f}", spread(gain)] for share, fit, gain in zip([0, *shares], fits, gains)]
    rows.append(["Rank correlation", "", f"{spearmanr(fits, means).statistic:.2f}"])
    run.table("sweep", ["Pixels moved", "Compatibility", "Gain over pixels"], rows)
    figure = Figure((5.5, 4), layout="constrained")
    axes = figure.subplots()
    axes.errorbar(fits, means, 100 * np.std(gains, axis=1), marker="o", label="MNIST, more and more scrambled")
    for source, marker in ("natural images", "s"), ("font characters", "^"):
        axes.plot(
            fit_of(source, "dictionary"),
            100 * (scores(source) - scores("pixels")).mean(),
            marker,
            label=source,
        )
    axes.axhline(0, color="grey", linewidth=1)
    axes.set(xlabel="Compatibility", ylabel="Gain over pixels (points)")
    axes.legend()
    run.picture("compatibility-sweep", figure)


@run.cell
def tumours(source, seed):
    table, diagnosis = load_breast_cancer(return_X_y=True)
    pool, test = split(diagnosis, 0.3, seed)
    features, fit = StandardScaler(), np.nan
    if source != "no codes":
        rng = np.random.default_rng(seed)
        learned_from = table[pool] if source == "the pile" else rng.permuted(table[pool], axis=0)
        features = DictionaryLearner(60, 0.05, normalize="columns", random_state=seed).fit(learned_from)
        fit = compatibility(features, table[test])
    labels = only(diagnosis[pool], draw(diagnosis[pool], 20, seed))
    return SelfTaughtClassifier(features, random_state=seed).fit(table[pool], labels).score(
        table[test], diagnosis[test]
    ), fit


def table_data():
    rows = []
    for source in "no codes", "the pile", "the pile, each column shuffled":
        accuracies, fits = np.transpose([tumours(source, seed) for seed in SEEDS])
        rows.append([source, spread(accuracies), "" if np.isnan(fits[0]) else f"{fits.mean():.3f}"])
    run.table("tumours", ["Codes learned from", "Accuracy", "Compatibility"], rows)


run.do(main_table, sweep, mappings, table_data)
