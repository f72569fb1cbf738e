"""Composed scenes: a person before a wall or a room, with hands pasted on and round them."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from livedet.arrays import Floats
from livedet.boxes import centres
from livedet.datasets.scenes import Scene
from livedet.io.frames import Frame
from livedet.synthetic.hand import joint_box
from livedet.synthetic.skin import tone_colour
from livedet.training.augmentation import (
    Affine,
    coloured_light,
    degrade,
    motion_blur,
    move,
    placement,
    recolour,
    warp,
)

from . import props
from .canvas import Canvas, MotionBlur, Shadow, moved_box
from .landmarks import MIDDLE_KNUCKLE, WRIST
from .mixes import Mix
from .photos import BUSTS, FACES, PLACES, Hand, Photo

Rng = np.random.Generator
SIZES = ((384, 288), (336, 336), (432, 256))
HAND_LENGTHS = (46, 180)  # pixels
CLOSE_LENGTHS = (55, 170)
PHOTO_ALONE = 0.35  # of close scenes
WITH_PERSON = 0.95  # of scenes
WITH_BUST = 0.25  # of scenes: the person is a portrait on a made-up torso
POSTER_LENGTHS = (11, 19)  # of its hands, which are too small to be found
SIGNING = "intel-asl"  # the source
CLOTHS = 1500  # tiles, which are made once and shared by every scene


class _Person(NamedTuple):
    """What a scene's body, arms and hands have in common."""

    hand_length: float  # pixels
    skin: Floats  # BGR
    cloth: Frame  # a tile
    degrees: float = 0  # by which the body is turned
    sleeves: Frame | None = None  # a tile, if a portrait gets arms
    glove: Frame | None = None  # a tile

    def scaled(self, factor: float) -> _Person:
        return self._replace(hand_length=self.hand_length * factor)


class _Pasting(NamedTuple):
    """Where a photo goes on the canvas."""

    matrix: Affine
    scale: float  # of its height


def _cumulative_weights(photos: list[Photo], mix: Mix) -> Floats:
    """Frames of one source are near-duplicates, so a source counts by the root of its size.

    A crowded photo counts double.
    """
    counts = Counter(photo.source for photo in photos)
    weights = np.array([(2 if one.crowded else 1) / counts[one.source] ** 0.5 for one in photos])
    weights[[one.source == SIGNING for one in photos]] *= mix.signing_weight
    return np.cumsum(weights / weights.sum())


def _choose[Item](items: Sequence[Item], rng: Rng, cumulative: Floats | None = None) -> Item:
    if cumulative is None:
        return items[int(rng.integers(len(items)))]
    return items[int(np.searchsorted(cumulative[:-1], rng.random()))]


def _heading(angle: float) -> Floats:
    return np.array([np.cos(angle), np.sin(angle)])


def _centre(joints: Floats) -> Floats:
    return centres(joint_box(joints))


def _tinted(picture: Frame, skin: Floats, target: Floats, contrast: float = 1) -> Frame:
    """Move the colour `skin` to `target`, leaving any alpha as it is."""
    table = np.repeat(np.arange(256.0)[:, None], picture.shape[2], 1)
    table[:, :3] = np.minimum(target * (table[:, :3] / skin) ** contrast, 255)
    return cv2.LUT(picture, table.astype(np.uint8)[None])


def _stretched(start: Floats, end: Floats, width: float) -> Affine:
    """The transform that runs a prop's tile from one point to another."""
    along = end - start + 1e-3
    across = np.array([along[1], -along[0]]) / np.linalg.norm(along) * width
    return np.column_stack([across / props.TILE, along / props.TILE, start - across / 2])


