"""From a file to what an estimator learns from: the columns, the target and the weights."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hornbeam._cli.console import progress
from hornbeam._cli.options import TrainingOptions
from hornbeam._cli.roles import Roles, choose_task, labels_as_typed, leave_out, reason_to_leave_out
from hornbeam._data.tidying import tidy
from hornbeam._files.cells.conventions import Conventions
from hornbeam._files.cells.guessing import describe_categories
from hornbeam._files.cells.typed import TypedColumns, typed_columns
from hornbeam._files.header import Expected
from hornbeam._files.messages import UserError, note, quoted
from hornbeam._files.opening import open_table
from hornbeam._files.options import FileOptions
from hornbeam._files.rows import Rows, TableFile, as_mask, is_number, is_text
from hornbeam._model.spelling import counted
from hornbeam._views.given_rows import GivenRows

_TOTAL = re.compile(
    r"(grand )?totals?|sum|gesamt|summe|合计|总计|合計|總計|합계|총계", re.IGNORECASE
)


@dataclass(frozen=True)
class Dataset:
    """A training file, read and typed."""

    X: pa.Table
    y: pa.Array
    weights: NDArray[np.float64] | None
    target: str
    task: str
    left_out: dict[str, str]
    """The columns that the file has and `X` lacks, unasked, each with the reason."""
    n_without_target: int
    spelling: dict[str, Any]
    """How the file wrote its cells, where a file to predict from could not show it."""
    times: NDArray[Any] | None = None
    """The column of `--time`, as numbers or as NumPy's dates."""
    time: str | None = None

    @property
    def is_classification(self) -> bool:
        return self.task == "classification"

    @property
    def fit_arguments(self) -> dict[str, Any]:
        return {} if self.weights is None else {"sample_weight": self.weights}

    @cached_property
    def labels(self) -> list[Any]:
        """The classes, in order."""
        return sorted(self.y.unique().to_pylist())

    @cached_property
    def truth(self) -> NDArray[Any]:
        """The target, with each class as its position in `labels`."""
        return self.as_numbers(self.y)

    def given_to(self, model: Any) -> GivenRows:
        return GivenRows(model, self.X, self.y, self.weights)

    def as_numbers(self, values: pa.Array) -> NDArray[Any]:
        if self.is_classification:
            values = pc.index_in(values, pa.array(self.labels))
        return values.to_numpy()

    def take(self, rows: NDArray[np.intp]) -> Self:
        weights = None if self.weights is None else self.weights[rows]
        times = None if self.times is None else self.times[rows]
        return replace(self, X=self.X.take(rows), y=self.y.take(rows), weights=weights, times=times)


def load_dataset(path: str, file_options: FileOptions, options: TrainingOptions) -> Dataset:
    with open_table(path, file_options, Expected([options.target])) as file:
        roles = Roles(options, file.names)
        rows = all_rows(file)

    conventions = Conventions(file_options, file, training={})
    typed = _typed_columns(rows, roles, conventions)
    columns = dict(typed.columns)
    y = labels_as_typed(columns.pop(roles.target), typed.readings.get(roles.target), options)
    weight = (roles.weight, columns.pop(roles.weight)) if roles.weight else None
    kept, weights, n_without_target = usable_rows(rows, roles.target, y, weight)
    if not kept.all():
        y, columns = y.filter(kept), {name: cells.filter(kept) for name, cells in columns.items()}

    task, y = choose_task(y, rows.numbers[kept], roles, options)
    times = _times(columns[roles.time], roles.time, rows.numbers[kept]) if roles.time else None
    if roles.time in roles.dropped:
        del columns[roles.time]
    left_out = leave_out(columns, roles, file)
    spelling = {
        "units": typed.units,
        "times": typed.times(columns),
        "variants": {
            column.name: variants
            for column in typed.words
            if column.name in columns and (variants := _variants(rows.table[column.name]))
        },
        "target": roles.target,
        **conventions.summary(),
        "weight": roles.weight,
    }
    X = pa.table(columns)
    return Dataset(
        X, y, weights, roles.target, task, left_out, n_without_target, spelling, times, roles.time
    )


def _variants(raw: pa.ChunkedArray) -> dict[str, str]:
    """The cells that tidying changes by more than the plain spaces around them, and the results."""
    texts = pc.utf8_trim(raw.unique().drop_null(), " ")
    unusual = texts.filter(pc.invert(pc.ascii_is_printable(texts))).to_pylist()
    return {text: tidied for text in unusual if (tidied := tidy(text)) != text}


