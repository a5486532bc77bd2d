"""The fitted coefficients of the null test, as printed by `python -m benchmarks.null_threshold`."""

from typing import NamedTuple

type Coefficients = dict[str, float]  # of the log threshold, by the name of the predictor


class NullModel(NamedTuple):
    """The thresholds of the relative leak for one kind of graph.

    Attributes
    ----------
    compact, general : dict
        For a cluster of any size, in a compact graph and in any other.
    large : dict
        For a large cluster.
    tiny_threshold : float
        For a cluster of a few nodes.
    """

    compact: Coefficients
    general: Coefficients
    large: Coefficients
    tiny_threshold: float


# The key says whether the graph has distances.
NULL_MODELS = {
    # 80% of the simulated mixtures are significant.
    True: NullModel(
        compact={
            "intercept": 3.142,
            "graph_width": -0.786,
            "node_count": -0.018,
            "dimension": -0.613,
            "k": 0.049,
            "uniformity": -0.129,
        },
        general={
            "intercept": 2.008,
            "graph_width": -0.758,
            "node_count": -0.027,
            "dimension": -0.192,
            "k": 0.487,
            "uniformity": -0.329,
        },
        large={
            "intercept": 2.037,
            "graph_width": -0.016,
            "node_count": -0.079,
            "dimension": -0.199,
            "k": 0.323,
            "uniformity": -0.492,
            "thinness": -0.156,
            "fraction": 0.428,
            "cluster_width": 0.001,
            "sparse_border": -0.249,
            "dense_border": 0.393,
            "sparse_cluster": 0.883,
            "dense_cluster": -0.153,
            "graph_width * dimension": -0.051,
            "graph_width * fraction": 0.243,
            "sparse_border * dimension": 0.815,
            "sparse_border * spread": -1.208,
        },
        tiny_threshold=1.217,
    ),
    # 67% of the simulated mixtures are significant.
    False: NullModel(
        compact={"intercept": 2.096, "graph_width": -1.052, "node_count": -0.129},
        general={"intercept": 1.636, "graph_width": -0.734, "node_count": 0.0},
        large={
            "intercept": 1.847,
            "graph_width": -0.187,
            "node_count": 0.01,
            "thinness": -0.173,
            "fraction": 0.127,
            "cluster_width": 0.357,
            "graph_width * dimension": -0.259,
            "graph_width * fraction": 0.177,
        },
        tiny_threshold=2.079,
    ),
}
