"""Records: the mutable structures that Python and compiled code share."""

import ctypes
import inspect
from typing import Any, ClassVar, Generic, TypeVar, dataclass_transform, get_origin

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
"""A contiguous one-dimensional array of integers, booleans or floats."""

SCALARS: dict[Any, Any] = {int: ctypes.c_int64, float: ctypes.c_double, bool: ctypes.c_bool}

_address_of, _view_of = ctypes.addressof, ctypes.c_char.from_buffer


class Record(ctypes.Structure):
    """Base of the classes made with `@record`. Numbers that are not given start at zero."""

    links: ClassVar[dict[str, int]] = {}
    """The fields that refer to an array or a record, and which 8-byte word holds the address."""
    dtype: ClassVar[np.dtype[Any]]
    layout: tuple[Any, ...]
    """All that the compiled code depends on. A link can be set again, but only to the same type."""

    def __init__(self, **fields: Any) -> None:
        layout: list[Any] = [type(self)]
        if self.links:
            words, known = _words_of(self), self.__dict__
            for name, word in self.links.items():
                known[name] = value = fields.pop(name)
                layout.append(_point(words, word, value))
        self.layout = tuple(layout)
        super().__init__(**fields)

    @property
    def address(self) -> int:
        return _address_of(self)


Item = TypeVar("Item", bound=Record)


class Records(Generic[Item]):
    """An array of records that hold only numbers. `table` shows it to NumPy, a field a column."""

    def __init__(self, item: type[Item], length: int) -> None:
        self.item = item
        self.table: Array = np.empty(length, item.dtype)

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, index: int) -> Item:
        return self.item.from_buffer(self.table, index * self.table.itemsize)

    def __setitem__(self, index: int, value: Item) -> None:
        ctypes.memmove(self[index].address, value.address, self.table.itemsize)


def _words_of(owner: Record) -> memoryview:
    return memoryview(owner).cast("B")[: ctypes.sizeof(owner) & ~7].cast("Q")


def _point(words: memoryview, word: int, link: Any) -> Any:
    """Write a link's address and length where kernels look, and return its layout."""
    if isinstance(link, Record):
        words[word] = _address_of(link)
        return link.layout
    array = link.table if type(link) is Records else link
    try:
        words[word] = _address_of(_view_of(array))  # Ten times as quick as the way below.
    except (TypeError, ValueError):  # It is read-only or empty, if not worse.
        if not array.flags.c_contiguous:
            raise
        words[word] = array.ctypes.data
    (words[word + 1],) = array.shape
    return link.dtype if array is link else link.item


class _Link:
    """Lets a link be set again. Reading it finds the plain attribute, which keeps it alive."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __set__(self, owner: Record, value: Any) -> None:
        owner.__dict__[self.name] = value
        _point(_words_of(owner), owner.links[self.name], value)


@dataclass_transform(kw_only_default=True, eq_default=False)
def record(cls: type[Item]) -> type[Item]:
    """Lay out a subclass of `Record` from its annotations. Write `= 0` for an optional number."""
    fields, links = [], []
    for name, annotation in inspect.get_annotations(cls).items():
        if annotation in SCALARS:
            fields.append((name, SCALARS[annotation]))
        elif get_origin(annotation) is not ClassVar:
            setattr(cls, name, _Link(name))
            links.append(name)
            fields += [(f"{name}_address", ctypes.c_void_p), (f"{name}_length", ctypes.c_int64)]
    cls._fields_ = fields
    cls.links = cls.links | {name: getattr(cls, f"{name}_address").offset // 8 for name in links}
    if not cls.links:
        cls.dtype = np.dtype(fields, align=True)
    return cls
