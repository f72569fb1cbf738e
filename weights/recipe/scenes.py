"""Composed scenes: a person before a wall or a room, with hands pasted on and round them."""

from collections import Counter
from typing import Any

import cv2
import numpy as np

from livedet.boxes import centres
from livedet.datasets.scenes import Scene
from livedet.io.frames import Frame
from livedet.synthetic.hand import joint_box
from livedet.synthetic.skeleton import Floats
from livedet.synthetic.skin import tone_colour
from livedet.training.augmentation import degrade, move, placement, recolour, streak, warp

from . import props
from .canvas import Canvas, bounds, corners
from .photos import BUSTS, PLACES, Hand, Photo

Rng = np.random.Generator
SIZES = ((384, 288), (336, 336), (432, 256))
HAND_LENGTHS = (44, 150)  # pixels
RENDERED = 0.4  # of pasted hands
GREY = 0.4  # of scenes


def _odds(photos: list[Photo]) -> Floats:
    """Frames of one source are near-duplicates, so a source counts by the root of its size."""
    counts = Counter(photo.source for photo in photos)
    odds = np.array([(1 + photo.crowded) / counts[photo.source] ** 0.5 for photo in photos])
    return np.cumsum(odds / odds.sum())


def _choose(items: list[Any], rng: Rng, odds: Floats | None = None) -> Any:
    at = rng.integers(len(items)) if odds is None else np.searchsorted(odds[:-1], rng.random())
    return items[at]


def _heading(angle: float) -> Floats:
    return np.array([np.cos(angle), np.sin(angle)])


def _tinted(picture: Frame, skin: Floats, target: Floats, contrast: float = 1) -> Frame:
    """Move the colour `skin` to `target`, leaving any alpha as it is."""
    table = np.repeat(np.arange(256.0)[:, None], picture.shape[2], 1)
    table[:, :3] = np.minimum(target * (table[:, :3] / skin) ** contrast, 255)
    return cv2.LUT(picture, table.astype(np.uint8)[None])


def _stretched(start: Floats, end: Floats, width: float) -> Floats:
    """The placement that runs a prop's tile from one point to another."""
    along = end - start + 1e-3
    across = np.array([along[1], -along[0]]) / np.linalg.norm(along) * width
    return np.column_stack([across / props.TILE, along / props.TILE, start - across / 2])


