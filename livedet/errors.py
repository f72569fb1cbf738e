"""The errors that a user can act on."""

import importlib
import re
from types import ModuleType


class LivedetError(ValueError):
    """Bad input. The message is one line that names the file, the cause and what to do."""


def require(condition: object, fault: str) -> None:
    """Check one rule about a model's arrays, on which the kernels' indexing depends."""
    if not condition:
        raise LivedetError(fault)


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional library, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise LivedetError(
            f'this needs {error.name}; in livedet\'s folder, run: pip install ".[{extra}]"'
        ) from error


def printable(text: str) -> str:
    """With spaces for line breaks and terminal escapes, which a file's name may hold."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def describe_error(error: BaseException) -> str:
    """One line for a user."""
    text = str(error) or type(error).__name__
    if isinstance(error, OSError) and error.strerror:
        text = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    elif isinstance(error, ImportError) and re.match("libGL|libg(lib|thread)", text):
        text = f"OpenCV cannot load ({text}); on Debian or Ubuntu: apt install libgl1 libglib2.0-0"
    notes = getattr(error, "__notes__", ())
    return printable("; ".join([text, *notes]))
