"""`NUMBA_BOUNDSCHECK=1`, under which CI runs every test, must catch each kind of bad index."""

from pathlib import Path

from support.processes import finish, start

REACH = """
import numpy as np
from hornbeam._jit import Float64s, Int32s, Record, Records, entry, inline, kernel, record
from hornbeam._jit import simd

@record
class Point(Record):
    x: int = 0

@record
class Job(Record):
    array: Float64s
    steps: Int32s
    points: Records[Point]

    @inline
    def read(self, at):
        return self.array[at]

@kernel
def nested(job, at):
    return job.read(at)

@entry
def reach(job: Job, way: int, at: int) -> int:
    array, steps = job.array, simd.lane_numbers()
    if way == 0: return array[at]
    if way == 1: array[at] = 1.0
    if way == 2: return nested(job, at)
    if way == 3: job.points[at].x = 1
    if way == 4: job.points[at] = job.points[0]
    if way == 5: simd.add_pair(array, at, 1.0, 1.0)
    if way == 6: simd.add_at(array, at, job.steps, 0, 4, 1.0)
    if way == 7: return simd.total(simd.load(array, at))
    if way == 8: simd.store(array, at, simd.broadcast(1.0))
    if way == 9: return simd.total(simd.gather(array, at, steps))
    if way == 10: simd.scatter(array, at, steps, simd.broadcast(1.0))
    if way == 11: return simd.total(simd.gather_rows(array, at, steps, 2))
    if way == 12: return simd.total(simd.gather_listed(array, at, job.steps, 0, 7, 1))
    if way == 13: simd.store_pairs(array, at, simd.broadcast(1.0), simd.broadcast(1.0))
    return 0

def is_caught(way, at):
    try:
        reach(job, way, at)
    except IndexError:
        return True
    return False

job = Job(array=np.zeros(20), steps=np.arange(8, dtype=np.int32), points=Records(Point, 20))
for way, width in enumerate([1, 1, 1, 1, 1, 2, 4, 8, 8, 8, 8, 15, 8, 16]):
    print(*(is_caught(way, at) for at in (-1, 0, 20 - width, 21 - width)))
"""


def test_an_index_just_outside_an_array_is_caught_however_it_is_reached():
    output, _ = finish(start("-c", REACH, NUMBA_BOUNDSCHECK="1"))
    assert output.splitlines() == ["True False False True"] * 14


def test_the_search_is_exact_and_in_bounds_without_wide_vector_instructions():
    exact = Path(__file__).parents[1] / "cart" / "test_exact.py"
    command = ["-m", "pytest", "-q", exact, "-k", "every_strategy and squared_error"]
    output, _ = finish(start(*command, NUMBA_BOUNDSCHECK="1", NUMBA_CPU_NAME="generic"))
    assert "1 passed" in output
