"""Statements about one feature of one cluster, and the interface of their two sources."""

from collections.abc import Hashable, Iterator
from typing import Any, Literal, NamedTuple, Protocol

from .._utils.typing import Array

STRENGTH_DECIMALS = 9  # strengths that agree to this precision are tied


class Condition(NamedTuple):
    """`low <= X[:, column] <= high`, or a missing value if both bounds are NaN.

    For sparse input the bounds are unused, and the condition is a non-zero value.
    """

    column: int
    low: float = 0.0
    high: float = 0.0


class Statement(NamedTuple):
    """How a feature differs between a cluster and its reference rows.

    The reference rows are all other rows, or those of one other cluster.

    Attributes
    ----------
    feature : hashable
        The name of the column.
    condition : Condition
        The condition that best distinguishes the cluster.
    fraction_difference : float
        The fraction of the cluster's rows that meet `condition`, minus that of the reference rows.
    statistic : {"mean", "median", "fraction"}
        What `value` and `reference_value` are.
    value, reference_value : float, datetime or timedelta
        The statistic of the cluster, and of the reference rows.
    level : object
        The category or categories that `condition` selects, "missing", or None.
    cluster_text : str
        Such as "plan is pro for 96%".
    reference_text : str
        Such as "3%". Empty if there are no reference rows.
    shows_mean : bool
        Whether the texts hold means, which they do not name.
    """

    feature: Hashable
    condition: Condition
    fraction_difference: float
    statistic: Literal["mean", "median", "fraction"]
    value: Any
    reference_value: Any
    level: Any
    cluster_text: str
    reference_text: str
    shows_mean: bool = False

    @property
    def strength(self) -> float:
        return abs(self.fraction_difference)

    def format_text(self, reference_name: str = "others") -> str:
        if not self.reference_text:
            return self.cluster_text
        return f"{self.cluster_text}, {reference_name} {self.reference_text}"


class StatementTable(Protocol):
    """The statements about each cluster. It holds no rows, and formats text on demand."""

    def iterate_statements(self, cluster: int) -> Iterator[Statement]:
        """Yield the statements about a cluster, strongest first."""


class ClusteredFeatures(Protocol):
    """The features of rows whose clusters are numbered from 0, by descending size."""

    @property
    def statements(self) -> StatementTable:
        """The comparison of each cluster with all other rows."""

    @property
    def deviations(self) -> Array:
        """How atypical each row is of its cluster, of shape (n_samples,), in cluster order."""

    def compute_fractions(self, condition: Condition, cluster_count: int) -> Array:
        """Return the fraction of rows that meet `condition` in each of the first clusters."""

    def compare_pair(self, cluster: int, reference_cluster: int) -> Statement:
        """Return the strongest statement about `cluster`, with another cluster as the reference."""
