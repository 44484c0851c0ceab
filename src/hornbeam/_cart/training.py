"""Training data in the form that the kernels read. Every tree of a forest shares one."""

from math import ceil, copysign, frexp
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._cart.orders.moments import category_codes
from hornbeam._cart.orders.table import many_valued
from hornbeam._cart.search.packing import packed_if_it_pays
from hornbeam._cart.search.sparse import SparseEntries, new_entries
from hornbeam._cart.search.tables import NO_CODES, NO_VALUES, new_codes, new_values
from hornbeam._cart.settings import CartSettings
from hornbeam._data.encoding.codes import Ranks, are_codes_already, rank_bytes, rank_table
from hornbeam._data.schema import Schema, Target
from hornbeam._data.table import ArrayTable, ColumnTable, Table
from hornbeam._model.criteria import CriterionTraits

MAX_TARGET = 1e307
_IMPURITY_BITS, _UNIT_BITS = 930, 300
_SORT_COST = 6  # Sorting a cell at a node takes about as long as encoding so many.

# glibc keeps freed memory up to twice the largest block that it has seen freed (see mallopt(3)).
# Without this one, which is never touched, a small fit spends a fifth of its time in page faults.
np.empty(30 << 20, np.uint8)


class Training:
    """A table and its targets. Exactly one of `codes`, `values` and `entries` holds the cells."""

    def __init__(
        self,
        table: Table,
        target: Target,
        y: NDArray[Any],
        settings: CartSettings,
        n_threads: int,
        n_trees: int = 1,
    ) -> None:
        if isinstance(table, ColumnTable) and 2 * n_trees > table.n_columns:
            # Thresholds are placed between cells, which are quicker to find in one array.
            table = ArrayTable(table.matrix(), table.names, table.types)
        self.table, self.target, self.settings = table, target, settings
        self.y = y.reshape(-1)
        self.target_unit = 1.0
        if target.classes is None:
            least, most = float(y.min()), float(y.max())
            check_numbers(least, most, settings.traits)
            self.target_unit = target_unit_for(most - least, settings.traits)
        self.codes, self.values = NO_CODES, NO_VALUES
        self.entries: SparseEntries | None = None
        blanks = None
        if table.sparse is not None:
            self.entries = new_entries(table.sparse, _ranks)
        elif settings.draws_cuts or not _repays_encoding(table, settings, n_trees):
            self.values = new_values(table.narrow_matrix(is_row_major=settings.draws_cuts))
        else:
            cells, memory, top, blanks, values_before = _encoded(
                table, settings, n_threads, n_trees
            )
            codes = new_codes(cells, memory, top, values_before)
            self.codes = packed_if_it_pays(codes, n_trees, n_threads)
        self.schema: Schema = table.schema(blanks)
        self.has_blanks = self.schema.blanks > 0
        self.n_categories = {
            column: len(kind.categories)
            for column, kind in table.types.items()
            if kind.is_unordered
        }
        self.n_codes = max(self.n_categories.values(), default=-1) + 1
        """The most of any unordered column, with one for the blank."""
        self.category_codes = {
            column: category_codes(table.block(column, column + 1)[:, 0])
            for column in many_valued(self.n_categories)
        }
        """Of the columns of many categories."""
        if settings.traits.uses_medians:
            self.target_order = _ranks(y).astype(np.int32)


def _repays_encoding(table: Table, settings: CartSettings, n_trees: int) -> bool:
    """False where a tree draws so few columns that most cells would never be read."""
    n_levels = min(settings.max_depth, table.n_rows.bit_length())
    sort_cost = _SORT_COST * (10 if are_codes_already(table) else 1)
    return sort_cost * n_trees * n_levels * settings.max_features >= table.n_columns


def _encoded(table: Table, settings: CartSettings, n_threads: int, n_trees: int) -> Ranks:
    if are_codes_already(table):
        return rank_bytes(table)
    # Ranks take longer to find, but sort sooner, and in a short table take half the room.
    is_read_often = n_trees >= 10 and table.n_rows < 1 << 16
    wants_ranks = is_read_often or settings.traits.uses_medians
    return rank_table(table, n_threads, always_reserve_zero=False, may_interpolate=not wants_ranks)


def target_unit_for(span: float, traits: CriterionTraits) -> float:
    """The `Tree.target_unit` of targets that span so much. It keeps sums of impurity in range.

    Its steps are wide, so that the folds of one table agree on what a `ccp_alpha` means.
    """
    bits, room = frexp(span)[1], _IMPURITY_BITS // traits.power
    steps = max(ceil((abs(bits) - room) / _UNIT_BITS), 0)
    return 2.0 ** copysign(steps * _UNIT_BITS, bits)


def check_target_size(size: float) -> None:
    if size > MAX_TARGET:
        raise ValueError(f"y is too large: its values must lie within ±{MAX_TARGET:g}.")


def check_numbers(least: float, most: float, traits: CriterionTraits) -> None:
    check_target_size(max(-least, most))
    if traits.is_for_counts and least < 0:
        raise ValueError(
            "Some value(s) of y are negative which is not allowed for Poisson regression."
        )
    if traits.is_for_counts and most == 0:
        raise ValueError(
            "Sum of y is not strictly positive which is necessary for Poisson regression."
        )


def _ranks(cells: NDArray[Any]) -> NDArray[Any]:
    """Codes for one column of numbers, or for several."""
    table = ArrayTable(cells.reshape(len(cells), -1), None, {})
    return rank_table(table, 1).cells.reshape(cells.shape)
