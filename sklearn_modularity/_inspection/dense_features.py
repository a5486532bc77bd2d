"""The comparison of clusters on the columns of a dense table."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._utils.jit import compile_kernel
from .._utils.threads import create_thread_pool
from .._utils.typing import Array
from .column_statistics import (
    ClusterStatistics,
    ColumnStatistics,
    compute_cluster_statistics,
    compute_column_statistics,
)
from .dense_statements import ColumnInfo, Comparison, DenseStatements
from .range_search import CATEGORY, Ranges, count_by_cluster, find_ranges
from .statements import Condition, Statement

_CHUNK_VALUE_COUNT = 1 << 18
_MIN_CHUNK_COLUMNS = 4  # fewer would read each cache line of a row-major array too often


class _Totals(NamedTuple):
    """Row counts, non-missing counts and sums, broadcastable to (n_columns, n_clusters)."""

    size: Array
    observed_count: Array
    total: Array


class _ChunkResult(NamedTuple):
    clusters: ClusterStatistics
    columns: ColumnStatistics
    comparison: Comparison
    deviations: Array


class DenseFeatures:
    """The `ClusteredFeatures` of a dense table. Each column is sorted within each cluster.

    Parameters
    ----------
    values : ndarray of shape (n_samples, n_columns)
        As in `Table`, with at least one column.
    columns : list of ColumnInfo
    order : ndarray of shape (n_samples,)
        `order[offsets[i]:offsets[i + 1]]` are the rows of segment i.
    offsets : ndarray of shape (n_segments + 1,), int64
        The segments are the clusters, followed by the noise rows if there are any.
    cluster_count : int
    """

    def __init__(
        self,
        values: Array,
        columns: list[ColumnInfo],
        order: Array,
        offsets: Array,
        cluster_count: int,
    ) -> None:
        row_count, column_count = values.shape
        dtype = np.float32 if np.can_cast(values.dtype, np.float32) else np.float64
        self._columns = columns
        self._offsets = offsets
        self._sizes = np.diff(offsets)
        self._cluster_count = cluster_count
        self._sorted_values = np.empty((column_count, row_count), dtype)

        chunk_size = max(_CHUNK_VALUE_COUNT // row_count, _MIN_CHUNK_COLUMNS)
        starts = range(0, column_count, chunk_size)
        tasks = [(values, order, slice(start, start + chunk_size)) for start in starts]
        self.deviations = np.zeros(row_count)
        results = []
        with create_thread_pool(None) as threads:
            for result in threads.map(self._compare_chunk, tasks):
                self.deviations += result.deviations
                results.append((result.clusters, result.columns, result.comparison))
        clusters, statistics, comparisons = zip(*results, strict=True)
        self._clusters = _concatenate_fields(clusters)
        self._statistics = _concatenate_fields(statistics)
        self.statements = DenseStatements(
            columns, self._statistics, _concatenate_fields(comparisons), self._sorted_values.dtype
        )

    def compute_fractions(self, condition: Condition, cluster_count: int) -> Array:
        column, low, high = condition
        sizes = self._sizes[:cluster_count]
        if np.isnan(low):
            return 1 - self._clusters.observed_count[column, :cluster_count] / sizes
        counts = np.empty(cluster_count)
        count_by_cluster(self._sorted_values[column], self._offsets, low, high, counts)
        return counts / sizes

    def compare_pair(self, cluster: int, reference_cluster: int) -> Statement:
        ranges = find_ranges(
            self._sorted_values,
            self._offsets[cluster : cluster + 2],
            pool=self._sorted_values,
            pool_rows=slice(*self._offsets[reference_cluster : reference_cluster + 2]),
            overlap=0,
            modes=self._statistics.mode,
            needs_median=self._statistics.uses_median,
        )
        segments = slice(cluster, cluster + 1)
        reference_segments = slice(reference_cluster, reference_cluster + 1)
        comparison = _build_comparison(
            ranges,
            self._get_totals(self._clusters, segments),
            self._get_totals(self._clusters, reference_segments),
            self._clusters.median[:, segments],
            self._statistics.uses_median,
        )
        dtype = self._sorted_values.dtype
        statements = DenseStatements(self._columns, self._statistics, comparison, dtype)
        return next(statements.iterate_statements(0))

    def _get_totals(self, clusters: ClusterStatistics, segments: slice) -> _Totals:
        return _Totals(
            self._sizes[segments], clusters.observed_count[:, segments], clusters.total[:, segments]
        )

    def _compare_chunk(self, values: Array, order: Array, chunk: slice) -> _ChunkResult:
        """Fill `_sorted_values[chunk]`, and compare each cluster with all other rows on it."""
        columns = self._columns[chunk]
        sorted_values = self._sorted_values[chunk]
        transposed = np.ascontiguousarray(values[:, chunk].T, sorted_values.dtype)
        grouped_values = np.take(transposed, order, axis=1)
        sorted_values[:] = grouped_values
        for start, stop in pairwise(self._offsets.tolist()):
            sorted_values[:, start:stop].sort(axis=1)
        pool = np.sort(grouped_values, axis=1)
        _check_finite(pool, columns)

        clusters = compute_cluster_statistics(sorted_values, self._offsets)
        column_types = [column.column_type for column in columns]
        statistics = compute_column_statistics(pool, column_types, clusters)
        cluster_offsets = self._offsets[: self._cluster_count + 1]
        ranges = find_ranges(
            sorted_values,
            cluster_offsets,
            pool=pool,
            pool_rows=slice(None),
            overlap=1,
            modes=statistics.mode,
            needs_median=statistics.uses_median,
        )
        segments = slice(self._cluster_count)
        totals = self._get_totals(clusters, segments)
        reference_totals = _Totals(
            len(order) - totals.size,
            clusters.observed_count.sum(axis=1, keepdims=True) - totals.observed_count,
            clusters.total.sum(axis=1, keepdims=True) - totals.total,
        )
        medians = clusters.median[:, segments]
        comparison = _build_comparison(
            ranges, totals, reference_totals, medians, statistics.uses_median
        )
        deviations = _compute_deviations(
            grouped_values, cluster_offsets, comparison, medians, statistics
        )
        return _ChunkResult(clusters, statistics, comparison, deviations)


def _concatenate_fields[T: tuple[Array, ...]](records: tuple[T, ...]) -> T:
    """Concatenate named tuples of arrays, field by field."""
    return type(records[0])(*map(np.concatenate, zip(*records, strict=True)))


def _check_finite(pool: Array, columns: list[ColumnInfo]) -> None:
    for index in np.flatnonzero(np.isinf(pool).any(axis=1)):
        name = columns[index].name
        raise ValueError(f"Column {name!r} contains infinity. Mark such values with NaN.")


def _build_comparison(
    ranges: Ranges, totals: _Totals, reference_totals: _Totals, medians: Array, uses_median: Array
) -> Comparison:
    """Add the centers to `ranges`, and replace each range that is weaker than the missingness.

    `medians` has shape (n_columns, n_clusters), and `uses_median` has shape (n_columns,).
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        means = totals.total / totals.observed_count
        reference_means = reference_totals.total / reference_totals.observed_count
        missing_fractions = (totals.size - totals.observed_count) / totals.size
        reference_missing_counts = reference_totals.size - reference_totals.observed_count
        reference_missing_fractions = reference_missing_counts / reference_totals.size
    reference_fractions = np.where(reference_totals.size > 0, ranges.reference_fraction, np.nan)
    range_strengths = np.abs(ranges.fraction - reference_fractions)
    missing_strengths = np.abs(missing_fractions - reference_missing_fractions)
    uses_missing = (missing_strengths > range_strengths) | (totals.observed_count == 0)
    return Comparison(
        low=np.where(uses_missing, np.nan, ranges.low),
        high=np.where(uses_missing, np.nan, ranges.high),
        fraction=np.where(uses_missing, missing_fractions, ranges.fraction),
        reference_fraction=np.where(uses_missing, reference_missing_fractions, reference_fractions),
        center=np.where(uses_median[:, None], medians, means),
        reference_center=np.where(uses_median[:, None], ranges.reference_median, reference_means),
        missing_fraction=missing_fractions,
        reference_missing_fraction=reference_missing_fractions,
    )


