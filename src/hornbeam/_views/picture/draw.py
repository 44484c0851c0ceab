"""A picture of a tree that a person can read at a glance."""

import os
from base64 import b64encode
from collections.abc import Iterable
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from hornbeam._atomic import atomic_write
from hornbeam._extras import import_extra
from hornbeam._model.nodes import Node
from hornbeam._model.spelling import printable
from hornbeam._model.tree import LEAF
from hornbeam._views.arguments import check_count
from hornbeam._views.picture.cards import Cards
from hornbeam._views.picture.folding import PictureLimits, fold
from hornbeam._views.picture.page import compose
from hornbeam._views.picture.shapes import Scene
from hornbeam._views.picture.svg import svg_of
from hornbeam._views.routes import node_id, read_row, route_of
from hornbeam._views.summaries import kind_of, title_of
from hornbeam._views.tree_view import view_of

_ONE_PAGE = PictureLimits(ends=32, depth=8, branches=12, free_depth=6)
_SMALL_TREE = PictureLimits(ends=32, depth=10, branches=32)
_MOST_ENDS = 1024
_LONGEST_PATH = 2000
_NOTEBOOK_WIDTH = 900


class Picture:
    """A drawn tree. A notebook shows it, `svg` is its text and `save` writes it to a file."""

    def __init__(self, scene: Scene, description: str) -> None:
        self._scene = scene
        self._description = description

    @cached_property
    def svg(self) -> str:
        return svg_of(self._scene, self._description)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .svg, .png or .pdf file. The last two need matplotlib."""
        format = Path(path).suffix.lower().removeprefix(".")
        if format not in ("svg", "png", "pdf"):
            raise ValueError(f"A picture's file must end in .svg, .png or .pdf, not {str(path)!r}.")
        with atomic_write(path) as file:
            if format == "svg":
                file.write(self.svg.encode())
                return
            import_extra("matplotlib", "plot", f"Saving a {format.upper()}")
            from hornbeam._views.picture.painter import paint

            paint(self._scene, file, format)

    def __repr__(self) -> str:
        return f"<Picture: {self._description}. Call save('tree.svg') to see it.>"

    def _repr_svg_(self) -> str:
        return self.svg

    def _repr_html_(self) -> str | None:
        # A notebook would shrink a wide SVG until its text could not be read. This one scrolls.
        if self._scene.width <= _NOTEBOOK_WIDTH:
            return None
        source = "data:image/svg+xml;base64," + b64encode(self.svg.encode()).decode()
        image = f'<img src="{source}" alt="{escape(self._description)}" style="max-width:none">'
        return f'<div style="overflow-x:auto">{image}</div>'


def draw(
    model: Any,
    *,
    root: int | Node = 0,
    max_depth: int | None = None,
    highlight: Any = None,
    positive: Any = None,
    feature_names: Iterable[str] | None = None,
    class_names: Iterable[Any] | None = None,
    title: str | None = None,
    colors: Any = None,
) -> Picture:
    """Draw a fitted tree. A large one runs from left to right, with its lesser parts folded.

    Parameters
    ----------
    model : a fitted CART, ID3 or C4.5 tree
    root : int, default=0
        The id of the node to start from. Use it to look inside a fold.
    max_depth : int, optional
        Show every node down to this many levels below `root`, up to 1,024 leaves and folds.
        By default the picture shows what matters most and fits a page.
    highlight : a row, optional
        Unfold and mark the path of this row, given in any form that `explain` takes. Of a very
        long path, the first 2,000 nodes unfold.
    positive : a class, optional
        Show this class's true count, rate and lift at every node, and shade by the rate. Of two
        classes, the default is one that is under a fifth of the rows, or that weighs more.
        "none" shows the predicted class instead.
    feature_names : list of str, optional
        One name for each column, to show in place of the fitted names.
    class_names : list, optional
        One name for each class, in the order of `classes_`.
    title : str, optional
        The heading. An empty one is left out.
    colors : list or dict, optional
        One colour for each class, or a dict of some classes to their colours. For regression,
        two: for low values and for high ones. Forms other than "#rrggbb" need matplotlib.

    Returns
    -------
    Picture
        It shows itself in a notebook. Its `svg` is the text; `save(path)` writes SVG, PNG or PDF.
    """
    nodes = view_of(model, "draw", positive, feature_names, class_names)
    root = node_id(nodes, "root", root)
    check_count("max_depth", max_depth)
    row = None if highlight is None else read_row(model, highlight, nodes.names)
    route = {} if row is None else route_of(nodes.model, row)

    below = range(root, nodes.tree.end[root])
    is_small = np.count_nonzero(nodes.tree.column[root : below.stop] == LEAF) <= _SMALL_TREE.ends
    limits = _SMALL_TREE if is_small else _ONE_PAGE
    if max_depth is not None:
        limits = PictureLimits(_MOST_ENDS, max_depth, _MOST_ENDS)
    path = sorted((nodes[node].depth - nodes[root].depth, node) for node in route if node in below)
    del path[_LONGEST_PATH:]
    unfolded = {node for depth, node in path if max_depth is None or depth < max_depth}
    cards = Cards(nodes, fold(nodes, root, limits, unfolded), route, colors)

    remark = None
    if row is not None:
        which = "marked row" if root in route else "row, which does not pass through this part"
        remark = f"Prediction for the {which}: {cards.figures.row_prediction(row)[1]}"
    title = title_of(nodes.model) if title is None else printable(title)
    description = " · ".join(filter(None, [kind_of(nodes.model), title]))
    return Picture(compose(cards, title, remark), description)
