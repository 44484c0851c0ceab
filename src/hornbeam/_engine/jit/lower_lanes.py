"""Teaches Numba the operations in `lanes`, as LLVM vector instructions for any processor."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import signature
from numba.extending import lower_builtin, models, register_model

from hornbeam._engine.jit import lanes
from hornbeam._engine.jit.lanes import LANES
from hornbeam._engine.jit.lower_records import (
    INDEX,
    ITEMS,
    SpanType,
    declare,
    item_pointer,
    touching,
)

_INT, _DOUBLE = ir.IntType(32), ir.DoubleType()


class LanesType(types.Type):
    def __init__(self, item: Any) -> None:
        self.item = item
        super().__init__(f"Lanes[{item}]")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LanesType) -> None:
        super().__init__(manager, kind, ir.VectorType(manager[kind.item].get_value_type(), LANES))


INTS, FLOATS, MASK = LanesType(types.int32), LanesType(types.float64), LanesType(types.boolean)


def _lanes_for(*kinds: Any) -> LanesType:
    """The lanes that can hold all of these numbers, lanes or arrays' items."""
    items = [getattr(kind, "item", kind) for kind in kinds]
    if any(isinstance(item, types.Float) for item in items):
        return FLOATS
    return MASK if all(item == types.boolean for item in items) else INTS


def _common(*kinds: Any) -> Any:
    """The type in which to combine these numbers or lanes."""
    shared = _lanes_for(*kinds)
    if any(isinstance(kind, LanesType) for kind in kinds):
        return shared
    return types.int64 if shared == INTS else shared.item


class _Call:
    """One call being lowered."""

    def __init__(self, context: Any, builder: Any, sig: Any, values: Any) -> None:
        self.context, self.builder, self.kinds, self.values = context, builder, sig.args, values
        self.result = sig.return_type

    def argument(self, position: int, wanted: Any = types.int64) -> Any:
        value, kind = self.values[position], self.kinds[position]
        if isinstance(kind, LanesType):
            return self.convert(value, kind.item, wanted.item)
        if not isinstance(wanted, LanesType):
            return self.context.cast(self.builder, value, kind, wanted)
        number = self.context.cast(self.builder, value, kind, wanted.item)
        single = self.builder.insert_element(_vector(number.type, None), number, _INT(0))
        return self.builder.shuffle_vector(single, single, _vector(_INT, 0))

    def convert(self, vector: Any, given: Any, wanted: Any) -> Any:
        target = ir.VectorType(self.context.get_value_type(wanted), LANES)
        if vector.type == target:
            return vector
        if isinstance(wanted, types.Float):
            if not isinstance(given, types.Float):
                return self.builder.sitofp(vector, target)
            resize = self.builder.fpext if wanted == types.float64 else self.builder.fptrunc
        elif vector.type.element.width > target.element.width:
            resize = self.builder.trunc
        else:
            resize = self.builder.sext if getattr(given, "signed", False) else self.builder.zext
        return resize(vector, target)

    def pointer(self, offset: Any) -> Any:
        """The address of `array[at + offset]`, those being the first two arguments."""
        index = self.builder.add(self.argument(1), offset)
        return item_pointer(self.context, self.builder, self.kinds[0], self.values[0], index)

    def run_pointer(self, offset: Any, length: int) -> Any:
        if self.context.enable_boundscheck:
            self.pointer(self.builder.add(offset, INDEX(length - 1)))
        first = self.pointer(offset)
        item = self.context.get_data_type(self.kinds[0].item)
        return self.builder.bitcast(first, ir.VectorType(item, length).as_pointer())

    def offset(self, lane: int) -> Any:
        """One lane of the third argument."""
        return self.builder.zext(self.builder.extract_element(self.values[2], _INT(lane)), INDEX)

    def add(self, offset: Any, first_amount: int) -> None:
        """Add the last one or two arguments to the doubles at `array[at + offset]`."""
        length = len(self.values) - first_amount
        amounts = ir.Constant(ir.VectorType(_DOUBLE, length), None)
        for index in range(length):
            amount = self.argument(first_amount + index, types.float64)
            amounts = self.builder.insert_element(amounts, amount, _INT(index))
        pointer = self.run_pointer(offset, length)
        self.builder.store(
            self.builder.fadd(self.builder.load(pointer, align=8), amounts), pointer, align=8
        )

    def compare(self, symbol: str, first: Any, second: Any) -> Any:
        if getattr(first.type, "element", first.type) != _DOUBLE:
            return self.builder.icmp_signed(symbol, first, second)
        compare = self.builder.fcmp_unordered if symbol == "!=" else self.builder.fcmp_ordered
        return compare(symbol, first, second)

    def intrinsic(self, name: str, result: Any, *arguments: Any) -> Any:
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, kind, name)
        return self.builder.call(function, arguments)


