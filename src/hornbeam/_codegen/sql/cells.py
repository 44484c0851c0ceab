"""A model's conditions as SQL tests on the cells of a row."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from hornbeam._codegen.branching import membership
from hornbeam._codegen.cleaning import Cleaning
from hornbeam._codegen.sql.columns import Cell, cell_of
from hornbeam._codegen.sql.names import Names
from hornbeam._model.conditions import Condition
from hornbeam._model.model import Model
from hornbeam._model.spelling import time_limit


class Cells:
    """The values that tests refer to. Unless the query is plain, a first step works them out."""

    def __init__(
        self, model: Model, names: Names, cleanings: Sequence[Cleaning], is_plain: bool
    ) -> None:
        self.model, self.names, self.dialect = model, names, names.dialect
        self.is_plain, self._cleanings = is_plain, cleanings
        self._is_cleaned = any(cleaning != Cleaning() for cleaning in cleanings)
        self.expressions: dict[str, str] = {}
        self.votes: dict[str, str] = {}
        """The class that each tree of a forest picks. These refer to `expressions`."""
        # A forest's tree may be written once for each class, with the same limits.
        self._limit = lru_cache(2**16)(self.dialect.limit)
        self._read: dict[int, Cell] = {}
        self._referred: dict[int, Cell] = {}
        self._flags: dict[Condition, str] = {}

    @property
    def most_nesting(self) -> int:
        # In a plain query, each test holds the nested calls that read its column.
        return self.dialect.most_nesting - (3 + self._is_cleaned) * self.is_plain

    def refusals(self) -> list[str]:
        """Tests for the rows that get no answer. Call this once, after all other tests."""
        tests = [cell.unreadable for _, cell in sorted(self._read.items()) if cell.unreadable]
        if self.is_plain or not tests:
            return tests
        clauses = "".join(f"\n      WHEN {test} THEN 1" for test in tests)
        alias = self.names.new("#unreadable")
        self.expressions[alias] = f"CASE{clauses}\n      ELSE 0\n    END"
        return [f"{alias} = 1"]

    def _cell(self, condition: Condition) -> Cell:
        column = condition.column
        if column not in self._read:
            name = self.names.columns[column]
            source = f"source.{self.dialect.name(name)}"
            kind, cleaning = condition.type, self._cleanings[column]
            try:
                cell = cell_of(source, kind, self._thresholds(column), cleaning, self.dialect)
            except ValueError as error:
                raise ValueError(f"Column {name!r} cannot be exported to SQL: {error}.") from None
            self._read[column] = cell
        return self._read[column]

    def _thresholds(self, column: int) -> Iterator[float]:
        for tree in self.model.trees:
            yield from tree.threshold[tree.column == column].tolist()

    def _stage(self, condition: Condition, expression: str, note: str = "") -> str:
        stem = re.sub(r"\W", "_", self.names.columns[condition.column][:36])
        alias = self.names.new(stem, f"#{condition.column}{note}")
        self.expressions[alias] = expression
        return alias

    def test(self, condition: Condition) -> str:
        """An expression that is true where the condition holds, and false or NULL elsewhere."""
        cell = self._referred.get(condition.column)
        if cell is None:
            cell = self._cell(condition)
            if not self.is_plain and (cell.is_double or self.dialect.steps_hold_text):
                alias = self._stage(condition, cell.value)
                cell = cell._replace(value=alias, with_nan=alias)
            self._referred[condition.column] = cell
        return self._test(cell, condition)

    def flag(self, condition: Condition) -> str:
        """The same as `test`, for a long condition that is asked many times."""
        if condition not in self._flags:
            test = self._test(self._cell(condition), condition)
            flag = f"CASE WHEN {test} THEN 1 ELSE 0 END"
            self._flags[condition] = self._stage(condition, flag, f" unknown {len(self._flags)}")
        return f"{self._flags[condition]} = 1"

    def _test(self, cell: Cell, condition: Condition) -> str:
        known: str | bool
        if condition.type.kind == "category":
            known = self._category_test(cell, condition)
        elif condition.takes_no_value or condition.takes_every_value:
            known = condition.takes_every_value
        else:
            known = self._limit_test(cell, condition)
        if known is True:
            return "1 = 1" if condition.blank else f"{cell.value} IS NOT NULL"
        if known is False:
            return f"{cell.value} IS NULL" if condition.blank else "1 = 0"
        return f"{known} OR {cell.value} IS NULL" if condition.blank else known

    def _limit_test(self, cell: Cell, condition: Condition) -> str | bool:
        is_upper = condition.above is None
        limit = condition.at_most if is_upper else condition.above
        assert limit is not None
        if limit == -math.inf and self.dialect.infinite is None:
            return not is_upper
        operand = f"{cell.with_nan} <=" if is_upper else f"{cell.value} >"
        test = f"{operand} {self._limit(limit)}"
        if condition.type.kind in ("number", "boolean"):
            return test
        return f"{test} /* {time_limit(limit, condition.type)} */"

    def _category_test(self, cell: Cell, condition: Condition) -> str | bool:
        values, outside = membership(condition)
        if self.dialect.infinite is None and cell.is_double:
            values = list(filter(math.isfinite, values))
        if not values:
            return outside
        spelled = (text for value in values for text in (value, *cell.variants.get(value, ())))
        listed = [self._category(value, cell) for value in dict.fromkeys(spelled)]
        operand = cell.value if outside else cell.with_nan
        if len(listed) == 1:
            return f"{operand} {'<>' if outside else '='} {listed[0]}"
        return f"{operand} {'NOT ' * outside}IN ({', '.join(listed)})"

    def _category(self, value: str | float, cell: Cell) -> str:
        if isinstance(value, str):
            return self.dialect.category(value, cell.is_padded)
        return self.dialect.limit(value) if isinstance(value, float) else str(int(value))
