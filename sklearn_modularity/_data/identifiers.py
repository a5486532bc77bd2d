"""The detection of columns that identify rows instead of describing them."""

from math import comb

import numpy as np
from scipy import sparse

from .._utils.typing import Array
from .schema import CATEGORIES, NUMBERS
from .tables import Table

_MIN_IDENTIFIER_CATEGORIES = 11
_MIN_EXPECTED_COLLISIONS = 7  # measurements then have none with a probability of 0.1%
_MAX_DUPLICATE_RATIO = 0.1  # of the expected duplicates, since some rows may be repeated
_PROBE_SIZE = 16


def is_identifier_column(table: Table, index: int) -> bool:
    """Return whether a column holds ids or free text.

    That is text that differs in most rows, or whole numbers that hardly repeat although
    measurements in the same range would. The only column of a table is never a numeric id.
    """
    if sparse.issparse(table.values):
        return False
    column = table.values[:, index]
    column_type = table.schema.get_type(index)
    if column_type == CATEGORIES:
        category_count = len(table.schema.categories[index])
        known_count = np.count_nonzero(~np.isnan(column))
        return bool(
            category_count >= _MIN_IDENTIFIER_CATEGORIES and category_count > known_count / 2
        )
    if column_type != NUMBERS or table.values.shape[1] == 1:
        return False
    if np.any(np.abs(np.modf(column[:_PROBE_SIZE])[0]) > 0):  # avoids a scan of most columns
        return False
    return _are_serial_numbers(column[np.isfinite(column)].astype(np.float64))


def _are_serial_numbers(values: Array) -> bool:
    """Compare the duplicates among finite values with those of uniform draws from their range."""
    row_count = len(values)
    range_size = np.ptp(values) + 1 if row_count else 1
    expected_collisions = comb(row_count, 2) / range_size
    if range_size < row_count / 2 or expected_collisions < _MIN_EXPECTED_COLLISIONS:
        return False
    if np.any(values != np.floor(values)):
        return False
    expected_duplicates = row_count + range_size * np.expm1(-row_count / range_size)
    duplicate_count = row_count - len(np.unique(values))
    return bool(duplicate_count <= _MAX_DUPLICATE_RATIO * expected_duplicates)
