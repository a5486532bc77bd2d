"""How much each input column contributes to the separation of clusters."""

import numpy as np
from scipy import sparse

from .._utils.typing import Array, Matrix
from .encoder import MixedTableEncoder


def compute_column_importances(
    X_encoded: Matrix, labels: Array, encoder: MixedTableEncoder | None
) -> Array:
    """Return each input column's fraction of the between-cluster sum of squares.

    `X_encoded` is the output of `encoder`, or the input itself if that is None. `labels` are
    integers from 0, or -1 for noise, which is left out. The result has shape (n_features_in,) and
    sums to 1, or is all zeros if there are fewer than two clusters.
    """
    sums_of_squares = _compute_between_sums_of_squares(X_encoded, labels)
    if encoder is not None:
        input_indices = encoder._get_input_indices()  # noqa: SLF001
        sums_of_squares = np.bincount(input_indices, sums_of_squares, encoder.n_features_in_)
    total = sums_of_squares.sum()
    return sums_of_squares / total if total > 0 else sums_of_squares


def _compute_between_sums_of_squares(X: Matrix, labels: Array) -> Array:
    """Return the size-weighted squared deviations of the cluster means, of shape (n_features,)."""
    row_indices = np.flatnonzero(labels >= 0)
    _, clusters, sizes = np.unique(labels[row_indices], return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return np.zeros(X.shape[1])
    averaging = sparse.csr_array(
        (1 / sizes[clusters], (clusters, row_indices)), shape=(len(sizes), len(labels))
    )
    means = averaging @ X
    means = means.toarray() if sparse.issparse(means) else means
    return sizes @ (means - np.average(means, axis=0, weights=sizes)) ** 2
