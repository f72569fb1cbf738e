"""A detection's mask: its mode's, sharpened by the verifier's and then by the pixels' colours."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from livedet.detection.verifiers.interface import Verified
from livedet.features.pyramid import Pyramid, grid_of, resample
from livedet.simd.jit import inner, kernel
from livedet.simd.vectors import (
    LANES,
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

SIDE = 64
LEVELS = 12  # of each colour, up to the brightest in the box
MODE_ODDS = 4.0  # the log odds where a mode's mask is certain
BESIDE_VERIFIER = 0.12  # the share of that which counts when the verifier has drawn a mask too
COLOUR_ODDS = 2.6  # the most that a pixel's colour adds
_NO_MASKS = np.zeros((0, 2, 2), np.float32)


def refine_masks(
    pyramid: Pyramid, verdict: Verified, mode_masks: NDArray[np.uint8]
) -> NDArray[np.uint8]:
    """(N, SIDE, SIDE) soft masks over the verdict's boxes."""
    if verdict.masks is None:
        return _refine(pyramid, verdict.boxes, mode_masks, _NO_MASKS, verdict.boxes)
    return _refine(
        pyramid, verdict.boxes, mode_masks, np.ascontiguousarray(verdict.masks), verdict.mask_boxes
    )


@inner
def _between(start: float, end: float, i: int, length: int) -> tuple[int, float]:
    """Where sample `i` of a span, in units of the whole, falls among `length` values."""
    place = min(max((start + (end - start) * (i + 0.5) / SIDE) * length - 0.5, 0), length - 1.001)
    return int(place), place - int(place)


@inner
def _add_part(source: Any, part: Any, gain: float, offset: float, lines: Any, odds: Any) -> None:
    """Stretch a part (x0, y0, x1, y1, from 0 to 1) of a small picture over `odds`, and add it."""
    for x in range(SIDE):
        left, share = _between(part[0], part[2], x, source.shape[1])
        for y in range(len(source)):
            before = np.float32(source[y, left])
            after = np.float32(source[y, left + 1])
            lines[y, x] = before + np.float32(share) * (after - before)
    for y in range(SIDE):
        above, share = _between(part[1], part[3], y, len(source))
        for x in range(0, SIDE, LANES):
            upper = load(lines, above * SIDE + x, LANES)
            lower = load(lines, (above + 1) * SIDE + x, LANES)
            added = (upper + (lower - upper) * share) * gain + offset
            store(odds, y * SIDE + x, load(odds, y * SIDE + x, LANES) + added)


@inner
def _chance(odds: Any) -> Any:
    """A cheap curve close to the logistic."""
    half = minimum(maximum(odds * 0.25, -1), 1)
    return 0.5 + half * (1 - 0.5 * magnitude(half))


@inner
def _bin_colours(pixels: Any) -> None:
    """Replace each pixel by its place in a histogram."""
    peaks = view(zeros(np.uint32, LANES), np.uint8) + 32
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
def _add_colour(bins: Any, odds: Any, chances: Any, counts: Any) -> None:
    """Favour the colours that are commoner inside the mask than outside it."""
    for i in range(0, SIDE * SIDE, LANES):
        store(chances, i, _chance(load(odds, i, LANES)))
    for i in range(len(counts)):
        counts[i, 0] = counts[i, 1] = 2
    for i in range(SIDE * SIDE):
        counts[bins[i], 0] += chances[i]
        counts[bins[i], 1] += 1 - chances[i]
    for i in range(len(counts)):
        counts[i, 0] = COLOUR_ODDS * (counts[i, 0] - counts[i, 1]) / (counts[i, 0] + counts[i, 1])
    for i in range(SIDE * SIDE):
        odds[i] += counts[bins[i], 0]


@inner
def _smooth(odds: Any, rows: Any, mask: Any) -> None:
    """Blur by 1 2 1 each way, and write chances as bytes."""
    for y in range(SIDE):
        line = y * (SIDE + 2) + 1
        for x in range(0, SIDE, LANES):
            above = max(y - 1, 0) * SIDE + x
            below = min(y + 1, SIDE - 1) * SIDE + x
            near = load(odds, above, LANES) + load(odds, below, LANES)
            store(rows, line + x, near + load(odds, y * SIDE + x, LANES) * 2)
        rows[line - 1], rows[line + SIDE] = rows[line], rows[line + SIDE - 1]
    for y in range(SIDE):
        for x in range(0, SIDE, LANES):
            at = y * (SIDE + 2) + 1 + x
            summed = (
                load(rows, at - 1, LANES) + load(rows, at + 1, LANES) + load(rows, at, LANES) * 2
            )
            chance = convert(_chance(summed * (1 / 16)) * 255 + 0.5, np.int32)
            store(mask, y * SIDE + x, convert(chance, np.uint8))


@kernel
def _refine(pyramid: Pyramid, boxes: Any, mode_masks: Any, drawn: Any, spans: Any) -> Any:
    masks = np.empty((len(boxes), SIDE, SIDE), np.uint8)
    pixels = np.empty(SIDE * SIDE, np.uint32)
    lines = np.empty((max(mode_masks.shape[1], drawn.shape[1]), SIDE), np.float32)
    spare = np.empty(SIDE * (SIDE + 2), np.float32)
    counts = np.empty((LEVELS**3, 2), np.float32)
    trust = MODE_ODDS * (BESIDE_VERIFIER if len(drawn) else 1)
    for i in range(len(boxes)):
        odds = np.zeros(SIDE * SIDE, np.float32)
        _add_part(mode_masks[i], (0.0, 0.0, 1.0, 1.0), trust / 127.5, -trust, lines, odds)
        if len(drawn):
            left = spans[i, 0]
            top = spans[i, 1]
            side = np.float64(spans[i, 2] - spans[i, 0])
            x0 = boxes[i, 0] - left
            y0 = boxes[i, 1] - top
            x1 = boxes[i, 2] - left
            y1 = boxes[i, 3] - top
            _add_part(drawn[i], (x0 / side, y0 / side, x1 / side, y1 / side), 1.0, 0.0, lines, odds)
        resample(pyramid, grid_of(boxes[i], SIDE, SIDE), pixels, SIDE)
        _bin_colours(pixels)
        _add_colour(pixels, odds, spare, counts)
        _smooth(odds, spare, masks[i])
    return masks
