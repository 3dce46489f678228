"""Candidate exons: open reading frames between two signals, and the evidence for each."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from strandwise.arrays import Floats, Integers, Singles, true_run_bounds

from ..chains import joined, rows_of
from ..genetic_codes import stop_codons
from ..kernels.exons import (
    CODON,
    CUT,
    N_FEATURES,
    FramePairs,
    SignalSites,
    StrandSums,
    describe_pairs,
)
from ..kernels.scanning import GAP
from ..strands import Strand
from .grammar import INITIAL, INTERGENIC, TERMINAL, head_classes, lattice_classes, tail_classes
from .hints import StrandHints
from .sensors import Sensors
from .sensors.lengths import MAX_EXON

# An exon belongs to the piece that holds its 3' end.
PIECE, MARGINS = 300_000, (MAX_EXON + 6_000, 6_000)
_MIN_GAP = 10  # unknown bases that may cut an exon, as an edge does
_GAP_REACH = 5000
_MIN_SITE_SCORE = -4.0  # log-odds, of a splice site's core and of the whole
# In a long frame an exon's end is paired with so many of the nearest and furthest beginnings.
_NEAREST, _FURTHEST = 40, 10


class Exons(NamedTuple):
    """As the lattice takes them: in the layout's coordinates, from left to right."""

    starts: Integers
    ends: Integers
    entries: Integers
    exits: Integers
    signs: Integers
    kinds: Integers
    phases: Integers  # bases of its first codon that lie in the exon before
    scores: Floats


def _sites(
    strand: Strand,
    sensors: Sensors,
    names: tuple[str, str],
    edges: Integers,
    hints: StrandHints | None,
) -> SignalSites:
    parts = []
    for sort, name in enumerate(names):
        model = sensors.signals[name]
        places = model.signal.places(strand)
        core = model.core_scores(strand, places)
        bonuses = hints.site_bonuses(name, places) if hints else np.zeros(len(places))
        # Start and stop signals are too weak to rule an exon out.
        wanted = (bonuses > 0) | (sort == CODON)
        kept = np.flatnonzero((core > _MIN_SITE_SCORE) | wanted)
        places, zones = places[kept], model.zone_scores(strand, places[kept])
        sorts = np.full(len(kept), sort, np.int8)
        sites = SignalSites(places, core[kept], zones, sorts, bonuses[kept])
        parts.append(rows_of(sites, (sites.core + zones > _MIN_SITE_SCORE) | wanted[kept]))
    if sensors.search.cuts:
        none = np.zeros(len(edges))
        parts.append(SignalSites(edges, none, none, np.full(len(edges), CUT, np.int8), none))
    sites = joined(parts)
    return rows_of(sites, np.argsort(sites.places, kind="stable"))


def _open_frames(
    strand: Strand, code: int, openers: SignalSites, closers: SignalSites
) -> Iterator[FramePairs]:
    stop_places = strand.codon_places(stop_codons(code))
    in_gap = strand.bases == GAP
    gap_ends = np.append(0, true_run_bounds(in_gap)[1])
    has_start, has_stop = openers.sorts == CODON, closers.sorts == CODON
    usable = strand.in_piece(closers.places) & ~in_gap[closers.places - 1]
    reach = gap_ends[np.searchsorted(gap_ends, closers.places, "right") - 1]
    reach = np.maximum(reach, closers.places - MAX_EXON)
    frames = [places % 3 for places in (stop_places, openers.places, closers.places)]
    for frame in range(3):
        stops = np.append(-3, stop_places[frames[0] == frame])
        left = np.flatnonzero(~has_start | (frames[1] == frame))
        right = np.flatnonzero(usable & (~has_stop | (frames[2] == frame)))
        ends, begins = closers.places[right], openers.places[left]
        last_stop = stops[np.searchsorted(stops, ends - 3 - has_stop[right], "right") - 1]
        barriers = np.maximum(last_stop + 1, reach[right])
        firsts = np.searchsorted(begins, barriers)
        lasts = np.maximum(np.searchsorted(begins, ends - 3, "right"), firsts)
        near = np.maximum(firsts, lasts - _NEAREST)
        codons_before = np.append(0, np.cumsum(has_start[left]))
        for low, high in ((near, lasts), (firsts, np.minimum(firsts + _FURTHEST, near))):
            yield FramePairs(frame, left, codons_before, right, barriers, firsts, low, high)


