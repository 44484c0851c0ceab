"""What every matplotlib chart shares: colours, sizes, and users' text on its axes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hornbeam._views.picture.measure import shortened

GREY, INK = "#6b7480", "#1c2127"
TITLE_WIDTH = 68
MOST_MARKERS = 40


def keep_text_as_typed(ax: Any, has_named_ticks: Sequence[bool] = (False, False)) -> None:
    """Names may hold dollar signs, or characters that the default font lacks."""
    from matplotlib.text import Text

    from hornbeam._views.picture.fonts import font_families

    titles = [child for child in ax.get_children() if isinstance(child, Text)]
    texts = [*titles, ax.xaxis.label, ax.yaxis.label]
    texts += legend.get_texts() if (legend := ax.get_legend()) else []
    for axis, is_named in zip((ax.xaxis, ax.yaxis), has_named_ticks, strict=True):
        texts += axis.get_ticklabels() if is_named else []
    families = font_families("".join(text.get_text() for text in texts))
    for text in texts:
        text.set(parse_math=False, fontfamily=families)


def cut_short(texts: Sequence[str], ems: float) -> list[str]:
    short = shortened(texts, ems, 1)
    return [short[text] for text in texts]


def add_legend(ax: Any, handles: Sequence[Any], texts: Sequence[str], **style: Any) -> None:
    legend = ax.legend(handles, [" "] * len(texts), frameon=False, **style)
    # Set afterwards, since a legend would leave out a label that begins with an underscore.
    for shown, text in zip(legend.get_texts(), texts, strict=True):
        shown.set_text(text)


def name_ticks(axis: Any, ticks: Any, texts: Sequence[str], room: int) -> None:
    """Labels that need more than `room` letters side by side are slanted."""
    is_crowded = axis.axis_name == "x" and len(texts) * max(map(len, texts)) > room
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    axis.set_ticks(ticks, texts, **slant)


def spell_out_numbers(axis: Any) -> None:
    """Ticks such as 2,500,000, with no offset or factor in a corner, and few enough to fit."""
    from matplotlib.ticker import MaxNLocator

    if 1e4 <= (largest := abs(np.array(axis.get_view_interval())).max()) < 1e13:
        axis.set_major_formatter("{x:z,.15g}")
        if axis.axis_name == "x":
            # matplotlib's count of ticks is for labels of about four digits.
            bins = max(2, 4 * axis.get_tick_space() // (len(f"{largest:,.0f}") + 2))
            axis.set_major_locator(MaxNLocator(bins, steps=[1, 2, 2.5, 5, 10]))
