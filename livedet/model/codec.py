"""The types that `schema` is written in. Each turns a value into named arrays, and back.

A part's name is its parent's, a dot, and its own: `model.bank.window.rows`.
"""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from livedet.errors import require

Arrays = dict[str, NDArray[Any]]  # all that a file holds
Value = Any  # whatever the schema says lies under a name
MAX_VALUE = 1e12  # no product of a weight and a sum can then overflow


class Codec(Protocol):
    def write(self, value: Value, name: str) -> Arrays: ...

    def read(self, arrays: Arrays, name: str) -> Value:
        """Raises `LivedetError` if the arrays are not what they should be."""


def has_parts(arrays: Arrays, name: str) -> bool:
    return any(key.startswith(f"{name}.") for key in arrays)


@dataclass(frozen=True)
class Array:
    dtype: type[np.generic]
    dimensions: int

    def write(self, value: Value, name: str) -> Arrays:
        return {name: np.asarray(value, self.dtype)}

    def read(self, arrays: Arrays, name: str) -> NDArray[Any]:
        require(name in arrays, f"it has no {name}")
        array = arrays[name]
        wanted = self.dtype.__name__
        require(np.issubdtype(array.dtype, self.dtype), f"{name} is {array.dtype}, not {wanted}")
        require(array.dtype.itemsize and array.dtype.isnative, f"{name} has an unusable type")
        require(array.ndim == self.dimensions, f"{name} should have {self.dimensions} dimensions")
        if array.dtype.kind == "f":
            bounded = np.abs(array, dtype=np.float64) < MAX_VALUE
            require(bounded.all(), f"{name} holds huge or non-finite values")
        if array.dtype.kind == "U":
            letters = np.frombuffer(array.tobytes(), np.uint32)
            require(letters.max(initial=0) <= sys.maxunicode, f"{name} is not text")
        return np.require(array, requirements=["C", "W"])


@dataclass(frozen=True)
class Scalar:
    """An array of no dimensions, which is read as a plain Python value."""

    dtype: type[np.generic]

    def write(self, value: Value, name: str) -> Arrays:
        return Array(self.dtype, 0).write(value, name)

    def read(self, arrays: Arrays, name: str) -> Value:
        return Array(self.dtype, 0).read(arrays, name).item()


FLAG = Scalar(np.bool_)
INTEGER = Scalar(np.int64)
REAL = Scalar(np.float64)
TEXT = Scalar(np.str_)


class Numbered:
    """A few integers, which are read as a tuple."""

    def write(self, value: Value, name: str) -> Arrays:
        return Array(np.int64, 1).write(value, name)

    def read(self, arrays: Arrays, name: str) -> tuple[int, ...]:
        return tuple(Array(np.int64, 1).read(arrays, name).tolist())


class Field(NamedTuple):
    name: str  # in the file
    codec: Codec
    attribute: str = ""  # in the class, if it is called otherwise there


class Record:
    """Some fields, which `build` takes as keywords."""

    def __init__(self, build: Callable[..., Value], *fields: Field) -> None:
        self._build = build
        self._fields = {field.attribute or field.name: field for field in fields}

    def write(self, value: Value, name: str) -> Arrays:
        arrays: Arrays = {}
        for attribute, field in self._fields.items():
            arrays |= field.codec.write(getattr(value, attribute), f"{name}.{field.name}")
        return arrays

    def read(self, arrays: Arrays, name: str) -> Value:
        values = {
            attribute: field.codec.read(arrays, f"{name}.{field.name}")
            for attribute, field in self._fields.items()
        }
        return self._build(**values)


@dataclass(frozen=True)
class ListOf:
    """Records under the names 0, 1, 2 and so on, which are read as a tuple."""

    item: Codec

    def write(self, value: Value, name: str) -> Arrays:
        arrays: Arrays = {}
        for number, item in enumerate(value):
            arrays |= self.item.write(item, f"{name}.{number}")
        return arrays

    def read(self, arrays: Arrays, name: str) -> tuple[Value, ...]:
        inside = (key.removeprefix(f"{name}.") for key in arrays if key.startswith(f"{name}."))
        count = len({key.split(".")[0] for key in inside})
        return tuple(self.item.read(arrays, f"{name}.{number}") for number in range(count))


@dataclass(frozen=True)
class Maybe:
    """A record or an array, or nothing at all, which is read as None."""

    part: Codec

    def write(self, value: Value, name: str) -> Arrays:
        return {} if value is None else self.part.write(value, name)

    def read(self, arrays: Arrays, name: str) -> Value:
        is_present = name in arrays or has_parts(arrays, name)
        return self.part.read(arrays, name) if is_present else None


@dataclass(frozen=True)
class OneOf:
    """One of several records, with its key under the name `kind`."""

    key: str  # the attribute by which a value says which it is
    records: Mapping[str, Record]

    def write(self, value: Value, name: str) -> Arrays:
        kind = getattr(value, self.key)
        return TEXT.write(kind, f"{name}.kind") | self.records[kind].write(value, name)

    def read(self, arrays: Arrays, name: str) -> Value:
        kind = TEXT.read(arrays, f"{name}.kind")
        require(kind in self.records, f"{name} is of an unknown kind, {kind[:40]!r}; upgrade")
        return self.records[kind].read(arrays, name)
