"""Test whether a partition shows clusters at all.

The calibrated score says which partition is best. This stricter test looks at each cluster by
itself, so a rare cluster counts although it adds little to the score. A cluster is significant if
its relative leak is below what the multilevel partitions of unimodal data commonly reach.

Unimodal data has many small subsets, some of which leak little by chance, and only a few large
ones. So a large cluster has a second threshold, which is usually higher.
"""

from math import exp, log
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from .._graph.sample_graph import SampleGraph
from .._utils.typing import Array
from .calibrated import ClusterQuality, compute_relative_width
from .cluster_sums import compute_cluster_sums
from .null_models import NULL_MODELS, Coefficients, NullModel

_MAX_TINY_SIZE = 12  # nodes
MIN_LARGE_FRACTION = 0.1  # of the volume
_MIN_TESTED_SIZE = 4.5  # in nodes of mean degree
_MAX_OUTLIER_FRACTION = 0.05
_MAX_COMPACT_WIDTH = 4.5
_MIN_COMPACT_SPREAD = 0.5
MIN_THRESHOLD = 0.3  # a cluster with less leak is nearly disconnected, and is always significant
_MIN_THIN_WIDTH = 6
DEFAULT_K = 15
_REFERENCE_NODE_COUNT = 1000
# Each predictor is clipped, so that no threshold is extrapolated beyond the simulation.
_MAX_GRAPH_WIDTH = 48
_MAX_CLUSTER_WIDTH = 24
_MAX_FRACTION = 0.5
_NODE_COUNT_RANGE = (50, 30_000)
_K_RANGE = (10, 30)
_DENSITY_SPREAD_RANGE = (0.3, 4.5)
_LOG_DENSITY_RATIO_RANGE = (-1, 2)
_MAX_RELATIVE_LOG_DENSITY = 2


class GraphShape(NamedTuple):
    """The properties of a graph that its thresholds depend on.

    Attributes
    ----------
    relative_width : float
        That of all nodes as one cluster. It is large for elongated data, where few edges cross a
        random sparse interval.
    node_count : int
    dimension : float
    k : int
    density_spread : float
        The standard deviation of the nodes' log density. It is small for uniform data, whose halves
        are joined by fewer edges than those of data with a peak.
    """

    relative_width: float
    node_count: int
    dimension: float
    k: int
    density_spread: float

    @classmethod
    def from_graph(cls, graph: SampleGraph) -> GraphShape:
        directed = graph.directed
        sums = compute_cluster_sums(directed, np.zeros(graph.n_samples, np.int32), 1)
        node_count = len(directed.log_radii)
        log_radius_std = float(directed.log_radii.std()) if node_count else 0.0
        return cls(
            relative_width=float(compute_relative_width(sums)[0]),
            node_count=node_count,
            dimension=directed.dimension,
            k=graph.k or DEFAULT_K,
            density_spread=directed.dimension * log_radius_std,
        )

    @property
    def is_compact(self) -> bool:
        """Whether the graph resembles those of embeddings, cells and tables with weak clusters."""
        is_uniform = 0 < self.density_spread < _MIN_COMPACT_SPREAD
        return self.relative_width < _MAX_COMPACT_WIDTH and not is_uniform


_SHAPES: WeakKeyDictionary[SampleGraph, GraphShape] = WeakKeyDictionary()


def is_significant(graph: SampleGraph, quality: ClusterQuality) -> bool:
    """Return whether a cluster other than the largest is better separated than by chance."""
    if graph not in _SHAPES:
        _SHAPES[graph] = GraphShape.from_graph(graph)
    model = NULL_MODELS[graph.directed.distances is not None]
    shape = _SHAPES[graph]
    leaks = get_tested_leaks(quality, shape.node_count)
    return bool(np.any(leaks < compute_thresholds(model, shape, quality)))


def get_tested_leaks(quality: ClusterQuality, node_count: int) -> Array:
    """Return the relative leaks, with infinity for the clusters that are no evidence.

    One is the largest cluster, because a single mode whose tails are noise is separated too. The
    others are small groups of outliers, which lie together by chance in heavy tails.
    """
    fractions = quality.volume_fraction
    is_outlying = fractions < min(_MIN_TESTED_SIZE / max(node_count, 1), _MAX_OUTLIER_FRACTION)
    leaks = np.where(is_outlying, np.inf, quality.relative_leak)
    if len(leaks):
        leaks[fractions.argmax()] = np.inf
    return leaks


