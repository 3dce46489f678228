"""BAM's records (SAM specification, 4.2)."""

from strandwise.arrays import Integers
from strandwise.hmm.kernels.jit import inlined, kernel

_FIXED = 36  # bytes before a record's name, its size among them
_ON_REFERENCE = 0b110001101  # by number, the CIGAR operations M, D, N, = and X


@inlined
def _short(content: Integers, at: int) -> int:
    return int(content[at]) | int(content[at + 1]) << 8


@inlined
def _signed(content: Integers, at: int) -> int:
    return ((_short(content, at) | _short(content, at + 2) << 16) ^ 2**31) - 2**31


@kernel
def scan_records(content: Integers, columns: Integers) -> tuple[int, int]:
    """Fill `columns`, as `Records`, from the whole records of `content`.

    It has room for them all. Returns their count, or -1 at one that cannot be, and their bytes.
    """
    count, at = 0, 0
    while at + _FIXED <= len(content):
        end, cigar = at + 4 + _signed(content, at), at + _FIXED + int(content[at + 12])
        operations, span = _short(content, at + 16), 0
        if cigar + 4 * operations > end:
            return -1, at
        if end > len(content):
            break
        for place in range(cigar, cigar + 4 * operations, 4):
            word = _signed(content, place) & (2**32 - 1)
            span += (word >> 4) * (_ON_REFERENCE >> (word & 15) & 1)
        columns[0, count], columns[1, count] = _signed(content, at + 4), _signed(content, at + 8)
        columns[2, count] = max(span, 1) if operations else 0
        columns[3, count] = _short(content, at + 18)
        columns[4, count], columns[5, count] = _signed(content, at + 28), _signed(content, at + 32)
        count, at = count + 1, end
    return count, at
