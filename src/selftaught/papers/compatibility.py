"""How well an encoder's codes stand for the samples."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import entropy

from selftaught.base.errors import InputError
from selftaught.base.rows import Array, dots, flat, read_rows
from selftaught.base.threads import blocks
from selftaught.base.validation import check_count, check_rows


class RateDistortion(NamedTuple):
    rmse: float
    bits_per_pixel: float


def compatibility(model: Any, X: Any) -> float:
    """How well a model learned from one source rebuilds samples `X` of another (Ziegler, equation 4).

    It is `1 - mean(||x - reconstruction||^2 / ||x||^2)`, clipped to [0, 1], leaving out all-zero
    rows. Use it to rank sources under one method, size and penalty. Across methods it misleads:
    PCA reconstructs best and classifies worst.

    Args:
        model: A fitted encoder with `transform` and `inverse_transform`. If it normalises its
            input, `x` is the normalised sample.
        X: Vectors or an image stack.

    Examples:
        >>> import numpy as np
        >>> from selftaught import SparseCoder
        >>> round(compatibility(SparseCoder(np.eye(2)[:1], alpha=0), [[3.0, 4.0]]), 2)
        0.36
    """
    shares = _explained_shares(model, X)
    if np.isnan(shares).all():
        raise InputError("Every row of X is zero, so there is nothing to reconstruct.")
    return float(np.clip(np.nanmean(shares), 0, 1))


def compatibility_samples(model: Any, X: Any) -> Array:
    """`compatibility` for each sample: `(n_samples,)`, clipped to [0, 1], NaN for an all-zero row.

    Examples:
        >>> import numpy as np
        >>> from selftaught import SparseCoder
        >>> compatibility_samples(SparseCoder(np.eye(2)[:1], alpha=0), [[1.0, 0], [0, 1.0], [0, 0]])
        array([ 1.,  0., nan])
    """
    return np.clip(_explained_shares(model, X), 0, 1)


def rate_distortion(model: Any, X: Any, bins: int = 256) -> RateDistortion:
    """The error and the size of quantised codes (Ranzato et al., section 4.1).

    Codes are rounded to `bins` evenly spaced levels that include both ends: of [0, 1] for logistic
    units, and of each component's own range otherwise. `rmse` is the error of their reconstruction
    over the input's standard deviation. `bits_per_pixel` is the entropy of one histogram of all
    levels, times code size over input size.

    Args:
        model: A fitted encoder with `transform` and `inverse_transform`.
        X: Vectors or an image stack.
        bins: The number of levels.

    Examples:
        >>> import numpy as np
        >>> from selftaught import SparseCoder
        >>> rate_distortion(SparseCoder(np.eye(2), alpha=0), [[0.0, 1.0], [1.0, 0.0]], bins=2)
        RateDistortion(rmse=0.0, bits_per_pixel=1.0)
    """
    check_count("bins", bins, 2)
    low, high = np.array(0.0), np.array(1.0)
    if not getattr(model, "_has_logistic_units", False):
        ranges = np.array([(codes.min(axis=0), codes.max(axis=0)) for _, codes in _coded_blocks(model, X)], float)
        low, high = ranges[:, 0].min(axis=0), ranges[:, 1].max(axis=0)
    spacing = np.where(high > low, high - low, 1) / (bins - 1)
    counts, error, moments = np.zeros(bins), 0.0, []
    for signals, codes in _coded_blocks(model, X):
        levels = np.rint((codes - low) / spacing).astype(int).clip(0, bins - 1)
        counts += np.bincount(levels.ravel(), minlength=bins)
        error += ((signals - np.asarray(model.inverse_transform(low + levels * spacing))) ** 2).sum()
        moments.append((signals.size, signals.mean(), signals.var()))
    sizes, means, variances = np.array(moments).T
    spread = sizes @ (variances + (means - np.average(means, weights=sizes)) ** 2)
    if not spread:
        raise InputError("X is constant, so there is no deviation to measure the error against.")
    return RateDistortion(float(np.sqrt(error / spread)), float(entropy(counts, base=2) * counts.sum() / sizes.sum()))


def _explained_shares(model: Any, X: Any) -> Array:
    shares = []
    for signals, codes in _coded_blocks(model, X):
        errors, energy = signals - np.asarray(model.inverse_transform(codes)), dots(signals, signals)
        shares.append(1 - dots(errors, errors) / np.where(energy > 0, energy, np.nan))
    return np.concatenate(shares)


def _coded_blocks(model: Any, X: Any) -> Iterator[tuple[Array, Array]]:
    """What the model sets out to reconstruct, and its codes, block by block."""
    if not hasattr(model, "inverse_transform"):
        raise InputError(f"{type(model).__name__} has no decoder: the model needs inverse_transform.")
    X = check_rows(X)
    for rows in blocks(len(X), 4096):
        block = flat(read_rows(X, rows))
        codes = np.asarray(model.transform(block))
        yield getattr(model, "_signals", flat)(block).astype(np.float64), codes
