"""The recipe's stages, and their sizes."""

from pathlib import Path

import numpy as np

from livedet.training.examples import Examples
from livedet.training.kernels import Matrix, squared_distances


def landmark_distance(first: Examples, second: Examples) -> Matrix:
    return squared_distances(first.traits, second.traits)
