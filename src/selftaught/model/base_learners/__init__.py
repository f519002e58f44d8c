"""Base learners: the models that the ensemble weighs. To add one, write its `fit` in a new file and name it here.

`fit(propagation: Propagation) -> Scorer` learns from one space. A sample's scores should have about unit length.
Until `weighting`'s constants are fitted again, a new learner gets an equal share of the weight.
"""

from pkgutil import resolve_name
from typing import NamedTuple

from selftaught.base.threads import thread_map
from selftaught.model.propagation import Propagation
from selftaught.model.scorer import Scorer


class BaseLearner(NamedTuple):
    fit: str  # "module:function"
    is_graph_based: bool = False  # `method="graph"` uses only these


BASE_LEARNERS = {
    "poisson": BaseLearner(f"{__name__}.builtin:fit_poisson", is_graph_based=True),
    "harmonic": BaseLearner(f"{__name__}.builtin:fit_harmonic", is_graph_based=True),
    "ridge": BaseLearner(f"{__name__}.builtin:fit_smoothed_ridge"),
    "logistic": BaseLearner(f"{__name__}.builtin:fit_plain_logistic"),
    "discriminant": BaseLearner(f"{__name__}.builtin:fit_discriminant"),
    "mbo": BaseLearner(f"{__name__}.builtin:fit_mbo", is_graph_based=True),
}


def fit_base_learners(propagation: Propagation, n_jobs: int | None = 1) -> list[Scorer]:
    """In the order of `BASE_LEARNERS`."""
    fits = [resolve_name(learner.fit) for learner in BASE_LEARNERS.values()]
    return list(thread_map(lambda fit: fit(propagation), fits, n_jobs))
