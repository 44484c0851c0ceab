"""A model as one SELECT."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hornbeam._codegen.cleaning import cleanings_of, unit_notes
from hornbeam._codegen.sql.cases import LONGEST_CHAIN, blended_terms, branching_of, case
from hornbeam._codegen.sql.cells import Cells
from hornbeam._codegen.sql.dialect import Dialect
from hornbeam._codegen.sql.dialects import DIALECTS, INDENT
from hornbeam._codegen.sql.names import DEFAULT_NAME, Names
from hornbeam._codegen.sql.steps import OutputColumn, Step, name_check, query_of
from hornbeam._codegen.whole_model import (
    blends_leaves,
    count_nodes,
    labels_of,
    sole_classes,
)
from hornbeam._model.decisions import predictions_of
from hornbeam._model.model import Model, check_predicts_means, model_of, training_file_of
from hornbeam._model.nodes import Nodes, nodes_of
from hornbeam._model.tree import LEAF, Shares

MOST_PLAIN_NODES = 255
"""A larger tree reads each column once, in a step of its own, and not again in every test."""
# Before 3.48 an SQLite function takes at most 127 arguments.
_MOST_ARGUMENTS = 100
_OTHER_TITLES = {
    "mariadb": "mysql",
    "postgresql": "postgres",
    "mssql": "sqlserver",
    "tsql": "sqlserver",
    "databricks": "spark",
}


def export_sql(
    model: Any,
    table: str | tuple[str, ...],
    *,
    dialect: str = "postgres",
    proba: bool = False,
    node: bool = False,
    name: str = DEFAULT_NAME,
    feature_names: Iterable[str] | Mapping[str, str] | None = None,
) -> str:
    """A SELECT of all the columns of `table`, and of a `prediction` that agrees with `predict`.

    `table` is one name, taken as it is, or a tuple such as `("schema", "name")`. `dialect` is
    "postgres", "duckdb", "sqlite", "mysql", "spark", "bigquery", "snowflake" or "sqlserver".

    With `proba`, each class gets a column `proba_<class>`. With `node`, a single tree adds the
    column `node`, as `apply` gives it. `name` replaces `prediction`, and goes before the names of
    those columns: pass one if the table has a column of such a name already, or the query stops
    with the database's error that the name is ambiguous.

    Columns are found by the names that the model was fitted with, or by `feature_names`, or else
    as x0, x1 and so on. `feature_names` is a list of all names, or a dictionary that changes some.
    A `ValueError` gives the reason if the database cannot express the model.
    """
    fitted = model_of(model)
    check_predicts_means(model, "export_sql")
    if dialect not in DIALECTS:
        *others, last = map(repr, DIALECTS)
        meant = _OTHER_TITLES.get(str(dialect).lower())
        hint = f" For that database, pass {meant!r}." if meant else ""
        raise ValueError(f"dialect must be {', '.join(others)} or {last}, not {dialect!r}.{hint}")
    if proba and fitted.target.classes is None:
        raise ValueError("proba=True needs a classifier: a regressor has no probabilities.")
    is_blended = blends_leaves(fitted)
    if node and (is_blended or fitted.is_forest):
        kind = "a forest" if fitted.is_forest else "C4.5"
        raise ValueError(f"A row has no one node in {kind}, which blends several leaves.")
    parts = (table,) if isinstance(table, str) else table
    if not (isinstance(parts, tuple) and parts and all(isinstance(part, str) for part in parts)):
        raise TypeError(f"table must be a name, or a tuple of a schema and a name, not {table!r}.")
    n_nodes = count_nodes(fitted)
    database = DIALECTS[dialect](n_nodes)
    if n_nodes > database.most_nodes:
        raise _too_large(f"has {n_nodes:,} nodes", database.most_nodes, database)

    names = Names(fitted, feature_names, database)
    results = names.results(fitted, name, proba, node, training_file_of(model).get("columns", ()))
    is_plain = not is_blended and n_nodes <= MOST_PLAIN_NODES
    cells = Cells(fitted, names, cleanings_of(model), is_plain)
    outputs = (_blended_outputs if is_blended else _leaf_outputs)(fitted, cells, results)
    query = "".join(map(_comment, unit_notes(model, names.columns)))
    source = ".".join(map(database.name, parts))
    query += query_of(source, cells, outputs) + name_check(source, outputs) * (name == DEFAULT_NAME)
    if (size := database.size_of(query)) > database.most_size:
        raise _too_large(f"needs {size:,} {database.size_unit}", database.most_size, database)
    return query


def _too_large(reason: str, limit: int, dialect: Dialect) -> ValueError:
    return ValueError(
        f"This model {reason}, and a query for {dialect.title} may hold {limit:,}. "
        "Use fewer or smaller trees, or export_onnx."
    )


def _comment(text: str) -> str:
    """Without the signs that could end a comment, start another, or name a variable."""
    return "/* " + re.sub(r"[*\\{]", "_", text) + " */\n"


def _value_cases(nodes: Nodes, cells: Cells, indent: str) -> list[str]:
    """An expression for each mean or class share of one tree."""
    node_values = nodes.tree.node_values
    columns: Iterable[NDArray[np.float64]]
    if isinstance(node_values, Shares):
        shares = csr_array(node_values[2::-1], shape=(len(nodes), node_values.width)).T.tocsr()
        columns = (shares[label : label + 1].toarray()[0] for label in range(node_values.width))
    else:
        columns = node_values.T

    branching, number = branching_of(nodes, cells), cells.dialect.number
    if nodes.model.target.width > 1:
        branching.remember()
        number = cache(number)

    def case_of(values: NDArray[np.float64]) -> str:
        return case(branching.deciding(values), lambda at: number(values.item(at)), cells, indent)

    return list(map(case_of, columns))


def _label_case(
    nodes: Nodes, texts: Sequence[str], positions: NDArray[np.intp], cells: Cells, indent: str
) -> str:
    """An expression for the one of `texts` that has the position of a row's last node."""
    branching = branching_of(nodes, cells).deciding(positions)
    return case(branching, lambda node: texts[positions[node]], cells, indent)


