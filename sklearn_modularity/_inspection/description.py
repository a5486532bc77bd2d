"""The description of each cluster by the features that distinguish it."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .._data.identifiers import is_identifier_column
from .._data.labels import check_labels
from .._data.options import check_count
from .._data.tables import Table, read_table
from .._utils.persistence import State, VersionedMixin
from .._utils.text import format_html_table, format_value
from .._utils.typing import Array
from .dense_features import DenseFeatures
from .dense_statements import ColumnInfo
from .description_plot import plot_description
from .sparse_features import SparseFeatures
from .statements import ClusteredFeatures, StatementTable
from .summary import SummaryLine, summarize_cluster

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

type FrameRow = dict[str, Any]

_MAX_SHOWN_CLUSTERS = 60
_TYPICAL_ROW_COUNT = 3
_MAX_LINE_LENGTH = 160
_MAX_TITLE_LABEL_LENGTH = 24
_FRAME_COLUMNS = ["cluster", "size", "feature", "strength", "value", "others", "level", "text"]
_FRAME_COLUMNS += ["statistic", "contrast"]
_MEAN_NOTE = "Values are means, unless marked as medians."


class ClusterDescription(VersionedMixin):
    """The features that distinguish each cluster. Get one from `describe_clusters`.

    Parameters
    ----------
    sizes : dict
        See Attributes.
    typical_rows : dict
        See Attributes.
    n_noise : int
        See Attributes.
    summaries : dict
        The printed statements of each cluster, by label.
    build_rows : callable
        Returns the rows of `to_frame`. It is called on first use.

    Attributes
    ----------
    sizes : dict
        The number of rows of each cluster, by label, largest first.
    typical_rows : dict
        The indices in X of each cluster's three most typical rows, by label.
    n_noise : int
        Number of rows in no cluster. They count among the other rows.
    """

    def __init__(
        self,
        sizes: dict[Any, int],
        typical_rows: dict[Any, list[int]],
        n_noise: int,
        summaries: dict[Any, list[SummaryLine]],
        build_rows: Callable[[], list[FrameRow]],
    ) -> None:
        self.sizes = sizes
        self.typical_rows = typical_rows
        self.n_noise = n_noise
        self._summaries = summaries
        self._build_rows = build_rows

    @cached_property
    def _rows(self) -> list[FrameRow]:
        return self._build_rows()

    def __getstate__(self) -> State:
        """Store the rows of `to_frame` in place of the function that builds them."""
        state = super().__getstate__() | {"_rows": self._rows}
        state.pop("_build_rows", None)
        return state

    def to_frame(self) -> pandas.DataFrame:
        """Return a pandas DataFrame with a row for each cluster and feature, strongest first.

        Returns
        -------
        table : DataFrame
            With the columns "cluster", "size", "feature", "strength", "value", "others", "level",
            "text", "statistic" and "contrast". "value" and "others" hold the "statistic" inside
            and outside the cluster: "mean" or "median" for numbers and dates, and "fraction" for
            the rows that have a term or the category "level". A range of ordered categories is a
            tuple there. "contrast" has the printed comparisons with single clusters on this
            feature, if any. Sparse input has the 20 strongest terms of each cluster.
        """
        import pandas

        return pandas.DataFrame(self._rows, columns=_FRAME_COLUMNS)

    def plot(self, *, max_clusters: int = _MAX_SHOWN_CLUSTERS) -> Figure:
        """Draw a panel for each cluster, with a bar for the strength of each printed statement.

        Requires matplotlib.

        Parameters
        ----------
        max_clusters : int, default=60
            Maximum number of clusters to draw, largest first.

        Returns
        -------
        figure : matplotlib Figure
            The new figure.
        """
        labels = list(self.sizes)[: check_count("max_clusters", max_clusters)]
        titles = [self._format_heading(label, _MAX_TITLE_LABEL_LENGTH) for label in labels]
        caption = ["A full bar separates the cluster completely.", *self._list_notes(labels)]
        panels = [self._summaries[label] for label in labels]
        return plot_description(titles, panels, " ".join(caption))

    def __repr__(self) -> str:
        labels = list(self.sizes)[:_MAX_SHOWN_CLUSTERS]
        lines = [self._format_header(), *self._list_notes(labels)]
        for label in labels:
            heading = self._format_heading(label)
            lines += ["", f"{heading}; typical rows: {self._format_typical_rows(label)}"]
            for line in self._summaries[label]:
                lines.append(f"  {format_value(line.text, _MAX_LINE_LENGTH)}")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        labels = list(self.sizes)[:_MAX_SHOWN_CLUSTERS]
        summaries = [self._summaries[label] for label in labels]
        columns = {
            "cluster": labels,
            "rows": [f"{self.sizes[label]:,}" for label in labels],
            "distinguishing features": [
                "; ".join(line.text for line in summary) for summary in summaries
            ],
            "typical rows": [self._format_typical_rows(label) for label in labels],
        }
        return format_html_table([self._format_header(), *self._list_notes(labels)], columns)

    def _format_header(self) -> str:
        header = f"Clusters: {len(self.sizes):,}"
        if len(self.sizes) > _MAX_SHOWN_CLUSTERS:
            header += f" (the {_MAX_SHOWN_CLUSTERS} largest are shown)"
        return f"{header}; noise rows: {self.n_noise:,}"

    def _list_notes(self, labels: list[Any]) -> list[str]:
        has_means = any(line.shows_mean for label in labels for line in self._summaries[label])
        return [_MEAN_NOTE] if has_means else []

    def _format_heading(self, label: Any, max_label_length: int | None = None) -> str:
        size = self.sizes[label]
        fraction = size / (sum(self.sizes.values()) + self.n_noise)
        percentage = f"{fraction:.0%}" if fraction >= 0.01 else "<1%"
        noun = "row" if size == 1 else "rows"
        return f"Cluster {format_value(label, max_label_length)}: {size:,} {noun} ({percentage})"

    def _format_typical_rows(self, label: Any) -> str:
        return ", ".join(map(str, self.typical_rows[label]))


def describe_clusters(
    X: ArrayLike, labels: ArrayLike, feature_names: ArrayLike | None = None
) -> ClusterDescription:
    """Describe what distinguishes each cluster from the other rows, in the units of the columns.

    A column's strength for a cluster runs from 0 to 1. It is the absolute difference between the
    fractions of the cluster's rows and of the other rows in the most distinctive range or category.
    Ranges are inclusive. Fractions are of all rows, and a missing value meets no condition but "is
    missing". A column that is skewed or has outliers is described by medians. Where the strongest
    features also describe another cluster, the two are compared directly.

    Parameters
    ----------
    X : {array-like, dataframe, sparse matrix} of shape (n_samples, n_features)
        Numbers, dates, categories and missing values, or a sparse matrix of terms. It need not be
        what was clustered, as long as it has the same rows in the same order. Id columns are
        omitted. Dates with a time zone are described in UTC.
    labels : array-like of shape (n_samples,)
        The cluster of each row, as in `modularity_score`.
    feature_names : array-like of shape (n_features,) or None, default=None
        Such as a vectorizer's `get_feature_names_out()`. None takes the names of a frame, or
        else "x0", "x1" and so on.

    Returns
    -------
    description : ClusterDescription
        The description, which can be printed, plotted or converted to a frame.

    Examples
    --------
    >>> from sklearn_modularity import describe_clusters
    >>> spend = [[210], [220], [230], [50], [58]]
    >>> describe_clusters(spend, [0, 0, 0, 1, 1], ["spend"]).to_frame()["text"][0]
    'spend 220, others 54'
    """
    table = read_table(X, digits_as_categories=False)
    row_count = table.values.shape[0]
    names = _resolve_feature_names(table, feature_names)
    cluster_labels, order, offsets = _group_rows(labels, row_count)
    cluster_count = len(cluster_labels)
    sizes = dict(zip(cluster_labels, np.diff(offsets).tolist(), strict=False))
    features = _build_features(table, names, order, offsets, cluster_count)

    shown_labels = cluster_labels[:_MAX_SHOWN_CLUSTERS]
    summaries = {}
    typical_rows = {}
    for cluster, label in enumerate(cluster_labels):
        summaries[label] = summarize_cluster(features, cluster, shown_labels)
        segment = slice(offsets[cluster], offsets[cluster + 1])
        typical_rows[label] = _find_typical_rows(order[segment], features.deviations[segment])
    noise_count = row_count - sum(sizes.values())
    build_rows = partial(_build_frame_rows, features.statements, sizes, summaries)
    return ClusterDescription(sizes, typical_rows, noise_count, summaries, build_rows)


def _resolve_feature_names(table: Table, feature_names: ArrayLike | None) -> Sequence[Hashable]:
    column_count = table.values.shape[1]
    if feature_names is None:
        if table.schema.has_names:
            return table.schema.names
        return [f"x{column}" for column in range(column_count)]
    names = np.asarray(feature_names, dtype=object)
    if names.shape != (column_count,):
        raise ValueError(
            f"feature_names must have a name for each of the {column_count} columns, got shape "
            f"{names.shape}."
        )
    return names.tolist()


def _group_rows(labels: ArrayLike, row_count: int) -> tuple[list[Any], Array, Array]:
    """Return the labels by descending size, and `order` and `offsets` of `DenseFeatures`."""
    codes, names = check_labels(labels, row_count)
    sizes = np.bincount(codes + 1)[1:]
    cluster_count = np.count_nonzero(sizes)
    ranking = np.argsort(-sizes, kind="stable")[:cluster_count]
    # The last entry maps code -1. NumPy's stable sort is a radix sort on narrow integers.
    segment_by_code = np.full(len(sizes) + 1, cluster_count, np.min_scalar_type(cluster_count))
    segment_by_code[ranking] = np.arange(cluster_count)
    order = np.argsort(segment_by_code[codes], kind="stable")
    offsets = np.unique([0, *np.cumsum(sizes[ranking]), row_count])
    return [names[code] for code in ranking.tolist()], order, offsets


def _build_features(
    table: Table, names: Sequence[Hashable], order: Array, offsets: Array, cluster_count: int
) -> ClusteredFeatures:
    values, schema = table
    if sparse.issparse(values):
        return SparseFeatures(values, names, order, offsets, cluster_count)
    indices = [index for index in range(len(names)) if not is_identifier_column(table, index)]
    if not indices:
        raise ValueError(f"X has only id columns, which cannot describe a cluster: {list(names)}.")
    if len(indices) < len(names):
        values = values[:, indices]
    columns = [
        ColumnInfo(names[index], schema.get_type(index), schema.categories.get(index))
        for index in indices
    ]
    return DenseFeatures(values, columns, order, offsets, cluster_count)


def _find_typical_rows(row_indices: Array, deviations: Array) -> list[int]:
    """Return the `row_indices` with the lowest `deviations`. Ties go to the earlier row."""
    last_rank = min(_TYPICAL_ROW_COUNT, len(deviations)) - 1
    max_deviation = np.partition(deviations, last_rank)[last_rank]
    candidates = np.flatnonzero(deviations <= max_deviation)
    ranking = np.argsort(deviations[candidates], kind="stable")[:_TYPICAL_ROW_COUNT]
    return row_indices[candidates[ranking]].tolist()


def _build_frame_rows(
    statements: StatementTable, sizes: dict[Any, int], summaries: dict[Any, list[SummaryLine]]
) -> list[FrameRow]:
    rows = []
    for cluster, (label, size) in enumerate(sizes.items()):
        contrasts = [line for line in summaries[label] if line.is_contrast]
        for statement in statements.iterate_statements(cluster):
            texts = [line.text for line in contrasts if line.feature == statement.feature]
            row = {
                "cluster": label,
                "size": size,
                "feature": statement.feature,
                "strength": statement.strength,
                "value": statement.value,
                "others": statement.reference_value,
                "level": statement.level,
                "text": statement.format_text(),
                "statistic": statement.statistic,
                "contrast": "; ".join(texts) or None,
            }
            rows.append(row)
    return rows
