"""Each small kernel beside a slow, obvious twin."""

import numpy as np
import pytest
from numba import njit
from scipy import sparse
from scipy.linalg import block_diag
from sklearn.preprocessing import normalize

from selftaught import sparse_encode
from selftaught.graphs import neighbors
from selftaught.graphs.poisson import Diffusion
from selftaught.graphs.weights import find_groups, modularity, symmetric_graph
from selftaught.papers.sesm import adam_step
from selftaught.sparse.coding.atoms import collect_statistics, update_atoms
from selftaught.sparse.coding.correlations import MAX_FEATURES
from selftaught.sparse.coding.lasso import Lasso
from selftaught.sparse.coding.objective import Objective
from selftaught.sparse.kernels.lanes import load, store
from selftaught.sparse.kernels.ranking import descending, tag_of, tagged


def test_statistics_and_atom_update(rng):
    X, D = rng.standard_normal((200, 10)), normalize(rng.standard_normal((70, 10)))
    Z, found = sparse_encode(X, D, alpha=0.3), collect_statistics(Lasso(D, Objective(0.3)), X)
    np.testing.assert_allclose(found.code_products, Z.T @ Z, atol=1e-10)
    np.testing.assert_allclose(found.signal_products, Z.T @ X, atol=1e-10)
    np.testing.assert_allclose(found.objective, 0.5 * ((X - Z @ D) ** 2).sum() + 0.3 * np.abs(Z).sum())
    expected = D.copy()
    for j in range(70):
        atom = expected[j] + Z[:, j] @ (X - Z @ expected) / (Z[:, j] @ Z[:, j])
        expected[j] = atom / max(1, np.linalg.norm(atom))
    update_atoms(D, found.code_products, found.signal_products)
    np.testing.assert_allclose(D, expected, atol=1e-10)


def test_statistics_in_blocks_and_for_odd_widths(rng):
    X, D = rng.standard_normal((4500, 19)).astype(np.float32), normalize(rng.standard_normal((9, 19)))
    Z, found = sparse_encode(X, D, alpha=1).astype(float), collect_statistics(Lasso(D, Objective(1.0)), X)
    assert found.n_nonzeros == np.count_nonzero(Z)
    np.testing.assert_allclose(found.signal_products, Z.T @ X, atol=1e-4)
    worst = np.linalg.norm(X - Z @ D, axis=1).argmax()
    np.testing.assert_allclose(found.worst_residuals[0], (X - Z @ D)[worst], atol=1e-5)


def test_ranking_sorts_scores_and_keeps_their_tags(rng):
    @njit
    def rank(scores):
        store(scores, 0, descending(tagged(load(scores, 0), 48, 63)))
        return [tag_of(score, 63) for score in scores]

    for _ in range(50):
        scores = rng.permutation(np.geomspace(1e-20, 1e20, 16)).astype(np.float32)
        assert rank(scores.copy()) == (48 + np.argsort(-scores)).tolist()


@pytest.mark.parametrize("n_features", [1, 13, MAX_FEATURES + 1])
@pytest.mark.parametrize("n_rows", [1, 33, 150])
@pytest.mark.parametrize("share", [0.2, 1])
def test_each_signal_gets_its_own_correlations_though_some_need_none(rng, n_rows, n_features, share):
    X, D = rng.standard_normal((n_rows, n_features)), normalize(rng.standard_normal((70, n_features)))
    X[:, 1:] *= rng.random((n_rows, n_features - 1)) < share  # zeros may be skipped
    D *= 1 if n_features > 1 else np.arange(70)[:, None] == 0  # or all atoms tie
    is_coded, products = np.arange(n_rows) % 3 != 1, X @ D.T
    is_best = np.arange(70) == np.abs(products).argmax(axis=1, keepdims=True)
    Z = sparse_encode(X, D, algorithm="omp", n_nonzero_coefs=1, epsilon=np.where(is_coded, 0, 1e3))
    np.testing.assert_allclose(Z, products * is_best * is_coded[:, None], atol=1e-12)


def test_adam(rng):
    parameter, moments, expected, mean, square = np.zeros(5), np.zeros((2, 5)), 0, 0, 0
    for step, gradient in enumerate(rng.standard_normal((4, 5)), 1):
        adam_step(parameter, gradient, moments, 0.1, step)
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        expected -= 0.1 * mean / (1 - 0.9**step) / np.sqrt(square / (1 - 0.999**step))
    np.testing.assert_allclose(parameter, expected, atol=1e-5)


def test_poisson_solves_each_component_exactly(rng):
    parts = [np.triu(rng.random((n, n)), 1) for n in (60, 10, 10)]
    W = block_diag(*(part + part.T for part in parts))
    nodes, classes = np.r_[:22, 60], np.r_[:20, 0, 0, 5]  # more classes than lanes, and one with three labels
    diffusion = Diffusion(sparse.csr_array(W), find_groups(sparse.csr_array(W)))
    scores, present = diffusion.poisson(nodes, classes, 20)
    sources = np.zeros((60, 20))
    sources[:22] = (np.eye(20)[classes[:22]] - 1 / 20) / np.bincount(classes[:22])[classes[:22], None]
    degrees = W[:60].sum(axis=1)
    expected = np.linalg.pinv(np.diag(degrees) - W[:60, :60]) @ sources
    expected -= degrees @ expected / degrees.sum()
    np.testing.assert_allclose(scores[:60], expected, atol=0.01 * expected.max())
    assert present[diffusion.components[60]].nonzero()[0] == [5] and not present[diffusion.components[70]].any()
    step, values = W / W.sum(axis=1, keepdims=True), rng.random((80, 20))
    np.testing.assert_allclose(diffusion.average(values, 2), step @ step @ values, atol=1e-5)


