"""Fits one ID3 or C4.5 tree: grow, place the thresholds, prune, assemble."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.names import column_label
from hornbeam._jit import Array
from hornbeam._model.tree import (
    LEAF,
    NO_BRANCH,
    Groups,
    Shares,
    Tree,
    entries_of,
    new_tree,
    starts_of,
    take_lists,
)
from hornbeam._multiway.draft import Draft, bit_of
from hornbeam._multiway.encoding import Encoding, Integers
from hornbeam._multiway.grow import SplitRules, grow, new_rules
from hornbeam._multiway.prune import prune
from hornbeam._multiway.sample import BLANK
from hornbeam._numerics.entropy import x_log_ratio
from hornbeam._numerics.preorder import NONE, in_preorder
from hornbeam._numerics.tolerance import TOLERANCE
from hornbeam._threads import run_in_threads

MOST_EMPTY_LEAVES = 10_000_000
"""The other nodes are bounded by the rows. These grow with rows times categories."""

_BETWEEN_FALSE_AND_TRUE = 0.5


class MultiwaySettings(NamedTuple):
    """The parameters of one fit. The defaults of the last three are ID3's."""

    is_c45: bool
    max_depth: int | None
    min_leaf_weight: float = 0.0
    confidence: float | None = None
    """None for no pruning."""
    raises_subtrees: bool = False

    def rules_for(self, encoding: Encoding) -> SplitRules:
        return new_rules(encoding.sample, self.is_c45, self.min_leaf_weight, self.max_depth)


def fit_tree(
    encoding: Encoding, settings: MultiwaySettings, n_classes: int, n_threads: int
) -> Tree:
    walk = grow(encoding.sample, settings.rules_for(encoding), n_threads)
    nodes = walk.draft.nodes.table[: walk.draft.n_nodes]
    # This comes first, because raising sends rows to cuts that were made without them.
    tested = _place_thresholds(nodes, encoding, n_threads)
    if settings.confidence is not None:
        prune(walk, *_known_cells(encoding, tested), settings.confidence, settings.raises_subtrees)
    return _assemble(walk.draft, encoding, n_classes)


def _place_thresholds(nodes: Array, encoding: Encoding, n_threads: int) -> Integers:
    """Give every cut its threshold, and return the columns that any split tests."""
    nodes["threshold"] = np.nan
    splits = (nodes["child"] != NONE).nonzero()[0]
    columns = nodes["column"][splits]
    splits, counts = splits[columns.argsort()], np.bincount(columns)
    tested, ends = counts.nonzero()[0], counts.cumsum()

    def place(column: int) -> None:
        users = splits[ends[column] - counts[column] : ends[column]]
        if column not in encoding.branch_codes:
            nodes["cut"][users], nodes["threshold"][users] = encoding.place_thresholds(
                column, nodes["cut"][users], nodes["above_cut"][users]
            )
        elif encoding.table.types[column].kind == "boolean":
            nodes["threshold"][users] = _BETWEEN_FALSE_AND_TRUE

    run_in_threads(place, tested.tolist(), n_threads)
    return tested


def _known_cells(encoding: Encoding, tested: Integers) -> tuple[Array, Array]:
    """For each row, whether it is complete, and the `bit_of` each tested column that it knows."""
    n_rows, has_blanks = len(encoding.kept), encoding.sample.has_blanks[tested]
    always_known = sum({bit_of(column) for column in tested[~has_blanks].tolist()})
    is_complete, known = np.ones(n_rows, np.bool_), np.full(n_rows, always_known, np.int64)
    for column in tested[has_blanks].tolist():
        is_known = encoding.is_known(column)
        is_complete &= is_known
        known |= is_known * np.int64(bit_of(column))
    return is_complete, known


