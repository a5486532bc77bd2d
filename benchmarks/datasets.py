"""Loaders of labeled datasets. The reference label -1 marks noise."""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.preprocessing import scale

MAX_SUITE_ROWS = 4000
NOISE_LABELS = ["-1", "-1.0", "nan", ""]


def load_npz_datasets(directory):
    """Yield (name, X, y) for each NAME.npz in `directory`, which must hold the arrays X and y."""
    for path in sorted(directory.glob("*.npz")):
        with np.load(path) as arrays:
            if not {"X", "y"} <= set(arrays):
                raise SystemExit(f"{path} must hold the arrays X and y, but has {list(arrays)}.")
            X = arrays["X"]
            y = arrays["y"].ravel()
        if X.ndim != 2 or len(X) != len(y):
            raise SystemExit(
                f"{path} must hold a 2-D X and one label per row, but X has shape {X.shape} and "
                f"y has shape {y.shape}."
            )
        _, codes = np.unique(y, return_inverse=True)
        is_noise = np.isin(y.astype(str), NOISE_LABELS)
        yield path.stem, X.astype(np.result_type(X, np.float32)), np.where(is_noise, -1, codes)


def load_suite_datasets(directory):
    """Yield (name, X, y) for a directory in the layout of clustering-data-v1, and then digits."""
    paths = sorted(directory.glob("*/*.data.gz"))
    for path in paths:
        battery = path.parent.name
        name = f"{battery}/{path.name.removesuffix('.data.gz')}"
        X = np.loadtxt(path, ndmin=2)
        if battery == "uci":
            X = scale(X)
        y = np.loadtxt(directory / f"{name}.labels0.gz", dtype=int) - 1
        permutation = np.random.default_rng(0).permutation(len(X))
        sample_indices = np.sort(permutation[:MAX_SUITE_ROWS])
        yield name, X[sample_indices], y[sample_indices]
    if paths:
        yield "sklearn/digits", *load_digits(return_X_y=True)


def get_dataset_kind(name):
    """Return the part of a dataset's name before the first hyphen."""
    return name.partition("-")[0]
