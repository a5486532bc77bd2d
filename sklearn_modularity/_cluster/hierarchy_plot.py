"""Draw a hierarchy as a tree, with a column for each level and a line for each leaf."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from .._data.options import check_number
from .._utils.text import PLAIN_TEXT_OPTIONS, format_value
from .._utils.typing import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

type Columns = dict[str, Array]  # those of `ClusterHierarchy.to_frame`
type Names = Mapping[Any, object] | Sequence[object] | None

_MAX_DEFAULT_FINER_COUNT = 60
_MAX_LABELED_LEAVES = 400  # beyond this, the figure stops growing and the finest level has no text
_MAX_COLORED_COUNT = 20
_MAX_NAME_LENGTH = 44
_FONT_SIZE = 8
_LINE_HEIGHT = 0.16  # this and the following lengths are in inches
_MIN_PLOT_HEIGHT = 2.0
_MARGIN = 0.6
_CHARACTER_WIDTH = 0.066
_TEXT_OFFSET = 0.12
_LINK_WIDTH = 0.6
_MARKER_AREAS = (6, 110)  # of an empty and of the largest cluster, in points squared
_CURVE_POINT_COUNT = 16


def plot_hierarchy(
    columns: Columns, selected_level: int, names: Names, ax: Axes | None, max_level: int | None
) -> Figure:
    from matplotlib import colormaps, pyplot
    from matplotlib.collections import LineCollection

    if not len(columns["level"]):
        raise ValueError("The hierarchy has no clusters to plot: all rows are noise.")
    names_by_node = _check_names(names, columns, selected_level)
    counts = np.bincount(columns["level"])
    if max_level is None:
        small_levels = np.flatnonzero(counts <= _MAX_DEFAULT_FINER_COUNT).tolist()
        max_level = max([selected_level, *small_levels, *(level for level, _ in names_by_node)])
    check_number("max_level", max_level, Integral, min_val=0, max_val=len(counts) - 1)
    columns = {name: column[columns["level"] <= max_level] for name, column in columns.items()}
    levels = columns["level"]

    parents = _find_parent_indices(columns)
    texts = _format_nodes(columns, names_by_node, counts)
    text_ends = _TEXT_OFFSET + _CHARACTER_WIDTH * np.array(list(map(len, texts)))
    level_widths = [
        text_ends[levels == level].max() + _LINK_WIDTH for level in range(max_level + 1)
    ]
    level_positions = np.cumsum([0, *level_widths])
    x = level_positions[levels]
    y = _compute_vertical_positions(columns, parents)
    palette = colormaps["tab10"]
    colors = palette(_assign_color_indices(columns, parents, y) % palette.N)

    if ax is None:
        height = max(_MIN_PLOT_HEIGHT, _LINE_HEIGHT * min(counts[max_level], _MAX_LABELED_LEAVES))
        size = (level_positions[-1] + _MARGIN, height + _MARGIN)
        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    children = np.flatnonzero(levels > 0)
    starts = np.column_stack([x + text_ends, y])[parents[children]]
    links = _build_links(
        starts, np.column_stack([x, y])[children], level_positions[levels[children]] - _LINK_WIDTH
    )
    ax.add_collection(LineCollection(links, colors=colors[children], linewidths=0.8, alpha=0.6))
    areas = np.interp(columns["size"], [0, columns["size"].max()], _MARKER_AREAS)
    ax.scatter(x, y, s=areas, color=colors, zorder=2, clip_on=False)
    for node in np.flatnonzero(texts):
        position = (x[node] + _TEXT_OFFSET, y[node])
        ax.text(*position, texts[node], va="center", fontsize=_FONT_SIZE, **PLAIN_TEXT_OPTIONS)

    headings = [
        f"{count:,} cluster{'' if count == 1 else 's'}" for count in counts[: max_level + 1]
    ]
    if selected_level <= max_level:
        headings[selected_level] += " (labels_)"
    ax.set_xticks(level_positions[:-1], headings, ha="left", fontsize=_FONT_SIZE + 1)
    ax.tick_params(axis="x", bottom=False, labelbottom=False, labeltop=True)
    ax.set(xlim=(-_TEXT_OFFSET, level_positions[-1]), yticks=[], frame_on=False)
    ax.set_ylim(counts[max_level] - 0.5, -0.5)
    figure = ax.get_figure(root=True)
    assert figure is not None
    return figure


def _check_names(names: Names, columns: Columns, selected_level: int) -> dict[Any, object]:
    """Return the names by (level, id)."""
    if names is None:
        return {}
    if isinstance(names, str):
        raise TypeError(f"names must be a mapping or a sequence of names, got {names!r}.")
    items = names.items() if hasattr(names, "items") else enumerate(names)
    names_by_node = {
        key if isinstance(key, tuple) else (selected_level, key): name for key, name in items
    }
    nodes = set(zip(columns["level"].tolist(), columns["cluster"].tolist(), strict=True))
    # Names may outlive their clusters, through a merge or an alignment, but some must apply.
    if names_by_node and not nodes & names_by_node.keys():
        level, cluster = next(iter(names_by_node))
        raise ValueError(f"names has the id {cluster!r}, which is no cluster at level {level!r}.")
    return {node: name for node, name in names_by_node.items() if node in nodes}


def _format_nodes(columns: Columns, names_by_node: dict[Any, object], counts: Array) -> list[str]:
    texts = []
    for level, cluster, size in zip(
        columns["level"], columns["cluster"], columns["size"], strict=True
    ):
        name = format_value(names_by_node.get((level, cluster), cluster), _MAX_NAME_LENGTH)
        texts.append(f"{name} ({size:,})" if counts[level] <= _MAX_LABELED_LEAVES else "")
    return texts


def _find_parent_indices(columns: Columns) -> Array:
    """Return the index in `columns` of each cluster's parent, or -1 at level 0."""
    levels = columns["level"].tolist()
    nodes = zip(levels, columns["cluster"].tolist(), strict=True)
    indices = {node: index for index, node in enumerate(nodes)}
    parent_nodes = zip((level - 1 for level in levels), columns["parent"].tolist(), strict=True)
    return np.array([indices.get(node, -1) for node in parent_nodes])


