"""Base learners: the models that the ensemble weighs. To add one, write its `fit` in a new file and name it here.

`fit(propagation: Propagation) -> Scorer` learns from one space. A sample's scores should have about unit length.
Until `weighting`'s constants are fitted again, a new learner gets an equal share of the weight.
"""

from collections.abc import Iterable
from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np

from selftaught.base.threads import thread_map
from selftaught.model.propagation import Propagation
from selftaught.model.scorer import LinearScorer, Scorer


class BaseLearner(NamedTuple):
    fit: str  # "module:function"
    is_graph_based: bool = False  # `method="graph"` uses only these
    needs_columns: bool = False


BASE_LEARNERS = {
    "poisson": BaseLearner(f"{__name__}.builtin:fit_poisson", is_graph_based=True),
    "harmonic": BaseLearner(f"{__name__}.builtin:fit_harmonic", is_graph_based=True),
    "mbo": BaseLearner(f"{__name__}.builtin:fit_mbo", is_graph_based=True),
    "ridge": BaseLearner(f"{__name__}.builtin:fit_smoothed_ridge"),
    "discriminant": BaseLearner(f"{__name__}.builtin:fit_discriminant"),
    "kernel": BaseLearner(f"{__name__}.builtin:fit_kernel"),
    "trees": BaseLearner(f"{__name__}.builtin:fit_trees", needs_columns=True),
}


def fit_base_learners(propagation: Propagation, wanted: Iterable[bool], n_jobs: int | None = 1) -> list[Scorer]:
    """In the order of `BASE_LEARNERS`. One that is not wanted scores 0."""

    def fit(job: tuple[BaseLearner, bool]) -> Scorer:
        learner, is_wanted = job
        return (
            resolve_name(learner.fit)(propagation)
            if is_wanted
            else LinearScorer(np.zeros(propagation.labels.n_classes))
        )

    return list(thread_map(fit, list(zip(BASE_LEARNERS.values(), wanted, strict=True)), n_jobs))
