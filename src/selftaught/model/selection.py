"""Model selection: choosing views and spaces, on a sample of the pool and from the labels at hand."""

from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from selftaught.base.errors import InputError
from selftaught.base.progress import track
from selftaught.base.rows import Array, draw_rows
from selftaught.base.threads import serial_blas, thread_map
from selftaught.data.samples import Samples
from selftaught.data.tables.records import texts_of
from selftaught.graphs.neighbors import NeighborSearch
from selftaught.graphs.weights import NEIGHBORS, neighbor_matrix, normalized_modularity
from selftaught.model.index import PoolIndex, build_index
from selftaught.model.linear import spread_sample
from selftaught.model.meta_features import MetaFeatures, measure_meta_features
from selftaught.model.pool import Candidate, Choice, Pool, SpaceSpec, build_pool, draw_graph_rows, grow_pool
from selftaught.model.propagation import NodeLabels, propagate
from selftaught.model.weighting import Terms, space_shares, space_terms, stretch
from selftaught.views import VIEWS, view_type
from selftaught.views.networks.hub import Consent
from selftaught.views.transformed import fit_transformer, views_through
from selftaught.views.view import View

# Views learn from one sample and are ranked on a smaller one. A network is first screened on a smaller still.
LEARNING_ROWS, RANKING_ROWS, SCREENING_ROWS = 4000, 2000, 300
SMALL_POOL = 1500  # up to here, a coarse view saves a person less time than its errors cost them
LARGE_POOL = 5000  # from here on, a view must earn its cost
MIN_NETWORK_SHARE, MIN_RESERVE_SHARE = 0.1, 0.5  # of the best view's weight, at its screening
FINE_ACCURACY = 0.95  # the usual goal; short of it, errors cost a person more than a finer view costs the machine
MIN_TESTED = 10  # held-out labels, below which they say nothing of how hard a pile is
MIN_SHARE, MAX_SPACES = 0.2, 3  # a space is dropped if it has less than this share of the best one's weight
TWIN_OVERLAP = 0.9  # of the nearest neighbours, from which two spaces are as good as one
SETTLED_MODULARITY, SETTLED_AGREEMENT, SETTLED_SEEDED_MODULARITY = 0.95, 0.75, 0.92
N_SEEDINGS, N_SEEDS = 4, 8  # with no labels, classes are grown from random nodes
UNLABELED_BONUS, UNLABELED_INVERSE_TEMPERATURE = {"network": 0.45, "patches": 0.1}, 10.0
N_FIRST, STAGES = 200, (1 / 16, 1 / 4)  # a slow pile is shown at so many rows, and then at these shares of it
SHORT_TEXT = 40  # characters


class SelectionSettings(NamedTuple):
    """What the user has settled of the choice."""

    features: Any  # a name or a transformer
    graph: str
    consent: Consent
    seed: int
    n_jobs: int | None


def best_spaces(shares: Array) -> list[int]:
    """The numbers of the spaces that are worth building over the whole pool, best first."""
    best = np.argsort(-shares, kind="stable")[:MAX_SPACES]
    return best[shares[best] >= MIN_SHARE * shares[best[0]]].tolist()


class Ranking(NamedTuple):
    specs: list[SpaceSpec]
    meta: list[MetaFeatures]
    shares: Array

    def best(self) -> list[int]:
        return best_spaces(self.shares)

    def settled(self) -> list[int]:
        """The likely spaces that set the classes so far apart that another could add little."""
        return [number for number in self.best() if _is_settled(self.meta[number])]


