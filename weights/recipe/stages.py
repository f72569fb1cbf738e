"""The recipe's stages, and their sizes."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from livedet.arrays import Floats
from livedet.datasets.parallel import in_parallel
from livedet.datasets.scenes import Scene
from livedet.features.colour import BINS, Palette
from livedet.model.bank import Window
from livedet.model.model import Model
from livedet.model.sizes import Sizes
from livedet.training.network.fit import train_cascade
from livedet.training.settings import Settings
from livedet.training.stream import SceneStream
from livedet.training.svm.bank_trainer import BankTrainer
from livedet.training.svm.examples import Examples
from livedet.training.svm.kernels import squared_distances
from livedet.training.svm.plan import Plan
from livedet.training.validation import Validator

from .landmarks import ANGLES, LANDMARK_TRAITS, POSE_NAMES
from .photos import BUSTS, PLACES, Photo, read_photos
from .poses import render_random
from .scenes import Composer

RENDERS = 24_000
BANK_SCENES = 30_000
MINED_SCENES = 1_500
NETWORK_SCENES = 135_000
MODES = 1000
HELD_SOURCES = ("drone-gestures", "rf-tiwari")
HELD_EVERY = 12  # one in so many of the pictures without hands is held out too
HELD_SCENES = 1500


def skin_palette() -> Palette:
    """One channel for how like skin a colour is, whatever its tone, and one for how strong."""
    red, yellow = np.indices((BINS, BINS)) - BINS // 2
    skin = np.exp(-(((red - 5.5) / 3.5) ** 2 + ((yellow - 3) / 3.2) ** 2) / 2)
    channels = skin * np.clip(red / 2, 0, 1), np.tanh(np.hypot(red, yellow) / 10)
    return (127 * np.dstack(channels)).astype(np.uint8)


def landmark_distance(first: Examples, second: Examples) -> Floats:
    return squared_distances(first.traits, second.traits)


def split(photos: list[Photo]) -> tuple[list[Photo], list[Photo]]:
    """The photos to learn from, and those that only calibrate the scores."""
    training = []
    held = []
    for number, photo in enumerate(photos):
        plain = photo.source in BUSTS + PLACES and number % HELD_EVERY == 0
        if plain or photo.source in HELD_SOURCES:
            held.append(photo)
        else:
            training.append(photo)
    return training, held


def train_bank(composer: Composer, effort: float) -> Model:
    mined = int(MINED_SCENES * effort) + 8
    modes = int(MODES * min(effort, 1)) + (16 if effort < 1 else 0)
    plan = Plan(
        window=Window(10, 10, 1),
        palette=skin_palette(),
        sizes=Sizes(0.095, 1.1, 24),
        pose=list(zip(POSE_NAMES, ANGLES, strict=True)),
        cost=3,
        example_scenes=int(BANK_SCENES * effort),
        mined_scenes=mined,
        mistakes=30,
        rounds=4,
        mining_modes=600,
        context=3,
    )
    stream = SceneStream(composer.gentle, 0, fork=True)
    trainer = BankTrainer(stream, plan, Settings(kernel=landmark_distance, eta=5, rank=48))
    trainer.learn(stream, mined, plan.rounds)
    medoids = trainer.find_modes(modes)
    trainer.learn(stream, mined, 1, medoids)
    return trainer.model(medoids)


def train(photos: list[Photo], effort: float) -> Model:
    """With scores that are not yet calibrated."""
    rng = np.random.default_rng(0)
    renders = range(int(RENDERS * effort))
    rendered = in_parallel(
        lambda i: render_random(np.random.default_rng([1, i])), renders, "rendering", fork=True
    )
    composer = Composer(photos, list(rendered), rng)
    model = train_bank(composer, effort)
    stream = SceneStream(composer, 2, fork=True)
    scenes = int(NETWORK_SCENES * effort)
    return replace(model, verifier=train_cascade(stream, model, scenes, rng, LANDMARK_TRAITS))


def calibrate(model: Model, held: list[Photo], effort: float) -> Model:
    composer = Composer(held, [], np.random.default_rng(3))

    def scene(number: int, rng: np.random.Generator) -> Scene:
        return composer(number, rng) if number % 2 else composer.gentle(number, rng)

    return Validator(SceneStream(scene, 3), int(HELD_SCENES * effort) + 20).calibrated(model)


def build(data: Path, effort: float) -> Model:
    cv2.setNumThreads(1)  # forked workers do the work
    taught, held = split(read_photos(data))
    return calibrate(train(taught, effort), held, effort)
