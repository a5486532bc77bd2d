"""The gap statistic, which compares a score with that of null samples."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import make_pipeline

from .._data.options import Seed, check_count, check_seed
from .._pipeline.steps import is_fitted, is_frozen, resolve_estimator
from .null_samples import draw_null_sample
from .scorers import GraphModularityScorer, check_scorer, get_scorer_options
from .scoring_input import ScoringInput, resolve_estimator_input


class ModularityGap(NamedTuple):
    """The result of `modularity_gap`.

    Parameters
    ----------
    gap : float
        `score` minus the mean of `copy_scores`.
    score : float
        The score on X.
    copy_scores : tuple of float
        The score on each null sample.
    """

    gap: float
    score: float
    copy_scores: tuple[float, ...]


def modularity_gap(
    estimator: BaseEstimator,
    X: ArrayLike,
    *,
    scorer: GraphModularityScorer | None = None,
    n_copies: int = 3,
    random_state: Seed = 0,
) -> ModularityGap:
    """Compare the score on X with the scores on null samples, which have no clusters.

    A null sample is Gaussian, with the mean and covariance of the feature space that the graph is
    built on. Non-negative columns stay non-negative, and discrete columns are rounded to their
    values. Categorical, binary and one-hot columns are permuted. The steps after that feature space
    are refitted on each null sample.

    Parameters
    ----------
    estimator : estimator
        A clusterer, pipeline or fitted search. If it is not fitted, a clone is fitted on X.
    X : {array-like, dataframe} of shape (n_samples, n_features)
        The input of `estimator`. Its feature space must be dense, and not precomputed distances.
    scorer : GraphModularityScorer or None, default=None
        None is `GraphModularityScorer(calibrated=True)`. Plain modularity is high on unimodal data
        too, so its gap is small.
    n_copies : int, default=3
        Number of null samples. Each costs one fit and one graph.
    random_state : int, RandomState or None, default=0
        Seed of the null samples.

    Returns
    -------
    result : ModularityGap
        With `gap`, `score` and `copy_scores`. A gap near 0 means that the clusters in X are no
        better separated than those that the estimator finds in unimodal data.

    Examples
    --------
    >>> from sklearn.cluster import KMeans
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn_modularity import modularity_gap
    >>> X, _ = make_blobs(1000, centers=[[0, 0], [10, 0], [0, 10]], random_state=0)
    >>> modularity_gap(KMeans(3, random_state=0), X).gap > 0.25
    True
    """
    check_count("n_copies", n_copies)
    rng = np.random.default_rng(check_seed(random_state))
    scorer = check_scorer(scorer)
    model = resolve_estimator(estimator, "modularity_gap(estimator, X)")
    if is_frozen(model):
        raise ValueError(
            "modularity_gap refits the estimator on each null sample, so it cannot be frozen."
        )
    label_source = scorer.labels if is_fitted(model) else "refit"
    options = get_scorer_options(scorer)
    observed = resolve_estimator_input(model, X, scorer.space, label_source, options)
    matrix, metric = observed.inferred.features
    if sparse.issparse(matrix) or metric.name == "precomputed":
        actual = "precomputed distances" if metric.name == "precomputed" else "a sparse matrix"
        raise ValueError(
            f"modularity_gap needs dense features to draw null samples, got {actual}. Reduce the "
            "dimension first, for example with TruncatedSVD, and pass the result or a scorer with "
            "space=-1."
        )

    score = observed.compute_score()
    null_scores = tuple(_score_null_sample(observed, scorer, rng) for _ in range(n_copies))
    return ModularityGap(score - float(np.mean(null_scores)), score, null_scores)


def _score_null_sample(
    observed: ScoringInput, scorer: GraphModularityScorer, rng: np.random.Generator
) -> float:
    """Draw a null sample in the feature space of `observed`, refit the later steps and score."""
    metric = observed.inferred.features.metric
    sample = draw_null_sample(observed.inferred.remaining_input, metric, rng)
    steps = [clone(step) for step in observed.inferred.remaining_steps]
    model = steps[0] if len(steps) == 1 else make_pipeline(*steps)
    space = "auto" if scorer.space == "auto" else 0
    options = observed.options._replace(metric=metric)
    return resolve_estimator_input(model, sample, space, "refit", options).compute_score()
