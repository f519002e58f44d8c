"""How far a goal is proven, in figures and in words."""

import math
from dataclasses import dataclass

from selftaught.proof.sampling import RISK


@dataclass(frozen=True)
class Progress:
    """What `Sorter.progress` says. As text, it is the same in a sentence or two.

    With `find`, shares are of that class's members, and an error is a member that has not been found.
    """

    goal: float | None
    find: str | None
    is_proven: bool
    proven: float  # at least this share of all labels is right, with 95% confidence
    max_errors: int  # the same as a number of samples
    n_samples: int  # without junk
    n_labeled: int  # by a person, junk too
    n_found: int | None  # with `find`
    n_remaining: int | None  # about how many more labels the goal needs; None while that cannot be told
    n_skipped: int  # questions that were passed over, which count as errors

    def __str__(self) -> str:
        confidence, given = f"with {1 - RISK:.0%} confidence", f"you gave {self.n_labeled:,}"
        share = percent(self.goal) if self.is_proven and self.goal else f"{math.floor(round(100 * self.proven, 6))}%"
        if self.find is None:
            claim = f"at least {share} of all {self.n_samples:,} labels are right, {confidence}, and {given}."
        elif not self.n_found:
            at_most = f", and at most {self.max_errors:,} remain" if self.max_errors else ""
            claim = f"no {self.find!r} is among the {self.n_labeled:,} samples that you judged{at_most}."
        else:
            more = f"at most {self.max_errors:,} more remain" if self.max_errors else "no more remain"
            claim = (
                f"at least {share} of {self.find!r} is found, {confidence}: you found {self.n_found:,} among the "
                f"{self.n_labeled:,} that you judged, and {more}."
            )
        if self.is_proven:
            is_untested = self.find is None and not self.max_errors and self.n_labeled >= self.n_samples
            return claim[0].upper() + claim[1:] + is_untested * " None was tested: your labels are taken to be right."
        sentences = [f"So far, {claim}"]
        if self.goal is not None and self.n_remaining is not None:
            sentences.append(f"To prove {percent(self.goal)} takes about {rounded(self.n_remaining):,} more.")
        if self.n_skipped:
            sentences.append(f"Skipped samples count as errors until you label them: {self.n_skipped:,}.")
        return " ".join(sentences)


def percent(share: float) -> str:
    return f"{100 * share:.10g}%"


def rounded(n: int) -> int:
    """To two figures, since it is an estimate."""
    return round(n, min(0, 2 - len(str(n))))
