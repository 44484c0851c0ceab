"""Puts the report together from its template, style, script and sections."""

import json
from base64 import b64encode
from collections.abc import Iterable, Iterator
from dataclasses import replace
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from hornbeam._model.model import Model, model_of
from hornbeam._model.nodes import nodes_of
from hornbeam._model.spelling import amount, counted, printable
from hornbeam._views.arguments import OutFile, as_names, deliver
from hornbeam._views.evaluation import evaluate_rows
from hornbeam._views.given_rows import GivenRows
from hornbeam._views.importances import importances_on, known_importances
from hornbeam._views.picture.draw import draw
from hornbeam._views.report.charts import pruning_curve
from hornbeam._views.report.columns import column_section
from hornbeam._views.report.dependence import dependence_section
from hornbeam._views.report.findings import Findings
from hornbeam._views.report.markup import html_of, note, tag
from hornbeam._views.report.scores import remark_section, score_sections
from hornbeam._views.report.segments import has_segments, segment_section
from hornbeam._views.report.trees import tree_data
from hornbeam._views.segments.measure import measure_segments
from hornbeam._views.summaries import kind_of, title_of
from hornbeam._views.tree_view import TreeView

_MOST_TREES = 100
_MOST_ENDS = 5_000
"""Leaves and folds in the whole page, which keeps it to a few megabytes."""
_MOST_PICTURED = 11
"""The leaves of a tree that paper may show as a picture. `draw` folds none of so few."""


class Page(str):
    """The text of a report. A notebook shows it as a page."""

    def _repr_html_(self) -> str:
        # The frame keeps the page's style and script apart from the notebook's.
        return (
            f'<iframe srcdoc="{escape(self)}" sandbox="allow-scripts" title="Report" '
            'style="width:100%;height:800px;border:1px solid #e4e8ec"></iframe>'
        )

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        printer.text(f"<A web page of {counted(len(self), 'character')}>")


def export_html(
    model: Any,
    out_file: OutFile = None,
    *,
    X: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    positive: Any = None,
    feature_names: Iterable[str] | None = None,
    class_names: Iterable[Any] | None = None,
    title: str | None = None,
) -> str | None:
    """Write a fitted tree or forest as one web page, which loads nothing and holds no rows.

    Parameters
    ----------
    model : a fitted tree or forest
    out_file : path or UTF-8 text file, optional
        Where to write. Without it the page's text is returned, which a notebook shows as a page.
    X, y, sample_weight : optional
        Rows and their true targets, best held out from training. They add the score beside a
        baseline's, with a confusion matrix or a histogram of residuals, and a tree's segments.
        They also rank the columns, and give a forest's partial dependence.
    positive : label, optional
        The class of interest, whose rate every node shows, as in `draw`.
    feature_names, class_names : list, optional
        Names to show in place of the fitted ones.
    title : str, optional
        The heading. By default it names the target.
    """
    model_of(model)
    if (X is None) != (y is None) or (X is None and sample_weight is not None):
        raise ValueError("Give both X and y to score the model, or neither.")
    # Names are read several times, and may have come as iterators.
    named = {"feature_names": feature_names, "class_names": class_names}
    choices: dict[str, Any] = {"positive": positive}
    choices |= {key: as_names(key, names) for key, names in named.items() if names is not None}
    findings = Findings()
    if X is not None:
        given = GivenRows(model, X, y, sample_weight)
        scores = evaluate_rows(given)
        findings = Findings(scores, importances=importances_on(given), rows=given)
        if has_segments(model, scores[0], positive, choices.get("class_names")):
            measured = measure_segments(TreeView(model, **choices), given)
            findings = replace(findings, segments=measured, segment_rows=scores[0].rows)
    return deliver(Page(report_page(model, findings, title, **choices)), out_file)


def report_page(model: Any, findings: Findings, title: str | None = None, **choices: Any) -> str:
    """`choices` are the keywords of `TreeView`."""
    fitted = model_of(model)
    n_trees = min(len(fitted.trees), _MOST_TREES)
    views = [TreeView(model, tree_index=index, **choices) for index in range(n_trees)]
    for view in views:  # A tree's own sample must not choose another class of interest.
        view.positive = views[0].positive
    before = list(score_sections(views[0], findings))
    after = list(_pruning_section(model))
    if findings.segments is not None:
        after.insert(0, segment_section(findings.segments, findings.segment_rows))
    # Importances say more about a forest than any one of its trees does.
    importances = findings.importances or known_importances(model)
    (before if fitted.is_forest else after).append(column_section(views[0], importances))
    if fitted.is_forest and findings.rows is not None:
        before += dependence_section(findings.rows, views[0], importances)
    if findings.notes:
        after.append(remark_section("Notes", findings.notes))
    trees = [tree_data(view, _MOST_ENDS // n_trees) for view in views]
    data = {"trees": trees, "total": len(fitted.trees), "classifies": bool(fitted.target.classes)}
    if not fitted.is_forest and fitted.trees[0].n_leaves <= _MOST_PICTURED:
        data["picture"] = draw(model, title="", **choices).svg
    script = "".join(_asset(f"{name}.js") for name in ("frame", "tree", "report", "print"))
    return Template(_asset("template.html")).substitute(
        title=escape(printable(title) if title else title_of(fitted)),
        summary=html_of(_summary(model, fitted)),
        before_tree=html_of(before),
        after_tree=html_of(after),
        style=_asset("style.css"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        # Without "<", no name can end the element that holds it.
        data=json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"),
    )


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _summary(estimator: Any, model: Model) -> Iterator[Element]:
    leaves, depths = np.array([(tree.n_leaves, tree.depth) for tree in model.trees]).T
    if model.is_forest:
        facts = {"trees": len(leaves), "leaves, on average": round(leaves.mean())}
    else:
        facts = {"training rows": nodes_of(model).sizes.item(0)}
        facts["leaf" if leaves[0] == 1 else "leaves"] = leaves.item(0)
    facts |= {"greatest depth": depths.max().item(), "columns": model.schema.n_columns}
    texts = {name: amount(count) for name, count in facts.items()}
    # A score from scikit-learn or from 0.1.0, which have no such importances, may rest on copies.
    if hasattr(estimator, "oob_importances_"):
        texts["out-of-bag score"] = f"{estimator.oob_score_:.3f}"
    yield tag(
        "p",
        f"{kind_of(model)} · ",
        tag("code", printable(" ".join(repr(estimator).split()))),
        class_="note",
    )
    yield tag("dl", *(tag("div", tag("dt", name), tag("dd", text)) for name, text in texts.items()))


def _pruning_section(estimator: Any) -> Iterator[Element]:
    if hasattr(estimator, "cv_results_"):
        chart = pruning_curve(estimator.cv_results_, estimator.best_index_, estimator.scoring_)
        remark = (
            "Solid: the cross-validated score of each size of tree, with its standard error. "
            f"Dashed: the training score. The chosen ccp_alpha is {estimator.ccp_alpha_:.3g}."
        )
        parts = tag("h2", "Pruning"), chart, note(remark)
        yield tag("section", *parts, id="pruning")
