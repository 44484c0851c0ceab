"""A model as one SELECT for PostgreSQL, DuckDB or SQLite.

A query works in steps. The first reads the columns as the model does. If a row's answer blends
several leaves, further steps add up their parts, in the order that `predict` adds them so that even
ties fall the same way. No step's columns appear in the result.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hornbeam._export.arguments import as_names
from hornbeam._export.branching import (
    Branching,
    count_nodes,
    labels_of,
    mixes_answers,
    output_suffixes,
    used_columns,
)
from hornbeam._export.sql_cases import INDENT, LONGEST_CHAIN, Cells, blended_terms, case
from hornbeam._export.sql_dialects import DIALECTS, Dialect
from hornbeam._model.model import Model, model_of
from hornbeam._model.nodes import Nodes, nodes_of
from hornbeam._model.pruning import predictions_of
from hornbeam._model.tree import Shares

MOST_NODES = 4_000_000
"""With more, a query would pass the gigabyte that these databases accept."""
MOST_BYTES = 10**9
# Before 3.48 an SQLite function takes at most 127 arguments.
_MOST_ARGUMENTS = 100

Step = dict[str, str]
"""Expressions by their quoted names."""


@dataclass
class _Output:
    name: str
    expression: str
    sums: Sequence[Step] = ()
    """The running totals that it needs: each has one entry for each of the query's steps."""


def export_sql(
    model: Any,
    table: str | tuple[str, ...],
    *,
    dialect: str = "postgres",
    proba: bool = False,
    feature_names: Iterable[str] | None = None,
) -> str:
    """A SELECT of all the columns of `table`, and of a `prediction` that agrees with `predict`.

    `table` is one name, taken as it is, or a tuple such as `("schema", "name")`. `dialect` is
    "postgres", "duckdb" or "sqlite". With `proba`, each class gets a column `proba_<class>`.

    Columns are found by the names that the model was fitted with, or by `feature_names`, or else
    as x0, x1 and so on. A `ValueError` gives the reason if the database cannot express the model.
    """
    fitted = model_of(model)
    if dialect not in DIALECTS:
        raise ValueError(f"dialect must be 'postgres', 'duckdb' or 'sqlite', not {dialect!r}.")
    if proba and fitted.target.classes is None:
        raise ValueError("proba=True needs a classifier: a regressor has no probabilities.")
    parts = (table,) if isinstance(table, str) else table
    if not (isinstance(parts, tuple) and parts and all(isinstance(part, str) for part in parts)):
        raise TypeError(f"table must be a name, or a tuple of a schema and a name, not {table!r}.")
    if (n_nodes := count_nodes(fitted)) > MOST_NODES:
        raise _too_large(f"has {n_nodes:,} nodes, and a query may hold {MOST_NODES:,}")

    speech = DIALECTS[dialect](n_nodes)
    source = ".".join(map(speech.name, parts)) + " AS source"
    cells = Cells(speech, _column_names(fitted, feature_names, speech))
    outputs = (_blended_outputs if mixes_answers(fitted) else _leaf_outputs)(fitted, cells, proba)
    _check_width(cells, outputs)
    query = _ASSEMBLERS[dialect](source, cells, outputs)
    if (size := len(query.encode())) > MOST_BYTES:
        raise _too_large(f"needs a query of {size:,} bytes, and the limit is {MOST_BYTES:,}")
    return query


def _too_large(reason: str) -> ValueError:
    return ValueError(f"This model {reason}. Use fewer or smaller trees, or export_onnx.")


def _column_names(model: Model, given: Iterable[str] | None, dialect: Dialect) -> Sequence[str]:
    count = model.schema.n_columns
    names = model.schema.names or [f"x{column}" for column in range(count)]
    if given is not None:
        names = list(map(str, as_names("feature_names", given)))
        if len(names) != count:
            raise ValueError(f"feature_names has {len(names)} names for {count} columns.")
    used = set(used_columns(model))
    first: dict[bytes, int] = {}
    for column, name in enumerate(names):
        other = first.setdefault(dialect.same_name(name), column)
        if other != column and used & {other, column}:
            raise ValueError(
                f"{dialect.title} cannot tell the columns {names[other]!r} and {name!r} apart. "
                "Rename one in the table, and pass feature_names."
            )
    return names


