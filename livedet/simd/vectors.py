"""A vector type for Numba, so that kernels read like the arithmetic they do.

Vectors have the usual operators, and a scalar operand is spread over the lanes. LLVM splits them
into whatever registers the processor has. Floats are never fused or reordered, so every processor
computes the same bits. Indices count elements of C-contiguous data, and nothing checks them.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from livedet.simd.jit import Compiled
from livedet.simd.processor import FEATURES

LANES = 16  # 32-bit words in a vector: one AVX-512 register
I32 = ir.IntType(32)
Lanes = Any  # a `Vector`'s value inside a kernel, which Python never sees
Emit = Callable[..., ir.Value]  # (context, builder, *values): writes instructions
Definition = tuple[types.Type, Emit]  # an operation's result type, and how to compute it


class Vector(types.Type):
    """Numba's type for so many lanes of one number type."""

    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype = dtype
        self.lanes = lanes
        super().__init__(f"{dtype}x{lanes}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def operation(define: Callable[..., Definition]) -> Compiled:
    """Make a Numba intrinsic from `define(*types) -> (result type, emit)`.

    `emit(context, builder, *values)` writes the instructions. Arrays arrive as data pointers.
    """

    def typer(typing: Any, *arguments: Any) -> Any:
        if isinstance(arguments[0], types.BaseTuple):  # Numba asks again with them packed
            arguments = tuple(arguments[0].types)  # type: ignore[attr-defined]
        result, emit = define(*arguments)

        def generate(context: BaseContext, builder: ir.IRBuilder, _: Any, packed: Any) -> ir.Value:
            values = list(cgutils.unpack_tuple(builder, packed[0]))
            for i, kind in enumerate(arguments):
                if isinstance(kind, types.Array):
                    values[i] = context.make_array(kind)(context, builder, values[i]).data
            value = emit(context, builder, *values)
            return context.get_dummy_value() if result == types.void else value

        return result(types.StarArgTuple.from_types(arguments)), generate

    typer.__name__ = define.__name__
    typer.__doc__ = define.__doc__
    return intrinsic(prefer_literal=True)(typer)


def call(builder: ir.IRBuilder, name: str, result: ir.Type, *values: ir.Value) -> ir.Value:
    """Call an LLVM intrinsic."""
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def lanes_of(
    builder: ir.IRBuilder, first: ir.Value, second: ir.Value, indices: Sequence[int]
) -> ir.Value:
    """The given lanes of two vectors laid end to end."""
    return builder.shuffle_vector(first, second, ir.VectorType(I32, len(indices))(list(indices)))


def spread(builder: ir.IRBuilder, scalar: ir.Value, lanes: int) -> ir.Value:
    """Broadcast a scalar to every lane."""
    one = builder.insert_element(ir.VectorType(scalar.type, lanes)(None), scalar, I32(0))
    return lanes_of(builder, one, one, [0] * lanes)


def read(builder: ir.IRBuilder, pointer: ir.Value, index: ir.Value, kind: ir.Type) -> ir.Value:
    """A value of LLVM type `kind` from an unaligned place."""
    address = builder.bitcast(builder.gep(pointer, [index]), kind.as_pointer())
    return builder.load(address, align=1)


def _suffix(vector: Vector) -> str:
    """The type as it ends the name of an LLVM intrinsic, such as `v16f32`."""
    letter = "f" if vector.dtype == types.float32 else "i"
    return f"v{vector.lanes}{letter}{vector.dtype.bitwidth}"


def _by_kind(vector: Vector, floating: str, signed: str, unsigned: str) -> str:
    if vector.dtype == types.float32:
        return floating
    return signed if vector.dtype.signed else unsigned


def _widen(
    context: BaseContext,
    builder: ir.IRBuilder,
    vector: Vector,
    kinds: Sequence[types.Type],
    values: Sequence[ir.Value],
) -> list[ir.Value]:
    """The operands as vectors, with scalars converted and spread."""
    operands = []
    for kind, value in zip(kinds, values, strict=True):
        if kind != vector:
            scalar = context.cast(builder, value, kind, vector.dtype)
            value = spread(builder, scalar, vector.lanes)
        operands.append(value)
    return operands


def _common(*kinds: types.Type) -> Vector | None:
    """The vector type among the operands, if there is just one."""
    vectors = {kind for kind in kinds if isinstance(kind, Vector)}
    return vectors.pop() if len(vectors) == 1 else None


def _compare(builder: ir.IRBuilder, vector: Vector, sign: str, *operands: ir.Value) -> ir.Value:
    instruction = _by_kind(vector, "fcmp_ordered", "icmp_signed", "icmp_unsigned")
    return getattr(builder, instruction)(sign, *operands)


def _define_operator(name: str, *instructions: str) -> None:
    """`instructions` are for floats, signed and unsigned integers; "" where there is none."""

    def lower(context: BaseContext, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        vector = signature.return_type
        operands = _widen(context, builder, vector, signature.args, values)
        return getattr(builder, _by_kind(vector, *instructions))(*operands)

    for symbol in (getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__")):
        type_callable(symbol)(lambda _: lambda left, right: _common(left, right))
        for kinds in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
            lower_builtin(symbol, *kinds)(lower)


_define_operator("add", "fadd", "add", "add")
_define_operator("sub", "fsub", "sub", "sub")
_define_operator("mul", "fmul", "mul", "mul")
_define_operator("truediv", "fdiv", "", "")
_define_operator("and", "", "and_", "and_")
_define_operator("or", "", "or_", "or_")
_define_operator("lshift", "", "shl", "shl")
_define_operator("rshift", "", "ashr", "lshr")


@operation
def load(array: types.Array, index: types.Integer, lanes: types.IntegerLiteral) -> Definition:
    """`lanes` elements from `index` on."""
    vector = Vector(array.dtype, lanes.literal_value)

    def emit(
        context: BaseContext, builder: ir.IRBuilder, data: ir.Value, at: ir.Value, _: ir.Value
    ) -> ir.Value:
        return read(builder, data, at, context.get_value_type(vector))

    return vector, emit


@operation
def store(array: types.Array, index: types.Integer, vector: Vector) -> Definition:
    """Write a vector's bytes from element `index` on."""

    def emit(
        _: BaseContext, builder: ir.IRBuilder, data: ir.Value, at: ir.Value, value: ir.Value
    ) -> None:
        address = builder.bitcast(builder.gep(data, [at]), value.type.as_pointer())
        builder.store(value, address, align=1)

    return types.void, emit


@operation
def zeros(dtype: types.NumberClass, lanes: types.IntegerLiteral) -> Definition:
    vector = Vector(dtype.instance_type, lanes.literal_value)
    return vector, lambda context, *_: context.get_value_type(vector)(None)


def _cast(instruction: str, result: Vector) -> Definition:
    def emit(context: BaseContext, builder: ir.IRBuilder, value: ir.Value, _: ir.Value) -> ir.Value:
        return getattr(builder, instruction)(value, context.get_value_type(result))

    return result, emit


@operation
def convert(vector: Vector, dtype: types.NumberClass) -> Definition:
    """The same numbers in another type. Floats convert to and from int32 only, toward zero."""
    result = Vector(dtype.instance_type, vector.lanes)
    if result.dtype == types.float32:
        return _cast("sitofp", result)
    if result.dtype.bitwidth < vector.dtype.bitwidth:
        return _cast("trunc", result)
    return _cast(_by_kind(vector, "fptosi", "sext", "zext"), result)


@operation
def view(vector: Vector, dtype: types.NumberClass) -> Definition:
    """The same bytes as another type."""
    element = dtype.instance_type
    lanes = vector.lanes * vector.dtype.bitwidth // element.bitwidth
    return _cast("bitcast", Vector(element, lanes))


@operation
def where_less(*kinds: types.Type) -> Definition:
    """`where_less(a, b, x, y)` is `x` in the lanes where `a < b`, and `y` in the others."""
    compared = _common(*kinds[:2])
    chosen = _common(*kinds[2:])
    assert compared and chosen

    def emit(context: BaseContext, builder: ir.IRBuilder, *values: ir.Value) -> ir.Value:
        operands = _widen(context, builder, compared, kinds[:2], values[:2])
        less = _compare(builder, compared, "<", *operands)
        choices = _widen(context, builder, chosen, kinds[2:], values[2:])
        return builder.select(less, *choices)

    return chosen, emit


@operation
def root(vector: Vector) -> Definition:
    """The square roots of floats."""
    name = f"llvm.sqrt.{_suffix(vector)}"
    return vector, lambda _, builder, value: call(builder, name, value.type, value)


@operation
def magnitude(vector: Vector) -> Definition:
    """The absolute values of floats."""
    name = f"llvm.fabs.{_suffix(vector)}"
    return vector, lambda _, builder, value: call(builder, name, value.type, value)


def _reduction(signed: str, unsigned: str) -> Compiled:
    """An operation that reduces a vector of integers to one."""

    def reduce(vector: Vector) -> Definition:
        name = f"llvm.vector.reduce.{_by_kind(vector, '', signed, unsigned)}.{_suffix(vector)}"

        def emit(_: BaseContext, builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
            return call(builder, name, value.type.element, value)

        return vector.dtype, emit

    return operation(reduce)


largest = _reduction("smax", "umax")
total = _reduction("add", "add")


def shuffler(indices: Sequence[int]) -> Compiled:
    """An operation that takes these lanes from two vectors laid end to end."""

    def shuffle(first: Vector, second: Vector) -> Definition:
        result = Vector(first.dtype, len(indices))
        return result, lambda _, builder, one, other: lanes_of(builder, one, other, indices)

    return operation(shuffle)


even_lanes = shuffler(range(0, 2 * LANES, 2))
odd_lanes = shuffler(range(1, 2 * LANES, 2))


def _pick_eight(builder: ir.IRBuilder, words: ir.Value, offsets: ir.Value) -> ir.Value:
    """With AVX2, from the 16 words that begin at the first offset."""
    first = builder.extract_element(offsets, I32(0))
    steps = builder.sub(offsets, spread(builder, first, 8))
    halves = (read(builder, words, builder.add(first, I32(at)), offsets.type) for at in (0, 8))
    low, high = (call(builder, "llvm.x86.avx2.permd", half.type, half, steps) for half in halves)
    return builder.select(builder.icmp_signed(">", steps, steps.type([7] * 8)), high, low)


@operation
def pick(array: types.Array, start: types.Integer, offsets: Vector) -> Definition:
    """Gather the words `array[start + offsets]`, of which 32 from `start` on may be read.

    Offsets never fall. Each half of them begins at 16 or less, and rises by less than 16.
    """
    words = ir.VectorType(I32, LANES)

    def emit(
        _: BaseContext, builder: ir.IRBuilder, data: ir.Value, at: ir.Value, steps: ir.Value
    ) -> ir.Value:
        first = builder.gep(data, [at])
        if "avx512f" in FEATURES:
            low = read(builder, first, I32(0), words)
            high = read(builder, first, I32(LANES), words)
            return call(builder, "llvm.x86.avx512.vpermi2var.d.512", words, low, steps, high)
        if "avx2" in FEATURES:
            halves = (lanes_of(builder, steps, steps, range(lane, lane + 8)) for lane in (0, 8))
            low, high = (_pick_eight(builder, first, half) for half in halves)
            return lanes_of(builder, low, high, range(LANES))
        picked = words(None)
        for lane in map(I32, range(LANES)):
            word = read(builder, first, builder.extract_element(steps, lane), I32)
            picked = builder.insert_element(picked, word, lane)
        return picked

    return Vector(array.dtype, LANES), emit


@operation
def gather(array: types.Array, places: Vector) -> Definition:
    """The words that begin so many bytes into the array."""

    def emit(_: BaseContext, builder: ir.IRBuilder, data: ir.Value, bytes_in: ir.Value) -> ir.Value:
        start = builder.bitcast(data, ir.IntType(8).as_pointer())
        words = bytes_in.type(None)
        for lane in map(I32, range(places.lanes)):
            word = read(builder, start, builder.extract_element(bytes_in, lane), I32)
            words = builder.insert_element(words, word, lane)
        return words

    return places, emit


@operation
def minimum(first: types.Type, second: types.Type) -> Definition:
    return _extreme("<", first, second)


@operation
def maximum(first: types.Type, second: types.Type) -> Definition:
    return _extreme(">", first, second)


def _extreme(sign: str, *kinds: types.Type) -> Definition:
    vector = _common(*kinds)
    assert vector

    def emit(context: BaseContext, builder: ir.IRBuilder, *values: ir.Value) -> ir.Value:
        operands = _widen(context, builder, vector, kinds, values)
        return builder.select(_compare(builder, vector, sign, *operands), *operands)

    return vector, emit
