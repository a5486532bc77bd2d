"""Apply a mapping of cluster ids to labels and to probabilities."""

import numpy as np

from .._utils.typing import Array
from .voting import NOISE_LABEL

type LabelMapping = dict[int, int]  # the new id of each cluster; several clusters can share one


def map_labels(labels: Array, mapping: LabelMapping) -> Array:
    """Return the new ids for integer `labels`. A label that `mapping` lacks becomes noise."""
    distinct_labels, inverse = np.unique(labels, return_inverse=True)
    new_ids = [mapping.get(label, NOISE_LABEL) for label in distinct_labels.tolist()]
    return np.array(new_ids, dtype=np.intp)[inverse]


def map_probabilities(probabilities: Array, mapping: LabelMapping, has_noise: bool) -> Array:
    """Sum the columns of `probabilities`, of shape (n_rows, n_old_ids), by their new id.

    Columns that `mapping` lacks, such as empty mixture components, go to a last column if
    `has_noise`. Otherwise they are dropped, and the rows are normalized again.
    """
    id_count = max(mapping.values(), default=NOISE_LABEL) + 1
    mapped = np.zeros((len(probabilities), id_count + 1))
    for old_id, column in enumerate(probabilities.T):
        mapped[:, mapping.get(old_id, id_count)] += column
    if not has_noise:
        mapped = mapped[:, :id_count]
    mapped[np.ix_(~mapped.any(axis=1), list(mapping.values()))] = 1
    return mapped / mapped.sum(axis=1, keepdims=True)
