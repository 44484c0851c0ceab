"""The table that `segments` returns."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._extras import import_extra
from hornbeam._metrics import Floats
from hornbeam._model.conditions import Condition, Wording
from hornbeam._model.spelling import (
    amount,
    counted,
    decimals_for,
    percent,
    printable,
    quantities,
    rate_text,
)
from hornbeam._views.listing import Format, Listing, frame_of
from hornbeam._views.tree_view import TreeView, output_names
from hornbeam._views.wording import (
    TreeWording,
    brief_wording,
    distinct_conditions,
    rule_texts,
    rules_of,
)

TRAINING_NOTE = (
    "The tree was made to fit these rows, so its leaves will differ less on new ones. "
    "Measure it on rows that it has not seen before you rely on these figures."
)
_LEAST_SIGNS = 6
_HEADINGS = {"cumulative_events": "gain"}


class Overall(NamedTuple):
    """The figures of all the rows together."""

    value: float
    """Their rate or mean."""
    level: float
    auc: float | None
    ks: float | None
    psi: float


class Segments(Listing):
    """A tree's leaves, measured on given rows. Print it, or call `to_frame` or `plot`.

    Attributes
    ----------
    auc, ks : float
        How well the predicted shares rank the rows: the area under the ROC curve, and the
        Kolmogorov-Smirnov distance. NaN if no row is an event, or all are. None for regression.
    psi : float
        The population stability index: how far the leaves' shares have moved since training.
    positive
        The class that was measured, or None for regression.
    """

    def __init__(
        self,
        view: TreeView,
        figures: dict[str, NDArray[Any]],
        gains: Floats | None,
        overall: Overall,
        notes: list[str],
    ) -> None:
        self._view, self._figures, self._gains, self._overall = view, figures, gains, overall
        self.auc, self.ks, self.psi = overall.auc, overall.ks, overall.psi
        self._known_rules: list[tuple[Condition, ...]] = []
        self.positive = None
        self._subject = f"Mean of {output_names(view.model)[0]}"
        if view.positive is not None:
            [self.positive] = view.labelled(np.array([[view.positive]]))
            self._subject = f"Rate of {view.titles[0][view.positive]}"
        notes = [TRAINING_NOTE] * self._repeat_training + notes
        super().__init__(figures, self._cell_formats(), self._headline(), self._key() + notes)

    def to_frame(self, backend: Any = "pandas") -> Any:
        """The exact figures and rules, as a "pandas", "polars" or "pyarrow" table."""
        rules = self._rule_texts(len(self), Wording().sentence)
        return frame_of({"node": self._figures["node"], "rule": rules, **self._figures}, backend)

    def plot(self, axes: Any = None) -> Any:
        """Draw the cumulative gains, and each leaf's rate or mean. Returns matplotlib's axes.

        `axes` is a pair to draw on; by default there is a new figure. A target with negative
        values has no gains.
        """
        import_extra("matplotlib", "plot", "Plotting segments")
        from hornbeam._views.segments.chart import draw_segments

        return draw_segments(self._figures, self._gains, self._overall, self._subject, axes)

    @property
    def _repeat_training(self) -> bool:
        """Whether every leaf has the rows and the figure of training, as luck would not give."""
        figures, name = self._figures, "mean" if self.positive is None else "rate"
        trained = figures[f"train_{name}"]
        is_same = np.isclose(figures[name], trained, rtol=1e-9, atol=0) | np.isnan(trained)
        is_filled = np.allclose(figures["rows"], self._view.sizes[figures["node"]], 1e-9)
        # A pure leaf has the same rate in any rows, so it is less of a sign.
        n_signs = len(trained) + np.sum(~np.isnan(trained) & ~np.isin(trained, [0, 1]))
        return bool(n_signs >= _LEAST_SIGNS and is_filled and is_same.all())

    @cached_property
    def _wording(self) -> TreeWording:
        return brief_wording(self._view)

    def _rules(self, n_rows: int) -> list[tuple[Condition, ...]]:
        if len(self._known_rules) < min(n_rows, len(self)):
            self._known_rules = rules_of(self._view, self._figures["node"][:n_rows])
        return self._known_rules[:n_rows]

    def _rule_texts(self, n_rows: int, words: Callable[[Condition], str]) -> list[str]:
        view, rules = self._view, self._rules(n_rows)
        texts = rule_texts(rules, words)
        for place, node in enumerate(self._figures["node"][:n_rows].tolist()):
            if not view.is_leaf(node):
                stop = f"{printable(view[node].column_name)} has no branch"
                texts[place] = f"{texts[place]} and {stop}" if rules[place] else stop
        return texts

    def _texts(self, n_rows: int) -> dict[str, list[str]]:
        texts = super()._texts(n_rows)
        texts["rule"] = self._rule_texts(n_rows, self._wording.marked)
        return {_HEADINGS.get(name, name): cells for name, cells in texts.items()}

    def _aligned(self, texts: dict[str, list[str]]) -> list[str]:
        # Beside the figures, long rules would wrap in a terminal and break up the table.
        rules = {"node": texts["node"], "rule": texts.pop("rule")}
        return [*super()._aligned(texts), "", *super()._aligned(rules), ""]

    def _last_lines(self, n_rows: int) -> list[str]:
        tests, wording = distinct_conditions(self._rules(n_rows)).values(), self._wording
        notes = wording.mark_note(tests) + wording.cut_note(tests) + wording.rounding_note(tests)
        return super()._last_lines(n_rows) + notes

    def _holds_numbers(self, name: str) -> bool:
        return name != "rule"

    @cached_property
    def _spell(self) -> Format:
        """A rate or a mean."""
        if self.positive is not None:
            return rate_text
        means = np.append(self._figures["mean"], self._overall.value)
        decimals = decimals_for(np.nanmax(means) - np.nanmin(means) or abs(self._overall.value))
        return lambda mean: quantities(np.array([mean]), decimals)[0]

    def _cell_formats(self) -> dict[str, Format]:
        formats: dict[str, Format] = {"node": str, "lift": "{:.2f}".format}
        formats |= dict.fromkeys(["rows", "events"], amount)
        formats |= dict.fromkeys(["share", "cumulative_events", "train_share"], percent)
        known = [name for name, cells in self._figures.items() if not np.isnan(cells).all()]
        return {name: formats.get(name, self._spell) for name in known}

    def _headline(self) -> str:
        rows = counted(round(self._figures["rows"].sum()), "row")
        scores = {"AUC": self.auc, "KS": self.ks, "PSI": self.psi}
        return " · ".join(
            [
                f"{self._subject} in {rows}: {self._spell(self._overall.value)}",
                *(
                    f"{name} {score:.3f}"
                    for name, score in scores.items()
                    if score is not None and not np.isnan(score)
                ),
            ]
        )

    def _key(self) -> list[str]:
        key = f"low, high: the {100 * self._overall.level:g}% interval."
        gain = " gain: the share of all events in this leaf and those above it."
        return [key + gain * ("cumulative_events" in self._figures)]
