"""Walks many rows down many trees at once.

One walk alone waits for memory at every node and mispredicts every other branch. Here a step is
taken in hundreds of chains, eight at a time and with no branch. One pass reads their nodes and the
next their cells, so that no load waits for another.
"""

from typing import Any

import numpy as np

from hornbeam._jit import Array, Float64s, Int32s, Record, inline, kernel, record
from hornbeam._jit.simd import (
    LANES,
    Lanes,
    bit_count,
    broadcast,
    compress,
    gather,
    gather_tagged,
    inside_bits,
    lane_bits,
    load,
    prefetch_each,
    store,
    where,
)
from hornbeam._predict.nodes import COLUMN, COLUMN_BITS, LINK, NEXT_PAIR, PackedNodes

CHAINS = 1024
"""How many rows go down a tree together. More would not fit the first-level cache."""
REACH = 2**31
"""Places and cells are counted in lanes, so they must lie within this of a common start."""

# Dropping the chains that have arrived costs about half as much as a step.
_STEPS_BETWEEN_DROPS = 3
# Nodes that fit the second-level cache are not worth fetching early.
_CACHED_NUMBERS, _LAG = 2**16, 4 * LANES


@record
class Chains(Record):
    """The chains under way: each has a node, its row's offset in the cells, and a slot."""

    places: Int32s
    offsets: Int32s
    slots: Int32s
    numbers: Float64s
    positions: Int32s
    """Between the two passes, each node's number and where its cell is."""
    ended_slots: Int32s
    leaves: Int32s
    """The chains that have arrived, in no order."""
    first_place: int
    first_cell: int
    """What places and offsets count from."""
    column_stride: int = 1

    @inline
    def positions_of(self, chain: int, columns: Lanes) -> Lanes:
        return load(self.offsets, chain) + columns * self.column_stride

    @inline
    def move(self, chain: int, chosen: int, to: int) -> None:
        """Put the chosen ones of eight chains side by side."""
        _move(self.places, chain, chosen, self.places, to)
        _move(self.offsets, chain, chosen, self.offsets, to)
        _move(self.slots, chain, chosen, self.slots, to)

    move_unswapped = move


@record
class SwappingChains(Chains):
    """Chains that each read one column, not from their row, but from the cell at their slot."""

    columns: Int32s

    @inline
    def positions_of(self, chain: int, columns: Lanes) -> Lanes:
        own = load(self.offsets, chain) + columns
        return where(columns == load(self.columns, chain), load(self.slots, chain), own)

    @inline
    def move(self, chain: int, chosen: int, to: int) -> None:
        self.move_unswapped(chain, chosen, to)
        _move(self.columns, chain, chosen, self.columns, to)


def chain_buffers(count: int, kind: type[Chains] = Chains) -> dict[str, Any]:
    """The arrays for so many chains, and for the lanes that are written beyond the last."""
    names = [name for name in kind.links if name != "numbers"]
    integers = np.zeros((len(names), count + 2 * LANES), np.int32)
    return dict(zip(names, integers, strict=True), numbers=np.empty(count + 2 * LANES))


@kernel
def finish_chains(chains: Chains, nodes: PackedNodes, cells: Array, count: int, steps: int) -> None:
    """Take the first `count` chains to their leaves, which few reach in under `steps` steps."""
    n_ended = 0
    while count:
        # Spare lanes take the first row down the first tree.
        store(chains.places, count, broadcast(0))
        store(chains.offsets, count, broadcast(0))
        store(chains.slots, count, broadcast(0))
        for _ in range(steps):
            _step(chains, nodes, cells, count)
        kept = 0
        for chain in range(0, count, LANES):
            links = gather_tagged(nodes.numbers, chains.first_place, load(chains.places, chain))[2]
            inside = inside_bits(chain, count)
            ended = lane_bits(links == 0) & inside
            _move(chains.places, chain, ended, chains.leaves, n_ended)
            _move(chains.slots, chain, ended, chains.ended_slots, n_ended)
            chains.move(chain, inside ^ ended, kept)
            n_ended, kept = n_ended + bit_count(ended), kept + bit_count(inside ^ ended)
        count, steps = kept, _STEPS_BETWEEN_DROPS


@inline
def _step(chains: Chains, nodes: PackedNodes, cells: Array, count: int) -> None:
    places, numbers, positions = chains.places, chains.numbers, chains.positions
    for chain in range(0, count, LANES):
        own = load(places, chain)
        thresholds, columns, links = gather_tagged(nodes.numbers, chains.first_place, own)
        store(numbers, chain, thresholds)
        store(positions, chain, chains.positions_of(chain, columns & COLUMN_BITS))
        store(places, chain, own + links | columns & ~COLUMN_BITS)
    is_large = len(nodes.numbers) > _CACHED_NUMBERS
    for chain in range(0, count, LANES):
        linked, at = load(places, chain), load(positions, chain)
        go_left = nodes.go_left(gather(cells, chains.first_cell, at), load(numbers, chain), linked)
        store(places, chain, where(go_left, linked, linked + 1) & COLUMN_BITS - 1)
        if is_large:  # Places that were stored a while ago need not be waited for.
            prefetch_each(nodes.numbers, chains.first_place, load(places, max(chain - _LAG, 0)))
    if is_large:
        for chain in range(max(count - _LAG, 0), count, LANES):
            prefetch_each(nodes.numbers, chains.first_place, load(places, chain))


@inline
def _move(source: Array, at: int, chosen: int, target: Array, to: int) -> None:
    store(target, to, compress(load(source, at), chosen))


@kernel
def finish_in_turn(chains: Chains, nodes: PackedNodes, cells: Array, count: int) -> None:
    """For trees, such as those of word counts, in which nearly every step is to the left.

    There the processor guesses rightly, and need not wait for one node to know the next. A lone
    chain is also quicker this way.
    """
    numbers, words, stride = nodes.numbers, nodes.words, chains.column_stride
    for chain in range(count):
        place = chains.first_place + int(chains.places[chain])
        offset = chains.first_cell + int(chains.offsets[chain])
        while words[2 * place + LINK]:
            column, link = int(words[2 * place + COLUMN]), int(words[2 * place + LINK])
            cell = float(cells[offset + (column & COLUMN_BITS) * stride])
            if link == NEXT_PAIR + 1 and cell <= numbers[place]:
                place += NEXT_PAIR
            else:
                place = place + link + nodes.goes_right(cell, numbers[place], column) & -2
        chains.leaves[chain] = place - chains.first_place
        chains.ended_slots[chain] = chains.slots[chain]
