"""Finds the best split of a node from its merged bins, and the cells of those that are live."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._cart.search.best_split import NO_COLUMN
from hornbeam._distributed.grid import BinGrid, least_values
from hornbeam._distributed.histograms import Amounts, Ranges
from hornbeam._distributed.kernels.scoring import (
    ROW_COUNT,
    WEIGHT_SUM,
    new_scan,
    offer_subsets,
    scan_column,
)
from hornbeam._distributed.nodes import DistributedNode
from hornbeam._distributed.partitions import Floats


class WinningSplit(NamedTuple):
    """The winning split of a node, as the partitions apply it."""

    column: int
    blanks_left: bool
    left_rows: int
    cut: float
    """In an ordered column, cells up to this go left. In another, it is `BestSplit.cut`."""
    codes: NDArray[np.int32]
    sides: NDArray[np.int32]
    """In an unordered one, the categories at the node and the branch of each."""


class _Contenders(NamedTuple):
    """Rising cuts of one column, whose gains reached the tie threshold when they were scored."""

    column: int
    blanks_left: bool
    cuts: Floats
    gains: Floats
    left_weights: Floats
    left_rows: Floats


class DistributedSearch:
    """One node's search. Give it what each `request` asks for, and then take the `winner`."""

    def __init__(
        self, node: DistributedNode, grid: BinGrid, sums: Floats, sparse_sums: Mapping[int, Any]
    ) -> None:
        self.grid, self.criterion = grid, node.criterion
        self.best_split, self.categories = node.best_split, node.categories
        criterion = self.criterion
        self.channels = criterion.labels[: criterion.n_channels] if criterion.has_labels else [0]
        fields = [*self.channels, WEIGHT_SUM, ROW_COUNT]
        self.sums = sums.take(fields, axis=1)
        self.scan, self.contenders = new_scan(self.best_split, self.sums), list[_Contenders]()
        self.subsets: dict[int, tuple[NDArray[np.intp], Any]] = {}
        """For each unordered column to search, the codes at the node and their sums."""
        self.sides = np.empty(0, np.intp)
        for column in filter(self.categories.has, range(len(grid.first_bin) - 1)):
            if column in sparse_sums:
                present = np.flatnonzero(np.diff(sparse_sums[column].indptr))
                lines = sparse_sums[column][present][:, fields]
            else:
                present = np.flatnonzero(self.sums[grid.span(column), ROW_COUNT])
                lines = self.sums[grid.span(column)][present]
            if len(present) > 1 and not self.categories.skips(column):
                self.subsets[column] = present, lines
        criterion.prepare_search()
        self._offer_categories()
        for column, edges in grid.edges.items():
            self._score(column)
            self.scan.bounds[grid.span(column)][1:][least_values(edges) == edges] = -np.inf

    def _score(self, column: int) -> None:
        first_bin, edges = int(self.grid.first_bin[column]), self.grid.edges[column]
        for blanks_left in (False, True) if self.sums[first_bin, ROW_COUNT] else (False,):
            if len(found := scan_column(self.scan, first_bin, edges, blanks_left)):
                self.contenders.append(_Contenders(column, blanks_left, *found.T))

    def request(self, most_cells: int) -> dict[int, Ranges]:
        """The live bins with the highest bounds, by column: one, or as `most_cells` allows."""
        bounds, is_open = self.scan.bounds, self.scan.is_open
        live = np.flatnonzero(bounds >= self.best_split.tie_threshold)
        live = live[np.argsort(-bounds[live])]
        n_cells = self.sums[live, ROW_COUNT].cumsum()
        live = live[: max(1, np.searchsorted(n_cells, most_cells, "right"))]
        is_open[:] = False
        is_open[live], bounds[live] = True, -np.inf
        ranges = {}
        for column in np.unique(np.searchsorted(self.grid.first_bin, live, "right") - 1).tolist():
            edges = self.grid.edges[column]
            bins = np.flatnonzero(is_open[self.grid.span(column)][1:])
            ranges[column] = Ranges(least_values(edges)[bins], edges[bins])
        return ranges

    def take(self, column: int, values: Floats, amounts: Amounts) -> None:
        """Score every cut inside the bins of a column that were last requested."""
        order, scan = np.argsort(values), self.scan
        scan.channels = np.searchsorted(self.channels, amounts.channel[order]).astype(np.int64)
        scan.values, scan.amounts, scan.weights = (part[order] for part in (values, *amounts[1:]))
        self._score(column)

    def _offer_categories(self) -> None:
        for column, (present, sums) in self.subsets.items():
            offer_subsets(self.categories, column, present, sums)
            if self.best_split.column == column:
                self.sides = self.categories.side[: len(present)].copy()

    def _offer_cuts(self) -> None:
        best_split = self.best_split
        for column, blanks_left, cuts, gains, *_ in self.contenders:
            for first in np.flatnonzero(gains >= best_split.tie_threshold)[:1]:
                best_split.offer(gains[first], column, cuts[first], blanks_left)

    def _decide(self) -> None:
        if self.best_split.is_unsure:
            self.best_split.restart()
            self._offer_categories()
        self._offer_cuts()

    def _break_tie(self) -> None:
        """Where no cut gains anything, every bin was live, and every cut is a contender."""
        self.best_split.open_tie_break()
        self._offer_categories()
        for at, found in enumerate(self.contenders):
            self.contenders[at] = found._replace(gains=self.criterion.tie_gain(found.left_weights))
            self.best_split.raise_tie_threshold(self.contenders[at].gains.max())
        self._decide()

    def winner(self) -> WinningSplit | None:
        best_split = self.best_split
        self._decide()
        if best_split.is_tied_at_zero():
            self._break_tie()
        column, cut, blanks_left = best_split.column, best_split.cut, best_split.blanks_left
        if column == NO_COLUMN:
            return None
        if column in self.grid.edges:
            left_rows = next(
                found.left_rows[found.cuts == cut][0]
                for found in self.contenders
                if (found.column, found.blanks_left) == (column, blanks_left) and cut in found.cuts
            )
            return WinningSplit(
                column, blanks_left, int(left_rows), cut, *np.empty((2, 0), np.int32)
            )
        present, sums = self.subsets[column]
        left_rows = int(sums[np.flatnonzero(self.sides == 0)][:, [ROW_COUNT]].sum())
        codes, sides = (part[present > 0].astype(np.int32) for part in (present - 1, self.sides))
        return WinningSplit(column, bool(self.sides[0] == 0), left_rows, cut, codes, sides)
