"""The fast exact splitter for dense tables: it picks a strategy for each group of columns."""

from hornbeam._engine.jit import kernel, record
from hornbeam._engine.jit.lanes import LANES, gather, greatest, load
from hornbeam._engine.search.blocks import Blocks
from hornbeam._engine.search.buckets import Buckets
from hornbeam._engine.search.dense import SortingSplitter
from hornbeam._engine.search.slots import Slots


@record
class RankedSplitter(SortingSplitter):
    slots: Slots
    blocks: Blocks
    buckets: Buckets

    @kernel
    def search_drawn(self) -> None:
        slots, size = self.slots, self.contest.criterion.size
        slots.deal(self)
        for group in range(0, slots.count, LANES):
            n_values = greatest(gather(self.codes.top, 0, load(slots.column, group))) + 1
            if size > self.blocks.max_rows or size > 2 * n_values + 16:
                self.buckets.search(group)
            else:
                self.blocks.search(group)
        for index in range(slots.n_others):
            self.search_column(int(slots.others[index]))
        if self.buckets.n_waiting:
            self.buckets.refine()
