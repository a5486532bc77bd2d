"""Inputs and shortcuts that the tests of the neighbor search share."""

import numpy as np
from scipy import sparse

from sklearn_modularity import NeighborGraph
from sklearn_modularity._data.features import Features
from sklearn_modularity._data.metric import Metric, check_metric
from sklearn_modularity._data.options import GraphOptions
from sklearn_modularity._neighbors import find_neighbors

CONTAINERS = [np.asarray, sparse.csr_array]

# After each of these, float32 arithmetic on the raw values would find wrong neighbors.
ILL_CONDITIONED_TRANSFORMS = {
    "offset": lambda X: X + 1.7e9,
    "outlier": lambda X: np.vstack([X, X[:1] + 1e12]),
    "fill value": lambda X: np.vstack([X, np.full_like(X[:2], 3e38) * [[1], [-1]]]),
    "far halves": lambda X: X + 1e7 * (np.arange(len(X)) % 2)[:, None],
    "one huge column": lambda X: X * np.r_[1e9, np.ones(X.shape[1] - 1)],
    "near ties": lambda X: np.round(X / 4) + 1e-9 * X,
    "many scales": lambda X: X * np.geomspace(1e-25, 1e25, len(X))[:, None],
}


def build_adjacency(X, **options):
    return NeighborGraph.from_features(X, **options).to_sparse().toarray() > 0


def find_matrix_neighbors(X, metric="euclidean", **options):
    metric = metric if isinstance(metric, Metric) else check_metric(metric)
    return find_neighbors(Features(X, metric), GraphOptions(**options))
