"""Format ranked candidates as a frame, as `cv_results_` and as text."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.metrics import adjusted_rand_score

from .._data.labels import check_labels
from .._utils.text import MAX_DISPLAY_ROWS, format_value
from .._utils.typing import Array
from .candidate_result import CandidateResult
from .ranking import has_clusters

if TYPE_CHECKING:
    import pandas

_MAX_DISPLAYED_LEVELS = 3
_MAX_DISPLAYED_ERRORS = 5


@dataclass(frozen=True)
class ComparisonTable:
    """The content of a `ModularityComparison`. `results` is ordered best first."""

    results: dict[Any, CandidateResult]
    ranks: dict[Any, int]
    labels: dict[Any, Any]
    params: dict[Any, dict[str, Any]]
    best: Hashable
    levels: list[Any]
    graph: str

    def build_columns(self) -> dict[str, Array]:
        """Return the numeric columns, best first."""
        results = self.results.values()
        level_numbers = {key: number for number, key in enumerate(self.levels, 1)}
        return {
            "score": np.array([result.score for result in results]),
            "plain_q": np.array([result.plain_q for result in results]),
            "groups": np.array([result.cluster_count for result in results]),
            "noise_share": np.array([result.noise_fraction for result in results]),
            "rank": np.array([self.ranks[key] for key in self.results]),
            "level": np.array([level_numbers.get(key, 0) for key in self.results]),
        }

    def to_frame(self) -> pandas.DataFrame:
        import pandas

        index = pandas.Index(list(self.results), name="key", tupleize_cols=False)
        results = self.results.values()
        columns: dict[str, Any] = self.build_columns()
        columns["agreement"] = self._compute_agreements(self.results)
        # With a text dtype, pandas would replace None by NaN.
        columns["reason"] = pandas.Series([result.violations for result in results], index, object)
        if self.params:
            columns["error"] = pandas.Series([result.error for result in results], index, object)
        for name in self._list_parameter_names():
            columns[f"param_{name}"] = [self.params[key].get(name) for key in self.results]
        return pandas.DataFrame(columns, index)

    def to_cv_results(self) -> dict[str, Any]:
        """Return the table of a search in the order of its grid, under GridSearchCV's names."""
        keys = range(len(self.params))
        params = [self.params[key] for key in keys]
        results = [self.results[key] for key in keys]
        grid_order = np.argsort(list(self.results))
        columns = {name: column[grid_order] for name, column in self.build_columns().items()}

        table: dict[str, Any] = {"params": params}
        for name in self._list_parameter_names():
            values = np.fromiter((candidate.get(name) for candidate in params), object)
            is_absent = [name not in candidate for candidate in params]
            table[f"param_{name}"] = np.ma.array(values, mask=is_absent)
        table["split0_test_score"] = columns.pop("score")
        means = {
            "fit_time": np.array([result.fit_time for result in results]),
            "score_time": np.array([result.score_time for result in results]),
            "test_score": table["split0_test_score"],
        }
        for name, mean in means.items():
            table[f"mean_{name}"] = mean
            table[f"std_{name}"] = np.zeros(len(keys))
        table["rank_test_score"] = columns.pop("rank")
        table |= columns
        table["agreement"] = self._compute_agreements(keys)
        table["reason"] = [result.violations for result in results]
        table["error"] = [result.error for result in results]
        return table

    def build_displayed_columns(self) -> dict[str, Any]:
        """Return the columns of the printed table."""
        rows = self._select_displayed_rows()
        all_keys = list(self.results)
        keys = [all_keys[row] for row in rows]
        levels = self.levels[:_MAX_DISPLAYED_LEVELS]
        columns: dict[str, Any] = {"key": keys}
        columns |= {name: column[rows] for name, column in self.build_columns().items()}
        columns["level"] = [levels.index(key) + 1 if key in levels else "" for key in keys]
        columns["agreement"] = self._compute_agreements(keys)
        if self.params:
            columns["params"] = [self.format_candidate(key) for key in keys]
        reasons = [self.results[key].violations or "" for key in keys]
        if any(reasons):
            columns["reason"] = reasons
        return columns

    def format_summary(self) -> list[str]:
        """Return the lines above the printed table."""
        failed_keys = [key for key, result in self.results.items() if result.error]
        infeasible_count = sum(bool(result.violations) for result in self.results.values())
        counts = f"Candidates: {len(self.results):,}"
        if len(self._select_displayed_rows()) < len(self.results):
            counts += " (the best are shown)"
        if failed_keys:
            counts += f"; failed: {len(failed_keys):,}"
        if infeasible_count:
            counts += f"; outside the constraints: {infeasible_count:,}"
        if self.graph:
            counts += f"; graph: {self.graph}"

        lines = [counts, self._format_levels()]
        if self.best != self.levels[0]:
            lines.append(f"Selected: {format_value(self.best)}")
        for key in failed_keys[:_MAX_DISPLAYED_ERRORS]:
            error = format_value(self.results[key].error)
            lines.append(f"Failed, {key} ({self.format_candidate(key)}): {error}")
        return lines

    def format_candidate(self, key: Hashable) -> str:
        """Return a candidate's parameters in the shortest unambiguous form, or else its key."""
        if not self.params:
            return format_value(key)
        short_name_counts = Counter(map(_strip_step_names, self._list_parameter_names()))
        assignments = []
        for name, value in self.params[key].items():
            short_name = _strip_step_names(name)
            displayed_name = short_name if short_name_counts[short_name] == 1 else name
            assignments.append(f"{displayed_name}={self._format_parameter(name, value)}")
        return format_value(", ".join(assignments))

    def _format_parameter(self, name: str, value: object) -> str:
        """Return the class name of an estimator that is the only one of its class in the grid."""
        values = [params.get(name) for params in self.params.values()]
        instances = {id(other) for other in values if type(other) is type(value)}
        if hasattr(value, "fit") and len(instances) == 1:
            return type(value).__name__
        return " ".join(str(value).split())

    def _format_levels(self) -> str:
        if not has_clusters(self.results):
            is_one_cluster = self.results[self.levels[0]].cluster_count == 1
            verdict = "One cluster wins" if is_one_cluster else "Not significant"
            return f"{verdict}: data with no clusters reaches the separation of every candidate."
        levels = self.levels[:_MAX_DISPLAYED_LEVELS]
        cluster_counts = ", ".join(f"{self.results[key].cluster_count:,}" for key in levels)
        return f"Levels, best first: {cluster_counts} clusters"

    def _select_displayed_rows(self) -> list[int]:
        """Return the rows of the best candidates, the best levels and the selected candidate."""
        row_count = len(self.results)
        top_count = row_count if row_count <= MAX_DISPLAY_ROWS else MAX_DISPLAY_ROWS // 2
        always_shown = [self.best, *self.levels[:_MAX_DISPLAYED_LEVELS]]
        return [
            row for row, key in enumerate(self.results) if row < top_count or key in always_shown
        ]

    def _list_parameter_names(self) -> list[str]:
        return list(dict.fromkeys(name for params in self.params.values() for name in params))

    def _compute_agreements(self, keys: Iterable[Hashable]) -> Array:
        """Return the adjusted Rand index with the best candidate. Noise counts as a cluster."""
        row_count = len(self.labels[self.best])
        best_codes = check_labels(self.labels[self.best], row_count).codes
        agreements = []
        for key in keys:
            if key in self.labels:
                codes = check_labels(self.labels[key], row_count).codes
                agreements.append(adjusted_rand_score(best_codes, codes))
            else:
                agreements.append(np.nan)
        return np.array(agreements, float)


def _strip_step_names(parameter_name: str) -> str:
    return parameter_name.rpartition("__")[2]
