"""Drawing boxes, masks, skeletons and labels on a frame."""

import functools
import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from livedet.arrays import Bytes, Floats
from livedet.detection.detections import EDGE, Detection, Detections
from livedet.drawing.lettering import ink
from livedet.drawing.skeletons import draw_skeleton
from livedet.io.frames import Frame, check_frame
from livedet.simd.jit import kernel

Colour = tuple[int, int, int]
# (256, 5): for each value of a picture, premultiplied BGRA and what shows THROUGH, all times 256.
Paints = NDArray[np.uint16]
THROUGH = 4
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
BOX_TO_BONE = 110  # a box's longer side over the thickness of its bones
DEPTH = 24  # steps of a distance field to one pixel of a soft mask
LEAST_SLOPE = 4  # added to a soft mask's gradient, so that flat parts have a finite distance


def draw(
    frame: Frame,
    detections: Detections,
    *,
    boxes: bool = True,
    masks: bool = True,
    labels: bool = True,
    keypoints: bool = True,
) -> Frame:
    """Draw in place, and return the frame. A tracked object keeps its colour."""
    view = _writable(frame)
    if view.shape[1::-1] != detections.frame_size:
        raise ValueError(
            f"these detections are of a {detections.frame_size} frame, not of {view.shape[1::-1]}"
        )
    canvas = np.ascontiguousarray(view)
    line = max(round(1.7 * _unit(canvas)), 1)
    best_first = list(zip(detections, detections.soft_masks, strict=True))
    for found, soft_mask in reversed(best_first):
        x0, y0, x1, y1 = box = [round(edge) for edge in found.xyxy.tolist()]
        colour = _visible_on(canvas, _colour_of(found))
        if masks and x1 > x0 and y1 > y0:
            _draw_mask(canvas, soft_mask, box, colour, line)
        if keypoints and len(found.keypoints):
            thickness = min(round(max(x1 - x0, y1 - y0) / BOX_TO_BONE), 2 * line)
            draw_skeleton(canvas, found.keypoints, detections.bones, colour, thickness)
        if boxes:
            cv2.rectangle(canvas, (x0, y0), (x1 - 1, y1 - 1), (*colour, 255), line)
        if labels:
            words = (_name_of(found), f"{found.score:.0%}")
            _draw_tag(canvas, words, (x0 - line // 2, y0), colour, above=True)
    if canvas is not view:
        view[:] = canvas
    return frame


def caption(frame: Frame, text: str, bottom: bool = False, scale: float = 1) -> Frame:
    """Write a line in a corner of a contiguous frame."""
    canvas = _writable(frame)
    gap = round(6 * _unit(canvas))
    y = len(canvas) - gap if bottom else gap
    _draw_tag(
        canvas, text.split(" "), (gap, y), _visible_on(canvas, PANEL), above=bottom, scale=scale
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


def _colour_of(found: Detection) -> Colour:
    """By its track, or else by its label."""
    tracked = found.track_id >= 0
    key = found.track_id - 1 if tracked else sum(found.label.encode(errors="replace"))
    return COLOURS[key % len(COLOURS)]


def _name_of(found: Detection) -> str:
    name = found.label or ("" if len(found.keypoints) else f"mode {found.mode}")
    return name if found.track_id < 0 else f"#{found.track_id} {name}".strip()


def _visible_on(canvas: Frame, colour: Colour) -> Colour:
    """A grey frame gets the colour's brightest channel."""
    return colour if canvas.shape[2] > 1 else (max(colour),) * 3


def _draw_mask(canvas: Frame, soft_mask: Bytes, box: list[int], colour: Colour, line: int) -> None:
    """A tint and an outline. Enlarging distances, not the mask, keeps the outline smooth."""
    x0, y0, x1, y1 = box
    size = (x1 - x0, y1 - y0)
    field = cv2.resize(_distance_field(np.ascontiguousarray(soft_mask)), size)
    # The line's width in steps of the field, rounded to quarters so that the paints are reused.
    steps = round(4 * DEPTH * len(soft_mask) * line / math.sqrt(math.prod(size))) / 4
    _paint(canvas, x0, y0, field, _mask_paints(colour, min(steps, 100), line))


def _draw_tag(
    canvas: Frame,
    words: Sequence[str],
    corner: tuple[int, int],
    colour: Colour,
    *,
    above: bool,
    scale: float = 1,
) -> None:
    """Words on a rounded plate, kept inside the frame. Each word's picture is cached alone."""
    size = max(round(15 * scale * _unit(canvas)), 11)
    pictures = [ink(word, size) for word in words if word]
    gap = size // 3
    height = len(pictures[0])
    width = sum(picture.shape[1] + gap for picture in pictures) + gap
    x, y = corner
    x = max(min(x, canvas.shape[1] - width), 0)
    if above:
        y = max(y - height, 0)
    _paint(canvas, x, y, _plate(width, height), _solid_paints(colour))
    for picture in pictures:
        _paint(canvas, x + gap, y, picture, _solid_paints(TEXT))
        x += picture.shape[1] + gap


@functools.lru_cache(maxsize=256)
def _plate(width: int, height: int) -> Bytes:
    """A rounded rectangle, nearly opaque."""
    radius = height / 5

    def into_corner(length: int) -> Floats:
        from_middle = np.abs(np.arange(length) + 0.5 - length / 2)
        return np.maximum(from_middle - length / 2 + radius, 0)

    distance = np.hypot(into_corner(height)[:, None], into_corner(width))
    return (235 * np.clip(radius + 0.5 - distance, 0, 1)).astype(np.uint8)


def _paints(colour: Colour, opacity: Floats) -> Paints:
    premultiplied = np.outer(opacity, (*colour, 255))
    table = np.column_stack([premultiplied, 1 - opacity])
    return np.rint(256 * table).astype(np.uint16)


@functools.lru_cache(maxsize=64)
def _solid_paints(colour: Colour) -> Paints:
    """For a picture of coverage, with a gamma that thickens thin strokes."""
    return _paints(colour, (np.arange(256) / 255) ** 0.8)


@functools.lru_cache(maxsize=1024)
def _mask_paints(colour: Colour, steps: float, line: int) -> Paints:
    """A tint inside, and an outline `line` pixels thick, which is `steps` of the field."""
    depth = (np.arange(256) - EDGE) * line / max(steps, 0.25)  # pixels inside the edge
    outline = np.clip(line * 0.6 + 0.5 - np.abs(depth), 0, 1)
    return _paints(colour, np.maximum(0.95 * outline, TINT * (depth > 0)))


@kernel
def _distance_field(soft: Bytes) -> Bytes:
    """Roughly each pixel's distance inside the mask's edge, which closes at the box.

    The distance is the height above the edge over the slope. It is 128 on the edge.
    """
    side = len(soft)
    field = np.zeros((side, side), np.uint8)
    for y in range(1, side - 1):
        for x in range(1, side - 1):
            dx = np.float32(soft[y, x + 1]) - np.float32(soft[y, x - 1])
            dy = np.float32(soft[y + 1, x]) - np.float32(soft[y - 1, x])
            slope = np.sqrt(dx * dx + dy * dy) * np.float32(0.5) + np.float32(LEAST_SLOPE)
            inside_mask = (np.float32(soft[y, x]) - np.float32(EDGE)) * np.float32(DEPTH) / slope
            inside_box = np.float32(DEPTH * (min(x, y, side - 1 - x, side - 1 - y) - 1))
            value = min(inside_mask, inside_box) + np.float32(128)
            field[y, x] = min(max(value, np.float32(0)), np.float32(255))
    return field


@kernel
def _paint(canvas: Frame, left: int, top: int, picture: Bytes, paints: Paints) -> None:
    """Blend in the paint for each of the picture's values, where it overlaps the canvas."""
    height, width, channels = canvas.shape
    first = max(left, 0)
    last = min(left + picture.shape[1], width)
    for y in range(max(top, 0), min(top + len(picture), height)):
        values = picture[y - top, first - left :]
        pixels = canvas[y, first:]
        for x in range(last - first):
            value = values[x]
            through = paints[value, THROUGH]
            if through < 256:
                for channel in range(channels):
                    blended = pixels[x, channel] * through + paints[value, channel]
                    pixels[x, channel] = blended >> 8
