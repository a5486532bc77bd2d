"""Approximate search, calibrated on a sample of points whose exact neighbors are computed.

A missed neighbor is replaced by a point of the same region, so scores tend to be overestimated:
modularity by up to 0.5 times the miss rate, and the calibrated score by up to about 3 times. The
default `min_recall` of 0.997 thus keeps the error of the calibrated score near or below 0.01.

`min_recall` is reached on the sample, so the miss rate of all points varies by about a third.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._data.metric import Metric
from ..._data.options import GraphOptions
from ..._utils.threads import ThreadPool
from ..._utils.typing import Array, Matrix
from ..common.affine_scaling import AffineScaling
from ..common.neighbor_lists import NO_NEIGHBOR, NeighborLists
from ..common.points import POINT_METRICS, Points
from ..common.selection import select_nearest
from ..pairwise import create_distance_function
from .inverted_file import InvertedFile
from .nn_descent import search_nn_descent
from .quantizer import CoarseQuantizer
from .refinement import refine_lists
from .truncation import truncate_points

_NN_DESCENT_METRICS = ("manhattan", "chebyshev", "canberra", "braycurtis")

_SAMPLED_MISSES_PER_RANK = 1.6  # a sample then has about 24 missed neighbors at k=15
_MIN_SAMPLE_SIZE = 128
_MAX_SAMPLE_SIZE = 512
_MISS_RATE_TOLERANCE = 4 / 3  # about the sampling error
_REFINEMENT_GAIN = 2.4  # measured: the factor by which the refinement lowers the miss rate
_MAX_SAMPLED_RANKS = 16  # of a sample point's k neighbors

# Measured against the exact searches, whose cost per point grows up to a number of columns.
_MIN_COLUMNS = 9
_MIN_WORK = 2_400_000  # points times columns
_MAX_COUNTED_COLUMNS = 48
_MANHATTAN_WORK_RATIO = 4  # NN-descent is slower than the inverted file
_MAX_SCANNED_FRACTION = 0.25  # if a point scans more, the exact search is about as fast
_COMPARISON_OVERHEAD = 32  # in columns: a comparison costs `n_features` plus this
_REFINEMENT_COST = 900  # per point and k squared, in the same unit

_FLOAT32_RESOLUTION = 1e-6  # of a squared distance, relative to the squared norm
_MAX_UNRESOLVED_FRACTION = 0.015
_MIN_CHUNK_SIZE = 16
_MAX_CHUNK_SIZE = 128


class _Plan(NamedTuple):
    """How the inverted file reaches a miss rate."""

    probe_budget: float
    scanned_fraction: float  # of the points, with which each point is compared
    uses_refinement: bool


def is_approximate(X: Matrix, metric: Metric, options: GraphOptions) -> bool:
    """Return whether `options.algorithm` selects the approximate search for this kind of input."""
    is_supported = metric.name in (*POINT_METRICS, "correlation", *_NN_DESCENT_METRICS)
    if sparse.issparse(X) or metric.params or not is_supported:
        return False
    if options.algorithm != "auto":
        return options.algorithm == "approximate"
    row_count, column_count = X.shape
    work = row_count * min(column_count, _MAX_COUNTED_COLUMNS)
    min_work = _MIN_WORK * (_MANHATTAN_WORK_RATIO if metric.name == "manhattan" else 1)
    return column_count >= _MIN_COLUMNS and work >= min_work


def search_approximately(
    points: Points, k: int, metric: Metric, options: GraphOptions, pool: ThreadPool
) -> NeighborLists | None:
    """Search dense points, or return None if `options.min_recall` needs an exact search."""
    rng = np.random.default_rng(options.random_state)
    sample = rng.permutation(len(points.rows))[: _compute_sample_size(options.min_recall)]
    if metric.name in POINT_METRICS:
        return _search_inverted_file(points, k, options.min_recall, sample, rng, pool)

    X = points.X[points.rows]
    lists = search_nn_descent(X, k, str(metric.name), options.random_state, pool)
    if lists is None:
        return None
    compute_distances = create_distance_function(X, metric)
    _, true_neighbors = select_nearest(
        lambda chunk: compute_distances(X[sample[chunk]]), sample, k, _MIN_CHUNK_SIZE, pool
    )
    _, indices = lists
    recall = _mask_found(indices[sample], true_neighbors).mean()
    return lists if recall >= options.min_recall else None


def _compute_sample_size(min_recall: float) -> int:
    """Return the size at which the miss rate is estimated with the same relative error."""
    miss_rate = 1 - min_recall
    if miss_rate * _MAX_SAMPLE_SIZE <= _SAMPLED_MISSES_PER_RANK:
        return _MAX_SAMPLE_SIZE
    return max(round(_SAMPLED_MISSES_PER_RANK / miss_rate), _MIN_SAMPLE_SIZE)


def _search_inverted_file(
    points: Points,
    k: int,
    min_recall: float,
    sample: Array,
    rng: np.random.Generator,
    pool: ThreadPool,
) -> NeighborLists | None:
    """Probe with the budget that reaches `min_recall` on `sample`, an array of point indices."""
    scaling = AffineScaling.from_points(points)
    X = scaling.transform(points, pool)
    squared_norms = np.einsum("ij,ij->i", X, X)
    true_lists = _search_brute_force(X, squared_norms, sample, k, pool)
    _, true_neighbors = true_lists
    if _exceeds_float32(points, scaling, squared_norms, sample, true_neighbors[:, -1]):
        return None

    miss_rate = 1 - min_recall
    vectors = truncate_points(X, squared_norms, sample, true_lists, miss_rate, pool)
    quantizer = CoarseQuantizer.from_points(vectors, rng, pool)
    true_neighbors = true_neighbors[:, :: k // _MAX_SAMPLED_RANKS + 1]
    required_budgets = quantizer.compute_required_budgets(vectors, sample, true_neighbors, pool)
    plan = _select_plan(quantizer, vectors, sample, required_budgets, k, miss_rate, pool)
    if plan.scanned_fraction > _MAX_SCANNED_FRACTION:
        return None

    cells, probes = quantizer.select_probes(vectors, plan.probe_budget, pool)
    index = InvertedFile(X, vectors, squared_norms, cells, probes.shape[1], k, pool)
    del X
    vectors = index.state.vectors  # frees the unsorted copies
    index.probe_cells(probes, pool)
    if plan.uses_refinement:
        refine_lists(index, probes, pool)
        is_missed = ~_mask_found(index.get_lists(sample)[1], true_neighbors)
        if is_missed.mean() > _MISS_RATE_TOLERANCE * miss_rate:
            # The refinement gained too little. Probe further for the neighbors that it missed.
            probe_budget = _select_budget(required_budgets * is_missed, miss_rate)
            _, all_probes = quantizer.select_probes(vectors, probe_budget, pool)
            new_probes = all_probes[index.positions] > probes
            index.probe_cells(new_probes, pool)
    distances, indices = _complete_lists(index, pool)
    distances *= scaling.squared_unit
    return distances, indices


def _exceeds_float32(
    points: Points,
    scaling: AffineScaling,
    squared_norms: Array,
    sample: Array,
    kth_neighbors: Array,
) -> bool:
    """Return whether too many sample points are too near their neighbors for float32 products."""
    with np.errstate(over="ignore"):
        differences = points.gather_rows(sample) - points.gather_rows(kth_neighbors)
        kth_distances = (differences**2).sum(axis=1) / scaling.squared_unit
    resolutions = _FLOAT32_RESOLUTION * squared_norms[sample]
    is_unresolved = (kth_distances > 0) & (kth_distances < resolutions)
    return bool(is_unresolved.mean() > _MAX_UNRESOLVED_FRACTION)


def _select_plan(
    quantizer: CoarseQuantizer,
    X: Array,
    sample: Array,
    required_budgets: Array,
    k: int,
    miss_rate: float,
    pool: ThreadPool,
) -> _Plan:
    """Return the cheaper way to reach `miss_rate`: probes alone, or fewer probes and refinement."""

    def create_plan(uses_refinement: bool) -> _Plan:
        gain = _REFINEMENT_GAIN if uses_refinement else 1
        budget = _select_budget(required_budgets, gain * miss_rate)
        fraction = quantizer.estimate_scanned_fraction(X[sample], budget, pool)
        return _Plan(budget, fraction, uses_refinement)

    unrefined = create_plan(uses_refinement=False)
    refined = create_plan(uses_refinement=True)
    saved_comparisons = (unrefined.scanned_fraction - refined.scanned_fraction) * len(X)
    saved_cost = saved_comparisons * (X.shape[1] + _COMPARISON_OVERHEAD)
    return refined if saved_cost > _REFINEMENT_COST * k**2 else unrefined


def _complete_lists(index: InvertedFile, pool: ThreadPool) -> NeighborLists:
    """Return the lists of all points. Those with fewer than k entries are searched exactly."""
    state = index.state
    distances, indices = index.get_lists(np.arange(len(state.X)))
    incomplete_rows = np.flatnonzero(indices[:, -1] == NO_NEIGHBOR)
    exact_distances, neighbor_positions = _search_brute_force(
        state.X, state.squared_norms, index.positions[incomplete_rows], index.k, pool
    )
    distances[incomplete_rows] = exact_distances
    indices[incomplete_rows] = state.order[neighbor_positions]
    return distances, indices


def _search_brute_force(
    X: Array, squared_norms: Array, queries: Array, k: int, pool: ThreadPool
) -> NeighborLists:
    """Compare `X[queries]` with all rows of the float32 matrix X."""

    def compute_partial_distances(chunk: slice) -> Array:
        D = (-2 * X[queries[chunk]]) @ X.T
        D += squared_norms
        return D

    chunk_size = min(max(X.shape[1] // 2, _MIN_CHUNK_SIZE), _MAX_CHUNK_SIZE)  # at most half of X
    distances, indices = select_nearest(compute_partial_distances, queries, k, chunk_size, pool)
    return distances + squared_norms[queries, None], indices


def _select_budget(required_budgets: Array, miss_rate: float) -> float:
    """Return the least budget that at most a fraction `miss_rate` of `required_budgets` exceeds."""
    return float(np.quantile(required_budgets, max(1 - miss_rate, 0), method="higher"))


def _mask_found(indices: Array, true_neighbors: Array) -> Array:
    """Return whether each of `true_neighbors` is in the same row of `indices`."""
    return np.column_stack(
        [(indices == column[:, None]).any(axis=1) for column in true_neighbors.T]
    )
