"""The outlier score of a row: its distance from the training data, relative to the local density.

The score is the mean distance to the nearest distinct training rows, divided by the square root of
those rows' own mean neighbor distances. The root normalizes for density only in part, which
separates outliers from inliers better than the plain distance or the full ratio does.

Duplicates count as one neighbor. Otherwise each duplicated training row would have neighbors at
distance 0, and new inliers would score higher than the training data.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._neighbors import NeighborIndex, NeighborLists, Neighbors
from .._utils.persistence import register_record
from .._utils.typing import Array

OUTLIER_NEIGHBOR_COUNT = 5

_MIN_SCALE = 1e-150  # avoids a division by zero, and keeps the quotient finite
_TIE_TOLERANCE = 1e-6  # relative: the training distances are float32


@register_record
@dataclass(frozen=True, eq=False)
class OutlierReference:
    """The statistics of the training data that new rows are compared with.

    Attributes
    ----------
    radii : ndarray of shape (n_samples,)
        The mean distance of each training sample to its nearest distinct rows.
    sorted_scores : ndarray of shape (n_scored_samples,)
        The leave-one-out outlier scores of the training samples, ascending.
    """

    radii: Array
    sorted_scores: Array

    @classmethod
    def from_neighbors(cls, neighbors: Neighbors) -> Self:
        assert neighbors.distances is not None
        indices = neighbors.neighbor_indices[:, :OUTLIER_NEIGHBOR_COUNT]
        is_neighbor = indices >= 0
        distances = neighbors.distances[:, :OUTLIER_NEIGHBOR_COUNT].astype(np.float64)
        distances = np.where(is_neighbor, distances, 0) * neighbors.distance_unit
        radii = distances.sum(axis=1) / is_neighbor.sum(axis=1).clip(1)
        scores = compute_outlier_scores(distances, radii[indices], is_neighbor)

        duplicate_counts = np.diff(neighbors.offsets)
        scores[~is_neighbor.any(axis=1) & (duplicate_counts > 1)] = 0  # only duplicates are near
        sample_radii = np.zeros(len(neighbors.order))
        sample_radii[neighbors.order[: neighbors.offsets[-1]]] = radii.repeat(duplicate_counts)
        return cls(sample_radii, np.sort(scores.repeat(duplicate_counts)))

    def compute_p_values(self, index: NeighborIndex, neighbors: NeighborLists) -> Array:
        """Return, for each query, the fraction of the training scores that reach its score."""
        distances, indices = (array[:, :OUTLIER_NEIGHBOR_COUNT] for array in neighbors)
        sample_indices = index.order[index.offsets[indices.clip(0)]]
        scores = compute_outlier_scores(distances, self.radii[sample_indices], indices >= 0)
        lower_counts = self.sorted_scores.searchsorted(scores * (1 - _TIE_TOLERANCE))
        return (len(self.sorted_scores) - lower_counts) / max(len(self.sorted_scores), 1)


def compute_outlier_scores(distances: Array, neighbor_radii: Array, is_neighbor: Array) -> Array:
    """Return the score of each row, which is infinite for a row without neighbors.

    All arguments have shape (n_rows, n_neighbors). `is_neighbor` is False for padding.
    """
    neighbor_counts = is_neighbor.sum(axis=1)
    distance_sums = np.where(is_neighbor, distances, 0).sum(axis=1, dtype=np.float64)
    radius_sums = np.where(is_neighbor, neighbor_radii, 0).sum(axis=1)
    scales = np.sqrt(radius_sums * neighbor_counts).clip(_MIN_SCALE)
    return np.where(neighbor_counts > 0, distance_sums / scales, np.inf)
