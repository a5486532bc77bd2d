"""The one graph on which a search scores its candidates, although their preprocessing may vary.

Each preprocessing step that varies is replaced by a default. Where no default exists, as for text
vectorizers, or where the metric varies, each candidate has its own graph. In both cases a
candidate's score does not depend on the number or the labels of the other candidates.
"""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

from .._data.features import Features
from .._data.options import Options
from .._data.tables import is_numeric
from .._graph.cache import GRAPH_CACHE, GraphCache, compute_graph_key
from .._graph.sample_graph import SampleGraph
from .._pipeline import adapters
from .._pipeline.adapters import Estimator, PreprocessingKind
from .._pipeline.parameter_key import compute_parameter_key
from .._pipeline.space_inference import InferredSpace, SpaceOption, infer_feature_space
from .._pipeline.steps import (
    StepInputs,
    expand_final_step,
    fit_transformer,
    has_reduction,
    is_passthrough,
    is_transformer,
    list_steps,
    unwrap_frozen_estimator,
)
from .._preprocessing.scaling import RobustColumnScaler
from .candidate_fitter import FittedPrefix
from .candidate_steps import Params, build_candidate

# The kinds of default steps that replace an estimator-valued parameter, by its name.
type VaryingSteps = dict[str, list[PreprocessingKind]]

# In the order of application. A feature selector is replaced by nothing.
_DEFAULT_STEPS: dict[PreprocessingKind, type] = {
    "imputer": SimpleImputer,
    "scaler": RobustColumnScaler,
}
_MAX_CANDIDATE_GRAPHS = 2


def find_varying_steps(estimator: Estimator, grid: Iterable[Params]) -> VaryingSteps:
    """Return the outermost parameters whose preprocessing varies in `grid` and has defaults."""
    grid = list(grid)
    grid_names = {name for params in grid for name in params}
    parent_names = {name.rpartition("__")[0] for name in grid_names}
    candidate_params = [build_candidate(estimator, params).get_params() for params in grid]

    varying_steps: VaryingSteps = {}
    for name in sorted(grid_names | parent_names, key=len):
        if any(name.startswith(f"{outer_name}__") for outer_name in varying_steps):
            continue
        values = [params[name] for params in candidate_params if name in params]
        step_lists = [
            list(map(unwrap_frozen_estimator, list_steps(value)))
            for value in values
            if hasattr(value, "fit") or is_passthrough(value)
        ]
        keys = {compute_parameter_key(list(_iter_preprocessing(steps))) for steps in step_lists}
        all_steps = [step for steps in step_lists for step in steps]
        kinds = set(map(adapters.get_preprocessing_kind, all_steps))
        if any(map(adapters.is_standardizer, all_steps)):
            kinds.add("scaler")
        if len(keys) > 1 and "encoder" not in kinds:
            varying_steps[name] = [kind for kind in _DEFAULT_STEPS if kind in kinds]
    return varying_steps


def _iter_preprocessing(steps: list[Estimator]) -> Iterator[Estimator | str]:
    """Yield the preprocessing steps, and a marker for each reduction that whitens."""
    for step in steps:
        if adapters.get_preprocessing_kind(step) is not None:
            yield step
        elif adapters.is_standardizer(step):
            yield "whiten"


def _replace_preprocessing(value: Estimator, kinds: list[PreprocessingKind]) -> Estimator:
    """Return the default steps, followed by the reductions and the clusterer in `value`.

    These are kept because the metric is inferred from them.
    """
    steps = [_DEFAULT_STEPS[kind]() for kind in kinds]
    for step in list_steps(value):
        if adapters.get_preprocessing_kind(unwrap_frozen_estimator(step)) is None:
            steps.append(step)
    return make_pipeline(*steps) if steps else "passthrough"


class ReferenceGraphs:
    """Provide the feature space and the graph of each candidate, with bounded memory.

    Parameters
    ----------
    X : array-like
        The input of the search.
    space : "auto", int or transformer
        As in `GraphModularityScorer`.
    options : Options
        The metric and the options of the graph.
    varying_steps : dict
        The result of `find_varying_steps`.
    """

    def __init__(
        self, X: Any, space: SpaceOption, options: Options, varying_steps: VaryingSteps
    ) -> None:
        self._X = X
        self._space = space
        self._options = options
        self._varying_steps = varying_steps
        # The previous candidate's reference steps with their outputs, by the key of their prefix.
        self._fitted_steps: dict[Hashable, tuple[Estimator, Any]] = {}
        self._graph_keys: list[Hashable] = []
        self._candidate_graphs = GraphCache(max_graphs=_MAX_CANDIDATE_GRAPHS)

    @property
    def is_shared(self) -> bool:
        """Whether all candidates so far have had the same graph."""
        return len(set(self._graph_keys)) <= 1

    def infer_space(
        self, unfitted: Estimator, fitted: Estimator, prefix: FittedPrefix
    ) -> InferredSpace:
        """Return the reference space of a candidate.

        `fitted` consists of the steps of `prefix`. `unfitted` is a clone of it, and is modified.
        """
        if self._varying_steps:
            with suppress(TypeError, ValueError):  # the defaults cannot read this candidate's X
                inputs = self._fit_reference_steps(self._list_reference_steps(unfitted), prefix)
                return infer_feature_space(None, inputs, self._space, self._options.metric)
        known_inputs = {
            len(list_steps(*prefix.steps[:depth])): prefix.outputs[depth]
            for depth in range(len(prefix.steps))
        }
        inputs = StepInputs(list_steps(fitted), known_inputs)
        return infer_feature_space(
            fitted, inputs, self._space, self._options.metric, self._fitted_space
        )

    def get_graph(self, features: Features) -> SampleGraph:
        """Return the graph. Only the first candidate's enters the cache of the process."""
        key = compute_graph_key(features, self._options.graph)
        self._graph_keys.append(key)
        cache = GRAPH_CACHE if key == self._graph_keys[0] else self._candidate_graphs
        return cache.get_graph(features, self._options.graph)

    @cached_property
    def _fitted_space(self) -> tuple[Estimator, Any] | None:
        return fit_transformer(self._space, self._X) if is_transformer(self._space) else None

    def _list_reference_steps(self, unfitted: Estimator) -> list[Estimator]:
        params = unfitted.get_params()
        replacements = {
            name: _replace_preprocessing(params[name], kinds)
            for name, kinds in self._varying_steps.items()
            if name in params
        }
        return expand_final_step(list_steps(unfitted.set_params(**replacements)))

    def _fit_reference_steps(self, steps: list[Estimator], prefix: FittedPrefix) -> StepInputs:
        """Fit `steps` in place, up to the first reduction.

        A step is reused if `prefix` or the previous candidate's reference has fitted it already.
        """
        reusable = self._fitted_steps
        for depth, step in enumerate(prefix.steps, 1):
            key = compute_parameter_key(prefix.steps[:depth])
            reusable.setdefault(key, (step, prefix.outputs[depth]))

        self._fitted_steps = {}
        inputs = {0: self._X}
        for index, step in enumerate(steps[:-1]):
            has_branches = bool(adapters.get_declared_branches(step))
            if has_reduction(step) and not has_branches and is_numeric(inputs[index]):
                break
            key = compute_parameter_key(steps[: index + 1])
            fitted_step, output = reusable.get(key) or fit_transformer(step, inputs[index])
            steps[index] = fitted_step
            inputs[index + 1] = output
            # The key can contain object ids, so it is computed from the steps that stay alive.
            self._fitted_steps[compute_parameter_key(steps[: index + 1])] = (fitted_step, output)
        return StepInputs(steps, inputs)
