"""The 8-bit dot product under the gate, the bank and the networks, for each kind of processor.

Inputs stay within 0 to 127. Then no instruction set saturates or minds their sign, and all of them
give exactly the same sums.
"""

import functools
from collections.abc import Callable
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
    # Where `step` keeps two 16-bit sums in each lane: what makes one of them as a run ends.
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
    links: Value  # see `Runs`


def _join(builder: IRBuilder, parts: list[Value]) -> Value:
    while len(parts) > 1:
        parts = [
            lanes_of(builder, first, second, range(2 * first.type.count))
            for first, second in zip(parts[::2], parts[1::2], strict=True)
        ]
    return parts[0]


class _Sums:
    """A register for each site and column. Dot-product instructions need no more."""

    def __init__(
        self,
        builder: IRBuilder,
        using: Instructions,
        sites: int,
        columns: list[Column],
        last: Value,
    ) -> None:
        """`last` is the number of the last word."""
        self._builder = builder
        self._using = using
        self._columns = columns
        self._register = ir.VectorType(I32, using.lanes)
        self.slots = self._totals = self._filled([self._register(None)] * len(columns), sites)

    def vectors(self, number: Value) -> list[Value]:
        """Each column's part of the vector that is so many after its first."""
        at = self._builder.mul(number, I64(LANES))
        return [read(self._builder, one.weights, at, self._register) for one in self._columns]

    def after_word(self, number: Value) -> None:
        pass

    def totals(self) -> list[list[Value]]:
        return [list(map(self._builder.load, slots)) for slots in self._totals]

    def _filled(self, values: list[Value], sites: int) -> list[list[Value]]:
        allot = functools.partial(cgutils.alloca_once_value, self._builder)
        return [list(map(allot, values)) for _ in range(sites)]


class _RunSums(_Sums):
    """The registers hold 16-bit sums, which join the totals as runs end. It is of one block."""

    def __init__(
        self,
        builder: IRBuilder,
        using: Instructions,
        sites: int,
        columns: list[Column],
        last: Value,
    ) -> None:
        super().__init__(builder, using, sites, columns, last)
        first_run = self._link(last)
        self.slots = self._filled(self.vectors(first_run), sites)
        self._totals = self._filled(self.vectors(builder.sub(first_run, I64(1))), sites)

    def after_word(self, number: Value) -> None:
        builder = self._builder
        assert self._using.widen
        link = self._link(number)
        # Being unlikely, the totals give up their registers.
        with builder.if_then(builder.icmp_unsigned("!=", link, I64(0)), likely=False):
            offsets = self.vectors(link)
            for slots, totals in zip(self.slots, self._totals, strict=True):
                for slot, total, offset in zip(slots, totals, offsets, strict=True):
                    widened = self._using.widen(builder, builder.load(slot))
                    builder.store(builder.add(builder.load(total), widened), total)
                    builder.store(offset, slot)

    def _link(self, word: Value) -> Value:
        return self._builder.zext(read(self._builder, self._columns[0].links, word, I32), I64)


def _emit_loop(
    builder: IRBuilder,
    using: Instructions,
    sites: list[Value],
    columns: list[Column],
    footprint: Footprint,
) -> list[list[Value]]:
    """One register of sums for each site and column of filters, given a pointer to each."""
    rows, words, pitch = footprint
    last = builder.sub(builder.mul(rows, words), I64(1))
    sums = (_RunSums if using.widen else _Sums)(builder, using, len(sites), columns, last)
    with cgutils.for_range(builder, rows) as row, cgutils.for_range(builder, words) as word:
        input_at = builder.add(builder.mul(row.index, pitch), builder.mul(word.index, I64(4)))
        number = builder.add(builder.mul(row.index, words), word.index)
        weights = sums.vectors(number)
        for site, slots in zip(sites, sums.slots, strict=True):
            x = spread(builder, read(builder, site, input_at, I32), using.lanes)
            for slot, w in zip(slots, weights, strict=True):
                builder.store(using.step(builder, builder.load(slot), x, w), slot)
        sums.after_word(number)
    return sums.totals()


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
        Column(builder.gep(block.weights, [I64(lane)]), block.links)
        for block in blocks
        for lane in lanes
    ]
    width = min(len(columns), max(using.registers // len(sites), 2))
    if using.widen:  # each block has its own runs
        width = min(width, len(lanes))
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

    `multiply(source, starts, first, weights, links, offset, rows, words, pitch)`: input i begins
    at byte `starts[first + i]` of `source`, and the last three are its `Footprint`. From `offset`
    on, `links` is (block, word), and `weights` holds a vector for each of those. It gives a
    tuple of vectors, site by site.
    """

    def multiply(*kinds: types.Type) -> Any:
        result = types.UniTuple(Vector(types.int32, LANES), sites * blocks)

        def emit(context: Any, builder: IRBuilder, *values: Value) -> Value:
            source, starts, first, weights, links, offset = values[:6]
            footprint = Footprint(*values[6:])
            begins = [read(builder, starts, builder.add(first, I64(i)), I32) for i in range(sites)]
            inputs = [builder.gep(source, [begin]) for begin in begins]
            block_size = builder.mul(footprint.rows, footprint.words)
            filters = []
            for block in range(blocks):
                begin = builder.add(offset, builder.mul(block_size, I64(block)))
                own = builder.gep(weights, [builder.mul(begin, I64(LANES))])
                filters.append(Column(own, builder.gep(links, [begin])))
            sums = emit_tile(builder, INSTRUCTIONS, inputs, filters, footprint)
            return context.make_tuple(builder, result, sums)

        return result, emit

    return operation(multiply)
