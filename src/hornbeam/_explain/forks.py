"""The kernel of permutation importance: a forest's sums for every way of swapping one cell.

A row has up to eight *donors*, and a *variant* is the row with one cell taken from one donor. The
row goes down a tree once, and its donors' cells are tested on the way. A variant *forks* where its
cell first turns the other way, and only then needs a walk of its own. Trees are added in order, so
each sum has the bits that `predict` would give for that variant.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._jit import (
    Float64s,
    Int32s,
    Record,
    Records,
    UInt8s,
    entry,
    kernel,
    record,
)
from hornbeam._jit.simd import (
    LANES,
    bit_count,
    broadcast,
    compress,
    lane_bits,
    lane_numbers,
    load,
    prefetch,
    store,
    where,
)
from hornbeam._predict.chains import SwappingChains, chain_buffers, finish_chains
from hornbeam._predict.nodes import (
    COLUMN,
    COLUMN_BITS,
    LINK,
    CategoryNodes,
    ManyCategoryNodes,
    PackedNodes,
)

MOST_DONORS = LANES

# So many rows go down a tree together. Their forks fit the first-level cache.
_ROWS = 64
_FIRST_STEPS = 4


@record
class Turn(Record):
    """A row's last step, and a bit for each donor whose cell would have led to `place` instead."""

    donors: int
    place: int
    column: int
    slot: int
    goes_on: bool


@record
class Forks(Record):
    """A block of rows, their variants, and the sums of each."""

    nodes: PackedNodes | CategoryNodes | ManyCategoryNodes
    cells: Float64s
    """The donated cells, by row, slot and donor. Then the rows' own, by row and column."""
    slots: Int32s
    """The position of each column among those that are swapped; `n_slots` for the others."""
    sums: Float64s
    """By output, row, slot and donor."""
    unforked: UInt8s
    """For each row under way and each slot, a bit for each donor that has not forked."""
    follows: UInt8s
    """For each variant of the rows under way, 1 if it ends in its row's own leaf."""
    rows: Int32s
    row_places: Int32s
    """The rows that have not arrived, and the node of every row. Places count from the root."""
    turns: Records[Turn]
    chains: SwappingChains
    """The forks. The slot of each is its variant, which is also where its donated cell is."""
    n_rows: int
    n_slots: int
    n_donors: int

    @kernel
    def walk_rows(self, root: int, first: int, count: int) -> int:
        """Take rows to their leaves, and start the forks. Returns their number."""
        nodes, cells, unforked, slots = self.nodes, self.cells, self.unforked, self.slots
        numbers, words, rows, row_places = nodes.numbers, nodes.words, self.rows, self.row_places
        chains, n_slots, n_donors, n_columns = self.chains, self.n_slots, self.n_donors, len(slots)
        own_cells, n_forks = (self.n_rows * n_slots * n_donors + first * n_columns), 0
        for at in range(count * (n_slots + 1)):
            unforked[at] = (1 << n_donors) - 1
        for row in range(count):
            rows[row], row_places[row], unforked[row * (n_slots + 1) + n_slots] = row, 0, 0
        while count:
            for chain in range(count):
                row = int(rows[chain])
                place = root + int(row_places[row])
                number, signed = float(numbers[place]), int(words[2 * place + COLUMN])
                column, link = signed & COLUMN_BITS, int(words[2 * place + LINK])
                cell = float(cells[own_cells + row * n_columns + column])
                side = int(nodes.goes_right(cell, number, signed))
                child, slot = (place + link + side) & -2, int(slots[column])
                prefetch(numbers, child)
                variant = ((first + row) * n_slots + slot) * n_donors
                going_left = lane_bits(nodes.go_left_at(load(cells, variant), number, signed))
                turned = (going_left ^ side - 1) & -int(link != 0)
                row_places[row], turn = child - root, self.turns[chain]
                turn.donors, turn.place = turned, child + 2 - 4 * side - root
                turn.column, turn.slot, turn.goes_on = column, slot, link != 0
            kept = 0
            for chain in range(count):
                row, turn = int(rows[chain]), self.turns[chain]
                mark = row * (n_slots + 1) + turn.slot
                turned = turn.donors & int(unforked[mark])
                unforked[mark] ^= turned
                variant = ((first + row) * n_slots + turn.slot) * n_donors
                store(chains.places, n_forks, broadcast(turn.place))
                store(chains.slots, n_forks, compress(lane_numbers(), turned) + variant)
                store(chains.offsets, n_forks, broadcast(own_cells + row * n_columns))
                store(chains.columns, n_forks, broadcast(turn.column))
                n_forks += bit_count(turned)
                rows[kept] = row
                kept += int(turn.goes_on)
            count = kept
        return n_forks

    @kernel
    def add_leaves(self, root: int, first: int, count: int, n_forks: int) -> None:
        nodes, sums, follows = self.nodes, self.sums, self.follows
        forked, leaves = self.chains.ended_slots, self.chains.leaves
        per_row = self.n_slots * self.n_donors
        start, stride = first * per_row, self.n_rows * per_row
        for at in range(count * per_row):
            follows[at] = 1
        for fork in range(n_forks):
            variant, at = int(forked[fork]), nodes.first_entry(root + int(leaves[fork]))
            follows[variant - start] = 0
            while at >= 0:
                output, amount, at = nodes.entry(at)
                sums[output * stride + variant] += amount
        for row in range(count):
            at = nodes.first_entry(root + int(self.row_places[row]))
            while at >= 0:
                output, amount, at = nodes.entry(at)
                for own in range(row * per_row, (row + 1) * per_row):
                    sums[output * stride + start + own] += where(follows[own] != 0, amount, 0.0)


@entry
def add_trees(job: Forks, first_tree: int, stop_tree: int) -> None:
    for tree in range(first_tree, stop_tree):
        root = job.chains.first_place = int(job.nodes.roots[tree])
        for first in range(0, job.n_rows, _ROWS):
            count = min(_ROWS, job.n_rows - first)
            n_forks = job.walk_rows(root, first, count)
            finish_chains(job.chains, job.nodes, job.cells, n_forks, _FIRST_STEPS)
            job.add_leaves(root, first, count, n_forks)


def new_forks(
    nodes: PackedNodes, own: NDArray[Any], donated: NDArray[Any], columns: NDArray[np.intp]
) -> Forks:
    """`own` has the rows' cells, and `donated` is by row, one of `columns`, and donor."""
    n_rows, n_slots, n_donors = donated.shape
    slots = np.full(own.shape[1], n_slots, np.int32)
    slots[columns] = np.arange(n_slots)
    together = min(n_rows, _ROWS)
    most_forks = together * n_slots * n_donors  # A variant forks once at most.
    return Forks(
        nodes=nodes,
        cells=np.concatenate([donated, own, np.zeros(LANES)], axis=None),
        slots=slots,
        sums=np.zeros(nodes.width * donated.size),
        unforked=np.empty(together * (n_slots + 1), np.uint8),
        follows=np.empty(most_forks, np.uint8),
        rows=np.empty(together, np.int32),
        row_places=np.empty(together, np.int32),
        turns=Records(Turn, together),
        chains=SwappingChains(**chain_buffers(most_forks, SwappingChains)),
        n_rows=n_rows,
        n_slots=n_slots,
        n_donors=n_donors,
    )
