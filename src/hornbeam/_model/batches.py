"""Trees as they are stored: laid end to end in batches, every array in its narrowest type.

A batch is a dictionary of flat arrays, which docs/file-format.md describes. Small trees share one,
so that a forest of them costs few NumPy calls; large ones do not, to stay in the cache.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, MutableMapping, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, overload
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from hornbeam._model.counts import listed_entries
from hornbeam._model.model import Model
from hornbeam._model.narrowing import narrowed
from hornbeam._model.tree import (
    FIELDS,
    LEAF,
    NO_COUNTS,
    Groups,
    Positions,
    Shares,
    Tree,
    none_unless_any,
    starts_of,
)

Batch = dict[str, NDArray[Any]]

BATCH_NODES = 2**16
UNKNOWN = -1
"""The `n_counts` of a tree whose counts are not known."""


class _Place(NamedTuple):
    """Where one tree lies in the arrays of its batch."""

    batch: Batch
    nodes: slice = slice(None)
    splits: slice = slice(None)
    codes: slice = slice(None)
    labels: slice = slice(None)
    counts: slice = slice(None)
    number: int = 0
    """Its position among the trees of the batch."""


class PackedTrees(Sequence[Tree]):
    """Trees in their stored form, which is about half their size. Each is unpacked on access.

    An unpacked tree lasts only while it is in use, unless `keep` is true.
    """

    def __init__(self, batches: list[Batch], width: int, keep: bool = False) -> None:
        self.batches = batches
        self.width = width
        self._in_use: MutableMapping[int, Tree] = {} if keep else WeakValueDictionary()
        self._places: dict[int, list[_Place]] = {}

    @cached_property
    def _firsts(self) -> list[int]:
        """The position of each batch's first tree, and then the number of trees."""
        return [*accumulate((len(roots_of(b["size"])) - 1 for b in self.batches), initial=0)]

    def __len__(self) -> int:
        return self._firsts[-1]

    def followed_by(self, others: "PackedTrees") -> "PackedTrees":
        """Both, at a cost that follows the size of the others alone.

        Short batches at the end are packed together once they are alike in size, so they stay few.
        """
        joined = PackedTrees(self.batches + others.batches, self.width)
        joined._firsts = self._firsts + [len(self) + first for first in others._firsts[1:]]
        n_nodes, n_kept = sum(len(batch["size"]) for batch in others.batches), len(self.batches)
        for batch in reversed(self.batches):
            if len(batch["size"]) > min(2 * n_nodes, BATCH_NODES - n_nodes):
                break
            n_nodes, n_kept = n_nodes + len(batch["size"]), n_kept - 1
        if n_kept == len(self.batches) or not len(others):
            return joined
        last = narrowed(_batch(joined[self._firsts[n_kept] :]))
        merged = PackedTrees([*self.batches[:n_kept], last], self.width)
        merged._firsts = [*self._firsts[: n_kept + 1], len(joined)]
        return merged

    def __reduce__(self) -> tuple[Any, ...]:
        return PackedTrees, (self.batches, self.width)

    @overload
    def __getitem__(self, index: int) -> Tree: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Tree]: ...
    def __getitem__(self, index: int | slice) -> Tree | Sequence[Tree]:
        if isinstance(index, slice):
            return _Slice(self, range(len(self))[index])
        index = range(len(self))[index]
        tree = self._in_use.get(index)
        if tree is None:
            batch = bisect_right(self._firsts, index) - 1
            if batch not in self._places:
                self._places[batch] = list(_places_in(self.batches[batch]))
            place = self._places[batch][index - self._firsts[batch]]
            tree = self._in_use[index] = _unpack(place, self.width)
        return tree


class _Slice(Sequence[Tree]):
    """Some packed trees, which are unpacked on first access and then kept."""

    def __init__(self, packed: PackedTrees, indices: range) -> None:
        self._packed, self._indices = packed, indices

    @cached_property
    def _trees(self) -> tuple[Tree, ...]:
        return tuple(self._packed[index] for index in self._indices)

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, index: Any) -> Any:
        return self._trees[index]


def pack_trees(model: Model) -> PackedTrees:
    trees: Sequence[Tree] = model.trees
    if isinstance(trees, PackedTrees):
        return trees
    return PackedTrees([narrowed(batch) for batch in batches_of(model)], model.target.width)


def batches_of(model: Model) -> Iterable[Batch]:
    """The model's trees as batches, which are narrow only if the model is packed already."""
    trees: Sequence[Tree] = model.trees
    return trees.batches if isinstance(trees, PackedTrees) else map(_batch, _runs(trees))


def end_to_end(model: Model) -> Iterator[Tree]:
    """Each batch as the arrays of one `Tree`, which has several roots. Not for reading counts."""
    return (joined_tree(batch, model.target.width) for batch in batches_of(model))


def joined_tree(batch: Batch, width: int) -> Tree:
    return _unpack(_Place(batch), width)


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