@dataclass
class Ranker:
    """Tries spaces out on some samples."""

    samples: Samples
    targets: Array
    settings: SelectionSettings
    points: dict[str, Array] = field(default_factory=dict)  # by view, so that a second ranking costs only what is new
    meta: dict[SpaceSpec, MetaFeatures] = field(default_factory=dict)

    def rank(self, views: dict[str, View], specs: list[SpaceSpec] | None = None) -> Ranking:
        """By default, of every space that the views make."""
        specs, n_jobs = specs or self._sensible(list_spaces(views, self.settings.graph)), self.settings.n_jobs
        self.points |= {name: views[name].embed(self.samples, n_jobs) for name in views if name not in self.points}
        new = [spec for spec in specs if spec not in self.meta]
        measured = track(thread_map(partial(self._examine, views), new, n_jobs), "Weighing features", len(new))
        self.meta |= zip(new, measured, strict=True)
        meta, traits = [self.meta[spec] for spec in specs], [spec.traits(views) for spec in specs]
        counts = np.bincount(self.targets[self.targets >= 0])
        if len(counts):
            return Ranking(specs, meta, space_shares([space_terms(*space, counts) for space in zip(traits, meta)]))
        return Ranking(specs, meta, softmax(list(map(_unlabeled_level, traits, meta))))

    def _sensible(self, specs: list[SpaceSpec]) -> list[SpaceSpec]:
        """A table's short texts, such as names, may join its other columns. A few labels can flatter them alone."""
        with_columns = [spec for spec in specs if "columns" in spec.views]
        if len(with_columns) in (0, len(specs)) or _n_tested(self.targets) >= MIN_TESTED:
            return specs
        lengths = [len(text) for text in texts_of(self.samples.read(), self.samples.text_columns)]
        return with_columns if np.mean(lengths) < SHORT_TEXT else specs

    def _examine(self, views: dict[str, View], spec: SpaceSpec) -> MetaFeatures:
        seed = self.settings.seed
        index, nodes = build_index(spec.join(self.points), spec.graph, seed=seed, n_jobs=self.settings.n_jobs)
        labeled = self.targets >= 0
        if not labeled.any():
            unknown = MetaFeatures._make(np.nan for _ in MetaFeatures._fields)
            return unknown._replace(graph_modularity=_seeded_modularity(index, seed))
        labels = NodeLabels(nodes[labeled], self.targets[labeled], self.targets.max() + 1)
        return measure_meta_features(propagate(index, labels), spec.has_columns(views))


def index_pool(
    samples: Samples, targets: Array, settings: SelectionSettings, max_graph_size: int, earlier: Pool | None = None
) -> Pool:
    """Features and graphs. An `earlier` pool is kept if it has these samples, and otherwise its views are."""
    if earlier is not None and earlier.holds(samples):
        return earlier
    rng = np.random.default_rng(settings.seed)
    rows = draw_graph_rows(targets, max_graph_size, rng)
    with serial_blas:
        if earlier is not None and (grown := grow_pool(earlier, samples, rows, settings.n_jobs)) is not None:
            return grown
        choice = choose(samples.take(rows), targets[rows], settings, rng) if earlier is None else earlier.choice
        return build_pool(samples, rows, choice, settings.seed, settings.n_jobs)


def choose_again(
    pool: Pool, samples: Samples, targets: Array, settings: SelectionSettings, max_graph_size: int
) -> Pool:
    """By more labels. A large pool stays as it is if the same spaces win."""
    rng = np.random.default_rng(settings.seed)
    rows = draw_graph_rows(targets, max_graph_size, rng)
    with serial_blas:
        choice = choose(samples.take(rows), targets[rows], settings, rng)
        if len(samples) > LARGE_POOL and set(choice.specs) == set(pool.choice.specs):
            return pool
        return build_pool(samples, rows, choice, settings.seed, settings.n_jobs)


def index_in_stages(
    samples: Samples, targets: Array, settings: SelectionSettings, max_graph_size: int, first_view: str
) -> Iterator[Pool]:
    """Partial pools of more and more samples, the first in one view alone; and last what `index_pool` gives.

    Each holds the labeled samples and those of the one before, whose features are in the store by then.
    """
    rng, seed, n_jobs = np.random.default_rng(settings.seed), settings.seed, settings.n_jobs
    rows = draw_graph_rows(targets, max_graph_size, rng)
    in_turn = rows[np.argsort(samples.digests[rows], kind="stable")]

    def first(n_rows: float) -> Array:
        return np.union1d(in_turn[: int(n_rows)], np.flatnonzero(targets >= 0))

    with serial_blas:
        some, alone = first(N_FIRST), settings._replace(features=first_view)
        choice = choose(samples.take(some), targets[some], alone, np.random.default_rng(seed))
        yield build_pool(samples, some, choice, seed, n_jobs, is_partial=True)
        choice = choose(samples.take(rows), targets[rows], settings, rng)
        for size in (share * len(rows) for share in STAGES if share * len(rows) > 2 * N_FIRST):
            yield build_pool(samples, first(size), choice, seed, n_jobs, is_partial=True)
        yield build_pool(samples, rows, choice, seed, n_jobs)


def choose(samples: Samples, targets: Array, settings: SelectionSettings, rng: np.random.Generator) -> Choice:
    """`targets` holds each sample's class number, or -1. There need be no labels at all."""
    sample, known = _draw(samples, targets, LEARNING_ROWS, rng)
    settings = settings._replace(graph="knn") if settings.graph == "auto" else settings
    ranker = Ranker(*_draw(sample, known, RANKING_ROWS, rng), settings)
    with samples.store.remembering():
        if not isinstance(settings.features, str):
            return _decide(ranker, len(samples), _through_transformer(samples, sample, settings))
        learned, networks = _names(settings.features, sample)
        views = _fit_learned(learned, sample, settings)
        at_hand = [name for name in networks if _is_at_hand(name, samples, ranker)]
        networks = without_coarse(networks, len(samples), at_hand)
        for name in networks:
            kind = view_type(name)
            if kind.yields_to in views:
                continue
            if kind.refines in networks:
                if _is_worth_refining(kind.refines, views, ranker):
                    del views[kind.refines]
                    views[name] = _fit_network(name, ranker.samples, settings)
            elif not views or name in at_hand or _screen(name, views, ranker, len(samples), rng):
                views[name] = _fit_network(name, ranker.samples, settings)
        return _decide(ranker, len(samples), views)


