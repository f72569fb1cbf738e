"""Turned crops for the keypoint network to learn from."""

from typing import NamedTuple

import numpy as np

from livedet.arrays import Bytes, Floats, Selection
from livedet.boxes import best_iou, iou, jittered, most_inside, sizes, squares
from livedet.datasets.scenes import Scene
from livedet.detection.alignment import Keypoints, Regions, regions_round, to_region
from livedet.detection.crops import Crops, network_inputs
from livedet.features.pyramid import Pyramid
from livedet.model.skeleton import Skeleton

SIDE = 128  # of a crop, in pixels
CONTEXT = 1.3  # its side over its region's
SHIFT = 0.05  # how far off a region is, as deviations: in its sides,
ZOOM = 0.09  # in log size,
TURNS = np.radians([11, 35, 120])  # and in angle, with
TURN_ODDS = (0.8, 0.17, 0.03)  # these chances
HOLDS = 0.4  # a region whose square has this IoU with an object's must find its keypoints
DOUBTFUL = 0.15  # and one that has this with what the scene ignores is left out
NOWHERE = 8  # the keypoints in a crop with no object near it
BLURRY = 30  # pixels; the keypoints of a smaller object cannot be seen


class KeypointSamples(NamedTuple):
    """Parallel arrays, one row a crop."""

    inputs: Bytes
    keypoints: Keypoints  # in sides of the region, from its centre
    weight: Floats  # of their error: the region's side over the object's size, or 0
    pose: Floats

    def take(self, rows: Selection) -> KeypointSamples:
        return KeypointSamples._make(part[rows] for part in self)

    @classmethod
    def joined(cls, parts: list[KeypointSamples]) -> KeypointSamples:
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))


def true_keypoints(scene: Scene, skeleton: Skeleton) -> Keypoints:
    keypoints = [one.keypoints for one in scene.objects]
    return np.array(keypoints, np.float32).reshape(-1, len(skeleton), 3)


def joined(*parts: Regions) -> Regions:
    return Regions._make(
        np.concatenate(part, dtype=np.float32) for part in zip(*parts, strict=True)
    )


def near_regions(regions: Regions, rng: np.random.Generator, amount: float = 1) -> Regions:
    count = len(regions.boxes)
    shift = rng.normal(0, SHIFT * amount, (count, 2))
    zoom = np.exp(rng.normal(0, ZOOM * amount, (count, 1)))
    boxes = jittered(regions.boxes, sizes(regions.boxes)[:, None].repeat(2, 1), shift, zoom)
    turns = rng.normal(0, rng.choice(TURNS, count, p=TURN_ODDS) * amount)
    return Regions(boxes, (regions.angles + turns).astype(np.float32))


def unambiguous(regions: Regions, scene: Scene) -> Regions:
    """Without those on what the scene ignores."""
    ignored = scene.boxes(ignored=True)
    inside = most_inside(regions.boxes, ignored) / 2
    doubt = np.maximum(best_iou(regions.boxes, squares(ignored)), inside)
    overlap = best_iou(regions.boxes, squares(scene.boxes()))
    return regions.take(doubt < np.maximum(overlap, DOUBTFUL))


def cut_keypoint_samples(
    scene: Scene, pyramid: Pyramid, regions: Regions, skeleton: Skeleton, pose_size: int
) -> KeypointSamples:
    count = len(regions.boxes)
    samples = KeypointSamples(
        inputs=network_inputs(pyramid, Crops(*regions, SIDE, CONTEXT)),
        keypoints=np.full((count, len(skeleton), 3), NOWHERE, np.float32),
        weight=np.zeros(count, np.float32),
        pose=np.zeros((count, pose_size), np.float32),
    )
    if scene.objects:
        keypoints = true_keypoints(scene, skeleton)
        truth = regions_round(keypoints, skeleton.axis)
        overlaps = iou(regions.boxes[:, None], truth.boxes)
        # Of two that overlap, the one that stands more upright is meant.
        upright = np.cos(regions.angles[:, None] - truth.angles)
        nearest = (overlaps * (3 + upright)).argmax(1)
        held = overlaps[np.arange(count), nearest] > HOLDS
        size = sizes(scene.boxes())[nearest]
        samples.keypoints[:] = to_region(keypoints[nearest], regions)
        samples.weight[:] = held * (size > BLURRY) * sizes(regions.boxes) / size
        samples.pose[:] = np.array([one.pose for one in scene.objects])[nearest]
    return samples
