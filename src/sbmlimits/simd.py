"""Sixteen single-precision numbers as one value inside a numba kernel.

Numba vectorises neither gathers nor loops that carry a product, so the kernels state their vectors outright. These are
LLVM's generic vectors, which it maps onto whatever the CPU has: one AVX-512 register, two AVX or four NEON registers.
An array is read as rows of sixteen, whatever its shape; it must be contiguous, and nothing checks the bounds.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

intrinsic: Callable[[Callable[..., Any]], Any] = extending.intrinsic  # numba's own hints keep the hidden first argument

LANES, TILE = 16, 4
_FOUR = ir.VectorType(ir.FloatType(), TILE)
_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
_MANTISSA_BITS, _BIAS = 23, 127


class Lanes(types.Type):
    """Supports + - * /, max and min, with another such value or with a number."""

    def __init__(self) -> None:
        super().__init__("Lanes")


_lanes = Lanes()
register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def aligned_zeros(shape: tuple[int, ...], dtype: type = np.float32) -> np.ndarray:
    """Zeros whose rows of sixteen each lie within one cache line, and which start a huge page if they are large."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    boundary = 2**21 if size > 2**20 else 64
    memory = np.zeros(size + 2 * boundary, np.uint8)
    start = -memory.ctypes.data % boundary
    return memory[start : start + size].view(dtype).reshape(shape)


def _spread(builder: Any, scalar: Any) -> Any:
    vector = ir.VectorType(scalar.type, LANES)(ir.Undefined)
    return builder.shuffle_vector(builder.insert_element(vector, scalar, cgutils.int32_t(0)), vector, _INTEGERS(0))


