"""Curves and heat maps of cross-validated scores, on matplotlib axes."""

from collections.abc import Sequence
from numbers import Real
from textwrap import fill
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._metrics import Floats
from hornbeam._views.picture.palette import HIGH, LOW
from hornbeam._views.plotting import (
    GREY,
    INK,
    MOST_MARKERS,
    TITLE_WIDTH,
    keep_text_as_typed,
    name_ticks,
)

MOST_POINTS = 1000
MOST_TICKS = 20
MOST_NUMBERED_CELLS = 12
"""Along one side of a heat map."""


class Band(NamedTuple):
    """Scores, each with a margin to shade on both sides."""

    mean: Floats
    margin: Floats


class ScoreCurve(NamedTuple):
    """Scores along one parameter."""

    name: str
    values: list[Any]
    score_name: str
    validation: Band
    training: Band | None
    n_leaves: NDArray[Any] | None
    chosen: int
    margin_name: str = "standard deviation"


class Surface(NamedTuple):
    """Scores over two parameters."""

    names: list[str]
    values: list[list[Any]]
    """For each of the two parameters, its value at every point."""
    score_name: str
    scores: Floats
    chosen: int


def draw_curve(curve: ScoreCurve, ax: Any) -> None:
    is_numeric = _are_numbers(curve.values)
    x = _place(ax, "x", curve.values, as_steps=not is_numeric)
    shown = _worth_drawing(ax, x, curve.chosen)
    marker = "o" if len(shown) <= MOST_MARKERS else None
    # A line between names, such as two criteria, would suggest values in between.
    is_joined = _are_numbers([value for value in curve.values if value is not None])
    style = {"marker": marker, "markersize": 4, "linestyle": "-" if is_joined else "none"}
    handles = []
    for title, band, colour in (
        ("validation", curve.validation, LOW),
        ("training", curve.training, HIGH),
    ):
        if band is not None:
            mean, margin = band.mean[shown], band.margin[shown]
            handles += ax.plot(x[shown], mean, color=colour, label=title, **style)
            edges = x[shown], mean - margin, mean + margin
            if is_joined:
                ax.fill_between(*edges, color=colour, alpha=0.18, linewidth=0)
            else:
                ax.vlines(*edges, color=colour, alpha=0.4, linewidth=4)
    if curve.n_leaves is not None and np.isfinite(curve.n_leaves).any():
        handles += _draw_sizes(ax, x[shown], curve.n_leaves[shown], is_joined)
    score = curve.validation.mean[curve.chosen]
    ax.axvline(x[curve.chosen], color=INK, linewidth=0.8, linestyle=":")
    handles += _mark(ax, x[curve.chosen], score)
    ax.legend(
        handles=handles,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=4,
        frameon=False,
        borderpad=0,
    )
    title = f"{curve.name} = {_label(curve.values[curve.chosen])}: {curve.score_name} {score:.4g}"
    if curve.n_leaves is not None and np.isfinite(size := curve.n_leaves[curve.chosen]):
        title += f", {size:,.0f} {'leaf' if round(size) == 1 else 'leaves'}"
    ax.set_title(fill(title, TITLE_WIDTH), loc="left", pad=26)
    ax.set(xlabel=curve.name, ylabel=f"{curve.score_name} ± {curve.margin_name}")
    ax.grid(alpha=0.25)
    keep_text_as_typed(ax, has_named_ticks=[not is_numeric, False])


def _draw_sizes(ax: Any, x: Floats, n_leaves: NDArray[Any], is_joined: bool) -> list[Any]:
    from matplotlib.ticker import MaxNLocator, NullFormatter

    sizes = ax.twinx()
    style = {"linestyle": "--"} if is_joined else {"ls": "none", "marker": "s", "mfc": "none"}
    lines = sizes.plot(x, n_leaves, color=GREY, linewidth=1, label="leaves", **style)
    if np.nanmax(n_leaves) >= 100 * np.nanmin(n_leaves):
        sizes.set_yscale("log")
        sizes.yaxis.set_minor_formatter(NullFormatter())
    else:
        sizes.set_ylim(0, 1.05 * np.nanmax(n_leaves))
        sizes.yaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    sizes.yaxis.set_major_formatter("{x:,.0f}")
    sizes.set_ylabel("leaves per tree", color=GREY)
    sizes.tick_params(axis="y", which="both", colors=GREY)
    # pyplot's functions should go on addressing the scores.
    ax.figure.sca(ax)
    return list(lines)


