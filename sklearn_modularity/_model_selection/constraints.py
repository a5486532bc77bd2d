"""Requirements that a candidate must meet, whatever its score."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from math import ceil
from numbers import Integral, Real
from typing import NamedTuple

from sklearn.utils import check_scalar

from .._data.options import check_count, check_number

type ConstraintsLike = Mapping[str, float | None]

_SIZE_DECIMALS = 6  # keeps 0.07 * 100 from being rounded up to 8 rows


@dataclass(frozen=True)
class Constraints:
    """Validated constraints. None means unconstrained, and `min_cluster_size` is in rows."""

    min_clusters: int | None = None
    max_clusters: int | None = None
    min_cluster_size: int | None = None
    max_noise: float | None = None


class Violation(NamedTuple):
    """A constraint that is not met, and the fraction by which it is missed."""

    message: str
    amount: float


def check_constraints(
    constraints: ConstraintsLike | None, row_count: int, n_clusters: int | None = None
) -> Constraints:
    """Validate `constraints`. An exact count `n_clusters` becomes both bounds."""
    given = check_scalar({} if constraints is None else constraints, "constraints", Mapping)
    values = {name: value for name, value in given.items() if value is not None}
    names = [field.name for field in fields(Constraints)]
    for name, value in values.items():
        if name not in names:
            raise ValueError(f"{name!r} is not a constraint. Choose from {', '.join(names)}.")
        if name == "max_noise":
            check_number(name, value, Real, min_val=0, max_val=1)
        elif name == "min_cluster_size" and not isinstance(value, Integral):
            check_number(f"{name} as a fraction", value, Real, min_val=0, max_val=1)
            values[name] = ceil(round(value * row_count, _SIZE_DECIMALS))
        else:
            values[name] = check_count(name, value)
    checked = Constraints(**values)
    if checked.max_clusters and (checked.min_clusters or 1) > checked.max_clusters:
        raise ValueError(
            f"min_clusters={checked.min_clusters} must be <= max_clusters={checked.max_clusters}."
        )
    if n_clusters is None:
        return checked
    n_clusters = check_count("n_clusters", n_clusters)
    if not (checked.min_clusters or 1) <= n_clusters <= (checked.max_clusters or n_clusters):
        raise ValueError(f"n_clusters={n_clusters} contradicts constraints={constraints!r}.")
    return replace(checked, min_clusters=n_clusters, max_clusters=n_clusters)


def find_violations(
    constraints: Constraints, cluster_count: int, smallest_size: int, noise_fraction: float
) -> list[Violation]:
    violations = []
    min_clusters = constraints.min_clusters
    if min_clusters is not None and cluster_count < min_clusters:
        message = f"{cluster_count} clusters, but min_clusters is {min_clusters}"
        violations.append(Violation(message, 1 - cluster_count / min_clusters))
    max_clusters = constraints.max_clusters
    if max_clusters is not None and cluster_count > max_clusters:
        message = f"{cluster_count} clusters, but max_clusters is {max_clusters}"
        violations.append(Violation(message, 1 - max_clusters / cluster_count))
    min_size = constraints.min_cluster_size
    if min_size is not None and smallest_size < min_size:
        message = f"a cluster of {smallest_size} rows, but min_cluster_size is {min_size}"
        violations.append(Violation(message, 1 - smallest_size / min_size))
    max_noise = constraints.max_noise
    if max_noise is not None and noise_fraction > max_noise:
        message = f"{noise_fraction:.1%} noise, but max_noise is {max_noise:.1%}"
        violations.append(Violation(message, noise_fraction - max_noise))
    return violations
