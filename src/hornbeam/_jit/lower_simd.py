"""Teaches Numba the arithmetic in `lanes`, as LLVM vector instructions for any processor."""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types

from hornbeam._jit import simd
from hornbeam._jit.lower_records import (
    INDEX,
)
from hornbeam._jit.machine import BASELINE, PROCESSORS
from hornbeam._jit.simd import LANES
from hornbeam._jit.simd_types import (
    DOUBLE,
    FLOATS,
    INT,
    INTS,
    LONGS,
    MASK,
    Call,
    LanesType,
    common,
    constant,
    lanes_for,
    lowers,
)

_BIT = ir.IntType(1)
_OPERANDS = [(LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType)]


def _arithmetic(name: str, for_integers: str, for_floats: str) -> None:
    def emit(call: Call) -> Any:
        instruction = getattr(call.builder, for_floats if call.result == FLOATS else for_integers)
        return instruction(call.argument(0, call.result), call.argument(1, call.result))

    for spelling in (f"__{name}__", f"__i{name}__"):
        lowers(getattr(operator, spelling), lanes_for, *_OPERANDS)(emit)


def _comparison(function: Any, symbol: str) -> None:
    @lowers(function, MASK, *_OPERANDS)
    def emit(call: Call) -> Any:
        kind = lanes_for(*call.kinds)
        return call.compare(symbol, call.argument(0, kind), call.argument(1, kind))


def _extreme(function: Any, symbol: str) -> None:
    @lowers(function, common)
    def emit(call: Call) -> Any:
        first, second = call.argument(0, call.result), call.argument(1, call.result)
        return call.builder.select(call.compare(symbol, first, second), first, second)


def _reduction(function: Any, combine: Callable[[Call, Any, Any], Any]) -> None:
    @lowers(function, lambda kind: kind.item)
    def emit(call: Call) -> Any:
        vector = call.values[0]
        for distance in (4, 2, 1):
            partners = constant(INT, [lane ^ distance for lane in range(LANES)])
            vector = combine(call, vector, call.builder.shuffle_vector(vector, vector, partners))
        return call.builder.extract_element(vector, INT(0))


_arithmetic("add", "add", "fadd")
_arithmetic("sub", "sub", "fsub")
_arithmetic("mul", "mul", "fmul")
_arithmetic("truediv", "", "fdiv")
_arithmetic("and", "and_", "")
_arithmetic("or", "or_", "")
_arithmetic("xor", "xor", "")
_arithmetic("lshift", "shl", "")
_arithmetic("rshift", "ashr", "")
_comparison(operator.lt, "<")
_comparison(operator.le, "<=")
_comparison(operator.gt, ">")
_comparison(operator.ge, ">=")
_comparison(operator.eq, "==")
_comparison(operator.ne, "!=")
_extreme(simd.minimum, "<")
_extreme(simd.maximum, ">")
_reduction(simd.greatest, lambda call, a, b: call.builder.select(call.compare(">", a, b), a, b))
_reduction(simd.least, lambda call, a, b: call.builder.select(call.compare("<", a, b), a, b))
_reduction(simd.union, lambda call, a, b: call.builder.or_(a, b))
lowers(simd.bit_count, types.int64)(lambda call: call.builder.ctpop(call.argument(0)))
_reduction(
    simd.total,
    lambda call, a, b: (call.builder.fadd if call.kinds[0] == FLOATS else call.builder.add)(a, b),
)
lowers(simd.broadcast, lanes_for)(lambda call: call.argument(0, call.result))
lowers(simd.to_float, FLOATS)(lambda call: call.argument(0, FLOATS))
lowers(simd.to_int, INTS)(lambda call: call.argument(0, INTS))
lowers(simd.to_long, lambda kind: LONGS if isinstance(kind, LanesType) else types.int64)(
    lambda call: call.argument(0, call.result)
)
lowers(simd.lane_numbers, INTS)(lambda call: constant(INT, list(range(LANES))))
lowers(simd.bits_of, types.int64)(lambda call: call.builder.bitcast(call.values[0], INDEX))
lowers(simd.float_from_bits, types.float64)(
    lambda call: call.builder.bitcast(call.argument(0), DOUBLE)
)
lowers(simd.lowest_bit, types.int64)(lambda call: call.builder.cttz(call.argument(0), _BIT(1)))
lowers(simd.bit_length, types.int64)(
    lambda call: call.builder.sub(INDEX(64), call.builder.ctlz(call.argument(0), _BIT(0)))
)
lowers(simd.lane_bits, types.int64)(
    lambda call: call.builder.zext(call.builder.bitcast(call.values[0], ir.IntType(LANES)), INDEX)
)
lowers(operator.getitem, lambda kind, _: kind.item, (LanesType, types.Integer))(
    lambda call: call.builder.extract_element(call.values[0], call.argument(1))
)


