"""`compare_labels` and its result."""

import pickle
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy
from sklearn.cluster import KMeans

from sklearn_modularity import NeighborGraph, compare_labels, modularity_score

from ..oracles import compute_reference_score, make_gaussian_clusters

CENTERS = [[100 * (i // 3) + 9 * (i % 3), 9 * (i % 2)] for i in range(12)]
X, FINE = make_gaussian_clusters(600, 2, CENTERS)
RANDOM = np.random.default_rng(0).integers(6, size=600)
CANDIDATES = {
    "coarse": FINE // 3,
    "random": RANDOM,
    "fine": FINE,
    "nearly fine": np.where(FINE == 0, 1, FINE),
    "noisy": np.where(RANDOM, FINE, -1),
}


@pytest.mark.parametrize("container", [dict, pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("rows", [X, NeighborGraph.from_features(X)], ids=["features", "graph"])
def test_ranking_and_levels(rows, container):
    result = pickle.loads(pickle.dumps(compare_labels(rows, container(CANDIDATES))))
    assert (result.best, result.levels) == ("fine", ["fine", "coarse"])
    assert np.array_equal(result.labels["coarse"], FINE // 3)
    table = result.to_frame()
    assert table["rank"].tolist() == [1, 2, 3, 4, 5]
    for key, labels in CANDIDATES.items():
        calibrated = modularity_score(X, labels, calibrated=True)
        expected = calibrated, compute_reference_score(X, labels), len(set(labels) - {-1})
        assert table.loc[key].tolist()[:4] == pytest.approx([*expected, np.mean(labels < 0)])


@given(st.lists(st.integers(1, 40), min_size=1, max_size=6))
def test_each_candidate_is_dominated_by_a_level_of_similar_granularity(counts):
    candidates = {c: KMeans(c, n_init=1, max_iter=3, random_state=0).fit_predict(X) for c in counts}
    result = compare_labels(X, candidates)
    scores = result.to_frame()["score"]
    sizes = {key: entropy(np.bincount(labels)) for key, labels in candidates.items()}
    for key in candidates:
        similar_levels = [
            level for level in result.levels if abs(sizes[level] - sizes[key]) < np.log(1.5)
        ]
        if key in result.levels:
            assert similar_levels == [key]
        else:
            assert scores[key] < 0.1 or scores[similar_levels].max() >= scores[key]


def test_options_and_ties():
    result = compare_labels(X, {2: FINE, 1: FINE}, k=5, metric="l1", calibrated=False)
    assert (result.best, result.to_frame()["rank"].tolist()) == (2, [1, 1])
    assert result.to_frame()["score"][1] == modularity_score(X, FINE, k=5, metric="l1")


@pytest.mark.parametrize(
    ("rows", "candidates", "options", "message"),
    [
        (X, {}, {}, "no candidates"),
        (X, [FINE], {}, "mapping or frame"),
        (X, {"short": FINE[1:]}, {}, "'short'.*599 labels"),
        (X, CANDIDATES, {"kk": 3}, "'kk' is not an option"),
        (NeighborGraph.from_features(X), CANDIDATES, {"k": 3}, "'k'"),
    ],
)
def test_invalid_input_is_refused(rows, candidates, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        compare_labels(rows, candidates, **options)


def test_keys_are_escaped():
    keys = ["<b>x</b>", r"$\frac{a$"]
    result = compare_labels(X, dict(zip(keys, [FINE, FINE // 3], strict=True)))
    page = ElementTree.fromstring(result._repr_html_())
    assert ["".join(row[0].itertext()) for row in page.iter("tr")] == ["key", *keys]
    assert "\x1b" not in str(compare_labels(X, {"\x1b[2J": FINE}))
    figure = result.plot()
    figure.canvas.draw()
    assert [text.get_text() for text in figure.axes[0].get_legend().get_texts()] == [
        f"12 clusters: {keys[0]}",
        f"4 clusters: {keys[1]}",
    ]


def test_plot_ribbons_connect_the_levels():
    scores, splits = compare_labels(X, CANDIDATES).plot().axes
    assert sorted(scores.collections[0].get_offsets()[:, 0]) == [4, 6, 11, 12, 12]
    coarse, fine, ribbons = (collection.get_paths() for collection in splits.collections)
    assert [path.get_extents().height for path in coarse] == pytest.approx([150] * 4)
    assert [path.vertices[31, 1] - path.vertices[0, 1] for path in ribbons] == pytest.approx(
        [50] * 12
    )
    ends = sorted(path.vertices[15, 1] for path in ribbons)
    assert ends == pytest.approx([path.vertices[0, 1] for path in fine])


@pytest.mark.parametrize("label", [0, -1])
def test_only_candidate_is_one_cluster_or_noise(label):
    result = compare_labels(X, {"only": np.full(600, label)})
    assert result.levels == ["only"]
    assert ("One cluster wins" if label == 0 else "Not significant") in str(result)
    assert len(result.plot().axes) == 2
