from typing import ClassVar

import numpy as np
import pytest

from hornbeam._jit import (
    Float64s,
    Record,
    Records,
    UInt8s,
    entry,
    forced_mode,
    inline,
    kernel,
    record,
    simd,
)

pytestmark = pytest.mark.parametrize("mode", ["interpreted", "compiled"])


@record
class Point(Record):
    x: int = 0
    y: float = 0.0


@record
class Doubler(Record):
    factor: ClassVar[int] = 2
    calls: int = 0

    @inline
    def apply(self, value):
        self.calls += 1
        return value * self.factor


@record
class Negator(Doubler):
    @kernel
    def apply(self, value):
        return -value


@record
class Job(Record):
    rule: Doubler | Negator
    points: Records[Point]
    small: UInt8s
    memory: UInt8s
    out: Float64s


@entry
def run_rule(job: Job, offset: int) -> int:
    for i in range(len(job.small)):
        job.points[i].x = job.rule.apply(int(job.small[i])) + offset
        job.points[i].y = 0.5
    job.points[0] = job.points[1]
    return job.rule.calls


@entry
def run_lanes(job: Job) -> int:
    values = simd.load(job.small, 0)
    backwards = simd.gather(job.small, 0, 7 - simd.lane_numbers())
    simd.store(job.out, 0, simd.log(simd.to_float(values) * 1e-3))
    simd.scatter(
        job.out, 8, simd.lane_numbers(), simd.where(values > 9, simd.minimum(values, backwards), 0)
    )
    simd.prefetch(job.out, 10**9)
    simd.add_pair(job.out, 16, simd.total(values << 1), simd.greatest(values) + values[2])
    return simd.lowest_bit(simd.lane_bits((values > 9) & (values != 200))) + simd.bit_length(256)


@entry
def run_table_lanes(job: Job) -> int:
    values = simd.gather_rows(job.small, 1, simd.lane_numbers() & 3, 2)
    simd.store(job.out, 0, simd.to_float(simd.compress(values, 0b10100110)))
    simd.store(simd.int32s_from(job.memory, 1), 0, simd.lane_numbers() * 2 - 2)
    simd.add_at(job.out, 8, simd.int32s_from(job.memory, 1), 1, 3, 0.5, 2.0)
    job.out[16] = simd.least(simd.to_int(simd.rounded(simd.to_float(values) / 7))) + simd.bit_count(
        0b1011
    )
    return simd.leading_bits(simd.broadcast(2.0))[3]


@entry
def run_tagged_lanes(job: Job) -> int:
    simd.prefetch_each(job.out, 10**9, simd.lane_numbers())
    numbers, first, second = simd.gather_tagged(job.out, 2, 14 - 2 * simd.lane_numbers())
    simd.store(job.out, 0, numbers)
    simd.store(job.out, 8, simd.to_float(first - second))
    return second[0]


@entry
def run_listed_lanes(job: Job, is_full: bool) -> int:
    numbers, listed = simd.lane_numbers(), simd.int32s_from(job.memory, 3)
    simd.store(listed, 1, simd.permute(numbers, numbers * 3) + 16)
    cells = simd.gather_listed(job.small, 1, listed, 1, 3, 2)
    simd.store_pairs(job.out, 0, simd.to_float(numbers), simd.to_float(cells))
    first, second = simd.gather_pairs(job.out, listed, 1, 7, is_full)
    simd.store(job.out, 0, first)
    simd.store(job.out, 8, second)
    return simd.greatest(simd.to_long(numbers) * 2**40 >> 3)


def make_job(rule):
    small = np.array([1, 200, 3, 250, 5, 60, 7, 141], np.uint8)
    memory = np.zeros(40, np.uint8)
    return Job(rule=rule, points=Records(Point, 8), small=small, memory=memory, out=np.zeros(18))


@pytest.mark.parametrize(("rule", "factor", "calls"), [(Doubler, 2, 8), (Negator, -1, 0)])
def test_records_dispatch_on_their_class_and_show_changes(mode, rule, factor, calls):
    job = make_job(rule())
    with forced_mode(mode):
        assert run_rule(job, 1) == job.rule.calls == calls
    expected = [factor * value + 1 for value in [200, 200, 3, 250, 5, 60, 7, 141]]
    assert job.points.table["x"].tolist() == expected


def test_lanes_agree_with_numpy(mode):
    job = make_job(Doubler())
    with forced_mode(mode):
        assert run_lanes(job) == 3 + 9
    np.testing.assert_allclose(job.out[:8], np.log(job.small * 1e-3), rtol=1e-15)
    assert job.out[8:].tolist() == [0, 7, 0, 5, 0, 3, 0, 1, 1334, 253]


def test_lanes_read_numbers_with_their_tags(mode):
    job = make_job(Doubler())
    job.out[::2] = np.arange(9) / 2
    job.out.view(np.int32).reshape(9, 4)[:, 2:] = np.arange(9)[:, None] * [10, -1]
    with forced_mode(mode):
        assert run_tagged_lanes(job) == -8
    assert job.out[:16].tolist() == [*np.arange(8, 0, -1) / 2, *range(88, 0, -11)]


@pytest.mark.parametrize("is_full", [True, False])
def test_lanes_read_listed_rows_and_pairs(mode, is_full):
    job = make_job(Doubler())
    with forced_mode(mode):
        assert run_listed_lanes(job, is_full) == 7 * 2**37
    order = [0, 3, 6, 1, 4, 7, 2, 5] if is_full else [0, 3, 6, 1] * 2
    cells = [200, 141, 60, 250] * 2
    assert job.out[:16].tolist() == order + [cells[lane] for lane in order]


def test_lanes_read_rows_compress_and_add(mode):
    job = make_job(Doubler())
    with forced_mode(mode):
        assert run_table_lanes(job) == 0x40000000
    assert job.out[:4].tolist() == [250, 60, 250, 141]
    assert job.out[8:17].tolist() == [0.5, 2] * 3 + [0, 0, 9 + 3]
