"""Trees as they are stored: laid end to end in batches, every array in its narrowest type.

A batch is a dictionary of flat arrays, which docs/file-format.md describes. Small trees share one,
so that a forest of them costs few NumPy calls; large ones do not, to stay in the cache.
"""

import sys
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.schema import Schema, Target
from hornbeam._model.checking import bounded, numbers, require
from hornbeam._model.tree import LEAF, NO_BRANCH, Groups, Shares, Tree

Batch = dict[str, NDArray[Any]]

BATCH_NODES = 2**16
INT32_MAX = 2**31 - 1
# Narrowing an array this short would cost more time than its bytes do.
SHORT_ARRAY = 64


def pack_trees(trees: Sequence[Tree]) -> list[Batch]:
    return [_pack(run) for run in _runs(trees)]


def _runs(trees: Sequence[Tree]) -> Iterator[list[Tree]]:
    run: list[Tree] = []
    n_nodes = 0
    for tree in trees:
        if run and n_nodes + tree.n_nodes > BATCH_NODES:
            yield run
            run, n_nodes = [], 0
        run.append(tree)
        n_nodes += tree.n_nodes
    yield run


def _pack(trees: Sequence[Tree]) -> Batch:
    positions = np.arange(max(tree.n_nodes for tree in trees), dtype=np.int32)
    size = _joined([tree.end - positions[: tree.n_nodes] for tree in trees])
    splits = np.flatnonzero(size > 1)
    batch = {"size": size}
    for name in ("rows", "weight", "impurity"):
        batch[name] = _joined([getattr(tree, name) for tree in trees])
    for name in ("column", "threshold", "blank_branch"):
        batch[name] = _joined([getattr(tree, name) for tree in trees]).take(splits)

    if any(tree.groups is not None for tree in trees):
        groups = [tree.groups or _no_groups(tree.n_nodes) for tree in trees]
        batch["n_codes"] = _lengths([group.start for group in groups]).take(splits)
        batch["code"] = _joined([group.code for group in groups])
        batch["branch"] = _joined([group.branch for group in groups])

    answers: list[Any] = [tree.answers for tree in trees]
    if isinstance(answers[0], Shares):
        batch |= _pack_shares(answers, batch["weight"])
    else:
        batch["value"] = _joined(answers).reshape(-1)
    return {name: _narrowest(array) for name, array in batch.items()}


def _pack_shares(answers: list[Shares], weight: NDArray[np.float64]) -> Batch:
    n_labels = _lengths([shares.start for shares in answers])
    batch = {"n_labels": n_labels, "label": _joined([shares.label for shares in answers])}
    share = _joined([shares.share for shares in answers])
    # Unless rows were weighted by fractions, a share is a whole number over the node's weight.
    total = np.repeat(weight, n_labels)
    tally = np.rint(share * total)
    with np.errstate(invalid="ignore"):
        return batch | ({"tally": tally} if (tally / total == share).all() else {"share": share})


def _joined(arrays: list[NDArray[Any]]) -> NDArray[Any]:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _lengths(starts: list[NDArray[Any]]) -> NDArray[Any]:
    return _joined([start[1:] - start[:-1] for start in starts])


def _no_groups(n_nodes: int) -> Groups:
    return Groups(np.zeros(n_nodes + 1, np.int64), np.empty(0, np.int32), np.empty(0, np.int32))


def _narrowest(array: NDArray[Any]) -> NDArray[Any]:
    """The same numbers, bit for bit, in as few bytes as NumPy has a type for."""
    if len(array) < SHORT_ARRAY:
        return array
    if array.dtype.kind != "f":
        least, most = int(array.min()), int(array.max())
        # A signed type that holds -most - 1 also holds most.
        return array.astype(np.min_scalar_type(most if least >= 0 else min(least, -most - 1)))
    with np.errstate(all="ignore"):
        for dtype in (np.int32, np.float32):
            # Most arrays that do not fit show it in their first values.
            if _exactly_as(array[:SHORT_ARRAY], dtype) is not None:
                narrow = _exactly_as(array, dtype)
                if narrow is not None:
                    return _narrowest(narrow) if dtype is np.int32 else narrow
    return array


def _exactly_as(array: NDArray[np.float64], dtype: type) -> NDArray[Any] | None:
    narrow: NDArray[Any] = array.astype(dtype)
    same = narrow.astype(np.float64).view(np.int64) == array.view(np.int64)
    return narrow if same.all() else None


