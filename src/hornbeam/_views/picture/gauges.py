"""The bar in each node, and its legend: class shares, a rate, or a value on a shared scale."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from hornbeam._model.model import by_output
from hornbeam._model.spelling import percent, rate_text, round_number
from hornbeam._views.arguments import as_names, named_class
from hornbeam._views.picture.measure import shortened, text_width
from hornbeam._views.picture.palette import (
    HIGH,
    LOW,
    MIDDLE,
    class_colours,
    hex_colour,
    mix,
    value_colour,
)
from hornbeam._views.picture.shapes import (
    INK,
    LINE,
    MUTED,
    PAPER,
    SMALL,
    TRACK,
    Block,
    Rectangle,
    Shape,
    Text,
    disc,
)
from hornbeam._views.summaries import Summaries
from hornbeam._views.tree_view import TreeView, output_names

MOST_OUTPUTS = 4
"""A picture shows no more of a model's outputs than this."""

_LEGEND_CLASSES = 30
_KEY_ROOM = 300
_BAR = 6
_BAR_PITCH = 10


class Gauge:
    """Draws the nodes of `figures`, which are named by their place in it."""

    def __init__(self, figures: Summaries) -> None:
        self.figures = figures
        self.n_outputs = min(figures.model.target.n_outputs, MOST_OUTPUTS)
        self.height = _BAR_PITCH * (self.n_outputs - 1) + _BAR

    def bars(self, place: int, x: float, y: float, width: float) -> list[Shape]:
        return [
            shape
            for output in range(self.n_outputs)
            for shape in self._bar(place, output, x, y + _BAR_PITCH * output, width)
        ]

    def _bar(self, place: int, output: int, x: float, y: float, width: float) -> list[Shape]:
        raise NotImplementedError

    def colour(self, place: int) -> str:
        raise NotImplementedError

    def fill(self, place: int, is_end: bool) -> str:
        """The background of a card: a leaf or a fold if `is_end`, and otherwise a split."""
        return mix(self.colour(place), PAPER, 0.88) if is_end else PAPER

    def legend(self) -> list[Block]:
        raise NotImplementedError


class ClassGauge(Gauge):
    """A bar divided by the shares of the classes."""

    def __init__(self, figures: Summaries, colors: Any) -> None:
        super().__init__(figures)
        self.shares = by_output(figures.values, figures.model.target)[: self.n_outputs]
        usual = class_colours(sum(shares.shape[1] for shares in self.shares))
        chosen = _chosen_colours(figures.nodes, colors)
        colours = (chosen.get(position, colour) for position, colour in enumerate(usual))
        self.colours = [[next(colours) for _ in shares.T] for shares in self.shares]

    def colour(self, place: int) -> str:
        return self.colours[0][self.figures.winners[place, 0]] if self.n_outputs == 1 else MIDDLE

    def _bar(self, place: int, output: int, x: float, y: float, width: float) -> list[Shape]:
        shapes: list[Shape] = [Rectangle(x, y, width, _BAR, TRACK)]
        if self.figures.sizes[place]:
            lengths = self.shares[output][place] * width
            starts = lengths.cumsum() - lengths + x
            shapes += [
                Rectangle(starts.item(at), y, lengths.item(at), _BAR, self.colours[output][at])
                for at in np.flatnonzero(lengths > 0.1).tolist()
            ]
        return shapes

    def legend(self) -> list[Block]:
        figures = self.figures
        root = figures.overall[None] if figures.true_shares is None else figures.true_shares[-1:]
        overall = by_output(root, figures.model.target)
        entries = [
            entry
            for titles, colours, shares in zip(
                figures.nodes.titles, self.colours, overall, strict=False
            )
            for entry in zip(titles, colours, shares[0].tolist(), strict=True)
        ]
        common = set(sorted(entries, key=lambda entry: -entry[2])[:_LEGEND_CLASSES])
        short = shortened([entry[0] for entry in common], _KEY_ROOM, SMALL)
        blocks = [_class_key(short[each[0]], *each[1:]) for each in entries if each in common]
        if len(entries) > len(blocks):
            blocks.append(caption(f"+{len(entries) - len(blocks):,} rarer classes"))
        return blocks


