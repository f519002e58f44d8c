"""Figures. Each function returns a Matplotlib `Figure`, and neither shows nor saves it."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from selftaught.base.rows import flat, read_rows
from selftaught.base.validation import check_rows
from selftaught.sparse.atom_images import atom_images, mosaic

__all__ = ["atoms", "rate_distortion", "reconstructions", "sparse_evidence"]


def atoms(model: Any, *, n_columns: int | None = None, signed: bool = True) -> Figure:
    """A grid of up to 256 of an encoder's atoms or filters, each at its own contrast.

    Args:
        model: A fitted encoder or `PatchFeatures`, or an image stack. A `Stack` shows its
            back-projection. Atoms that are not images are drawn as the rows of a heat map.
        n_columns: The grid's width.
        signed: Put zero at mid-grey. Otherwise each image runs from its own black to its own white.

    Examples:
        >>> import numpy as np
        >>> atoms(np.random.default_rng(0).normal(size=(12, 8, 8))).axes[0].images[0].get_array().shape
        (19, 55)
    """
    images = (np.asarray(model) if hasattr(model, "shape") else atom_images(model))[:256]
    if images.ndim == 2:
        figure, limit = Figure((8, 6), layout="constrained"), np.abs(images).max()
        axes = figure.subplots()
        figure.colorbar(axes.imshow(images, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto"))
        axes.set(xlabel="Feature", ylabel="Atom")
        return figure
    picture = mosaic(images, n_columns or math.ceil(math.sqrt(2.5 * len(images))), signed)
    figure = Figure((8, 8 * picture.shape[0] / picture.shape[1]))
    axes = figure.add_axes((0, 0, 1, 1))
    axes.imshow(picture, cmap="gray", vmin=0, vmax=1, interpolation="nearest")
    axes.axis("off")
    return figure


def reconstructions(model: Any, X: Any) -> Figure:
    """The first twelve images of `X`, `(n, h, w[, c])`, above what the encoder rebuilds from their codes.

    Examples:
        >>> from sklearn.datasets import load_digits
        >>> from selftaught import SESM
        >>> images = load_digits().images
        >>> figure = reconstructions(SESM(30, max_steps=300).fit(images), images)
    """
    images = read_rows(check_rows(X), slice(12))
    rebuilt = np.asarray(model.inverse_transform(model.transform(flat(images)))).reshape(images.shape)
    return atoms(
        np.concatenate([images, rebuilt if images.min() < 0 else rebuilt.clip(0)]),
        n_columns=len(images),
        signed=False,
    )


def rate_distortion(results: Mapping[str, Sequence[Any]]) -> Figure:
    """The plane of RMSE against entropy, with one line of `selftaught.rate_distortion` results for each name.

    Examples:
        >>> figure = rate_distortion({"PCA": [(0.45, 0.3), (0.15, 1.8)], "RBM": [(0.26, 0.5)]})
    """
    figure = Figure((6.5, 4.5), layout="constrained")
    axes = figure.subplots()
    lines = [axes.plot(*np.transpose(points)[::-1], marker="o")[0] for points in results.values()]
    axes.set(xlabel="Entropy (bits a pixel)", ylabel="RMSE", xlim=(0, None), ylim=(0, None))
    axes.legend(lines, [_plain(name) for name in results], fontsize="small")
    return figure


def sparse_evidence(model: Any, sample: Any) -> Figure:
    """One sample's class residuals and coefficients under a fitted `SparseRepresentationClassifier`.

    Examples:
        >>> from sklearn.datasets import load_digits
        >>> from selftaught import SparseRepresentationClassifier
        >>> X, y = load_digits(return_X_y=True)
        >>> figure = sparse_evidence(SparseRepresentationClassifier().fit(X[:300], y[:300]), X[300])
    """
    details = model.predict_details(np.asarray(sample)[None])
    figure, label = Figure((8, 5), layout="constrained"), details.label[0]
    top, bottom = figure.subplots(2)
    names = [_plain(name) for name in model.classes_]
    top.bar(range(len(names)), details.residuals[0], color=np.where(model.classes_ == label, "C3", "C0"))
    top.set_xticks(range(len(names)), names, rotation=90 * (max(map(len, names)) > 2), fontsize="small")
    title = f"Class {_plain(label)}: SCI {details.sci[0]:.2f}, residual ratio {details.residual_ratio[0]:.2f}"
    top.set(title=title, xlabel="Class", ylabel="Residual")
    order = np.argsort(model.atom_labels_, kind="stable")
    colours = np.where(model.atom_labels_[order] == label, "C3", "C0")
    bottom.vlines(range(len(order)), 0, details.codes.toarray()[0, order], colors=colours)
    bottom.set(xlabel="Labeled samples, by class", ylabel="Coefficient")
    return figure


def _plain(name: object) -> str:
    return str(name).replace("$", r"\$")  # or Matplotlib would read it as mathematics
