"""Greedy and masked coding beside SPAMS."""

from functools import partial

import numpy as np
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from benchmarks.measure import PROBLEMS, learn_atoms, race, signals
from experiments.harness import Run
from selftaught import sparse_encode

N_SIGNALS = {"digits": 2500, "patches": 10_000}
FORMS = {
    "OMP, 10 atoms": {"algorithm": "omp", "n_nonzero_coefs": 10},
    "OMP, epsilon 0.3": {"algorithm": "omp", "epsilon": 0.3},
    "Lasso, half known": {},
}


def with_spams(X, D, threads, mask=None, n_nonzero_coefs=None, epsilon=0.0, alpha=None, **_):
    import spams

    if mask is not None:
        return spams.lassoMask(X.T, D.T, mask.T, lambda1=alpha, numThreads=threads).T
    return spams.omp(X.T, D.T, L=n_nonzero_coefs or X.shape[1], eps=epsilon**2, numThreads=threads).T


def cost(X, D, Z, mask=True, alpha=None, epsilon=None, **_):
    """The mean of what a form lowers: the lasso's objective, the squared residual, or the atoms within a bound."""
    X, D, Z = X.astype(float), D.astype(float), Z.toarray().astype(float)
    errors = np.linalg.norm(mask * (X - Z @ D), axis=1)
    if alpha is not None:
        return np.mean(0.5 * errors**2 + alpha * np.abs(Z).sum(axis=1))
    if epsilon is None:
        return np.mean(errors**2)
    return np.count_nonzero(Z) / len(Z) if errors.max() <= 1.01 * epsilon else np.inf


def form_contest(form, name, dtype, threads):
    """Our microseconds a signal, SPAMS's time over ours, and its cost's relative excess over ours."""
    X, D = signals(name)[1][: run.size(N_SIGNALS[name], 50)].astype(dtype), normalize(atoms(name)).astype(dtype)
    ours = theirs = FORMS[form]
    if not ours:
        mask, alpha = np.random.default_rng(0).random(X.shape) < 0.5, PROBLEMS[name]["alpha"]
        theirs = {"mask": mask, "alpha": alpha}
        ours = {"mask": mask, "alpha": alpha * mask.mean(axis=1)}  # as SPAMS scales it
    sparse_encode(X[:1], D, **{key: value[:1] if np.ndim(value) else value for key, value in ours.items()})
    contenders = {
        "selftaught": partial(sparse_encode, X, D, sparse_output=True, n_jobs=threads, **ours),
        "SPAMS": partial(with_spams, X, D, threads, **theirs),
    }
    with threadpool_limits(threads):
        (our_time, our_codes), (their_time, their_codes) = race(contenders, run.size(5, 1)).values()
    excess = cost(X, D, their_codes, **ours) / cost(X, D, our_codes, **ours) - 1
    return 1e6 * our_time / len(X), their_time / our_time, excess


def forms():
    rows, columns = [], [(dtype, threads) for dtype in ("float64", "float32") for threads in run.size([1, 2], [1])]
    for form in FORMS:
        for name in N_SIGNALS:
            found = [contests(form, name, *column) for column in columns]
            cells = [
                f"{ratio:.1f}x" + (f" ({excess:+.0e})" if abs(excess) > 1e-4 else "") for _, ratio, excess in found
            ]
            rows.append([form, name, f"{found[0][0]:.1f}, {found[len(found) // 2][0]:.1f}", *cells])
    titles = [f"{dtype}, {'one thread' if threads == 1 else 'two'}" for dtype, threads in columns]
    run.table("forms", ["Form", "Workload", "Our µs a signal", *titles], rows)


def workload_atoms(name):
    return learn_atoms(name, max_steps=run.size(None, 2))


if __name__ == "__main__":
    run = Run("benchmarks.md", __doc__)
    atoms, contests = run.cell(workload_atoms), run.cell(form_contest)
    run.do(forms)
