"""Records: the mutable structures that Python and compiled code share."""

import ctypes
import inspect
import struct
from collections.abc import Callable
from operator import attrgetter
from typing import (
    Annotated,
    Any,
    ClassVar,
    Generic,
    TypeVar,
    dataclass_transform,
    get_args,
    get_origin,
)

import numpy as np
from numpy.typing import NDArray

from hornbeam._jit.sources import remember_source

Array = NDArray[Any]
"""A contiguous one-dimensional array. A record's field names its dtype, with one of these."""

Bools = Annotated[Array, np.bool_]
Int8s = Annotated[Array, np.int8]
Int32s = Annotated[Array, np.int32]
Int64s = Annotated[Array, np.int64]
UInt8s = Annotated[Array, np.uint8]
UInt16s = Annotated[Array, np.uint16]
UInt32s = Annotated[Array, np.uint32]
Float32s = Annotated[Array, np.float32]
Float64s = Annotated[Array, np.float64]

SCALARS: dict[Any, Any] = {int: ctypes.c_int64, float: ctypes.c_double, bool: ctypes.c_bool}
_FORMATS = {ctypes.c_int64: "q", ctypes.c_double: "d", ctypes.c_bool: "?"}

_address_of, _view_of = ctypes.addressof, (ctypes.c_char * 0).from_buffer


class Layout:
    """All about a record that compiled code depends on. Equal layouts are the same object.

    A link is given by its dtype, by its layout, or for `Records` by the class of its items.
    """

    def __init__(self, record: type["Record"], links: tuple[Any, ...]) -> None:
        self.record, self.links = record, dict(zip(record.links, links, strict=True))
        for name, link in self.links.items():
            if not any(_is_allowed(link, option) for option in record.links[name]):
                raise TypeError(f"{record.__name__}.{name} is not declared to hold {link}.")

    def __repr__(self) -> str:
        links = ", ".join(map(str, self.links.values()))
        return f"{self.record.__module__}.{self.record.__qualname__}({links})"

    def parts(self) -> set[Any]:
        """Every class and dtype in it."""
        links = self.links.values()
        return {self.record}.union(*(x.parts() if isinstance(x, Layout) else {x} for x in links))


_layouts: dict[tuple[Any, ...], Layout] = {}


def layout_of(record: type["Record"], links: tuple[Any, ...]) -> Layout:
    key = record, links
    return _layouts.get(key) or _layouts.setdefault(key, Layout(record, links))


class Record(ctypes.Structure):
    """Base of the classes made with `@record`. A number with no default starts at zero."""

    __slots__ = ("layout",)

    links: ClassVar[dict[str, tuple[Any, ...]]] = {}
    """The fields that refer to an array or a record, and what each is declared to hold."""
    dtype: ClassVar[np.dtype[Any]]
    _numbers: ClassVar[dict[str, tuple[Any, Any]]] = {}
    """The C type and the default of each of the other fields."""
    layout: Layout

    def __init__(self, **fields: Any) -> None:
        """The first call gives the class one of its own."""
        type(self).__init__ = _constructor(type(self))  # type: ignore[method-assign]
        type(self).__init__(self, **fields)


Item = TypeVar("Item", bound=Record)


class Records(Generic[Item]):
    """An array of records that hold only numbers. As from `np.empty`, none is set at first.

    `table` shows it to NumPy, a field a column.
    """

    def __init__(self, item: type[Item], length: int) -> None:
        self.item = item
        self.table: Array = np.empty(length, item.dtype)

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, index: int) -> Item:
        return self.item.from_buffer(self.table, index * self.table.itemsize)

    def __setitem__(self, index: int, value: Item) -> None:
        ctypes.memmove(_address_of(self[index]), _address_of(value), self.table.itemsize)


def _address(array: Array) -> int:
    try:
        return _address_of(_view_of(array))  # Quicker than the way below.
    except TypeError:  # It is read-only, if not worse.
        if not array.flags.c_contiguous:
            raise
        return array.ctypes.data


