"""Planning sums in 16 bits, for processors that have no dot-product instruction.

Widening each product to 32 bits would be half of their work. So a block of filters keeps two 16-bit
sums each through a *run* of words. A run starts from an offset that leaves room for its negative
weights, and ends before any input could make it overflow. The offsets cancel in the totals.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from livedet.arrays import Flags, Integers
from livedet.simd.jit import kernel

TOP = 127  # the largest input to a convolution
MOST_WEIGHT = (2**16 - 1) // TOP  # the magnitudes of a 16-bit sum's weights, added up


class Runs(NamedTuple):
    """Its vectors are stored right after the layer's weights."""

    vectors: Integers  # (N, filter): for each block, its totals' start, then each run's offsets
    # (block, word): 0, or where a run ends, how many vectors after the block's first weights the
    # next one's offsets are. A block's last run leads back to its first.
    links: Integers


def plan_runs(weights: Integers) -> Runs:
    """`weights` is (block, word, filter) words."""
    blocks, words, filters = weights.shape
    pairs = weights.view(np.int8).reshape(blocks, words, 2 * filters, 2).astype(np.int16)
    negative = np.maximum(-pairs, 0).sum(3)
    begins = _run_begins(np.abs(pairs).sum(3, dtype=np.int16))
    vectors = []
    links = np.zeros((blocks, words), np.int32)
    place = blocks * words  # of the next vector
    for block in range(blocks):
        firsts = np.flatnonzero(begins[block])
        offsets = TOP * np.add.reduceat(negative[block], firsts) - 2**15
        vectors.append(-offsets.reshape(-1, filters, 2).sum((0, 2), np.int32)[None])
        vectors.append(offsets.astype(np.int16).view(np.int32))
        links[block, firsts - 1] = place + 1 + np.arange(len(firsts)) - block * words
        place += 1 + len(firsts)
    return Runs(np.concatenate(vectors), links)


@kernel
def _run_begins(magnitudes: NDArray[np.int16]) -> Flags:
    """(block, word), from what each word adds to each sum's weights. Runs are as long as can be."""
    blocks, words, sums = magnitudes.shape
    begins = np.empty((blocks, words), np.bool_)
    so_far = np.empty(sums, np.int32)
    for block in range(blocks):
        for word in range(words):
            full = word == 0
            for i in range(sums):
                full |= so_far[i] + magnitudes[block, word, i] > MOST_WEIGHT
            begins[block, word] = full
            for i in range(sums):
                so_far[i] = magnitudes[block, word, i] + (0 if full else so_far[i])
    return begins
