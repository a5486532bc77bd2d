"""The validation of options."""

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler

from sklearn_modularity import (
    GraphModularityScorer,
    SameRowsSplit,
    modularity_score,
)

from ..oracles import compute_reference_score, make_gaussian_clusters

X, y = make_gaussian_clusters(120, 6, cluster_std=6)


@pytest.mark.parametrize(
    "options",
    [
        *({"k": k} for k in (0, 2.5, True, "15", None)),
        *({"resolution": value} for value in (-1, np.nan, np.inf, "1")),
        *({"space": space} for space in ("scaled", 1.0, StandardScaler, None)),
        {"metric": "euclidian"},
        {"metric": None},
        {"labels": "labels_"},
        {"algorithm": "fast"},
        {"n_jobs": 0},
        {"clip": "no"},
        {"random_state": "0"},
        {"metric_params": {"p": 3}},
        {"metric_params": {"p": 3}, "metric": "cosine"},
        {"resolution": 2, "calibrated": True},
    ],
)
def test_scorer_rejects_invalid_option(options):
    name = next(iter(options))
    with pytest.raises((ValueError, TypeError), match=name):
        GraphModularityScorer(**options)
    scorer = GraphModularityScorer()
    with pytest.raises((ValueError, TypeError), match=name):
        scorer.set_params(**options)
    assert scorer.get_params() == GraphModularityScorer().get_params()


@pytest.mark.parametrize("options", [{"n_splits": 0}, {"fraction": 0}, {"fraction": 80}])
def test_same_rows_split_rejects_invalid_option(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        SameRowsSplit(**options)


def test_scorer_misuse_error_shows_correct_call():
    with pytest.raises(TypeError, match=r"score_labels\(X, labels\)"):
        GraphModularityScorer()(y, X)
    with pytest.raises(TypeError, match="instance"):
        GraphModularityScorer()(KMeans, X)
    with pytest.raises(TypeError, match=r"scoring=GraphModularityScorer\(k=15\)"):
        GraphModularityScorer(KMeans(), X)


def test_modularity_score_warns_at_caller_if_k_is_too_large():
    rows, labels = make_gaussian_clusters(20, centers=2)
    with pytest.warns(UserWarning, match="k=15 is too large for n_samples=20") as caught:
        values = [modularity_score(rows, labels) for _ in range(3)]
    assert {warning.filename for warning in caught} == {__file__}
    assert values == pytest.approx([compute_reference_score(rows, labels)] * 3)
