"""The partitions that `ModularityClustering` compares.

The multilevel pass gives those from the finest up to the best one, the base. Coarser ones merge
the clusters of the base. A requested count above that of the base merges the clusters of a finer
partition within those of the base.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from .._data.options import ScoreOptions
from .._graph.directed import MIN_DISTINCT_COUNT
from .._model_selection.candidate_result import CandidateResult, evaluate_candidate
from .._model_selection.constraints import Constraints
from .._utils.threads import ThreadPool
from .._utils.typing import Array
from .connectivity import compress_labels, connect_clusters, get_part_values
from .multilevel import Level, coarsen_graph, refine_partition
from .partitioner import Partitioner

_CALIBRATED = ScoreOptions(calibrated=True)
_COUNT_RATIO = 2**0.5  # between the cluster counts of successive merged partitions
_MAX_SOURCES_PER_COUNT = 3
# By default, a cluster joins an adjacent one if it has fewer rows than this, and also fewer than
# this fraction of a typical row's cluster. In large data, a few outliers lie together by chance.
_DEFAULT_MIN_SIZE = 8
_DEFAULT_MIN_FRACTION = 0.001


class Candidate(NamedTuple):
    """Node labels by descending cluster size, how they were obtained, and their evaluation."""

    labels: Array
    params: dict[str, Any]
    result: CandidateResult


@dataclass(frozen=True)
class CandidateGenerator:
    """Generate and evaluate the partitions of the nodes of `partitioner`.

    Attributes
    ----------
    partitioner : Partitioner
    constraints : Constraints
    seed : int or None
        Seed of the order in which local moving visits the nodes.
    track_partition : callable
        Returns a context manager that is entered for each multilevel partition.
    """

    partitioner: Partitioner
    constraints: Constraints
    seed: int | None
    track_partition: Callable[[], AbstractContextManager[Any]]

    def generate_candidates(self, pool: ThreadPool) -> list[Candidate]:
        """Return distinct candidates, from coarse to fine."""
        node_count = self.partitioner.graph.node_count
        one_cluster = self._evaluate_labels(np.zeros(node_count, np.int32), {"n_clusters": 1})
        if node_count < 2:
            return [one_cluster]
        levels = coarsen_graph(self.partitioner.graph, np.random.default_rng(self.seed))
        multilevel = list(self._evaluate_levels(levels, pool))
        base = max(reversed(multilevel), key=lambda candidate: candidate.result.score)
        base_count = base.result.cluster_count

        candidates = [one_cluster, base]
        candidates += [other for other in multilevel if other.result.cluster_count > base_count]
        if not any(candidate.result.is_significant for candidate in candidates):
            candidates += [other for other in multilevel if other.result.is_significant]
        candidates += self._merge_base(base, pool)
        for count in {self.constraints.min_clusters, self.constraints.max_clusters}:
            if count is not None and base_count < count <= node_count:
                candidates += self._split_base(base, multilevel, count)
        if not any(candidate.result.is_feasible for candidate in candidates):
            candidates += self._balance_sizes(levels)

        distinct: dict[bytes, Candidate] = {}
        for candidate in candidates:
            distinct.setdefault(candidate.labels.tobytes(), candidate)
        return sorted(distinct.values(), key=lambda item: item.result.cluster_count)

    def _evaluate_levels(self, levels: list[Level], pool: ThreadPool) -> Iterator[Candidate]:
        """Yield a candidate for each level that can meet the constraints, from fine to coarse."""

        def evaluate_level(index: int) -> Candidate:
            labels = self._merge_small_clusters(refine_partition(levels[: index + 1]))
            params = {"resolution": float(f"{levels[index].resolution:.3g}")} if index else {}
            return self._evaluate_labels(labels, params)

        row_count = self.partitioner.row_counts.sum()
        # Where clusters are much too small, merging them would be slow and give a coarser level.
        max_count = 2 * row_count / (self.constraints.min_cluster_size or 1)
        indices = [
            index for index in range(1, len(levels)) if levels[index].graph.node_count <= max_count
        ]
        # Where there are few distinct rows, each can be a cluster by itself.
        if levels[0].graph.node_count <= MIN_DISTINCT_COUNT:
            indices.insert(0, 0)
        indices = indices or [len(levels) - 1]
        candidates = pool.map(evaluate_level, [(index,) for index in indices])
        for _ in indices:
            with self.track_partition():
                candidate = next(candidates)
            yield candidate

    def _merge_small_clusters(self, labels: Array) -> Array:
        sizes = np.bincount(labels, self.partitioner.row_counts)
        is_required = self.constraints.min_cluster_size is not None
        typical_size = float(sizes @ sizes / sizes.sum())
        default_size = min(_DEFAULT_MIN_SIZE, _DEFAULT_MIN_FRACTION * typical_size)
        min_size = self.constraints.min_cluster_size or default_size
        if sizes.min() >= min_size:
            return labels
        agglomeration = self.partitioner.start_agglomeration(labels)
        agglomeration.merge_small_clusters(min_size, join_components=is_required)
        return agglomeration.get_labels()[labels]

    def _merge_base(self, base: Candidate, pool: ThreadPool) -> Iterator[Candidate]:
        """Evaluate geometrically spaced counts below that of `base`, and the requested ones."""
        base_count = base.result.cluster_count
        step_count = ceil(np.log(base_count) / np.log(_COUNT_RATIO))
        counts = set((base_count / _COUNT_RATIO ** np.arange(step_count)).round().astype(int))
        counts |= {self.constraints.min_clusters or 1, self.constraints.max_clusters or 1}
        counts = {int(count) for count in counts if 1 < count < base_count}
        if not counts:
            return iter([])
        agglomeration = self.partitioner.get_merge_tree(base.labels)
        arguments = [
            (agglomeration.get_labels(count)[base.labels], base.params | {"n_clusters": count})
            for count in sorted(counts)
        ]
        return pool.map(self._evaluate_labels, arguments)

    def _split_base(
        self, base: Candidate, multilevel: list[Candidate], count: int
    ) -> Iterator[Candidate]:
        """Merge the next finer partitions, or else the single nodes, down to `count` clusters."""
        graph = self.partitioner.graph
        finer = [other for other in reversed(multilevel) if other.result.cluster_count >= count]
        sources = [(other.labels, other.params) for other in finer[:_MAX_SOURCES_PER_COUNT]]
        for labels, params in sources or [(np.arange(graph.node_count, dtype=np.int32), {})]:
            labels = compress_labels(connect_clusters(graph, labels, base.labels))
            parents = get_part_values(labels, base.labels)
            agglomeration = self.partitioner.start_agglomeration(labels, parents)
            min_size = self.constraints.min_cluster_size or 1
            agglomeration.merge_small_clusters(min_size, join_components=True)
            agglomeration.merge_to_count(count, join_components=False)
            agglomeration.merge_to_count(count, join_components=True)
            merged_labels = agglomeration.get_labels()[labels]
            yield self._evaluate_labels(merged_labels, params | {"n_clusters": count})

    def _balance_sizes(self, levels: list[Level]) -> Iterator[Candidate]:
        """Meet `min_clusters` and `min_cluster_size` together, by cutting an order of the nodes.

        The order keeps the nodes of each supernode together. Each cut is at the border of the
        coarsest supernodes that leaves enough rows on both sides.
        """
        count = self.constraints.min_clusters or 1
        min_size = self.constraints.min_cluster_size or 1
        level_labels = [levels[0].supernodes]
        for level in levels[1:]:
            level_labels.append(level.supernodes[level_labels[-1]])
        order = np.lexsort(level_labels)
        border_depths = np.sum([np.diff(labels[order]) != 0 for labels in level_labels], axis=0)
        rows_before = self.partitioner.row_counts[order].cumsum()

        # Each cut must precede the latest position from which the later clusters still fit.
        latest_cuts = [len(order) - 1]
        for _ in range(count - 1):
            max_rows_before = rows_before[latest_cuts[0]] - min_size
            latest_cuts.insert(0, int(rows_before.searchsorted(max_rows_before, "right")) - 1)
            if latest_cuts[0] < 0:
                return
        starts_cluster = np.zeros(len(order), np.int32)
        assigned_row_count = 0
        for latest_cut in latest_cuts[:-1]:
            earliest_cut = int(rows_before.searchsorted(assigned_row_count + min_size))
            if earliest_cut > latest_cut:
                return
            cut = earliest_cut + int(np.argmax(border_depths[earliest_cut : latest_cut + 1]))
            starts_cluster[cut + 1] = 1
            assigned_row_count = rows_before[cut]
        labels = np.empty(len(order), np.int32)
        labels[order] = starts_cluster.cumsum()
        yield self._evaluate_labels(labels, {"n_clusters": count})

    def _evaluate_labels(self, labels: Array, params: dict[str, Any]) -> Candidate:
        labels = self.partitioner.sort_labels(labels) if len(labels) else labels
        row_labels = self.partitioner.to_row_labels(labels)
        result = evaluate_candidate(
            self.partitioner.sample_graph, row_labels, _CALIBRATED, self.constraints
        )
        return Candidate(labels, params, result)
