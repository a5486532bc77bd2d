"""Build the levels of a hierarchy around given labels, and update them after an edit."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from .._data.labels import EncodedLabels
from .._graph.sample_graph import SampleGraph
from .._metrics.calibrated import compute_cluster_quality
from .._model_selection.comparison import ModularityComparison, get_results
from .._model_selection.ranking import MIN_LEVEL_RATIO, MIN_LEVEL_SCORE
from .._prediction.alignment import MIN_OVERLAP_FRACTION
from .._utils.arrays import build_contingency, find_row_argmax
from .._utils.typing import Array
from .connectivity import compress_labels, connect_clusters
from .hierarchy import ClusterHierarchy
from .partitioner import NOISE, Partitioner

_MAX_COARSER_LEVELS = 3
_MAX_FINER_LEVELS = 2
_MIN_COARSER_RATIO = 2  # between the cluster counts of two levels above the given labels
_MIN_CHILD_SEPARATION = 0.1  # the mean among the children of a cluster that a finer level splits
_MIN_FINER_RATIO = 1.25  # between the cluster counts that remain
_MIN_MERGE_COST = 1e-300


def build_hierarchy(partitioner: Partitioner, comparison: ModularityComparison) -> ClusterHierarchy:
    """Return a hierarchy in which one level is the best candidate of `comparison`."""
    row_labels = comparison.labels[comparison.best]
    if not len(partitioner.nodes):
        return assemble_hierarchy([], row_labels, [], partitioner.sample_graph)
    labels = partitioner.to_node_labels(row_labels)
    coarser = _build_coarser_levels(partitioner, labels)
    finer = _build_finer_levels(partitioner, labels, comparison)
    return assemble_hierarchy(
        [partitioner.to_row_labels(partitioner.sort_labels(level)) for level in coarser],
        row_labels,
        [partitioner.to_row_labels(partitioner.sort_labels(level)) for level in finer],
        partitioner.sample_graph,
    )


def assemble_hierarchy(
    coarser: list[Array], labels: Array, finer: list[Array], graph: SampleGraph | None
) -> ClusterHierarchy:
    """Stack nested row labels, without repeated levels. Separations are NaN without a graph."""
    levels_by_count = {_count_clusters(level): level for level in [*coarser, *finer, labels]}
    counts = sorted(levels_by_count)
    levels = [levels_by_count[count] for count in counts]
    separations = []
    for level in levels:
        id_count = int(level.max()) + 1
        if graph is None:
            separations.append(np.full(id_count, np.nan))
        else:
            encoded_labels = EncodedLabels(level.astype(np.int32), range(id_count))
            separations.append(compute_cluster_quality(graph, encoded_labels).separation)
    selected_level = counts.index(_count_clusters(labels))
    return ClusterHierarchy(np.column_stack(levels), selected_level, separations)


def replace_selected_level(
    hierarchy: ClusterHierarchy,
    labels: Array,
    graph: SampleGraph | None,
    partitioner: Partitioner | None = None,
) -> ClusterHierarchy:
    """Return the hierarchy after an edit. The clusters of the other levels keep their ids.

    A merged cluster moves to the parent that has most of its rows. After a split, `partitioner`
    is required to nest the finer levels again.
    """
    levels = list(hierarchy.labels.T)
    coarser: list[Array] = []
    children = labels
    for level in reversed(levels[: hierarchy.selected_level]):
        is_clustered = children != NOISE
        parents = find_row_argmax(build_contingency(children[is_clustered], level[is_clustered]))
        children = np.append(parents, NOISE).astype(labels.dtype)[children]
        coarser.insert(0, children)

    finer = levels[hierarchy.selected_level + 1 :]
    if partitioner is not None:
        parents = partitioner.to_node_labels(labels)
        for index, level in enumerate(finer):
            parents = connect_clusters(
                partitioner.graph, partitioner.to_node_labels(level), parents
            )
            finer[index] = partitioner.to_row_labels(parents)
    return assemble_hierarchy(coarser, labels, finer, graph)


def align_coarser_levels(
    hierarchy: ClusterHierarchy, reference: ClusterHierarchy
) -> ClusterHierarchy:
    """Renumber the levels above the selected one, whose ids must be aligned already.

    Each is matched to the level of `reference` with the most similar cluster count. The overlap
    of two clusters is the number of rows in the children that they have in common.
    """
    if not reference.selected_level:
        return hierarchy
    labels = hierarchy.labels.copy()
    separations = list(hierarchy._separations)  # noqa: SLF001
    is_clustered = labels[:, 0] != NOISE
    children = labels[is_clustered, hierarchy.selected_level]
    reference_children = reference.labels[:, reference.selected_level]
    reference_counts = np.array(reference.n_clusters[: reference.selected_level])
    for level, count in enumerate(hierarchy.n_clusters[: hierarchy.selected_level]):
        reference_level = reference.labels[:, np.abs(np.log(reference_counts / count)).argmin()]
        reference_parents = np.full(max(children.max(), reference_children.max()) + 2, NOISE)
        reference_parents[reference_children] = reference_level
        ids = _match_ids(
            labels[is_clustered, level], reference_parents[children], reference_level.max() + 1
        )
        labels[is_clustered, level] = ids[labels[is_clustered, level]]
        separations[level] = np.bincount(ids, separations[level])
    return replace(hierarchy, labels=labels, _separations=separations)


def _match_ids(labels: Array, reference_labels: Array, first_unused_id: int) -> Array:
    """Return the new id for each id in `labels`, matched one to one by overlap."""
    counts = build_contingency(labels, reference_labels + 1).toarray()
    overlaps = counts[:, 1:]  # without the rows that have no reference label
    overlaps = overlaps * (overlaps >= MIN_OVERLAP_FRACTION * counts.sum(axis=1, keepdims=True))
    rows, columns = linear_sum_assignment(overlaps, maximize=True)
    ids = np.full(len(counts), NOISE)
    ids[rows] = np.where(overlaps[rows, columns] > 0, columns, NOISE)
    is_new = ids == NOISE
    ids[is_new] = first_unused_id + np.arange(is_new.sum())
    return ids


def _build_coarser_levels(partitioner: Partitioner, labels: Array) -> list[Array]:
    """Cut Ward's tree of the clusters where the cost of the next merge rises most."""
    cluster_count = int(labels.max()) + 1
    if cluster_count < 2 * _MIN_COARSER_RATIO:
        return []
    agglomeration = partitioner.get_merge_tree(labels)
    costs = np.maximum.accumulate([merge.cost for merge in agglomeration.merges])
    counts = np.arange(cluster_count - 1, 1, -1)
    # Without any structure, the rise is the smaller the more clusters there are.
    strengths = np.diff(np.log(costs.clip(_MIN_MERGE_COST))) * np.sqrt(counts)
    level_counts = [cluster_count]
    for count in counts[np.argsort(-strengths, kind="stable")].tolist():
        if _is_distinct_count(count, level_counts, _MIN_COARSER_RATIO):
            level_counts.append(count)
    level_counts = sorted(level_counts[1 : 1 + _MAX_COARSER_LEVELS])
    return [agglomeration.get_labels(count)[labels] for count in level_counts]


