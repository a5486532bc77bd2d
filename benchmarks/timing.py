"""Time measurement, and the options that all sections of the speed benchmark share."""

import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sklearn_modularity import clear_cache

TARGET_SECONDS = 2
MIN_REPEATS = 3
MAX_REPEATS = 50
IDLE_SECONDS = 0.1  # lets the spinning threads of the previous function go to sleep
MIN_SECONDS_FOR_IDLE = 0.005


class Timing(NamedTuple):
    """One row of a result table."""

    case: str
    seconds: float
    baseline: str = ""
    baseline_seconds: float = np.nan
    note: str = ""


@dataclass(frozen=True)
class RunOptions:
    """The command-line options that a section receives."""

    case_pattern: str = ""
    embeddings_path: Path | None = None

    def is_selected(self, case):
        return re.search(self.case_pattern, case) is not None


def time_call(function):
    """Return the wall time of `function()` in seconds, and its result."""
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def measure_best_times(functions, repeats=None):
    """Call the values of the dict `functions` in alternation, and return each one's minimum time.

    With `repeats=None`, the number of rounds is chosen to take about TARGET_SECONDS.
    """
    best_times = dict.fromkeys(functions, np.inf)

    def run_round():
        for name, function in functions.items():
            if best_times[name] > MIN_SECONDS_FOR_IDLE:
                time.sleep(IDLE_SECONDS)
            seconds, _ = time_call(function)
            best_times[name] = min(best_times[name], seconds)

    completed_rounds = 0
    if repeats is None:
        run_round()  # may include compilation, so the second round sets the count
        round_seconds, _ = time_call(run_round)
        completed_rounds = 2
        repeats = int(np.clip(TARGET_SECONDS / round_seconds, MIN_REPEATS, MAX_REPEATS))
    for _ in range(completed_rounds, repeats):
        run_round()
    return best_times


def compare_times(case, run_ours, baseline, run_baseline, repeats=None):
    """Return the Timing of `run_ours()` against `run_baseline()`."""
    times = measure_best_times({"ours": run_ours, "baseline": run_baseline}, repeats)
    return Timing(case, times["ours"], baseline, times["baseline"])


def call_uncached(function, *args, **kwargs):
    """Clear the graph cache, and call `function`."""
    clear_cache()
    return function(*args, **kwargs)