def _constructor(cls: Any) -> Callable[..., None]:
    """Write out an `__init__`, as dataclasses do: a loop over the fields takes twice as long."""
    lines, parts = [], ""
    words = {name: (_FORMATS[ctype], name) for name, (ctype, _) in cls._numbers.items()}
    for name, (option, *_) in cls.links.items():
        lines.append(f"self.{name}_held = {name}")
        if isinstance(option, type):
            parts += f"{name}.layout, "
            words[f"{name}_address"] = "P", f"_address_of({name})"
        else:
            array, part = (
                (name, "dtype") if isinstance(option, np.dtype) else (f"{name}.table", "item")
            )
            parts += f"{name}.{part}, "
            lines.append(f"[{name}_length] = {array}.shape")
            words[f"{name}_address"] = "Pq", f"_address({array}), {name}_length"
    form, values = "", ""
    for name in sorted(words, key=lambda name: getattr(cls, name).offset):
        form += f"{getattr(cls, name).offset - struct.calcsize(form)}x{words[name][0]}"
        values += f", {words[name][1]}"
    lines += f"_pack(self, 0{values})", f"self.layout = layout_of(_type(self), ({parts}))"
    scope = {"_pack": struct.Struct(form).pack_into, "_type": type, **globals()}
    names = ", ".join(["*", *cls.links, *cls._numbers]).removesuffix("*")
    exec(f"def __init__(self, {names}): {'; '.join(lines)}", scope)
    function: Any = scope["__init__"]
    function.__kwdefaults__ = {name: default for name, (_, default) in cls._numbers.items()}
    function.__qualname__ = cls.__qualname__
    return function


def _add_link(cls: type[Record], name: str) -> None:
    """Make a field of three parts: what Python holds, and the address and length for kernels."""
    hold, set_address, set_length = (
        getattr(cls, f"{name}_{part}").__set__ for part in ("held", "address", "length")
    )

    def set_again(owner: Record, link: Any) -> None:
        """Only to the type that the code was chosen for."""
        if isinstance(link, np.ndarray):
            array, part = link, link.dtype
        elif type(link) is Records:
            array, part = link.table, link.item
        else:
            array, part = None, link.layout
        wanted = owner.layout.links[name]
        if part is not wanted and not _is_same_dtype(part, wanted):
            raise TypeError(f"{type(owner).__name__}.{name} holds {wanted}, not {part}.")
        if array is None:
            set_address(owner, _address_of(link))
        else:
            (length,) = array.shape
            set_address(owner, _address(array))
            set_length(owner, length)
        hold(owner, link)

    setattr(cls, name, property(attrgetter(f"{name}_held"), set_again))


def _is_same_dtype(one: Any, other: Any) -> bool:
    """NumPy would take anything that it can make a dtype of."""
    return isinstance(one, np.dtype) and isinstance(other, np.dtype) and one == other


def options_of(annotation: Any) -> tuple[Any, ...]:
    """The dtypes, classes of records or `Records[...]` that an annotation allows."""
    if get_origin(annotation) is Annotated:
        return (np.dtype(get_args(annotation)[1]),)
    if get_origin(annotation) is Records or annotation in SCALARS:
        return (annotation,)
    if isinstance(annotation, type) and issubclass(annotation, Record):
        return (annotation,)
    if get_origin(annotation) not in (get_origin(Bools | Int8s), get_origin(int | float)):
        raise TypeError(f"{annotation} is not a number, a record or an array of a stated dtype.")
    return tuple(option for member in get_args(annotation) for option in options_of(member))


def _is_allowed(link: Any, option: Any) -> bool:
    if isinstance(link, Layout):
        return isinstance(option, type) and issubclass(link.record, option)
    if isinstance(link, np.dtype):
        return _is_same_dtype(link, option)
    return get_args(option) == (link,)


@dataclass_transform(kw_only_default=True, eq_default=False)
def record(cls: type[Item]) -> type[Item]:
    """Lay out a subclass of `Record` from its annotations."""
    remember_source(cls.__module__)
    fields, links, numbers = [], {}, dict(cls._numbers)
    for name, annotation in inspect.get_annotations(cls).items():
        if annotation in SCALARS:
            fields.append((name, SCALARS[annotation]))
            numbers[name] = SCALARS[annotation], vars(cls).get(name, 0)
        elif get_origin(annotation) is not ClassVar:
            links[name] = options_of(annotation)
            fields += [(f"{name}_address", ctypes.c_void_p), (f"{name}_length", ctypes.c_int64)]
    # Like a dataclass with slots it is made anew, so that setting a misspelt field is an error.
    members = {name: x for name, x in vars(cls).items() if name not in ("__dict__", "__weakref__")}
    members |= {"__slots__": [f"{name}_held" for name in links], "__qualname__": cls.__qualname__}
    made: Any = type(Record)(cls.__name__, cls.__bases__, members)  # type: ignore[misc]
    made._fields_, made.links = fields, cls.links | links
    made._numbers, made.__init__ = numbers, Record.__init__
    for name in links:
        _add_link(made, name)
    if not made.links:
        made.dtype = np.dtype(fields, align=True)
    return made
