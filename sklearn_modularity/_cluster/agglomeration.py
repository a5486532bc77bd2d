"""Merge clusters pairwise by Ward's criterion, along the edges between them where there are any.

Lowering the resolution is a poor way to few clusters: modularity merges loosely separated clusters
into one giant and leaves the small, tight ones, and it never joins connected components.
"""

import heapq
from typing import NamedTuple

import numpy as np

from .._utils.typing import Array
from .connectivity import compress_labels
from .local_moving import WeightedGraph


class Merge(NamedTuple):
    """Cluster `removed` joins cluster `kept`. Tuples order by cost."""

    cost: float
    kept: int
    removed: int


class Agglomeration:
    """The state of the merging.

    Parameters
    ----------
    graph : WeightedGraph
        A node for each initial cluster.
    sizes : ndarray of shape (node_count,)
        The number of rows in each.
    centroids : ndarray of shape (node_count, n_components) or None
        Without them, the squared distance of two clusters is estimated from their edges.
    """

    def __init__(self, graph: WeightedGraph, sizes: Array, centroids: Array | None) -> None:
        self.merges: list[Merge] = []
        self._sizes = sizes.astype(float)
        self._volumes = graph.degrees.copy()
        self._centroids = None if centroids is None else centroids - centroids.mean(axis=0)
        self._is_active = np.ones(graph.node_count, bool)
        self._versions = [0] * graph.node_count  # counts the merges of each cluster
        indices = np.split(graph.indices, graph.indptr[1:-1])
        weights = np.split(graph.weights, graph.indptr[1:-1])
        self._edges = [
            dict(zip(neighbors.tolist(), neighbor_weights.tolist(), strict=True))
            for neighbors, neighbor_weights in zip(indices, weights, strict=True)
        ]

    @property
    def cluster_count(self) -> int:
        return len(self._sizes) - len(self.merges)

    def merge_small_clusters(self, min_size: float, join_components: bool) -> None:
        """Merge each cluster of fewer than `min_size` rows, smallest first, at the least cost."""
        queue = [(size, cluster) for cluster, size in enumerate(self._sizes.tolist())]
        heapq.heapify(queue)
        while queue and queue[0][0] < min_size:
            size, cluster = heapq.heappop(queue)
            if not self._is_active[cluster] or size != self._sizes[cluster]:
                continue
            if merge := self._find_cheapest_merge(cluster, join_components):
                self._apply_merge(merge)
                heapq.heappush(queue, (self._sizes[merge.kept], merge.kept))

    def merge_to_count(self, cluster_count: int, join_components: bool) -> None:
        """Apply the cheapest merge until `cluster_count` clusters remain, or none is allowed."""
        queue: list[tuple[Merge, int, int]] = []

        def push_cheapest_merge(cluster: int) -> None:
            if merge := self._find_cheapest_merge(cluster, join_components):
                versions = (self._versions[merge.kept], self._versions[merge.removed])
                heapq.heappush(queue, (merge, *versions))

        for cluster in np.flatnonzero(self._is_active).tolist():
            push_cheapest_merge(cluster)
        while queue and self.cluster_count > cluster_count:
            merge, kept_version, removed_version = heapq.heappop(queue)
            if kept_version != self._versions[merge.kept]:
                continue  # that cluster has a newer entry, or no longer exists
            if removed_version == self._versions[merge.removed]:
                self._apply_merge(merge)
            push_cheapest_merge(merge.kept)

    def get_labels(self, cluster_count: int | None = None) -> Array:
        """Return the label of each initial cluster when `cluster_count` remained, or else now."""
        initial_count = len(self._sizes)
        merges = self.merges[: initial_count - (cluster_count or self.cluster_count)]
        labels = np.arange(initial_count)
        for merge in reversed(merges):
            labels[merge.removed] = labels[merge.kept]
        return compress_labels(labels)

    def _find_cheapest_merge(self, cluster: int, join_components: bool) -> Merge | None:
        """Choose among the adjacent clusters, or among all for a whole connected component."""
        edges = self._edges[cluster]
        if edges:
            others = np.fromiter(edges, int, len(edges))
            weights = np.fromiter(edges.values(), float, len(edges))
        elif join_components and self.cluster_count > 1:
            others = np.flatnonzero(self._is_active)
            others = others[others != cluster]
            weights = np.zeros(len(others))
        else:
            return None

        if self._centroids is None:
            smaller_volumes = np.minimum(self._volumes[others], self._volumes[cluster])
            squared_distances = np.log1p(smaller_volumes / (weights + 1))
        else:
            differences = self._centroids[others] - self._centroids[cluster]
            squared_distances = np.vecdot(differences, differences)
        costs = squared_distances / (1 / self._sizes[others] + 1 / self._sizes[cluster])
        cheapest = costs.argmin()
        return Merge(float(costs[cheapest]), cluster, int(others[cheapest]))

    def _apply_merge(self, merge: Merge) -> None:
        _, kept, removed = merge
        self._sizes[kept] += self._sizes[removed]
        self._volumes[kept] += self._volumes[removed]
        if self._centroids is not None:
            shift = self._centroids[removed] - self._centroids[kept]
            self._centroids[kept] += shift * self._sizes[removed] / self._sizes[kept]
        for other, weight in self._edges[removed].items():
            del self._edges[other][removed]
            if other != kept:
                total_weight = self._edges[kept].get(other, 0.0) + weight
                self._edges[kept][other] = total_weight
                self._edges[other][kept] = total_weight
        self._edges[removed] = {}
        self._is_active[removed] = False
        self._versions[kept] += 1
        self._versions[removed] += 1
        self.merges.append(merge)
