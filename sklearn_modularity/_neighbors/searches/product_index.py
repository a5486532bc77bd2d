"""Points in blocks for float32 matrix products, and the exact search for new points in them.

A float32 product gives a lower bound on each squared distance. Only the pairs whose bound is within
the current k-th distance are computed in float64.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..._utils.jit import compile_kernel, register_helper
from ..._utils.threads import ThreadPool
from ..._utils.typing import Array
from ..common.affine_scaling import MAX_MAGNITUDE, AffineScaling
from ..common.block_pairs import BOX_DISTANCE_FACTOR, BoundingBoxes
from ..common.intrinsics import allocate_aligned
from ..common.median_split import split_into_blocks
from ..common.neighbor_lists import (
    NEW_QUERY,
    NeighborLists,
    allocate_lists,
    push_neighbor,
    remove_padding,
)
from ..common.points import Points, round_distance
from ..common.projection import compute_principal_axes
from ..common.screening import SCREEN_ROWS, allocate_pair_buffer, screen_pairs

_AXIS_COUNT = 16  # of the projection in which blocks are split and bounded
_MAX_UNPROJECTED_POINTS = 2000  # measured: with so few blocks, principal axes save no time
_PROJECTION_CHUNK_SIZE = 8192
# Measured: the small tile fits in the CPU cache, but wide rows gain more from a large product.
_SMALL_BLOCK_SIZE = 320
_LARGE_BLOCK_SIZE = 640
_MIN_LARGE_BLOCK_COLUMNS = 200
_FLOAT32_ROUNDOFF = 2.0**-24
_UNDERFLOW_MARGIN = 1e-30


class BlockedPoints(NamedTuple):
    """Scaled points, sorted into blocks. A position is an index into that order.

    For two positions, `lower_norms[i] + lower_norms[j] - 2 * scaled[i] @ scaled[j]` is a lower
    bound on the scaled squared distance. In the original units, the true distance exceeds that
    bound by at most the sum of the two points' `error_margins`.
    """

    scaled: Array  # (n_points, n_features) float32, by position
    lower_norms: Array  # (n_points,) float32, by position: squared norms minus rounding errors
    error_margins: Array  # (n_points,) float64, by point
    order: Array  # (n_points,) int32: the point at each position
    boxes: BoundingBoxes


class ProductIndex:
    """The blocks of `points`, and the scaling and the projection that define them."""

    def __init__(self, points: Points, pool: ThreadPool) -> None:
        self.points = points
        self.scaling = AffineScaling.from_points(points)
        scaled = self.scaling.transform(points, pool)
        point_count, column_count = scaled.shape
        if column_count <= _AXIS_COUNT or point_count <= _MAX_UNPROJECTED_POINTS:
            self._axes = np.eye(column_count, min(column_count, _AXIS_COUNT), dtype=np.float32)
        else:
            self._axes = compute_principal_axes(scaled, _AXIS_COUNT)
        is_wide = column_count >= _MIN_LARGE_BLOCK_COLUMNS
        self._block_size = _LARGE_BLOCK_SIZE if is_wide else _SMALL_BLOCK_SIZE
        self.blocks = self._sort_into_blocks(scaled, pool)

    def allocate_buffers(self) -> tuple[Array, Array]:
        """Return a flat float32 tile for two blocks, with three spare rows, and a pair buffer."""
        size = self._block_size
        return allocate_aligned((size * (size + 3),), np.float32), allocate_pair_buffer(size)

    def query(self, queries: Points, k: int, pool: ThreadPool) -> NeighborLists:
        """Return the k nearest indexed points of each of `queries`."""
        query_blocks = self._sort_into_blocks(self.scaling.transform(queries, pool), pool)
        offsets, lower, upper, _ = query_blocks.boxes
        distances = np.empty((len(queries.rows), k))
        indices = np.empty((len(queries.rows), k), np.int32)

        def search_block(block: int, _: int) -> None:
            positions = slice(offsets[block], offsets[block + 1])
            members = query_blocks.order[positions]
            batch = _QueryBatch(
                exact=queries.gather_rows(members),
                scaled=query_blocks.scaled[positions],
                lower_norms=query_blocks.lower_norms[positions],
                thresholds=np.full(len(members), np.inf, np.float32),
            )
            plan = self._create_scan_plan(lower[block], upper[block])
            lists = allocate_lists(len(members), k)
            _scan_blocks(batch, self.points, self.blocks, plan, *lists, *self.allocate_buffers())
            distances[members], indices[members] = remove_padding(lists, k)

        pool.run_chunks(search_block, len(lower), 1)
        return distances, indices

    def _create_scan_plan(self, lower: Array, upper: Array) -> _ScanPlan:
        """Order the indexed blocks by their distance to the box with the given corners."""
        boxes = self.blocks.boxes
        center_distances = ((boxes.lower + boxes.upper - lower - upper) ** 2).sum(axis=1)
        separations = np.maximum(boxes.lower - upper, lower - boxes.upper).clip(0)
        return _ScanPlan(
            block_order=np.argsort(center_distances),
            box_distances=BOX_DISTANCE_FACTOR * (separations**2).sum(axis=1),
            column_thresholds=np.full(self._block_size, -np.inf, np.float32),
            squared_unit=self.scaling.squared_unit,
        )

    def _sort_into_blocks(self, scaled: Array, pool: ThreadPool) -> BlockedPoints:
        """`scaled` is the result of `self.scaling.transform`."""
        point_count, column_count = scaled.shape
        projected = np.empty((point_count, self._axes.shape[1]), np.float32)

        def project_chunk(start: int, stop: int) -> None:
            np.matmul(scaled[start:stop], self._axes, out=projected[start:stop])

        pool.run_chunks(project_chunk, point_count, _PROJECTION_CHUNK_SIZE)
        blocks = split_into_blocks(projected, self._block_size, pool)
        order = blocks.order

        # The error of a float32 dot product is at most n_features * roundoff times the product of
        # the norms. The constant covers the rounding of the scaled points and of the final sum.
        relative_error = (2 * column_count + 32) * _FLOAT32_ROUNDOFF
        squared_norms = np.einsum("ij,ij->i", scaled, scaled).astype(np.float64)
        norm_errors = relative_error * squared_norms + _UNDERFLOW_MARGIN
        is_unclipped = squared_norms < MAX_MAGNITUDE**2 / 2
        projection_errors = 4 * relative_error * np.sqrt(squared_norms)[:, None]
        lower, upper = blocks.compute_boxes(
            (projected - projection_errors)[order], (projected + projection_errors)[order]
        )
        return BlockedPoints(
            scaled=scaled.take(order, axis=0),
            lower_norms=(squared_norms - norm_errors).astype(np.float32)[order],
            error_margins=np.where(
                is_unclipped, 2 * self.scaling.squared_unit * norm_errors, np.inf
            ),
            order=order,
            boxes=BoundingBoxes(blocks.offsets, lower, upper, power=2),
        )


class _QueryBatch(NamedTuple):
    """One block of new points."""

    exact: Array  # (n_queries, n_features) float64
    scaled: Array  # (n_queries, n_features) float32
    lower_norms: Array  # (n_queries,) float32
    thresholds: Array  # (n_queries,) float32: the current k-th distance, scaled


class _ScanPlan(NamedTuple):
    """How one batch scans the indexed blocks."""

    block_order: Array  # (n_blocks,) int64, the nearest first
    box_distances: Array  # (n_blocks,) float64: lower bounds on the scaled squared distances
    column_thresholds: Array  # (block_size,) float32: all -inf, as indexed points have no lists
    squared_unit: float


@compile_kernel
def _scan_blocks(
    batch: _QueryBatch,
    points: Points,
    blocks: BlockedPoints,
    plan: _ScanPlan,
    distances: Array,
    indices: Array,
    tile: Array,
    pairs: Array,
) -> None:
    """Fill the padded lists of `batch`."""
    X, rows, scales = points
    exact, scaled, query_norms, thresholds = batch
    query_count = len(scaled)
    for block in plan.block_order:
        if plan.box_distances[block] > thresholds.max():
            continue
        start = blocks.boxes.offsets[block]
        size = blocks.boxes.offsets[block + 1] - start
        block_norms = blocks.lower_norms[start:]
        products = tile[: query_count * size].reshape(query_count, size)
        np.dot(scaled, blocks.scaled[start : start + size].T, products)
        for first in range(0, query_count, SCREEN_ROWS):
            pair_count = screen_pairs(
                products[first : first + SCREEN_ROWS],
                size,
                thresholds[first:],
                plan.column_thresholds,
                query_norms[first:],
                block_norms,
                pairs,
            )
            for pair in pairs[:pair_count]:
                i = first + pair % SCREEN_ROWS
                j = pair // SCREEN_ROWS
                lower_bound = query_norms[i] + block_norms[j] - np.float32(2) * products[i, j]
                if lower_bound <= thresholds[i]:
                    neighbor = blocks.order[start + j]
                    total = compute_fast_distance(
                        exact[i], 1.0, X[rows[neighbor]], scales[neighbor]
                    )
                    push_neighbor(
                        distances[i], indices[i], NEW_QUERY, round_distance(total), neighbor
                    )
                    thresholds[i] = distances[i, -1] / plan.squared_unit


@partial(register_helper, fastmath={"reassoc"})
def compute_fast_distance(x: Array, x_scale: float, y: Array, y_scale: float) -> float:
    """Return the float64 squared distance, summed in the order that vectorizes."""
    total = 0.0
    for column in range(len(x)):
        total += (x[column] * x_scale - y[column] * y_scale) ** 2
    return total
