"""Passes over the edges of a directed acyclic graph, which are in order of their left nodes."""

from strandwise.arrays import Floats, Integers

from ..jit import kernel
from .candidates import log_add


@kernel
def sweep_edges(
    sources: Integers,
    targets: Integers,
    scores: Floats,
    backward: bool,
    best: bool,
    weights: Floats,
    previous: Integers,
) -> None:
    """`weights` gets the log-weight of all paths to each node, or of the best and its last edge."""
    for step in range(len(scores)):
        edge = len(scores) - 1 - step if backward else step
        weight, target = weights[sources[edge]] + scores[edge], targets[edge]
        if not best:
            weights[target] = log_add(weights[target], weight)
        elif weight > weights[target]:
            weights[target], previous[target] = weight, edge


@kernel
def carry_sums(
    sources: Integers,
    targets: Integers,
    probabilities: Floats,
    values: Floats,
    backward: bool,
    sums: Floats,
) -> None:
    """`probabilities` are of each edge, given its target."""
    for step in range(len(values)):
        edge = len(values) - 1 - step if backward else step
        for column in range(values.shape[1]):
            carried = sums[sources[edge], column] + values[edge, column]
            sums[targets[edge], column] += probabilities[edge] * carried