@lowers(simd.where, lambda mask, *both: lanes_for(*both) if mask == MASK else common(*both))
def _where(call: Call) -> Any:
    choices = call.argument(1, call.result), call.argument(2, call.result)
    return call.builder.select(call.values[0], *choices)


@lowers(simd.compress, INTS)
def _compress(call: Call) -> Any:
    builder, orders = call.builder, ir.VectorType(ir.IntType(8), LANES)
    table = call.context.insert_const_bytes(
        builder.module, simd.COMPRESSIONS.astype("u1").tobytes()
    )
    order = builder.load(
        builder.gep(builder.bitcast(table, orders.as_pointer()), [call.argument(1)]), align=1
    )
    return _permuted(call, builder.zext(order, ir.VectorType(INT, LANES)))


@lowers(simd.permute, INTS)
def _permute(call: Call) -> Any:
    return _permuted(call, call.builder.and_(call.values[1], constant(INT, LANES - 1)))


def _permuted(call: Call, order: Any) -> Any:
    builder = call.builder
    if BASELINE in PROCESSORS:
        return call.intrinsic("llvm.x86.avx2.permd", order.type, call.values[0], order)
    vector = constant(INT, None)
    for lane in range(LANES):
        item = builder.extract_element(call.values[0], builder.extract_element(order, INT(lane)))
        vector = builder.insert_element(vector, item, INT(lane))
    return vector


@lowers(simd.leading_bits, INTS)
def _leading_bits(call: Call) -> Any:
    return _upper_halves(
        call.builder, call.builder.bitcast(call.values[0], ir.VectorType(INDEX, LANES))
    )


@lowers(simd.trailing_bits, INTS)
def _trailing_bits(call: Call) -> Any:
    words = call.builder.bitcast(call.values[0], ir.VectorType(INDEX, LANES))
    return call.builder.lshr(call.builder.trunc(words, ir.VectorType(INT, LANES)), constant(INT, 1))


def _upper_halves(builder: Any, words: Any) -> Any:
    return builder.trunc(builder.lshr(words, constant(INDEX, 32)), ir.VectorType(INT, LANES))


@lowers(simd.rounded, common)
def _rounded(call: Call) -> Any:
    name = "llvm.rint.v8f64" if call.result == FLOATS else "llvm.rint.f64"
    return call.intrinsic(name, call.values[0].type, call.values[0])


@lowers(simd.log, lambda kind: FLOATS if isinstance(kind, LanesType) else types.float64)
def _log(call: Call) -> Any:
    """log(m 2^e) = 2 atanh((m - 1) / (m + 1)) + e log 2, by its series, with m within √2 of 1.

    LLVM's own logarithm would call the C library once per lane.
    """
    builder, value = call.builder, call.argument(0, call.result)
    if call.result != FLOATS:
        return call.intrinsic("llvm.log.f64", DOUBLE, value)
    words, one = ir.VectorType(INDEX, LANES), constant(DOUBLE, 1.0)
    bits = builder.bitcast(value, words)
    shifted = builder.sub(bits, constant(INDEX, simd.bits_of(math.sqrt(0.5))))
    exponent_bits = builder.and_(shifted, constant(INDEX, -1 << 52))
    mantissa = builder.bitcast(builder.sub(bits, exponent_bits), value.type)
    upper = _upper_halves(builder, shifted)
    exponent = builder.sitofp(builder.ashr(upper, constant(INT, 20)), value.type)
    ratio = builder.fdiv(builder.fsub(mantissa, one), builder.fadd(mantissa, one))
    square, series = builder.fmul(ratio, ratio), constant(DOUBLE, 2 / 19)
    for power in range(17, 0, -2):
        term = constant(DOUBLE, 2 / power)
        series = call.intrinsic("llvm.fmuladd.v8f64", value.type, series, square, term)
    octaves = builder.fmul(exponent, constant(DOUBLE, math.log(2)))
    return builder.fadd(builder.fmul(series, ratio), octaves)
