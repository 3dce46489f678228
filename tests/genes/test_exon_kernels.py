"""The kernels that describe candidate exons, against plain twins."""

import itertools

import numpy as np
import pytest
from Bio.Seq import Seq

from strandwise.data.sequences import SequenceRecord
from strandwise.genes import load_eukaryote_model
from strandwise.genes.eukaryote.exons import candidate_exons
from strandwise.genes.eukaryote.sensors.proteins import PAIRS_SHAPE, TRIPLES_SHAPE, ProteinModel
from strandwise.genes.genetic_codes import CODONS, translate
from strandwise.genes.kernels import exons as kernel
from strandwise.genes.kernels.scanning import NO_WORD, UNIT
from strandwise.genes.kernels.tracks import HEXAMERS, MEMORY, N_TRACKS, PEAK, track_sums
from strandwise.genes.strands import SPACER, GenomeLayout

from builders import human_letters
from gene_builders import dna


def test_track_sums():
    rng = np.random.default_rng(0)
    words = np.where(rng.random(3000) < 0.002, NO_WORD, rng.integers(NO_WORD, size=3000))
    table, places = rng.normal(size=(HEXAMERS, N_TRACKS)), np.sort(rng.integers(3001, size=50))
    level, rows = np.zeros(N_TRACKS), [np.zeros((2, N_TRACKS))]
    for word in words:
        row = table[word % HEXAMERS] * (word != NO_WORD)
        level = (level * (1 - 1 / MEMORY) + row) * (word != NO_WORD)
        rows.append([row, np.maximum(level - PEAK, 0)])
    sums = np.empty((50, 2, N_TRACKS))
    track_sums(words.astype(np.int32), table, places, sums)
    assert sums == pytest.approx(np.cumsum(rows, axis=0)[places])


def test_protein_features():
    rng, acids = np.random.default_rng(0), "ACDEFGHIKLMNPQRSTVWY"
    model = ProteinModel(rng.normal(size=PAIRS_SHAPE), rng.normal(size=TRIPLES_SHAPE))
    strand = next(
        GenomeLayout([SequenceRecord("a", dna(rng, 900, "ACGT" * 40 + "N").encode())]).strands(
            9999, 0
        )
    )
    firsts = rng.integers(SPACER, 700, 20)
    ends = firsts + rng.integers(0, 200, 20)
    for first, end, row in zip(firsts, ends, model.features(strand, 6, firsts, ends), strict=True):
        protein = [acids.find(one) for one in translate(strand.letters[first:end].tobytes(), 6)]
        scores = np.zeros((4, 2))
        for (left, a), (right, b) in itertools.combinations(enumerate(protein), 2):
            if min(a, b) >= 0 and (distance := right - left) < 12:
                scores[1 + (distance > 1) + (distance > 4)] += model.pairs[:, distance - 1, a, b]
                if distance == 2 and protein[left + 1] >= 0:
                    scores[0] += model.triples[:, a, protein[left + 1], b]
        counts, size = np.array([protein.count(a) for a in [*range(20), -1]]), len(protein) + 10
        assert row == pytest.approx([*counts / size, *scores.ravel() / size**0.5], abs=1e-4)


def test_the_standard_code_is_biopythons():
    assert translate("".join(CODONS).encode(), 1) == str(Seq("".join(CODONS)).translate())


