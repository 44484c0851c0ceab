"""The names of a file's columns: tidied, and matched with those that a user or a model gives."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

from hornbeam._data.names import suggestion
from hornbeam._data.tidying import tidy
from hornbeam._files.messages import UserError, listed, quoted


def folded(text: str) -> str:
    """Text without letter case, width, spaces and joining marks."""
    return re.sub(r"[\s_]|(?<=\D)[-.]", "", unicodedata.normalize("NFKC", text).casefold())


def find_column(name: str, names: Collection[str]) -> str | None:
    """The column of that name, or else the only one that is spelled nearly so."""
    return find_columns([name], names)[0]


def find_columns(wanted: Sequence[str], names: Collection[str]) -> list[str | None]:
    exact = set(map(tidy, wanted)).intersection(names)
    near: dict[str, str | None] = {}
    if len(exact) < len(wanted):
        for name in set(names) - exact:
            key = folded(name)
            near[key] = None if key in near else name
    return [tidy(name) if tidy(name) in exact else near.get(folded(name)) for name in wanted]


def require_column(name: str, names: Sequence[str], option: str) -> str:
    """The column that an option names. One that has no name goes by its number."""
    found = find_column(name, names) or find_column(f"column {name}", names)
    if found is None:
        raise UserError(
            f"{option}: there is no column {quoted(name)}.{suggestion(name, names)} "
            f"The columns are {listed(names, 30)}."
            + " If those are a row of data, pass --no-header, which numbers the columns from 1."
            * (name.isdecimal() and unnamed(0) not in names)
        )
    return found


def unnamed(position: int) -> str:
    return f"column {position + 1}"


def match_names(wanted: Sequence[str], names: Sequence[str]) -> list[str]:
    """The file's name for each column of the model."""
    found = find_columns(wanted, names)
    uses = Counter(found)
    missing = [
        name
        for name, source in zip(wanted, found, strict=True)
        if source is None or (source != tidy(name) and uses[source] > 1)
    ]
    if missing:
        spare = [name for name in names if name not in uses]
        hint = " If it has no column names, pass --no-header." * (len(missing) == len(wanted))
        raise UserError(
            f"The model needs {listed(missing, 30)}, which the file lacks."
            + (suggestion(missing[0], spare) or hint)
        )
    return [source for source in found if source is not None]
