"""A k-nearest-neighbor classifier over the distinct training rows."""

import numpy as np
from scipy import sparse

from .._neighbors import NeighborIndex, NeighborLists
from .._utils.typing import Array

NOISE_LABEL = -1
DEFAULT_VOTE_COUNT = 15

# A query equals its nearest row if that distance is below this fraction of its farthest neighbor's.
_DUPLICATE_TOLERANCE = 1e-4
_VOTE_DECIMALS = 9  # vote counts are sums of fractions, and rounding errors must not break ties


class NeighborClassifier:
    """Label queries by the majority among their k nearest training samples.

    Parameters
    ----------
    index : NeighborIndex
        The index of the training samples. The methods take the result of its `query`.
    labels : ndarray of shape (n_samples,), dtype int
        Cluster ids, which need not be consecutive. Any negative label is noise.

    Attributes
    ----------
    classes : ndarray of shape (n_classes,), dtype int
        All ids from 0 to the largest, followed by `NOISE_LABEL` if there is noise.
    """

    def __init__(self, index: NeighborIndex, labels: Array) -> None:
        self.classes = np.arange(labels.max() + 1)
        if labels.min() < 0:
            self.classes = np.append(self.classes, NOISE_LABEL)
        self._duplicate_counts = np.diff(index.offsets)
        indexed_labels = labels[index.order[: index.offsets[-1]]]
        fractions = (1 / self._duplicate_counts).repeat(self._duplicate_counts)
        # Entry (i, c) is the fraction of the duplicates of distinct row i that have class c.
        self._class_fractions = sparse.csr_array(
            (fractions, self._get_columns(indexed_labels), index.offsets),
            shape=(len(self._duplicate_counts), len(self.classes)),
            copy=True,
        )

    def predict(self, neighbors: NeighborLists, k: int) -> Array:
        """Return each query's most frequent label, the smallest in a tie.

        A query without neighbors is noise.
        """
        votes = self._count_votes(neighbors, k).tocoo()
        order = np.lexsort([self.classes[votes.col], -votes.data.round(_VOTE_DECIMALS), votes.row])
        queries, first_entries = np.unique(votes.row[order], return_index=True)
        labels = np.full(votes.shape[0], NOISE_LABEL)
        labels[queries] = self.classes[votes.col[order[first_entries]]]
        return labels

    def predict_proba(self, neighbors: NeighborLists, k: int, labels: Array) -> Array:
        """Return the vote fractions, of shape (n_queries, n_classes).

        Each query's entry in `labels` gets as many extra votes as it needs to be the argmax.
        """
        votes = self._count_votes(neighbors, k).toarray()
        columns = self._get_columns(labels).clip(max=len(self.classes) - 1)
        has_column = self.classes[columns] == labels.clip(NOISE_LABEL)
        max_votes = votes.max(axis=1)
        is_argmax = (votes.argmax(axis=1) == columns) & (max_votes > 0)
        queries = np.flatnonzero(has_column & ~is_argmax)
        votes[queries, columns[queries]] = max_votes[queries] + 1
        votes[~votes.any(axis=1)] = 1
        return votes / votes.sum(axis=1, keepdims=True)

    def _get_columns(self, labels: Array) -> Array:
        return np.where(labels < 0, len(self.classes) - 1, labels)

    def _count_votes(self, neighbors: NeighborLists, k: int) -> sparse.csr_array:
        """Return the votes of the k nearest samples, of shape (n_queries, n_classes).

        A query equal to a training sample gets the votes of that sample and its duplicates only.
        """
        distances, indices = neighbors
        n_queries, n_neighbors = indices.shape
        is_neighbor = indices >= 0
        duplicate_counts = np.where(is_neighbor, self._duplicate_counts[indices], 0)
        nearer_counts = duplicate_counts.cumsum(axis=1) - duplicate_counts
        vote_counts = (k - nearer_counts).clip(0, duplicate_counts)

        max_distances = np.where(is_neighbor, distances, 0).max(axis=1)
        is_training_sample = distances[:, 0] <= _DUPLICATE_TOLERANCE * max_distances
        vote_counts[is_training_sample, 1:] = 0

        votes_by_row = sparse.csr_array(
            (vote_counts.ravel(), indices.clip(0).ravel(), np.arange(n_queries + 1) * n_neighbors),
            shape=(n_queries, len(self._duplicate_counts)),
        )
        return votes_by_row @ self._class_fractions
