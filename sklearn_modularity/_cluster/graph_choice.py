"""The graph that `ModularityClustering` partitions, which can be cheaper than that of a score."""

from dataclasses import replace

from .._data.options import GraphOptions
from .._graph.sample_graph import SampleGraph
from .._metrics.functions import GraphInput, resolve_graph

# A few missed neighbors bias a score, but hardly change the labels: see docs/benchmarks.md.
_MIN_RECALL = 0.97
_MIN_APPROXIMATE_ROWS = 10_000
_MIN_APPROXIMATE_COLUMNS = 16
_FAST_APPROXIMATE_METRICS = ("euclidean", "cosine", "correlation")


def get_clustering_graph(graph_input: GraphInput, options: GraphOptions) -> SampleGraph:
    if isinstance(graph_input, SampleGraph):
        return graph_input
    row_count, column_count = graph_input.matrix.shape
    is_large = row_count >= _MIN_APPROXIMATE_ROWS and column_count >= _MIN_APPROXIMATE_COLUMNS
    if is_large and graph_input.metric.name in _FAST_APPROXIMATE_METRICS:
        options = replace(options, algorithm="approximate")
    return resolve_graph(graph_input, replace(options, min_recall=_MIN_RECALL))


def describe_graph(graph: SampleGraph) -> str:
    """Return the text for `comparison_.graph`."""
    if graph.metric_name is None:
        return "as given"
    return f"{'exact' if graph.exact else 'approximate'} neighbors, {graph.metric_name}"
