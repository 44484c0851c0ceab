"""Puts a tree of linked nodes in preorder."""

import numpy as np

from hornbeam._jit import Array, Int64s, Record, entry, record

NONE = -1


@record
class _Traversal(Record):
    """The arguments and results of `in_preorder`."""

    child: Int64s
    sibling: Int64s
    key: Int64s
    n_branches: Int64s
    order: Int64s
    places: Int64s
    ends: Int64s
    path: Int64s
    """The positions in `order` of the nodes above the one in hand."""


@entry
def _traverse(job: _Traversal) -> int:
    node, place, depth = 0, 0, 0
    for count in range(len(job.order)):
        job.order[count], job.places[count], job.path[depth] = node, place, count
        following, passed, place = job.child[node], 0, place + 1
        while following == NONE:
            place += job.n_branches[node] - passed
            job.ends[job.path[depth]] = place
            if depth == 0:
                return count + 1
            following, passed, depth = job.sibling[node], job.key[node], depth - 1
            node = job.order[job.path[depth]]
        node, place, depth = following, place + job.key[following] - passed - 1, depth + 1
    return NONE


def in_preorder(child: Array, sibling: Array, key: Array, n_branches: Array) -> Array:
    """The nodes that node 0 reaches, their places, and where their subtrees end.

    A node links to its first child and its next sibling, or to `NONE`. Its key is the number of its
    branch, from 1. A branch that has no node still takes a place.
    """
    links = np.array([child, sibling, key, n_branches], np.int64)
    found = np.empty((4, len(child)), np.int64)
    names = "child", "sibling", "key", "n_branches", "order", "places", "ends", "path"
    count = _traverse(_Traversal(**dict(zip(names, [*links, *found], strict=True))))
    if count == NONE:
        raise ValueError("The nodes do not form a tree: one of them is reached twice.")
    return found[:3, :count]
