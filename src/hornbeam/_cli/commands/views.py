"""`hornbeam show` and `hornbeam export`: a saved model in every other form."""

import sys
from typing import Any, cast

import hornbeam
from hornbeam._cli.console import UserError, counted, json_text, note
from hornbeam._cli.descriptions import (
    columns_that_matter,
    describe_model,
    importances_of,
    model_text,
)
from hornbeam._cli.outputs import PICTURES, check_ending, check_outputs, output_stream
from hornbeam._model.model import model_of

_PAGES = (".html", ".htm")


def show(
    model_path: str,
    output: str | None,
    tree: int | None,
    depth: int | None,
    root: int,
    as_json: bool,
) -> None:
    check_outputs([output], [model_path])
    if not as_json:
        check_ending(output, (*PICTURES, *_PAGES, ".txt"), "show")
    is_picture = not as_json and output is not None and output.lower().endswith(PICTURES)
    if root and not is_picture:
        raise UserError("--root is for pictures: add -o FILE.svg.")
    model = _load(model_path, tree, needs_tree=is_picture)
    if as_json:
        _write(json_text(describe_model(model)), output)
    elif output is not None and is_picture:
        hornbeam.draw(model, root=root, max_depth=depth).save(output)
        note(f"Wrote {output}.")
    elif output is not None and output.lower().endswith(_PAGES):
        hornbeam.export_html(model, output)
        note(f"Wrote {output}.")
    else:
        if model_of(model).is_forest:
            note("--tree N shows one of the trees, counting from 0.")
        parts = [model_text(model, depth, "Model"), columns_that_matter(importances_of(model))]
        _write("\n\n".join(filter(None, parts)), output)


def export(
    model_path: str,
    form: str,
    output: str | None,
    tree: int | None,
    table: str,
    dialect: str,
    proba: bool,
    as_json: bool,
) -> None:
    check_outputs([output], [model_path])
    if proba and form not in ("sql", "python"):
        raise UserError("--proba is for --to sql and --to python.")
    model = _load(model_path, tree, needs_tree=form in ("rules", "dot"))
    if form == "onnx":
        if as_json or (output is None and sys.stdout.isatty()):
            raise UserError("ONNX is not text. Write it with -o FILE.onnx, and without --json.")
        content = hornbeam.export_onnx(model).SerializeToString()
        with output_stream(output) as stream:
            stream.write(content)
    elif form == "rules":
        rules = hornbeam.export_rules(model)
        _write(json_text(rules.to_frame("pyarrow").to_pylist()) if as_json else str(rules), output)
    else:
        if form == "sql":
            text = hornbeam.export_sql(model, tuple(table.split(".")), dialect=dialect, proba=proba)
        elif form == "python":
            text = hornbeam.export_python(model, proba=proba)
        else:
            text = cast(str, hornbeam.export_graphviz(model, filled=True, rounded=True))
        _write(json_text({"format": form, "text": text}) if as_json else text, output)


def _load(path: str, tree: int | None, needs_tree: bool) -> Any:
    model = hornbeam.load(path)
    if not model_of(model).is_forest:
        if tree:
            raise UserError("--tree is for forests, and this model is a single tree.")
        return model
    if tree is None and not needs_tree:
        return model
    if tree is None or tree >= len(model):
        raise UserError(
            f"This model is a forest of {counted(len(model), 'tree')}. "
            f"Choose one, from --tree 0 to --tree {len(model) - 1}."
        )
    return model[tree]


def _write(text: str, path: str | None) -> None:
    with output_stream(path) as stream:
        stream.write(text.rstrip("\n").encode() + b"\n")
