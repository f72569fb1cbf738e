"""What differs between two frames, judged on thumbnails."""

import cv2
import numpy as np

from livedet.arrays import Bytes
from livedet.boxes import NO_BOXES, Boxes
from livedet.features.pyramid import Pyramid, crop

Part = tuple[slice, slice]  # rows and columns
THUMBNAIL = 48  # pixels a side, whatever the frame's shape
CHANGED = 9  # grey levels, in any colour; averaging has removed the sensor's noise by now
CUT_CHANGE = 22  # a cut changes the mean pixel by more grey levels
CUT_CORRELATION = 0.6  # and leaves the two pictures less correlated,
COARSE = 12  # even at so few pixels a side that a pan does not matter


def thumbnail(pyramid: Pyramid) -> Bytes:
    whole = np.array([[0, 0, pyramid.width, pyramid.height]])
    return crop(pyramid, whole, THUMBNAIL, THUMBNAIL)[0]


def is_cut(before: Bytes, after: Bytes) -> bool:
    """Whether this is another scene. A change of exposure, or a pan, is not."""
    if cv2.norm(before, after, cv2.NORM_L1) < CUT_CHANGE * 3 * THUMBNAIL**2:
        return False
    first = cv2.resize(before, (COARSE, COARSE), interpolation=cv2.INTER_AREA)
    second = cv2.resize(after, (COARSE, COARSE), interpolation=cv2.INTER_AREA)
    return bool(cv2.matchTemplate(first, second, cv2.TM_CCOEFF_NORMED)[0, 0] < CUT_CORRELATION)


def changed_pixels(before: Bytes, after: Bytes, by: int = CHANGED) -> Bytes:
    """255 where they differ, and 0 elsewhere."""
    same = cv2.inRange(cv2.absdiff(before, after), (0,) * 4, (by,) * 4)
    return np.asarray(cv2.bitwise_not(same))


def part_round(centre: complex, reach: float, frame_size: tuple[int, int]) -> Part:
    """Of a thumbnail: what lies within `reach` frame pixels of a point, across and down."""
    width, height = frame_size
    spans = []
    for middle, length in ((centre.imag, height), (centre.real, width)):
        start = round((middle - reach) / length * THUMBNAIL)
        stop = round((middle + reach) / length * THUMBNAIL)
        spans.append(slice(max(start, 0), max(stop, 0)))
    return spans[0], spans[1]


def area_of(changed: Bytes, frame_size: tuple[int, int]) -> Boxes:
    """No box, or the one round all the pixels that have changed."""
    x, y, width, height = cv2.boundingRect(changed)
    if not width:
        return NO_BOXES
    box = np.array([[x - 1, y - 1, x + width + 1, y + height + 1]]) / THUMBNAIL
    return box * (*frame_size, *frame_size)
