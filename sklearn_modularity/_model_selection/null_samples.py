"""The null model of the gap statistic: samples with the moments of X, but without clusters."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from .._data.columns import wrap_frame
from .._data.metric import Metric
from .._data.tables import read_table
from .._utils.typing import Array

_MAX_DISCRETE_VALUES = 32  # with more distinct values, a column does not disconnect the graph
_MIN_ROWS_PER_VALUE = 4  # on average, in a discrete column
_MAX_GRID_STEPS_PER_VALUE = 4
_GRID_TOLERANCE = 1e-4  # relative to the range of the column


def draw_null_sample(X: Any, metric: Metric, rng: np.random.Generator) -> Any:
    """Resample the numeric columns of X and permute each other column independently.

    The result has the shape of X. It is a frame of the same library if X is one, else an array.
    """
    values, schema = read_table(X)
    row_count, column_count = values.shape
    all_columns = range(column_count)
    permuted_columns = all_columns if metric.name == "hamming" else schema.column_types
    numeric_columns = [column for column in all_columns if column not in permuted_columns]

    numeric_sample = _draw_numeric_sample(values[:, numeric_columns].astype(np.float64), rng)
    if metric.name == "haversine":
        numeric_sample = _normalize_coordinates(numeric_sample)
    # Sorting first makes the result independent of the row order.
    permutations = {
        column: np.argsort(values[:, column])[rng.permutation(row_count)]
        for column in permuted_columns
    }

    frame = wrap_frame(X)
    if isinstance(frame, nw.DataFrame):  # later steps may select columns by name
        return _build_frame(frame, numeric_columns, numeric_sample, permutations).to_native()
    sample = np.array(X, dtype=object if schema.column_types else np.float64).reshape(values.shape)
    sample[:, numeric_columns] = numeric_sample
    for column, permutation in permutations.items():
        sample[:, column] = sample[permutation, column]
    return sample


def _build_frame(
    frame: nw.DataFrame[Any],
    numeric_columns: list[int],
    numeric_sample: Array,
    permutations: dict[int, Array],
) -> nw.DataFrame[Any]:
    """Return `frame` with `numeric_columns` replaced, and the other columns permuted.

    `numeric_sample` has shape (n_samples, len(numeric_columns)). `permutations` maps the index of
    each other column to row indices of shape (n_samples,).
    """
    blocks = [nw.maybe_reset_index(frame[rows, [column]]) for column, rows in permutations.items()]
    if numeric_columns:
        names = [frame.columns[column] for column in numeric_columns]
        sampled_columns = dict(zip(names, numeric_sample.T, strict=True))
        blocks.append(nw.from_dict(sampled_columns, backend=frame.implementation))
    original_order = np.argsort([*permutations, *numeric_columns]).tolist()
    return nw.concat(blocks, how="horizontal")[:, original_order]


def _normalize_coordinates(coordinates: Array) -> Array:
    """Map latitude to [-pi/2, pi/2] and longitude to [0, 2 pi). The shape is (n_samples, 2)."""
    latitude = np.arcsin(np.sin(coordinates[:, 0]))
    longitude = coordinates[:, 1] % (2 * np.pi)
    return np.column_stack([latitude, longitude])


def _draw_numeric_sample(X: Array, rng: np.random.Generator) -> Array:
    """Draw a null sample of the 2-D float64 array X, with as many NaNs in each column as X has."""
    is_missing = np.isnan(X)
    observed_counts = (~is_missing).sum(axis=0)
    means = np.nansum(X, axis=0) / np.maximum(observed_counts, 1)
    imputed = np.where(is_missing, means, X)
    sample = _draw_gaussian_sample(imputed, rng)
    _match_discrete_columns(sample, imputed, rng)
    if is_missing.any():
        sample[rng.permuted(is_missing, axis=0)] = np.nan
    return sample


def _draw_gaussian_sample(X: Array, rng: np.random.Generator) -> Array:
    """Draw len(X) rows from the normal distribution with the mean and covariance of X.

    A column that is non-negative in X is reflected at 0, since later steps may take its logarithm.
    """
    mean = X.mean(axis=0)
    covariance_factor = np.linalg.qr(X - mean, mode="r") / np.sqrt(max(1, len(X) - 1))
    # A positive diagonal makes the factor independent of the row order.
    covariance_factor *= np.where(covariance_factor.diagonal() < 0, -1, 1)[:, None]
    sample = mean + rng.standard_normal((len(X), len(covariance_factor))) @ covariance_factor
    return np.where(X.min(axis=0) >= 0, np.abs(sample), sample)


def _match_discrete_columns(sample: Array, X: Array, rng: np.random.Generator) -> None:
    """Make the columns of `sample` as discrete as those of X, in place. The shapes are equal.

    Discrete columns disconnect the graph of X whether or not there are clusters, so they must
    disconnect that of the sample too. Binary and one-hot columns are permuted, which keeps their
    frequencies and removes their dependence on other columns.
    """
    max_value_count = min(_MAX_DISCRETE_VALUES, len(X) // _MIN_ROWS_PER_VALUE)
    binary_columns = []
    for column in range(X.shape[1]):
        distinct_values = np.unique(X[:, column])
        if len(distinct_values) == 2:
            binary_columns.append(column)
        elif len(distinct_values) <= max_value_count:
            grid = _infer_grid(distinct_values)
            midpoints = (grid[1:] + grid[:-1]) / 2
            sample[:, column] = grid[np.searchsorted(midpoints, sample[:, column])]
    for block in _find_one_hot_blocks(X, binary_columns):
        rows = X[:, block]
        sample[:, block] = rng.permutation(rows[np.lexsort(rows.T)])


def _infer_grid(values: Array) -> Array:
    """Return the evenly spaced grid that holds the sorted, distinct `values`, or else `values`.

    Unused grid points may be what separates clusters, so the null sample must use them.
    """
    if len(values) == 1:
        return values
    value_range = np.ptp(values)
    step_count = round(value_range / np.median(np.diff(values)))
    step_count = min(step_count, _MAX_GRID_STEPS_PER_VALUE * len(values))
    grid = np.linspace(values[0], values[-1], step_count + 1)
    distances_to_grid = np.abs(values[:, None] - grid).min(axis=1)
    return grid if distances_to_grid.max() < _GRID_TOLERANCE * value_range else values


def _find_one_hot_blocks(X: Array, binary_columns: list[int]) -> list[list[int]]:
    """Group `binary_columns` so that in each row at most one column of a block is set."""
    blocks: list[tuple[list[int], Array]] = []
    for column in binary_columns:
        is_set = X[:, column] > X[:, column].min()
        for block_columns, is_set_in_block in reversed(blocks):
            if not (is_set_in_block & is_set).any():
                block_columns.append(column)
                is_set_in_block |= is_set
                break
        else:
            blocks.append(([column], is_set))
    return [block_columns for block_columns, _ in blocks]
