"""Text as pictures, in whatever script it is written."""

import functools

import numpy as np
from anyascii import anyascii
from PIL import Image, ImageDraw, ImageFont

from livedet.arrays import Bytes

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont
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
def _system_font(name: str, size: int) -> Font | None:
    try:
        return ImageFont.truetype(name, size)
    except OSError:
        return None


@functools.lru_cache(maxsize=128)
def _default_font(size: int) -> Font:
    return ImageFont.load_default(size)


def _has_glyphs(font: Font, text: str) -> bool:
    missing = bytes(font.getmask("\U0010ffff"))  # what the font draws for a letter that it lacks
    return all(bytes(font.getmask(letter)) != missing for letter in set(text) - {" "})


def _choose_font(text: str, size: int) -> tuple[Font, str]:
    """A font with every letter of the text; failing that, the text in Latin letters."""
    if not text.isascii():
        for name in SYSTEM_FONTS:
            font = _system_font(name, size)
            if font and _has_glyphs(font, text):
                return font, text
    return _default_font(size), anyascii(text)


@functools.lru_cache(maxsize=1024)
def ink(text: str, size: int) -> Bytes:
    """One line, from 0 to 255, in a box 1.4 times `size` high."""
    text = "".join(letter if letter.isprintable() else " " for letter in text[:LONGEST])
    font, text = _choose_font(text, size)
    width = max(round(font.getlength(text)), 1)
    picture = Image.new("L", (width, round(1.4 * size)))
    baseline = round(1.04 * size)
    ImageDraw.Draw(picture).text((0, baseline), text, fill=255, font=font, anchor="ls")
    return np.array(picture)
