import re

import numpy as np
import pytest

from strandwise import InputError
from strandwise.data.genes import reverse_complement
from strandwise.data.sequences import SequenceRecord
from strandwise.genes import evaluate, find_prokaryote_genes, load_prokaryote_model
from strandwise.genes.kernels.scanning import NO_WORD
from strandwise.genes.prokaryote.frames import reading_frames
from strandwise.genes.prokaryote.starts import CONTEXT, MOTIFS
from strandwise.genes.prokaryote.training import GenomeSample
from strandwise.genes.strands import SPACER, GenomeLayout

from gene_builders import (
    assert_translates,
    bacterium,
    coding,
    codon_frequencies,
    dna,
    mirrored,
    shapes,
)

RECORD, GENES = bacterium()


@pytest.fixture(scope="module")
def model():
    return find_prokaryote_genes([RECORD]).model


def test_every_start_is_paired_with_its_stop():
    text = dna(np.random.default_rng(0), 6000, "AACCGGTC")
    strand = next(GenomeLayout([SequenceRecord("a", text.encode())]).strands(10**6, 0))
    frames = reading_frames(strand, 11)
    found = np.column_stack(frames[:2])[frames.complete] - SPACER
    matches = re.finditer("(?=([AGT]TG(?:...)*?(?:TAA|TAG|TGA)))", text)
    expected = [match.span(1) for match in matches if len(match[1]) >= 90]
    assert len(expected) > 20
    assert sorted(map(tuple, found.tolist())) == expected


@pytest.mark.parametrize("code", [11, 4, 15])
def test_it_finds_the_code_and_the_genes(code):
    record, genes = bacterium(code, code=code)
    found = find_prokaryote_genes([record])
    accuracy = evaluate(found.genes, genes)
    assert found.code == code
    assert min(accuracy.stop.sensitivity, accuracy.stop.precision, accuracy.gene.f1) > 0.95
    assert found.model.starts.consensus(0) == "AGGAGG"
    for gene in found.genes:
        assert_translates(gene, record.letters, code)


@pytest.mark.parametrize("code", [11, 4])
def test_short_input_uses_a_shipped_model(code):
    record, genes = bacterium(1, n_genes=12, code=code)
    found = find_prokaryote_genes([record])
    assert (found.code, "shipped model" in found.warnings[-1]) == (code, True)
    assert evaluate(found.genes, genes).stop.sensitivity > 0.8


def test_strands_pieces_and_threads_change_nothing(model, monkeypatch):
    genes = find_prokaryote_genes([RECORD], model=model, threads=1).genes
    flipped = RECORD._replace(letters=reverse_complement(RECORD.letters).lower())
    assert shapes(find_prokaryote_genes([flipped], model=model).genes) == mirrored(
        genes, len(RECORD.letters)
    )
    monkeypatch.setattr("strandwise.genes.prokaryote.finder.PIECE", 9000)
    monkeypatch.setattr("strandwise.genes.prokaryote.finder.MAX_LENGTH", 3000)
    assert find_prokaryote_genes([RECORD], model=model, threads=3).genes == genes


def test_overlapping_genes(model):
    rng = np.random.default_rng(0)
    frequencies = codon_frequencies(np.random.default_rng(0), 11)
    first, second = (
        coding(rng, frequencies, 200)[:-3] + "AAGGAGGAACAAGCATGA",
        coding(rng, frequencies, 200),
    )
    text = dna(rng, 100) + "AGGAGGAACAACC" + first + "AA" + second[3:] + dna(rng, 100)
    left, right = find_prokaryote_genes([SequenceRecord("a", text.encode())], model=model).genes
    assert left.end - right.start == 4


@pytest.mark.parametrize("strand", "+-")
def test_genes_cut_by_an_end_a_gap_or_the_origin(model, strand):
    gene = next(one for one in GENES[5:] if one.strand == strand and one.length > 900)
    cut, letters = gene.start + 450, RECORD.letters
    halves = [SequenceRecord("a", letters[:cut]), SequenceRecord("b", letters[cut:])]
    for records in (halves, [SequenceRecord("a", letters[:cut] + b"N" * 30 + letters[cut:])]):
        found = find_prokaryote_genes(records, model=model).genes
        ends = [
            (one.lacks_start, one.lacks_stop) for one in found if one.lacks_start or one.lacks_stop
        ]
        assert ends == [(False, True), (True, False)][:: 1 if strand == "+" else -1]
        for one in found:
            assert_translates(one, records[one.sequence == "b"].letters, 11)
    turned = SequenceRecord("a", letters[cut:] + letters[:cut], circular=True)
    found = find_prokaryote_genes([turned], model=model)
    assert found.genes[-1].exons == ((len(letters) - 450, len(letters) - 450 + gene.length),)
    assert sorted(found.proteins) == sorted(find_prokaryote_genes([RECORD], model=model).proteins)


@pytest.mark.parametrize("letters", [b"", b"AT", b"N" * 70_000, b"A" * 70_000, b"ATG" * 20_000])
def test_sequences_with_next_to_nothing(letters):
    found = find_prokaryote_genes([SequenceRecord("a", letters)], circular=len(letters) < 5)
    assert all(gene.lacks_stop for gene in found.genes)


def test_a_saved_model_is_the_same(model, tmp_path):
    model.save(tmp_path / "m.json")
    again = load_prokaryote_model(tmp_path / "m.json")
    assert (
        find_prokaryote_genes([RECORD], model=again).genes == find_prokaryote_genes([RECORD]).genes
    )
    with pytest.raises(InputError, match="`code` must be one of"):
        find_prokaryote_genes([RECORD], code=7)


def test_start_scores_against_plain_sums(model):
    letters = RECORD.letters[:3000] + b"N" + RECORD.letters[3000:6000]
    strand = next(GenomeLayout([SequenceRecord("a", letters)]).strands(10**6, 0))
    places, starts = np.arange(SPACER, SPACER + 6000, 7), model.starts
    mixture = np.full(len(places), 1 - starts.proportions.sum())
    for index, kind in enumerate(MOTIFS):
        for spacer in kind.spacers:
            words = strand.words[places - spacer - 1]
            odds = np.where(words == NO_WORD, 1, np.exp(starts.motifs[index, words % 4096]))
            mixture += starts.placements[index, spacer] * odds
    words = strand.words[places[:, None] + CONTEXT]
    context = (starts.context[np.arange(len(CONTEXT)), words % 16] * (words != NO_WORD)).sum(axis=1)
    scores = starts.scores(strand, places, np.ones(len(places), np.int8))
    assert np.allclose(scores, starts.codons[1] + context + np.log(mixture), atol=1e-5)


def test_the_quicker_training_of_a_large_genome_finds_the_same_genes(model, monkeypatch):
    monkeypatch.setattr("strandwise.genes.prokaryote.training._LARGE", 0)
    found = find_prokaryote_genes([RECORD])
    assert found.genes == find_prokaryote_genes([RECORD], model=found).genes
    assert shapes(found.genes) == shapes(find_prokaryote_genes([RECORD], model=model).genes)


def test_a_sample_whose_step_divides_the_genome():
    sample = GenomeSample([SequenceRecord("a", b"A" * 420_000)], 150_000, 1)
    assert sample.layout.lengths.sum() == 150_000
