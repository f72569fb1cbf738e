"""The part of teaching that the user takes part in: drawing the box, and moving the object."""

from collections.abc import Iterator

import cv2
import numpy as np
from tqdm import tqdm

from livedet.boxes import Boxes, clipped, extents
from livedet.drawing.annotate import COLOURS, caption
from livedet.errors import LivedetError
from livedet.io.frames import MIN_SIDE, Frame
from livedet.io.video.source import Shot, Source
from livedet.io.video.window import CLOSED, Window
from livedet.training.teaching.demonstration import Demonstration
from livedet.training.teaching.template_tracker import TemplateTracker


def _view(source: Source, picture: Frame, text: str, box: Boxes | None = None) -> Frame:
    picture = picture.copy()
    if box is not None:
        x0, y0, x1, y1 = np.rint(box).astype(int).tolist()
        cv2.rectangle(picture, (x0, y0), (x1, y1), COLOURS[0], 2)
    return caption(cv2.flip(picture, 1) if source.selfie else picture, text, bottom=True)


def _ask_for_box(
    source: Source, shots: Iterator[Shot], shot: Shot, window: Window
) -> tuple[Shot, tuple[float, ...]]:
    key = ""
    while source.live and key not in (" ", "q", CLOSED):
        shot = next(shots, shot)
        key = window.show(_view(source, shot.picture, "hold up the object, and press space"))
    drawn = key not in ("q", CLOSED) and window.select(
        _view(source, shot.picture, "drag a box round the object, and press Enter")
    )
    if not drawn:
        raise LivedetError("no box was drawn")
    x, y, width, height = drawn
    return shot, (shot.picture.shape[1] - x - width if source.selfie else x, y, width, height)


def watch(
    source: Source, given: tuple[float, ...] | None, seconds: float, window: Window | None
) -> tuple[Demonstration, int]:
    """The lesson, and how many frames were looked at. `given` is x, y, width and height."""
    shots = iter(source)
    lesson = Demonstration()
    if (first := next(shots, None)) is None:
        raise LivedetError(f"{source.name} gave no frame")
    if given is None:
        assert window
        first, given = _ask_for_box(source, shots, first, window)
    height, width = first.picture.shape[:2]
    start = clipped(np.cumsum(np.reshape(given, (2, 2)), 0).ravel(), width, height)
    if extents(start).min() < MIN_SIDE:
        raise LivedetError(
            f"the box must cover at least {MIN_SIDE}x{MIN_SIDE} pixels "
            f"of the {width}x{height} frame"
        )
    follow = TemplateTracker(first.picture, start)
    seen = 1
    began = None
    lesson.add(first.picture, start)
    for shot in tqdm(shots, "following", unit=" frames", leave=False, disable=None):
        began = shot.time if began is None else began
        seen = seen + 1
        if (box := follow(shot.picture)) is not None:
            lesson.add(shot.picture, box)
        text = "lost: bring it back" if box is None else "move it about; q trains now"
        if shot.time - began >= seconds or (
            window and window.show(_view(source, shot.picture, text, box)) in ("q", CLOSED)
        ):
            break
    if window:
        window.show(_view(source, first.picture, "training...", start), 0.05)
    return lesson, seen
