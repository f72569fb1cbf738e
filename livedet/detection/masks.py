"""A detection's mask: its mode's, sharpened by the verifier's and then by the pixels' colours."""

from typing import NamedTuple

import numpy as np

from livedet.arrays import Bytes, Floats, Integers, Numbers
from livedet.boxes import Boxes
from livedet.detection.verifiers.interface import Verified
from livedet.features.pyramid import Pixels, Pyramid, grid_of, resample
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
INSIDE, OUTSIDE = range(2)  # the two histograms
_WHOLE = (0.0, 0.0, 1.0, 1.0)
_NO_MASKS = np.zeros((0, 2, 2), np.float32)


class _ToLogits(NamedTuple):
    """A mask's value times `gain`, plus `offset`, is a logit."""

    gain: float
    offset: float


def refine_masks(pyramid: Pyramid, verified: Verified, mode_masks: Bytes) -> Bytes:
    """(N, SIDE, SIDE) soft masks over the verified boxes."""
    if verified.masks is None:
        return _refine(pyramid, verified.boxes, mode_masks, _NO_MASKS, verified.boxes)
    verifier_masks = np.ascontiguousarray(verified.masks)
    return _refine(pyramid, verified.boxes, mode_masks, verifier_masks, verified.mask_boxes)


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
def _add_colour(bins: Integers, logits: Floats, probabilities: Floats, counts: Floats) -> None:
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
        counts[i, INSIDE] = COLOUR_LOGIT * (inside - outside) / (inside + outside)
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
def _refine(
    pyramid: Pyramid, boxes: Boxes, mode_masks: Bytes, verifier_masks: Floats, mask_boxes: Boxes
) -> Bytes:
    """`mode_masks` span `boxes`. `verifier_masks`, if any, are logits that span `mask_boxes`."""
    masks = np.empty((len(boxes), SIDE, SIDE), np.uint8)
    pixels = np.empty(SIDE * SIDE, np.uint32)
    lines = np.empty((max(mode_masks.shape[1], verifier_masks.shape[1]), SIDE), np.float32)
    scratch = np.empty(SIDE * (SIDE + 2), np.float32)
    counts = np.empty((LEVELS**3, 2), np.float32)
    certain = MODE_LOGIT * (BESIDE_VERIFIER if len(verifier_masks) else 1)
    from_bytes = _ToLogits(gain=certain / 127.5, offset=-certain)
    unchanged = _ToLogits(gain=1.0, offset=0.0)
    for i in range(len(boxes)):
        logits = np.zeros(SIDE * SIDE, np.float32)
        _add_mask(mode_masks[i], _WHOLE, from_bytes, lines, logits)
        if len(verifier_masks):
            part = _part_of(mask_boxes[i], boxes[i])
            _add_mask(verifier_masks[i], part, unchanged, lines, logits)
        resample(pyramid, grid_of(boxes[i], SIDE, SIDE), pixels, SIDE)
        _bin_colours(pixels)
        _add_colour(pixels, logits, scratch, counts)
        _smooth(logits, scratch, masks[i])
    return masks
