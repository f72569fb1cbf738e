"""A vector type for Numba, so that kernels read like the arithmetic they do.

Vectors have the usual operators, and a scalar operand is spread over the lanes. LLVM splits them
into whatever registers the processor has. Floats are never fused or reordered, so every processor
computes the same bits. Indices count elements of C-contiguous data, and nothing checks them.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from livedet.simd.jit import Compiled

LANES = 16  # 32-bit words in a vector: one AVX-512 register
I32 = ir.IntType(32)
Lanes = Any  # a `Vector`'s value inside a kernel, which Python never sees


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype = dtype
        self.lanes = lanes
        super().__init__(f"{dtype}x{lanes}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def cpu_features() -> set[str]:
    """The instruction sets that Numba compiles for, which its settings can limit."""
    listed = numba.config.CPU_FEATURES  # type: ignore[attr-defined]
    if listed is None:
        listed = codegen.get_host_cpu_features()  # without AVX, under NUMBA_ENABLE_AVX=0
    return {name[1:] for name in listed.split(",") if name.startswith("+")}


FEATURES = cpu_features()


def operation(define: Callable[..., Any]) -> Compiled:
    """Make a Numba intrinsic from `define(*types) -> (result type, emit)`.

    `emit(context, builder, *values)` writes the instructions. Arrays arrive as data pointers.
    """

    def typer(typing: Any, *arguments: Any) -> Any:
        if isinstance(arguments[0], types.BaseTuple):  # Numba asks again with them packed
            arguments = tuple(arguments[0].types)  # type: ignore[attr-defined]
        result, emit = define(*arguments)

        def generate(context: Any, builder: Any, _: Any, packed: Any) -> Any:
            values = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(
                    arguments, cgutils.unpack_tuple(builder, packed[0]), strict=True
                )
            ]
            value = emit(context, builder, *values)
            return context.get_dummy_value() if result == types.void else value

        return result(types.StarArgTuple.from_types(arguments)), generate

    typer.__name__ = define.__name__
    typer.__doc__ = define.__doc__
    return intrinsic(prefer_literal=True)(typer)


def call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Call an LLVM intrinsic."""
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def lanes_of(builder: Any, first: Any, second: Any, indices: Sequence[int]) -> Any:
    """The given lanes of two vectors laid end to end."""
    return builder.shuffle_vector(first, second, ir.VectorType(I32, len(indices))(list(indices)))


def spread(builder: Any, scalar: Any, lanes: int) -> Any:
    one = builder.insert_element(ir.VectorType(scalar.type, lanes)(None), scalar, I32(0))
    return lanes_of(builder, one, one, [0] * lanes)


def read(builder: Any, pointer: Any, index: Any, kind: Any) -> Any:
    """A value of LLVM type `kind` from an unaligned place."""
    return builder.load(builder.bitcast(builder.gep(pointer, [index]), kind.as_pointer()), align=1)


def _suffix(vector: Vector) -> str:
    return f"v{vector.lanes}{'f' if vector.dtype == types.float32 else 'i'}{vector.dtype.bitwidth}"


def _by_kind(vector: Vector, floating: str, signed: str, unsigned: str) -> str:
    if vector.dtype == types.float32:
        return floating
    return signed if vector.dtype.signed else unsigned


def _widen(context: Any, builder: Any, vector: Vector, kinds: Any, values: Any) -> list[Any]:
    """The operands as vectors, with scalars converted and spread."""
    return [
        value
        if kind == vector
        else spread(builder, context.cast(builder, value, kind, vector.dtype), vector.lanes)
        for kind, value in zip(kinds, values, strict=True)
    ]


def _common(*kinds: Any) -> Vector | None:
    vectors = {kind for kind in kinds if isinstance(kind, Vector)}
    return vectors.pop() if len(vectors) == 1 else None


def _define_operator(name: str, *instructions: str) -> None:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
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
def load(array: Any, index: Any, lanes: Any) -> Any:
    """`lanes` elements from `index` on."""
    vector = Vector(array.dtype, lanes.literal_value)
    return vector, lambda context, builder, data, at, _: read(
        builder, data, at, context.get_value_type(vector)
    )


@operation
def store(array: Any, index: Any, vector: Any) -> Any:
    """Write a vector's bytes from element `index` on."""
    return types.void, lambda _, builder, data, at, value: builder.store(
        value, builder.bitcast(builder.gep(data, [at]), value.type.as_pointer()), align=1
    )


