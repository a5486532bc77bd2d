"""The distribution of each column, on a sample that does not depend on the row order."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from .._data.schema import CATEGORIES, DATES, NUMBERS, ORDERED_CATEGORIES
from .._data.tables import Table
from .._utils.typing import Array
from .column_encoders import find_missing_rows
from .row_hash import compute_column_keys, hash_rows, subsample_rows
from .scaling import SortedColumn

MAX_LEVEL_COUNT = 16  # a number with more distinct values is treated as continuous

_SAMPLE_CELL_BUDGET = 1_000_000
_SAMPLE_ROW_RANGE = (3000, 10_000)
_MIN_DISCRETE_COLLISION_RATE = 0.1  # that of ten equally frequent values
_MIN_POINT_MASS_FRACTION = 0.01
_MIN_POINT_MASS_COUNT = 5
_MIN_POINT_MASS_GAP_RATIO = 5  # to the median spacing
_MIN_CODE_RANGE_COUNT = 5
_MIN_CODE_GAP_RATIO = 20  # to the median spacing
_MIN_CODE_GAP_FRACTION = 0.9  # of the column's range


@dataclass(frozen=True, eq=False)
class ColumnProfile:
    """A column that is not constant.

    Attributes
    ----------
    index : int
        The index of the column in the table.
    column_type : str
        Its type in the schema.
    requested_type : str or None
        Its entry in the encoder's `column_types`.
    sample : ndarray of shape (n_sampled_rows,)
        Its values in random rows, which are the same for all columns.
    sorted : SortedColumn
        Its known values in that sample.
    masked_value : float or None
        A value that has been replaced with NaN in `sample` and `sorted`.
    """

    index: int
    column_type: str
    requested_type: str | None
    sample: Array
    sorted: SortedColumn
    masked_value: float | None = None

    @property
    def is_flag(self) -> bool:
        """Whether the column is numeric with two values."""
        is_inferred_number = self.column_type == NUMBERS and self.requested_type is None
        return is_inferred_number and len(self.sorted.distinct_values) == 2

    @property
    def is_checkbox(self) -> bool:
        """Whether the column has one value, such as "x", and is otherwise empty."""
        return len(self.sorted.distinct_values) == 1

    @property
    def is_one_hot(self) -> bool:
        """Whether the column is categorical, a flag or a checkbox."""
        return self.column_type == CATEGORIES or self.is_flag or self.is_checkbox

    @cached_property
    def uses_log(self) -> bool:
        """Whether the column is log-transformed before scaling."""
        if self.requested_type is not None:
            return self.requested_type == "log"
        return self.column_type not in (DATES, ORDERED_CATEGORIES) and self.sorted.needs_log()

    @cached_property
    def spacing(self) -> float:
        """The median difference of adjacent distinct values, or 0 if most values are distinct."""
        values, distinct_values = self.sorted
        if len(distinct_values) > len(values) / 2:
            return 0.0
        return _compute_median_spacing(distinct_values)

    @cached_property
    def code_range_starts(self) -> Array | None:
        """The first values of the narrow ranges that numeric codes form, or None if there are none.

        Postal codes are an example: the range that a code is in matters, and hardly its value.
        """
        if self.column_type != NUMBERS or self.spacing == 0:
            return None
        values, distinct_values = self.sorted
        differences = np.diff(distinct_values)
        is_gap = differences > _MIN_CODE_GAP_RATIO * self.spacing
        starts = distinct_values[np.append(True, is_gap)]
        if len(starts) < _MIN_CODE_RANGE_COUNT:
            return None
        is_mostly_gaps = differences[is_gap].sum() >= _MIN_CODE_GAP_FRACTION * differences.sum()
        is_long_tail = _compute_fractions(values, starts).max() > 0.5
        return starts if is_mostly_gaps and not is_long_tail else None

    @cached_property
    def is_discrete(self) -> bool:
        """Whether the column has categories or codes, or often has equal values as counts do."""
        if self.is_one_hot or self.code_range_starts is not None:
            return True
        if self.spacing == 0:
            return False
        fractions = _compute_fractions(*self.sorted)
        return bool(fractions @ fractions >= _MIN_DISCRETE_COLLISION_RATE)

    @cached_property
    def point_mass(self) -> float | None:
        """A frequent and isolated extreme of a continuous column, such as 0 or -999, or None."""
        values, distinct_values = self.sorted
        count = max(_MIN_POINT_MASS_COUNT, int(_MIN_POINT_MASS_FRACTION * len(values)))
        if (
            self.requested_type is not None
            or self.is_one_hot
            or len(distinct_values) <= MAX_LEVEL_COUNT
        ):
            return None
        for sign, end in ((1, 0), (-1, -1)):
            if values[end] == values[end + sign * (count - 1)]:
                gap = abs(distinct_values[end + sign] - distinct_values[end])
                if gap > _MIN_POINT_MASS_GAP_RATIO * _compute_median_spacing(distinct_values):
                    return float(values[end])
        return None

    def mask_point_mass(self) -> Self:
        """Return the profile of this column with its point mass as a missing value."""
        values, distinct_values = self.sorted
        sorted_column = SortedColumn(
            values[values != self.point_mass], distinct_values[distinct_values != self.point_mass]
        )
        sample = np.where(self.sample == self.point_mass, np.nan, self.sample)
        return replace(self, sample=sample, sorted=sorted_column, masked_value=self.point_mass)


def profile_columns(
    table: Table, indices: list[int], requested_types: dict[int, str]
) -> tuple[list[ColumnProfile], Array]:
    """Return a profile for each of `indices`, and their sample with all columns of the table.

    Rows that are missing in all of these columns are not sampled.
    """
    column_keys = compute_column_keys(table.values, indices)
    order = np.argsort(hash_rows(table.values, indices, column_keys))
    order = order[~find_missing_rows(table.values, indices)[order]]
    sample_size = int(np.clip(_SAMPLE_CELL_BUDGET // len(indices), *_SAMPLE_ROW_RANGE))
    sample = np.asfortranarray(table.values[subsample_rows(order, sample_size)])

    profiles = []
    for index in indices:
        sorted_column = SortedColumn.from_values(sample[:, index])
        if len(sorted_column.distinct_values) <= 2 and len(sample) < len(order):
            sorted_column = SortedColumn.from_values(table.values[:, index])  # for rare values
        profile = ColumnProfile(
            index=index,
            column_type=table.schema.get_type(index),
            requested_type=requested_types.get(index),
            sample=sample[:, index],
            sorted=sorted_column,
        )
        profiles.append(profile)
    return profiles, sample


def _compute_median_spacing(distinct_values: Array) -> float:
    differences = np.sort(np.diff(distinct_values))
    return float(differences[(len(differences) - 1) // 2])


def _compute_fractions(sorted_values: Array, starts: Array) -> Array:
    """Return the fraction of the values from each start up to the next."""
    counts = np.diff(sorted_values.searchsorted(starts), append=len(sorted_values))
    return counts / len(sorted_values)
