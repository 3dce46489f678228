"""A protein's labels as the engine's partial labels."""

import numpy as np

from strandwise.arrays import Integers
from strandwise.data import proteins

from .architecture import INSIDE, INWARD, OUTSIDE, OUTWARD, SIGNAL
from .segments import helices

_FREE = -1
_ROOM, _LONGEST_FIXED = 17, 24  # so that a helix of any labelled length fits the model's
_CODES = np.full(256, _FREE, np.int8)
_CODES[[ord(proteins.INSIDE), ord(proteins.OUTSIDE), ord(proteins.SIGNAL)]] = (
    INSIDE,
    OUTSIDE,
    SIGNAL,
)
_DIRECTIONS = {proteins.INSIDE: OUTWARD, proteins.OUTSIDE: INWARD, None: _FREE}


def marks(labels: str, slack: int, cleavage_slack: int = 0) -> Integers:
    """Unresolved residues are free, and so are those within `slack` of a helix's border."""
    found = _CODES[np.frombuffer(labels.encode(), np.uint8)]
    cut, own = labels.rfind(proteins.SIGNAL) + 1, helices(labels)
    if cut:
        found[max(cut - cleavage_slack, 1) : cut + cleavage_slack] = _FREE
    for start, end, _ in own:
        reach = slack + max(0, (_ROOM - (end - start) + 1) // 2)
        found[max(start - reach, cut) : end + reach] = _FREE
    for start, end, origin in own:
        inset = min(max(slack, (end - start - _LONGEST_FIXED) // 2), (end - start - 1) // 2)
        found[start + inset : end - inset] = _DIRECTIONS[origin]
    return found
