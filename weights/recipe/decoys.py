"""Pasting what could be mistaken for a hand."""

import cv2
import numpy as np

from livedet.arrays import Floats
from livedet.training.augmentation import (
    placement,
)

from . import props
from .canvas import Canvas
from .pasting import Person, Rng, centre_of, heading, random_blur, stretched
from .photos import Photo

POSTER_LENGTHS = (11, 19)  # of its hands, which are too small to be found


def _clear_place(canvas: Canvas, rng: Rng) -> Floats:
    """Away from the hands, which a decoy would leave labelled but past recognising."""
    places = rng.uniform(0.1, 0.9, (4, 2)) * canvas.size
    if not canvas.hands:
        return places[0]
    hands = np.array([centre_of(hand.joints) for hand in canvas.hands])
    distances = np.linalg.norm(places[:, None] - hands, axis=2)
    return places[distances.min(1).argmax()]


def add_poster(canvas: Canvas, photo: Photo, degrees: float, rng: Rng) -> None:
    """It goes on first, behind everything else."""
    matrix = placement(
        source=np.divide(photo.picture.shape[1::-1], 2),
        target=rng.uniform(0.15, 0.85, 2) * canvas.size,
        scale=rng.uniform(*POSTER_LENGTHS) / photo.hand_length,
        degrees=degrees,
        mirror=rng.random() < 0.5,
    )
    canvas.paste(cv2.cvtColor(photo.picture, cv2.COLOR_BGR2BGRA), matrix)


def add_face(canvas: Canvas, photo: Photo, size: float, degrees: float, rng: Rng) -> None:
    """About as large as a hand, so that neither size nor an oval edge marks one."""
    matrix = placement(
        source=np.divide(photo.picture.shape[1::-1], 2),
        target=_clear_place(canvas, rng),
        scale=size * rng.uniform(0.7, 2) / len(photo.picture),
        degrees=degrees,
        mirror=rng.random() < 0.5,
    )
    assert photo.person is not None
    canvas.paste(np.dstack([photo.picture, photo.person]), matrix, random_blur(size, rng))


def add_elbow(canvas: Canvas, person: Person, rng: Rng) -> None:
    """A bent arm that ends in no hand."""
    length = person.hand_length
    elbow = _clear_place(canvas, rng)
    angle = rng.uniform(0, 2 * np.pi)
    bend = rng.uniform(0.3, 2.6)
    for way in (heading(angle), heading(angle + bend)):
        limb = stretched(elbow + 1.4 * length * way, elbow - 0.2 * length * way, length / 2)
        skin = person.skin * rng.uniform(0.85, 1.05)
        canvas.paste(props.dress(props.FADING_LIMBS, skin, rng), limb)


def add_captions(canvas: Canvas, rng: Rng) -> None:
    for _ in range(rng.poisson(0.3)):
        props.write(canvas.picture, rng, rng.uniform(8, 36))
