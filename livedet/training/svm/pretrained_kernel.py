"""A within-class distance on the pretrained network's features. Only training needs the network."""

import cv2
import numpy as np

from livedet.arrays import Floats
from livedet.features.pyramid import build_pyramid
from livedet.io.files import PathLike
from livedet.pretrained.features import Features, Tap, View
from livedet.pretrained.mobilenet import load_backbone
from livedet.training.svm.examples import Examples
from livedet.training.svm.kernels import Distance, squared_distances

# A middle layer knows which part lies where. Later ones have learnt to ignore the viewpoint.
VIEW = View(side=160, context=1.0, taps=(Tap("stride 16"),))
SITES = VIEW.side // 16  # a side of that layer's map


def pretrained_distance(place: PathLike | None = None) -> Distance:
    """With `embed`, an RBF kernel on that layer. `place` is as for `load_backbone`."""
    features = Features(load_backbone(place), VIEW)
    whole = np.array([[0, 0, VIEW.side, VIEW.side]], np.float32)

    def maps(examples: Examples) -> Floats:
        """(N, sites, channels), less each one's mean, which tells of texture and not of pose."""
        squares = (cv2.resize(picture, (VIEW.side, VIEW.side)) for picture in examples.pictures)
        rows = [features(build_pyramid(square[..., None]), whole) for square in squares]
        found = np.array(rows, np.float32).reshape(len(examples), SITES**2, -1)
        return found - found.mean(1, keepdims=True)

    def distance(first: Examples, second: Examples) -> Floats:
        second_maps = maps(second)
        first_maps = second_maps if first is second else maps(first)
        usual = second_maps.mean(0)
        return squared_distances(
            _masked_unit_rows(first_maps - usual, first),
            _masked_unit_rows(second_maps - usual, second),
        )

    return distance


def _masked_unit_rows(maps: Floats, examples: Examples) -> Floats:
    masks = [
        cv2.resize(mask.astype(np.float32), (SITES, SITES), interpolation=cv2.INTER_AREA)
        for mask in examples.cell_masks
    ]
    rows = (maps * np.reshape(masks, (len(maps), -1, 1))).reshape(len(maps), -1)
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-6))
