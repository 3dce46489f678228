"""NamedTuples as C structs, which a routine takes by one pointer.

Numba passes a tuple member by member, and an array as seven values or more, so most of its time
in compiling can go to the arguments. In a struct every field is 8 bytes, an array is the pointer to
its data, and a nested struct is its fields in place. An array that is annotated with its number of
axes also keeps its shape, and is read as an array. Nothing in a struct changes.
"""

import functools
import struct
from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeVar, get_args, get_origin

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    models,
    register_model,
    unbox,
)
from numpy.typing import NDArray

from strandwise.arrays import Floats

Int64s = NDArray[np.int64]
Bytes = NDArray[np.uint8]
Doubles = Annotated[Any, Floats]  # a pointer, where a kernel is the caller

_Array = TypeVar("_Array")
OneD = Annotated[_Array, 1]
TwoD = Annotated[_Array, 2]
ThreeD = Annotated[_Array, 3]
FourD = Annotated[_Array, 4]

_WORD = ir.IntType(64)


class StructType(types.Type):
    def __init__(self, record: type) -> None:
        self.record = record
        super().__init__(name=record.__name__)


@register_model(StructType)
class _StructModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: StructType) -> None:
        super().__init__(manager, kind, _WORD.as_pointer())


def _axes(annotation: Any) -> int:
    """Of an array that keeps its shape; otherwise 0."""
    (note,) = getattr(annotation, "__metadata__", [0])
    return note if isinstance(note, int) else 0


@functools.cache
def compiled_type(annotation: Any) -> Any:
    """The Numba type of a field, or of a routine's argument."""
    if annotation in (int, bool, float, Packed):
        return types.float64 if annotation is float else types.int64
    if hasattr(annotation, "_fields"):
        return StructType(annotation)
    if axes := _axes(annotation):
        return types.Array(compiled_type(get_args(annotation)[0]).dtype, axes, "C")
    if get_origin(annotation) is Annotated:
        return types.CPointer(types.float64)
    *_, element = get_args(annotation)
    return types.CPointer(from_dtype((get_args(element) or [element])[0]))


@functools.cache
def _leaves(record: Any) -> list[Any]:
    """The annotations of the fields, with those of nested structs in place."""
    if not hasattr(record, "_fields"):
        return [get_args(record)[0], *[int] * _axes(record)] if _axes(record) else [record]
    return [leaf for field in record.__annotations__.values() for leaf in _leaves(field)]


@infer_getattr
class _Fields(AttributeTemplate):
    key = StructType

    def generic_resolve(self, kind: StructType, name: str) -> Any:
        return compiled_type(kind.record.__annotations__[name])


@lower_getattr_generic(StructType)
def _field(context: Any, builder: Any, kind: StructType, base: Any, name: str) -> Any:
    annotations = kind.record.__annotations__
    earlier = list(annotations.values())[: list(annotations).index(name)]
    address = builder.gep(base, [_WORD(sum(len(_leaves(field)) for field in earlier))])
    if isinstance(field := compiled_type(annotations[name]), StructType):
        return address
    if not isinstance(field, types.Array):
        return _read(context, builder, address, 0, field)
    array, size = context.make_array(field)(context, builder), _WORD(field.dtype.bitwidth // 8)
    data = _read(context, builder, address, 0, types.CPointer(field.dtype))
    shape = [_read(context, builder, address, 1 + axis, types.int64) for axis in range(field.ndim)]
    strides = [functools.reduce(builder.mul, shape[1 + axis :], size) for axis in range(field.ndim)]
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None
    )
    return array._getvalue()


