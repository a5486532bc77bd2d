"""The name and type of each column of a table."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

from .._utils.persistence import register_record
from .._utils.typing import Array

# Column types. The values appear in error messages and in stored objects.
NUMBERS = "numbers"
DATES = "dates"
DURATIONS = "times"
CATEGORIES = "text or categories"
ORDERED_CATEGORIES = "ordered categories"
IGNORED = "ignored values"  # never converted, so the column of a `Table` is undefined


@register_record
@dataclass(frozen=True, eq=False)
class Schema:
    """The columns of a table. The keys of all dicts are column indices.

    Attributes
    ----------
    names : sequence of hashable
        The name of each column, or its index if X has no names.
    column_types : dict of str
        The type of each column that is not `NUMBERS`.
    categories : dict of ndarray
        The categories of each column of `CATEGORIES` or `ORDERED_CATEGORIES`. A value is encoded
        as its index in that array.
    has_names : bool
        Whether X was a frame.
    text_formats : dict of str
        The format of each column of numbers, dates or durations that was parsed from text.
    dtypes : dict of narwhals dtypes
        The dtypes that `convert_input` restores. Text and Python objects have `Object`.
    """

    names: Sequence[Any]
    column_types: dict[int, str]
    categories: dict[int, Array]
    has_names: bool = False
    text_formats: dict[int, str] = field(default_factory=dict)
    dtypes: dict[int, Any] = field(default_factory=dict)

    def get_type(self, column_index: int) -> str:
        """Return the type of a column."""
        return self.column_types.get(column_index, NUMBERS)

    def check_columns(self, column_count: int, names: Sequence[Hashable] | None) -> None:
        """Raise a ValueError unless new input has these columns. `names` is None for an array."""
        if self.has_names and names is not None and list(names) != list(self.names):
            raise ValueError(
                "The columns of X must be those of the training data, in the same order: "
                + _describe_name_mismatch(names, self.names)
            )
        if column_count != len(self.names):
            raise ValueError(
                f"X has {column_count} features, but the training data had {len(self.names)}."
            )


def _describe_name_mismatch(names: Sequence[Hashable], expected_names: Sequence[Hashable]) -> str:
    missing_names = set(expected_names) - set(names)
    if missing_names:
        return f"column {min(missing_names, key=str)!r} is missing."
    unexpected_names = set(names) - set(expected_names)
    if unexpected_names:
        return f"column {min(unexpected_names, key=str)!r} is unexpected."
    index = next(index for index, name in enumerate(names) if name != expected_names[index])
    return f"the column at index {index} is {names[index]!r}, expected {expected_names[index]!r}."
