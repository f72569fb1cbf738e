"""Steady crops of one size for recognition models, as `NAME.crops.zip`."""

import zipfile
from pathlib import Path

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

import livedet

CONTEXT = 1.4  # a crop's side over its object's longer one
LEAST_CONTEXT = 1.1  # the same, for an object that grows faster than its crop follows
ZOOM_RATE = 0.1  # the crop follows the object's size slowly, so a closing hand stays its size
# The range of `crop_size`, in pixels.
SMALLEST = 8
LARGEST = 2048


class CropArchive:
    """The pictures are named `track-TRACK/FRAME.png`."""

    def __init__(
        self, path: Path, footage: livedet.Footage, crop_size: str = "128", crop_masked: str = "no"
    ) -> None:
        if not crop_size.isdecimal() or not SMALLEST <= int(crop_size) <= LARGEST:
            raise livedet.LivedetError(
                f"crop_size must be from {SMALLEST} to {LARGEST}, not {crop_size}"
            )
        if crop_masked.lower() not in ("yes", "no", "true", "false"):
            raise livedet.LivedetError(f"crop_masked must be yes or no, not {crop_masked}")
        self._size = int(crop_size)
        self._masked = crop_masked.lower() in ("yes", "true")
        self._archive = zipfile.ZipFile(path, "w")
        self._sides: dict[int, float] = {}  # of each track's last crop

    def write(self, shot: livedet.Shot, found: livedet.Detections) -> None:
        for order, one in enumerate(found):
            track = one.track_id if one.track_id >= 0 else order + 1
            picture = shot.picture
            if self._masked:
                mask = found[order].masks()[0]
                picture = cv2.copyTo(picture, mask.view(np.uint8))
            side = self._next_side(track, one.xyxy)
            _, png = cv2.imencode(".png", self._crop(picture, one.xyxy, side))
            entry = zipfile.ZipInfo(f"track-{track:03}/{shot.number:06}.png")
            self._archive.writestr(entry, png.tobytes())

    def _next_side(self, track: int, box: NDArray[np.float32]) -> float:
        size = float(max(box[2:] - box[:2]))
        wanted = CONTEXT * size
        side = self._sides.get(track, wanted)
        side += ZOOM_RATE * (wanted - side)
        self._sides[track] = max(side, LEAST_CONTEXT * size)
        return self._sides[track]

    def _crop(self, picture: MatLike, box: NDArray[np.float32], side: float) -> MatLike:
        centre = (box[:2] + box[2:]) / 2 - 0.5  # OpenCV counts from the first pixel's centre
        pixels = round(side) + 1
        patch = cv2.getRectSubPix(picture, (pixels, pixels), centre.tolist())
        smoothing = cv2.INTER_AREA if side > self._size else cv2.INTER_LINEAR
        return cv2.resize(patch, (self._size, self._size), interpolation=smoothing)

    def close(self) -> None:
        self._archive.close()
