"""The tree that tighter limits would have grown, read off one that was grown with looser ones."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hornbeam._engine.jit import (
    Array,
    Record,
    Records,
    entry,
    inline,
    interpreted_as,
    kernel,
    record,
)
from hornbeam._engine.prune.heaps import EMPTY
from hornbeam._engine.prune.links import STEPS_PER_NODE, Links, decrease_at, empty_links
from hornbeam._engine.tolerance import priority, reaches

UNLIMITED = 2**62


class Limits(NamedTuple):
    """The limits on a tree's size, in the order in which they apply."""

    max_depth: int = UNLIMITED
    min_samples_split: int = 0
    min_impurity_decrease: float = 0.0
    max_leaf_nodes: int = UNLIMITED
    ccp_alpha: float = 0.0


@record
class _Setting(Record):
    """`Limits`, as kernels see them."""

    max_depth: int = 0
    min_samples_split: int = 0
    min_impurity_decrease: float = 0.0
    max_leaf_nodes: int = 0
    ccp_alpha: float = 0.0


@record
class _Reader(Record):
    tree: Links
    rows: Array
    settings: Records[_Setting]
    leaves: Array
    """The grown tree's leaf for each row."""
    stops: Array
    """Out: for each setting, the node where each row now stops."""
    n_leaves: Array
    """Out: for each setting, the size of its tree."""
    depth: Array
    allowed: Array
    """The splits that pass the limits which look at one node."""
    grown: Array
    """Those of them that the limit on leaves has room for."""
    stop_of: Array

    @kernel
    def allow(self, setting: _Setting) -> None:
        end, loss = self.tree.end, self.tree.loss
        least = setting.min_impurity_decrease * self.tree.root_weight
        for node in range(len(end)):
            self.allowed[node] = False
        node = 0
        while node < len(end):
            if (
                end[node] > node + 1
                and int(self.depth[node]) < setting.max_depth
                and int(self.rows[node]) >= setting.min_samples_split
                and (least == 0 or reaches(decrease_at(end, loss, node), least))
            ):
                self.allowed[node] = True
                child = node + 1
                while child < end[node]:
                    self.depth[child] = self.depth[node] + 1
                    child = int(end[child])
                node += 1
            else:
                node = int(end[node])

    @kernel
    def grow_best_first(self, max_leaves: int) -> None:
        end = self.tree.end
        has_room_for_all = max_leaves >= len(end)
        for node in range(len(end)):
            self.grown[node] = has_room_for_all and self.allowed[node]
        waiting = EMPTY if has_room_for_all else self._offer(EMPTY, 0)
        room = max_leaves - 1
        while waiting != EMPTY and room > 0:
            node, waiting = waiting, self.tree.heaps.without_top(waiting)
            added = self._count_children(node) - 1
            if added <= room:
                room -= added
                self.grown[node] = True
                child = node + 1
                while child < end[node]:
                    waiting = self._offer(waiting, child)
                    child = int(end[child])

    @kernel
    def _offer(self, waiting: int, node: int) -> int:
        if not self.allowed[node]:
            return waiting
        tree = self.tree
        key = priority(decrease_at(tree.end, tree.loss, node), tree.loss[0])
        return tree.heaps.meld(waiting, tree.heaps.stack(node, key, EMPTY))

    @inline
    def _count_children(self, node: int) -> int:
        count, child = 0, node + 1
        while child < self.tree.end[node]:
            count, child = count + 1, int(self.tree.end[child])
        return count

    @kernel
    def find_stops(self, alpha: float) -> int:
        """Point every node under a new leaf at that leaf, and count the leaves."""
        end, stop_of = self.tree.end, self.stop_of
        node = n_leaves = 0
        while node < len(end):
            if self.grown[node] and not (alpha > 0 and reaches(alpha, self.tree.alpha[node])):
                stop_of[node] = node
                node += 1
            else:
                for below in range(node, end[node]):
                    stop_of[below] = node
                node = int(end[node])
                n_leaves += 1
        return n_leaves


@entry
def _read(reader: _Reader) -> None:
    n_rows = len(reader.leaves)
    measured = False
    for index in range(len(reader.settings)):
        setting, before = reader.settings[index], reader.settings[max(index - 1, 0)]
        changed = (
            index == 0
            or setting.max_depth != before.max_depth
            or setting.min_samples_split != before.min_samples_split
            or setting.min_impurity_decrease != before.min_impurity_decrease
        )
        if changed:
            reader.allow(setting)
        if changed or setting.max_leaf_nodes != before.max_leaf_nodes:
            reader.grow_best_first(setting.max_leaf_nodes)
            measured = False
        if setting.ccp_alpha > 0 and not measured:
            reader.tree.measure(reader.grown)
            measured = True
        reader.n_leaves[index] = reader.find_stops(setting.ccp_alpha)
        _look_up(reader.stop_of, reader.leaves, reader.stops, index * n_rows)


def _look_up_at_once(table: Array, keys: Array, out: Array, at: int) -> None:
    out[at : at + len(keys)] = table[keys]


@interpreted_as(_look_up_at_once)
def _look_up(table: Array, keys: Array, out: Array, at: int) -> None:
    for index in range(len(keys)):
        out[at + index] = table[keys[index]]


class StopFinder:
    """Reads many limits off one tree after another, in the same memory."""

    def __init__(self, limits: Sequence[Limits], n_rows: int) -> None:
        """Neighbours among `limits` share the work for their leading fields, so sort them."""
        self._settings = Records(_Setting, len(limits))
        self._settings.table[:] = list(limits)
        self._leaves = np.empty(n_rows, np.int32)
        self._stops = np.empty((len(limits), n_rows), np.int32)
        self._n_leaves = np.empty(len(limits), np.int64)
        self._capacity = 0

    def find(
        self, end: Array, rows: Array, weight: Array, impurity: Array, leaves: Array
    ) -> tuple[Array, Array]:
        """For each of the limits, where the rows at `leaves` stop, and how many leaves are left.

        The next call writes over both arrays.
        """
        if len(end) > self._capacity:
            self._reserve(len(end) + len(end) // 4)
        reader = self._reader
        reader.tree.load(end, weight, impurity)
        reader.rows = np.ascontiguousarray(rows, np.int32)
        self._leaves[:] = leaves
        _read(reader, steps=len(end) * (STEPS_PER_NODE + 2 * len(self._settings)))
        return self._stops, self._n_leaves

    def _reserve(self, n_nodes: int) -> None:
        self._capacity = n_nodes
        self._reader = _Reader(
            tree=empty_links(n_nodes),
            rows=np.empty(0, np.int32),
            settings=self._settings,
            leaves=self._leaves,
            stops=self._stops.reshape(-1),
            n_leaves=self._n_leaves,
            depth=np.zeros(n_nodes, np.int32),
            allowed=np.empty(n_nodes, bool),
            grown=np.empty(n_nodes, bool),
            stop_of=np.empty(n_nodes, np.int32),
        )
