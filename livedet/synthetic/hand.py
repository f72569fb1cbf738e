"""A shaded picture of a posed hand, with its exact mask."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from livedet.synthetic import surface
from livedet.synthetic.skeleton import ARM, SLEEVE, Body, Floats, Pose, pose_body
from livedet.synthetic.skin import albedo

HAND_LENGTH = 18.0  # centimetres from wrist to fingertip
BOX_PADDING = 0.08  # of the joints' longer extent, on each side
# How far light wraps past the shadow's edge in blue, green and red, as it scatters under skin.
WRAP = np.array([0.15, 0.22, 0.42], np.float32)


@dataclass(frozen=True)
class Look:
    """Everything about a rendered hand but its pose."""

    left: bool = False
    tone: float = 0.3  # 0 is the palest skin, 1 the darkest
    build: float = 1.0  # thickness of the flesh
    light: tuple[float, ...] = (-0.45, 0.55, 0.7)  # toward the lamp: right, up, toward the viewer
    ambient: float = 0.4  # share of the light that comes from all round
    softness: float = 0.5  # the lamp's width in radians
    gloss: float = 0.06
    sleeve: float | None = None  # centimetres of bare forearm; None for no sleeve
    cloth: tuple[float, ...] = (96, 62, 44)  # the sleeve's BGR
    seed: int = 0  # of the skin's mottling


class Rendering(NamedTuple):
    picture: NDArray[np.uint8]  # BGRA, not premultiplied; the alpha covers hand and forearm
    mask: NDArray[np.uint8]  # the hand alone, 0 to 255
    joints: Floats  # (21, 3) x, y and depth in pixels

    @property
    def box(self) -> Floats:
        return joint_box(self.joints)


def joint_box(joints: Floats) -> Floats:
    """A hand's box: from wrist to fingertips, padded."""
    low = joints[:, :2].min(0)
    high = joints[:, :2].max(0)
    padding = BOX_PADDING * (high - low).max()
    return np.concatenate([low - padding, high + padding])


def _shade(body: Body, points: Floats, look: Look) -> tuple[Floats, NDArray[np.intp]]:
    """The BGR of surface points, and the parts that they lie on."""
    outward = surface.normals(body, points)
    limb = surface.measure(body, points)[1].astype(np.intp)
    light = np.array(look.light, np.float32) / np.linalg.norm(look.light)
    halfway = light + np.array([0, 0, 1])
    halfway /= np.linalg.norm(halfway)
    seen = surface.sunlight(body, points + 0.12 * outward, light, look.softness)[:, None]
    room = surface.openness(body, points, outward)[:, None]
    direct = np.maximum(((outward @ light)[:, None] + WRAP) / (1 + WRAP), 0) * seen ** (1.2 - WRAP)
    around = room ** (1.5 - 1.6 * WRAP) * (0.72 + 0.2 * outward[:, 1:2] + 0.28 * outward[:, 2:])
    colour = albedo(body, points, outward, limb, look.tone, look.cloth, look.seed) / 255
    linear = colour**2.2 * (look.ambient * around + (1 - look.ambient) * 1.15 * direct)
    shine = np.maximum(outward @ halfway, 0) ** 18 * (body.parts[limb] != SLEEVE)
    linear += look.gloss * shine[:, None] * seen
    return 255 * np.clip(linear, 0, 1) ** (1 / 2.2), body.parts[limb]


def render_hand(
    pose: Pose, look: Look, size: tuple[int, int], centre: tuple[float, float], length: float
) -> Rendering:
    """Draw a hand `length` pixels long, with its palm at `centre` of a (width, height) picture."""
    body = pose_body(pose, look.left, look.build, look.sleeve)
    scale = length / HAND_LENGTH
    flip = np.array([scale, -scale])
    reach = np.zeros(size[::-1], np.uint8)
    for limb in body.limbs:
        start, end = (np.rint(limb[i : i + 2] * flip + centre).astype(int).tolist() for i in (0, 3))
        cv2.line(reach, start, end, 1, int(2 * (limb[6:].max() + 0.45) * scale) + 3)
    y, x = np.nonzero(reach)
    places = ((np.column_stack([x, y]) + 0.5 - centre) / flip).astype(np.float32)
    points, cover = surface.trace(body, places, 1 / scale)
    hit = cover > 0
    y = y[hit]
    x = x[hit]
    points = points[hit]
    cover = cover[hit]
    colours, parts = _shade(body, points, look)
    picture = np.zeros((*reach.shape, 4), np.uint8)
    mask = np.zeros_like(reach)
    picture[y, x] = np.column_stack([colours, 255 * cover]) + 0.5
    past_wrist = (points - body.joints[0]) @ body.axes[1] > -0.6
    mask[y, x] = 255 * cover * ((parts < ARM) | (past_wrist & (parts == ARM)))
    joints = body.joints * (scale, -scale, -scale) + (*centre, 0)
    return Rendering(picture, mask, joints - (0, 0, joints[0, 2]))
