"""Rearranges binary trees into the nodes that the fast walker reads.

The trees come in batches. The roots of a batch are laid first, and then the two children of each
of its splits, with the splits in preorder.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.schema import Target
from hornbeam._model.batches import Batch, roots_of, shares_at
from hornbeam._model.tree import UNLISTED, Tree, entries_of, starts_of
from hornbeam._predict.nodes import (
    BLANK_CODE,
    COLUMN,
    COLUMN_BITS,
    FEW_CODES,
    LINK,
    NAN_BITS,
    NEXT_PAIR,
    CategoryNodes,
    ManyCategoryNodes,
    PackedNodes,
)
from hornbeam._predict.rows import Spines

MOST_NODES = 2**30
"""Of one tree: a link is a 32-bit integer."""
MOST_SET_WORDS = 2**31

# Beyond this depth, paths differ so much in length that it pays to look for arrivals early.
_MOST_BLIND_STEPS = 24


class _ArrayBuilder:
    """An array that is put together from pieces, and `add` says where each will begin."""

    def __init__(self, first: NDArray[Any]) -> None:
        self.pieces, self.length = [first], len(first)

    def add(self, piece: NDArray[Any]) -> int:
        self.pieces.append(piece)
        self.length += len(piece)
        return self.length - len(piece)

    def joined(self) -> NDArray[Any]:
        return np.concatenate(self.pieces, dtype=self.pieces[0].dtype, casting="unsafe")


def lay_out(batches: Sequence[Batch], target: Target, n_columns: int) -> PackedNodes:
    table = np.empty((1 + sum(len(batch["size"]) for batch in batches), 2))
    table[0] = 0
    one_number = target.classes is None and target.n_outputs == 1
    # Leaves of one class share an entry. The one before those belongs to no tree.
    n_shared = 0 if target.classes is None else target.width
    outputs = _ArrayBuilder(~np.arange(-1, n_shared, dtype=np.int32).clip(0))
    amounts = _ArrayBuilder(np.minimum(np.arange(n_shared + 1.0), 1))
    kind, sets = _kind_of_nodes(batches), _ArrayBuilder(np.zeros(2, np.int32))
    is_tested = np.zeros(n_columns, bool)
    roots, depths, left_steps, steps, filled = [], [], 0.0, 0.0, 1

    for batch in map(_with_blanks_listed, batches):
        size, rows = batch["size"], batch["rows"]
        if len(size) > MOST_NODES:
            raise ValueError(f"A tree has {len(size):,} nodes; the limit is {MOST_NODES:,}.")
        own_roots, splits, leaves = _roots_splits_leaves(size)
        positions = np.empty(len(size), np.intp)
        positions[_order(size, own_roots, splits)] = np.arange(len(size))
        own = table[filled : filled + len(size)]
        _write_splits(own, positions.take(splits), len(own_roots), batch)
        is_tested[batch["column"]] = True
        if "code" in batch:
            by_set = batch["n_codes"].nonzero()[0]
            bits = (
                _few_sets(batch, by_set)
                if kind is CategoryNodes
                else _add_sets(batch, by_set, sets)
            )
            own.view(np.int64)[:, 0][positions[splits[by_set]]] = NAN_BITS | bits << 1
        own[:, 0][positions.take(leaves)] = (
            batch["value"].take(leaves) if one_number else _entries(batch, leaves, outputs, amounts)
        )

        passing = np.add.reduceat(rows * (size > 1), own_roots, dtype=np.float64)
        depths.append(passing / np.maximum(rows.take(own_roots), 1))
        steps += passing.sum()
        left_steps += rows[1:].take(splits).sum(dtype=np.float64)
        roots.append(2 * np.arange(filled, filled + len(own_roots)))
        filled += len(size)

    depth = np.concatenate(depths)
    return kind(
        numbers=table.reshape(-1),
        words=table.reshape(-1).view(np.int32),
        roots=np.concatenate(roots),
        usual_depths=np.minimum(depth + 0.5, _MOST_BLIND_STEPS).astype(np.int32),
        sets=sets.joined(),
        outputs=outputs.joined(),
        amounts=amounts.joined(),
        is_tested=is_tested,
        width=target.width,
        steps_per_row=int(depth.sum()) + 2 * len(depth),
        one_number=one_number,
        leans_left=bool(left_steps > 0.93 * steps and depth.mean() > 2 * _MOST_BLIND_STEPS),
    )


def preorder_numbers(batches: Iterable[Batch]) -> NDArray[np.int32]:
    """The number that each node of the layout has in its own tree."""
    numbers = _ArrayBuilder(np.zeros(1, np.int32))
    for batch in batches:
        size = batch["size"]
        roots, splits, _ = _roots_splits_leaves(size)
        order = _order(size, roots, splits)
        if len(roots) > 1:
            order -= np.repeat(roots, size.take(roots).astype(np.intp)).take(order)
        numbers.add(order.astype(np.int32))
    return numbers.joined()


def in_layout_order(batches: Iterable[Batch], name: str, dtype: type) -> NDArray[Any]:
    """A field that every node has, such as its weight, at half of each node's place."""
    field = _ArrayBuilder(np.zeros(1, dtype))
    for batch in batches:
        roots, splits, _ = _roots_splits_leaves(batch["size"])
        field.add(batch[name].take(_order(batch["size"], roots, splits)))
    return field.joined()


