"""Neighbor search: features in, neighbor indices and distances out.

`find.py` searches among the rows of X, and `index.py` finds the training neighbors of new rows.
Both dispatch to `searches/`, whose modules share the building blocks in `common/`.
"""

from .common.neighbor_lists import NO_NEIGHBOR, NeighborLists, hash_uint64
from .common.ordering import sort_by_content
from .embedding import embed_rows
from .find import Neighbors, find_neighbors
from .index import NeighborIndex
from .searches.approximate import is_approximate

__all__ = [
    "NO_NEIGHBOR",
    "NeighborIndex",
    "NeighborLists",
    "Neighbors",
    "embed_rows",
    "find_neighbors",
    "hash_uint64",
    "is_approximate",
    "sort_by_content",
]
