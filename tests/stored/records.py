"""The layout of `objects_*.pkl`: each object in a pickle of its own, with its expected outputs.

A record holds Python expressions over `stored` (the object) and the named inputs, with the values
that they had in the release that wrote it. This module must not import the package.
"""

import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.cluster import DBSCAN
from sklearn.preprocessing import StandardScaler


def make_inputs():
    """Return the synthetic inputs by name. `RandomState` has a frozen stream."""
    rng = np.random.RandomState(0)
    y = np.arange(90) % 3
    centers = 6.0 * np.eye(3)
    X = rng.normal(size=(90, 3)) + centers[y]
    X_new = rng.normal(scale=2, size=(30, 3)) + centers[y[:30]]
    return {
        "X": X,
        "y": y,
        "X_new": X_new,
        "X_sparse": sparse.csr_array(np.where(X > 1, X, 0)),
        "frame": make_mixed_frame(X, y),
        "frame_new": make_mixed_frame(X_new, y[:30]),
    }


def make_mixed_frame(X, y):
    row_indices = np.arange(len(X))
    return pd.DataFrame(
        {
            "spend": np.where(row_indices % 11 == 5, np.nan, 100 * X[:, 0]),
            "visits": np.round(10 * X[:, 1]).astype(int),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(np.round(30 * X[:, 2]), "D"),
            "plan": np.where(row_indices % 13 == 7, None, np.array(["free", "pro", "team"])[y]),
            "region": pd.Categorical(np.array([10, 20, 20])[y]),
            "is_active": y == 1,
            "constant": 1.0,
        }
    )


def evaluate_expression(expression, stored):
    """Return the value of `expression` as built-in types and NumPy arrays."""
    namespace = make_inputs() | {
        "stored": stored,
        "clone": clone,
        "DBSCAN": DBSCAN,
        "StandardScaler": StandardScaler,
        "find_decimals": lambda text: re.findall(r"\d\.\d+", text),
    }
    value = eval(expression, namespace)
    if isinstance(value, pd.DataFrame):
        return value.to_dict("list")
    return value.toarray() if sparse.issparse(value) else value


def make_record(stored, *expressions):
    """Pickle `stored` as it is, and evaluate `expressions` on a copy."""
    payload = pickle.dumps(stored)
    outputs = {text: evaluate_expression(text, pickle.loads(payload)) for text in expressions}
    return {"payload": payload, "outputs": outputs}


def get_records_path(format_version):
    return Path(__file__).with_name(f"objects_{format_version}.pkl")


def write_records(format_version, records):
    get_records_path(format_version).write_bytes(pickle.dumps(records))


def read_records(format_version):
    return pickle.loads(get_records_path(format_version).read_bytes())
