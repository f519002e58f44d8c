"""Black and white, for pixels whose type names neither: floats, and signed or 32-bit integers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from selftaught.base.rows import Array

WHITE = 65535  # pixels are kept in 16 bits, which hold 8-bit and 16-bit files exactly
USUAL_WHITES = (1, 255, WHITE)
MIN_LEVELS = 256  # that a file is left with, of the 16 bits
MIN_LEVELS_TO_SHARE = 16  # files that a model's scale would leave with fewer get their own
FILL, LARGEST_MEASURE = -9999, 1e30  # as maps mark missing values without saying so
DIM = 0.5


class Span(NamedTuple):
    low: float
    high: float

    @property
    def width(self) -> float:
        return self.high - self.low

    def holds(self, other: "Span") -> bool:
        return self.low <= other.low and other.high <= self.high


def find_missing(values: Array, no_data: float | None) -> Array:
    """Which values are no measurement."""
    is_missing = np.zeros(values.shape, bool)
    if values.dtype.kind == "f":
        is_missing |= ~(np.abs(values) <= np.float32(LARGEST_MEASURE))  # NaN too
    if no_data is not None:
        with np.errstate(over="ignore"):
            is_missing |= values == no_data
    if values.dtype.kind != "u" and float(values.min(where=~is_missing, initial=0)) == FILL:
        is_missing |= values == FILL
    return is_missing


def span_of(values: Array, is_missing: Array) -> Span:
    """It always holds zero."""
    return Span(float(values.min(where=~is_missing, initial=0)), float(values.max(where=~is_missing, initial=0)))


def scale_for(spans: Sequence[Span], preferred: Span | None = None) -> Span:
    """One black and one white for all these files. A few that lie far beyond the rest must not darken those."""
    widths = [span.width for span in spans if span.width]
    if not widths:
        return preferred or Span(0, 1)
    usual_width = max(np.quantile(widths, 0.9, method="lower"), preferred.width if preferred else 0)
    whole = _union([span for span in spans if span.width <= MIN_LEVELS * usual_width])
    if preferred is not None and whole.width / preferred.width * WHITE >= MIN_LEVELS_TO_SHARE:
        return _union([preferred, whole])
    white = next((level for level in USUAL_WHITES if whole.high <= 2 * level), whole.high)
    if whole.low < 0 or white > MIN_LEVELS * whole.high:
        return whole
    return Span(0, max(white, whole.high))  # a little over a range is still that range


def peak_of(pixels: Array) -> float:
    """The brightest level of two pixels side by side, so that a camera's hot pixel does not count."""
    pairs = np.minimum(pixels[:, 1:], pixels[:, :-1]) if pixels.shape[1] > 1 else pixels
    return float(pairs.max())


def brightened(picture: Array, usual_peak: float) -> Array:
    """For people to see, where a pool uses only its files' low bits. A picture that is dimmer than most stays so."""
    if usual_peak >= DIM or picture.min() < 0 or picture.max() > 1:
        return picture
    white = max(usual_peak, peak_of(picture)) or picture.max() or 1
    return np.minimum(picture / white, 1)


def _union(spans: Sequence[Span]) -> Span:
    return Span(min(span.low for span in spans), max(span.high for span in spans))
