"""Guessing a tile's entry from the few positions beside it, where the chain soon forgets.

Forward-backward then visits each tile once, and not two or three times. A guess is checked
afterwards like any other entry, so a bad one costs time and changes no result.
"""

import numpy as np

from strandwise.arrays import Floats, Integers
from strandwise.hmm.kernels.settle import AGREEMENT, ROUNDING
from strandwise.hmm.kernels.window import Checkpoints

from .lattice import Lattice
from .settling import rows_of, unsettled
from .tiling import Tiles

_LENGTHS = 48, 64, 96, 160  # one is used if half of it is enough at all of a few places
_PLACES = 16
_MIN_TILES = 128


def _exits(
    lattice: Lattice, step: int, starts: Integers, stops: Integers, closing: Integers
) -> Floats:
    """Of some stretches, each from a guess or, if it is `closing` a sequence, from the end."""
    # Each is the middle of three tiles, whose others are never visited.
    bounds, breaks = np.zeros((len(starts), 3), np.int64), np.ones((len(starts), 3), bool)
    bounds[:, 1], bounds[:, 2], breaks[:, 1], breaks[:, 2] = starts, stops, False, closing
    tiles = Tiles(np.append(bounds, 0), np.append(breaks, True), _LENGTHS[-1], 0)
    sketch = Lattice(lattice.model, lattice.batch, 1, lattice.evidence, tiles=tiles)
    found, queue = (
        unsettled(step, tiles.count, lattice.model.n_states),
        np.arange(1, tiles.count, 3),
    )
    sketch.run(lambda routines: routines.sweep, found, slice(0, tiles.count), queue, settling=False)
    return rows_of(found, found.exits)[1::3]


def burn_in_length(lattice: Lattice) -> int:
    """0 if the chain forgets too slowly, or there is too little to gain."""
    tiles = lattice.tiles
    seams = tiles.bounds[~tiles.breaks]
    if len(seams) < _MIN_TILES:
        return 0
    shortest = np.diff(tiles.bounds)[~tiles.breaks[1:]].min()
    if not (lengths := [length for length in _LENGTHS if 4 * length <= shortest]):
        return 0
    tried = [*(length // 2 for length in lengths), lengths[-1]]
    stops = np.tile(seams[:: len(seams) // _PLACES][:_PLACES], len(tried))
    starts = stops - np.repeat(tried, _PLACES)
    *halves, longest = _exits(lattice, 1, starts, stops, 0 * stops).reshape(len(tried), -1)
    for exits, length in zip(halves, lengths, strict=True):
        if np.allclose(exits, longest, ROUNDING, AGREEMENT):
            return length
    return 0


def burn_in(lattice: Lattice, checkpoints: Checkpoints, block: slice, length: int) -> None:
    """Set the entries of a block's tiles."""
    bounds, breaks, back = lattice.tiles.bounds, lattice.tiles.breaks, int(checkpoints.step < 0)
    tiles = block.start + np.flatnonzero(~breaks[back:][block])
    if not len(tiles):
        return
    seams = bounds[tiles + back]
    if back:
        stops = np.minimum(seams + length, bounds[tiles + 2])
        exits = _exits(lattice, -1, seams, stops, (stops == bounds[tiles + 2]) & breaks[tiles + 2])
    else:
        exits = _exits(lattice, 1, seams - length, seams, 0 * seams)
    rows_of(checkpoints, checkpoints.entries)[tiles] = exits
