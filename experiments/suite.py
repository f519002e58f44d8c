"""The suite: fits the weighting's constants, and measures each set with constants that were fitted without it."""

import functools
import subprocess
import sys
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from experiments import tasks
from experiments.datasets import only
from experiments.fitting import LEARNER_TERMS, fit_constants
from experiments.harness import ROOT, Run
from experiments.piles import IDLE, IMAGES, TABLES, TEXTS, draw_labels, fit, path_of, pile, probe_features, suggested
from selftaught.base.threads import serial_blas
from selftaught.data.samples import ArraySamples
from selftaught.model import selection, weighting
from selftaught.model.base_learners import BASE_LEARNERS
from selftaught.model.linear import quiet_sklearn

run = Run("results/suite.md", __doc__)
SEEDS, BUDGETS = range(run.size(10, 1)), run.size([1, 3, 10], [3])
POOLS = run.size(tasks.POOLS, ("sms", "questions", "penguins", "wine", "moons"))
CLEAR_ACCURACY, MANY_LABELS = 0.85, 300
WITHOUT_RESERVE = ("eurosat", "malaria", "kuzushiji")  # some draws would screen SigLIP, at five minutes a set
MORE_TABLES = ("breast cancer", "breast cancer, idle columns", "rules", "speech, words", "speech, speakers")


def among(names):
    return [name for name in names if name in POOLS]


def percent(values):
    return " / ".join(f"{100 * value:.1f}" for value in np.atleast_1d(values))


@run.cell
def draws(name):
    with serial_blas:
        return [draw for task in tasks.variants(tasks.embedded(name)) for draw in tasks.draws(task)]


@run.cell
def fitted_without(family):
    """Nothing of the family, and nothing of the shipped constants, goes into it."""
    with serial_blas:
        return fit_constants([draw for name in POOLS if tasks.family(name) != family for draw in draws(name)])


def constants():
    table = fitted_without(None)
    print(table)
    if not run.quick:
        file = ROOT / "src/selftaught/model/fitted.py"
        title = '"""The constants of `weighting` and `calibration`, from `python -m experiments.suite constants`."""'
        file.write_text(f"{title}\n\nFITTED = {table!r}\n")
        subprocess.run([sys.executable, "-m", "ruff", "format", "--quiet", file], check=True)


def starts():
    """The one regression that is not convex, from random factors: how far each fit ends from the shipped one."""
    everything, shipped = [draw for name in POOLS for draw in draws(name)], fitted_without(None)
    for seed in range(run.size(3, 1)):
        start = np.random.default_rng(seed).normal(0, 0.5, len(BASE_LEARNERS) * len(LEARNER_TERMS))
        table = fit_constants(everything, start)
        print(f"{max(abs(table[level][name] - own[name]) for level, own in shipped.items() for name in own):.2f}")


def leaving_out(name):
    return patch.object(weighting, "FITTED", fitted_without(tasks.family(name)))


def scores(y, labeled, guesses):
    """Accuracy and balanced accuracy on the other rows."""
    truth, guesses = np.delete(y, labeled), np.delete(guesses, labeled)
    with quiet_sklearn:
        return np.mean(truth == guesses), balanced_accuracy_score(truth, guesses)


def peer(model, X, y, labeled):
    with quiet_sklearn:
        return scores(y, labeled, model.fit(X[labeled], y[labeled]).predict(X))


@functools.lru_cache(maxsize=1)
def peers_features(name):
    tf_idf = TfidfVectorizer().fit_transform(pd.read_csv(path_of(name)).text) if name in TEXTS else None
    return probe_features(name), tf_idf


@run.cell
def measured(name, per_class, seed):
    (samples, y), (probe, tf_idf) = pile(name), peers_features(name)
    labeled = draw_labels(y, per_class, seed)
    with leaving_out(name):
        ours, learned = (
            fit(samples, only(y, labeled), features, name not in WITHOUT_RESERVE) for features in ("auto", "learned")
        )
    accuracy, balanced = scores(y, labeled, ours.transduction_)
    return {
        "ours": accuracy,
        "balanced": balanced,
        "reserve": "siglip" in ours.pool_.choice.views,
        "overconfidence": np.delete(ours.pool_details_.confidence, labeled).mean() - accuracy,
        "learned": scores(y, labeled, learned.transduction_)[0],
        "probe": peer(LogisticRegression(C=100), probe, y, labeled)[0],
        "tf-idf": np.nan if tf_idf is None else peer(LogisticRegression(C=100), tf_idf, y, labeled)[0],
    }


