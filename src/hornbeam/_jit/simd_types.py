"""Numba's type for lanes, and what is shared in turning calls on them into LLVM code."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model

from hornbeam._jit.internals import signature
from hornbeam._jit.lower_records import (
    INDEX,
    ITEMS,
    declare,
    item_pointer,
    touching,
)
from hornbeam._jit.machine import CHECKS_BOUNDS
from hornbeam._jit.simd import LANES

INT, DOUBLE = ir.IntType(32), ir.DoubleType()


class LanesType(types.Type):
    """Numba's type for eight numbers or flags."""

    def __init__(self, item: Any) -> None:
        self.item = item
        super().__init__(f"Lanes[{item}]")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    """Lanes as machine code holds them: an LLVM vector."""

    def __init__(self, manager: Any, kind: LanesType) -> None:
        super().__init__(manager, kind, ir.VectorType(manager[kind.item].get_value_type(), LANES))


INTS, FLOATS, MASK = LanesType(types.int32), LanesType(types.float64), LanesType(types.boolean)
LONGS = LanesType(types.int64)


def lanes_for(*kinds: Any) -> LanesType:
    """The lanes that can hold all of these numbers, lanes or arrays' items."""
    items = [getattr(kind, "item", kind) for kind in kinds]
    if any(isinstance(item, types.Float) for item in items):
        return FLOATS
    if LONGS in kinds:
        return LONGS
    return MASK if all(item == types.boolean for item in items) else INTS


def common(*kinds: Any) -> Any:
    """The type in which to combine these numbers or lanes."""
    shared = lanes_for(*kinds)
    if any(isinstance(kind, LanesType) for kind in kinds):
        return shared
    return types.int64 if shared == INTS else shared.item


class Call:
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
        single = self.builder.insert_element(constant(number.type, None), number, INT(0))
        return self.builder.shuffle_vector(single, single, constant(INT, 0))

    def convert(self, vector: Any, given: Any, wanted: Any) -> Any:
        target = ir.VectorType(self.context.get_value_type(wanted), LANES)
        if vector.type == target:
            return vector
        if isinstance(wanted, types.Float):
            if not isinstance(given, types.Float):
                return self.builder.sitofp(vector, target)
            resize = self.builder.fpext if wanted == types.float64 else self.builder.fptrunc
        elif isinstance(given, types.Float):
            resize = self.builder.fptosi
        elif vector.type.element.width > target.element.width:
            resize = self.builder.trunc
        else:
            resize = self.builder.sext if getattr(given, "signed", False) else self.builder.zext
        return resize(vector, target)

    def pointer(self, offset: Any) -> Any:
        """The address of `array[at + offset]`, those being the first two arguments."""
        index = self.builder.add(self.argument(1), offset)
        return item_pointer(self.context, self.builder, self.kinds[0], self.values[0], index)

    def item(self, position: int, lane: int) -> Any:
        """`indices[at + lane]`, those being two arguments in a row. No index is negative."""
        index = self.builder.add(self.argument(position + 1), INDEX(lane))
        span = self.kinds[position], self.values[position]
        pointer = item_pointer(self.context, self.builder, *span, index)
        # Marked as atomic, or LLVM would take it out of a vector that it has, at twice the cost.
        return self.builder.zext(self.builder.load_atomic(pointer, "unordered", 4), INDEX)

    def run_pointer(self, offset: Any, length: int) -> Any:
        if CHECKS_BOUNDS:
            self.pointer(self.builder.add(offset, INDEX(length - 1)))
        first = self.pointer(offset)
        item = self.context.get_data_type(self.kinds[0].item)
        return self.builder.bitcast(first, ir.VectorType(item, length).as_pointer())

    def offset(self, lane: int) -> Any:
        """One lane of the third argument."""
        return self.builder.zext(self.builder.extract_element(self.values[2], INT(lane)), INDEX)

    def add(self, offset: Any, first_amount: int) -> None:
        """Add the last arguments to the doubles at `array[at + offset]`."""
        length = len(self.values) - first_amount
        amounts = ir.Constant(ir.VectorType(DOUBLE, length), None)
        for index in range(length):
            amount = self.argument(first_amount + index, types.float64)
            amounts = self.builder.insert_element(amounts, amount, INT(index))
        pointer = self.run_pointer(offset, length)
        self.builder.store(
            self.builder.fadd(self.builder.load(pointer, align=8), amounts), pointer, align=8
        )

    def compare(self, symbol: str, first: Any, second: Any) -> Any:
        if getattr(first.type, "element", first.type) != DOUBLE:
            return self.builder.icmp_signed(symbol, first, second)
        compare = self.builder.fcmp_unordered if symbol == "!=" else self.builder.fcmp_ordered
        return compare(symbol, first, second)

    def intrinsic(self, name: str, result: Any, *arguments: Any) -> Any:
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        function = self.builder.module.declare_intrinsic(name, fnty=kind)
        return self.builder.call(function, arguments)


def constant(item: Any, values: Any) -> Any:
    return ir.Constant(ir.VectorType(item, LANES), values)


def lowers(function: Any, result: Any, *patterns: tuple[Any, ...]) -> Callable[..., Any]:
    """Register how to emit `function`. `result` is its type, or gives it from the arguments'."""

    def resolve(*kinds: Any) -> Any:
        if patterns and not any(isinstance(kind, LanesType) for kind in kinds):
            return None
        return signature(result if isinstance(result, types.Type) else result(*kinds), *kinds)

    def register(emit: Callable[[Call], Any]) -> Callable[[Call], Any]:
        def lower(context: Any, builder: Any, sig: Any, values: Any) -> Any:
            with touching(builder, ITEMS):
                value = emit(Call(context, builder, sig, values))
            return context.get_dummy_value() if sig.return_type == types.none else value

        declare(function, resolve)
        for pattern in patterns or [(types.VarArg(types.Any),)]:
            lower_builtin(function, *pattern)(lower)
        return emit

    return register
