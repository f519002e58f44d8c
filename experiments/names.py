"""What the classes' names are worth: alone, beside a few labels, and where many samples fit none."""

import functools

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.sparse.linalg import spsolve
from scipy.special import softmax

from experiments.harness import Run
from experiments.opening import named_items_of, opened
from experiments.piles import LANGUAGES, draw_labels
from selftaught.base.rows import unit_rows
from selftaught.model import naming
from selftaught.sorter.training import Trainer

run = Run("results/names.md", __doc__)
PICTURES = run.size(("imagenette", "trashnet", "CIFAR", "eurosat"), ())
TEXTS = run.size(("banking", "news", *LANGUAGES), ("news",))
POOR_NAMES = run.size(("questions", "sms"), ())  # such as "ABBR" and "ham"
N_DRAWS = run.size(3, 1)
REST, REST_SHARE = "none of these", 0.4
PRIOR_SPREAD = 3.0
ZLAP_NEIGHBORS, ZLAP_POWER, ZLAP_ALPHA = 5, 5.0, 0.3


def zlap(samples, names):
    """Stojnić, Kalantidis and Tolias 2024: label propagation from the names, over a graph of samples and names."""
    n, n_names = len(samples), len(names)
    among, across = samples @ samples.T - 2 * np.eye(n), samples @ names.T
    graph = np.zeros((n + n_names, n + n_names))
    for cosines, start, power in (among, 0, 1), (across, n, ZLAP_POWER):
        nearest = np.argsort(-cosines, axis=1)[:, :ZLAP_NEIGHBORS]
        weights = np.maximum(np.take_along_axis(cosines, nearest, axis=1), 0) ** power
        np.put_along_axis(graph[:n], start + nearest, weights, axis=1)
    graph += graph.T
    scale = 1 / np.sqrt(np.maximum(graph.sum(axis=1), 1e-30))
    laplacian = sparse.csc_array(np.eye(len(graph)) - ZLAP_ALPHA * scale[:, None] * graph * scale)
    return spsolve(laplacian, np.eye(len(graph))[:, n:])[:n]


def items_of(name):
    if name != REST:
        return named_items_of(name)[: run.size(None, 400)]
    items = named_items_of("banking")
    n_rest = round(REST_SHARE * len(items))
    return items[n_rest:] + [(text, REST) for text, _ in named_items_of("news")[:n_rest]]


@functools.cache
def by_names_alone(name):
    """The accuracies and our confidence; and what the spreading started from."""
    items = items_of(name)
    classes, y = np.unique([label for _, label in items], return_inverse=True)
    with opened("banking" if name == REST else name, items, classes=classes.tolist(), has_reserve=True) as (sorter, _):
        records, trainer = sorter.predictions(), sorter.learner.trainer
        words = trainer.namer.words
        vectors = words.of_names(classes.tolist())
        samples = unit_rows(words.view.unfitted(words.samples).extraction().run(words.samples, None)[:, 0])
    guesses = (samples @ vectors.T).argmax(axis=1), zlap(samples, vectors).argmax(axis=1)
    accuracies = [np.mean(guess == y) for guess in guesses]
    accuracies.append(np.mean([record["label"] for record in records] == classes[y]))
    return [*accuracies, np.mean([record["confidence"] for record in records])], (trainer.pool, samples @ vectors.T, y)


def percentages(values):
    return [f"{100 * value:.1f}" for value in values]


def table_by_kind(table, header, figures_of, *more):
    rows = []
    for title, names in ("Images", PICTURES), ("Texts", TEXTS):
        figures = [figures_of(name) for name in names]
        rows += [[name, *percentages(own)] for name, own in zip(names, figures)]
        rows += [[f"**{title}**", *percentages(np.mean(figures, axis=0))]] if names else []
    run.table(table, header, rows + [[name, *percentages(figures_of(name))] for name in more])


def alone():
    header = ["Set", "Zero-shot", "ZLaP", "selftaught", "Its confidence"]
    table_by_kind("alone", header, lambda name: by_names_alone(name)[0], *POOR_NAMES, REST)


