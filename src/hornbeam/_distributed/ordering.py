"""Learns a tree's orders of the categories from moments that are summed over the partitions."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from hornbeam._cart.orders.learning import Caution, learn_orders, new_analysis
from hornbeam._cart.orders.moments import (
    CategorySums,
    Moments,
    category_codes,
    find_extremes,
    new_moments,
    sum_moments,
)
from hornbeam._cart.orders.table import Orders
from hornbeam._data.schema import Target
from hornbeam._data.table import packed
from hornbeam._distributed.histograms import added
from hornbeam._distributed.partitions import Floats, Labels, Partitions
from hornbeam._distributed.stored import Stored


class _Extremes(NamedTuple):
    """The greatest weight, and the range of each output."""

    heaviest: float
    lowest: Floats
    highest: Floats


def _moments(labels: Labels, target: Target) -> Moments:
    moments = new_moments(target, packed(labels.y))
    if labels.weights is not None:
        moments.weights = packed(labels.weights)
    return moments


def _extremes(labels: Labels, target: Target) -> _Extremes:
    moments = _moments(labels, target)
    find_extremes(moments)
    return _Extremes(moments.heaviest, moments.lowest, moments.highest)


def _sums(
    cells: Stored,
    labels: Labels,
    target: Target,
    extremes: _Extremes,
    n_codes: Mapping[int, int],
) -> dict[int, CategorySums]:
    moments = _moments(labels, target)
    moments.heaviest, moments.lowest, moments.highest = extremes
    return {
        column: sum_moments(moments, category_codes(values), n_codes[column])
        for column, values in sorted(cells.columns(n_codes).items())
    }


def order_categories(data: Partitions, orders: Orders, caution: Caution) -> None:
    """What one machine learns from all the rows."""
    cluster, target = data.cluster, data.target
    n_codes = {column: count for column, count in enumerate(orders.n_codes.tolist()) if count}
    parts = cluster.gather(cluster.map(_extremes, data.labels, target=target))
    heaviest, lowest, highest = zip(*parts, strict=True)
    extremes = _Extremes(max(heaviest), np.min(lowest, axis=0), np.max(highest, axis=0))
    tasks = cluster.map(
        _sums, data.cells, data.labels, target=target, extremes=extremes, n_codes=n_codes
    )
    orders.make_room(1, target)
    analysis = new_analysis(orders, target.width, target.n_outputs, caution)
    for column, sums in cluster.merge(added, tasks).items():
        learn_orders(analysis, column, sums)
