"""Sets the boxes of `plot_tree` on matplotlib axes."""

from typing import Any

from matplotlib import pyplot
from matplotlib.collections import LineCollection
from matplotlib.font_manager import FontProperties
from matplotlib.text import Annotation

from hornbeam._views.boxes import Box, Boxes
from hornbeam._views.picture.fonts import font_families
from hornbeam._views.picture.measure import text_width, wrap_list
from hornbeam._views.picture.tidy import tidy_centres

# Lengths are in ems until the font size is known.
_LINE, _PADDING, _GAP, _EDGE = 1.3, 0.3, 0.6, 2.2
_LABEL_ROOM = 12
_LARGEST_FONT = 20
_CUT = "\n  (...)  \n"
_CUT_FILL = "#c0c0c0"


def annotate(
    source: Boxes, fills: list[str] | None, rounded: bool, ax: Any, fontsize: float | None
) -> list[Annotation]:
    boxes = source.boxes()
    texts = [box.text or _CUT for box in boxes]
    labels = [_wrapped(box.edge_label) for box in boxes]
    plan = _BoxPlan(boxes, texts, labels, source.note)

    ax = pyplot.gca() if ax is None else ax
    ax.clear()
    ax.set_axis_off()
    if fontsize is None:
        width, height = ax.bbox.size * 72 / ax.figure.dpi
        fontsize = min(width / plan.width, height / plan.height, _LARGEST_FONT)
    font = FontProperties(family=font_families("".join(texts + labels)), size=fontsize)
    thickness = min(1, fontsize / 8)

    def write(text: str, point: tuple[float, float], align: str = "center", **style: Any) -> Any:
        annotation = Annotation(
            text,
            point,
            xycoords="axes fraction",
            horizontalalignment=align,
            verticalalignment="center",
            fontproperties=font,
            parse_math=False,
            usetex=False,
            annotation_clip=False,
            clip_on=False,
            **style,
        )
        return ax.add_artist(annotation)

    paper = ax.get_facecolor()
    shape = f"{'round' if rounded else 'square'},pad={_PADDING}"
    annotations, edges = [], []
    for place, box in enumerate(boxes):
        fill = _CUT_FILL if box.text is None else fills[place] if fills else paper
        frame = {"boxstyle": shape, "facecolor": fill, "linewidth": thickness}
        annotations.append(write(texts[place], plan.centre(place), bbox=frame))
        if not place:
            continue
        edges.append(edge := plan.edge(place))
        if labels[place]:
            backing = {"boxstyle": "square,pad=0.1", "facecolor": paper, "linewidth": 0}
            annotations.append(write(labels[place], plan.label_centre(place), bbox=backing))
        elif box.parent == 0:
            middle = (edge[1][0] + edge[2][0]) / 2, (edge[1][1] * 3 + edge[2][1]) / 4
            text, align = ("True  ", "right") if place == 1 else ("  False", "left")
            annotations.append(write(text, middle, align))
    # One collection draws far faster than an arrow for each edge.
    ink = pyplot.rcParams["text.color"]
    lines = LineCollection(edges, colors=ink, linewidths=thickness, transform=ax.transAxes)
    ax.add_collection(lines, autolim=False)
    if source.note:
        write(source.note, (0.5, _LINE / 2 / plan.height))
    return annotations


def _wrapped(label: str | None) -> str:
    return "\n".join(wrap_list(label, _LABEL_ROOM, 1)) if label else ""


def _extent(text: str) -> tuple[float, float]:
    lines = text.splitlines() + [""] * text.endswith("\n")
    return max((text_width(line, 1) for line in lines), default=0), _LINE * len(lines)


class _BoxPlan:
    """Where boxes and edges go, as fractions of the axes."""

    def __init__(self, boxes: list[Box], texts: list[str], labels: list[str], note: str) -> None:
        places = {box.node: place for place, box in enumerate(boxes)}
        self._parents = [places.get(box.parent, -1) for box in boxes]
        self._depths = [box.depth for box in boxes]
        children: list[list[int]] = [[] for _ in boxes]
        for place, parent in enumerate(self._parents[1:], start=1):
            children[parent].append(place)
        box_widths, box_heights = zip(*map(_extent, texts), strict=True)
        label_widths, label_heights = zip(*map(_extent, labels), strict=True)
        widths = [
            max(pair) + 2 * _PADDING + _GAP for pair in zip(box_widths, label_widths, strict=True)
        ]
        self._xs = tidy_centres(children, widths)
        self._box, self._label = max(box_heights) + 2 * _PADDING, max(label_heights)
        self._level = self._box + _EDGE + self._label
        tree_width = max(x + width / 2 for x, width in zip(self._xs, widths, strict=True))
        self.width = max(tree_width, text_width(note, 1))
        self.height = self._level * max(self._depths) + self._box + _GAP + 2 * _LINE * bool(note)
        self._left = (self.width - tree_width) / 2

    def _point(self, place: int, rise: float) -> tuple[float, float]:
        down = _GAP / 2 + self._box / 2 + self._level * self._depths[place] - rise
        return (self._left + self._xs[place]) / self.width, 1 - down / self.height

    def centre(self, place: int) -> tuple[float, float]:
        return self._point(place, 0)

    def label_centre(self, place: int) -> tuple[float, float]:
        return self._point(place, self._box / 2 + self._label / 2 + 0.2)

    def edge(self, place: int) -> list[tuple[float, float]]:
        """From under the parent to above the child, with each end hidden behind its box."""
        parent = self._parents[place]
        over_child = self._point(place, self._box / 2 + self._label + 0.4)
        return [
            self.centre(parent),
            self._point(parent, -self._box / 2),
            over_child,
            self.centre(place),
        ]
