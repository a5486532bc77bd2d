"""Constraints in a comparison and in a search."""

import numpy as np
import pytest
from sklearn.cluster import AgglomerativeClustering
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_modularity import (
    ModularitySearch,
    compare_labels,
)

from ..oracles import make_gaussian_clusters

pytestmark = pytest.mark.filterwarnings("ignore:The (best )?score")
X_ALL, Y_ALL = make_gaussian_clusters(900, 3, 4, seed=1, cluster_std=1.8)
X, y, X_NEW = X_ALL[:600], Y_ALL[:600], X_ALL[600:]
WARD = make_pipeline(StandardScaler(), PCA(2), AgglomerativeClustering())
WARD_GRID = {"agglomerativeclustering__n_clusters": range(2, 8)}
CANDIDATES = {
    "four": y,
    "two": y // 2,
    "tiny": np.r_[[4] * 5, y[5:]],
    "noisy": np.where(np.arange(600) % 5, y, -1),
}


@pytest.mark.parametrize(
    ("constraints", "feasible_keys"),
    [
        ({"max_clusters": 3}, {"two"}),
        ({"min_clusters": 5}, {"tiny"}),
        ({"min_cluster_size": 6, "max_noise": 0.1}, {"four", "two"}),
        (
            {"min_cluster_size": 0.01, "max_noise": 0.2, "min_clusters": None},
            {"four", "two", "noisy"},
        ),
    ],
)
def test_compare_labels_selects_best_feasible_candidate(constraints, feasible_keys):
    comparison = compare_labels(X, CANDIDATES, constraints=constraints)
    table = comparison.to_frame()
    assert set(table.index[table["reason"].isna()]) == feasible_keys >= set(comparison.levels)
    assert comparison.best == table["score"][list(feasible_keys)].idxmax()
    assert table["reason"].dropna().iloc[0] in str(comparison)
    for key, labels in CANDIDATES.items():
        assert table["agreement"][key] == adjusted_rand_score(CANDIDATES[comparison.best], labels)


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ({"min_clusters": 9}, "nearest, n_clusters=7, has 7 clusters, but min_clusters is 9"),
        ({"min_clusters": 5, "max_clusters": 4}, "must be <= max_clusters=4"),
        ({"max_cluster": 4}, "not a constraint"),
        ({"min_cluster_size": 20.0}, "as a fraction"),
    ],
)
def test_search_rejects_invalid_or_infeasible_constraints(constraints, message):
    with pytest.raises(ValueError, match=message):
        ModularitySearch(WARD, WARD_GRID, constraints=constraints).fit(X)
