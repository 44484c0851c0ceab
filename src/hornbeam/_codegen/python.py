"""A model as the source of a Python module that needs only the standard library."""

import inspect
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import date, timedelta
from functools import cache
from typing import Any

import hornbeam
from hornbeam._codegen import python_runtime
from hornbeam._codegen.branching import Branching, Way, fractions, membership
from hornbeam._codegen.cleaning import Cleaning, cleanings_of, unit_notes
from hornbeam._codegen.whole_model import blends_leaves, labels_of
from hornbeam._data.schema import TIME_KINDS, ColumnType
from hornbeam._data.spellings import spellings_of
from hornbeam._data.tidying import PADDING
from hornbeam._model.conditions import Condition
from hornbeam._model.decisions import predictions_of
from hornbeam._model.importances import split_columns
from hornbeam._model.model import Model, check_predicts_means, model_of
from hornbeam._model.nodes import Nodes, nodes_of
from hornbeam._model.spelling import time_limit
from hornbeam._model.tree import Shares

INDENT = "    "

_OPENING = '''"""A {kind}, exported by hornbeam {release}.

`predict(row)` takes a mapping from column {key} to value. A blank is None or NaN.
"""

import datetime
import unicodedata
from math import inf, isnan, nan
from numbers import Number
from typing import Any'''


def export_python(model: Any, *, proba: bool = False) -> str:
    """The source of a module whose `predict(row)` agrees with `model.predict`.

    `row` maps column names to values, or positions if the model was fitted without names, so that
    a list will do. With several outputs the result is a tuple. The module imports only from the
    standard library.

    With `proba`, a classifier's module also has `predict_proba(row)`, which gives a dictionary from
    class to probability. Those of forests and of C4.5 always have it.
    """
    fitted = model_of(model)
    check_predicts_means(model, "export_python")
    classify = fitted.target.classes is not None
    if proba and not classify:
        raise ValueError("proba=True needs a classifier: a regressor has no probabilities.")
    if classify and (proba or fitted.is_forest or fitted.algorithm == "c45"):
        main = _probability_functions(fitted)
    elif blends_leaves(fitted):
        main = _mean_functions(fitted)
    else:
        main = _single_function(fitted)
    kind = f"forest of {len(fitted.trees)} trees" if fitted.is_forest else "decision tree"
    key = "position" if fitted.schema.names is None else "name"
    opening = _OPENING.format(kind=kind, release=hornbeam.__version__, key=key)
    if notes := unit_notes(model):
        opening += "\n\n" + "\n".join(f"# {note}" for note in notes)
    parts, helpers = main
    parts = [opening, *parts, *_reading(fitted, cleanings_of(model), helpers)]
    return "\n\n\n".join([*parts, *_runtime(helpers)]) + "\n"


Functions = tuple[list[str], list[str]]
"""The source of some definitions, and the names of the runtime functions that they call."""


def _single_function(model: Model) -> Functions:
    nodes = nodes_of(model)
    if model.target.classes is None:
        branching, result_at = _by_values(nodes)
    else:
        positions = predictions_of(nodes.tree, model.target)
        labels = [list(map(_literal, output)) for output in labels_of(model)]
        rows = positions.tolist()
        branching = Branching(nodes).deciding(positions)

        def result_at(node: int) -> str:
            return _one_or_tuple([names[at] for names, at in zip(labels, rows[node], strict=True)])

    return [_function("predict(row)", ["x = _read(row)", *_body(branching, result_at)])], []


def _mean_functions(model: Model) -> Functions:
    result = "_mean([tree(x) for tree in _TREES])"
    if model.target.n_outputs > 1:
        result = "tuple(map(_mean, zip(*[tree(x) for tree in _TREES])))"
    predict = _function("predict(row)", ["x = _read(row)", f"return {result}"])
    return [predict, *_tree_functions(model, _by_values)], ["_mean"]


