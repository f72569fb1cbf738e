"""The photos that no stage learns from. They calibrate the scores."""

import numpy as np

from livedet.datasets.scenes import Scene
from livedet.model.model import Model
from livedet.training.stream import SceneStream
from livedet.training.validation import Validator

from .mixes import BROAD
from .photos import BUSTS, FACES, PLACES, Photo
from .scenes import Composer

SOURCES = (
    "amida",
    "bisindo-rhio",
    "drone-gestures",
    "farzadmalik",
    "gmdcsa",
    "muditha",
    "rf-jungseong",
    "rf-koceila",
    "rf-sikarwar",
    "rf-tiwari",
)
EVERY = 12  # one in so many of the pictures without hands is held out too
SCENES = 3000
CAUTION = 0.7  # how far through the equally good thresholds to go


def split(photos: list[Photo]) -> tuple[list[Photo], list[Photo]]:
    """The photos to learn from, and those that are held out."""
    training = []
    held = []
    for number, photo in enumerate(photos):
        plain = photo.source in BUSTS + PLACES + FACES and number % EVERY == 0
        if plain or photo.source in SOURCES:
            held.append(photo)
        else:
            training.append(photo)
    return training, held


def calibrated(model: Model, held: list[Photo], effort: float) -> Model:
    composer = Composer(held, [], BROAD, np.random.default_rng(3))

    def scene(number: int, rng: np.random.Generator) -> Scene:
        return composer(number, rng) if number % 2 else composer.gentle(number, rng)

    scenes = int(SCENES * min(effort, 1)) + 20
    return Validator(SceneStream(scene, 3), scenes, unseen=scenes, caution=CAUTION).calibrated(
        model
    )
