"""The ensemble's weights: of each space, and of each base learner in it.

Each is a softmax of levels, and each level is a linear function of a space's terms. `FITTED` holds those functions.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import logit, softmax

from selftaught.base.rows import Array
from selftaught.model.base_learners import BASE_LEARNERS
from selftaught.model.fitted import FITTED
from selftaught.model.meta_features import MetaFeatures

Table = Mapping[str, Mapping[str, float]]
Terms = dict[str, float]

# The functions are not trusted beyond the range of the data that they were fitted on.
MAX_LABELS_PER_CLASS, MAX_TESTED, MAX_CLASSES = 100, 400, 40
SPOTLESS_MODULARITIES, SPOTLESS_AGREEMENTS, MBO_SHARE = (0.98, 0.99), (0.8, 0.88), 0.7
MIN_LEARNER_SHARE = 0.05  # of its space's weight, below which a base learner is not worth fitting


class Weights(NamedTuple):
    spaces: Array  # (n_spaces,), summing to 1
    learners: Array  # (n_spaces, n_learners), with the spaces' weights multiplied in
    smoothing: float = 0.0  # the chance that a sample's class has nothing to do with its scores


def space_terms(traits: Terms, meta: MetaFeatures, counts: Array) -> Terms:
    """From its views' traits, its meta-features, and each class's number of labels."""
    n_tested = int(counts[counts > 1].sum())
    held_out_fit = max(meta.smoothed_fit, meta.plain_fit)
    accuracy, chance = np.nan_to_num(meta.held_out_accuracy), 1 / len(counts)
    # One grows with the number of held-out labels, to choose by. The other levels off, to be confident by.
    evidence, trust = np.sqrt(min(n_tested, MAX_TESTED)) / 5, n_tested / (n_tested + 20)
    return {
        "one": 1.0,
        "labels": np.log(min(counts.mean(), MAX_LABELS_PER_CLASS)) / 2,
        "classes": np.log(min(len(counts), MAX_CLASSES)) / 2 - 1,
        "chance": chance,
        "modularity": stretch(meta.graph_modularity),
        "ridge_modularity": 3 * meta.ridge_modularity,
        "agreement": meta.agreement,
        "stranded": 3 * meta.stranded,
        "evenness": meta.evenness,
        "cohesion": 2 * meta.cohesion,
        "held_out_fit": held_out_fit,
        "held_out_evidence": held_out_fit * evidence,
        "held_out_accuracy": logit((accuracy * n_tested + chance) / (n_tested + 1.5)) * trust,
        # Held-out labels that were the doubtful samples are missed even by a good model.
        "misses": trust * min(meta.typicality, 1) ** 2 * np.clip((1 - accuracy) / (1 - chance), 0, 1),
        "plain_gain": np.clip((meta.plain_fit - meta.smoothed_fit) * evidence, -1, 1),
        "untested_network": traits.get("network", 0.0) * (1 - trust),
        "has_columns": traits.get("has_columns", 0.0),
    }


def stretch(modularity: float) -> float:
    """Normalised modularity on a log scale, since 0.98 is as much better than 0.94 as 0.8 is than 0.6."""
    return float(-np.log(1.02 - modularity) / 2)


def level(terms: Terms, factors: Mapping[str, float]) -> float:
    return sum(factor * terms[name] for name, factor in factors.items())


def space_shares(terms: Sequence[Terms], table: Table | None = None) -> Array:
    return softmax([level(one, (table or FITTED)["space"]) for one in terms])


def serving(terms: Terms) -> Array:
    """Which base learners can work in a space."""
    return np.array([bool(terms["has_columns"]) or not one.needs_columns for one in BASE_LEARNERS.values()])


def weigh(terms: Sequence[Terms], is_graph_only: bool = False, table: Table | None = None) -> Weights:
    """From each space's terms. The weights sum to 1, until `calibrate` scales them."""
    spaces = space_shares(terms, table)
    learners = np.array([_learner_shares(one, is_graph_only, table or FITTED) for one in terms])
    return Weights(spaces, spaces[:, None] * learners)


def _learner_shares(terms: Terms, is_graph_only: bool, table: Table) -> Array:
    is_used = serving(terms) & [one.is_graph_based or not is_graph_only for one in BASE_LEARNERS.values()]
    shares = np.exp([level(terms, table[name]) if name in table else np.nan for name in BASE_LEARNERS])
    shares = is_used * np.nan_to_num(shares, nan=float(np.nanmean(shares[is_used])))  # the mean, for a new one
    shares /= shares.sum()

    # On a nearly spotless graph, the errors that are left lie on its borders. They are too few for a fit to heed.
    moved = MBO_SHARE * np.interp(terms["modularity"], list(map(stretch, SPOTLESS_MODULARITIES)), (0, 1))
    moved *= np.interp(terms["agreement"], SPOTLESS_AGREEMENTS, (0, 1))  # or a class may be several clean clumps
    shares *= 1 - moved
    shares[list(BASE_LEARNERS).index("mbo")] += moved
    shares[(shares < MIN_LEARNER_SHARE) & [name in table for name in BASE_LEARNERS]] = 0
    return shares / shares.sum()
