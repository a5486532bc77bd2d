"""Match the clusters of one model to those of a reference model that was fitted on other rows.

The reference labels the model's training rows. The overlap of two clusters is the number of rows
that have both labels and that are inliers to the reference. Without that condition, a new cluster
would take the id of whichever cluster of the reference is nearest to it.
"""

from itertools import count
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.utils import _safe_indexing, indexable  # both public and documented

from .._utils.typing import Array
from .label_mapping import LabelMapping
from .neighbor_predictor import NeighborPredictor, PredictionOptions
from .voting import NOISE_LABEL

MAX_OUTLIER_P_VALUE = 0.01
MIN_OVERLAP_FRACTION = 0.25  # of the rows of the model's cluster
_MAX_ROWS_PER_CLUSTER = 500  # the overlap of a larger cluster is estimated from a sample


class Alignment(NamedTuple):
    """The new id of each cluster, and the table that `align_clusters` documents."""

    mapping: LabelMapping
    table: dict[str, Array]


def sample_cluster_rows(X: Any, labels: Array) -> tuple[Any, Array]:
    """Return up to `_MAX_ROWS_PER_CLUSTER` random rows of each cluster, and their labels."""
    shuffled = np.random.default_rng(0).permutation(len(labels))
    order = shuffled[np.argsort(labels[shuffled], kind="stable")]
    sorted_labels = labels[order]
    ranks_in_cluster = np.arange(len(order)) - sorted_labels.searchsorted(sorted_labels)
    indices = np.sort(order[ranks_in_cluster < _MAX_ROWS_PER_CLUSTER])
    (X,) = indexable(X)
    return _safe_indexing(X, indices), labels[indices]


def compute_alignment(
    predictor: NeighborPredictor,
    reference: NeighborPredictor,
    X_sample: Any,
    sample_labels: Array,
    reference_options: PredictionOptions,
) -> Alignment:
    """Match the clusters one to one, so that the total weighted overlap is largest.

    `X_sample` and `sample_labels` come from `sample_cluster_rows`, for the rows of `predictor`.
    """
    sizes = predictor.cluster_sizes
    reference_sizes = reference.cluster_sizes
    cluster_ids = list(sizes)
    reference_ids = list(reference_sizes)
    reference_labels = reference.predict(X_sample, reference_options)
    fractions = _compute_overlap_fractions(
        sample_labels, cluster_ids, reference_labels, reference_ids
    )
    fractions[fractions < MIN_OVERLAP_FRACTION] = 0
    # Weighted by its fraction, since a large new cluster can otherwise take the id of one that was
    # split, by having more inliers than any of the parts.
    overlaps = fractions**2 * np.array(list(sizes.values()))[:, None]

    mapping = {}
    overlap_by_id = {}
    for row, column in zip(*linear_sum_assignment(overlaps, maximize=True), strict=True):
        if overlaps[row, column] > 0:
            mapping[cluster_ids[row]] = reference_ids[column]
            overlap_by_id[reference_ids[column]] = fractions[row, column]
    unused_ids = count(reference.first_unused_id)
    for cluster_id in cluster_ids:
        if cluster_id not in mapping:
            mapping[cluster_id] = next(unused_ids)
    return Alignment(mapping, _build_table(mapping, sizes, reference_sizes, overlap_by_id))


def _compute_overlap_fractions(
    labels: Array, cluster_ids: list[int], reference_labels: Array, reference_ids: list[int]
) -> Array:
    """Return the fraction of the rows of each cluster that each reference cluster has.

    The ids are ascending. The result has shape (len(cluster_ids), len(reference_ids)).
    """
    is_clustered = labels != NOISE_LABEL
    rows = np.searchsorted(cluster_ids, labels[is_clustered])
    reference_labels = reference_labels[is_clustered]
    is_shared = np.isin(reference_labels, reference_ids)
    columns = np.searchsorted(reference_ids, reference_labels[is_shared])
    counts = np.zeros((len(cluster_ids), len(reference_ids)))
    np.add.at(counts, (rows[is_shared], columns), 1)
    return counts / np.bincount(rows, minlength=len(cluster_ids))[:, None]


def _build_table(
    mapping: LabelMapping,
    sizes: dict[int, int],
    reference_sizes: dict[int, int],
    overlap_by_id: dict[int, float],
) -> dict[str, Array]:
    original_ids = {new_id: original_id for original_id, new_id in mapping.items()}
    ids = sorted(original_ids.keys() | reference_sizes.keys())
    statuses = dict.fromkeys(reference_sizes, "gone")
    statuses |= {new_id: "kept" if new_id in reference_sizes else "new" for new_id in original_ids}
    new_sizes = {new_id: sizes[original_id] for new_id, original_id in original_ids.items()}
    return {
        "cluster": np.array(ids, dtype=int),
        "status": np.array([statuses[i] for i in ids], dtype=object),
        "original_cluster": np.array([original_ids.get(i, NOISE_LABEL) for i in ids], dtype=int),
        "size": np.array([new_sizes.get(i, 0) for i in ids], dtype=int),
        "reference_size": np.array([reference_sizes.get(i, 0) for i in ids], dtype=int),
        "overlap": np.array([overlap_by_id.get(i, 0.0) for i in ids], dtype=float),
    }
