"""Center and scale points, so that a float32 copy keeps their differences."""

from typing import NamedTuple, Self

import numpy as np

from ..._utils.jit import compile_kernel
from ..._utils.threads import ThreadPool
from ..._utils.typing import Array
from .points import Points

MAX_MAGNITUDE = 1e15  # scaled values are clipped to this, so that squares fit in float32
_MIN_MAGNITUDE = 1e-18  # smaller values become 0, since subnormal products are slow
# These two bounds on the spread keep `scale ** -2` within float64.
_MAX_SPREAD = 1e100
_MIN_SPREAD_EXPONENT = -330
_SAMPLE_SIZE = 32
_CHUNK_SIZE = 4096


class AffineScaling(NamedTuple):
    """The transformation `(point - center) * scale`."""

    center: Array  # (n_features,) float64
    scale: float  # a power of two

    @classmethod
    def from_points(cls, points: Points) -> Self:
        """Estimate the center and the spread by the medians of a sample, which resist outliers."""
        sample = points.gather_rows(slice(None, None, len(points.rows) // _SAMPLE_SIZE + 1))
        middle = len(sample) // 2
        center = np.sort(sample, axis=0)[middle]
        with np.errstate(over="ignore"):
            deviations = np.abs(sample - center).max(axis=1)
        spread = min(np.sort(deviations)[middle], _MAX_SPREAD)
        exponent = max(int(np.frexp(spread)[1]), _MIN_SPREAD_EXPONENT)
        return cls(center, 2.0**-exponent)

    @property
    def squared_unit(self) -> float:
        """The factor that converts a scaled squared distance to the original units."""
        return self.scale**-2

    def transform(self, points: Points, pool: ThreadPool) -> Array:
        """Return the scaled points, of shape (n_points, n_features) and dtype float32."""
        X, rows, row_scales = points
        scaled = np.empty((len(rows), X.shape[1]), np.float32)

        def transform_chunk(start: int, stop: int) -> None:
            chunk = slice(start, stop)
            _scale_rows(X, rows[chunk], row_scales[chunk], self.center, self.scale, scaled[chunk])

        pool.run_chunks(transform_chunk, len(rows), _CHUNK_SIZE)
        return scaled


@compile_kernel
def _scale_rows(
    X: Array, rows: Array, row_scales: Array, center: Array, scale: float, out: Array
) -> None:
    for i in range(len(rows)):
        source = X[rows[i]]
        row_scale = row_scales[i]
        target = out[i]
        for column in range(len(center)):
            value = (source[column] * row_scale - center[column]) * scale
            value = MAX_MAGNITUDE if value > MAX_MAGNITUDE else value
            value = -MAX_MAGNITUDE if value < -MAX_MAGNITUDE else value
            target[column] = value if abs(value) > _MIN_MAGNITUDE else 0.0
