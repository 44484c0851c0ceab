"""`hornbeam fit`: a pruned tree or a forest, with an honest score."""

from dataclasses import replace
from typing import Any

from hornbeam._cli import descriptions
from hornbeam._cli.classes import class_named
from hornbeam._cli.console import progress
from hornbeam._cli.costs import with_costs
from hornbeam._cli.dataset import Dataset, load_dataset
from hornbeam._cli.doubts import (
    doubts_of_giveaways,
    doubts_of_score,
    doubts_of_test_file,
    find_giveaways,
)
from hornbeam._cli.estimators import build_estimator, parse_settings, with_implied_task
from hornbeam._cli.findings import findings_summary, findings_text, segments_of, sorted_remarks
from hornbeam._cli.labelled import read_labelled
from hornbeam._cli.options import Request, TrainingOptions
from hornbeam._cli.outputs import PAGES, check_ending, check_model_path, check_outputs, save_model
from hornbeam._cli.scoring import Assessment, copies_in, coverage_notes, fit_and_score, fit_model
from hornbeam._files.messages import UserError, heard_by, json_text, note, quoted
from hornbeam._files.options import FileOptions
from hornbeam._model.spelling import counted
from hornbeam._views.evaluation import evaluate_rows
from hornbeam._views.importances import measure_importances
from hornbeam._views.report.findings import Findings
from hornbeam._views.report.segments import has_segments

_LEAST_ROWS = 4


def run(asked: Request, file_options: FileOptions, options: TrainingOptions) -> None:
    check_outputs([asked.output, asked.report], [asked.data_path, asked.test])
    check_model_path(asked.output)
    check_ending(asked.report, PAGES, "--report")
    parameters = parse_settings(options.param)
    said: list[str] = []
    with heard_by(said.append):
        options = with_implied_task(options, [parameters.get("criterion")])
        data = load_dataset(asked.data_path, file_options, options)
        if len(data.y) < _LEAST_ROWS:
            raise UserError(f"It takes at least {_LEAST_ROWS} rows to fit and score a model.")
        positive = class_named(asked.positive, data.labels if data.is_classification else None)
        estimator = build_estimator(options, data.is_classification, parameters, self_pruning=True)
        estimator = with_costs(estimator, options, data)
        copies = copies_in(data)
        if asked.test is None:
            model, assessment = fit_and_score(estimator, data, options.seed, copies)
        else:
            with progress("Fitting", "fits", 1):
                model = fit_model(estimator, data)
            model.file_spelling_ = data.spelling
            assessment = _score_on_file(model, data, asked.test, file_options)
    is_independent = copies is None and data.times is None and assessment.latest is None
    training, unseen = data.given_to(model), assessment.trials
    importances = measure_importances(model, unseen, training=training if is_independent else None)
    model.unseen_importances_ = importances.shares
    suspects = descriptions.by_column(model, model.feature_importances_)
    giveaways = find_giveaways(data, suspects, options.seed, copies)
    doubts = doubts_of_score(assessment.evaluation, "unseen rows")
    if assessment.latest is not None:
        doubts = doubts or doubts_of_score(assessment.latest, "the last rows")
    if asked.test is not None:
        doubts += doubts_of_test_file(training, unseen[0])
    doubts += doubts_of_giveaways(data, giveaways)
    if positive is not None:
        model.positive_ = positive
    findings = Findings([assessment.evaluation], assessment.latest, **sorted_remarks(said + doubts))
    is_segmented = has_segments(model, assessment.evaluation, positive)
    if is_segmented and asked.test is not None:
        measured = segments_of(unseen[0])
        findings = replace(findings, segments=measured, segment_rows=assessment.evaluation.rows)

    if asked.output is not None:
        save_model(model, data.spelling, asked.output)
    if asked.report is not None:
        segments = findings.segments
        if is_segmented and asked.test is None:  # The model that is shown has seen every row.
            segments = segments_of(training)
        descriptions.write_report(
            model, asked.report, replace(findings, segments=segments, rows=training)
        )
    if asked.as_json:
        summary = _summary(data, assessment, giveaways) | findings_summary(findings)
        print(json_text(summary | descriptions.describe_model(model)))
    else:
        heading = f"Predicting {quoted(data.target)} from {counted(len(data.y), 'row')}"
        parts = [descriptions.model_text(model, asked.depth, heading), findings_text(findings)]
        print(
            "\n\n".join(filter(None, [*parts, descriptions.columns_that_matter(model)])), flush=True
        )
    for doubt in doubts:
        note(doubt)


def _score_on_file(model: Any, data: Dataset, path: str, file_options: FileOptions) -> Assessment:
    try:
        test = read_labelled(model, path, replace(file_options, skip_row=()), data.target, None)
    except UserError as error:
        raise UserError(f"--test {path}: {error.message.removeprefix('--target: ')}") from None
    rows = f"the {counted(len(test.y), 'row')} of the test file"
    [evaluation] = evaluate_rows(test, rows)
    evaluation.notes.extend(coverage_notes([test]))
    return Assessment(evaluation, [test])


def _summary(data: Dataset, assessment: Assessment, giveaways: dict[str, float]) -> dict[str, Any]:
    return {
        "target": data.target,
        "rows": len(data.y),
        "rows_without_target": data.n_without_target,
        "left_out": data.left_out,
        "scored_folds": len(assessment.trials),
        "giveaways": giveaways,
    }
