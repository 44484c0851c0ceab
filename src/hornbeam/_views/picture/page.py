"""A whole picture: the header and legend, the tree, and notes on how to read it."""

from hornbeam._model.spelling import counted
from hornbeam._views.picture.arrange import arrange
from hornbeam._views.picture.cards import Cards, blank_mark
from hornbeam._views.picture.gauges import MOST_OUTPUTS
from hornbeam._views.picture.measure import text_width, wrap
from hornbeam._views.picture.shapes import (
    LARGE,
    LINE,
    MUTED,
    SMALL,
    Block,
    Placed,
    Scene,
    Shape,
    Text,
    lines_of_text,
)
from hornbeam._views.summaries import kind_of
from hornbeam._views.wording import unmatched_note

_MARGIN = 20
_TITLE = 18
_NARROWEST, _WIDEST_TEXT = 440, 1060


def compose(cards: Cards, title: str, remark: str | None) -> Scene:
    """`remark` is one more line for the header."""
    tree = arrange(cards)
    room = min(max(tree.width, _NARROWEST), _WIDEST_TEXT)
    page = _Page(room)
    for line in filter(None, wrap(title, room, _TITLE, bold=True, most_lines=3)):
        heading = Text(0, _TITLE, line, _TITLE, bold=True)
        page.add(Block(text_width(line, _TITLE, bold=True), _TITLE + 6, [heading], "title"))
    for text in filter(None, [_subtitle(cards), _top_rule(cards), remark]):
        page.add(_paragraph(text, room, LARGE))
    page.y += 4
    page.flow(cards.gauge.legend())

    left, top = _MARGIN + max(room - tree.width, 0) / 2, page.y + 12
    page.blocks += [Placed(x + left, y + top, block) for x, y, block in tree.blocks]
    edges = [
        edge._replace(points=tuple((x + left, y + top) for x, y in edge.points))  # type: ignore[arg-type]
        for edge in tree.edges
    ]
    page.y = top + tree.height + 16
    if any(map(cards.wording.needs_mark, cards.tests)):
        or_new = " or a new category" * any(test.type.kind == "category" for test in cards.tests)
        note = _paragraph(f"A blank{or_new} would take this branch.", room, SMALL, indent=11)
        page.add(note._replace(shapes=[blank_mark(3, 7.5), *note.shapes]))
    for line in _notes(cards):
        page.add(_paragraph(line, room, SMALL))
    return Scene(max(tree.width, room) + 2 * _MARGIN, page.y + _MARGIN / 2, edges, page.blocks)


class _Page:
    """Blocks that follow one another down the page."""

    def __init__(self, room: float) -> None:
        self.room = room
        self.y = _MARGIN - 4.0
        self.blocks: list[Placed] = []

    def add(self, block: Block) -> None:
        self.flow([block])

    def flow(self, blocks: list[Block]) -> None:
        """Set blocks of one height side by side, as words in a paragraph."""
        x = 0.0
        for block in blocks:
            if x and x + block.width > self.room:
                x, self.y = 0, self.y + block.height + 2
            self.blocks.append(Placed(_MARGIN + x, self.y, block))
            x += block.width + 10
        self.y += blocks[-1].height + 2


def _paragraph(text: str, room: float, size: float, indent: float = 0) -> Block:
    lines = wrap(text, room - indent, size, most_lines=8)
    shapes: list[Shape] = lines_of_text(indent, 0, lines, size, MUTED)
    return Block(room, LINE * len(lines), shapes, "note")


def _subtitle(cards: Cards) -> str:
    nodes = cards.nodes
    rows = counted(nodes.sizes.item(0), "row")
    leaves = counted(nodes.tree.n_leaves, "leaf", "leaves")
    return f"{kind_of(nodes.model)} · {rows} · {leaves}"


def _top_rule(cards: Cards) -> str | None:
    top = cards.shown[0].step
    tests = "; ".join(map(cards.wording.test, top.rule.values()))
    return f"From node {top.node}, where {tests}" if tests else None


def _notes(cards: Cards) -> list[str]:
    model = cards.nodes.model
    notes = cards.figures.notes + cards.wording.rounding_note(cards.tests) + unmatched_note(model)
    if any(item.folded_leaves for item in cards.shown):
        notes.append("A stacked card stands for a part of the tree that is folded away.")
    if model.target.n_outputs > MOST_OUTPUTS:
        notes.append(f"The first {MOST_OUTPUTS} of {model.target.n_outputs} outputs are shown.")
    return notes
