"""Sparse codes over a fixed dictionary, as a transformer."""

import math
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from selftaught.base.rows import Array, Rows, flat, read_rows, reshape_rows
from selftaught.base.saving import INPUT_FIELDS, saved
from selftaught.base.validation import check_rows, check_samples
from selftaught.sparse.coding.encode import encode
from selftaught.sparse.coding.inputs import check_objective, check_signals, hide_unknown, wrap_sparse
from selftaught.sparse.coding.objective import Objective
from selftaught.sparse.coding.units import dense
from selftaught.sparse.encoder import Encoder


class DictionaryEncoder(Encoder):
    """Codes samples exactly, over `components_`."""

    def transform(self, X: Any, *, mask: Any = None) -> Rows:
        """Optimal codes, `(n_samples, n_atoms)`. A Dask array gives a lazy result.

        `X` may be a SciPy sparse matrix. `mask` is true where a value of `X` is known, and has its shape
        or one sample's. The other values are ignored, and may be NaN.
        """
        X, mask = hide_unknown(X, mask)
        return self._encode(check_samples(self, X, reset=False), mask)

    def fit_transform(self, X: Any, y: Any = None, *, mask: Any = None) -> Rows:
        """`fit` and then `transform`, both under the mask."""
        fitted = self.fit(X, y) if mask is None else self.fit(X, y, mask=mask)  # type: ignore[attr-defined]
        return fitted.transform(X, mask=mask)

    def inverse_transform(self, X: Any) -> Rows:
        """Reconstructions, `(n_samples, n_features)`, from dense or sparse codes `(n_samples, n_components)`."""
        return super().inverse_transform(wrap_sparse(X))

    def _encode(self, X: Rows, mask: Rows | None) -> Rows:
        shape = (math.prod(X.shape[1:]),)
        X, mask = reshape_rows(X, shape), None if mask is None else reshape_rows(mask, shape)
        objective = self._objective()
        signals, dictionary = check_signals(X, self.components_, objective)
        signals = signals._replace(values=self._lazy_signals(signals.values, mask), mask=mask)
        return encode(signals, dictionary, objective, n_jobs=self.n_jobs)

    def _lazy_signals(self, X: Rows, mask: Rows | None) -> Rows:
        """`_signals` of flat samples, with zeros for the unknown values, without reading them yet."""
        return X

    def _signals(self, X: Array) -> Array:
        """Samples as the dictionary sees them."""
        return flat(X)

    def _decode(self, codes: Array) -> Array:
        return codes @ self.components_

    def _objective(self) -> Objective:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


@saved("SparseCoder", *INPUT_FIELDS)
class SparseCoder(DictionaryEncoder):
    """`sparse_encode` over a fixed dictionary, as a transformer.

    With `alpha`, each code minimises `0.5*||x - zD||^2 + alpha*||z||_1 + 0.5*l2*||z||^2`. With
    `epsilon`, it minimises `||z||_1` subject to `||x - zD|| <= epsilon`. With `algorithm="omp"`, it is
    greedy, and stops at `n_nonzero_coefs` atoms or within `epsilon`.

    Args:
        dictionary: Atoms, `(n_atoms, n_features)`.
        alpha: The L1 penalty. The lasso takes exactly one of `alpha` and `epsilon`.
        epsilon: The bound on each residual's length.
        l2: The elastic net's L2 penalty.
        positive: Allow no negative coefficient.
        algorithm: "lasso", or "omp" for orthogonal matching pursuit.
        n_nonzero_coefs: The most atoms in a greedy code.
        n_jobs: Threads; None uses every usable core.

    Examples:
        >>> import numpy as np
        >>> SparseCoder(np.eye(2), alpha=1.0).fit_transform([[3.0, 0.5]])
        array([[2., 0.]])
    """

    def __init__(
        self,
        dictionary: Any,
        alpha: float | None = None,
        *,
        epsilon: float | None = None,
        l2: float = 0.0,
        positive: bool = False,
        algorithm: str = "lasso",
        n_nonzero_coefs: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.dictionary = dictionary
        self.alpha = alpha
        self.epsilon = epsilon
        self.l2 = l2
        self.positive = positive
        self.algorithm = algorithm
        self.n_nonzero_coefs = n_nonzero_coefs
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, *, mask: Any = None) -> Self:
        """Check the settings against `X`. Nothing is learned, so `transform` works without it."""
        objective = self._objective()
        X = check_samples(self, hide_unknown(X, mask)[0], reset=True)
        check_signals(flat(read_rows(X, slice(1))), self.dictionary, objective)
        return self

    def transform(self, X: Any, *, mask: Any = None) -> Rows:
        """Codes, `(n_samples, n_atoms)`. A Dask array gives a lazy result. `mask` is as in `sparse_encode`."""
        if hasattr(self, "sample_shape_"):
            return super().transform(X, mask=mask)
        X, mask = hide_unknown(X, mask)
        return self._encode(check_rows(X), mask)

    @property
    def components_(self) -> Array:  # type: ignore[override]
        return np.asarray(dense(self.dictionary), np.float64)

    def _objective(self) -> Objective:
        return check_objective(self.alpha, self.epsilon, self.l2, self.positive, self.algorithm, self.n_nonzero_coefs)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags
