"""The targets in a forest's leaves, and the kernel that reads a row's quantiles from them.

A row's distribution is the mean, over the trees, of that of its leaf. A target is known by its
*rank* among the distinct targets. Shares are whole numbers, so no order of addition can matter.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._jit import Float64s, Int32s, Int64s, Record, entry, inline, kernel, record
from hornbeam._jit.simd import LANES, load, maximum, prefetch, store
from hornbeam._model.tree import starts_of
from hornbeam._predict.nodes import position_of

ROUNDING_ALLOWED = 1e-12
"""A cumulative share that is this close to a level reaches it, as three thirds reach 1."""

NO_LEAF = -1

# With more entries than this for each tree and level, a search beats a histogram.
_ENTRIES_FOR_SEARCH = 100


@record
class Distributions(Record):
    """The distinct targets of each leaf, for one output."""

    roots: Int64s
    starts: Int64s
    """Node `i` of the forest owns the entries from `starts[i]` to `starts[i + 1] - 1`."""
    ranks: Int32s
    """Rising within a leaf."""
    reach: Int64s
    """The leaf's share up to and including each entry.

    Lanes are read past a leaf's end, so both arrays close with `LANES` spare entries.
    """
    n_ranks: int


@record
class QuantileJob(Record):
    """The leaves of some rows, and room for their quantiles."""

    leaves_of: Distributions
    leaves: Int64s
    """By tree and row, counted from each root. `NO_LEAF` where a tree has no vote."""
    levels: Float64s
    """Rising."""
    found: Int32s
    """The rank of each quantile, by row and level. It stays as it is for a row with no vote."""
    own_ranks: Int32s
    tails: Float64s
    """Empty, or each row's own target, and the lesser of the shares at most and at least that."""
    ends: Int32s
    """With those, each row's least and greatest rank."""
    firsts: Int64s
    stops: Int64s
    """The entries of each leaf of the row under way."""
    seen: Int32s
    shares: Int64s
    """The rank and the share of each of those entries, side by side, for the histograms."""
    fine: Int64s
    coarse: Int64s
    """Histograms of ranks, with and without their last `shift` bits. Zeros between rows."""
    shift: int

    @inline
    def needed(self, level: int, total: int) -> int:
        return maximum(int(self.levels[level] * total * (1 - ROUNDING_ALLOWED)), 1)

    @kernel
    def share_up_to(self, rank: int, n_leaves: int) -> int:
        ranks, reach, share = self.leaves_of.ranks, self.leaves_of.reach, 0
        for leaf in range(n_leaves):
            first = int(self.firsts[leaf])
            at = position_of(ranks, first, int(self.stops[leaf]) - first, float(rank))
            share += int(reach[at]) * int(ranks[at] <= rank)
        return share

    @inline
    def search(self, out: int, n_leaves: int, total: int) -> None:
        low = 0
        for level in range(len(self.levels)):
            high, needed = self.leaves_of.n_ranks - 1, self.needed(level, total)
            while low < high:
                middle = (low + high) >> 1
                if self.share_up_to(middle, n_leaves) >= needed:
                    high = middle
                else:
                    low = middle + 1
            self.found[out + level] = low

    @inline
    def count(self, out: int, n_leaves: int, total: int) -> None:
        ranks, reach = self.leaves_of.ranks, self.leaves_of.reach
        fine, coarse, shift = self.fine, self.coarse, self.shift
        seen, shares, n_seen = self.seen, self.shares, 0
        for leaf in range(n_leaves):
            first, stop = int(self.firsts[leaf]), int(self.stops[leaf])
            seen[n_seen], shares[n_seen] = ranks[first], reach[first]
            # Most leaves have one entry, or most fit the lanes: their sizes cause few branches.
            for at in range(first + 1, stop, LANES):
                store(seen, n_seen + at - first, load(ranks, at))
                for lane in range(LANES):
                    shares[n_seen + at - first + lane] = reach[at + lane] - reach[at + lane - 1]
            n_seen += stop - first
        for at in range(n_seen):
            rank, share = int(seen[at]), int(shares[at])
            fine[rank] += share
            coarse[rank >> shift] += share
        group, below = 0, 0
        for level in range(len(self.levels)):
            needed = self.needed(level, total)
            while below + coarse[group] < needed:
                below += int(coarse[group])
                group += 1
            rank, share = group << shift, below + int(fine[group << shift])
            while share < needed:
                rank += 1
                share += int(fine[rank])
            self.found[out + level] = rank
        for at in range(n_seen):
            rank = int(seen[at])
            fine[rank] = coarse[rank >> shift] = 0

    @inline
    def place_own(self, row: int, n_leaves: int, total: int) -> None:
        own, ranks = int(self.own_ranks[row]), self.leaves_of.ranks
        at_least = total - self.share_up_to(own - 1, n_leaves)
        self.tails[row] = min(self.share_up_to(own, n_leaves), at_least) / total
        least, greatest = self.leaves_of.n_ranks, 0
        for leaf in range(n_leaves):
            least = min(int(ranks[self.firsts[leaf]]), least)
            greatest = max(int(ranks[self.stops[leaf] - 1]), greatest)
        self.ends[2 * row], self.ends[2 * row + 1] = least, greatest


