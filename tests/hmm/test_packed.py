"""Structs that Python makes, as kernels and routines read them."""

from typing import NamedTuple

import numpy as np
import pytest

from strandwise.arrays import Floats, Singles
from strandwise.hmm.kernels.compiler.structs import Packed, ThreeD
from strandwise.hmm.kernels.jit import call, kernel, routine
from strandwise.hmm.kernels.simd import Shape, filled, pointer, store, where


class Scaling(NamedTuple):
    factor: float
    negates: bool


class Scaled(NamedTuple):
    values: ThreeD[Singles]
    scaling: Scaling
    last: Packed
    out: Floats


def scale(scaling: Scaling, out: Floats) -> int:
    out[0] *= -scaling.factor if scaling.negates else scaling.factor
    return 0


@kernel
def scale_one_value(scaled, address):
    scaled.out[0] = scaled.values[1, 2, 1]
    scaled.out[1] = scaled.values.size
    call(address, scaled.scaling, scaled.out)
    call(address, scaled.last, scaled.out)


def packed(values):
    return Packed(Scaled(values, Scaling(0.5, False), Packed(Scaling(3, True)), np.zeros(2)))


def test_a_kernel_reads_shapes_and_nested_structs():
    scaled = packed(np.arange(24, dtype=np.float32).reshape(2, 3, 4))
    scale_one_value(scaled, routine(scale))
    assert scaled.record.out.tolist() == [21 * 0.5 * -3, 24]


@pytest.mark.parametrize(
    "values", [np.zeros((2, 3, 4)), np.zeros((2, 3), np.float32), np.zeros((2, 3, 4), np.float32).T]
)
def test_an_array_of_another_kind_is_refused(values):
    with pytest.raises(TypeError):
        packed(values)


EIGHT = Shape(8)


@kernel
def mark_lanes(lanes, out):
    store(pointer(out, 0), 0, where(lanes, filled(EIGHT, 1.0), 0.0))


def test_a_short_vector_takes_the_lowest_bits():
    mark_lanes(0xFF_00_FF_85, out := np.empty(8))
    assert out.tolist() == [1, 0, 1, 0, 0, 0, 0, 1]
