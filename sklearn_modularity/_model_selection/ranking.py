"""The order of the candidates, and the levels among them."""

from collections.abc import Hashable, Mapping
from typing import Any

from .candidate_result import CandidateResult

MIN_LEVEL_SCORE = 0.1
MIN_LEVEL_RATIO = 1.5  # between the effective cluster counts of two levels
_MAX_ONE_CLUSTER_NOISE = 0.5  # with more noise, one cluster does not describe unimodal data

type Results = Mapping[Any, CandidateResult]


def has_clusters(results: Results) -> bool:
    """Return False if the null test has been run, and no candidate is significant."""
    outcomes = {result.is_significant for result in results.values()}
    return True in outcomes or False not in outcomes


def rank_candidates(results: Results) -> dict[Any, int]:
    """Return the rank of each key from 1, best first. Ties share a rank and keep their order."""
    is_unimodal = not has_clusters(results)
    return rank_values({key: _get_ranking_key(results[key], is_unimodal) for key in results})


def rank_values(values: Mapping[Any, Any]) -> dict[Any, int]:
    """Return the rank of each key by descending value, best first."""
    ranks = {}
    rank_by_value: dict[Any, int] = {}
    for position, key in enumerate(sorted(values, key=values.__getitem__, reverse=True), 1):
        ranks[key] = rank_by_value.setdefault(values[key], position)
    return ranks


def find_possible_best(results: Results) -> set[Hashable]:
    """Return the keys that can still be best after more results have been added.

    A search keeps the fitted models of these candidates only. Ties go to the earlier key.
    """
    return {
        max(results, key=lambda key: _get_ranking_key(results[key], is_unimodal))
        for is_unimodal in {False, not has_clusters(results)}
    }


def select_levels(ranked_results: Results) -> list[Hashable]:
    """Return the first key, and the best one at each other clearly different granularity."""
    best_key, *other_keys = ranked_results
    levels = [best_key]
    if not has_clusters(ranked_results):
        return levels
    for key in other_keys:
        result = ranked_results[key]
        if not result.is_feasible or result.score < MIN_LEVEL_SCORE:
            continue
        if all(_is_distinct_level(result, ranked_results[level]) for level in levels):
            levels.append(key)
    return levels


def _get_ranking_key(result: CandidateResult, is_unimodal: bool) -> tuple[bool, bool, float]:
    """Order by score. On unimodal data, the candidates with one cluster come first.

    Among those, less noise is better, unless the cluster is separated from its noise.
    """
    if not result.is_feasible:
        return False, False, 0.0
    if is_unimodal and result.cluster_count == 1 and result.noise_fraction < _MAX_ONE_CLUSTER_NOISE:
        return True, True, max(result.score, MIN_LEVEL_SCORE * (1 - result.noise_fraction))
    return True, False, result.score


def _is_distinct_level(first: CandidateResult, second: CandidateResult) -> bool:
    ratio = first.effective_cluster_count / second.effective_cluster_count
    return max(ratio, 1 / ratio) >= MIN_LEVEL_RATIO
