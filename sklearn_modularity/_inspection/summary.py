"""The selection of the few statements that are printed for each cluster."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np

from .._utils.persistence import register_record
from .._utils.typing import Array
from .statements import STRENGTH_DECIMALS, ClusteredFeatures, Statement

_MAX_MAIN_STATEMENTS = 3
_MIN_RELATIVE_STRENGTH = 1 / 3  # of a main statement, relative to the cluster's strongest
_MAX_CONTRASTS = 2
# A cluster whose separation by the selected statements is below this is a sibling.
_MIN_SEPARATION = 0.5
_MIN_CONTRAST_GAIN = 0.25  # in separation from the sibling


@register_record
class SummaryLine(NamedTuple):
    """A printed statement. A contrast compares with one other cluster, not with all other rows."""

    feature: Hashable
    text: str
    strength: float
    is_contrast: bool = False
    shows_mean: bool = False


class _Contrast(NamedTuple):
    """A statement whose reference rows are the cluster `sibling`."""

    sibling: int
    statement: Statement


def summarize_cluster(
    features: ClusteredFeatures, cluster: int, shown_labels: list[Hashable]
) -> list[SummaryLine]:
    """Return the lines of a cluster. Only the clusters of `shown_labels` are compared in pairs."""
    main_statements = _select_main_statements(features.statements.iterate_statements(cluster))
    lines = [_build_line(statement, statement.format_text()) for statement in main_statements]
    if main_statements and cluster < len(shown_labels):
        contrasts = _find_contrasts(features, cluster, main_statements, len(shown_labels))
        for sibling, statement in contrasts:
            text = f"vs. cluster {shown_labels[sibling]}: {statement.format_text('against')}"
            lines.append(_build_line(statement, text, is_contrast=True))
    return lines


def _build_line(statement: Statement, text: str, is_contrast: bool = False) -> SummaryLine:
    return SummaryLine(
        statement.feature, text, statement.strength, is_contrast, statement.shows_mean
    )


def _select_main_statements(ranking: Iterator[Statement]) -> list[Statement]:
    """Return the strongest statements of a descending `ranking`.

    A statement that repeats the category and fractions of an earlier one is used last, since
    dependent columns often share a category such as "not applicable".
    """
    selected: list[Statement] = []
    repeated: list[Statement] = []
    for statement in ranking:
        max_strength = selected[0].strength if selected else 0.0
        if statement.strength <= _MIN_RELATIVE_STRENGTH * max_strength:
            break
        if any(_is_repetition(statement, earlier) for earlier in selected):
            repeated.append(statement)
        else:
            selected.append(statement)
        if len(selected) == _MAX_MAIN_STATEMENTS:
            break
    selected += repeated[: _MAX_MAIN_STATEMENTS - len(selected)]
    return sorted(selected, key=lambda statement: -round(statement.strength, STRENGTH_DECIMALS))


def _is_repetition(statement: Statement, earlier: Statement) -> bool:
    return (
        isinstance(statement.level, str)
        and statement.level == earlier.level
        and statement.value == earlier.value
        and statement.reference_value == earlier.reference_value
    )


def _find_contrasts(
    features: ClusteredFeatures, cluster: int, main_statements: list[Statement], cluster_count: int
) -> list[_Contrast]:
    """Distinguish `cluster` from the siblings that its main statements describe equally well.

    The siblings are sought among the first `cluster_count` clusters, which include `cluster`.
    """

    def compute_separations(statement: Statement) -> Array:
        """Return the strength of `statement` with each cluster as the reference."""
        fractions = features.compute_fractions(statement.condition, cluster_count)
        differences = fractions[cluster] - fractions
        return differences if statement.fraction_difference > 0 else -differences

    separations = np.max([compute_separations(statement) for statement in main_statements], axis=0)
    separations[cluster] = np.inf
    contrasts = []
    for _ in range(_MAX_CONTRASTS):
        sibling = int(separations.argmin())
        if separations[sibling] >= _MIN_SEPARATION:
            break
        statement = features.compare_pair(cluster, sibling)
        if statement.strength >= max(separations[sibling], 0) + _MIN_CONTRAST_GAIN:
            contrasts.append(_Contrast(sibling, statement))
            separations = np.maximum(separations, compute_separations(statement))
        separations[sibling] = np.inf
    return contrasts
