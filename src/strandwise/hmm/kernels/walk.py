"""Drawing state paths and symbols from a model. Each draw inverts a cumulative distribution."""

from strandwise.arrays import Floats, Integers

from .jit import inlined, kernel
from .simd import Pointer, pointer


@inlined
def _invert(probabilities: Pointer, size: int, uniform: float) -> int:
    chosen = 0
    for index in range(size):
        if probabilities[index] > 0.0:
            chosen = index
            uniform -= probabilities[index]
            if uniform < 0.0:
                break
    return chosen


@kernel
def walk_chain(
    offsets: Integers,
    targets: Integers,
    probabilities: Floats,
    state: int,
    uniforms: Floats,
    path: Integers,
) -> int:
    """Fill `path` with the states after `state`; a target of -1 ends it. Returns its length."""
    for position in range(len(path)):
        first = offsets[state]
        size = offsets[state + 1] - first
        state = targets[first + _invert(pointer(probabilities, first), size, uniforms[position])]
        if state < 0:
            return position
        path[position] = state
    return len(path)


@kernel
def draw_symbols(
    probabilities: Floats,
    order: int,
    path: Integers,
    first: int,
    uniforms: Floats,
    symbols: Integers,
) -> None:
    """A symbol for each uniform, from position `first`. A sequence's first `order` are uniform.

    `probabilities` is (state, context, symbol).
    """
    _, n_contexts, n_symbols = probabilities.shape
    context = 0
    for position in range(max(first - order, 0), first + len(uniforms)):
        if position >= max(first, order):
            row = pointer(probabilities, (path[position] * n_contexts + context) * n_symbols)
            symbols[position] = _invert(row, n_symbols, uniforms[position - first])
        elif position >= first:
            symbols[position] = int(uniforms[position - first] * n_symbols)
        context = (context * n_symbols + symbols[position]) % n_contexts
