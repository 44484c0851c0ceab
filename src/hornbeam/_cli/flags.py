"""The arguments and options that several commands share."""

from collections.abc import Callable
from typing import Any

import click

from hornbeam._files.options import delimiter_named, encoding_named


def _options(*decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _read_by(read: Callable[[str], str]) -> Callable[[Any, Any, str | None], str | None]:
    """The callback of an option whose text `read` checks."""

    def callback(_context: Any, _option: Any, text: str | None) -> str | None:
        try:
            return None if text is None else read(text)
        except ValueError as error:
            raise click.BadParameter(str(error)) from None

    return callback


def output(metavar: str, meaning: str) -> Callable[[Any], Any]:
    return click.option("-o", "--output", metavar=metavar, help=meaning)


_FROM_ONE = click.IntRange(1)
DATA = click.argument(
    "data_path", metavar="DATA", type=click.Path(exists=True, dir_okay=False, allow_dash=True)
)
MODEL = click.argument("model_path", metavar="MODEL", type=click.Path(exists=True, dir_okay=False))
JSON = click.option("--json", "as_json", is_flag=True, help="Write the result as JSON.")
TREE = click.option(
    "--tree", type=click.IntRange(0), metavar="N", help="One tree of a forest, from 0."
)
DEPTH = click.option(
    "--depth", type=_FROM_ONE, metavar="N", help="Show this many levels of the tree."
)
POSITIVE = click.option(
    "--positive", metavar="LABEL", help="The class of interest: show its rate in every leaf."
)
REPORT = click.option("--report", metavar="FILE.html", help="Write a page for exploring the model.")
FILE_OPTIONS = _options(
    click.option(
        "--missing", multiple=True, metavar="TEXT", help="Read this text as blank everywhere."
    ),
    click.option(
        "--encoding",
        callback=_read_by(encoding_named),
        metavar="NAME",
        help="Such as gbk or cp949, if not UTF-8.",
    ),
    click.option(
        "--delimiter",
        callback=_read_by(delimiter_named),
        metavar="CHAR",
        help="What stands between cells: a character, tab or spaces.",
    ),
    click.option(
        "--quotes/--no-quotes", default=None, help="Whether quotation marks enclose cells."
    ),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option(
        "--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="How to read 01/02/03."
    ),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option("--header-row", type=_FROM_ONE, metavar="N", help="The row of the column names."),
    click.option(
        "--no-header", is_flag=True, help="There are no names: number the columns from 1."
    ),
    click.option(
        "--skip-row", type=_FROM_ONE, multiple=True, metavar="N", help="Leave this row out."
    ),
)
TRAINING_OPTIONS = _options(
    click.option("-t", "--target", required=True, metavar="COLUMN", help="The column to predict."),
    click.option(
        "--model",
        type=click.Choice(
            ["cart", "optimal", "id3", "c45", "forest", "extra-trees", "quantile-forest"]
        ),
        default="cart",
        show_default=True,
        help="The kind of model.",
    ),
    click.option(
        "--leaves",
        type=click.IntRange(2),
        metavar="N",
        help="The most leaves that a tree may have.",
    ),
    click.option(
        "--task",
        type=click.Choice(["classification", "regression"]),
        help="By default it follows from the target.",
    ),
    click.option(
        "--drop", multiple=True, metavar="COLUMNS", help="Leave these out: a,b or repeated."
    ),
    click.option(
        "--categorical", multiple=True, metavar="COLUMNS", help="Keep these, as categories."
    ),
    click.option("--numeric", multiple=True, metavar="COLUMNS", help="Keep these, as numbers."),
    click.option("--weight", metavar="COLUMN", help="The column of row weights."),
    click.option(
        "--cost",
        multiple=True,
        metavar="LABEL=N",
        help="Misjudging a row of this class costs N, and any other row 1.",
    ),
    click.option("--time", metavar="COLUMN", help="Score on the latest rows by this column."),
    click.option(
        "--seed",
        type=click.IntRange(0, 2**32 - 1),
        default=0,
        metavar="N",
        help="Fixes the folds and the forests.",
    ),
)