def all_rows(file: TableFile) -> Rows:
    batches = []
    with progress("Reading", "rows") as bar:
        for batch in file.batches:
            batches.append(batch)
            bar.update(len(batch))
    if not sum(map(len, batches)):
        raise UserError("The file has column names, but no rows.")
    return _without_totals(Rows.joined(batches))


def usable_rows(
    rows: Rows, target: str, y: pa.Array, weight: tuple[str, pa.Array] | None
) -> tuple[NDArray[np.bool_], NDArray[np.float64] | None, int]:
    """Which rows have a target and some weight, their weights, and how many lack a target."""
    has_target = ~as_mask(pc.is_null(y, nan_is_null=True))
    n_without_target = _count_without_target(rows, has_target, target)
    if weight is None:
        return has_target, None, n_without_target
    weights = _weights(weight[1], weight[0], rows.numbers, has_target)
    return weights > 0, weights[weights > 0], n_without_target


def _without_totals(rows: Rows) -> Rows:
    """Leave out a last row that sums the others, and the empty rows below it."""
    tail = rows.table.slice(max(len(rows) - 20, 0))
    # Python cannot hold every time, and only whether there is one matters.
    columns = [c.is_valid() if pa.types.is_temporal(c.type) else c for c in tail.columns]
    for back, cells in enumerate(reversed(pa.table(columns, tail.column_names).to_pylist()), 1):
        filled = [(name, cell) for name, cell in cells.items() if cell and str(cell).strip()]
        if not filled:
            continue
        name, cell = filled[0]
        is_total = is_text(rows.table[name].type) and _TOTAL.fullmatch(cell.strip(" :："))
        if is_total and pc.sum(pc.equal(rows.table[name], cell)).as_py() == 1:
            note(f"Left out row {rows.numbers[-back]}: {quoted(cell)} marks it as a sum.")
            return rows.where(np.arange(len(rows)) < len(rows) - back)
        break
    return rows


def _count_without_target(rows: Rows, has_target: NDArray[np.bool_], target: str) -> int:
    """Note the rows that have something in them, but no target."""
    if not has_target.any():
        raise UserError(f"The target {quoted(target)} is blank in every row.")
    lacking = rows.where(~has_target)
    is_filled = lacking.is_filled()
    if count := int(is_filled.sum()):
        first = lacking.numbers[is_filled.argmax()]
        note(
            f"Left out {counted(count, 'row')} with no {quoted(target)}; the first is row {first}."
        )
    return count


def _weights(
    column: pa.Array, name: str, numbers: NDArray[np.int64], has_target: NDArray[np.bool_]
) -> NDArray[np.float64]:
    if not is_number(column.type):
        raise UserError(f"--weight: column {quoted(name)} holds {column.type}, not numbers.")
    weights = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    weights = np.where(has_target, weights, 0)
    is_usable = np.isfinite(weights) & (weights >= 0)
    if not is_usable.all():
        row = is_usable.argmin()
        found = "blank" if np.isnan(weights[row]) else f"{weights[row]:g}"
        raise UserError(
            f"--weight: {quoted(name)} is {found} in row {numbers[row]}. Every weight has to be "
            "a number, zero or more."
        )
    if not weights.any():
        raise UserError(f"--weight: {quoted(name)} is zero in every row.")
    if n_zero := np.count_nonzero(has_target & (weights == 0)):
        note(f"Left out {counted(int(n_zero), 'row')} of weight 0.")
    return weights


def _times(column: pa.Array, name: str, numbers: NDArray[np.int64]) -> NDArray[Any]:
    if not is_number(column.type) and not pa.types.is_temporal(column.type):
        raise UserError(f"--time: column {quoted(name)} holds neither dates nor numbers.")
    if (is_blank := as_mask(pc.is_null(column, nan_is_null=True))).any():
        raise UserError(f"--time: {quoted(name)} is blank in row {numbers[is_blank.argmax()]}.")
    return column.to_numpy(zero_copy_only=False)


def _typed_columns(rows: Rows, roles: Roles, conventions: Conventions) -> TypedColumns:
    names = [
        name for name in rows.table.column_names if name not in roles.dropped or name == roles.time
    ]
    typed = typed_columns(rows, names, conventions, roles.categorical, roles.numeric)
    kept = [
        column
        for column in typed.words
        if column.name in roles.categorical or not reason_to_leave_out(column.name, column.encoded)
    ]
    describe_categories(kept, roles.categorical)
    return typed