def _output_names(model: Model) -> tuple[list[str], list[str]]:
    """The result's columns: a prediction for each output, and a probability for each class."""
    suffixes = output_suffixes(model.target)
    classes = zip(suffixes, labels_of(model), strict=False)
    shares = [f"proba{suffix}_{label}" for suffix, labels in classes for label in labels]
    return [f"prediction{suffix}" for suffix in suffixes], shares


def _value_cases(nodes: Nodes, cells: Cells, indent: str) -> list[str]:
    """An expression for each mean or class share of one tree."""
    answers = nodes.tree.answers
    columns: Iterable[NDArray[np.float64]]
    if isinstance(answers, Shares):
        shares = csr_array(answers[2::-1], shape=(len(nodes), answers.width)).T.tocsr()
        columns = (shares[label : label + 1].toarray()[0] for label in range(answers.width))
    else:
        columns = answers.T

    branching, number = Branching(nodes), cells.dialect.number
    if nodes.model.target.width > 1:
        branching.remember()
        number = cache(number)

    def case_of(values: NDArray[np.float64]) -> str:
        return case(branching.deciding(values), lambda at: number(values.item(at)), cells, indent)

    return list(map(case_of, columns))


def _leaf_outputs(model: Model, cells: Cells, proba: bool) -> list[_Output]:
    nodes = nodes_of(model)
    predictions, shares = _output_names(model)

    def label_case(labels: list[Any], positions: NDArray[np.intp]) -> str:
        texts = list(map(cells.dialect.value, labels))
        branching = Branching(nodes).deciding(positions)
        return case(branching, lambda node: texts[positions[node]], cells, INDENT)

    if model.target.classes is None:
        return list(map(_Output, predictions, _value_cases(nodes, cells, INDENT)))
    outputs = list(
        map(
            _Output,
            predictions,
            map(label_case, labels_of(model), predictions_of(nodes.tree, model.target).T),
        )
    )
    if proba:
        outputs += map(_Output, shares, _value_cases(nodes, cells, INDENT))
    return outputs


def _blended_outputs(model: Model, cells: Cells, proba: bool) -> list[_Output]:
    dialect = cells.dialect
    terms: Iterable[Sequence[str]]
    if model.algorithm == "c45":
        terms = blended_terms(nodes_of(model), cells)
    else:
        trees = (nodes_of(model, index) for index in range(len(model.trees)))
        terms = zip(*(_value_cases(nodes, cells, INDENT * 3) for nodes in trees), strict=True)
    sums = [_running_total(at, each, len(model.trees), dialect) for at, each in enumerate(terms)]
    means = [next(reversed(total)) for total in sums]
    predictions, shares = _output_names(model)
    values = [
        _Output(name, mean, [total])
        for name, mean, total in zip(shares or predictions, means, sums, strict=True)
    ]
    if model.target.classes is None:
        return values
    outputs, first = [], 0
    for name, labels in zip(predictions, labels_of(model), strict=True):
        own = slice(first, first := first + len(labels))
        outputs.append(_Output(name, _likeliest(labels, means[own], dialect), sums[own]))
    return outputs + values * proba


def _running_total(index: int, terms: Sequence[str], divisor: int, dialect: Dialect) -> Step:
    """Partial sums of `terms`, each built on the one before. The last is divided."""
    total: Step = {}
    zero = carried = dialect.number(0.0)
    terms = [term for term in terms if term != zero] or [zero]
    for first in range(0, len(terms), LONGEST_CHAIN):
        chain = f"\n{INDENT * 3}+ ".join([carried, *terms[first : first + LONGEST_CHAIN]])
        carried = dialect.name(f"#total {index}.{len(total)}")
        total[carried] = chain
    if divisor > 1:
        total[carried] = f"({total[carried]}) / {divisor}"
    return total


