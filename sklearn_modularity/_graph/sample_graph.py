"""The immutable graph that scores are computed on and that the cache holds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._data.features import Features
from .._data.options import GraphOptions
from .._neighbors import Neighbors, find_neighbors
from .._utils.arrays import set_read_only
from .._utils.persistence import register_record
from .._utils.typing import Array
from .directed import DirectedGraph, build_directed_graph
from .edge_list import EdgeList
from .union import build_union_edges

# Measured sizes, with both edge sets built.
_BYTES_PER_GIVEN_EDGE = 28
_BYTES_PER_NEIGHBOR = 19
_BYTES_PER_ROW = 145


register_record(Neighbors)


@register_record
@dataclass(frozen=True, eq=False)
class SampleGraph:
    """The neighbors of each row, or a user's edges, with two edge sets that are built on demand.

    Attributes
    ----------
    source : Neighbors or EdgeList
    order : ndarray of shape (n_samples,)
        Node i of `union` is the row `order[i]` of X.
    metric_name : str or None
        None for a graph that was given as edges.
    exact : bool
        False if the neighbor search was approximate.
    """

    source: Neighbors | EdgeList
    order: Array
    metric_name: str | None = None
    exact: bool = True

    def __post_init__(self) -> None:
        set_read_only([*self.source, self.order])

    @classmethod
    def from_features(cls, features: Features, options: GraphOptions) -> SampleGraph:
        neighbors = find_neighbors(features, options)
        return cls(neighbors, neighbors.order, str(features.metric), neighbors.exact)

    @classmethod
    def from_edges(cls, edges: EdgeList) -> SampleGraph:
        return cls(edges, np.arange(len(edges.degrees)))

    @property
    def n_samples(self) -> int:
        return len(self.order)

    @property
    def k(self) -> int | None:
        """The requested number of neighbors, or None for a graph that was given as edges."""
        return self.source.k if isinstance(self.source, Neighbors) else None

    @property
    def nbytes(self) -> int:
        """The approximate size in memory once both edge sets have been built."""
        if isinstance(self.source, EdgeList):
            edge_bytes = _BYTES_PER_GIVEN_EDGE * len(self.source.indices)
        else:
            edge_bytes = _BYTES_PER_NEIGHBOR * min(self.source.k, self.n_samples) * self.n_samples
        return edge_bytes + _BYTES_PER_ROW * self.n_samples

    @cached_property
    def union(self) -> EdgeList:
        """The edges of plain modularity."""
        if isinstance(self.source, EdgeList):
            return self.source
        edges = build_union_edges(self.source)
        set_read_only(edges)
        return edges

    @cached_property
    def directed(self) -> DirectedGraph:
        """The edges of the calibrated score."""
        graph = build_directed_graph(self.source)
        set_read_only([*graph, *graph.edges])
        return graph
