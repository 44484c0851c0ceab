"""Decorators that list the functions which compiled code may call."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


class Mark(NamedTuple):
    source: Callable[..., Any]
    inline: bool


MARKS: dict[Callable[..., Any], Mark] = {}


def kernel(function: Function) -> Function:
    MARKS[function] = Mark(function, inline=False)
    return function


def inline(function: Function) -> Function:
    MARKS[function] = Mark(function, inline=True)
    return function


def interpreted_as(shortcut: Callable[..., Any]) -> Callable[[Function], Function]:
    """Mark a kernel whose job a NumPy call does far sooner than the interpreter would."""

    def mark(function: Function) -> Function:
        MARKS[shortcut] = Mark(function, inline=False)
        return cast(Function, shortcut)

    return mark
