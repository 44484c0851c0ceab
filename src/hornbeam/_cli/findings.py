"""Scores and remarks, as text for a terminal and as data for `--json`."""

from collections.abc import Sequence
from textwrap import fill
from typing import Any

from hornbeam._cli.classes import positive_of
from hornbeam._cli.console import aligned
from hornbeam._files.messages import WARNING
from hornbeam._views.evaluation import MOST_CLASSES_TO_SCAN, Evaluation
from hornbeam._views.given_rows import GivenRows
from hornbeam._views.report.findings import Findings
from hornbeam._views.segments.measure import measure_segments
from hornbeam._views.segments.result import Segments
from hornbeam._views.tree_view import TreeView

_WIDTH = 100
_MOST_PRINTED_SEGMENTS = 30


def sorted_remarks(said: Sequence[str]) -> dict[str, Any]:
    """What was said on standard error, as the `warnings` and `notes` of `Findings`."""
    return {
        "warnings": [text.removeprefix(WARNING) for text in said if text.startswith(WARNING)],
        "notes": [text for text in said if not text.startswith(WARNING)],
    }


def segments_of(given: GivenRows) -> Segments:
    return measure_segments(TreeView(given.estimator, positive_of(given.estimator)), given)


def findings_text(findings: Findings) -> str:
    [main] = findings.evaluations
    parts = [_scores_text(main)]
    if main.truth.classes:
        parts.append(_confusion_text(main))
    if findings.latest is not None:
        parts.append(_scores_text(findings.latest))
    if findings.segments is not None and len(findings.segments) <= _MOST_PRINTED_SEGMENTS:
        parts.append(str(findings.segments))
    return "\n\n".join(filter(None, parts))


def _scores_text(evaluation: Evaluation) -> str:
    notes = [
        fill(text, _WIDTH, initial_indent="  ", subsequent_indent="  ") for text in evaluation.notes
    ]
    return "\n".join([evaluation.title, aligned(evaluation.table(), "  "), *notes])


def _confusion_text(evaluation: Evaluation) -> str:
    labels = evaluation.labels
    if len(labels) <= MOST_CLASSES_TO_SCAN:
        counts = zip(labels, evaluation.confusion().tolist(), strict=True)
        rows = [[label, *(f"{count:,}" for count in row)] for label, row in counts]
        matrix = aligned([["", *labels], *rows], "  ")
        if matrix.index("\n") <= _WIDTH:
            return f"Actual class (rows) against predicted class (columns)\n{matrix}"
    rows = [[labels[a], labels[p], f"{count:,}"] for a, p, count in evaluation.mistakes()]
    listing = aligned([["actual", "predicted", "rows"], *rows], "  ")
    return f"Commonest mistakes\n{listing}" if rows else ""


def findings_summary(findings: Findings) -> dict[str, Any]:
    [main] = findings.evaluations
    return main.summary() | {
        "latest": findings.latest and findings.latest.summary(),
        "segments": findings.segments and _segments_summary(findings.segments),
        "warnings": findings.warnings,
        "notes": findings.notes,
    }


def _segments_summary(found: Segments) -> dict[str, Any]:
    overall = {name: getattr(found, name) for name in ("positive", "auc", "ks", "psi")}
    return overall | {"leaves": found.to_frame("pyarrow").to_pylist()}
