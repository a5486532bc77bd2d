"""The options that all interfaces share, and the validation of scalar parameters."""

from copy import deepcopy
from dataclasses import dataclass
from math import inf
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_scalar

from .metric import Metric, check_metric_or_auto

type Seed = int | np.random.RandomState | None

MAX_NEIGHBOR_PAIRS = 500_000_000
_BYTES_PER_PAIR = 20
_GRAPH_OPTION_NAMES = {"k", "algorithm", "random_state", "n_jobs"}
_SCORE_OPTION_NAMES = {"resolution", "calibrated", "clip"}


@dataclass
class GraphOptions:
    """The options for building the graph. `modularity_score` documents the public fields."""

    k: int = 15
    algorithm: str = "auto"
    random_state: Any = 0  # a Seed, which becomes an int or None
    n_jobs: int | None = None
    min_recall: float = 0.997  # of an approximate search; not an option for users

    def __post_init__(self) -> None:
        self.k = check_count("k", self.k)
        check_choice("algorithm", self.algorithm, ("auto", "exact", "approximate"))
        self.random_state = check_seed(self.random_state)
        if self.n_jobs is not None and check_number("n_jobs", self.n_jobs, Integral) == 0:
            raise ValueError("n_jobs=0 must be None or a non-zero integer.")


@dataclass
class ScoreOptions:
    """The options for scoring labels on a graph. `modularity_score` documents the fields."""

    resolution: float = 1.0
    calibrated: bool = False
    clip: bool = True

    def __post_init__(self) -> None:
        check_number(
            "resolution", self.resolution, Real, min_val=0, max_val=inf, include_boundaries="left"
        )
        check_scalar(self.calibrated, "calibrated", (bool, np.bool_))
        check_scalar(self.clip, "clip", (bool, np.bool_))
        if self.calibrated and self.resolution != 1:
            raise ValueError(
                f"resolution={self.resolution!r} requires calibrated=False: the calibrated score "
                "has no resolution."
            )


class Options(NamedTuple):
    """The options that do not depend on an estimator. A `metric` of None is automatic."""

    metric: Metric | None
    graph: GraphOptions
    score: ScoreOptions


def check_options(metric: Any = "euclidean", metric_params: Any = None, **options: Any) -> Options:
    """Validate the keyword arguments of `modularity_score`."""
    unknown_names = options.keys() - _GRAPH_OPTION_NAMES - _SCORE_OPTION_NAMES
    if unknown_names:
        raise TypeError(f"{min(unknown_names)!r} is not an option of modularity_score.")
    graph = GraphOptions(**{name: options[name] for name in options.keys() & _GRAPH_OPTION_NAMES})
    score = ScoreOptions(**{name: options[name] for name in options.keys() & _SCORE_OPTION_NAMES})
    return Options(check_metric_or_auto(metric, metric_params), graph, score)


def check_number[T](name: str, value: T, number_type: type, **bounds: Any) -> T:
    """Validate a number as `check_scalar` does, but reject booleans and NaN."""
    check_scalar(value, name, number_type, **bounds)
    if isinstance(value, bool) or value != value:
        raise ValueError(f"{name} must be a number, got {value!r}.")
    return value


def check_count(name: str, value: Any) -> int:
    """Validate a positive integer, and return a Python int, which cannot overflow."""
    return int(check_number(name, value, Integral, min_val=1))


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    """Raise a ValueError unless `value` is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {choices}, got {value!r}.")


def check_seed(random_state: Seed) -> int | None:
    """Convert `random_state` to a seed. A RandomState is not advanced, so its seed is stable."""
    if isinstance(random_state, np.random.RandomState):
        return int(deepcopy(random_state).randint(2**31 - 1))
    if random_state is not None:
        check_number("random_state", random_state, Integral, min_val=0, max_val=2**32 - 1)
    return random_state


def check_graph_size(row_count: int, k: int) -> None:
    """Raise a ValueError if the graph would have more than MAX_NEIGHBOR_PAIRS edges."""
    pair_count = row_count * k
    if pair_count > MAX_NEIGHBOR_PAIRS:
        raise ValueError(
            f"k={k:,} on {row_count:,} rows needs about {pair_count * _BYTES_PER_PAIR / 1e9:,.0f} "
            f"GB, and n_samples * k must be <= {MAX_NEIGHBOR_PAIRS:,}. "
            f"Use k <= {MAX_NEIGHBOR_PAIRS // row_count:,} or score fewer rows."
        )
