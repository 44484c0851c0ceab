"""Column names: checking them, and finding the columns that a parameter points to."""

import warnings
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches
from itertools import count
from numbers import Integral
from typing import Any

import numpy as np

from hornbeam._data.schema import Schema
from hornbeam._data.table import Names

_NAMES_LISTED = 5


def checked_names(labels: Sequence[Any]) -> Names:
    """A frame's column labels if they are text; None if none is, as in scikit-learn."""
    kinds = set(map(type, labels))
    if kinds != {str}:
        is_text = [issubclass(kind, str) for kind in kinds]
        if not any(is_text):
            return None
        if not all(is_text):
            raise TypeError(
                "Feature names are only supported if all input features have string names, but "
                f"the names here are of types {sorted(kind.__name__ for kind in kinds)}. "
                "Convert them with X.columns = X.columns.astype(str)."
            )
        labels = list(map(str, labels))
    if len(set(labels)) < len(labels):
        repeated = [name for name, times in Counter(labels).items() if times > 1]
        raise ValueError(f"Expected unique column names, but these are repeated: {repeated}.")
    return tuple(labels)


def column_label(names: Names, column: int) -> str:
    return f"Column {column}" if names is None else f"Column {names[column]!r}"


def suggestion(name: str, names: Sequence[str]) -> str:
    """A sentence, with a leading space, that offers the nearest of `names`; or nothing."""
    by_folded = {known.casefold(): known for known in names}
    near = get_close_matches(name.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[near[0]]!r}?" if near else ""


def column_position(column: Any, names: Names, n_columns: int) -> int:
    """Where a column is that the user gave by name or by position."""
    if isinstance(column, str) and names and column in names:
        return names.index(column)
    if isinstance(column, Integral) and not isinstance(column, bool):
        if 0 <= int(column) < n_columns:
            return int(column)
        raise ValueError(
            f"There is no column {column}: all features must be in [0, {n_columns - 1}]."
        )
    hint = suggestion(column, names or ()) if isinstance(column, str) else ""
    choices = "Give a name, or" if names else "The columns have no names. Give"
    shown = column.item() if isinstance(column, np.generic) else column
    raise ValueError(
        f"There is no column {shown!r}."
        + (hint or f" {choices} a position from 0 to {n_columns - 1}.")
    )


def check_same_columns(names: Names, n_columns: int, schema: Schema, estimator_name: str) -> None:
    """Refuse a table whose columns are not those of training."""
    if names != schema.names:
        if names is None:
            warnings.warn(
                f"X does not have valid feature names, but {estimator_name} was fitted with "
                "feature names",
                stacklevel=5,
            )
        elif schema.names is None:
            warnings.warn(
                f"X has feature names, but {estimator_name} was fitted without feature names",
                stacklevel=5,
            )
        else:
            raise ValueError(_describe_difference(names, schema.names))
    if n_columns != schema.n_columns:
        raise ValueError(
            f"X has {n_columns} features, but {estimator_name} is expecting "
            f"{schema.n_columns} features as input."
        )


def _describe_difference(names: Sequence[str], fitted: Sequence[str]) -> str:
    lines = ["The feature names should match those that were passed during fit."]
    for title, strays in (
        ("Feature names unseen at fit time:", sorted(set(names) - set(fitted))),
        ("Feature names seen at fit time, yet now missing:", sorted(set(fitted) - set(names))),
    ):
        if strays:
            shown = strays[:_NAMES_LISTED] + ["..."] * (len(strays) > _NAMES_LISTED)
            lines += [title, *(f"- {name}" for name in shown)]
    if len(lines) == 1:
        lines.append("Feature names must be in the same order as they were in fit.")
        lines.append("Select them with X[model.feature_names_in_].")
    return "\n".join(lines) + "\n"


def named_columns(categorical_features: Any, names: Names, n_columns: int) -> frozenset[int]:
    """The positions in a mask, a list of positions or a list of names."""
    if isinstance(categorical_features, str) or np.ndim(categorical_features) != 1:
        raise ValueError(
            "The 'categorical_features' parameter must be 'from_dtype', None or a list of "
            f"columns, not {categorical_features!r}."
        )
    items = list(np.asarray(categorical_features, object))
    kinds = {np.dtype(type(item)).kind.replace("u", "i") for item in items}
    if kinds == {"b"}:
        if len(items) != n_columns:
            raise ValueError(
                "categorical_features given as a boolean mask must have shape (n_features,), "
                f"which is ({n_columns},), not ({len(items)},)."
            )
        return frozenset(column for column, chosen in enumerate(items) if chosen)
    if kinds not in ({"i"}, {"U"}, set()):
        raise ValueError(
            "categorical_features must be an array-like of bool, int or str, all of one kind. "
            f"Got {sorted({type(item).__name__ for item in items})}."
        )
    known = dict(zip(names or (), count()))  # So that many names take no longer than one.
    try:
        return frozenset(column_position(known.get(item, item), names, n_columns) for item in items)
    except ValueError as error:
        fault = "must be in [0, n_features - 1]" if kinds == {"i"} else "cannot be used"
        raise ValueError(f"categorical_features {fault}. {error}") from None