@pytest.mark.parametrize("bridge", [1, 1e-3])
def test_poisson_through_groups_on_two_rings_and_many_small_parts(rng, bridge):
    nodes = np.arange(2400)
    ring = nodes // 600 * 600 + (nodes + 1) % 600
    neighbours = np.where(nodes < 1200, ring, nodes ^ 1)[:, None]
    graph = symmetric_graph(rng.uniform(0.2, 1, (2400, 1)), neighbours).tolil()
    graph[0, 600] = graph[600, 0] = bridge
    graph = sparse.csr_array(graph)
    groups = find_groups(graph)
    assert 1 < groups.max() <= 300 and groups[:1200].all() and not groups[1200:].any()
    labeled, classes = np.array([5, 300, 900, 1200, 1201]), np.array([0, 1, 2, 0, 1])
    scores, _ = Diffusion(graph, groups).poisson(labeled, classes, 3)
    W, sources = graph[:1200, :1200].toarray().astype(float), np.zeros((1200, 3))
    sources[labeled[:3]] = np.eye(3) - 1 / 3
    expected = np.linalg.solve(np.diag(W.sum(axis=1)) - W + np.outer(W.sum(axis=1), W.sum(axis=1)), sources)
    np.testing.assert_allclose(scores[:1200], expected, atol=0.002 * expected.max())
    assert scores[1200:1202].argmax(axis=1).tolist() == [0, 1]


def test_refinement_is_diffusing_and_rounding_in_turn(rng):
    graph = symmetric_graph(rng.uniform(0.1, 1, (200, 3)), (np.arange(200)[:, None] + [1, 2, 5]) % 200)
    start, nodes, classes = rng.integers(3, size=200), np.array([0, 70, 140]), np.arange(3)
    start[nodes] = classes
    step, expected = graph.toarray() / graph.sum(axis=1)[:, None], start.copy()
    for _ in range(6):
        expected[nodes] = classes
        expected = (step @ step @ step @ np.eye(3)[expected]).argmax(axis=1)
    expected[nodes] = classes
    assert (expected != start).mean() > 0.3
    np.testing.assert_array_equal(Diffusion(graph, find_groups(graph)).refine(start, nodes, 3), expected)


def test_modularity_of_two_separate_pairs():
    graph = sparse.csr_array(np.eye(4)[[1, 0, 3, 2]])
    assert modularity(graph, np.array([0, 0, 1, 1])) == (0.5, 0.5)
    assert modularity(graph, np.array([0, 1, 0, 1])) == (-0.5, 0.5)


def test_approximate_neighbours_are_nearly_the_exact_ones(rng):
    points = normalize(rng.standard_normal((12_000, 6)))
    cells = neighbors.find_cells(points, 0)
    found, squared = neighbors.NeighborSearch(points, cells).find(points[:200], 10, 2)
    assert cells is not None and (np.diff(squared) >= 0).all()
    assert (found == np.argsort(-points[:200] @ points.T, axis=1)[:, :10]).mean() > 0.98


@pytest.mark.parametrize("width", [3, 16, 37])
def test_a_search_in_cells_finds_the_best_points_of_the_nearest_cells(rng, width):
    points, queries, centres = (normalize(rng.standard_normal((n, width))) for n in (900, 300, 20))
    cells = neighbors.Cells(centres.astype(np.float32), 4)
    searched = np.argsort(-queries @ centres.T, axis=1)[:, :4]
    is_read = ((points @ centres.T).argmax(axis=1) == searched[..., None]).any(axis=1)
    expected = np.argsort(np.where(is_read, -queries @ points.T, np.inf), axis=1)[:, :7]
    for n_queries in 5, len(queries):  # a few go without the kernel
        found = neighbors.NeighborSearch(points, cells).find(queries[:n_queries], 7, 2)
        np.testing.assert_array_equal(found.rows, expected[:n_queries])


def test_cells_that_hold_too_few_points_repeat_the_nearest():
    points = normalize([[1, 0.1], [1, 0.2], [0, 1], [0.1, 1], [0.2, 1]])
    search = neighbors.NeighborSearch(points, neighbors.Cells(np.eye(2, dtype=np.float32), 1))
    assert search.find(points[:1], 4, 1).rows.tolist() == [[0, 0, 0, 1]]
    assert search.find(points[:0], 4, 1).rows.shape == (0, 4)


def test_cells_are_learned_among_points_that_are_all_alike():
    points = np.tile(np.float32([[0.6, 0.8], [0, 0]]), (6000, 1))
    assert np.isfinite(neighbors.find_cells(points, 0).centres).all()
