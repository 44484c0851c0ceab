"""Entry points, and the choice between interpreting a call and compiling for it."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from hornbeam._engine.jit.records import Record

Mode = Literal["compiled", "interpreted"]

# A step takes the interpreter a microsecond or two, and an entry point compiles in a few seconds.
STEP_BUDGET = 1_500_000
# Most take far less, once the process has paid for loading Numba.
LOADED_BUDGET = 100_000
# Loading Numba and cached code takes half a second: too long for a script that fits one small tree.
STEPS_BEFORE_CACHE = 150_000
CALLS_BEFORE_CACHE = 4
_STEPS_TO_LOAD = 10_000  # One more entry point.
_COMPILER = "hornbeam._engine.jit.compiler"

_compiling = threading.RLock()
_forced: Mode | None = None
if hasattr(os, "register_at_fork"):  # A child must not inherit a lock that another thread holds.
    os.register_at_fork(
        before=_compiling.acquire,
        after_in_parent=_compiling.release,
        after_in_child=_compiling.release,
    )


@contextmanager
def forced_mode(mode: Mode | None) -> Iterator[None]:
    """Run every entry point one way, whatever the size of the job. For tests and benchmarks."""
    global _forced
    before, _forced = _forced, mode
    try:
        yield
    finally:
        _forced = before


@dataclass
class _Usage:
    calls: int = 0
    steps: int = 0
    cache_tried: bool = False


class Entry:
    """A kernel that Python calls: `entry(*arguments, steps=...)`.

    `steps` estimates how many simple operations the whole job takes. Small jobs are interpreted
    until they have added up to about what the compiler costs.
    """

    def __init__(self, function: Callable[..., Any], loaded_budget: int) -> None:
        self.function, self._loaded_budget = function, loaded_budget
        self._compiled: dict[tuple[Any, ...], Callable[..., Any]] = {}
        self._usage: dict[tuple[Any, ...], _Usage] = {}

    def __call__(self, *arguments: Any, steps: int) -> Any:
        return self.choose(*arguments, steps=steps)(*arguments)

    def choose(self, *arguments: Any, steps: int) -> Callable[..., Any]:
        """The function to call, as often as the job needs, with arguments of these types."""
        layouts = tuple([a.layout if isinstance(a, Record) else type(a) for a in arguments])
        if _forced == "interpreted":
            return self._interpret
        return self._compiled.get(layouts) or self._consider_compiling(layouts, steps)

    def is_compiled(self, chosen: Callable[..., Any]) -> bool:
        """Whether a function that `choose` gave is machine code."""
        return chosen != self._interpret

    def _interpret(self, *arguments: Any) -> Any:
        with np.errstate(all="ignore"):
            return self.function(*arguments)

    def _consider_compiling(self, layouts: tuple[Any, ...], steps: int) -> Callable[..., Any]:
        with _compiling:
            usage = self._usage.setdefault(layouts, _Usage())
            usage.calls += 1
            usage.steps += steps
            is_loaded = _COMPILER in sys.modules
            budget = self._loaded_budget if is_loaded else STEP_BUDGET
            needed = _forced == "compiled" or usage.steps > budget
            wanted = usage.calls > CALLS_BEFORE_CACHE or usage.steps > STEPS_BEFORE_CACHE
            wanted |= is_loaded and usage.steps > _STEPS_TO_LOAD
            if layouts not in self._compiled and (needed or (wanted and not usage.cache_tried)):
                from hornbeam._engine.jit.compiler import machine_code

                usage.cache_tried = True
                if compiled := machine_code(self.function, layouts, only_if_cached=not needed):
                    self._compiled[layouts] = compiled
            return self._compiled.get(layouts, self._interpret)


def entry(function: Callable[..., Any]) -> Entry:
    return Entry(function, LOADED_BUDGET)


def large_entry(function: Callable[..., Any]) -> Entry:
    """An entry point that takes the compiler many seconds."""
    return Entry(function, STEP_BUDGET)
