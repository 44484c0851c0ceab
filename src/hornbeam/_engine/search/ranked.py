"""The fast exact splitter for dense tables: it picks a strategy for each group of columns."""

from hornbeam._engine.jit import kernel, record
from hornbeam._engine.jit.lanes import LANES, greatest, load
from hornbeam._engine.search.blocks import Blocks
from hornbeam._engine.search.buckets import Buckets
from hornbeam._engine.search.dense import SortingSplitter
from hornbeam._engine.search.refinement import Refiner
from hornbeam._engine.search.slots import Slots


@record
class RankedSplitter(SortingSplitter):
    slots: Slots
    blocks: Blocks
    buckets: Buckets
    refiner: Refiner

    @kernel
    def search_drawn(self) -> None:
        slots, buckets, size = self.slots, self.buckets, self.contest.criterion.size
        slots.deal(self)
        for index in range(slots.n_others):
            self.search_column(int(slots.others[index]))
        is_planned = False
        for group in range(0, slots.count, LANES):
            if size <= self.blocks.max_rows and size <= 2 * greatest(load(slots.top, group)) + 16:
                self.blocks.search(group)
            else:
                if not is_planned:
                    buckets.histograms.plan()
                    is_planned = True
                buckets.search(group)
            # Refining waits for the other groups, whose cuts may raise the floor.
            if buckets.n_waiting and (buckets.is_full() or group + LANES >= slots.count):
                self.refiner.refine()
        if is_planned:
            buckets.histograms.last_signal = (
                self.contest.top / self.contest.criterion.gain_scale * size
            )