def _gap_scores(places: Integers, lows: Integers, highs: Integers, gap_ends: Integers) -> Floats:
    """The networks charge for a cut, and the link across the gap does again, so some is refunded.

    Where gaps are many they are hard-masked repeats, which seldom cut an exon.
    """
    window = np.maximum(places - _GAP_REACH, lows + 1), np.minimum(places + _GAP_REACH, highs)
    gaps = np.searchsorted(gap_ends, window[1]) - np.searchsorted(gap_ends, window[0])
    return np.asarray(3.0 - 2.5 * np.clip(gaps - 1, 0, 4))


def candidate_exons(
    strand: Strand, sensors: Sensors, hints: StrandHints | None
) -> tuple[Exons, Singles]:
    """And their features. Their scores so far are those of hints and `mask_weight` alone."""
    edges, masked, content = strand.contig_ends(_MIN_GAP), strand.masked_sums(), sensors.content
    openers = _sites(strand, sensors, ("acceptor", "start"), edges[0], hints)
    closers = _sites(strand, sensors, ("donor", "stop"), edges[1], hints)
    for sign, (places, *_, bonuses) in ((-1, openers), (1, closers)):
        bonuses += sign * sensors.search.mask_weight * masked[places]
        bonuses += sign * hints.coverage_before(places) if hints else 0
    codons, bases = (
        strand.running_sums(content.codon_table, 3),
        strand.running_sums(content.base_table),
    )
    sums = StrandSums(codons.sums, bases.sums, masked, *strand.bounds(openers.places))
    frames = list(_open_frames(strand, sensors.code, openers, closers))
    room, count = sum(int((pairs.stops - pairs.firsts).sum()) for pairs in frames), 0
    found, features = np.empty((room, 3), np.int64), np.empty((room, N_FEATURES), np.float32)
    tables = content.centres, sensors.lengths.exon_scores, sensors.search.min_rough_score
    for pairs in frames:
        count = describe_pairs(openers, closers, pairs, sums, *tables, count, found, features)
    opener, closer, frame = found[:count].T
    starts, ends = openers.places[opener], closers.places[closer]
    opening, closing, phases = openers.sorts[opener], closers.sorts[closer], (starts - frame) % 3
    heads = head_classes(strand.bases, starts, phases, stop_codons(sensors.code))
    tails = tail_classes(strand.bases, ends, (ends - frame) % 3)
    heads, tails = (
        lattice_classes(heads, opening, strand.sign),
        lattice_classes(tails, closing, strand.sign),
    )
    # At a gap within a sequence, what is known of a gene ends, and intergenic DNA is assumed.
    after_gap = (opening == CUT) & (starts != sums.lows[opener])
    before_gap = (closing == CUT) & (ends != sums.highs[opener])
    heads[after_gap], tails[before_gap] = INTERGENIC, INTERGENIC
    entries, exits = (heads, tails)[:: strand.sign]
    scores = openers.bonuses[opener] + closers.bonuses[closer]
    for marks, places in ((after_gap, starts), (before_gap, ends)):
        bounds = sums.lows[opener[marks]], sums.highs[opener[marks]]
        scores[marks] += _gap_scores(places[marks], *bounds, edges[0])
    scores += hints.exon_bonuses(starts, ends, closing == CODON) if hints else 0
    exons = Exons(
        *strand.spans_in_layout(starts, ends),
        entries,
        exits,
        np.full(count, strand.sign, np.int8),
        ((opening == CODON) * INITIAL + (closing == CODON) * TERMINAL).astype(np.int8),
        phases.astype(np.int8),
        scores,
    )
    return exons, features[:count]
