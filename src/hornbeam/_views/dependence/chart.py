"""Curves and heat maps of partial dependence, on matplotlib axes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hornbeam._data.schema import TIME_KINDS
from hornbeam._explain.grids import values_of
from hornbeam._metrics import Floats
from hornbeam._views.dependence.curves import ColumnAxis
from hornbeam._views.picture.palette import LOW, class_colours
from hornbeam._views.plotting import (
    GREY,
    add_legend,
    cut_short,
    keep_text_as_typed,
    name_ticks,
    spell_out_numbers,
)

_FEW_POINTS = 20
_TICK_EMS, _TITLE_EMS = 9.2, 25


def draw_curves(
    ax: Any, axis: ColumnAxis, name: str, curves: Floats, labels: Sequence[str], quantity: str
) -> None:
    """One line for each of `labels`, which a legend names if there are several."""
    x = _place(ax, "x", axis, name)
    colours = class_colours(len(curves)) if len(curves) > 1 else [LOW]
    line = "none" if axis.is_listed and not axis.type.ordered else "-"
    marker = "o" if axis.is_listed or len(x) <= _FEW_POINTS else None
    for curve, colour in zip(curves, colours, strict=True):
        ax.plot(x, curve, color=colour, linestyle=line, marker=marker, markersize=5)
    handles = list(ax.lines[-len(curves) :])
    if not axis.is_listed:
        inside = axis.deciles[(axis.deciles >= axis.cells[0]) & (axis.deciles <= axis.cells[-1])]
        frame = ax.get_xaxis_transform()
        ax.vlines(_positions(axis, inside), 0, 0.04, color=GREY, linewidth=1, transform=frame)
    ax.set_ylabel(quantity)
    ax.grid(alpha=0.25)
    ax.spines[["top", "right"]].set_visible(False)
    _spell_out(ax, [axis])
    spell_out_numbers(ax.yaxis)
    if len(texts := cut_short(labels, _TICK_EMS)) > 1:
        above = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderpad": 0}
        ncols = int(np.clip(36 // (4 + max(map(len, texts))), 1, 4))
        add_legend(ax, handles, texts, ncols=ncols, fontsize="small", **above)
    keep_text_as_typed(ax, [axis.is_listed, False])


def draw_map(
    ax: Any, axes: Sequence[ColumnAxis], names: Sequence[str], values: Floats, quantity: str
) -> None:
    """The first column runs across, and the second upward."""
    x, y = map(_place, (ax, ax), "xy", axes, names)
    colours = ax.pcolormesh(x, y, values.T, shading="nearest", cmap="viridis", rasterized=True)
    bar = ax.figure.colorbar(colours, ax=ax, label=quantity)
    _spell_out(ax, axes)
    spell_out_numbers(bar.ax.yaxis)
    keep_text_as_typed(ax, [axis.is_listed for axis in axes])
    keep_text_as_typed(bar.ax)


def _spell_out(ax: Any, axes: Sequence[ColumnAxis]) -> None:
    for ruler, axis in zip((ax.xaxis, ax.yaxis), axes, strict=False):
        if axis.type.kind == "number" and not axis.is_listed:
            spell_out_numbers(ruler)


def _positions(axis: ColumnAxis, cells: Floats) -> Any:
    return values_of(cells, axis.type) if axis.type.kind in ("date", "datetime") else cells


def _place(ax: Any, side: str, axis: ColumnAxis, name: str) -> Any:
    """Set up the x or y axis for a column, and give the position of each of its cells."""
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    ruler = getattr(ax, f"{side}axis")
    note = f" ({axis.n_left_out:,} rarer not shown)" if axis.n_left_out else ""
    note += " (UTC)" if axis.type.time_zone else ""
    ruler.set_label_text(cut_short([name], _TITLE_EMS)[0] + note)
    positions = _positions(axis, axis.cells)
    if axis.is_listed:
        positions = np.arange(len(axis.cells))
        ax.set(**{f"{side}lim": (-0.5, len(positions) - 0.5)})
        name_ticks(ruler, positions, cut_short(axis.texts(axis.cells), _TICK_EMS), room=32)
    elif axis.type.kind in ("date", "datetime"):
        ruler.axis_date()
        ruler.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=6))
        ruler.set_major_formatter(ConciseDateFormatter(locator))
    elif axis.type.kind in TIME_KINDS:
        name_ticks(ruler, ticks := axis.round_cells(), axis.texts(ticks), room=32)
    return positions
