"""What extrinsic evidence adds to the scores of sites, exons and introns, in natural logarithms.

An RNA intron may lie in an untranslated region, so a bonus alone would turn such regions into
coding exons. Much of the weight is therefore against what the evidence contradicts.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Booleans, Floats, Integers
from strandwise.data.evidence import HintColumns, HintKind

from ..chains import joined, rows_of
from ..strands import GenomeLayout, Strand

# Each is the most that a well supported hint gives.
_SPLICE_SITE, _CODON, _MAX_SITE = 1.2, 2.0, 6.0
_INTRON, _UNUSUAL_LENGTH = 2.0, 0.5  # and this part of what its length costs beyond the usual 5
_EXON_END, _WHOLE_EXON = 2.0, 5.0  # of a coding exon
# For each base of an exon.
_CODING, _TRANSCRIBED, _UNCOVERED, _SPLICED_OUT, _NONEXON = 0.02, 0.001, -0.01, -0.02, -0.03
# For an intron that was not seen, times the logarithm of the reads that should have shown it.
_UNSEEN, _READ_THROUGH = -1.5, -1.0
_PROTEIN = 3.0  # reads that a protein alignment counts as
_NEAR_INTRON, _NEAR_EXON = 500, 100  # bases within which expression is taken to be alike
# Each signal's hint, and whether the site is at the hint's end.
_SITES = {
    "start": (HintKind.START, False),
    "stop": (HintKind.STOP, True),
    "donor": (HintKind.DONOR, False),
    "acceptor": (HintKind.ACCEPTOR, True),
}
INTRON_KINDS = HintKind.INTRON, HintKind.CODING_INTRON
_NONE = np.zeros(0, np.int64)
NO_HINTS = HintColumns(_NONE, _NONE, _NONE, _NONE, np.zeros(0))


def within(hints: HintColumns, start: int, end: int) -> HintColumns:
    """Those that lie wholly in a stretch, in its coordinates. They are in order of start."""
    if not len(hints.starts):
        return hints
    near = rows_of(hints, slice(*np.searchsorted(hints.starts, [start, end])))
    near = rows_of(near, near.ends <= end)
    return near._replace(starts=near.starts - start, ends=near.ends - start)


def placed(layout: GenomeLayout, parts: Sequence[HintColumns]) -> HintColumns:
    """From each sequence's, in the layout's coordinates."""
    pairs = zip(parts, layout.origins, strict=True)
    moved = [
        one._replace(starts=one.starts + at, ends=one.ends + at)
        for one, at in pairs
        if len(one.starts)
    ]
    return joined([NO_HINTS, *moved])


def _trust(support: Floats) -> Floats:
    """From 0 to 1."""
    return support / (support + 2)


def _keys(starts: Integers, ends: Integers) -> Integers:
    return starts * 2**32 + ends


def _summed_at(wanted: Integers, keys: Integers, values: Floats) -> Floats:
    order = np.argsort(keys)
    totals = np.append(0, np.cumsum(values[order]))
    return np.asarray(
        totals[np.searchsorted(keys[order], wanted, "right")]
        - totals[np.searchsorted(keys[order], wanted)]
    )


class _Steps(NamedTuple):
    """Where any hint starts or ends. Depths are constant from each bound to the next."""

    bounds: Integers

    def depths(self, hints: HintColumns) -> Floats:
        steps = np.searchsorted(self.bounds, np.append(hints.starts, hints.ends))
        changes = np.bincount(steps, np.append(hints.support, -hints.support), len(self.bounds))
        return np.asarray(np.maximum(np.cumsum(changes), 0))

    def highest(self, depths: Floats, starts: Integers, ends: Integers) -> Floats:
        firsts = np.maximum(np.searchsorted(self.bounds, starts, "right") - 1, 0)
        stops = np.maximum(np.searchsorted(self.bounds, ends), firsts + 1)
        pairs = np.column_stack([firsts, stops]).ravel()
        return np.maximum.reduceat(np.append(depths, 0), pairs)[::2] if len(pairs) else np.zeros(0)

    def sums_before(self, values: Floats, places: Integers) -> Floats:
        totals = np.append(0, np.cumsum(values[:-1] * np.diff(self.bounds)))
        return np.asarray(np.interp(places, self.bounds, totals))


def _of(hints: HintColumns, *kinds: HintKind) -> HintColumns:
    return rows_of(hints, np.isin(hints.kinds, kinds))


class StrandHints:
    """The hints that may be on one strand, in its coordinates."""

    def __init__(self, strand: Strand, hints: HintColumns) -> None:
        starts, ends = strand.spans_from_layout(hints.starts, hints.ends)
        near = (ends > 0) & (starts < len(strand)) & (hints.signs != -strand.sign)
        self._hints = hints = rows_of(hints._replace(starts=starts, ends=ends), near)
        bounds = [
            np.array([-(2**31)]),
            hints.starts,
            hints.ends,
            hints.starts - _NEAR_EXON,
            hints.ends + _NEAR_EXON,
        ]
        self._steps = steps = _Steps(np.unique(np.concatenate(bounds)))
        introns = _of(hints, *INTRON_KINDS)
        introns = rows_of(introns, _may_be_spliced(strand, introns))
        reads = introns.support * np.where(introns.kinds == HintKind.CODING_INTRON, _PROTEIN, 1)
        self._spliced = steps.depths(introns._replace(support=reads))
        self._transcribed = steps.depths(_of(hints, HintKind.EXON, HintKind.EXON_PART))
        keys = _keys(*introns[:2])
        pooled = _summed_at(keys, keys, reads)
        # A minor junction counts for little, however many reads it has.
        dominance = np.minimum(2 * pooled / steps.highest(self._spliced, *introns[:2]), 1) ** 2
        self._introns = introns._replace(support=_trust(pooled) * dominance * reads / pooled)
        exons = _of(hints, HintKind.CDS)
        self._exons = exons._replace(support=2 * _trust(2 * exons.support))

    def site_bonuses(self, name: str, places: Integers) -> Floats:
        kind, side = _SITES[name]
        marked, exons, introns = _of(self._hints, kind), self._exons, self._introns
        opens = name in ("acceptor", "start")
        parts = [
            (marked.ends if side else marked.starts, _CODON * _trust(_PROTEIN * marked.support)),
            (exons.starts if opens else exons.ends, _EXON_END * exons.support),
        ]
        if name == "stop":  # aligners differ on whether it is in the CDS
            parts.append((exons.ends + 3, _EXON_END * exons.support))
        elif name != "start":
            parts.append(
                (introns.ends if opens else introns.starts, _SPLICE_SITE * introns.support)
            )
        return np.minimum(sum(_summed_at(places, *part) for part in parts), _MAX_SITE)

    def coverage_before(self, places: Integers) -> Floats:
        """An exon gains the difference between its end's and its start's."""
        return self._steps.sums_before(self._per_base, places)

    @functools.cached_property
    def _per_base(self) -> Floats:
        steps, reads = self._steps, self._transcribed
        spliced_out = self._spliced / (self._spliced + reads + 1e-9)
        nearby = steps.highest(reads, steps.bounds - _NEAR_EXON, steps.bounds + _NEAR_EXON)
        proteins = steps.depths(_of(self._hints, HintKind.CDS, HintKind.CDS_PART))
        return np.asarray(
            _CODING * _trust(_PROTEIN * proteins)
            + _TRANSCRIBED * _trust(reads) * (1 - spliced_out)
            + _UNCOVERED * _trust(nearby / 10) * (reads < nearby / 10)
            + _SPLICED_OUT * np.minimum(steps.depths(self._introns), 1) * spliced_out
            + _NONEXON * np.minimum(steps.depths(_of(self._hints, HintKind.NONEXON)), 1)
        )

    def exon_bonuses(self, starts: Integers, ends: Integers, has_stop: Booleans) -> Floats:
        known = _keys(*self._exons[:2]), self._exons.support
        whole, bare = (_summed_at(_keys(starts, ends - cut), *known) for cut in (0, 3))
        return _WHOLE_EXON * np.maximum(whole, has_stop * bare)

    def intron_bonuses(self, starts: Integers, ends: Integers, log_weights: Floats) -> Floats:
        """`log_weights` are their lengths'. An intron that was seen need not be a likely length."""
        steps, keys, known = self._steps, _keys(starts, ends), _keys(*self._introns[:2])
        trust, seen = _summed_at(keys, known, self._introns.support), np.isin(keys, known)

        def at_ends(depths: Floats, reach: int) -> list[Floats]:
            return [steps.highest(depths, at - reach, at + reach) for at in (starts, ends)]

        expected = np.log1p(np.max(at_ends(self._spliced, _NEAR_INTRON), axis=0) / 2)
        before, after = (steps.sums_before(self._transcribed, at) for at in (starts, ends))
        inside = (after - before) / (ends - starts)
        covered = ~seen & (inside > 0.6 * np.min(at_ends(self._transcribed, 30), axis=0))
        return np.asarray(
            trust * (_INTRON + _UNUSUAL_LENGTH * np.maximum(-log_weights - 5, 0))
            + _UNSEEN * expected * np.where(seen, (1 - trust) / 2, 1)
            + _READ_THROUGH * np.log1p(inside / 5) * covered
        )


def _may_be_spliced(strand: Strand, introns: HintColumns) -> Booleans:
    """By either end that is in sight. This gives a strand to those that have none."""
    bases = strand.bases
    first, last = (
        np.clip(introns.starts, 0, len(bases) - 2),
        np.clip(introns.ends - 2, 0, len(bases) - 2),
    )
    donor = (bases[first] == 2) & (bases[first + 1] % 2 == 1) | (first != introns.starts)
    acceptor = (bases[last] == 0) & (bases[last + 1] == 2) | (last != introns.ends - 2)
    return np.asarray(donor & acceptor)