def find_spines(trees: Iterable[Tree], nodes: PackedNodes) -> Spines:
    columns, thresholds, places, ends = [], [], [], []
    for tree, root in zip(trees, nodes.roots, strict=True):
        length = np.argmin(tree.threshold >= 0)
        spine = np.append(0, nodes.words[2 * root + LINK] - 1 + NEXT_PAIR * np.arange(length))
        columns.append(tree.column[:length].copy())
        thresholds.append(nodes.numbers.take(root + spine[:-1]))
        places.append(spine[:-1])
        ends.append(spine[-1])
    column = np.concatenate(columns)
    order = column.argsort()
    return Spines(
        starts=np.bincount(column + 1, minlength=len(nodes.is_tested) + 1).cumsum(),
        places=np.concatenate(places)[order],
        thresholds=np.concatenate(thresholds)[order],
        trees=np.repeat(np.arange(len(ends)), [*map(len, places)])[order],
        ends=np.array(ends),
    )


def _with_blanks_listed(batch: Batch) -> Batch:
    """Where blanks part from the unlisted categories, list the blank and let the rest default."""
    if "code" not in batch or not len(entries := (batch["code"] == UNLISTED).nonzero()[0]):
        return batch
    code, branch, default = (batch[name].copy() for name in ("code", "branch", "blank_branch"))
    splits = starts_of(batch["n_codes"]).searchsorted(entries, "right") - 1
    code[entries], branch[entries], default[splits] = BLANK_CODE, default[splits], branch[entries]
    return batch | {"code": code, "branch": branch, "blank_branch": default}


def _kind_of_nodes(batches: Sequence[Batch]) -> type[PackedNodes]:
    codes = [batch["code"].max(initial=0) for batch in batches if "code" in batch]
    if not codes:
        return PackedNodes
    return CategoryNodes if max(codes) < FEW_CODES else ManyCategoryNodes


def _roots_splits_leaves(size: NDArray[Any]) -> tuple[NDArray[np.intp], ...]:
    return np.array(roots_of(size)[:-1]), (size > 1).nonzero()[0], (size == 1).nonzero()[0]


def _order(
    size: NDArray[Any], roots: NDArray[np.intp], splits: NDArray[np.intp]
) -> NDArray[np.intp]:
    """The node of the batch that each position holds."""
    order = np.empty(len(size), np.intp)
    order[: len(roots)] = roots
    order[len(roots) :: 2] = left = splits + 1
    order[len(roots) + 1 :: 2] = left + size.take(left)
    return order