def _vector(item: Any, values: Any) -> Any:
    return ir.Constant(ir.VectorType(item, LANES), values)


def _lowers(function: Any, result: Any, *patterns: tuple[Any, ...]) -> Callable[..., Any]:
    """Register how to emit `function`. `result` is its type, or gives it from the arguments'."""

    def resolve(*kinds: Any) -> Any:
        if patterns and not any(isinstance(kind, LanesType) for kind in kinds):
            return None
        return signature(result if isinstance(result, types.Type) else result(*kinds), *kinds)

    def register(emit: Callable[[_Call], Any]) -> Callable[[_Call], Any]:
        def lower(context: Any, builder: Any, sig: Any, values: Any) -> Any:
            with touching(builder, ITEMS):
                value = emit(_Call(context, builder, sig, values))
            return context.get_dummy_value() if sig.return_type == types.none else value

        declare(function, resolve)
        for pattern in patterns or [(types.VarArg(types.Any),)]:
            lower_builtin(function, *pattern)(lower)
        return emit

    return register


_OPERANDS = [(LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType)]


def _arithmetic(name: str, for_integers: str, for_floats: str) -> None:
    def emit(call: _Call) -> Any:
        instruction = getattr(call.builder, for_floats if call.result == FLOATS else for_integers)
        return instruction(call.argument(0, call.result), call.argument(1, call.result))

    for spelling in (f"__{name}__", f"__i{name}__"):
        _lowers(getattr(operator, spelling), _lanes_for, *_OPERANDS)(emit)


def _comparison(function: Any, symbol: str) -> None:
    @_lowers(function, MASK, *_OPERANDS)
    def emit(call: _Call) -> Any:
        kind = _lanes_for(*call.kinds)
        return call.compare(symbol, call.argument(0, kind), call.argument(1, kind))


def _extreme(function: Any, symbol: str) -> None:
    @_lowers(function, _common)
    def emit(call: _Call) -> Any:
        first, second = call.argument(0, call.result), call.argument(1, call.result)
        return call.builder.select(call.compare(symbol, first, second), first, second)


def _reduction(function: Any, combine: Callable[[_Call, Any, Any], Any]) -> None:
    @_lowers(function, lambda kind: kind.item)
    def emit(call: _Call) -> Any:
        vector = call.values[0]
        for distance in (4, 2, 1):
            partners = _vector(_INT, [lane ^ distance for lane in range(LANES)])
            vector = combine(call, vector, call.builder.shuffle_vector(vector, vector, partners))
        return call.builder.extract_element(vector, _INT(0))


_arithmetic("add", "add", "fadd")
_arithmetic("sub", "sub", "fsub")
_arithmetic("mul", "mul", "fmul")
_arithmetic("truediv", "", "fdiv")
_arithmetic("and", "and_", "")
_arithmetic("or", "or_", "")
_arithmetic("xor", "xor", "")
_arithmetic("lshift", "shl", "")
_arithmetic("rshift", "ashr", "")
for _name, _symbol in {
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
    "eq": "==",
    "ne": "!=",
}.items():
    _comparison(getattr(operator, _name), _symbol)
