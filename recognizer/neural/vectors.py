"""AVX2's integer instructions as functions for Numba's kernels, which would not find them by themselves.

A vector has 16 lanes of four bytes, and so takes two of the processor's 16 registers. No bounds are checked.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from scoring.kernels import intrinsic

LANES = 16
SQUARE = 8  # the side that `transpose_square` works on: the lanes of one register


def _of(bits: int, lanes: int = LANES) -> Any:
    """LLVM's type for so many lanes, seen as integers of so many bits."""
    return ir.VectorType(ir.IntType(bits), 32 * lanes // bits)


class _Vector(types.Type):
    def __init__(self) -> None:
        super().__init__("vector")


@register_model(_Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _of(32))


def _address(context: Any, builder: Any, kind: Any, array: Any, place: Any, lanes: int = LANES) -> Any:
    """Of the vector that begins `place` items into the array's memory."""
    start = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(start, [place]), _of(32, lanes).as_pointer())


@intrinsic
def load(_typing: Any, array: Any, _place: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=1)

    return _Vector()(array, types.intp), generate


@intrinsic
def store(_typing: Any, array: Any, _place: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=1)

    return types.void(array, types.intp, vector), generate


@intrinsic
def broadcast(_typing: Any, _number: Any) -> Any:
    """The same 32 bits in every lane."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        zeros = _of(32)(None)
        return builder.shuffle_vector(builder.insert_element(zeros, values[0], cgutils.int32_t(0)), zeros, zeros)

    return _Vector()(types.int32), generate


def _operation(bits: int, emit: Callable[..., Any]) -> Any:
    """`emit(builder, first, second)` is given two vectors as integers of so many bits."""

    def operation(_typing: Any, first: Any, second: Any) -> Any:
        def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            return builder.bitcast(emit(builder, *(builder.bitcast(value, _of(bits)) for value in values)), _of(32))

        return first(first, second), generate

    return intrinsic(operation)


def _in_pairs(name: str) -> Callable[..., Any]:
    """An instruction that multiplies, and adds each two neighbours into an integer of twice the width."""

    def emit(builder: Any, *operands: Any) -> Any:
        bits = operands[0].type.element.width
        register, result = _of(bits, SQUARE), _of(2 * bits, SQUARE)
        kind = ir.FunctionType(result, [register, register])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.avx2.{name}")
        halves = [
            builder.call(function, [_picked(builder, v, v, range(first, first + register.count)) for v in operands])
            for first in (0, register.count)
        ]
        return _picked(builder, halves[0], halves[1], range(2 * result.count))

    return emit


def _picked(builder: Any, first: Any, second: Any, places: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(cgutils.int32_t, len(places))(list(places)))


add16, add32 = _operation(16, ir.IRBuilder.add), _operation(32, ir.IRBuilder.add)  # all four wrap round
multiply16, multiply32 = _operation(16, ir.IRBuilder.mul), _operation(32, ir.IRBuilder.mul)
multiply_byte_pairs = _operation(8, _in_pairs("pmadd.ub.sw"))  # unsigned by signed; it saturates
multiply_halves = _operation(16, _in_pairs("pmadd.wd"))


@intrinsic
def transpose_square(_typing: Any, source: Any, target: Any) -> Any:
    """From the top left corner of one matrix of four-byte numbers to that of another, by three perfect shuffles."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def lines(kind: Any, array: Any) -> list[Any]:
            stride = builder.extract_value(context.make_array(kind)(context, builder, array).strides, 0)
            first = _address(context, builder, kind, array, cgutils.intp_t(0), SQUARE)
            return [cgutils.pointer_add(builder, first, builder.mul(stride, stride.type(n))) for n in range(SQUARE)]

        sources, targets = map(lines, signature.args, values, strict=True)
        rows, half = [builder.load(line, align=4) for line in sources], SQUARE // 2
        orders = [[first + n // 2 + n % 2 * SQUARE for n in range(SQUARE)] for first in (0, half)]
        for _ in range(3):
            rows = [_picked(builder, rows[n], rows[n + half], order) for n in range(half) for order in orders]
        for row, line in zip(rows, targets, strict=True):
            builder.store(row, line, align=4)

    return types.void(source, target), generate
