"""Rows with their true targets, read from a file with the types that a fitted model knows."""

from typing import Any

import numpy as np
import pyarrow as pa

from hornbeam._cli.dataset import all_rows, usable_rows
from hornbeam._cli.scoring import name_target
from hornbeam._data.schema import ColumnType, Schema
from hornbeam._files.cells.fitted import FittedColumns
from hornbeam._files.for_model import open_for_model
from hornbeam._files.messages import UserError, listed, note, quoted
from hornbeam._files.names import find_column
from hornbeam._files.options import FileOptions
from hornbeam._model.model import model_of, training_file_of
from hornbeam._views.given_rows import GivenRows


def target_name(estimator: Any, asked: str | None) -> str:
    target = model_of(estimator).target
    if target.n_outputs > 1:
        raise UserError(
            f"This model has {target.n_outputs} targets, and the command scores one. "
            "In Python, hornbeam.export_html scores them all."
        )
    if name := asked or (target.names and target.names[0]):
        return name
    raise UserError("The model does not know the name of its target. Give it with --target.")


def read_labelled(
    estimator: Any, path: str, file_options: FileOptions, target: str, weight: str | None
) -> GivenRows:
    """Without `weight`, the column that weighed the training rows is used, if the file has it."""
    model, spelling = model_of(estimator), training_file_of(estimator)
    also = {"--target": target} | ({"--weight": weight} if weight else {})
    with open_for_model(estimator, path, file_options, also) as opened:
        own, columns, conventions = opened.others, opened.columns, opened.conventions
        if not weight and (weight := _remembered_weight(spelling, opened.file.names)):
            own.append(weight)
        rows = all_rows(opened.file)
    units = spelling.get("units", {})

    # The target and the weight are read as if they were the columns of a model.
    labels = tuple(model.target.classes[0].tolist()) if model.target.classes else ()
    types = {0: ColumnType("category", labels)} if labels else {}
    schema = Schema(np.zeros(len(own), np.int64), tuple(own), types)
    if model.target.names and model.target.names[0] in units:
        units = units | {own[0]: units[model.target.names[0]]}
    X = columns.read(rows)
    y, *rest = FittedColumns(schema, units, own, conventions).read(rows).combine_chunks().columns
    y = y.combine_chunks()
    kept, weights, _ = usable_rows(rows, own[0], y, (own[1], rest[0]) if rest else None)
    columns.note_unseen()
    if labels:
        _check_classes(y.filter(kept), labels, own[0])
    return GivenRows(name_target(estimator, target), X.filter(kept), y.filter(kept), weights)


def _remembered_weight(spelling: dict[str, Any], names: list[str]) -> str | None:
    if (name := spelling.get("weight")) is None:
        return None
    if found := find_column(name, names):
        note(f"Rows are weighed by {quoted(found)}, as in training.")
    else:
        note(f"Each row counts once: the file lacks {quoted(name)}, the weight in training.")
    return found


def _check_classes(y: pa.Array, labels: tuple[Any, ...], name: str) -> None:
    found, known = y.unique().to_pylist(), set(labels)
    new = [label for label in found if label not in known]
    if len(new) == len(found):
        raise UserError(
            f"Column {quoted(name)} holds {listed(new)}, and the model's classes are "
            f"{listed(labels)}."
        )
    if new:
        note(f"Training never saw the class {listed(new)}, so those rows count as mistakes.")
