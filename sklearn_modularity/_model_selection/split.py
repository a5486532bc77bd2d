"""A cross-validator whose test set equals its training set."""

from collections.abc import Iterator
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator

from .._data.options import Seed, check_count, check_number, check_seed
from .._data.tables import count_rows
from .._utils.persistence import VersionedMixin
from .._utils.typing import Array


class SameRowsSplit(VersionedMixin, BaseCrossValidator):
    """Cross-validator whose training and test rows are the same.

    Without labels there is nothing to hold out, and a clusterer that is refitted on a small
    test fold solves a different problem than one fitted on all rows.

    Parameters
    ----------
    n_splits : int, default=1
        Number of subsets. A search reports the mean score over them.
    fraction : float, default=1.0
        Fraction of the rows in each subset, drawn without replacement.
    random_state : int, RandomState or None, default=0
        Seed of the draws. Every candidate gets the same subsets.

    Examples
    --------
    >>> from sklearn_modularity import SameRowsSplit
    >>> [(train.tolist(), test.tolist()) for train, test in SameRowsSplit().split([[5], [7]])]
    [([0, 1], [0, 1])]
    """

    def __init__(self, n_splits: int = 1, *, fraction: float = 1.0, random_state: Seed = 0) -> None:
        check_count("n_splits", n_splits)
        check_number("fraction", fraction, Real, min_val=0, max_val=1, include_boundaries="right")
        self.n_splits = n_splits
        self.fraction = fraction
        self.random_state = random_state
        # With random_state=None the entropy is drawn here, so all calls of `split` agree.
        self._seed = np.random.SeedSequence(check_seed(random_state))

    def split(
        self, X: ArrayLike, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Iterator[tuple[Array, Array]]:
        """Generate the row indices of each subset.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows. Only their number is used.
        y : array-like or None, default=None
            Ignored.
        groups : array-like or None, default=None
            Ignored.

        Yields
        ------
        train : ndarray of shape (subset_size,)
            The sorted row indices of the subset.
        test : ndarray of shape (subset_size,)
            A copy of `train`.
        """
        row_count = count_rows(X)
        subset_size = max(1, round(self.fraction * row_count))
        rng = np.random.default_rng(self._seed)
        for _ in range(self.n_splits):
            row_indices = np.sort(rng.permutation(row_count)[:subset_size])
            yield row_indices, row_indices.copy()

    def get_n_splits(
        self,
        X: ArrayLike | None = None,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> int:
        """Return the number of subsets.

        Parameters
        ----------
        X : array-like or None, default=None
            Ignored.
        y : array-like or None, default=None
            Ignored.
        groups : array-like or None, default=None
            Ignored.

        Returns
        -------
        n_splits : int
            The number of pairs that `split` yields.
        """
        return self.n_splits
