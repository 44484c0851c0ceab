"""The fast exact splitter for dense tables: it picks a strategy for each group of columns."""

from typing import Any

import numpy as np

from hornbeam._cart.search.best_split import NO_COLUMN
from hornbeam._cart.search.bin_search import CUTS_SIZE, PASS_ROWS, BinSearch, new_bin_search
from hornbeam._cart.search.blocks import BLOCK_ROWS, BLOCK_SIZE, Blocks, new_blocks
from hornbeam._cart.search.dense import SortingSplitter
from hornbeam._cart.search.histograms import new_histograms
from hornbeam._cart.search.reader import new_reader
from hornbeam._cart.search.refinement import Refiner, new_refiner
from hornbeam._cart.search.slots import KEPT_ROWS, Slots, new_slots
from hornbeam._cart.search.tables import Codes
from hornbeam._jit import inline, kernel, record
from hornbeam._jit.simd import LANES, greatest, lane_bits, load, lowest_bit


@record
class RankedSplitter(SortingSplitter):
    """Searches eight columns at once: a small node by sorting, a large one by histograms."""

    slots: Slots
    blocks: Blocks
    bin_search: BinSearch
    refiner: Refiner
    searched_at: int = 0
    """The value of `n_searches` when the strategies last ran. What they keep is of that node."""

    @inline
    def load_winner(self) -> None:
        column, reader = self.best_split.column, self.blocks.reader
        lanes = lane_bits(load(self.slots.column, 0) == column)
        if self.searched_at == self.n_searches and reader.keeps_codes and lanes:
            reader.copy_lane(lowest_bit(lanes), 0, self.cells, 0, self.best_split.criterion.size)
        else:
            self.load_cells(column)

    @inline
    def sort_rows(self) -> int:
        is_current = self.searched_at == self.n_searches
        is_sorted = is_current and self.blocks.sorted_column == self.best_split.column
        return self.blocks.sort_rows() if is_sorted else 0

    @inline
    def search_block(self, group: int) -> None:
        unsure = self.blocks.search(group)
        while unsure:
            self.search_column(int(self.slots.column[group + lowest_bit(unsure)]))
            unsure &= unsure - 1

    @kernel
    def search_drawn(self) -> None:
        slots, bin_search, size = self.slots, self.bin_search, self.best_split.criterion.size
        is_planned, self.searched_at = size > BLOCK_ROWS, self.n_searches
        self.blocks.sorted_column, self.blocks.reader.keeps_codes = NO_COLUMN, False
        # A tie break is too rare to be worth a place in the lanes.
        if self.best_split.breaks_tie or not self.is_encoded():
            self.search_one_by_one()
            return
        if is_planned:
            bin_search.histograms.plan()
        slots.assign(self, bin_search.most_categories() if is_planned else 0)
        for index in range(slots.n_others):
            self.search_column(int(slots.others[index]))
        for group in range(0, slots.count, LANES):
            is_last = group + LANES >= slots.count
            if size <= BLOCK_ROWS and size <= 2 * int(greatest(load(slots.top, group))) + 16:
                self.search_block(group)
            else:
                if not is_planned:
                    bin_search.histograms.plan()
                    is_planned = True
                bin_search.lay_out(group)
            if bin_search.n_laid_out and (is_last or not bin_search.takes_more()):
                bin_search.search()
                self.best_split.sync_best_gain()
            # Refining waits for the other groups, whose cuts may raise the tie threshold.
            if bin_search.n_waiting and (is_last or bin_search.is_full()):
                self.loaded_column = self.refiner.refine(self.loaded_column)
        if is_planned:
            share_gained = self.best_split.top / self.best_split.criterion.gain_scale
            bin_search.histograms.last_signal = share_gained * size


def new_ranked_splitter(codes: Codes, fields: dict[str, Any]) -> RankedSplitter:
    best_split, n_drawn = fields["best_split"], len(fields["drawn"])
    slots = new_slots(fields, codes.top)
    # A sole group keeps the codes of its whole node. Either number is above `BLOCK_ROWS`.
    reader = new_reader(slots, codes, KEPT_ROWS if n_drawn <= LANES else PASS_ROWS)
    # Filling histograms, scoring them and searching a block take turns, so they share cache lines.
    scratch = np.empty((3, max(BLOCK_SIZE, CUTS_SIZE)))
    histograms = new_histograms(best_split, reader, scratch[0])
    bin_search = new_bin_search(histograms, fields["categories"], scratch)
    return RankedSplitter(
        **fields,
        codes=codes,
        slots=slots,
        blocks=new_blocks(best_split, reader, scratch),
        bin_search=bin_search,
        refiner=new_refiner(bin_search, fields["scanner"], fields["cells"]),
    )
