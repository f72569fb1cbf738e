"""Matching detections to the truth, and the figures that follow."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from livedet.arrays import Bytes, Flags, Floats, Indices, Numbers, Strings
from livedet.boxes import Boxes, inside, iou, relative, sizes
from livedet.datasets.scenes import Instance, Scene, stretch
from livedet.detection.detections import EDGE, Detections

# What a detection is matched to, if not to a true object.
FALSE = -1
IGNORED = -2

STRICT = 0.5  # the IoU of AP50
LOOSE = 0.3  # the IoU at which precision and recall are counted
LOWEST_SCORE = 0.01  # the threshold at which to scan for average precision
MASK_GRID = 128  # pixels a side on which two masks are compared


def match(overlaps: Floats, in_ignored: Floats, least: float) -> Indices:
    """For each detection, best first: the number of its true object, FALSE or IGNORED. As COCO.

    `overlaps` has its IoU with each object, and `in_ignored` its share in each ignored box.
    """
    matches = np.where(in_ignored.max(1, initial=0) >= least, IGNORED, FALSE)
    overlaps = overlaps.copy()
    for detection in np.flatnonzero(overlaps.max(1, initial=0) >= least):
        best = overlaps[detection].argmax()
        if overlaps[detection, best] >= least:
            matches[detection] = best
            overlaps[:, best] = 0  # an object is matched only once
    return matches


def mask_iou(mask: Bytes, box: Boxes, true_mask: Bytes, true_box: Boxes) -> float:
    """Of two soft masks, each stretched over its own box."""
    both = np.concatenate([np.minimum(box, true_box)[:2], np.maximum(box, true_box)[2:]])
    grid = (MASK_GRID, MASK_GRID)
    found = stretch(mask, relative(box, both) * MASK_GRID, grid) > EDGE
    true = stretch(true_mask, relative(true_box, both) * MASK_GRID, grid) > EDGE
    shared = int((found & true).sum())
    either = int((found | true).sum())
    return shared / max(either, 1)


class Marked(NamedTuple):
    """One scene's detections, matched to its true objects. It keeps no pixels."""

    # For each detection:
    boxes: Boxes
    score: Floats
    label: Strings
    strict: Indices  # as `match` gives at that IoU
    loose: Indices
    # For each true object:
    truth: Boxes
    true_label: Strings  # "" where it is not labelled
    overlap: Floats  # the IoU of the box that fits it best
    found_at: Floats  # the score of its detection, -1 if it has none
    mask_iou: Floats  # NaN where it is not outlined
    label_right: Floats  # 1 or 0; NaN where it is not labelled
    keypoint_error: Floats  # the mean distance over the object's size; NaN where there is none
    pose_offset: Floats  # (objects, parameters); NaN where it is not found
    # The scene matched again, each object only by its own label. None where nothing would differ.
    labelled: Marked | None = None

    def only(self, detections: Flags, objects: Flags) -> Marked:
        """Some detections and objects. A match to an object that is left out becomes IGNORED."""
        renumbered = np.where(objects, np.cumsum(objects) - 1, IGNORED)
        renumbered = np.append(renumbered, [IGNORED, FALSE])  # which index these last places
        return Marked(
            boxes=self.boxes[detections],
            score=self.score[detections],
            label=self.label[detections],
            strict=renumbered[self.strict[detections]],
            loose=renumbered[self.loose[detections]],
            truth=self.truth[objects],
            true_label=self.true_label[objects],
            overlap=self.overlap[objects],
            found_at=self.found_at[objects],
            mask_iou=self.mask_iou[objects],
            label_right=self.label_right[objects],
            keypoint_error=self.keypoint_error[objects],
            pose_offset=self.pose_offset[objects],
        )


def mark(scene: Scene, found: Detections) -> Marked:
    """Match a scene's detections, and compare each object with its match at the loose IoU."""
    ignored = [instance for instance in scene.instances if instance.ignored]
    overlaps = iou(found.xyxy[:, None], scene.boxes())
    in_ignored = inside(found.xyxy[:, None], scene.boxes(ignored=True))
    marked = _compare(scene, found, overlaps, in_ignored)

    own_overlaps = overlaps * _labels_agree(found, scene.objects)
    in_own_ignored = in_ignored * _labels_agree(found, ignored)
    if np.array_equal(own_overlaps, overlaps) and np.array_equal(in_own_ignored, in_ignored):
        return marked
    return marked._replace(labelled=_compare(scene, found, own_overlaps, in_own_ignored))


def _labels(instances: list[Instance]) -> Strings:
    return np.array([instance.label for instance in instances], str)


def _labels_agree(found: Detections, instances: list[Instance]) -> Flags:
    """(detections, instances). Any label agrees with an instance that has none."""
    labels = _labels(instances)
    return (found.label[:, None] == labels) | (labels == "")


