"""Fit and score the candidates of a grid, and keep the best fit."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from .._data.options import Options
from .._data.schema import Schema
from .._pipeline.adapters import Estimator
from .._pipeline.callbacks import CallbackTask
from .._pipeline.space_inference import SpaceOption, check_step_metric, is_auto
from .._prediction.training_set import TrainingSet
from .._utils.typing import Array
from .candidate_fitter import CandidateFitter, FittedPrefix, call_hooks_without_fit
from .candidate_result import CandidateResult, evaluate_candidate
from .candidate_steps import Params, build_candidate, insert_fitted_steps, list_candidate_steps
from .constraints import Constraints
from .ranking import find_possible_best
from .reference_graph import ReferenceGraphs, VaryingSteps, find_varying_steps

type Grid = dict[int, Params]  # the parameters of each candidate, by its index

_MAX_LISTED_ERRORS = 5


class CandidateFit(NamedTuple):
    """The fitted estimator of a candidate, and its training set in the reference space."""

    estimator: Estimator
    training_set: TrainingSet


class GridResult(NamedTuple):
    """The outcome of the candidates, by their index.

    Attributes
    ----------
    results : dict
        The results of all candidates.
    labels : dict
        The labels of those that did not fail.
    fits : dict
        The fits of those that can be the best.
    is_graph_shared : bool
        Whether all were scored on the same graph.
    """

    results: dict[int, CandidateResult]
    labels: dict[int, Array]
    fits: dict[int, CandidateFit]
    is_graph_shared: bool

    def describe_graph(self, best_index: int) -> str:
        space = self.fits[best_index].training_set.space
        description = f"{space.description}, {space.metric}"
        if self.is_graph_shared:
            return description
        return f"each candidate's own (the best one's: {description})"


@dataclass(frozen=True)
class GridEvaluator:
    """The validated parameters of a `ModularitySearch`, and its input."""

    estimator: Estimator
    X: Any
    input_schema: Schema | None
    fit_params: Params
    space: SpaceOption
    options: Options
    constraints: Constraints
    error_score: float | str
    n_jobs: int | None
    verbose: int

    def evaluate_grid(self, grid: Grid, callback_tasks: Mapping[int, CallbackTask]) -> GridResult:
        """Evaluate all candidates. Failed candidates do not influence the reference graph."""
        varying_steps = self._find_varying_steps(grid)
        result = self._evaluate_candidates(grid, varying_steps, callback_tasks)
        successful = {index: grid[index] for index in sorted(result.labels)}
        if len(successful) < len(grid):
            remaining_varying_steps = self._find_varying_steps(successful)
            if remaining_varying_steps != varying_steps:
                repeated = self._evaluate_candidates(successful, remaining_varying_steps, {})
                result = repeated._replace(results=result.results | repeated.results)
        return result._replace(results=dict(sorted(result.results.items())))

    def refit_candidate(self, successful: Grid, index: int) -> GridResult:
        """Evaluate one candidate again, in the reference space of all `successful` candidates."""
        varying_steps = self._find_varying_steps(successful)
        return self._evaluate_candidates({index: successful[index]}, varying_steps, {})

    def _find_varying_steps(self, grid: Grid) -> VaryingSteps:
        return find_varying_steps(self.estimator, grid.values()) if is_auto(self.space) else {}

    def _evaluate_candidates(
        self, grid: Grid, varying_steps: VaryingSteps, callback_tasks: Mapping[int, CallbackTask]
    ) -> GridResult:
        from tqdm.auto import tqdm

        reference = ReferenceGraphs(self.X, self.space, self.options, varying_steps)
        results: dict[int, CandidateResult] = {}
        labels: dict[int, Array] = {}
        fits: dict[int, CandidateFit] = {}
        last_error = None
        with tqdm(total=len(grid), disable=not self.verbose, unit="fit") as progress:
            for prefix in self._fit_candidates(grid, callback_tasks):
                progress.update(len(prefix.candidate_indices))
                if prefix.error is not None:
                    last_error = prefix.error
                    results |= dict.fromkeys(prefix.candidate_indices, self._score_failure(prefix))
                    continue
                (index,) = prefix.candidate_indices
                labels[index] = prefix.outputs[-1]
                results[index], fits[index] = self._score_candidate(grid[index], prefix, reference)
                possible_best = find_possible_best({key: results[key] for key in sorted(labels)})
                fits = {key: fits[key] for key in fits if key in possible_best}
                del prefix  # frees the fitted steps before the next fit

        if not labels:
            errors = list(dict.fromkeys(str(result.error) for result in results.values()))
            message = "\n".join([f"All {len(grid)} fits failed.", *errors[:_MAX_LISTED_ERRORS]])
            error_type = TypeError if type(last_error) is TypeError else ValueError
            raise error_type(message) from last_error
        return GridResult(results, labels, fits, reference.is_shared)

    def _fit_candidates(
        self, grid: Grid, callback_tasks: Mapping[int, CallbackTask]
    ) -> Iterator[FittedPrefix]:
        """Yield the fits. A candidate whose metric is not supported fails without being fitted."""
        candidates = {}
        for index, params in grid.items():
            candidate = build_candidate(self.estimator, params)
            try:
                check_step_metric(candidate, self.space, self.options.metric)
            except ValueError as error:
                failure = FittedPrefix((index,), steps=(), outputs=(), error=error)
                call_hooks_without_fit(failure, callback_tasks)
                yield failure
            else:
                candidates[index] = list_candidate_steps(candidate, params, self.fit_params)
        yield from CandidateFitter(candidates, self.n_jobs, callback_tasks).fit_candidates(self.X)

    def _score_failure(self, prefix: FittedPrefix) -> CandidateResult:
        assert prefix.error is not None
        if self.error_score == "raise":
            raise prefix.error
        return CandidateResult(
            score=float(self.error_score),
            error=f"{type(prefix.error).__name__}: {prefix.error}",
            fit_time=prefix.fit_time,
        )

    def _score_candidate(
        self, params: Params, prefix: FittedPrefix, reference: ReferenceGraphs
    ) -> tuple[CandidateResult, CandidateFit]:
        start_time = time.perf_counter()
        fitted = insert_fitted_steps(build_candidate(self.estimator, params), iter(prefix.steps))
        inferred = reference.infer_space(build_candidate(self.estimator, params), fitted, prefix)
        graph = reference.get_graph(inferred.features)
        result = evaluate_candidate(graph, prefix.outputs[-1], self.options.score, self.constraints)
        score_time = time.perf_counter() - start_time
        result = replace(result, fit_time=prefix.fit_time, score_time=score_time)
        space = replace(inferred.space, input_schema=self.input_schema)
        training_set = TrainingSet(space, inferred.features.matrix, X=self.X)
        return result, CandidateFit(fitted, training_set)
