"""What a record accepts, and how the kinds of an entry point are listed."""

import numpy as np
import pytest

from hornbeam._jit import Float32s, Float64s, Int32s, Record, Records, entry, record


@record
class Point(Record):
    x: int = 0


@record
class Other(Record):
    x: int = 0


@record
class Box(Record):
    counts: Int32s
    cells: Float32s | Float64s
    points: Records[Point]
    origin: Point
    scale: float = 2.5
    is_open: bool = True


@record
class Crate(Box):
    is_full: bool = False


def fields(**changes):
    arrays = {"counts": np.zeros(2, np.int32), "cells": np.zeros(2)}
    return arrays | {"points": Records(Point, 1), "origin": Point()} | changes


@entry
def scaled(box: Box, number: int) -> int:
    return int(number * box.scale) + box.is_open + len(box.cells)


def test_defaults_reach_python_and_machine_code():
    assert (Crate(**fields()).scale, Crate(**fields(is_open=False)).is_open) == (2.5, False)
    assert scaled(Box(**fields()), 10) == 25 + 1 + 2


@pytest.mark.parametrize(
    "wrong",
    [
        {"counts": np.zeros(2, np.int64)},
        {"counts": np.zeros(2, ">i4")},
        {"counts": np.zeros(4, np.int32)[::2]},
        {"cells": np.zeros(2, np.float16)},
        {"points": Records(Other, 1)},
        {"origin": Other()},
        {"origin": np.zeros(1)},
    ],
)
def test_a_link_of_another_type_is_refused(wrong):
    with pytest.raises(TypeError):
        Box(**fields(**wrong))
    box = Box(**fields())
    before, [(name, link)] = bytes(box), wrong.items()
    with pytest.raises(TypeError):
        setattr(box, name, link)
    assert bytes(box) == before
    assert getattr(box, name) is not link


def test_a_link_keeps_the_dtype_that_it_began_with():
    box = Box(**fields())
    box.cells = np.zeros(7)
    assert scaled(box, 0) == 1 + 7
    with pytest.raises(TypeError, match="holds float64, not float32"):
        box.cells = np.zeros(2, np.float32)


def test_a_misspelt_or_missing_field_is_refused():
    with pytest.raises(TypeError, match="unexpected keyword argument 'scael'"):
        Box(**fields(scael=1.0))
    with pytest.raises(AttributeError, match="no attribute 'scael'"):
        Box(**fields()).scael = 1.0
    with pytest.raises(TypeError, match=r"Box.* missing .*'counts'"):
        Box()


def test_kinds_follow_from_the_annotations():
    singles = fields(cells=np.zeros(2, np.float32))
    assert scaled.kinds() == [(Box(**singles).layout,), (Box(**fields()).layout,)]
