"""The training photos, with their people outlined and their hands cut out."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from livedet.arrays import Floats, Numbers
from livedet.boxes import Boxes, centres, sizes
from livedet.datasets.parallel import in_parallel
from livedet.io.frames import Frame
from livedet.io.pictures import is_picture
from livedet.synthetic.hand import joint_box

from .landmarks import MIDDLE_KNUCKLE, PALM_OUTLINE, WRIST, handedness_of

Mask = Numbers  # (height, width), from 0 to 255
Entry = dict[str, Any]  # an image or an annotation in a COCO file
BUSTS = ("portraits", "faces")  # sources that show a head and shoulders
PLACES = ("rooms", "things")  # sources that serve as backdrops
FACES = ("fairface",)  # sources that show a face alone
DARK = 8  # added to a channel before its logarithm, so that noise near black is not colour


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
    origin: Numbers = field(default_factory=lambda: np.zeros(2))  # of the picture, in its photo
    clean: bool = True  # the outline agrees with the landmarks


@dataclass
class Photo:
    source: str
    picture: Frame  # BGR
    hands: list[Hand] = field(default_factory=list)
    doubtful: list[Boxes] = field(default_factory=list)  # neither hands nor background
    person: Mask | None = None
    crowded: bool = False  # outside `person` there may be unlabelled hands
    skin: Floats = field(default_factory=lambda: np.array([120.0, 145, 195]))  # BGR
    bare: Mask = field(default_factory=lambda: np.zeros((1, 1), np.uint8))  # how like skin
    spots: Numbers = field(default_factory=lambda: np.zeros((1, 2)))  # points on bare skin
    hand_length: float = 1  # of this person's hands, in pixels


def _fill(polygons: list[list[float]], shape: tuple[int, ...]) -> Mask:
    outlines = [np.rint(polygon).astype(np.int32).reshape(-1, 2) for polygon in polygons]
    return cv2.fillPoly(np.zeros(shape[:2], np.uint8), outlines, 255)


def _bones(joints: Floats, length: float, shape: tuple[int, ...]) -> Mask:
    """The hand as its landmarks alone suggest."""
    points = np.rint(joints[:, :2]).astype(np.int32)
    mask = cv2.fillConvexPoly(np.zeros(shape, np.uint8), points[list(PALM_OUTLINE)], 255)
    digits = [points[[WRIST, *range(first, first + 4)]] for first in range(1, 21, 4)]
    return cv2.polylines(mask, digits, False, 255, max(round(length / 8), 1))


def _open_length(joints: Floats) -> float:
    """From wrist to fingertip, were the hand open."""
    palm = np.linalg.norm(joints[MIDDLE_KNUCKLE] - joints[WRIST])
    return max(1.9 * float(palm), 0.9 * float(sizes(joint_box(joints))))


def _toward_elbow(joints: Floats, arm: Mask, mask: Mask, length: float) -> Floats:
    """A unit vector from the wrist: along the forearm if enough shows, else away from the palm."""
    wrist = joints[WRIST, :2]
    forearm = np.argwhere((arm > 0) & (mask == 0))[:, ::-1]
    if len(forearm) > 0.02 * length**2:
        away = forearm.mean(0) - wrist
    else:
        away = wrist - joints[MIDDLE_KNUCKLE, :2]
    return away / (np.linalg.norm(away) + 1e-6)


def _matte(arm: Mask, mask: Mask, wrist: Floats, away: Floats, length: float) -> Mask:
    """An alpha with a feathered edge, which fades out along the forearm."""
    rows, columns = np.indices(arm.shape)
    past_wrist = (columns - wrist[0]) * away[0] + (rows - wrist[1]) * away[1]
    fade = np.maximum(np.clip(1.2 - past_wrist / (0.25 * length), 0, 1), mask / 255)
    feathered = cv2.GaussianBlur(arm / 255, (0, 0), 0.5 + length / 200)
    alpha = np.clip(feathered * 1.5 - 0.5, 0, 1)
    return (255 * alpha * fade).astype(np.uint8)


def _is_clean(annotation: Entry, mask: Mask, bones: Mask, whole: Boxes) -> bool:
    """Whether the outline agrees with the landmarks, and the labelled box is nearly `whole`."""
    agrees = (bones & mask).sum() > 0.6 * (bones | mask).sum()
    _, _, width, height = annotation["bbox"]
    return bool(agrees and width * height > 0.88 * np.prod(whole[2:] - whole[:2]))


def _cut_out(picture: Frame, annotation: Entry) -> Hand:
    arm = _fill(annotation["with_forearm"], picture.shape)
    mask = _fill(annotation["segmentation"], picture.shape)
    x, y, width, height = cv2.boundingRect(np.maximum(arm, mask))
    left = max(x - 2, 0)
    top = max(y - 2, 0)
    part = np.s_[top : y + height + 2, left : x + width + 2]
    picture = picture[part]
    arm = arm[part]
    mask = mask[part]

    origin = np.array([left, top])
    joints = np.array(annotation["landmarks"])
    joints[:, :2] -= origin
    wrist = joints[WRIST, :2]
    length = _open_length(joints)
    away = _toward_elbow(joints, arm, mask, length)
    bones = _bones(joints, length, mask.shape)
    whole = joint_box(joints) + np.tile(origin, 2)
    return Hand(
        picture=np.dstack([picture, _matte(arm, mask, wrist, away, length)]),
        mask=mask,
        joints=joints,
        handedness=handedness_of(joints),
        skin=np.median(picture[mask > 0], 0) + 1,
        length=length,
        elbow=wrist + 1.2 * length * away,
        origin=origin,
        clean=_is_clean(annotation, mask, bones, whole),
    )


def _outline_bust(picture: Frame) -> Mask:
    """GrabCut, from where a studio portrait's sitter and wall always are."""
    small = cv2.resize(picture, (96, 96), interpolation=cv2.INTER_AREA)
    guess = np.full((96, 96), cv2.GC_PR_BGD, np.uint8)
    cv2.ellipse(guess, (48, 42), (25, 34), 0, 0, 360, cv2.GC_PR_FGD, -1)  # the head
    cv2.ellipse(guess, (48, 102), (44, 26), 0, 0, 360, cv2.GC_PR_FGD, -1)  # the shoulders
    cv2.ellipse(guess, (48, 45), (12, 20), 0, 0, 360, cv2.GC_FGD, -1)  # the face
    guess[45:, 41:56] = guess[90:, 24:72] = cv2.GC_FGD  # the neck and chest
    guess[:55, :6] = guess[:55, -6:] = cv2.GC_BGD  # the wall
    cv2.setRNGSeed(0)
    background, foreground = np.zeros((2, 1, 65))  # room for GrabCut's colour models
    cv2.grabCut(small, guess, (0, 0, 0, 0), background, foreground, 2, cv2.GC_INIT_WITH_MASK)
    sitter = (guess & 1) * 255  # sure or probable foreground
    return cv2.resize(cv2.medianBlur(sitter, 5), picture.shape[1::-1])


