"""Measures each leaf of a tree on given rows, beside its figures from training."""

from collections.abc import Iterable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._metrics import Floats
from hornbeam._model.counts import divides_rows
from hornbeam._model.criteria import CRITERIA
from hornbeam._model.spelling import counted
from hornbeam._numerics.units import unit_of
from hornbeam._views.given_rows import GivenRows
from hornbeam._views.rates import ROOT, shares_of
from hornbeam._views.segments.groups import RowGroups
from hornbeam._views.segments.result import Overall, Segments
from hornbeam._views.segments.statistics import (
    auc_and_ks,
    stability_index,
    student_margin,
    wilson_interval,
)
from hornbeam._views.tree_view import TreeView, view_of

_WEIGHT_NOTE = "{} are counted one by one. The other figures are by weight."
_ROWS_NOTE = "The training figures count each row once: the tree cannot tell its sample weights."


class _Figures(NamedTuple):
    """What differs between rates and means. Each array has an item for each group."""

    found: dict[str, NDArray[Any]]
    totals: Floats | None
    """The weight of the events, or the sum of a target that is never negative."""
    train_sizes: NDArray[Any]
    trained: dict[str, Floats]
    rank: Floats
    overall: float
    notes: list[str]
    auc: float | None = None
    ks: float | None = None


def segments(
    model: Any,
    X: Any,
    y: Any,
    *,
    positive: Any = None,
    sample_weight: Any = None,
    level: float = 0.95,
    feature_names: Iterable[str] | None = None,
    class_names: Iterable[Any] | None = None,
) -> Segments:
    """Measure each leaf of a tree on rows whose targets are known, best ones that it never saw.

    Parameters
    ----------
    model : a fitted CART, ID3 or C4.5 tree with one output
    X, y : the rows, and their true targets
    positive : a class, optional
        The class whose rate is measured. More than two classes need it. Of two, the default is
        the one that `draw` shows; or else 1 or True; or else the rarer one.
    sample_weight : array, optional
        How much each row stands for. With it, the training figures are by sample weight too.
    level : float, default=0.95
        The confidence level of the intervals.
    feature_names, class_names : as for `draw`

    Returns
    -------
    Segments
        A row for each leaf, from the highest training rate or mean. It prints, and has
        `to_frame()`, `plot()`, `auc`, `ks` and `psi`.
    """
    view = view_of(model, "segments", positive, feature_names, class_names)
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
    fitted = view.model.target
    if fitted.n_outputs > 1:
        raise ValueError(f"segments measures one output, and this tree has {fitted.n_outputs}.")
    if y is None:
        name = f", {fitted.names[0]!r}" if fitted.names else ""
        raise ValueError(f"segments needs each row's true target{name}, but y is None.")
    return measure_segments(view, GivenRows(model, X, y, sample_weight), level)


def measure_segments(view: TreeView, given: GivenRows, level: float = 0.95) -> Segments:
    groups, by_weight = RowGroups(given), given.weights is not None
    if view.labels:
        view.positive = _class_to_measure(view)
        figures = _rates(view, groups, given, level)
    else:
        figures = _means(view, groups, given.y[:, 0], level, by_weight)
    weight_note = _WEIGHT_NOTE.format("Rows and events" if view.labels else "Rows")
    return _assembled(view, groups, figures, level, [weight_note] * by_weight)


def _class_to_measure(view: TreeView) -> int:
    if view.positive is not None:
        return view.positive
    assert view.model.target.classes is not None
    labels = view.model.target.classes[0].tolist()
    if len(labels) > 2:
        raise ValueError(
            f"The model has {len(labels):,} classes. Name the one to measure with positive, such "
            f"as {labels[0]!r} or {labels[-1]!r}."
        )
    if labels[-1] == 1:
        return len(labels) - 1
    totals = view.totals.of(ROOT) if view.totals else None
    return int((view[0].value if totals is None else totals).argmin())


def _new_classes_note(given: GivenRows) -> list[str]:
    """Among many classes, a few that the model does not know are no mistake."""
    [truth], n_fitted = given.truths, given.model.target.width
    if not (new := truth.classes[n_fitted:]):
        return []
    if n_fitted == 2 or len(new) == given.target.width:
        raise ValueError(
            f"y holds {new[0]!r}, which is not a class of the model. Its classes are "
            f"{', '.join(map(repr, truth.classes[: min(n_fitted, 10)]))}{', …' * (n_fitted > 10)}."
        )
    rows = counted(int((truth.values >= n_fitted).sum()), "row")
    return [f"Classes that training never saw, such as {new[0]!r}, are in {rows}."]