_extreme(lanes.minimum, "<")
_extreme(lanes.maximum, ">")
_reduction(lanes.greatest, lambda call, a, b: call.builder.select(call.compare(">", a, b), a, b))
_reduction(lanes.least, lambda call, a, b: call.builder.select(call.compare("<", a, b), a, b))
_reduction(lanes.union, lambda call, a, b: call.builder.or_(a, b))
_lowers(lanes.bit_count, types.int64)(lambda call: call.builder.ctpop(call.argument(0)))
_reduction(
    lanes.total,
    lambda call, a, b: (call.builder.fadd if call.kinds[0] == FLOATS else call.builder.add)(a, b),
)
_lowers(lanes.spread, _lanes_for)(lambda call: call.argument(0, call.result))
_lowers(lanes.to_float, FLOATS)(lambda call: call.argument(0, FLOATS))
_lowers(lanes.to_int, INTS)(
    lambda call: call.builder.fptosi(call.values[0], ir.VectorType(_INT, LANES))
)
_lowers(lanes.lane_numbers, INTS)(lambda call: _vector(_INT, list(range(LANES))))
_lowers(lanes.bits_of, types.int64)(lambda call: call.builder.bitcast(call.values[0], INDEX))
_lowers(lanes.float_from_bits, types.float64)(
    lambda call: call.builder.bitcast(call.argument(0), _DOUBLE)
)
_lowers(lanes.lowest_bit, types.int64)(
    lambda call: call.builder.cttz(call.argument(0), cgutils.true_bit)
)
_lowers(lanes.bit_length, types.int64)(
    lambda call: call.builder.sub(INDEX(64), call.builder.ctlz(call.argument(0), cgutils.false_bit))
)
_lowers(lanes.lane_bits, types.int64)(
    lambda call: call.builder.zext(call.builder.bitcast(call.values[0], ir.IntType(LANES)), INDEX)
)
_lowers(operator.getitem, lambda kind, _: kind.item, (LanesType, types.Integer))(
    lambda call: call.builder.extract_element(call.values[0], call.argument(1))
)


@_lowers(lanes.where, lambda mask, *both: _lanes_for(*both) if mask == MASK else _common(*both))
def _where(call: _Call) -> Any:
    choices = call.argument(1, call.result), call.argument(2, call.result)
    return call.builder.select(call.values[0], *choices)


@_lowers(lanes.load, lambda span, _: _lanes_for(span))
def _load(call: _Call) -> Any:
    vector = call.builder.load(call.run_pointer(INDEX(0), LANES), align=1)
    return call.convert(vector, call.kinds[0].item, call.result.item)


@_lowers(lanes.store, types.none)
def _store(call: _Call) -> None:
    vector = call.argument(2, LanesType(call.kinds[0].item))
    call.builder.store(vector, call.run_pointer(INDEX(0), LANES), align=1)


def _gather(call: _Call, n_lanes: int = LANES) -> Any:
    vector = _vector(call.context.get_data_type(call.kinds[0].item), None)
    for lane in range(n_lanes):
        offset = call.offset(lane)
        if len(call.values) == 4:
            offset = call.builder.mul(offset, call.argument(3))
        item = call.builder.load(call.pointer(offset))
        vector = call.builder.insert_element(vector, item, _INT(lane))
    return call.convert(vector, call.kinds[0].item, call.result.item)


