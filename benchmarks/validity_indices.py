"""The baseline validity indices of the selection benchmark, under each noise treatment.

Higher is better. An index that is undefined for a candidate is -inf there.
"""

from collections import defaultdict

import numpy as np
from scipy import sparse
from sklearn.metrics import calinski_harabasz_score, pairwise_distances
from sklearn.metrics.pairwise import euclidean_distances

from . import memory
from .evaluation import relabel_noise_as_singletons

MAX_SILHOUETTE_ROWS = 4000
MIN_DENOMINATOR = 1e-300
NOISE_TREATMENTS = ("one cluster", "singletons", "dropped", "dropped, times the fraction kept")


def build_membership_matrix(codes, row_indices, row_count):
    """Return a 0/1 array of shape (n_clusters, row_count), with ones at (codes, row_indices)."""
    shape = (codes.max() + 1, row_count)
    return sparse.csr_array((np.ones(len(codes)), (codes, row_indices)), shape)


def compute_silhouette(distances, row_indices, labels):
    """Return scikit-learn's silhouette on the given rows and columns of `distances`.

    One sparse product replaces the copy of the submatrix, which dominates scikit-learn's time.
    """
    _, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    membership = build_membership_matrix(codes, row_indices, len(distances))
    distance_sums = (membership @ distances)[:, row_indices]
    own_cluster = (codes, np.arange(len(row_indices)))
    intra_distances = distance_sums[own_cluster] / np.maximum(sizes[codes] - 1, 1)
    distance_sums[own_cluster] = np.inf
    inter_distances = (distance_sums / sizes[:, None]).min(axis=0)
    denominators = np.maximum(intra_distances, inter_distances).clip(MIN_DENOMINATOR)
    silhouettes = (inter_distances - intra_distances) / denominators
    return np.mean(np.where(sizes[codes] > 1, silhouettes, 0))


def compute_calinski_harabasz(X, row_indices, labels):
    return calinski_harabasz_score(X[row_indices], labels)


def compute_inverse_davies_bouldin(X, row_indices, labels):
    """Return the inverse of scikit-learn's Davies-Bouldin index, without a loop over clusters."""
    X = X[row_indices]
    _, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    membership = build_membership_matrix(codes, np.arange(len(X)), len(X))
    centers = membership @ X / sizes[:, None]
    dispersions = membership @ np.linalg.norm(X - centers[codes], axis=1) / sizes
    center_distances = euclidean_distances(centers)
    center_distances[center_distances <= 0] = np.inf
    ratios = (dispersions[:, None] + dispersions) / center_distances
    return 1 / max(ratios.max(axis=1).mean(), MIN_DENOMINATOR)


def evaluate_noise_treatments(compute_index, data, labels):
    """Return {noise treatment: compute_index(data, row_indices, labels) under that treatment}."""

    def evaluate_rows(row_indices, row_labels):
        is_defined = 1 < len(set(row_labels)) < len(row_indices)
        return compute_index(data, row_indices, row_labels) if is_defined else -np.inf

    all_indices = np.arange(len(labels))
    clustered_indices = np.flatnonzero(labels >= 0)
    without_noise = evaluate_rows(clustered_indices, labels[clustered_indices])
    if len(clustered_indices) in (0, len(labels)):
        return dict.fromkeys(NOISE_TREATMENTS, without_noise)
    values = [
        evaluate_rows(all_indices, labels),
        evaluate_rows(all_indices, relabel_noise_as_singletons(labels)),
        without_noise,
        without_noise * len(clustered_indices) / len(labels),
    ]
    return dict(zip(NOISE_TREATMENTS, values, strict=True))


@memory.cache
def compute_baseline_indices(X, candidates):
    """Return {(index name, noise treatment): array of shape (n_candidates,)}.

    A value is NaN if the index does not apply to the candidate's family.
    """
    X = X.astype(float)
    sample_indices = np.random.default_rng(0).permutation(len(X))[:MAX_SILHOUETTE_ROWS]
    distances = pairwise_distances(X[sample_indices])
    hdbscan_input = None
    values = defaultdict(lambda: np.full(len(candidates), np.nan))
    for candidate_index, candidate in enumerate(candidates):
        sample_labels = candidate.labels[sample_indices]
        evaluations = {
            "Silhouette": (compute_silhouette, distances, sample_labels),
            "Calinski-Harabasz": (compute_calinski_harabasz, X, candidate.labels),
            "Davies-Bouldin": (compute_inverse_davies_bouldin, X, candidate.labels),
        }
        if candidate.hdbscan_input is not None:
            if not np.array_equal(candidate.hdbscan_input, hdbscan_input):
                hdbscan_input = candidate.hdbscan_input
                input_distances = pairwise_distances(hdbscan_input[sample_indices].astype(float))
            evaluation = (compute_silhouette, input_distances, sample_labels)
            evaluations["Silhouette on HDBSCAN's input"] = evaluation
            validity = candidate.relative_validity
            if np.isnan(validity):
                validity = -np.inf
            values["relative_validity_", ""][candidate_index] = validity
        for index_name, evaluation in evaluations.items():
            for treatment, value in evaluate_noise_treatments(*evaluation).items():
                values[index_name, treatment][candidate_index] = value
    return dict(values)
