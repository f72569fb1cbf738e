"""Saying how much of a lesson was followed, and refusing one that would give a useless model."""

from collections import Counter
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from livedet.boxes import Boxes, centred, centres, clipped, extents, iou, sizes
from livedet.errors import LivedetError
from livedet.io.frames import Frame
from livedet.training.shapes.examples import Sample
from livedet.training.shapes.trainer import TaughtShapes
from livedet.training.teaching.demonstration import Demonstration
from livedet.training.trainer import Trained

SURROUNDINGS = 1.2  # of a box, so that a plain object's outline counts as something to see
THUMBNAIL = 32  # pixels a side, at which noise has averaged out
LEAST_CONTRAST = 5.0  # grey levels, as a deviation: bare walls have 2 to 4, and faces over 40

FEWEST_FRAMES = 10  # of an object
FEWEST_SAMPLES = 5  # of a shape
LEAST_SHARE = 0.25  # that must be followed, as a model misses the views in the rest,
PLENTY = 75  # unless so many were: an object may be in only a part of a long clip
MOST_OF_IT = 0.75  # a smaller share gets a warning
UNMOVED = 0.9  # the IoU with its first box that a still object keeps
SHRUNK = 0.5  # of its first size: a box that slides onto a plain patch collapses

LEAST_F1 = 0.7  # on frames of its own lesson, where sound models have 0.8 or more
LEAST_SKILL = 0.5  # the share of the way from guessing shapes to naming them all


def check_contrast(picture: Frame, box: Boxes) -> None:
    """A tracker follows a blank patch faithfully, so this must be asked first."""
    height, width = picture.shape[:2]
    around = clipped(centred(centres(box), SURROUNDINGS * extents(box)), width, height)
    x0, y0, x1, y1 = np.rint(around).astype(int)
    size = (THUMBNAIL, THUMBNAIL)
    thumbnail = cv2.resize(picture[y0:y1, x0:x1], size, interpolation=cv2.INTER_AREA)
    if thumbnail.std((0, 1)).max() < LEAST_CONTRAST:
        raise LivedetError(
            "there is nothing to see in the box, so no model was written; "
            "check its place and --at, or add light"
        )


def _too_little(followed: int, seen: int, fewest: int) -> bool:
    return followed < max(fewest, min(LEAST_SHARE * seen, PLENTY))


def check_following(demonstration: Demonstration) -> list[str]:
    """What to tell the user, unless too little was followed."""
    found = demonstration.found
    seen = demonstration.seen
    amount = f"followed the object in {found} of {seen} frames ({found / seen:.0%})"
    advice = "show it for longer"
    if demonstration.first_lost is not None:
        amount += f", and first lost it at {demonstration.first_lost:.1f} s"
        advice = "move it slowly, in good light, and keep its shape"
    if _too_little(found, seen, FEWEST_FRAMES):
        raise LivedetError(f"{amount}: too little to learn from, so no model was written; {advice}")

    return [amount, *(f"warning: {doubt}" for doubt in _doubts(demonstration))]


def _doubts(demonstration: Demonstration) -> Iterator[str]:
    if demonstration.found < MOST_OF_IT * demonstration.seen:
        yield "the model will not know the views in which it was lost"
    # A frame may have been shrunk to keep it, so its box is measured against its width.
    boxes = np.array([box / frame.shape[1] for frame, box in demonstration.frames])
    if iou(boxes, boxes[0]).min() > UNMOVED:
        yield "it never moved, so check that the box was on the object"
    shrunk = sizes(boxes).min() / sizes(boxes[0])
    if shrunk < SHRUNK:
        yield f"the box shrank to {shrunk:.0%}; unless the object moved away, the box slid off it"


def check_detector(trained: Trained) -> None:
    precision = trained.figures["precision"]
    recall = trained.figures["recall"]
    if 2 * precision * recall <= LEAST_F1 * (precision + recall):
        raise LivedetError(
            f"the model fails on its own lesson (precision {precision:.2f}, recall {recall:.2f}), "
            "so it was not written; fit the box closely round one distinct object"
        )


def check_samples(samples: Sequence[Sample]) -> list[str]:
    """What to tell the user of each label, unless too little of one was followed."""
    seen = Counter(sample.label for sample in samples)
    found = Counter(sample.label for sample in samples if sample.candidates)
    lines = []
    for label, count in seen.items():
        amount = f"followed {label} in {found[label]} of {count} sampled frames"
        if _too_little(found[label], count, FEWEST_SAMPLES):
            raise LivedetError(
                f"{amount}: too little to learn from, so no model was written; "
                "keep each shape in view for longer"
            )
        lines.append(amount)
    return lines


def check_shapes(taught: TaughtShapes) -> None:
    """Each label weighs the same, or one that was shown for longer could hide the rest."""
    tested: Counter[str] = Counter()
    for (true, _), count in taught.tested.items():
        tested[true] += count
    if len(tested) < 2:
        return
    accuracy = np.mean([taught.tested[label, label] / count for label, count in tested.items()])
    chance = 1 / len(tested)
    if accuracy < chance + LEAST_SKILL * (1 - chance):
        raise LivedetError(
            f"the shapes cannot be told apart (held-out accuracy {accuracy:.2f}), "
            "so no model was written; hold one distinct shape for each label"
        )
