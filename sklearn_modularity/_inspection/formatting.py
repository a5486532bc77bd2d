"""The formatting of numbers, dates and durations. Dates and durations are given in seconds."""

from datetime import datetime, timedelta

import numpy as np

from .._data.schema import DATES, DURATIONS

SECONDS_PER_DAY = 86_400

_EPOCH = datetime(1970, 1, 1)
_MIN_DIGITS = 3
_MAX_DIGITS = 12  # further digits of a mean may be rounding error
_MIN_GROUPED_NUMBER = 10_000  # smaller numbers, such as years, get no thousands separator
_MAX_POSITIONAL_NUMBER = 1e12
_MIN_SECONDS_IN_DAYS = 3 * SECONDS_PER_DAY  # shorter durations are formatted as h:mm:ss
_MIN_SECONDS_IN_CLOCK_FORMAT = 60


def to_python_value(number: float, column_type: str) -> float | datetime | timedelta:
    """Convert a number to the type of its column. NaN stays a float."""
    if column_type not in (DATES, DURATIONS) or np.isnan(number):
        return number
    duration = timedelta(seconds=number)
    return _EPOCH + duration if column_type == DATES else duration


def format_center(center: float, other_center: float, column_type: str) -> str:
    """Round a mean or median, to a precision that distinguishes it from `other_center`."""
    if column_type == DATES:
        date = _EPOCH + timedelta(seconds=center)
        if abs(center - other_center) < _MIN_SECONDS_IN_DAYS:
            return date.isoformat(" ", "seconds")
        return date.date().isoformat()
    if column_type != DURATIONS:
        return _format_rounded(center, other_center)
    if abs(center) >= _MIN_SECONDS_IN_DAYS:
        return f"{_format_rounded(center / SECONDS_PER_DAY, other_center / SECONDS_PER_DAY)} days"
    if abs(center) >= _MIN_SECONDS_IN_CLOCK_FORMAT:
        return _format_duration(round(center))
    return f"{_format_rounded(center, other_center)} s"


def format_bound(bound: np.floating, column_type: str, has_whole_days: bool) -> str:
    """Format the bound of a range without rounding it.

    `has_whole_days` says that no value in a column of dates or durations has a time of day.
    """
    if column_type == DATES:
        date = _EPOCH + timedelta(seconds=float(bound))
        return date.date().isoformat() if has_whole_days else date.isoformat(" ")
    if column_type == DURATIONS and has_whole_days:
        day_count = round(float(bound) / SECONDS_PER_DAY)
        return f"{day_count} day" if day_count == 1 else f"{day_count} days"
    if column_type == DURATIONS:
        return _format_duration(float(bound))
    if abs(bound) >= _MAX_POSITIONAL_NUMBER:
        return str(bound)
    # `str` gives the shortest decimal that identifies the bound in its own dtype.
    number = float(str(bound))
    return _format_positional(int(number) if number.is_integer() else number, "")


def _format_rounded(number: float, other_number: float) -> str:
    """Keep three significant digits, or as many more as distinguish the two numbers."""
    for digit_count in range(_MIN_DIGITS, _MAX_DIGITS + 1):
        if f"{number:.{digit_count}g}" != f"{other_number:.{digit_count}g}":
            break
    is_whole = 10 ** (digit_count - 1) <= abs(number) < _MAX_POSITIONAL_NUMBER
    return _format_positional(number, ".0f" if is_whole else f".{digit_count}g")


def _format_positional(number: float, format_spec: str) -> str:
    separator = "," if abs(number) >= _MIN_GROUPED_NUMBER else ""
    return format(number, separator + format_spec)


def _format_duration(seconds: float) -> str:
    sign = "-" if seconds < 0 else ""
    return sign + str(timedelta(seconds=abs(seconds))).replace(",", "")