def _class_key(title: str, colour: str, share: float) -> Block:
    text = f"{title} ({percent(share)})"
    shapes: list[Shape] = [Rectangle(0, 2, 11, 11, colour, 2), Text(16, 11.5, text)]
    return Block(16 + text_width(text, SMALL), LINE, shapes, "legend")


def caption(text: str) -> Block:
    return Block(text_width(text, SMALL), LINE, [Text(0, 11.5, text, colour=MUTED)], "legend")


class RateGauge(Gauge):
    """The rate of the class of interest, as the length of a bar and the depth of a shade."""

    def __init__(self, figures: Summaries, colors: Any) -> None:
        super().__init__(figures)
        assert figures.positive is not None
        self.title = figures.nodes.titles[0][figures.positive]
        self.hue = _chosen_colours(figures.nodes, colors).get(figures.positive, HIGH)
        self.rates = np.nan_to_num(figures.rates)
        self.top = min(round_ends(0, max(self.rates.max(), figures.overall_rate))[1], 1)

    def _depth(self, rate: float) -> float:
        # One small pure leaf must not leave all the others white.
        return (rate / self.top) ** 0.6

    def colour(self, place: int) -> str:
        return mix(MIDDLE, self.hue, self._depth(self.rates.item(place)))

    def fill(self, place: int, is_end: bool) -> str:
        return self._shade(self.rates.item(place))

    def _shade(self, rate: float) -> str:
        return mix(PAPER, self.hue, 0.4 * self._depth(rate))

    def _bar(self, place: int, output: int, x: float, y: float, width: float) -> list[Shape]:
        length, overall = (
            width / self.top * np.array([self.rates[place], self.figures.overall_rate])
        )
        return [
            Rectangle(x, y, width, _BAR, TRACK),
            Rectangle(x, y, float(length), _BAR, self.hue),
            Rectangle(x + float(overall) - 0.5, y - 1.5, 1, _BAR + 3, INK),
        ]

    def legend(self) -> list[Block]:
        name = f"Rate of {shortened([self.title], _KEY_ROOM / 2, SMALL)[self.title]}: 0%"
        top, start, n_steps, step = rate_text(self.top), text_width(name, SMALL) + 6, 8, 14
        shades = [self._shade(self.top * at / (n_steps - 1)) for at in range(n_steps)]
        end = start + n_steps * step
        shapes: list[Shape] = [
            Text(start - 6, 11.5, name, anchor="end"),
            Rectangle(start - 1, 1, end - start + 2, 13, TRACK),
            *(Rectangle(start + step * at, 2, step, 11, shade) for at, shade in enumerate(shades)),
            Text(end + 6, 11.5, top),
        ]
        overall = f"tick: all rows ({rate_text(self.figures.overall_rate)})"
        key = Block(end + 6 + text_width(top, SMALL), LINE, shapes, "legend")
        return [key, caption(f"{overall} · lift: the rate over that of all rows")]


def _chosen_colours(nodes: TreeView, colors: Any) -> dict[int, str]:
    """A classifier's `colors`, by the position of the class."""
    if colors is None:
        return {}
    if isinstance(colors, Mapping):
        return {
            named_class(nodes.model, "colors", label, nodes.labels): hex_colour(colour)
            for label, colour in colors.items()
        }
    return dict(enumerate(_listed_colours(colors, nodes.model.target.width, "one for each class")))


def _listed_colours(colors: Any, count: int, meaning: str) -> list[str]:
    given = [] if isinstance(colors, str | Mapping) else as_names("colors", colors)
    if len(given) != count:
        raise ValueError(f"colors must list {count} colours, {meaning}, not {colors!r}.")
    return list(map(hex_colour, given))