def _leaf_outputs(model: Model, cells: Cells, names: list[list[str]]) -> list[OutputColumn]:
    nodes, (predictions, shares, node) = nodes_of(model), names
    expressions = []
    if model.target.classes is not None:
        answers = predictions_of(nodes.tree, model.target).T
        for labels, positions in zip(labels_of(model), answers, strict=True):
            texts = list(map(cells.dialect.value, labels))
            expressions.append(_label_case(nodes, texts, positions, cells, INDENT))
    if model.target.classes is None or shares:
        expressions += _value_cases(nodes, cells, INDENT)
    if node:
        expressions.append(case(branching_of(nodes, cells), str, cells, INDENT))
    return list(map(OutputColumn, predictions + shares + node, expressions))


def _may_vote(model: Model, dialect: Dialect, proba: bool) -> bool:
    """Whether a forest's query has room for a column for each tree, and works it out only once."""
    n_trees, target = len(model.trees), model.target
    n_totals = target.width * (1 + n_trees // LONGEST_CHAIN)
    n_columns = model.schema.n_columns + 1 + n_trees + n_totals
    is_repeated = proba and dialect.hides_steps_by == "subqueries"
    return target.n_outputs == 1 and n_columns <= dialect.most_columns and not is_repeated


def _tree_terms(nodes: Nodes, cells: Cells, may_vote: bool) -> list[str]:
    """What one tree of a forest adds to each total.

    If every leaf has one class, the tree is written once, and not once for each class.
    """
    tree, target, number = nodes.tree, nodes.model.target, cells.dialect.number
    shares, leaves = tree.node_values, np.flatnonzero(tree.column == LEAF)
    classes = sole_classes(shares, leaves) if may_vote and isinstance(shares, Shares) else None
    if classes is not None:
        vote = cells.names.new(f"#vote {len(cells.votes)}")
        texts, positions = [*map(str, range(target.width))], np.zeros(len(nodes), np.intp)
        positions[leaves] = classes
        cells.votes[vote] = _label_case(nodes, texts, positions, cells, INDENT * 2)
        counted = f"THEN {number(1.0)} ELSE {number(0.0)} END"
        return [f"CASE {vote} WHEN {text} {counted}" for text in texts]
    return _value_cases(nodes, cells, INDENT * 3)


def _blended_outputs(model: Model, cells: Cells, names: list[list[str]]) -> list[OutputColumn]:
    dialect, (predictions, shares, _) = cells.dialect, names
    terms: Iterable[Sequence[str]]
    if model.algorithm == "c45":
        terms = blended_terms(nodes_of(model), cells)
    else:
        trees = (nodes_of(model, index) for index in range(len(model.trees)))
        may_vote = _may_vote(model, dialect, bool(shares))
        terms = zip(*(_tree_terms(nodes, cells, may_vote) for nodes in trees), strict=True)
    sums = [
        _running_total(at, each, len(model.trees), cells.names) for at, each in enumerate(terms)
    ]
    means = [next(reversed(total)) for total in sums]
    own_sums = [[total] for total in sums]
    if model.target.classes is None:
        return list(map(OutputColumn, predictions, means, own_sums))
    outputs, first = [], 0
    for name, labels in zip(predictions, labels_of(model), strict=True):
        own = slice(first, first := first + len(labels))
        outputs.append(OutputColumn(name, _likeliest(labels, means[own], dialect), sums[own]))
    return outputs + list(map(OutputColumn, shares, means, own_sums))


def _running_total(index: int, terms: Sequence[str], divisor: int, names: Names) -> Step:
    """Partial sums of `terms`, each built on the one before. The last is divided."""
    total: Step = {}
    zero = carried = names.dialect.number(0.0)
    terms = [term for term in terms if term != zero] or [zero]
    for first in range(0, len(terms), LONGEST_CHAIN):
        chain = f"\n{INDENT * 3}+ ".join([carried, *terms[first : first + LONGEST_CHAIN]])
        carried = names.new(f"#total {index} {len(total)}")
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
        greatest = list(map(dialect.greatest, groups))
    clauses = map("WHEN {} THEN {}".format, shares, map(dialect.value, labels))
    return f"\n{INDENT * 2}".join([f"CASE {greatest[0]}", *clauses]) + f"\n{INDENT}END"
