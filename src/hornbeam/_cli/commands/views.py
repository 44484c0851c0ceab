"""`hornbeam show` and `hornbeam export`: a saved model in every other form."""

import sys
from typing import Any, cast

import hornbeam
from hornbeam._cli.classes import choose_positive, positive_of
from hornbeam._cli.descriptions import columns_that_matter, describe_model, model_text, write_report
from hornbeam._cli.options import Request
from hornbeam._cli.outputs import (
    PAGES,
    PICTURES,
    TABLES,
    check_ending,
    check_outputs,
    output_stream,
    save_table,
)
from hornbeam._files.messages import UserError, json_text, listed, note, quoted
from hornbeam._model.model import model_of, training_file_of
from hornbeam._model.spelling import counted
from hornbeam._views.report.findings import Findings


def show(asked: Request) -> None:
    check_outputs([asked.output], [asked.model_path])
    path = "" if asked.as_json else asked.output or ""
    check_ending(path or None, (*PICTURES, *PAGES, ".txt"), "show")
    is_picture = path.lower().endswith(PICTURES)
    if asked.root and not is_picture:
        raise UserError("--root is for pictures: add -o FILE.svg.")
    model = _load(asked, needs_tree=is_picture)
    if asked.as_json:
        _write(json_text(describe_model(model)), asked.output)
    elif is_picture:
        hornbeam.draw(
            model, root=asked.root, max_depth=asked.depth, positive=positive_of(model)
        ).save(path)
        note(f"Wrote {path}.")
    elif path.lower().endswith(PAGES):
        write_report(model, path, Findings())
    else:
        if model_of(model).is_forest:
            note("--tree N shows one of the trees, counting from 0.")
        names = model_of(model).target.names
        heading = f"Predicting {listed(names)}" if names else "Model"
        parts = [model_text(model, asked.depth, heading), columns_that_matter(model)]
        _write("\n\n".join(filter(None, parts)), asked.output)


def export(asked: Request) -> None:
    check_outputs([asked.output], [asked.model_path])
    for options, is_given, forms in (
        ("--proba is", asked.proba, ("sql", "python")),
        ("--node and --name are", asked.node or asked.name is not None, ("sql",)),
        ("--rename is", asked.rename, ("sql",)),
        ("--positive is", asked.positive is not None, ("rules",)),
    ):
        if is_given and asked.form not in forms:
            raise UserError(f"{options} for --to {' and --to '.join(forms)}.")
    # Writing refuses the kinds of workbook that are only read.
    is_table = (asked.output or "").lower().endswith((*TABLES, ".ods", ".xls"))
    if is_table and asked.form != "rules" and not asked.as_json:
        raise UserError(f"--to {asked.form} writes no table, so -o needs another ending.")
    model = _load(asked, needs_tree=asked.form in ("rules", "dot"))
    if asked.form == "onnx":
        if asked.as_json or (asked.output is None and sys.stdout.isatty()):
            raise UserError("ONNX is not text. Write it with -o FILE.onnx, and without --json.")
        content = hornbeam.export_onnx(model).SerializeToString()
        with output_stream(asked.output) as stream:
            stream.write(content)
    elif asked.form == "rules":
        rules = hornbeam.export_rules(model, positive=positive_of(model))
        if asked.as_json:
            _write(json_text(rules.to_frame("pyarrow").to_pylist()), asked.output)
        elif asked.output is not None and is_table:
            save_table(rules.to_frame("pyarrow"), asked.output, "rules")
        else:
            _write(str(rules), asked.output)
    else:
        text = _source_text(model, asked)
        if asked.as_json:
            text = json_text({"format": asked.form, "text": text})
        _write(text, asked.output)


def _source_text(model: Any, asked: Request) -> str:
    if asked.form == "sql":
        table = tuple(asked.table.split("."))
        name = "prediction" if asked.name is None else asked.name
        return hornbeam.export_sql(
            model,
            table,
            dialect=asked.dialect,
            proba=asked.proba,
            node=asked.node,
            name=name,
            feature_names=dict(_renamed(model, text) for text in asked.rename),
        )
    if asked.form == "python":
        return hornbeam.export_python(model, proba=asked.proba)
    return cast(str, hornbeam.export_graphviz(model, filled=True, rounded=True))


def _renamed(model: Any, text: str) -> tuple[str, str]:
    """The two names in OLD=NEW. Either may hold an equals sign too."""
    known = [name for name in model_of(model).schema.names or () if text.startswith(f"{name}=")]
    old = max(known, key=len, default=text.partition("=")[0])
    if not (new := text[len(old) + 1 :]):
        raise UserError(f"--rename takes OLD=NEW, not {quoted(text)}.")
    return old, new


def _load(asked: Request, needs_tree: bool) -> Any:
    model, tree = hornbeam.load(asked.model_path), asked.tree
    choose_positive(model, asked.positive)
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
    member = model[tree]
    member.positive_ = positive_of(model)
    member.file_spelling_ = training_file_of(model)
    return member


def _write(text: str, path: str | None) -> None:
    with output_stream(path) as stream:
        stream.write(text.rstrip("\n").encode() + b"\n")
