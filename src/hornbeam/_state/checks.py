"""Reading the parts of a stored state, none of which is trusted."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._model.narrowing import extremes


class DamagedError(ValueError):
    """A stored model breaks a rule of its format."""

    def __str__(self) -> str:
        return f"The stored model is damaged: {self.args[0]}."


def require(condition: Any, fault: str) -> None:
    if not condition:
        raise DamagedError(fault)


def part(state: Any, name: str, kind: Any) -> Any:
    """The entry `name` of a dictionary, which must be an instance of `kind`."""
    if not (isinstance(state, dict) and name in state and isinstance(state[name], kind)):
        raise DamagedError(f"'{name}' is missing or has the wrong type")
    return state[name]


def numbers(state: Any, name: str, length: int | None, kinds: str = "iuf") -> NDArray[Any]:
    """A flat array, of any length if `length` is None."""
    array = part(state, name, np.ndarray)
    if array.dtype.kind not in kinds or array.ndim != 1 or length not in (None, len(array)):
        raise DamagedError(f"'{name}' has the wrong type or length")
    return array


def bounded(
    state: Any, name: str, length: int | None, least: float, most: float, kinds: str = "iu"
) -> NDArray[Any]:
    """A flat array of numbers from `least` to `most`: integers, unless `kinds` says otherwise."""
    array = numbers(state, name, length, kinds)
    if len(array):
        low, high = extremes(array)
        if not least <= low <= high <= most:
            raise DamagedError(f"'{name}' has a value out of range")
    return array


def native(array: Any) -> NDArray[Any]:
    """An array as kernels need it, even if it was stored on another machine or is memory-mapped."""
    require(isinstance(array, np.ndarray), "an array is missing")
    if array.dtype.isnative and array.flags.aligned and array.flags.c_contiguous:
        return np.asarray(array)
    return np.array(array, array.dtype.newbyteorder("="), order="C")
