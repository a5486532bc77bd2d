"""Upgrade the column description in a table tuple of format 3."""

from collections.abc import Sequence
from typing import Any

from .._data.schema import Schema
from .._utils.typing import Array


def upgrade_schema(
    names: Sequence[Any], column_types: dict[int, str], categories: dict[int, Array]
) -> Schema:
    """Convert the entries that follow the values in the tuple."""
    return Schema(names, column_types, categories)
