"""Nested partitions of the same rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .._utils.persistence import VersionedMixin
from .._utils.text import format_html_table, format_text_table
from .._utils.typing import Array
from .hierarchy_plot import plot_hierarchy

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

NO_PARENT = -1


@dataclass(frozen=True, eq=False, repr=False)
class ClusterHierarchy(VersionedMixin):
    """A few clearly different partitions that nest exactly: `ModularityClustering.hierarchy_`.

    Attributes
    ----------
    labels : ndarray of shape (n_samples, n_levels)
        The cluster of each row at each level, from coarse to fine. Each level has its own ids.
        Noise is -1 at every level.
    selected_level : int
        The column of `labels` that equals the model's `labels_`.
    """

    labels: Array
    selected_level: int
    _separations: list[Array]  # for each level, by cluster id

    @property
    def n_clusters(self) -> list[int]:
        """The number of clusters at each level."""
        return np.bincount(self._build_columns()["level"], minlength=self.labels.shape[1]).tolist()

    def to_frame(self) -> pandas.DataFrame:
        """Convert the hierarchy to a pandas DataFrame with a row for each cluster.

        Returns
        -------
        table : DataFrame
            With "level" (a column index of `labels`), "cluster" (its id), "parent" (the id of the
            cluster that contains it at the previous level, or -1 at level 0), "size" and
            "separation" (as in a report: 1 if no edge leaves it, 0 for an arbitrary subset).
        """
        import pandas

        return pandas.DataFrame(self._build_columns())

    def plot(
        self,
        names: Mapping[Any, object] | Sequence[object] | None = None,
        *,
        ax: Axes | None = None,
        max_level: int | None = None,
    ) -> Figure:
        """Draw the tree, with the id or the name and the size of each cluster.

        This requires matplotlib.

        Parameters
        ----------
        names : mapping, sequence or None, default=None
            The name for a cluster id of `labels_`, or for a pair `(level, id)`. A sequence has a
            name for each id of `labels_`. A cluster without a name shows its id.
        ax : matplotlib Axes or None, default=None
            The axes to draw on. None creates a figure with a line for each leaf.
        max_level : int or None, default=None
            The finest level to draw. None draws the levels up to `selected_level`, and finer ones
            that have names or at most 60 clusters.

        Returns
        -------
        figure : matplotlib Figure
            The figure.
        """
        return plot_hierarchy(self._build_columns(), self.selected_level, names, ax, max_level)

    def __repr__(self) -> str:
        return format_text_table(*self._summarize_levels())

    def _repr_html_(self) -> str:
        return format_html_table(*self._summarize_levels())

    def _summarize_levels(self) -> tuple[list[str], dict[str, Any]]:
        columns = self._build_columns()
        levels = range(self.labels.shape[1])
        sizes = [columns["size"][columns["level"] == level] for level in levels]
        table = {
            "level": levels,
            "clusters": list(map(len, sizes)),
            "smallest": [min(level_sizes, default=0) for level_sizes in sizes],
            "largest": [max(level_sizes, default=0) for level_sizes in sizes],
        }
        return [f"Levels: {len(levels)}; labels_ is level {self.selected_level}"], table

    def _build_columns(self) -> dict[str, Array]:
        labels = self.labels[self.labels[:, 0] >= 0]
        parents = np.full(len(labels), NO_PARENT)
        level_tables = []
        for level, level_labels in enumerate(labels.T):
            ids, first_rows, sizes = np.unique(level_labels, return_index=True, return_counts=True)
            level_tables.append(
                {
                    "level": np.full(len(ids), level),
                    "cluster": ids.astype(int),
                    "parent": parents[first_rows].astype(int),
                    "size": sizes,
                    "separation": self._separations[level][ids],
                }
            )
            parents = level_labels
        return {
            name: np.concatenate([table[name] for table in level_tables])
            for name in level_tables[0]
        }
