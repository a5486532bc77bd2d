"""LLVM instructions that numba does not expose: bit counts and portable SIMD operations.

The SIMD operations work on `values[start : start + LANE_COUNT]` of a contiguous 1-D array, without
bounds checks. Loops that short are not vectorized, and make a search 1.2 to 2 times as slow.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import DTypeLike

from ..._utils.typing import Array

# numba's signature of an intrinsic, and the function that emits its instructions.
type _Definition = tuple[Any, Callable[..., ir.Value | None]]
type _Operands = Sequence[ir.Value]

LANE_COUNT = 16
_REGISTER_BITS = 256
_CACHE_LINE_BYTES = 64
_LANE_INDEX_VECTOR = ir.VectorType(ir.IntType(32), LANE_COUNT)


def allocate_aligned(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Return an uninitialized array that starts at a cache line boundary."""
    byte_count = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.empty(byte_count + _CACHE_LINE_BYTES, np.uint8)
    start = -buffer.ctypes.data % _CACHE_LINE_BYTES
    return buffer[start : start + byte_count].view(dtype).reshape(shape)


@intrinsic
def count_set_bits(typing_context: Any, word: Any) -> _Definition:
    """Return the population count of a 64-bit integer."""

    def emit_code(context: Any, builder: ir.IRBuilder, _: Any, operands: _Operands) -> ir.Value:
        return builder.ctpop(operands[0])

    return types.int64(types.uint64), emit_code


@intrinsic
def find_lowest_bit(typing_context: Any, word: Any) -> _Definition:
    """Return the index of the lowest set bit of a 64-bit integer."""

    def emit_code(context: Any, builder: ir.IRBuilder, _: Any, operands: _Operands) -> ir.Value:
        return builder.cttz(operands[0], ir.IntType(1)(0))

    return types.int64(types.int64), emit_code


@intrinsic
def mask_less_than(typing_context: Any, values: Any, start: Any, threshold: Any) -> _Definition:
    """Return a bit mask in which bit `i` is `values[start + i] < threshold`."""

    def emit_code(context: Any, builder: ir.IRBuilder, _: Any, operands: _Operands) -> ir.Value:
        array, offset, scalar = operands
        vector = _load_vector(context, builder, values, array, offset)
        thresholds = _broadcast_scalar(builder, scalar)
        return _compare_to_mask(builder, "<", vector, thresholds, values.dtype.bitwidth)

    return types.int64(values, types.int64, values.dtype), emit_code


@intrinsic
def mask_at_most(typing_context: Any, values: Any, start: Any, thresholds: Any) -> _Definition:
    """Return a bit mask in which bit `i` is `values[start + i] <= thresholds[start + i]`."""

    def emit_code(context: Any, builder: ir.IRBuilder, _: Any, operands: _Operands) -> ir.Value:
        left_array, offset, right_array = operands
        left = _load_vector(context, builder, values, left_array, offset)
        right = _load_vector(context, builder, values, right_array, offset)
        return _compare_to_mask(builder, "<=", left, right, values.dtype.bitwidth)

    return types.int64(values, types.int64, values), emit_code


@intrinsic
def insert_lane(typing_context: Any, values: Any, start: Any, lane: Any, value: Any) -> _Definition:
    """Insert `value` at `values[start + lane]`, shift the later lanes up and drop the last one."""

    def emit_code(context: Any, builder: ir.IRBuilder, _: Any, operands: _Operands) -> None:
        array, offset, target_lane, scalar = operands
        vector = _load_vector(context, builder, values, array, offset)
        (pointer,) = vector.operands
        previous_lanes = _LANE_INDEX_VECTOR([0, *range(LANE_COUNT - 1)])
        shifted = builder.shuffle_vector(vector, vector, previous_lanes)

        lanes = _LANE_INDEX_VECTOR(list(range(LANE_COUNT)))
        target_lanes = _broadcast_scalar(builder, target_lane)
        is_before = builder.icmp_signed("<", lanes, target_lanes)
        is_target = builder.icmp_signed("==", lanes, target_lanes)
        result = builder.select(is_before, vector, shifted)
        result = builder.select(is_target, _broadcast_scalar(builder, scalar), result)
        builder.store(result, pointer, align=4)

    return types.void(values, types.int64, types.int32, values.dtype), emit_code


def _compare_to_mask(
    builder: ir.IRBuilder, operator: str, left: ir.Value, right: ir.Value, bit_width: int
) -> ir.Value:
    """Emit a comparison of two float vectors, with one bit per lane in an int64.

    One register is compared at a time. On AVX2, a wider comparison compiles to slow shuffles.
    """
    width = _REGISTER_BITS // bit_width
    mask = ir.IntType(64)(0)
    for first in range(0, LANE_COUNT, width):
        lanes = ir.VectorType(ir.IntType(32), width)(list(range(first, first + width)))
        left_part = builder.shuffle_vector(left, left, lanes)
        right_part = builder.shuffle_vector(right, right, lanes)
        results = builder.fcmp_ordered(operator, left_part, right_part)
        bits = builder.bitcast(results, ir.IntType(width))
        mask = builder.or_(mask, builder.shl(builder.zext(bits, mask.type), mask.type(first)))
    return mask


def _load_vector(
    context: Any, builder: ir.IRBuilder, array_type: Any, array: ir.Value, offset: ir.Value
) -> ir.LoadInstr:
    """Emit a load of `array[offset : offset + LANE_COUNT]`."""
    data = context.make_array(array_type)(context, builder, array).data
    vector_type = ir.VectorType(context.get_data_type(array_type.dtype), LANE_COUNT)
    pointer = builder.bitcast(builder.gep(data, [offset]), vector_type.as_pointer())
    return builder.load(pointer, align=4)


def _broadcast_scalar(builder: ir.IRBuilder, scalar: ir.Value) -> ir.Value:
    """Emit a vector with `scalar` in every lane."""
    undefined = ir.VectorType(scalar.type, LANE_COUNT)(ir.Undefined)
    vector = builder.insert_element(undefined, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(vector, vector, _LANE_INDEX_VECTOR([0] * LANE_COUNT))