def _place_photo(canvas: Canvas, photo: Photo, person: _Person, rng: Rng) -> _Pasting:
    """Bring one of its hands, or some of its skin, near the middle of the canvas."""
    bust = photo.source in BUSTS
    focus = _choose(list(photo.spots), rng)
    if photo.hands and rng.random() < 0.85:
        hand = _choose(photo.hands, rng)
        focus = _centre(hand.joints) + hand.origin
    scale = person.hand_length / photo.hand_length * rng.uniform(0.8, 1.2)
    lowest = 0.55 if bust else 0.8
    matrix = placement(
        source=focus,
        target=rng.uniform((0.25, 0.2), (0.75, lowest)) * canvas.size,
        scale=scale,
        degrees=person.degrees,
        mirror=rng.random() < 0.5,
        squash=rng.uniform(0.85, 1.18),
    )
    return _Pasting(matrix, scale)


def _retoned(photo: Photo, skin: Floats) -> Frame:
    """The photo with its bare skin in another colour."""
    bare = photo.bare / np.float32(255)
    toned = _tinted(photo.picture, photo.skin, skin)
    return cv2.blendLinear(toned, photo.picture, bare, 1 - bare)


def _add_hanging_arm(
    canvas: Canvas, spine: tuple[Floats, Floats], side: int, person: _Person, rng: Rng
) -> None:
    """A sleeve, and under it a bare arm that fades out before any hand."""
    assert person.sleeves is not None
    top, bottom = spine
    down = bottom - top
    outward = side * np.array([down[1], -down[0]])
    shoulder = top + 0.08 * down + 0.26 * outward
    wrist = shoulder + rng.uniform(0.7, 1) * down + rng.uniform(-0.05, 0.3) * outward
    cuff = shoulder + rng.uniform(0.3, 0.9) * (wrist - shoulder)
    width = float(np.linalg.norm(down)) * rng.uniform(0.12, 0.17)
    arm = props.dress(props.FADING_LIMBS, person.skin * 0.9, rng)
    canvas.paste(arm, _stretched(wrist, shoulder, width))
    sleeve = props.dress(props.LIMBS, person.sleeves, rng)
    canvas.paste(sleeve, _stretched(cuff, shoulder - 0.05 * down, 1.4 * width))


def _add_torso(canvas: Canvas, bust: Frame, pasting: _Pasting, person: _Person, rng: Rng) -> None:
    """Paste a body for a BGRA portrait to lie on, and fade the portrait's foot into it."""
    height, width = bust.shape[:2]
    spine = np.array([[width / 2, 0.72 * height], [width / 2, 2.6 * height]])
    top, bottom = move(spine, pasting.matrix)
    torso = _stretched(top, bottom, 1.1 * height * pasting.scale)
    canvas.paste(props.dress(props.TORSOS, person.cloth, rng), torso)
    if person.sleeves is not None:
        for side in (-1, 1):
            _add_hanging_arm(canvas, (top, bottom), side, person, rng)
    cut = rng.choice((1, 0.82))  # at the chin, a neckline takes the collar's place
    if cut < 1:
        down = bottom - top
        neck_end = top + down * rng.uniform(0.16, 0.32)
        neck_width = rng.uniform(0.35, 0.6) * height * pasting.scale
        neck = _stretched(top - 0.04 * down, neck_end, neck_width)
        canvas.paste(props.neckline(person.skin, rng), neck)
    fade = np.clip(10 * (cut - np.linspace(0, 1, height)), 0, 1)
    bust[..., 3] = bust[..., 3] * fade[:, None]


