"""Several labelings of the same rows, ranked."""

from collections.abc import Hashable, Mapping
from copy import copy
from typing import TYPE_CHECKING, Any

import narwhals.stable.v2 as nw
from narwhals.stable.v2.typing import IntoDataFrame
from numpy.typing import ArrayLike

from .._data.columns import wrap_frame
from .._data.labels import check_labels
from .._data.options import check_count, check_options
from .._metrics.functions import check_graph_input, resolve_graph
from .._metrics.neighbor_graph import NeighborGraph
from .._utils.persistence import VersionedMixin
from .._utils.text import format_html_table, format_text_table
from .candidate_result import CandidateResult, evaluate_candidate
from .comparison_plot import plot_comparison
from .comparison_table import ComparisonTable
from .constraints import ConstraintsLike, check_constraints
from .ranking import rank_candidates, select_levels

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class ModularityComparison(VersionedMixin):
    """Candidates in the order of their scores. Get one from `compare_labels` or a search.

    Attributes
    ----------
    best : hashable
        The key of the best candidate. Among equal scores, the first candidate is best. A
        candidate with one cluster is best if no candidate passes the null test.
    levels : list
        The keys of the best candidate at each clearly different granularity, best first. Going
        down the ranking, a candidate is a level if it scores 0.1 or more, and its effective
        number of clusters (the exponential of their entropy) differs from that of each earlier
        level by a factor of 1.5 or more. The first candidate is always a level.
    labels : dict
        The labels of each candidate, by its key. A failed fit has none.
    params : dict
        After a search, the parameters of each candidate, by its key. Otherwise empty.
    graph : str
        After a search, the graph that the candidates were scored on.
    """

    best: Any
    levels: list[Any]
    labels: dict[Any, Any]
    params: dict[Any, dict[str, Any]]
    graph: str
    _results: dict[Any, CandidateResult]  # best first
    _ranks: dict[Any, int]

    def to_frame(self) -> pandas.DataFrame:
        """Convert the comparison to a pandas DataFrame with a row for each key, best first.

        Returns
        -------
        table : DataFrame
            With "score", "plain_q", "groups" (the number of clusters), "noise_share", "rank",
            "level" (which counts from 1, and is 0 for the other candidates), "agreement" (the
            adjusted Rand index with the best candidate) and "reason" (the constraints that are
            not met, or None). After a search also "error", and "param_<name>" for each parameter.
        """
        return build_table(self).to_frame()

    def plot(self, ax: tuple[Axes, Axes] | None = None, *, max_levels: int = 3) -> Figure:
        """Draw the scores against the numbers of clusters, and how each level splits.

        This requires matplotlib.

        Parameters
        ----------
        ax : pair of matplotlib Axes or None, default=None
            The axes to draw on. None creates a figure.
        max_levels : int, default=3
            Number of best levels to draw.

        Returns
        -------
        figure : matplotlib Figure
            The figure with both panels.
        """
        keys = self.levels[: check_count("max_levels", max_levels)]
        table = build_table(self)
        levels = [(table.format_candidate(key), self.labels[key]) for key in keys]
        return plot_comparison(table.build_columns(), levels, ax)

    def __repr__(self) -> str:
        table = build_table(self)
        return format_text_table(table.format_summary(), table.build_displayed_columns())

    def _repr_html_(self) -> str:
        table = build_table(self)
        return format_html_table(table.format_summary(), table.build_displayed_columns())


def build_comparison(
    results: Mapping[Any, CandidateResult],
    labels: Mapping[Any, Any],
    params: Mapping[Any, dict[str, Any]],
    graph: str = "",
) -> ModularityComparison:
    """Rank the candidates, or raise if none meets the constraints."""
    comparison = ModularityComparison()
    comparison._ranks = rank_candidates(results)
    comparison._results = {key: results[key] for key in comparison._ranks}
    comparison.labels = dict(labels)
    comparison.params = dict(params)
    comparison.graph = graph
    comparison.levels = select_levels(comparison._results)
    comparison.best = comparison.levels[0]
    if not results[comparison.best].is_feasible:
        nearest = min(labels, key=lambda key: results[key].violation_amount)
        name = build_table(comparison).format_candidate(nearest)
        raise ValueError(
            f"No candidate meets the constraints. The nearest, {name}, has "
            f"{results[nearest].violations}."
        )
    return comparison


def get_results(comparison: ModularityComparison) -> dict[Any, CandidateResult]:
    """Return the result of each candidate by its key, best first."""
    return comparison._results


def build_table(comparison: ModularityComparison) -> ComparisonTable:
    return ComparisonTable(
        results=comparison._results,
        ranks=comparison._ranks,
        labels=comparison.labels,
        params=comparison.params,
        best=comparison.best,
        levels=comparison.levels,
        graph=comparison.graph,
    )


def select_candidate(comparison: ModularityComparison, key: Hashable) -> ModularityComparison:
    """Return a copy whose `best` is `key`, with the same ranking."""
    if key not in comparison.labels:
        raise ValueError(f"No candidate has labels under the key {key!r}. See comparison_.")
    selected = copy(comparison)
    selected.best = key
    return selected


def compare_labels(
    X: ArrayLike | NeighborGraph,
    candidates: Mapping[Any, ArrayLike] | IntoDataFrame,
    *,
    constraints: ConstraintsLike | None = None,
    **options: Any,
) -> ModularityComparison:
    """Rank several labelings of the same rows by their calibrated score on one graph.

    Parameters
    ----------
    X : {array-like, dataframe, sparse matrix} of shape (n_samples, n_features), or NeighborGraph
        The scaled rows, or their graph.
    candidates : mapping or dataframe
        A labeling for each key, or in each column.
    constraints : dict or None, default=None
        Requirements for the best candidate, as in `ModularitySearch`.
    **options : dict
        Keyword arguments of `modularity_score`, except that `calibrated` is True by default. A
        graph takes only `calibrated`, `resolution` and `clip`.

    Returns
    -------
    comparison : ModularityComparison
        The ranked candidates.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_modularity import compare_labels
    >>> X, y = load_iris(return_X_y=True)
    >>> compare_labels(X, {"species": y, "alternating": [0, 1] * 75}).best
    'species'
    """
    labels = _check_candidates(candidates)
    checked = check_options(**{"calibrated": True} | options)
    graph_input = check_graph_input(X, checked)
    encoded_labels = {}
    for key, column in labels.items():
        try:
            encoded_labels[key] = check_labels(column, graph_input.n_samples)
        except (TypeError, ValueError) as error:
            raise type(error)(f"Candidate {key!r}: {error}") from error
    checked_constraints = check_constraints(constraints, graph_input.n_samples)
    graph = resolve_graph(graph_input, checked.graph)
    results = {
        key: evaluate_candidate(graph, encoded, checked.score, checked_constraints)
        for key, encoded in encoded_labels.items()
    }
    return build_comparison(results, labels, {})


def _check_candidates(candidates: object) -> dict[Hashable, Any]:
    frame = wrap_frame(candidates)
    if isinstance(frame, nw.DataFrame):
        candidates = {column.name: column.to_native() for column in frame.iter_columns()}
    if not isinstance(candidates, Mapping):
        raise TypeError(
            "candidates must be a mapping or frame of labelings, such as {'mine': labels}, got "
            f"{type(candidates).__name__}. For a list of them, pass dict(enumerate(candidates))."
        )
    if not candidates:
        raise ValueError("There are no candidates. Pass at least one labeling.")
    return dict(candidates)