def without_coarse(names: list[str], n_samples: int, at_hand: Container[str] = ()) -> list[str]:
    """Without a view that another `refines`, if that one costs little: the pool is small, or its features at hand."""
    coarse = {view_type(name).refines for name in names if n_samples <= SMALL_POOL or name in at_hand}
    return [name for name in names if name not in coarse]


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
    defaults = [name for name in networks if not view_type(name).is_reserve]
    names = {"auto": suitable, "learned": learned, "pretrained": defaults}.get(features, [features])
    if not names or not view_type(names[0]).accepts(sample):
        choices = ", ".join(map(repr, suitable))
        raise InputError(f"features={features!r} needs another kind of samples. For these, there are {choices}.")
    networks = sorted((name for name in names if view_type(name).network()), key=lambda name: name not in defaults)
    return [name for name in names if name not in networks], networks


def _fit_learned(names: list[str], sample: Samples, settings: SelectionSettings) -> dict[str, View]:
    views = thread_map(lambda name: view_type(name).fit(sample, settings.seed, settings.n_jobs), names, settings.n_jobs)
    return dict(zip(names, track(views, "Learning features", len(names)), strict=True))


def _fit_network(name: str, sample: Samples, settings: SelectionSettings) -> View:
    kind: Any = view_type(name)
    settings.consent.require(kind.network())
    return kind.fit(sample, settings.seed, settings.n_jobs, settings.consent.may_download(kind.network()))


def _through_transformer(samples: Samples, sample: Samples, settings: SelectionSettings) -> dict[str, View]:
    transformer = fit_transformer(settings.features, samples, settings.seed, settings.n_jobs)
    return views_through(transformer, sample, settings.seed, settings.n_jobs)


def _is_at_hand(name: str, samples: Samples, ranker: Ranker) -> bool:
    """Whether a network that must earn its cost has seen all the samples already, so that it competes for nothing."""
    kind: Any = view_type(name)
    if not (kind.is_reserve or kind.refines) or not ranker.settings.consent.has(kind.network()):
        return False
    return kind.unfitted(ranker.samples).extraction().is_stored(samples)


def _screen(name: str, others: dict[str, View], ranker: Ranker, n_samples: int, rng: np.random.Generator) -> bool:
    """Whether a network may be used, and is likely to count beside the other views."""
    kind, settings, ranking = view_type(name), ranker.settings, ranker.rank(others)
    network = kind.network()
    assert network is not None
    if ranking.settled() and (n_samples > LARGE_POOL or not settings.consent.has(network)):
        return False
    if kind.is_reserve and not kind.is_wanted(ranker.samples, _hopeful_accuracy(ranking, ranker.targets)):
        return False
    if not settings.consent.grants(network):
        return False
    if n_samples <= 2 * SCREENING_ROWS:
        return True
    screening = Ranker(*_draw(ranker.samples, ranker.targets, SCREENING_ROWS, rng), settings)
    views = others | {name: _fit_network(name, screening.samples, settings)}
    shares = screening.rank(views, [SpaceSpec((one,), settings.graph) for one in views]).shares
    return bool(shares[-1] >= (MIN_RESERVE_SHARE if kind.is_reserve else MIN_NETWORK_SHARE) * shares.max())


def _is_worth_refining(name: str, views: dict[str, View], ranker: Ranker) -> bool:
    """Whether the view counts in the model, and leaves errors that a finer one may mend."""
    if name not in views:
        return False
    ranking = ranker.rank(views)
    is_used = any(name in ranking.specs[number].views for number in ranking.best())
    return is_used and not ranking.settled() and _hopeful_accuracy(ranking, ranker.targets) < FINE_ACCURACY


def _hopeful_accuracy(ranking: Ranking, targets: Array) -> float:
    """The best space's accuracy on held-out labels, plus its standard error.

    With too few of those, the graph and the ridge regression bound it: where they disagree, one at most is right.
    """
    meta, n_tested = ranking.meta[ranking.best()[0]], _n_tested(targets)
    if n_tested < MIN_TESTED:
        return (1 + meta.agreement) / 2 if targets.max() >= 2 else 1.0  # two classes' few labels say too little
    accuracy = meta.held_out_accuracy
    return float(accuracy + np.sqrt(accuracy * (1 - accuracy) / n_tested))


