"""The evaluation of one candidate."""

from dataclasses import dataclass
from math import nan

import numpy as np
from numpy.typing import ArrayLike

from .._data.labels import check_labels
from .._data.options import ScoreOptions
from .._graph.sample_graph import SampleGraph
from .._metrics.calibrated import compute_calibrated_score, compute_cluster_quality
from .._metrics.modularity import compute_modularity
from .._metrics.null_test import is_significant
from .._metrics.score import compute_score
from .._utils.persistence import register_record
from .constraints import Constraints, find_violations


@register_record
@dataclass(frozen=True)
class CandidateResult:
    """The scores and summary statistics of a candidate. A failed fit has an `error` instead.

    Attributes
    ----------
    score : float
        The score that was requested, or `error_score`.
    plain_q : float
        Plain modularity.
    cluster_count : int
    effective_cluster_count : float
        The exponential of the entropy of the cluster sizes.
    noise_fraction : float
    is_significant : bool or None
        Whether a cluster passes the null test. None if the test was not run, as for plain
        modularity.
    violations : str or None
        The constraints that are not met.
    violation_amount : float
        The sum of the fractions by which they are missed.
    error : str or None
        The exception of a failed fit.
    fit_time, score_time : float
        Seconds, in a search.
    """

    score: float = nan
    plain_q: float = nan
    cluster_count: int = 0
    effective_cluster_count: float = nan
    noise_fraction: float = nan
    is_significant: bool | None = None
    violations: str | None = None
    violation_amount: float = 0.0
    error: str | None = None
    fit_time: float = nan
    score_time: float = nan

    @property
    def is_feasible(self) -> bool:
        return self.error is None and self.violations is None


def evaluate_candidate(
    graph: SampleGraph, labels: ArrayLike, options: ScoreOptions, constraints: Constraints
) -> CandidateResult:
    encoded_labels = check_labels(labels, graph.n_samples)
    row_counts = np.bincount(encoded_labels.codes + 1)  # noise comes first
    sizes = row_counts[1:][row_counts[1:] > 0]
    fractions = sizes / sizes.sum()
    smallest_size = int(sizes.min()) if len(sizes) else 0
    noise_fraction = float(row_counts[0] / graph.n_samples)
    violations = find_violations(constraints, len(sizes), smallest_size, noise_fraction)

    plain_q = compute_modularity(graph, encoded_labels, options.resolution)
    significance = None
    if options.calibrated:
        quality = compute_cluster_quality(graph, encoded_labels)
        score = compute_calibrated_score(quality)
        significance = is_significant(graph, quality)
    else:
        score = compute_score(graph, encoded_labels, options)
    return CandidateResult(
        score=score,
        plain_q=max(0.0, plain_q) if options.clip else plain_q,
        cluster_count=len(sizes),
        effective_cluster_count=float(np.exp(-fractions @ np.log(fractions))),
        noise_fraction=noise_fraction,
        is_significant=significance,
        violations="; ".join(violation.message for violation in violations) or None,
        violation_amount=sum(violation.amount for violation in violations),
    )
