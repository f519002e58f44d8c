"""`sparse_encode` beside SPAMS, scikit-learn, celer and SPORCO, and how it scales."""

import os
import subprocess
import sys
import tempfile
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial

import numpy as np
from matplotlib.figure import Figure
from sklearn import decomposition
from threadpoolctl import threadpool_limits

from benchmarks.measure import PROBLEMS, in_new_process, learn_atoms, objective, race, signals, timed
from experiments.harness import Run
from selftaught import sparse_encode
from selftaught.sparse.kernels.lanes import HAS_AVX512

N_SIGNALS = {"digits": 5000, "patches": 20_000, "faces": 256, "faces, bounded": 64}
N_FOR_SLOW_PEERS = {"digits": 100, "patches": 300, "faces": 6}


def with_spams(X, D, threads, alpha=None, epsilon=None, cholesky=False):
    import spams

    problem = {"mode": 2, "lambda1": alpha} if epsilon is None else {"mode": 1, "lambda1": epsilon**2}
    return spams.lasso(X.T, D=D.T, numThreads=threads, cholesky=bool(cholesky), **problem).T  # left sparse, as it comes


def with_sklearn(algorithm, X, D, threads, alpha):
    return decomposition.sparse_encode(X, D, algorithm=algorithm, alpha=alpha, max_iter=20_000)


def with_celer(X, D, threads, alpha):
    from celer import Lasso

    model = Lasso(alpha / X.shape[1], fit_intercept=False, tol=1e-6 if X.itemsize == 8 else 1e-4)
    return np.array([model.fit(D.T, x).coef_.copy() for x in X])


def with_sporco(X, D, threads, alpha):
    from sporco.admm.bpdn import BPDN

    options = BPDN.Options({"MaxMainIter": 2000, "RelStopTol": 1e-4 if X.itemsize == 8 else 1e-3})
    return BPDN(D.T, X.T, alpha, options).solve().T


SLOW_PEERS = {
    "scikit-learn LARS": partial(with_sklearn, "lasso_lars"),
    "scikit-learn CD": partial(with_sklearn, "lasso_cd"),
    "celer": with_celer,
    "SPORCO": with_sporco,
}
PEERS = ["SPAMS", *SLOW_PEERS]


def workload(name, dtype=float):
    held_out = signals(name.partition(",")[0])[1]
    return held_out[: run.size(N_SIGNALS[name], 8)].astype(dtype), np.ascontiguousarray(atoms(name), dtype)


def workload_atoms(name):
    return learn_atoms(name, max_steps=run.size(None, 2))


def time_spams(X, D, **settings):
    with threadpool_limits(1):
        with_spams(X[:1], D, 1, **settings)  # loads the library
        return timed(with_spams, X, D, 1, **settings)[0]


def faster_factorisation(name, dtype):
    """SPAMS's better setting of `cholesky`. Each is tried in a process of its own, since one may crash."""
    seconds = {}
    for cholesky in False, True:
        trial = partial(time_spams, *workload(name, dtype), cholesky=cholesky, **PROBLEMS[name])
        try:
            seconds[cholesky], _ = in_new_process(trial)
        except BrokenProcessPool:
            print(f"SPAMS crashed on {name} in {dtype} with {cholesky=}")
    return min(seconds, key=seconds.get)


def contest(name, dtype, threads, with_slow_peers=True):
    """Microseconds a signal, and the objective's relative excess over ours, for each solver."""
    (X, D), problem = workload(name, dtype), PROBLEMS[name]
    cholesky = False if run.quick else factorisations(name, dtype)
    with threadpool_limits(threads), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        sparse_encode(X[:2], D, **problem)
        spams = partial(with_spams, X, D, threads, cholesky=cholesky, **problem)
        found = race(
            {"selftaught": partial(sparse_encode, X, D, n_jobs=threads, **problem), "SPAMS": spams},
            run.size(5, 1),
        )
        found["SPAMS"] = found["SPAMS"][0], found["SPAMS"][1].toarray()
        if with_slow_peers and name in N_FOR_SLOW_PEERS:
            few = X[: run.size(N_FOR_SLOW_PEERS[name], 2)]
            found |= race({peer: partial(solve, few, D, threads, **problem) for peer, solve in SLOW_PEERS.items()}, 1)
    scored = {}
    for solver, (seconds, Z) in found.items():
        theirs, ours = (objective(X[: len(Z)], D, codes[: len(Z)], **problem) for codes in (Z, found["selftaught"][1]))
        scored[solver] = 1e6 * seconds / len(Z), theirs / ours - 1
    return scored


def ratio_cell(their_time, excess, our_time, tolerance):
    ratio = their_time / our_time
    text = f"{ratio:.1f}x" if ratio < 100 else f"{ratio:,.0f}x"
    return f"{text} ({excess:+.0e})" if abs(excess) > tolerance else text


