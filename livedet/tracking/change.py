"""What differs between two frames, judged on thumbnails."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from livedet.boxes import Boxes
from livedet.features.pyramid import Pyramid, crop

THUMBNAIL = 48  # pixels a side, whatever the frame's shape
CHANGED = 9  # grey levels, in any colour; averaging has removed the sensor's noise by now
# a cut changes the mean pixel more, and correlates less
CUT_CHANGE = 22
CUT_LIKENESS = 0.6


def thumbnail(pyramid: Pyramid) -> NDArray[np.uint8]:
    return crop(pyramid, np.array([[0, 0, pyramid.width, pyramid.height]]), THUMBNAIL, THUMBNAIL)[0]


def is_cut(before: NDArray[Any], after: NDArray[Any]) -> bool:
    """Whether this is another scene. A change of exposure, or a pan, is not."""
    if cv2.norm(before, after, cv2.NORM_L1) < CUT_CHANGE * 3 * THUMBNAIL**2:
        return False
    first, second = (
        cv2.resize(picture, (12, 12), None, 0, 0, cv2.INTER_AREA) for picture in (before, after)
    )
    return bool(cv2.matchTemplate(first, second, cv2.TM_CCOEFF_NORMED)[0, 0] < CUT_LIKENESS)


def changed_area(before: NDArray[Any], after: NDArray[Any], pyramid: Pyramid) -> Boxes:
    """No box, or the one round all that has changed."""
    same = cv2.inRange(cv2.absdiff(before, after), (0,) * 4, (CHANGED,) * 4)
    x, y, width, height = cv2.boundingRect(cv2.bitwise_not(same))
    box = np.array([[x - 1, y - 1, x + width + 1, y + height + 1]]) / THUMBNAIL
    return (box * ((pyramid.width, pyramid.height) * 2))[: int(width > 0)]
