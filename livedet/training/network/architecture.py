"""The shapes of the networks that are trained from scratch."""

from typing import NamedTuple


class Architecture(NamedTuple):
    side: int  # of the crop, in pixels
    context: float  # the crop's side over the object's size
    layers: tuple[tuple[int, int], ...]  # filters and stride of each 3 x 3 convolution
    dense: int  # outputs of the layer that sees the whole crop
    mask_sources: tuple[int, ...] = ()  # layers from which the mask is drawn
    mask_side: int = 0
    keypoints: int = 0  # from which it learns to align an object, and which teach it shape


GATE_FILTERS = (64, 32, 64)  # of its 3 x 3 convolutions, which together see 11 x 11 cells
FIRST_STAGE = Architecture(
    side=32,
    context=1.8,
    layers=((16, 2), (32, 2), (32, 1), (64, 2), (64, 1)),
    dense=64,
)
SECOND_STAGE = Architecture(
    side=64,
    context=1.55,
    layers=((16, 2), (32, 2), (32, 1), (64, 2), (64, 1), (64, 1), (128, 2), (128, 1)),
    dense=128,
    mask_sources=(5, 7),
    mask_side=32,
)
