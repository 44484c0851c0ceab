"""What a row must hold in one column to take a branch, or to follow a whole path."""

import math
from collections.abc import Sequence
from itertools import filterfalse
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.schema import ColumnType


class Condition(NamedTuple):
    """A range or a set of categories in one column, with or without its blanks.

    A blank meets the condition if `blank` is true. Any other cell meets it by these rules:

    - In an unordered column, if its code is in `codes`. Where `excluded` is given, so does every
      category that is not in `excluded`, even one that training never saw.
    - In any other column, if `above < cell <= at_most`. A limit that is None is not tested, which
      differs from an infinite one, since cells may be infinite too. Limits are encoded as
      `ColumnType` describes. An ordered category that training never saw is a blank.

    `str(condition)` says the same in words, without rounding.
    """

    column: int
    name: str
    type: ColumnType
    blank: bool
    above: float | None = None
    at_most: float | None = None
    codes: tuple[int, ...] = ()
    excluded: frozenset[int] | None = None

    def __str__(self) -> str:
        from hornbeam._model.wording import Wording

        return Wording().sentence(self)

    def __repr__(self) -> str:
        return f"<Condition {self}>"

    @property
    def takes_every_value(self) -> bool:
        """Whether every cell but a blank meets the condition."""
        if self.type.is_unordered:
            return self.excluded is not None and not self.excluded
        return self.above is None and self.at_most is None

    @property
    def takes_no_value(self) -> bool:
        """Whether nothing but a blank can meet the condition."""
        if self.type.is_unordered:
            return self.excluded is None and not self.codes
        high = math.inf if self.at_most is None else self.at_most
        return self.above is not None and self.above >= high

    @property
    def categories(self) -> tuple[Any, ...] | None:
        """The training categories, or the booleans, that meet the condition; None for a range."""
        if self.type.kind not in ("category", "boolean"):
            return None
        values = self.type.categories if self.type.kind == "category" else (False, True)
        return tuple([values[code] for code in self._accepted_codes(len(values))])

    def _accepted_codes(self, n_codes: int) -> Sequence[int]:
        if not self.type.is_unordered:
            return np.flatnonzero(self.holds(np.arange(float(n_codes)))).tolist()
        if self.excluded is None:
            return self.codes
        # Those that had training rows here come first: a shortened list should keep them.
        listed = self.excluded.union(self.codes)
        return [*self.codes, *filterfalse(listed.__contains__, range(n_codes))]

    def holds(self, cells: NDArray[np.floating[Any]]) -> NDArray[np.bool_]:
        """Which of the column's encoded cells meet the condition."""
        cells = np.asarray(cells, np.float64)
        met = np.ones(cells.shape, bool)
        if self.excluded is not None:
            met = ~np.isin(cells, list(self.excluded))
        elif self.type.is_unordered:
            met = np.isin(cells, self.codes)
        if self.above is not None:
            met &= cells > self.above
        if self.at_most is not None:
            met &= cells <= self.at_most
        return np.where(np.isnan(cells), self.blank, met)

    def merged_with(self, later: "Condition") -> "Condition":
        """The one condition that holds where this and a later one on the same column both do."""
        column, name, type_, blank, above, at_most, _, _ = later
        blank = blank and self.blank
        if type_.is_unordered:
            return Condition(column, name, type_, blank, None, None, *self._shared_codes(later))
        if self.above is not None and (above is None or self.above > above):
            above = self.above
        if self.at_most is not None and (at_most is None or self.at_most < at_most):
            at_most = self.at_most
        return Condition(column, name, type_, blank, above, at_most)

    def _shared_codes(self, later: "Condition") -> tuple[tuple[int, ...], frozenset[int] | None]:
        if self.excluded is not None:
            codes = tuple(filterfalse(self.excluded.__contains__, later.codes))
            return codes, None if later.excluded is None else self.excluded | later.excluded
        allowed = set(self.codes)
        codes = tuple(filter(allowed.__contains__, later.codes))
        if later.excluded is not None:
            codes += tuple(sorted(allowed.difference(later.excluded, codes)))
        return codes, None
