"""The vector vocabulary against NumPy and SciPy."""

import numpy as np
import pytest
from scipy.special import gammaln

from strandwise.hmm.kernels import simd
from strandwise.hmm.kernels.jit import kernel
from strandwise.hmm.kernels.simd import Shape, load, pointer, store

SHAPE = Shape(8)


def applied(function, values):
    @kernel
    def apply(source, target):
        for index in range(len(source) // 8):
            store(pointer(target, 0), index, function(load(SHAPE, pointer(source, 0), index)))

    values = np.resize(values, -(-len(values) // 8) * 8)
    apply(values, out := np.empty_like(values))
    return values, out


def units_of_last_place(found, expected):
    return np.max(np.abs(found - expected) / np.spacing(np.abs(expected.astype(float))))


def test_exponential():
    rng = np.random.default_rng(0)
    x, found = applied(simd.exponential, np.r_[rng.uniform(-690, 700, 9999), rng.normal(size=9999)])
    assert units_of_last_place(found, np.exp(x.astype(np.longdouble))) <= 3
    assert applied(simd.exponential, [0, -691, -1e300, -np.inf])[1][:4].tolist() == [1, 0, 0, 0]


def test_logarithm():
    rng = np.random.default_rng(1)
    sizes = np.r_[rng.uniform(-708, 709, 9999), rng.normal(size=9999), rng.normal(0, 1e-9, 99)]
    x, found = applied(simd.logarithm, np.exp(sizes))
    assert units_of_last_place(found, np.log(x.astype(np.longdouble))) <= 3
    assert applied(simd.logarithm, [1, 0, 1e-310])[1][:3].tolist() == [0, -np.inf, -np.inf]


def test_log_gamma():
    x, found = applied(simd.log_gamma, np.r_[1:300, np.geomspace(1, 2**53, 999)])
    np.testing.assert_allclose(found, gammaln(x), rtol=1e-15, atol=2e-14)


@pytest.mark.parametrize(("lanes", "width"), [(1, 8), (2, 8), (8, 2), (8, 4), (8, 8), (16, 4)])
def test_transposed(lanes, width):
    shape, values = Shape(lanes, width), np.arange(lanes * width, dtype=float)
    turn = kernel(lambda x: store(pointer(x, 0), 0, simd.transposed(load(shape, pointer(x, 0), 0))))
    turn(turned := values.copy())
    assert turned.tolist() == values.reshape(lanes, width).T.ravel().tolist()
