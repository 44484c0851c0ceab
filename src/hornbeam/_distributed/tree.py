"""Grows one tree over partitions: level by level at the top, and on single workers below."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, count
from typing import Any

import numpy as np

from hornbeam._cart.grow.finishing import HEAVIER_CHILD, thresholds_between
from hornbeam._cart.grow.output import NodeChunk, new_node_buffer, take_chunk
from hornbeam._cart.node_chunks import join
from hornbeam._cart.settings import CartSettings
from hornbeam._cart.training import target_unit_for
from hornbeam._distributed.describing import Describer
from hornbeam._distributed.grid import BinGrid, grid_for, make_grid
from hornbeam._distributed.histograms import BINS, Binning, Sums, amounts_of, bins_of, fetch
from hornbeam._distributed.nodes import Batches, DistributedNode, Extent
from hornbeam._distributed.ordering import order_categories
from hornbeam._distributed.partitions import Labels, Partitions, joined
from hornbeam._distributed.routing import Moves, in_root, route, rows_of
from hornbeam._distributed.search import DistributedSearch, WinningSplit
from hornbeam._distributed.subtrees import Setup, SubtreeRoot, Subtrees, grow_subtrees
from hornbeam._model.tree import NO_COUNTS, Tree
from hornbeam._numerics.hashing import CHILD, ROOT, random_bits
from hornbeam._numerics.tolerance import impurity_decrease
from hornbeam._prune.limits import Limits
from hornbeam._prune.pruning import prune_by_alpha, within_limits

_SUMS_AT_ONCE = 1 << 21  # From one partition, in one pass.
_CELLS_PER_SUM = 8  # A large partition may give more.
_FEWEST_EDGES = 32  # Rather than have fewer in a node, a level takes several passes.
_FETCHED_AT_ONCE = 1 << 25  # Numbers, on the client.
_CELLS_WORTH_SHARING = 1 << 25  # One worker finishes fewer before others could help.
_LEVELS_FOR_A_MOVE = 2  # Searching this many costs less than moving the rows to a worker.

_Grids = dict[DistributedNode, tuple[BinGrid, Any]]
"""The nodes that one pass sums, each with what `grid_for` gives."""


def grow_tree(data: Partitions, settings: CartSettings, seed: int) -> Tree:
    max_leaves = settings.max_leaves
    if max_leaves is not None:
        # Each part grows all that it might keep. Cutting back then gives the best-first tree.
        settings = replace(settings, max_depth=min(settings.max_depth, max_leaves - 1))
    growth = _DistributedGrowth(data, settings)
    tree = join(growth.run(random_bits(seed, ROOT, 0)), growth.space)
    if max_leaves is not None:
        tree = within_limits(tree, Limits(max_leaf_nodes=max_leaves))
    return prune_by_alpha(tree, settings.ccp_alpha)


class _DistributedGrowth:
    """The state of one tree while the client grows it."""

    def __init__(self, data: Partitions, settings: CartSettings) -> None:
        self.data, self.cluster, self.settings = data, data.cluster, settings
        self.describer = Describer(data, settings)
        self.space, self.limits = self.describer.space, self.describer.space.limits
        even_share = -(-data.n_rows // len(self.cluster.workers()))
        worth_sharing = max(even_share, _CELLS_WORTH_SHARING // data.n_columns)
        self.most_rows = min(data.rows_that_fit, worth_sharing)
        if data.n_rows >> max(settings.max_depth - _LEVELS_FOR_A_MOVE - 1, 0) > self.most_rows:
            self.most_rows = 0  # No node goes to a worker.
        cells_each = data.n_rows * data.n_columns // len(data.sizes)
        self.most_sums = max(_SUMS_AT_ONCE, cells_each // _CELLS_PER_SUM)
        self.numbers = count()
        self.chunks: list[NodeChunk] = []
        self.waiting: list[DistributedNode] = []
        self.decided: deque[tuple[DistributedNode, WinningSplit]] = deque()
        """The nodes that have a split, which their rows have not yet taken."""
        self.grid, bins = BinGrid({}, np.zeros(1, np.int64), 0, {}), data.cells
        self.n_rows = sum(part.n_rows for part in data.weight_surveys)
        if self._is_large(self.n_rows, 0):
            self.grid = make_grid(data)
            bins = self.cluster.map(bins_of, data.cells, grid=self.grid)
        # A batch may move to an idle worker. Its rows take a third of what growing on them would.
        members = self.cluster.batches(data.cells, 3 * data.rows_that_fit // max(data.sizes))
        cells, labels, bins = (
            [[futures[at] for at in batch] for batch in members]
            for futures in (data.cells, data.labels, bins)
        )
        self.batches = Batches(cells, labels, bins, self.cluster.map(in_root, labels))

    def run(self, key: int) -> list[NodeChunk]:
        data, limits, n_rows = self.data, self.limits, self.n_rows
        root = DistributedNode(next(self.numbers), key, 0, n_rows)
        if self.space.training.category_codes:
            order_categories(data, self.space.orders, self.settings.caution)
        grids = self._grids([root], n_rows)
        sums = self._describe([root], grids)
        if data.target.classes is None:
            span = root.criterion.numbers.highest[0] - root.criterion.numbers.lowest[0]
            self.space.target_unit = target_unit_for(span, self.settings.traits)
            if self.space.target_unit != 1:
                self._describe([root], {})
        limits.root_weight = limits.weight_of(root.criterion)
        limits.root_loss = limits.loss_of(root.criterion)
        self._search([root], grids, sums)
        while self.decided:
            self._divide()
        self.batches.bins.clear()
        self._finish_waiting()
        return self.chunks

    def _is_large(self, n_rows: int, depth: int) -> bool:
        """Whether a node is to be searched over the partitions, if at all."""
        return n_rows > self.most_rows and self.limits.allows_depth(depth)

    def _grids(self, nodes: Sequence[DistributedNode], level_rows: int) -> _Grids:
        """The bins of the large nodes. Each gets the share of a pass that it has of the rows."""
        level_edges = self.most_sums // (2 * self.data.n_columns * (self.data.target.width + 2))
        return {
            node: grid_for(
                node, self.grid, max(level_edges * node.n_rows // level_rows, _FEWEST_EDGES)
            )
            for node in nodes
            if self._is_large(node.n_rows, node.depth)
        }

    def _describe(self, nodes: Sequence[DistributedNode], grids: _Grids) -> Sums:
        merged = {node.number: bins for node, (_, bins) in grids.items()}
        only_counts = self.data.weighing.are_equal and self.data.target.classes is not None
        return self.describer.describe(nodes, self.batches, Binning(merged, self.grid, only_counts))

    def _search(self, nodes: Sequence[DistributedNode], grids: _Grids, sums: Sums) -> None:
        """Write the leaves, set aside what fits a worker, and find the splits of the rest."""
        searches = {}
        for node in nodes:
            if not self.limits.allows_search(node.criterion, node.best_split, node.depth):
                self.chunks.append(self._leaf(node))
            elif node in grids:
                own = {
                    column: sums.pop((node.number, column)) for column in (BINS, *self.grid.sparse)
                }
                searches[node] = DistributedSearch(node, grids[node][0], own.pop(BINS), own)
            else:
                self.waiting.append(node)
        while searches and self._refine(searches):
            pass
        for node, search in searches.items():
            if (split := search.winner()) is None:
                self.chunks.append(self._leaf(node))
            else:
                self.decided.append((node, split))

    def _refine(self, searches: dict[DistributedNode, DistributedSearch]) -> bool:
        """Fetch and score some of the bins that could still win. False if there is none."""
        most_cells = _FETCHED_AT_ONCE // max(3 * len(searches), 12)
        requests = {node.number: search.request(most_cells) for node, search in searches.items()}
        if not any(requests.values()):
            return False
        inputs = self.batches.cells, self.batches.labels, self.batches.placements
        parts = self.cluster.gather(self.cluster.map(fetch, *inputs, requests=requests))
        agreement = self.describer.agreement(list(searches))
        for node, search in searches.items():
            for column in requests[node.number]:
                key = node.number, column
                values, *rest = joined([part.pop(key) for part in parts if key in part])
                labels, rows = Labels._make(rest), np.arange(len(values), dtype=np.int32)
                for _, criterion in agreement.criteria(labels, {node.number: (rows, Extent())}):
                    search.take(column, values, amounts_of(criterion, labels, rows))
        return True

    def _divide(self) -> None:
        """In one pass, route as many decided nodes as it has room for, and sum their children."""
        limits, level_rows = self.limits, sum(node.n_rows for node, _ in self.decided)
        splits, grids, n_sums = {}, _Grids(), 0
        while self.decided and n_sums < self.most_sums:
            node, split = self.decided.popleft()
            left, right = (self._child(node, split, side) for side in (0, 1))
            splits[node], own = (split, left, right), self._grids([left, right], level_rows)
            grids |= own
            n_sums += sum(grid.n_bins * grid.width + len(merged) for grid, merged in own.values())
            n_sums += len(own) * sum(self.grid.sparse.values()) // 2
        moves = Moves(
            {node.number: (split, a.number, b.number) for node, (split, a, b) in splits.items()},
            frozenset(node.number for node in [*self.waiting, *dict(self.decided)]),
        )
        batches = self.batches
        batches.placements = self.cluster.map(route, batches.cells, batches.placements, moves=moves)
        sums = self._describe([child for _, a, b in splits.values() for child in (a, b)], grids)
        children = []
        for node, (split, left, right) in splits.items():
            chunk = self._leaf(node)
            losses = (limits.loss_of(each.criterion) for each in (node, left, right))
            if limits.allows_decrease(impurity_decrease(*losses)):
                has_many = self.space.orders.has(split.column)
                chunk = _with_split(chunk, split, left.extent, right.extent, has_many)
                if self.settings.max_leaves is None:  # Or else the split may yet be undone.
                    chunk["counts"] = NO_COUNTS
                children += [left, right]
            self.chunks.append(chunk)
        self._search(children, grids, sums)

    def _child(self, parent: DistributedNode, split: WinningSplit, side: int) -> DistributedNode:
        key, ranges = random_bits(parent.key, CHILD, side), dict(parent.ranges)
        low, high = ranges.get(split.column, (-np.inf, np.inf))
        ranges[split.column] = (split.cut, high) if side else (low, split.cut)
        n_rows = parent.n_rows - split.left_rows if side else split.left_rows
        start = parent.start + side * split.left_rows
        return DistributedNode(next(self.numbers), key, parent.depth + 1, n_rows, start, ranges)

    def _leaf(self, node: DistributedNode) -> NodeChunk:
        training = self.space.training
        output = new_node_buffer(1, training.target, n_codes=0, has_constraints=False)
        node.criterion.start = node.start
        output.add_leaf(node.criterion)
        return take_chunk(output, training.table) | {"counts": node.counts}

    def _finish_waiting(self) -> None:
        """Move the rows of the nodes that were set aside, in one pass, and grow their subtrees."""
        groups: list[list[SubtreeRoot]] = []
        room = 0
        for node in sorted(self.waiting, key=lambda node: -node.n_rows):
            if node.n_rows > room:
                groups.append([])
                room = self.most_rows
            groups[-1].append(SubtreeRoot(node.number, node.key, node.depth, node.start))
            room -= node.n_rows
        if not groups:
            return
        data, limits = self.data, self.limits
        numbers = [[place.number for place in group] for group in groups]
        batches = self.batches
        places = [
            (own, at)
            for own, labels in zip(batches.placements, batches.labels, strict=True)
            for at in range(len(labels))
        ]
        inputs = chain(*batches.cells), chain(*batches.labels), *zip(*places, strict=True)
        divided = self.cluster.map(rows_of, *inputs, groups=numbers)
        data.cells.clear()  # Each partition can go as soon as it has been divided.
        batches.cells.clear()
        shared = Setup(data.schema, data.target, self.settings), data.weighing
        root = limits.root_weight, limits.root_loss, self.space.target_unit
        jobs = [Subtrees(group, *shared, *root, self.space.orders.learned) for group in groups]
        for _, chunks in self.cluster.regroup(divided, grow_subtrees, jobs):
            self.chunks += chunks


def _with_split(
    leaf: NodeChunk, split: WinningSplit, left: Extent, right: Extent, has_many: bool
) -> NodeChunk:
    leaf["column"][0], leaf["group_count"][0] = split.column, len(split.codes)
    has_blanks = left.has_blanks or right.has_blanks
    leaf["blank_branch"][0] = 1 - split.blanks_left if has_blanks else HEAVIER_CHILD
    if has_many:
        leaf["threshold"][0] = split.cut
    if not len(split.codes):
        cells = np.array([left.highest, right.lowest])
        leaf["threshold"][0] = np.inf if np.isnan(right.lowest) else thresholds_between(cells)[0]
    return leaf | {"group_codes": split.codes, "group_sides": split.sides}
