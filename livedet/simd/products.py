"""The 8-bit dot product under the gate, the bank and the networks, for each kind of processor.

Inputs stay within 0 to 127. Then no instruction set saturates or minds their sign, and all of them
give exactly the same sums.

Without a dot-product instruction, widening each product to 32 bits is half of the work. So sums are
kept in 16 bits through a *run* of words, which ends before any input could make one overflow.
"""

import functools
from collections.abc import Callable
from itertools import chain
from typing import Any, NamedTuple

from llvmlite import ir
from llvmlite.ir import IRBuilder, Value
from numba import types
from numba.core import cgutils

from livedet.simd.jit import Compiled
from livedet.simd.processor import FEATURES
from livedet.simd.vectors import (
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
# Given a register of sums, inputs and weights, it adds the products of their bytes to the sums.
DotProduct = Callable[[IRBuilder, Value, Value, Value], Value]


def _as(builder: IRBuilder, value: Value, element: ir.IntType) -> Value:
    count = value.type.count * value.type.element.width // element.width
    return builder.bitcast(value, ir.VectorType(element, count))


def _instruction(name: str) -> DotProduct:
    def step(builder: IRBuilder, sums: Value, x: Value, w: Value) -> Value:
        return call(builder, name, sums.type, sums, _as(builder, x, I8), _as(builder, w, I8))

    return step


def _neon(builder: IRBuilder, sums: Value, x: Value, w: Value) -> Value:
    """Numba has not told LLVM of this instruction, so the function asks for it itself."""
    # llvmlite's own `add` refuses attributes that have a value.
    set.add(builder.function.attributes, '"target-features"="+neon,+dotprod"')
    return _instruction("llvm.aarch64.neon.sdot.v4i32.v16i8")(builder, sums, x, w)


def _avx2(builder: IRBuilder, sums: Value, x: Value, w: Value) -> Value:
    sums = _as(builder, sums, I16)
    x = _as(builder, x, I8)
    w = _as(builder, w, I8)
    pairs = call(builder, "llvm.x86.avx2.pmadd.ub.sw", sums.type, x, w)
    return _as(builder, builder.add(sums, pairs), I32)


def _widen_avx2(builder: IRBuilder, sums: Value) -> Value:
    halves = _as(builder, sums, I16)
    return call(builder, "llvm.x86.avx2.pmadd.wd", sums.type, halves, halves.type([1] * 16))


def _portable(builder: IRBuilder, sums: Value, x: Value, w: Value) -> Value:
    x = _as(builder, x, I16)
    w = _as(builder, w, I16)
    eight = x.type([8] * x.type.count)
    even_x = builder.and_(x, x.type([255] * x.type.count))
    even = builder.mul(even_x, builder.ashr(builder.shl(w, eight), eight))
    odd = builder.mul(builder.lshr(x, eight), builder.ashr(w, eight))
    return _as(builder, builder.add(_as(builder, sums, I16), builder.add(even, odd)), I32)


def _widen_portable(builder: IRBuilder, sums: Value) -> Value:
    sixteen = sums.type([16] * sums.type.count)
    low = builder.ashr(builder.shl(sums, sixteen), sixteen)
    return builder.add(low, builder.ashr(sums, sixteen))


class Instructions(NamedTuple):
    name: str
    needs: set[str]  # processor features
    lanes: int  # sums in a register
    registers: int  # that can hold sums at once
    step: DotProduct
    # Where `step` keeps two 16-bit sums in each lane: what makes one of them at the end of a run.
    widen: Callable[[IRBuilder, Value], Value] | None = None


_VPDPBUSD = "llvm.x86.avx512.vpdpbusd"
CHOICES = (
    Instructions("AVX-512 VNNI", {"avx512vnni"}, 16, 16, _instruction(f"{_VPDPBUSD}.512")),
    Instructions("AVX-VNNI", {"avxvnni"}, 8, 8, _instruction(f"{_VPDPBUSD}.256")),
    Instructions("AVX2", {"avx2"}, 8, 8, _avx2, _widen_avx2),
    Instructions("NEON dot", {"dotprod"}, 4, 16, _neon),
    Instructions("portable", set(), 4, 8, _portable, _widen_portable),
)
INSTRUCTIONS = next(choice for choice in CHOICES if choice.needs <= FEATURES)


class Footprint(NamedTuple):
    """The bytes under a filter: `rows` rows of `words` 4-byte words, `pitch` bytes apart."""

    rows: Value
    words: Value
    pitch: Value


class Column(NamedTuple):
    """Pointers for some filters of one block."""

    weights: Value
    run_ends: Value  # a byte for each word, which is set if a run ends with it


def _join(builder: IRBuilder, parts: list[Value]) -> Value:
    while len(parts) > 1:
        parts = [
            lanes_of(builder, first, second, range(2 * first.type.count))
            for first, second in zip(parts[::2], parts[1::2], strict=True)
        ]
    return parts[0]


def _emit_widening(
    builder: IRBuilder, using: Instructions, ends: list[Value], slots: list[tuple[Value, Value]]
) -> None:
    """If any of these runs ends, move the first of each pair of sums into the second."""
    assert using.widen
    ending = builder.icmp_unsigned("!=", functools.reduce(builder.or_, ends), I8(0))
    with builder.if_then(ending, likely=False):  # so that the totals give up their registers
        for run, total in slots:
            sums = builder.load(run)
            builder.store(builder.add(builder.load(total), using.widen(builder, sums)), total)
            builder.store(sums.type(None), run)


def _emit_loop(
    builder: IRBuilder,
    using: Instructions,
    sites: list[Value],
    columns: list[Column],
    footprint: Footprint,
) -> list[list[Value]]:
    """One register of sums for each site and column of filters, given a pointer to each."""
    rows, words, pitch = footprint
    register = ir.VectorType(I32, using.lanes)

    def zeroed() -> list[Value]:
        return [cgutils.alloca_once_value(builder, register(None)) for _ in columns]

    sums = [zeroed() for _ in sites]
    totals = [zeroed() for _ in sites] if using.widen else sums
    with cgutils.for_range(builder, rows) as row, cgutils.for_range(builder, words) as word:
        input_at = builder.add(builder.mul(row.index, pitch), builder.mul(word.index, I64(4)))
        number = builder.add(builder.mul(row.index, words), word.index)
        weight_at = builder.mul(number, I64(LANES))
        weights = [read(builder, column.weights, weight_at, register) for column in columns]
        for site, slots in zip(sites, sums, strict=True):
            x = spread(builder, read(builder, site, input_at, I32), using.lanes)
            for slot, w in zip(slots, weights, strict=True):
                builder.store(using.step(builder, builder.load(slot), x, w), slot)
        if using.widen:
            ends = [read(builder, column.run_ends, number, I8) for column in columns]
            pairs = zip(chain(*sums), chain(*totals), strict=True)
            _emit_widening(builder, using, ends, list(pairs))
    return [[builder.load(slot) for slot in slots] for slots in totals]


def emit_tile(
    builder: IRBuilder,
    using: Instructions,
    sites: list[Value],
    blocks: list[Column],
    footprint: Footprint,
) -> list[Value]:
    """One vector of sums for each site and block, in as many loops as the registers need."""
    lanes = range(0, LANES, using.lanes)
    columns = [
        Column(builder.gep(block.weights, [I64(lane)]), block.run_ends)
        for block in blocks
        for lane in lanes
    ]
    width = min(len(columns), max(using.registers // len(sites), 2))
    height = using.registers // width
    sums: list[list[Value]] = [[] for _ in sites]
    for top in range(0, len(sites), height):
        for left in range(0, len(columns), width):
            part = _emit_loop(
                builder, using, sites[top : top + height], columns[left : left + width], footprint
            )
            for site, registers in enumerate(part, top):
                sums[site] += registers
    firsts = range(0, len(columns), len(lanes))
    return [_join(builder, site[first : first + len(lanes)]) for site in sums for first in firsts]


def tile(sites: int, blocks: int) -> Compiled:
    """An operation that multiplies `sites` inputs by `blocks` blocks of 16 filters, in registers.

    `multiply(source, starts, first, weights, run_ends, offset, rows, words, pitch)`: input i begins
    at byte `starts[first + i]` of `source`, and the last three are its `Footprint`. From `offset`
    on, `run_ends` is (block, word), and `weights` holds a vector for each of those. It gives a
    tuple of vectors, site by site.
    """

    def multiply(*kinds: types.Type) -> Any:
        result = types.UniTuple(Vector(types.int32, LANES), sites * blocks)

        def emit(context: Any, builder: IRBuilder, *values: Value) -> Value:
            source, starts, first, weights, run_ends, offset = values[:6]
            footprint = Footprint(*values[6:])
            begins = [read(builder, starts, builder.add(first, I64(i)), I32) for i in range(sites)]
            inputs = [builder.gep(source, [begin]) for begin in begins]
            block_size = builder.mul(footprint.rows, footprint.words)
            filters = []
            for block in range(blocks):
                begin = builder.add(offset, builder.mul(block_size, I64(block)))
                own = builder.gep(weights, [builder.mul(begin, I64(LANES))])
                filters.append(Column(own, builder.gep(run_ends, [begin])))
            sums = emit_tile(builder, INSTRUCTIONS, inputs, filters, footprint)
            return context.make_tuple(builder, result, sums)

        return result, emit

    return operation(multiply)
