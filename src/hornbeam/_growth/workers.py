"""Grows one tree, on one thread or on several that hand each other subtrees."""

import threading
from math import inf
from typing import Any

from numpy.typing import NDArray

from hornbeam._engine.grow.frontier import Frontier, Pending
from hornbeam._engine.grow.grower import Grower, can_share, grow
from hornbeam._engine.hashing import ROOT, draw
from hornbeam._engine.jit import Records
from hornbeam._growth.criteria import make_criterion
from hornbeam._growth.pieces import Piece, join, make_output, take_piece
from hornbeam._growth.splitters import make_splitter
from hornbeam._growth.training import Training
from hornbeam._growth.workspace import Workspace
from hornbeam._model.pruning import prune_by_alpha
from hornbeam._model.tree import Tree
from hornbeam._threads import run_in_threads

_CELLS_PER_CALL = 4_000_000  # At most a few tenths of a second, so that Ctrl-C is heard.


class Cancelled(Exception):
    """Ends a thread's work when another has failed or been interrupted."""


class _Team:
    """The subtrees that wait for a thread, and the pieces grown so far."""

    def __init__(self, space: Workspace, root: Pending, stop: threading.Event) -> None:
        self.space, self.stop = space, stop
        self.subtrees, self.pieces = [root], list[Piece]()
        self.n_busy = self.n_waiting = 0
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

    def __init__(self, space: Workspace, steps: int) -> None:
        self.space, criterion = space, make_criterion(space)
        self.grower = Grower(
            limits=space.limits,
            criterion=criterion,
            splitter=make_splitter(space, criterion),
            frontier=Frontier(stack=Records(Pending, 64), heap=Records(Pending, 64)),
            output=make_output(space.training),
            node=Pending(),
            spare_rows=space.spare,
            idle_threads=space.idle_threads,
        )
        self.budget = _CELLS_PER_CALL // len(self.grower.splitter.drawn) + 1
        self.run = grow.choose(self.grower, self.budget, steps=steps)

    def work(self, team: _Team) -> None:
        grower, space = self.grower, self.space
        grower.criterion.row_weight = space.row_weight
        grower.criterion.weights_are_whole = space.weights_are_whole
        grower.splitter.contest.min_weight = space.min_leaf_weight
        subtree = team.take(False)
        while subtree is not None:
            self._grow_subtree(subtree, team)
            subtree = team.take(True)

    def _grow_subtree(self, subtree: Pending, team: _Team) -> None:
        grower, frontier, is_done = self.grower, self.grower.frontier, False
        frontier.stack[0], frontier.stack_size, frontier.heap_size = subtree, 1, 0
        while not is_done:
            if team.stop.is_set():
                raise Cancelled
            is_done = self.run(grower, self.budget)
            if self.space.idle_threads[0]:
                team.share(frontier)
            if not frontier.has_room():
                frontier.stack = _with_room(frontier.stack, frontier.stack_size)
                frontier.heap = _with_room(frontier.heap, frontier.heap_size)
            has_room = grower.output.has_room(grower.criterion, grower.splitter.categories)
            if grower.output.n_nodes and (is_done or not has_room):
                team.pieces.append(take_piece(grower.output, self.space.training))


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
        searched = min(settings.max_features, table.n_columns)
        self.worker = _Worker(self.space, steps=n_trees * table.n_rows * depth * (8 + 4 * searched))
        self.is_compiled = grow.is_compiled(self.worker.run)
        self.stop = stop or threading.Event()

    def grow(
        self, seed: int, weights: NDArray[Any] | None, are_counts: bool = False, n_threads: int = 1
    ) -> Tree:
        """The tree for a seed. Rows of weight zero are left out."""
        space, training = self.space, self.space.training
        space.start_tree(weights, are_counts)
        root = Pending(stop=space.n_rows, key=draw(seed, ROOT, 0), lower=-inf, upper=inf)
        team = _Team(space, root, self.stop)
        is_best_first = training.settings.max_leaves is not None
        if is_best_first or not self.is_compiled:
            n_threads = 1

        def work(index: int) -> None:
            try:
                (_Worker(space, steps=0) if index else self.worker).work(team)
            except Cancelled:
                pass
            except BaseException:
                self.stop.set()
                raise

        run_in_threads(work, range(n_threads), n_threads)
        if self.stop.is_set():
            raise Cancelled
        space.idle_threads[0] = 0
        tree = join(team.pieces, training.target, space.limits.weight_unit, is_best_first)
        return prune_by_alpha(tree, training.settings.ccp_alpha)