@entry
def _find_quantiles(job: QuantileJob) -> None:
    roots, starts, reach = job.leaves_of.roots, job.leaves_of.starts, job.leaves_of.reach
    leaves, firsts, stops, n_levels = job.leaves, job.firsts, job.stops, len(job.levels)
    n_rows = len(leaves) // len(roots)
    for row in range(n_rows):
        n_leaves, n_entries, total, ahead = 0, 0, 0, min(row + 2, n_rows - 1)
        for tree in range(len(roots)):
            prefetch(starts, roots[tree] + leaves[tree * n_rows + ahead])
            leaf = int(leaves[tree * n_rows + row])
            node = int(roots[tree]) + maximum(leaf, 0)
            firsts[n_leaves], stops[n_leaves] = starts[node], starts[node + 1]
            # What `count` reads of a small leaf lies in up to five lines of the cache.
            first = int(starts[node])
            last = first + (starts[node + 1] - first + LANES - 2 & -LANES)
            prefetch(job.leaves_of.ranks, first)
            prefetch(job.leaves_of.ranks, last)
            prefetch(reach, first)
            prefetch(reach, first + last >> 1)
            prefetch(reach, last)
            n_leaves += int(leaf != NO_LEAF)
        for at in range(n_leaves):
            n_entries += int(stops[at] - firsts[at])
            total += int(reach[stops[at] - 1])
        if not n_leaves:
            continue
        if n_entries > _ENTRIES_FOR_SEARCH * n_leaves * n_levels:
            job.search(row * n_levels, n_leaves, total)
        else:
            job.count(row * n_levels, n_leaves, total)
        if len(job.tails):
            job.place_own(row, n_leaves, total)


def quantile_ranks(
    leaves_of: Distributions,
    leaves: NDArray[np.intp],
    levels: NDArray[np.float64],
    own_ranks: NDArray[np.int32] | None = None,
) -> tuple[NDArray[np.int32], NDArray[np.float64], NDArray[np.int32]]:
    """The `found`, `tails` and `ends` of a job. A row with no vote gets -1 and NaN."""
    (n_trees, n_rows), shift = leaves.shape, leaves_of.n_ranks.bit_length() // 2
    own_ranks = np.empty(0, np.int32) if own_ranks is None else own_ranks
    most_seen = min(_ENTRIES_FOR_SEARCH * n_trees * len(levels), len(leaves_of.ranks)) + LANES
    job = QuantileJob(
        leaves_of=leaves_of,
        leaves=leaves.reshape(-1),
        levels=levels,
        found=np.full(n_rows * len(levels), -1, np.int32),
        own_ranks=own_ranks,
        tails=np.full(len(own_ranks), np.nan),
        ends=np.full(2 * len(own_ranks), -1, np.int32),
        firsts=np.empty(n_trees, np.int64),
        stops=np.empty(n_trees, np.int64),
        seen=np.empty(most_seen, np.int32),
        shares=np.empty(most_seen, np.int64),
        fine=np.zeros(leaves_of.n_ranks, np.int64),
        coarse=np.zeros((leaves_of.n_ranks >> shift) + 1, np.int64),
        shift=shift,
    )
    _find_quantiles(job)
    return job.found.reshape(n_rows, len(levels)), job.tails, job.ends.reshape(-1, 2)


def leaf_entries(
    sizes: NDArray[Any], ranks: NDArray[np.int32], amounts: NDArray[Any], n_trees: int
) -> tuple[NDArray[np.intp], NDArray[np.int32], NDArray[np.int64]]:
    """Sort and merge the targets of leaves that have `sizes` rows each, and none zero.

    Returns how many entries each leaf then has, and their `ranks` and `reach`.
    """
    sizes = sizes.astype(np.intp)
    firsts = starts_of(sizes)[:-1]
    # Weights may be of any size, so each leaf's are scaled before they are added.
    amounts = amounts / np.maximum.reduceat(amounts, firsts).astype(np.float64).repeat(sizes)
    amounts /= np.add.reduceat(amounts, firsts).repeat(sizes)
    shares = np.maximum((amounts * 2.0 ** (62 - n_trees.bit_length())).astype(np.uint64), 1)
    keys = (np.arange(len(sizes)) << 32).repeat(sizes) | ranks
    if (keys[1:] < keys[:-1]).any():
        order = keys.argsort()
        keys, ranks, shares = keys.take(order), ranks.take(order), shares.take(order)
    # The running sum may wrap around, but its differences within a leaf are right.
    reach = shares.cumsum()
    reach -= (reach.take(firsts) - shares.take(firsts)).repeat(sizes)
    is_last = np.append(keys[1:] != keys[:-1], True)
    lengths = np.add.reduceat(is_last, firsts, dtype=np.intp)
    return lengths, ranks[is_last], reach[is_last].view(np.int64)