def _read(context: Any, builder: Any, base: Any, place: int, kind: Any) -> Any:
    address = builder.gep(base, [_WORD(place)])
    value = builder.load(builder.bitcast(address, context.get_value_type(kind).as_pointer()))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def _word(context: Any, builder: Any, value: Any, given: Any, annotation: Any, memory: Any) -> Any:
    wanted = compiled_type(annotation)
    if not isinstance(wanted, types.CPointer):
        return builder.bitcast(context.cast(builder, value, given, wanted), _WORD)
    if isinstance(given, types.Integer):
        return builder.add(memory, value)
    assert given.dtype == wanted.dtype, f"{given} is no {wanted}"
    if isinstance(given, types.Array):
        assert given.layout == "C", f"{given} is not contiguous"
        value = context.make_array(given)(context, builder, value).data
    return builder.ptrtoint(value, _WORD)


def _fill(context: Any, builder: Any, signature: Any, values: Any, base: Any, memory: Any) -> Any:
    record, fields = signature.args[:2]
    members = cgutils.unpack_tuple(builder, values[1])
    for place, row in enumerate(zip(members, fields, _leaves(record.instance_class), strict=True)):
        builder.store(_word(context, builder, *row, memory), builder.gep(base, [_WORD(place)]))
    return base


def _new_struct(typing: Any, record: Any, fields: Any) -> Any:
    """A struct on the stack, from a flat tuple. Only a routine may read it."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        base = cgutils.alloca_once(builder, _WORD, size=len(fields))
        return _fill(context, builder, signature, values, base, None)

    return StructType(record.instance_class)(record, fields), generate


def _write_struct(typing: Any, record: Any, fields: Any, place: Any, memory: Any) -> Any:
    """The same at a pointer. An array may be given as bytes past `memory`'s first cache line."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.ptrtoint(values[3], _WORD)
        aligned = builder.and_(builder.add(address, _WORD(63)), _WORD(-64))
        base = builder.bitcast(values[2], _WORD.as_pointer())
        return _fill(context, builder, signature, values, base, aligned)

    return StructType(record.instance_class)(record, fields, place, memory), generate


def _struct_at(typing: Any, record: Any, place: Any) -> Any:
    """One that an earlier kernel wrote."""
    signature = StructType(record.instance_class)(record, place)
    return signature, lambda _, builder, __, values: builder.bitcast(values[1], _WORD.as_pointer())


new_struct: Any = intrinsic(_new_struct)
write_struct: Any = intrinsic(_write_struct)
struct_at: Any = intrinsic(_struct_at)


def words_of(record: type) -> int:
    return len(_leaves(record))


def _array_words(dtype: Any, axes: int, array: Any) -> list[int]:
    if array.dtype != dtype or axes not in (0, array.ndim) or not array.flags.c_contiguous:
        raise TypeError(f"a struct needs contiguous {dtype}, not {array.dtype} {array.shape}")
    return [array.ctypes.data, *array.shape[:axes]]


@functools.cache
def _packer(annotation: Any) -> Callable[[Any], Sequence[int]]:
    """What turns a value into words."""
    wanted = compiled_type(annotation)
    if isinstance(wanted, StructType):
        packers = list(map(_packer, annotation.__annotations__.values()))
        return lambda record: [
            word for pack, value in zip(packers, record, strict=True) for word in pack(value)
        ]
    if wanted == types.float64:
        return lambda value: struct.unpack("q", struct.pack("d", value))
    if wanted == types.int64:
        return lambda value: [value.address if annotation is Packed else value]
    dtype = np.dtype(wanted.dtype.name)
    return functools.partial(_array_words, dtype, _axes(annotation))


class Packed:
    """A struct that Python makes once and passes to kernels. It keeps its arrays alive.

    As a field, it is the address of a struct of any kind, which only a routine can read.
    """

    def __init__(self, record: Any) -> None:
        kind: Any = type(record)
        self.record, self._numba_type_ = record, compiled_type(kind)
        self._words = np.array(_packer(kind)(record), np.int64)
        self.address = self._words.ctypes.data


@unbox(StructType)
def _unbox(kind: StructType, packed: Any, state: Any) -> Any:
    number = state.pyapi.object_getattr_string(packed, "address")
    address = state.pyapi.long_as_voidptr(number)
    state.pyapi.decref(number)
    return NativeValue(state.builder.bitcast(address, _WORD.as_pointer()))
