"""`hornbeam predict`: every row of a file, in order, with the model's prediction beside it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

import hornbeam
from hornbeam._cli.classes import positive_of
from hornbeam._cli.console import progress
from hornbeam._cli.options import Request
from hornbeam._cli.outputs import check_outputs, output_stream
from hornbeam._codegen.whole_model import result_names
from hornbeam._files.for_model import open_for_model
from hornbeam._files.messages import UserError, note, quoted
from hornbeam._files.options import FileOptions
from hornbeam._files.passing import PassingCells
from hornbeam._files.writing import Batch, form_of, write_table
from hornbeam._model.model import model_of, predicts_quantiles


def run(asked: Request, file_options: FileOptions) -> None:
    check_outputs([asked.output], [asked.model_path, asked.data_path])
    name = ".json" if asked.as_json else asked.output or ""
    form = form_of(name)
    estimator = hornbeam.load(asked.model_path)
    model = model_of(estimator)
    if asked.proba and model.target.classes is None:
        raise UserError("--proba needs a classifier, and this model predicts a number.")
    if asked.interval is not None and not predicts_quantiles(estimator):
        instead = (
            "For classes, use --proba"
            if model.target.classes
            else "Fit one with --model quantile-forest"
        )
        raise UserError(f"--interval needs a quantile forest, which predicts numbers. {instead}.")
    if asked.node and model.is_forest:
        raise UserError("--node needs a single tree, and this model is a forest.")
    labels = [classes.tolist() for classes in model.target.classes or ()]
    predictions, shares = result_names(model.target, labels)
    bounds = [f"{name}_{end}" for name in predictions for end in ("low", "high") if asked.interval]
    added_names = predictions + bounds + shares * asked.proba
    added_names += ["node"] * asked.node + ["explanation"] * asked.explain

    with open_for_model(estimator, asked.data_path, file_options) as opened:
        names = opened.file.names + _unused_names(added_names, opened.file.names)
        passing = PassingCells(opened, form)

        def batches() -> Iterator[Batch]:
            n_rows = 0
            with progress("Predicting", "rows") as bar:
                for rows in opened.batches:
                    added = _added_columns(estimator, opened.columns.read(rows), asked)
                    yield dict(zip(names, passing.columns(rows) + added, strict=True))
                    n_rows += len(rows)
                    bar.update(len(rows))
            if not n_rows:
                yield dict.fromkeys(names, pa.array([], pa.string()))

        with output_stream(asked.output) as stream:
            # Excel shows UTF-8 rightly only after a byte-order mark, so its users get one.
            with_bom = asked.output is not None and not opened.file.is_plain_utf8
            write_table(batches(), stream, name, with_bom, guards_text=not asked.no_guard)
    opened.columns.note_unseen()


def _added_columns(estimator: Any, X: pa.Table, asked: Request) -> list[pa.Array]:
    columns = list(estimator.predict(X).reshape(len(X), -1).T)
    if asked.interval is not None:
        columns += list(estimator.predict_interval(X, asked.interval).reshape(len(X), -1).T)
    if asked.proba:
        shares = estimator.predict_proba(X)
        columns += list((np.hstack(shares) if isinstance(shares, list) else shares).T)
    if asked.node:
        columns.append(estimator.apply(X))
    if asked.explain:
        from hornbeam._views.explain import explain_rows

        columns.append(list(explain_rows(estimator, X, positive_of(estimator))))
    return list(map(pa.array, columns))


def _unused_names(wanted: list[str], taken: list[str]) -> list[str]:
    """The file keeps its own columns, even one that is already called `prediction`."""
    suffix, copy = "", 1
    while any(name + suffix in taken for name in wanted):
        copy += 1
        suffix = f"_{copy}"
    if suffix:
        note(f"The file has a column of that name, so the new one is {quoted(wanted[0] + suffix)}.")
    return [name + suffix for name in wanted]
