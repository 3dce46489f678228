"""Pointers, and moving vectors to and from memory. A vector has the type of what is pointed to."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from strandwise.hmm.kernels.jit import intrinsic

from .vectors import (
    INT32,
    INT64,
    REGISTER,
    VectorType,
    added,
    concatenate,
    emitting,
    shuffle,
    split,
    widen,
)


def _address(builder: Any, base: Any, offset: Any, size: int) -> Any:
    start = builder.gep(base, [offset])
    return builder.bitcast(start, ir.VectorType(base.type.pointee, size).as_pointer())


def _load(builder: Any, base: Any, offset: Any, size: int) -> Any:
    return builder.load(_address(builder, base, offset, size), align=1)


def _store(builder: Any, base: Any, offset: Any, vector: Any) -> None:
    builder.store(vector, _address(builder, base, offset, vector.type.count), align=1)


def _members(builder: Any, indices: Any) -> list[Any]:
    return [builder.extract_value(indices, lane) for lane in range(indices.type.count)]


@intrinsic
def pointer(typing: Any, source: Any, offset: Any) -> Any:
    """The address `offset` elements into a contiguous array, or past another pointer."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        base = values[0]
        if isinstance(source, types.Array):
            base = context.make_array(source)(context, builder, base).data
        return builder.gep(base, [values[1]])

    return types.CPointer(source.dtype)(source, types.int64), generate


@intrinsic
def retyped(typing: Any, source: Any, dtype: Any) -> Any:
    """The same address, as that of another type."""
    target = types.CPointer(dtype.instance_type)
    return target(source, dtype), lambda c, b, _, v: b.bitcast(v[0], c.get_value_type(target))


@intrinsic
def on_stack(typing: Any, shape: Any) -> Any:
    """Room for one vector, which LLVM can keep in registers since nothing else points to it."""
    vector = ir.VectorType(ir.DoubleType(), shape.value.size)

    def emit(builder: Any, _: Any) -> Any:
        return builder.bitcast(cgutils.alloca_once(builder, vector), vector.element.as_pointer())

    return emitting(types.CPointer(types.float64)(shape), emit)


@intrinsic
def load(typing: Any, shape: Any, source: Any, index: Any) -> Any:
    """The vector that starts `index` whole vectors past a pointer."""
    vector = VectorType(shape.value, source.dtype)
    return emitting(
        vector(shape, source, types.int64),
        lambda b, _, base, at: _load(b, base, b.mul(at, INT64(vector.size)), vector.size),
    )


@intrinsic
def store(typing: Any, target: Any, index: Any, vector: Any) -> Any:
    assert vector.element == target.dtype, f"{vector} does not go in {target}"
    return emitting(
        types.none(target, types.int64, vector),
        lambda b, base, at, values: _store(b, base, b.mul(at, INT64(vector.size)), values),
    )


@intrinsic
def load_for_all(typing: Any, shape: Any, source: Any, index: Any) -> Any:
    """The `index`th run of one lane's worth of values, the same in every lane."""
    vector, width = VectorType(shape.value), shape.value.width

    def emit(builder: Any, _: Any, base: Any, at: Any) -> Any:
        piece = _load(builder, base, builder.mul(at, INT64(width)), width)
        return shuffle(builder, piece, [*range(width)] * vector.shape.lanes)

    return emitting(vector(shape, source, types.int64), emit)


@intrinsic
def spread(typing: Any, shape: Any, source: Any, place: Any) -> Any:
    """From the vector at `source`, each lane's value in one place, copied to all its places."""
    vector, width = VectorType(shape.value), shape.value.width
    starts = range(0, vector.size, width)

    def emit(builder: Any, _: Any, base: Any, at: Any) -> Any:
        if width >= REGISTER and vector.size > REGISTER:  # loading with a broadcast is free
            cells = [builder.gep(builder.gep(base, [at]), [INT64(start)]) for start in starts]
            return concatenate(builder, [widen(builder, builder.load(c), width) for c in cells])
        whole = chosen = _load(builder, base, INT64(0), vector.size)
        for option in range(width):  # `place` is a constant once the caller's loop is unrolled
            copies = shuffle(builder, whole, [s + option for s in starts for _ in range(width)])
            chosen = builder.select(builder.icmp_signed("==", at, INT64(option)), copies, chosen)
        return chosen

    return emitting(vector(shape, source, types.int64), emit)


@intrinsic
def add_folded(typing: Any, target: Any, vector: Any) -> Any:
    """Add a vector to memory, after summing lanes down to one register or one lane."""
    size = min(vector.size, max(vector.shape.width, REGISTER))

    def emit(builder: Any, base: Any, values: Any) -> None:
        total = _load(builder, base, INT64(0), size)
        for part in split(builder, values, size):
            total = added(builder, total, part)
        _store(builder, base, INT64(0), total)

    return emitting(types.none(target, vector), emit)


@intrinsic
def indices_at(typing: Any, shape: Any, source: Any) -> Any:
    """One integer a lane, from consecutive places."""
    lanes = shape.value.lanes
    return emitting(
        types.UniTuple(types.int64, lanes)(shape, types.CPointer(types.int64)),
        lambda b, _, base: [b.load(b.gep(base, [INT64(lane)])) for lane in range(lanes)],
    )


