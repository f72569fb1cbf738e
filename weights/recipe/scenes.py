"""Composed scenes: a person before a wall or a room, with hands pasted on and round them."""

from collections import Counter

import cv2
import numpy as np

from livedet.arrays import Floats
from livedet.datasets.scenes import Scene
from livedet.io.frames import Frame
from livedet.synthetic.skin import tone_colour
from livedet.training.augmentation import (
    coloured_light,
    degrade,
    motion_blur,
    placement,
    recolour,
    warp,
)

from . import props
from .canvas import Canvas
from .decoys import add_captions, add_elbow, add_face, add_poster
from .hands import hand_position, paste_with_arm, turned_away
from .mixes import Mix
from .pasting import Person, Rng, centre_of, choose
from .people import add_person
from .photos import BUSTS, FACES, PLACES, Hand, Photo

SIZES = ((384, 288), (336, 336), (432, 256))
HAND_LENGTHS = (46, 180)  # pixels
CLOSE_LENGTHS = (55, 170)
PHOTO_ALONE = 0.35  # of close scenes
WITH_PERSON = 0.95  # of scenes
WITH_BUST = 0.25  # of scenes: the person is a portrait on a made-up torso
SIGNING = "intel-asl"  # the source
CLOTHS = 1500  # tiles, which are made once and shared by every scene


def _cumulative_weights(photos: list[Photo], mix: Mix) -> Floats:
    """Frames of one source are near-duplicates, so a source counts by the root of its size.

    A crowded photo counts double.
    """
    counts = Counter(photo.source for photo in photos)
    weights = np.array([(2 if one.crowded else 1) / counts[one.source] ** 0.5 for one in photos])
    weights[[one.source == SIGNING for one in photos]] *= mix.signing_weight
    return np.cumsum(weights / weights.sum())


