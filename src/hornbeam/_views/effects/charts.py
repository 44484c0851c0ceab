"""Shapley values on matplotlib axes: a line for each column, with the largest on top."""

from collections.abc import Sequence
from textwrap import fill
from typing import Any

import numpy as np

from hornbeam._metrics import Floats
from hornbeam._model.spelling import counted, printable
from hornbeam._views.effects.subject import Scale, Subject, largest_first
from hornbeam._views.picture.palette import HIGH, LOW, MIDDLE, class_colours
from hornbeam._views.plotting import (
    GREY,
    INK,
    add_legend,
    cut_short,
    keep_text_as_typed,
    spell_out_numbers,
)

BETWEEN = "#b79bc4"
MOST_DOTS = 2000
"""On one line of a beeswarm."""
MOST_STACKED = 9
_LABEL_EMS, _TITLE_WIDTH = 22, 48
_SWARM_BINS, _SWARM_HEIGHT = 100, 0.3


def draw_waterfall(
    ax: Any, subject: Subject, row: int, output: int, effects: Floats, ends: Floats, count: int
) -> None:
    """One row's steps between the two `ends`: the base value and the prediction."""
    base, prediction = ends.tolist()
    scale = Scale(subject.is_classes, abs(effects).max(), base)
    columns = largest_first(effects, count)
    columns = columns[abs(effects[columns]) > scale.least]
    names = cut_short([printable(subject.names[column]) for column in columns], _LABEL_EMS / 2 + 2)
    texts = map(subject.text_of, columns.tolist(), subject.cells(row, columns).tolist())
    labels = [f"{name} is {text}" for name, text in zip(names, texts, strict=True)]
    steps = effects[columns].tolist()
    if abs(rest := effects.sum() - sum(steps)) > scale.least:
        labels.append(counted(int(np.count_nonzero(effects)) - len(steps), "other column"))
        steps.append(rest)
    levels, lines = np.cumsum([base, *steps]), np.arange(len(steps))
    colours = [HIGH if step > 0 else LOW for step in steps]
    ax.use_sticky_edges = False
    ax.barh(lines, steps, 0.6, levels[:-1], color=colours)
    ax.vlines(levels[1:], lines - 0.3, lines + 1.3, color=GREY, linewidth=0.8)
    ax.axvline(base, color=GREY, linewidth=0.8, linestyle=":", zorder=0)
    for line, step in enumerate(steps):
        _note(ax, scale.effect(step), (max(levels[line : line + 2]), line), (4, 0), va="center")
    title = f"{subject.titles[output]}: from {scale.level(base)} to {scale.level(prediction)}"
    if subject.is_classes:
        ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:.6g}%")
    else:
        spell_out_numbers(ax.xaxis)
    _finish(ax, labels, title, "probability" if subject.is_classes else "prediction")


def draw_beeswarm(ax: Any, subject: Subject, output: int, effects: Floats, count: int) -> None:
    """A dot for each row, coloured by the rank of its cell in the column."""
    from matplotlib.colors import LinearSegmentedColormap
    from matplotlib.lines import Line2D

    n_rows = len(effects)
    # Drawn by chance, since every tenth row of a sorted file may be no fair sample.
    rows = np.random.default_rng(0).permutation(n_rows)[:MOST_DOTS]
    columns = largest_first(abs(effects).mean(axis=0), count).tolist()
    shown = effects[np.ix_(rows, columns)] * (100 if subject.is_classes else 1)
    shades = LinearSegmentedColormap.from_list("cells", [LOW, BETWEEN, HIGH])
    dot = {"s": 9 if len(rows) > 300 else 18, "linewidths": 0, "rasterized": len(rows) > 500}
    keys: dict[str, str] = {}
    for line, (column, x) in enumerate(zip(columns, shown.T, strict=True)):
        cells = subject.cells(rows, column)
        is_category = subject.model.schema.type_of(column).is_unordered
        is_grey = np.isnan(cells) | is_category
        colours = shades.with_extremes(bad=MIDDLE)(_ranks(np.where(is_grey, np.nan, cells)))
        ax.scatter(x, line + _swarm(x, np.ptp(shown)), c=colours, **dot)
        if not is_grey.all():
            keys = {"low value": LOW, "middle": BETWEEN, "high value": HIGH} | keys
        if is_grey.any():
            keys["category or blank"] = MIDDLE
        if is_category:
            _name_the_ends(ax, subject, column, cells, x, line)
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    dots = [Line2D([], [], ls="", marker="o", color=colour) for colour in keys.values()]
    _legend(ax, dots, list(keys), across=len(keys))
    sample = f"{len(rows):,} of " * (len(rows) < n_rows) + counted(n_rows, "row")
    title = f"Effects on {subject.titles[output]}, in {sample}"
    unit = "probability, in points" if subject.is_classes else "prediction"
    labels = [printable(subject.names[column]) for column in columns]
    spell_out_numbers(ax.xaxis)
    _finish(ax, labels, title, f"effect on the {unit}")


