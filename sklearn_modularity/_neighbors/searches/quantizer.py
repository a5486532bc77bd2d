"""The coarse quantizer of the inverted file: k-means cells, and the cells that each point probes.

A neighbor is likely to lie in another cell if the point is near the hyperplane between that cell
and its own. The *margin* of a cell is the point's distance to that hyperplane, divided by the
distance to its own centroid. A point probes the cells by ascending margin, while

    margin * (number of cells with at most that margin) ** 0.3 <= probe_budget

A point near its centroid thus probes few cells. On embeddings and image patches, this needs 25% to
60% of the comparisons that a fixed number of probes needs for the same recall.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import leaves_list, ward
from scipy.spatial.distance import squareform
from sklearn.metrics import euclidean_distances

from ..._utils.jit import compile_kernel, register_helper
from ..._utils.threads import ThreadPool
from ..._utils.typing import Array

_RANK_EXPONENT = 0.3  # 0.15 to 0.4 need about the same number of comparisons
_CELLS_PER_SQRT_POINT = 1.5  # measured, like the next two
_TRAINING_POINTS_PER_CELL = 32
_KMEANS_ITERATIONS = 3
_BISECTION_STEPS = 8
_MIN_SQUARED_RADIUS = 1e-30  # avoids a division by zero
_CHUNK_SIZE = 256


class CoarseQuantizer(NamedTuple):
    """The cells of a k-means clustering. All points are float32 of shape (n_points, n_features)."""

    centroids: Array  # (n_cells, n_features) float32
    half_norms: Array  # (n_cells,) float32: half the squared norm of each centroid
    inverse_distances: Array  # (n_cells, n_cells) float32: between centroids, 0 on the diagonal
    cell_fractions: Array  # (n_cells,) float64: the estimated fraction of the points in each cell

    @classmethod
    def from_points(cls, X: Array, rng: np.random.Generator, pool: ThreadPool) -> Self:
        """Run a few k-means iterations on a sample of X. Empty cells are dropped."""
        cell_count = int(_CELLS_PER_SQRT_POINT * len(X) ** 0.5)
        sample = X[rng.permutation(len(X))[: _TRAINING_POINTS_PER_CELL * cell_count]]
        centroids = sample[:cell_count]
        for _ in range(_KMEANS_ITERATIONS):
            cells = _find_nearest_centroids(sample, centroids, pool)
            _, cells, sizes = np.unique(cells, return_inverse=True, return_counts=True)
            weights = 1 / sizes[cells].astype(X.dtype)
            centroids = sparse.csr_array((weights, (cells, np.arange(len(cells))))) @ sample

        # Nearby cells get adjacent indices, so the points that probe them stay in the CPU cache.
        distances = euclidean_distances(centroids)
        order = leaves_list(ward(squareform(distances, checks=False))) if len(sizes) > 1 else [0]
        centroids = centroids[order]
        distances = distances[np.ix_(order, order)]
        return cls(
            centroids=centroids,
            half_norms=np.einsum("ij,ij->i", centroids, centroids) / 2,
            inverse_distances=np.divide(1, distances, out=distances, where=distances > 0),
            cell_fractions=sizes[order] / len(sample),
        )

    def compute_margins(self, X: Array) -> tuple[Array, Array]:
        """Return each point's cell, and (n_points, n_cells) margins, with inf for its own cell."""
        scores = X @ self.centroids.T
        np.subtract(self.half_norms, scores, out=scores)
        cells = scores.argmin(axis=1)
        residuals = X - self.centroids[cells]
        squared_radii = np.vecdot(residuals, residuals)
        _convert_to_margins(scores, cells, squared_radii, self.inverse_distances)
        return cells, scores

    def compute_required_budgets(
        self, X: Array, queries: Array, neighbors: Array, pool: ThreadPool
    ) -> Array:
        """Return the least probe budget with which a query or its neighbor probes the other's cell.

        `queries` and `neighbors` index X. The result has the shape (n_queries, n_neighbors) of
        `neighbors`.
        """
        query_cells, query_margins = self.compute_margins(X[queries])

        def compute_column(column: Array) -> Array:
            neighbor_cells, neighbor_margins = self.compute_margins(X[column])
            query_budgets = _compute_probe_costs(query_margins, neighbor_cells)
            neighbor_budgets = _compute_probe_costs(neighbor_margins, query_cells)
            budgets = np.minimum(query_budgets, neighbor_budgets)
            return np.where(query_cells == neighbor_cells, 0, budgets)

        return np.column_stack(
            list(pool.map(compute_column, [(column,) for column in neighbors.T]))
        )

    def estimate_scanned_fraction(self, X: Array, probe_budget: float, pool: ThreadPool) -> float:
        """Return the mean fraction of all points that are in a point's own or probed cells."""
        cells, probes = self.select_probes(X, probe_budget, pool)
        return float(np.mean(self.cell_fractions[cells] + probes @ self.cell_fractions))

    def select_probes(
        self, X: Array, probe_budget: float, pool: ThreadPool
    ) -> tuple[Array, sparse.csr_array]:
        """Return each point's cell, and a boolean (n_points, n_cells) matrix of probed cells."""
        cell_count = len(self.centroids)
        cells = np.empty(len(X), np.int32)
        probe_counts = np.empty(len(X), np.int64)
        probes_by_chunk = {}

        def select_chunk(start: int, stop: int) -> None:
            cells[start:stop], margins = self.compute_margins(X[start:stop])
            is_probed = np.empty(margins.shape, bool)
            _mask_probed_cells(margins, probe_budget, is_probed)
            rows, probed_cells = np.divmod(np.flatnonzero(is_probed), cell_count)
            probe_counts[start:stop] = np.bincount(rows, minlength=stop - start)
            probes_by_chunk[start] = probed_cells.astype(np.int32)

        pool.run_chunks(select_chunk, len(X), _CHUNK_SIZE)
        indices = np.concatenate([probes_by_chunk.pop(start) for start in sorted(probes_by_chunk)])
        indptr = np.cumulative_sum(probe_counts, include_initial=True)
        indptr = indptr.astype(sparse.get_index_dtype(maxval=len(indices)))
        values = np.ones(len(indices), bool)
        return cells, sparse.csr_array((values, indices, indptr), shape=(len(X), cell_count))


