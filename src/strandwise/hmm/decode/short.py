"""One short sequence, in a few microseconds: its passes are recorded once for each model."""

from typing import Any

import numpy as np

from strandwise.arrays import Floats
from strandwise.hmm.arithmetic import Arithmetic
from strandwise.hmm.kernels.replay import replay
from strandwise.hmm.parameters import ModelParameters

from . import tiling
from .arguments import observed, require_threads
from .batch import SequenceBatch
from .best_path import ViterbiLattice
from .lattice import Lattice
from .preparation.evidence import is_reusable
from .smoothing import SmoothingLattice
from .tiling import lone_length

_MAX_STATES = 128  # beyond this, preparing is little of the work
_MAX_TILES, _MAX_CELLS = 64, 2**17
_SIZED = frozenset([np.ndarray, str, bytes, list])
_ARITHMETICS = {
    "likelihood": (Arithmetic.SCALED, Arithmetic.LOG_SUM),
    "viterbi": (Arithmetic.MAX_PLUS,),
    "posterior": (Arithmetic.SCALED, Arithmetic.LOG_SUM),
}


class _Recording:
    """`values` has room for the longest such sequence, and `result` for its path or posteriors."""

    def __init__(
        self, model: ModelParameters, task: str, arithmetic: Arithmetic, room: int, like: Any
    ) -> None:
        self.values = np.empty((room, *like.shape[1:]), like.dtype)
        batch = SequenceBatch(np.zeros(1, np.int64), np.array([0, room]), self.values, None, None)
        self.result: Any = None
        self._passes: list[Any] = []
        lattice: Lattice
        if task == "viterbi":
            self.result = (lattice := ViterbiLattice(model, batch, 1, None, self._passes)).states
        elif task == "posterior":
            lattice = SmoothingLattice(model, batch, 1, None, arithmetic, self._passes)
            self.result = lattice.all_posteriors()
        else:
            lattice = Lattice(model, batch, 1, None, arithmetic, self._passes)
            lattice.sweep(lattice.forward, lone=True)
        self.arguments: tuple[int, int, Floats, int, int] = (
            *lattice.recorded(),
            lattice.tiles.longest,
        )


def _rooms(model: ModelParameters) -> tuple[int, int]:
    """For a sequence of one tile, and of several."""
    fixed = model.transitions.structure != "redraw" and not model.durations
    if not (fixed and model.n_states <= _MAX_STATES and is_reusable(model.emissions)):
        return 0, 0
    lone = lone_length(model.n_states)
    return lone, max(
        lone,
        min(_MAX_TILES * tiling.TILE, _MAX_CELLS // max(model.n_states, model.emissions.n_columns)),
    )


def decoded(model: ModelParameters, task: str, x: Any, threads: int | None) -> Any:
    """The total, and the path or posteriors. None if `x` is not short, or is impossible."""
    prepared = model.prepared
    if (rooms := prepared.get("rooms")) is None:
        rooms = prepared["rooms"] = _rooms(model)
    if type(x) not in _SIZED or (type(x) is np.ndarray and x.ndim == 0) or len(x) > rooms[1]:
        return None
    if threads is not None:
        require_threads(threads)
    if not (length := len(values := observed(model, x, "x", 1))):
        return None
    room = rooms[length > rooms[0]]
    for arithmetic in _ARITHMETICS[task]:
        key = task, arithmetic, room, values.dtype
        # A caller on another thread finds none, and records its own.
        recording = prepared.pop(key, None) or _Recording(model, task, arithmetic, room, values)
        recording.values[:length] = values
        again, settle, memory, n_passes, tile_length = recording.arguments
        total = replay(again, settle, memory, n_passes, tile_length, length)
        result = None if task == "likelihood" else recording.result[:length].copy()
        prepared[key] = recording
        if total == total:
            return (total, result) if total > -np.inf else None
    return None