def _find_skin(photo: Photo) -> Photo:
    """Fill in the skin's colour and place, from the hands or else from a broad rule."""
    blurred = cv2.GaussianBlur(photo.picture, (0, 0), 1.2).astype(np.float32)
    blue, green, red = np.log(blurred + DARK).transpose(2, 0, 1)
    redness = red - green
    yellowness = green - blue
    inside = np.ones(green.shape) if photo.person is None else photo.person / 255
    skin_hue = (redness > 0.12) & (redness < 0.55) & (yellowness > 0) & (yellowness < 1.2 * redness)
    likely = skin_hue & (inside > 0.5)
    if photo.hands:
        photo.skin = np.mean([hand.skin for hand in photo.hands], 0)
    elif likely.sum() > 50:
        photo.skin = np.median(photo.picture[likely], 0) + 1

    skin_blue, skin_green, skin_red = np.log(photo.skin + DARK)
    distance = ((redness - skin_red + skin_green) / 0.16) ** 2
    distance += ((yellowness - skin_green + skin_blue) / 0.2) ** 2
    distance += ((green - skin_green) / 1.1) ** 2
    bare = np.clip(1.6 * np.exp(-distance), 0, 1) * inside
    photo.bare = cv2.GaussianBlur((255 * bare).astype(np.uint8), (0, 0), 1.5)
    spots = np.argwhere(bare >= 0.8 * bare.max())[:, ::-1]
    photo.spots = spots[:: len(spots) // 64 + 1].copy()
    return photo


def _hand_length(photo: Photo) -> float:
    """From its hands, or else its doubtful boxes, or else its height."""
    if photo.hands:
        return float(np.mean([hand.length for hand in photo.hands]))
    if photo.doubtful:
        return float(np.mean([0.8 * sizes(box) for box in photo.doubtful]))
    return 0.3 * len(photo.picture)


def _outline_person(photo: Photo, polygons: list[list[float]]) -> Mask:
    """The labelled outline, if any, with the hands added to it."""
    person = _fill(polygons, photo.picture.shape)
    for hand in photo.hands:
        if photo.crowded:  # keep each hand's own surroundings
            box = joint_box(hand.joints)
            middle = np.rint(centres(box) + hand.origin).astype(int).tolist()
            cv2.circle(person, middle, int(0.9 * sizes(box)), 255, -1)
        x, y = hand.origin
        height, width = hand.mask.shape
        person[y : y + height, x : x + width] |= hand.mask
    return cv2.GaussianBlur(person, (0, 0), 1)


class Folder(NamedTuple):
    name: str
    crowded: bool = False  # outside the main person there may be unlabelled hands
    only_hands: bool = False  # even the main person's may be unlabelled, and outlines are guesses


LABELLED = (
    Folder("train"),
    Folder("train-webcam"),
    Folder("train-people", crowded=True),
    Folder("train-photos", crowded=True, only_hands=True),
)


def _read_labelled(hands: Path, folder: Folder) -> list[Photo]:
    coco = json.loads((hands / folder.name / "annotations.json").read_text())
    annotations = defaultdict(list)
    for annotation in coco["annotations"]:
        annotations[annotation["image_id"]].append(annotation)

    def read(image: Entry) -> Photo:
        picture = np.asarray(cv2.imread(str(hands / folder.name / image["file_name"])))
        photo = Photo(image["source"], picture, crowded=folder.crowded)
        for annotation in annotations[image["id"]]:
            if annotation["iscrowd"]:
                x, y, width, height = annotation["bbox"]
                photo.doubtful.append(np.array([x, y, x + width, y + height]))
            else:
                photo.hands.append(_cut_out(picture, annotation))
                photo.hands[-1].clean &= not folder.only_hands
        photo.hand_length = _hand_length(photo)
        if folder.only_hands:
            photo.person = _outline_person(photo, [])
        elif image.get("person"):
            photo.person = _outline_person(photo, image["person"])
        return _find_skin(photo)

    photos = in_parallel(read, coco["images"], f"reading {folder.name}")
    return [photo for photo in photos if photo.hands or not folder.only_hands]


def _outline_face(picture: Frame) -> Mask:
    height, width = picture.shape[:2]
    oval = ((width / 2, height / 2), (0.88 * width, 0.94 * height), 0)
    mask = cv2.ellipse(np.zeros((height, width), np.uint8), oval, 255, cv2.FILLED)
    return cv2.GaussianBlur(mask, (0, 0), width / 60)


def _read_plain(path: Path) -> Photo:
    """A photo with no hands in it."""
    photo = Photo(path.parent.name, np.asarray(cv2.imread(str(path))))
    photo.hand_length = 0.42 * len(photo.picture)
    if photo.source in PLACES:
        return photo
    if photo.source in BUSTS:
        photo.person = _outline_bust(photo.picture)
    elif photo.source in FACES:
        photo.person = _outline_face(photo.picture)
        photo.hand_length = 0.8 * len(photo.picture)
    return _find_skin(photo)


def read_photos(data: Path) -> list[Photo]:
    """Everything in the training folders of `data / "hands"`."""
    photos = [photo for folder in LABELLED for photo in _read_labelled(data / "hands", folder)]
    plain = sorted(filter(is_picture, (data / "hands/no-hands").glob("*/*")))
    return [*photos, *in_parallel(_read_plain, plain, "reading no-hands")]
