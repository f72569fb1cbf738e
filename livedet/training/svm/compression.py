"""From the SVM's float detectors to the scanner's low-rank, 8-bit bank and its gate."""

import numpy as np
from scipy.linalg import svd

from livedet.arrays import Floats
from livedet.features.hog import Cells
from livedet.model.bank import BLOCK
from livedet.simd.convolution import MIDDLE, Filters, whole

GATE_RANK = 16
GATE_MODES = 64
HEADROOM = 1.15  # how far past the samples' range a component may go before it clips


def factor(
    filters: Floats, bias: Floats, samples: Cells, rank: int, keep: int | None = None
) -> tuple[Filters, Filters]:
    """Components and their mixing, which best give the filters' margins on typical `samples`.

    With `keep`, only so many modes remain, spread as widely as can be.
    """
    flat = filters.reshape(len(filters), -1)
    margins = samples.reshape(len(samples), -1).astype(np.float32) @ flat.T
    usual = margins.mean(0)
    margins -= usual
    mixing = svd(margins.T @ margins)[0][:, :rank]
    values = margins @ mixing
    step = HEADROOM * np.abs(values).max(0) / (MIDDLE - 1) + 1e-9  # one unit of a component's byte
    weights = (mixing.T @ flat / step[:, None]).reshape(-1, *filters.shape[1:])
    components = Filters.quantised(weights, MIDDLE - usual @ mixing / step, samples.mean(0))

    modes = slice(None) if keep is None else _farthest_points(mixing * values.std(0), keep)
    weights = np.pad(mixing[modes] * step, ((0, 0), (0, whole(len(step)) - len(step))))
    offset = (bias + usual)[modes] - MIDDLE * weights.sum(1)
    return components, Filters.quantised(weights[:, None, None], offset, MIDDLE)


def _farthest_points(points: Floats, count: int) -> list[int]:
    chosen: list[int] = []
    apart = ((points - points.mean(0)) ** 2).sum(1)
    for _ in range(min(count, len(points))):
        chosen.append(int(apart.argmax()))
        to_new = ((points - points[chosen[-1]]) ** 2).sum(1)
        apart = to_new if len(chosen) == 1 else np.minimum(apart, to_new)
    return chosen


def derive_gate(
    filters: Floats, bias: Floats, samples: Cells, trim: int
) -> tuple[Filters, Filters]:
    """The bank's mean over a block of windows, in low rank, less `trim` cells all round."""
    count, rows, columns, channels = filters.shape
    wide = np.zeros((count, rows + BLOCK - 1, columns + BLOCK - 1, channels), np.float32)
    for y, x in np.ndindex(BLOCK, BLOCK):
        wide[:, y : y + rows, x : x + columns] += filters / BLOCK**2
    blocks = np.pad(samples, ((0, 0), (0, BLOCK - 1), (0, BLOCK - 1), (0, 0)), "edge")
    inner = np.s_[:, trim : wide.shape[1] - trim, trim : wide.shape[2] - trim]
    usual = np.tensordot(wide, blocks.mean(0), 3)
    usual_inside = np.tensordot(wide[inner], blocks[inner].mean(0), 3)
    return factor(wide[inner], bias + usual - usual_inside, blocks[inner], GATE_RANK, GATE_MODES)
