"""Beyond one process's memory: a capped process, a Dask cluster, and approximate neighbours."""

import resource
import tempfile
from contextlib import ExitStack
from functools import partial
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.measure import in_new_process, objective, race, signals, timed
from benchmarks.pipeline import command
from experiments.datasets import draw, mnist, only
from experiments.harness import Run, embed
from selftaught import DictionaryLearner, FewLabelClassifier, sparse_encode


def learn_and_encode(place, cap):
    resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))  # all private memory; a mapped file is not
    command("learn", place / "X.npy", "--components", 32, "--epochs", 1, "-o", place / "model.npz")
    command("encode", place / "model.npz", place / "X.npy", "-o", place / "codes.npy")


def capped():
    X, cap = mnist()[0][: run.size(None, 500)], 10**9
    with tempfile.TemporaryDirectory() as temporary:
        place, n_copies = Path(temporary), run.size(4 * cap // X.nbytes + 1, 1)
        file = np.lib.format.open_memmap(place / "X.npy", "w+", X.dtype, (n_copies * len(X), 28, 28))
        for copy in range(n_copies):
            file[copy * len(X) : (copy + 1) * len(X)] = np.roll(X, divmod(copy, 5), (1, 2))
        file.flush()
        in_new_process(learn_and_encode, place, cap)
        n_coded = np.load(place / "codes.npy").any(axis=1).sum()
    row = [
        f"{cap / 1e9:.1f} GB",
        f"{file.nbytes / 1e9:.1f} GB",
        f"{n_coded:,} of {len(file):,}",
    ]
    run.table("capped", ["Cap", "File", "Rows coded"], [row])


def cluster():
    import dask
    import dask.array as da
    from distributed import Client, LocalCluster

    train, held_out = (part[: run.size(None, 400)] for part in signals("digits"))
    learner = DictionaryLearner(run.size(512, 16), 0.05, random_state=0)
    D = learner.fit(train).components_
    expected = sparse_encode(train, D, alpha=0.05)

    def score(atoms):
        return objective(held_out, atoms, sparse_encode(held_out, atoms, alpha=0.05), 0.05)

    def in_threads(n_jobs):
        # Dense codes would cost whichever turn came first its fresh memory, and leave that to the next.
        return sparse_encode(train, D, alpha=0.05, sparse_output=True, n_jobs=n_jobs).shape

    def on(client, X, job):
        with client.as_current():
            return job(X)

    def encode(X):
        return sparse_encode(da.concatenate([X] * 4), D, alpha=0.05).sum().compute()

    def learn(X):
        return learner.set_params(max_steps=run.size(5, 1)).fit(X)

    with ExitStack() as stack:
        stack.enter_context(dask.config.set({"distributed.worker.profile.enabled": False}))
        places = {}
        for n_workers in 1, 2:
            workers = LocalCluster(n_workers=n_workers, threads_per_worker=1, dashboard_address="127.0.0.1:0")
            client = stack.enter_context(Client(stack.enter_context(workers)))
            pieces = client.scatter(np.split(train, 4), broadcast=True)
            X = da.concatenate([da.from_delayed(piece, (len(train) // 4, 196), float) for piece in pieces])
            codes = on(client, X, lambda X: sparse_encode(X, D, alpha=0.05).compute())
            assert np.array_equal(codes, expected)
            places[n_workers] = partial(on, client, X)
        jobs = {(n, job): partial(places[n], job) for job in (encode, learn) for n in places}
        found = race(jobs | {(n, in_threads): partial(in_threads, n) for n in places}, run.size(4, 1))
        atoms = places[2](learner.set_params(max_steps=run.size(None, 2)).fit).components_
    rows = [[n, *(f"{found[n, job][0]:.1f} s" for job in (encode, learn, in_threads)), ""] for n in places]
    rows[1][-1] = f"{score(atoms) / score(D) - 1:+.2%}"
    rows.append(
        ["Speed-up", *(f"{found[1, job][0] / found[2, job][0]:.2f}x" for job in (encode, learn, in_threads)), ""]
    )
    titles = [
        "Encoding 160,000",
        "5 learning steps",
        "No Dask: encoding 40,000 on threads",
        "Final objective, against local",
    ]
    run.table("cluster", ["Workers", *titles], rows)


def by_faiss(kind, X):
    import faiss

    index = faiss.index_factory(X.shape[1], kind, faiss.METRIC_INNER_PRODUCT)
    index.add(X)
    return index.search(X, 11)[1]


def by_faiss_cells(X):
    import faiss

    index = faiss.index_factory(X.shape[1], f"IVF{len(X) // 128},Flat", faiss.METRIC_INNER_PRODUCT)
    index.cp.niter, index.cp.max_points_per_centroid, index.nprobe = 6, 50, 16
    index.train(X)
    index.add(X)
    return index.search(X, 11)[1]


def by_ours(approximate, X):
    from selftaught.graphs import neighbors

    neighbors.MAX_EXACT = 0 if approximate else len(X)
    return neighbors.NeighborSearch(X, neighbors.find_cells(X, 0)).find(X, 11, 2).rows


def by_usearch(X):
    from usearch.index import Index

    index = Index(ndim=X.shape[1], metric="ip", dtype="f32")
    index.add(np.arange(len(X)), X, threads=2)
    return index.search(X, 11, threads=2).keys


def by_pynndescent(X):
    from pynndescent import NNDescent

    return NNDescent(X, n_neighbors=15, n_jobs=2).neighbor_graph[0][:, :11]


def neighbours():
    images, y = (part[: run.size(None, 2000)] for part in mnist())
    model = FewLabelClassifier("patches", graph="knn", random_state=0).fit(
        images[:4000], only(y[:4000], draw(y[:4000], 10, 0))
    )
    points, rows = embed(model, images), []
    libraries = {
        "Exact, by NumPy": (None, partial(by_ours, False)),
        "Cells (ours)": (None, partial(by_ours, True)),
        "Faiss, cells": ("faiss-cpu", by_faiss_cells),
        "Faiss, HNSW": ("faiss-cpu", partial(by_faiss, "HNSW16")),
        "USearch": ("usearch", by_usearch),
        "PyNNDescent": ("pynndescent", by_pynndescent),
    }
    sizes = run.size([10_000, 60_000], [2000])
    for title, (package, search) in list(libraries.items())[: run.size(None, 2)]:
        try:
            weight = sum(file.size or 0 for file in distribution(package).files) / 1e6 if package else 0
        except PackageNotFoundError:
            print(f"{package} is not installed")
            continue
        search(points[:2000])  # so that no time includes compiling, which depends on what is cached
        cells = []
        for n in sizes:
            with threadpool_limits(2):
                seconds, found = timed(search, points[:n])
            truth = np.argsort(-points[:300] @ points[:n].T, axis=1)[:, :11]
            recall = np.mean([np.isin(true, mine).mean() for true, mine in zip(truth, found)])
            cells.append(f"{seconds:.1f} s, {recall:.1%}")
        rows.append([title, *cells, f"{weight:.0f} MB"])
    run.table("neighbours", ["Library", *(f"{n:,} points" for n in sizes), "Installed"], rows)


if __name__ == "__main__":
    run = Run("benchmarks.md", __doc__)
    run.do(capped, cluster, neighbours)
