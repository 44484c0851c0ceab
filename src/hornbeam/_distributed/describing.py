"""Describes nodes from the partitions' totals, and sums their bins in the same visit."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._cart.criteria.base import EXTREMES, IMPURITY, MEAN, SPARE_ROWS, STEPS, WEIGHT
from hornbeam._cart.search.best_split import new_best_split
from hornbeam._cart.search.scanner import new_scanner
from hornbeam._cart.settings import CartSettings
from hornbeam._cart.thread_state import categories_for, criterion_for
from hornbeam._cart.training import Training
from hornbeam._cart.weighing import NO_NUMBERS
from hornbeam._cart.workspace import Workspace
from hornbeam._data.table import ArrayTable
from hornbeam._distributed.histograms import BINS, Amounts, Binning, Sums, added, amounts_of
from hornbeam._distributed.kernels.pooling import POOL_SHAPE, SUMS, describe
from hornbeam._distributed.nodes import Agreement, Batches, DistributedNode, Extent, Placement
from hornbeam._distributed.partitions import Floats, Labels, Partitions
from hornbeam._model.tree import NO_COUNTS


class _Report(NamedTuple):
    """What some partitions know of one node. The sums are whole, so their order cannot matter."""

    totals: Floats
    extent: Extent
    class_weights: Floats
    class_rows: NDArray[Any]

    def __add__(self, other: Any) -> "_Report":
        totals, (lowest, highest, has_blanks) = np.maximum(self.totals, other.totals), other.extent
        extent = Extent(
            np.fmin(self.extent.lowest, lowest),
            np.fmax(self.extent.highest, highest),
            self.extent.has_blanks or has_blanks,
        )
        with np.errstate(all="ignore"):  # The totals of steps still to come mean nothing yet.
            totals[:, SUMS] = self.totals[:, SUMS] + other.totals[:, SUMS]
            return _Report(totals, extent, *map(np.add, self[2:], other[2:]))


def _visit(
    labels: Labels, placement: Placement, agreement: Agreement, reports: dict[int, _Report]
) -> Iterator[tuple[int, NDArray[np.int32], Amounts]]:
    """Add a partition to the reports, and yield each node with its rows and their amounts."""
    n_classes = agreement.n_classes
    for node, criterion in agreement.criteria(labels, placement):
        rows, extent = placement[node]
        amounts = amounts_of(criterion, labels, rows)
        class_weights = NO_NUMBERS
        class_rows = NO_COUNTS
        if n_classes:
            class_weights = np.bincount(amounts.channel, amounts.weight, n_classes)
            if not agreement.weighing.are_equal:
                class_rows = np.bincount(amounts.channel, minlength=n_classes).astype(np.int32)
        totals = criterion.pool.own.reshape(POOL_SHAPE).copy()
        own = _Report(totals, extent, class_weights, class_rows)
        reports[node] = reports[node] + own if node in reports else own
        yield node, rows, amounts


def _report(*batch: Sequence[Any], agreement: Agreement) -> dict[int, _Report]:
    reports: dict[int, _Report] = {}
    for labels, placement in zip(*batch, strict=True):
        deque(_visit(labels, placement, agreement, reports), maxlen=0)
    return reports


def _histograms(*batch: Sequence[Any], agreement: Agreement, binning: Binning) -> dict[Any, Any]:
    reports, sums = dict[int, _Report](), Sums()
    for labels, placement, cells, bins in zip(*batch, strict=True):
        binning.add(sums, cells, bins, _visit(labels, placement, agreement, reports))
    return reports | sums


class Describer:
    """Gives nodes the description that the grower would give them with all rows at hand."""

    def __init__(self, data: Partitions, settings: CartSettings) -> None:
        self.data, target, schema = data, data.target, data.schema
        self.settings = settings
        self.n_classes = 0 if target.classes is None else target.width
        # One row for each class stands in for the table: it takes the weight of all in that class.
        cells = np.zeros((target.width, data.n_columns), np.float32)
        y = np.arange(target.width, dtype=np.int32 if self.n_classes else np.float64)
        table = ArrayTable(cells, schema.names, schema.types)
        self.space = Workspace(Training(table, target, y[:, np.newaxis], settings, 1))
        self.space.start_tree(None, data.weighing)
        steps = (EXTREMES, WEIGHT) if self.n_classes else (EXTREMES, WEIGHT, MEAN, IMPURITY)
        # Whole weights need no scale, so their total does not wait for the extremes.
        self.steps = steps[1:] if data.weighing.are_whole else steps

    def agreement(self, nodes: Sequence[DistributedNode], n_steps: int = len(STEPS)) -> Agreement:
        totals = {node.number: node.totals for node in nodes}
        return Agreement(
            totals, n_steps, self.data.weighing, self.n_classes, self.space.target_unit
        )

    def describe(
        self, nodes: Sequence[DistributedNode], batches: Batches, binning: Binning
    ) -> Sums:
        """Returns the sums of the nodes in `binning`. Only the last step opens the bins."""
        cluster, inputs, n_agreed = self.data.cluster, (batches.labels, batches.placements), 0
        for node in nodes:
            node.totals = np.zeros(POOL_SHAPE)
        for step in self.steps:
            agreement = self.agreement(nodes, n_agreed)
            if step == self.steps[-1] and binning.merged:
                shared = {"agreement": agreement, "binning": binning}
                tasks = cluster.map(_histograms, *inputs, batches.cells, batches.bins, **shared)
                reports = cluster.merge(added, tasks)
            else:
                tasks = cluster.map(_report, *inputs, agreement=agreement)
                reports = added(*cluster.gather(tasks))
            for node in nodes:
                node.totals = reports[node.number].totals
            n_agreed = step + 1
        for node in nodes:
            report = reports.pop(node.number)
            node.extent = report.extent
            is_listed = (report.class_rows > 0) & (report.class_rows < node.n_rows)
            node.counts = report.class_rows[is_listed].astype(np.int32)
            criterion, min_rows = self._criterion(node, report), self.settings.min_leaf_rows
            node.best_split = new_best_split(criterion, min_rows, None)
            node.best_split.min_weight = self.space.min_leaf_weight
            node.best_split.open(node.key, -np.inf, np.inf)
            node.categories = categories_for(self.space, new_scanner(node.best_split))
        for number in binning.merged:
            reports[number, BINS] = binning.in_full(reports[number, BINS])
        return reports

    def _criterion(self, node: DistributedNode, report: _Report) -> Any:
        labels, no_rows = Labels(self.space.training.y, None), (np.empty(0, np.int32), Extent())
        ((_, whole),) = self.agreement([node]).criteria(labels, {node.number: no_rows})
        whole.row_weight = np.ones(1)
        if self.n_classes:
            present = np.flatnonzero(report.class_weights).astype(np.int32)
            scale = whole.weight_scale
            whole = criterion_for(
                self.space.training, np.pad(present, (0, SPARE_ROWS)), len(present)
            )
            whole.row_weight, whole.weights_are_whole = report.class_weights, True
            describe(whole, len(present))
            whole.weight_scale = scale
        whole.size = node.n_rows
        return whole