def _add_person(canvas: Canvas, photo: Photo, person: _Person, rng: Rng) -> Floats:
    """Paste the photo, whole or cut out. Returns points on its bare skin."""
    bust = photo.source in BUSTS
    pasting = _place_photo(canvas, photo, person, rng)
    picture = photo.picture if person.skin is photo.skin else _retoned(photo, person.skin)
    layer = cv2.cvtColor(picture, cv2.COLOR_BGR2BGRA)
    if person.glove is not None:
        for hand in photo.hands:
            x, y = hand.origin
            part = layer[y:, x:][: hand.mask.shape[0], : hand.mask.shape[1]]
            part[:] = props.gloved(part, hand.mask, person.glove, rng) if hand.clean else part
    if photo.person is not None and (photo.crowded or bust or rng.random() < 0.4):
        layer[..., 3] = photo.person
    if bust:
        _add_torso(canvas, layer, pasting, person, rng)
    matrix = pasting.matrix
    canvas.paste(layer, matrix)
    for hand in photo.hands:
        canvas.annotate(hand, np.column_stack([matrix[:, :2], move(hand.origin, matrix)]))
    canvas.doubtful += [moved_box(box, matrix) for box in photo.doubtful]
    return move(photo.spots, matrix)


def _clear_place(canvas: Canvas, rng: Rng) -> Floats:
    """Away from the hands, which a decoy would leave labelled but past recognising."""
    places = rng.uniform(0.1, 0.9, (4, 2)) * canvas.size
    if not canvas.hands:
        return places[0]
    hands = np.array([_centre(hand.joints) for hand in canvas.hands])
    distances = np.linalg.norm(places[:, None] - hands, axis=2)
    return places[distances.min(1).argmax()]


def _tilt(deviation: float, mix: Mix, rng: Rng) -> float:
    """Degrees."""
    return rng.normal(0, deviation) if rng.random() < mix.upright else rng.uniform(-180, 180)


def _add_poster(canvas: Canvas, photo: Photo, degrees: float, rng: Rng) -> None:
    """It goes on first, behind everything else."""
    matrix = placement(
        source=np.divide(photo.picture.shape[1::-1], 2),
        target=rng.uniform(0.15, 0.85, 2) * canvas.size,
        scale=rng.uniform(*POSTER_LENGTHS) / photo.hand_length,
        degrees=degrees,
        mirror=rng.random() < 0.5,
    )
    canvas.paste(cv2.cvtColor(photo.picture, cv2.COLOR_BGR2BGRA), matrix)


def _add_face(canvas: Canvas, photo: Photo, size: float, degrees: float, rng: Rng) -> None:
    """About as large as a hand, so that neither size nor an oval edge marks one."""
    matrix = placement(
        source=np.divide(photo.picture.shape[1::-1], 2),
        target=_clear_place(canvas, rng),
        scale=size * rng.uniform(0.7, 2) / len(photo.picture),
        degrees=degrees,
        mirror=rng.random() < 0.5,
    )
    assert photo.person is not None
    canvas.paste(np.dstack([photo.picture, photo.person]), matrix, _random_blur(size, rng))


def _add_elbow(canvas: Canvas, person: _Person, rng: Rng) -> None:
    """A bent arm that ends in no hand."""
    length = person.hand_length
    elbow = _clear_place(canvas, rng)
    angle = rng.uniform(0, 2 * np.pi)
    bend = rng.uniform(0.3, 2.6)
    for way in (_heading(angle), _heading(angle + bend)):
        limb = _stretched(elbow + 1.4 * length * way, elbow - 0.2 * length * way, length / 2)
        skin = person.skin * rng.uniform(0.85, 1.05)
        canvas.paste(props.dress(props.FADING_LIMBS, skin, rng), limb)


def _add_captions(canvas: Canvas, rng: Rng) -> None:
    for _ in range(rng.poisson(0.3)):
        props.write(canvas.picture, rng, rng.uniform(8, 36))


def _hand_position(canvas: Canvas, spots: Floats, length: float, rng: Rng) -> Floats:
    """Mostly where a hand is hard to see. `spots` are points on bare skin."""
    kind = rng.random()
    anywhere = rng.uniform(0.05, 0.95, 2) * canvas.size
    if kind < 0.3 and canvas.hands:  # beside the last hand
        beside = _heading(rng.uniform(0, 2 * np.pi)) * rng.uniform(0.3, 0.9) * length
        return _centre(canvas.hands[-1].joints) + beside
    if kind < 0.45:  # on skin
        return _choose(list(spots), rng) + rng.normal(0, 0.25 * length, 2)
    if kind < 0.8:  # before the chest
        return spots.mean(0) + rng.normal((0, 1.4), 0.7) * length
    return anywhere