def _compute_vertical_positions(columns: Columns, parents: Array) -> Array:
    """Order siblings by descending size, and center each parent on its children."""
    level_nodes = [
        np.flatnonzero(columns["level"] == level) for level in np.unique(columns["level"])
    ]
    positions = np.zeros(len(parents))
    for nodes in level_nodes:
        order = np.lexsort([-columns["size"][nodes], positions[parents[nodes]]])
        positions[nodes[order]] = np.arange(len(nodes))
    for nodes in reversed(level_nodes[1:]):
        parent_nodes, siblings = np.unique(parents[nodes], return_inverse=True)
        positions[parent_nodes] = np.bincount(siblings, positions[nodes]) / np.bincount(siblings)
    return positions


def _assign_color_indices(columns: Columns, parents: Array, y: Array) -> Array:
    """Give a color to each cluster of level 0, or of a finer level that has few clusters.

    Their descendants inherit it, and their ancestors take that of their first child.
    """
    levels = columns["level"]
    colored_level = max(np.flatnonzero(np.bincount(levels) <= _MAX_COLORED_COUNT), default=0)
    indices = np.zeros(len(levels), int)
    indices[levels == colored_level] = np.argsort(np.argsort(y[levels == colored_level]))
    for node in np.flatnonzero(levels > colored_level):
        indices[node] = indices[parents[node]]
    for level in range(colored_level, 0, -1):
        nodes = np.flatnonzero(levels == level)
        bottom_first = nodes[np.argsort(-y[nodes])]
        indices[parents[bottom_first]] = indices[bottom_first]
    return indices


def _build_links(starts: Array, ends: Array, bend_positions: Array) -> list[Array]:
    """Return lines that run horizontally from `starts` to `bend_positions`, and curve to `ends`."""
    progress = np.linspace(0, 1, _CURVE_POINT_COUNT)
    smoothstep = progress**2 * (3 - 2 * progress)
    x = bend_positions[:, None] + np.outer(ends[:, 0] - bend_positions, progress)
    y = starts[:, 1:] + np.outer(ends[:, 1] - starts[:, 1], smoothstep)
    return list(np.concatenate([starts[:, None], np.dstack([x, y])], axis=1))