@run.cell
def votes(name, per_class, seed):
    """The labels' own scores and smoothing, the pool, and the targets; and the cosines to each kind of names."""
    items = items_of(name)
    classes, y = np.unique([label for _, label in items], return_inverse=True)
    targets = np.where(np.isin(np.arange(len(y)), draw_labels(y, per_class, seed)), y, -1)
    rng = np.random.default_rng(seed)
    nonsense = ["".join(rng.choice(list("bdfgklmnprstvz"), 3) + rng.choice(list("aeiou"), 3)) for _ in classes]
    kinds = classes.tolist(), nonsense, np.roll(classes, rng.integers(1, len(classes))).tolist()
    with opened(name, items, has_reserve=True) as (sorter, _):
        trainer = Trainer(sorter.dataset, sorter.settings, None, None)
        model = trainer.fit({row: f"{y[row]:02}" for row in np.flatnonzero(targets >= 0).tolist()})[0]
        cosines = [trainer.namer.words.cosines(trainer.namer.words.of_names(names)) for names in kinds]
    pool = trainer.pool._replace(choice=trainer.pool.choice._replace(views={}))
    return model.ensemble_.scores(pool.own(np.arange(len(y)))), model.ensemble_.smoothing, pool, targets, y, cosines


@functools.cache
def tasks(name, per_class):
    found = []
    for seed in range(N_DRAWS):
        by_labels, smoothing, pool, targets, y, cosines = votes(name, per_class, seed)
        by_names = [naming.spread_names(pool, one, False).scores for one in cosines]
        by_names = [(scores, naming.try_names(pool, by_labels, scores, targets)) for scores in by_names]
        found.append((by_labels, smoothing, by_names, targets, y))
    return found


def joined(by_labels, smoothing, by_names, trial, weights=naming.WEIGHING):
    """The probabilities that `naming.with_names` leads to."""
    share = trial.share(weights)
    scores = np.tensordot(naming.vote_factors(by_labels, by_names, share), [by_labels, by_names], 1)
    smoothing = (1 - share) * smoothing + share * naming.SMOOTHING
    return (1 - smoothing) * softmax(scores, axis=1) + smoothing / scores.shape[1]


def with_labels():
    def figures(name, per_class):
        accuracies = []
        for by_labels, smoothing, by_names, targets, y in tasks(name, per_class):
            scores = by_labels, *(joined(by_labels, smoothing, *one) for one in by_names)
            accuracies.append([np.mean((one.argmax(axis=1) == y)[targets < 0]) for one in scores])
        return np.mean(accuracies, axis=0)

    for per_class in 1, 3:
        header = ["Set", "No names", "True names", "Nonsense", "Shuffled"]
        table_by_kind(f"labels{per_class}", header, functools.partial(figures, per_class=per_class), *POOR_NAMES)


def log_loss(probabilities, y):
    return -np.log(probabilities[np.arange(len(y)), y]).mean()


def least(loss, record, start):
    options = {"maxiter": run.size(30, 1), "eps": 1e-3}
    return record(*minimize(loss, np.full(len(record._fields), start), options=options).x.round(2).tolist())


def spreading():
    """`SPREADING` in `model/naming.py`, for the least mean log loss, from a neutral start."""

    def of_spreading(values):
        losses = []
        for pool, cosines, y in (by_names_alone(name)[1] for name in (*PICTURES, *TEXTS)):
            chances = softmax(naming.spread_scores(pool, cosines, False, naming.Spreading(*values)), axis=1)
            losses.append(log_loss((1 - naming.SMOOTHING) * chances + naming.SMOOTHING / chances.shape[1], y))
        return np.mean(losses)

    print("SPREADING =", least(of_spreading, naming.Spreading, 0.7))


def weighing():
    """`WEIGHING`, in the same way, with true names and 1, 3 and 10 labels a class.

    Each task counts as one observation, beside a normal prior. Without that the vote turns all or nothing.
    """

    def mean_loss(values):
        return np.square(values).sum() / (2 * PRIOR_SPREAD**2 * len(all_tasks)) + np.mean(
            [
                log_loss(joined(by_labels, smoothing, *by_names[0], values)[targets < 0], y[targets < 0])
                for by_labels, smoothing, by_names, targets, y in all_tasks
            ]
        )

    sets = [(name, per_class) for name in (*PICTURES, *TEXTS, *POOR_NAMES) for per_class in run.size((1, 3, 10), (1,))]
    all_tasks = [task for name, per_class in sets for task in tasks(name, per_class)]
    print("WEIGHING =", least(mean_loss, naming.Weighing, 0.0))


if __name__ == "__main__":
    run.do(alone, with_labels, spreading, weighing)
