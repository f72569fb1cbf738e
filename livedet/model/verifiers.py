"""The weights of each kind of verifier. What runs them is in `livedet.detection.verifiers`."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol

from livedet.arrays import Floats, Integers
from livedet.boosting.ensemble import Ensemble
from livedet.errors import require
from livedet.model.bank import Bank
from livedet.model.layers import Shape
from livedet.model.network import Network
from livedet.model.shapes import Shapes, descriptor_length
from livedet.model.skeleton import Skeleton

DIRECTIONS = 16
FEATURES = "features"  # the head that a keypoint network has for taught shapes
LARGEST_TILE = 32  # pixels a side that one site of a mask head draws
SCORE, BOX, LABELS = 0, slice(1, 5), slice(5, None)  # among a pretrained stage's outputs


class VerifierWeights(Protocol):
    name: ClassVar[str]  # in `--verifier` and in the model file
    keeps_descriptors: ClassVar[bool]  # of training pictures, which its owner must be told
    scores_modes: ClassVar[bool]  # it was trained to tell each from the others

    def check_fits(self, bank: Bank) -> None:
        """Raise `LivedetError` unless it can run behind this bank."""


class Dense(NamedTuple):
    weights: Floats  # (inputs, outputs)
    bias: Floats


@dataclass(frozen=True, kw_only=True)
class KeypointWeights:
    """A network that sees an object turned upright, with four heads.

    They are `keypoints` (3 each, in sides of the region), `score` (1), `error` (1: the log of the
    keypoints' expected error) and `pose` (the parameters that are not angles).
    """

    network: Network
    skeleton: Skeleton
    # A perceptron from the upright keypoints, the cosine and sine of their angle, and the `pose`
    # head, to a logit for each label.
    classifier: tuple[Dense, ...]
    mode_weights: Floats  # from those logits, cosine, sine, `pose` and a 1, to each mode's score
    shapes: Shapes | None = None  # if there are any, they give the labels in place of the modes

    def check_fits(self, bank: Bank) -> None:
        shapes = self.network.head_shapes
        pose = shapes.get("pose", Shape(1, 0)).channels
        wanted = {"keypoints": 3 * len(self.skeleton), "score": 1, "error": 1, "pose": pose}
        complete = all(shapes.get(name) == Shape(1, size) for name, size in wanted.items())
        require(complete and len(self.skeleton), "its keypoint network lacks a head")
        size = wanted["keypoints"] + 2 + pose
        for layer in self.classifier:
            require(layer.weights.shape == (size, len(layer.bias)), "its classifier does not fit")
            size = len(layer.bias)
        fitting = self.mode_weights.shape == (size + 2 + pose + 1, len(bank.boxes))
        require(self.classifier and fitting, "its classifier does not fit")
        if self.shapes:
            side, features = shapes.get(FEATURES, Shape(0, 0))
            length = descriptor_length(len(self.skeleton), features)
            require(side == 1 and len(self.shapes.projection) == length, "its shapes do not fit")


@dataclass(frozen=True, kw_only=True)
class CascadeWeights:
    """Two networks, each with the heads `score` (1) and `box` (4).

    `box` is the object's shift and the log of its extent, in the sizes of the box that was looked
    at. The second stage also has an `embedding` of label and pose, and any number of heads whose
    names begin with `mask`: each of their sites draws a square tile, and their logits are summed.
    Before a keypoint stage it has an `alignment`: a logit for each of DIRECTIONS that the object
    may point in, clockwise from up, and then its region's shift and log size.
    """

    first_stage: Network
    second_stage: Network
    mode_weights: Floats  # (embedding + 1, modes): from an embedding, and a 1, to each mode's score
    keypoint_stage: KeypointWeights | None = None
    mirrors: bool = True  # they have learnt mirror images, so one look may be at the mirror image

    name: ClassVar[str] = "network"
    keeps_descriptors: ClassVar[bool] = False
    scores_modes: ClassVar[bool] = True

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
        if self.keypoint_stage:
            require(shapes.get("alignment") == Shape(1, DIRECTIONS + 3), "it has no alignment")
            self.keypoint_stage.check_fits(bank)


def _check_masks(heads: list[Shape]) -> None:
    tiles = [math.sqrt(head.channels) for head in heads]
    square = all(tile.is_integer() and 2 <= tile <= LARGEST_TILE for tile in tiles)
    sides = {head.side * tile for head, tile in zip(heads, tiles, strict=True)}
    require(square and len(sides) <= 1, "its mask heads do not fit together")


@dataclass(frozen=True, kw_only=True)
class PretrainedWeights:
    """Two cuts of a frozen network. Each one's heads add up to a score and a box, as in
    `CascadeWeights`, and the second one's also to a score for each class.
    """

    first_stage: Network
    second_stage: Network
    mode_classes: Integers  # (modes,)
    passed: float  # the share of the first stage's windows that may go on to the second

    name: ClassVar[str] = "pretrained"
    keeps_descriptors: ClassVar[bool] = False
    scores_modes: ClassVar[bool] = False

    def check_fits(self, bank: Bank) -> None:
        fitting = self.mode_classes.shape == (len(bank.boxes),) and self.mode_classes.min() >= 0
        require(fitting and 0.01 <= self.passed <= 1, "its verifier does not fit its modes")
        classes = int(self.mode_classes.max()) + 1
        for network, more in ((self.first_stage, 0), (self.second_stage, classes)):
            wanted = {Shape(1, LABELS.start + more)}
            require(set(network.head_shapes.values()) == wanted, "a network's heads do not fit")


@dataclass(frozen=True)
class KernelBoostWeights:
    """The second paper's classifier, on a window's pooled cells."""

    ensemble: Ensemble

    name: ClassVar[str] = "kernel-boost"
    keeps_descriptors: ClassVar[bool] = True
    scores_modes: ClassVar[bool] = False

    def check_fits(self, bank: Bank) -> None:
        fitting = len(self.ensemble.mean) == bank.window.pooled_length
        require(fitting and len(self.ensemble.votes) == 1, "its verifier does not fit its window")
