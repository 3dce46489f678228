"""Taking a pileup apart into its fragments."""

from strandwise.arrays import Floats, Integers, Singles
from strandwise.hmm.kernels.jit import inlined, kernel

QUEUE = 2**12  # more than the bases of the longest fragment


@inlined
def _spread(counts: Singles, middle: float, width: float, mass: float) -> None:
    """Evenly over a width of at most one bin. Places are in bins."""
    low = min(max(middle - width / 2, 0.0), len(counts) - 2.0)
    slot = int(low)
    share = min((slot + 1 - low) / width, 1.0)
    counts[slot] += mass * share
    counts[slot + 1] += mass * (1 - share)


@kernel
def count_fragments(
    starts: Integers,
    ends: Integers,
    depths: Floats,
    longest: int,
    footprint: float,
    window: int,
    offset: float,
    bin_size: int,
    opened: Integers,
    masses: Floats,
    counts: Singles,
) -> None:
    """Add each fragment to the bin of its middle, or half each to those `offset` to either side.

    A step up opens fragments, and a step down closes the oldest. One that reaches `longest` closes
    too, and if the depth stays, another opens there. With a `footprint` other than 0, a fragment
    weighs its length over that.

    The runs do not overlap, their depths are positive whole numbers, and
    `opened` and `masses` are room for a queue of `QUEUE` entries.
    """
    head, tail, depth, width = 0, 0, 0.0, window / bin_size
    run, place = 0, starts[0]
    while run < len(starts) or head < tail:
        target = depths[run] if run < len(starts) and starts[run] <= place < ends[run] else 0.0
        while head < tail:
            slot = head % QUEUE
            length, mass = place - opened[slot], masses[slot]
            if length < longest and target > 0:
                mass = min(mass, depth - target)
                if mass <= 0:
                    break
            depth, masses[slot] = depth - mass, masses[slot] - mass
            head += masses[slot] == 0
            middle, weight = place - length / 2, mass * length / footprint if footprint else mass
            if offset:
                _spread(counts, (middle - offset) / bin_size, width, weight / 2)
                _spread(counts, (middle + offset) / bin_size, width, weight / 2)
            else:
                _spread(counts, middle / bin_size, width, weight)
        if target == 0:
            depth, place = 0.0, starts[min(run, len(starts) - 1)]
            continue
        if target > depth:
            opened[tail % QUEUE], masses[tail % QUEUE] = place, target - depth
            tail += 1
        depth, place = target, min(ends[run], opened[head % QUEUE] + longest)
        run += place == ends[run]


@inlined
def _middles_before(response: Floats, footprint: float, distance: int) -> float:
    reach = len(response) // 2
    beyond = max(distance - reach, 0)
    return float(response[max(distance - beyond + reach, 0)] + beyond / footprint)


@kernel
def filter_depths(
    starts: Integers,
    ends: Integers,
    depths: Floats,
    response: Floats,
    footprint: float,
    bin_size: int,
    counts: Singles,
) -> None:
    """Add each run's linear estimate of the fragments in each bin.

    `response` holds the middles before each base around a step up by one. Past its end there is
    one in each `footprint`.
    """
    reach = len(response) // 2
    for run in range(len(starts)):
        start, end, before = starts[run], ends[run], 0.0
        last = min((end + reach) // bin_size, len(counts) - 1)
        for slot in range(max((start - reach) // bin_size, 0), last + 1):
            edge = (slot + 1) * bin_size
            total = _middles_before(response, footprint, edge - start)
            total -= _middles_before(response, footprint, edge - end)
            counts[slot] += depths[run] * (total - before)
            before = total