class Composer:
    """Call it with a scene's number and generator."""

    def __init__(self, photos: list[Photo], rendered: list[Hand], rng: Rng) -> None:
        self.places = [photo.picture for photo in photos if photo.source in PLACES]
        self.busts = [photo for photo in photos if photo.source in BUSTS]
        self.people = [photo for photo in photos if photo.source not in PLACES + BUSTS]
        cut = [(photo, hand) for photo in self.people for hand in photo.hands if hand.clean]
        self.cutouts = [hand for _, hand in cut]
        self.rendered = rendered
        self.people_odds = _odds(self.people)
        self.cutout_odds = _odds([photo for photo, _ in cut])
        self.cloths = [props.weave(rng, _choose(self.places, rng)) for _ in range(1500)]

    def __call__(self, number: int, rng: Rng) -> Scene:
        canvas = Canvas(self._backdrop(_choose(list(SIZES), rng), rng))
        length = np.exp(rng.triangular(*np.log(HAND_LENGTHS)[[0, 0, 1]]))
        kind = rng.random()
        skin = tone_colour(rng.random()) * rng.uniform(0.75, 1.1)
        cloth = _choose(self.cloths, rng)
        spots = rng.random((8, 2)) * canvas.size
        if kind < 0.93:
            bust = kind < 0.36
            photo = (
                _choose(self.busts, rng) if bust else _choose(self.people, rng, self.people_odds)
            )
            skin = skin if rng.random() < 0.3 else photo.skin
            zoom = rng.choice(
                [1, rng.uniform(1.3, 2.6), rng.uniform(0.5, 0.8)], p=[0.68, 0.17, 0.15]
            )
            spots = self._add_person(canvas, photo, zoom * length, skin, cloth, rng)
        for _ in range(rng.poisson(0.5)):
            self._add_elbow(canvas, length, skin, rng)
        wanted = rng.choice([0, 1, 2], p=[0.45, 0.35, 0.2]) if canvas.hands else rng.integers(1, 5)
        for _ in range(wanted):
            self._add_hand(canvas, length * np.exp(rng.normal(0.05, 0.16)), skin, cloth, spots, rng)
        for _ in range(rng.poisson(0.3)):
            props.write(canvas.picture, rng, rng.uniform(8, 36))
        picture = canvas.picture
        if rng.random() < 0.12:
            picture = streak(picture, rng.uniform(0.04, 0.16) * length, rng.uniform(0, np.pi))
        return Scene(degrade(recolour(picture, rng, 1, GREY), rng, 1), canvas.instances())

    def gentle(self, number: int, rng: Rng) -> Scene:
        """One person and a hand or two, in ordinary light: what a linear detector can learn."""
        size = _choose(list(SIZES), rng)
        bust = rng.random() < 0.35
        canvas = Canvas(props.wall(rng, size) if rng.random() < 0.6 else self._backdrop(size, rng))
        photo = _choose(self.busts, rng) if bust else _choose(self.people, rng, self.people_odds)
        length = rng.uniform(45, 100)
        cloth = _choose(self.cloths, rng)
        spots = self._add_person(canvas, photo, length, photo.skin, cloth, rng)
        if bust:
            chest = spots + np.array([0, 2 * length])
            self._add_hand(canvas, length, photo.skin, cloth, chest, rng)
        for _ in range(rng.poisson(0.3)):
            props.write(canvas.picture, rng, rng.uniform(8, 36))
        return Scene(recolour(canvas.picture, rng, 0.4, 0), canvas.instances())

    def _backdrop(self, size: tuple[int, int], rng: Rng) -> Frame:
        if rng.random() < 0.45:
            return props.wall(rng, size)
        room = _choose(self.places, rng)
        middle = room.shape[1::-1] * rng.uniform(0.35, 0.65, 2)
        zoom = np.exp(rng.uniform(-0.2, 0.7))
        matrix = placement(middle, np.divide(size, 2), zoom, rng.normal(0, 8), rng.random() < 0.5)
        return warp(room, matrix, size, cv2.BORDER_REFLECT)

    def _add_person(
        self, canvas: Canvas, photo: Photo, length: float, skin: Floats, cloth: Frame, rng: Rng
    ) -> Floats:
        """Returns points on their bare skin."""
        focus = _choose(list(photo.spots), rng)
        bust = photo.source in BUSTS
        if photo.hands and rng.random() < 0.85:
            hand = _choose(photo.hands, rng)
            focus = centres(joint_box(hand.joints)) + hand.origin
        turn = rng.normal(0, 10) if bust or rng.random() < 0.7 else rng.normal(0, 70)
        scale = length / photo.hand_length * rng.uniform(0.8, 1.2)
        target = rng.uniform((0.25, 0.2), (0.75, 0.55 if bust else 0.8)) * canvas.size
        matrix = placement(focus, target, scale, turn, rng.random() < 0.5, rng.uniform(0.85, 1.18))
        picture = photo.picture
        height, width = photo.picture.shape[:2]
        if skin is not photo.skin:
            bare = photo.bare / np.float32(255)
            toned = _tinted(picture, photo.skin, skin)
            picture = cv2.blendLinear(toned, picture, bare, 1 - bare)
        layer = cv2.cvtColor(picture, cv2.COLOR_BGR2BGRA)
        if photo.person is not None and (photo.crowded or bust or rng.random() < 0.6):
            layer[..., 3] = photo.person
        if bust:
            top, bottom = move(
                np.array([[width / 2, 0.72 * height], [width / 2, 2.6 * height]]), matrix
            )
            torso = _stretched(top, bottom, 1.1 * height * scale)
            canvas.paste(props.dress(props.TORSOS, cloth, rng), torso)
            cut = rng.choice((1, 0.82))  # at the chin, a neckline takes the collar's place
            if cut < 1:
                depth = top + (bottom - top) * rng.uniform(0.16, 0.32)
                neck = _stretched(
                    top - 0.04 * (bottom - top), depth, rng.uniform(0.35, 0.6) * height * scale
                )
                canvas.paste(props.neckline(skin, rng), neck)
            fade = np.clip(10 * (cut - np.linspace(0, 1, height)), 0, 1)
            layer[..., 3] = layer[..., 3] * fade[:, None]
        canvas.paste(layer, matrix)
        for hand in photo.hands:
            canvas.note(hand, np.column_stack([matrix[:, :2], move(hand.origin, matrix)]))
        canvas.doubtful += [bounds(move(corners(box), matrix)) for box in photo.doubtful]
        return move(photo.spots, matrix)

    def _add_elbow(self, canvas: Canvas, length: float, skin: Floats, rng: Rng) -> None:
        """A bent arm that ends in no hand."""
        elbow = rng.random(2) * canvas.size
        angle = rng.uniform(0, 2 * np.pi)
        for way in (_heading(angle), _heading(angle + rng.uniform(0.3, 2.6))):
            limb = _stretched(elbow + 1.4 * length * way, elbow - 0.2 * length * way, length / 2)
            canvas.paste(props.dress(props.FADING_LIMBS, skin * rng.uniform(0.85, 1.05), rng), limb)

    def _add_hand(
        self,
        canvas: Canvas,
        length: float,
        skin: Floats,
        cloth: Frame,
        spots: Floats,
        rng: Rng,
    ) -> None:
        if rng.random() < RENDERED and self.rendered:
            hand = _choose(self.rendered, rng)
            turn = rng.normal(0, 10)
        else:
            hand = _choose(self.cutouts, rng, self.cutout_odds)
            turn = rng.normal(0, 15 if rng.random() < 0.4 else 85)
        kind = rng.random()
        place = rng.uniform(0.05, 0.95, 2) * canvas.size
        if kind < 0.3 and canvas.hands:
            beside = _heading(rng.uniform(0, 2 * np.pi)) * rng.uniform(0.3, 0.9) * length
            place = centres(joint_box(canvas.hands[-1].joints)) + beside
        elif kind < 0.58:
            place = _choose(list(spots), rng) + rng.normal(0, 0.25 * length, 2)
        elif kind < 0.8:
            place = spots.mean(0) + rng.normal((0, 1.4), 0.7) * length
        matrix = placement(
            centres(joint_box(hand.joints)),
            place,
            length / hand.length,
            turn,
            rng.random() < 0.5,
            np.exp(rng.normal(-0.02, 0.1)),
        )
        if rng.random() < 0.12:
            skin = hand.skin
        skin = skin * np.exp(rng.normal(0, 0.14) + rng.normal(0, 0.025, 3))
        blur = (rng.exponential(0.09) * length * (rng.random() < 0.4), rng.uniform(0, np.pi))
        blur = (min(blur[0], 0.35 * length), blur[1])
        shadow = (
            rng.uniform(0.1, 0.55) * (rng.random() < 0.6),
            *rng.normal((0, 0.05), 0.06) * length,
        )
        wrist, elbow = move(np.array([hand.joints[0, :2], hand.elbow]), matrix)
        way = (elbow - wrist) / (np.linalg.norm(elbow - wrist) + 1e-6)
        if not hand.whole_arm:
            elbow = wrist + way * length * rng.uniform(0.7, 1.4)
        shoulder = elbow + 1.5 * length * _heading(rng.normal(-np.pi / 2, 1))
        upper = props.dress(props.FADING_LIMBS, cloth if rng.random() < 0.65 else skin * 0.9, rng)
        canvas.paste(upper, _stretched(shoulder, elbow + 0.1 * (elbow - shoulder), 0.55 * length))
        if not hand.whole_arm:
            forearm = _stretched(
                wrist - 0.04 * length * way, elbow + 0.2 * length * way, 0.44 * length
            )
            canvas.paste(props.dress(props.LIMBS, skin, rng), forearm, blur, shadow)
        picture = _tinted(hand.picture, hand.skin, skin, np.exp(rng.normal(0.03, 0.22)))
        canvas.paste(picture, matrix, blur, shadow)
        canvas.note(hand, matrix)
        if not hand.whole_arm and rng.random() < 0.55:
            cuff = wrist + way * length * (0.03 + rng.exponential(0.13))
            sleeve = _stretched(cuff, elbow + 0.3 * length * way, length * rng.uniform(0.52, 0.7))
            canvas.paste(props.dress(props.LIMBS, cloth, rng), sleeve, blur)
