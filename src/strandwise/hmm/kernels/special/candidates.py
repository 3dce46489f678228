"""The semi-Markov recursion over candidate segments, in log space. See `special/candidates.py`."""

import math
from typing import NamedTuple

from strandwise.arrays import Booleans, Floats, Integers
from strandwise.hmm.kernels.jit import inlined, kernel

_NEGLIGIBLE = -40.0  # adds less than a double's last bit


class SortedCandidates(NamedTuple):
    """Candidates by sequence and start. Each sequence's first and last are its two edges."""

    offsets: Integers  # of the sequences
    starts: Integers
    ends: Integers
    entries: Integers
    by_exit: Integers  # indices, by exit class, then sequence, then end
    exit_offsets: Integers


class LinkTables(NamedTuple):
    """In order of the class that they lead to."""

    offsets: Integers  # of those classes
    sources: Integers
    shortest: Integers
    table_offsets: Integers
    tables: Floats
    log_tails: Floats


@inlined
def log_add(first: float, second: float) -> float:
    high, low = max(first, second), min(first, second)
    return high + math.log(1.0 + math.exp(low - high)) if low - high > _NEGLIGIBLE else high


@inlined
def _gathered(top: float, factor: float, weight: float) -> tuple[float, float]:
    """A sum as `factor` times the exponential of its `top` term, which needs no logarithm yet."""
    if weight > top:
        return weight, factor * math.exp(top - weight) + 1.0 if top - weight > _NEGLIGIBLE else 1.0
    return top, factor + math.exp(weight - top) if weight - top > _NEGLIGIBLE else factor


@kernel
def sweep(
    order: SortedCandidates,
    links: LinkTables,
    scores: Floats,
    best: bool,
    cursors: Integers,
    tails: Floats,
    leaders: Integers,
    arriving: Floats,
    previous: Integers,
) -> None:
    """`arriving` gets the weight of all chains, or the best, up to each candidate's start.

    Candidates far enough back to be in a link's geometric tail pass its cursor once, into `tails`.
    """
    starts, ends = order.starts, order.ends
    for link in range(len(cursors)):
        cursors[link] = order.exit_offsets[links.sources[link]]
    for sequence in range(len(order.offsets) - 1):
        first, stop = order.offsets[sequence], order.offsets[sequence + 1]
        for link in range(len(cursors)):
            tails[link], leaders[link] = -math.inf, -1
        arriving[first], previous[first] = 0.0, -1
        for here in range(first + 1, stop):
            total, factor, leader, start = -math.inf, 1.0, -1, starts[here]
            entry = order.entries[here]
            for link in range(links.offsets[entry], links.offsets[entry + 1]):
                table, last = links.table_offsets[link], links.table_offsets[link + 1] - 1
                shortest, log_tail = links.shortest[link], links.log_tails[link]
                longest = shortest + last - table
                for place in range(cursors[link], order.exit_offsets[links.sources[link] + 1]):
                    before = order.by_exit[place]
                    if before < first:
                        cursors[link] = place + 1
                        continue
                    gap = start - ends[before]
                    if before >= stop or gap < shortest:
                        break
                    if gap < 0 and (starts[before] >= start or ends[before] >= ends[here]):
                        continue  # one lies within the other
                    weight = arriving[before] + scores[before]
                    if gap <= longest:
                        weight += links.tables[table + gap - shortest]
                        if not best:
                            total, factor = _gathered(total, factor, weight)
                        elif weight > total:
                            total, leader = weight, before
                        continue
                    cursors[link] = place + 1
                    if log_tail > -math.inf:
                        weight -= log_tail * ends[before]
                        if not best:
                            tails[link] = log_add(tails[link], weight)
                        elif weight > tails[link]:
                            tails[link], leaders[link] = weight, before
                if tails[link] > -math.inf:
                    weight = tails[link] + log_tail * (start - longest) + links.tables[last]
                    if not best:
                        total, factor = _gathered(total, factor, weight)
                    elif weight > total:
                        total, leader = weight, leaders[link]
            arriving[here], previous[here] = total + math.log(factor), leader


@kernel
def trace(offsets: Integers, previous: Integers, chosen: Booleans) -> None:
    for sequence in range(1, len(offsets)):
        here = offsets[sequence] - 1
        while here >= 0:
            chosen[here] = True
            here = previous[here]
