"""The trees of a report, as data for its script. All wording and merging is done here."""

import math
from dataclasses import replace
from typing import Any

from hornbeam._model.conditions import Condition
from hornbeam._model.spelling import percent, printable
from hornbeam._views.picture.cards import with_short_categories
from hornbeam._views.picture.folding import PictureLimits, Shown, fold
from hornbeam._views.picture.gauges import MOST_OUTPUTS, Gauge, RateGauge, gauge_for
from hornbeam._views.picture.measure import shortened
from hornbeam._views.picture.shapes import Placed, Rectangle, Scene, Shape
from hornbeam._views.picture.svg import svg_of
from hornbeam._views.rules import rule_notes
from hornbeam._views.summaries import Summaries
from hornbeam._views.tree_view import TreeView
from hornbeam._views.wording import MOST_NAMED, TreeWording, brief_wording

_BAR_WIDTH = 120
_NAME_ROOM = 400
"""About two lines of a card."""
_CATEGORY_ROOM = 240
_FIRST_VIEW = PictureLimits(ends=10, depth=3, branches=10**9)
_MOST_ON_PAPER = 200
_WHOLE_LISTS = (
    f"Choose its node to see it whole. On paper, the rules name up to {_MOST_ON_PAPER} categories."
)


def tree_data(nodes: TreeView, most_ends: int) -> dict[str, Any]:
    """A tree of more leaves than `most_ends` loses its least important parts."""
    shown = fold(nodes, 0, PictureLimits(most_ends, len(nodes), len(nodes)))
    steps = [item.step for item in shown]
    figures = Summaries(nodes, [step.node for step in steps])
    gauge = gauge_for(figures)
    records = [_record(gauge, place, item) for place, item in enumerate(shown)]
    short = shortened({each["name"] for each in records if "name" in each}, _NAME_ROOM, 13, True)
    for record in records:
        if (name := record.get("name")) and short[name] != name:
            record["short"] = short[name]
    wording = brief_wording(nodes, figures.ids, at_most="≤", blank="blank")
    tests = [step.edge_condition for step in steps[1:]]
    rules = [step.rule[test.column] for step, test in zip(steps[1:], tests, strict=True)]
    on_edges = with_short_categories(wording, tests, _CATEGORY_ROOM, 12)
    for record, own, merged in zip(records[1:], tests, rules, strict=True):
        record |= _edge(own, merged, wording, on_edges)

    notes = ["The figures in the tree and its rules are those of the training rows."]
    notes += wording.mark_note(tests) + rule_notes(figures) + wording.rounding_note(tests)
    notes += wording.cut_note(rules, _WHOLE_LISTS)
    if left_out := sum(item.folded_leaves for item in shown):
        notes.append(
            f"To keep this file small, the least important parts, with {left_out:,} of the "
            f"{nodes.tree.n_leaves:,} leaves, do not unfold. export_rules lists every leaf."
        )
    return {
        "nodes": records,
        "size": len(nodes),
        "hasRates": nodes.positive is not None,
        "open": [item.step.node for item in fold(nodes, 0, _FIRST_VIEW) if item.children],
        "bar": [_BAR_WIDTH, gauge.height],
        "legend": [
            svg_of(Scene(key.width, key.height, [], [Placed(0, 0, key)])) for key in gauge.legend()
        ],
        "notes": notes,
    }


def _record(gauge: Gauge, place: int, item: Shown) -> dict[str, Any]:
    figures, step = gauge.figures, item.step
    nodes, model, summary = figures.nodes, figures.model, figures.words[place]
    size, lift = figures.sizes.item(place), figures.lifts.item(place, 0)
    record = {
        "id": step.node,
        "outcome": ", ".join(summary.predictions[:MOST_OUTPUTS]),
        "basis": summary.basis,
        "rows": size,
        "share": percent(figures.shares.item(place)),
        "colour": gauge.colour(place),
        "fill": gauge.fill(place, is_end=True),
        "bar": [_compact(shape) for shape in gauge.bars(place, 0, 0, _BAR_WIDTH)],
    }
    if model.target.n_outputs == 1:
        is_regression = model.target.classes is None
        score = (figures.values if is_regression else figures.confidences).item(place, 0)
        score = gauge.rates.item(place) if isinstance(gauge, RateGauge) else score
        record |= {"score": score, "lift": round(lift, 4) if math.isfinite(lift) else None}
    if summary.answer:
        record["decision"] = summary.answer
    if not nodes.is_leaf(step.node):
        node = nodes[step.node]
        record |= {"column": node.column, "name": printable(node.column_name)}
        record |= {"children": item.children} if item.children else {"cut": item.folded_leaves}
    return record


def _edge(
    own: Condition, merged: Condition, wording: TreeWording, on_edges: TreeWording
) -> dict[str, Any]:
    """The way into a node: its label, its own test, and that merged with the tests above it."""
    label = on_edges.label(own) + " *" * wording.needs_mark(own)
    edge: dict[str, Any] = {"answer": label, "test": wording.marked(merged)}
    if own is not merged and (branch := wording.marked(own)) != edge["test"]:
        edge["branch"] = branch
    if merged.type.kind == "category":
        # The search finds them all, whatever the label leaves out.
        known = merged.type.categories
        values = merged.categories if merged.type.ordered else [known[at] for at in merged.codes]
        edge["categories"] = list(map(printable, values or ()))
        if len(edge["categories"]) > MOST_NAMED + 1:
            edge["isCut"] = True
        if wording.cuts(merged):
            edge["onPaper"] = replace(wording, most_named=_MOST_ON_PAPER).marked(merged)
    return edge


def _compact(shape: Shape) -> list[Any]:
    assert isinstance(shape, Rectangle)
    return [*(round(length, 1) for length in shape[:4]), shape.fill, shape.radius]
