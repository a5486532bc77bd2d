"""Tables for terminals and notebooks. Text from the user is never interpreted as markup."""

from collections.abc import Iterable, Mapping
from html import escape
from typing import Any

type TableColumns = Mapping[str, Iterable[object]]

MAX_DISPLAY_ROWS = 20
# Keyword arguments that stop matplotlib from typesetting $...$.
PLAIN_TEXT_OPTIONS: dict[str, Any] = {"parse_math": False, "usetex": False}


def format_value(value: object, width: int | None = None) -> str:
    """Format `value` on one line, with control characters escaped.

    Text longer than `width` is elided in the middle, since long names often differ at one end only.
    """
    text = "-" if value is None else str(value)
    if not text.isprintable():
        text = "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
    if width is None or len(text) <= width:
        return text
    return f"{text[: width // 2]}…{text[1 - width // 2 :]}"


def format_text_table(summary: list[str], columns: TableColumns) -> str:
    """Return the lines of `summary`, followed by a table with right-aligned columns."""
    rows = [list(columns), *_format_rows(columns)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.rjust, row, widths, strict=True)) for row in rows]
    return "\n".join([*summary, "", *lines])


def format_html_table(summary: list[str], columns: TableColumns) -> str:
    """Return a paragraph with the lines of `summary`, followed by a table."""
    paragraph = "<br/>".join(map(_escape_html, summary))
    header = _format_html_row(columns, "th")
    body = "".join(_format_html_row(row, "td") for row in _format_rows(columns))
    return f"<div><p>{paragraph}</p><table>{header}{body}</table></div>"


def _format_rows(columns: TableColumns) -> list[list[str]]:
    formatted_columns = map(_format_column, columns.values())
    return [list(row) for row in zip(*formatted_columns, strict=True)]


def _format_column(column: Iterable[object]) -> list[str]:
    """Format each value. The values of a float64 array get three decimals."""
    if getattr(column, "dtype", "") == "float64":
        return [f"{value:.3f}" for value in column]
    return [format_value(value) for value in column]


def _format_html_row(cells: Iterable[str], tag: str) -> str:
    elements = "".join(f"<{tag}>{_escape_html(cell)}</{tag}>" for cell in cells)
    return f"<tr>{elements}</tr>"


def _escape_html(text: str) -> str:
    """Escape HTML and math delimiters. A notebook does not typeset $...$ across elements."""
    return escape(text).replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")
