"""Figure 1 of Ranzato, Boureau and LeCun, panels A to H."""

import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import linear_sum_assignment
from scipy.stats import spearmanr
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.linear_model import RidgeClassifierCV
from sklearn.metrics.cluster import contingency_matrix
from sklearn.neural_network import BernoulliRBM

from experiments.datasets import draw, mnist, natural_patches
from experiments.harness import Run, spread
from selftaught import RBM, SESM, Stack, plot, rate_distortion

run = Run("results/sesm.md", __doc__)
SEEDS, PER_CLASS, UNITS = range(run.size(10, 2)), run.size([10, 100, 1000], [3, 10, 20]), run.size(200, 20)
X, y = (part[: run.size(20_000, 400)] for part in mnist())
X_test, y_test = (part[: run.size(None, 200)] for part in mnist("t10k"))
X, X_test = X.reshape(-1, 784), X_test.reshape(-1, 784)

BRIEF = {"max_steps": run.size(None, 30)}
SWEEP = {f"SESM {s}": SESM(UNITS, s, random_state=0, **BRIEF) for s in (1, 0.5, 0.2, 0.1, 0.05)}
MODELS = {
    "PCA": PCA(UNITS, random_state=0),
    "RBM, CD-1": RBM(UNITS, persistent=False, random_state=0, **BRIEF),
    "RBM, persistent": RBM(UNITS, random_state=0, **BRIEF),
    **SWEEP,
    "SESM, soft": SESM(UNITS, 0.08, scale=3, filter_penalty=0, random_state=0, **BRIEF),
    "scikit-learn's RBM": BernoulliRBM(UNITS, learning_rate=0.05, batch_size=20, n_iter=10, random_state=0),
}
DECODING = list(MODELS)[:-1]


@run.cell
def trained(name):
    return MODELS[name].fit(X)


@run.cell
def coding(name, bins):
    return tuple(rate_distortion(trained(name), X_test, bins))


@run.cell
def errors(name):
    """Training and test error, `(n_sizes, n_seeds, 2)`, of a ridge classifier tuned by leave-one-out."""
    codes, test = (part if name == "pixels" else trained(name).transform(part) for part in (X, X_test))

    def one(rows):
        model = RidgeClassifierCV(np.logspace(-3, 3, 7)).fit(codes[rows].astype(float), y[rows])
        return 1 - model.score(codes[rows], y[rows]), 1 - model.score(test, y_test)

    return np.array([[one(draw(y, 10 * n, seed)) for seed in SEEDS] for n in PER_CLASS])


def codes():
    rows = []
    for name in ["pixels", *MODELS]:
        measured = ["{:.3f} / {:.2f}".format(*coding(name, bins)) if name in DECODING else "" for bins in (5, 256)]
        dead = len(trained(name).dead_units_) if "SESM" in name else ""
        rows.append([name, *measured, *(spread(test) for test in errors(name)[:, :, 1]), dead])
    header = [
        "Code",
        "RMSE / bits, 5 bins",
        "RMSE / bits, 256 bins",
        *(f"Error, {n} a class" for n in PER_CLASS),
    ]
    run.table("codes", [*header, "Dead units"], rows)

    products = {name: np.prod(coding(name, 256)) for name in DECODING}
    final = {name: errors(name)[-1, :, 1].mean() for name in DECODING}
    agreement = f"{spearmanr(list(products.values()), list(final.values())).statistic:.2f}"
    winners = [min(scores, key=scores.get) for scores in (products, final)]
    run.table("trade", ["Least RMSE times entropy", "Least error", "Rank correlation"], [[*winners, agreement]])


