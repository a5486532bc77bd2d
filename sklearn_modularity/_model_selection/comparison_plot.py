"""Plot a comparison: the scores, and an alluvial diagram of the best levels."""

from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._data.labels import check_labels
from .._data.tables import count_rows
from .._utils.arrays import build_contingency
from .._utils.text import PLAIN_TEXT_OPTIONS, format_value
from .._utils.typing import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_FIGURE_SIZE = (12, 5.5)
_MAX_LEGEND_LENGTH = 84
_BAR_HALF_WIDTH = 0.06  # levels are 1 apart
_SPACING_FRACTION = 0.2  # all the space between the clusters of a level, relative to the row count
_MAX_RIBBON_COUNT = 2000  # between two levels; the thinnest are omitted
_RIBBON_POINT_COUNT = 16
_NOISE_COLOR = "0.8"
_FROM_NOISE_COLOR = "0.3"  # a cluster whose rows are mostly noise in the coarser level
_SATURATED_COLORS = np.array([0, 2, 4, 6, 8, 10, 12, 16, 18])  # of tab20, without its gray


class _Bar(NamedTuple):
    """One level, as a stack of segments.

    Attributes
    ----------
    row_segments : ndarray of shape (n_samples,)
        The segment of each row, counted from the top.
    tops : ndarray of shape (segment_count,)
    colors : ndarray of shape (segment_count, 4)
    """

    row_segments: Array
    tops: Array
    colors: Array


def plot_comparison(
    columns: dict[str, Array], levels: list[tuple[str, ArrayLike]], axes: Any
) -> Figure:
    """Draw on a pair of `axes`. `levels` has the name and the labels of each level to draw."""
    from matplotlib import pyplot

    if axes is None:
        axes = pyplot.subplots(1, 2, figsize=_FIGURE_SIZE, layout="constrained")[1]
    level_codes = [check_labels(labels, count_rows(labels)).codes for _, labels in levels]
    _plot_scores(axes[0], columns, [name for name, _ in levels])
    _plot_alluvial(axes[1], level_codes)
    return axes[0].figure


def _plot_scores(ax: Axes, columns: dict[str, Array], level_names: list[str]) -> None:
    cluster_counts = np.maximum(columns["groups"], 1)
    scores = columns["score"]
    ax.scatter(cluster_counts, scores, s=18, color="0.65")
    for level, row in enumerate(np.flatnonzero(columns["level"])):
        point = (cluster_counts[row], scores[row])
        count = f"{columns['groups'][row]:,}"
        if level < len(level_names):
            name = format_value(level_names[level], _MAX_LEGEND_LENGTH)
            ax.scatter(*point, s=70, color="C3", label=f"{_format_count(count)}: {name}")
        else:
            ax.scatter(*point, s=70, color="C0")
        ax.annotate(count, point, xytext=(0, 8), textcoords="offset points", ha="center")
    ax.set(xscale="log", xlabel="Clusters", ylabel="Score", title="Candidates and levels")
    ticks = np.outer(10 ** np.arange(9), [1, 2, 5]).ravel()
    ax.set_xticks(ticks[(ticks > cluster_counts.min() / 2) & (ticks < 2 * cluster_counts.max())])
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.xaxis.set_minor_formatter("")
    ax.margins(y=0.1)
    legend = ax.legend(loc="upper left", bbox_to_anchor=(0, -0.12), frameon=False, fontsize=8)
    for text in legend.get_texts():
        text.set(**PLAIN_TEXT_OPTIONS)


def _plot_alluvial(ax: Axes, level_codes: list[Array]) -> None:
    """Draw a bar for each level, coarsest first, and ribbons for the rows between them."""
    level_codes = sorted(level_codes, key=_count_clusters)
    row_count = len(level_codes[0])
    bars: list[_Bar] = []
    for position, codes in enumerate(level_codes):
        bars.append(_draw_bar(ax, position, codes, bars[-1] if bars else None))
    for position, (left, right) in enumerate(pairwise(bars)):
        _draw_ribbons(ax, position, left, right)
    tick_labels = [_format_count(f"{_count_clusters(codes):,}") for codes in level_codes]
    ax.set_xticks(range(len(bars)), tick_labels)
    ax.set(xlim=(-0.2, len(bars) - 0.8), yticks=[], frame_on=False)
    ax.set_ylim((1 + _SPACING_FRACTION) * row_count, 0)
    has_noise = any((codes < 0).any() for codes in level_codes)
    ax.set_title("How the clusters split" + (" (light gray: noise)" if has_noise else ""))


