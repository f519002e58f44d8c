"""How few samples a person must judge until the whole pile is proven right, and until a rare class is found."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from experiments.harness import Run
from experiments.opening import ALL_CIFAR, items_of, named_items_of, opened
from experiments.people import PEOPLE
from experiments.piles import IMAGES, TEXTS
from selftaught.proof.planning import signs_of_error
from selftaught.proof.sampling import RISK, most_marked
from selftaught.sorter.finisher import opinion_of
from selftaught.views import view_type

run = Run("results/finishing.md", __doc__)
SETS = run.size((*IMAGES, *TEXTS), ("sms",))
EASY = ("imagenette", "flowers", "CIFAR", "eurosat", "steel", "malaria", "banking", "sms")  # above 85% in the suite
N_SEEDS, N_PEER_SEEDS, N_RARE_CLASSES = run.size(3, 1), run.size(20, 2), run.size(3, 1)
PEER_LABELS, PEER_AUDIT, PEER_C = 100, 150, 100
NEAR_THE_GOAL = 0.08  # the share of errors below which the planner's choices matter
RARE_SHARE, RECALL = 0.02, 0.9


def n_wrong(sorter, truth):
    return sum(record["label"] != truth[record["id"]] for record in sorter.predictions())


@run.cell
def finished(name, seed):
    """For 95% and then, going on from there, 98%: the labels given, the errors left, and the estimate half way."""
    results, estimates = {}, []
    with opened(name, items_of(name), random_state=seed) as (sorter, truth):
        for goal in (0.95, 0.98) if seed == 0 else (0.95,):
            sorter.learner.goal_record.set_goal(goal, None)
            while ids := sorter.ask(max(10, len(truth) // 200)):
                progress = sorter.progress()
                estimates.append((progress.n_labeled, progress.n_remaining))
                sorter.label({one: truth[one] for one in ids})
            cost = sorter.progress().n_labeled
            n_then, estimate = min(estimates, key=lambda pair: abs(pair[0] - cost / 2))
            results[goal] = cost, n_wrong(sorter, truth) / len(truth), estimate / (cost - n_then)
    return results


@run.cell
def taught(name):
    """With the most doubtful sample always asked next: each model's doubts, its errors, and the rows still open."""
    models = []
    with opened(name, items_of(name), goal=1.0) as (sorter, truth):
        y, learner = np.array(list(truth.values())), sorter.learner
        while not models or len(y) - models[-1][2].sum() < 100 or models[-1][1].mean() > 0.01:
            rows = [sorter.dataset.row_of[one] for one in sorter.ask()] if len(models) < 2 else []
            learner.update()
            if (predictions := learner.snapshot.predictions) is not None:
                doubts, is_open = opinion_of(learner.model, predictions).doubt, ~predictions.labeled
                models.append((doubts, predictions.label != y, is_open))
                rows = rows or np.flatnonzero(is_open)[np.argsort(-doubts[is_open])[: max(10, len(y) // 150)]]
            sorter.label({sorter.dataset.ids[row]: y[row] for row in rows})
    return models


def limit(name, goal):
    return next(int((~is_open).sum()) for _, is_wrong, is_open in taught(name) if is_wrong.mean() <= 1 - goal)


@run.cell
def peer_costs(name):
    """PAC labelling: the probe on random labels, a fixed audit, then review from the least sure until it holds."""
    with opened(name, items_of(name)) as (sorter, truth):
        samples, y = sorter.dataset.samples, np.array(list(truth.values()))
        network = view_type("minilm" if name in TEXTS else "dinov2")
        network.network().fetch(download=True)
        X = network.unfitted(samples).extraction().run(samples, None)[:, 0]
    X, costs = X / np.linalg.norm(X, axis=1, keepdims=True), {0.95: [], 0.98: []}
    for seed in range(N_PEER_SEEDS):
        given, rest = np.split(np.random.default_rng(seed).permutation(len(y)), [PEER_LABELS])
        probe = LogisticRegression(C=PEER_C, max_iter=1000).fit(X[given], y[given])
        surest_first = np.argsort(-probe.predict_proba(X[rest]).max(axis=1))
        is_audited = surest_first < PEER_AUDIT
        n_seen = np.cumsum((probe.predict(X[rest]) != y[rest])[surest_first] & is_audited)
        counts = np.arange(n_seen[-1] + 1)
        most = most_marked(counts, np.full_like(counts, PEER_AUDIT), np.full_like(counts, len(rest)), RISK) - counts
        most_left = np.minimum(most[n_seen], np.cumsum(~is_audited))
        for goal, found in costs.items():
            n_kept = np.searchsorted(np.maximum.accumulate(most_left), round((1 - goal) * len(y), 6), "right")
            found.append(PEER_LABELS + PEER_AUDIT + (~is_audited[n_kept:]).sum())
    return {goal: float(np.mean(found)) for goal, found in costs.items()}


def cost_table(table, names, goal, n_seeds):
    rows, figures = [], []
    for name in names:
        runs = np.array([finished(name, seed)[goal] for seed in range(n_seeds)])
        cost, peer, estimate = runs[:, 0].mean(), peer_costs(name)[goal], np.exp(np.log(runs[:, 2]).mean())
        figures.append([cost, peer, cost / peer])
        cells = f"{cost:,.0f}", f"{peer:,.0f}", f"{cost / peer:.2f}", f"{limit(name, goal):,}"
        rows.append([name, *cells, f"{100 * (1 - runs[:, 1].max()):.1f}", f"{estimate:.2f}"])
    if len(names) > 1:
        cost, peer, ratio = np.mean(figures, axis=0)
        rows.append(["**Mean**", f"{cost:,.0f}", f"{peer:,.0f}", f"{ratio:.2f}", "", "", ""])
    header = ["Set", "selftaught", "The peer", "Ratio", "The limit", "Right at the end, at worst", "Estimate half way"]
    n_columns = len(header) - (goal != 0.95)
    run.table(table, header[:n_columns], [row[:n_columns] for row in rows])


def costs():
    cost_table("goal95", SETS, 0.95, N_SEEDS)
    cost_table("goal98", SETS, 0.98, 1)


@run.cell
def finished_by_names(name, seed):
    items = named_items_of(name)
    options = {"classes": sorted({label for _, label in items}), "goal": 0.95, "random_state": seed}
    with opened(name, items, has_reserve=True, **options) as (sorter, truth):
        while ids := sorter.ask():
            sorter.label({one: truth[one] for one in ids})
        return sorter.progress().n_labeled


def by_names():
    names = run.size(("imagenette", "trashnet", "CIFAR", "eurosat", "banking", "news"), SETS)
    without = [np.mean([finished(name, seed)[0.95][0] for seed in range(N_SEEDS)]) for name in names]
    with_names = [np.mean([finished_by_names(name, seed) for seed in range(N_SEEDS)]) for name in names]
    figures = np.column_stack([without, with_names])
    rows = zip([*names, "**Mean**"], [*figures, np.mean(figures, axis=0)])
    cells = [[name, f"{without:.0f}", f"{named:.0f}", f"{named / without:.2f}"] for name, (without, named) in rows]
    run.table("names", ["Set", "Without names", "With names", "Ratio"], cells)


def large():
    for goal in run.size((0.95, 0.98), ()):
        cost_table(f"large{100 * goal:.0f}", [ALL_CIFAR], goal, 1)


@run.cell
def searched(name, place):
    """The shares of the pile that were judged until 90% of the class was found, and until that was proven."""
    items, rng = items_of(name), np.random.default_rng(place)
    classes = sorted({label for _, label in items})
    wanted = classes[np.random.default_rng(0).permutation(len(classes))[place % len(classes)]]
    members = [row for row, (_, label) in enumerate(items) if label == wanted]
    n_kept = min(len(members), round(RARE_SHARE / (1 - RARE_SHARE) * (len(items) - len(members))))
    dropped = set(rng.permutation(members)[n_kept:].tolist())
    items = [item for row, item in enumerate(items) if row not in dropped]
    with opened(name, items, find=wanted, goal=RECALL) as (sorter, truth):
        ids, are_wanted = [str(rng.choice([one for one, label in truth.items() if label == wanted]))], []
        while ids:
            sorter.label({one: wanted if truth[one] == wanted else "other" for one in ids})
            are_wanted += [truth[one] == wanted for one in ids]
            ids = sorter.ask()
    n_found = np.cumsum(are_wanted)
    return min(np.searchsorted(n_found, RECALL * n_kept) + 1, len(n_found)) / len(items), len(n_found) / len(items)


def finding():
    names = [name for name in SETS if name in EASY]
    shares = np.array([np.mean([searched(name, place) for place in range(N_RARE_CLASSES)], axis=0) for name in names])
    rows = [[name, *(f"{share:.1%}" for share in own)] for name, own in zip(names, shares)]
    rows.append(["**Mean**", *(f"{share:.1%}" for share in shares.mean(axis=0))])
    run.table("finding", ["Set", "Judged until 90% is found", "Until that is proven"], rows)


@run.cell
def risks_of(person):
    return np.mean([person(seed).is_misled() for seed in range(run.size(2000, 2))])


def misbehaving():
    rows = [[one.__doc__.partition(".")[0], f"{risks_of(one):.1%}"] for one in PEOPLE]
    run.table("misbehaving", ["The person", "A false proof"], rows)


def constants():
    """`USUAL` in `proof/planning.py`: one logistic regression, in which each set weighs the same."""
    parts = []
    for name in SETS:
        models = [model for model in taught(name)[1:] if model[1].mean() < NEAR_THE_GOAL]
        signs = np.vstack([signs_of_error(doubts, is_open)[is_open] for doubts, _, is_open in models])
        errors = np.concatenate([is_wrong[is_open] for _, is_wrong, is_open in models])
        parts.append((signs, errors, np.full(len(errors), 1 / len(errors))))
    signs, errors, weights = map(np.concatenate, zip(*parts))
    fit = LogisticRegression(C=1e8, fit_intercept=False, tol=1e-8, max_iter=1000).fit(signs, errors, weights)
    print("USUAL =", fit.coef_[0].round(2).tolist())


if __name__ == "__main__":
    run.do(constants, costs, by_names, large, finding, misbehaving)