@operation
def zeros(dtype: Any, lanes: Any) -> Any:
    vector = Vector(dtype.instance_type, lanes.literal_value)
    return vector, lambda context, *_: context.get_value_type(vector)(None)


@operation
def convert(vector: Any, dtype: Any) -> Any:
    """The same numbers in another type. Floats convert to and from int32 only, toward zero."""
    result = Vector(dtype.instance_type, vector.lanes)
    if result.dtype == types.float32:
        instruction = "sitofp"
    elif result.dtype.bitwidth < vector.dtype.bitwidth:
        instruction = "trunc"
    else:
        instruction = _by_kind(vector, "fptosi", "sext", "zext")
    return result, lambda context, builder, value, _: getattr(builder, instruction)(
        value, context.get_value_type(result)
    )


@operation
def view(vector: Any, dtype: Any) -> Any:
    """The same bytes as another type."""
    element = dtype.instance_type
    result = Vector(element, vector.lanes * vector.dtype.bitwidth // element.bitwidth)
    return result, lambda context, builder, value, _: builder.bitcast(
        value, context.get_value_type(result)
    )


@operation
def where_less(*kinds: Any) -> Any:
    """`where_less(a, b, x, y)` is `x` in the lanes where `a < b`, and `y` in the others."""
    compared = _common(*kinds[:2])
    chosen = _common(*kinds[2:])
    assert compared and chosen

    def emit(context: Any, builder: Any, *values: Any) -> Any:
        compare = getattr(
            builder, _by_kind(compared, "fcmp_ordered", "icmp_signed", "icmp_unsigned")
        )
        less = compare("<", *_widen(context, builder, compared, kinds[:2], values[:2]))
        return builder.select(less, *_widen(context, builder, chosen, kinds[2:], values[2:]))

    return chosen, emit


@operation
def root(vector: Any) -> Any:
    return vector, lambda _, builder, value: call(
        builder, f"llvm.sqrt.{_suffix(vector)}", value.type, value
    )


@operation
def magnitude(vector: Any) -> Any:
    """The absolute values of floats."""
    return vector, lambda _, builder, value: call(
        builder, f"llvm.fabs.{_suffix(vector)}", value.type, value
    )


def _reduction(signed: str, unsigned: str) -> Compiled:
    def reduce(vector: Any) -> Any:
        name = f"llvm.vector.reduce.{_by_kind(vector, '', signed, unsigned)}.{_suffix(vector)}"
        return vector.dtype, lambda _, builder, value: call(
            builder, name, value.type.element, value
        )

    return operation(reduce)


largest = _reduction("smax", "umax")  # of a vector of integers
total = _reduction("add", "add")


def shuffler(indices: Sequence[int]) -> Compiled:
    """An operation that takes these lanes from two vectors laid end to end."""

    def shuffle(first: Any, second: Any) -> Any:
        return Vector(first.dtype, len(indices)), lambda _, builder, one, other: lanes_of(
            builder, one, other, indices
        )

    return operation(shuffle)


@operation
def pick(array: Any, start: Any, offsets: Any) -> Any:
    """The words `array[start + offsets]`. Offsets are under 32, and 32 words may be read."""
    words = ir.VectorType(I32, LANES)

    def emit(_: Any, builder: Any, data: Any, at: Any, steps: Any) -> Any:
        first = builder.gep(data, [at])
        if "avx512f" in FEATURES:
            low, high = (read(builder, first, I32(skip), words) for skip in (0, LANES))
            return call(builder, "llvm.x86.avx512.vpermi2var.d.512", words, low, steps, high)
        picked = words(None)
        for lane in map(I32, range(LANES)):
            word = read(builder, first, builder.extract_element(steps, lane), I32)
            picked = builder.insert_element(picked, word, lane)
        return picked

    return Vector(array.dtype, LANES), emit


@operation
def minimum(first: Any, second: Any) -> Any:
    return _extreme("<", first, second)


@operation
def maximum(first: Any, second: Any) -> Any:
    return _extreme(">", first, second)


def _extreme(sign: str, *kinds: Any) -> Any:
    vector = _common(*kinds)
    assert vector

    def emit(context: Any, builder: Any, *values: Any) -> Any:
        operands = _widen(context, builder, vector, kinds, values)
        compare = getattr(builder, _by_kind(vector, "fcmp_ordered", "icmp_signed", "icmp_unsigned"))
        return builder.select(compare(sign, *operands), *operands)

    return vector, emit
