"""The network verifier: a cheap network sifts many windows, and a dear one judges a few, twice."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from livedet import boxes as geometry
from livedet.boxes import Boxes
from livedet.errors import require
from livedet.features.pyramid import Pyramid
from livedet.scanning.bank import Bank
from livedet.scanning.candidates import Candidates
from livedet.scanning.suppression import suppress_overlaps
from livedet.verifiers.convnet import VERDICT, Net, Runner
from livedet.verifiers.verifier import Verdict

OVERLAP = 0.5  # windows this alike would end on the same object
SIFTED = -3.0  # the least margin from the sifter that earns the judge's time
RECOVERY = 1.5  # how much a second look can add to a margin
APART, NESTED = 0.45, 0.85  # two objects overlap less than this, and neither is so far in the other


@dataclass(frozen=True)
class Networks:
    sifter: Net
    judge: Net  # after its verdict comes a signature of label and pose; its other heads draw masks
    signatures: NDArray[np.float32]  # (outputs + 1, modes): from a signature to each mode's merit

    name = "network"

    def check_fits(self, bank: Bank) -> None:
        outputs = len(self.judge.layers[self.judge.heads[0]].weights) - VERDICT
        require(
            self.signatures.shape == (outputs + 1, len(bank.boxes)), "its signatures do not fit"
        )
        sides = self.judge.sides()
        drawn = {sides[i] * len(self.judge.layers[i].weights) ** 0.5 for i in self.judge.heads[1:]}
        tiles = [len(self.judge.layers[i].weights) ** 0.5 for i in self.judge.heads[1:]]
        fitting = len(drawn) <= 1 and all(tile.is_integer() and 2 <= tile <= 32 for tile in tiles)
        require(fitting, "its mask heads do not fit together")

    def start(self, bank: Bank, threads: int) -> "Cascade":
        return Cascade(self, threads)


def squares(boxes: Boxes, context: float = 1) -> Boxes:
    """The crops that a network sees."""
    side = context * geometry.sizes(boxes)[..., None]
    return geometry.centred(geometry.centres(boxes), side.repeat(2, -1))


def unfold(tiles: NDArray[Any]) -> NDArray[Any]:
    """A mask head's picture: each site holds a square tile of it."""
    count, side, tile = len(tiles), tiles.shape[1], round(tiles.shape[3] ** 0.5)
    tiles = tiles.reshape(count, side, side, tile, tile).swapaxes(2, 3)
    return tiles.reshape(count, side * tile, side * tile)


class Cascade:
    def __init__(self, networks: Networks, threads: int) -> None:
        self.sifter, self.judge = Runner(networks.sifter, threads), Runner(networks.judge, threads)
        self._signatures, self._context = networks.signatures, networks.judge.context

    def verify(
        self, pyramid: Pyramid, found: Candidates, expected: Boxes, effort: int, floor: float
    ) -> Verdict:
        boxes = found.boxes[suppress_overlaps(found.boxes, found.margin, effort, OVERLAP)]
        boxes, outputs = self.sifter(pyramid, boxes)
        boxes = boxes[_best(boxes, outputs[:, 0], min(SIFTED, floor - RECOVERY))]
        if len(expected):  # a window on a tracked object needs no look of its own
            new = geometry.iou(boxes[:, None], expected).max(1) <= OVERLAP
            boxes = np.concatenate([expected, boxes[new]])
        boxes, outputs = self.judge(pyramid, boxes)
        kept = _best(boxes, outputs[:, 0], floor - RECOVERY)
        seen, first = boxes[kept], outputs[kept, 0]
        boxes, outputs = self.judge(pyramid, seen)
        margin = (first + outputs[:, 0]) / 2
        kept = suppress_overlaps(boxes, margin, len(boxes), APART, NESTED)
        signature, *masks = self.judge.heads(outputs[kept])
        return Verdict(
            boxes[kept],
            margin[kept],
            signature[:, 0, 0, VERDICT:] @ self._signatures[:-1] + self._signatures[-1],
            sum(map(unfold, masks)) if masks else None,  # type: ignore[arg-type]
            squares(seen[kept], self._context),
        )


def _best(boxes: Boxes, margin: NDArray[np.float32], floor: float) -> NDArray[np.intp]:
    return suppress_overlaps(boxes, margin, len(boxes), OVERLAP, floor=floor)
