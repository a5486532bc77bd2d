"""The plot of a modularity report."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from .._data.options import check_count
from .._metrics.functions import modularity_report
from .._metrics.report import ModularityReport
from .._model_selection.scorers import GraphModularityScorer
from .._utils.persistence import VersionedMixin
from .._utils.text import PLAIN_TEXT_OPTIONS, format_value

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.container import BarContainer
    from matplotlib.image import AxesImage

type AxesLike = Axes | Sequence[Axes] | None

_MAX_LABEL_LENGTH = 28
_MAX_UNROTATED_CHARACTERS = 24  # in all tick labels of the matrix together
_MAX_LARGE_FONT_CLUSTERS = 20
_BAR_AXIS_LIMIT = 1.18  # leaves room for the size beside a bar of length 1
_RATIO_LIMITS = (0.01, 100)
# Rectangles as (left, bottom, width, height), relative to the parent axes.
_PANEL_RECTANGLES = ((0, 0, 0.42, 1), (0.52, 0, 0.42, 1))
_COLORBAR_RECTANGLE = (1.03, 0, 0.04, 1)
# Figure dimensions.
_PANEL_INCHES = 3.2
_INCHES_PER_CLUSTER = 0.08
_MAX_CLUSTER_INCHES = 8
_INCHES_PER_CHARACTER = 0.06
_COLORBAR_INCHES = 1.5


class ModularityDisplay(VersionedMixin):
    """Plot of each cluster's separation, and of the observed over expected edges between clusters.

    Requires matplotlib. Create it with `from_estimator` or `from_labels`.

    Parameters
    ----------
    report : ModularityReport
        The report to plot.

    Attributes
    ----------
    figure_ : matplotlib Figure
        The figure that holds both panels.
    ax_ : ndarray of two matplotlib Axes
        The axes of the bars and of the matrix.
    bars_ : matplotlib BarContainer
        A bar for each cluster.
    image_ : matplotlib AxesImage or None
        Observed over expected edges, masked where two clusters share no edge. None if all rows
        are noise.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_modularity import ModularityDisplay
    >>> len(ModularityDisplay.from_labels(*load_iris(return_X_y=True)).bars_)
    3
    """

    def __init__(self, report: ModularityReport) -> None:
        self.report = report

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        X: ArrayLike,
        *,
        scorer: GraphModularityScorer | None = None,
        ax: AxesLike = None,
        max_groups: int = 60,
    ) -> Self:
        """Plot the report of an estimator.

        Parameters
        ----------
        estimator : estimator
            A clusterer, pipeline or search, as in `GraphModularityScorer.report`.
        X : {array-like, dataframe, sparse matrix} of shape (n_samples, n_features)
            The input of `estimator`.
        scorer : GraphModularityScorer or None, default=None
            The scorer that computes the report. None is `GraphModularityScorer()`.
        ax : matplotlib Axes, pair of Axes or None, default=None
            Where to draw, as in `plot`.
        max_groups : int, default=60
            Maximum number of clusters to draw, largest first.

        Returns
        -------
        display : ModularityDisplay
            The display, which holds the report and the artists.
        """
        if scorer is None:
            scorer = GraphModularityScorer()
        return cls(scorer.report(estimator, X)).plot(ax, max_groups=max_groups)

    @classmethod
    def from_labels(
        cls,
        X: ArrayLike,
        labels: ArrayLike,
        *,
        ax: AxesLike = None,
        max_groups: int = 60,
        **options: Any,
    ) -> Self:
        """Plot the report of a labeling.

        Parameters
        ----------
        X : {array-like, dataframe, sparse matrix} of shape (n_samples, n_features)
            The rows, as in `modularity_score`.
        labels : array-like of shape (n_samples,)
            The cluster of each row, as in `modularity_score`.
        ax : matplotlib Axes, pair of Axes or None, default=None
            Where to draw, as in `plot`.
        max_groups : int, default=60
            Maximum number of clusters to draw, largest first.
        **options : dict
            Keyword arguments of `modularity_score`.

        Returns
        -------
        display : ModularityDisplay
            The display, which holds the report and the artists.
        """
        return cls(modularity_report(X, labels, **options)).plot(ax, max_groups=max_groups)

    def plot(self, ax: AxesLike = None, *, max_groups: int = 60) -> Self:
        """Draw the report.

        Parameters
        ----------
        ax : matplotlib Axes, pair of Axes or None, default=None
            Where to draw. A single Axes is divided into two panels. None creates a figure.
        max_groups : int, default=60
            Maximum number of clusters to draw, largest first.

        Returns
        -------
        display : ModularityDisplay
            This display, with its attributes set.
        """
        labels = self.report.groups["label"][: check_count("max_groups", max_groups)]
        tick_labels = [format_value(label, _MAX_LABEL_LENGTH) for label in labels]
        self.ax_ = np.array(_resolve_axes(ax, tick_labels))
        bar_axes, matrix_axes = self.ax_
        self.figure_ = bar_axes.figure
        self.bars_ = _plot_separations(bar_axes, self.report, tick_labels)
        self.image_ = _plot_edge_ratios(matrix_axes, self.report, tick_labels)
        return self


def _resolve_axes(ax: AxesLike, tick_labels: list[str]) -> list[Axes]:
    """Return the axes of the two panels. A new figure is sized for `tick_labels`."""
    from matplotlib import pyplot
    from matplotlib.axes import Axes

    if isinstance(ax, Axes):
        ax.set_axis_off()
        return [ax.inset_axes(rectangle) for rectangle in _PANEL_RECTANGLES]
    if ax is not None:
        return list(ax)
    panel_size = _PANEL_INCHES + min(_INCHES_PER_CLUSTER * len(tick_labels), _MAX_CLUSTER_INCHES)
    margin = _INCHES_PER_CHARACTER * max(map(len, tick_labels), default=0)
    figure_size = (2 * panel_size + margin + _COLORBAR_INCHES, panel_size + margin)
    _, axes = pyplot.subplots(1, 2, figsize=figure_size, layout="constrained")
    return list(axes)


def _get_text_options(cluster_count: int) -> dict[str, Any]:
    font_size = 10 if cluster_count <= _MAX_LARGE_FONT_CLUSTERS else 7
    return {**PLAIN_TEXT_OPTIONS, "fontsize": font_size}


def _plot_separations(ax: Axes, report: ModularityReport, tick_labels: list[str]) -> BarContainer:
    """Draw a bar for each of the `len(tick_labels)` largest clusters."""
    shown_count = len(tick_labels)
    total_count = len(report.groups["size"])
    text_options = _get_text_options(shown_count)
    bars = ax.barh(range(shown_count), report.groups["separation"][:shown_count])
    size_labels = [f" {size:,}" for size in report.groups["size"][:shown_count]]
    ax.bar_label(bars, size_labels, color="0.4", **text_options)
    ax.set_yticks(range(shown_count), tick_labels, **text_options)
    ax.set(xlim=(0, _BAR_AXIS_LIMIT), xticks=np.linspace(0, 1, 5))
    ax.set_ylim(max(shown_count, 1) - 0.5, -0.5)
    axis_label = "Separation, and rows"
    if shown_count < total_count:
        axis_label += f" ({shown_count} largest of {total_count:,})"
    ax.set_xlabel(axis_label)
    ax.set_title(
        f"Q {report.plain_q:.2f}, calibrated {report.calibrated_score:.2f}, "
        f"noise {report.noise_share:.0%}"
    )
    return bars


def _plot_edge_ratios(
    ax: Axes, report: ModularityReport, tick_labels: list[str]
) -> AxesImage | None:
    """Draw observed over expected edges among the `len(tick_labels)` largest clusters."""
    from matplotlib.colors import LogNorm

    shown_count = len(tick_labels)
    if shown_count == 0:
        ax.set_axis_off()
        return None

    observed = report.edges_between[:shown_count, :shown_count].toarray()
    observed = observed + np.diag(2 * report.groups["inside_edges"][:shown_count])
    # The configuration model expects volume[c] * volume[d] / (2 m) edge ends between c and d.
    volumes = report.groups["volume"][:shown_count]
    expected = np.outer(volumes, volumes) / (2 * report.total_weight or 1)
    ratios = np.ma.masked_equal(observed, 0) / expected
    image = ax.imshow(ratios, cmap="coolwarm", norm=LogNorm(*_RATIO_LIMITS), aspect="auto")

    character_count = shown_count * max(map(len, tick_labels))
    rotation = 90 if character_count > _MAX_UNROTATED_CHARACTERS else 0
    text_options = _get_text_options(shown_count)
    ax.set_xticks(range(shown_count), tick_labels, rotation=rotation, **text_options)
    ax.set_yticks(range(shown_count), [])
    ax.set_title("Edges between clusters (white: none)")
    colorbar_axes = ax.inset_axes(_COLORBAR_RECTANGLE)
    ax.figure.colorbar(image, cax=colorbar_axes, label="Observed / expected", format="{x:g}")
    return image
