"""Grows one tree, on one thread or on several that hand each other subtrees."""

import threading
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._engine.grow.frontier import Frontier, Pending
from hornbeam._engine.grow.grower import Grower, can_share, grow
from hornbeam._engine.grow.partition import Partition
from hornbeam._engine.hashing import ROOT, draw
from hornbeam._engine.jit import Records
from hornbeam._engine.jit.lanes import LANES
from hornbeam._growth.criteria import make_criterion
from hornbeam._growth.pieces import Piece, join, make_output, take_piece
from hornbeam._growth.splitters import make_splitter
from hornbeam._growth.training import Training
from hornbeam._growth.weighing import Weighing, weighing_of
from hornbeam._growth.workspace import Workspace
from hornbeam._model.pruning import prune_by_alpha
from hornbeam._model.tree import Tree
from hornbeam._threads import run_in_threads

_STEPS_PER_CALL = 8_000_000  # At most a few tenths of a second, so that Ctrl-C is heard.
_INTERPRETED_STEPS = 50_000
_FEW_ROWS = 100_000


class Cancelled(Exception):
    """Ends a thread's work when another has failed or been interrupted."""


class _Team:
    """The subtrees that wait for a thread, and the pieces grown so far."""

    def __init__(self, space: Workspace, stop: threading.Event) -> None:
        self.space, self.stop = space, stop
        self.subtrees, self.pieces = list[Pending](), list[Piece]()
        self.n_busy, self.n_waiting = 1, 0  # The first thread starts on the root.
        self.changed = threading.Condition()

    def take(self, has_finished_one: bool) -> Pending | None:
        with self.changed:
            self.n_busy -= has_finished_one
            self.n_waiting += 1
            while self.n_busy and not self.subtrees and not self.stop.is_set():
                self.space.idle_threads[0] = 1
                self.changed.wait(0.05)
            self.n_waiting -= 1
            if not self.subtrees:
                self.changed.notify_all()
                return None
            self.n_busy += 1
            return self.subtrees.pop()

    def share(self, frontier: Frontier) -> None:
        """Give away the bottom of a stack: its largest subtree as a rule, and last in preorder."""
        with self.changed:
            while self.n_waiting > len(self.subtrees) and can_share(frontier):
                self.subtrees.append(Pending.from_buffer_copy(frontier.stack[0]))
                frontier.stack_size -= 1
                frontier.stack.table[:-1] = frontier.stack.table[1:]
                self.changed.notify()
            self.space.idle_threads[0] = self.n_waiting > len(self.subtrees)