def means(name, what):
    return np.array([np.mean([measured(name, n, seed)[what] for seed in SEEDS]) for n in BUDGETS])


def accuracy_table(title, names, columns):
    by_set = np.array([[means(name, what) for what in columns] for name in names])
    rows = [
        [name, *map(percent, figures)] for name, figures in zip([*names, "**Mean**"], [*by_set, by_set.mean(axis=0)])
    ]
    run.table(title, ["Set", *columns.values()], rows)


COLUMNS = {"ours": "selftaught", "probe": "The probe", "learned": "No network", "balanced": "Balanced accuracy"}
COLUMNS |= {"overconfidence": "Confidence less accuracy"}


def images():
    if among(IMAGES):
        accuracy_table("images", among(IMAGES), COLUMNS | {"reserve": "Draws that use SigLIP"})


@run.cell
def as_if_large(name, per_class, seed):
    """The accuracy, and whether DINOv2 went on to 224 pixels."""
    samples, y = pile(name)
    labeled = draw_labels(y, per_class, seed)
    with leaving_out(name), patch.object(selection, "SMALL_POOL", 0):
        model = fit(samples, only(y, labeled), "auto", name not in WITHOUT_RESERVE)
    is_refined = any("dinov2" in one.features.split() for one in model.pool_.choice.candidates)
    return scores(y, labeled, model.transduction_)[0], is_refined


def resolution():
    """What it costs a large pile that DINOv2 first looks at 140 pixels, and at 224 only if the pile is hard."""
    if not (names := among(IMAGES)):
        return
    found = [np.mean([[as_if_large(name, n, seed) for n in BUDGETS] for seed in SEEDS], axis=0).T for name in names]
    figures = np.array([[own - means(name, "ours"), refined] for name, (own, refined) in zip(names, found)])
    rows = [[name, *map(percent, own)] for name, own in zip([*names, "**Mean**"], [*figures, figures.mean(axis=0)])]
    run.table("resolution", ["Set", "Change in accuracy", "Draws that go on to 224 pixels"], rows)


def texts():
    accuracy_table("texts", among(TEXTS), COLUMNS | {"tf-idf": "TF-IDF, logistic"})


def peers_columns(name):
    if name not in TABLES:
        return scale(tasks.other_pool(name)[0].astype(float))
    frame = pd.read_csv(path_of(name)).drop(columns=["label", "name", "ticket", "cabin"], errors="ignore")
    frame = pd.get_dummies(frame).astype(float)
    return scale(frame.fillna(frame.median()))


@run.cell
def on_table(name, seed):
    (samples, y), X = pile(name), peers_columns(name)
    labeled = tasks.random_rows(y, 30, seed)
    shipped = fit(samples, only(y, labeled), "learned")
    with leaving_out(name):
        left_out = fit(samples, only(y, labeled), "learned")
    ours = [scores(y, labeled, model.transduction_)[0] for model in (left_out, shipped)]
    peers = LogisticRegression(), RandomForestClassifier(random_state=0)
    return ours + [peer(model, X, y, labeled)[0] for model in peers]


def tables():
    seeds = range(2 * len(SEEDS))
    rows = [[name, *map(percent, np.mean([on_table(name, seed) for seed in seeds], axis=0))] for name in among(TABLES)]
    run.table("tables", ["Table", "selftaught", "As shipped", "Logistic regression", "Random forest"], rows)


@run.cell
def beside_idle_columns(name, per_class, seed):
    samples, y = pile(name + IDLE)
    labeled = draw_labels(y, per_class, seed)
    with leaving_out(name):
        return scores(y, labeled, fit(samples, only(y, labeled), "auto").transduction_)[0]


def idle():
    def beside(name):
        return [np.mean([beside_idle_columns(name, n, seed) for seed in SEEDS]) for n in BUDGETS]

    rows = [[name, percent(means(name, "ours")), percent(beside(name))] for name in among(("banking", "sms"))]
    run.table("idle", ["Set", "The texts alone", "With the idle columns"], rows)


