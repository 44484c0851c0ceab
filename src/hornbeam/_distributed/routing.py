"""One partition's rows: into the root, on to the children of a split, and out to a worker."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hornbeam._distributed.nodes import Extent, Placement
from hornbeam._distributed.partitions import Labels, TrainingRows
from hornbeam._distributed.search import WinningSplit
from hornbeam._distributed.stored import Stored


class Moves(NamedTuple):
    """Where the rows of each unfinished node go next."""

    splits: dict[int, tuple[WinningSplit, int, int]]
    """For each node to divide, the split and the numbers of its children."""
    kept: frozenset[int]
    """The nodes that wait, for a worker or a later pass. All others are finished."""


def in_root(batch: Sequence[Labels]) -> list[Placement]:
    return list(map(_in_root, batch))


def _in_root(labels: Labels) -> Placement:
    rows = np.arange(len(labels.y), dtype=np.int32)
    if labels.weights is not None:
        rows = rows[labels.weights > 0]
    return {0: (rows, Extent())} if len(rows) else {}


def route(*batch: Sequence[Any], moves: Moves) -> list[Placement]:
    return [_route(cells, placement, moves) for cells, placement in zip(*batch, strict=True)]


def _route(cells: Stored, placement: Placement, moves: Moves) -> Placement:
    columns = cells.columns(split.column for split, _, _ in moves.splits.values())
    after = {node: own for node, own in placement.items() if node in moves.kept}
    for node in moves.splits.keys() & placement.keys():
        (rows, _), (split, *children) = placement[node], moves.splits[node]
        values = columns[split.column].take(rows).astype(np.float64)
        if len(split.codes):
            goes_left = np.isin(values, split.codes[split.sides == 0])
        else:
            goes_left = values <= split.cut
        if split.blanks_left:
            goes_left |= np.isnan(values)
        for child, goes in zip(children, (goes_left, ~goes_left), strict=True):
            if len(at := np.flatnonzero(goes)):
                own = values.take(at)
                extent = Extent(np.fmin.reduce(own), np.fmax.reduce(own), np.isnan(own).any())
                after[child] = rows.take(at), extent
    return after


def rows_of(
    stored: Stored,
    labels: Labels,
    placements: Sequence[Placement],
    at: int,
    groups: Sequence[Sequence[int]],
) -> list[dict[int, TrainingRows]]:
    """For each group of nodes, the rows that those have here."""
    cells, placement = stored.whole(), placements[at]

    def taken(node: int) -> TrainingRows:
        rows, _ = placement[node]
        return TrainingRows(cells.T.take(rows, axis=1).T, *labels.take(rows))

    return [{node: taken(node) for node in group if node in placement} for group in groups]
