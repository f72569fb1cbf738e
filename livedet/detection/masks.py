"""A detection's mask: its mode's, sharpened by the verifier's, its keypoints and its colours."""

from typing import NamedTuple

import numpy as np

from livedet.arrays import Bytes, Floats, Integers, Numbers
from livedet.boxes import Boxes
from livedet.detection.alignment import NO_KEYPOINTS
from livedet.detection.verifiers.interface import Verified
from livedet.features.pyramid import LANE_NUMBERS, Pixels, Pyramid, grid_of, resample
from livedet.model.skeleton import Skeleton
from livedet.simd.jit import inner, kernel
from livedet.simd.vectors import (
    LANES,
    Lanes,
    convert,
    largest,
    load,
    magnitude,
    maximum,
    minimum,
    root,
    store,
    view,
    zeros,
)

SIDE = 64  # of a soft mask, in pixels
LEVELS = 12  # of each colour, up to the brightest in the box
DIMMEST = 32  # a box counts as at least this bright, so that noise near black is not colour
MODE_LOGIT = 4.0  # where a mode's mask is certain
BESIDE_VERIFIER = 0.12  # the share of that which counts when the verifier has drawn a mask too
COLOUR_LOGIT = 2.6  # the most that a pixel's colour adds
PRIOR_COUNT = 2  # added to each bin of both histograms, so that a rare colour says little
# With keypoints. Depths are inside the nearest limb, in lengths of the object's axis.
FIGURE_LOGIT = 10.0  # for each unit of depth,
FIGURE_CORE = 0.2  # up to this,
FIGURE_REACH = 0.15  # and down to this far outside
BESIDE_FIGURE = 0.4  # the share of the other masks that then counts
FIGURE_COLOUR_LOGIT = 4.0  # colours are trusted more, as the limbs sample them cleanly
LEAST_AXIS = 0.33  # of the box's longer side
INSIDE, OUTSIDE = range(2)  # the two histograms
_WHOLE = (0.0, 0.0, 1.0, 1.0)
_NO_MASKS = np.zeros((0, 2, 2), np.float32)


class _ToLogits(NamedTuple):
    """A mask's value times `gain`, plus `offset`, is a logit."""

    gain: float
    offset: float


class _Figures(NamedTuple):
    """Each object's keypoints, and the flesh between them."""

    keypoints: Floats
    limbs: Integers
    radii: Floats
    axis: Integers


class _Drawn(NamedTuple):
    """Small masks, and the boxes that they span."""

    masks: Numbers
    boxes: Boxes


def refine_masks(
    pyramid: Pyramid, verified: Verified, mode_masks: Bytes, skeleton: Skeleton
) -> Bytes:
    """(N, SIDE, SIDE) soft masks over the verified boxes."""
    if verified.masks is None and mode_masks.min(initial=255) == 255:  # it learnt from boxes alone
        return np.full((len(mode_masks), SIDE, SIDE), 255, np.uint8)
    by_verifier = _Drawn(_NO_MASKS, verified.boxes)
    if verified.masks is not None and verified.mask_boxes is not None:
        by_verifier = _Drawn(np.ascontiguousarray(verified.masks), verified.mask_boxes)
    keypoints = NO_KEYPOINTS if verified.keypoints is None else verified.keypoints
    figures = _Figures(keypoints, skeleton.limbs, skeleton.radii, skeleton.axis)
    return _refine(pyramid, _Drawn(mode_masks, verified.boxes), by_verifier, figures)


@inner
def _length_of(figures: _Figures, number: int, box: Boxes) -> float:
    """Of its axis, which is foreshortened where the keypoints' depth is wrong."""
    start = figures.keypoints[number, figures.axis[0]]
    end = figures.keypoints[number, figures.axis[1]]
    length = np.sqrt((end[0] - start[0]) ** 2 + (end[1] - start[1]) ** 2 + (end[2] - start[2]) ** 2)
    return max(length, LEAST_AXIS * max(box[2] - box[0], box[3] - box[1]))