def _draw_bar(ax: Axes, position: int, codes: Array, coarser: _Bar | None) -> _Bar:
    """Stack the clusters by parent and then by size, noise last, in the color of the parent."""
    from matplotlib import colormaps
    from matplotlib.collections import PolyCollection
    from matplotlib.colors import to_rgba

    present_codes, clusters, sizes = np.unique(codes, return_inverse=True, return_counts=True)
    coarser_segments = np.zeros(len(codes), int) if coarser is None else coarser.row_segments
    parents = build_contingency(clusters, coarser_segments).argmax(axis=1)
    order = np.lexsort([-sizes, parents, present_codes < 0])
    sizes = sizes[order]

    if coarser is None:
        palette = colormaps["tab20"](np.concatenate([_SATURATED_COLORS, _SATURATED_COLORS + 1]))
        colors = palette[np.arange(len(sizes)) % len(palette)]
    else:
        colors = coarser.colors[parents[order]]
        colors[(colors == to_rgba(_NOISE_COLOR)).all(axis=1)] = to_rgba(_FROM_NOISE_COLOR)
    colors[present_codes[order] < 0] = to_rgba(_NOISE_COLOR)

    tops = sizes.cumsum() - sizes + np.linspace(0, _SPACING_FRACTION * len(codes), len(sizes))
    left = position - _BAR_HALF_WIDTH
    right = position + _BAR_HALF_WIDTH
    outlines = _build_outlines(left, right, tops, tops, sizes)
    ax.add_collection(PolyCollection(outlines, facecolors=colors))
    return _Bar(np.argsort(order)[clusters], tops, colors)


def _draw_ribbons(ax: Axes, position: int, left: _Bar, right: _Bar) -> None:
    from matplotlib.collections import PolyCollection

    overlaps = build_contingency(left.row_segments, right.row_segments).tocoo()
    left_tops = _compute_ribbon_tops(overlaps.row, overlaps.data, left.tops)
    right_tops = _compute_ribbon_tops(overlaps.col, overlaps.data, right.tops)
    widest = np.argsort(-overlaps.data)[:_MAX_RIBBON_COUNT]
    outlines = _build_outlines(
        position + _BAR_HALF_WIDTH,
        position + 1 - _BAR_HALF_WIDTH,
        left_tops[widest],
        right_tops[widest],
        overlaps.data[widest],
    )
    colors = left.colors[overlaps.row[widest]]
    ax.add_collection(PolyCollection(outlines, facecolors=colors, alpha=0.4))


def _compute_ribbon_tops(segments: Array, heights: Array, segment_tops: Array) -> Array:
    """Stack the ribbons of each segment, starting at the top of the segment."""
    order = np.argsort(segments, kind="stable")
    height_above = np.empty(len(heights))
    height_above[order] = heights[order].cumsum() - heights[order]
    segment_heights = np.bincount(segments, heights)
    spacing_above = segment_tops - (segment_heights.cumsum() - segment_heights)
    return height_above + spacing_above[segments]


def _build_outlines(
    left: float, right: float, left_tops: Array, right_tops: Array, heights: Array
) -> list[Array]:
    """Return a polygon for each band, whose top curves from `left_tops` to `right_tops`."""
    progress = np.linspace(0, 1, _RIBBON_POINT_COUNT)
    smoothstep = progress**2 * (3 - 2 * progress)
    top_x = left + (right - left) * progress
    top_y = left_tops[:, None] + np.outer(right_tops - left_tops, smoothstep)
    y = np.hstack([top_y, top_y[:, ::-1] + heights[:, None]])
    x = np.broadcast_to(np.concatenate([top_x, top_x[::-1]]), y.shape)
    return list(np.dstack([x, y]))


def _count_clusters(codes: Array) -> int:
    return len(np.unique(codes[codes >= 0]))


def _format_count(count: str) -> str:
    return f"{count} cluster" if count == "1" else f"{count} clusters"
