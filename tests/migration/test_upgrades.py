"""Each stored object of each format loads in a new process, and gives its recorded outputs."""

import pickle
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot
import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

import sklearn_modularity
from sklearn_modularity._migration.format_3 import upgrade_clusterer

from ..stored.records import evaluate_expression, make_inputs, read_records

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.InconsistentVersionWarning", "ignore:.* fits failed"
)

RECORDS = {
    f"format_{version}-{name}": record
    for version in (1, 2, 3)
    for name, record in read_records(version).items()
}

# `select` fits another candidate, with the current encoder or reference scaler.
# Its labels are the same.
REFITTED_OUTPUTS = {
    (f"format_3-{name}", f"stored.select(0).{method}({X_name})")
    for name, X_name in [("search_encoder", "frame_new"), ("search_scalers", "X_new")]
    for method in ("predict_proba", "score_samples")
}

# Forks once for each payload, and so unpickles each in a process that has not imported the package.
# Importing the dependencies beforehand and caching the bytecode only save time.
LOAD_SCRIPT = """
import os, pickle, sys, traceback
import narwhals.stable.v2, numba, pandas, scipy.cluster.hierarchy, scipy.stats
import sklearn.cluster, sklearn.compose, sklearn.frozen, sklearn.impute, sklearn.model_selection

sys.dont_write_bytecode = False
sys.pycache_prefix = sys.argv[1]
for name, payload in pickle.load(sys.stdin.buffer).items():
    assert "sklearn_modularity" not in sys.modules
    if os.fork() == 0:
        try:
            pickle.loads(payload)
            print(name, flush=True)
        except BaseException:
            traceback.print_exc()
        os._exit(0)
    os.wait()
"""


def assert_equal_output(actual, expected):
    if isinstance(expected, dict):
        assert list(actual) == list(expected)
        for key in expected:
            assert_equal_output(actual[key], expected[key])
    elif np.asarray(expected).dtype.kind == "f":
        np.testing.assert_allclose(actual, expected, rtol=1e-6, atol=1e-9)
    else:
        np.testing.assert_equal(actual, expected)


def load_record(name):
    return pickle.loads(RECORDS[name]["payload"])


@pytest.mark.skipif(sys.platform == "win32", reason="requires os.fork")
def test_each_object_loads_in_new_process(tmp_path):
    payloads = {name: record["payload"] for name, record in RECORDS.items()}
    process = subprocess.run(
        [sys.executable, "-W", "ignore", "-c", LOAD_SCRIPT, tmp_path],
        input=pickle.dumps(payloads),
        capture_output=True,
        cwd=Path(sklearn_modularity.__file__).parents[1],
        check=True,
    )
    assert process.stdout.decode().split() == list(RECORDS), process.stderr.decode()


@pytest.mark.parametrize("is_repickled", [False, True], ids=["stored", "repickled"])
@pytest.mark.parametrize("name", RECORDS)
def test_loaded_object_gives_recorded_outputs(name, is_repickled):
    stored = load_record(name)
    if is_repickled:
        payload = pickle.dumps(stored)
        assert b"sklearn_modularity._" not in payload
        stored = pickle.loads(payload)
    for expression, expected in RECORDS[name]["outputs"].items():
        if (name, expression) in REFITTED_OUTPUTS:
            continue
        if not (is_repickled and ".plot()" in expression):  # plots are slow
            assert_equal_output(evaluate_expression(expression, stored), expected)
    matplotlib.pyplot.close("all")


def test_format_3_has_every_public_class():
    stored_classes = {type(load_record(name)) for name in RECORDS if name.startswith("format_3")}
    public_objects = [getattr(sklearn_modularity, name) for name in sklearn_modularity.__all__]
    public_classes = {value for value in public_objects if isinstance(value, type)}
    assert stored_classes == public_classes - {sklearn_modularity.ClusterHierarchy}  # from format 4


def test_format_3_search_converts_text_input():
    search = load_record("format_3-search_branches")
    frame = make_inputs()["frame_new"]
    text_frame = frame.assign(visits=frame["visits"].astype(str), spend=frame["spend"].map(repr))
    text_frame.loc[pd.isna(frame["spend"]), "spend"] = "?"
    assert np.array_equal(search.predict(text_frame), search.predict(frame))


def test_format_3_outlier_scores_with_duplicates_are_discarded():
    X = np.arange(4.0)[:, None]
    space = {"steps": [], "table": (X, range(1), {}, {}), "metric": {"name": "euclidean"}}
    for scores, is_kept in [([1.0, 2.0, 3.0, 4.0], True), ([1.0, 1.0, 3.0, 4.0], False)]:
        stored_space = space | {"strangeness": (np.ones(4), np.array(scores))}
        state = upgrade_clusterer({"labels_": np.zeros(4, int), "_space": stored_space})
        assert (state["_predictor"].training_set.outlier_reference is not None) == is_kept


@pytest.mark.parametrize("name", ["format_2-search_ward", "format_3-clusterer_graph"])
def test_model_without_training_rows_explains_why_it_cannot_predict(name):
    with pytest.raises(NotFittedError, match="no training rows"):
        load_record(name).predict(make_inputs()["X"][:, :2])