def peers():
    rows = []
    for name in PROBLEMS:
        for dtype, tolerance in ("float64", 1e-6), ("float32", 1e-4):
            for threads in run.size([1, 2], [1]):
                found = contests(name, dtype, threads)
                ours = found["selftaught"][0]
                cells = [ratio_cell(*found[peer], ours, tolerance) if peer in found else "" for peer in PEERS]
                rows.append([name, dtype, threads, f"{ours:,.1f}", *cells])
    run.table("solvers", ["Workload", "Type", "Threads", "Our µs a signal", *PEERS], rows)

    figure = Figure((10, 2.6), layout="constrained")
    for axes, name in zip(figure.subplots(1, 3, sharey=True), PROBLEMS):
        found = contests(name, "float64", 1)
        ratios = [time / found["selftaught"][0] for time, _ in found.values()]
        bars = axes.barh(list(found), ratios, color=["C3"] + ["C0"] * 5, log=True)
        axes.bar_label(bars, [f"{ratio:,.0f}x" for ratio in ratios], padding=2)
        axes.set(title=name, xlim=(0.5, 8 * max(ratios)), xlabel="Time, relative to selftaught")
    axes.invert_yaxis()
    run.picture("solvers", figure)


def avx2():
    """For a processor that has no AVX-512, so that neither side can use it."""
    if HAS_AVX512 and not run.quick:
        return
    rows = []
    for name in PROBLEMS:
        found = [contests(name, dtype, 1, False) for dtype in ("float64", "float32")]
        cells = (ratio_cell(*one["SPAMS"], one["selftaught"][0], limit) for one, limit in zip(found, (1e-6, 1e-4)))
        rows.append([name, *cells])
    run.table("avx2", ["Workload", "float64", "float32"], rows)


def profile():
    rows = []
    for name, problem in PROBLEMS.items():
        X, D = workload(name)
        with threadpool_limits(1):
            found = race(
                {
                    "all": partial(sparse_encode, X, D, n_jobs=1, **problem),
                    "set-up": partial(sparse_encode, 0 * X[:1], D, n_jobs=1, **problem),
                    "product": partial(np.matmul, X, D.T),
                },
                5,
            )
        whole, setup, product = (seconds for seconds, _ in found.values())
        n_nonzeros = np.count_nonzero(found["all"][1]) / len(X)
        rows.append([name, f"{n_nonzeros:.0f}", f"{setup / whole:.0%}", f"{whole / product:.1f}x"])
    run.table("profile", ["Workload", "Non-zeros", "Share of the Gram matrix", "Whole, over `X @ D.T`"], rows)


def many_atoms(n_atoms):
    rng = np.random.default_rng(0)
    D, X = rng.standard_normal((n_atoms, 256)) / 16, rng.standard_normal((256, 256)) / 16
    sparse_encode(X[:1], D, alpha=0.15)
    return timed(sparse_encode, X, D, alpha=0.15)[0] / len(X)


def scaling():
    D, X = atoms("digits"), np.tile(signals("digits")[1], (5, 1))[: run.size(100_000, 1000)]
    encode, tenth = partial(sparse_encode, dictionary=D, alpha=0.05), X[: len(X) // 10]
    found = race({n: partial(encode, X[: len(X) // 5], n_jobs=n) for n in (1, 2)}, 7)
    same = "the same codes" if np.array_equal(found[1][1], found[2][1]) else "DIFFERENT codes"
    rows = [["Two threads over one", f"{found[1][0] / found[2][0]:.2f}x, {same}"]]

    bounded = partial(sparse_encode, *workload("faces, bounded"), **PROBLEMS["faces, bounded"])
    found = race({n: partial(bounded, n_jobs=n) for n in (1, 2)}, run.size(7, 1))
    rows.append(["The same on faces, bounded", f"{found[1][0] / found[2][0]:.2f}x"])

    square = np.ones((400, 400))
    with threadpool_limits(1), ThreadPoolExecutor(1) as one, ThreadPoolExecutor(2) as two:
        found = race(
            {
                pool: lambda pool=pool: sum(pool.map(lambda _: (square @ square).size, range(100)))
                for pool in (one, two)
            },
            7,
        )
    rows.append(
        [
            "The same for independent matrix products: this machine's ceiling",
            f"{found[one][0] / found[two][0]:.2f}x",
        ]
    )

    found = race({"tenth": lambda: encode(tenth).shape, "all": lambda: encode(X).shape}, 3)
    rows.append(["Time for ten times the signals", f"{found['all'][0] / found['tenth'][0]:.1f}x"])
    for part in tenth, X:
        tracemalloc.start()
        output = encode(part).nbytes
        rows.append(
            [
                f"Memory beyond input and output, {len(part):,} signals",
                f"{(tracemalloc.get_traced_memory()[1] - output) / 1e6:.0f} MB",
            ]
        )
        tracemalloc.stop()
    seconds, peak = in_new_process(many_atoms, run.size(20_000, 5000))
    rows.append(["20,000 atoms of 256 dimensions", f"{1000 * seconds:.1f} ms a signal, {peak:.2f} GB in all"])

    first_call = (
        "import time, numpy; from selftaught import sparse_encode; start = time.time();"
        "sparse_encode([[1.0]], [[1.0]], alpha=0.1); print(time.time() - start)"
    )
    with tempfile.TemporaryDirectory() as cache:
        for title in run.size(["The first call ever, which compiles", "The first call of a later process"], []):
            seconds = subprocess.check_output(
                [sys.executable, "-c", first_call], env=os.environ | {"NUMBA_CACHE_DIR": cache}
            )
            rows.append([title, f"{float(seconds):.1f} s"])
    run.table("scaling", ["Measure", "Result"], rows)


if __name__ == "__main__":
    run = Run("benchmarks.md", __doc__)
    atoms, contests = run.cell(workload_atoms), run.cell(contest)
    factorisations = run.cell(faster_factorisation)
    run.do(peers, avx2, profile, scaling)
