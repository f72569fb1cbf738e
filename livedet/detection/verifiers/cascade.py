"""The network verifier: a cheap network sifts many windows, and a dear one judges a few, twice."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from livedet import boxes as geometry
from livedet.boxes import Boxes
from livedet.detection.candidates import Candidates
from livedet.detection.inference import VERDICT, Net, Runner
from livedet.detection.suppression import suppress_overlaps, vote
from livedet.detection.verifiers.interface import Verified
from livedet.errors import require
from livedet.features.pyramid import Pyramid, is_colourless
from livedet.model.bank import Bank

OVERLAP = 0.5  # windows this alike would end on the same object
SIFTED = -2.0  # the least margin from the sifter that earns the judge's time
AGREED = 0.8  # boxes this alike need only one second look
GREY_EFFORT = 3  # without colour, the bank ranks objects lower among its windows
JUDGED = 0.18  # of the sifted windows, the largest share that is judged
RECOVERY = 1.5  # how much a second look can add to a margin
# two objects overlap less than this, and neither is so far in the other
APART = 0.45
NESTED = 0.85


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
    count = len(tiles)
    side = tiles.shape[1]
    tile = round(tiles.shape[3] ** 0.5)
    tiles = tiles.reshape(count, side, side, tile, tile).swapaxes(2, 3)
    return tiles.reshape(count, side * tile, side * tile)


class Cascade:
    windows_an_object = 12  # several land on each object, and only a share of them is judged

    def __init__(self, networks: Networks, threads: int) -> None:
        self.sifter = Runner(networks.sifter, threads)
        self.judge = Runner(networks.judge, threads)
        self._signatures = networks.signatures
        self._context = networks.judge.context

    def verify(
        self, pyramid: Pyramid, found: Candidates, expected: Boxes, effort: int, floor: float
    ) -> Verified:
        seen, sifted = self._sift(pyramid, found, expected, effort, min(SIFTED, floor - RECOVERY))
        seen, outputs = self.judge(pyramid, seen, mirror=True)
        so_far = sifted + outputs[:, 0]
        kept = suppress_overlaps(seen, so_far, len(seen), AGREED, floor=2 * (floor - RECOVERY))
        seen = seen[kept]
        so_far = so_far[kept]
        boxes, outputs = self.judge(pyramid, seen)
        margin = np.divide(so_far + outputs[:, 0], 3, dtype=np.float32)
        kept = suppress_overlaps(boxes, margin, len(boxes), APART, NESTED)
        signature, *masks = self.judge.heads(outputs)
        opinions = np.concatenate([boxes, signature[:, 0, 0, VERDICT:]], 1)
        agreed = vote(opinions, margin, kept, APART, 1.0)[0]
        masks = [part[kept] for part in masks]
        return Verified(
            agreed[:, :4].copy(),
            margin[kept],
            agreed[:, 4:] @ self._signatures[:-1] + self._signatures[-1],
            sum(map(unfold, masks)) if masks else None,  # type: ignore[arg-type]
            squares(seen[kept], self._context),
        )

    def _sift(
        self, pyramid: Pyramid, found: Candidates, expected: Boxes, effort: int, floor: float
    ) -> tuple[Boxes, NDArray[np.float32]]:
        """The boxes that are worth judging, `expected` first, and the sifter's margins."""
        effort *= GREY_EFFORT if effort and is_colourless(pyramid) else 1
        most = len(expected) + 4 + int(JUDGED * effort)
        windows = found.boxes[suppress_overlaps(found.boxes, found.margin, effort, OVERLAP)]
        boxes, outputs = self.sifter(pyramid, np.concatenate([expected, windows]))
        known = len(expected)
        margin = outputs[:, 0]
        ranks = np.concatenate([np.full(known, np.inf, np.float32), margin[known:]])
        boxes[:known] = expected
        kept = suppress_overlaps(boxes, ranks, most, OVERLAP, floor=floor)
        kept = np.concatenate([np.arange(known), kept[kept >= known]])
        return boxes[kept], margin[kept]
