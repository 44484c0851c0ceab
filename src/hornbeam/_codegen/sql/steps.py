"""Puts a query together, in the way that each database allows.

A small tree's query is plain: one SELECT, with a CASE for each result. Any other works in steps.
The first reads the columns as the model does. If a prediction blends several leaves, further steps
add up their parts, in the order that `predict` adds them so that even ties fall the same way. No
step's columns appear in the result.
"""

from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import NamedTuple

from hornbeam._codegen.sql.cases import unless
from hornbeam._codegen.sql.cells import Cells
from hornbeam._codegen.sql.dialect import Dialect
from hornbeam._codegen.sql.dialects import INDENT

Step = dict[str, str]
"""Expressions by their quoted names."""


class OutputColumn(NamedTuple):
    """A column that the query adds to the table."""

    name: str
    """Quoted."""
    expression: str
    sums: Sequence[Step] = ()
    """The running totals that it needs: each has one entry for each of the query's steps."""


def query_of(table: str, cells: Cells, outputs: list[OutputColumn]) -> str:
    refusals = cells.refusals()
    outputs = [each._replace(expression=unless(refusals, each.expression)) for each in outputs]
    _check_width(cells, outputs)
    assemble = _with_joins if cells.is_plain else _ASSEMBLERS[cells.dialect.hides_steps_by]
    return assemble(f"{table} AS source", cells, outputs)


def name_check(table: str, outputs: list[OutputColumn]) -> str:
    """A clause that keeps every row, but is an error if the table has a result's name already.

    With two columns of one name, SQLite, DuckDB and most drivers would silently pick one.
    """
    names = [output.name for output in outputs]
    added = ", ".join(f"1 AS {name}" for name in names)
    return (
        "/* If a name here is ambiguous, the table has it already: export with another name. */\n"
        f"WHERE NOT EXISTS (SELECT {', '.join(names)} FROM {table} AS existing "
        f"CROSS JOIN (SELECT {added}) AS added WHERE 1 = 0)\n"
    )


def _steps(cells: Cells, outputs: list[OutputColumn]) -> list[Step]:
    """The steps that these outputs need."""
    totals = {id(total): total for output in outputs for total in output.sums}.values()
    sums = zip_longest(*(total.items() for total in totals))
    steps = [cells.expressions, cells.votes, *(dict(filter(None, entries)) for entries in sums)]
    return [step for step in steps if step]


def _check_width(cells: Cells, outputs: list[OutputColumn]) -> None:
    dialect = cells.dialect
    count = max(sum(map(len, _steps(cells, outputs))), len(cells.names.columns) + len(outputs))
    if count > dialect.most_columns:
        raise ValueError(
            f"This model needs {count:,} columns for its inputs and classes, and {dialect.title} "
            f"allows {dialect.most_columns:,}. DuckDB has no such limit."
        )


def _listing(entries: Iterable[tuple[str, str]], depth: int) -> str:
    return ",".join(f"\n{INDENT * depth}{expression} AS {name}" for name, expression in entries)


def _results(outputs: list[OutputColumn]) -> str:
    return _listing([(each.name, each.expression) for each in outputs], 1)


def _chain(
    steps: list[Step], dialect: Dialect, start: str = "", ending: str = ""
) -> tuple[str, str]:
    """A WITH clause in which each step adds to the one before, and a FROM clause for the last."""
    definitions, earlier = [], start and f"\nFROM {start}"
    for number, step in enumerate(steps, 1):
        select = f"SELECT{' *,' if earlier else ''}{_listing(step.items(), 2)}"
        name = dialect.name(f"#step {number}")
        definitions.append(f"{name} AS ({select}{earlier}{ending})")
        earlier = f"\nFROM {name}"
    return f"WITH {', '.join(definitions)}\n" if steps else "", earlier


# This stops a planner from copying each expression to every place that names it.
_FENCE = "\nLIMIT 1 OFFSET 0"


def _with_lateral(source: str, cells: Cells, outputs: list[OutputColumn]) -> str:
    steps, last = _chain(_steps(cells, outputs), cells.dialect, ending=_FENCE)
    result = f"{steps}SELECT{_results(outputs)}{last}"
    return f"SELECT source.*, result.*\nFROM {source}, LATERAL (\n{result}\n) AS result\n"


def _with_exclude(source: str, cells: Cells, outputs: list[OutputColumn]) -> str:
    needed = _steps(cells, outputs)
    steps, last = _chain(needed, cells.dialect, start=source)
    hidden = ", ".join(name for step in needed for name in step)
    own = f"* {cells.dialect.exclude} ({hidden})" if hidden else "*"
    return f"{steps}SELECT {own},{_results(outputs)}{last}\n"


def _with_subqueries(source: str, cells: Cells, outputs: list[OutputColumn]) -> str:
    """With neither LATERAL nor EXCLUDE, as in SQLite, each result works out its own steps."""
    results = []
    for output in outputs:
        steps, last = _chain(_steps(cells, [output]), cells.dialect, ending=_FENCE)
        results.append(
            OutputColumn(output.name, f"({steps}SELECT\n{INDENT}{output.expression}{last})")
        )
    return f"SELECT source.*,{_results(results)}\nFROM {source}\n"


def _with_joins(source: str, cells: Cells, outputs: list[OutputColumn]) -> str:
    steps = enumerate(_steps(cells, outputs), 1)
    joins = "".join(f"\n{cells.dialect.join(step, f'step_{number}')}" for number, step in steps)
    return f"SELECT source.*,{_results(outputs)}\nFROM {source}{joins}\n"


_ASSEMBLERS = {
    "lateral": _with_lateral,
    "exclude": _with_exclude,
    "subqueries": _with_subqueries,
    "joins": _with_joins,
}