def _random_blur(hand_length: float, rng: Rng) -> MotionBlur:
    length = min(rng.exponential(0.09) * hand_length, 0.35 * hand_length)
    moving = rng.random() < 0.4
    return MotionBlur(length if moving else 0, angle=rng.uniform(0, np.pi))


def _random_shadow(hand_length: float, rng: Rng) -> Shadow:
    depth = rng.uniform(0.1, 0.55)
    cast = rng.random() < 0.6
    x, y = rng.normal((0, 0.05), 0.06) * hand_length
    return Shadow(depth if cast else 0, x, y)


def _add_upper_arm(canvas: Canvas, elbow: Floats, person: _Person, rng: Rng) -> None:
    length = person.hand_length
    shoulder = elbow + 1.5 * length * _heading(rng.normal(-np.pi / 2, 1))
    cover = person.cloth if rng.random() < 0.65 else person.skin * 0.9
    limb = _stretched(shoulder, elbow + 0.1 * (elbow - shoulder), 0.55 * length)
    canvas.paste(props.dress(props.FADING_LIMBS, cover, rng), limb)


def _paste_with_arm(canvas: Canvas, hand: Hand, matrix: Affine, person: _Person, rng: Rng) -> None:
    """From the back: upper arm, forearm, hand and sleeve. A whole arm brings its own forearm."""
    length = person.hand_length
    blur = _random_blur(length, rng)
    shadow = _random_shadow(length, rng)
    wrist, elbow = move(np.array([hand.joints[WRIST, :2], hand.elbow]), matrix)
    way = (elbow - wrist) / (np.linalg.norm(elbow - wrist) + 1e-6)
    if not hand.whole_arm:
        elbow = wrist + way * length * rng.uniform(0.7, 1.4)
    _add_upper_arm(canvas, elbow, person, rng)
    if not hand.whole_arm:
        forearm = _stretched(wrist - 0.04 * length * way, elbow + 0.2 * length * way, 0.44 * length)
        canvas.paste(props.dress(props.LIMBS, person.skin, rng), forearm, blur, shadow)

    contrast = np.exp(rng.normal(0.03, 0.22))
    picture = _tinted(hand.picture, hand.skin, person.skin, contrast)
    if person.glove is not None:
        picture = props.gloved(picture, hand.mask, person.glove, rng)
    canvas.paste(picture, matrix, blur, shadow)
    canvas.annotate(hand, matrix)

    if not hand.whole_arm and rng.random() < 0.55:
        cuff = wrist + way * length * (0.03 + rng.exponential(0.13))
        sleeve = _stretched(cuff, elbow + 0.3 * length * way, length * rng.uniform(0.52, 0.7))
        canvas.paste(props.dress(props.LIMBS, person.cloth, rng), sleeve, blur)


def _turned_away(hand: Hand, rng: Rng) -> Affine:
    """A squash about the hand's centre, most often across its length."""
    x, y = hand.joints[MIDDLE_KNUCKLE, :2] - hand.joints[WRIST, :2]
    angle = np.arctan2(y, x) + (np.pi / 2 if rng.random() < 0.8 else 0)
    way = _heading(angle)
    linear = np.eye(2) - rng.uniform(0.25, 0.6) * np.outer(way, way)
    centre = _centre(hand.joints)
    return np.column_stack([linear, centre - linear @ centre])


