"""How often certificates are false and count intervals miss, and how much an audit of 150 proves."""

from collections import defaultdict

import numpy as np

from experiments.datasets import only
from experiments.harness import Run
from experiments.piles import IMAGES, fit, pile, suggested
from selftaught import certify, estimate_counts

run = Run("results/audits.md", __doc__)
SETS = run.size(IMAGES, [])
N_LABELS, N_AUDITED, PRECISION = 30, 150, 0.95
N_AUDITS = run.size(1000, 10)  # of each set, shared among the seeds
SEEDS = range(run.size(2, 1))
RARE = 0.03  # a class is rare if it has a smaller share than this


@run.cell
def predictions(name, seed):
    """The labels, confidences and true classes of the samples that `fit` labels from 30 suggested ones."""
    samples, y = pile(name)
    labeled = suggested(samples, N_LABELS, seed)
    details = fit(samples, only(y, labeled), "auto").pool_details_
    return tuple(np.delete(values, labeled) for values in (details.label, details.confidence.round(4), y))


def audit(predicted, confidence, truth, rng):
    """One simulated audit, judged against the whole truth."""
    audited = rng.permutation(len(truth))[:N_AUDITED]
    certificate = certify(predicted, confidence, audited, truth[audited], precision=PRECISION)
    counts = estimate_counts(predicted, audited, truth[audited], classes=np.unique(truth))
    is_right = predicted == truth

    def shares(labels):
        return (labels[:, None] == counts.classes).mean(axis=0)

    true_counts = np.rint(shares(truth) * len(truth))
    is_covered = (counts.low <= true_counts) & (true_counts <= counts.high)
    return {
        "accuracy": is_right.mean(),
        "certified": certificate.n / len(truth),
        "false": is_right[certificate.certified].sum() < PRECISION * certificate.n - 1e-9,
        "covered": dict(zip(counts.classes.tolist(), is_covered)),
        "rare": counts.classes[shares(truth) < RARE].tolist(),
        "errors": [
            np.abs(estimate - shares(truth)).sum()
            for estimate in (shares(predicted), shares(truth[audited]), counts.estimate / len(truth))
        ],
    }


def summary(audits):
    def percent(values):
        return f"{100 * np.mean(values):.1f}" if len(values) else "none"

    by_class = defaultdict(list)
    for one in audits:
        for name, is_covered in one["covered"].items():
            by_class[name].append(is_covered)
    return [
        *(percent([one[key] for one in audits]) for key in ("accuracy", "certified", "false")),
        percent(min(by_class.values(), key=np.mean)),
        percent([one["covered"][name] for one in audits for name in one["rare"]]),
        " / ".join(map(percent, np.transpose([one["errors"] for one in audits]))),
    ]


HEADER = ["Accuracy", "Certified", "False", "Least coverage", "Rare classes", "Count error: tally / audit / both"]


def suite():
    table = []
    for name in SETS:
        rng = np.random.default_rng(0)
        audits = [audit(*predictions(name, seed), rng) for seed in SEEDS for _ in range(N_AUDITS // len(SEEDS))]
        table.append([name, *summary(audits)])
    run.table("suite", ["Set", *HEADER], table)


def made_up(n_wrong, where, rng):
    """1,000 predictions of six classes, three of them rare, with errors at known places in the order of confidence."""
    truth = rng.permutation(np.repeat(np.arange(6), [600, 250, 118, 20, 10, 2]))
    weights = {"anywhere": 0, "mostly the least sure": 6, "mostly the surest": -0.8}
    chances = np.linspace(0.01, 1, len(truth)) ** weights[where]
    wrong = rng.choice(len(truth), n_wrong, replace=False, p=chances / chances.sum())
    predicted = truth.copy()
    predicted[wrong] = (truth[wrong] + rng.integers(1, 6, n_wrong)) % 6
    return predicted, np.linspace(1, 0.5, len(truth)), truth


def known_errors():
    cases = [
        (10, "anywhere"),
        (51, "anywhere"),
        (51, "mostly the surest"),
        (51, "mostly the least sure"),
        (150, "mostly the least sure"),
        (400, "anywhere"),
    ]
    table = []
    for n_wrong, where in cases:
        rng = np.random.default_rng(0)
        predictions = made_up(n_wrong, where, rng)
        table.append([where.capitalize(), *summary([audit(*predictions, rng) for _ in range(N_AUDITS)])])
    run.table("known errors", ["Errors lie", *HEADER], table)


run.do(suite, known_errors)
