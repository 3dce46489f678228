"""Forward and backward over steps that are each a matrix and then a power of a diagonal one.

Rows are padded with zeros to a multiple of WIDTH. Step i has the kind `kinds[i]`, which picks its
matrix and the logarithms of its diagonal, and it keeps its rows at `slots[i]`.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from strandwise.arrays import Floats
from strandwise.hmm.kernels.jit import inlined, kernel
from strandwise.hmm.kernels.simd import Pointer, Shape, exponential, filled, load, pointer, store

WIDTH = 16
_SHAPE = Shape(1, WIDTH)
_MIN_PRODUCT = 1e-150


class StepChunk(NamedTuple):
    kinds: NDArray[np.uint8]
    powers: NDArray[np.uint32]
    slots: NDArray[np.uint16]


class StepKinds(NamedTuple):
    n_states: int
    matrices: Floats  # (kinds, padded, padded)
    transposes: Floats
    logs: Floats  # (kinds, padded); the first of each row is 0, and the others at most 0


@inlined
def _product(row: Pointer, matrix: Pointer, size: int, vectors: int, out: Pointer) -> None:
    for at in range(vectors):
        one = two = three = four = filled(_SHAPE, 0.0)  # so that no sum waits for another
        for state in range(0, size, 4):
            rows = pointer(matrix, (state * vectors + at) * WIDTH)
            one += load(_SHAPE, rows, 0) * row[state]
            two += load(_SHAPE, rows, vectors) * row[state + 1]
            three += load(_SHAPE, rows, 2 * vectors) * row[state + 2]
            four += load(_SHAPE, rows, 3 * vectors) * row[state + 3]
        store(out, at, (one + two) + (three + four))


@inlined
def _decay(
    row: Pointer, logs: Pointer, power: float, scale: float, vectors: int, out: Pointer
) -> None:
    for at in range(vectors):
        store(out, at, load(_SHAPE, row, at) * exponential(load(_SHAPE, logs, at) * power) * scale)


@kernel
def forward(
    chunk: StepChunk, kinds: StepKinds, state: Floats, before: Floats, scales: Floats
) -> float:
    """Carries `state` on, scaled so that its first weight is 1, and returns the log of the scale.

    `before` gets the state that each step starts from.
    """
    padded, vectors, weights = len(state), len(state) // WIDTH, pointer(state, 0)
    product, logarithm = 1.0, 0.0
    for step in range(len(chunk.kinds)):
        kind, kept = int(chunk.kinds[step]), pointer(before, chunk.slots[step] * padded)
        for at in range(vectors):
            store(kept, at, load(_SHAPE, weights, at))
        _product(
            kept, pointer(kinds.matrices, kind * padded * padded), kinds.n_states, vectors, weights
        )
        product *= state[0]
        scales[step] = scale = 1.0 / state[0]
        logs = pointer(kinds.logs, kind * padded)
        _decay(weights, logs, float(chunk.powers[step]), scale, vectors, weights)
        if not _MIN_PRODUCT < product < 1.0 / _MIN_PRODUCT:
            product, logarithm = 1.0, logarithm + math.log(product)
    return logarithm + math.log(product)


@kernel
def backward(
    chunk: StepChunk,
    kinds: StepKinds,
    state: Floats,
    before: Floats,
    scales: Floats,
    beta: Floats,
    after: Floats,
    diagonals: Floats,
) -> None:
    """Carries the backward weights `beta`. `state`, `before` and `scales` are from `forward`.

    `after` gets the backward weights just after each step's matrix. `diagonals` adds up, for each
    kind, the gradient of the log-likelihood in the logarithms of its diagonal.
    """
    padded, vectors = len(beta), len(beta) // WIDTH
    weights, ending = pointer(beta, 0), pointer(state, 0)
    for step in range(len(chunk.kinds) - 1, -1, -1):
        kind, power, slot = (
            int(chunk.kinds[step]),
            float(chunk.powers[step]),
            chunk.slots[step] * padded,
        )
        sums, kept = pointer(diagonals, kind * padded), pointer(after, slot)
        for at in range(vectors):
            posteriors = load(_SHAPE, ending, at) * load(_SHAPE, weights, at)
            store(sums, at, load(_SHAPE, sums, at) + posteriors * power)
        _decay(weights, pointer(kinds.logs, kind * padded), power, scales[step], vectors, kept)
        _product(
            kept,
            pointer(kinds.transposes, kind * padded * padded),
            kinds.n_states,
            vectors,
            weights,
        )
        ending = pointer(before, slot)