def _likeliest(labels: list[Any], shares: list[str], dialect: Dialect) -> str:
    if len(labels) == 1:
        return dialect.value(labels[0])
    greatest = shares
    while len(greatest) > 1:
        count = -(-len(greatest) // _MOST_ARGUMENTS)
        groups = [greatest[first::count] for first in range(count)]
        greatest = [f"{dialect.greatest}({', '.join(group)})" for group in groups]
    clauses = map("WHEN {} THEN {}".format, shares, map(dialect.value, labels))
    return f"\n{INDENT * 2}".join([f"CASE {greatest[0]}", *clauses]) + f"\n{INDENT}END"


def _steps(cells: Cells, outputs: list[_Output]) -> list[Step]:
    """The steps that these outputs need."""
    totals = {id(total): total for output in outputs for total in output.sums}.values()
    sums = zip_longest(*(total.items() for total in totals))
    steps = [cells.expressions, *(dict(filter(None, entries)) for entries in sums)]
    return [step for step in steps if step]


def _check_width(cells: Cells, outputs: list[_Output]) -> None:
    dialect = cells.dialect
    count = max(sum(map(len, _steps(cells, outputs))), len(cells.names) + len(outputs))
    if count > dialect.most_columns:
        raise ValueError(
            f"This model needs {count:,} columns for its inputs and classes, and {dialect.title} "
            f"allows {dialect.most_columns:,}. DuckDB has no such limit."
        )


def _listing(entries: Iterable[tuple[str, str]], depth: int) -> str:
    return ",".join(f"\n{INDENT * depth}{expression} AS {name}" for name, expression in entries)


def _results(outputs: list[_Output], dialect: Dialect) -> str:
    return _listing([(dialect.name(each.name), each.expression) for each in outputs], 1)


def _chain(steps: list[Step], start: str = "", ending: str = "") -> tuple[str, str]:
    """A WITH clause in which each step adds to the one before, and a FROM clause for the last."""
    definitions, earlier = [], start and f"\nFROM {start}"
    for number, step in enumerate(steps, 1):
        select = f"SELECT{' *,' if earlier else ''}{_listing(step.items(), 2)}"
        definitions.append(f'"#step {number}" AS ({select}{earlier}{ending})')
        earlier = f'\nFROM "#step {number}"'
    return f"WITH {', '.join(definitions)}\n" if steps else "", earlier


# This stops a planner from copying each expression to every place that names it.
_FENCE = "\nLIMIT 1 OFFSET 0"


def _for_postgres(source: str, cells: Cells, outputs: list[_Output]) -> str:
    steps, last = _chain(_steps(cells, outputs), ending=_FENCE)
    result = f"{steps}SELECT{_results(outputs, cells.dialect)}{last}"
    return f"SELECT source.*, result.*\nFROM {source}, LATERAL (\n{result}\n) AS result\n"


def _for_duckdb(source: str, cells: Cells, outputs: list[_Output]) -> str:
    needed = _steps(cells, outputs)
    steps, last = _chain(needed, start=source)
    hidden = ", ".join(name for step in needed for name in step)
    own = f"* EXCLUDE ({hidden})" if hidden else "*"
    return f"{steps}SELECT {own},{_results(outputs, cells.dialect)}{last}\n"


def _for_sqlite(source: str, cells: Cells, outputs: list[_Output]) -> str:
    """SQLite has neither LATERAL nor EXCLUDE, so each result works out its own steps."""
    results = []
    for output in outputs:
        steps, last = _chain(_steps(cells, [output]), ending=_FENCE)
        results.append(_Output(output.name, f"({steps}SELECT\n{INDENT}{output.expression}{last})"))
    return f"SELECT source.*,{_results(results, cells.dialect)}\nFROM {source}\n"


_ASSEMBLERS = {"postgres": _for_postgres, "duckdb": _for_duckdb, "sqlite": _for_sqlite}
