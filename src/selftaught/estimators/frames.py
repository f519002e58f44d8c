"""A user's transformer that picks columns by name must see the DataFrame, and not our rows of numbers."""

from functools import partial
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from selftaught.base.errors import as_input_error
from selftaught.base.validation import draw_seed
from selftaught.sparse.encoder import adopt, is_fitted


def picks_columns(features: Any, X: Any) -> bool:
    if not hasattr(X, "iloc") or not isinstance(features, BaseEstimator):
        return False
    from sklearn.compose import ColumnTransformer

    inner = features.estimator if isinstance(features, FrozenEstimator) else features
    return any(isinstance(part, ColumnTransformer) for part in (inner, *inner.get_params().values()))


def fit_on_frame(features: Any, X: Any, random_state: Any) -> Any:
    """The fitted transformer, for a frame with columns of any kind."""
    transformer = adopt(features, draw_seed(random_state), None)
    with as_input_error():
        return transformer if is_fitted(transformer) else transformer.fit(X)


def through(transformer: Any, X: Any) -> Any:
    with as_input_error():
        return transformer.transform(X)


def with_names(features: Any, X: Any) -> Any:
    """For a frame of numbers: `features`, after a step that gives rows their columns' names back."""
    if not picks_columns(features, X):
        return features
    frame_type: Any = type(X)
    return make_pipeline(FunctionTransformer(partial(frame_type, columns=list(X.columns))), features)
