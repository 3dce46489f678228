"""How evidence changes the calls."""

import pytest

from strandwise import InputError
from strandwise.data.genes import Hint, reverse_complement
from strandwise.data.sequences import SequenceRecord
from strandwise.genes import find_eukaryote_genes, load_eukaryote_model
from strandwise.genes.structures import introns

from builders import human_letters
from gene_builders import exons_of, mirrored, shapes

RECORD = SequenceRecord("chr20", human_letters().upper().encode()[:200_000])


@pytest.fixture(scope="module")
def found():
    model = load_eukaryote_model("human")
    return lambda hints, record=RECORD: find_eukaryote_genes([record], model, hints=hints)


@pytest.fixture(scope="module")
def genes(found):
    return found(None).genes


@pytest.fixture(scope="module")
def weakest(genes):
    """An internal exon, and the introns beside it."""
    places = [
        (gene.posteriors[n], n, gene) for gene in genes for n in range(1, len(gene.exons) - 1)
    ]
    _, index, gene = min(places)
    return gene.exons[index], introns(gene)[index - 1 : index + 1]


def junctions(spans, reads):
    return [Hint("20", ".", *span, "intron", reads, coding=False) for span in spans]


def test_a_coding_exon_is_believed(found, genes, weakest):
    exon, _ = weakest
    assert (
        exons_of(genes)[exon]
        < 0.6
        < 0.95
        < exons_of(found([Hint("20", ".", *exon, "exon")]).genes)[exon]
    )


def test_junctions_count_by_their_reads(found, genes, weakest):
    exon, beside = weakest
    few, many = (exons_of(found(junctions(beside, reads)).genes)[exon] for reads in (1, 30))
    assert exons_of(genes)[exon] < few < many > 0.95


def test_the_major_isoform_is_called(found, genes):
    gene = max(genes, key=lambda one: len(one.exons))
    inner = [
        n for n in range(1, len(gene.exons) - 1) if (gene.exons[n][1] - gene.exons[n][0]) % 3 == 0
    ]
    index = min(inner, key=gene.posteriors.__getitem__)
    including, skipping = (
        introns(gene)[index - 1 : index + 1],
        [(gene.exons[index - 1][1], gene.exons[index + 1][0])],
    )
    for major, minor in ((including, skipping), (skipping, including)):
        called = exons_of(found(junctions(major, 500) + junctions(minor, 10)).genes)
        assert (gene.exons[index] in called) == (major is including)


def test_an_exon_with_no_reads_beside_covered_dna_is_doubted(found, genes, weakest):
    (start, end), _ = weakest
    covered = [
        Hint("20", ".", *span, "part", 200, coding=False)
        for span in ((start - 80, start), (end, end + 80))
    ]
    assert exons_of(found(covered).genes).get((start, end), 0) < exons_of(genes)[start, end] - 0.05


def test_a_gene_in_an_intron_is_found_by_its_junctions(found, genes):
    host = max(genes, key=lambda gene: len(gene.exons))
    others = [
        gene
        for gene in genes
        if gene.strand == host.strand and len(gene.exons) > 2 and not gene.partial
    ]
    guest = min(others, key=lambda gene: gene.length)
    at = sum(max(introns(host), key=lambda span: span[1] - span[0])) // 2
    inserted = RECORD.letters[guest.start - 500 : guest.end + 500]
    record = RECORD._replace(letters=RECORD.letters[:at] + inserted + RECORD.letters[at:])
    inner = introns(guest.moved(at + 500 - guest.start))
    outer = [
        tuple(place + len(inserted) * (place > at) for place in span) for span in introns(host)
    ]
    proteins = [Hint("20", ".", *span, "intron", 5000) for span in outer]
    called = found(junctions(inner, 20) + proteins, record).genes
    assert {*inner, *outer} <= {span for gene in called for span in introns(gene)}
    assert [gene.start for gene in called] == sorted(gene.start for gene in called)


def test_both_strands_are_read_alike(found, genes):
    length = len(RECORD.letters)
    hints = junctions([span for gene in genes for span in introns(gene)[::2]], 20)
    hints += [
        Hint("20", ".", start - 9, end, "part", 50, coding=False) for start, end in exons_of(genes)
    ]
    turned = [hint._replace(start=length - hint.end, end=length - hint.start) for hint in hints]
    flipped = RECORD._replace(letters=reverse_complement(RECORD.letters))
    assert shapes(found(turned, flipped).genes) == mirrored(found(hints).genes, length)


def test_what_is_not_used_is_counted(found, genes, weakest):
    _, beside = weakest
    at = RECORD.letters.index(b"CCCC")
    unusable = [
        Hint("21", "+", 5, 90, "exon"),
        Hint("20", "+", 199_990, 200_010, "part"),
        Hint("20", ".", at, at + 99, "intron"),
        Hint("20", "+", at, at + 3, "start"),
        Hint("20", "+", at, at + 3, "stop"),
    ]
    result = found(unusable + junctions(beside, 3))
    assert sorted(warning.split(",")[0] for warning in result.warnings) == [
        "1 hint(s) are introns that are not GT-AG or GC-AG",
        "1 hint(s) are starts that are not ATG",
        "1 hint(s) are stops that are not stop codons",
        "2 hint(s) are on other sequences or past their ends",
    ]
    assert "Used 2 of 7 distinct hint(s)." in result.notes
    assert found(unusable).genes == genes
    with pytest.raises(InputError, match=r"hints \(21\) matches the input's \(chr20\)"):
        found(unusable[:1])
