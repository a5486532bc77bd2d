"""The containers that X may come in, and the errors for those that are not tables."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from .._utils.typing import Array
from .columns import wrap_frame


def check_container(X: Any) -> None:
    """Raise a TypeError if X is an object that users pass by mistake, in place of its data."""
    if isinstance(X, BaseEstimator):
        raise TypeError("X is an estimator. A search takes scoring=GraphModularityScorer().")
    if nw.dependencies.is_polars_lazyframe(X):
        raise TypeError("X is a polars LazyFrame. Pass X.collect().")
    if hasattr(type(X), "obsm"):  # NumPy would read it as a sequence of one-cell slices
        raise TypeError(
            f"X is an {type(X).__name__} object. Pass one of its matrices, such as "
            "adata.obsm['X_pca'], or NeighborGraph.from_adjacency(adata.obsp['connectivities'])."
        )


def unwrap_table(X: Any) -> Any:
    """Return X as a narwhals frame, a 2-D ndarray or a sparse array, or raise if it is no table."""
    if not isinstance(X, nw.DataFrame):
        check_container(X)
    if np.ma.is_masked(X):
        raise ValueError("X has masked values. Drop those rows or fill them with an imputer.")
    X = wrap_frame(X)
    if not (isinstance(X, nw.DataFrame) or sparse.issparse(X)):
        X = convert_to_array(X)
    _check_shape(X.shape)
    if not isinstance(X, nw.DataFrame) and X.dtype.kind == "c":
        raise ValueError("Complex data not supported: X must hold real numbers.")
    return X


def convert_to_array(X: Any) -> Array:
    """Convert a series or a sequence of rows to an ndarray. An ndarray is not copied."""
    is_series = isinstance(X, nw.Series)
    # The elements of these are numbers, or a vector for each row.
    if is_series:
        X = X.to_list()
    elif isinstance(X, np.ndarray) and X.dtype == object and X.ndim == 1:
        X = X.tolist()
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise ValueError("The rows of X differ in length, or some are missing.") from error
    if array.dtype.kind in "SUT" and array.ndim == 1:
        raise ValueError(
            "X is a sequence of text. Convert it to vectors first, with a TfidfVectorizer or an "
            "embedding step in your pipeline."
        )
    if array.dtype.kind in "SU" and isinstance(X, list | tuple):  # NumPy made the numbers text
        array = np.asarray(X, dtype=object)
    if array.ndim == 3 and array.shape[2] == 1:  # univariate time series
        return array[:, :, 0]
    return array[:, None] if is_series and array.ndim == 1 else array


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) > 2:
        raise ValueError(
            f"X must have shape (n_samples, n_features), got {shape}. "
            "Flatten each sample with X.reshape(len(X), -1)."
        )
    if len(shape) < 2:
        raise ValueError(
            f"X must have shape (n_samples, n_features), got {shape}. X comes before the labels. "
            "Reshape your data with X.reshape(-1, 1) if it has a single feature."
        )
    if 0 in shape:
        problem = "0 feature(s)" if shape[0] else "no rows"
        raise ValueError(f"X has {problem} (shape={shape}) while a minimum of 1 is required.")
