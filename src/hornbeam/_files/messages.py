"""Errors and notes for the user, and the wording of names and values from a file."""

import json
import math
import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from click import ClickException


class UserError(ClickException):
    """A mistake that the user can mend. It is shown without a traceback."""


WARNING = "Warning: "


def _say(text: str) -> None:
    from tqdm import tqdm

    tqdm.write(text, file=sys.stderr)  # clears any progress bar first


_listeners: ContextVar[Sequence[Callable[[str], None]]] = ContextVar("listeners", default=(_say,))


@contextmanager
def heard_by(listener: Callable[[str], None], alone: bool = False) -> Iterator[None]:
    """Give the notes and warnings to `listener` too, or `alone`."""
    token = _listeners.set([listener] if alone else [listener, *_listeners.get()])
    try:
        yield
    finally:
        _listeners.reset(token)


def note(text: str) -> None:
    for listener in _listeners.get():
        listener(text)


def warn(text: str) -> None:
    note(WARNING + text)


def flag(option: str, value: str) -> str:
    """An option as it would be typed in a shell."""
    is_word = value.replace("_", "").isalnum()
    return f"{option} {value if is_word else shlex.quote(value)}"


def listed(values: Sequence[Any], most: int = 5) -> str:
    shown = ", ".join(map(quoted, values[:most]))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def quoted(value: Any) -> str:
    """A name or a value from a file: short, and with no character that a terminal would obey."""
    return repr(value[:60] + "…" if isinstance(value, str) and len(value) > 60 else value)


def json_text(content: Any, indent: int | None = 2) -> str:
    return json.dumps(_for_json(content), indent=indent, ensure_ascii=False, default=str)


def _for_json(content: Any) -> Any:
    if hasattr(content, "tolist"):
        content = content.tolist()
    if isinstance(content, bytes):
        return content.decode(errors="backslashreplace")
    if isinstance(content, dict):
        return {key: _for_json(value) for key, value in content.items()}
    if isinstance(content, list | tuple):
        return [_for_json(value) for value in content]
    return None if isinstance(content, float) and not math.isfinite(content) else content