def mask_tiny_clusters(quality: ClusterQuality, node_count: int) -> Array:
    """Return whether `NullModel.tiny_threshold` applies to each cluster."""
    return quality.volume_fraction * node_count <= _MAX_TINY_SIZE


def compute_thresholds(model: NullModel, shape: GraphShape, quality: ClusterQuality) -> Array:
    """Return the relative leak below which each cluster is significant."""
    fractions = quality.volume_fraction
    thresholds = np.full(len(fractions), compute_common_threshold(model, shape))
    is_tiny = mask_tiny_clusters(quality, shape.node_count)
    thresholds[is_tiny] = thresholds[is_tiny].clip(model.tiny_threshold)
    for cluster in np.flatnonzero(fractions >= MIN_LARGE_FRACTION).tolist():
        predictors = compute_cluster_predictors(shape, quality, cluster)
        thresholds[cluster] = max(thresholds[cluster], _predict_threshold(model.large, predictors))
    return thresholds


def compute_common_threshold(model: NullModel, shape: GraphShape) -> float:
    """Return the threshold for a cluster of any size."""
    coefficients = model.compact if shape.is_compact else model.general
    return max(_predict_threshold(coefficients, compute_graph_predictors(shape)), MIN_THRESHOLD)


def compute_graph_predictors(shape: GraphShape) -> dict[str, float]:
    """Return the predictors of the log threshold for a cluster of any size."""
    node_count = _clip_value(shape.node_count, *_NODE_COUNT_RANGE)
    return {
        "intercept": 1.0,
        "graph_width": log(min(shape.relative_width, _MAX_GRAPH_WIDTH)),
        "node_count": log(node_count / _REFERENCE_NODE_COUNT),
        "dimension": log(shape.dimension),
        "k": log(_clip_value(shape.k, *_K_RANGE) / DEFAULT_K),
        "uniformity": max(-_compute_log_spread(shape), 0.0),
    }


def compute_cluster_predictors(
    shape: GraphShape, quality: ClusterQuality, cluster: int
) -> dict[str, float]:
    """Return the predictors of the log threshold for the large cluster with the index `cluster`."""
    predictors = compute_graph_predictors(shape)
    graph_width = predictors["graph_width"]
    dimension = predictors["dimension"]
    fraction = log(min(quality.volume_fraction[cluster], _MAX_FRACTION))
    log_density_ratio = _clip_value(quality.log_density_ratio[cluster], *_LOG_DENSITY_RATIO_RANGE)
    sparse_border = max(log_density_ratio, 0.0)
    log_density = quality.relative_log_density[cluster]
    return predictors | {
        "thinness": max(graph_width - log(_MIN_THIN_WIDTH), 0.0),
        "fraction": fraction,
        "cluster_width": log(min(quality.relative_width[cluster], _MAX_CLUSTER_WIDTH)),
        "sparse_border": sparse_border,
        "dense_border": max(-log_density_ratio, 0.0),
        "sparse_cluster": _clip_value(-log_density, 0, _MAX_RELATIVE_LOG_DENSITY),
        "dense_cluster": _clip_value(log_density, 0, _MAX_RELATIVE_LOG_DENSITY),
        "graph_width * dimension": graph_width * dimension,
        "graph_width * fraction": graph_width * fraction,
        "sparse_border * dimension": sparse_border * dimension,
        "sparse_border * spread": sparse_border * max(_compute_log_spread(shape), 0.0),
    }


def _compute_log_spread(shape: GraphShape) -> float:
    return log(_clip_value(shape.density_spread, *_DENSITY_SPREAD_RANGE))


def _predict_threshold(coefficients: Coefficients, predictors: dict[str, float]) -> float:
    return exp(sum(coefficient * predictors[name] for name, coefficient in coefficients.items()))


def _clip_value(value: float, lower: float, upper: float) -> float:
    return min(max(value, lower), upper)