def unpack_trees(batch: Any, schema: Schema, target: Target, algorithm: str) -> list[Tree]:
    """The trees of one batch, checked so that no walk through them can leave an array."""
    size = bounded(batch, "size", None, 1, INT32_MAX)
    n_nodes = len(size)
    require(0 < n_nodes <= INT32_MAX, "a batch has no nodes, or too many")
    end = np.arange(n_nodes) + size.astype(np.intp)
    require(end.max() <= n_nodes, "a subtree runs past the last node")
    splits = np.flatnonzero(size > 1)
    n_splits = len(splits)
    n_branches = _count_branches(end, splits, binary=algorithm == "cart")

    column = bounded(batch, "column", n_splits, 0, schema.n_columns - 1)
    threshold = numbers(batch, "threshold", n_splits)
    least_branch = 0 if algorithm == "cart" else NO_BRANCH
    blank_branch = bounded(batch, "blank_branch", n_splits, least_branch, INT32_MAX)
    require((blank_branch < n_branches).all(), "blanks take a branch that does not exist")
    n_codes = _check_splits(batch, schema, column, threshold, n_branches)

    rows = bounded(batch, "rows", n_nodes, 0, INT32_MAX).astype(np.int32)
    weight = bounded(batch, "weight", n_nodes, 0, sys.float_info.max, "iuf").astype(np.float64)
    impurity = numbers(batch, "impurity", n_nodes).astype(np.float64)
    answers = _unpack_answers(batch, target, weight)

    def spread(values: NDArray[Any], at_leaves: float, dtype: type) -> NDArray[Any]:
        per_node: NDArray[Any] = np.full(n_nodes, at_leaves, dtype)
        per_node[splits] = values
        return per_node

    column = spread(column, LEAF, np.int32)
    threshold = spread(threshold, np.nan, np.float64)
    blank_branch = spread(blank_branch, NO_BRANCH, np.int8 if algorithm == "cart" else np.int32)
    groups = None
    if n_codes is not None:
        code, branch = (np.array(batch[name], np.int32) for name in ("code", "branch"))
        groups = Groups(_starts(spread(n_codes, 0, np.int32)), code, branch)

    roots = [0]
    while roots[-1] < n_nodes:
        roots.append(end.item(roots[-1]))
    require(weight[roots[:-1]].all(), "a tree has no weight")
    end = end.astype(np.int32)
    return [
        Tree(
            end=end[first:stop] - first,
            column=column[first:stop],
            threshold=threshold[first:stop],
            blank_branch=blank_branch[first:stop],
            rows=rows[first:stop],
            weight=weight[first:stop],
            impurity=impurity[first:stop],
            answers=(
                Shares(*_owned(answers, first, stop), answers.width)
                if isinstance(answers, Shares)
                else answers[first:stop]
            ),
            groups=(
                Groups(*_owned(groups, first, stop))
                if groups and groups.start[first] < groups.start[stop]
                else None
            ),
        )
        for first, stop in pairwise(roots)
    ]


def _count_branches(end: NDArray[np.intp], splits: NDArray[np.intp], binary: bool) -> NDArray[Any]:
    """How many children each split has. They must fill its subtree exactly, which bars cycles."""
    stop = end.take(splits)
    child = end.take(splits + 1)
    if binary:
        require(
            (child < stop).all() and (end.take(child) == stop).all(),
            "a node does not have exactly two children",
        )
        return np.full(len(splits), 2, np.int8)
    n_branches = np.ones(len(splits), np.int32)
    open_splits = np.arange(len(splits))
    visits = 0
    while len(open_splits):
        # In a sound tree each node is visited once, as its parent's child.
        visits += len(open_splits)
        require(visits < len(end) and (child <= stop).all(), "two subtrees overlap")
        more = child < stop
        open_splits, stop, child = open_splits[more], stop[more], end[child[more]]
        n_branches[open_splits] += 1
    return n_branches


def _check_splits(
    batch: Batch,
    schema: Schema,
    column: NDArray[Any],
    threshold: NDArray[Any],
    n_branches: NDArray[Any],
) -> NDArray[Any] | None:
    """Check that each split suits its column, and give how many categories each one lists."""
    unordered = {at: len(kind.categories) for at, kind in schema.types.items() if kind.is_unordered}
    by_threshold = ~np.isnan(threshold)
    require(((n_branches == 2) | ~by_threshold).all(), "a threshold does not have two branches")
    if not unordered and "n_codes" not in batch:
        require(by_threshold.all(), "a split has no threshold")
        return None

    n_categories = np.zeros(schema.n_columns, np.int64)
    n_categories[list(unordered)] = list(unordered.values())
    n_categories = n_categories[column]
    require(((n_categories == 0) == by_threshold).all(), "a split does not suit its column's type")
    if "n_codes" not in batch:
        require(by_threshold.all(), "a split on categories lists none")
        return None

    n_codes = bounded(batch, "n_codes", len(column), 0, INT32_MAX).astype(np.intp)
    require(((n_codes == 0) == by_threshold).all(), "a split lists no categories, or should not")
    code = bounded(batch, "code", int(n_codes.sum()), 0, INT32_MAX)
    branch = bounded(batch, "branch", len(code), 0, INT32_MAX)
    owner = np.repeat(np.arange(len(column)), n_codes)
    require((code < n_categories[owner]).all(), "a split lists a category that does not exist")
    require((branch < n_branches[owner]).all(), "a category takes a branch that does not exist")
    rising = (code[1:] > code[:-1]) | (owner[1:] > owner[:-1])
    require(rising.all(), "the categories of a split are out of order")
    return n_codes


def _unpack_answers(
    batch: Batch, target: Target, weight: NDArray[np.float64]
) -> NDArray[np.float64] | Shares:
    n_nodes, width = len(weight), target.width
    if target.classes is None:
        value = bounded(batch, "value", n_nodes * width, -np.inf, np.inf, "iuf")
        return value.astype(np.float64).reshape(n_nodes, width)

    n_labels = bounded(batch, "n_labels", n_nodes, target.n_outputs, width).astype(np.intp)
    start = _starts(n_labels)
    label = bounded(batch, "label", int(start[-1]), 0, width - 1).astype(np.int32)
    if "tally" in batch:
        with np.errstate(all="ignore"):
            share = numbers(batch, "tally", len(label)) / np.repeat(weight, n_labels)
    else:
        share = numbers(batch, "share", len(label))
    share = share.astype(np.float64)
    # A quotient of two rounded sums of weights can pass 1 by a little.
    require(share.min() >= 0 and share.max() <= 1.000001, "a class share is out of range")
    return Shares(start, label, share, width)


def _starts(lengths: NDArray[Any]) -> NDArray[np.int64]:
    start = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=start[1:])
    return start


def _owned(lists: Groups | Shares, first: int, stop: int) -> tuple[Any, Any, Any]:
    """The three arrays of `lists`, cut to the nodes from `first` to before `stop`."""
    start, keys, values = lists[0], lists[1], lists[2]
    low, high = start[first], start[stop]
    return start[first : stop + 1] - low, keys[low:high], values[low:high]