def _operands(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> list[Any]:
    """Arrays become pointers, floats become vectors, and integers stay as they are."""

    def convert(kind: Any, value: Any) -> Any:
        if isinstance(kind, types.Array):
            return context.make_array(kind)(context, builder, value).data
        if isinstance(kind, types.Float):
            return _spread(builder, context.cast(builder, value, kind, types.float32))
        return context.cast(builder, value, kind, types.intp) if isinstance(kind, types.Integer) else value

    return [convert(kind, value) for kind, value in zip(signature.args, values, strict=True)]


def _typed(result: Any, kinds: Sequence[Any], emit: Callable[..., Any]) -> tuple[Any, Callable[..., Any]]:
    """What `intrinsic` expects: a signature, and code made by `emit(builder, *operands)`."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        value = emit(builder, *_operands(context, builder, signature, values))
        return context.get_dummy_value() if result is types.void else value

    return result(*kinds), generate


def _define(function: Callable[..., Any], emit: Callable[..., Any]) -> None:
    def result(a: Any, b: Any) -> Any:
        return _lanes if _lanes in (a, b) else None

    type_callable(function)(lambda context: result)
    for kinds in ((Lanes, Lanes), (Lanes, types.Float), (types.Float, Lanes)):
        lower_builtin(function, *kinds)(_typed(_lanes, (), emit)[1])


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _fused(builder: Any, a: Any, b: Any, c: Any) -> Any:
    kind = ir.FunctionType(_FLOATS, [_FLOATS] * 3)
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.fma.v{LANES}f32"), [a, b, c])


for _function in (operator.add, operator.iadd):
    _define(_function, lambda builder, a, b: builder.fadd(a, b))
for _function in (operator.mul, operator.imul):
    _define(_function, lambda builder, a, b: builder.fmul(a, b))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_define(max, _larger)
_define(min, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))


def _row(builder: Any, data: Any, row: Any) -> Any:
    return builder.gep(builder.bitcast(data, ir.VectorType(data.type.pointee, LANES).as_pointer()), [row])


def _addresses(builder: Any, data: Any, positions: Any, row: Any, stride: Any, column: Any) -> list[Any]:
    """&data[position * stride + column] for each of the unsigned positions in a row."""
    first, start = builder.mul(row, row.type(LANES)), builder.gep(data, [column])
    found = (builder.load(builder.gep(positions, [builder.add(first, row.type(lane))])) for lane in range(LANES))
    return [builder.gep(start, [builder.mul(builder.zext(position, row.type), stride)]) for position in found]


def _consecutive(builder: Any, data: Any, row: Any, stride: Any, column: Any) -> list[Any]:
    """&data[position * stride + column] for the sixteen consecutive positions of a row."""
    start = builder.gep(data, [builder.add(builder.mul(builder.mul(row, row.type(LANES)), stride), column)])
    return [builder.gep(start, [builder.mul(stride, stride.type(lane))]) for lane in range(LANES)]


def _shuffle(builder: Any, a: Any, b: Any, picks: Sequence[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), len(picks))(list(picks)))


def _transposed(builder: Any, rows: Sequence[Any]) -> list[Any]:
    """Four vectors, with each 4 x 4 square that they form side by side transposed."""

    def mixed(a: Any, b: Any, picks: Sequence[int]) -> Any:
        return _shuffle(builder, a, b, [square + pick for square in range(0, LANES, TILE) for pick in picks])

    low, high = (
        [mixed(rows[k], rows[k + 1], (at, LANES + at, at + 1, LANES + at + 1)) for k in (0, 2)] for at in (0, 2)
    )
    return [mixed(a, b, (at, at + 1, LANES + at, LANES + at + 1)) for a, b in (low, high) for at in (0, 2)]


def _read_tile(builder: Any, addresses: Sequence[Any], into: Any, first: Any) -> None:
    """Row `first + k` of `into` gets the k-th float at each address: a quarter of the loads of four gathers."""
    fours = [builder.load(builder.bitcast(address, _FOUR.as_pointer()), align=4) for address in addresses]
    eights = [_shuffle(builder, fours[k], fours[k + TILE], range(8)) for k in (*range(4), *range(8, 12))]
    rows = [_shuffle(builder, eights[k], eights[k + TILE], range(LANES)) for k in range(TILE)]
    for k, column in enumerate(_transposed(builder, rows)):
        builder.store(column, _row(builder, into, builder.add(first, first.type(k))), align=4)


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """A float in every lane."""
    return _typed(_lanes, [number], lambda builder, vector: vector)


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a b + c, rounded once. Left to the compiler, only some processors would fuse them, and results would differ."""
    return _typed(_lanes, [a, b, c], _fused)


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """A row of a float32 array."""
    return _typed(_lanes, [array, row], lambda builder, *at: builder.load(_row(builder, *at), align=4))


@intrinsic
def load_from(_: Any, array: Any, start: Any) -> Any:
    """Sixteen consecutive entries of a float32 array, from any entry on."""
    return _typed(_lanes, [array, start], lambda b, data, at: b.load(_row(b, b.gep(data, [at]), at.type(0)), align=4))


@intrinsic
def store(_: Any, array: Any, row: Any, value: Any) -> Any:
    """Overwrite a row of a float32 array."""
    return _typed(types.void, [array, row, value], lambda b, data, at, x: b.store(x, _row(b, data, at), align=4))


@intrinsic
def store_from(_: Any, array: Any, start: Any, value: Any) -> Any:
    """The inverse of `load_from`."""

    def emit(builder: Any, data: Any, at: Any, x: Any) -> None:
        builder.store(x, _row(builder, builder.gep(data, [at]), at.type(0)), align=4)

    return _typed(types.void, [array, start, value], emit)


@intrinsic
def accumulate(_: Any, array: Any, row: Any, value: Any) -> Any:
    """Add to a row of a float64 array."""

    def emit(builder: Any, data: Any, at: Any, x: Any) -> None:
        address = _row(builder, data, at)
        total = builder.load(address, align=8)
        builder.store(builder.fadd(total, builder.fpext(x, total.type)), address, align=8)

    return _typed(types.void, [array, row, value], emit)


@intrinsic
def gather(_: Any, table: Any, positions: Any, row: Any, stride: Any, column: Any) -> Any:
    """table[p, column] for each p in a row of the uint32 `positions`, where `table` has `stride` columns."""

    def emit(builder: Any, *at: Any) -> Any:
        vector = _FLOATS(ir.Undefined)
        for lane, address in enumerate(_addresses(builder, *at)):
            vector = builder.insert_element(vector, builder.load(address), cgutils.int32_t(lane))
        return vector

    return _typed(_lanes, [table, positions, row, stride, column], emit)


def _fetch(builder: Any, address: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
    hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    for_reading_into_l1 = [cgutils.int32_t(option) for option in (0, 3, 1)]
    builder.call(hint, [builder.bitcast(address, cgutils.voidptr_t), *for_reading_into_l1])


@intrinsic
def prefetch(_: Any, table: Any, positions: Any, row: Any, stride: Any, column: Any) -> Any:
    """Start to bring into the cache what `gather` would read."""

    def emit(builder: Any, *at: Any) -> None:
        for address in _addresses(builder, *at):
            _fetch(builder, address)

    return _typed(types.void, [table, positions, row, stride, column], emit)


@intrinsic
def stream(_: Any, array: Any, row: Any) -> Any:
    """Start to bring a row into the cache. It may lie past the array's end."""
    return _typed(types.void, [array, row], lambda builder, *at: _fetch(builder, _row(builder, *at)))


@intrinsic
def gather_tile(_: Any, table: Any, positions: Any, row: Any, stride: Any, column: Any, into: Any, first: Any) -> Any:
    """`gather` for TILE columns from `column` on, into the rows of `into` from `first` on."""
    kinds = [table, positions, row, stride, column, into, first]
    return _typed(types.void, kinds, lambda b, *at: _read_tile(b, _addresses(b, *at[:-2]), *at[-2:]))


@intrinsic
def load_tile(_: Any, table: Any, row: Any, stride: Any, column: Any, into: Any, first: Any) -> Any:
    """`gather_tile` for the positions 16 row to 16 row + 15."""
    kinds = [table, row, stride, column, into, first]
    return _typed(types.void, kinds, lambda b, *at: _read_tile(b, _consecutive(b, *at[:-2]), *at[-2:]))


@intrinsic
def store_tile(_: Any, table: Any, row: Any, stride: Any, column: Any, source: Any, first: Any) -> Any:
    """The inverse of `load_tile`."""

    def emit(builder: Any, *operands: Any) -> None:
        *at, data, start = operands
        columns = [builder.load(_row(builder, data, builder.add(start, start.type(k))), align=4) for k in range(TILE)]
        rows = _transposed(builder, columns)
        for lane, address in enumerate(_consecutive(builder, *at)):
            square, k = divmod(lane, TILE)
            four = _shuffle(builder, rows[k], rows[k], range(TILE * square, TILE * square + TILE))
            builder.store(four, builder.bitcast(address, _FOUR.as_pointer()), align=4)

    return _typed(types.void, [table, row, stride, column, source, first], emit)


@intrinsic
def where_positive(_: Any, test: Any, chosen: Any, otherwise: Any) -> Any:
    """np.where(test > 0, chosen, otherwise)."""
    return _typed(
        _lanes, [test, chosen, otherwise], lambda b, x, yes, no: b.select(b.fcmp_ordered(">", x, _FLOATS(0)), yes, no)
    )


def _exponent(builder: Any, x: Any) -> Any:
    biased = builder.lshr(builder.bitcast(x, _INTEGERS), _INTEGERS(_MANTISSA_BITS))
    return builder.sitofp(builder.sub(biased, _INTEGERS(_BIAS)), _FLOATS)


def _mantissa(builder: Any, x: Any) -> Any:
    fraction = builder.and_(builder.bitcast(x, _INTEGERS), _INTEGERS(2**_MANTISSA_BITS - 1))
    return builder.bitcast(builder.or_(fraction, _INTEGERS(_BIAS << _MANTISSA_BITS)), _FLOATS)


def _polynomial(builder: Any, x: Any, coefficients: Sequence[float]) -> Any:
    """By Estrin's scheme: Horner's would make each step wait for the last."""
    terms = [_FLOATS(coefficient) for coefficient in coefficients]
    while len(terms) > 1:
        paired = [_fused(builder, terms[k + 1], x, terms[k]) for k in range(0, len(terms) - 1, 2)]
        terms, x = paired + terms[2 * len(paired) :], builder.fmul(x, x)
    return terms[0]


@intrinsic
def split(_: Any, x: Any) -> Any:
    """(m, e) with x = m 2^e and 1 <= m < 2, for positive x."""

    def emit(builder: Any, x: Any) -> Any:
        return cgutils.pack_array(builder, [_mantissa(builder, x), _exponent(builder, x)])

    return _typed(types.UniTuple(_lanes, 2), [x], emit)


@intrinsic
def log2(_: Any, x: Any) -> Any:
    """For positive x = m 2^e: e, and the series of artanh((m - sqrt 2) / (m + sqrt 2))."""

    def emit(builder: Any, x: Any) -> Any:
        m = _mantissa(builder, x)
        z = builder.fdiv(builder.fsub(m, _FLOATS(math.sqrt(2))), builder.fadd(m, _FLOATS(math.sqrt(2))))
        series = _polynomial(builder, builder.fmul(z, z), [2 / math.log(2) / power for power in (1, 3, 5, 7, 9)])
        return builder.fadd(_exponent(builder, x), _fused(builder, z, series, _FLOATS(0.5)))

    return _typed(_lanes, [x], emit)


@intrinsic
def exp2(_: Any, x: Any) -> Any:
    """2^x for |x| < 126: the nearest whole power, times a Taylor series for the rest."""

    def emit(builder: Any, x: Any) -> Any:
        biased = builder.fptosi(builder.fadd(x, _FLOATS(_BIAS + 0.5)), _INTEGERS)
        power = builder.bitcast(builder.shl(biased, _INTEGERS(_MANTISSA_BITS)), _FLOATS)
        rest = builder.fsub(x, _exponent(builder, power))
        series = _polynomial(builder, rest, [math.log(2) ** k / math.factorial(k) for k in range(8)])
        return builder.fmul(power, series)

    return _typed(_lanes, [x], emit)
