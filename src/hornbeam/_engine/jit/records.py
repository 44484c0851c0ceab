"""Records: the mutable structures that Python and compiled code share."""

import ctypes
import inspect
from collections.abc import Iterable
from sys import intern
from typing import Any, ClassVar, Generic, TypeVar, dataclass_transform, get_origin

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
"""A contiguous one-dimensional array of integers, booleans or floats."""

SCALARS: dict[Any, Any] = {int: ctypes.c_int64, float: ctypes.c_double, bool: ctypes.c_bool}

_address_of, _view_of = ctypes.addressof, (ctypes.c_char * 0).from_buffer


class Record(ctypes.Structure):
    """Base of the classes made with `@record`. Numbers that are not given start at zero."""

    links: ClassVar[dict[str, tuple[str, str]]] = {}
    """The fields that refer to an array or a record, and the fields of their address and length."""
    dtype: ClassVar[np.dtype[Any]]
    layout: tuple[Any, ...]
    """All that the compiled code depends on. A link can be set again, but only to the same type."""

    def __init__(self, **fields: Any) -> None:
        self.layout = _set_links(self, self.links, fields)
        for name, number in fields.items():
            setattr(self, name, number)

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


def _set_links(owner: Record, names: Iterable[str], given: dict[str, Any]) -> tuple[Any, ...]:
    """Move links from `given` to the record, writing their addresses where kernels look.

    Returns the layout. A small fit sets a hundred links, so this calls no Python function.
    """
    known, links = owner.__dict__, owner.links
    layout: list[Any] = [type(owner)]
    for name in names:
        known[name] = link = given.pop(name)
        address, length = links[name]
        if isinstance(link, np.ndarray):
            layout.append(link.dtype)
        elif type(link) is Records:
            layout.append(link.item)
            link = link.table
        else:
            layout.append(link.layout)
            setattr(owner, address, _address_of(link))
            continue
        try:
            setattr(owner, address, _address_of(_view_of(link)))  # Quicker than the way below.
        except TypeError:  # It is read-only, if not worse.
            if not link.flags.c_contiguous:
                raise
            setattr(owner, address, link.ctypes.data)
        (size,) = link.shape
        setattr(owner, length, size)
    return tuple(layout)


class _Link:
    """Lets a link be set again. Reading it finds the plain attribute, which keeps it alive."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __set__(self, owner: Record, value: Any) -> None:
        _set_links(owner, (self.name,), {self.name: value})


@dataclass_transform(kw_only_default=True, eq_default=False)
def record(cls: type[Item]) -> type[Item]:
    """Lay out a subclass of `Record` from its annotations. Write `= 0` for an optional number."""
    fields, links = [], {}
    for name, annotation in inspect.get_annotations(cls).items():
        if annotation in SCALARS:
            fields.append((name, SCALARS[annotation]))
        elif get_origin(annotation) is not ClassVar:
            setattr(cls, name, _Link(name))
            address, length = links[name] = intern(f"{name}_address"), intern(f"{name}_length")
            fields += [(address, ctypes.c_void_p), (length, ctypes.c_int64)]
    cls._fields_ = fields
    cls.links = cls.links | links
    if not cls.links:
        cls.dtype = np.dtype(fields, align=True)
    return cls
