"""Learning a prokaryote's genes from its genome alone."""

from collections.abc import Sequence

import numpy as np

from strandwise.arrays import Floats, Integers
from strandwise.data.sequences import SequenceRecord
from strandwise.messages import warn
from strandwise.parallel import ordered_map

from ..chains import joined, rows_of
from ..genetic_codes import BACTERIAL, CODONS, amino_acids, stop_codons
from ..kernels.scanning import UNIT
from ..markov import conditionals, endings, periodic
from ..stored import rounded
from ..strands import GenomeLayout, Strand, word_table
from . import starts
from .frames import NO_START, Orfs, codon_sums, reading_frames
from .model import (
    BACKGROUND_ORDER,
    SHIPPED,
    TEMPER,
    ProkaryoteModel,
    Scoring,
    load_genome_model,
)
from .parsing import OrfParse, ScoredOrfs, scored_frames
from .spacing import FORWARD, Spacing

MIN_BASES = 50_000  # to train on
_CODES = BACTERIAL, 4, 15
_MAX_BASES, _CODE_BASES, _SAMPLE_PIECE = 8_000_000, 150_000, 10_000
# To be quick, training on so many bases ignores starts that are this far behind a rival, and genes
# that were not chosen. With fewer there is little to save, and every example counts.
_LARGE, _BEAM = 1_500_000, 10.0
_CODE_EVIDENCE = 10.0  # log-odds that another code needs over the usual one
_MIN_TRAINING_LENGTHS = (300, 150)  # the genes that each round learns codons from
_MIN_GENES = 10
_STRENGTH = 50.0
_ATYPICAL_FRACTION = 0.15
# Roughly, per hundred in bacterial proteins.
_AMINO_ACIDS = {
    "A": 9.0, "C": 1.0, "D": 5.5, "E": 6.3, "F": 4.0, "G": 7.3, "H": 2.1, "I": 6.2, "K": 5.2,
    "L": 10.2, "M": 2.4, "N": 3.9, "P": 4.3, "Q": 3.7, "R": 5.5, "S": 6.0, "T": 5.4, "V": 7.1,
    "W": 1.2, "Y": 3.0,
}  # fmt: skip


def known_bases(records: Sequence[SequenceRecord]) -> int:
    # Finding that there is none is several times as quick as counting.
    unknown = sum(text.count(n) for _, text, _ in records for n in (b"N", b"n") if n in text)
    return sum(len(record.letters) for record in records) - unknown


class GenomeSample:
    """A genome, or evenly spread pieces of it, with both strands ready to scan."""

    def __init__(self, records: Sequence[SequenceRecord], limit: int, threads: int | None) -> None:
        step = known_bases(records) / limit
        self.is_whole = step <= 1
        if not self.is_whole:
            pieces = [
                (record, start)
                for record in records
                for start in range(0, len(record.letters), _SAMPLE_PIECE)
            ]
            places = np.arange(0, len(pieces), step)  # rounding can carry the last to the end
            records = [
                SequenceRecord(record.name, record.letters[start : start + _SAMPLE_PIECE])
                for record, start in (pieces[int(at)] for at in places if at < len(pieces))
            ]
        self.layout, self._threads = GenomeLayout(records), threads
        self.is_large = len(self.layout.letters) > _LARGE
        self.strands = list(self.layout.strands(len(self.layout.letters), 0))
        whole = np.array([0]), np.array([len(self.layout.letters)])
        self.words: Floats = np.sum([one.word_counts(*whole) for one in self.strands], axis=0)
        self._frames: dict[tuple[int, int], Orfs] = {}

    def parse(self, scoring: Scoring, *, exact: bool = False) -> OrfParse:
        beam = _BEAM if self.is_large and not exact else np.inf

        def score(strand: Strand) -> ScoredOrfs:
            key = strand.sign, scoring.code
            if key not in self._frames:
                self._frames[key] = reading_frames(strand, scoring.code)
            return scored_frames(strand, self._frames[key], scoring, beam)

        return OrfParse(
            self.layout, ordered_map(score, self.strands, self._threads), scoring.spacing
        )

    def untrained(self, code: int) -> Scoring:
        """Codons as the genome's bases and the usual amino acids would have them."""
        composition = (endings(self.words, 0) + 1) / (self.words.sum() + 4)
        expected = np.einsum("a,b,c->abc", *[composition] * 3).ravel()
        acids, odds = np.array(list(amino_acids(code))), np.full(len(CODONS), 1e-9)
        for acid, percent in _AMINO_ACIDS.items():
            # Proteins go only part of the way against their genome's composition.
            odds[acids == acid] = (percent / 100 / expected[acids == acid].sum()) ** 0.6
        table = word_table(*[0.7 * np.log(odds / (odds @ expected))] * 2)
        return Scoring(code, table, 310.0, starts.seeded(composition), Spacing.prior())


def _code_odds(records: Sequence[SequenceRecord]) -> tuple[Floats, Integers]:
    """(codes, pieces) of a sample, and the pieces' lengths."""
    sample = GenomeSample(records, _CODE_BASES, 1)
    odds = [sample.parse(sample.untrained(code)).log_odds() for code in _CODES]
    return np.array(odds), sample.layout.lengths


def genetic_code(records: Sequence[SequenceRecord]) -> int:
    """The one under which the genome is likeliest."""
    odds = _code_odds(records)[0].sum(axis=1)
    odds[0] += _CODE_EVIDENCE
    return _CODES[odds.argmax()]


def other_code_share(records: Sequence[SequenceRecord]) -> float:
    """The fraction of bases in pieces that clearly have another code than the whole."""
    odds, lengths = _code_odds(records)
    differ = odds.max(axis=0) - odds[odds.sum(axis=1).argmax()] > _CODE_EVIDENCE
    # One piece may only hold a pseudogene.
    return float(np.sort(lengths[differ])[:-1].sum() / lengths.sum())