class ValueGauge(Gauge):
    """A node's value and spread, on a scale that all nodes share."""

    def __init__(self, figures: Summaries, colors: Any) -> None:
        super().__init__(figures)
        ends = (LOW, HIGH) if colors is None else colors
        low, high = _listed_colours(ends, 2, "for low values and for high ones")
        self.ends = low, high
        values = np.vstack([figures.values, figures.overall])
        spreads = np.zeros(len(figures.ids)) if figures.spreads is None else figures.spreads
        self.spreads = np.nan_to_num(spreads, posinf=0)
        self.least, self.greatest = values.min(axis=0), values.max(axis=0)
        reach = np.append(self.spreads, 0)[:, None]
        lows, highs = (values - reach).min(axis=0), (values + reach).max(axis=0)
        lows = np.where(self.least >= 0, lows.clip(0), lows)
        self.scales = list(map(round_ends, lows.tolist(), highs.tolist()))

    def colour(self, place: int) -> str:
        return (
            self._colour(self.figures.values.item(place, 0), 0) if self.n_outputs == 1 else MIDDLE
        )

    def _colour(self, value: float, output: int) -> str:
        middle = self.figures.overall.item(output)
        return value_colour(
            value, self.least.item(output), middle, self.greatest.item(output), self.ends
        )

    def _bar(self, place: int, output: int, x: float, y: float, width: float) -> list[Shape]:
        value, spread = self.figures.values.item(place, output), self.spreads.item(place)
        return self._scale(value, spread, output, x, y, width)

    def _scale(
        self, value: float, spread: float, output: int, x: float, y: float, width: float
    ) -> list[Shape]:
        low, high = self.scales[output]
        first, centre, last, overall = (
            x + width * min(max((number - low) / (high - low), 0), 1)
            for number in (value - spread, value, value + spread, self.figures.overall.item(output))
        )
        colour = self._colour(value, output)
        return [
            Rectangle(x, y + 2, width, 2, mix(TRACK, INK, 0.1)),
            Rectangle(first, y, last - first, _BAR, mix(colour, PAPER, 0.35), _BAR / 2),
            Rectangle(overall - 0.5, y - 1.5, 1, _BAR + 3, MUTED),
            disc(centre, y + _BAR / 2, 3.5, mix(colour, INK, 0.45), PAPER),
        ]

    def legend(self) -> list[Block]:
        value, spread = self.figures.measures
        meaning = f"dot: {value}" + f" · bar: ± {spread}" * (self.figures.spreads is not None)
        keys = [self._scale_key(output) for output in range(self.n_outputs)]
        return [*keys, caption(f"{meaning} · tick: all rows")]

    def _scale_key(self, output: int) -> Block:
        low, high = map(round_number, self.scales[output])
        if self.n_outputs > 1:
            names = output_names(self.figures.model)[: self.n_outputs]
            low = f"{shortened(names, 200, SMALL)[names[output]]}: {low}"
        start, length = text_width(low, SMALL) + 6, 110
        value, spread = self.figures.values.item(0, output), self.spreads.item(0)
        shapes = [
            Text(start - 6, 11.5, low, anchor="end"),
            *self._scale(value, spread, output, start, 4.5, length),
            Text(start + length + 6, 11.5, high),
        ]
        return Block(start + length + 6 + text_width(high, SMALL), LINE, shapes, "legend")


def round_ends(low: float, high: float) -> tuple[float, float]:
    """A range with round ends that holds the given one."""
    span = max((high - low) or abs(high) or 1.0, 1e-320)  # A step of any less would be zero.
    step = 10.0 ** math.floor(math.log10(span / 3))
    first, last = math.floor(low / step) * step, math.ceil(high / step) * step
    return (first, last) if first < last else (low - span, high + span)


def gauge_for(figures: Summaries, colors: Any = None) -> Gauge:
    """`colors` is the argument of `draw`."""
    if figures.model.target.classes is None:
        return ValueGauge(figures, colors)
    return ClassGauge(figures, colors) if figures.positive is None else RateGauge(figures, colors)
