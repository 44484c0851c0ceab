"""Teaches Numba how `lanes` reads and writes arrays."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types

from hornbeam._jit import simd
from hornbeam._jit.lower_records import INDEX, ITEMS, SpanType, item_pointer, touching
from hornbeam._jit.simd import LANES
from hornbeam._jit.simd_types import (
    DOUBLE,
    FLOATS,
    INT,
    INTS,
    Call,
    LanesType,
    constant,
    lanes_for,
    lowers,
)


@lowers(simd.load, lambda span, _: lanes_for(span))
def _load(call: Call) -> Any:
    vector = call.builder.load(call.run_pointer(INDEX(0), LANES), align=1)
    return call.convert(vector, call.kinds[0].item, call.result.item)


@lowers(simd.store, types.none)
def _store(call: Call) -> None:
    vector = call.argument(2, LanesType(call.kinds[0].item))
    call.builder.store(vector, call.run_pointer(INDEX(0), LANES), align=1)


def _gathered(call: Call, offsets: Iterable[Any]) -> Any:
    vector = constant(call.context.get_data_type(call.kinds[0].item), None)
    for lane, offset in enumerate(offsets):
        item = call.builder.load(call.pointer(offset), align=1)
        vector = call.builder.insert_element(vector, item, INT(lane))
    return call.convert(vector, call.kinds[0].item, call.result.item)


def _gather(call: Call, n_lanes: int = LANES) -> Any:
    step = call.argument(3) if len(call.values) == 4 else INDEX(1)
    return _gathered(call, (call.builder.mul(call.offset(lane), step) for lane in range(n_lanes)))


@lowers(simd.gather_listed, lambda span, *_: lanes_for(span))
def _gather_listed(call: Call) -> Any:
    rows = (call.builder.and_(call.item(2, lane), call.argument(4)) for lane in range(LANES))
    return _gathered(call, (call.builder.mul(row, call.argument(5)) for row in rows))


lowers(simd.gather, lambda span, *_: lanes_for(span))(_gather)
lowers(simd.gather_rows, lambda span, *_: lanes_for(span))(_gather)
lowers(simd.gather_half, lambda span, *_: lanes_for(span))(partial(_gather, n_lanes=LANES // 2))


@lowers(simd.gather_tagged, types.Tuple([FLOATS, INTS, INTS]))
def _gather_tagged(call: Call) -> Any:
    """One load for each lane, and then shuffles."""
    builder = call.builder

    parts = [builder.load(call.run_pointer(call.offset(at), 2), align=1) for at in range(LANES)]
    while len(parts) > 2:
        both = range(2 * parts[0].type.count)
        parts = [
            _shuffled(builder, parts[at], parts[at + 1], both) for at in range(0, len(parts), 2)
        ]
    words = [builder.bitcast(part, ir.VectorType(INT, 2 * LANES)) for part in parts]
    tags = [_shuffled(builder, words[0], words[1], range(first, 4 * LANES, 4)) for first in (2, 3)]
    numbers = _shuffled(builder, parts[0], parts[1], range(0, 2 * LANES, 2))
    return call.context.make_tuple(builder, call.result, [numbers, *tags])


@lowers(simd.scatter, types.none)
def _scatter(call: Call) -> None:
    vector = call.argument(3, LanesType(call.kinds[0].item))
    for lane in range(LANES):
        item = call.builder.extract_element(vector, INT(lane))
        call.builder.store(item, call.pointer(call.offset(lane)))


lowers(simd.add_pair, types.none)(lambda call: call.add(INDEX(0), 2))


@lowers(simd.add_at, types.none)
def _add_at(call: Call) -> None:
    builder, count = call.builder, call.argument(4)
    done = builder.append_basic_block()
    for lane in range(LANES):
        with touching(builder, ITEMS):
            call.add(call.item(2, lane), 5)
        has_more = builder.icmp_signed(">", count, INDEX(lane + 1))
        following = builder.append_basic_block() if lane + 1 < LANES else done
        builder.cbranch(has_more, following, done).set_weights([8, 1])
        builder.position_at_end(following)


@lowers(simd.gather_pairs, types.UniTuple(FLOATS, 2))
def _gather_pairs(call: Call) -> Any:
    builder, pair = call.builder, ir.VectorType(DOUBLE, 2)

    def load_pair(lane: int) -> Any:
        index = call.item(1, lane)
        at = builder.shl(builder.and_(index, call.argument(3)), INDEX(1))
        pointer = item_pointer(call.context, builder, call.kinds[0], call.values[0], at)
        return builder.load(builder.bitcast(pointer, pair.as_pointer()), align=8)

    def load_half(first: int) -> Any:
        """Of four lanes: the pairs of the even ones, and those of the odd ones."""
        with touching(builder, ITEMS):
            a, b, c, d = (load_pair(first + lane) for lane in range(4))
        return _shuffled(builder, a, c, range(4)), _shuffled(builder, b, d, range(4))

    lower, before = load_half(0), builder.block
    with builder.if_then(call.values[4]):
        loaded, inside = load_half(4), builder.block
    halves = []
    for low, high in zip(lower, loaded, strict=True):
        halves.append(upper := builder.phi(low.type))
        upper.add_incoming(low, before)
        upper.add_incoming(high, inside)
    even, odd = (
        _shuffled(builder, *both, range(LANES)) for both in zip(lower, halves, strict=True)
    )
    orders = ([(lane & 1) * LANES + (lane & 6) + part for lane in range(LANES)] for part in (0, 1))
    parts = [_shuffled(builder, even, odd, order) for order in orders]
    return call.context.make_tuple(builder, call.result, parts)


@lowers(simd.store_pairs, types.none)
def _store_pairs(call: Call) -> None:
    order = [(at & 1) * LANES + at // 2 for at in range(2 * LANES)]
    pairs = _shuffled(call.builder, call.argument(2, FLOATS), call.argument(3, FLOATS), order)
    call.builder.store(pairs, call.run_pointer(INDEX(0), 2 * LANES), align=1)


def _shuffled(builder: Any, first: Any, second: Any, order: Sequence[int]) -> Any:
    mask = ir.Constant(ir.VectorType(INT, len(order)), list(order))
    return builder.shuffle_vector(first, second, mask)


@lowers(simd.int32s_from, SpanType(types.int32))
def _int32s_from(call: Call) -> Any:
    builder, span = call.builder, call.values[0]
    length = builder.ashr(builder.sub(builder.extract_value(span, 1), call.argument(1)), INDEX(2))
    return builder.insert_value(builder.insert_value(span, call.pointer(INDEX(0)), 0), length, 1)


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
