"""`hierarchy_`, its plot, and how it follows edits."""

import pickle
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from sklearn_modularity import ModularityClustering, NeighborGraph, modularity_report

from ..oracles import make_gaussian_clusters

# Four groups of three clusters.
CENTERS = np.array(
    [[150 * (index // 3) + 12 * (index % 3), 12 * (index % 2)] for index in range(12)]
)
X, y = make_gaussian_clusters(600, 2, CENTERS)


def fit_model(X, **params):
    return ModularityClustering(preparation=None, **params).fit(X)


def assert_is_consistent(model):
    hierarchy = model.hierarchy_
    assert np.array_equal(hierarchy.labels[:, hierarchy.selected_level], model.labels_)
    assert model.n_clusters_ == hierarchy.n_clusters[hierarchy.selected_level]
    assert np.all(np.diff(hierarchy.n_clusters) > 0)
    for coarse, fine in pairwise(hierarchy.labels.T):
        assert len(set(zip(coarse, fine, strict=True))) == len(set(fine))


def test_levels_recover_groups_and_clusters():
    hierarchy = fit_model(X).hierarchy_
    levels = dict(zip(hierarchy.n_clusters, hierarchy.labels.T, strict=True))
    assert adjusted_rand_score(y // 3, levels[4]) == adjusted_rand_score(y, levels[12]) == 1
    assert f"labels_ is level {hierarchy.selected_level}" in repr(hierarchy)


def test_finer_level_does_not_split_a_unimodal_cluster():
    rows, _ = make_gaussian_clusters(
        [3000, 40, 40, 40], 2, 30 * np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    )
    assert fit_model(rows).hierarchy_.n_clusters[-1] == 4


def test_requested_count_keeps_the_best_partition_as_a_finer_level():
    hierarchy = fit_model(X, n_clusters=4).hierarchy_
    assert adjusted_rand_score(y, hierarchy.labels[:, -1]) == 1


def test_to_frame_agrees_with_the_labels_and_the_report():
    hierarchy = fit_model(X).hierarchy_
    table = hierarchy.to_frame()
    assert list(table) == ["level", "cluster", "parent", "size", "separation"]
    assert len(table) == sum(hierarchy.n_clusters)
    for row in table.itertuples():
        is_member = hierarchy.labels[:, row.level] == row.cluster
        assert row.size == is_member.sum()
        parents = hierarchy.labels[is_member, row.level - 1] if row.level else [-1]
        assert set(parents) == {row.parent}
        report = modularity_report(X, hierarchy.labels[:, row.level]).to_frame().set_index("label")
        assert row.separation == pytest.approx(report["separation"][row.cluster])


@settings(max_examples=30)
@given(st.integers(0, 10**6), st.sampled_from([None, 2, 4, 25]), st.data())
def test_edits_keep_other_ids_nesting_and_predictions(seed, n_clusters, data):
    rows, _ = make_gaussian_clusters(400, 3, 14, seed, center_box=(-20, 20), cluster_std=1.5)
    model = fit_model(rows, n_clusters=n_clusters)
    assert_is_consistent(model)
    for _ in range(3):
        ids, sizes = np.unique(model.labels_, return_counts=True)
        before = model.labels_.copy()
        if len(ids) > 1 and data.draw(st.booleans()):
            edited_ids = data.draw(st.permutations(ids.tolist()))[:2]
            edited = model.merge_clusters(edited_ids)
            assert edited.n_clusters_ == len(ids) - 1
        else:
            edited_ids = [data.draw(st.sampled_from(ids[sizes >= 5].tolist()))]
            part_count = data.draw(st.integers(2, 5))
            edited = model.split_cluster(edited_ids[0], part_count)
            assert edited.n_clusters_ == len(ids) - 1 + part_count
        is_edited = np.isin(before, edited_ids)
        assert np.array_equal(edited.labels_[~is_edited], before[~is_edited])
        assert not set(edited.labels_[is_edited]) & set(before[~is_edited])
        assert np.array_equal(model.labels_, before)
        model = pickle.loads(pickle.dumps(edited))
        assert_is_consistent(model)
        assert np.array_equal(model.predict(rows), edited.labels_)


@pytest.mark.parametrize("data", [X, NeighborGraph.from_features(X)], ids=["features", "graph"])
def test_split_without_a_count_undoes_a_merge(data):
    model = fit_model(data)
    split = model.merge_clusters([2, 5, 7]).split_cluster(2)
    assert adjusted_rand_score(model.labels_, split.labels_) == 1
    assert set(split.labels_) - set(model.labels_) == {12, 13}


def test_split_of_a_unimodal_cluster_gives_two_parts():
    model = fit_model(make_gaussian_clusters(1500, 20, 2)[0])
    assert model.split_cluster(1).n_clusters_ == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((12,), "cluster is 12, which is not a cluster id"),
        ((-1,), "cluster is -1"),
        ((0, 1), "n_clusters=1 must be >= 2"),
        ((0, 51), "n_clusters=51 must be <= 50"),
    ],
)
def test_invalid_split_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        fit_model(X).split_cluster(*arguments)


def test_select_rebuilds_the_hierarchy():
    model = pickle.loads(pickle.dumps(fit_model(X)))
    for key in model.comparison_.labels:
        assert_is_consistent(model.select(key))


def test_align_keeps_the_ids_of_the_coarser_levels():
    reference = fit_model(X)
    new_rows, new_y = make_gaussian_clusters(list(range(40, 100, 5)), 2, CENTERS, seed=1)
    aligned = fit_model(new_rows).align_clusters(reference)
    assert_is_consistent(aligned)
    for count in (4, 12):
        expected, actual = (
            dict(
                zip(
                    labels,
                    model.hierarchy_.labels[:, model.hierarchy_.n_clusters.index(count)],
                    strict=True,
                )
            )
            for model, labels in [(reference, y), (aligned, new_y)]
        )
        assert actual == expected


def test_plot_shows_ids_or_names_as_plain_text():
    hierarchy = fit_model(X).hierarchy_
    figure = hierarchy.plot({0: r"$\frac{a$", (0, 1): "<b>broad</b>", 99: "merged away"})
    figure.canvas.draw()
    texts = [text.get_text() for text in figure.axes[0].texts]
    assert len(texts) == sum(hierarchy.n_clusters)
    assert {r"$\frac{a$ (50)", "11 (50)"} <= set(texts)
    assert texts[1].startswith("<b>broad</b> (")
    assert "c (50)" in [text.get_text() for text in hierarchy.plot(list("abc")).axes[0].texts]
    with pytest.raises(ValueError, match="names has the id '0'"):
        hierarchy.plot({"0": "text id"})
