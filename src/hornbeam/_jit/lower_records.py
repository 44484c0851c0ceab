"""Teaches Numba about records and the arrays in them.

A record is one pointer, however many fields it has, and an array is a pointer and a length.
Numba's own tuples and arrays would be copied word by word into every call, and test every index
for a negative value.
"""

import ctypes
import hashlib
import operator
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import (
    infer,
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
)

from hornbeam._jit.internals import (
    AbstractTemplate,
    AttributeTemplate,
    infer_global,
    signature,
)
from hornbeam._jit.machine import CHECKS_BOUNDS
from hornbeam._jit.records import SCALARS, Layout

_SCALAR_TYPES = {
    SCALARS[int]: types.int64,
    SCALARS[float]: types.float64,
    SCALARS[bool]: types.boolean,
}
INDEX = ir.IntType(64)
ITEMS = "array items"
_ERROR_STATUS = ir.IntType(32)(1)


class SpanType(types.Type):
    """A flat array of numbers or of records."""

    def __init__(self, item: Any) -> None:
        self.item = item
        super().__init__(f"Span[{item}]")

    @property
    def value(self) -> Any:
        """The type in which an item is read."""
        if isinstance(self.item, types.Integer):
            return types.int64
        return types.float64 if isinstance(self.item, types.Float) else self.item


class RecordType(types.Type):
    """Numba's type for a record, with the type of each field."""

    def __init__(self, record: Any, links: tuple[Any, ...]) -> None:
        self.record = record
        self.fields = dict(zip(record.links, links, strict=True))
        for base in record.__mro__:
            for name, ctype in vars(base).get("_fields_", ()):
                if ctype in _SCALAR_TYPES:
                    self.fields[name] = _SCALAR_TYPES[ctype]
        # Numba tells types apart by name, so records that differ in any way must differ in it.
        digest = hashlib.sha256(f"{id(record)}{links}".encode()).hexdigest()
        super().__init__(f"{record.__name__}_{digest[:12]}")


@cache
def numba_type(layout: Any) -> Any:
    """The Numba type for a record's layout, one of its links, or a Python number's type."""
    if isinstance(layout, Layout):
        return RecordType(layout.record, tuple(map(numba_type, layout.links.values())))
    if isinstance(layout, np.dtype):
        return SpanType(numba.from_dtype(layout))
    if layout in SCALARS:
        return _SCALAR_TYPES[SCALARS[layout]]
    return SpanType(RecordType(layout, ()))


register_model(RecordType)(models.OpaqueModel)


@register_model(SpanType)
class _SpanModel(models.StructModel):
    """An array in a record, as machine code holds it: a pointer and a length."""

    def __init__(self, manager: Any, span: SpanType) -> None:
        super().__init__(manager, span, [("data", types.voidptr), ("length", types.int64)])


@infer_getattr
class _RecordAttributes(AttributeTemplate):
    """Tells Numba the types of a record's fields and methods."""

    key = RecordType

    def generic_resolve(self, owner: RecordType, name: str) -> Any:
        if name in owner.fields:
            return owner.fields[name]
        member = getattr(owner.record, name, None)
        if callable(member):
            return types.BoundFunction(_method_template(member), owner)
        return None if member is None else numba.typeof(member)


@cache
def _method_template(function: Any) -> Any:
    def generic(self: Any, arguments: tuple[Any, ...], keywords: Any) -> Any:
        plain = self.context.resolve_value_type(function)
        call = plain.get_call_type(self.context, (self.this, *arguments), keywords)
        return signature(call.return_type, *call.args[1:], recvr=self.this)

    return type("Method", (AbstractTemplate,), {"key": function, "generic": generic})


@contextmanager
def touching(builder: Any, memory: str) -> Iterator[None]:
    """Tell LLVM that the loads and stores made here cannot overlap those of any other `memory`.

    Otherwise it must read every field again after each store to an array.
    """
    block, first = builder.block, len(builder.block.instructions)
    yield
    module = builder.module
    kind = module.add_metadata([memory, module.add_metadata(["hornbeam"]), INDEX(0)])
    for instruction in block.instructions[first:]:
        if isinstance(instruction, ir.LoadInstr | ir.LoadAtomicInstr | ir.StoreInstr):
            instruction.set_metadata("tbaa", module.add_metadata([kind, kind, INDEX(0)]))