def _filmed(picture: Frame, hand_length: float, mix: Mix, rng: Rng) -> Frame:
    if rng.random() < 0.12:  # the camera shakes
        blur = rng.uniform(0.04, 0.16) * hand_length
        picture = motion_blur(picture, blur, rng.uniform(0, np.pi))
    harshness = rng.uniform(0.3, 1)
    if rng.random() < mix.coloured_light:
        picture = coloured_light(recolour(picture, rng, 0.6 * harshness, grey=0.05), rng)
    else:
        picture = recolour(picture, rng, harshness, mix.grey)
    return degrade(picture, rng, harshness)


class Composer:
    """Call it with a scene's number and generator."""

    def __init__(self, photos: list[Photo], rendered: list[Hand], mix: Mix, rng: Rng) -> None:
        self.mix = mix
        self.places = [photo.picture for photo in photos if photo.source in PLACES]
        self.busts = [photo for photo in photos if photo.source in BUSTS]
        self.faces = [photo for photo in photos if photo.source in FACES]
        self.people = [photo for photo in photos if photo.source not in PLACES + BUSTS + FACES]
        self.people_weights = _cumulative_weights(self.people, mix)
        self.posters = [photo for photo in self.people if photo.crowded] or self.people
        clean = [(photo, hand) for photo in self.people for hand in photo.hands if hand.clean]
        self.cutouts = [hand for _, hand in clean]
        self.cutout_weights = _cumulative_weights([photo for photo, _ in clean], mix)
        self.rendered = rendered
        self.cloths = [props.weave(rng, _choose(self.places, rng)) for _ in range(CLOTHS)]

    def __call__(self, number: int, rng: Rng, nearness: float = 1) -> Scene:
        """Hands are `nearness` times their usual size."""
        canvas = Canvas(self._backdrop(_choose(SIZES, rng), rng))
        shortest, longest = np.log(HAND_LENGTHS)
        length = nearness * np.exp(rng.triangular(shortest, shortest, longest))
        kind = rng.random()
        skin = tone_colour(rng.random()) * rng.uniform(0.75, 1.1)
        person = self._person(length, skin, rng)
        if rng.random() < self.mix.gloved:
            person = person._replace(glove=_choose(self.cloths, rng))
        spots: Floats = rng.random((8, 2)) * canvas.size

        if rng.random() < self.mix.poster:
            _add_poster(canvas, _choose(self.posters, rng), _tilt(5, self.mix, rng), rng)
        if kind < WITH_PERSON:
            photo = self._choose_photo(rng, bust=kind < WITH_BUST)
            if rng.random() >= 0.25:
                person = person._replace(skin=photo.skin)
            zooms = [1, rng.uniform(1.3, 2.6), rng.uniform(0.45, 0.8)]
            zoom = rng.choice(zooms, p=[0.7, 0.12, 0.18])
            spots = _add_person(canvas, photo, person.scaled(zoom), rng)
        self._add_decoys(canvas, person, rng)
        wanted = rng.choice(3, p=self.mix.pasted) if canvas.hands else rng.integers(1, 4)
        for _ in range(wanted):
            self._add_hand(canvas, person.scaled(np.exp(rng.normal(0.05, 0.16))), spots, rng)
        _add_captions(canvas, rng)
        return Scene(_filmed(canvas.picture, length, self.mix, rng), canvas.instances())

    def gentle(self, number: int, rng: Rng) -> Scene:
        """One person and a hand or two, in ordinary light: what a linear detector can learn."""
        size = _choose(SIZES, rng)
        bust = rng.random() < 0.35
        canvas = Canvas(props.wall(rng, size) if rng.random() < 0.6 else self._backdrop(size, rng))
        photo = self._choose_photo(rng, bust=bust)
        length = rng.uniform(45, 100)
        person = self._person(length, photo.skin, rng)
        spots = _add_person(canvas, photo, person, rng)
        if bust:
            chest = spots + np.array([0, 2 * length])
            self._add_hand(canvas, person, chest, rng)
        _add_captions(canvas, rng)
        picture = recolour(canvas.picture, rng, strength=0.6, grey=self.mix.grey)
        return Scene(picture, canvas.instances())

    def close(self, number: int, rng: Rng) -> Scene:
        """Larger hands, for keypoints. Some scenes are a photo alone, whose hands are all real."""
        if rng.random() >= PHOTO_ALONE:
            return self(number, rng, nearness=1.3)
        canvas = Canvas(self._backdrop(_choose(SIZES, rng), rng))
        photo = self._choose_photo(rng, bust=False)
        length = np.exp(rng.uniform(*np.log(CLOSE_LENGTHS)))
        _add_person(canvas, photo, self._person(length, photo.skin, rng), rng)
        return Scene(_filmed(canvas.picture, length, self.mix, rng), canvas.instances())

    def _person(self, hand_length: float, skin: Floats, rng: Rng) -> _Person:
        cloth = _choose(self.cloths, rng)
        person = _Person(hand_length, skin, cloth, degrees=_tilt(12, self.mix, rng))
        if rng.random() >= self.mix.with_arms:
            return person
        return person._replace(sleeves=cloth if rng.random() < 0.5 else _choose(self.cloths, rng))

    def _add_decoys(self, canvas: Canvas, person: _Person, rng: Rng) -> None:
        """What is mistaken for a hand: a whole small person, a face, and a bare arm."""
        if rng.random() < self.mix.bystander:
            photo = self._choose_photo(rng, bust=rng.random() < 0.6)
            if photo.person is not None:
                bystander = self._person(person.hand_length, photo.skin, rng)
                _add_person(canvas, photo, bystander.scaled(rng.uniform(0.15, 0.5)), rng)
        for _ in range(rng.poisson(0.35)):
            face = _choose(self.faces, rng)
            _add_face(canvas, face, person.hand_length, _tilt(20, self.mix, rng), rng)
        for _ in range(rng.poisson(0.35)):
            _add_elbow(canvas, person, rng)

    def _choose_photo(self, rng: Rng, *, bust: bool) -> Photo:
        return _choose(self.busts, rng) if bust else _choose(self.people, rng, self.people_weights)

    def _backdrop(self, size: tuple[int, int], rng: Rng) -> Frame:
        if rng.random() < 0.45:
            return props.wall(rng, size)
        room = _choose(self.places, rng)
        matrix = placement(
            source=room.shape[1::-1] * rng.uniform(0.35, 0.65, 2),
            target=np.divide(size, 2),
            scale=np.exp(rng.uniform(-0.2, 0.7)),
            degrees=rng.normal(0, 8),
            mirror=rng.random() < 0.5,
        )
        return warp(room, matrix, size, cv2.BORDER_REFLECT)

    def _choose_hand(self, rng: Rng) -> tuple[Hand, float]:
        """A hand, and the degrees to turn it by."""
        if rng.random() < self.mix.rendered and self.rendered:
            hand = _choose(self.rendered, rng)
        else:
            hand = _choose(self.cutouts, rng, self.cutout_weights)
        return hand, rng.normal(0, 20) if rng.random() < 0.3 else rng.uniform(-180, 180)

    def _add_hand(self, canvas: Canvas, person: _Person, spots: Floats, rng: Rng) -> None:
        hand, degrees = self._choose_hand(rng)
        matrix = placement(
            source=_centre(hand.joints),
            target=_hand_position(canvas, spots, person.hand_length, rng),
            scale=person.hand_length / hand.length,
            degrees=degrees,
            mirror=rng.random() < 0.5,
            squash=np.exp(rng.normal(-0.02, 0.1)),
        )
        if not hand.whole_arm and rng.random() < self.mix.turned_away:
            matrix = matrix @ np.vstack([_turned_away(hand, rng), (0, 0, 1)])
        skin = hand.skin if rng.random() < 0.12 else person.skin
        lighting = np.exp(rng.normal(0, 0.14) + rng.normal(0, 0.025, 3))
        _paste_with_arm(canvas, hand, matrix, person._replace(skin=skin * lighting), rng)
