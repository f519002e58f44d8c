"""How far a measured accuracy can be trusted."""

from typing import NamedTuple

from scipy.stats import binomtest

from selftaught.base.validation import check_count, check_number


class AccuracyInterval(NamedTuple):
    low: float
    high: float


def accuracy_interval(n_correct: int, n_total: int, confidence: float = 0.95) -> AccuracyInterval:
    """The Clopper-Pearson interval for an accuracy measured on a random sample.

    It covers the true accuracy with probability at least `confidence`, whatever that accuracy is.

    Examples:
        >>> low, high = accuracy_interval(47, 50)
        >>> round(low, 3), round(high, 3)
        (0.835, 0.987)
    """
    check_count("n_total", n_total)
    check_count("n_correct", n_correct, 0)
    check_number("n_correct", n_correct, 0, n_total)
    check_number("confidence", confidence, 0, 1, above=True)
    return AccuracyInterval(*map(float, binomtest(n_correct, n_total).proportion_ci(confidence, method="exact")))
