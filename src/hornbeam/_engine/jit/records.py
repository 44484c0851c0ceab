"""Records: the mutable structures that Python and compiled code share."""

import ctypes
import inspect
from typing import Any, ClassVar, Generic, TypeVar, dataclass_transform, get_origin

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
"""A contiguous one-dimensional array of integers, booleans or floats."""

SCALARS: dict[Any, Any] = {int: ctypes.c_int64, float: ctypes.c_double, bool: ctypes.c_bool}


class Record(ctypes.Structure):
    """Base of the classes made with `@record`. Fields that are not given start at zero."""

    links: ClassVar[tuple[str, ...]] = ()
    """The fields that refer to an array or to another record."""
    dtype: ClassVar[np.dtype[Any]]

    def __init__(self, **fields: Any) -> None:
        super().__init__(**fields)

    @property
    def address(self) -> int:
        return ctypes.addressof(self)

    @property
    def layout(self) -> tuple[Any, ...]:
        """All that the compiled code depends on. Links keep their type once it has been read."""
        known = self.__dict__
        if "_layout" not in known:
            known["_layout"] = (type(self), *(_layout_of(known[name]) for name in self.links))
        return known["_layout"]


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


def _layout_of(link: Any) -> Any:
    if isinstance(link, np.ndarray):
        return link.dtype
    return link.item if isinstance(link, Records) else link.layout


_address_of, _view_of = ctypes.addressof, ctypes.c_char.from_buffer


class _Link:
    """Keeps an object alive as an attribute, and writes its address where kernels look."""

    def __init__(self, name: str) -> None:
        self.name, self.address, self.length = name, f"{name}_address", f"{name}_length"

    def __set__(self, owner: Record, value: Any) -> None:
        owner.__dict__[self.name] = value
        if isinstance(value, Record):
            setattr(owner, self.address, value.address)
            return
        array = value.table if isinstance(value, Records) else value
        flags, length = array.flags, len(array)
        if array.ndim != 1 or not flags.c_contiguous:
            raise TypeError(f"{self.name} must be a flat, contiguous array")
        if length:
            # The first way is ten times as quick, but only takes what can be written to.
            address = _address_of(_view_of(array)) if flags.writeable else array.ctypes.data
            setattr(owner, self.address, address)
        setattr(owner, self.length, length)


@dataclass_transform(kw_only_default=True, eq_default=False)
def record(cls: type[Item]) -> type[Item]:
    """Lay out a subclass of `Record` from its annotations. Write `= 0` for an optional number."""
    fields = []
    for name, annotation in inspect.get_annotations(cls).items():
        if get_origin(annotation) is ClassVar:
            continue
        if annotation in SCALARS:
            fields.append((name, SCALARS[annotation]))
        else:
            link = _Link(name)
            setattr(cls, name, link)
            cls.links += (name,)
            fields += [(link.address, ctypes.c_void_p), (link.length, ctypes.c_int64)]
    cls._fields_ = fields
    if not cls.links:
        cls.dtype = np.dtype(fields, align=True)
    return cls
