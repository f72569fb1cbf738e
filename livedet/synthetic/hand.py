"""A shaded picture of a posed hand, with its exact mask."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from livedet.arrays import Bytes, Floats, Indices
from livedet.boxes import Boxes
from livedet.synthetic import surface
from livedet.synthetic.skeleton import ARM, SLEEVE, Body, Pose, pose_body
from livedet.synthetic.skin import albedo

HAND_LENGTH = 18.0  # centimetres from wrist to fingertip
BOX_PADDING = 0.08  # of the joints' longer extent, on each side
# How far light wraps past the shadow's edge in blue, green and red, as it scatters under skin.
WRAP = np.array([0.15, 0.22, 0.42], np.float32)
GAMMA = 2.2
SHININESS = 18  # the Blinn-Phong exponent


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
    picture: Bytes  # BGRA, not premultiplied; the alpha covers hand and forearm
    mask: Bytes  # the hand alone, 0 to 255
    joints: Floats  # (21, 3) x, y and depth in pixels

    @property
    def box(self) -> Boxes:
        return joint_box(self.joints)


def joint_box(joints: Floats) -> Boxes:
    """A hand's box: from wrist to fingertips, padded."""
    low = joints[:, :2].min(0)
    high = joints[:, :2].max(0)
    padding = BOX_PADDING * (high - low).max()
    return np.concatenate([low - padding, high + padding])


def _shade(body: Body, points: Floats, limb: Indices, look: Look) -> Floats:
    """The BGR of surface points, which lie on the given limbs."""
    outward = surface.normals(body, points)
    light = np.array(look.light, np.float32) / np.linalg.norm(look.light)
    lifted = points + 0.12 * outward  # so that the surface does not shadow itself
    lit = surface.soft_shadow(body, lifted, light, look.softness)[:, None]
    wrapped = np.maximum(((outward @ light)[:, None] + WRAP) / (1 + WRAP), 0)
    diffuse = wrapped * lit ** (1.2 - WRAP)

    unoccluded = surface.ambient_occlusion(body, points, outward)[:, None]
    sky = 0.72 + 0.2 * outward[:, 1:2] + 0.28 * outward[:, 2:]  # brighter above and in front
    ambient = unoccluded ** (1.5 - 1.6 * WRAP) * sky

    halfway = light + np.array([0, 0, 1])
    halfway /= np.linalg.norm(halfway)
    specular = np.maximum(outward @ halfway, 0) ** SHININESS * (body.parts[limb] != SLEEVE)

    colour = albedo(body, points, outward, limb, tone=look.tone, cloth=look.cloth, seed=look.seed)
    lighting = look.ambient * ambient + (1 - look.ambient) * 1.15 * diffuse
    linear = (colour / 255) ** GAMMA * lighting
    linear += look.gloss * specular[:, None] * lit
    return 255 * np.clip(linear, 0, 1) ** (1 / GAMMA)


def _footprint(
    body: Body, size: tuple[int, int], centre: tuple[float, float], scale: float
) -> Bytes:
    """The pixels that the body may cover, so that no other ray need be traced."""
    footprint = np.zeros(size[::-1], np.uint8)

    def pixel(point: Floats) -> list[int]:
        return np.rint(point[:2] * np.array([scale, -scale]) + centre).astype(int).tolist()

    for start, end, radii in zip(body.starts, body.ends, body.radii, strict=True):
        thickness = int(2 * (radii.max() + 0.45) * scale) + 3
        cv2.line(footprint, pixel(start), pixel(end), 1, thickness)
    return footprint


def render_hand(
    pose: Pose, look: Look, size: tuple[int, int], centre: tuple[float, float], length: float
) -> Rendering:
    """Draw a hand `length` pixels long, with its palm at `centre` of a (width, height) picture."""
    body = pose_body(pose, look.left, look.build, look.sleeve)
    scale = length / HAND_LENGTH  # pixels to a centimetre
    y, x = np.nonzero(_footprint(body, size, centre, scale))
    places = (np.column_stack([x, y]) + 0.5 - centre) / (scale, -scale)
    points, cover = surface.trace(body, places.astype(np.float32), 1 / scale)
    hit = cover > 0
    pixels = (y[hit], x[hit])
    points = points[hit]
    cover = cover[hit]

    width, height = size
    limb = surface.nearest_limb(body, points)
    picture = np.zeros((height, width, 4), np.uint8)
    picture[pixels] = np.column_stack([_shade(body, points, limb, look), 255 * cover]) + 0.5

    parts = body.parts[limb]
    past_wrist = (points - body.joints[0]) @ body.axes[1] > -0.6
    on_hand = (parts < ARM) | (past_wrist & (parts == ARM))
    mask = np.zeros((height, width), np.uint8)
    mask[pixels] = 255 * cover * on_hand

    joints = body.joints * (scale, -scale, -scale) + (*centre, 0)
    wrist_depth = joints[0, 2]
    return Rendering(picture, mask, joints - (0, 0, wrist_depth))
