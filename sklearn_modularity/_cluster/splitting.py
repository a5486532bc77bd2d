"""Split one cluster, by clustering the subgraph of its rows."""

from contextlib import nullcontext

from .._data.options import check_count
from .._model_selection.constraints import Constraints
from .._utils.threads import ThreadPool
from .._utils.typing import Array
from .candidates import CandidateGenerator
from .partitioner import Partitioner

_MIN_PART_COUNT = 2


def split_rows(
    partitioner: Partitioner,
    is_member: Array,
    part_count: int | None,
    seed: int | None,
    pool: ThreadPool,
) -> Array:
    """Return the part of each row, from 0 by descending size, or -1 where not `is_member`."""
    if part_count is not None and check_count("n_clusters", part_count) < _MIN_PART_COUNT:
        raise ValueError(f"n_clusters={part_count} must be >= {_MIN_PART_COUNT}.")
    cluster = partitioner.select(partitioner.to_node_labels(is_member) > 0)
    cluster.check_cluster_count("n_clusters", part_count or _MIN_PART_COUNT)
    constraints = Constraints(part_count or _MIN_PART_COUNT, part_count)
    generator = CandidateGenerator(cluster, constraints, seed, nullcontext)
    feasible = [item for item in generator.generate_candidates(pool) if item.result.is_feasible]
    best = feasible[0]  # the coarsest
    if any(candidate.result.is_significant for candidate in feasible):
        best = max(feasible, key=lambda candidate: candidate.result.score)
    return cluster.to_row_labels(best.labels)
