"""Drawing boxes, masks and labels on a frame."""

import functools
import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from livedet.detection.detections import EDGE, Detections
from livedet.drawing.lettering import ink
from livedet.io.frames import Frame, check_frame
from livedet.simd.jit import kernel

Colour = tuple[int, int, int]
# BGR: bright enough for dark text, and far from each other and from skin.
COLOURS = (
    (160, 230, 40),
    (255, 190, 70),
    (60, 215, 255),
    (255, 130, 225),
    (245, 240, 90),
    (255, 160, 165),
    (70, 240, 190),
    (150, 120, 255),
)
TEXT = (28, 22, 18)
PANEL = (245, 245, 245)
TINT = 0.32  # how much of a mask's colour covers the object
DEPTH = 24  # steps of a distance field to one pixel of a soft mask


def draw(
    frame: Frame,
    detections: Detections,
    *,
    boxes: bool = True,
    masks: bool = True,
    labels: bool = True,
) -> Frame:
    """Draw in place, and return the frame. A tracked object keeps its colour."""
    view = _writable(frame)
    if view.shape[1::-1] != detections.frame_size:
        raise ValueError(
            f"these detections are of a {detections.frame_size} frame, not of {view.shape[1::-1]}"
        )
    canvas = np.ascontiguousarray(view)
    unit = _unit(view)
    for found, soft in reversed(list(zip(detections, detections.soft_masks, strict=True))):
        x0, y0, x1, y1 = map(round, found.xyxy.tolist())
        key = (
            found.track_id - 1 if found.track_id >= 0 else sum(found.label.encode(errors="replace"))
        )
        colour = _for(canvas, COLOURS[key % len(COLOURS)])
        line = max(round(1.7 * unit), 1)
        if masks and x1 > x0 and y1 > y0:
            width = round(4 * DEPTH * len(soft) * line / math.sqrt((x1 - x0) * (y1 - y0))) / 4
            field = cv2.resize(_distance_field(np.ascontiguousarray(soft)), (x1 - x0, y1 - y0))
            _paint(canvas, x0, y0, field, _mask_paints(colour, min(width, 100), line))
        if boxes:
            cv2.rectangle(canvas, (x0, y0), (x1 - 1, y1 - 1), (*colour, 255), line)
        if labels:
            name = found.label or f"mode {found.mode}"
            name = name if found.track_id < 0 else f"#{found.track_id} {name}"
            _tag(canvas, (name, f"{found.score:.0%}"), x0 - line // 2, y0, colour, above=True)
    if canvas is not view:
        view[:] = canvas
    return frame


def caption(frame: Frame, text: str, bottom: bool = False) -> Frame:
    """Write a line in a corner of a contiguous frame."""
    canvas = _writable(frame)
    gap = round(6 * _unit(canvas))
    _tag(
        canvas,
        text.split(" "),
        gap,
        len(canvas) - gap if bottom else gap,
        _for(canvas, PANEL),
        bottom,
    )
    return frame


def _writable(frame: Frame) -> Frame:
    view = check_frame(frame)
    if not view.flags.writeable:
        raise ValueError("this frame is read-only; draw on frame.copy()")
    return view


def _unit(canvas: Frame) -> float:
    """What a pixel at 640x480 is in this frame."""
    return math.sqrt(canvas.shape[0] * canvas.shape[1] / (640 * 480))


def _for(canvas: Frame, colour: Colour) -> Colour:
    return colour if canvas.shape[2] > 1 else (max(colour),) * 3


def _tag(canvas: Frame, words: Any, x: int, y: int, colour: Colour, above: bool) -> None:
    """Words on a rounded plate, kept inside the frame. Each word's picture is cached alone."""
    size = max(round(15 * _unit(canvas)), 11)
    parts = [ink(word, size) for word in words]
    gap = size // 3
    height = len(parts[0])
    width = sum(part.shape[1] + gap for part in parts) + gap
    x = max(min(x, canvas.shape[1] - width), 0)
    y = max(y - height, 0) if above else y
    _paint(canvas, x, y, _plate(width, height), _paints(colour))
    for part in parts:
        _paint(canvas, x + gap, y, part, _paints(TEXT))
        x += part.shape[1] + gap


@functools.lru_cache(maxsize=256)
def _plate(width: int, height: int) -> NDArray[np.uint8]:
    radius = height / 5
    y, x = (
        np.maximum(np.abs(np.arange(n) + 0.5 - n / 2) - n / 2 + radius, 0) for n in (height, width)
    )
    return (235 * np.clip(radius + 0.5 - np.hypot(y[:, None], x), 0, 1)).astype(np.uint8)


def _table(colour: Colour, opacity: Any) -> NDArray[np.uint16]:
    """For each value of a field: the paint's premultiplied BGRA, and what shows through, of 256."""
    return np.rint(256 * np.column_stack([np.outer(opacity, (*colour, 255)), 1 - opacity])).astype(
        np.uint16
    )


@functools.lru_cache(maxsize=64)
def _paints(colour: Colour) -> NDArray[np.uint16]:
    return _table(colour, (np.arange(256) / 255) ** 0.8)


@functools.lru_cache(maxsize=1024)
def _mask_paints(colour: Colour, width: float, line: int) -> NDArray[np.uint16]:
    """A tint inside, and an outline `line` pixels thick, which is `width` steps of the field."""
    depth = (np.arange(256) - EDGE) * line / max(width, 0.25)  # pixels inside the edge
    outline = np.clip(line * 0.6 + 0.5 - np.abs(depth), 0, 1)
    return _table(colour, np.maximum(0.95 * outline, TINT * (depth > 0)))


@kernel
def _distance_field(soft: Any) -> Any:
    """Roughly each pixel's distance inside the mask's edge, which closes at the box."""
    side = len(soft)
    field = np.zeros((side, side), np.uint8)
    for y in range(1, side - 1):
        for x in range(1, side - 1):
            across = np.float32(soft[y, x + 1]) - np.float32(soft[y, x - 1])
            down = np.float32(soft[y + 1, x]) - np.float32(soft[y - 1, x])
            slope = np.sqrt(across * across + down * down) * np.float32(0.5) + np.float32(4)
            depth = (np.float32(soft[y, x]) - np.float32(EDGE)) * np.float32(DEPTH) / slope
            border = np.float32(DEPTH * (min(x, y, side - 1 - x, side - 1 - y) - 1))
            field[y, x] = min(
                max(min(depth, border) + np.float32(128), np.float32(0)), np.float32(255)
            )
    return field


@kernel
def _paint(canvas: Any, left: int, top: int, field: Any, paints: Any) -> None:
    height, width, channels = canvas.shape
    first = max(left, 0)
    last = min(left + field.shape[1], width)
    for y in range(max(top, 0), min(top + len(field), height)):
        values = field[y - top, first - left :]
        pixels = canvas[y, first:]
        for x in range(last - first):
            value = values[x]
            through = paints[value, 4]
            if through < 256:
                for channel in range(channels):
                    pixels[x, channel] = (
                        pixels[x, channel] * through + paints[value, channel]
                    ) >> 8