def _find_nearest_centroids(X: Array, centroids: Array, pool: ThreadPool) -> Array:
    half_norms = np.einsum("ij,ij->i", centroids, centroids) / 2
    cells = np.empty(len(X), np.int64)

    def assign_chunk(start: int, stop: int) -> None:
        cells[start:stop] = (half_norms - X[start:stop] @ centroids.T).argmin(axis=1)

    pool.run_chunks(assign_chunk, len(X), _CHUNK_SIZE)
    return cells


def _compute_probe_costs(margins: Array, target_cells: Array) -> Array:
    """Return the probe budget that each point needs to probe its target cell."""
    target_margins = margins[np.arange(len(margins)), target_cells]
    ranks = np.count_nonzero(margins <= target_margins[:, None], axis=1)
    return target_margins * ranks**_RANK_EXPONENT


@compile_kernel
def _convert_to_margins(
    scores: Array, cells: Array, squared_radii: Array, inverse_distances: Array
) -> None:
    """Overwrite `scores`: half the squared distances to the centroids, up to a constant per row."""
    for i, own_cell in enumerate(cells):
        row = scores[i]
        own_score = row[own_cell]
        own_inverse_distances = inverse_distances[own_cell]
        inverse_radius = np.float32(1 / np.sqrt(squared_radii[i] + _MIN_SQUARED_RADIUS))
        for cell in range(len(row)):
            row[cell] = (row[cell] - own_score) * own_inverse_distances[cell] * inverse_radius
        row[own_cell] = np.inf


@compile_kernel
def _mask_probed_cells(margins: Array, probe_budget: float, out: Array) -> None:
    """Find the largest margin within `probe_budget` for each point by bisection, rounded up."""
    for i in range(len(margins)):
        row = margins[i]
        lower = 0.0
        upper = probe_budget
        for _ in range(_BISECTION_STEPS):
            middle = (lower + upper) / 2
            if middle * _count_at_most(row, middle) ** _RANK_EXPONENT <= probe_budget:
                lower = middle
            else:
                upper = middle
        for cell in range(len(row)):
            out[i, cell] = row[cell] <= np.float32(upper)


@register_helper
def _count_at_most(values: Array, maximum: float) -> int:
    """Count in 32 bits, so that the loop is vectorized at the width of float32."""
    threshold = np.float32(maximum)
    count = np.int32(0)
    for i in range(len(values)):
        count = np.int32(count + (values[i] <= threshold))
    return int(count)