def plain_features(strand, sensors, start, end, phase, sorts):
    """By column, all but those of the open frame's beginning."""
    content, low, high = sensors.content, SPACER, len(strand) - SPACER
    has_start, has_stop = (sort == kernel.CODON for sort in sorts)

    def totals(first, last):
        return (
            content.base_table[strand.words[max(first, low) : np.clip(last, low, high)]].sum(0)
            / UNIT
        )

    def mean(track, first, last):
        return totals(first, last)[track] / (totals(first, last)[kernel.KNOWN] + 10)

    def masked(first, last):
        return (strand.letters[max(first, low) : min(last, high)] >= ord("a")).sum()

    def codons(first, last):
        return content.codon_table[strand.words[first + 2 : last : 3]].sum(axis=0) / UNIT

    def coding(first, last):
        return np.interp(gc, content.centres, codons(first, last)[:3])

    def site(names, sort, place):
        if sort == kernel.CUT:
            return [0] * 4
        model, at = sensors.signals[names[sort]], np.array([place])
        scores = model.core_scores(strand, at)[0], model.zone_scores(strand, at)[0]
        return [
            score * (sort == wanted) for score in scores for wanted in (kernel.CODON, kernel.SPLICE)
        ]

    known, strong, *_ = totals(start - 3000, end + 3000)
    gc, length, end_phase = (strong + 1) / (known + 2), end - start, (phase + end - start) % 3
    first = start + -phase % 3 + 3 * has_start
    last = max(end - end_phase - 3 * has_stop, first)
    score, size, reach = coding(first, last), np.sqrt(last - first + 30), min(last - first, 45)
    return [
        score / 10,
        *site(("acceptor", "start"), sorts[0], start),
        *site(("donor", "stop"), sorts[1], end),
        *(sensors.lengths.exon_scores[*sorts, length], np.log(length), length / 300),
        *np.eye(4)[has_start + 2 * has_stop],
        *(phase == 1, phase == 2, end_phase == 1, end_phase == 2),
        *(np.arcsinh(score / 5), score / size, codons(first, last)[kernel.LOW_ORDER] / size),
        max(coding(first + shift, last + shift) for shift in (-1, 1)) / size,
        max(codons(first + shift, last + shift)[kernel.MIRROR] for shift in (-1, 0, 1)) / size,
        *(coding(first, first + reach), coding(last - reach, last)),
        *(coding(first - 63, first - 3), coding(last + 3, last + 63), gc),
        *(mean(track, start, end) for track in (kernel.GC, kernel.CPG, kernel.REPEATS)),
        *(
            mean(track, at, at + 150)
            for at in (start - 150, end)
            for track in (kernel.GC, kernel.REPEATS)
        ),
        mean(kernel.REPEATS, start - 600, end + 600),
        *(mean(kernel.SKEW, at, at + 3000) for at in (start - 3000, end)),
        *np.sqrt(
            [
                mean(kernel.CPG, *span)
                for span in ((start - 400, start), (end, end + 400), (start - 2000, start - 400))
            ]
        ),
        has_start and mean(kernel.TATA, start - 250, start - 30) > 0,
        *(
            has_stop and mean(kernel.POLY_A, end + a, end + b) > 0
            for a, b in ((0, 300), (300, 1200))
        ),
        *(masked(start, end) / length, np.sqrt(masked(start, end)) / 10),
        (masked(start - 150, start) + masked(end, end + 150)) / 300,
        masked(start - 3000, end + 3000) / (min(end + 3000, high) - max(start - 3000, low)),
        *(sort == kernel.CUT for sort in sorts),
    ]


def test_features():
    letters, sensors = (
        human_letters()[50_000:58_000].upper(),
        load_eukaryote_model("mammal").sensors,
    )
    letters = letters[:2000] + letters[2000:4000].lower() + "NNN" + letters[4000:]
    cut = 0
    for strand in GenomeLayout([SequenceRecord("a", letters.encode())]).strands(10**6, 0):
        exons, features = candidate_exons(strand, sensors, None)
        starts, ends = strand.spans_from_layout(exons.starts, exons.ends)
        for index in {*range(0, len(starts), 9), *np.flatnonzero(features[:, -2:].any(axis=1))}:
            row, start, end = features[index], int(starts[index]), int(ends[index])
            sorts = [
                kernel.CUT if row[bit - 3] else int(exons.kinds[index] & bit > 0) for bit in (1, 2)
            ]
            expected = plain_features(strand, sensors, start, end, int(exons.phases[index]), sorts)
            assert np.delete(row, [29, 30]) == pytest.approx(np.array(expected, float), abs=1e-4)
            cut += kernel.CUT in sorts
    assert cut
