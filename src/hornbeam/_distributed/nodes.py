"""Nodes whose rows lie in several partitions: what the client and each partition hold."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._cart.criteria.base import SPARE_ROWS, criterion_fields
from hornbeam._cart.weighing import Weighing
from hornbeam._data.schema import Target
from hornbeam._data.table import packed
from hornbeam._distributed.kernels.pooling import (
    PooledError,
    PooledWeights,
    describe,
    new_pool,
    start_pool,
)
from hornbeam._distributed.partitions import Floats, Labels

_ONE_OUTPUT = Target(n_outputs=1)


class Extent(NamedTuple):
    """A node's cells in the column that divides its parent. NaN where there is no number."""

    lowest: float = np.nan
    highest: float = np.nan
    has_blanks: bool | np.bool_ = False


Placement = Mapping[int, tuple[NDArray[np.int32], Extent]]
"""A partition's rows in each unfinished node that has any there, by the node's number."""


@dataclass
class Batches:
    """Partitions that are on one worker and share a task. Each list has an item for each batch."""

    cells: list[list[Any]]
    labels: list[list[Any]]
    bins: list[list[Any]]
    placements: list[Any]
    """The future of a list. The others have lists of futures, which spill one by one."""


class Agreement(NamedTuple):
    """The totals that are pooled so far for some nodes: all that a partition needs to know."""

    totals: dict[int, Floats]
    n_steps: int
    weighing: Weighing
    n_classes: int
    """Zero for a numeric target."""
    target_unit: float

    def criteria(self, labels: Labels, placement: Placement) -> Iterator[tuple[int, Any]]:
        """Each node that is in `placement`, and a criterion that has just run on its rows."""
        nodes = {node: placement[node][0] for node in self.totals if node in placement}
        most_rows = max(map(len, nodes.values()), default=0)
        fields = criterion_fields(
            _ONE_OUTPUT, np.zeros(most_rows + SPARE_ROWS, np.int32), most_rows
        )
        fields |= {
            "pool": new_pool(self.n_steps),
            "row_weight": packed(self.weighing.in_units(labels.weights)),
            "weights_are_whole": self.weighing.are_whole,
        }
        kind = PooledWeights if self.n_classes else PooledError
        criterion: Any = kind.new(_ONE_OUTPUT, packed(labels.y), fields)
        if not self.n_classes:
            criterion.numbers.impurity_zoom = 1 / self.target_unit
        for node, rows in nodes.items():
            criterion.rows[: len(rows)] = rows
            start_pool(criterion.pool, self.totals[node])
            describe(criterion, len(rows))
            yield node, criterion


@dataclass(eq=False)
class DistributedNode:
    """A node at the top of the tree, as the client knows it."""

    number: int
    key: int
    depth: int
    n_rows: int
    start: int = 0
    """Its first position, if all rows were listed leaf by leaf."""
    ranges: Mapping[int, tuple[float, float]] = field(default_factory=dict)
    """For each column that has been cut above it, the range of the node's cells."""
    extent: Extent = field(default_factory=Extent)
    totals: Any = None
    counts: Any = None
    """As in `Tree.counts`, were the node a leaf."""
    categories: Any = None
    best_split: Any = None
    """Its criterion describes the whole node, and its search has begun."""

    @property
    def criterion(self) -> Any:
        return self.best_split.criterion
