"""The suite: fits the weighting's constants, and measures each set with constants that were fitted without it."""

import functools
import subprocess
import sys
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.preprocessing import scale

from experiments import tasks
from experiments.datasets import only
from experiments.fitting import Problem, refit_for_texts
from experiments.harness import ROOT, Run
from experiments.piles import IMAGES, TABLES, TEXTS, draw_labels, fit, path_of, pile, probe_features, suggested
from selftaught.base.threads import serial_blas
from selftaught.data.samples import ArraySamples
from selftaught.model import weighting
from selftaught.model.fitted import FITTED
from selftaught.model.linear import quiet_sklearn

run = Run("results/suite.md", __doc__)
SEEDS, BUDGETS = range(run.size(10, 1)), run.size([1, 3, 10], [3])
POOLS = run.size(tasks.POOLS, ("sms", "questions", "penguins", "wine", "moons"))
CLEAR_ACCURACY = 0.85


def among(names):
    return [name for name in names if name in POOLS]


def percent(values):
    return " / ".join(f"{100 * value:.1f}" for value in np.atleast_1d(values))


embedded = run.cell(tasks.embedded)


@run.cell
def draws(name):
    with serial_blas:
        return [draw for task in tasks.variants(embedded(name)) for draw in tasks.draws(task)]


@run.cell
def fitted_to_all():
    problem = Problem([draw for name in POOLS for draw in draws(name)])
    return problem.table(problem.fit(problem.start(), run.size([30, 60, 60, 30], [5])))


def fitted_without(family, others, shipped, rounds):
    """The loss has none of the family. It has several minima, so the fit starts in the one that users get."""
    problem = Problem(others)
    return family, problem.table(problem.fit(problem.values_in(shipped), rounds))


@run.cell
def left_out_tables():
    def job(family):
        others = [draw for name in POOLS if tasks.family(name) != family for draw in draws(name)]
        return delayed(fitted_without)(family, others, FITTED, run.size([35], [1]))

    return dict(Parallel(run.size(-1, 1))(map(job, among([*IMAGES, *TEXTS, *TABLES, "MNIST"]))))


@run.cell
def two_class_draws(name):
    with serial_blas:
        return [draw for task in tasks.two_class_variants(embedded(name)) for draw in tasks.draws(task)]


@run.cell
def final_table(left_out):
    shared = left_out_tables()[left_out] if left_out else fitted_to_all()
    names = [name for name in among(TEXTS) if name != left_out]
    text_draws = [draw for name in names for draw in draws(name) + two_class_draws(name)]
    return refit_for_texts(shared, text_draws, run.size(15, 1))


def constants():
    exact = final_table(None)
    table = {level: {name: round(value, 2) + 0 for name, value in exact[level].items()} for level in exact}
    print(table)
    FITTED.update(table)  # for the parts that follow
    if not run.quick:
        file = ROOT / "src/selftaught/model/fitted.py"
        title = '"""The constants of `weighting`, from a fit by `python -m experiments.suite constants`."""'
        file.write_text(f"{title}\n\nFITTED = {table!r}\n")
        subprocess.run([sys.executable, "-m", "ruff", "format", "--quiet", file], check=True)


@contextmanager
def leaving_out(name):
    has_text = name in (*TEXTS, *TABLES)
    with patch.object(weighting, "FITTED", final_table(name) if has_text else left_out_tables()[name]):
        yield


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
        ours, learned = (fit(samples, only(y, labeled), features) for features in ("auto", "learned"))
    accuracy, balanced = scores(y, labeled, ours.transduction_)
    return {
        "ours": accuracy,
        "balanced": balanced,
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
        accuracy_table("images", among(IMAGES), COLUMNS)


def texts():
    accuracy_table("texts", among(TEXTS), COLUMNS | {"tf-idf": "TF-IDF, logistic"})


@run.cell
def on_table(name, seed):
    samples, y = pile(name)
    labeled = tasks.labeled_rows(y, 30 // (y.max() + 1), False, seed)
    frame = pd.read_csv(path_of(name)).drop(columns=["label", "name", "ticket", "cabin"], errors="ignore")
    frame = pd.get_dummies(frame).astype(float)
    X = scale(frame.fillna(frame.median()))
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
    with leaving_out(name):
        return [
            np.mean([scores(y, rows, fit(samples, only(y, rows), "auto").transduction_)[0] for rows in choices])
            for choices in ([suggested(samples, 30, seed) for seed in SEEDS[:2]], at_random)
        ]


def suggestions():
    rows = [[name, *map(percent, thirty_labels(name))] for name in among(IMAGES)]
    run.table("suggestions", ["Set", "Suggested", "Random"], rows)


if __name__ == "__main__":
    run.do(constants, images, texts, tables, uneven, unknown, suggestions)
