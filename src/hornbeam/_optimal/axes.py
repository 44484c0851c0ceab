"""The axes of a table, and the translation between plans and the splits of a `Tree`."""

from math import inf
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._cart.grow.finishing import thresholds_between
from hornbeam._cart.orders.table import BY_NAME, UNSEEN, Orders, many_valued
from hornbeam._data.encoding.codes import rank_table
from hornbeam._data.table import Table
from hornbeam._model.markers import LEAF, UNLISTED
from hornbeam._model.splits import Split
from hornbeam._model.tree import Tree
from hornbeam._optimal.local.rows import BinnedRows, new_rows, padded
from hornbeam._optimal.plans import AXIS, NO_CUT, PLAN_FIELDS, SIZE, Plan, parts_of, sides_of
from hornbeam._optimal.targets import Targets
from hornbeam._threads import run_in_threads


class SplitAxis(NamedTuple):
    """A column as it is, or one of many categories in some order."""

    column: int
    places: NDArray[Any] | None = None
    """The code on the axis, from 1, for each code of the column."""


class CodedTable:
    """A dense table and its codes, in which a blank is 0 and a category its number plus one."""

    def __init__(self, table: Table, n_threads: int) -> None:
        self.table, self.n_threads, ranks = table, n_threads, rank_table(table, n_threads)
        self.cells, self.top, self.blanks = ranks.cells, ranks.top, ranks.blanks
        self.n_categories = {
            column: len(kind.categories)
            for column, kind in table.types.items()
            if kind.is_unordered
        }
        self.many_valued = many_valued(self.n_categories)
        self._values: dict[int, NDArray[np.float64]] = {}

    def values(self, column: int) -> NDArray[np.float64]:
        """The cell that each code of an ordered column stands for, or the one before it."""
        if column not in self._values:
            values = np.full(self.top[column] + 1, -inf)
            values[self.cells[:, column]] = self.table.block(column, column + 1)[:, 0]
            values[0] = -inf
            self._values[column] = np.maximum.accumulate(values)
        return self._values[column]