def nearest_shipped(records: Sequence[SequenceRecord], code: int) -> ProkaryoteModel:
    """The shipped model under which the sequences are likeliest."""
    sample = GenomeSample(records, _CODE_BASES, 1)
    counts = endings(sample.words, BACKGROUND_ORDER) / 2
    models = {name: load_genome_model(name).recoded(code) for name in SHIPPED}
    log_likelihoods = {
        name: sample.parse(model.scoring()).log_odds().sum()
        + TEMPER * float(counts @ model.background)
        for name, model in models.items()
    }
    best = max(SHIPPED, key=log_likelihoods.__getitem__)
    warn(
        f"Training needs {MIN_BASES:,} bases with genes in them, so the shipped model that fits "
        f"best was used: {best}."
    )
    return models[best]


def _on(strand: Strand, found: ScoredOrfs) -> ScoredOrfs:
    orfs = rows_of(found, (found.sides == FORWARD) == (strand.sign > 0))
    firsts, lasts = strand.spans_from_layout(orfs.starts, orfs.ends)
    return orfs._replace(starts=firsts, ends=lasts)


def _codon_counts(sample: GenomeSample, genes: ScoredOrfs) -> Floats:
    """Of all genes, and of the most AT-rich, among which are those from other species."""
    on_strands = [(strand, _on(strand, genes)) for strand in sample.strands]
    table, fractions = word_table([sum(map(c.count, "GC")) for c in CODONS], [3]), []
    for strand, orfs in on_strands:
        gc, known = codon_sums(strand.words, table, orfs.starts, orfs.ends, UNIT).T
        fractions.append(gc / (known + 1))
    cut, counts = np.quantile(np.concatenate(fractions), _ATYPICAL_FRACTION), []
    for (strand, orfs), gc in zip(on_strands, fractions, strict=True):
        firsts, lasts = orfs.starts + 3, orfs.ends - 3 * orfs.stopped
        subsets = gc <= 1, gc <= cut
        counts.append([strand.word_counts(firsts[kept], lasts[kept], stride=3) for kept in subsets])
    return np.asarray(np.sum(counts, axis=0))


def _likely_starts(
    sample: GenomeSample, parse: OrfParse, chosen: Integers, spacing: Spacing
) -> starts.StartExamples:
    if sample.is_large:
        stops = parse.stops()
        is_gene = np.bincount(stops[chosen], minlength=stops[-1] + 1) > 0
        parse = OrfParse(sample.layout, [rows_of(parse.found, is_gene[stops])], spacing)
    found = parse.found._replace(scores=parse.posteriors())
    kept = (found.scores > 0.05) & (found.kinds != NO_START) & (found.ends - found.starts >= 200)
    parts = []
    for strand in sample.strands:
        orfs = _on(strand, rows_of(found, kept))
        words = strand.windows(orfs.starts - starts.UPSTREAM, starts.UPSTREAM + starts.DOWNSTREAM)
        parts.append(starts.StartExamples(words, orfs.kinds, orfs.scores))
    return joined(parts)


def _retrained(sample: GenomeSample, scoring: Scoring, min_length: int) -> ProkaryoteModel | None:
    parse = sample.parse(scoring)
    genes = rows_of(parse.found, chosen := parse.viterbi())
    long_genes = rows_of(genes, genes.ends - genes.starts >= min_length)
    if len(long_genes.starts) < _MIN_GENES:
        return None
    typical, atypical = _codon_counts(sample, long_genes)
    between = np.append(0, genes.ends), np.append(genes.starts, len(sample.layout.letters))
    noncoding = np.zeros_like(typical)
    for strand in sample.strands:
        low, high = strand.spans_from_layout(*between)
        noncoding += strand.word_counts(low + 2, high)
    triplets = endings(noncoding, 2) + 10
    neighbours = np.diff(sample.layout.sequences_at(genes.starts)) == 0
    gaps = genes.starts[1:] - genes.ends[:-1]
    examples = _likely_starts(sample, parse, chosen, scoring.spacing)
    return ProkaryoteModel(
        scoring.code,
        rounded([periodic(typical, _STRENGTH), periodic(atypical, 3 * _STRENGTH)]),
        rounded(conditionals(endings(noncoding, BACKGROUND_ORDER), _STRENGTH)),
        float(triplets[list(map(CODONS.index, stop_codons(scoring.code)))].sum() / triplets.sum()),
        _mean_codons(genes),
        starts.fitted(scoring.starts, examples, noncoding, typical),
        Spacing.fitted(gaps[neighbours], genes.sides[:-1][neighbours], genes.sides[1:][neighbours]),
        {"bases": int(sample.layout.lengths.sum()), "genes": len(genes.starts)},
    )


def _mean_codons(genes: ScoredOrfs) -> float:
    """In short contigs the whole genes are the short ones, so count codons for each stop seen."""
    return float(((genes.ends - genes.starts).sum() / 3 + 3100) / (genes.stopped.sum() + 10))


def self_trained(
    records: Sequence[SequenceRecord], code: int | None, threads: int | None
) -> tuple[ProkaryoteModel, GenomeSample] | None:
    """Parse and re-estimate in turn. None if there is too little to learn from."""
    if known_bases(records) < MIN_BASES:
        return None
    sample = GenomeSample(records, _MAX_BASES, threads)
    scoring, model = sample.untrained(code or genetic_code(records)), None
    for min_length in _MIN_TRAINING_LENGTHS:
        if (model := _retrained(sample, model.scoring() if model else scoring, min_length)) is None:
            break
    return None if model is None else (model, sample)
