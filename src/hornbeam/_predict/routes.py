"""The general walker: sends rows down an ID3 or C4.5 tree, whole or in fractions.

Each split is a *fork* with a run of *exits*: one for a blank, one for an unseen category, and one
for each category or side. An exit's *target* is a fork's number, or `~node` where the row stops.
A row with no branch stops at the fork's own node, and C4.5 then divides it among the branches.
"""

import numpy as np

from hornbeam._data.schema import Schema
from hornbeam._jit import (
    Array,
    Float64s,
    Int32s,
    Int64s,
    Record,
    Records,
    entry_for,
    inline,
    kernel,
    record,
)
from hornbeam._jit.simd import minimum, where
from hornbeam._model.tree import LEAF, NO_BRANCH, Shares, Tree, entries_of
from hornbeam._multiway.cells import PREDICTION, Cells
from hornbeam._multiway.pacing import DONE, PAUSED
from hornbeam._numerics.tolerance import reaches

BLANK_EXIT = -2
"""Exits are counted from that of the first category or side. An unseen category takes -1."""

# What a job writes for each row.
NODES, LABELS, VALUES, PATH_LENGTHS, PATHS = range(5)

_BLOCK = 256


@record
class Fork(Record):
    """A split, and where its exits begin in `Routes.targets`."""

    column: int = 0
    threshold: float = 0.0
    """NaN for categories."""
    exits: int = 0
    node: int = 0


@record
class Routes(Record):
    """A tree laid out for the general walker."""

    forks: Records[Fork]
    targets: Int32s
    divides_rows: bool
    target_of: Int32s
    end: Int32s
    parent: Int32s
    depth: Int32s
    share: Float64s
    """Each node's part of its parent's weight."""
    label: Int32s
    value_start: Int64s
    value_label: Int32s
    value_share: Float64s
    """These three are the tree's `Shares`."""

    @inline
    def next_target(self, fork: Fork, cell: float) -> int:
        threshold = fork.threshold
        side = where(threshold != threshold, cell, where(cell > threshold, 1.0, 0.0))
        return int(self.targets[fork.exits + int(where(cell != cell, float(BLANK_EXIT), side))])


@record
class Scratch(Record):
    """Per-thread buffers for a prediction."""

    active: Int64s
    reached: Int64s
    """These two hold one block of rows."""
    pending_targets: Int64s
    pending_shares: Float64s
    mixture: Float64s
    heaviest_share: float = 0.0


def new_scratch(routes: Routes, n_classes: int) -> Scratch:
    return Scratch(
        active=np.empty(_BLOCK, np.int64),
        reached=np.empty(_BLOCK, np.int64),
        pending_targets=np.empty(len(routes.end), np.int64),
        pending_shares=np.empty(len(routes.end)),
        mixture=np.zeros(n_classes),
    )


