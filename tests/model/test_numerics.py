"""The engine's closed forms and gradients, against slow and obvious twins."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel

from experiments import fitting, tasks
from selftaught.base.labels import numbered
from selftaught.base.rows import stable_order, unit_rows
from selftaught.data.predictions import Predictions
from selftaught.model import kernel
from selftaught.model.base_learners import BASE_LEARNERS, fit_base_learners
from selftaught.model.fitted import FITTED
from selftaught.model.forest import fit_forest
from selftaught.model.index import Placement, Spread, build_index
from selftaught.model.linear import RIDGE, fit_ridge
from selftaught.model.meta_features import held_out_scores
from selftaught.model.propagation import NodeLabels, propagate
from selftaught.model.scorer import add_scorers
from selftaught.model.similarity import FALSE_ALARM_RATE, nearest_labels, novelty_threshold
from selftaught.views.axes import lift


@pytest.fixture(scope="module")
def index(digits):
    index, nodes = build_index(unit_rows(digits.X - digits.X.mean(axis=0)), "knn", seed=0, n_jobs=1)
    return index, NodeLabels(nodes[:30], digits.y[:30], 10)


@pytest.mark.parametrize("n_rows", [12, 60])
def test_ridge_matches_scikit_learns(rng, n_rows):
    X, classes = rng.standard_normal((n_rows, 20)), np.minimum(np.arange(n_rows) % 4, 2)
    shares = 1 / (3 * np.bincount(classes)[classes])
    penalty = RIDGE * shares @ ((X - shares @ X) ** 2).sum(axis=1) / n_rows
    twin = Ridge(penalty).fit(X, np.eye(3)[classes] - 1 / 3, shares)
    np.testing.assert_allclose(fit_ridge(X, classes).scores(X), twin.predict(X), atol=1e-10)


@pytest.mark.parametrize("n_rows", [12, 60])
def test_held_out_scores_are_those_of_leaving_each_out(rng, n_rows):
    points, labels = rng.standard_normal((100, 20)), NodeLabels(np.arange(n_rows), np.arange(n_rows) % 3, 3)
    spread = Spread.of(points)
    standard = (points[:n_rows] - spread.mean) / np.sqrt(spread.variance)
    design, targets = np.column_stack([standard, np.full(n_rows, n_rows**-0.5)]), np.eye(3)[labels.classes] - 1 / 3
    for row, scores in enumerate(held_out_scores(points[labels.nodes], spread, labels)):
        twin = Ridge(RIDGE, fit_intercept=False).fit(np.delete(design, row, 0), np.delete(targets, row, 0))
        np.testing.assert_allclose(scores, twin.predict(design[[row]])[0], atol=1e-9)


def test_a_warm_start_reaches_the_same_potentials(index):
    index, labels = index
    fewer = NodeLabels(labels.nodes[:10], labels.classes[:10], 10)
    start, cold = (index.diffusion.poisson(*some)[0] for some in (fewer, labels))
    warm = index.diffusion.poisson(*labels, start)[0]
    assert np.linalg.norm(warm - cold) < 0.03 * np.linalg.norm(cold) < np.linalg.norm(start - cold)


def test_the_sum_of_scorers_scores_as_they_do_together(index, rng):
    index, labels = index
    wanted = [not one.needs_columns for one in BASE_LEARNERS.values()]
    scorers, weights = fit_base_learners(propagate(index, labels), wanted), rng.random(len(wanted))
    placed = index.attach(unit_rows(rng.standard_normal((5, 64))), n_jobs=1)
    apart = sum(weight * scorer.scores(placed) for weight, scorer in zip(weights, scorers, strict=True))
    np.testing.assert_allclose(add_scorers(scorers, weights).scores(placed), apart, atol=1e-5)
    np.testing.assert_allclose(
        placed.smoothed, (placed.points + placed.votes @ (index.points + index.votes @ index.points)) / 3
    )


def test_the_novelty_threshold_holds_its_false_alarm_rate(rng):
    def false_alarms():
        places = unit_rows(rng.standard_normal((600, 8)))
        threshold = novelty_threshold(places[:100], np.arange(100) % 4)
        return np.mean(nearest_labels([places[100:]], np.ones(1), places[:100])[1] > threshold)

    assert np.mean([false_alarms() for _ in range(40)]) == pytest.approx(FALSE_ALARM_RATE, abs=0.015)


def at(points):
    return Placement(points, None, None, None)


def test_kernel_ridge_and_its_held_out_scores_match_scikit_learns(rng):
    points, classes = unit_rows(rng.standard_normal((40, 5))), np.arange(30) % 3
    among, targets = 1 + rbf_kernel(points, points[:30], gamma=1 / (2 * 0.8)), np.eye(3)[classes] - 1 / 3

    def twin(seen, asked):
        model = KernelRidge(kernel.RIDGE, kernel="precomputed").fit(among[np.ix_(seen, seen)], targets[seen])
        return model.predict(among[np.ix_(asked, seen)])

    scorer, held_out = kernel.fit_kernel_ridge(points[:30], classes, 0.8)
    np.testing.assert_allclose(scorer.scores(at(points[30:])), twin(range(30), range(30, 40)), atol=0.01)
    np.testing.assert_allclose(held_out(), [twin(np.delete(range(30), row), [row])[0] for row in range(30)], atol=0.02)


def test_labels_beyond_the_kernels_centres_still_teach_it(rng, monkeypatch):
    monkeypatch.setattr(kernel, "MAX_CENTRES", 20)
    points = unit_rows(rng.standard_normal((2000, 6)))
    classes = (points[:, 0] > 0).astype(int)
    few, many = (kernel.fit_kernel_ridge(points[:n], classes[:n], 1.0)[0] for n in (20, 1000))
    errors = [np.mean(one.scores(at(points[1000:])).argmax(axis=1) != classes[1000:]) for one in (few, many)]
    assert len(many.centres) == 20 and errors[1] < errors[0] / 2


def test_a_forest_scores_as_a_walk_down_each_tree_does(rng):
    X, classes = rng.standard_normal((60, 4)), np.arange(50) % 3
    forest, _ = fit_forest(lift(X[:50], 2.0), classes)

    def walk(row, columns, thresholds, leaves):
        node = 0
        while node < len(columns):
            node = 2 * node + (2 if row[columns[node]] / 2 > thresholds[node] else 1)
        return leaves[node - len(columns)]

    twin = [np.mean([walk(row, *tree) for tree in zip(*forest)], axis=0) for row in X[50:]]
    np.testing.assert_allclose(forest.scores(at(lift(X[50:], 2.0))), twin, atol=1e-6)


def test_a_forests_held_out_scores_know_nothing_of_random_labels(rng):
    points, classes = lift(rng.standard_normal((200, 6)), 1.0), rng.integers(2, size=200)
    forest, held_out = fit_forest(points, classes)
    assert np.mean(held_out.argmax(axis=1) == classes) < 0.6
    assert np.mean(forest.scores(at(points)).argmax(axis=1) == classes) > 0.85


@pytest.fixture(scope="module")
def draws():
    return list(tasks.draws(tasks.embedded("iris")))


def test_the_gradient_by_which_the_base_learners_factors_are_fitted(draws, rng):
    blend = fitting.Blend.of(draws[0]._replace(scores=np.float64(draws[0].scores)), FITTED)
    factors = rng.normal(0, 0.2, len(BASE_LEARNERS) * len(fitting.LEARNER_TERMS))
    slopes = approx_fprime(factors, lambda values: blend.loss(values, 3.0)[0])
    np.testing.assert_allclose(blend.loss(factors, 3.0)[1], slopes, atol=1e-5)


def test_the_constants_do_not_depend_on_the_start_and_are_all_that_is_shipped(draws, rng):
    start = rng.normal(0, 0.5, len(BASE_LEARNERS) * len(fitting.LEARNER_TERMS))
    neutral, other = fitting.fit_constants(draws), fitting.fit_constants(draws, start)
    assert {level: set(own) for level, own in neutral.items()} == {level: set(own) for level, own in FITTED.items()}
    for level, factors in neutral.items():
        assert other[level] == pytest.approx(factors, abs=0.1)


@pytest.mark.parametrize("dtype", [float, np.uint64])
def test_the_quick_stable_order_is_numpys(rng, dtype):
    values = rng.integers(40, size=500).astype(dtype)
    for some in (
        values,
        values[:1],
        values[:0],
        np.where(values == 3, np.nan, values),
        rng.permutation(99).astype(dtype),
    ):
        np.testing.assert_array_equal(stable_order(some), np.argsort(some, kind="stable"))


def test_labels_are_numbered_as_by_a_sort_though_one_is_rare(rng):
    labels = rng.choice(["b", "d", "c"], 5000).astype(object)
    labels[[1, 4003]] = "a", "longer"
    names, numbers = numbered(labels)
    assert names == ["a", "b", "c", "d", "longer"] and np.array_equal(np.array(names)[numbers], labels)


def test_confidence_is_shown_as_python_rounds_it(rng):
    shares = np.concatenate([(np.arange(10_000) + 0.5) / 10_000, rng.random(1000)])
    predictions = Predictions._make([shares] * len(Predictions._fields))
    assert predictions.shown_confidence.tolist() == [round(share, 4) for share in shares.tolist()]