def _write_splits(
    table: NDArray[np.float64], at: NDArray[np.intp], n_roots: int, batch: Batch
) -> None:
    table[:] = 0
    words = table.view(np.int32)
    table[:, 0][at] = batch["threshold"]
    blank_bit = batch["blank_branch"].astype(np.int32) * np.int32(~COLUMN_BITS)
    words[:, COLUMN][at] = blank_bit | batch["column"]
    words[:, LINK][at] = 2 * (np.arange(n_roots, len(table), 2) - at) + 1


def _parting_codes(batch: Batch, by_set: NDArray[np.intp]) -> tuple[NDArray[np.int64], ...]:
    """Each code that parts from the unlisted ones: its split's place in `by_set`, and its code."""
    owner = np.repeat(np.arange(len(by_set)), batch["n_codes"][by_set].astype(np.intp))
    parting = batch["branch"] != batch["blank_branch"][by_set][owner]
    return owner[parting], batch["code"][parting].astype(np.int64)


def _few_sets(batch: Batch, by_set: NDArray[np.intp]) -> NDArray[np.int64]:
    """The spare bits of these splits, for `CategoryNodes`."""
    owner, code = _parting_codes(batch, by_set)
    bits = np.zeros(len(by_set), np.int64)
    np.add.at(bits, owner, 1 << code - BLANK_CODE)
    bits[batch["blank_branch"][by_set] == 0] ^= (2 << FEW_CODES - BLANK_CODE) - 1
    return bits


def _add_sets(batch: Batch, by_set: NDArray[np.intp], sets: _ArrayBuilder) -> NDArray[np.int64]:
    """Store the categories of these splits for `ManyCategoryNodes`, and say where each begins."""
    owner, code = _parting_codes(batch, by_set)
    count = np.bincount(owner, minlength=len(by_set))
    limit = np.zeros(len(by_set), np.int64)
    np.maximum.at(limit, owner, code + 1)

    # A bit for every category is quickest, but must not take much more room than a list would.
    n_words = ((limit - BLANK_CODE) >> 5) + 1
    is_list = n_words > 32 + 2 * count
    lengths = 1 + np.where(is_list, count, n_words)
    start = lengths.cumsum() - lengths
    words = np.zeros(lengths.sum(), np.int64)
    rank = np.arange(len(code)) - (count.cumsum() - count)[owner]
    listed, bit = is_list[owner], code - BLANK_CODE
    at = start[owner] + 1 + np.where(listed, rank, bit >> 5)
    np.add.at(words, at, np.where(listed, code, 1 << (bit & 31)))
    words[np.repeat(~is_list & (batch["blank_branch"][by_set] == 0), lengths)] ^= -1
    words[start] = np.where(is_list, -count, limit)
    if sets.length + len(words) > MOST_SET_WORDS:
        raise ValueError("The sets of categories in this model take over 8 GB, which is the limit.")
    return sets.add(words.astype(np.int32)) + start


def _entries(
    batch: Batch, leaves: NDArray[np.intp], outputs: _ArrayBuilder, amounts: _ArrayBuilder
) -> NDArray[np.intp]:
    """Store the values of these leaves, and say where the entries of each begin."""
    if "value" in batch:
        values = batch["value"].reshape(len(batch["size"]), -1)[leaves]
        width = values.shape[1]
        outputs.add(np.tile(np.array([*range(width - 1), ~(width - 1)], np.int32), len(leaves)))
        return amounts.add(values.reshape(-1)) + width * np.arange(len(leaves))

    start = starts_of(batch["n_labels"])
    first = start.take(leaves)
    begins = batch["label"].take(first).astype(np.intp) + 1
    is_mixed = (batch["n_labels"].take(leaves) > 1) | (shares_at(batch, first, leaves) != 1)
    if len(mixed := is_mixed.nonzero()[0]):
        entries, lengths = entries_of(start, leaves[mixed])
        ends = lengths.cumsum()
        labels = batch["label"].take(entries).astype(np.int32)
        labels[ends - 1] ^= -1
        outputs.add(labels)
        shares = shares_at(batch, entries, np.repeat(leaves[mixed], lengths))
        begins[mixed] = amounts.add(shares) + ends - lengths
    return begins