def _probability_functions(model: Model) -> Functions:
    classes = _one_or_tuple([f"[{', '.join(map(_literal, each))}]" for each in labels_of(model)])
    label = "_likeliest(predict_proba(row))"
    shares = "_mean_shares([tree(x) for tree in _TREES], CLASSES)"
    if model.target.n_outputs > 1:
        label = "tuple(map(_likeliest, predict_proba(row)))"
        shares = "tuple(map(_mean_shares, zip(*[tree(x) for tree in _TREES]), CLASSES))"
    if model.algorithm == "c45" and blends_leaves(model):
        shares, helper = "_blend(_split_0, x, CLASSES)", "_blend"
        definitions = list(_split_functions(nodes_of(model)))
    else:
        helper = "_mean_shares"
        definitions = _tree_functions(model, lambda nodes: (Branching(nodes), _share_texts(nodes)))
    predict = [_function("predict(row)", [f"return {label}"])]
    if len(model.trees) == 1 and model.trees[0].decision is not None:
        predict, _ = _single_function(model)  # Its answers cannot be read from its shares.
    return [
        f"CLASSES = {classes}",
        *predict,
        _function("predict_proba(row)", ["x = _read(row)", f"return {shares}"]),
        *definitions,
    ], ["_likeliest", helper]


ResultAt = Callable[[int], str]
"""Gives the source of what is returned at a node."""


def _by_values(nodes: Nodes) -> tuple[Branching, ResultAt]:
    values = nodes.tree.values()
    rows = values.tolist()
    return Branching(nodes).deciding(values), lambda node: _one_or_tuple(
        list(map(repr, rows[node]))
    )


def _share_texts(nodes: Nodes) -> ResultAt:
    """Spells a node's shares as a dictionary for each output."""
    keys = [
        (output, _literal(label))
        for output, labels in enumerate(labels_of(nodes.model))
        for label in labels
    ]
    assert isinstance(nodes.tree.node_values, Shares)
    start, label, share = (array.tolist() for array in nodes.tree.node_values[:3])

    def result_at(node: int) -> str:
        entries: list[list[str]] = [[] for _ in range(nodes.model.target.n_outputs)]
        for at in range(start[node], start[node + 1]):
            output, key = keys[label[at]]
            entries[output].append(f"{key}: {share[at]!r}")
        return _one_or_tuple(["{" + ", ".join(each) + "}" for each in entries])

    return result_at


def _tree_functions(model: Model, plan: Callable[[Nodes], tuple[Branching, ResultAt]]) -> list[str]:
    names = [f"_tree_{index}" for index in range(len(model.trees))]
    functions = [
        _function(f"{name}(x)", _body(*plan(nodes_of(model, index))))
        for index, name in enumerate(names)
    ]
    return [*functions, "\n".join(["_TREES = [", *(f"{INDENT}{name}," for name in names), "]"])]


def _body(branching: Branching, result_at: ResultAt) -> list[str]:
    lines = []
    model = branching.nodes.model

    def write(opened: Way, indent: str) -> None:
        for way in branching.tests(opened):
            if way.condition is None:
                lines.append(f"{indent}return {result_at(way.node)}")
                break
            lines.append(indent + _if(way.condition, model))
            if way.is_final:
                lines.append(f"{indent}{INDENT}return {result_at(way.node)}")
            else:
                write(way, indent + INDENT)

    write(branching.way_to(0), "")
    return lines


def _split_functions(nodes: Nodes) -> Iterator[str]:
    """A function for each split of a C4.5 tree, which says where a row goes next."""
    shares = _share_texts(nodes)
    for node in range(len(nodes)):
        if nodes.is_leaf(node):
            continue
        conditions, children = zip(*nodes.branches(node), strict=True)
        ends = [shares(child) if nodes.is_leaf(child) else f"_split_{child}" for child in children]
        lines = []
        for condition, end in zip(conditions, ends, strict=True):
            lines += [_if(condition, nodes.model), f"{INDENT}return [(1.0, {end})]"]
        parts = zip(fractions(nodes, node), ends, strict=True)
        lines += ["return [", *(f"{INDENT}({part!r}, {end})," for part, end in parts if part), "]"]
        yield _function(f"_split_{node}(x)", lines)


