"""The features that a graph is built on, and how new input is converted to them."""

from dataclasses import dataclass
from typing import Any

from .._data.input_schema import convert_input
from .._data.metric import Metric
from .._data.schema import Schema
from .._data.tables import Table, read_table
from .._utils.persistence import register_record
from .adapters import Estimator
from .steps import Branch, apply_steps


@register_record
@dataclass(frozen=True, eq=False)
class FeatureSpace:
    """Fitted transformers, with the metric by which their output is compared.

    Attributes
    ----------
    transformers : list
        Fitted steps. A list of branches stands for a column transformer that is partly applied.
    output_schema : Schema
        The columns that the transformers gave for the training data.
    metric : Metric
        The distance between two rows of the output.
    input_schema : Schema or None
        The columns of the training data. None passes new input on as it is.
    description : str
        The space in words, for reports.
    """

    transformers: list[Estimator | list[Branch]]
    output_schema: Schema
    metric: Metric
    input_schema: Schema | None = None
    description: str = "X as given"

    def convert_input(self, X: Any) -> Any:
        """Return X in its own container, with the column types of the training data."""
        return convert_input(X, self.input_schema)

    def transform(self, X: Any) -> Table:
        """Return the features of X. Categories have the codes that they had in training."""
        output = apply_steps(self.transformers, self.convert_input(X))
        return read_table(output, self.output_schema)