def draw_surface(surface: Surface, ax: Any) -> None:
    counts = [len(set(map(repr, values))) for values in surface.values]
    # A random search seldom tries a value twice, and would leave most cells of a grid empty.
    is_grid = counts[0] * counts[1] <= 4 * len(surface.scores)
    as_steps = [is_grid or not _are_numbers(values) for values in surface.values]
    x, y = map(_place, (ax, ax), "xy", surface.values, as_steps)
    if is_grid:
        cells = np.full(counts[::-1], np.nan)
        cells[y.astype(int), x.astype(int)] = surface.scores
        colours = ax.imshow(cells, origin="lower", aspect="auto", cmap="viridis")
        outline = np.array([[-1, 1, 1, -1], [-1, -1, 1, 1]]) / 2
        corners = x[surface.chosen] + outline[0], y[surface.chosen] + outline[1]
        ax.fill(*corners, fill=False, edgecolor=HIGH, linewidth=2.5, clip_on=False, zorder=3)
        if max(counts) <= MOST_NUMBERED_CELLS:
            _number_cells(ax, x, y, surface.scores, colours.norm)
    else:
        colours = ax.scatter(x, y, c=surface.scores, cmap="viridis")
        _mark(ax, x[surface.chosen], y[surface.chosen])
    bar = ax.figure.colorbar(colours, ax=ax, label=f"validation {surface.score_name}")
    pairs = zip(surface.names, surface.values, strict=True)
    choice = ", ".join(f"{name} = {_label(values[surface.chosen])}" for name, values in pairs)
    score = surface.scores[surface.chosen]
    title = fill(f"{choice}: {surface.score_name} {score:.4g}", TITLE_WIDTH)
    ax.set_title(title, loc="left", fontsize="medium")
    ax.set(xlabel=surface.names[0], ylabel=surface.names[1])
    keep_text_as_typed(ax, as_steps)
    keep_text_as_typed(bar.ax)


def _number_cells(ax: Any, x: Floats, y: Floats, scores: Floats, darkness: Any) -> None:
    for *place, score in zip(x, y, scores, strict=True):
        if np.isfinite(score):
            colour = "white" if darkness(score) < 0.6 else INK
            text = f"{score:.3f}" if 0.01 <= abs(score) < 10 else f"{score:.4g}"
            ax.text(*place, text, color=colour, ha="center", va="center", fontsize=8)


def _mark(ax: Any, x: float, y: float) -> list[Any]:
    ring = {"markersize": 12, "markerfacecolor": "none", "markeredgewidth": 1.5}
    return list(ax.plot(x, y, "o", color=INK, label="chosen", **ring))


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and abs(float(value)) < np.inf


def _are_numbers(values: Sequence[Any]) -> bool:
    return all(map(_is_number, values))


def _label(value: Any) -> str:
    text = f"{value:.3g}" if isinstance(value, float | np.floating) else str(value)
    return text if len(text) <= 24 else text[:23] + "…"


def _place(ax: Any, side: str, values: Sequence[Any], as_steps: bool) -> Floats:
    """Set up the x or y axis for a parameter, and give the position of each value on it."""
    from matplotlib.ticker import MaxNLocator

    axis = getattr(ax, f"{side}axis")
    if as_steps:
        distinct = {repr(value): value for value in values}
        order = sorted(distinct, key=lambda key: _sort_key(distinct[key]))
        ticks = range(0, len(order), -(-len(order) // MOST_TICKS))
        name_ticks(axis, list(ticks), [_label(distinct[order[at]]) for at in ticks], room=60)
        ax.set(**{f"{side}lim": (-0.5, len(order) - 0.5)})
        steps = {key: step for step, key in enumerate(order)}
        return np.array([steps[repr(value)] for value in values], float)
    numbers = np.array(values, float)
    positive = numbers[numbers > 0]
    set_scale = getattr(ax, f"set_{side}scale")
    if len(positive) < 3 or numbers.min() < 0 or np.median(positive) > positive.max() / 8:
        if np.all(numbers == numbers.round()):
            axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    elif numbers.min() > 0:
        set_scale("log")
    else:
        # Zero needs a linear stretch, which also takes the smallest values of a long pruning path.
        bend = 10 ** np.floor(np.log10(max(positive.min(), positive.max() * 1e-6)))
        set_scale("symlog", linthresh=bend, linscale=0.5)
        ax.set(**{f"{side}lim": (-0.2 * bend, 1.5 * positive.max())})
    return numbers


def _sort_key(value: Any) -> float:
    """Numbers rise, and all else follows as given. None, for no limit, belongs at that end."""
    return float(value) if _is_number(value) else np.inf


def _worth_drawing(ax: Any, x: Floats, chosen: int) -> NDArray[np.intp]:
    """The points from left to right; of a long path, about one for each pixel."""
    order = np.argsort(x, kind="stable")
    if len(x) <= MOST_POINTS:
        return order
    along = ax.xaxis.get_transform().transform(x[order])
    pixel = np.round(along * (MOST_POINTS / np.ptp(along)))
    return order[(np.diff(pixel, prepend=-np.inf) > 0) | (order == chosen)]
