"""Fit all candidates of a search, and each step that several of them share only once.

The candidates' steps form a prefix tree. It is traversed depth first, with as many branches at a
time as there are workers, which bounds the number of fitted steps in memory.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import batched
from typing import Any, NamedTuple

import numpy as np
from joblib import effective_n_jobs
from joblib.parallel import get_active_backend
from sklearn.base import clone
from sklearn.utils.parallel import Parallel, delayed

from .._pipeline import adapters
from .._pipeline.adapters import Estimator
from .._pipeline.callbacks import CallbackTask
from .._pipeline.tree_cache import TreeCache, fit_predict_with_cache
from .candidate_steps import CandidateStep


@dataclass(frozen=True)
class FittedPrefix:
    """The leading steps that some candidates share, fitted. It can be a whole candidate.

    Attributes
    ----------
    candidate_indices : tuple of int
        The candidates that start with these steps.
    steps : tuple of estimators
        The fitted steps.
    outputs : tuple
        X, followed by the output of each step. The output of a final step is its labels.
    fit_time : float
        Seconds spent on all the steps.
    error : Exception or None
        What the last of the steps raised.
    """

    candidate_indices: tuple[int, ...]
    steps: tuple[Estimator, ...]
    outputs: tuple[Any, ...]
    fit_time: float = 0.0
    error: Exception | None = None


class _StepResult(NamedTuple):
    """What a worker returns. In another process, `tree_cache` is a copy of the one it received."""

    step: Estimator
    output: Any
    fit_time: float
    error: Exception | None
    tree_cache: TreeCache | None


type _Task = tuple[FittedPrefix, TreeCache | None]


class CandidateFitter:
    """Fit the steps of candidates in parallel.

    Parameters
    ----------
    candidates : mapping
        The steps of each candidate, by its index.
    n_jobs : int or None
        Number of joblib workers.
    callback_tasks : mapping
        The callback task around the final step of each candidate, by its index. May be empty.
    """

    def __init__(
        self,
        candidates: Mapping[int, list[CandidateStep]],
        n_jobs: int | None,
        callback_tasks: Mapping[int, CallbackTask],
    ) -> None:
        self._candidates = candidates
        self._callback_tasks = callback_tasks
        self._n_workers = effective_n_jobs(n_jobs)
        backend, _ = get_active_backend()
        # A generator frees each result early. The "multiprocessing" backend has none.
        return_as = "generator" if backend.supports_return_generator else "list"
        self._parallel = Parallel(n_jobs, return_as=return_as)

    def fit_candidates(self, X: Any) -> Iterator[FittedPrefix]:
        """Yield each fitted candidate, and each prefix that failed, in no particular order."""
        root = FittedPrefix(tuple(self._candidates), steps=(), outputs=(X,))
        with self._parallel:
            yield from self._fit_descendants([root])

    def _fit_descendants(self, prefixes: list[FittedPrefix]) -> Iterator[FittedPrefix]:
        for prefix in prefixes:
            if prefix.error is not None:
                call_hooks_without_fit(prefix, self._callback_tasks)
                yield prefix
        prefixes = [prefix for prefix in prefixes if prefix.error is None]

        yield from self._fit_final_steps(self._split_prefixes(prefixes, _get_tree_key, final=True))

        branches = self._split_prefixes(prefixes, lambda step: step.key, final=False)
        for batch in batched(branches, self._n_workers, strict=False):
            tasks: list[_Task] = [(prefix, None) for prefix in batch]
            yield from self._fit_descendants([prefix for prefix, _ in self._fit_next_steps(tasks)])

    def _split_prefixes(
        self,
        prefixes: list[FittedPrefix],
        get_key: Callable[[CandidateStep], Hashable],
        final: bool,
    ) -> list[FittedPrefix]:
        """Group the candidates of each prefix by the key of their next step.

        Only candidates whose next step is their final step are kept, or only the others.
        """
        groups = []
        for prefix in prefixes:
            depth = len(prefix.steps)
            indices_by_key = defaultdict(list)
            for index in prefix.candidate_indices:
                steps = self._candidates[index]
                if (depth == len(steps) - 1) == final:
                    indices_by_key[get_key(steps[depth])].append(index)
            for indices in indices_by_key.values():
                groups.append(replace(prefix, candidate_indices=tuple(indices)))
        return groups

    def _fit_final_steps(self, groups: list[FittedPrefix]) -> Iterator[FittedPrefix]:
        """Fit the final steps of `groups`, in each of which the tree key is equal."""
        independent_tasks: list[_Task] = []
        tree_groups = []
        for group in groups:
            members = [replace(group, candidate_indices=(i,)) for i in group.candidate_indices]
            if _get_tree_key(self._get_next_step(group)) is None:
                independent_tasks += [(member, None) for member in members]
            else:
                tree_groups.append(members)
        yield from (fitted for fitted, _ in self._fit_next_steps(independent_tasks))
        for batch in batched(tree_groups, self._n_workers, strict=False):
            yield from self._fit_tree_groups(batch)

    def _fit_tree_groups(self, groups: tuple[list[FittedPrefix], ...]) -> Iterator[FittedPrefix]:
        """Fit the first member of each group, which builds the tree, and then the others."""
        first_tasks: list[_Task] = [(members[0], TreeCache()) for members in groups]
        other_tasks: list[_Task] = []
        for (fitted, tree_cache), members in zip(
            self._fit_next_steps(first_tasks), groups, strict=True
        ):
            other_tasks += [(member, tree_cache) for member in members[1:]]
            yield fitted
            del fitted  # frees its copy of X before the next fit
        yield from (fitted for fitted, _ in self._fit_next_steps(other_tasks))

    def _fit_next_steps(self, tasks: list[_Task]) -> Iterator[_Task]:
        """Extend the prefix of each task by one fitted step."""
        results = self._parallel(self._create_call(*task) for task in tasks)
        for result, (prefix, _) in zip(results, tasks, strict=True):
            extended = FittedPrefix(
                prefix.candidate_indices,
                steps=(*prefix.steps, result.step),
                outputs=(*prefix.outputs, result.output),
                fit_time=prefix.fit_time + result.fit_time,
                error=result.error,
            )
            yield extended, result.tree_cache

    def _create_call(self, prefix: FittedPrefix, tree_cache: TreeCache | None) -> Any:
        index = prefix.candidate_indices[0]
        is_final = len(prefix.steps) == len(self._candidates[index]) - 1
        callback_task = self._callback_tasks.get(index) if is_final else None
        step = self._get_next_step(prefix)
        return delayed(_fit_step)(step, prefix.outputs[-1], is_final, tree_cache, callback_task)

    def _get_next_step(self, prefix: FittedPrefix) -> CandidateStep:
        return self._candidates[prefix.candidate_indices[0]][len(prefix.steps)]


def call_hooks_without_fit(
    prefix: FittedPrefix, callback_tasks: Mapping[int, CallbackTask]
) -> None:
    """Begin and end the callback tasks of candidates that failed before their final step."""
    for index in prefix.candidate_indices:
        if index in callback_tasks:
            callback_tasks[index].call_begin_hooks()
            callback_tasks[index].call_end_hooks()


def _get_tree_key(step: CandidateStep) -> Hashable:
    return adapters.get_tree_key(step.estimator)


def _fit_step(
    step: CandidateStep,
    X: Any,
    is_final: bool,
    tree_cache: TreeCache | None,
    callback_task: CallbackTask | None,
) -> _StepResult:
    """Fit a clone of `step` on a copy of X, which the step may overwrite."""
    estimator = clone(step.estimator)
    with nullcontext() if callback_task is None else callback_task.wrap_fit(estimator, X):
        start_time = time.perf_counter()
        try:
            output = _fit_estimator(estimator, deepcopy(X), step, is_final, tree_cache)
        except Exception as error:
            error = error.with_traceback(None)  # the frames would keep the data alive
            return _StepResult(None, None, time.perf_counter() - start_time, error, tree_cache)
        return _StepResult(estimator, output, time.perf_counter() - start_time, None, tree_cache)


def _fit_estimator(
    estimator: Estimator, X: Any, step: CandidateStep, is_final: bool, tree_cache: TreeCache | None
) -> Any:
    """Fit `estimator` as a Pipeline would. Return its labels if `is_final`, else its output."""
    fit_params = step.method_params.get("fit", {})
    if is_final:
        return np.asarray(fit_predict_with_cache(estimator, X, tree_cache, **fit_params))
    if hasattr(estimator, "fit_transform"):
        return estimator.fit_transform(X, None, **step.method_params.get("fit_transform", {}))
    estimator.fit(X, None, **fit_params)
    return estimator.transform(X, **step.method_params.get("transform", {}))
