"""Timing and printing, shared by every benchmark."""

import gc
import time
from collections.abc import Callable, Iterable
from typing import Any


def best_time(job: Callable[[], Any], budget: float = 1.5, least: int = 1) -> tuple[float, Any]:
    """The best of as many runs as fit in `budget` seconds, and the last run's result."""
    times: list[float] = []
    while len(times) < least or sum(times) < budget:
        gc.disable()
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
        gc.enable()
    return min(times), result


def warm_time(job: Callable[[], Any], budget: float = 1.5) -> tuple[float, Any]:
    """The best time of a hornbeam job after a first run, which may have to load its kernels."""
    job()
    return best_time(job, budget, least=3)


def seconds(time: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if time >= 0.9995 * size:  # What rounds to 1,000 takes the larger unit.
            return f"{time / size:.3g} {unit}"
    return f"{time * 1e6:.3g} µs"


def print_header(*titles: str) -> None:
    """Start a Markdown table."""
    print()
    print_row(titles)
    print_row(["---"] * len(titles))


def print_row(cells: Iterable[Any]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
