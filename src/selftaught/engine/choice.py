"""Choosing views and a graph, on a sample of the pool and from the labels at hand."""

from typing import Any, NamedTuple

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.progress import track
from selftaught.base.rows import Array, draw_rows
from selftaught.base.threads import thread_map
from selftaught.engine.evidence import NodeLabels, propagate
from selftaught.engine.folds import held_out_masks, spread_sample
from selftaught.engine.index import PoolIndex, build_indexes
from selftaught.engine.linear import fit_logistic
from selftaught.engine.pool import Candidate, Choice, Plan
from selftaught.features.encoder import use_or_fit
from selftaught.graphs.weights import NEIGHBORS, modularity
from selftaught.io.samples import Samples
from selftaught.networks.hub import Consent
from selftaught.views import VIEWS, view_type
from selftaught.views.transformed import views_through
from selftaught.views.view import View

SAMPLE_ROWS, SAMPLE_LABELS = 4000, 1000
COMBINED = ("patches", "pixels")
MUDDLED = 0.75  # a modularity below this means that the classes overlap
LEAST_LIKENESS = 0.2  # at a lower cosine between neighbours, a sparse graph is a near tree, which any labels split well


class Wishes(NamedTuple):
    """What the user has settled of the choice."""

    features: Any  # a name or a transformer
    graph: str
    consent: Consent
    seed: int
    n_jobs: int | None


def choose(samples: Samples, targets: Array, wishes: Wishes, rng: np.random.Generator) -> Choice:
    """`targets` holds each sample's class number, or -1."""
    features, graph, consent, seed, n_jobs = wishes
    rows, sample_targets = _draw_sample(samples, targets, rng)
    sample = samples.take(rows).gathered()
    with samples.store.remembering():
        if isinstance(features, str):
            views = _fit_views(features, consent, sample, seed, n_jobs)
        elif sample.kind not in ("image", "vector"):
            raise InputError("A transformer as features takes images or dense numbers. Put it first in a Pipeline.")
        else:
            transformer = use_or_fit(features, samples.values(), seed=seed, n_jobs=n_jobs)
            views = views_through(transformer, sample, seed, n_jobs)
        graphs = list(NEIGHBORS) if graph == "auto" else [graph]
        return _compare(views, features == "combined", graphs, sample, sample_targets, seed, n_jobs)


