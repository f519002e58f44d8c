"""The engine's closed forms and gradients, against slow and obvious twins."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.linear_model import Ridge

from experiments import tasks
from experiments.fitting import TEXT_CONFIDENCE, TEXT_WEIGHTS, Problem
from selftaught.base.rows import unit_rows
from selftaught.model.base_learners import fit_base_learners
from selftaught.model.fitted import FITTED
from selftaught.model.index import Spread, build_index
from selftaught.model.linear import RIDGE, fit_ridge
from selftaught.model.meta_features import held_out_scores
from selftaught.model.propagation import NodeLabels, propagate
from selftaught.model.scorer import add_scorers
from selftaught.model.similarity import FALSE_ALARM_RATE, nearest_labels, novelty_threshold
from selftaught.model.weighting import held_out_loss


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
    for row, scores in enumerate(held_out_scores(points, spread, labels)):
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
    scorers, weights = fit_base_learners(propagate(index, labels)), rng.random(6)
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


def test_the_corrections_gradient(rng):
    arguments = rng.standard_normal((6, 20, 3)), rng.standard_normal(3), 0.2, rng.integers(3, size=20)
    at = rng.normal(0, 0.5, 6)
    slopes = approx_fprime(at, lambda values: held_out_loss(values, *arguments)[0])
    np.testing.assert_allclose(held_out_loss(at, *arguments)[1], slopes, atol=1e-4)


def test_the_gradient_by_which_the_constants_are_fitted(rng, monkeypatch):
    monkeypatch.setattr(tasks, "BUDGETS", [(3, True, 2), (3, False, 1)])
    problem = Problem(
        [
            draw._replace(scores=draw.scores.astype(float), log_counts=np.float64(draw.log_counts))
            for draw in tasks.draws(tasks.embedded("iris"))
        ]
    )
    at, direction, accuracies = *rng.normal(0, 0.2, (2, len(problem.entries))), np.zeros(3)
    above, below = (problem.loss(at + step * direction, accuracies)[0] for step in (1e-6, -1e-6))
    assert problem.loss(at, accuracies)[1] @ direction == pytest.approx((above - below) / 2e-6, rel=1e-4)
    fitted = {(level, name) for level, factors in FITTED.items() for name in factors}
    assert fitted == {*problem.entries, *TEXT_WEIGHTS, *TEXT_CONFIDENCE}
