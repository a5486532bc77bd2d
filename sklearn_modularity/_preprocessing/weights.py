"""The weight of each column, from its relation to the other columns."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components

from .._utils.typing import Array
from .association import (
    compute_associations,
    encode_levels,
    encode_quantile_bins,
    split_into_blocks,
)
from .profiles import MAX_LEVEL_COUNT, ColumnProfile
from .row_hash import subsample_rows

# One column, or the dummies of one categorical variable.
type Variable = list[ColumnProfile]

_MAX_ASSOCIATION_ROWS = 3000
_MIN_POINT_MASS_TAU = 0.1
_FULL_WEIGHT_TAU = 0.1
_MAX_CORRELATION_ROWS = 100
_MIN_CORRELATION_ROWS = 20
_MIN_DUPLICATE_CORRELATION = 0.999
_FULL_WEIGHT_KNOWN_FRACTION = 0.75


def group_dummies(columns: Sequence[ColumnProfile]) -> list[Variable]:
    """Group the flags that are never set in the same row. Each other column is a group."""
    variables: list[Variable] = []
    set_rows_by_variable: dict[int, int] = {}  # bit sets
    for column in columns:
        position = len(variables)
        if column.is_flag:
            is_set = column.sample == column.sorted.values[-1]
            set_rows = int.from_bytes(np.packbits(is_set).tobytes())
            for candidate, candidate_rows in reversed(set_rows_by_variable.items()):
                if not candidate_rows & set_rows:
                    position = candidate
                    break
            set_rows_by_variable[position] = set_rows_by_variable.get(position, 0) | set_rows
        if position == len(variables):
            variables.append([])
        variables[position].append(column)
    return variables


def compute_discrete_weights(
    variables: Sequence[Variable], embedding: Sequence[ColumnProfile]
) -> list[float]:
    """Return a weight for each variable: 0 if it is discrete and unrelated to all other columns.

    A one-hot variable gets less weight if its association is weak. A number keeps its weight if it
    is related at all. Variables that determine each other share one weight.
    """
    is_discrete = [variable[0].is_discrete for variable in variables]
    if not any(is_discrete):
        return [1.0] * len(variables)
    codes = [_encode_variable(variable) for variable in variables]
    codes += [_encode_variable([column]) for column in embedding]
    associations = compute_associations(
        np.array(codes), np.array(is_discrete + [False] * len(embedding))
    )
    weights = []
    for variable, strength, group_size in zip(variables, *associations, strict=False):
        weight = float(strength > 0)
        if variable[0].is_one_hot:
            weight = min(1.0, np.sqrt(strength / _FULL_WEIGHT_TAU))
        weights.append(float(weight / np.sqrt(group_size)))
    return weights


def mask_unrelated_point_masses(variables: Sequence[Variable]) -> list[Variable]:
    """Treat a point mass as missing if no other column predicts which rows have it.

    A sentinel such as -999, or a purchase of 0, otherwise splits every cluster as a flag does.
    """
    if all(variable[0].point_mass is None for variable in variables):
        return list(variables)
    codes: list[Array] = []
    indicator_positions = {}
    for position, variable in enumerate(variables):
        column = variable[0]
        if column.point_mass is not None:
            values = subsample_rows(column.sample, _MAX_ASSOCIATION_ROWS)
            indicator_positions[position] = len(codes)
            codes.append(
                encode_levels(np.where(np.isnan(values), np.nan, values == column.point_mass))
            )
            variable = [column.mask_point_mass()]  # so that it does not predict its own indicator
        codes.append(_encode_variable(variable))
    is_indicator = np.isin(np.arange(len(codes)), list(indicator_positions.values()))
    strengths, group_sizes = compute_associations(np.array(codes), is_indicator)

    masked_variables = list(variables)
    for position, indicator in indicator_positions.items():
        if strengths[indicator] < _MIN_POINT_MASS_TAU and group_sizes[indicator] == 1:
            masked_variables[position] = [variables[position][0].mask_point_mass()]
    return masked_variables


def compute_duplicate_weights(columns: Sequence[ColumnProfile]) -> Array:
    """Weigh columns that rank the rows alike, as age and birth year do, to count once."""
    weights = np.ones(len(columns))
    if len(columns) < 2:
        return weights
    for block in split_into_blocks(len(columns)):
        ranks = np.array([_compute_centered_ranks(columns[position]) for position in block])
        is_known = (~np.isnan(ranks)).astype(np.float64)
        ranks = np.nan_to_num(ranks)
        # Each pair is compared on the rows in which both are known.
        squared_norms = (ranks * ranks) @ is_known.T
        min_products = _MIN_DUPLICATE_CORRELATION * np.sqrt(squared_norms * squared_norms.T)
        is_duplicate = np.abs(ranks @ ranks.T) > min_products
        is_duplicate &= is_known @ is_known.T >= _MIN_CORRELATION_ROWS
        if np.triu(is_duplicate, 1).any():
            _, groups = connected_components(is_duplicate, directed=False)
            weights[block] = np.bincount(groups)[groups] ** -0.5
    return weights


def compute_completeness_weight(column: ColumnProfile) -> float:
    """Return a weight below 1 for a number that is often missing, and hence often imputed."""
    known_fraction = 1 - np.count_nonzero(np.isnan(column.sample)) / len(column.sample)
    return min(1.0, float(known_fraction) / _FULL_WEIGHT_KNOWN_FRACTION)


def _compute_centered_ranks(column: ColumnProfile) -> Array:
    """Return the ranks of a subsample, from -1 to 1, with NaN for missing values."""
    values = subsample_rows(column.sample, _MAX_CORRELATION_ROWS)
    known_values = column.sorted.values
    rank_sums = known_values.searchsorted(values) + known_values.searchsorted(values, "right")
    return np.where(np.isnan(values), np.nan, rank_sums / len(known_values) - 1)


def _encode_variable(variable: Variable) -> Array:
    """Return the levels or quantile bins of a subsample, as uint8 with 0 if missing."""
    samples = [subsample_rows(column.sample, _MAX_ASSOCIATION_ROWS) for column in variable]
    if len(variable) > 1:
        levels = np.zeros(len(samples[0]))
        for level, (dummy, sample) in enumerate(zip(variable, samples, strict=True), 1):
            levels[sample == dummy.sorted.values[-1]] = level
        return encode_levels(levels)

    [column] = variable
    [values] = samples
    if column.is_checkbox:
        return encode_levels(np.isnan(values).astype(np.float64))
    if column.is_one_hot or len(column.sorted.distinct_values) <= MAX_LEVEL_COUNT:
        return encode_levels(values)
    if column.code_range_starts is not None:
        range_indices = column.code_range_starts.searchsorted(values, "right")
        return encode_levels(np.where(np.isnan(values), np.nan, range_indices))
    return encode_quantile_bins(values, column.sorted.values)