@inner
def _add_figure(figures: _Figures, number: int, box: Boxes, depth: Floats, logits: Floats) -> None:
    """Favour what lies inside the limbs, which are capsules. `depth` is scratch."""
    unit = 1 / _length_of(figures, number, box)
    across = (box[2] - box[0]) / SIDE * unit
    down = (box[3] - box[1]) / SIDE * unit
    for i in range(SIDE * SIDE):
        depth[i] = -FIGURE_REACH
    for limb in range(len(figures.limbs)):
        start = figures.keypoints[number, figures.limbs[limb, 0]]
        end = figures.keypoints[number, figures.limbs[limb, 1]]
        u = (end[0] - start[0]) * unit
        v = (end[1] - start[1]) * unit
        reciprocal = 1 / (u * u + v * v + 1e-6)
        for column in range(0, SIDE, LANES):
            columns = load(LANE_NUMBERS, 0, LANES) + (column + 0.5)
            x = columns * across + (box[0] - start[0]) * unit
            for row in range(SIDE):
                y = (row + 0.5) * down + (box[1] - start[1]) * unit
                along = minimum(maximum((x * u + y * v) * reciprocal, 0), 1)
                dx = x - along * u
                dy = y - along * v
                inside = figures.radii[limb] - root(dx * dx + dy * dy)
                at = row * SIDE + column
                store(depth, at, maximum(load(depth, at, LANES), inside))
    for i in range(0, SIDE * SIDE, LANES):
        added = minimum(load(depth, i, LANES), FIGURE_CORE) * FIGURE_LOGIT
        store(logits, i, load(logits, i, LANES) * BESIDE_FIGURE + added)


@inner
def _between(start: float, end: float, i: int, length: int) -> tuple[int, float]:
    """Where sample `i` of a span, in units of the whole, falls among `length` values.

    Returns the value before it, and the weight of the value after.
    """
    place = (start + (end - start) * (i + 0.5) / SIDE) * length - 0.5
    place = min(max(place, 0), length - 1.001)
    return int(place), place - int(place)


@inner
def _part_of(square: Boxes, box: Boxes) -> tuple[float, ...]:
    """The box's corners, from 0 to 1 across the square."""
    left = square[0]
    top = square[1]
    side = np.float64(square[2] - left)
    x0 = (box[0] - left) / side
    y0 = (box[1] - top) / side
    x1 = (box[2] - left) / side
    y1 = (box[3] - top) / side
    return x0, y0, x1, y1


@inner
def _add_mask(
    mask: Numbers, part: tuple[float, ...], to_logits: _ToLogits, lines: Floats, logits: Floats
) -> None:
    """Stretch a part of a small mask bilinearly over `logits`, and add it. `lines` is scratch."""
    x0, y0, x1, y1 = part
    height, width = mask.shape
    for x in range(SIDE):
        left, weight = _between(x0, x1, x, width)
        for y in range(height):
            before = np.float32(mask[y, left])
            after = np.float32(mask[y, left + 1])
            lines[y, x] = before + np.float32(weight) * (after - before)
    for y in range(SIDE):
        above, weight = _between(y0, y1, y, height)
        for x in range(0, SIDE, LANES):
            upper = load(lines, above * SIDE + x, LANES)
            lower = load(lines, (above + 1) * SIDE + x, LANES)
            added = (upper + (lower - upper) * weight) * to_logits.gain + to_logits.offset
            store(logits, y * SIDE + x, load(logits, y * SIDE + x, LANES) + added)


@inner
def _sigmoid(logits: Lanes) -> Lanes:
    """Two parabolas that come close to the logistic curve, and reach 0 and 1 at -4 and 4."""
    scaled = minimum(maximum(logits * 0.25, -1), 1)
    return 0.5 + scaled * (1 - 0.5 * magnitude(scaled))


@inner
def _bin_colours(pixels: Pixels) -> None:
    """Replace each pixel by its bin in a colour histogram."""
    peaks = view(zeros(np.uint32, LANES), np.uint8) + DIMMEST
    for i in range(0, SIDE * SIDE, LANES):
        peaks = maximum(peaks, view(load(pixels, i, LANES), np.uint8))
    brightest = largest(peaks) + 1
    for i in range(0, SIDE * SIDE, LANES):
        words = view(load(pixels, i, LANES), np.int32)
        place = zeros(np.int32, LANES)
        for channel in range(3):
            values = convert((words >> 8 * channel) & 255, np.float32)
            place = place * LEVELS + convert(values * (LEVELS / brightest), np.int32)
        store(pixels, i, place)


