"""A candidate as a list of steps, with keys that identify the steps that candidates share."""

from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

from sklearn import get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object, process_routing

from .._pipeline.adapters import Estimator
from .._pipeline.parameter_key import compute_parameter_key
from .._pipeline.steps import is_passthrough

type Params = dict[str, Any]
type MethodParams = dict[str, Params]  # the fit parameters of a step, by method name

_FIT_METHODS = ("fit", "fit_transform")


class CandidateStep(NamedTuple):
    """An unfitted step. Steps with an equal `key` have equal parameters and equal input."""

    estimator: Estimator
    method_params: MethodParams
    key: Hashable


def build_candidate(estimator: Estimator, params: Params) -> Estimator:
    """Return an unfitted clone of `estimator` with `params` set."""
    return clone(estimator).set_params(**clone(params, safe=False))


def list_candidate_steps(
    candidate: Estimator, params: Params, fit_params: Params
) -> list[CandidateStep]:
    """Return the steps of a candidate that was built from `params`, each with its `fit_params`.

    All candidates are clones of one estimator, so a step's key needs only the entries of `params`
    that affect it, and the key of the step before it.
    """
    steps = []
    key: Hashable = None
    for prefix, step, method_params in _route_to_steps(candidate, "", "fit", {"fit": fit_params}):
        step_params = {
            name: params[name] for name in sorted(params) if _is_step_param(name, prefix)
        }
        key = (key, prefix, compute_parameter_key([step_params, method_params]))
        steps.append(CandidateStep(step, method_params, key))
    return steps


def _is_step_param(name: str, prefix: str) -> bool:
    """Return whether parameter `name` configures the step at `prefix`, or replaces it."""
    return name.startswith(prefix) or prefix.startswith(f"{name}__".removesuffix("steps__"))


def _route_to_steps(
    estimator: Estimator, prefix: str, method: str, method_params: MethodParams
) -> Iterator[tuple[str, Estimator, MethodParams]]:
    """Yield the parameter prefix, the estimator and the fit parameters of each step."""
    if is_passthrough(estimator):
        return
    if not isinstance(estimator, Pipeline):
        yield prefix, estimator, method_params
        return
    params_by_step = _split_fit_params(estimator, method, method_params.get(method, {}))
    final_name = estimator.steps[-1][0]
    for name, step in estimator.steps:
        if not is_passthrough(step):
            step_method = method if name == final_name else "fit_transform"
            yield from _route_to_steps(step, f"{prefix}{name}__", step_method, params_by_step[name])


def _split_fit_params(pipeline: Pipeline, method: str, params: Params) -> dict[str, MethodParams]:
    """Distribute the `params` of `method` among the steps of `pipeline`, as it does itself."""
    if params and get_config()["enable_metadata_routing"]:
        requested = get_routing_for_object(pipeline).consumes(method, params)
        return process_routing(pipeline, method, **{name: params[name] for name in requested})
    params_by_step: dict[str, Params] = {name: {} for name, _ in pipeline.steps}
    for name, value in params.items():
        step_name, _, param_name = name.partition("__")
        if step_name not in params_by_step or not param_name:
            raise ValueError(
                f"No step takes the fit parameter {name!r}. Prefix it with the name of the step, "
                "as in dbscan__sample_weight."
            )
        params_by_step[step_name][param_name] = value
    return {name: dict.fromkeys(_FIT_METHODS, params_by_step[name]) for name in params_by_step}


def insert_fitted_steps(candidate: Estimator, fitted_steps: Iterator[Estimator]) -> Estimator:
    """Replace the steps of `candidate` with `fitted_steps`, in order, and return it."""
    if is_passthrough(candidate):
        return candidate
    if not isinstance(candidate, Pipeline):
        return next(fitted_steps)
    candidate.steps = [
        (name, insert_fitted_steps(step, fitted_steps)) for name, step in candidate.steps
    ]
    return candidate
