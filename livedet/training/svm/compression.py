"""From the SVM's float detectors to the scanner's low-rank, 8-bit bank and its gate."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import svd

from livedet.model.bank import BLOCK
from livedet.simd.convolution import MIDDLE, Filters, whole
from livedet.training.svm.kernels import Matrix

GATE_RANK = 16
GATE_MODES = 64
HEADROOM = 1.15  # how far past the samples' range a component may go before it clips


def factor(
    filters: Matrix, bias: Matrix, samples: NDArray[np.uint8], rank: int, keep: int | None = None
) -> tuple[Filters, Filters]:
    """Two layers that best reproduce the filters' scores on `samples`, which are typical windows.

    With `keep`, only so many modes remain, spread as widely as can be.
    """
    flat = filters.reshape(len(filters), -1)
    scores = samples.reshape(len(samples), -1).astype(np.float32) @ flat.T
    usual = scores.mean(0)
    scores -= usual
    mixing = svd(scores.T @ scores)[0][:, :rank]
    values = scores @ mixing
    step = HEADROOM * np.abs(values).max(0) / (MIDDLE - 1) + 1e-9
    components = Filters.quantised(
        (mixing.T @ flat / step[:, None]).reshape(-1, *filters.shape[1:]),
        MIDDLE - usual @ mixing / step,
        samples.mean(0),
    )
    modes = slice(None) if keep is None else _spread(mixing * values.std(0), keep)
    weights = np.pad(mixing[modes] * step, ((0, 0), (0, whole(len(step)) - len(step))))
    offset = (bias + usual)[modes] - MIDDLE * weights.sum(1)
    return components, Filters.quantised(weights[:, None, None], offset, MIDDLE)


def _spread(points: Matrix, count: int) -> Any:
    """Farthest-point sampling."""
    chosen = []
    apart = ((points - points.mean(0)) ** 2).sum(1)
    for _ in range(min(count, len(points))):
        chosen.append(int(apart.argmax()))
        to_new = ((points - points[chosen[-1]]) ** 2).sum(1)
        apart = to_new if len(chosen) == 1 else np.minimum(apart, to_new)
    return chosen


def derive_gate(
    filters: Matrix, bias: Matrix, samples: NDArray[np.uint8], trim: int
) -> tuple[Filters, Filters]:
    """The bank's mean over a block of windows, in low rank, less `trim` cells all round."""
    count, rows, columns, channels = filters.shape
    wide = np.zeros((count, rows + BLOCK - 1, columns + BLOCK - 1, channels), np.float32)
    for y, x in np.ndindex(BLOCK, BLOCK):
        wide[:, y : y + rows, x : x + columns] += filters / BLOCK**2
    blocks = np.pad(samples, ((0, 0), (0, BLOCK - 1), (0, BLOCK - 1), (0, 0)), "edge")
    inner = np.s_[:, trim : wide.shape[1] - trim, trim : wide.shape[2] - trim]
    whole_answer, inner_answer = (
        np.tensordot(wide[part], blocks[part].mean(0), 3) for part in (np.s_[:], inner)
    )
    return factor(
        wide[inner], bias + whole_answer - inner_answer, blocks[inner], GATE_RANK, GATE_MODES
    )