class _Worker:
    """One thread's grower. It serves every tree that is grown in its workspace."""

    def __init__(self, space: Workspace, most_rows: int, steps: int) -> None:
        self.space, self.most_rows = space, most_rows
        criterion = make_criterion(space, run=most_rows + 2 * LANES)
        splitter = make_splitter(space, criterion)
        left_rows, right_rows = np.empty((2, criterion.run), np.int32)
        self.grower = Grower(
            limits=space.limits,
            criterion=criterion,
            splitter=splitter,
            frontier=Frontier(stack=Records(Pending, 64), heap=Records(Pending, 64)),
            output=make_output(space.training),
            node=Pending(),
            partition=Partition(
                criterion=criterion,
                cells=splitter.cells,
                left_rows=left_rows,
                right_rows=right_rows,
            ),
            idle_threads=space.idle_threads,
        )
        self.steps_per_row = _steps_per_row(space.training)
        self.steps_foreseen = steps
        self.run = grow.choose(self.grower, 0, steps=steps)

    def _step(self) -> bool:
        """Grow some more, and return whether the subtree is done."""
        if grow.is_compiled(self.run):
            return self.run(self.grower, _STEPS_PER_CALL // self.steps_per_row + 1)
        # A lopsided tree takes far longer than foreseen, and may be worth compiling for after all.
        self.steps_foreseen -= _INTERPRETED_STEPS
        if self.steps_foreseen < -_INTERPRETED_STEPS:
            self.run = grow.choose(self.grower, 0, steps=_INTERPRETED_STEPS)
        return self.run(self.grower, _INTERPRETED_STEPS // self.steps_per_row + 1)

    def grow_subtree(self, subtree: Pending, team: _Team) -> None:
        self.grower.criterion.row_weight = self.space.row_weight
        self.grower.criterion.weights_are_whole = self.space.weights_are_whole
        self.grower.splitter.contest.min_weight = self.space.min_leaf_weight
        grower, frontier, is_done = self.grower, self.grower.frontier, False
        frontier.stack[0], frontier.stack_size, frontier.heap_size = subtree, 1, 0
        while not is_done:
            if team.stop.is_set():
                raise Cancelled
            is_done = self._step()
            if self.space.idle_threads[0]:
                team.share(frontier)
            if not frontier.has_room():
                frontier.stack = _with_room(frontier.stack, frontier.stack_size)
                frontier.heap = _with_room(frontier.heap, frontier.heap_size)
            has_room = grower.output.has_room(grower.criterion, grower.splitter.categories)
            if grower.output.n_nodes and (is_done or not has_room):
                team.pieces.append(take_piece(grower.output, self.space.training))


def _steps_per_row(training: Training) -> int:
    """Roughly the simple operations that one row takes at one node."""
    table = training.table
    searched = min(training.settings.max_features, table.n_columns)
    if table.sparse is not None:
        searched = min(searched, 1 + table.sparse.nnz // table.n_rows)
    return 8 + searched * (2 if training.settings.criterion != "absolute_error" else 20)


def _with_room(waiting: Records[Pending], size: int) -> Records[Pending]:
    larger = Records(Pending, 2 * size + 64)
    larger.table[:size] = waiting.table[:size]
    return larger


class TreeMaker:
    """Grows trees on one training set, one after another, reusing its working arrays."""

    def __init__(
        self, training: Training, n_trees: int = 1, stop: threading.Event | None = None
    ) -> None:
        self.space = Workspace(training)
        table, settings = training.table, training.settings
        depth = min(settings.max_depth, table.n_rows.bit_length() + 2)
        steps = n_trees * table.n_rows * depth * _steps_per_row(training)
        self.worker = _Worker(self.space, table.n_rows, steps)
        self.is_compiled = grow.is_compiled(self.worker.run)
        self.stop = stop or threading.Event()

    def grow(
        self, seed: int, weights: NDArray[Any] | None, are_counts: bool = False, n_threads: int = 1
    ) -> Tree:
        """The tree for a seed. Rows of weight zero are left out."""
        training = self.space.training
        weighing = weighing_of(weights, training.table.n_rows, are_counts)
        pieces = self.grow_below(draw(seed, ROOT, 0), 0, weights, weighing, n_threads)
        is_best_first = training.settings.max_leaves is not None
        tree = join(pieces, training.target, weighing.unit, is_best_first)
        return prune_by_alpha(tree, training.settings.ccp_alpha)

    def grow_below(
        self, key: int, depth: int, weights: NDArray[Any] | None, weighing: Weighing, n_threads: int
    ) -> list[Piece]:
        """Grow the subtree of a node that has all of the rows.

        Below depth 0, `space.limits` must have been given the root's weight and loss.
        """
        space = self.space
        space.start_tree(weights, weighing)
        root = Pending(stop=space.n_rows, depth=depth, key=key, lower=-inf, upper=inf)
        team = _Team(space, self.stop)
        if space.training.settings.max_leaves is not None or not self.is_compiled:
            n_threads = 1

        def work(index: int) -> None:
            worker = None if index else self.worker
            if index and space.n_rows <= _FEW_ROWS:  # Get ready while the root is searched.
                worker = _Worker(space, space.n_rows, steps=0)
            subtree = team.take(False) if index else root
            try:
                while subtree is not None:
                    if worker is None or worker.most_rows < subtree.stop - subtree.start:
                        worker = _Worker(space, subtree.stop - subtree.start, steps=0)
                    worker.grow_subtree(subtree, team)
                    subtree = team.take(True)
            except Cancelled:
                pass
            except BaseException:
                self.stop.set()
                raise

        run_in_threads(work, range(n_threads), n_threads)
        if self.stop.is_set():
            raise Cancelled
        space.idle_threads[0] = 0
        return team.pieces
