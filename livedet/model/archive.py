"""Models on disk: nested dataclasses as one `.npz` of plain arrays, named by their field paths."""

import dataclasses
import types
import typing
import zipfile
from typing import Any, TypeVar

import numpy as np

from livedet.errors import LivedetError, require
from livedet.io.files import PathLike, atomic

VERSION = 1
MAX_BYTES = 2**30  # once unpacked
MAX_VALUE = 1e12  # no product of a weight and a sum can then overflow
_SCALARS = {int: np.integer, float: np.floating, str: np.str_, bool: np.bool_}
Record = TypeVar("Record")


def _flatten(value: Any, kind: Any, name: str) -> dict[str, Any]:
    if isinstance(kind, types.UnionType):
        chosen = {f"{name}.kind": type(value).__name__}
        return {} if value is None else chosen | _flatten(value, type(value), name)
    if typing.get_origin(kind) is tuple:
        parts = [(str(i), item, kind.__args__[0]) for i, item in enumerate(value)]
    elif kind in _SCALARS:
        return {name: kind(value)}
    elif isinstance(value, np.ndarray):
        return {name: value}
    else:
        parts = [(key, getattr(value, key), hint) for key, hint in _fields(kind).items()]
    flat = [_flatten(item, hint, f"{name}.{key}") for key, item, hint in parts]
    return {path: array for part in flat for path, array in part.items()}


def _fields(kind: Any) -> dict[str, Any]:
    assert dataclasses.is_dataclass(kind) or issubclass(kind, tuple)
    return typing.get_type_hints(kind)


def _array(arrays: dict[str, Any], name: str, dtype: Any) -> Any:
    require(name in arrays, f"it has no {name}")
    array = arrays[name]
    require(np.issubdtype(array.dtype, dtype), f"{name} is {array.dtype}, not {dtype.__name__}")
    require(array.dtype.itemsize and array.dtype.isnative, f"{name} has an unusable type")
    if array.dtype.kind == "f":
        bounded = np.abs(array, dtype=np.float64) < MAX_VALUE
        require(bounded.all(), f"{name} holds huge or non-finite values")
    return np.require(array, requirements=["C", "W"])


def _rebuild(arrays: dict[str, Any], kind: Any, name: str) -> Any:
    if isinstance(kind, types.UnionType):
        if f"{name}.kind" not in arrays:
            return None
        choices = {choice.__name__: choice for choice in kind.__args__[:-1]}
        chosen = _rebuild(arrays, str, f"{name}.kind")
        require(chosen in choices, f"{name} is of an unknown kind")
        return _rebuild(arrays, choices[chosen], name)
    if typing.get_origin(kind) is tuple:
        count = len(
            {key.removeprefix(name).split(".")[1] for key in arrays if key.startswith(f"{name}.")}
        )
        return tuple(_rebuild(arrays, kind.__args__[0], f"{name}.{i}") for i in range(count))
    if kind in _SCALARS:
        array = _array(arrays, name, _SCALARS[kind])
        require(array.ndim == 0, f"{name} is not a single value")
        return kind(array)
    if typing.get_origin(kind) is not None:
        return _array(arrays, name, _element(kind))
    return kind(
        **{key: _rebuild(arrays, hint, f"{name}.{key}") for key, hint in _fields(kind).items()}
    )


def _element(array_kind: Any) -> Any:
    """`np.int8` from `NDArray[np.int8]`."""
    while arguments := typing.get_args(array_kind):
        array_kind = arguments[-1]
    return array_kind


def save(record: Any, name: str, path: PathLike) -> None:
    """Write atomically. The same record always gives the same bytes."""
    arrays: dict[str, Any] = {"version": VERSION} | _flatten(record, type(record), name)
    with atomic(path) as temporary, temporary.open("wb") as file:
        np.savez_compressed(file, **arrays)


def _read(path: PathLike) -> dict[str, Any]:
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as packed:
                members = packed.infolist()
                size = sum(member.file_size for member in members)
                require(size <= MAX_BYTES, f"it unpacks to over {MAX_BYTES >> 30} GiB")
                return {
                    member.filename.removesuffix(".npy"): np.lib.format.read_array(
                        packed.open(member)
                    )
                    for member in members
                }
        except LivedetError:
            raise
        except Exception as error:  # zip, zlib and NumPy each have their own, and many
            pickled = "pickle" in str(error)
            cause = "it holds pickled objects" if pickled else "it is cut short or not an .npz file"
            raise LivedetError(cause) from error


def load(kind: type[Record], name: str, path: PathLike) -> Record:
    """Each class checks its own arrays as it is built."""
    try:
        arrays = _read(path)
        version = _rebuild(arrays, int, "version")
        require(version <= VERSION, f"its format, {version}, is newer than this livedet's; upgrade")
        require(any(key.startswith(f"{name}.") for key in arrays), "it is another kind of file")
        return typing.cast(Record, _rebuild(arrays, kind, name))
    except LivedetError as error:
        raise LivedetError(f"{path} is not a usable livedet {name}: {error}") from error