def _tilt(deviation: float, mix: Mix, rng: Rng) -> float:
    """Degrees."""
    return rng.normal(0, deviation) if rng.random() < mix.upright else rng.uniform(-180, 180)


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
        self.cloths = [props.weave(rng, choose(self.places, rng)) for _ in range(CLOTHS)]

    def __call__(self, number: int, rng: Rng, nearness: float = 1) -> Scene:
        """Hands are `nearness` times their usual size."""
        canvas = Canvas(self._backdrop(choose(SIZES, rng), rng))
        shortest, longest = np.log(HAND_LENGTHS)
        length = nearness * np.exp(rng.triangular(shortest, shortest, longest))
        kind = rng.random()
        skin = tone_colour(rng.random()) * rng.uniform(0.75, 1.1)
        person = self._person(length, skin, rng)
        if rng.random() < self.mix.gloved:
            person = person._replace(glove=choose(self.cloths, rng))
        spots: Floats = rng.random((8, 2)) * canvas.size

        if rng.random() < self.mix.poster:
            add_poster(canvas, choose(self.posters, rng), _tilt(5, self.mix, rng), rng)
        if kind < WITH_PERSON:
            photo = self._choose_photo(rng, bust=kind < WITH_BUST)
            if rng.random() >= 0.25:
                person = person._replace(skin=photo.skin)
            zooms = [1, rng.uniform(1.3, 2.6), rng.uniform(0.45, 0.8)]
            zoom = rng.choice(zooms, p=[0.7, 0.12, 0.18])
            spots = add_person(canvas, photo, person.scaled(zoom), rng)
        self._add_decoys(canvas, person, rng)
        wanted = rng.choice(3, p=self.mix.pasted) if canvas.hands else rng.integers(1, 4)
        for _ in range(wanted):
            self._add_hand(canvas, person.scaled(np.exp(rng.normal(0.05, 0.16))), spots, rng)
        add_captions(canvas, rng)
        return Scene(_filmed(canvas.picture, length, self.mix, rng), canvas.instances())

    def gentle(self, number: int, rng: Rng) -> Scene:
        """One person and a hand or two, in ordinary light: what a linear detector can learn."""
        size = choose(SIZES, rng)
        bust = rng.random() < 0.35
        canvas = Canvas(props.wall(rng, size) if rng.random() < 0.6 else self._backdrop(size, rng))
        photo = self._choose_photo(rng, bust=bust)
        length = rng.uniform(45, 100)
        person = self._person(length, photo.skin, rng)
        spots = add_person(canvas, photo, person, rng)
        if bust:
            chest = spots + np.array([0, 2 * length])
            self._add_hand(canvas, person, chest, rng)
        add_captions(canvas, rng)
        picture = recolour(canvas.picture, rng, strength=0.6, grey=self.mix.grey)
        return Scene(picture, canvas.instances())

    def close(self, number: int, rng: Rng) -> Scene:
        """Larger hands, for keypoints. Some scenes are a photo alone, whose hands are all real."""
        if rng.random() >= PHOTO_ALONE:
            return self(number, rng, nearness=1.3)
        canvas = Canvas(self._backdrop(choose(SIZES, rng), rng))
        photo = self._choose_photo(rng, bust=False)
        length = np.exp(rng.uniform(*np.log(CLOSE_LENGTHS)))
        add_person(canvas, photo, self._person(length, photo.skin, rng), rng)
        return Scene(_filmed(canvas.picture, length, self.mix, rng), canvas.instances())

    def _person(self, hand_length: float, skin: Floats, rng: Rng) -> Person:
        cloth = choose(self.cloths, rng)
        person = Person(hand_length, skin, cloth, degrees=_tilt(12, self.mix, rng))
        if rng.random() >= self.mix.with_arms:
            return person
        return person._replace(sleeves=cloth if rng.random() < 0.5 else choose(self.cloths, rng))

    def _add_decoys(self, canvas: Canvas, person: Person, rng: Rng) -> None:
        """What is mistaken for a hand: a whole small person, a face, and a bare arm."""
        if rng.random() < self.mix.bystander:
            photo = self._choose_photo(rng, bust=rng.random() < 0.6)
            if photo.person is not None:
                bystander = self._person(person.hand_length, photo.skin, rng)
                add_person(canvas, photo, bystander.scaled(rng.uniform(0.15, 0.5)), rng)
        for _ in range(rng.poisson(0.35)):
            face = choose(self.faces, rng)
            add_face(canvas, face, person.hand_length, _tilt(20, self.mix, rng), rng)
        for _ in range(rng.poisson(0.35)):
            add_elbow(canvas, person, rng)

    def _choose_photo(self, rng: Rng, *, bust: bool) -> Photo:
        return choose(self.busts, rng) if bust else choose(self.people, rng, self.people_weights)

    def _backdrop(self, size: tuple[int, int], rng: Rng) -> Frame:
        if rng.random() < 0.45:
            return props.wall(rng, size)
        room = choose(self.places, rng)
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
            hand = choose(self.rendered, rng)
        else:
            hand = choose(self.cutouts, rng, self.cutout_weights)
        return hand, rng.normal(0, 20) if rng.random() < 0.3 else rng.uniform(-180, 180)

    def _add_hand(self, canvas: Canvas, person: Person, spots: Floats, rng: Rng) -> None:
        hand, degrees = self._choose_hand(rng)
        matrix = placement(
            source=centre_of(hand.joints),
            target=hand_position(canvas, spots, person.hand_length, rng),
            scale=person.hand_length / hand.length,
            degrees=degrees,
            mirror=rng.random() < 0.5,
            squash=np.exp(rng.normal(-0.02, 0.1)),
        )
        if not hand.whole_arm and rng.random() < self.mix.turned_away:
            matrix = matrix @ np.vstack([turned_away(hand, rng), (0, 0, 1)])
        skin = hand.skin if rng.random() < 0.12 else person.skin
        lighting = np.exp(rng.normal(0, 0.14) + rng.normal(0, 0.025, 3))
        paste_with_arm(canvas, hand, matrix, person._replace(skin=skin * lighting), rng)
