"""The choice and the fit of an encoder for each column of a table."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._data.categories import format_category
from .._data.identifiers import is_identifier_column
from .._data.schema import CATEGORIES, NUMBERS, ORDERED_CATEGORIES, Schema
from .._data.tables import Table
from .._utils.typing import Array
from .column_encoders import (
    CategoricalColumnEncoder,
    ColumnEncoder,
    NumericColumnEncoder,
    encode_columns,
)
from .column_options import ColumnOptions
from .common_scale import MIN_WIDE_COLUMN_COUNT, are_principal_components, have_similar_ranges
from .imputation import MAX_DONOR_COUNT, DonorImputer
from .profiles import ColumnProfile, profile_columns
from .row_hash import compute_column_keys, subsample_rows
from .scaling import ColumnScaling, compute_moments, fit_column_scaling, winsorize_values
from .weights import (
    Variable,
    compute_completeness_weight,
    compute_discrete_weights,
    compute_duplicate_weights,
    group_dummies,
    mask_unrelated_point_masses,
)

RARE_CATEGORY_LABEL = "infrequent_sklearn"  # as in OneHotEncoder

_MAX_ONE_HOT_COLUMNS = 50
_MIN_CHECKBOX_EMPTY_FRACTION = 0.1
_MAX_LISTED_CATEGORIES = 7
_MIN_REQUESTED_WEIGHT = 0.25  # of a column that has an entry in `column_types`
_FREE_TEXT_DECISION = "dropped: an id or free text"
_UNRELATED_DECISION = "dropped: unrelated to the other columns"


class FittedColumns(NamedTuple):
    """The encoders in output order, their imputer, and the decision for each column index."""

    encoders: list[ColumnEncoder]
    imputer: DonorImputer
    decisions: dict[int, str]


def fit_column_encoders(table: Table, options: ColumnOptions) -> FittedColumns:
    """Fit an encoder to each useful column of a dense table of floats."""
    _check_separator(table.schema)
    decisions = _find_useless_columns(table, options)
    indices = [index for index in range(table.values.shape[1]) if index not in decisions]
    if not indices:
        _check_for_free_text(table.schema, decisions)
        return FittedColumns([], DonorImputer(np.zeros((1, 1))), decisions)

    columns, sample = profile_columns(table, indices, options.types)
    embedding = _find_embedding(columns, table.values, sample)
    embedding_indices = {column.index for column in embedding}
    variables = group_dummies(
        [column for column in columns if column.index not in embedding_indices]
    )
    variables = mask_unrelated_point_masses(variables)
    weights = _compute_weights(variables, embedding, options)
    decisions |= {index: _UNRELATED_DECISION for index in indices if weights[index] == 0}

    used_indices = [index for index in indices if weights[index] > 0]
    key_array = compute_column_keys(sample, used_indices)
    hash_keys = dict(zip(used_indices, key_array.tolist(), strict=True))

    numeric_columns = embedding or [
        column for column, *_ in variables if column.index in hash_keys and not column.is_one_hot
    ]
    if embedding:
        numeric_encoders = [
            NumericColumnEncoder(
                column.index, hash_keys[column.index], weight=weights[column.index]
            )
            for column in embedding
        ]
    else:
        numeric_encoders = _fit_numeric_encoders(numeric_columns, weights, hash_keys)
    for encoder in numeric_encoders:
        decisions[encoder.index] = _describe_numeric_encoder(encoder, table.schema)

    encoders: list[ColumnEncoder] = list(numeric_encoders)
    one_hot_variables = [variable for variable in variables if variable[0].is_one_hot]
    unit = _compute_unit(numeric_columns, numeric_encoders) if one_hot_variables else 1.0
    for variable in one_hot_variables:
        action = "one-hot" if len(variable) == 1 else f"one of {len(variable)} exclusive flags"
        for column in variable:
            weight = weights[column.index]
            if weight > 0:
                encoders.append(
                    _fit_one_hot_encoder(column, variable, table, weight * unit, hash_keys)
                )
                decisions[column.index] = f"{action}, with weight {weight:.2f}"

    donors = encode_columns(encoders, subsample_rows(sample, MAX_DONOR_COUNT))
    return FittedColumns(encoders, DonorImputer(donors), decisions)


def _check_separator(schema: Schema) -> None:
    """Raise a ValueError if the table is a CSV file that was read with the wrong separator."""
    name = str(schema.names[0])
    if len(schema.names) == 1 and schema.get_type(0) == CATEGORIES:
        for separator in ";\t":
            if separator in name:
                raise ValueError(
                    f"X has only the text column {name!r}. Read the file with the separator "
                    f"{separator!r}, as in pandas.read_csv(path, sep={separator!r})."
                )


def _find_useless_columns(table: Table, options: ColumnOptions) -> dict[int, str]:
    """Return the decision for each column that is dropped regardless of the other columns."""
    minima = np.fmin.reduce(table.values)
    maxima = np.fmax.reduce(table.values)
    decisions = {}
    for index in range(table.values.shape[1]):
        if options.types.get(index) == "drop":
            decisions[index] = "dropped: as requested"
        elif np.isnan(minima[index]):
            decisions[index] = "dropped: all missing"
        elif minima[index] == maxima[index] and not _is_often_empty(table, index):
            decisions[index] = "dropped: constant"
        elif not options.is_requested(index) and is_identifier_column(table, index):
            is_text = table.schema.get_type(index) == CATEGORIES
            decisions[index] = _FREE_TEXT_DECISION if is_text else "dropped: an id"
    return decisions


def _is_often_empty(table: Table, index: int) -> bool:
    """Return whether a column with one value may be a checkbox, in which empty means no."""
    if table.schema.get_type(index) not in (NUMBERS, CATEGORIES):
        return False
    return bool(np.isnan(table.values[:, index]).mean() >= _MIN_CHECKBOX_EMPTY_FRACTION)


def _check_for_free_text(schema: Schema, decisions: dict[int, str]) -> None:
    for index, decision in decisions.items():
        if decision == _FREE_TEXT_DECISION:
            raise ValueError(
                f"Column {schema.names[index]!r} holds free text or ids, and no other column can "
                "be used. Convert text to vectors first, with a TfidfVectorizer or a sentence "
                "embedding."
            )


def _find_embedding(
    columns: Sequence[ColumnProfile], values: Array, sample: Array
) -> list[ColumnProfile]:
    """Return the numeric columns if they are pixels, an embedding or principal components."""
    numeric_columns = [
        column for column in columns if column.column_type != CATEGORIES and not column.is_checkbox
    ]
    if any(column.requested_type == "log" for column in numeric_columns):
        return []
    is_wide = len(numeric_columns) >= MIN_WIDE_COLUMN_COUNT
    if is_wide and have_similar_ranges([column.sorted for column in numeric_columns]):
        return numeric_columns
    indices = [column.index for column in numeric_columns]
    return numeric_columns if are_principal_components(values, sample, indices) else []


def _compute_weights(
    variables: Sequence[Variable], embedding: Sequence[ColumnProfile], options: ColumnOptions
) -> dict[int, float]:
    """Return the weight of each column by its index, which is 0 if the column is unrelated."""
    weights = {column.index: 1.0 for column in embedding}
    discrete_weights = compute_discrete_weights(variables, embedding)
    for variable, weight in zip(variables, discrete_weights, strict=True):
        for column in variable:
            completeness = 1.0 if column.is_one_hot else compute_completeness_weight(column)
            min_weight = 0.0 if column.requested_type is None else _MIN_REQUESTED_WEIGHT
            weights[column.index] = max(weight * completeness, min_weight)
    continuous_columns = [column for column, *_ in variables if not column.is_discrete]
    duplicate_weights = compute_duplicate_weights(continuous_columns)
    for column, weight in zip(continuous_columns, duplicate_weights.tolist(), strict=True):
        weights[column.index] *= weight
    return weights | options.weights


def _fit_numeric_encoders(
    columns: Sequence[ColumnProfile], weights: dict[int, float], hash_keys: dict[int, int]
) -> list[NumericColumnEncoder]:
    """Scale each column, unless they are few, unskewed and in one unit, as coordinates are."""
    has_common_scale = (
        0 < len(columns) < MIN_WIDE_COLUMN_COUNT
        and not any(column.uses_log for column in columns)
        and have_similar_ranges([column.sorted for column in columns])
    )
    encoders = []
    for column in columns:
        scaling = ColumnScaling()
        if not has_common_scale:
            scaling = fit_column_scaling(column.sorted, column.uses_log)
        encoder = NumericColumnEncoder(
            column.index,
            hash_keys[column.index],
            column.spacing,
            scaling,
            weights[column.index],
            column.masked_value,
        )
        encoders.append(encoder)
    return encoders


def _compute_unit(
    columns: Sequence[ColumnProfile], encoders: Sequence[NumericColumnEncoder]
) -> float:
    """Return the typical standard deviation of the encoded numbers, to which one-hot is scaled."""
    if not columns or encoders[0].scaling != ColumnScaling():
        return 1.0
    deviations = [compute_moments(winsorize_values(column.sorted.values))[1] for column in columns]
    return float(np.hypot.reduce(deviations) / np.sqrt(len(deviations)))


def _fit_one_hot_encoder(
    column: ColumnProfile,
    variable: Variable,
    table: Table,
    weight: float,
    hash_keys: dict[int, int],
) -> CategoricalColumnEncoder:
    """Fit a one-hot encoder. The dummies of a variable have one output each, and share jitter."""
    if column.column_type == NUMBERS:
        known_values = column.sorted.distinct_values
        known_values = known_values if len(variable) == 1 else known_values[-1:]
        labels = [format_category(value) for value in known_values.tolist()]
    else:
        labels = table.schema.categories[column.index].tolist()
        known_values = np.arange(len(labels), dtype=np.float64)

    output_indices = np.arange(len(labels))
    if len(labels) > _MAX_ONE_HOT_COLUMNS:
        values = table.values[:, column.index]
        counts = np.bincount(values[~np.isnan(values)].astype(np.intp), minlength=len(labels))
        frequent_indices = np.sort(np.argsort(-counts, kind="stable")[: _MAX_ONE_HOT_COLUMNS - 1])
        output_indices[:] = len(frequent_indices)
        output_indices[frequent_indices] = np.arange(len(frequent_indices))
        labels = [*(labels[index] for index in frequent_indices), RARE_CATEGORY_LABEL]
    jitter_key = min(hash_keys[member.index] for member in variable if member.index in hash_keys)
    return CategoricalColumnEncoder(
        column.index,
        known_values,
        output_indices,
        labels,
        weight,
        hash_keys[column.index],
        jitter_key,
    )


def _describe_numeric_encoder(encoder: NumericColumnEncoder, schema: Schema) -> str:
    steps = []
    column_type = schema.get_type(encoder.index)
    if column_type == ORDERED_CATEGORIES:
        categories = schema.categories[encoder.index].tolist()
        if len(categories) > _MAX_LISTED_CATEGORIES:
            categories[_MAX_LISTED_CATEGORIES - 2 : -1] = ["..."]
        steps.append(f"ranked as {' < '.join(categories)}")
    elif encoder.index in schema.text_formats:
        steps.append(f"read as {column_type}")
    if encoder.masked_value is not None:
        steps.append(f"{format_category(encoder.masked_value)} imputed")
    if encoder.scaling.log_offset is not None:
        steps.append("log-transformed")
    if encoder.scaling != ColumnScaling():
        steps.append("standardized")
    else:
        steps.append("kept in its unit" if encoder.has_jitter or steps else "kept as it is")
    if encoder.weight != 1:
        steps.append(f"with weight {encoder.weight:.2f}")
    return ", ".join(steps)
