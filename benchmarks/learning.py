"""Training beside the peers: dictionaries, RBM and SESM, and bootstrapping."""

from functools import partial

import numpy as np
from sklearn.linear_model import RidgeClassifierCV
from sklearn.neural_network import BernoulliRBM
from threadpoolctl import threadpool_limits

from benchmarks.measure import N_ATOMS, PROBLEMS, objective, race, signals, timed
from benchmarks.solver import with_spams
from experiments.datasets import draw, mnist, only, split, yale
from experiments.harness import Run, spread
from selftaught import RBM, SESM, BootstrappedSRC, DictionaryLearner, sparse_encode

run = Run("benchmarks.md", __doc__)


def dictionaries():
    import spams

    rows = []
    for name, n_atoms in N_ATOMS.items():
        (train, held_out), alpha, threads = signals(name), PROBLEMS[name]["alpha"], 2

        held_out = held_out[: run.size(5000, 50)]

        def score(D, X=held_out, alpha=alpha):
            return objective(X, D, sparse_encode(X, D, alpha=alpha), alpha)

        learner = DictionaryLearner(n_atoms, alpha, max_steps=2, n_jobs=threads, random_state=0).fit(train)
        options = {
            "K": n_atoms,
            "lambda1": alpha,
            "batchsize": 256,
            "iter": run.size(400, 2),
            "verbose": False,
        }
        their_time, D = timed(spams.trainDL, train.T, numThreads=threads, **options)
        target = score(D.T)
        for n_steps in run.size([50, 60, 70, 85, 100, 125, 150, 200, 400], [2]):
            our_time, _ = timed(learner.set_params(max_steps=n_steps).fit, train)
            if (reached := score(learner.components_)) <= target:
                break
        cells = f"{target:.5f} in {their_time:.1f} s", f"{reached:.5f} in {our_time:.1f} s ({n_steps} steps)"
        rows.append([name, *cells, f"{their_time / our_time:.1f}x"])
    run.table("dictionaries", ["Workload", "`spams.trainDL`", "`DictionaryLearner`", "Speed-up"], rows)


def machines():
    X, y = (part[: run.size(20_000, 300)] for part in mnist())
    X, (X_test, y_test) = X.reshape(-1, 784), mnist("t10k")
    brief, found = {"max_steps": run.size(None, 20)}, {}
    SESM(2, max_steps=1).fit(X)
    for seed in range(run.size(3, 1)):
        models = {
            "scikit-learn's `BernoulliRBM`": BernoulliRBM(
                200, learning_rate=0.05, batch_size=20, n_iter=10, random_state=seed
            ),
            "`RBM`": RBM(200, random_state=seed, **brief),
            "`SESM`, sparsity 0.2": SESM(200, 0.2, random_state=seed, **brief),
        }
        for name, model in models.items():
            with threadpool_limits(1):
                seconds, _ = timed(model.fit, X)
            rows = draw(y, len(y) // 2, seed)
            ridge = RidgeClassifierCV(np.logspace(-3, 3, 7)).fit(model.transform(X[rows]).astype(float), y[rows])
            found.setdefault(name, []).append(
                (seconds, 1 - ridge.score(model.transform(X_test.reshape(-1, 784)), y_test))
            )
    times = {name: np.array(results)[:, 0] for name, results in found.items()}
    peer = next(iter(times.values())).mean()
    rows = [
        [n, spread(times[n], 1), f"{times[n].mean() / peer:.2f}", spread(np.array(found[n])[:, 1], digits=2)]
        for n in found
    ]
    run.table("machines", ["Model", "Seconds", "Share of the peer's time", "Test error (%)"], rows)


def bootstrap():
    X, people = signals("faces")[0], yale()[1]
    y = people[split(people, 0.5, 0)[0]]
    X, y = X[y < run.size(38, 3)], y[y < run.size(38, 3)]
    fit = partial(BootstrappedSRC(None, n_jobs=2).fit, X, only(y, draw(y, run.size(103, 9), 0)))
    model = fit()
    joined = np.concatenate([np.zeros(model.n_given_), model.additions_.round])

    def same_rounds():
        for number in range(1, model.n_rounds_ + 1):
            atoms = model.atom_rows_[joined < number]
            with_spams(np.delete(X, atoms, axis=0), X[atoms], 2, alpha=model.alpha)

    (ours, _), (theirs, _) = race({"ours": fit, "theirs": same_rounds}, 1).values()
    row = [model.n_rounds_, f"{ours:.1f} s", f"{theirs:.1f} s", f"{theirs / ours:.1f}x"]
    run.table("bootstrap", ["Rounds", "Our whole fit", "The same coding by `spams.lasso`", "Speed-up"], [row])


run.do(dictionaries, machines, bootstrap)
