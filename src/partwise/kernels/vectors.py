"""A short vector of floats that Numba kernels keep in registers.

Numba vectorises loops over memory, but cannot hold a running sum of whole rows in registers, which is
what the sweep and the sparse products need. LLVM maps these operations to whatever the processor has.
Arrays are C-contiguous matrices, and nothing here checks bounds unless it says that it clips.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

REGISTER_BYTES = 64 if binding.get_host_cpu_features().get("avx512f") else 32
_INDEX = ir.IntType(32)


class Vector(types.Type):
    """`count` floats, which support `+`, `-`, `*` and `/` with each other and with scalars."""

    def __init__(self, dtype: Any, registers: int) -> None:
        self.dtype, self.count = dtype, registers * REGISTER_BYTES * 8 // dtype.bitwidth
        self.llvm = ir.VectorType(ir.FloatType() if dtype.bitwidth == 32 else ir.DoubleType(), self.count)
        self.suffix = f"v{self.count}f{dtype.bitwidth}"
        super().__init__(f"Vector({dtype}, {self.count})")


register_model(Vector)(lambda manager, vector: models.PrimitiveModel(manager, vector, vector.llvm))


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INDEX, len(order))(order))


def _repeat(builder: Any, scalar: Any, count: int) -> Any:
    single = builder.insert_element(ir.VectorType(scalar.type, 1)(None), scalar, _INDEX(0))
    return _shuffle(builder, single, single, [0] * count)


def _call(builder: Any, name: str, result: Any, *args: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args, **options)


class _Window:
    """The place in a matrix where a vector is read or written."""

    def __init__(self, context: Any, builder: Any, kind: Any, matrix: Any, row: Any, column: Any) -> None:
        array = context.make_array(kind)(context, builder, matrix)
        self.builder, self.kind, self.size = builder, kind, kind.dtype.bitwidth // 8
        height, width = cgutils.unpack_tuple(builder, array.shape)
        self.start = builder.gep(array.data, [builder.add(builder.mul(row, width), column)])
        self.room = builder.select(
            builder.icmp_signed("<", row, height), builder.sub(width, column), width.type(0)
        )

    def pointer(self, vector: Vector) -> Any:
        if vector.dtype != self.kind.dtype or self.kind.layout != "C":
            raise TypeError(f"{vector} needs a C-contiguous matrix of its own dtype, not {self.kind}")
        return self.builder.bitcast(self.start, vector.llvm.as_pointer())

    def _clipped(self, vector: Vector) -> tuple[Any, Any, Any]:
        lanes = ir.VectorType(_INDEX, vector.count)(list(range(vector.count)))
        room = _repeat(self.builder, self.builder.trunc(self.room, _INDEX), vector.count)
        return self.pointer(vector), _INDEX(self.size), self.builder.icmp_signed("<", lanes, room)

    def read_clipped(self, vector: Vector) -> Any:
        name = f"llvm.masked.load.{vector.suffix}.p0"
        return _call(self.builder, name, vector.llvm, *self._clipped(vector), vector.llvm(None))

    def write_clipped(self, vector: Vector, value: Any) -> None:
        """A masked store costs AMD's processors some twenty plain ones, so it is kept for the ragged edge."""
        builder, name = self.builder, f"llvm.masked.store.{vector.suffix}.p0"
        fits = builder.icmp_signed(">=", self.room, self.room.type(vector.count))
        with builder.if_else(fits) as (whole, ragged):
            with whole:
                builder.store(value, self.pointer(vector), align=self.size)
            with ragged, builder.if_then(builder.icmp_signed(">", self.room, self.room.type(0))):
                _call(builder, name, ir.VoidType(), value, *self._clipped(vector))


def _define_arithmetic(function: Any, instruction: str) -> None:
    def result(left: Any, right: Any) -> Vector | None:
        return next((kind for kind in (left, right) if isinstance(kind, Vector)), None)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = signature.return_type
        operands = [
            value
            if kind == vector
            else _repeat(builder, context.cast(builder, value, kind, vector.dtype), vector.count)
            for value, kind in zip(args, signature.args, strict=True)
        ]
        return getattr(builder, instruction)(*operands, flags=["contract"])

    type_callable(function)(lambda _: result)
    for kinds in (Vector, Vector), (types.Number, Vector), (Vector, types.Number):
        lower_builtin(function, *kinds)(emit)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_arithmetic(getattr(operator, _name), _instruction)
    _define_arithmetic(getattr(operator, f"i{_name}"), _instruction)


