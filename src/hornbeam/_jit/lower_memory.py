"""Teaches Numba how `lanes` reads and writes arrays."""

from functools import partial
from typing import Any

from llvmlite import ir
from numba import types

from hornbeam._jit import simd
from hornbeam._jit.lower_records import (
    INDEX,
    SpanType,
)
from hornbeam._jit.simd import LANES
from hornbeam._jit.simd_types import FLOATS, INT, INTS, Call, LanesType, constant, lanes_for, lowers


@lowers(simd.load, lambda span, _: lanes_for(span))
def _load(call: Call) -> Any:
    vector = call.builder.load(call.run_pointer(INDEX(0), LANES), align=1)
    return call.convert(vector, call.kinds[0].item, call.result.item)


@lowers(simd.store, types.none)
def _store(call: Call) -> None:
    vector = call.argument(2, LanesType(call.kinds[0].item))
    call.builder.store(vector, call.run_pointer(INDEX(0), LANES), align=1)


def _gather(call: Call, n_lanes: int = LANES) -> Any:
    vector = constant(call.context.get_data_type(call.kinds[0].item), None)
    for lane in range(n_lanes):
        offset = call.offset(lane)
        if len(call.values) == 4:
            offset = call.builder.mul(offset, call.argument(3))
        item = call.builder.load(call.pointer(offset))
        vector = call.builder.insert_element(vector, item, INT(lane))
    return call.convert(vector, call.kinds[0].item, call.result.item)


lowers(simd.gather, lambda span, *_: lanes_for(span))(_gather)
lowers(simd.gather_rows, lambda span, *_: lanes_for(span))(_gather)
lowers(simd.gather_half, lambda span, *_: lanes_for(span))(partial(_gather, n_lanes=LANES // 2))


@lowers(simd.gather_tagged, types.Tuple([FLOATS, INTS, INTS]))
def _gather_tagged(call: Call) -> Any:
    """One load for each lane, and then shuffles."""
    builder = call.builder

    def pick(first: Any, second: Any, items: range) -> Any:
        order = ir.Constant(ir.VectorType(INT, len(items)), list(items))
        return builder.shuffle_vector(first, second, order)

    parts = [builder.load(call.run_pointer(call.offset(at), 2), align=1) for at in range(LANES)]
    while len(parts) > 2:
        both = range(2 * parts[0].type.count)
        parts = [pick(parts[at], parts[at + 1], both) for at in range(0, len(parts), 2)]
    words = [builder.bitcast(part, ir.VectorType(INT, 2 * LANES)) for part in parts]
    tags = [pick(words[0], words[1], range(first, 4 * LANES, 4)) for first in (2, 3)]
    numbers = pick(parts[0], parts[1], range(0, 2 * LANES, 2))
    return call.context.make_tuple(builder, call.result, [numbers, *tags])


@lowers(simd.scatter, types.none)
def _scatter(call: Call) -> None:
    vector = call.argument(3, LanesType(call.kinds[0].item))
    for lane in range(LANES):
        item = call.builder.extract_element(vector, INT(lane))
        call.builder.store(item, call.pointer(call.offset(lane)))


lowers(simd.add_pair, types.none)(lambda call: call.add(INDEX(0), 2))


@lowers(simd.add_to_half, types.none)
def _add_to_half(call: Call) -> None:
    for lane in range(LANES // 2):
        offset = call.builder.select(
            call.values[3], call.offset(lane + LANES // 2), call.offset(lane)
        )
        call.add(offset, 4)


def _prefetch(call: Call, past: Any) -> None:
    span: SpanType = call.kinds[0]
    index = call.builder.add(call.argument(1), past)
    offset = call.builder.mul(index, INDEX(span.item.bitwidth // 8))
    address = call.builder.gep(call.builder.extract_value(call.values[0], 0), [offset])
    read, keep, data = INT(0), INT(3), INT(1)
    call.intrinsic("llvm.prefetch.p0", ir.VoidType(), address, read, keep, data)


lowers(simd.prefetch, types.none)(lambda call: _prefetch(call, INDEX(0)))


@lowers(simd.prefetch_each, types.none)
def _prefetch_each(call: Call) -> None:
    for lane in range(LANES):
        _prefetch(call, call.offset(lane))
