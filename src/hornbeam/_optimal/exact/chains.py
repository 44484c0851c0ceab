"""The splits that a proof covers, as chains: orders of the rows whose every cut is a split."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._optimal.exact.lists import ROW_BITS, SortedLists
from hornbeam._optimal.local.rows import BinnedRows
from hornbeam._optimal.plans import NO_CUT, PlanSplit, sides_of

ALL_SETS = 6
"""Up to so many categories, with the blank as one, the proof covers every set."""


class Chain(NamedTuple):
    """One order of an axis."""

    axis: int
    has_blanks_last: bool = False
    places: NDArray[np.int64] | None = None
    """For categories, the code on the chain of each code on the axis."""
    only: PlanSplit | None = None
    """The split of a chain that has only one."""

    @staticmethod
    def of(split: PlanSplit) -> "Chain":
        return Chain(split[0], only=split)

    def codes(self, rows: BinnedRows) -> NDArray[Any]:
        codes = rows.column(self.axis)
        if self.only:
            return sides_of(codes, *self.only[1:])
        if self.places is not None:
            return self.places.take(codes)
        return np.where(codes, codes, NO_CUT) if self.has_blanks_last else codes

    def split(self, cut: int) -> PlanSplit:
        if self.places is None:
            return self.only or (self.axis, cut, int(self.has_blanks_last))
        return self.axis, NO_CUT, int((1 << np.flatnonzero(self.places > cut)).sum())


def chains_of(rows: BinnedRows, axes: list[int] | None = None) -> list[Chain]:
    chains = []
    for axis in range(rows.n_axes) if axes is None else axes:
        if rows.is_set[axis]:
            chains += [Chain(axis, places=places) for places in _orders_of_categories(rows, axis)]
        elif rows.has_blanks[axis]:
            chains += [Chain(axis), Chain(axis, has_blanks_last=True)]
        elif np.ptp(rows.column(axis)):
            chains.append(Chain(axis))
    return chains


def sorted_lists(rows: BinnedRows, chains: list[Chain]) -> SortedLists:
    words = np.empty((len(chains), rows.n_rows), np.int64)
    for own, chain in zip(words, chains, strict=True):
        own[:] = chain.codes(rows)
    words <<= ROW_BITS
    words |= np.arange(rows.n_rows)
    words.sort()
    return SortedLists(words=words.reshape(-1), n_rows=rows.n_rows, n_chains=len(chains))


def _orders_of_categories(rows: BinnedRows, axis: int) -> list[NDArray[np.int64]]:
    codes, targets = rows.column(axis), rows.targets
    weights = np.bincount(codes, targets.weights)
    present, numbers = np.flatnonzero(weights).tolist(), np.arange(len(weights))
    if len(present) < 2:
        return []
    if len(present) <= ALL_SETS:
        # The last category stays on the right, since a set and its complement are one split.
        nested = map(np.array, _symmetric_chains(present[:-1]))
        return [(1 - (sets[:, None] >> numbers & 1)).sum(axis=0) for sets in nested]
    values = targets.numbers
    if targets.n_classes:
        values = targets.labels == np.bincount(targets.labels, targets.weights).argmax()
    means = np.bincount(codes, targets.weights * values) / np.maximum(weights, 1)
    by_mean = means.argsort(kind="stable").argsort()
    return [by_mean, *((numbers != code).astype(np.int64) for code in present)]


def _symmetric_chains(members: list[int]) -> list[list[int]]:
    """All subsets, as bits, in the fewest chains of nested sets (de Bruijn's construction)."""
    chains = [[0]]
    for bit in (1 << member for member in members):
        longer = [[*chain, chain[-1] | bit] for chain in chains]
        chains = longer + [[each | bit for each in chain[:-1]] for chain in chains if chain[1:]]
    return chains