_lowers(lanes.gather, lambda span, *_: _lanes_for(span))(_gather)
_lowers(lanes.gather_rows, lambda span, *_: _lanes_for(span))(_gather)
_lowers(lanes.gather_half, lambda span, *_: _lanes_for(span))(partial(_gather, n_lanes=LANES // 2))


@_lowers(lanes.scatter, types.none)
def _scatter(call: _Call) -> None:
    vector = call.argument(3, LanesType(call.kinds[0].item))
    for lane in range(LANES):
        item = call.builder.extract_element(vector, _INT(lane))
        call.builder.store(item, call.pointer(call.offset(lane)))


_lowers(lanes.add_pair, types.none)(lambda call: call.add(INDEX(0), 2))


@_lowers(lanes.add_to_half, types.none)
def _add_to_half(call: _Call) -> None:
    for lane in range(LANES // 2):
        offset = call.builder.select(
            call.values[3], call.offset(lane + LANES // 2), call.offset(lane)
        )
        call.add(offset, 4)


@_lowers(lanes.compress, INTS)
def _compress(call: _Call) -> Any:
    builder, orders = call.builder, ir.VectorType(ir.IntType(8), LANES)
    table = call.context.insert_const_bytes(
        builder.module, lanes.COMPRESSIONS.astype("u1").tobytes()
    )
    order = builder.load(
        builder.gep(builder.bitcast(table, orders.as_pointer()), [call.argument(1)]), align=1
    )
    order = builder.zext(order, ir.VectorType(_INT, LANES))
    if "+avx2" in call.context.codegen().magic_tuple()[2]:
        return call.intrinsic("llvm.x86.avx2.permd", order.type, call.values[0], order)
    vector = _vector(_INT, None)
    for lane in range(LANES):
        item = builder.extract_element(call.values[0], builder.extract_element(order, _INT(lane)))
        vector = builder.insert_element(vector, item, _INT(lane))
    return vector


@_lowers(lanes.prefetch, types.none)
def _prefetch(call: _Call) -> None:
    span: SpanType = call.kinds[0]
    offset = call.builder.mul(call.argument(1), INDEX(span.item.bitwidth // 8))
    address = call.builder.gep(call.builder.extract_value(call.values[0], 0), [offset])
    read, keep, data = _INT(0), _INT(3), _INT(1)
    call.intrinsic("llvm.prefetch.p0", ir.VoidType(), address, read, keep, data)


@_lowers(lanes.leading_bits, INTS)
def _leading_bits(call: _Call) -> Any:
    return _upper_halves(
        call.builder, call.builder.bitcast(call.values[0], ir.VectorType(INDEX, LANES))
    )


@_lowers(lanes.trailing_bits, INTS)
def _trailing_bits(call: _Call) -> Any:
    words = call.builder.bitcast(call.values[0], ir.VectorType(INDEX, LANES))
    return call.builder.lshr(
        call.builder.trunc(words, ir.VectorType(_INT, LANES)), _vector(_INT, 1)
    )


def _upper_halves(builder: Any, words: Any) -> Any:
    return builder.trunc(builder.lshr(words, _vector(INDEX, 32)), ir.VectorType(_INT, LANES))


@_lowers(lanes.rounded, _common)
def _rounded(call: _Call) -> Any:
    name = "llvm.rint.v8f64" if call.result == FLOATS else "llvm.rint.f64"
    return call.intrinsic(name, call.values[0].type, call.values[0])


@_lowers(lanes.log, lambda kind: FLOATS if isinstance(kind, LanesType) else types.float64)
def _log(call: _Call) -> Any:
    """log(m 2^e) = 2 atanh((m - 1) / (m + 1)) + e log 2, by its series, with m within √2 of 1.

    LLVM's own logarithm would call the C library once per lane.
    """
    builder, value = call.builder, call.argument(0, call.result)
    if call.result != FLOATS:
        return call.intrinsic("llvm.log.f64", _DOUBLE, value)
    words, one = ir.VectorType(INDEX, LANES), _vector(_DOUBLE, 1.0)
    bits = builder.bitcast(value, words)
    shifted = builder.sub(bits, _vector(INDEX, lanes.bits_of(math.sqrt(0.5))))
    exponent_bits = builder.and_(shifted, _vector(INDEX, -1 << 52))
    mantissa = builder.bitcast(builder.sub(bits, exponent_bits), value.type)
    upper = _upper_halves(builder, shifted)
    exponent = builder.sitofp(builder.ashr(upper, _vector(_INT, 20)), value.type)
    ratio = builder.fdiv(builder.fsub(mantissa, one), builder.fadd(mantissa, one))
    square, series = builder.fmul(ratio, ratio), _vector(_DOUBLE, 2 / 19)
    for power in range(17, 0, -2):
        term = _vector(_DOUBLE, 2 / power)
        series = call.intrinsic("llvm.fmuladd.v8f64", value.type, series, square, term)
    octaves = builder.fmul(exponent, _vector(_DOUBLE, math.log(2)))
    return builder.fadd(builder.fmul(series, ratio), octaves)
