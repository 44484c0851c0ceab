"""The report's section on how a forest's prediction moves with each of its leading columns."""

from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

import numpy as np

from hornbeam._data.blocks import RowReader
from hornbeam._metrics import Floats
from hornbeam._model.model import predicts_quantiles
from hornbeam._model.spelling import counted, decimals_for, percent, printable, quantities
from hornbeam._predict.dispatch import predictor_of
from hornbeam._views.dependence.curves import (
    ColumnAxis,
    dependence_along,
    most_varying,
    output_titles,
    shown_axis,
)
from hornbeam._views.given_rows import GivenRows
from hornbeam._views.importances import Importances
from hornbeam._views.picture.gauges import round_ends
from hornbeam._views.picture.palette import LOW, class_colours
from hornbeam._views.report.charts import ChartFrame
from hornbeam._views.report.markup import note, scrolling, table, tag
from hornbeam._views.tree_view import TreeView

_MOST_COLUMNS, _MOST_CURVES, _MOST_ROWS, _RESOLUTION = 6, 4, 1_000, 60


def dependence_section(
    given: GivenRows, view: TreeView, importances: Importances
) -> Iterator[Element]:
    """Nothing, if no column matters."""
    model, leading = view.model, np.argsort(-importances.shares, kind="stable")[:_MOST_COLUMNS]
    if not (columns := leading[importances.shares[leading] > 0].tolist()):
        return
    estimator, rows, weights = given.estimator, given.reader, given.weights
    axes = [shown_axis(rows, at, model.schema.type_of(at), _RESOLUTION) for at in columns]
    weighed = np.arange(rows.n_rows) if weights is None else np.flatnonzero(weights)
    chosen = np.random.default_rng(0).permutation(weighed)[:_MOST_ROWS]
    sample = RowReader(rows.table(chosen)), None if weights is None else weights[chosen]
    found = [dependence_along([a], predictor_of(model), *sample, estimator.n_jobs) for a in axes]

    titles = [title for own in view.titles for title in own] or output_titles(model.target)
    shown = most_varying(np.hstack(found), _MOST_CURVES)
    if len(view.labels) == 1 and (view.positive is not None or len(titles) == 2):
        shown = [1 if view.positive is None else view.positive]
    curves = [each[shown] for each in found]
    panels = _Panels([titles[at] for at in shown], bool(view.labels), np.hstack(curves))
    names = [printable(view.name_of(column)) for column in columns]
    remark = (
        f"The mean prediction for {counted(len(chosen), 'row')}, if one column had each value in "
        "all of them. It shows what the model does, and not what causes what. Curves leave out "
        "the most extreme values."
    )
    if predicts_quantiles(estimator):
        remark += " These are the means of the trees, and not their medians."
    grid = tag("div", *map(panels.figure, axes, names, curves), class_="panels")
    parts = tag("h2", "How the leading columns act"), *panels.key(), grid, note(remark)
    yield tag("section", *parts, id="dependence")


class _Panels:
    """Charts of the same classes or outputs, on one scale. `values` has all that they will show."""

    def __init__(self, titles: Sequence[str], are_shares: bool, values: Floats) -> None:
        self.titles, self.are_shares = titles, are_shares
        self.factor = 100 if are_shares else 1
        self.ends = round_ends(self.factor * values.min().item(), self.factor * values.max().item())
        self.colours = class_colours(len(titles)) if len(titles) > 1 else [LOW]

    def key(self) -> Iterator[Element]:
        if len(self.titles) > 1:
            marks = (tag("b", "━ ", style=f"color:{colour}") for colour in self.colours)
            entries = (tag("span", *entry) for entry in zip(marks, self.titles, strict=True))
            yield tag("p", *entries, class_="panel-key")

    def figure(self, axis: ColumnAxis, name: str, curves: Floats) -> Element:
        is_listed = axis.is_listed or len(axis.cells) == 1
        content = (self._listing if is_listed else self._chart)(axis, name, curves)
        return tag("figure", tag("figcaption", name), content)

    def _chart(self, axis: ColumnAxis, name: str, curves: Floats) -> Element:
        frame = ChartFrame((axis.cells[0], axis.cells[-1]), self.ends)
        lines = [
            tag("polyline", points=frame.points(axis.cells, self.factor * curve), stroke=colour)
            for curve, colour in zip(curves, self.colours, strict=True)
        ]
        quantity = self.titles[0] if len(self.titles) == 1 else "prediction"
        if self.are_shares:
            quantity = f"probability{f' of {quantity}' * (len(self.titles) == 1)}, in %"
        ticks = axis.round_cells()
        return frame.chart(lines, dict(zip(ticks, axis.texts(ticks), strict=True)), name, quantity)

    def _listing(self, axis: ColumnAxis, name: str, curves: Floats) -> Element:
        low, high = self.ends
        decimals = decimals_for(high - low)

        def cell(value: float) -> Element | str:
            text = percent(value) if self.are_shares else quantities(np.array([value]), decimals)[0]
            if len(curves) > 1:
                return text
            # A dot, since the scale need not begin at zero.
            place = f"left:{100 * (self.factor * value - low) / (high - low):.1f}%"
            dot = tag("span", tag("i", style=place))
            return tag("div", dot, text, class_="dot")

        rows = [
            [text, *map(cell, values)]
            for text, values in zip(axis.texts(axis.cells), curves.T.tolist(), strict=True)
        ]
        if axis.n_left_out:
            rows.append([f"and {axis.n_left_out:,} rarer", *[""] * len(curves)])
        return scrolling(table(["Value", *self.titles], rows, "several" * (len(curves) > 1)), name)
