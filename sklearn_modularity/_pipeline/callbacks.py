"""Tasks of `sklearn.callback`, bundled with the arguments that their hooks need."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Self

from sklearn.callback import CallbackContext

from .adapters import Estimator


@dataclass(frozen=True)
class CallbackTask:
    """A node in the task tree of a fit.

    Attributes
    ----------
    context : CallbackContext
        The context of the task.
    estimator : estimator
        The estimator on which the callbacks are set.
    metadata : dict
        The routed metadata, by hook name.
    """

    context: CallbackContext
    estimator: Estimator
    metadata: dict[str, dict[str, Any]] = field(default_factory=dict)

    def create_subtask(self, task_name: str, **options: Any) -> Self:
        """Return a child task. `options` are those of `CallbackContext.subcontext`."""
        return replace(self, context=self.context.subcontext(task_name, **options))

    def call_begin_hooks(self, X: Any = None) -> None:
        self.context.call_on_fit_task_begin(
            estimator=self.estimator, X=X, metadata=self.metadata.get("on_fit_task_begin")
        )

    def call_end_hooks(self, X: Any = None, is_fitted: bool = False) -> None:
        """Call the end hooks. If `is_fitted`, they get a copy of the fitted estimator too."""
        self.context.call_on_fit_task_end(
            estimator=self.estimator,
            X=X,
            metadata=self.metadata.get("on_fit_task_end"),
            reconstruction_attributes={} if is_fitted else None,
        )

    @contextmanager
    def wrap_fit(self, sub_estimator: Estimator, X: Any) -> Iterator[None]:
        """Call the hooks around the fit of `sub_estimator`, and propagate the callbacks to it."""
        with self.context.propagate_callback_context(sub_estimator):
            self.call_begin_hooks(X)
            yield
        self.call_end_hooks(X)