@np.errstate(invalid="ignore", divide="ignore")
def _rates(view: TreeView, groups: RowGroups, given: GivenRows, level: float) -> _Figures:
    is_event = given.truths[0].values == view.positive
    events, others = groups.total(is_event), groups.total(~is_event)
    rates, overall = events / (events + others), events.sum() / groups.weight.sum()
    low, high = wilson_interval(rates, groups.effective_rows, level)
    found = {"events": groups.count(is_event), "rate": rates, "low": low, "high": high}
    found["lift"] = rates / overall

    scores = view.tree.values(groups.ids)[:, view.positive]
    if groups.rows.dtype.kind == "f":  # A divided row has a score of its own.
        own = given.predictor.values(given.table)[:, view.positive]
        auc, ks = auc_and_ks(own, groups.weights * is_event, groups.weights * ~is_event)
    else:
        auc, ks = auc_and_ks(scores, events, others)

    totals, notes = _training_totals(view, groups.ids, given.weights is not None)
    notes += _new_classes_note(given)
    if totals is None:
        trained = np.full(len(rates), np.nan)
        sizes = trained if divides_rows(view.tree) else view.sizes[groups.ids]
    else:
        sizes, trained = totals.sum(axis=1), shares_of(totals)[:, view.positive]
    rank = np.where(np.isnan(trained), scores, trained)
    return _Figures(found, events, sizes, {"train_rate": trained}, rank, overall, notes, auc, ks)


def _training_totals(
    view: TreeView, ids: NDArray[np.intp], by_weight: bool
) -> tuple[Floats | None, list[str]]:
    """Weights for weighted rows and counts for plain ones, as far as the tree knows them."""
    assert view.totals is not None
    counts, weights = view.counts(ids), view.totals.weights(ids)
    if by_weight and weights is not None:
        # Equal rates must stay equal, which counts ensure.
        is_plain = counts is not None and np.allclose(weights, counts, rtol=1e-9, atol=0)
        return counts if is_plain else weights, []
    if counts is not None:
        return counts, [_ROWS_NOTE] * by_weight
    if weights is not None:
        return weights, ["The training figures follow any sample weights of training."]
    return None, ["The training rates are unknown: the tree has only shares by weight."]


@np.errstate(invalid="ignore", divide="ignore")
def _means(view: TreeView, groups: RowGroups, y: Floats, level: float, by_weight: bool) -> _Figures:
    unit = unit_of(y)
    y = y / unit
    totals = groups.total(y)
    means, overall = totals / groups.weight, totals.sum() / groups.weight.sum()
    margins = student_margin(groups.variance(y, means), groups.effective_rows, level)
    has_one_sign = overall != 0 and not (means * np.sign(overall) < 0).any()
    found = {
        "mean": means * unit,
        "low": (means - margins) * unit,
        "high": (means + margins) * unit,
    }
    found["lift"] = means / (overall if has_one_sign else np.nan)

    values, is_moved = view.tree.values(groups.ids)[:, 0], view.are_constrained(groups.ids)
    trained = {"train_mean": np.where(is_moved, np.nan, values)}
    if CRITERIA[view.model.criterion].uses_medians:
        trained = {
            "train_mean": np.full(len(values), np.nan),
            "train_median": trained["train_mean"],
        }
    notes = [
        "A leaf that a monotonic constraint moved has no training value."
    ] * is_moved.any().item()
    sizes = (view.tree.weight if by_weight else view.sizes)[groups.ids]
    gains = totals if y.min() >= 0 else None
    return _Figures(found, gains, sizes, trained, values, overall * unit, notes)


@np.errstate(invalid="ignore")
def _assembled(
    view: TreeView, groups: RowGroups, figures: _Figures, level: float, notes: list[str]
) -> Segments:
    order = np.argsort(-figures.rank, kind="stable")
    shares = shares_of(groups.weight)
    train_shares = shares_of(figures.train_sizes * view.tree.is_leaf[groups.ids])
    columns = {"node": groups.ids, "rows": groups.rows, "share": shares, **figures.found}
    columns = {name: cells[order] for name, cells in columns.items()}
    gains = None
    if figures.totals is not None:
        gains = figures.totals[order].cumsum()
        gains /= gains[-1]
        columns |= {"cumulative_events": gains} if "events" in columns else {}
    trained = {"train_share": train_shares, **figures.trained}
    columns |= {name: cells[order] for name, cells in trained.items()}
    psi = stability_index(shares, groups.rows.sum(), train_shares, view.sizes[0])
    overall = Overall(float(figures.overall), float(level), figures.auc, figures.ks, psi)
    return Segments(view, columns, gains, overall, notes + figures.notes)
