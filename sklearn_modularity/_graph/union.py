"""The edges of plain modularity: two rows are joined if either is among the other's k nearest."""

import numpy as np

from .._neighbors import NO_NEIGHBOR, Neighbors, hash_uint64
from .._utils.jit import compile_kernel
from .._utils.typing import Array
from .edge_list import EdgeList, build_unweighted_edges


def build_union_edges(neighbors: Neighbors) -> EdgeList:
    """Return a graph whose node i is the row `neighbors.order[i]`, duplicates included."""
    row_count = len(neighbors.order)
    row_neighbors = neighbors.neighbor_indices
    if len(row_neighbors) < row_count:
        shape = (row_count, min(neighbors.k, row_count - 1))
        row_neighbors = np.full(shape, NO_NEIGHBOR, np.int32)
        _expand_duplicates(neighbors.offsets, neighbors.neighbor_indices, row_neighbors)
    indptr = np.arange(row_count + 1, dtype=np.int64) * row_neighbors.shape[1]
    return build_unweighted_edges(indptr, row_neighbors.reshape(-1))


@compile_kernel
def _expand_duplicates(offsets: Array, neighbor_indices: Array, row_neighbors: Array) -> None:
    """Fill `row_neighbors`, of shape (row_count, k), from the neighbors of the distinct rows.

    A row takes its own duplicates first, and then those of each neighbor in turn. If it needs
    only some of them, it starts at a hashed position, so that no duplicate becomes a hub.
    Duplicates are in pseudo-random order, so this favors no labeling.
    """
    k = row_neighbors.shape[1]
    for distinct in range(len(neighbor_indices)):
        if neighbor_indices.shape[1] and neighbor_indices[distinct, 0] == NO_NEIGHBOR:
            continue  # the distances of this row are undefined
        first_row = offsets[distinct]
        multiplicity = offsets[distinct + 1] - first_row
        for row in range(first_row, first_row + multiplicity):
            filled_count = k if k < multiplicity else multiplicity - 1
            for column in range(filled_count):
                duplicate = (row - first_row + 1 + column) % multiplicity
                row_neighbors[row, column] = first_row + duplicate
            for neighbor in neighbor_indices[distinct]:
                if neighbor == NO_NEIGHBOR or filled_count == k:
                    break
                available_count = offsets[neighbor + 1] - offsets[neighbor]
                taken_count = available_count
                duplicate = 0
                if available_count > k - filled_count:
                    taken_count = k - filled_count
                    duplicate = np.int64(hash_uint64(row) % np.uint64(available_count))
                for _ in range(taken_count):
                    row_neighbors[row, filled_count] = offsets[neighbor] + duplicate
                    filled_count += 1
                    duplicate = duplicate + 1 if duplicate + 1 < available_count else 0
