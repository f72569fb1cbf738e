"""From the training folders to a calibrated model."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from livedet.datasets.parallel import in_parallel
from livedet.model.model import Model

from .held_out import calibrated, split
from .mixes import BROAD, HARD
from .photos import Hand, read_photos
from .poses import render_awkward, render_random
from .scenes import Composer
from .stages import Stages
from .typical import with_typical_hands

RENDERS = 16_000
AWKWARD_RENDERS = 8000
TYPICAL_SCENES = 10_000  # in which a typical hand is sought for each mode


def _renders(render: Callable[[np.random.Generator], Hand], seed: int, count: float) -> list[Hand]:
    def one(number: int) -> Hand:
        return render(np.random.default_rng([seed, number]))

    return list(in_parallel(one, range(int(count)), "rendering", fork=True))


def build(data: Path, work: Path, effort: float) -> Model:
    cv2.setNumThreads(1)  # forked workers do the work
    taught, held = split(read_photos(data))
    rendered = _renders(render_random, 1, RENDERS * min(effort, 1))
    awkward = _renders(render_awkward, 2, AWKWARD_RENDERS * min(effort, 1))
    broad = Composer(taught, rendered, BROAD, np.random.default_rng(0))
    hard = Composer(taught, rendered + awkward, HARD, np.random.default_rng(1))
    model = calibrated(Stages(broad, hard, work, effort).whole(), held, effort)
    numbers = range(int(TYPICAL_SCENES * min(effort, 1)) + 20)
    scenes = (broad.gentle(number, np.random.default_rng([8, number])) for number in numbers)
    return with_typical_hands(model, (scene.picture for scene in scenes))