def _batch(trees: Sequence[Tree]) -> Batch:
    """Each of `trees` may be several, laid end to end."""
    joined = Tree.concatenate(trees)
    size = joined.sizes
    splits = (size > 1).nonzero()[0]
    batch: Batch = {"size": size}
    rare: Batch = {}
    for name, (dtype, at_leaves, is_optional) in FIELDS.items():
        if (array := getattr(joined, name)) is not None:
            array = array if at_leaves is None else array.take(splits)
            (rare if is_optional else batch)[name] = (
                array.view("u1") if dtype is np.bool_ else array
            )
    if joined.groups is not None:
        start, code, branch = joined.groups
        batch.update(n_codes=(start[1:] - start[:-1]).take(splits), code=code, branch=branch)
    if isinstance(joined.node_values, Shares):
        first, label, share, _ = joined.node_values
        batch.update(n_labels=first[1:] - first[:-1], label=label, share=share)
    else:
        batch["value"] = joined.node_values.reshape(-1)

    if any(tree.counts is None or len(tree.counts) for tree in trees):
        n_counts = [count for tree in trees for count in counts_of_each_tree(tree)]
        batch["n_counts"] = np.array(n_counts, np.int32)
        batch["count"] = np.concatenate(
            [NO_COUNTS if t.counts is None else t.counts for t in trees]
        )
    if any(tree.target_unit != 1 for tree in trees):
        units = [tree.target_unit for tree in trees for _ in roots_of(tree.sizes)[1:]]
        rare["target_unit"] = np.array(units)
    return batch | rare


def counts_of_each_tree(joined: Tree) -> list[int]:
    """How many of the `counts` belong to each of the trees that lie end to end."""
    firsts, counts = roots_of(joined.sizes)[:-1], joined.counts
    if counts is None or not len(counts) or len(firsts) == 1:
        return [UNKNOWN if counts is None else len(counts)] * len(firsts)
    assert isinstance(joined.node_values, Shares)
    is_listed = listed_entries(joined.node_values, joined.column == LEAF)
    return np.add.reduceat(is_listed, joined.node_values.start[firsts], dtype=np.intp).tolist()


def roots_of(size: NDArray[Any]) -> list[int]:
    """The first node of each tree in a batch, and then the number of its nodes."""
    roots = [0]
    while roots[-1] < len(size):
        roots.append(roots[-1] + size.item(roots[-1]))
    return roots


def shares_at(batch: Batch, entries: Positions, nodes: Positions) -> NDArray[Any]:
    """Some of a batch's class shares, given the node that owns each."""
    if "share" in batch:
        return batch["share"].take(entries)
    return np.divide(batch["tally"].take(entries), batch["weight"].take(nodes), dtype=np.float64)


def _places_in(batch: Batch) -> Iterator[_Place]:
    nodes = [slice(*bounds) for bounds in pairwise(roots_of(batch["size"]))]
    if len(nodes) == 1:
        return iter([_Place(batch)])

    def owned(lengths: NDArray[Any] | None, owners: list[slice]) -> list[slice]:
        if lengths is None:
            return owners
        start = starts_of(lengths)
        return [slice(start.item(owner.start), start.item(owner.stop)) for owner in owners]

    splits = owned(batch["size"] > 1, nodes)
    codes, labels = owned(batch.get("n_codes"), splits), owned(batch.get("n_labels"), nodes)
    numbers, counts = range(len(nodes)), nodes
    if "n_counts" in batch:
        counts = owned(batch["n_counts"].clip(0), [slice(at, at + 1) for at in numbers])
    places = zip(nodes, splits, codes, labels, counts, numbers, strict=True)
    return (_Place(batch, *place) for place in places)


def _unpack(place: _Place, width: int) -> Tree:
    batch, nodes = place.batch, place.nodes
    size = batch["size"][nodes].astype(np.int32)
    splits = (size > 1).nonzero()[0]

    def per_node(name: str, at_leaves: float, dtype: type) -> NDArray[Any]:
        array: NDArray[Any] = np.full(len(size), at_leaves, dtype)
        array[splits] = batch[name][place.splits]
        return array

    groups = None
    if "code" in batch and len(code := batch["code"][place.codes]):
        start, branch = starts_of(per_node("n_codes", 0, np.int64)), batch["branch"][place.codes]
        groups = Groups(start, code.astype(np.int32), branch.astype(np.int32))

    arrays: dict[str, Any] = {}
    for name, (dtype, at_leaves, is_optional) in FIELDS.items():
        if name == "blank_branch" and len(size) != 2 * len(splits) + 1:
            dtype = np.int32
        if at_leaves is not None:
            arrays[name] = per_node(name, at_leaves, dtype)
        elif name in batch:
            array: NDArray[Any] = batch[name][nodes].astype(dtype)
            arrays[name] = none_unless_any(array) if is_optional else array

    values: NDArray[np.float64] | Shares
    if "value" in batch:
        values = batch["value"].reshape(-1, width)[nodes].astype(np.float64)
    else:
        n_labels = batch["n_labels"][nodes].astype(np.intp)
        if "tally" in batch:
            share = batch["tally"][place.labels] / np.repeat(arrays["weight"], n_labels)
        else:
            share = batch["share"][place.labels].astype(np.float64)
        label = batch["label"][place.labels].astype(np.int32)
        values = Shares(starts_of(n_labels), label, share, width)

    counts: NDArray[np.int32] | None = NO_COUNTS
    if "n_counts" in batch:
        is_known = batch["n_counts"].item(place.number) != UNKNOWN
        counts = batch["count"][place.counts].astype(np.int32) if is_known else None
    return Tree(
        end=np.add(size, np.arange(len(size), dtype=np.int32)),
        node_values=values,
        groups=groups,
        counts=counts,
        target_unit=float(batch["target_unit"][place.number]) if "target_unit" in batch else 1.0,
        **arrays,
    )
