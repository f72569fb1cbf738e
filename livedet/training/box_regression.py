"""Learning to tighten a box from the cells round it."""

import numpy as np
from sklearn.linear_model import Ridge

from livedet.arrays import Integers
from livedet.boxes import Boxes, extents, jittered, relative
from livedet.datasets.scenes import Scene
from livedet.detection.box_regression import pooled_cells
from livedet.features.pyramid import build_pyramid
from livedet.model.bank import Bank, BoxRegressor
from livedet.training.stream import SceneStream

SCENES = 600
MOST_OBJECTS = 4  # from one scene
TRIES = 8  # for each object
SHIFT = 0.12  # how far off the bank's boxes are, as a deviation in their extents
LOG_ZOOM = (-0.05, 0.2)  # and the mean and deviation of their size
PENALTY = 3.0  # the ridge's, over the cells' variance


def train_box_regressor(stream: SceneStream, bank: Bank, effort: float) -> BoxRegressor | None:
    def near_misses(scene: Scene, rng: np.random.Generator) -> tuple[Integers, Boxes]:
        truth = rng.permutation(scene.boxes())[:MOST_OBJECTS].repeat(TRIES, 0)
        shift = rng.normal(0, SHIFT, (len(truth), 2))
        zoom = np.exp(rng.normal(*LOG_ZOOM, (len(truth), 1)))
        tried = jittered(truth, extents(bank.window.filled(truth)), shift, zoom)
        return pooled_cells(bank, build_pyramid(scene.picture), tried), relative(truth, tried)

    missed = list(stream.visit(near_misses, int(SCENES * min(effort, 1)) + 20, "fitting boxes"))
    cells = np.concatenate([cells for cells, _ in missed], dtype=np.float32)
    wanted = np.concatenate([boxes for _, boxes in missed], dtype=np.float32)
    if not len(cells):
        return None
    ridge = Ridge(PENALTY * len(cells) * (cells.var(0).mean() + 1)).fit(cells, wanted)
    weights = np.ascontiguousarray(ridge.coef_.T, np.float32)
    return BoxRegressor(weights, ridge.intercept_.astype(np.float32))
