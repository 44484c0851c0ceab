"""Runs a long kernel in stretches, between which Python hears Ctrl-C and enlarges buffers."""

from collections.abc import Callable, Mapping

from hornbeam._engine.jit import Record
from hornbeam._engine.jit.entries import Entry
from hornbeam._threads import raise_if_cancelled

# Why a kernel returned. It may have reasons of its own, numbered from `FULL + 1`.
DONE, PAUSED, FULL = range(3)

STRETCH = 5_000_000
"""The work between pauses, in cells read: a fraction of a second."""

STEPS_PER_CELL = 8
_INTERPRETED_STRETCH = 20_000


def run(
    advance: Entry,
    job: Record,
    expected_work: int,
    helps: Mapping[int, Callable[[], None]] | None = None,
) -> None:
    """Call `advance(job, work_allowed)` until it is done. `helps` answers its other returns.

    Deep trees and blanks can take far more work than expected, so an interpreted job is weighed
    again at every pause, and may go on compiled.
    """
    function = advance.choose(job, STRETCH, steps=STEPS_PER_CELL * expected_work)
    while True:
        allowed = STRETCH if advance.is_compiled(function) else _INTERPRETED_STRETCH
        reason = function(job, allowed)
        if reason == DONE:
            return
        raise_if_cancelled()
        if reason == PAUSED:
            function = advance.choose(job, STRETCH, steps=STEPS_PER_CELL * allowed)
        elif helps:
            helps[reason]()