def draw_bars(ax: Any, subject: Subject, sizes: Floats, count: int) -> None:
    """`sizes` has the mean size of each column's effects on each output."""
    sizes = subject.comparable(sizes)
    columns = largest_first(sizes.sum(axis=1), count)
    lines, shown = np.arange(len(columns)), 100 * sizes[columns]
    if len(subject.titles) > MOST_STACKED:
        ax.barh(lines, shown.sum(axis=1), 0.6, color=LOW)
    else:
        parts = zip(
            shown.T, (shown.cumsum(axis=1) - shown).T, class_colours(shown.shape[1]), strict=True
        )
        bars = [ax.barh(lines, size, 0.6, left, color=colour) for size, left, colour in parts]
        _legend(ax, bars, subject.titles)
    things = f"{len(subject.titles)} {'classes' if subject.is_classes else 'outputs'}"
    labels = [printable(subject.names[column]) for column in columns.tolist()]
    title = f"Effects on {things}, in {counted(subject.table.n_rows, 'row')}"
    unit = "points" if subject.is_classes else "% of each output's total"
    _finish(ax, labels, title, f"mean size of the effects, in {unit}")


def _ranks(cells: Floats) -> Floats:
    """From 0 for the least cell to 1 for the greatest. NaN stays NaN."""
    known = np.sort(cells[~np.isnan(cells)])
    ranks = np.where(np.isnan(cells), np.nan, known.searchsorted(cells))
    ranks += known.searchsorted(cells, "right")
    if not len(known) or known[0] == known[-1]:
        return ranks * 0 + 0.5
    return (ranks - np.nanmin(ranks)) / (np.nanmax(ranks) - np.nanmin(ranks))


def _swarm(x: Floats, span: float) -> Floats:
    """Heights that pile up the dots of each narrow range, above and below the line by turns."""
    bins = np.rint((x - x.min()) / (span or 1) * _SWARM_BINS)
    order = np.argsort(bins, kind="stable")
    place = np.empty(len(x))
    place[order] = np.arange(len(x)) - bins[order].searchsorted(bins[order])
    layers = np.ceil(place / 2)
    return layers * (place % 2 * 2 - 1) * _SWARM_HEIGHT / max(layers.max(), 4)


def _name_the_ends(
    ax: Any, subject: Subject, column: int, cells: Floats, x: Floats, line: int
) -> None:
    """Write the categories of the least and the greatest mean effect beside the dots."""
    codes, groups, counts = np.unique(cells, return_inverse=True, return_counts=True)
    means = np.bincount(groups, x) / counts
    if means.min() < means.max():
        for at, end, side in (means.argmin(), x.min(), -1), (means.argmax(), x.max(), 1):
            [text] = cut_short([subject.text_of(column, codes[at])], _LABEL_EMS / 2)
            align = "left" if side > 0 else "right"
            text = f"{'highest' if side > 0 else 'lowest'}: {text}"
            _note(ax, text, (end, line), (5 * side, 0), va="center", ha=align)


def _note(ax: Any, text: str, place: Any, shift: tuple[int, int], **style: str) -> None:
    note = ax.annotate(text, place, shift, textcoords="offset points", size="small", **style)
    note.set(color=INK, in_layout=False)


def _legend(ax: Any, handles: Sequence[Any], labels: Sequence[str], across: int = 3) -> None:
    texts = cut_short(labels, _LABEL_EMS / 2)
    place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "borderaxespad": 3.4}
    add_legend(ax, handles, texts, ncols=across, handletextpad=0.3, **place)


def _finish(ax: Any, labels: Sequence[str], title: str, unit: str) -> None:
    ax.set_yticks(range(len(labels)), cut_short(labels, _LABEL_EMS))
    ax.set(ylim=(max(len(labels), 1) - 0.4, -0.6), xlabel=unit)
    ax.set_title(fill(title, _TITLE_WIDTH), loc="left")
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right", "left"]].set_visible(False)
    keep_text_as_typed(ax, has_named_ticks=[False, True])
    _make_room_for_notes(ax)


def _make_room_for_notes(ax: Any) -> None:
    """Widen the scale until the notes are inside. Each round moves them, by less than the last."""
    if ax.texts and (layout := ax.figure.get_layout_engine()):
        layout.execute(ax.figure)
    for _ in range(4 if ax.texts else 0):
        boxes = [text.get_window_extent().padded(4) for text in ax.texts]
        edges = np.concatenate([ax.transData.inverted().transform(box)[:, 0] for box in boxes])
        left, right = ax.get_xlim()
        ax.set_xlim(min(left, edges.min()), max(right, edges.max()))
