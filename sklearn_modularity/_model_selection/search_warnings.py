"""Warn of failed fits, of data without clusters, and of an optimum outside the grid."""

import warnings
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

from sklearn.exceptions import FitFailedWarning

from .._utils.stack import LIBRARY_PREFIXES
from .candidate_result import CandidateResult
from .candidate_steps import Params
from .ranking import has_clusters

# The smallest increase that counts, as a fraction of `1 - score`: with many clusters, all scores
# are close to 1.
_MIN_RELATIVE_INCREASE = 0.01
_MIN_TREND_VALUES = 3
_MIN_COUNT = 2  # an integer parameter such as n_clusters has no useful value below this


def warn_failed_fits(results: Mapping[int, CandidateResult]) -> None:
    errors = [result.error for result in results.values() if result.error is not None]
    if errors:
        warnings.warn(
            f"{len(errors)} of {len(results)} fits failed and rank last. One with {errors[0]}",
            FitFailedWarning,
            skip_file_prefixes=LIBRARY_PREFIXES,
        )


def warn_unreliable_optimum(
    grid: Mapping[int, Params], results: Mapping[int, CandidateResult], best_index: int
) -> None:
    """Warn if the best calibrated score is insignificant, or is at a boundary of the grid."""
    best = results[best_index]
    if best.cluster_count == 1 and best.noise_fraction == 0:
        return  # the summary of the comparison explains this result
    if not has_clusters(results):
        warnings.warn(
            f"The best score is {best.score:.3f}, but data without clusters reaches the separation "
            "of every candidate. X may have no clusters or need scaling, or no candidate in the "
            "grid finds them.",
            skip_file_prefixes=LIBRARY_PREFIXES,
        )
        return
    fitted_indices = [index for index in results if results[index].error is None]
    fitted_indices.sort(key=lambda index: (-results[index].score, index))
    ranking = [(grid[index], results[index].score) for index in fitted_indices]
    top_params, _ = ranking[0]
    boundaries = [
        f"{name}={value}"
        for name, value in top_params.items()
        if _is_increasing_at_boundary(name, value, ranking)
    ]
    if boundaries:
        warnings.warn(
            "The score still rises at the edge of the grid: "
            f"try beyond {' and '.join(boundaries)}.",
            skip_file_prefixes=LIBRARY_PREFIXES,
        )


def _is_increasing_at_boundary(
    name: str, best_value: Any, ranking: list[tuple[Params, float]]
) -> bool:
    """Return whether `best_value` is an extreme of parameter `name`, toward which scores increase.

    `ranking` holds the parameters and the score of each candidate, by descending score.
    """
    if not isinstance(best_value, Real) or name.endswith("random_state"):
        return False
    best_scores: dict[Any, float] = {}
    for params, score in ranking:
        if isinstance(params.get(name), Real):
            best_scores.setdefault(params[name], score)
    if len(best_scores) < _MIN_TREND_VALUES:
        return False

    lower_bound = _MIN_COUNT if isinstance(best_value, Integral) else 0
    is_maximum = bool(best_value == max(best_scores))
    is_extensible_minimum = best_value == min(best_scores) and not best_value <= lower_bound
    if not (is_maximum or is_extensible_minimum):
        return False
    values = sorted(best_scores, reverse=is_maximum)[:_MIN_TREND_VALUES]
    first, second, third = (best_scores[value] for value in values)
    return second >= third and first - second > _MIN_RELATIVE_INCREASE * (1 - second)
