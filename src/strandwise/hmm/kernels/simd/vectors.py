"""The vector's type, and what the intrinsics share in emitting LLVM's code for it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core.codegen import get_host_cpu_features
from numba.extending import models, register_model

from strandwise.hmm.kernels.compiler.constants import Constant

Vector = Any
Pointer = Any
Bits = Any  # a set of 32 lanes, as an unsigned integer
Indices = Any  # a tuple of one integer a lane; indexing it in a loop is slow

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
REGISTER = 8 if "+avx512f" in _FEATURES else 4  # doubles; the wider come 32 to a core, not 16

INT32, INT64 = ir.IntType(32), ir.IntType(64)


@dataclass(frozen=True)
class Shape(Constant):
    """Both are powers of two."""

    lanes: int
    width: int = 1

    @property
    def size(self) -> int:
        return self.lanes * self.width

    @property
    def turned(self) -> "Shape":
        return Shape(self.width, self.lanes)

    @property
    def column(self) -> "Shape":
        return Shape(self.lanes)

    @property
    def row(self) -> "Shape":
        return Shape(1, self.width)


LANES = 32
COHORT = Shape(LANES)  # one number for each of 32 samples or haplotypes


class VectorType(types.Type):
    def __init__(self, shape: Shape, element: Any = types.float64) -> None:
        self.shape, self.size, self.element = shape, shape.size, element
        super().__init__(name=f"Vector{shape.lanes}x{shape.width}[{element}]")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.size))


def emitting(signature: Any, emit: Callable[..., Any]) -> Any:
    """An intrinsic's result, from a function of the builder and the arguments' values."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        result = emit(builder, *values)
        if isinstance(result, list):
            return context.make_tuple(builder, signature.return_type, result)
        return context.get_dummy_value() if signature.return_type == types.none else result

    return signature, generate


def shuffle(builder: Any, vector: Any, indices: Sequence[int], second: Any = None) -> Any:
    mask = ir.VectorType(INT32, len(indices))(list(indices))
    return builder.shuffle_vector(vector, vector if second is None else second, mask)


def widen(builder: Any, value: Any, size: int) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    empty = ir.VectorType(value.type, size)(ir.Undefined)
    return shuffle(builder, builder.insert_element(empty, value, INT32(0)), [0] * size)


def concatenate(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        both = range(2 * parts[0].type.count)
        parts = [shuffle(builder, a, both, b) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


def split(builder: Any, vector: Any, size: int) -> list[Any]:
    return [shuffle(builder, vector, range(i, i + size)) for i in range(0, vector.type.count, size)]


def added(builder: Any, left: Any, right: Any) -> Any:
    if isinstance(getattr(left.type, "element", None), ir.IntType):
        return builder.add(left, right)
    return builder.fadd(left, right, flags=["contract"])


def multiplied(builder: Any, left: Any, right: Any) -> Any:
    return builder.fmul(left, right, flags=["contract"])
