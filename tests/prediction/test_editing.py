"""`merge_clusters` and `align_clusters`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_modularity import (
    GraphModularityScorer,
    InductiveClusterer,
    ModularityClustering,
    ModularitySearch,
    modularity_score,
)
from sklearn_modularity._prediction.label_mapping import map_probabilities

pytestmark = pytest.mark.filterwarnings("ignore:The (best )?score")

CENTERS = 12.0 * np.eye(6)
COUNTS = range(2, 8)
KMEANS_SEARCH = ModularitySearch(KMeans(n_init=3, random_state=0), {"n_clusters": COUNTS})
MODELS = [
    KMEANS_SEARCH,
    ModularitySearch(GaussianMixture(n_init=2, random_state=0), {"n_components": COUNTS}),
    ModularitySearch(AgglomerativeClustering(), {"n_clusters": COUNTS}),
    ModularitySearch(DBSCAN(), {"eps": [2.6]}),  # has noise
    ModularityClustering(),
]


def draw_rows(center_indices, seed, row_count=60):
    """Return shuffled rows around some of `CENTERS`, and the center index of each."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(center_indices, row_count))
    return CENTERS[y] + rng.normal(size=(len(y), 6)), y


def fit_on_centers(model, center_indices, seed):
    return clone(model).fit(draw_rows(center_indices, seed)[0])


def get_ids(model, center_indices):
    return model.predict(CENTERS[center_indices]).tolist()


def get_ids_with_status(model, status):
    return model.alignment_["cluster"][model.alignment_["status"] == status].tolist()


def assert_predicts_own_labels(model, X):
    loaded = pickle.loads(pickle.dumps(model))
    probabilities = loaded.predict_proba(X)
    assert np.array_equal(loaded.predict(X), model.labels_)
    assert np.array_equal(probabilities.argmax(axis=1), model.labels_ % probabilities.shape[1])
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


@pytest.mark.parametrize("model", MODELS)
@settings(max_examples=5)
@given(seed=st.integers(0, 99), merged_ids=st.sets(st.integers(0, 4), min_size=2))
def test_merge_clusters_changes_only_the_merged_ids(model, seed, merged_ids):
    X, _ = draw_rows(range(5), seed)
    X_new, _ = draw_rows(range(5), seed + 100)
    model = clone(model).fit(X)
    original_labels = model.labels_.copy()
    merged = model.merge_clusters(merged_ids)

    def merge_labels(labels):
        return np.where(np.isin(labels, list(merged_ids)), min(merged_ids), labels)

    assert np.array_equal(model.labels_, original_labels)
    assert np.array_equal(merged.labels_, merge_labels(original_labels))
    assert np.array_equal(merged.predict(X_new), merge_labels(model.predict(X_new)))
    np.testing.assert_allclose(
        merged.predict_proba(X_new)[:, min(merged_ids)],
        model.predict_proba(X_new)[:, list(merged_ids)].sum(axis=1),
    )
    assert_predicts_own_labels(merged, X)


@pytest.mark.parametrize("model", MODELS)
def test_merges_compose_and_select_or_fit_discards_them(model):
    X, _ = draw_rows(range(5), 0)
    model = clone(model).fit(X)
    merged = model.merge_clusters([3, 4]).merge_clusters([1, 3])
    assert np.array_equal(merged.predict(X), model.merge_clusters([1, 3, 4]).labels_)
    assert np.array_equal(merged.select(model.comparison_.best).predict(X), model.labels_)
    assert np.array_equal(merged.fit(X).predict(X), model.labels_)


@pytest.mark.parametrize("model", MODELS[:3])
def test_scorers_and_wrappers_see_the_merged_labels(model):
    X, _ = draw_rows(range(5), 0)
    merged = clone(model).fit(X).merge_clusters([0, 2])
    expected = modularity_score(X, merged.labels_)
    assert GraphModularityScorer(space=0)(merged, X) == pytest.approx(expected)
    assert np.array_equal(
        InductiveClusterer(FrozenEstimator(merged)).fit_predict(X), merged.labels_
    )


