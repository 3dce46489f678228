"""The scanning kernels, against plain loops over text."""

import numpy as np
import pytest

from strandwise.data.genes import reverse_complement
from strandwise.data.sequences import SequenceRecord
from strandwise.genes.markov import codon_scores, conditionals, periodic
from strandwise.genes.strands import GenomeLayout, LayoutPiece, Strand, word_table

from gene_builders import dna


def word_at(text, place):
    word = text[max(place - 7, 0) : place + 1]
    return (
        int(word.translate(str.maketrans("ACGT", "0123")), 4)
        if len(word) == 8 and "N" not in word
        else None
    )


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("stride", [1, 3])
def test_sums_and_counts(sign, stride):
    rng = np.random.default_rng(stride)
    layout = GenomeLayout(
        [SequenceRecord(name, dna(rng, 300, "ACGTacgt" * 8 + "N").encode()) for name in "ab"]
    )
    strand, text = Strand(layout, LayoutPiece(200, 700, 50), sign), layout.letters[150:750].upper()
    text = (text if sign > 0 else reverse_complement(text)).decode()
    words = [word_at(text, place) for place in range(len(text))]
    tracks = rng.normal(size=4**8), rng.normal(size=16)
    firsts = rng.integers(400, size=30)
    lasts = firsts + stride * rng.integers(60, size=30)
    seen = [
        [w for w in words[a + stride - 1 : b : stride] if w is not None]
        for a, b in zip(firsts, lasts, strict=True)
    ]
    expected = [
        [sum(track[word % len(track)] for word in span) for span in seen] for track in tracks
    ]
    sums = strand.running_sums(word_table(*tracks), stride).between(firsts, lasts)
    np.testing.assert_allclose(sums, expected, atol=0.02)
    counts = np.bincount([word for span in seen for word in span], minlength=4**8)
    np.testing.assert_array_equal(strand.word_counts(firsts, lasts, stride=stride), counts)
    table = rng.normal(size=(9, 64))
    expected = [
        sum(row[w % 64] for row, w in zip(table, words[a:], strict=False) if w is not None)
        for a in firsts
    ]
    np.testing.assert_allclose(strand.window_sums(firsts, table), expected, atol=1e-5)
    assert strand.codon_places(["ATG"]).tolist() == [
        i for i in range(len(text) - 3) if text[i : i + 3] == "ATG"
    ]
    with pytest.raises(IndexError):
        strand.window_sums(np.array([595]), table)


def test_sums_survive_wrapping_round():
    strand = next(GenomeLayout([SequenceRecord("a", b"A" * 30_000)]).strands(10**6, 0))
    sums = strand.running_sums(word_table([100, 0, 0, 0]))
    firsts = np.arange(200, 29_000, 50)
    assert (sums.between(firsts, firsts + 100) == 10_000).all()


def test_markov_tables_are_probabilities():
    counts = np.random.default_rng(0).poisson(0.3, 4**8)
    np.testing.assert_allclose(np.exp(conditionals(counts, 5)).reshape(-1, 4).sum(axis=1), 1)
    np.testing.assert_allclose(
        np.exp(codon_scores(periodic(counts, 5))).reshape(-1, 64).sum(axis=1), 1
    )