def _compute_deviations(
    values: Array,
    offsets: Array,
    comparison: Comparison,
    medians: Array,
    statistics: ColumnStatistics,
) -> Array:
    """Return each row's distance from its cluster's prototype, with columns weighted by strength.

    `values` has shape (n_columns, n_samples), with cluster c at `offsets[c]:offsets[c + 1]`. The
    prototype has the cluster's medians, and the categories and missing values that describe it.
    """
    is_nominal = (statistics.mode == CATEGORY)[:, None] | np.isnan(comparison.low)
    prototypes = np.where(is_nominal, comparison.low, medians)
    weights = comparison.compute_strengths()
    # A row is more typical the more it differs from a category that its cluster lacks.
    weights[is_nominal & (comparison.fraction < comparison.reference_fraction)] *= -1
    deviations = np.zeros(values.shape[1])
    _add_deviations(values, offsets, prototypes, weights, 1 / statistics.scale, deviations)
    return deviations


@compile_kernel
def _add_deviations(
    values: Array,
    offsets: Array,
    prototypes: Array,
    weights: Array,
    inverse_scales: Array,
    deviations: Array,
) -> None:
    """Add each column's weighted distance, which is at most 1, to `deviations`."""
    for column in range(len(values)):
        inverse_scale = inverse_scales[column]
        for cluster in range(len(offsets) - 1):
            prototype = prototypes[column, cluster]
            weight = weights[column, cluster]
            cluster_values = values[column, offsets[cluster] : offsets[cluster + 1]]
            cluster_deviations = deviations[offsets[cluster] : offsets[cluster + 1]]
            for row in range(len(cluster_values)):
                distance = abs(cluster_values[row] - prototype) * inverse_scale
                distance = distance if distance < 1 else 1.0  # also if either value is NaN
                are_both_missing = np.isnan(cluster_values[row]) & np.isnan(prototype)
                cluster_deviations[row] += 0.0 if are_both_missing else weight * distance