def _compare(scene: Scene, found: Detections, overlaps: Floats, in_ignored: Floats) -> Marked:
    objects = scene.objects
    loose = match(overlaps, in_ignored, LOOSE)

    found_at = np.full(len(objects), -1.0)
    mask_ious = np.array([np.nan if true.mask is None else 0 for true in objects], float)
    label_right = np.array([0 if true.label else np.nan for true in objects], float)
    keypoint_errors = np.full(len(objects), np.nan)
    pose_offset = np.full((len(objects), len(found.pose_names)), np.nan)
    for detection in np.flatnonzero(loose >= 0):
        number = loose[detection]
        true = objects[number]
        found_at[number] = found.score[detection]
        if true.label:
            label_right[number] = found.label[detection] == true.label
        if true.mask is not None:
            mask = found.soft_masks[detection]
            mask_ious[number] = mask_iou(mask, found.xyxy[detection], true.mask, true.box)
        if true.keypoints is not None and len(true.keypoints) == len(found.keypoint_names):
            apart = (found.keypoints[detection] - true.keypoints)[:, :2]
            keypoint_errors[number] = np.nanmean(np.linalg.norm(apart, axis=1)) / sizes(true.box)
        if len(true.pose) == len(found.pose_names):
            pose_offset[number] = found.pose[detection] - true.pose

    return Marked(
        boxes=found.xyxy,
        score=found.score,
        label=found.label,
        strict=match(overlaps, in_ignored, STRICT),
        loose=loose,
        truth=scene.boxes(),
        true_label=_labels(objects),
        overlap=overlaps.max(0, initial=0),
        found_at=found_at,
        mask_iou=mask_ious,
        label_right=label_right,
        keypoint_error=keypoint_errors,
        pose_offset=pose_offset,
    )


def _split_by_label(scene: Marked, labels: list[str]) -> dict[str, Marked]:
    """Most labels are absent from most scenes, so those share one empty part."""
    nothing = scene.only(np.zeros(len(scene.boxes), bool), np.zeros(len(scene.truth), bool))
    present = {*scene.label.tolist(), *scene.true_label.tolist()}
    parts = {one: scene.only(scene.label == one, scene.true_label == one) for one in present}
    return {label: parts.get(label, nothing) for label in labels}


def _mean_of_known(values: Floats) -> float | None:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else None


@dataclass(frozen=True)
class Evaluation:
    """A detection is right if it covers an object, whatever its label; but see `labelled`."""

    scenes: list[Marked]

    def labelled(self) -> Evaluation:
        """All labels pooled, with a wrong label counted as a false detection and a miss."""
        return Evaluation([scene.labelled or scene for scene in self.scenes])

    def by_label(self) -> dict[str, Evaluation]:
        """For each label that some object has, in order: its detections matched to its objects."""
        scenes = self.labelled().scenes
        labels = sorted(set(self.all("true_label").tolist()) - {""})
        parts = [_split_by_label(scene, labels) for scene in scenes]
        return {label: Evaluation([part[label] for part in parts]) for label in labels}

    def all(self, name: str) -> Numbers:
        """One field of `Marked`, over every scene."""
        return np.concatenate([getattr(scene, name) for scene in self.scenes])

    def ranked(self, strict: bool) -> tuple[Floats, Flags]:
        """Every detection's score, best first, and whether it is right."""
        score = self.all("score")
        matches = self.all("strict" if strict else "loose")
        order = np.argsort(-score, kind="stable")
        order = order[matches[order] != IGNORED]
        return score[order], matches[order] >= 0

    def curve(self, strict: bool) -> tuple[Floats, Floats]:
        """Recall and precision after each detection."""
        _, right = self.ranked(strict)
        hits = np.cumsum(right)
        recall = hits / max(len(self.all("truth")), 1)
        precision = hits / np.arange(1, len(hits) + 1)
        return recall, precision

    def average_precision(self, strict: bool = True) -> float:
        """COCO's: the mean, over 101 recalls, of the best precision at that recall or more."""
        recall, precision = self.curve(strict)
        envelope = np.maximum.accumulate(precision[::-1])[::-1]
        envelope = np.append(envelope, 0)  # for the recalls that are never reached
        places = np.searchsorted(recall, np.linspace(0, 1, 101))
        return float(envelope[places].mean())

    def mean_overlap(self) -> float:
        """How well each true object's best box fits it."""
        return _mean_of_known(self.all("overlap")) or 0.0

    def figures(self, threshold: float, pose: Sequence[tuple[str, bool]] = ()) -> dict[str, float]:
        """The figures that the data allow. A missed object counts as a wrong mask and label.

        `pose` has each parameter's name, and whether it is an angle in degrees.
        """
        score, right = self.ranked(strict=False)
        false = int((~right & (score >= threshold)).sum())
        found = self.all("found_at") >= threshold
        hits = int(found.sum())

        figures: dict[str, float | None] = {}
        if len(found):
            figures["ap50"] = self.average_precision(strict=True)
            figures["ap30"] = self.average_precision(strict=False)
            figures["precision"] = hits / max(hits + false, 1)
            figures["recall"] = hits / len(found)
        figures["false_per_frame"] = false / len(self.scenes)
        figures["mask_iou"] = _mean_of_known(self.all("mask_iou") * found)
        figures["label_accuracy"] = _mean_of_known(self.all("label_right") * found)
        figures["keypoint_error"] = _mean_of_known(self.all("keypoint_error")[found])
        pose_offsets = self.all("pose_offset")[found].T
        for offsets, (name, is_angle) in zip(pose_offsets, pose, strict=False):
            if is_angle:
                offsets = (offsets + 180) % 360 - 180
            figures[f"{name}_error"] = _mean_of_known(np.abs(offsets))
        return {name: value for name, value in figures.items() if value is not None}
