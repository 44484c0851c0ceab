"""Draws the ratios in the tables of docs/benchmarks.md: `python -m benchmarks.chart`.

It times nothing, and so has no `main` for `python -m benchmarks` to find.
"""

import re
from pathlib import Path
from typing import NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
PICTURE = PAGE.parent / "images" / "benchmarks.svg"

# Under the headings that start with each word: the first title of a table, its caption and aim.
PANELS = {
    "Fitting": {
        "Tree": ("Fit one tree", 4),
        "Forest": ("Fit a random forest", 3.5),
        "Extra trees": ("Fit extra trees", 3.5),
    },
    "Prediction": {"Batch (score)": ("Predict a batch", 2), "One row": ("Predict one row", 2)},
}

# The background is the page's, so these are mid-tones that stand out from white and from black.
INK = "#767b82"
VERDICTS = {"slower": "#e0503c", "under the aim": "#c99417", "meets the aim": "#2f86d6"}
AIMS = dict(table for tables in PANELS.values() for table in tables.values())
STYLE = {
    "font.size": 9,
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "text.color": INK,
    "xtick.color": INK,
    "svg.fonttype": "none",
    "svg.hashsalt": "hornbeam",
}


class Result(NamedTuple):
    job: str
    against_peer: float
    against_scikit_learn: float


def read_table(page: str, heading: str, first_title: str) -> list[Result]:
    sections = "".join(re.findall(rf"^## {heading}.*?(?=^## |\Z)", page, re.M | re.S))
    table = re.search(rf"^\| {re.escape(first_title)} \|.*(\n\|.*)+", sections, re.M)
    if table is None:
        raise ValueError(f"No table starts with {first_title!r} under the heading {heading!r}.")
    titles, _, *rows = (line.strip("| ").split(" | ") for line in table[0].splitlines())

    def ratios(rival: str) -> list[float]:
        (at,) = (at for at, title in enumerate(titles) if re.match(f"(vs|Against).*{rival}", title))
        return [float(row[at].partition("x")[0].replace(",", "")) for row in rows]

    return list(map(Result, (row[0] for row in rows), ratios("peer"), ratios("scikit-learn")))


def read_panels(page: str) -> list[dict[str, list[Result]]]:
    return [
        {caption: read_table(page, heading, title) for title, (caption, _) in tables.items()}
        for heading, tables in PANELS.items()
    ]


def times(ratio: float) -> str:
    return f"{ratio:.1f}x" if ratio < 10 else f"{ratio:,.0f}x"


def draw_panel(
    ax: Axes, groups: dict[str, list[Result]], limits: tuple[float, float], indent: float
) -> None:
    """A line for each job: its name, a bar from 1x, and its two ratios."""

    def write(x: float, line: float, text: str, **style: str) -> None:
        ax.text(x, line, text, transform=ax.get_yaxis_transform(), va="center", **style)

    write(1.2, 0, "peer", ha="right")
    write(1.73, 0, "scikit-learn", ha="right")
    line = 0.0
    for caption, results in groups.items():
        aim = AIMS[caption]
        ax.vlines(aim, line + 0.5, line + len(results) + 0.5, INK, (0, (3, 2)), zorder=3)
        ax.text(aim, line, f"aim {aim:g}x", ha="center", va="center")
        write(-indent, line, caption, weight="bold")
        for job, peer, scikit_learn in results:
            line += 1
            colour = [*VERDICTS.values()][(peer >= 1) + (peer >= aim)]
            ax.barh(line, peer - 1, left=1, height=0.66, color=colour)
            write(-indent, line, job)
            write(1.2, line, times(peer), ha="right", weight="bold")
            write(1.73, line, times(scikit_learn), ha="right")
        line += 1.6

    ax.axvline(1, color=INK, linewidth=0.8)
    ax.set(xscale="log", yticks=[], ylim=(line - 0.8, -0.6))
    ticks = [2**power for power in range(-3, 8)]
    ax.set_xticks(ticks, [f"{tick:g}x" for tick in ticks])
    ax.set_xlim(limits)
    ax.minorticks_off()
    ax.spines[:].set_visible(False)


def draw(panels: list[dict[str, list[Result]]]) -> Figure:
    ratios = [row.against_peer for groups in panels for rows in groups.values() for row in rows]
    limits = 0.9 * min(1, *ratios), max(ratios)
    figure = Figure(figsize=(10.4, 11))
    for left, indent, groups in zip((0.245, 0.715), (1.48, 0.98), panels, strict=True):
        draw_panel(figure.add_axes((left, 0.04, 0.16, 0.88)), groups, limits, indent)
    title = "Speed against the fastest peer, approximate ones included"
    figure.text(0.0085, 0.968, title, size=12, weight="bold")
    keys = [Patch(color=colour, label=label) for label, colour in VERDICTS.items()]
    figure.legend(handles=keys, loc="upper right", ncols=3, frameon=False, handlelength=1)
    return figure


if __name__ == "__main__":
    with matplotlib.rc_context(STYLE):
        chart = draw(read_panels(PAGE.read_text(encoding="utf-8")))
        chart.savefig(PICTURE, transparent=True, metadata={"Date": None, "Creator": None})
