"""Paths: the best one, or one drawn from the posterior, walked back through the forward weights.

No predecessor is stored. A tile's weights are computed again from its checkpoint, and each
predecessor is found only for the one state that the path is in.
"""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from strandwise.arrays import Floats

from .jit import compiled_methods, inlined
from .layout import cell, lane_count
from .semirings import FLOOR
from .structures import Gaps
from .sweep import Checkpoints
from .tiles import Lanes, Window, entering, fill, join
from .vectors import indices_at, pointer, put


@inlined
def _weigh_last(
    window: Window, checkpoints: Checkpoints, lanes: Lanes, leader: int, stop: int
) -> bool:
    """Mend the weights of lanes whose tiles end at `stop`, if no known state follows.

    False if an underflow may matter: no watched transition follows a tile's last position.
    """
    semiring, structure = window.semiring, window.forward
    bundle = pointer(lanes.history, (stop - 1) * len(lanes.current))
    sound = True
    for lane in range(lane_count(structure)):
        tile = entering(lanes, lane, leader, stop)
        if tile < 0:
            continue
        closes, top = window.breaks[tile + 1], semiring.zero
        for state in range(structure.row_length()):
            at = cell(structure, lane, state)
            if closes or checkpoints.entries[tile, 0] == 0.0:
                ending = window.end[state] if closes else semiring.one
                lanes.current[at] = semiring.product(bundle[at], ending)
            top = max(top, lanes.current[at])
        sound &= top >= FLOOR or not semiring.underflows()
    return sound


@compiled_methods
class Trace(NamedTuple):
    """The job of walking back through tiles.

    What a tile hands to the one before it is its first state, as -1 - state, so that it reads
    like a logarithm and the guess of zero stands for no state yet.
    """

    forward_entries: Floats
    uniforms: Floats  # one a position when drawing; unread for the best path
    path: NDArray[Any]

    def compute(self, window: Window, checkpoints: Checkpoints, lanes: Lanes, leader: int) -> bool:
        semiring, structure = window.semiring, window.forward
        if not fill(window, structure, lanes, leader, self.forward_entries, 1, True):
            return False
        states, weights = pointer(lanes.states, 0), pointer(lanes.current, 0)
        stop = lanes.lengths[leader]
        while stop > 0:
            following = join(window, lanes, stop)
            origins = indices_at(structure.shape, pointer(lanes.origins, 0))
            for lane in range(lane_count(structure)):
                tile = entering(lanes, lane, leader, stop)
                if tile >= 0:
                    states[lane] = max(0, -1 - int(checkpoints.entries[tile, 0]))
            for time in range(stop - 1, following - 1, -1):
                bundle = pointer(lanes.history, time * len(lanes.current))
                structure.weigh(semiring, bundle, states, Gaps(origins, time + 1), weights)
                if time == stop - 1 and not _weigh_last(window, checkpoints, lanes, leader, stop):
                    return False
                semiring.pick(structure, weights, pointer(self.uniforms, time), origins, states)
                put(pointer(self.path, time), origins, 1, states, 1)
            stop = following
        for lane in range(lane_count(structure)):
            checkpoints.exits[lanes.tiles[lane], 0] = -1.0 - states[lane]
        return True
