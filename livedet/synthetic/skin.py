"""The colour of a hand's surface: its tone, paler palm, creases, nails and sleeve."""

from typing import Any

import numpy as np

from livedet.synthetic.skeleton import ARM, PALM, SLEEVE, Body, Floats

# BGR of the back of the hand in even white light, from the palest skin to the darkest.
TONES = np.array(
    [[190, 203, 238], [150, 175, 224], [112, 146, 200], [80, 112, 165], [54, 76, 118], [38, 48, 72]]
)
PALM_TONE = np.array([160, 172, 226])
NAIL_TONE = np.array([185, 188, 232])
# The heart, head and life lines, and the wrist's crease: points on the resting palm.
PALM_LINES = np.array(
    [
        [[-4.0, 6.6], [-0.6, 7.1], [1.4, 8.6]],
        [[3.5, 7.2], [0.4, 6.1], [-2.4, 4.6]],
        [[3.3, 6.9], [0.5, 4.8], [-0.1, 1.4]],
        [[-2.4, 0.7], [0, 0.9], [2.4, 0.6]],
    ]
)


def tone_colour(tone: float) -> Floats:
    """BGR for a tone from 0, the palest, to 1."""
    stops = np.linspace(0, 1, len(TONES))
    return np.array([np.interp(tone, stops, channel) for channel in TONES.T])


def _ramp(values: Floats, low: float, high: float) -> Floats:
    return np.clip((values - low) / (high - low), 0, 1)


def _line(distance: Floats, width: float) -> Floats:
    return np.exp(-np.minimum((distance / width) ** 2, 30))


def _palm_lines(resting: Floats) -> Floats:
    share = np.linspace(0, 1, 24)[:, None, None]
    start, middle, end = PALM_LINES.transpose(1, 0, 2)
    bend = 2 * middle - (start + end) / 2
    curve = (1 - share) ** 2 * start + 2 * share * (1 - share) * bend + share**2 * end
    curve = curve.reshape(-1, 2).astype(np.float32)
    flat = resting[:, :2].astype(np.float32)
    squared = ((curve**2).sum(1) - 2 * flat @ curve.T).min(1) + (flat**2).sum(1)
    return _line(np.sqrt(np.abs(squared)), 0.19)


def _mottle(resting: Floats, frequency: float, rng: np.random.Generator) -> Floats:
    waves = rng.normal(0, frequency, (3, 8)).astype(np.float32)
    return np.sin(resting.astype(np.float32) @ waves + waves[0] * 9).sum(1) / 2


def albedo(
    body: Body, points: Floats, outward: Floats, limb: Any, tone: float, cloth: Any, seed: int
) -> Floats:
    """BGR from 0 to 255 at surface points, given their normals and nearest limbs."""
    rng = np.random.default_rng(seed)
    part = body.parts[limb]
    resting = (points - body.joints[0]) @ body.axes.T
    start = body.limbs[limb, :3]
    axis = body.limbs[limb, 3:6] - body.limbs[limb, :3]
    length = np.linalg.norm(axis, axis=1)
    along = ((points - start) * axis).sum(1) / length
    facing = (outward * body.pads[limb]).sum(1)
    digit = (part != PALM) & (part < ARM)
    last = digit & (part != np.append(body.parts, -1)[limb + 1])
    first = digit & (part > 1) & (part != body.parts[limb - 1])

    back = tone_colour(tone)
    inner = _ramp(facing, -0.25, 0.45) * (1 - 0.7 * _ramp(resting[:, 1], 1.5, -0.5) * ~digit)
    colour = back + inner[:, None] * (PALM_TONE - back) * (0.5 - 0.15 * tone)
    joint = digit * np.minimum(_line(along, 0.6) + ~last * _line(length - along, 0.6), 1)
    flush = 0.5 * joint * (1 - inner) + 0.6 * last * _ramp(along, 0, 2)
    flush += 0.3 * _mottle(resting, 0.45, rng)
    colour = colour * (1 - flush[:, None] * (0.08, 0.11, 0.03))

    fold = np.maximum(_line(along - 1.7 * first, 0.14), ~last * _line(length - along, 0.14))
    creases = digit * fold * _ramp(facing, 0, 0.5)
    wrinkles = joint * ~first * _ramp(facing, -0.3, -0.8) * (0.5 + 0.5 * np.cos(along * 17))
    lined = ~digit & (facing > 0.2) & (resting[:, 1] > 0)
    creases[lined] = 0.8 * _palm_lines(resting[lined])
    colour *= 1 - (creases + 0.5 * wrinkles)[:, None] * (0.3, 0.3, 0.2) * rng.uniform(0.3, 0.8)
    colour *= 1 + 0.014 * _mottle(resting, 4, rng)[:, None]

    nail = last * _ramp(facing, -0.55, -0.68) * _ramp(length - along, 0.95, 0.75)
    colour += nail[:, None] * (NAIL_TONE - colour) * (0.7 - 0.25 * tone)
    covered = part == SLEEVE
    folds = _mottle(resting[covered] * (0.4, 1, 0.4), 1.1, rng)
    colour[covered] = np.multiply.outer(1 + 0.09 * folds, cloth)
    return colour
