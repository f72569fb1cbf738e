"""What differs between two frames, judged on thumbnails."""

import cv2
import numpy as np

from livedet.arrays import Bytes
from livedet.boxes import NO_BOXES, Boxes
from livedet.features.pyramid import Pyramid, crop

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


def changed_area(before: Bytes, after: Bytes, frame_size: tuple[int, int]) -> Boxes:
    """No box, or the one round all that has changed."""
    same = cv2.inRange(cv2.absdiff(before, after), (0,) * 4, (CHANGED,) * 4)
    x, y, width, height = cv2.boundingRect(cv2.bitwise_not(same))
    if not width:
        return NO_BOXES
    box = np.array([[x - 1, y - 1, x + width + 1, y + height + 1]]) / THUMBNAIL
    return box * (*frame_size, *frame_size)
