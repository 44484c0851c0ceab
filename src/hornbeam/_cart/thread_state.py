"""Chooses the parts of one thread's grower, and drives it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hornbeam._cart.criteria.base import Criterion, criterion_fields
from hornbeam._cart.criteria.classes import Entropy, Gini
from hornbeam._cart.criteria.means import Means, Poisson, SquaredError
from hornbeam._cart.criteria.medians import AbsoluteError
from hornbeam._cart.criteria.sums import Summed
from hornbeam._cart.grow.frontier import Pending, new_frontier
from hornbeam._cart.grow.grower import DECIDED, DONE, NEW, SHARED, UNDECIDED, Grower, grow
from hornbeam._cart.grow.output import NodeChunk, new_node_buffer, take_chunk
from hornbeam._cart.grow.partition import new_partition
from hornbeam._cart.search.best_split import NO_COLUMN, new_best_split
from hornbeam._cart.search.categories import (
    NoCategories,
    category_fields,
    no_categories,
)
from hornbeam._cart.search.dense import RandomSplitter, SortingSplitter
from hornbeam._cart.search.median_subsets import new_median_categories
from hornbeam._cart.search.random_simd import new_simd_random_splitter
from hornbeam._cart.search.random_subsets import RandomCategories
from hornbeam._cart.search.ranked import new_ranked_splitter
from hornbeam._cart.search.scanner import Scanner, new_scanner
from hornbeam._cart.search.sparse import new_sparse_splitter
from hornbeam._cart.search.splitter import Splitter, splitter_fields
from hornbeam._cart.search.subsets import new_summed_categories
from hornbeam._cart.training import Training
from hornbeam._cart.weighing import NO_NUMBERS
from hornbeam._cart.workspace import Workspace
from hornbeam._data.table import MAX_ROWS
from hornbeam._jit import Array

_STEPS_PER_CALL = 8_000_000  # At most a few tenths of a second, so that Ctrl-C is heard.
_LARGE_NODE_STEPS = 2_500_000  # About a millisecond: several times what it takes to call a helper.

_CRITERIA: dict[str, type[Criterion]] = {
    "gini": Gini,
    "entropy": Entropy,
    "squared_error": SquaredError,
    "absolute_error": AbsoluteError,
    "poisson": Poisson,
}


def _steps_per_row(training: Training) -> int:
    """Roughly the simple operations that one row takes at one node."""
    table = training.table
    searched = min(training.settings.max_features, table.n_columns)
    if table.sparse is not None:
        searched = min(searched, 1 + table.sparse.nnz // table.n_rows)
    return 8 + searched * (20 if training.settings.traits.uses_medians else 2)


def criterion_for(training: Training, rows: Array, most_rows: int) -> Criterion:
    fields = criterion_fields(training.target, rows, most_rows)
    if training.settings.traits.uses_medians:
        fields["target_order"] = training.target_order.reshape(-1)
    return _CRITERIA[training.settings.criterion].new(training.target, training.y, fields)


def _splitter_for(space: Workspace, criterion: Criterion) -> Splitter:
    """The fastest that suits the table and the criterion. `grow` lists the same choices."""
    training = space.training
    settings, n_columns, entries = training.settings, training.table.n_columns, training.entries
    best_split = new_best_split(criterion, settings.min_leaf_rows, settings.directions)
    scanner = new_scanner(best_split, 0 if entries is None else len(entries.row))
    n_drawn, categories = min(settings.max_features, n_columns), categories_for(space, scanner)
    fields = splitter_fields(scanner, categories, n_columns, n_drawn, settings.draws_cuts)
    if entries is not None:
        return new_sparse_splitter(entries, fields)
    fields.update(has_blanks=training.has_blanks, table=training.values)
    is_summed = isinstance(criterion, Summed)
    if settings.draws_cuts:
        return new_simd_random_splitter(fields) if is_summed else RandomSplitter(**fields)
    if is_summed:
        return new_ranked_splitter(training.codes, fields)
    return SortingSplitter(**fields, codes=training.codes)


def categories_for(space: Workspace, scanner: Scanner) -> NoCategories:
    training = space.training
    if training.entries is not None:
        return no_categories()
    fields = category_fields(scanner, space.orders, training.n_categories, training.n_codes)
    if training.settings.draws_cuts:
        return RandomCategories(**fields)
    if training.settings.traits.uses_medians:
        return new_median_categories(fields)
    return new_summed_categories(fields)


class ThreadState:
    """Grows nodes of up to `most_rows` rows, in every tree of its workspace."""

    def __init__(self, space: Workspace, most_rows: int, n_trees: int = 1) -> None:
        self.space, self.most_rows = space, most_rows
        training, table = space.training, space.training.table
        self.steps_per_row = _steps_per_row(training)
        criterion = criterion_for(training, space.roots.rows, most_rows)
        criterion.row_bits = table.n_rows.bit_length()
        splitter = _splitter_for(space, criterion)
        has_constraints = training.settings.directions is not None
        has_shares = table.sparse is None and 1 < len(splitter.drawn) == table.n_columns
        most_leaves = n_trees * min(most_rows, 1 << min(training.settings.max_depth, 30))
        self.grower = Grower(
            limits=space.limits,
            criterion=criterion,
            splitter=splitter,
            roots=space.roots,
            frontier=new_frontier(),
            output=new_node_buffer(
                2 * most_leaves, training.target, training.n_codes, has_constraints
            ),
            node=Pending(),
            partition=new_partition(splitter),
            idle_threads=space.idle_threads,
            large_rows=_LARGE_NODE_STEPS // self.steps_per_row if has_shares else MAX_ROWS + 1,
        )

    def start_tree(self) -> None:
        grower, space = self.grower, self.space
        grower.criterion.row_weight = space.row_weight
        grower.criterion.weights_are_whole = space.weights_are_whole
        grower.splitter.best_split.min_weight = space.min_leaf_weight
        if isinstance(grower.criterion, Means | AbsoluteError):
            grower.criterion.numbers.impurity_zoom = 1 / space.target_unit

    def step(self, chunks: list[NodeChunk]) -> int:
        """Grow some more, moving finished nodes to `chunks`. Returns what `grow` does."""
        grower, frontier = self.grower, self.grower.frontier
        outcome: int = grow(grower, _STEPS_PER_CALL // self.steps_per_row + 1)
        if not frontier.has_room():
            frontier.make_room()
        has_room = grower.output.has_room(grower.criterion, grower.splitter.categories)
        if grower.output.n_nodes and (outcome == DONE or not has_room):
            chunks.append(take_chunk(grower.output, self.space.training.table, self.space.values))
        return outcome

    def search_share(self, node: Pending, columns: slice, shared_top: NDArray[np.float64]) -> None:
        """Search some columns of a large node, which may be another thread's."""
        grower, splitter, own_node = self.grower, self.grower.splitter, self.grower.node
        every_column, grower.node = splitter.drawn, node  # A search only reads it.
        splitter.drawn, splitter.best_split.shared_top = every_column[columns], shared_top
        grower.stage = SHARED
        grow(grower, 0)
        splitter.drawn, splitter.best_split.shared_top = every_column, NO_NUMBERS
        grower.stage, grower.node = NEW, own_node

    def take_best_share(self, helpers: Sequence["ThreadState"]) -> None:
        """Go on with the winner of all shares. If a tie leaves that in doubt, search again."""
        own = self.grower.splitter
        others = [helper.grower.splitter for helper in helpers]
        best_splits = [splitter.best_split for splitter in (own, *others)]
        top = max(best_split.top for best_split in best_splits)
        for best_split in best_splits:
            best_split.raise_tie_threshold(top)
        if any(best_split.is_unsure for best_split in best_splits):
            own.best_split.restart()
            self.grower.stage = UNDECIDED
            return
        self.grower.stage = DECIDED
        for other in others:
            if (best := other.best_split).column != NO_COLUMN:
                own.best_split.offer(best.gain, best.column, best.cut, best.blanks_left)
                if own.best_split.column == best.column:
                    own.categories.n_chosen = other.categories.n_chosen
                    own.categories.chosen_codes[:] = other.categories.chosen_codes
                    own.categories.chosen_sides[:] = other.categories.chosen_sides
