"""What each node and edge of a picture looks like, before any has its place."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from hornbeam._model.conditions import Condition, Wording, category_text
from hornbeam._model.spelling import counted, percent, printable
from hornbeam._views.picture.folding import Shown
from hornbeam._views.picture.gauges import MOST_OUTPUTS, gauge_for
from hornbeam._views.picture.measure import shortened, text_width, wrap, wrap_list
from hornbeam._views.picture.palette import mix
from hornbeam._views.picture.shapes import (
    INK,
    LARGE,
    LINE,
    MUTED,
    OUTLINE,
    PAPER,
    SMALL,
    TRACK,
    Block,
    Rectangle,
    Shape,
    Text,
    disc,
    lines_of_text,
)
from hornbeam._views.summaries import Summaries
from hornbeam._views.tree_view import TreeView
from hornbeam._views.wording import TreeWording, brief_wording

_PAD = 8
_NAME_ROOM, _LABEL_ROOM, _OUTCOME_ROOM = 170, 170, 240
_NAME_LINES = 3.5
_MOST_LINES = 12
_ROW_BAR = 72
_MARK = 10
_THINNEST, _THICKEST = 1.5, 18
_EDGE_TINT = "#dde2e7"
_TOOLTIPS = Wording(most_named=50)


class Link(NamedTuple):
    """The edge into a node."""

    label: Block
    colour: str
    thickness: float


class Cards:
    """Makes the blocks of what is `shown`, each item of which is named by its place there."""

    def __init__(
        self, nodes: TreeView, shown: list[Shown], route: Mapping[int, float], colors: Any
    ) -> None:
        self.nodes, self.shown, self.route = nodes, shown, route
        steps = [item.step for item in shown]
        for titles in nodes.titles:
            short = shortened(titles, _NAME_LINES * _NAME_ROOM, LARGE, bold=True)
            titles[:] = map(short.__getitem__, titles)
        self.figures = Summaries(nodes, [step.node for step in steps])
        self.gauge = gauge_for(self.figures, colors)
        splits = [step.node for step in nodes.path_to(steps[0].node)]
        splits += [item.step.node for item in shown if item.children]
        self.tests = [step.edge_condition for step in steps[1:]]
        wording = brief_wording(nodes, splits, at_most="≤", blank="blank")
        self.wording = with_short_categories(wording, self.tests, _NAME_LINES * _LABEL_ROOM, SMALL)
        names = [printable(nodes[node].column_name) for node in splits]
        self.names = shortened(names, _NAME_LINES * _NAME_ROOM, LARGE, bold=True)
        self.sizes = [
            nodes.sizes[list(item.bundled or [item.step.node])].sum().item() for item in shown
        ]
        # Grey text would be hard to read on the deeper shades of a rate.
        self.detail_colour = MUTED if nodes.positive is None else INK

    def links(self) -> list[Link]:
        """One for each item but the first."""
        return [self._link(place) for place in range(1, len(self.shown))]

    def _link(self, place: int) -> Link:
        colour = OUTLINE if self.shown[place].bundled else self.gauge.colour(place)
        if self._is_lit(place):
            colour = mix(colour, INK, 0.2)
        else:
            colour = mix(TRACK, INK, 0.06) if self.route else mix(colour, _EDGE_TINT, 0.45)
        thickness = max(_THICKEST * self.sizes[place] / (self.sizes[0] or 1), _THINNEST)
        return Link(self._label(place), colour, max(thickness, 3 * self._is_lit(place)))

    def _label(self, place: int) -> Block:
        step, condition, is_lit = self.shown[place].step, self.tests[place - 1], self._is_lit(place)
        lines = wrap_list(self.wording.label(condition), _LABEL_ROOM, SMALL, is_lit)
        part = sum(self.route.get(node, 0) for node in self.shown[place].bundled or [step.node])
        if is_lit and part < self.route[step.parent]:
            lines.append(f"{percent(part)} of the row")
        mark = _MARK * self.wording.needs_mark(condition)
        room = max(text_width(line, SMALL, is_lit) for line in lines) + 8
        height = LINE * len(lines) + 2
        outline = INK if is_lit else TRACK
        shapes: list[Shape] = [Rectangle(0, 0, room + mark, height, PAPER, 8.5, outline)]
        shapes += [
            Text(room / 2, LINE * row + 12.5, line, bold=is_lit, anchor="middle")
            for row, line in enumerate(lines)
        ]
        if mark:
            shapes.append(blank_mark(room + 2, height / 2))
        return Block(room + mark, height, shapes, "answer", _TOOLTIPS.sentence(condition))

    def stacked(self, place: int) -> Block:
        """A node as a heading over some lines of detail and a bar."""
        item = self.shown[place]
        if item.children:
            name = self.names[printable(self.nodes[item.step.node].column_name)]
            heading = wrap(name, _NAME_ROOM, LARGE, True, _MOST_LINES)
        else:
            heading = self._heading(place, _NAME_ROOM)
        details = self._details(place)
        tag = self._tag(place)
        widths = [text_width(line, LARGE, bold=True) for line in heading]
        widths += [text_width(line, SMALL) for line in details]
        widths[len(heading)] += text_width(tag, SMALL) + 4
        room = max(*widths, 60)
        top = 5 + LINE * len(heading)
        bottom = top + LINE * len(details) + 3
        width, height = room + 2 * _PAD, bottom + self.gauge.height + _PAD
        shapes = self._frame(place, width, height)
        shapes += lines_of_text(_PAD, 5, heading, LARGE, bold=True)
        shapes += lines_of_text(_PAD, top, details, colour=self.detail_colour)
        shapes.append(Text(width - _PAD, top + 11.5, tag, colour=self.detail_colour, anchor="end"))
        return self._block(place, width, height, shapes + self._bars(place, _PAD, bottom, room))

    def rows(self) -> dict[int, Block]:
        """Every leaf and fold as one row of a table: bar, prediction, details and id."""
        ends = [place for place, item in enumerate(self.shown) if not item.children]
        headings = [self._heading(place, _OUTCOME_ROOM) for place in ends]
        details = [self._row_detail(place) for place in ends]
        heading_x = _PAD + _ROW_BAR + 10
        heading_room = max(text_width(line, LARGE, True) for lines in headings for line in lines)
        detail_x = heading_x + heading_room
        width = detail_x + max(text_width(detail, SMALL) for detail in details) + _PAD
        width += max(text_width(self._tag(place), SMALL) for place in ends) + 4
        blocks = {}
        for place, heading, detail in zip(ends, headings, details, strict=True):
            height = max(LINE * len(heading), self.gauge.height) + 8
            middle = height / 2
            shapes = self._frame(place, width, height)
            shapes += self._bars(place, _PAD, middle - self.gauge.height / 2, _ROW_BAR)
            shapes += lines_of_text(heading_x, 4, heading, LARGE, bold=True)
            shapes.append(Text(detail_x + 4, middle + 4, detail, colour=self.detail_colour))
            tag = Text(
                width - _PAD + 2,
                middle + 4,
                self._tag(place),
                colour=self.detail_colour,
                anchor="end",
            )
            blocks[place] = self._block(place, width, height, [*shapes, tag])
        return blocks

    def _details(self, place: int) -> list[str]:
        """The lines under a card's heading."""
        item, summary = self.shown[place], self.figures.words[place]
        rows = counted(self.sizes[place], "row")
        folded = f"+{item.folded_leaves:,} leaves"
        if self.nodes.positive is None or item.bundled:
            if item.folded_leaves:
                return [f"{folded},", rows]
            return [rows] if item.children else [f"({summary.basis})", summary.share]
        if item.children:
            rate = wrap(summary.predictions[0], _NAME_ROOM, SMALL, most_lines=_MOST_LINES)
            lines = [*rate, f"({summary.basis})", summary.lift]
        else:
            last = folded if item.folded_leaves else summary.answer
            lines = [f"({summary.basis})", summary.share, summary.lift]
            lines += wrap(last, _NAME_ROOM, SMALL, most_lines=_MOST_LINES)
        return list(filter(None, lines))

    def _row_detail(self, place: int) -> str:
        item, summary = self.shown[place], self.figures.words[place]
        if item.folded_leaves and (self.nodes.positive is None or item.bundled):
            return " ".join(self._details(place))
        last = f"+{item.folded_leaves:,} leaves" if item.folded_leaves else summary.answer
        return " · ".join(filter(None, [f"({summary.basis})", summary.share, summary.lift, last]))

    def _heading(self, place: int, room: float) -> list[str]:
        if bundled := self.shown[place].bundled:
            return [f"{len(bundled):,} branches"]
        texts = self.figures.words[place].predictions[:MOST_OUTPUTS]
        return [line for text in texts for line in wrap(text, room, LARGE, True, _MOST_LINES)]

    def _tag(self, place: int) -> str:
        item = self.shown[place]
        return "" if item.bundled else f"#{item.step.node}"

    def _is_lit(self, place: int) -> bool:
        item = self.shown[place]
        return any(node in self.route for node in item.bundled or [item.step.node])

    def _bars(self, place: int, x: float, y: float, width: float) -> list[Shape]:
        return [] if self.shown[place].bundled else self.gauge.bars(place, x, y, width)

    def _frame(self, place: int, width: float, height: float) -> list[Shape]:
        item = self.shown[place]
        fill, outline = PAPER, OUTLINE
        if not item.bundled and self.sizes[place]:
            fill = self.gauge.fill(place, is_end=not item.children)
            outline = OUTLINE if item.children else mix(self.gauge.colour(place), PAPER, 0.25)
        frame = Rectangle(0, 0, width, height, fill, 5, outline)
        if self._is_lit(place):
            frame = frame._replace(outline=INK, thickness=2)
        if not item.folded_leaves:
            return [frame]
        # A fold is the top card of a pile.
        return [Rectangle(3, 3, width, height, TRACK, 5, OUTLINE), frame]

    def _block(self, place: int, width: float, height: float, shapes: list[Shape]) -> Block:
        item = self.shown[place]
        role = "split" if item.children else "fold" if item.folded_leaves else "leaf"
        tooltip = "" if item.bundled else f"Node {item.step.node}: {self.figures.words[place]}\n"
        tooltip += "\n".join(map(_TOOLTIPS.sentence, item.step.rule.values()))
        return Block(width, height, shapes, role, tooltip.strip())


def with_short_categories(
    wording: TreeWording, tests: list[Condition], room: float, size: float
) -> TreeWording:
    """The wording of some edges' labels. Long categories are cut to `room`, no two alike."""
    named: list[str] = []

    def record(category: Any) -> str:
        named.append(category_text(category))
        return ""

    recorder = replace(wording, category=record)
    for test in tests:
        if test.type.kind == "category":
            recorder.edge_label(test)
    short = shortened(named, room, size)
    return replace(wording, category=lambda each: short.get(text := category_text(each), text))


def blank_mark(x: float, y: float) -> Rectangle:
    """The ring on a branch that takes blanks although training saw none in its column."""
    return disc(x, y, 2.5, PAPER, MUTED)
