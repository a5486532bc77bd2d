"""The training samples of a fitted model, in its feature space."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._data.features import Features
from .._data.options import GraphOptions
from .._graph.cache import GRAPH_CACHE
from .._neighbors import NeighborIndex, NeighborLists, Neighbors
from .._pipeline.feature_space import FeatureSpace
from .._utils.persistence import register_record
from .._utils.typing import Matrix
from .outlier_score import OutlierReference


@register_record
@dataclass(eq=False)
class TrainingSet:
    """Everything that prediction needs apart from the labels.

    The copies of a model that differ in their labels share one instance, and thus its index.

    Attributes
    ----------
    space : FeatureSpace
        Converts new input to the columns of `matrix`.
    matrix : {ndarray, sparse array} of shape (n_samples, n_features)
        The training samples in that space.
    outlier_reference : OutlierReference or None
        None until it is first needed. It is pickled, because it takes a graph to compute.
    X : array-like or None
        The samples as `fit` received them, if the estimator needs them later.
    """

    space: FeatureSpace
    matrix: Matrix
    outlier_reference: OutlierReference | None = None
    X: Any = None

    def __post_init__(self) -> None:
        self._index: NeighborIndex | None = None  # not pickled, because it is quick to build

    @property
    def features(self) -> Features:
        return Features(self.matrix, self.space.metric)

    def get_index(self, n_jobs: int | None) -> NeighborIndex:
        if self._index is None:
            self._index = NeighborIndex(self.features, n_jobs)
        return self._index

    def get_outlier_reference(self, n_jobs: int | None) -> OutlierReference:
        if self.outlier_reference is None:
            neighbors = GRAPH_CACHE.get_graph(self.features, GraphOptions(n_jobs=n_jobs)).source
            assert isinstance(neighbors, Neighbors)
            self.outlier_reference = OutlierReference.from_neighbors(neighbors)
        return self.outlier_reference

    def find_neighbors(self, X: Any, k: int, n_jobs: int | None) -> NeighborLists:
        """Return the k nearest distinct training rows of each row of the untransformed X."""
        return self.get_index(n_jobs).query(self.space.transform(X).values, k, n_jobs)


def copy_fit_input(X: Any, matrix: Matrix) -> Any:
    """Return a copy of X for `TrainingSet.X`, or `matrix` if that is one already."""
    are_arrays = isinstance(X, np.ndarray) and isinstance(matrix, np.ndarray)
    is_equal = are_arrays and X.dtype == matrix.dtype and np.array_equal(X, matrix)
    return matrix if is_equal else deepcopy(X)
