"""Upgrade a ClusterDescription from format 3. Its statements stay as they were stored."""

from typing import Any

from .._inspection.summary import SummaryLine
from .._utils.persistence import State

# Format 3 selected the printed statements when it printed them.
_MAX_LINES = 3
_MIN_RELATIVE_STRENGTH = 1 / 3


def upgrade_description(state: State) -> State:
    state["_summaries"] = {}
    state["_rows"] = []
    for label, rows in state.pop("_traits").items():
        state["_summaries"][label] = [
            SummaryLine(row["feature"], row["text"], row["strength"])
            for row in rows[:_MAX_LINES]
            if row["strength"] > _MIN_RELATIVE_STRENGTH * rows[0]["strength"]
        ]
        for row in rows:
            added_fields = {"statistic": _infer_statistic(row), "contrast": None}
            state["_rows"].append(
                {"cluster": label, "size": state["sizes"][label]} | row | added_fields
            )
    return state


def _infer_statistic(row: dict[str, Any]) -> str:
    is_term = row["text"].startswith(f"{row['feature']} in ")
    return "fraction" if is_term or row["level"] is not None else "mean"
