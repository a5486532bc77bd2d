"""Comparison of predicted labels with reference labels. The label -1 marks noise in both."""

import numpy as np
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import KNeighborsClassifier


def count_clusters(labels):
    """Return the number of distinct labels other than noise."""
    return len(np.unique(labels[labels >= 0]))


def relabel_noise_as_singletons(labels):
    """Give each noise row a label that no other row has."""
    unused_labels = labels.max() + 1 + np.arange(len(labels))
    return np.where(labels < 0, unused_labels, labels)


def compute_ari(reference, labels):
    """Return the adjusted Rand index on the rows whose reference label is not noise.

    Each row that is noise in `labels` counts as a singleton cluster.
    """
    has_reference = reference >= 0
    predicted = relabel_noise_as_singletons(labels)
    return adjusted_rand_score(reference[has_reference], predicted[has_reference])


def apply_noise_treatments(X, labels):
    """Return {noise treatment: labels to pass to `compute_ari`}."""
    is_noise = labels < 0
    nearest_labels = labels.copy()
    if 0 < is_noise.sum() < len(X):
        classifier = KNeighborsClassifier(1).fit(X[~is_noise], labels[~is_noise])
        nearest_labels[is_noise] = classifier.predict(X[is_noise])
    return {
        "singletons": labels,
        "one cluster": labels.clip(-1) + 1,
        "nearest cluster": nearest_labels,
    }