def test_search_score_and_fitted_label_source_see_the_merged_labels():
    X, _ = draw_rows(range(5), 0)
    merged = clone(KMEANS_SEARCH).fit(X).merge_clusters([0, 2])
    expected = modularity_score(X, merged.labels_, calibrated=True)
    assert merged.score(X) == expected < merged.best_score_
    assert GraphModularityScorer(labels="fitted", calibrated=True)(merged, X) == expected


@pytest.mark.parametrize(
    ("clusters", "error_type", "message"),
    [
        ([0, 7], ValueError, r"contains 7.*\[0, 2\]"),
        ([0, 1], ValueError, "contains 1"),
        ([0, -1], ValueError, "contains -1"),
        ([0, "2"], ValueError, "contains '2'"),
        ([[0, 2]], ValueError, r"contains \[0, 2\]"),
        ([2, 2], ValueError, r"at least 2 distinct ids, got \[2\]"),
        (2, TypeError, "list of cluster ids, got 2"),
    ],
)
def test_merge_clusters_error_names_the_value(clusters, error_type, message):
    model = fit_on_centers(KMEANS_SEARCH, range(3), 0).merge_clusters([0, 1])
    with pytest.raises(error_type, match=message):
        model.merge_clusters(clusters)


@pytest.mark.parametrize("model", MODELS)
@settings(max_examples=6)
@given(
    seed=st.integers(0, 99),
    old_centers=st.sets(st.integers(0, 5), min_size=3),
    new_centers=st.sets(st.integers(0, 5), min_size=3),
)
def test_align_clusters_keeps_the_ids_of_shared_clusters(model, seed, old_centers, new_centers):
    reference = fit_on_centers(model, sorted(old_centers), seed)
    X, _ = draw_rows(sorted(new_centers), seed + 100)
    model = clone(model).fit(X)
    aligned = model.align_clusters(reference)

    shared_centers = sorted(old_centers & new_centers)
    kept_ids = reference.predict(CENTERS)[shared_centers].tolist()
    assert aligned.predict(CENTERS)[shared_centers].tolist() == kept_ids
    new_ids = sorted(set(aligned.labels_) - set(kept_ids) - {-1})
    assert get_ids_with_status(aligned, "kept") == sorted(kept_ids)
    assert get_ids_with_status(aligned, "new") == new_ids
    assert get_ids_with_status(aligned, "gone") == sorted(set(reference.labels_) - {-1, *kept_ids})
    assert len(new_ids) == len(new_centers - old_centers)
    assert not set(new_ids) & set(reference.labels_)
    assert adjusted_rand_score(model.labels_, aligned.labels_) == 1
    assert np.array_equal(aligned.labels_ < 0, model.labels_ < 0)
    assert not hasattr(model, "alignment_")
    assert_predicts_own_labels(aligned, X)


@pytest.mark.parametrize("model", MODELS)
def test_align_clusters_never_reuses_the_id_of_a_vanished_cluster(model):
    first = fit_on_centers(model, [0, 1, 2], 0)
    *surviving_centers, vanished_center = np.argsort(get_ids(first, [0, 1, 2])).tolist()
    second = fit_on_centers(model, surviving_centers, 1).align_clusters(first)
    assert get_ids_with_status(second, "gone") == get_ids(first, [vanished_center]) == [2]
    second = pickle.loads(pickle.dumps(second))
    third = fit_on_centers(model, [*surviving_centers, 5], 2).align_clusters(second)
    assert get_ids(third, [*surviving_centers, 5]) == [0, 1, 3]


def test_align_clusters_does_not_give_a_split_cluster_id_to_a_mostly_new_cluster():
    rng = np.random.default_rng(0)
    X_old = rng.uniform([0, 0], [16, 1], (1500, 2))
    reference = ModularityClustering(n_clusters=1, preparation=None).fit(X_old)
    parts = [rng.normal([center, 0.5], 0.1, (40, 2)) for center in (1, 5, 9)]
    mostly_outside = rng.uniform([15, 0], [18, 1], (180, 2))
    model = ModularityClustering(n_clusters=4, preparation=None)
    labels = model.fit(np.vstack([*parts, mostly_outside])).align_clusters(reference).labels_
    assert 0 in labels[:120]
    assert 0 not in labels[120:]


