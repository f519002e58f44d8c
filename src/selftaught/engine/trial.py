"""Trying spaces out on a sample of the pool."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from selftaught.base.progress import track
from selftaught.base.rows import Array
from selftaught.base.threads import thread_map
from selftaught.engine.cues import Cues, read_cues
from selftaught.engine.evidence import NodeLabels, gather_evidence, measure_clarity
from selftaught.engine.index import PoolIndex, build_indexes
from selftaught.engine.pool import Candidate, Plan
from selftaught.engine.weighing import Terms, describe, spaces_to_keep, stretch, weigh
from selftaught.io.records import texts_of
from selftaught.io.samples import Samples
from selftaught.views.view import View

SETTLED_CLARITY, SETTLED_AGREEMENT, SETTLED_SEEDED_CLARITY = 0.95, 0.75, 0.92
N_SEEDINGS, N_SEEDS = 4, 8  # with no labels, classes are grown from random nodes
UNLABELED_BONUS = {"network": 0.45, "patches": 0.1}
UNLABELED_SHARPNESS = 10.0
SHORT_TEXT = 40  # characters


class Verdict(NamedTuple):
    plans: list[Plan]
    cues: list[Cues]
    shares: Array

    def settled(self) -> list[int]:
        """The likely spaces that set the classes so far apart that another could add little."""
        return [number for number in spaces_to_keep(self.shares).tolist() if _is_settled(self.cues[number])]

    def candidates(self, kept: list[int]) -> Iterator[Candidate]:
        for number, (plan, cues) in enumerate(zip(self.plans, self.cues)):
            share = self.shares[number] / self.shares[kept].sum() if number in kept else 0.0
            yield Candidate(" + ".join(plan.views), plan.graph, cues.graph_clarity, cues.held_out_accuracy, share)


@dataclass
class Trial:
    samples: Samples
    targets: Array
    graph: str
    seed: int
    n_jobs: int | None
    points: dict[str, Array] = field(default_factory=dict)  # by view, so that a second verdict costs only what is new
    cues: dict[Plan, Cues] = field(default_factory=dict)

    def judge(self, views: dict[str, View], plans: list[Plan] | None = None) -> Verdict:
        """By default, of every space that the views make."""
        plans = plans or self._sensible(list_plans(views, self.graph))
        self.points |= {name: views[name].embed(self.samples, self.n_jobs) for name in views if name not in self.points}
        new = [plan for plan in plans if plan not in self.cues]
        found = track(thread_map(self._examine, new, self.n_jobs), "Weighing features", len(new))
        self.cues |= zip(new, found, strict=True)
        cues, traits = [self.cues[plan] for plan in plans], [plan.traits(views) for plan in plans]
        counts = np.bincount(self.targets[self.targets >= 0])
        if len(counts):
            return Verdict(plans, cues, weigh([describe(*space, counts) for space in zip(traits, cues)]).spaces)
        return Verdict(plans, cues, softmax(UNLABELED_SHARPNESS * np.array(list(map(_promise, traits, cues)))))

    def _sensible(self, plans: list[Plan]) -> list[Plan]:
        """A table's short texts, such as names, may join its other columns. A few labels can flatter them alone."""
        with_columns = [plan for plan in plans if "columns" in plan.views]
        if len(with_columns) in (0, len(plans)):
            return plans
        lengths = [len(text) for text in texts_of(self.samples.read(), self.samples.text_columns)]
        return with_columns if np.mean(lengths) < SHORT_TEXT else plans

    def _examine(self, plan: Plan) -> Cues:
        (index,), nodes = build_indexes(plan.join(self.points), [plan.graph], seed=self.seed, n_jobs=self.n_jobs)
        labeled = self.targets >= 0
        if not labeled.any():
            unknown = Cues._make(np.nan for _ in Cues._fields)
            return unknown._replace(graph_clarity=_clarity_from_seeds(index, self.seed))
        labels = NodeLabels(nodes[labeled], self.targets[labeled], self.targets.max() + 1)
        return read_cues(index, labels, gather_evidence(index, labels))


def list_plans(views: dict[str, View], graph: str) -> list[Plan]:
    """Each view alone, and any two that have a role side by side."""
    pairs = combinations([name for name, view in views.items() if view.role], 2)
    return [*(Plan((name,), graph) for name in views), *(Plan(pair, graph) for pair in pairs)]


def _clarity_from_seeds(index: PoolIndex, seed: int) -> float:
    rng, n_seeds = np.random.default_rng(seed), min(N_SEEDS, len(index.points))
    clarities = []
    for _ in range(N_SEEDINGS):
        nodes = rng.choice(len(index.points), n_seeds, replace=False)
        potentials, _ = index.diffusion.poisson(nodes, np.arange(n_seeds), n_seeds)
        clarities.append(measure_clarity(index, potentials.argmax(axis=1)))
    return float(np.mean(clarities))


def _is_settled(cues: Cues) -> bool:
    if np.isnan(cues.agreement):  # there are no labels
        return cues.graph_clarity >= SETTLED_SEEDED_CLARITY
    return cues.graph_clarity >= SETTLED_CLARITY and cues.agreement >= SETTLED_AGREEMENT


def _promise(traits: Terms, cues: Cues) -> float:
    bonus = sum(UNLABELED_BONUS.get(trait, 0) * share for trait, share in traits.items())
    return stretch(cues.graph_clarity) + bonus
