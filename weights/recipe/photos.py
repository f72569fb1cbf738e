"""The training photos, with their people outlined and their hands cut out."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from livedet.boxes import centres, sizes
from livedet.datasets.parallel import in_parallel
from livedet.io.frames import Frame
from livedet.synthetic.hand import joint_box
from livedet.synthetic.skeleton import Floats

from .landmarks import MIDDLE_KNUCKLE, WRIST, handedness_of

Mask = NDArray[Any]
BUSTS = ("portraits", "faces")
PLACES = ("rooms", "things")


@dataclass
class Hand:
    """A hand and some of its arm, cut out or rendered."""

    picture: Frame  # BGRA
    mask: Mask
    joints: Floats
    handedness: float
    skin: Floats  # its usual BGR
    length: float  # from wrist to fingertip, were it open
    elbow: Floats  # where the forearm leads
    whole_arm: bool = False  # the picture reaches the elbow
    origin: Floats = field(default_factory=lambda: np.zeros(2))  # of the picture, in its photo
    clean: bool = True  # the outline agrees with the landmarks


@dataclass
class Photo:
    source: str
    picture: Frame  # BGR
    hands: list[Hand] = field(default_factory=list)
    doubtful: list[Floats] = field(default_factory=list)  # boxes
    person: Mask | None = None
    crowded: bool = False  # outside `person` there may be unlabelled hands
    skin: Floats = field(default_factory=lambda: np.array([120.0, 145, 195]))
    bare: Mask = field(default_factory=lambda: np.zeros((1, 1), np.uint8))  # how like skin
    spots: Floats = field(default_factory=lambda: np.zeros((1, 2)))  # points on bare skin
    hand_length: float = 1  # of this person's hands, in pixels


def _fill(polygons: list[Any], shape: tuple[int, ...]) -> Mask:
    outlines = [np.rint(polygon).astype(np.int32).reshape(-1, 2) for polygon in polygons]
    return cv2.fillPoly(np.zeros(shape[:2], np.uint8), outlines, 255)


def _bones(joints: Floats, length: float, shape: tuple[int, ...]) -> Mask:
    """The hand as its landmarks alone suggest."""
    points = np.rint(joints[:, :2]).astype(np.int32)
    mask = cv2.fillConvexPoly(np.zeros(shape, np.uint8), points[[0, 1, 2, 5, 9, 13, 17]], 255)
    digits = [points[[0, *range(first, first + 4)]] for first in range(1, 21, 4)]
    return cv2.polylines(mask, digits, False, 255, max(round(length / 8), 1))


def _cut_out(picture: Frame, note: dict[str, Any]) -> Hand:
    joints = np.array(note["landmarks"])
    arm, mask = (_fill(note[key], picture.shape) for key in ("with_forearm", "segmentation"))
    x, y, width, height = cv2.boundingRect(np.maximum(arm, mask))
    part = np.s_[max(y - 2, 0) : y + height + 2, max(x - 2, 0) : x + width + 2]
    origin = np.array([part[1].start, part[0].start])
    arm = arm[part]
    mask = mask[part]
    joints[:, :2] -= origin
    palm = joints[MIDDLE_KNUCKLE] - joints[WRIST]
    length = max(1.9 * np.linalg.norm(palm), 0.9 * sizes(joint_box(joints)))
    stump = np.argwhere((arm > 0) & (mask == 0))[:, ::-1]
    away = stump.mean(0) - joints[WRIST, :2] if len(stump) > 0.02 * length**2 else -palm[:2]
    away /= np.linalg.norm(away) + 1e-6
    rows, columns = np.indices(arm.shape)
    past = (columns - joints[WRIST, 0]) * away[0] + (rows - joints[WRIST, 1]) * away[1]
    fade = np.maximum(np.clip(1.2 - past / (0.25 * length), 0, 1), mask / 255)
    alpha = np.clip(cv2.GaussianBlur(arm / 255, (0, 0), 0.5 + length / 200) * 1.5 - 0.5, 0, 1)
    bones = _bones(joints, length, arm.shape)
    whole = joint_box(joints) + np.tile(origin, 2)
    return Hand(
        np.dstack([picture[part], (255 * alpha * fade).astype(np.uint8)]),
        mask,
        joints,
        handedness_of(joints),
        np.median(picture[part][mask > 0], 0) + 1,
        length,
        joints[WRIST, :2] + 1.2 * length * away,
        origin=origin,
        clean=bool(
            (bones & mask).sum() > 0.6 * (bones | mask).sum()
            and np.prod(note["bbox"][2:]) > 0.88 * np.prod(whole[2:] - whole[:2])
        ),
    )


def _outline_bust(picture: Frame) -> Mask:
    """GrabCut, from where a studio portrait's sitter and wall always are."""
    small = cv2.resize(picture, (96, 96), interpolation=cv2.INTER_AREA)
    guess = np.full((96, 96), cv2.GC_PR_BGD, np.uint8)
    cv2.ellipse(guess, (48, 42), (25, 34), 0, 0, 360, cv2.GC_PR_FGD, -1)
    cv2.ellipse(guess, (48, 102), (44, 26), 0, 0, 360, cv2.GC_PR_FGD, -1)
    cv2.ellipse(guess, (48, 45), (12, 20), 0, 0, 360, cv2.GC_FGD, -1)
    guess[45:, 41:56] = guess[90:, 24:72] = cv2.GC_FGD
    guess[:55, :6] = guess[:55, -6:] = cv2.GC_BGD
    cv2.setRNGSeed(0)
    cv2.grabCut(
        small, guess, (0, 0, 0, 0), np.zeros((1, 65)), np.zeros((1, 65)), 2, cv2.GC_INIT_WITH_MASK
    )
    return cv2.resize(cv2.medianBlur((guess & 1) * 255, 5), picture.shape[1::-1])


