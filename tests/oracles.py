"""Slow, plain versions of the graph and the score, which share no code with the package."""

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.utils import get_tags


def build_reference_graph_from_distances(D, k=15):
    D = np.array(D, dtype=float)
    np.fill_diagonal(D, np.inf)
    A = np.zeros(D.shape, bool)
    np.put_along_axis(A, np.argsort(D, axis=1)[:, : min(k, len(D) - 1)], True, axis=1)
    return A | A.T


def build_reference_graph(X, k=15, metric="euclidean", **params):
    X = np.asarray(X.toarray() if sparse.issparse(X) else X, dtype=float)
    return build_reference_graph_from_distances(cdist(X, X, metric, **params), k)


def compute_reference_modularity(A, labels, resolution=1.0):
    labels, total = np.asarray(labels), A.sum()
    groups = [labels == label for label in set(labels.tolist()) if label >= 0]
    return sum(A[g][:, g].sum() / total - resolution * (A[g].sum() / total) ** 2 for g in groups)


def compute_reference_score(X, labels, k=15, metric="euclidean", **params):
    return max(
        0.0, compute_reference_modularity(build_reference_graph(X, k, metric, **params), labels)
    )


def assert_is_a_neighbor_graph(graph, D, k, rounding=1e-12):
    """Hold for any way to break ties: all nearer rows are joined, and no farther ones."""
    A, D = graph.to_sparse().toarray() > 0, np.array(D, dtype=float)
    np.fill_diagonal(D, np.inf)
    k = min(k, len(D) - 1)
    reach = np.sort(D, axis=1)[:, k - 1 : k]
    allowed = reach * (1 + rounding) >= D
    assert A[reach * (1 - rounding) > D].all()
    assert not A[~(allowed | allowed.T)].any()
    assert ((A & allowed).sum(axis=1) >= k).all()
    assert A.sum() <= 2 * k * len(D)


def make_gaussian_clusters(n=150, d=4, centers=3, seed=0, **options):
    return make_blobs(n, d, centers=centers, random_state=seed, **options)


def make_topic_documents(n=120, seed=0):
    """Return documents on three topics, of very different lengths, and their topics."""
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 3
    documents = []
    for topic in y:
        words = [f"topic{topic}word{w}" for w in rng.integers(40, size=rng.integers(8, 90))]
        words += [f"common{w}" for w in rng.integers(30, size=rng.integers(5, 40))]
        documents.append(" ".join(words))
    return documents, y


def make_ratings(n=3000):
    """Return answers to three 1-to-5 questions in three clear groups, and the groups."""
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=n)
    means = np.array([[1.5, 1.5, 4.5], [4.5, 1.5, 1.5], [3, 4.5, 3]])[y]
    return np.clip(np.round(means + 0.6 * rng.normal(size=(n, 3))), 1, 5), y


def get_expected_failed_checks(estimator):
    """These checks of scikit-learn's take whatever has `predict_proba` for a classifier."""
    names = "check_estimator_sparse_array", "check_estimator_sparse_matrix"
    return (
        dict.fromkeys(names, "reads classifier_tags")
        if get_tags(estimator).input_tags.sparse
        else {}
    )
