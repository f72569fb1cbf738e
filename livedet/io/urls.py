"""Keeping the passwords and keys in URLs out of messages."""

import re

_SCHEME = r"[a-z][a-z0-9+.-]+:"  # two letters at least, unlike a Windows drive
_URL = re.compile(_SCHEME + "//", re.IGNORECASE)
_BEGINNING = r"(?<![^\s'\"(</])"  # of a word, or of a part of a path
# Where a URL's login or host begins. It may be mistyped, and `Path` drops one of two slashes.
_START = re.compile(
    rf"""{_SCHEME}[/\\]+
    | \b(?:rtsp|rtmp|http)s?//
    | {_BEGINNING}(?=[^\s/\\:@]{{2,}}:\S*@)  # a name and a password
    | {_BEGINNING}(?=(?:localhost|[\w-]+(?:\.[\w-]+)+):\d+[/?])  # a host and a port
    | ^(?=[\w.-]+/\S*\?\w+=)  # a host, a path and a query
    """,
    re.IGNORECASE | re.VERBOSE,
)


def is_url(text: str) -> bool:
    return bool(_URL.match(text.strip()))


def public_name(text: str) -> str:
    """A text with any URL cut to its scheme and host: secrets turn up in every other part."""
    start = _START.search(text)
    if not start:
        return text
    login, _, rest = text[start.end() :].rpartition("@")
    doubtful = any(mark in login for mark in "/?#")  # the @ may be in a key
    host = "..." if doubtful else re.split(r"[/\\?#\s]", rest)[0]
    return text[: start.end()] + host
