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
from livedet.training.teaching.checks import check_contrast
from livedet.training.teaching.demonstration import Demonstration
from livedet.training.teaching.template_tracker import TemplateTracker

QUIT_KEYS = ("q", CLOSED)

Rectangle = tuple[float, ...]  # x, y, width and height


def watch(
    source: Source, given: Rectangle | None, seconds: float, window: Window | None
) -> Demonstration:
    """The object starts in the `given` rectangle, or else in one that the user draws."""
    shots = iter(source)
    first = next(shots, None)
    if first is None:
        raise LivedetError(f"{source.name} gave no frame")
    if given is None:
        assert window
        first, given = _ask_for_box(source, shots, first, window)
    first_box = _box_within(first.picture, given)
    check_contrast(first.picture, first_box)

    tracker = TemplateTracker(first.picture, first_box)
    demonstration = Demonstration()
    demonstration.add(first.picture, first_box)
    start_time = None
    for shot in tqdm(shots, "following", unit=" frames", leave=False, disable=None):
        if start_time is None:
            start_time = shot.time
        box = tracker(shot.picture)
        if box is None:
            demonstration.miss(shot.time)
        else:
            demonstration.add(shot.picture, box)
        if shot.time - start_time >= seconds:
            break
        if window:
            text = "lost: bring it back" if box is None else "move it about; q trains now"
            key = window.show(_view(source, shot.picture, text, box))
            if key in QUIT_KEYS:
                break
    if window:
        window.show(_view(source, first.picture, "training...", first_box), 0.05)
    return demonstration


def _ask_for_box(
    source: Source, shots: Iterator[Shot], shot: Shot, window: Window
) -> tuple[Shot, Rectangle]:
    """The frame on which the user drew, and the rectangle. A camera first runs until space."""
    key = ""
    while source.live and key not in (" ", *QUIT_KEYS):
        shot = next(shots, shot)
        key = window.show(_view(source, shot.picture, "hold up the object, and press space"))
    drawn = None
    if key not in QUIT_KEYS:
        view = _view(source, shot.picture, "drag a box round the object, and press Enter")
        drawn = window.select(view)
    if not drawn:
        raise LivedetError("no box was drawn")
    x, y, width, height = drawn
    if source.selfie:  # it was drawn on the mirror image
        x = shot.picture.shape[1] - x - width
    return shot, (x, y, width, height)


def _box_within(picture: Frame, rectangle: Rectangle) -> Boxes:
    """The part of the rectangle that lies in the picture, which must be enough to follow."""
    corner, extent = np.reshape(rectangle, (2, 2))
    height, width = picture.shape[:2]
    box = clipped(np.concatenate([corner, corner + extent]), width, height)
    if extents(box).min() < MIN_SIDE:
        raise LivedetError(
            f"the box must cover at least {MIN_SIDE}x{MIN_SIDE} pixels "
            f"of the {width}x{height} frame"
        )
    return box


def _view(source: Source, picture: Frame, text: str, box: Boxes | None = None) -> Frame:
    """What the window shows: the picture with the box, mirrored for a selfie, and a caption."""
    view = picture.copy()
    if box is not None:
        x0, y0, x1, y1 = np.rint(box).astype(int).tolist()
        cv2.rectangle(view, (x0, y0), (x1, y1), COLOURS[0], 2)
    if source.selfie:
        view = cv2.flip(view, 1)
    return caption(view, text, bottom=True)
