"""What a column is for: the task that a target sets, and the columns that only name rows."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hornbeam._cli.console import UserError, counted, listed, note, quoted, warn
from hornbeam._cli.options import TrainingOptions

MOST_NUMERIC_CLASSES = 20
ONLY_CLASSIFY = ("id3", "c45")

_LEAST_ROWS_JUDGED = 8
_MANY_VALUES = 30
_ROWS_A_CATEGORY = 3
_RARE_CLASS = 5
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|key|no|nr|number)\.?$|^id[\W_]|^(index|#|row|unnamed: 0)$)"
    r"|[a-z](Id|ID|No|Number)$|^__index_level|编号|序号|学号|번호|순번|학번"
)
_AXIS_NAME = re.compile(
    r"year|month|week|day|hour|time|age$|^[tx]\d*$|[年月天년월일]", re.IGNORECASE
)


def is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def reason_to_leave_out(name: str, column: pa.Array, is_unnamed: bool = False) -> str | None:
    n_known = len(column) - column.null_count
    if not n_known:
        return "it is blank in every row"
    if pa.types.is_nested(column.type):
        return "it holds lists or records"
    if n_known < _LEAST_ROWS_JUDGED:
        return None
    if is_number(column.type):
        return "it numbers the rows, like an id" if _is_id(name, column, is_unnamed) else None
    if pa.types.is_dictionary(column.type) and not column.type.ordered:
        n_values = pc.count_distinct(column.indices).as_py()
        if n_values == n_known:
            return "it differs in every row, like an id or a name"
        if n_values >= _MANY_VALUES and n_values * _ROWS_A_CATEGORY > n_known:
            return f"it looks like ids or free text, with {n_values:,} values in {n_known:,} rows"
    return None


def _is_id(name: str, column: pa.Array, is_unnamed: bool) -> bool:
    """Whole numbers that all differ may be prices, so they must also be named so or count up."""
    numbers = column.drop_null().cast(pa.float64(), safe=False).to_numpy()
    if not (numbers == np.floor(numbers)).all():
        return False
    if is_unnamed or _ID_NAME.search(name):
        return len(np.unique(numbers)) >= 0.9 * len(numbers)
    if len(numbers) < _MANY_VALUES or _AXIS_NAME.search(name):
        return False
    return bool(
        (numbers[1:] > numbers[:-1]).all() and numbers[-1] - numbers[0] < 1.1 * len(numbers)
    )


def choose_task(
    y: pa.Array, name: str, options: TrainingOptions, is_categorical: bool, rows: NDArray[np.int64]
) -> tuple[str, pa.Array]:
    """The task, which is noted, and the target in the form that it needs."""
    if pa.types.is_dictionary(y.type) and is_number(y.type.value_type):
        y, is_categorical = y.dictionary_decode(), True
    if pa.types.is_nested(y.type):
        raise UserError(f"The target {quoted(name)} holds lists or records, not single values.")
    task = options.task
    if options.model in ONLY_CLASSIFY and task == "regression":
        raise UserError(
            f"--model {options.model} only classifies. Use --model cart for regression."
        )

    if is_number(y.type):
        numbers = y.cast(pa.float64(), safe=False).to_numpy()
        if not np.isfinite(numbers).all():
            raise UserError(
                f"The target {quoted(name)} is infinite in row {rows[np.isinf(numbers).argmax()]}."
            )
        n_values = len(np.unique(numbers))
        is_whole = bool((numbers == np.floor(numbers)).all() and np.abs(numbers).max() < 2**63)
        is_few = n_values <= 2 or n_values <= min(MOST_NUMERIC_CLASSES, len(y) / _ROWS_A_CATEGORY)
        if is_categorical or (is_whole and (is_few or options.model in ONLY_CLASSIFY)):
            task = task or "classification"
        reason = f"has {counted(n_values, 'whole number' if is_whole else 'number')}"
        if task == "classification":
            y = y.cast(pa.int64()) if is_whole else y.cast(pa.string()).dictionary_encode()
        else:
            task, y = "regression", pa.array(numbers)
    else:
        if task == "regression" or (pa.types.is_temporal(y.type) and task is None):
            raise UserError(
                f"The target {quoted(name)} holds {y.type}. Regression needs numbers; for one "
                "class per value, pass --task classification."
            )
        if not pa.types.is_boolean(y.type) and not pa.types.is_dictionary(y.type):
            y = y.cast(pa.string()).dictionary_encode()
        task, n_values = "classification", len(y.unique())
        reason = f"has {counted(n_values, 'label')}"

    if n_values < 2:
        raise UserError(f"The target {quoted(name)} is {quoted(y[0].as_py())} in every row.")
    if task == "regression" and options.model in ONLY_CLASSIFY:
        raise UserError(
            f"--model {options.model} only classifies, and {quoted(name)} {reason}. "
            "Use --model cart, or --task classification for one class per number."
        )
    if task == "classification" and 2 * n_values > len(y) >= _MANY_VALUES:
        problem = f"The target {quoted(name)} has {n_values:,} classes in {len(y):,} rows"
        if options.task is None:
            raise UserError(
                f"{problem}: too few rows of each. --task classification goes on anyway."
            )
        warn(f"{problem}.")
    if options.task is None:
        note(f"Task: {task}, because {quoted(name)} {reason} (--task overrides).")
    if task == "classification":
        counts = y.value_counts().to_pylist()
        if rare := [entry["values"] for entry in counts if entry["counts"] < _RARE_CLASS]:
            note(f"Too few rows to learn well: under {_RARE_CLASS} have the class {listed(rare)}.")
    return task, y