def _field_pointer(context: Any, builder: Any, owner: RecordType, base: Any, name: str) -> Any:
    stored = f"{name}_address" if name in owner.record.links else name
    pointer = builder.gep(base, [INDEX(getattr(owner.record, stored).offset)], inbounds=True)
    return builder.bitcast(pointer, context.get_data_type(owner.fields[name]).as_pointer())


@lower_getattr_generic(RecordType)
def _get_field(context: Any, builder: Any, owner: RecordType, base: Any, name: str) -> Any:
    if name not in owner.fields:
        constant = getattr(owner.record, name)
        return context.get_constant(numba.typeof(constant), constant)
    pointer = _field_pointer(context, builder, owner, base, name)
    with touching(builder, f"field {name}"):
        return context.unpack_value(builder, owner.fields[name], pointer)


@lower_setattr_generic(RecordType)
def _set_field(context: Any, builder: Any, sig: Any, arguments: Any, name: str) -> None:
    owner, given = sig.args
    value = context.cast(builder, arguments[1], given, owner.fields[name])
    pointer = _field_pointer(context, builder, owner, arguments[0], name)
    with touching(builder, f"field {name}"):
        context.pack_value(builder, owner.fields[name], value, pointer)


def item_pointer(context: Any, builder: Any, kind: SpanType, span: Any, index: Any) -> Any:
    """The address of an item, checked against the length when NUMBA_BOUNDSCHECK is set."""
    if CHECKS_BOUNDS:
        is_outside = builder.icmp_unsigned(">=", index, builder.extract_value(span, 1))
        with builder.if_then(is_outside, likely=False):
            builder.ret(_ERROR_STATUS)
    data = builder.extract_value(span, 0)
    if isinstance(kind.item, RecordType):
        return builder.gep(data, [builder.mul(index, INDEX(ctypes.sizeof(kind.item.record)))])
    typed = builder.bitcast(data, context.get_data_type(kind.item).as_pointer())
    return builder.gep(typed, [index], inbounds=True)


def declare(function: Any, resolve: Any) -> None:
    """Let Numba type calls of `function`: `resolve` maps argument types to a signature or None."""

    def generic(_: Any, arguments: tuple[Any, ...], keywords: Any) -> Any:
        return None if keywords else resolve(*map(types.unliteral, arguments))

    template = type("Template", (AbstractTemplate,), {"key": function, "generic": generic})
    infer_global(function, types.Function(infer(template)))


def _is_item(span: Any, index: Any) -> bool:
    return isinstance(span, SpanType) and isinstance(index, types.Integer)


declare(len, lambda span: signature(types.int64, span) if isinstance(span, SpanType) else None)
declare(
    operator.getitem,
    lambda span, index: signature(span.value, span, types.int64) if _is_item(span, index) else None,
)
declare(
    operator.setitem,
    lambda span, index, value: (
        signature(types.none, span, types.int64, value) if _is_item(span, index) else None
    ),
)


@lower_builtin(len, SpanType)
def _length(context: Any, builder: Any, sig: Any, arguments: Any) -> Any:
    return builder.extract_value(arguments[0], 1)


@lower_builtin(operator.getitem, SpanType, types.int64)
def _get_item(context: Any, builder: Any, sig: Any, arguments: Any) -> Any:
    kind = sig.args[0]
    pointer = item_pointer(context, builder, kind, *arguments)
    if isinstance(kind.item, RecordType):
        return pointer
    with touching(builder, ITEMS):
        value = context.unpack_value(builder, kind.item, pointer)
    return context.cast(builder, value, kind.item, kind.value)


@lower_builtin(operator.setitem, SpanType, types.int64, types.Any)
def _set_item(context: Any, builder: Any, sig: Any, arguments: Any) -> Any:
    kind, _, given = sig.args
    span, index, value = arguments
    pointer = item_pointer(context, builder, kind, span, index)
    if isinstance(kind.item, RecordType):
        size = INDEX(ctypes.sizeof(kind.item.record))
        move = builder.module.declare_intrinsic("llvm.memmove", [pointer.type, value.type, INDEX])
        builder.call(move, [pointer, value, size, ir.IntType(1)(0)])
    else:
        value = context.cast(builder, value, given, kind.item)
        with touching(builder, ITEMS):
            context.pack_value(builder, kind.item, value, pointer)
    return context.get_dummy_value()
