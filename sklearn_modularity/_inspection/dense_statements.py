"""The statements about the columns of a dense table."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from math import isnan
from typing import Any, Literal, NamedTuple

import numpy as np

from .._data.schema import DATES, ORDERED_CATEGORIES
from .._utils.typing import Array
from .column_statistics import ColumnStatistics
from .formatting import format_bound, format_center, to_python_value
from .range_search import CATEGORY, ORDINAL_RANGE
from .statements import STRENGTH_DECIMALS, Condition, Statement

_MAX_LISTED_CATEGORIES = 2
_OPEN_RANGE_SUFFIXES = {
    DATES: ("or earlier", "or later"),
    ORDERED_CATEGORIES: ("or lower", "or higher"),
}


class ColumnInfo(NamedTuple):
    """The name and type of a column, and its categories if it has any."""

    name: Hashable
    column_type: str
    categories: Array | None


class Comparison(NamedTuple):
    """Clusters against their reference rows, as float64 arrays of shape (n_columns, n_clusters).

    `low` and `high` are as in `Condition`. A center is a mean or a median, and NaN if all values
    are missing. `reference_fraction` is NaN if there are no reference rows.
    """

    low: Array
    high: Array
    fraction: Array
    reference_fraction: Array
    center: Array
    reference_center: Array
    missing_fraction: Array
    reference_missing_fraction: Array

    def compute_strengths(self) -> Array:
        return np.fmax(np.abs(self.fraction - self.reference_fraction), 0)  # NaN becomes 0


@dataclass(frozen=True)
class DenseStatements:
    """A `StatementTable` with one statement for each column. `dtype` is that of the values."""

    columns: list[ColumnInfo]
    statistics: ColumnStatistics
    comparison: Comparison
    dtype: np.dtype[np.floating]

    def iterate_statements(self, cluster: int) -> Iterator[Statement]:
        """Yield the statements by strength, and tied ones by the distance between the centers."""
        comparison = Comparison(*(field[:, cluster] for field in self.comparison))
        strengths = comparison.compute_strengths().round(STRENGTH_DECIMALS)
        distances = np.abs(comparison.center - comparison.reference_center) / self.statistics.scale
        distances[(self.statistics.mode == CATEGORY) | np.isnan(distances)] = 0
        for column in np.lexsort([-distances, -strengths]).tolist():
            yield self._build_statement(column, *(field.item(column) for field in comparison))

    def _build_statement(
        self,
        column: int,
        low: float,
        high: float,
        fraction: float,
        reference_fraction: float,
        center: float,
        reference_center: float,
        missing_fraction: float,
        reference_missing_fraction: float,
    ) -> Statement:
        name, column_type, _ = self.columns[column]
        condition = Condition(column, low, high)
        has_reference = not isnan(reference_fraction)
        is_categorical = self.statistics.mode[column] in (CATEGORY, ORDINAL_RANGE)
        is_numeric = not (is_categorical or isnan(low))

        statistic: Literal["mean", "median", "fraction"] = "fraction"
        value: Any = fraction
        reference_value: Any = reference_fraction
        if is_numeric:
            statistic = "median" if self.statistics.uses_median[column] else "mean"
            value = to_python_value(center, column_type)
            reference_value = to_python_value(reference_center, column_type)

        center_texts = None
        if is_numeric and not self.statistics.is_discrete[column]:
            center_texts = _format_centers(condition, center, reference_center, column_type)
        if center_texts:
            prefix = f"{name} median" if statistic == "median" else f"{name}"
            cluster_text = f"{prefix} {center_texts[0]}"
            reference_text = center_texts[1]
        elif self._is_category(condition) and fraction < reference_fraction:
            # The cluster lacks the category, so the text states what it has instead.
            complement = 1 - missing_fraction - fraction
            reference_complement = 1 - reference_missing_fraction - reference_fraction
            cluster_text = f"{name} {self._format_complement(condition)} for {complement:z.0%}"
            reference_text = f"{reference_complement:z.0%}"
        else:
            cluster_text = f"{name} {self._format_condition(condition)} for {fraction:.0%}"
            reference_text = f"{reference_fraction:.0%}" if has_reference else ""

        return Statement(
            feature=name,
            condition=condition,
            fraction_difference=fraction - reference_fraction if has_reference else 0.0,
            statistic=statistic,
            value=value,
            reference_value=reference_value,
            level=None if is_numeric else self._get_level(condition),
            cluster_text=cluster_text,
            reference_text=reference_text,
            shows_mean=bool(center_texts) and statistic == "mean",
        )

    def _is_category(self, condition: Condition) -> bool:
        return self.statistics.mode[condition.column] == CATEGORY and not isnan(condition.low)

    def _format_complement(self, condition: Condition) -> str:
        """Format the condition that a value is neither missing nor the category of `condition`."""
        code = int(condition.low)
        categories = self.columns[condition.column].categories
        if categories is None:  # a numeric column of zeros and ones
            return f"is {1 - code}"
        if 0 < len(categories) - 1 <= _MAX_LISTED_CATEGORIES:
            return "is " + " or ".join(map(str, np.delete(categories, code)))
        return f"is not {categories[code]}"

    def _clip_bounds(self, condition: Condition) -> tuple[float, float]:
        """Return the bounds of `condition`, limited to the extremes of its column."""
        column, low, high = condition
        minimum = self.statistics.minimum.item(column)
        maximum = self.statistics.maximum.item(column)
        return max(low, minimum), min(high, maximum)

    def _get_level(self, condition: Condition) -> Any:
        """Return the category that `condition` selects, or a tuple of several ordered ones."""
        if isnan(condition.low):
            return "missing"
        low, high = map(int, self._clip_bounds(condition))
        categories = self.columns[condition.column].categories
        if categories is None:  # a numeric column of zeros and ones
            return low
        return categories[low] if low == high else tuple(categories[low : high + 1])

    def _format_condition(self, condition: Condition) -> str:
        column, low, high = condition
        if isnan(low):
            return "is missing"
        clipped_low, clipped_high = self._clip_bounds(condition)
        if clipped_low == clipped_high:
            return f"is {self._format_bound(column, clipped_low)}"
        column_type = self.columns[column].column_type
        lower_suffix, upper_suffix = _OPEN_RANGE_SUFFIXES.get(column_type, ("or less", "or more"))
        if low == -np.inf:
            text = f"{self._format_bound(column, high)} {lower_suffix}"
        elif high == np.inf:
            text = f"{self._format_bound(column, low)} {upper_suffix}"
        else:
            text = f"{self._format_bound(column, low)} to {self._format_bound(column, high)}"
        return f"is {text}" if column_type == ORDERED_CATEGORIES else text

    def _format_bound(self, column: int, bound: float) -> str:
        _, column_type, categories = self.columns[column]
        if categories is not None:
            return str(categories[int(bound)])
        has_whole_days = self.statistics.has_whole_days[column]
        return format_bound(self.dtype.type(bound), column_type, has_whole_days)


def _format_centers(
    condition: Condition, center: float, reference_center: float, column_type: str
) -> tuple[str, str] | None:
    """Format both centers, or return None if they would hide the difference that the range shows.

    They show it if the range is one-sided, and its bound lies between them.
    """
    _, low, high = condition
    is_one_sided = low == -np.inf or high == np.inf
    is_reference_outside = reference_center < low or reference_center > high
    if not (is_one_sided and low <= center <= high and is_reference_outside):
        return None
    text = format_center(center, reference_center, column_type)
    reference_text = format_center(reference_center, center, column_type)
    return (text, reference_text) if text != reference_text else None