@inner
def _add_colour(
    bins: Integers, most: float, logits: Floats, probabilities: Floats, counts: Floats
) -> None:
    """Favour the colours that are commoner inside the mask than outside it.

    `probabilities` and `counts` are scratch.
    """
    for i in range(0, SIDE * SIDE, LANES):
        store(probabilities, i, _sigmoid(load(logits, i, LANES)))
    for i in range(len(counts)):
        counts[i, INSIDE] = counts[i, OUTSIDE] = PRIOR_COUNT
    for i in range(SIDE * SIDE):
        counts[bins[i], INSIDE] += probabilities[i]
        counts[bins[i], OUTSIDE] += 1 - probabilities[i]
    for i in range(len(counts)):  # each colour's logit takes the place of its count inside
        inside = counts[i, INSIDE]
        outside = counts[i, OUTSIDE]
        counts[i, INSIDE] = most * (inside - outside) / (inside + outside)
    for i in range(SIDE * SIDE):
        logits[i] += counts[bins[i], INSIDE]


@inner
def _smooth(logits: Floats, rows: Floats, mask: Bytes) -> None:
    """Blur by 1 2 1 each way, and write probabilities as bytes. `rows` is scratch."""
    pitch = SIDE + 2  # a row's ends are repeated
    for y in range(SIDE):
        line = y * pitch + 1
        for x in range(0, SIDE, LANES):
            above = max(y - 1, 0) * SIDE + x
            below = min(y + 1, SIDE - 1) * SIDE + x
            neighbours = load(logits, above, LANES) + load(logits, below, LANES)
            store(rows, line + x, neighbours + load(logits, y * SIDE + x, LANES) * 2)
        rows[line - 1] = rows[line]
        rows[line + SIDE] = rows[line + SIDE - 1]
    for y in range(SIDE):
        for x in range(0, SIDE, LANES):
            at = y * pitch + 1 + x
            neighbours = load(rows, at - 1, LANES) + load(rows, at + 1, LANES)
            blurred = (neighbours + load(rows, at, LANES) * 2) * (1 / 16)
            level = convert(_sigmoid(blurred) * 255 + 0.5, np.int32)
            store(mask, y * SIDE + x, convert(level, np.uint8))


@kernel
def _refine(pyramid: Pyramid, by_mode: _Drawn, by_verifier: _Drawn, figures: _Figures) -> Bytes:
    """The modes' masks are bytes over the objects' boxes, and the verifier's, if any, logits."""
    mode_masks, boxes = by_mode
    verifier_masks, mask_boxes = by_verifier
    masks = np.empty((len(boxes), SIDE, SIDE), np.uint8)
    pixels = np.empty(SIDE * SIDE, np.uint32)
    lines = np.empty((max(mode_masks.shape[1], verifier_masks.shape[1]), SIDE), np.float32)
    scratch = np.empty(SIDE * (SIDE + 2), np.float32)
    counts = np.empty((LEVELS**3, 2), np.float32)
    certain = MODE_LOGIT * (BESIDE_VERIFIER if len(verifier_masks) else 1)
    colour_logit = FIGURE_COLOUR_LOGIT if len(figures.limbs) else COLOUR_LOGIT
    from_bytes = _ToLogits(gain=certain / 127.5, offset=-certain)
    unchanged = _ToLogits(gain=1.0, offset=0.0)
    for i in range(len(boxes)):
        logits = np.zeros(SIDE * SIDE, np.float32)
        _add_mask(mode_masks[i], _WHOLE, from_bytes, lines, logits)
        if len(verifier_masks):
            part = _part_of(mask_boxes[i], boxes[i])
            _add_mask(verifier_masks[i], part, unchanged, lines, logits)
        if len(figures.limbs):
            _add_figure(figures, i, boxes[i], scratch, logits)
        resample(pyramid, grid_of(boxes[i], SIDE, SIDE), pixels, SIDE)
        _bin_colours(pixels)
        _add_colour(pixels, colour_logit, logits, scratch, counts)
        _smooth(logits, scratch, masks[i])
    return masks