def _find_skin(photo: Photo) -> Photo:
    """Fill in the skin's colour and place, from the hands or else from a broad rule."""
    picture = cv2.GaussianBlur(photo.picture, (0, 0), 1.2).astype(np.float32) + 8
    inside = np.ones(picture.shape[:2]) if photo.person is None else photo.person / 255
    logs = np.log(picture)
    red = logs[..., 2] - logs[..., 1]
    yellow = logs[..., 1] - logs[..., 0]
    likely = (inside > 0.5) & (red > 0.12) & (red < 0.55) & (yellow > 0) & (yellow < 1.2 * red)
    if photo.hands:
        photo.skin = np.mean([hand.skin for hand in photo.hands], 0)
    elif likely.sum() > 50:
        photo.skin = np.median(photo.picture[likely], 0) + 1
    blue, green, own_red = np.log(photo.skin + 8)
    apart = ((red - own_red + green) / 0.16) ** 2 + ((yellow - green + blue) / 0.2) ** 2
    bare = np.clip(1.6 * np.exp(-apart - ((logs[..., 1] - green) / 1.1) ** 2), 0, 1) * inside
    photo.bare = cv2.GaussianBlur((255 * bare).astype(np.uint8), (0, 0), 1.5)
    spots = np.argwhere(bare >= 0.8 * bare.max())[:, ::-1]
    photo.spots = spots[:: len(spots) // 64 + 1].copy()
    return photo


def _read_labelled(folder: Path) -> list[Photo]:
    coco = json.loads((folder / "annotations.json").read_text())
    notes = defaultdict(list)
    for note in coco["annotations"]:
        notes[note["image_id"]].append(note)

    def read(image: dict[str, Any]) -> Photo:
        picture = np.asarray(cv2.imread(str(folder / image["file_name"])))
        photo = Photo(image["source"], picture, crowded=folder.name == "train-people")
        for note in notes[image["id"]]:
            if note["iscrowd"]:
                photo.doubtful.append(np.cumsum(np.reshape(note["bbox"], (2, 2)), 0).ravel())
            else:
                photo.hands.append(_cut_out(picture, note))
        lengths = [hand.length for hand in photo.hands] or [0.8 * sizes(b) for b in photo.doubtful]
        photo.hand_length = float(np.mean(lengths or [0.3 * len(picture)]))
        if image.get("person"):
            person = _fill(image["person"], picture.shape)
            for hand in photo.hands:  # a crowded photo keeps each hand's own surroundings
                box = joint_box(hand.joints)
                if photo.crowded:
                    middle = np.rint(centres(box) + hand.origin).astype(int).tolist()
                    cv2.circle(person, middle, int(0.8 * sizes(box)), 255, -1)
                x, y = hand.origin
                height, width = hand.mask.shape
                person[y : y + height, x : x + width] |= hand.mask
            photo.person = cv2.GaussianBlur(person, (0, 0), 1)
        return _find_skin(photo)

    return list(in_parallel(read, coco["images"], f"reading {folder.name}"))


def _read_plain(path: Path) -> Photo:
    photo = Photo(path.parent.name, np.asarray(cv2.imread(str(path))))
    photo.hand_length = 0.42 * len(photo.picture)
    if photo.source in PLACES:
        return photo
    photo.person = _outline_bust(photo.picture)
    return _find_skin(photo)


def read_photos(data: Path) -> list[Photo]:
    """Everything in the three training folders of `data / "hands"`."""
    plain = sorted((data / "hands/no-hands").glob("*/*.jpg"))
    return [
        *_read_labelled(data / "hands/train"),
        *_read_labelled(data / "hands/train-people"),
        *in_parallel(_read_plain, plain, "reading no-hands"),
    ]
