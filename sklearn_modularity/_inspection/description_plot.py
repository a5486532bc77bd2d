"""The plot of a cluster description."""

from math import ceil
from typing import TYPE_CHECKING

from .._utils.text import PLAIN_TEXT_OPTIONS, format_value
from .summary import SummaryLine

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PANELS_PER_COLUMN = 4  # before another column is added
_MAX_PANEL_COLUMNS = 4
_MIN_BAR_COUNT = 3
_MAX_TEXT_LENGTH = 90
_MAIN_COLOR = "#a9cdea"
_CONTRAST_COLOR = "#f5d5a8"
_FONT_SIZE = 9
# Figure dimensions.
_INCHES_PER_CHARACTER = 0.072
_MIN_PANEL_WIDTH = 4.2
_MIN_FIGURE_WIDTH = 6
_BAR_HEIGHT = 0.24
_TITLE_HEIGHT = 0.3
_CAPTION_HEIGHT = 0.6


def plot_description(titles: list[str], panels: list[list[SummaryLine]], caption: str) -> Figure:
    """Draw a grid with one panel for each title."""
    from matplotlib import pyplot

    panel_count = max(len(panels), 1)
    column_count = min(_MAX_PANEL_COLUMNS, ceil(panel_count / _PANELS_PER_COLUMN))
    row_count = ceil(panel_count / column_count)
    bar_count = max([_MIN_BAR_COUNT, *map(len, panels)])
    text_length = max((len(bar.text) for bars in panels for bar in bars), default=0)
    text_width = _INCHES_PER_CHARACTER * min(text_length, _MAX_TEXT_LENGTH)
    width = max(column_count * max(text_width, _MIN_PANEL_WIDTH), _MIN_FIGURE_WIDTH)
    height = row_count * (bar_count * _BAR_HEIGHT + _TITLE_HEIGHT) + _CAPTION_HEIGHT
    figure, axes = pyplot.subplots(
        row_count, column_count, figsize=(width, height), squeeze=False, layout="constrained"
    )
    for ax, title, bars in zip(axes.flat, titles, panels, strict=False):
        _plot_panel(ax, title, bars, bar_count)
    for ax in axes.flat[len(panels) :]:
        ax.set_axis_off()
    figure.supxlabel(caption, fontsize=_FONT_SIZE)
    return figure


def _plot_panel(ax: Axes, title: str, bars: list[SummaryLine], bar_count: int) -> None:
    for index, bar in enumerate(bars):
        ax.barh(index, bar.strength, color=_CONTRAST_COLOR if bar.is_contrast else _MAIN_COLOR)
        text = format_value(bar.text, _MAX_TEXT_LENGTH)
        ax.text(0.01, index, text, va="center", fontsize=_FONT_SIZE, **PLAIN_TEXT_OPTIONS)
    ax.set(xlim=(0, 1), ylim=(bar_count - 0.5, -0.5), xticks=[], yticks=[])
    ax.set_title(title, loc="left", fontsize=_FONT_SIZE + 1, **PLAIN_TEXT_OPTIONS)
