"""The Jaccard similarity of adjacent nodes, which replaces distances in a graph that has none."""

import numpy as np
from scipy import sparse

from .._utils.jit import compile_kernel
from .._utils.typing import Array

_MAX_COMPARED_NEIGHBORS = 128  # above this degree, the overlap is estimated from a sample


def weight_by_shared_neighbors(adjacency: sparse.csr_array) -> sparse.csr_array:
    """Multiply each entry of a symmetric matrix by the overlap of its nodes' closed neighborhoods.

    An edge between communities has few shared neighbors, as a long edge of a k-NN graph has.
    """
    similarities = np.zeros(adjacency.nnz)
    _compute_jaccard(
        adjacency.indptr.astype(np.int64),
        adjacency.indices.astype(np.uint32),
        np.full(adjacency.shape[0], -1, np.int32),
        similarities,
    )
    weights = adjacency.data * similarities
    one_direction = sparse.csr_array(
        (weights, adjacency.indices, adjacency.indptr), adjacency.shape
    )
    return one_direction + one_direction.T


@compile_kernel
def _compute_jaccard(indptr: Array, indices: Array, marked_by: Array, similarities: Array) -> None:
    """Fill one direction of each edge, so that only the shorter neighbor list is scanned."""
    for node in range(len(marked_by)):
        degree = indptr[node + 1] - indptr[node]
        for neighbor in indices[indptr[node] : indptr[node + 1]]:
            marked_by[neighbor] = node
        for edge in range(indptr[node], indptr[node + 1]):
            neighbor = indices[edge]
            neighbor_degree = indptr[neighbor + 1] - indptr[neighbor]
            if neighbor_degree > degree or (neighbor_degree == degree and neighbor > node):
                continue
            sample_size = min(neighbor_degree, _MAX_COMPARED_NEIGHBORS)
            match_count = 0
            for draw in range(sample_size):
                position = indptr[neighbor] + draw * neighbor_degree // sample_size
                match_count += marked_by[indices[position]] == node
            shared_count = match_count * neighbor_degree / sample_size
            similarities[edge] = (shared_count + 2) / (degree + neighbor_degree - shared_count)
