"""Text as pictures, in whatever script it is written."""

import functools
from typing import Any

import numpy as np
from anyascii import anyascii
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

# Fonts that come with Linux desktops, macOS and Windows. Pillow finds them by name.
SYSTEM_FONTS = (
    "DejaVuSans.ttf",
    "NotoSans-Regular.ttf",
    "NotoSansCJK-Regular.ttc",
    "wqy-microhei.ttc",
    "NotoSansArabic-Regular.ttf",
    "NotoSansDevanagari-Regular.ttf",
    "NotoSansThai-Regular.ttf",
    "FreeSans.ttf",
    "Arial Unicode.ttf",
    "segoeui.ttf",
    "msyh.ttc",
    "malgun.ttf",
    "Nirmala.ttf",
)
LONGEST = 48  # characters


@functools.lru_cache(maxsize=128)
def _font(name: str | None, size: int) -> Any:
    try:
        return ImageFont.truetype(name, size) if name else ImageFont.load_default(size)
    except OSError:
        return None


def _has_glyphs(font: Any, text: str) -> bool:
    missing = bytes(font.getmask("\U0010ffff"))
    return all(bytes(font.getmask(letter)) != missing for letter in set(text) - {" "})


def _choose_font(text: str, size: int) -> tuple[Any, str]:
    """A font with every letter of the text; failing that, the text in Latin letters."""
    for name in () if text.isascii() else SYSTEM_FONTS:
        if (font := _font(name, size)) and _has_glyphs(font, text):
            return font, text
    return _font(None, size), anyascii(text)


@functools.lru_cache(maxsize=1024)
def ink(text: str, size: int) -> NDArray[np.uint8]:
    """One line, from 0 to 255, in a box 1.4 times `size` high."""
    text = "".join(letter if letter.isprintable() else " " for letter in text[:LONGEST])
    font, text = _choose_font(text, size)
    picture = Image.new("L", (max(round(font.getlength(text)), 1), round(1.4 * size)))
    ImageDraw.Draw(picture).text((0, round(1.04 * size)), text, 255, font, "ls")
    return np.array(picture)
