"""Sixteen adjacent entries of a matrix row, held in vector registers.

The compiler vectorises long loops by itself. Rows of a small factor are too short for that to
pay, and it will not keep a block of sums in registers across them, so these kernels ask for it.
Nothing checks bounds: matrices are C-ordered, with rows `padded` to whole blocks.
"""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 16

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


def padded(width: int) -> int:
    return -(-width // LANES) * LANES


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


# Callers leave out the first parameter, which numba's own annotations do not say.
_instruction = cast(Callable[[Any], Callable[..., Any]], intrinsic)
_lanes = _Lanes()
_matrix = types.Array(types.float64, 2, "C")


def _address(context: Any, builder: Any, matrix: Any, row: Any, column: Any) -> Any:
    array = context.make_array(_matrix)(context, builder, matrix)
    first = cgutils.get_item_pointer(context, builder, _matrix, array, [row, column])
    return builder.bitcast(first, _VECTOR.as_pointer())


@_instruction
def load_lanes(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """matrix[row, column : column + LANES]"""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, *arguments), align=8)

    return _lanes(_matrix, types.intp, types.intp), emit


@_instruction
def store_lanes(typing: Any, matrix: Any, row: Any, column: Any, values: Any) -> Any:
    """matrix[row, column : column + LANES] = values"""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, *arguments[:3]), align=8)

    return types.void(_matrix, types.intp, types.intp, _lanes), emit


@_instruction
def spread(typing: Any, value: Any) -> Any:
    """One number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _lanes(types.float64), emit


@_instruction
def add_product(typing: Any, total: Any, a: Any, b: Any) -> Any:
    """total + a * b"""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        product = builder.fmul(arguments[1], arguments[2], flags=["contract"])
        return builder.fadd(arguments[0], product, flags=["contract"])

    return _lanes(_lanes, _lanes, _lanes), emit
