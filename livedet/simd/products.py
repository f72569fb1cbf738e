"""The 8-bit dot product under the gate, the bank and the network, for each kind of processor.

Inputs stay within 0 to 127. Then no instruction set saturates or minds their sign, and all of them
give exactly the same sums.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils

from livedet.simd.jit import Compiled
from livedet.simd.vectors import (
    FEATURES,
    I32,
    LANES,
    Vector,
    call,
    lanes_of,
    operation,
    read,
    spread,
)

I8 = ir.IntType(8)
I16 = ir.IntType(16)
I64 = ir.IntType(64)


def _as(builder: Any, value: Any, element: Any) -> Any:
    count = value.type.count * value.type.element.width // element.width
    return builder.bitcast(value, ir.VectorType(element, count))


def _single(name: str) -> Callable[..., Any]:
    return lambda builder, sums, x, w: call(
        builder, name, sums.type, sums, _as(builder, x, I8), _as(builder, w, I8)
    )


def _avx2(builder: Any, sums: Any, x: Any, w: Any) -> Any:
    halves = ir.VectorType(I16, 16)
    pairs = call(
        builder, "llvm.x86.avx2.pmadd.ub.sw", halves, _as(builder, x, I8), _as(builder, w, I8)
    )
    fours = call(builder, "llvm.x86.avx2.pmadd.wd", sums.type, pairs, halves([1] * 16))
    return builder.add(sums, fours)


def _portable(builder: Any, sums: Any, x: Any, w: Any) -> Any:
    x = _as(builder, x, I16)
    w = _as(builder, w, I16)
    eight = x.type([8] * x.type.count)
    sixteen = sums.type([16] * sums.type.count)
    even = builder.mul(
        builder.and_(x, x.type([255] * x.type.count)), builder.ashr(builder.shl(w, eight), eight)
    )
    odd = builder.mul(builder.lshr(x, eight), builder.ashr(w, eight))
    pairs = _as(builder, builder.add(even, odd), I32)
    low = builder.ashr(builder.shl(pairs, sixteen), sixteen)
    high = builder.ashr(pairs, sixteen)
    return builder.add(sums, builder.add(low, high))


class Instructions(NamedTuple):
    """`step` adds four products to each of `lanes` sums; `registers` can hold sums at once."""

    name: str
    needs: set[str]
    lanes: int
    registers: int
    step: Callable[..., Any]


CHOICES = (
    Instructions("AVX-512 VNNI", {"avx512vnni"}, 16, 16, _single("llvm.x86.avx512.vpdpbusd.512")),
    Instructions("AVX-VNNI", {"avxvnni"}, 8, 8, _single("llvm.x86.avx512.vpdpbusd.256")),
    Instructions("AVX2", {"avx2"}, 8, 8, _avx2),
    Instructions("NEON dot", {"dotprod"}, 4, 16, _single("llvm.aarch64.neon.sdot.v4i32.v16i8")),
    Instructions("portable", set(), 4, 8, _portable),
)
INSTRUCTIONS = next(choice for choice in CHOICES if choice.needs <= FEATURES)


def _join(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        parts = [
            lanes_of(builder, first, second, range(2 * first.type.count))
            for first, second in zip(parts[::2], parts[1::2], strict=True)
        ]
    return parts[0]


def emit_tile(
    builder: Any, using: Instructions, sites: list[Any], blocks: list[Any], *shape: Any
) -> list[Any]:
    """One vector of sums for each site and block, given a pointer to each."""
    runs, words, pitch = shape
    register = ir.VectorType(I32, using.lanes)
    columns = [(block, lane) for block in blocks for lane in range(0, LANES, using.lanes)]
    width = min(len(columns), max(using.registers // len(sites), 2))
    height = using.registers // width
    sums = [[cgutils.alloca_once_value(builder, register(None)) for _ in columns] for _ in sites]
    for top in range(0, len(sites), height):
        for left in range(0, len(columns), width):
            with cgutils.for_range(builder, runs) as run, cgutils.for_range(builder, words) as word:
                at = builder.add(builder.mul(run.index, pitch), builder.mul(word.index, I64(4)))
                row = builder.mul(
                    builder.add(builder.mul(run.index, words), word.index), I64(LANES)
                )
                weights = [
                    read(builder, block, builder.add(row, I64(lane)), register)
                    for block, lane in columns[left : left + width]
                ]
                for site in range(len(sites))[top : top + height]:
                    x = spread(builder, read(builder, sites[site], at, I32), using.lanes)
                    for slot, w in zip(sums[site][left:], weights, strict=False):
                        builder.store(using.step(builder, builder.load(slot), x, w), slot)
    parts = [builder.load(slot) for site in sums for slot in site]
    count = LANES // using.lanes
    return [_join(builder, parts[first : first + count]) for first in range(0, len(parts), count)]


def tile(sites: int, blocks: int) -> Compiled:
    """An operation that multiplies `sites` inputs by `blocks` blocks of 16 filters, in registers.

    `multiply(source, starts, first, weights, offset, runs, words, pitch)`: an input begins at byte
    `starts[first + i]` of `source`, and is `runs` runs of `words` 4-byte words, `pitch` bytes
    apart. From `offset` on, `weights` is (block, word, filter) words. It gives a tuple of vectors,
    site by site.
    """

    def multiply(*kinds: Any) -> Any:
        result = types.UniTuple(Vector(types.int32, LANES), sites * blocks)

        def emit(context: Any, builder: Any, *values: Any) -> Any:
            source, starts, first, weights, offset, runs, words, pitch = values
            begins = [read(builder, starts, builder.add(first, I64(i)), I32) for i in range(sites)]
            size = builder.mul(builder.mul(runs, words), I64(LANES))
            filters = [builder.add(offset, builder.mul(size, I64(i))) for i in range(blocks)]
            sums = emit_tile(
                builder,
                INSTRUCTIONS,
                [builder.gep(source, [begin]) for begin in begins],
                [builder.gep(weights, [begin]) for begin in filters],
                runs,
                words,
                pitch,
            )
            return context.make_tuple(builder, result, sums)

        return result, emit

    return operation(multiply)
