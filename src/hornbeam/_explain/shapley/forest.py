"""What Shapley values need to know of a forest, beyond the nodes that prediction walks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._explain.shapley.quadrature import gauss_legendre, points_needed
from hornbeam._jit import Bools, Float64s, Int32s, Int64s, Record, entry, inline, record
from hornbeam._jit.simd import maximum
from hornbeam._predict.nodes import (
    COLUMN,
    COLUMN_BITS,
    LINK,
    CategoryNodes,
    ManyCategoryNodes,
    PackedNodes,
)

SIBLING = 2
"""The distance from a left child to the right one."""
_LEAST_SHARE = 1e-100
"""Even a child with no weight has this, so that a pull towards its sibling has a sign."""


@record
class SoftForest(Record):
    """Trees whose splits send a share of a row each way."""

    nodes: PackedNodes | CategoryNodes | ManyCategoryNodes
    shares: Float64s
    """At half of a node's place: its part of its parent's weight."""
    right_is_larger: Bools
    """At half of a left child's place. The child with more nodes is taken first."""
    slots: Int32s
    """For each column that a split tests, its position among those."""
    columns: Int64s
    """The column in each slot."""
    points: Float64s
    weights: Float64s
    first_points: Int64s
    n_points: Int64s
    """These two give each tree's part of `points` and `weights`."""
    base_values: Float64s
    """The prediction when no column is known."""
    n_levels: int = 0
    """The most splits on a path."""
    most_nodes: int = 0
    """The nodes of the largest tree."""


@inline
def left_of(nodes: PackedNodes, place: int) -> int:
    return place + int(nodes.words[2 * place + LINK]) - 1


@inline
def is_split(nodes: PackedNodes, place: int) -> bool:
    return nodes.words[2 * place + LINK] != 0


@record
class ForestSurvey(Record):
    """One pass over all nodes, which fills in a `SoftForest`."""

    nodes: PackedNodes | CategoryNodes | ManyCategoryNodes
    sizes: Int32s
    shares: Float64s
    """The nodes' weights at the start. The pass turns them into shares."""
    right_is_larger: Bools
    widest: Int64s
    """For each tree, the most distinct columns on a path."""
    sums: Float64s
    """The sums of the trees' base values."""
    uses: Int32s
    """How often the path tests each column."""
    places: Int64s
    reaches: Float64s
    """These two hold the path: its nodes, and the share of the weight that gets to each."""
    n_levels: int = 0

    @inline
    def share_out(self, left: int) -> None:
        at = left >> 1
        first, second = self.shares[at], self.shares[at + 1]
        if first + second == 0:
            first = second = 1.0
        self.shares[at] = maximum(first / (first + second), _LEAST_SHARE)
        self.shares[at + 1] = maximum(second / (first + second), _LEAST_SHARE)
        self.right_is_larger[at] = self.sizes[at + 1] > self.sizes[at]

    @inline
    def add_leaf(self, place: int, reach: float) -> None:
        at = self.nodes.first_entry(place)
        while at >= 0:
            output, amount, at = self.nodes.entry(at)
            self.sums[output] += reach * amount

    @inline
    def count_use(self, place: int, change: int) -> int:
        """Returns the change in the number of distinct columns."""
        column = int(self.nodes.words[2 * place + COLUMN]) & COLUMN_BITS
        before = int(self.uses[column])
        self.uses[column] = before + change
        return int(before + change > 0) - int(before > 0)


@entry
def _survey(job: ForestSurvey) -> None:
    nodes, places, reaches = job.nodes, job.places, job.reaches
    for tree in range(len(nodes.roots)):
        level, n_distinct, place, reach = 0, 0, int(nodes.roots[tree]), 1.0
        while True:
            while is_split(nodes, place):
                places[level], reaches[level] = place, reach
                n_distinct += job.count_use(place, 1)
                level, place = level + 1, left_of(nodes, place)
                job.share_out(place)
                reach *= job.shares[place >> 1]
            job.add_leaf(place, reach)
            job.widest[tree] = maximum(job.widest[tree], n_distinct)
            job.n_levels = maximum(job.n_levels, level)
            while level and place != left_of(nodes, places[level - 1]):
                level -= 1
                place = int(places[level])
                n_distinct += job.count_use(place, -1)
            if not level:
                break
            place += SIBLING
            reach = reaches[level - 1] * job.shares[place >> 1]


def soft_forest(
    nodes: PackedNodes, sizes: NDArray[np.int32], weights: NDArray[np.float64]
) -> SoftForest:
    """`sizes` and `weights` are those of the nodes, in their order. `weights` is overwritten."""
    most_nodes = int(sizes.max())
    survey = ForestSurvey(
        nodes=nodes,
        sizes=sizes,
        shares=weights,
        right_is_larger=np.zeros(len(sizes), bool),
        widest=np.zeros(len(nodes.roots), np.int64),
        sums=np.zeros(nodes.width),
        uses=np.zeros(len(nodes.is_tested), np.int32),
        places=np.empty(most_nodes // 2, np.int64),
        reaches=np.empty(most_nodes // 2),
    )
    _survey(survey)
    return SoftForest(
        nodes=nodes,
        shares=survey.shares,
        right_is_larger=survey.right_is_larger,
        slots=nodes.is_tested.cumsum(dtype=np.int32) - 1,
        columns=np.flatnonzero(nodes.is_tested),
        base_values=survey.sums / len(nodes.roots),
        n_levels=survey.n_levels,
        most_nodes=most_nodes,
        **_quadratures([points_needed(widest) for widest in survey.widest.tolist()]),
    )


def _quadratures(counts: Sequence[int]) -> dict[str, Any]:
    distinct, rule_of_tree = np.unique(counts, return_inverse=True)
    points, weights = zip(*map(gauss_legendre, distinct.tolist()), strict=True)
    return {
        "points": np.concatenate(points),
        "weights": np.concatenate(weights),
        "first_points": np.cumsum([0, *map(len, points)])[rule_of_tree],
        "n_points": np.array(counts, np.int64),
    }
