"""SIMD instructions on sixteen adjacent entries of a row, held in vector registers.

The compiler vectorises long loops by itself. Rows of a small matrix are too short for that to
pay, and it will not keep a block of sums in registers across them, so kernels ask for it.
Arrays are C-ordered, with rows `padded` to whole blocks.

Each instruction is written twice: in NumPy, which says what it does and runs under
NUMBA_DISABLE_JIT=1, and as the LLVM code that a compiled kernel gets.
"""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from pyrbridge.arrays import Floats

SIMD_WIDTH = 16

_Function = Callable[..., Any]

_REGISTER = ir.VectorType(ir.DoubleType(), SIMD_WIDTH)


def padded(width: int) -> int:
    """`width`, rounded up to whole SIMD blocks."""
    return -(-width // SIMD_WIDTH) * SIMD_WIDTH


class _Simd(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Simd")


@register_model(_Simd)
class _SimdModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _REGISTER)


_simd = _Simd()
_vector, _matrix = (types.Array(types.float64, ndim, "C") for ndim in (1, 2))


def _compiled_as(definition: _Function) -> Callable[[_Function], _Function]:
    """Replace a function by the intrinsic `definition`, unless the JIT is off."""
    if vars(numba.config)["DISABLE_JIT"]:
        return lambda function: function
    return lambda function: cast(_Function, intrinsic(definition))


def _address(context: Any, builder: Any, kind: Any, value: Any, *index: Any) -> Any:
    """A pointer to the block at `index`. NUMBA_BOUNDSCHECK=1 checks both of its ends."""
    array, check = context.make_array(kind)(context, builder, value), context.enable_boundscheck
    if check:
        last = [*index[:-1], builder.add(index[-1], index[-1].type(SIMD_WIDTH - 1))]
        cgutils.get_item_pointer(context, builder, kind, array, last, boundscheck=True)
    first = cgutils.get_item_pointer(context, builder, kind, array, index, boundscheck=check)
    return builder.bitcast(first, _REGISTER.as_pointer())


def _emit_store(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    address = _address(context, builder, signature.args[0], *arguments[:-1])
    builder.store(arguments[-1], address, align=8)


def _load(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, _matrix, *arguments), align=8)

    return _simd(_matrix, types.intp, types.intp), emit


@_compiled_as(_load)
def load_simd(matrix: Floats, row: int, column: int) -> Floats:
    return matrix[row, column : column + SIMD_WIDTH].copy()


def _store(typing: Any, matrix: Any, row: Any, column: Any, values: Any) -> Any:
    return types.void(_matrix, types.intp, types.intp, _simd), _emit_store


@_compiled_as(_store)
def store_simd(matrix: Floats, row: int, column: int, values: Floats) -> None:
    matrix[row, column : column + SIMD_WIDTH] = values


def _store_1d(typing: Any, vector: Any, first: Any, values: Any) -> Any:
    return types.void(_vector, types.intp, _simd), _emit_store


@_compiled_as(_store_1d)
def store_simd_1d(vector: Floats, first: int, values: Floats) -> None:
    vector[first : first + SIMD_WIDTH] = values


def _broadcast(typing: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_REGISTER(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), SIMD_WIDTH)(None))

    return _simd(types.float64), emit


@_compiled_as(_broadcast)
def broadcast(value: float) -> Floats:
    return np.full(SIMD_WIDTH, value, np.float64)


def _add_product(typing: Any, total: Any, a: Any, b: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        product = builder.fmul(arguments[1], arguments[2], flags=["contract"])
        return builder.fadd(arguments[0], product, flags=["contract"])

    return _simd(_simd, _simd, _simd), emit


@_compiled_as(_add_product)
def add_product(total: Floats, a: Floats, b: Floats) -> Floats:
    return total + a * b
