"""Learning to tighten a box from the cells round it."""

from typing import Any

import numpy as np
from sklearn.linear_model import Ridge

from livedet import boxes as geometry
from livedet.datasets.scenes import Scene
from livedet.features.pyramid import build_pyramid
from livedet.model.bank import Bank, BoxRegressor
from livedet.training.stream import SceneStream

# tries for each object; objects from each scene
SCENES = 600
TRIES = 8
MOST_OBJECTS = 4
# how far off the bank's boxes are, as deviations
SHIFT = 0.12
ZOOM = 0.2
PENALTY = 0.5  # the ridge's, over the cells' variance


def train_box_regressor(stream: SceneStream, bank: Bank, effort: float) -> BoxRegressor | None:
    def miss(scene: Scene, rng: np.random.Generator) -> tuple[Any, Any]:
        truth = rng.permutation(scene.boxes())[:MOST_OBJECTS].repeat(TRIES, 0)
        extent = geometry.extents(bank.window.filled(truth))
        centres = geometry.centres(truth) + extent * rng.normal(0, SHIFT, extent.shape)
        tried = geometry.centred(centres, extent * np.exp(rng.normal(-0.05, ZOOM, (len(truth), 1))))
        return bank.pooled(build_pyramid(scene.picture), tried), geometry.relative(truth, tried)

    missed = stream.visit(miss, int(SCENES * min(effort, 1)) + 20, "fitting boxes")
    cells, wanted = (np.concatenate(part, dtype=np.float32) for part in zip(*missed, strict=True))
    if not len(cells):
        return None
    line = Ridge(PENALTY * len(cells) * (cells.var(0).mean() + 1)).fit(cells, wanted)
    return BoxRegressor(
        np.ascontiguousarray(line.coef_.T, np.float32), line.intercept_.astype(np.float32)
    )