@intrinsic(prefer_literal=True)
def zeros(_: Any, array: Any, registers: Any) -> Any:
    """A vector of zeros with the dtype of `array`, a constant number of `registers` long."""
    vector = Vector(array.dtype, registers.literal_value)
    return vector(array, registers), lambda *_: vector.llvm(None)


@intrinsic
def length(_: Any, vector: Any) -> Any:
    """The number of entries in `vector`."""
    return types.intp(vector), lambda context, *_: context.get_constant(types.intp, vector.count)


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any, like: Any) -> Any:
    """`matrix[row, column : column + length(like)]`."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        window = _Window(context, builder, matrix, *args[:3])
        return builder.load(window.pointer(like), align=window.size)

    return like(matrix, types.intp, types.intp, like), emit


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    """`matrix[row, column : column + length(vector)] = vector`."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        window = _Window(context, builder, matrix, *args[:3])
        builder.store(args[3], window.pointer(vector), align=window.size)

    return types.void(matrix, types.intp, types.intp, vector), emit


@intrinsic
def store_clipped(_: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    """`store`, leaving out the entries that fall outside `matrix`."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        _Window(context, builder, matrix, *args[:3]).write_clipped(vector, args[3])

    return types.void(matrix, types.intp, types.intp, vector), emit


@intrinsic
def positive_part(_: Any, vector: Any) -> Any:
    """`maximum(vector, 0)`."""

    def emit(_: Any, builder: Any, signature: Any, args: Any) -> Any:
        zero = vector.llvm(None)
        return builder.select(builder.fcmp_ordered(">", args[0], zero), args[0], zero)

    return vector(vector), emit


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the entries."""

    def emit(_: Any, builder: Any, signature: Any, args: Any) -> Any:
        name, scalar = f"llvm.vector.reduce.fadd.{vector.suffix}", vector.llvm.element
        return _call(builder, name, scalar, scalar(-0.0), args[0], fastmath=["reassoc"])

    return vector.dtype(vector), emit


@intrinsic
def transpose_square(_: Any, source: Any, row: Any, column: Any, target: Any) -> Any:
    """Turn the register-wide square at `source[row, column]` into `target[column, row]`. Clips both."""
    vector = Vector(source.dtype, 1)
    count = vector.count

    def exchange(builder: Any, rows: list[Any], row: int, bit: int) -> Any:
        """The `row`, once one `bit` of each cell's row number has changed places with that of its lane."""
        order = [lane & ~bit | row & bit | (count if lane & bit else 0) for lane in range(count)]
        return _shuffle(builder, rows[row & ~bit], rows[row | bit], order)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        def windows(kind: Any, matrix: Any, top: Any, left: Any) -> list[_Window]:
            return [
                _Window(context, builder, kind, matrix, builder.add(top, top.type(i)), left)
                for i in range(count)
            ]

        rows = [window.read_clipped(vector) for window in windows(source, *args[:3])]
        for place in reversed(range(count.bit_length() - 1)):
            rows = [exchange(builder, rows, row, 1 << place) for row in range(count)]
        for window, values in zip(windows(target, args[3], args[2], args[1]), rows, strict=True):
            window.write_clipped(vector, values)

    return types.void(source, types.intp, types.intp, target), emit


@intrinsic
def log(_: Any, value: Any) -> Any:
    """The logarithm of a scalar, in plain arithmetic so that loops over it vectorise. `log(0)` is finite."""
    info = np.finfo(value.name)
    whole = ir.IntType(info.bits)
    root_half = whole(int(info.dtype.type(0.5**0.5).view(f"int{info.bits}")))

    def emit(_: Any, builder: Any, signature: Any, args: Any) -> Any:
        real, bits = args[0].type, builder.bitcast(args[0], whole)
        exponent = builder.ashr(builder.sub(bits, root_half), whole(info.nmant))
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, whole(info.nmant))), real)
        # log m = 2 atanh(s), with s = (m - 1) / (m + 1) under 0.172: each term adds five bits.
        s = builder.fdiv(builder.fsub(mantissa, real(1)), builder.fadd(mantissa, real(1)))
        square, series = builder.fmul(s, s), real(0)
        for term in reversed(range(info.nmant // 5 + 1)):
            series = builder.fadd(builder.fmul(series, square), real(2 / (2 * term + 1)))
        return builder.fadd(
            builder.fmul(builder.sitofp(exponent, real), real(math.log(2))), builder.fmul(s, series)
        )

    return value(value), emit
