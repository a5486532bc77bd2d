"""Make clusters connected, and nest them in the clusters of a coarser partition."""

import numpy as np
from scipy import sparse

from .._utils.arrays import find_row_argmax
from .._utils.typing import Array
from .local_moving import WeightedGraph, aggregate_graph, find_connected_parts

_UNLABELED = -1


def connect_clusters(graph: WeightedGraph, labels: Array, parents: Array | None = None) -> Array:
    """Keep the largest connected part of each cluster, and join the others to adjacent clusters.

    With `parents`, a coarser label for each node, no cluster of the result has two parents. Kept
    parts keep their labels. A part without a path to a kept part gets an unused label.
    """
    if parents is None:
        parents = np.zeros_like(labels)
        parts = find_connected_parts(graph, labels)
    else:
        parts = find_connected_parts(graph, intersect_labels(labels, parents))
    part_labels = get_part_values(parts, labels)
    largest_first = np.argsort(-np.bincount(parts, graph.degrees), kind="stable")
    kept_parts = largest_first[np.unique(part_labels[largest_first], return_index=True)[1]]
    if len(kept_parts) == len(part_labels):
        return labels

    new_labels = np.full(len(part_labels), _UNLABELED, np.int32)
    new_labels[kept_parts] = part_labels[kept_parts]
    part_graph = aggregate_graph(graph, parts, is_source=new_labels == _UNLABELED)
    part_graph = restrict_edges(part_graph, get_part_values(parts, parents))
    _propagate_labels(part_graph.to_sparse(), new_labels)
    is_unreached = new_labels == _UNLABELED
    components = find_connected_parts(part_graph, is_unreached)[is_unreached]
    new_labels[is_unreached] = labels.max() + 1 + compress_labels(components)
    return new_labels[parts]


def restrict_edges(graph: WeightedGraph, labels: Array) -> WeightedGraph:
    """Remove the edges between nodes with different `labels`. The degrees stay as they are."""
    is_internal = labels.repeat(np.diff(graph.indptr)) == labels.take(graph.indices)
    indptr = np.concatenate([[0], is_internal.cumsum()])[graph.indptr]
    return graph._replace(
        indptr=indptr, indices=graph.indices[is_internal], weights=graph.weights[is_internal]
    )


def compress_labels(labels: Array) -> Array:
    """Renumber non-negative labels consecutively from 0, in the same order, as int32."""
    new_labels = (np.bincount(labels) > 0).cumsum() - 1
    return new_labels.astype(np.int32)[labels]


def intersect_labels(first: Array, second: Array) -> Array:
    """Return a label for each distinct pair of non-negative labels."""
    pairs = first.astype(np.int64) * (int(second.max()) + 1) + second
    return np.unique(pairs, return_inverse=True)[1].astype(np.int32)


def get_part_values(parts: Array, node_values: Array) -> Array:
    """Return the value of each part, for `node_values` that are constant within each part."""
    part_values = np.zeros(parts.max() + 1, node_values.dtype)
    part_values[parts] = node_values
    return part_values


def _propagate_labels(adjacency: sparse.csr_array, labels: Array) -> None:
    """Give each unlabeled node the label that it has most edge weight to, from the border in."""
    nodes = np.flatnonzero(labels == _UNLABELED)
    while len(nodes):
        edges = adjacency[nodes].tocoo()
        is_labeled = labels[edges.col] != _UNLABELED
        if not is_labeled.any():
            return
        entries = (edges.row[is_labeled], labels[edges.col[is_labeled]])
        votes = sparse.csr_array((edges.data[is_labeled], entries), (len(nodes), labels.max() + 1))
        labels[nodes] = find_row_argmax(votes)
        nodes = nodes[labels[nodes] == _UNLABELED]
