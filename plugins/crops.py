"""Steady crops of one size for recognition models, as `NAME.crops.zip`."""

import zipfile
from pathlib import Path

import cv2
import numpy as np

import livedet

CONTEXT = 1.4  # a crop's side over its object's longer one
ZOOM_RATE = 0.1  # the crop follows the object's size slowly, so a closing hand stays its size
LARGEST = 2048


class CropArchive:
    """The pictures are named `track-TRACK/FRAME.png`."""

    def __init__(
        self, path: Path, footage: livedet.Footage, crop_size: str = "128", crop_masked: str = "no"
    ) -> None:
        if not crop_size.isdecimal() or not 8 <= int(crop_size) <= LARGEST:
            raise livedet.LivedetError(f"crop_size must be from 8 to {LARGEST}, not {crop_size}")
        if crop_masked.lower() not in ("yes", "no", "true", "false"):
            raise livedet.LivedetError(f"crop_masked must be yes or no, not {crop_masked}")
        self._size = int(crop_size)
        self._masked = crop_masked.lower() in ("yes", "true")
        self._archive = zipfile.ZipFile(path, "w")
        self._sides = dict[int, float]()

    def write(self, shot: livedet.Shot, found: livedet.Detections) -> None:
        for order, one in enumerate(found):
            track = one.track_id if one.track_id >= 0 else order + 1
            size = float(max(one.xyxy[2:] - one.xyxy[:2]))
            side = self._sides.get(track, CONTEXT * size)
            side = self._sides[track] = max(side + ZOOM_RATE * (CONTEXT * size - side), 1.1 * size)
            picture = shot.picture
            centre = (one.xyxy[:2] + one.xyxy[2:]) / 2 - 0.5
            if self._masked:
                picture = cv2.copyTo(picture, found[order].masks()[0].view(np.uint8))
            patch = cv2.getRectSubPix(picture, (round(side) + 1,) * 2, centre.tolist())
            smoothing = cv2.INTER_AREA if side > self._size else cv2.INTER_LINEAR
            png = cv2.imencode(
                ".png", cv2.resize(patch, (self._size,) * 2, interpolation=smoothing)
            )[1]
            self._archive.writestr(
                zipfile.ZipInfo(f"track-{track:03}/{shot.number:06}.png"), png.tobytes()
            )

    def close(self) -> None:
        self._archive.close()