def many_rows(y, seed):
    return tasks.random_rows(y, min(MANY_LABELS, 2 * len(y) // 3), seed)


@run.cell
def with_many(name, seed):
    """Accuracy, and confidence less accuracy."""
    samples, y = tasks.samples_of(name)
    labeled = many_rows(y, seed)
    with leaving_out(name):
        features = "auto" if name in (*IMAGES, *TEXTS) else "learned"
        model = fit(samples, only(y, labeled), features, name not in WITHOUT_RESERVE)
    accuracy = scores(y, labeled, model.transduction_)[0]
    return accuracy, np.delete(model.pool_details_.confidence, labeled).mean() - accuracy


@run.cell
def peers_with_many(name, seed):
    y, X = tasks.samples_of(name)[1], peers_features(name)[0] if name in (*IMAGES, *TEXTS) else peers_columns(name)
    spread = X.var(axis=0).sum()
    models = (
        GridSearchCV(LogisticRegression(max_iter=300), {"C": np.array([1, 10, 100, 1000]) / spread}, cv=3),
        GridSearchCV(SVC(), {"C": [1, 10, 100], "gamma": np.array([0.25, 1]) / spread}, cv=3),
        HistGradientBoostingClassifier(min_samples_leaf=5, max_bins=32, max_features=0.3, random_state=0),
    )
    return [peer(model, X, y, many_rows(y, seed))[0] for model in models]


def many():
    names, seeds = among((*IMAGES, *TEXTS, *TABLES, *MORE_TABLES)), SEEDS[:1]
    ours, peers = (
        np.array([np.mean([cell(name, seed) for seed in seeds], axis=0) for name in names])
        for cell in (with_many, peers_with_many)
    )
    figures = np.column_stack([ours[:, 0], peers, ours[:, 0] - peers.max(axis=1), ours[:, 1]])
    rows = [[name, *map(percent, own)] for name, own in zip([*names, "**Mean**"], [*figures, figures.mean(axis=0)])]
    header = ["Set", "selftaught", "Tuned probe", "RBF SVM", "Boosted trees", "Lead", "Confidence less accuracy"]
    run.table("many", header, rows)


@run.cell
def fifty_to_one(per_class):
    X, digits = tasks.other_pool("MNIST, 3 and 8")
    samples, y, by_seed = ArraySamples(X), (digits == 8).astype(int), []
    for seed in SEEDS:
        labeled = draw_labels(y, per_class, seed)
        with leaving_out("MNIST"):
            models = [
                fit(samples, only(y, labeled), "learned", **settings)
                for settings in ({}, {"class_prior": np.bincount(y)}, {"method": "linear"})
            ]
        by_seed.append([scores(y, labeled, model.transduction_) for model in models])
    return np.mean(by_seed, axis=0)


def uneven():
    rows = [[n, *map(percent, fifty_to_one(n))] for n in run.size(BUDGETS, [])]
    run.table("uneven", ["Labels a class", "selftaught", "With the true `class_prior`", "The labels alone"], rows)


@run.cell
def with_a_class_unlabeled(name, seed):
    samples, y = pile(name)
    is_unknown, labeled = y == seed % (y.max() + 1), draw_labels(y, 3, seed)
    labeled = labeled[~is_unknown[labeled]]
    with leaving_out(name):
        model = fit(samples, only(y, labeled), "auto")
        asked = suggested(samples, 5, seed, model, only(y, labeled) >= 0)
    novel, novelty, unknown = (
        np.delete(part, labeled) for part in (model.pool_details_.novel, model.pool_details_.novelty, is_unknown)
    )
    return roc_auc_score(unknown, novelty), novel[unknown].mean(), novel[~unknown].mean(), is_unknown[asked].any()


def unknown():
    names = [name for name in among(IMAGES) if pile(name)[1].max() > 1 and means(name, "ours")[1] > CLEAR_ACCURACY]
    rows = [[name, *map(percent, np.mean([with_a_class_unlabeled(name, s) for s in SEEDS], axis=0))] for name in names]
    run.table("unknown", ["Set", "AUROC", "Its samples flagged", "Others flagged", "Found by 5 suggestions"], rows)


@run.cell
def thirty_labels(name):
    samples, y = pile(name)
    at_random = [np.random.default_rng(seed).choice(len(y), 30, replace=False) for seed in SEEDS]
    return [
        np.mean([scores(y, rows, fit(samples, only(y, rows), "auto").transduction_)[0] for rows in choices])
        for choices in ([suggested(samples, 30, seed) for seed in SEEDS[:2]], at_random)
    ]


def suggestions():
    rows = [[name, *map(percent, thirty_labels(name))] for name in among(IMAGES)]
    run.table("suggestions", ["Set", "Suggested", "Random"], rows)


if __name__ == "__main__":
    run.do(constants, starts, images, resolution, texts, tables, idle, many, uneven, unknown, suggestions)
