"""The pickles of formats 1 and 2, each loaded as one file."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot
from sklearn.base import clone
from sklearn.cluster import DBSCAN
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler

from sklearn_modularity import NeighborGraph

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def load_objects(format_version, is_repickled):
    objects = pickle.loads(
        (Path(__file__).parents[1] / "stored" / f"format_{format_version}.pkl").read_bytes()
    )
    return pickle.loads(pickle.dumps(objects)) if is_repickled else objects


@pytest.fixture(params=[False, True], ids=["as stored", "pickled again"])
def format_1_objects(request):
    return load_objects(1, request.param)


@pytest.fixture(params=[False, True], ids=["as stored", "pickled again"])
def format_2_objects(request):
    yield load_objects(2, request.param)
    pyplot.close("all")


def test_format_1_scorers_and_split(format_1_objects):
    X, y = format_1_objects["data"]
    (scorer, expected_score), (split, subsets) = (
        format_1_objects["scorer"],
        format_1_objects["split"],
    )
    assert scorer(DBSCAN(1.2).fit(X), X) == clone(scorer)(DBSCAN(1.2).fit(X), X) == expected_score
    assert [rows.tolist() for rows, _ in split.split(X)] == subsets
    assert GridSearchCV(DBSCAN(), {"eps": [1, 2]}, scoring=scorer, cv=split).fit(X).best_score_ > 0
    scorer, expected_score = format_1_objects["embedding_scorer"]
    assert scorer.set_params(n_jobs=1)(StandardScaler(), X, y) == expected_score


def test_format_1_inductive_clusterer(format_1_objects):
    model, labels = format_1_objects["inductive"]
    assert np.array_equal(model.predict(format_1_objects["data"][0] + 0.3), labels)


def test_format_1_graph(format_1_objects):
    (graph, expected_score, A), y = format_1_objects["graph"], format_1_objects["data"][1]
    assert graph.modularity(y) == graph.report(y).plain_q == expected_score
    assert np.array_equal(graph.to_sparse().toarray(), A)
    assert repr(graph) == f"NeighborGraph(n_samples=60, n_edges={A.sum() // 2}, exact=True)"
    assert graph.modularity(y, calibrated=True) > 0.5


def test_format_1_report_display_and_gap(format_1_objects):
    report, table = format_1_objects["report"]
    assert report.to_frame()[list(table)].to_dict("list") == table
    assert f"{report.plain_q:.3f}" in str(report)
    assert report.leans_to.tolist() == [None] * 60
    assert len(format_1_objects["display"].plot().bars_) == 2
    pyplot.close("all")
    assert format_1_objects["gap"].gap == format_1_objects["gap"].score - np.mean(
        format_1_objects["gap"].copy_scores
    )


def test_format_2_scorers_and_inductive_clusterer(format_2_objects):
    test_format_1_scorers_and_split(format_2_objects)
    test_format_1_inductive_clusterer(format_2_objects)


def test_format_2_graphs_and_report(format_2_objects):
    y = format_2_objects["data"][1]
    for graph, expected_score, A in format_2_objects["graphs"].values():
        assert graph.modularity(y) == graph.report(y).plain_q == expected_score
        assert np.array_equal(graph.to_sparse().toarray(), A)
        assert graph.modularity(y, calibrated=True) > 0.45
    report, table = format_2_objects["report"]
    assert report.to_frame().to_dict("list") == table
    assert len(format_2_objects["display"].plot().bars_) == 2
    assert format_2_objects["gap"].gap == format_2_objects["gap"].score - np.mean(
        format_2_objects["gap"].copy_scores
    )


def test_format_2_searches_predict_print_and_plot(format_2_objects):
    X, (search, labels, table) = format_2_objects["data"][0], format_2_objects["search"]
    assert np.array_equal(search.predict(X + 0.3), labels)
    for comparison, columns in [(search.comparison_, table), format_2_objects["comparison"]]:
        np.testing.assert_equal(comparison.to_frame()[list(columns)].to_dict("list"), columns)
        assert "Levels" in str(comparison)
        assert len(comparison.plot().axes) == 2
    for search in (format_2_objects["search"][0], format_2_objects["search without predict"]):
        assert "ModularitySearch" in repr(search)
        assert np.array_equal(clone(search).fit(X).labels_, search.labels_)


def test_pickles_name_no_private_module(format_2_objects):
    X, y = format_2_objects["data"]
    format_2_objects["new"] = [
        clone(format_2_objects[name][0]).fit(X) for name in ("search", "inductive")
    ]
    format_2_objects["new"] += [
        NeighborGraph.from_features(X).report(y),
        NeighborGraph.from_features(X),
    ]
    for model in format_2_objects["new"][:2]:
        model.predict(X)
    assert b"sklearn_modularity._" not in pickle.dumps(format_2_objects)