@record
class RoutingJob(Record):
    """A range of rows to predict, the tree, and the arrays for the results."""

    routes: Routes
    scratch: Scratch
    cells: Cells
    wanted: int = 0
    integers: Int64s
    """By row: a node, a label, a path's length, or where the next node of its path goes."""
    floats: Float64s
    """The class shares by row, starting at zero, or the shares along the paths."""
    path_nodes: Int64s
    first: int = 0
    stop: int
    """Rows `first` to `stop - 1` are still to do."""

    @kernel
    def descend(self, first: int, n_rows: int) -> int:
        """Take a block of rows as far as they go whole. Returns the work done.

        They move a level at a time, so that the processor overlaps their loads.
        """
        routes, cells = self.routes, self.cells
        active, reached = self.scratch.active, self.scratch.reached
        for i in range(n_rows):
            active[i], reached[i] = i, routes.target_of[0]
        n_active, work = n_rows if routes.target_of[0] >= 0 else 0, 0
        while n_active > 0:
            work += n_active
            n_kept = 0
            for j in range(n_active):
                i = active[j]
                fork = routes.forks[reached[i]]
                target = routes.next_target(fork, float(cells.at(first + i, fork.column)))
                reached[i], active[n_kept] = target, i
                n_kept += int(target >= 0)
            n_active = n_kept
        return work

    @inline
    def finish(self, row: int, node: int) -> int:
        """Write the result of a row that came to `node` whole. Returns the work done."""
        routes = self.routes
        if self.wanted >= PATH_LENGTHS:
            self._pass_ancestors(row, node)
        if routes.divides_rows and routes.target_of[node] >= 0:
            return self.divide(row, routes.target_of[node])
        if self.wanted == VALUES:
            self._mix(self.floats, row * len(self.scratch.mixture), node, 1.0)
        elif self.wanted >= PATH_LENGTHS:
            self._pass(row, node, 1.0)
        else:
            self.integers[row] = node if self.wanted == NODES else routes.label[node]
        return 1

    @kernel
    def divide(self, row: int, target: int) -> int:
        """Follow every branch that the row takes below a target, in preorder."""
        routes, scratch = self.routes, self.scratch
        targets, shares = scratch.pending_targets, scratch.pending_shares
        targets[0], shares[0], n_pending, work = target, 1.0, 1, 0
        scratch.heaviest_share = 0.0
        while n_pending > 0:
            n_pending -= 1
            target, share = targets[n_pending], shares[n_pending]
            while target >= 0:
                work += 1
                fork = routes.forks[target]
                self._pass(row, fork.node, share)
                target = routes.next_target(fork, float(self.cells.at(row, fork.column)))
                if target == ~fork.node:
                    break
            if target < 0 and routes.target_of[~target] < 0:
                self._pass(row, ~target, share)
                self._arrive(row, ~target, share)
            else:
                n_pending = self._push_children(~target, share, n_pending)
        if self.wanted == LABELS:
            self.integers[row] = self._take_likeliest()
        return work

    @inline
    def _push_children(self, node: int, share: float, n_pending: int) -> int:
        routes, first, child = self.routes, n_pending, node + 1
        targets, shares = self.scratch.pending_targets, self.scratch.pending_shares
        while child < routes.end[node]:
            targets[n_pending] = routes.target_of[child]
            shares[n_pending] = share * routes.share[child]
            n_pending += int(routes.share[child] > 0)
            child = int(routes.end[child])
        for i in range((n_pending - first) // 2):
            low, high = first + i, n_pending - 1 - i
            targets[low], targets[high] = targets[high], targets[low]
            shares[low], shares[high] = shares[high], shares[low]
        return n_pending

    @inline
    def _pass(self, row: int, node: int, share: float) -> None:
        if self.wanted == PATHS:
            self.path_nodes[self.integers[row]], self.floats[self.integers[row]] = node, share
        if self.wanted >= PATH_LENGTHS:
            self.integers[row] += 1

    @inline
    def _pass_ancestors(self, row: int, node: int) -> None:
        first, parent = self.integers[row], self.routes.parent
        nodes, shares = self.path_nodes, self.floats
        self.integers[row] += self.routes.depth[node]
        if self.wanted == PATHS:
            for place in range(self.integers[row] - 1, first - 1, -1):
                nodes[place] = node = parent[node]
                shares[place] = 1.0

    @inline
    def _arrive(self, row: int, leaf: int, share: float) -> None:
        scratch = self.scratch
        if self.wanted == VALUES:
            self._mix(self.floats, row * len(scratch.mixture), leaf, share)
        elif self.wanted == LABELS:
            self._mix(scratch.mixture, 0, leaf, share)
        elif self.wanted == NODES and not reaches(scratch.heaviest_share, share):
            self.integers[row], scratch.heaviest_share = leaf, share

    @inline
    def _mix(self, mixture: Array, at: int, node: int, share: float) -> None:
        routes = self.routes
        for i in range(routes.value_start[node], routes.value_start[node + 1]):
            mixture[at + int(routes.value_label[i])] += share * routes.value_share[i]

    @inline
    def _take_likeliest(self) -> int:
        mixture, likeliest, greatest = self.scratch.mixture, 0, 0.0
        for label in range(len(mixture)):
            if mixture[label] > greatest:
                likeliest, greatest = label, mixture[label]
            mixture[label] = 0.0
        return likeliest


@entry_for(PREDICTION)
def route(job: RoutingJob, work_allowed: int) -> int:
    work = 0
    while job.first < job.stop:
        if work > work_allowed:
            return PAUSED
        first, n_rows = job.first, minimum(_BLOCK, job.stop - job.first)
        work += job.descend(first, n_rows)
        for i in range(n_rows):
            work += job.finish(first + i, ~job.scratch.reached[i])
        job.first += n_rows
    return DONE


def routes_of(tree: Tree, schema: Schema, labels: Array, divides_rows: bool) -> Routes:
    """`labels` has the likeliest class of each node."""
    splits = np.flatnonzero(tree.column != LEAF)
    target_of = ~np.arange(tree.n_nodes, dtype=np.int32)
    target_of[splits] = np.arange(len(splits))

    n_sides = np.full(schema.n_columns, 2)
    for column, kind in schema.types.items():
        if kind.is_unordered:
            n_sides[column] = len(kind.categories)
    n_exits = n_sides[tree.column[splits]] - BLANK_EXIT
    forks = Records(Fork, len(splits))
    forks.table["column"], forks.table["threshold"] = tree.column[splits], tree.threshold[splits]
    forks.table["node"] = splits
    forks.table["exits"] = n_exits.cumsum() - n_exits - BLANK_EXIT

    parents = tree.parents()
    targets = np.repeat(~splits.astype(np.int32), n_exits)
    fork, exit_, branch = _branches_taken(tree, splits)
    children = np.argsort(parents, kind="stable")
    first_child = np.searchsorted(parents[children], splits)
    targets[forks.table["exits"][fork] + exit_] = target_of[children[first_child[fork] + branch]]

    values, above = tree.node_values, tree.weight[parents]
    assert isinstance(values, Shares)
    return Routes(
        forks=forks,
        targets=targets,
        divides_rows=divides_rows,
        target_of=target_of,
        end=np.ascontiguousarray(tree.end, np.int32),
        parent=parents.astype(np.int32),
        depth=tree.depths().astype(np.int32),
        share=np.divide(tree.weight, above, out=np.zeros(tree.n_nodes), where=above > 0),
        label=np.ascontiguousarray(labels, np.int32),
        value_start=np.ascontiguousarray(values.start, np.int64),
        value_label=np.ascontiguousarray(values.label, np.int32),
        value_share=np.ascontiguousarray(values.share),
    )


def _branches_taken(tree: Tree, splits: Array) -> list[Array]:
    """The fork, exit and branch of every exit that leads to a child."""
    cuts = np.flatnonzero(~np.isnan(tree.threshold[splits]))
    sides = np.tile([0, 1], len(cuts))
    blanks = np.flatnonzero(tree.blank_branch[splits] != NO_BRANCH)
    taken = [
        (cuts.repeat(2), sides, sides),
        (blanks, np.full(len(blanks), BLANK_EXIT), tree.blank_branch[splits[blanks]]),
    ]
    if tree.groups is not None:
        listed, lengths = entries_of(tree.groups.start, splits)
        forks = np.arange(len(splits)).repeat(lengths)
        taken.append((forks, tree.groups.code[listed], tree.groups.branch[listed]))
    return [np.concatenate(parts) for parts in zip(*taken, strict=True)]
