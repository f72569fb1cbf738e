"""A document of the schema on disk: one `.npz` of plain arrays, with no pickle."""

import zipfile
from typing import Any

import numpy as np

from livedet.errors import LivedetError, require
from livedet.io.files import PathLike, atomic
from livedet.model.codec import INTEGER, Arrays, Record, has_parts
from livedet.model.migrations import MIGRATIONS
from livedet.model.schema import VERSION, Document

MAX_BYTES = 2**30  # once unpacked


def save(value: object, document: Document, path: PathLike) -> None:
    """Write atomically. The same value always gives the same bytes."""
    record = Record(type(value), *document.fields)
    arrays: dict[str, Any] = INTEGER.write(VERSION, "version") | record.write(value, document.name)
    record.read(arrays, document.name)  # what could not be opened again is refused now
    with atomic(path) as partial, partial.open("wb") as file:
        np.savez_compressed(file, **arrays)


def load[Loaded](kind: type[Loaded], document: Document, path: PathLike) -> Loaded:
    """Each class checks its own arrays as it is built."""
    record = Record(kind, *document.fields)
    try:
        arrays = _migrated(_read(path), document)
        value = record.read(arrays, document.name)
        known = record.write(value, document.name)
        for name in arrays:  # saving the value again would lose such an array
            require(name in known or not name.startswith(f"{document.name}."), f"{name} is unknown")
    except LivedetError as error:
        raise LivedetError(f"{path} is not a usable livedet {document.name}: {error}") from error
    return value


def _migrated(arrays: Arrays, document: Document) -> Arrays:
    version = INTEGER.read(arrays, "version")
    require(version <= VERSION, f"its format, {version}, is newer than this livedet's; upgrade")
    require(version >= 1 and has_parts(arrays, document.name), "it is another kind of file")
    for older in range(version, VERSION):
        MIGRATIONS[older](arrays, document.name)
    return arrays


def _read(path: PathLike) -> Arrays:
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as packed:
                return _unpack(packed)
        except LivedetError:
            raise
        except Exception as error:  # zip, zlib and NumPy each have their own, and many
            pickled = "pickle" in str(error)
            cause = "it holds pickled objects" if pickled else "it is cut short or not an .npz file"
            raise LivedetError(cause) from error


def _unpack(packed: zipfile.ZipFile) -> Arrays:
    members = packed.infolist()
    size = sum(member.file_size for member in members)
    require(size <= MAX_BYTES, f"it unpacks to over {MAX_BYTES >> 30} GiB")
    return {
        member.filename.removesuffix(".npy"): np.lib.format.read_array(packed.open(member))
        for member in members
    }