def _draw_sample(samples: Samples, targets: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Rows to choose on, and their targets."""
    labeled = np.flatnonzero(targets >= 0)
    labeled = labeled[spread_sample(targets[labeled], SAMPLE_LABELS, rng)]
    distinct = np.sort(np.unique(samples.digests, return_index=True)[1])  # copies get no extra say
    rows = np.union1d(distinct[draw_rows(len(distinct), SAMPLE_ROWS, rng)], labeled)
    return rows, np.where(np.isin(rows, labeled), targets[rows], -1)


def _fit_views(features: str, consent: Consent, sample: Samples, seed: int, n_jobs: int | None) -> dict[str, View]:
    suitable = [name for name in VIEWS if view_type(name).suits(sample)]
    networks = [name for name in suitable if view_type(name).network()]
    learned = [name for name in suitable if name not in networks]
    names = {"auto": suitable, "learned": learned, "pretrained": networks, "combined": COMBINED}.get(
        features, [features]
    )
    if not names or not view_type(names[0]).accepts(sample):
        choices = ", ".join(map(repr, suitable))
        raise InputError(f"features={features!r} needs another kind of samples. For these, there are {choices}.")
    views: dict[str, Any] = {}
    for name in names:
        kind: Any = view_type(name)
        if kind.network() is None:
            views[name] = kind.fit(sample, seed, n_jobs)
        elif features != "auto" or consent.grants(kind.network()):
            consent.require(kind.network())
            views[name] = kind.fit(sample, seed, n_jobs, consent.download)
    return views


def _compare(
    views: dict[str, View],
    is_combined: bool,
    graphs: list[str],
    sample: Samples,
    targets: Array,
    seed: int,
    n_jobs: int | None,
) -> Choice:
    """Modularity, and the graph's agreement with a linear model, need no spare labels, so they decide while
    labels are few. Held-out accuracy takes over as they grow.
    """
    names = ["combined"] if is_combined else list(views)
    labeled = np.flatnonzero(targets >= 0)

    def decide(candidates: list[Candidate]) -> Choice:
        plan = _plan(candidates[0].features, candidates[0].graph)
        return Choice({name: views[name] for name in plan.views}, (plan,), candidates, _explain(candidates))

    if len(names) == len(graphs) == 1:
        return decide([Candidate(names[0], graphs[0], np.nan, np.nan, np.nan)])
    by_view = {name: view.embed(sample, n_jobs) for name, view in views.items()}

    def examine(name: str) -> list[Candidate]:
        indexes, nodes = build_indexes(_plan(name, "").join(by_view), graphs, seed=seed, n_jobs=n_jobs)
        labels = NodeLabels(nodes[labeled], targets[labeled], targets.max() + 1)
        likeness = 1 - np.median(indexes[0].isolation) ** 2 / 2
        return [
            Candidate(name, graph, *_judge(index, labels))
            for graph, index in zip(graphs, indexes)
            if graph == "knn" or len(graphs) == 1 or likeness >= LEAST_LIKENESS
        ]

    found = track(thread_map(examine, names, n_jobs), "Choosing features", len(names))
    candidates = sorted((candidate for some in found for candidate in some), key=lambda candidate: -candidate.score)
    if set(COMBINED) < set(names) and candidates[0].modularity < MUDDLED:
        # No features set the classes apart, so modularity says little: use both, unless the labels clearly object.
        both = examine("combined")[0]
        if not candidates[0].held_out_accuracy > both.held_out_accuracy + len(labeled) ** -0.5:
            candidates = [both, *candidates]
    return decide(candidates)


def _plan(name: str, graph: str) -> Plan:
    return Plan(COMBINED if name == "combined" else (name,), graph)


def _judge(index: PoolIndex, labels: NodeLabels) -> tuple[float, float, float]:
    """A candidate's modularity, held-out accuracy and score."""

    def guess(given: NodeLabels) -> tuple[Array, Array]:
        linear = fit_logistic(index.points[given.nodes], given.classes, 10)
        scores, _ = propagate(index, given, linear)
        return scores.argmax(axis=1), linear.scores(index.points).argmax(axis=1)

    by_graph, by_labels = guess(labels)
    separation = modularity(index.graph, by_graph)[0] / (1 - 1 / labels.n_classes)
    score = separation + 0.25 * float(np.mean(by_graph == by_labels))
    hits = [
        np.array(guess(labels.without(mask)))[:, labels.nodes[mask]] == labels.classes[mask]
        for mask in held_out_masks(labels.classes, 3)
    ]
    if not hits:
        return separation, np.nan, score
    right = np.concatenate(hits, axis=1)
    accuracy = float(right.mean(axis=1).max())
    return separation, accuracy, score + accuracy * right.shape[1] / 100


def _explain(candidates: list[Candidate]) -> str:
    best = candidates[0]
    choice = f"'{best.features}' features with the '{best.graph}' graph"
    if len(candidates) == 1:
        return f"Used {choice}, the only pairing in question."
    if best.features == "combined" and candidates[1].features != "combined":
        return f"Chose {choice}, since no features set the classes apart. For photos, pretrained ones do far better."
    rival = next((other for other in candidates if other.features != best.features), candidates[1])
    reason = f"the classes' modularity on it is {best.modularity:.2f}"
    against = f"{rival.modularity:.2f}"
    if not np.isnan(best.held_out_accuracy):
        reason += f" and {best.held_out_accuracy:.0%} of held-out labels come out right"
        against += f" and {rival.held_out_accuracy:.0%}"
    return f"Chose {choice}: {reason}, against {against} for '{rival.features}' with '{rival.graph}'."
