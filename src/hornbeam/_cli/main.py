"""The commands and their options. Nothing heavy is imported here, so `--help` is quick."""

from dataclasses import fields
from typing import Any

import click

from hornbeam import __version__
from hornbeam._cli import flags
from hornbeam._cli.options import Request, TrainingOptions
from hornbeam._cli.process import Commands
from hornbeam._files.options import FileOptions


def _grouped(arguments: dict[str, Any], *groups: Any) -> list[Any]:
    """A command's options, as an instance of each of these dataclasses."""
    return [
        group(**{f.name: arguments[f.name] for f in fields(group) if f.name in arguments})
        for group in groups
    ]


@click.group(
    cls=Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="hornbeam")
def main() -> None:
    """Decision trees and forests from a table: CSV, TSV, ARFF, xlsx, ods or Parquet.

    \b
      hornbeam fit penguins.csv --target species -o model.hornbeam --report report.html
      hornbeam predict model.hornbeam new.csv -o predictions.csv
    """


@main.command(short_help="Learn a pruned tree or a forest, and score it.")
@flags.DATA
@flags.TRAINING_OPTIONS
@click.option(
    "--param", multiple=True, metavar="NAME=VALUE", help="A parameter, such as max_depth=3."
)
@flags.output("MODEL", "Save the model to this file.")
@click.option(
    "--test",
    type=click.Path(exists=True, dir_okay=False),
    metavar="FILE",
    help="Score on this file, and not by cross-validation.",
)
@flags.POSITIVE
@flags.REPORT
@flags.DEPTH
@flags.JSON
@flags.FILE_OPTIONS
def fit(**arguments: Any) -> None:
    """Learn to predict one column of DATA from the others.

    Prints the tree, its score on rows that it has not seen, and the columns that matter. DATA is a
    CSV, TSV or ARFF file (also gzipped), a workbook or a Parquet file, or - for standard input.
    """
    from hornbeam._cli.commands.fit import run

    run(*_grouped(arguments, Request, FileOptions, TrainingOptions))


@main.command(short_help="Add a model's predictions to a table.")
@flags.MODEL
@flags.DATA
@flags.output("FILE", "A .csv, .tsv, .gz, .xlsx, .parquet or .json file.")
@click.option("--proba", is_flag=True, help="Add the probability of each class.")
@click.option(
    "--interval",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="SHARE",
    help="Add bounds that hold this share of the true values, such as 0.9. It needs a model from "
    "fit --model quantile-forest.",
)
@click.option("--node", is_flag=True, help="Add the number of each row's node in a single tree.")
@click.option("--explain", is_flag=True, help="Add the reasons for each prediction.")
@click.option(
    "--no-guard", is_flag=True, help="CSV: put no ' before text that starts like a formula."
)
@flags.JSON
@flags.FILE_OPTIONS
def predict(**arguments: Any) -> None:
    """Write every row of DATA, in order, with the prediction of MODEL beside it.

    Columns are found by name, and others pass through. Without -o, CSV goes to standard output.
    """
    from hornbeam._cli.commands.predict import run

    run(*_grouped(arguments, Request, FileOptions))


@main.command(short_help="Measure a saved model on new rows.")
@flags.MODEL
@flags.DATA
@click.option("-t", "--target", metavar="COLUMN", help="The true values; by default as in fit.")
@click.option("--weight", metavar="COLUMN", help="The column of row weights.")
@flags.POSITIVE
@flags.REPORT
@flags.output("FILE", "Write each leaf's figures as .csv or .xlsx.")
@flags.JSON
@flags.FILE_OPTIONS
def score(**arguments: Any) -> None:
    """Compare the predictions of MODEL with the true values in DATA."""
    from hornbeam._cli.commands.score import run

    run(*_grouped(arguments, Request, FileOptions))


@main.command(short_help="Print or draw a model.")
@flags.MODEL
@flags.output("FILE", "A .svg, .png, .pdf, .html or .txt file.")
@flags.DEPTH
@click.option(
    "--root", type=click.IntRange(0), default=0, metavar="NODE", help="Draw from this node down."
)
@flags.TREE
@flags.POSITIVE
@flags.JSON
def show(**arguments: Any) -> None:
    """Print MODEL as text, or write it as a picture or a page."""
    from hornbeam._cli.commands import views

    views.show(Request(**arguments))


@main.command(short_help="Turn a model into rules, SQL, Python, ONNX or DOT.")
@flags.MODEL
@click.option(
    "--to",
    "form",
    type=click.Choice(["rules", "sql", "python", "onnx", "dot"]),
    required=True,
    help="The form to write.",
)
@flags.output("FILE", "Write to this file, not standard output.")
@click.option(
    "--table", default="data", show_default=True, metavar="NAME", help="SQL: table or schema.table."
)
@click.option(
    "--dialect",
    type=click.Choice(
        ["postgres", "sqlite", "duckdb", "mysql", "spark", "bigquery", "snowflake", "sqlserver"]
    ),
    default="postgres",
    show_default=True,
    help="SQL: the database. For MariaDB, use mysql.",
)
@click.option("--proba", is_flag=True, help="SQL and Python: add class probabilities.")
@click.option("--node", is_flag=True, help="SQL: add the number of each row's node.")
@click.option("--name", metavar="NAME", help="SQL: call the new column this, not prediction.")
@click.option(
    "--rename",
    multiple=True,
    metavar="OLD=NEW",
    help="SQL: the table's name for a column of the model; repeat it for more.",
)
@flags.TREE
@flags.POSITIVE
@flags.JSON
def export(**arguments: Any) -> None:
    """Write MODEL in a form that routes every row as it does, without hornbeam."""
    from hornbeam._cli.commands import views

    views.export(Request(**arguments))


@main.command(short_help="Compare parameter values by cross-validation.")
@flags.DATA
@flags.TRAINING_OPTIONS
@click.option(
    "--param",
    multiple=True,
    required=True,
    metavar="NAME=VALUES",
    help="Values to try: 1,5,None or 1..10 or 0..0.1:0.01.",
)
@click.option("--plot", metavar="FILE", help="Draw the curve to a .svg, .png or .pdf file.")
@flags.output("MODEL", "Save the best model to this file.")
@click.option("--folds", type=click.IntRange(2), default=5, metavar="N", help="By default 5.")
@click.option("--scoring", metavar="NAME", help="A scikit-learn scorer, such as roc_auc.")
@flags.JSON
@flags.FILE_OPTIONS
def tune(**arguments: Any) -> None:
    """Score every combination of the --param values on DATA, and print the table."""
    from hornbeam._cli.commands.tune import run

    run(*_grouped(arguments, Request, FileOptions, TrainingOptions))