def test_align_clusters_gives_a_split_cluster_id_to_its_larger_part():
    model = fit_on_centers(KMEANS_SEARCH, [0, 1, 2], 0)
    reference = model.merge_clusters(get_ids(model, [1, 2]))
    X, _ = draw_rows([0, 1, 2, 2], 1, row_count=400)
    model = ModularitySearch(KMeans(3, n_init=3, random_state=0), {}).fit(X)
    aligned = model.align_clusters(reference)
    assert get_ids(aligned, [0, 2, 1]) == [*get_ids(reference, [0, 2]), 3]

    table = pd.DataFrame(aligned.alignment_).set_index("cluster").loc[get_ids(aligned, [0, 2, 1])]
    assert table["status"].tolist() == ["kept", "kept", "new"]
    assert table["original_cluster"].tolist() == get_ids(model, [0, 2, 1])
    assert table["size"].tolist() == [400, 800, 400]
    assert table["reference_size"].tolist() == [60, 120, 0]
    assert table["overlap"].tolist() == pytest.approx([1, 1, 0], abs=0.05)
    assert not hasattr(aligned.merge_clusters([0, 3]), "alignment_")


@pytest.mark.parametrize("container", [pd.DataFrame, sparse.coo_matrix, np.ndarray.tolist])
@pytest.mark.parametrize("reference", [ModularityClustering(), InductiveClusterer(DBSCAN(3))])
def test_align_clusters_with_other_estimator_and_preprocessing(reference, container):
    reference = clone(reference).fit(container(draw_rows(range(4), 0)[0]))
    pipeline = make_pipeline(StandardScaler(with_mean=False), KMeans(4, n_init=5, random_state=0))
    X = container(draw_rows(range(4), 1)[0])
    aligned = ModularitySearch(pipeline, {}).fit(X).align_clusters(reference)
    assert np.mean(aligned.labels_ == reference.predict(X)) > 0.98


def test_align_clusters_when_either_model_has_only_noise():
    noise_model = fit_on_centers(ModularitySearch(DBSCAN(), {"eps": [0.01]}), range(3), 0)
    model = fit_on_centers(KMEANS_SEARCH, range(3), 1)
    assert get_ids_with_status(model.align_clusters(noise_model), "new") == [0, 1, 2]
    assert get_ids_with_status(noise_model.align_clusters(model), "gone") == [0, 1, 2]


def test_align_clusters_error_names_the_value():
    frame = pd.DataFrame(draw_rows(range(3), 0)[0], columns=list("abcdef"))
    model = clone(KMEANS_SEARCH).fit(frame)
    reference = clone(KMEANS_SEARCH).fit(frame.rename(columns={"f": "weight"}))
    with pytest.raises(ValueError, match=r"(?s)reference was fitted on other columns.*weight"):
        model.align_clusters(reference)
    with pytest.raises(ValueError, match=r"other columns.*6 features.*5 features"):
        clone(model).fit(frame.to_numpy()).align_clusters(clone(model).fit(frame.to_numpy()[:, :5]))
    with pytest.raises(TypeError, match=r"got KMeans\(\)"):
        model.align_clusters(KMeans())
    with pytest.raises(NotFittedError):
        model.align_clusters(KMEANS_SEARCH)


def test_map_probabilities_of_component_without_training_rows():
    probabilities = np.array([[0.2, 0.6, 0.2], [0, 1, 0]])
    mapping = {0: 2, 2: 0}
    without_noise = map_probabilities(probabilities, mapping, has_noise=False)
    np.testing.assert_allclose(without_noise, [[0.5, 0, 0.5], [0.5, 0, 0.5]])
    with_noise = map_probabilities(probabilities, mapping, has_noise=True)
    np.testing.assert_allclose(with_noise, [[0.2, 0, 0.2, 0.6], [0, 0, 0, 1]])
