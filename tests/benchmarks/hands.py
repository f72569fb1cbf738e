"""The hand model's accuracy beside MediaPipe's, by source, skin tone and condition."""

import cv2
import numpy as np
from hand_sets import CONDITIONS, evaluated, load

from benchmarks.common import choose, heading, packed, peer, row
from benchmarks.own_objects import evaluation_of
from livedet.boxes import centres, sizes
from livedet.evaluation.metrics import Evaluation
from livedet.weights.recipe.held_out import SOURCES

SHOWN = ("ap50", "precision", "recall")
SETS = ("signing", "webcam", "egohands", "masks", "shapes", "keypoints", "gloves")


def contenders(scenes):
    """For livedet and MediaPipe: the marks, and the threshold."""
    theirs = peer("mediapipe_boxes", [packed(scene.picture) for scene in scenes])
    return evaluated(scenes), (evaluation_of(scenes, theirs), 0)


def report(name, results, chosen=None):
    figures = []
    for marks, threshold in results:
        some = marks if chosen is None else Evaluation([marks.scenes[i] for i in chosen])
        figures.append(some.figures(threshold))
    row(
        name,
        *(" / ".join(f"{one[key]:.2f}" for key in SHOWN) for one in figures),
        *(f"{one['keypoint_error']:.3f}" if "keypoint_error" in one else "" for one in figures),
    )


def stills():
    heading("set", "livedet", "MediaPipe", "livedet's keypoints", "MediaPipe's")
    for name in SETS:
        report(f"dev-{name}", contenders(load(f"dev-{name}")[0]))
    held = [scene for name in ("train", "train-webcam") for scene in load(name, SOURCES)[0]]
    report("held-out training sources", contenders(held))
    scenes, sources = load("dev-signing")
    for name, change in CONDITIONS.items():
        report(f"dev-signing, {name}", contenders(list(map(change, scenes))))
    results = contenders(scenes)
    for source in sorted(set(sources)):
        report(f"dev-signing, {source}", results, np.flatnonzero(sources == source))
    report("dev-signing, the bank alone", [evaluated(scenes, verifier="none")])
    for name, figure in (("masks", "mask_iou"), ("shapes", "label_accuracy")):
        marks, threshold = evaluated(load(f"dev-{name}")[0])
        row(figure, marks.figures(threshold)[figure])


def lightness_of(picture, box):
    """The median L* in the middle of the box, which mixes skin tone with lighting."""
    middle = cv2.getRectSubPix(picture, (int(sizes(box) / 5) + 1,) * 2, centres(box).tolist())
    return np.median(cv2.cvtColor(middle, cv2.COLOR_BGR2Lab)[..., 0]) / 2.55


def skin_tones():
    scenes = [scene for name in SETS[:-1] for scene in load(f"dev-{name}")[0]]
    lightness = np.array([lightness_of(s.picture, box) for s in scenes for box in s.boxes()])
    results = contenders(scenes)
    found = [marks.all("found_at") >= threshold for marks, threshold in results]
    errors = [marks.all("keypoint_error") for marks, _ in results]
    heading("lightness", "hands", "livedet's recall", "MediaPipe's", "livedet's keypoints", "its")
    for low, high in ((0, 35), (35, 50), (50, 65), (65, 101)):
        chosen = (low <= lightness) & (lightness < high)
        placed = zip(errors, found, strict=True)
        row(
            f"L* {low} to {min(high, 100)}",
            chosen.sum(),
            *(f"{hits[chosen].mean():.2f}" for hits in found),
            *(f"{np.nanmean(error[chosen & hits]):.3f}" for error, hits in placed),
        )


if __name__ == "__main__":
    choose(stills, skin_tones)
