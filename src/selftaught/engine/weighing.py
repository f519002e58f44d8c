"""How far to believe each space, and each witness in it.

Every weight comes from a level, and each level is a linear function of a space's terms. `FITTED` holds those functions.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from selftaught.base.rows import Array
from selftaught.engine.cues import Cues
from selftaught.engine.evidence import WITNESSES
from selftaught.engine.fitted import FITTED

Table = Mapping[str, Mapping[str, float]]
Terms = dict[str, float]

# The functions are not trusted beyond the range of the data that they were fitted on.
MAX_LABELS_PER_CLASS, MAX_TESTED, MAX_CLASSES = 30, 400, 40
SPOTLESS_CLARITIES, BORDERS_SHARE = (0.98, 0.99), 0.7
MIN_SHARE, MAX_SPACES = 0.2, 3  # a space is dropped if it has less than this share of the best one's weight


class Weights(NamedTuple):
    spaces: Array  # (n_spaces,), summing to 1
    witnesses: Array  # (n_spaces, n_witnesses), with the spaces' weights multiplied in
    count_power: Array  # the classes' prior is this power of their numbers of labels
    hedge: Array  # the chance that the classes have nothing to do with the features


def describe(traits: Terms, cues: Cues, counts: Array) -> Terms:
    """A space's terms, from its views' traits, its cues, and each class's number of labels."""
    n_tested = int(counts[counts > 1].sum())
    held_out_fit, evidence = max(cues.smoothed_fit, cues.plain_fit), np.sqrt(min(n_tested, MAX_TESTED)) / 5
    terms = {
        "one": 1.0,
        "labels": np.log(min(counts.mean(), MAX_LABELS_PER_CLASS)) / 2,
        "classes": np.log(min(len(counts), MAX_CLASSES)) / 2 - 1,
        "untested": np.mean(counts == 1),
        "graph_clarity": stretch(cues.graph_clarity),
        "label_clarity": stretch(cues.label_clarity),
        "agreement": cues.agreement,
        "agreed_clarity": stretch(cues.graph_clarity) * cues.agreement,
        "stranded": 3 * cues.stranded,
        "evenness": cues.evenness,
        "apartness": np.clip(cues.apartness, -1, 1),
        # One grows with the weight of the evidence, to choose by. The other levels off, to be confident by.
        "held_out_evidence": held_out_fit * evidence,
        "held_out_fit": held_out_fit * n_tested / (n_tested + 20),
        "plain_gain": np.clip((cues.plain_fit - cues.smoothed_fit) * evidence, -1, 1),
    }
    return terms | traits | {"text_labels": traits.get("text", 0.0) * terms["labels"]}


def stretch(clarity: float) -> float:
    """Clarity on a log scale, since 0.98 is as much better than 0.94 as 0.8 is than 0.6."""
    return float(-np.log(1.02 - clarity) / 2)


def weigh(terms: Sequence[Terms]) -> Weights:
    """From each space's terms."""
    by_name = {name: np.array([one.get(name, 0.0) for one in terms]) for name in term_names(FITTED)}
    weights = weights_from(find_levels(by_name, FITTED))

    # On a nearly spotless graph, the errors that are left lie on its borders. They are too few for a fit to heed.
    spotless = np.interp([one["graph_clarity"] for one in terms], list(map(stretch, SPOTLESS_CLARITIES)), (0, 1))
    moved = BORDERS_SHARE * spotless[:, None] * weights.witnesses
    witnesses = weights.witnesses - moved
    witnesses[:, WITNESSES.index("borders")] += moved.sum(axis=1)
    return weights._replace(witnesses=witnesses)


def term_names(table: Table) -> set[str]:
    return {name for factors in table.values() for name in factors}


def find_levels(terms: Mapping[str, Array], table: Table) -> dict[str, Array]:
    return {
        level: np.sum([factor * terms[name] for name, factor in factors.items()], axis=0)
        for level, factors in table.items()
    }


def weights_from(levels: Mapping[str, Array]) -> Weights:
    """Each level is `(..., n_spaces)`."""
    spaces = softmax(levels["space"], axis=-1)
    by_witness = np.stack([levels[witness] for witness in WITNESSES], axis=-1)
    witnesses = spaces[..., None] * np.exp(levels["sharpness"][..., None] + by_witness)
    count_power = np.sum(spaces * levels["counts"], axis=-1)
    hedge = np.sum(spaces * expit(levels["hedge"]), axis=-1)
    return Weights(spaces, witnesses, count_power, hedge)


def spaces_to_keep(shares: Array) -> Array:
    """The numbers of the spaces that are worth building over the whole pool, best first."""
    best = np.argsort(-shares, kind="stable")[:MAX_SPACES]
    return best[shares[best] >= MIN_SHARE * shares[best[0]]]