def panels():
    groups = {name: [name] for name in DECODING if name not in SWEEP} | {"SESM, sparsity 1 to 0.05": list(SWEEP)}
    figure = Figure((11, 6.5), layout="constrained")
    for measure, row in enumerate(figure.subplots(2, 3, sharey="col")):
        for size, axes in enumerate(row):
            for colour, (title, names) in enumerate(groups.items()):
                places, percents = (
                    [coding(n, 256)[measure] for n in names],
                    100 * np.array([errors(n)[size] for n in names]),
                )
                for part, style in enumerate([{"ls": ":", "mfc": "white"}, {"label": title}]):
                    axes.errorbar(
                        places,
                        percents[..., part].mean(1),
                        percents[..., part].std(1),
                        c=f"C{colour}",
                        marker="o",
                        **style,
                    )
            axes.axhline(100 * errors("pixels")[size, :, 1].mean(), color="grey", label="pixels")
            axes.set(title=f"({'AB'[measure]}) {PER_CLASS[size]} labels a class", ylabel="Error (%)")
            axes.set_xlabel(["RMSE", "Entropy (bits a pixel)"][measure])
    figure.legend(
        *axes.get_legend_handles_labels(),
        loc="outside lower center",
        ncols=6,
        title="Filled: test. Hollow: training.",
    )
    run.picture("sesm-ab", figure)

    lines = {name: [coding(name, 5), coding(name, 256)] for name in DECODING[:3]}
    lines = {f"{name}, 5 and 256 bins": points for name, points in lines.items()}
    lines |= {f"SESM, {bins} bins": [coding(name, bins) for name in SWEEP] for bins in (5, 256)}
    run.picture("sesm-c", plot.rate_distortion(lines))
    for panel, name in ("d", "SESM 0.2"), ("f", "RBM, CD-1"):
        run.picture(f"sesm-{panel}", plot.atoms(trained(name).components_[:60].reshape(-1, 28, 28), n_columns=15))
    run.picture("sesm-e", plot.reconstructions(trained("SESM 0.2"), X_test[:12].reshape(-1, 28, 28)))


@run.cell
def second_stage(name, seed):
    """How well ten top units match the classes one to one, and their back-projections in the classes' order."""
    if name == "k-means":
        means = KMeans(10, random_state=seed).fit(trained("SESM 1").transform(X))
        winners, pictures = means.predict(trained("SESM 1").transform(X_test)), None
    else:
        tops = {
            "SESM": ("SESM 1", SESM(10, 3, code_steps=5, **BRIEF)),
            "RBM": ("RBM, CD-1", RBM(10, persistent=False, **BRIEF)),
        }
        stack = Stack([trained(tops[name][0]), tops[name][1]], random_state=seed).fit(X)
        winners, pictures = stack.transform(X_test).argmax(axis=1), stack.back_project()
    counts = contingency_matrix(np.r_[y_test, :10], np.r_[winners, :10]) - np.eye(10)
    digits, units = linear_sum_assignment(-counts)
    return counts[digits, units].sum() / len(y_test), None if pictures is None else pictures[units]


def stacks():
    rows = [[name, spread([second_stage(name, seed)[0] for seed in SEEDS])] for name in ("SESM", "RBM", "k-means")]
    run.table("stacks", ["Second stage", "Test digits matched"], rows)
    pictures = np.concatenate([second_stage(name, seed)[1] for name, seed in (("SESM", 0), ("SESM", 1), ("RBM", 0))])
    run.picture("sesm-g", plot.atoms(pictures.reshape(-1, 28, 28), n_columns=10, signed=False))


@run.cell
def on_patches(published):
    patches = natural_patches(run.size(30_000, 400), 8)
    if published:
        model = SESM(128, 0.4, filter_penalty=0.025, scale=1, learning_rate=0.001, random_state=0, **BRIEF)
        return model.fit(1.7 * patches)
    patches -= patches.mean(axis=(1, 2), keepdims=True)
    patches /= np.sqrt((patches**2).sum(axis=(1, 2), keepdims=True) + 0.02)
    return SESM(128, 1, filter_penalty=0, max_steps=run.size(9000, 30), random_state=0).fit(patches)


def patches():
    rows = [[title, len(on_patches(given).dead_units_)] for title, given in (("As published", True), ("Ours", False))]
    run.table("patches", ["Settings", "Dead units of 128"], rows)
    run.picture("sesm-h", plot.atoms(on_patches(False), n_columns=16))


run.do(codes, panels, stacks, patches)
