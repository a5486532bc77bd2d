"""Upgrade a `MixedTableEncoder` of format 3, which held scikit-learn's scaler and encoders.

The upgraded encoder has no jitter and keeps its `KNNImputer`, so it gives the same numbers.
"""

import numpy as np
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from .._data.schema import Schema
from .._preprocessing.column_encoders import (
    CategoricalColumnEncoder,
    ColumnEncoder,
    NumericColumnEncoder,
)
from .._preprocessing.encoder import ignore_unused_columns
from .._preprocessing.fitting import RARE_CATEGORY_LABEL
from .._preprocessing.scaling import ColumnScaling
from .._utils.persistence import State
from .format_3_schema import upgrade_schema


def upgrade_encoder(state: State) -> State:
    state = state | {"column_types": None, "column_weights": None}
    if "_like" not in state:
        return state
    _, *schema_fields = state.pop("_like")
    schema = upgrade_schema(*schema_fields)
    if state.pop("_passes"):
        return state | {"_schema": schema, "_column_encoders": None, "_imputer": None}

    encoders = _upgrade_numeric_columns(state.pop("_numbers"), state.pop("_scaler"))
    for index, (one_hot_encoder, weight) in state.pop("_encoders").items():
        encoders.append(_upgrade_categorical_column(index, one_hot_encoder, weight, schema))
    schema = ignore_unused_columns(schema, encoders)
    return state | {"_schema": schema, "_column_encoders": encoders}


def _upgrade_numeric_columns(
    indices: list[int], scaler: StandardScaler | None
) -> list[ColumnEncoder]:
    if scaler is None:
        return [NumericColumnEncoder(index) for index in indices]
    return [
        NumericColumnEncoder(index, scaling=ColumnScaling(float(center), float(scale)))
        for index, center, scale in zip(indices, scaler.mean_, scaler.scale_, strict=True)
    ]


def _upgrade_categorical_column(
    index: int, one_hot_encoder: OneHotEncoder, weight: float, schema: Schema
) -> ColumnEncoder:
    known_values = one_hot_encoder.categories_[0]
    output_indices = one_hot_encoder.transform(known_values[:, None]).argmax(axis=1)
    labels = [name.removeprefix("x0_") for name in one_hot_encoder.get_feature_names_out()]
    if index in schema.categories:  # the labels are category indices, formatted as floats
        categories = schema.categories[index]
        labels = [
            label if label == RARE_CATEGORY_LABEL else categories[int(float(label))]
            for label in labels
        ]
    return CategoricalColumnEncoder(
        index, known_values, output_indices, labels, weight, missing_output=np.nan
    )