def _assemble(draft: Draft, encoding: Encoding, n_classes: int) -> Tree:
    """Turn a draft into a `Tree`, giving each branch without rows its empty leaf."""
    sample, nodes = encoding.sample, draft.nodes.table[: draft.n_nodes]
    widths = np.where(sample.is_nominal, sample.n_codes - 1, 2)
    n_branches = widths.take(nodes["column"], mode="clip") * (nodes["child"] != NONE)
    kept, places, ends = in_preorder(nodes["child"], nodes["sibling"], nodes["key"], n_branches)
    nodes, n_nodes = nodes[kept], int(ends[0])
    _check_size(n_nodes - len(kept), nodes["column"][nodes["child"] != NONE], widths, encoding)

    def placed(values: Any, when_empty: int = 0) -> NDArray[Any]:
        if n_nodes == len(kept):
            return values
        array = np.full(n_nodes, when_empty, values.dtype)
        array[places] = values
        return array

    shares = _shares_of(draft, nodes, n_classes)
    entropy = np.add.reduceat(x_log_ratio(shares.share, 1.0), shares.start[:-1]) / -np.log(2)
    tree = new_tree(
        placed(ends - places, 1) + np.arange(n_nodes),
        shares,
        blank_branch=NO_BRANCH,
        impurity=placed(entropy + 0.0),
        **{name: placed(nodes[name].copy()) for name in ("column", "threshold", "rows", "weight")},
    )
    if n_nodes > len(kept):
        # An empty leaf has the class shares of its parent.
        source = placed(np.arange(len(kept)), NONE)
        shares = take_lists(shares, np.where(source == NONE, source[tree.parents()], source))
    groups, blank_branch = _branches_of(tree.column, tree.threshold, encoding)
    return replace(tree, node_values=shares, groups=groups, blank_branch=blank_branch)


def _check_size(n_empty: int, columns: Integers, widths: Integers, encoding: Encoding) -> None:
    """`columns` are those of the splits, and `widths` is the number of each column's branches."""
    if n_empty <= MOST_EMPTY_LEAVES:
        return
    worst = int(np.bincount(columns, (widths * encoding.sample.is_nominal)[columns]).argmax())
    raise ValueError(
        f"{column_label(encoding.table.names, worst)} of X has {widths[worst]:,} categories, "
        f"and a split has a branch for each. The tree would have {n_empty:,} leaves without rows; "
        f"the limit is {MOST_EMPTY_LEAVES:,}. Set max_depth, merge rare categories, or use "
        "DecisionTreeClassifier, which parts categories in two."
    )


def _shares_of(draft: Draft, nodes: Array, n_classes: int) -> Shares:
    lengths = nodes["n_counts"]
    start = starts_of(lengths)
    entries = (nodes["first_count"] - start[:-1]).repeat(lengths) + np.arange(start[-1])
    weights = draft.count_weights[entries]
    # Sums of fractions that differ only by rounding must tie, so that the first class wins.
    heaviest = np.maximum.reduceat(weights, start[:-1]).repeat(lengths)
    weights = np.where(weights >= heaviest * (1 - TOLERANCE), heaviest, weights)
    shares = weights / nodes["weight"].repeat(lengths)
    return Shares(start, draft.count_labels[entries], shares, n_classes)


def _branches_of(
    column: NDArray[np.int32], threshold: NDArray[np.float64], encoding: Encoding
) -> tuple[Groups | None, NDArray[np.int32]]:
    """The `groups` and the `blank_branch` of the tree."""
    blank_branch = np.full(len(column), NO_BRANCH, np.int32)
    splits = ((column != LEAF) & np.isnan(threshold)).nonzero()[0]
    if not len(splits):
        return None, blank_branch
    codes = list(encoding.branch_codes.values())
    which = np.searchsorted(list(encoding.branch_codes), column[splits])
    start = starts_of(np.array([len(each) for each in codes]))
    entries, n_branches = entries_of(start, which)
    code = np.concatenate(codes)[entries]
    node, branch = splits.repeat(n_branches), entries - start[which].repeat(n_branches)
    is_blank, is_category = code == BLANK, code != BLANK
    blank_branch[node[is_blank]] = branch[is_blank]
    groups = Groups(
        starts_of(np.bincount(node[is_category], minlength=len(column))),
        code[is_category].astype(np.int32) - 1,
        branch[is_category].astype(np.int32),
    )
    return groups, blank_branch