def _if(condition: Condition, model: Model) -> str:
    cell = f"x[{condition.column if model.schema.names is None else condition.name!r}]"
    if condition.type.kind == "category":
        return f"if {_category_test(cell, condition)}:"
    if condition.takes_no_value:
        return f"if isnan({cell}):" if condition.blank else "if False:"
    if condition.takes_every_value:
        return "if True:" if condition.blank else f"if not isnan({cell}):"
    sign, limit = ("<=", condition.at_most) if condition.above is None else (">", condition.above)
    line = f"if {cell} {sign} {limit!r}{f' or isnan({cell})' if condition.blank else ''}:"
    if limit is not None and condition.type.kind in TIME_KINDS:
        return f"{line}  # {time_limit(limit, condition.type)}"
    return line


def _category_test(cell: str, condition: Condition) -> str:
    values, outside = membership(condition)
    listed = list(map(repr, values)) + ["None"] * (condition.blank != outside)
    if not listed:
        return str(outside)
    if listed == ["None"]:
        return f"{cell} is {'not ' * outside}None"
    if len(listed) == 1:
        return f"{cell} {'!=' if outside else '=='} {listed[0]}"
    return f"{cell} {'not ' * outside}in {{{', '.join(listed)}}}"


def _reading(model: Model, cleanings: list[Cleaning], helpers: list[str]) -> list[str]:
    """The function that reads a row, after its constants. What it calls is added to `helpers`."""
    lines, constants = [], []
    for column in split_columns(model).tolist():
        key = repr(column if model.schema.names is None else model.schema.names[column])
        kind = model.schema.type_of(column)
        reader, options = _reader(kind), ", zoned=True" * (kind.time_zone is not None)
        if reader == "_text_category":
            spellings = spellings_of(kind.categories)
            if spellings.others:
                constants.append(f"_SPELLINGS_{column} = {spellings.others!r}")
                options += f", _SPELLINGS_{column}"
            options += ", numbers=True" * spellings.has_numbers
        cell, cleaning = f"row[{key}]", cleanings[column]
        helpers.append(reader)
        if cleaning.is_tidied:
            cell = f"_tidied({cell}, {tuple(cleaning.blank_texts)!r})"
            helpers.append("_tidied")
        cell = f"{reader}({cell}{options})"
        if marked := [
            *cleaning.blank_values,
            *(() if cleaning.is_tidied else cleaning.blank_texts),
        ]:
            cell = f"_unless({cell}, {marked!r}, {'None' if kind.kind == 'category' else 'nan'})"
            helpers.append("_unless")
        lines.append(f"{INDENT}{key}: {cell},")
    constants += [f"PADDING = {PADDING!r}"] * ("_tidied" in helpers)
    return [*constants, _function("_read(row)", ["return {", *lines, "}"])]


def _reader(kind: ColumnType) -> str:
    """The runtime function that reads a column."""
    if kind.kind == "category":
        is_text = {isinstance(category, str) for category in kind.categories}
        if len(is_text) != 1:
            return "_category"
        return "_text_category" if is_text.pop() else "_numeric_category"
    if kind.kind in ("datetime", "duration"):
        return "_microseconds"
    return {"date": "_day", "time": "_time_of_day"}.get(kind.kind, "_number")


def _runtime(called: list[str]) -> list[str]:
    """The source of these runtime functions, and of those that they call."""
    needed = list(dict.fromkeys(called))
    for name in needed:
        inner = dict.fromkeys(re.findall(r"\b(_\w+)\(", _source_of(name)))
        needed += [other for other in inner if other not in needed]
    return list(map(_source_of, needed))


@cache
def _source_of(name: str) -> str:
    return inspect.getsource(getattr(python_runtime, name)).rstrip()


def _function(signature: str, lines: Iterable[str]) -> str:
    return f"\n{INDENT}".join([f"def {signature}:", *lines])


def _one_or_tuple(items: list[str]) -> str:
    return items[0] if len(items) == 1 else f"({', '.join(items)})"


def _literal(label: Any) -> str:
    if isinstance(label, timedelta):
        return repr(timedelta(label.days, label.seconds, label.microseconds))
    if isinstance(label, date):
        kind = "datetime" if hasattr(label, "hour") else "date"
        return f"datetime.{kind}.fromisoformat({label.isoformat()!r})"
    return repr(label)
