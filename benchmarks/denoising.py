"""The denoising recipe of docs/recipes.md, beside the very same function with SPAMS learning and coding."""

import time
from types import FunctionType, SimpleNamespace

import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from benchmarks.measure import race
from experiments.datasets import folder
from experiments.harness import Run
from experiments.recipes import follow, psnr
from selftaught import DictionaryLearner, sparse_encode

SIGMA = 25


class Ours:
    def __init__(self, threads):
        self.threads = threads

    def learn(self, X, n_atoms, **settings):
        return DictionaryLearner(n_atoms, n_jobs=self.threads, **settings).fit(X).components_

    def code(self, X, atoms, **settings):
        return sparse_encode(X, atoms, n_jobs=self.threads, **settings)


class Spams(Ours):
    def learn(self, X, n_atoms, alpha, batch_size, max_steps, **_):
        import spams

        batches = {"batchsize": batch_size, "iter": max_steps}
        return spams.trainDL(X.T, K=n_atoms, lambda1=alpha, numThreads=self.threads, verbose=False, **batches).T

    def code(self, X, atoms, epsilon, **_):
        import spams

        return spams.omp(X.T, atoms.T, eps=epsilon**2, numThreads=self.threads).T


def denoise_with(library, denoise, noisy):
    """The recipe's image when `library` does its two jobs, and the seconds that each job took."""
    seconds = {}

    def clocked(job, *arguments, **settings):
        start = time.perf_counter()
        result = getattr(library, job)(*arguments, **settings)
        seconds[job] = time.perf_counter() - start
        return result

    def learner(n_atoms, **settings):
        return SimpleNamespace(fit=lambda X: SimpleNamespace(components_=clocked("learn", X, n_atoms, **settings)))

    def coder(X, atoms, **settings):
        return clocked("code", X, atoms, **settings)

    names = denoise.__globals__ | {"DictionaryLearner": learner, "sparse_encode": coder}
    return FunctionType(denoise.__code__, names, argdefs=denoise.__defaults__)(noisy, SIGMA), seconds


def image_contest(number, threads):
    """For each library: the PSNR, and the seconds to learn, to code and in all."""
    clean = np.asarray(Image.open(folder() / "set12" / f"{number:02}.png").convert("L"), float)
    noisy = clean + np.random.default_rng(number).normal(0, SIGMA, clean.shape)
    libraries = {"selftaught": Ours(threads), "SPAMS": Spams(threads)}
    with threadpool_limits(threads):
        found = race({name: lambda one=one: denoise_with(one, denoise, noisy) for name, one in libraries.items()}, 1)
    return {
        name: (psnr(image, clean), seconds["learn"], seconds["code"], whole)
        for name, (whole, (image, seconds)) in found.items()
    }


def set12():
    rows = []
    for threads in run.size([1, 2], [1]):
        images = [contests(number, threads) for number in range(1, run.size(13, 2))]
        means = {name: np.mean([image[name] for image in images], axis=0) for name in images[0]}
        for name, (decibels, *seconds) in means.items():
            share = seconds[-1] / means["SPAMS"][-1]
            rows.append([threads, name, f"{decibels:.2f}", *(f"{part:.2f}" for part in seconds), f"{share:.2f}"])
    header = ["Threads", "Library", "PSNR (dB)", "Learning (s)", "Coding (s)", "Whole (s)", "Share of SPAMS's time"]
    run.table("denoising", header, rows)


if __name__ == "__main__":
    run = Run("benchmarks.md", __doc__)
    denoise, contests = follow("Denoising").denoise, run.cell(image_contest)
    run.do(set12)
