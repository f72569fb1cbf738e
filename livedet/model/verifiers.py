"""The weights of each kind of verifier. What runs them is in `livedet.detection.verifiers`."""

import math
from dataclasses import dataclass
from typing import ClassVar, Protocol

from livedet.arrays import Floats
from livedet.boosting.ensemble import Ensemble
from livedet.errors import require
from livedet.model.bank import Bank
from livedet.model.network import Network, Shape

LARGEST_TILE = 32  # pixels a side that one site of a mask head draws


class VerifierWeights(Protocol):
    name: ClassVar[str]  # in `--verifier` and in the model file
    keeps_descriptors: ClassVar[bool]  # of training pictures, which its owner must be told

    def check_fits(self, bank: Bank) -> None:
        """Raise `LivedetError` unless it can run behind this bank."""


@dataclass(frozen=True, kw_only=True)
class CascadeWeights:
    """Two networks, each with the heads `score` (1) and `box` (4).

    `box` is the object's shift and the log of its extent, in the sizes of the box that was looked
    at. The second stage also has an `embedding` of label and pose, and any number of heads whose
    names begin with `mask`: each of their sites draws a square tile, and their logits are summed.
    """

    first_stage: Network
    second_stage: Network
    mode_weights: Floats  # (embedding + 1, modes): from an embedding, and a 1, to each mode's score

    name: ClassVar[str] = "network"
    keeps_descriptors: ClassVar[bool] = False

    @property
    def mask_heads(self) -> list[str]:
        return [head.name for head in self.second_stage.heads if head.name.startswith("mask")]

    def check_fits(self, bank: Bank) -> None:
        for network in (self.first_stage, self.second_stage):
            shapes = network.head_shapes
            verifies = shapes.get("score") == Shape(1, 1) and shapes.get("box") == Shape(1, 4)
            require(verifies, "a network gives no score or no box")
        shapes = self.second_stage.head_shapes
        inputs, modes = self.mode_weights.shape
        fitting = shapes.get("embedding") == Shape(1, inputs - 1) and modes == len(bank.boxes)
        require(fitting, "its embedding does not fit its modes")
        _check_masks([shapes[name] for name in self.mask_heads])


def _check_masks(heads: list[Shape]) -> None:
    tiles = [math.sqrt(head.channels) for head in heads]
    square = all(tile.is_integer() and 2 <= tile <= LARGEST_TILE for tile in tiles)
    sides = {head.side * tile for head, tile in zip(heads, tiles, strict=True)}
    require(square and len(sides) <= 1, "its mask heads do not fit together")


@dataclass(frozen=True)
class KernelBoostWeights:
    """The second paper's classifier, on a window's pooled cells."""

    ensemble: Ensemble

    name: ClassVar[str] = "kernel-boost"
    keeps_descriptors: ClassVar[bool] = True

    def check_fits(self, bank: Bank) -> None:
        fitting = len(self.ensemble.mean) == bank.window.pooled_length
        require(fitting and len(self.ensemble.votes) == 1, "its verifier does not fit its window")
