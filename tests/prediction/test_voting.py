"""The number of votes, and `NeighborClassifier` against a brute-force oracle."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.cluster import AgglomerativeClustering

from sklearn_modularity import InductiveClusterer, ModularitySearch
from sklearn_modularity._prediction.neighbor_predictor import PredictionOptions

pytestmark = pytest.mark.filterwarnings("ignore:The (best )?score")


@pytest.mark.parametrize(("small_size", "vote_count"), [(1, 3), (3, 5), (6, 11), (30, 15)])
def test_vote_count_lets_smallest_cluster_have_majority(small_size, vote_count):
    rng = np.random.default_rng(0)
    X = np.r_[rng.normal(size=(100, 2)), rng.normal(30, 0.1, size=(small_size, 2))]
    search = ModularitySearch(AgglomerativeClustering(2), {}).fit(X)
    small_fraction = search.predict_proba([[31, 31]])[0, search.labels_[-1]]
    assert small_fraction == pytest.approx(min(small_size / vote_count, 1))


@settings(max_examples=20)
@given(st.integers(0, 1000), st.integers(1, 20), st.integers(1, 3))
def test_predictor_for_other_labels_matches_brute_force(seed, k, max_duplicates):
    rng = np.random.default_rng(seed)
    X_distinct, X_new = rng.normal(size=(2, 30, 3))
    row_indices = np.arange(30).repeat(rng.integers(1, max_duplicates + 1, size=30))
    X = X_distinct[row_indices]
    labels = rng.choice([-1, 0, 3, 7], size=30)[row_indices]  # ids need not be consecutive
    predictor = InductiveClusterer(AgglomerativeClustering()).fit(X)._predictor
    index = predictor.training_set.get_index(None)
    relabeled = replace(predictor, labels=labels)

    neighbor_labels = labels[cdist(X_new, X).argsort(axis=1)[:, :k]]
    expected = [np.bincount(row + 1).argmax() - 1 for row in neighbor_labels]
    assert relabeled.predict(X_new, PredictionOptions(k=k)).tolist() == expected
    assert np.array_equal(relabeled.predict(X, PredictionOptions(k=k)), labels)
    assert relabeled.training_set.get_index(None) is index
