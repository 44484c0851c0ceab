"""`hornbeam score`: a saved model against the true values of other rows."""

from dataclasses import replace
from typing import Any

import hornbeam
from hornbeam._cli.classes import choose_positive, positive_of
from hornbeam._cli.descriptions import write_report
from hornbeam._cli.doubts import doubts_of_score
from hornbeam._cli.findings import findings_summary, findings_text, segments_of, sorted_remarks
from hornbeam._cli.labelled import read_labelled, target_name
from hornbeam._cli.options import Request
from hornbeam._cli.outputs import PAGES, TABLES, check_ending, check_outputs, save_table
from hornbeam._cli.scoring import coverage_notes
from hornbeam._files.messages import UserError, heard_by, json_text, listed, note, quoted
from hornbeam._files.options import FileOptions
from hornbeam._model.model import model_of
from hornbeam._views.arguments import positive_class
from hornbeam._views.evaluation import evaluate_rows
from hornbeam._views.importances import importances_on
from hornbeam._views.report.findings import Findings
from hornbeam._views.report.segments import has_segments


def run(asked: Request, file_options: FileOptions) -> None:
    check_outputs([asked.output, asked.report], [asked.model_path, asked.data_path])
    check_ending(asked.report, PAGES, "--report")
    check_ending(asked.output, TABLES, "-o")
    model = hornbeam.load(asked.model_path)
    target = target_name(model, asked.target)
    choose_positive(model, asked.positive)
    if asked.output is not None:
        _check_segments(model)
    said: list[str] = []
    with heard_by(said.append):
        given = read_labelled(model, asked.data_path, file_options, target, asked.weight)
        [evaluation] = evaluate_rows(given)
    evaluation.notes.extend(coverage_notes([given]))
    doubts = doubts_of_score(evaluation, "these rows")
    findings = Findings([evaluation], **sorted_remarks(said + doubts))
    if asked.output is not None or has_segments(model, evaluation, positive_of(model)):
        findings = replace(findings, segments=segments_of(given), segment_rows=evaluation.rows)

    if asked.output is not None and findings.segments is not None:
        save_table(findings.segments.to_frame("pyarrow"), asked.output, "segments")
    if asked.report is not None:
        findings = replace(findings, importances=importances_on(given), rows=given)
        write_report(model, asked.report, findings)
    if asked.as_json:
        task = "classification" if evaluation.truth.classes else "regression"
        about = {"target": target, "task": task, "model": type(model).__name__}
        print(json_text(about | findings_summary(findings)))
    else:
        print(f"Predicting {quoted(target)}\n\n{findings_text(findings)}", flush=True)
    for doubt in doubts:
        note(doubt)


def _check_segments(estimator: Any) -> None:
    model = model_of(estimator)
    if model.is_forest:
        raise UserError("-o writes the figures of a tree's leaves, and this model is a forest.")
    is_many = len(getattr(estimator, "classes_", ())) > 2
    if is_many and positive_class(model, positive_of(estimator)) is None:
        raise UserError(
            "-o writes each leaf's rate of one class. Choose it with --positive, from "
            f"{listed(estimator.classes_.tolist())}."
        )
