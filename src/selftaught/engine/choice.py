"""Choosing views and spaces, on a sample of the pool and from the labels at hand."""

from typing import Any, NamedTuple

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.progress import track
from selftaught.base.rows import Array, draw_rows
from selftaught.base.threads import thread_map
from selftaught.engine.folds import spread_sample
from selftaught.engine.pool import Choice, Plan
from selftaught.engine.trial import Trial, Verdict
from selftaught.engine.weighing import spaces_to_keep
from selftaught.features.encoder import use_or_fit
from selftaught.io.samples import Samples
from selftaught.networks.hub import Consent
from selftaught.views import VIEWS, view_type
from selftaught.views.transformed import views_through
from selftaught.views.view import View

# Views learn from one sample and are weighed on a smaller one. A network first gets an audition on a smaller still.
LEARNING_ROWS, TRIAL_ROWS, AUDITION_ROWS = 4000, 2000, 300
LARGE_POOL = 5000  # from here on, a view must earn its cost
MIN_NETWORK_SHARE = 0.1  # of the best view's weight, at its audition
COMBINED = ("patches", "pixels")


class Wishes(NamedTuple):
    """What the user has settled of the choice."""

    features: Any  # a name or a transformer
    graph: str
    consent: Consent
    seed: int
    n_jobs: int | None


def choose(samples: Samples, targets: Array, wishes: Wishes, rng: np.random.Generator) -> Choice:
    """`targets` holds each sample's class number, or -1. There need be no labels at all."""
    sample, known = _draw(samples, targets, LEARNING_ROWS, rng)
    graph = "knn" if wishes.graph == "auto" else wishes.graph
    trial = Trial(*_draw(sample, known, TRIAL_ROWS, rng), graph, wishes.seed, wishes.n_jobs)
    with samples.store.remembering():
        if not isinstance(wishes.features, str):
            return _decide(trial, len(samples), _through_transformer(samples, sample, wishes))
        learned, networks = _names(wishes.features, sample)
        views = _fit_learned(learned, sample, wishes)
        if wishes.features == "combined":
            return _decide(trial, len(samples), views, [Plan(COMBINED, graph)])
        for name in networks:
            if not views or _is_worth_running(name, views, trial, len(samples), wishes, rng):
                views[name] = _fit_network(name, trial.samples, wishes)
        return _decide(trial, len(samples), views)


def is_outgrown(choice: Choice, n_samples: int) -> bool:
    """Whether the views would learn from many more samples now than they did."""
    return min(n_samples, LEARNING_ROWS) > 1.5 * choice.n_samples


def _draw(samples: Samples, targets: Array, n_rows: int, rng: np.random.Generator) -> tuple[Samples, Array]:
    """About `n_rows` of the samples, with up to half as many labeled ones besides, and their targets."""
    labeled = np.flatnonzero(targets >= 0)
    labeled = labeled[spread_sample(targets[labeled], n_rows // 2, rng)]
    distinct = np.sort(np.unique(samples.digests, return_index=True)[1])  # copies get no extra say
    rows = np.union1d(distinct[draw_rows(len(distinct), n_rows, rng)], labeled)
    return samples.take(rows).gathered(), np.where(np.isin(rows, labeled), targets[rows], -1)


def _names(features: str, sample: Samples) -> tuple[list[str], list[str]]:
    """The views that a name stands for: those that are learned from the pool, and those through a network."""
    suitable = [name for name in VIEWS if view_type(name).suits(sample)]
    networks = [name for name in suitable if view_type(name).network()]
    learned = [name for name in suitable if name not in networks]
    groups = {"auto": suitable, "learned": learned, "pretrained": networks, "combined": list(COMBINED)}
    names = groups.get(features, [features])
    if not names or not view_type(names[0]).accepts(sample):
        choices = ", ".join(map(repr, suitable))
        raise InputError(f"features={features!r} needs another kind of samples. For these, there are {choices}.")
    networks = [name for name in names if view_type(name).network()]
    return [name for name in names if name not in networks], networks


def _fit_learned(names: list[str], sample: Samples, wishes: Wishes) -> dict[str, View]:
    views = thread_map(lambda name: view_type(name).fit(sample, wishes.seed, wishes.n_jobs), names, wishes.n_jobs)
    return dict(zip(names, track(views, "Learning features", len(names)), strict=True))


def _fit_network(name: str, sample: Samples, wishes: Wishes) -> View:
    kind: Any = view_type(name)
    wishes.consent.require(kind.network())
    return kind.fit(sample, wishes.seed, wishes.n_jobs, wishes.consent.download)


def _through_transformer(samples: Samples, sample: Samples, wishes: Wishes) -> dict[str, View]:
    if sample.kind not in ("image", "vector"):
        raise InputError("A transformer as features takes images or dense numbers. Put it first in a Pipeline.")
    transformer = use_or_fit(wishes.features, samples.values(), seed=wishes.seed, n_jobs=wishes.n_jobs)
    return views_through(transformer, sample, wishes.seed, wishes.n_jobs)


def _is_worth_running(
    name: str, learned: dict[str, View], trial: Trial, n_samples: int, wishes: Wishes, rng: np.random.Generator
) -> bool:
    """Whether a network may be used, and is likely to count beside the learned views."""
    network = view_type(name).network()
    assert network is not None
    if trial.judge(learned).settled() and (n_samples > LARGE_POOL or not wishes.consent.has(network)):
        return False
    if not wishes.consent.grants(network):
        return False
    if n_samples <= 2 * AUDITION_ROWS:
        return True
    audition = Trial(*_draw(trial.samples, trial.targets, AUDITION_ROWS, rng), trial.graph, wishes.seed, wishes.n_jobs)
    views = learned | {name: _fit_network(name, audition.samples, wishes)}
    shares = audition.judge(views, [Plan((one,), trial.graph) for one in views]).shares
    return bool(shares[-1] >= MIN_NETWORK_SHARE * shares.max())


def _decide(trial: Trial, n_samples: int, views: dict[str, View], plans: list[Plan] | None = None) -> Choice:
    verdict = trial.judge(views, plans)
    kept = spaces_to_keep(verdict.shares).tolist()
    if n_samples > LARGE_POOL and (settled := verdict.settled()):  # then the cheapest of those is enough
        kept = [min(settled, key=lambda number: sum(views[name].cost for name in verdict.plans[number].views))]
    plans = [verdict.plans[number] for number in kept]
    used = {name: views[name] for plan in plans for name in plan.views}
    candidates = sorted(verdict.candidates(kept), key=lambda candidate: -candidate.share)
    return Choice(used, tuple(plans), candidates, _explain(verdict, kept, list(views)), n_samples)


def _explain(verdict: Verdict, kept: list[int], tried: list[str]) -> str:
    if len(tried) == 1:
        return f"Used the {tried[0]!r} features, the only ones in question."
    say: dict[str, float] = {}
    for number, share in zip(kept, verdict.shares[kept] / verdict.shares[kept].sum()):
        for name in verdict.plans[number].views:
            say[name] = say.get(name, 0) + share / len(verdict.plans[number].views)
    weighed = ", ".join(f"{name!r} {say[name]:.0%}" for name in sorted(say, key=lambda name: -say[name]))
    sentence = f"Features, weighed by how well they set the classes apart: {weighed}."
    left_out = ", ".join(repr(name) for name in tried if name not in say)
    return f"{sentence} Left out: {left_out}." if left_out else sentence
