"""Approximate principal axes, by subspace iteration on a sample."""

import numpy as np

from ..._utils.typing import Array

_SAMPLE_SIZE = 512
_MAX_MAGNITUDE = 100  # limits the influence of outliers; typical scaled values are below 1
_ITERATION_COUNT = 2


def compute_principal_axes(scaled: Array, axis_count: int) -> Array:
    """Return orthonormal axes, of shape (n_features, axis_count) and dtype float32.

    `scaled` is the result of `AffineScaling.transform`. The projection increases no distance.
    """
    sample = scaled[:: len(scaled) // _SAMPLE_SIZE + 1]
    sample = np.clip(sample, -_MAX_MAGNITUDE, _MAX_MAGNITUDE).astype(np.float64)
    axes = sample[:: len(sample) // axis_count][:axis_count].T
    for _ in range(_ITERATION_COUNT):
        axes = np.linalg.qr(sample.T @ (sample @ axes)).Q
    return axes.astype(np.float32)
