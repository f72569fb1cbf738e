"""The colour of a hand's surface: its tone, paler palm, creases, nails and sleeve."""

from typing import NamedTuple

import numpy as np

from livedet.arrays import Flags, Floats, Indices
from livedet.synthetic.skeleton import ARM, PALM, SLEEVE, THUMB, Body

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


class _Anatomy(NamedTuple):
    """Where on the hand each of N surface points lies. Lengths are centimetres."""

    resting: Floats  # (N, 3), from the wrist along the resting hand's axes
    from_start: Floats  # along its limb
    to_end: Floats
    facing: Floats  # 1 on the limb's palm side, -1 on its back
    digit: Flags
    first_bone: Flags  # of a finger
    last_bone: Flags  # of a finger or the thumb


def tone_colour(tone: float) -> Floats:
    """BGR for a tone from 0, the palest, to 1."""
    stops = np.linspace(0, 1, len(TONES))
    return np.array([np.interp(tone, stops, channel) for channel in TONES.T])


def _ramp(values: Floats, low: float, high: float) -> Floats:
    """0 at `low` and 1 at `high`, which may be the smaller."""
    return np.clip((values - low) / (high - low), 0, 1)


def _line(distance: Floats, width: float) -> Floats:
    """A Gaussian profile that is 1 at no distance."""
    return np.exp(-np.minimum((distance / width) ** 2, 30))


def _palm_lines(resting: Floats) -> Floats:
    """How near each point is to a line: a quadratic Bezier curve through its three points."""
    share = np.linspace(0, 1, 24)[:, None, None]
    start, middle, end = PALM_LINES.transpose(1, 0, 2)
    control = 2 * middle - (start + end) / 2
    curve = (1 - share) ** 2 * start + 2 * share * (1 - share) * control + share**2 * end
    curve = curve.reshape(-1, 2).astype(np.float32)
    flat = resting[:, :2].astype(np.float32)
    squared = ((curve**2).sum(1) - 2 * flat @ curve.T).min(1) + (flat**2).sum(1)
    return _line(np.sqrt(np.abs(squared)), 0.19)


def _mottle(resting: Floats, frequency: float, rng: np.random.Generator) -> Floats:
    """Smooth noise: a sum of waves in random directions."""
    waves = rng.normal(0, frequency, (3, 8)).astype(np.float32)
    return np.sin(resting.astype(np.float32) @ waves + waves[0] * 9).sum(1) / 2


def _locate(body: Body, points: Floats, outward: Floats, limb: Indices) -> _Anatomy:
    start = body.starts[limb]
    axis = body.ends[limb] - start
    length = np.linalg.norm(axis, axis=1)
    along = ((points - start) * axis).sum(1) / length
    part = body.parts[limb]
    part_before = body.parts[limb - 1]
    part_after = np.append(body.parts, -1)[limb + 1]
    digit = (part != PALM) & (part < ARM)
    return _Anatomy(
        resting=(points - body.joints[0]) @ body.axes.T,
        from_start=along,
        to_end=length - along,
        facing=(outward * body.pads[limb]).sum(1),
        digit=digit,
        first_bone=digit & (part > THUMB) & (part != part_before),
        last_bone=digit & (part != part_after),
    )


def _near_joint(at: _Anatomy) -> Floats:
    either_end = _line(at.from_start, 0.6) + np.where(at.last_bone, 0, _line(at.to_end, 0.6))
    return np.where(at.digit, np.minimum(either_end, 1), 0)


def _bare_colour(at: _Anatomy, tone: float, rng: np.random.Generator) -> Floats:
    """Paler on the palm's side, and redder at the knuckles and fingertips."""
    back = tone_colour(tone)
    on_forearm = 0.7 * _ramp(at.resting[:, 1], 1.5, -0.5) * ~at.digit
    pale = _ramp(at.facing, -0.25, 0.45) * (1 - on_forearm)
    colour = back + pale[:, None] * (PALM_TONE - back) * (0.5 - 0.15 * tone)
    flush = 0.5 * _near_joint(at) * (1 - pale) + 0.6 * at.last_bone * _ramp(at.from_start, 0, 2)
    flush += 0.3 * _mottle(at.resting, 0.45, rng)
    return colour * (1 - flush[:, None] * (0.08, 0.11, 0.03))


def _creases(at: _Anatomy) -> Floats:
    """The darkness of the folds inside the joints, the palm's lines and the knuckles' wrinkles."""
    near_fold = _line(at.from_start - 1.7 * at.first_bone, 0.14)  # the first is past the knuckle
    far_fold = ~at.last_bone * _line(at.to_end, 0.14)
    creases = at.digit * np.maximum(near_fold, far_fold) * _ramp(at.facing, 0, 0.5)
    on_palm = ~at.digit & (at.facing > 0.2) & (at.resting[:, 1] > 0)
    creases[on_palm] = 0.8 * _palm_lines(at.resting[on_palm])
    ripple = 0.5 + 0.5 * np.cos(at.from_start * 17)
    wrinkles = _near_joint(at) * ~at.first_bone * _ramp(at.facing, -0.3, -0.8) * ripple
    return creases + 0.5 * wrinkles


def albedo(
    body: Body,
    points: Floats,
    outward: Floats,
    limb: Indices,
    *,
    tone: float,
    cloth: tuple[float, ...],
    seed: int,
) -> Floats:
    """BGR from 0 to 255 at surface points, given their normals and nearest limbs."""
    rng = np.random.default_rng(seed)
    at = _locate(body, points, outward, limb)
    colour = _bare_colour(at, tone, rng)
    colour *= 1 - _creases(at)[:, None] * (0.3, 0.3, 0.2) * rng.uniform(0.3, 0.8)
    colour *= 1 + 0.014 * _mottle(at.resting, 4, rng)[:, None]

    nail = at.last_bone * _ramp(at.facing, -0.55, -0.68) * _ramp(at.to_end, 0.95, 0.75)
    colour += nail[:, None] * (NAIL_TONE - colour) * (0.7 - 0.25 * tone)

    covered = body.parts[limb] == SLEEVE
    folds = _mottle(at.resting[covered] * (0.4, 1, 0.4), 1.1, rng)
    colour[covered] = np.multiply.outer(1 + 0.09 * folds, cloth)
    return colour