def _n_tested(targets: Array) -> int:
    """The labels that can be held out, since their class has another."""
    counts = np.bincount(targets[targets >= 0])
    return int(counts[counts > 1].sum())


def _decide(ranker: Ranker, n_samples: int, views: dict[str, View]) -> Choice:
    ranking = ranker.rank(views)
    kept, shares = ranking.best(), ranking.shares.copy()
    if n_samples > LARGE_POOL and (settled := ranking.settled()):  # then the cheapest of those is enough
        kept = [min(settled, key=lambda number: sum(views[name].cost for name in ranking.specs[number].views))]
    elif n_samples > LARGE_POOL:
        for number, twin in _twins(kept, ranking.specs, views, ranker).items():
            kept.remove(number)
            shares[twin] += shares[number]
        kept.sort(key=lambda number: -shares[number])
    shares = np.where(np.isin(np.arange(len(shares)), kept), shares / shares[kept].sum(), 0)
    candidates = [
        Candidate(" + ".join(spec.views), spec.graph, meta.graph_modularity, meta.held_out_accuracy, share)
        for spec, meta, share in zip(ranking.specs, ranking.meta, shares.tolist())
    ]
    candidates.sort(key=lambda candidate: -candidate.share)
    specs = tuple(ranking.specs[number] for number in kept)
    used = {name: views[name] for spec in specs for name in spec.views}
    return Choice(used, specs, candidates, _explain(specs, shares[kept], list(views)), n_samples)


def _twins(kept: list[int], specs: list[SpaceSpec], views: dict[str, View], ranker: Ranker) -> dict[int, int]:
    """The spaces that would only repeat a better one's graph and base learners, each with that one."""
    graphs, twins = dict[int, Any](), {}
    for number in kept:
        points = specs[number].join(ranker.points)
        neighbors = NeighborSearch(points, None).find(points, NEIGHBORS["knn"], ranker.settings.n_jobs).rows
        graph = neighbor_matrix(np.ones(neighbors.shape), neighbors, len(points))
        for better, other in graphs.items():
            adds_trees = specs[number].has_columns(views) and not specs[better].has_columns(views)
            if not adds_trees and (graph * other).sum() >= TWIN_OVERLAP * neighbors.size:
                twins[number] = better
                break
        else:
            graphs[number] = graph
    return twins


def _explain(specs: tuple[SpaceSpec, ...], shares: Array, tried: list[str]) -> str:
    if len(tried) == 1:
        return f"Used the {tried[0]!r} features, the only ones in question."
    by_view: Counter[str] = Counter()
    for spec, share in zip(specs, shares):
        by_view.update(dict.fromkeys(spec.views, share / len(spec.views)))
    weighed = ", ".join(f"{name!r} {share:.0%}" for name, share in by_view.most_common())
    sentence = f"Features, weighed by how well they set the classes apart: {weighed}."
    left_out = ", ".join(repr(name) for name in tried if name not in by_view)
    return f"{sentence} Left out: {left_out}." if left_out else sentence


def list_spaces(views: dict[str, View], graph: str) -> list[SpaceSpec]:
    """Each view alone. Of those with a role, any two side by side, and all that need no network.

    None lacks a view that `is_essential`.
    """
    with_role = [name for name, view in views.items() if view.role]
    learned = tuple(name for name in with_role if views[name].network() is None)
    joined = [*combinations(with_role, 2), *[learned] * (len(learned) > 2)]
    essential = {name for name, view in views.items() if view.is_essential}
    return [SpaceSpec(names, graph) for names in (*zip(views), *joined) if essential <= set(names)]


def _seeded_modularity(index: PoolIndex, seed: int) -> float:
    rng, n_seeds = np.random.default_rng(seed), min(N_SEEDS, len(index.points))
    modularities = []
    for _ in range(N_SEEDINGS):
        nodes = rng.choice(len(index.points), n_seeds, replace=False)
        potentials, _ = index.diffusion.poisson(nodes, np.arange(n_seeds), n_seeds)
        modularities.append(normalized_modularity(index.graph, potentials.argmax(axis=1)))
    return float(np.mean(modularities))


def _is_settled(meta: MetaFeatures) -> bool:
    if np.isnan(meta.agreement):  # there are no labels
        return meta.graph_modularity >= SETTLED_SEEDED_MODULARITY
    return meta.graph_modularity >= SETTLED_MODULARITY and meta.agreement >= SETTLED_AGREEMENT


def _unlabeled_level(traits: Terms, meta: MetaFeatures) -> float:
    bonus = sum(UNLABELED_BONUS.get(trait, 0) * share for trait, share in traits.items())
    return UNLABELED_INVERSE_TEMPERATURE * (stretch(meta.graph_modularity) + bonus)
