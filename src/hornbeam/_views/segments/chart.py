"""The gains and the rates of a tree's leaves, on matplotlib axes."""

from textwrap import fill
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray

from hornbeam._metrics import Floats
from hornbeam._views.picture.palette import HIGH
from hornbeam._views.plotting import GREY, INK, MOST_MARKERS, TITLE_WIDTH, keep_text_as_typed
from hornbeam._views.segments.result import Overall

Figures = dict[str, NDArray[Any]]


def draw_segments(
    figures: Figures, gains: Floats | None, overall: Overall, subject: str, axes: Any
) -> Any:
    """Without `gains` there are only the means, on the last of the axes."""
    if axes is None:
        widths = [6.5] if gains is None else [4.5, 6.5]
        size = sum(widths), 4.4
        _, axes = pyplot.subplots(
            1, len(widths), figsize=size, width_ratios=widths, layout="constrained"
        )
    elif np.size(axes) != 2:
        raise ValueError(f"axes must be two axes, for the gains and the rates, not {axes!r}.")
    axes = np.ravel(axes)
    if gains is not None:
        _draw_gains(axes[0], figures, gains, overall)
    _draw_leaves(axes[-1], figures, overall, subject)
    for ax in axes:
        ax.grid(alpha=0.25)
        keep_text_as_typed(ax)
    return axes


def _draw_gains(ax: Any, figures: Figures, gains: Floats, overall: Overall) -> None:
    marker = "o" if len(gains) <= MOST_MARKERS else None
    rows = np.append(0, figures["share"].cumsum())
    ax.plot(rows, np.append(0, gains), color=HIGH, marker=marker, ms=4, label="these rows")
    share = figures["train_share"]
    trained = np.where(share > 0, share * figures.get("train_rate", figures.get("train_mean")), 0)
    if trained.min() >= 0 and trained.any():
        points = np.append(0, share.cumsum()), np.append(0, trained.cumsum() / trained.sum())
        ax.plot(*points, color=INK, linewidth=1, linestyle="--", label="training")
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=1, linestyle=":", label="at random")
    title = "Cumulative gains"
    if overall.auc is not None and not np.isnan(overall.auc):
        title += f" · AUC {overall.auc:.3f} · KS {overall.ks:.3f}"
    ax.set_title(title, loc="left")
    ax.set_xlabel("share of rows, from the highest leaf")
    ax.set_ylabel(f"share of {'events' if 'events' in figures else 'the total'}")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(loc="lower right", frameon=False)


def _draw_leaves(ax: Any, figures: Figures, overall: Overall, subject: str) -> None:
    found = figures["rate" if "rate" in figures else "mean"]
    trained = [name for name in figures if name.startswith("train_")][-1]
    x, is_few = np.arange(1, len(found) + 1), len(found) <= MOST_MARKERS
    ax.vlines(x, figures["low"], figures["high"], color=HIGH, alpha=0.4, lw=5 if is_few else 1)
    label = f"these rows, with {100 * overall.level:g}% interval"
    ax.plot(x, found, "o", color=HIGH, ms=5 if is_few else 2, label=label)
    label = "training" + " (median)" * (trained == "train_median")
    ax.plot(x, figures[trained], "_", color=INK, ms=14 if is_few else 3, label=label)
    ax.axhline(overall.value, color=GREY, linewidth=1, linestyle=":", label="all rows")
    if is_few:
        ax.set_xticks(x, figures["node"], rotation=90 * (len(x) > 16))
    if "rate" in figures:
        ax.yaxis.set_major_formatter(PercentFormatter(1))
        ax.set_ylim(bottom=-0.02 * ax.get_ylim()[1])
    title = subject if np.isnan(overall.psi) else f"{subject} · PSI {overall.psi:.3f}"
    ax.set_title(fill(title, TITLE_WIDTH), loc="left")
    ax.set(xlabel="node" if is_few else "leaves, in order", xlim=(0.4, len(x) + 0.6))
    ax.legend(loc="upper right", frameon=False)
