"""Keeping the passwords and keys in URLs out of messages."""

import re

_SCHEME = r"[a-z][a-z0-9+.-]+:"  # two letters at least, unlike a Windows drive
_URL = re.compile(_SCHEME + "//", re.IGNORECASE)
# A URL anywhere in a text. It may have lost a slash, as `Path` drops one, or its whole scheme.
_START = re.compile(rf"{_SCHEME}[/\\]+|(?<![^\s'\"(])(?=[^\s/\\:@]{{2,}}:[^\s/\\]*@)", re.I)


def is_url(text: str) -> bool:
    return bool(_URL.match(text.strip()))


def public_name(text: str) -> str:
    """A text with any URL cut to its scheme and host: secrets turn up in every other part."""
    if not (start := _START.search(text)):
        return text
    login, _, rest = text[start.end() :].rpartition("@")
    doubtful = any(mark in login for mark in "/?#")  # the @ may be in a key
    host = "..." if doubtful else re.split(r"[/\\?#\s]", rest)[0]
    return text[: start.end()] + host