class TableAxes:
    """A column of many categories has an axis for each order and set that CART would trust."""

    def __init__(self, coded: CodedTable) -> None:
        self.coded = coded
        plain = [at for at in range(coded.table.n_columns) if at not in coded.many_valued]
        self.axes = [SplitAxis(column) for column in plain]
        self._axis_of = {column: axis for axis, column in enumerate(plain)}
        self._known: dict[int, NDArray[np.bool_]] = {}

    def add_orders(self, orders: Orders) -> None:
        """Those of the one tree that has just been grown."""
        orders.tree = 0
        for column in self.coded.many_valued:
            first, n_codes = orders.ranks_at(column, BY_NAME), orders.n_codes[column]
            self._known[column] = orders.ranks[first : first + n_codes] != UNSEEN
            known = np.flatnonzero(self._known[column])
            for order in range(orders.n_orders if orders.has(column) else 0):
                if orders.trust(column, order, known, len(known)):
                    ranks = orders.ranks[orders.ranks_at(column, order) :][:n_codes]
                    self.axes.append(SplitAxis(column, np.maximum(ranks, 0) + 1))

    def plan_of(self, tree: Tree) -> Plan:
        """The same splits. Each one on a column of many categories adds an axis."""
        ordered = set(tree.column.tolist()) - {LEAF, *self.coded.n_categories}
        run_in_threads(self.coded.values, ordered, self.coded.n_threads)
        plan = np.zeros((tree.n_nodes, PLAN_FIELDS), np.int64)
        plan[:, AXIS], plan[:, SIZE] = LEAF, tree.end - np.arange(tree.n_nodes)
        for node in tree.splits.tolist():
            column = tree.column.item(node)
            if column not in self.coded.n_categories:
                cut = self.coded.values(column).searchsorted(tree.threshold[node], "right") - 1
                plan[node, :SIZE] = self._axis_of[column], cut, tree.blank_branch[node]
                continue
            sides = _sides_of_categories(tree, node, self.coded.n_categories[column])
            if column in self._axis_of:
                plan[node, :SIZE] = (
                    self._axis_of[column],
                    NO_CUT,
                    sides @ 2 ** np.arange(len(sides)),
                )
            else:
                plan[node, :SIZE] = len(self.axes), 1, 0
                self.axes.append(SplitAxis(column, sides + 1))
        return plan

    def rows(self, targets: Targets, chosen: NDArray[Any] | None = None) -> BinnedRows:
        """All rows of the table, or the `chosen` ones."""
        cells, n_plain, n_axes = self.coded.cells, len(self._axis_of), len(self.axes)
        if chosen is not None:
            cells, targets = cells[chosen], targets.take(chosen)
        codes = np.zeros((len(cells), padded(n_axes)), np.int32)
        codes[:, :n_plain] = cells if n_plain == cells.shape[1] else cells[:, list(self._axis_of)]
        is_set = np.zeros(padded(n_axes), np.int32)
        for axis, (column, places) in enumerate(self.axes):
            if places is None:
                is_set[axis] = column in self.coded.n_categories
            else:
                codes[:, axis] = places.take(cells[:, column])
        return new_rows(codes, is_set, n_axes, targets, np.ones(len(cells)))

    def splits_of(self, plan: Plan) -> list[Split | None]:
        """In preorder. Some row must reach each leaf."""
        splits: list[Split | None] = []
        pending = [(plan, np.arange(len(self.coded.cells)), self._known)]
        while pending:
            plan, rows, arriving = pending.pop()
            if len(plan) == 1:
                splits.append(None)
                continue
            (axis, cut, flip), left, right = parts_of(plan)
            column, places = self.axes[axis]
            codes = self.coded.cells[:, column][rows].astype(np.int32)
            goes_right = sides_of(codes if places is None else places.take(codes), cut, flip)
            reaching = [arriving, arriving]
            if places is not None:
                sides = sides_of(places, cut, flip)
                listed = [arriving[column] & ~sides, arriving[column] & sides]
                splits.append(_set_split(column, codes, goes_right, listed))
                reaching = [arriving | {column: each} for each in listed]
            elif column in self.coded.n_categories:
                is_present = np.bincount(codes) > 0
                sides = sides_of(np.arange(len(is_present)), cut, flip)
                listed = [is_present & ~sides, is_present & sides]
                splits.append(_set_split(column, codes, goes_right, listed))
            else:
                if not codes[~goes_right].any():  # Only a split's right side may be all blanks.
                    left, right, goes_right = right, left, ~goes_right
                splits.append(self._threshold_split(column, codes, goes_right))
            pending.append((right, rows.compress(goes_right), reaching[1]))
            pending.append((left, rows.compress(~goes_right), reaching[0]))
        return splits

    def _threshold_split(self, column: int, codes: NDArray[Any], goes_right: NDArray[Any]) -> Split:
        last = (codes * ~goes_right).max()
        following, threshold = np.where(codes > last, codes, NO_CUT).min(), inf
        if following != NO_CUT:
            (threshold,) = thresholds_between(self.coded.values(column)[[last, following]]).tolist()
        return Split(column, threshold, _blank_branch(codes, goes_right))


def _blank_branch(codes: NDArray[Any], goes_right: NDArray[Any]) -> int | None:
    least = codes.argmin()
    return None if codes[least] else int(goes_right[least])


def _set_split(
    column: int, codes: NDArray[Any], goes_right: NDArray[Any], listed: list[NDArray[np.bool_]]
) -> Split:
    left, right = (np.flatnonzero(side[1:]).tolist() for side in listed)
    return Split(column, blank_branch=_blank_branch(codes, goes_right), left=left, right=right)


def _sides_of_categories(tree: Tree, node: int, n_categories: int) -> NDArray[np.int64]:
    """The branch of the blank, and then of each category."""
    assert tree.groups is not None
    own = slice(*tree.groups.start[node : node + 2])
    codes, branches = tree.groups.code[own], tree.groups.branch[own]
    unlisted = branches[0] if UNLISTED in codes[:1] else tree.blank_branch[node]
    sides = np.full(n_categories + 1, unlisted, np.int64)
    sides[codes + 1] = branches
    sides[0] = tree.blank_branch[node]
    return sides
