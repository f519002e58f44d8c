"""Timing, peak memory, and the workloads that several benchmarks share."""

import functools
import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from sklearn.preprocessing import normalize

from experiments.datasets import mnist, natural_patches, split, yale
from selftaught import DictionaryLearner

PROBLEMS = {
    "digits": {"alpha": 0.05},
    "patches": {"alpha": 0.15},
    "faces": {"alpha": 0.0015},
    "faces, bounded": {"epsilon": 0.05},
}
N_ATOMS = {"digits": 512, "patches": 256}


@functools.cache
def signals(name):
    """Unit-length training and held-out signals."""
    if name == "digits":
        X = mnist(side=14)[0].reshape(-1, 196)
    elif name == "patches":
        X = natural_patches(61_000, 8).reshape(-1, 64)
        X = (X - X.mean(axis=1, keepdims=True))[np.ptp(X, axis=1) > 0][:60_000]
    else:
        faces, people, _ = yale()
        X = faces.reshape(len(faces), -1) @ np.random.default_rng(0).standard_normal((faces[0].size, 504))
        return tuple(normalize(X[rows]) for rows in split(people, 0.5, 0))
    return tuple(np.split(normalize(X.astype(float)), [40_000]))


def learn_atoms(name, max_steps):
    """A workload's dictionary. That of faces is the training faces themselves."""
    train = signals(name.partition(",")[0])[0]
    if name not in N_ATOMS:
        return train
    return (
        DictionaryLearner(N_ATOMS[name], max_steps=max_steps, random_state=0, **PROBLEMS[name]).fit(train).components_
    )


def objective(X, D, Z, alpha=None, epsilon=None):
    """The one judge of every solver: the mean objective, or infinity if a bound is broken."""
    X, D, Z = (np.asarray(array, float) for array in (X, D, Z))
    errors, l1 = np.linalg.norm(X - Z @ D, axis=1), np.abs(Z).sum(axis=1)
    if epsilon is None:
        return np.mean(0.5 * errors**2 + alpha * l1)
    return l1.mean() if errors.max() <= 1.01 * epsilon else np.inf


def timed(function, *arguments, **options):
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def race(contenders, n_rounds):
    """Each contender's best time and its result. They take turns, so that a slow spell hits all alike."""
    found = {name: timed(function) for name, function in contenders.items()}
    for _ in range(n_rounds - 1):
        for name, function in contenders.items():
            seconds = timed(function)[0]  # later results are let go, or each turn would need fresh memory
            found[name] = min(seconds, found[name][0]), found[name][1]
    return found


def in_new_process(function, *arguments):
    """The function's result, and its process's peak memory in GB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, function, *arguments).result()


def _with_peak(function, *arguments):
    result = function(*arguments)
    if sys.platform == "darwin":
        return result, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e9
    with open("/proc/self/status") as status:  # noqa: PTH123 (on Linux, ru_maxrss is inherited from the parent)
        return result, next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) * 1024 / 1e9