@intrinsic
def consecutive(typing: Any, shape: Any) -> Any:
    """The lanes' own numbers."""
    lanes = shape.value.lanes
    return emitting(
        types.UniTuple(types.int64, lanes)(shape), lambda *_: list(map(INT64, range(lanes)))
    )


@intrinsic
def look_up(typing: Any, source: Any, indices: Any) -> Any:
    """Each lane's unsigned integer, from the lane's index."""
    return emitting(
        indices(source, indices),
        lambda b, base, at: [b.zext(b.load(b.gep(base, [i])), INT64) for i in _members(b, at)],
    )


@intrinsic
def tabulated(typing: Any, table: Any, vector: Any) -> Any:
    """A table's entry for each of some small whole numbers."""

    def emit(builder: Any, base: Any, values: Any) -> Any:
        indices = builder.fptosi(values, ir.VectorType(INT32, vector.size))
        for place in map(INT32, range(vector.size)):
            entry = builder.load(builder.gep(base, [builder.extract_element(indices, place)]))
            values = builder.insert_element(values, entry, place)
        return values

    return emitting(vector(table, vector), emit)


@intrinsic
def gather(typing: Any, shape: Any, source: Any, rows: Any, stride: Any) -> Any:
    """Each lane's values from the start of its row."""

    def emit(builder: Any, _: Any, base: Any, at: Any, step: Any) -> Any:
        offsets = [builder.mul(row, step) for row in _members(builder, at)]
        return concatenate(builder, [_load(builder, base, o, shape.value.width) for o in offsets])

    return emitting(VectorType(shape.value, source.dtype)(shape, source, rows, types.int64), emit)


@intrinsic
def prefetch(typing: Any, target: Any, rows: Any, stride: Any) -> Any:
    """Have the start of each lane's row brought to the second-level cache."""
    byte = ir.IntType(8).as_pointer()
    kind = ir.FunctionType(ir.VoidType(), [byte, INT32, INT32, INT32])

    def emit(builder: Any, base: Any, at: Any, step: Any) -> None:
        function = builder.module.declare_intrinsic("llvm.prefetch", [byte], kind)
        for row in _members(builder, at):
            address = builder.bitcast(builder.gep(base, [builder.mul(row, step)]), byte)
            builder.call(function, [address, INT32(0), INT32(2), INT32(1)])

    return emitting(types.none(target, rows, types.int64), emit)


@intrinsic
def scatter(typing: Any, target: Any, rows: Any, stride: Any, vector: Any) -> Any:
    """Store each lane's values at the start of its row."""

    def emit(builder: Any, base: Any, at: Any, step: Any, values: Any) -> None:
        parts = split(builder, values, vector.shape.width)
        for row, part in zip(_members(builder, at), parts, strict=True):
            _store(builder, base, builder.mul(row, step), part)

    return emitting(types.none(target, rows, types.int64, vector), emit)


@intrinsic
def scatter_marks(typing: Any, target: Any, rows: Any, stride: Any, vector: Any) -> Any:
    """Store each lane's `marks` as integers at the start of its row."""

    def emit(builder: Any, base: Any, at: Any, step: Any, values: Any) -> None:
        wide = builder.bitcast(values, ir.VectorType(INT64, vector.size))
        narrow = builder.trunc(wide, ir.VectorType(base.type.pointee, vector.size))
        parts = split(builder, narrow, vector.shape.width)
        for row, part in zip(_members(builder, at), parts, strict=True):
            _store(builder, base, builder.mul(row, step), part)

    return emitting(types.none(target, rows, types.int64, vector), emit)


@intrinsic
def scatter_add(typing: Any, target: Any, rows: Any, stride: Any, apart: Any, vector: Any) -> Any:
    """Add each lane's values to its row, of tables that lie `apart` from lane to lane."""
    width = vector.shape.width

    def emit(builder: Any, table: Any, at: Any, step: Any, spacing: Any, values: Any) -> None:
        for row, part in zip(_members(builder, at), split(builder, values, width), strict=True):
            offset = builder.mul(row, step)
            total = added(builder, _load(builder, table, offset, width), part)
            _store(builder, table, offset, total)
            table = builder.gep(table, [spacing])

    return emitting(types.none(target, rows, types.int64, types.int64, vector), emit)


@intrinsic
def step_back(typing: Any, path: Any, table: Any, rows: Any, stride: Any, states: Any) -> Any:
    """Put each lane's state on the path at its row, and look up the state before it there."""

    def emit(builder: Any, out: Any, base: Any, at: Any, step: Any, current: Any) -> Any:
        earlier = []
        for row, state in zip(_members(builder, at), _members(builder, current), strict=True):
            builder.store(builder.trunc(state, out.type.pointee), builder.gep(out, [row]))
            cell = builder.gep(builder.gep(base, [builder.mul(row, step)]), [state])
            earlier.append(builder.zext(builder.load(cell), INT64))
        return earlier

    return emitting(states(path, table, rows, types.int64, states), emit)
