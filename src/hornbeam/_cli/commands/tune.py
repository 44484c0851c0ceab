"""`hornbeam tune`: the cross-validated score of each setting, as a table and a curve."""

import sys
from pathlib import Path
from typing import Any

import numpy as np

import hornbeam
from hornbeam._cli import outputs
from hornbeam._cli.console import aligned
from hornbeam._cli.costs import with_costs
from hornbeam._cli.dataset import Dataset, load_dataset
from hornbeam._cli.estimators import build_estimator, check_names, parse_grid, with_implied_task
from hornbeam._cli.options import Request, TrainingOptions
from hornbeam._cli.scoring import copies_in, make_folds, name_target
from hornbeam._cli.time_order import find_series, forward_folds
from hornbeam._extras import import_extra
from hornbeam._files.messages import UserError, flag, json_text, note, quoted, warn
from hornbeam._files.options import FileOptions
from hornbeam._model.costs import MEAN_COST
from hornbeam._model.criteria import CRITERIA, criterion_names
from hornbeam._model.spelling import counted

_RARE = 0.25
"""A class is rare under this share of the commonest: of two, under a fifth of the rows."""


def run(asked: Request, file_options: FileOptions, options: TrainingOptions) -> None:
    outputs.check_outputs([asked.output, asked.plot], [asked.data_path])
    outputs.check_model_path(asked.output)
    if asked.plot is not None:
        outputs.check_ending(asked.plot, outputs.PICTURES, "--plot")
        import_extra("matplotlib", "plot", "--plot")
    settings = parse_grid(options.param)
    grid = {name: values for name, values in settings.items() if len(values) > 1}
    fixed = {name: values[0] for name, values in settings.items() if name not in grid}
    if not grid:
        raise UserError("Give some values to compare, such as --param max_depth=1..10.")
    if asked.plot is not None and len(grid) > 2:
        raise UserError(f"--plot draws one or two parameters, and {len(grid)} have several values.")

    criteria = settings.get("criterion", [])
    data = load_dataset(asked.data_path, file_options, with_implied_task(options, criteria))
    estimator = build_estimator(options, data.is_classification, fixed, self_pruning=False)
    estimator = with_costs(estimator, options, data)
    check_names(grid, estimator)
    if data.times is None:
        folds = make_folds(data, options.seed, copies_in(data), asked.folds)
        if (series := find_series(data)) is not None:
            warn(
                f"This looks like a time series: {series.reason}. Shuffled folds let a model "
                f"learn from later rows. To tune a forecast, pass {series.option}."
            )
    else:
        folds = forward_folds(data.times, asked.folds)
    has_auc = data.is_classification and len(data.labels) == 2
    has_auc = has_auc and all(np.ptp(data.truth[rows]) for fold in folds for rows in fold)
    has_costs = getattr(estimator, "costs", None) is not None
    scoring = asked.scoring or (
        MEAN_COST if has_costs else _default_scoring(data, criteria, has_auc)
    )
    beside = [name for name in ("accuracy", "roc_auc") if has_auc and name != scoring]
    search = hornbeam.GridSearchCV(
        estimator,
        grid,
        # Under the name "score", the deciding score is where a search of one score has it.
        scoring={"score": scoring} | {name: name for name in beside} if beside else scoring,
        refit="score" if beside else True,
        cv=folds,
        return_train_score=True,
        error_score="raise",
        verbose=int(sys.stderr.isatty()),
    )
    y = np.array(data.labels)[data.truth] if data.is_classification else data.truth
    search.fit(data.X, y, **data.fit_arguments)
    if np.isnan(search.cv_results_["mean_test_score"]).all():
        raise UserError(
            f"{scoring} is undefined on some fold, which has too few rows or lacks a rare class. "
            "Use fewer --folds, or another --scoring."
        )

    if asked.output is not None:
        outputs.save_model(
            name_target(search.best_estimator_, data.target), data.spelling, asked.output
        )
    if asked.plot is not None:
        _draw(search, asked.plot)
    results = _results(search, beside, len(folds))
    if asked.as_json:
        best = results[search.best_index_]
        summary = {"task": data.task, "scoring": scoring, "folds": len(folds), "best": best}
        print(json_text({"target": data.target} | summary | {"results": results}))
    else:
        how = counted(len(folds), "fold") + " in time order" * (data.times is not None)
        print(_table(results, int(search.best_index_), scoring, how), flush=True)
        note("The best of many scores is a little optimistic: it took part in the choice.")


def _default_scoring(data: Dataset, criteria: list[Any], has_auc: bool) -> str:
    if not data.is_classification:
        known = criterion_names(classify=False)
        traits = [CRITERIA[known.get(str(name), "squared_error")] for name in criteria]
        uses_medians = traits and all(each.uses_medians for each in traits)
        return "neg_mean_absolute_error" if uses_medians else "r2"
    sizes = np.bincount(data.truth, data.weights)
    # Among many classes some are always small. Accuracy misleads when one class outweighs them.
    is_lopsided = sizes.max() > sizes.sum() / 2 and sizes.min() < _RARE * sizes.max()
    if not is_lopsided:
        return "accuracy"
    scoring = "roc_auc" if has_auc else "balanced_accuracy"
    rare = quoted(data.labels[sizes.argmin()])
    note(f"Choosing by {scoring}, because the class {rare} is rare (--scoring overrides).")
    return scoring


def _results(search: Any, beside: list[str], n_folds: int) -> list[dict[str, Any]]:
    table = search.cv_results_
    return [
        {
            "parameters": parameters,
            "score": table["mean_test_score"][row],
            "standard_error": table["std_test_score"][row] / np.sqrt(n_folds - 1 or np.nan),
            "train_score": table["mean_train_score"][row],
            "other_scores": {name: table[f"mean_test_{name}"][row] for name in beside},
        }
        for row, parameters in enumerate(table["params"])
    ]


def _table(results: list[dict[str, Any]], best: int, scoring: str, folds: str) -> str:
    first = results[0]
    rows = [[*first["parameters"], scoring, "± error", *first["other_scores"], "on training", ""]]
    for row, result in enumerate(results):
        others = result["other_scores"].values()
        scores = result["score"], result["standard_error"], *others, result["train_score"]
        figures = [f"{score:.4f}" for score in scores]
        rows.append([*map(str, result["parameters"].values()), *figures, "best" * (row == best)])
    chosen = [
        flag("--param", f"{name}={value}") for name, value in results[best]["parameters"].items()
    ]
    return f"{aligned(rows)}\n\nBest over {folds}: {' '.join(chosen)}"


def _draw(search: Any, path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 5), dpi=150, layout="constrained")
    hornbeam.plot_validation_curve(search, ax=figure.add_subplot())
    with outputs.output_stream(path) as stream:
        figure.savefig(stream, format=Path(path).suffix[1:].lower())