def _build_finer_levels(
    partitioner: Partitioner, labels: Array, comparison: ModularityComparison
) -> Iterator[Array]:
    """Nest the best candidates that have clearly more clusters, from coarse to fine."""
    results = get_results(comparison)
    if not any(result.is_significant for result in results.values()):
        return
    selected = results[comparison.best]
    keys_by_count = {selected.cluster_count: comparison.best}
    for key in sorted(results, key=lambda key: -results[key].score):
        count = results[key].cluster_count
        is_eligible = count > selected.cluster_count and results[key].score >= MIN_LEVEL_SCORE
        if is_eligible and _is_distinct_count(count, list(keys_by_count), MIN_LEVEL_RATIO):
            keys_by_count[count] = key
    for count in sorted(list(keys_by_count)[1 : 1 + _MAX_FINER_LEVELS]):
        finer_labels = partitioner.to_node_labels(comparison.labels[keys_by_count[count]])
        children = compress_labels(connect_clusters(partitioner.graph, finer_labels, labels))
        children = _undo_arbitrary_splits(partitioner, children, labels)
        if children.max() + 1 >= _MIN_FINER_RATIO * (labels.max() + 1):
            labels = children
            yield labels


def _undo_arbitrary_splits(partitioner: Partitioner, children: Array, parents: Array) -> Array:
    """Return `children`, except that a parent whose children are not separated stays whole."""
    child_count = int(children.max()) + 1
    row_labels = EncodedLabels(partitioner.to_row_labels(children), range(child_count))
    separation = compute_cluster_quality(partitioner.sample_graph, row_labels).separation
    mean_separation = np.bincount(parents, separation[children]) / np.bincount(parents)
    is_split = mean_separation >= _MIN_CHILD_SEPARATION
    return compress_labels(np.where(is_split[parents], children, child_count + parents))


def _is_distinct_count(count: int, other_counts: list[int], min_ratio: float) -> bool:
    return all(max(count / other, other / count) >= min_ratio for other in other_counts)


def _count_clusters(labels: Array) -> int:
    return int(np.count_nonzero(np.bincount(labels + 1)[1:]))
