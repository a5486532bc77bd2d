"""The validation of the encoder's `column_types` and `column_weights`."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from math import inf
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from .._data.categories import format_category
from .._data.options import check_choice, check_number
from .._data.schema import CATEGORIES, DATES, IGNORED, NUMBERS, ORDERED_CATEGORIES
from .._data.tables import ColumnSpec

_SCHEMA_TYPES = {
    "numeric": NUMBERS,
    "log": NUMBERS,
    "categorical": CATEGORIES,
    "ordinal": ORDERED_CATEGORIES,
    "date": DATES,
    "drop": IGNORED,
}


class ColumnOptions(NamedTuple):
    """The user's choices, by column index. A weight of 0 has become the type "drop"."""

    types: dict[int, str]
    weights: dict[int, float]
    specs: dict[int, ColumnSpec]

    def is_requested(self, index: int) -> bool:
        """Return whether the user named a column, which is then not dropped automatically."""
        return index in self.types or index in self.weights


def check_column_options(
    column_types: Any, column_weights: Any, names: Sequence[Hashable]
) -> ColumnOptions:
    """Validate the two parameters against the column `names`."""
    options = ColumnOptions({}, {}, {})
    for index, label, column_type in _iterate_entries("column_types", column_types, names):
        categories = None
        if isinstance(column_type, list | tuple):
            categories = np.array([format_category(value) for value in column_type], object)
            if len(set(categories)) < len(categories):
                raise ValueError(f"{label} must list each category once, got {column_type!r}.")
            column_type = "ordinal"
        check_choice(label, column_type, tuple(_SCHEMA_TYPES))
        options.types[index] = column_type
        options.specs[index] = ColumnSpec(_SCHEMA_TYPES[column_type], categories)
    for index, label, weight in _iterate_entries("column_weights", column_weights, names):
        check_number(label, weight, Real, min_val=0, max_val=inf, include_boundaries="left")
        options.weights[index] = float(weight)
        if weight == 0:
            options.types[index] = "drop"
            options.specs[index] = ColumnSpec(IGNORED)
    return options


def _iterate_entries(
    parameter: str, mapping: Any, names: Sequence[Hashable]
) -> Iterator[tuple[int, str, Any]]:
    """Yield the column index, a label for error messages and the value of each entry."""
    if mapping is None:
        return
    if not hasattr(mapping, "items"):  # a pandas Series is not a Mapping
        raise TypeError(f"{parameter} must be a dict by column name or None, got {mapping!r}.")
    index_by_name: Mapping[Hashable, int] = {name: index for index, name in enumerate(names)}
    for name, value in mapping.items():
        if name not in index_by_name:
            raise ValueError(
                f"{parameter} has the key {name!r}, which is not among the columns of X: {names}."
            )
        yield index_by_name[name], f"{parameter}[{name!r}]", value
