"""Type aliases that all packages share."""

from typing import Any

from numpy.typing import NDArray

type Array = NDArray[Any]
# A 2-D ndarray or a CSR array. SciPy ships no annotations, so a union would not be checked.
type Matrix = Any
