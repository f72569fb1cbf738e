"""How a command reports: its messages and its exit status."""

import contextlib
import os
import re
import sys
from pathlib import Path

import click

from livedet.errors import printable
from livedet.io.urls import public_name

DONE = 0
FAILED = 1
DAMAGED = 3  # some of the input could not be read; the rest has its results
SIGNALLED = 128  # plus the signal's number, as shells report it


def say(message: str) -> None:
    """Print a line on standard error. Standard output is kept for results."""
    line = printable(_without_secrets(message))
    with contextlib.suppress(OSError):  # the terminal may have gone
        click.echo(f"livedet: {line}", err=True)


def _without_secrets(message: str) -> str:
    """Cut any URL from the command line to its host, in each form that a message may quote it."""
    for argument in sorted(sys.argv[1:], key=len, reverse=True):
        given = argument.split("=", 1)[-1] if re.match(r"[\w-]+=", argument) else argument
        public = public_name(given)
        if public != given and not os.path.exists(given):
            escaped = repr(given)[1:-1]
            for form in (given, escaped, str(Path(given))):
                message = message.replace(form, public)
    return message
