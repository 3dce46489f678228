import itertools
import json

import numpy as np
import pytest
from Bio.Data import CodonTable

from strandwise import InputError
from strandwise.data.genes import reverse_complement
from strandwise.data.sequences import SequenceRecord
from strandwise.genes import (
    evaluate,
    find_eukaryote_genes,
    load_eukaryote_model,
    train_eukaryote_model,
)
from strandwise.genes.eukaryote import finder, grammar
from strandwise.genes.kernels.exons import SPLICE
from strandwise.genes.structures import introns

from builders import human_letters
from gene_builders import assert_translates, dna, exons_of, mirrored, shapes, spliced_species

RECORD = SequenceRecord("chr20", human_letters().upper().encode())


@pytest.fixture(scope="module")
def human():
    return load_eukaryote_model("human")


@pytest.fixture(scope="module")
def genes(human):
    return find_eukaryote_genes([RECORD], human, threads=1).genes


@pytest.mark.parametrize("code", [1, 6, 10, 15])
@pytest.mark.parametrize("sign", [1, -1])
def test_no_intron_joins_a_stop_codon(sign, code):
    stops, spliced = CodonTable.unambiguous_dna_by_id[code].stop_codons, np.array([SPLICE])
    for codon, phase in itertools.product(itertools.product(range(4), repeat=3), (1, 2)):
        bases, cut, phases = np.array([1, *codon, 1, 1]), np.array([1 + phase]), np.array([phase])
        ends = (
            grammar.tail_classes(bases, cut, phases),
            grammar.head_classes(bases, cut, phases, stops),
        )
        pair = tuple(grammar.lattice_classes(end, spliced, sign)[0] for end in ends[::sign])
        assert (pair in grammar.joins(stops)) != ("".join("ACGT"[base] for base in codon) in stops)


def test_genes_translate_and_have_canonical_introns(genes):
    assert {gene.strand for gene in genes if len(gene.exons) > 5} == {"+", "-"}
    for gene in genes:
        assert_translates(gene, RECORD.letters)
        for start, end in introns(gene):
            ends = RECORD.letters[start : start + 2] + RECORD.letters[end - 2 : end]
            assert ends in ((b"GTAG", b"GCAG") if gene.strand == "+" else (b"CTAC", b"CTGC"))


@pytest.mark.parametrize("species", ["human", "fly"])
def test_fragments_and_gaps_give_sound_partial_genes(species):
    rng, letters = np.random.default_rng(0), bytearray(RECORD.letters)
    for start in rng.integers(len(letters), size=300):
        letters[start : start + 10] = b"N" * 10
    cuts = [0, 0, 1, *sorted(rng.integers(len(letters), size=60)), len(letters)]
    records = {str(n): bytes(letters[a:b]) for n, (a, b) in enumerate(itertools.pairwise(cuts))}
    found = find_eukaryote_genes(
        itertools.starmap(SequenceRecord, records.items()), species, force=True
    )
    assert any(gene.lacks_start and gene.phase for gene in found.genes)
    assert len({gene.name for gene in found.genes}) == len(found.genes)
    for gene, protein in zip(found.genes, found.proteins, strict=True):
        assert_translates(gene, records[gene.sequence])
        assert "*" not in protein


def test_strands_pieces_neighbours_and_threads_change_nothing(human, genes, monkeypatch):
    assert find_eukaryote_genes([RECORD], human, threads=3).genes == genes
    flipped = RECORD._replace(letters=reverse_complement(RECORD.letters).lower())
    assert shapes(find_eukaryote_genes([flipped], human).genes) == mirrored(
        genes, len(RECORD.letters)
    )
    monkeypatch.setattr("strandwise.genes.eukaryote.parsing.PIECE", 70_000)
    found = find_eukaryote_genes([RECORD, SequenceRecord("next", b"GC" * 4000)], human).genes
    assert exons_of(one for one in found if one.sequence == "chr20") == pytest.approx(
        exons_of(genes), abs=1e-4
    )


@pytest.mark.parametrize("size", [60_000, 90_000])
def test_sections_are_joined_into_the_same_genes(human, genes, monkeypatch, size):
    monkeypatch.setattr(finder, "SECTION", size)
    monkeypatch.setattr(finder, "OVERLAP", 100_000)
    assert shapes(find_eukaryote_genes([RECORD], human).genes) == shapes(genes)


def test_sections_that_disagree_still_give_sound_genes(human, monkeypatch):
    monkeypatch.setattr(finder, "SECTION", 5000)
    monkeypatch.setattr(finder, "OVERLAP", 600)
    found = find_eukaryote_genes([RECORD], human, force=True).genes
    assert all(left.end <= right.start for left, right in itertools.pairwise(found))
    for gene in found:
        assert_translates(gene, RECORD.letters)


def test_a_gene_that_is_cut_in_an_exon_is_partial_and_keeps_that_exon(human, genes):
    partial = exact = total = 0
    for gene in (gene for gene in genes if len(gene.exons) > 5):
        start, end = max(gene.exons[1:-1], key=lambda exon: exon[1] - exon[0])
        middle, low = (start + end) // 2, max(gene.start - 500, 0)
        halves = {
            "left": RECORD.letters[low:middle],
            "right": RECORD.letters[middle : gene.end + 500],
        }
        found = find_eukaryote_genes(halves, human).genes
        left, *_ = (one for one in found[::-1] if one.sequence == "left")
        first, *_ = (one for one in found if one.sequence == "right")
        partial += left.partial + first.partial
        exact += (left.exons[-1] == (start - low, middle - low)) + (
            first.exons[0] == (0, end - middle)
        )
        total += 2
    assert partial >= 0.85 * total > 5
    assert exact >= 0.7 * total


def test_a_gap_in_an_exon_leaves_two_partial_genes(human, genes):
    at, letters = 22_100, RECORD.letters
    assert any(start + 300 < at < end - 400 for start, end in exons_of(genes))
    found = find_eukaryote_genes(letters[:at] + b"N" * 100 + letters[at + 100 :], human).genes
    beside = [gene for gene in found if gene.end == at or gene.start == at + 100]
    assert [gene.partial for gene in beside] == [True, True]


def test_masks_count_against_exons(human, genes):
    gene = max(genes, key=lambda one: len(one.exons))
    (start, end), letters = gene.exons[3], RECORD.letters
    masked = RECORD._replace(letters=letters[:start] + letters[start:end].lower() + letters[end:])
    lowered = exons_of(find_eukaryote_genes([masked], human).genes).get((start, end), 0)
    assert lowered < gene.posteriors[3] - 0.01


@pytest.mark.parametrize("letters", [b"", b"ATG", b"N" * 500, b"CAGGTA" * 3000])
def test_sequences_with_next_to_nothing(human, letters):
    for gene in find_eukaryote_genes([SequenceRecord("a", letters)], human).genes:
        assert_translates(gene, letters)


def test_random_dna_has_few_exons(human):
    record = SequenceRecord("a", dna(np.random.default_rng(0), 100_000, "AAACCGGTTT").encode())
    assert sum(exons_of(find_eukaryote_genes([record], human).genes).values()) < 25


def test_training_makes_a_model_for_a_new_species(tmp_path):
    record, known = spliced_species()
    given = [gene.extended(-3) for gene in known]
    given[0] = given[0].extended(1)
    given[1] = given[1]._replace(fault="pseudogene")
    given[2] = given[2]._replace(sequence="chrUn")
    given[3] = given[3]._replace(
        exons=tuple((a + 3 * (n > 0), b) for n, (a, b) in enumerate(known[3].exons))
    )
    training = train_eukaryote_model([record._replace(name="1")], given, threads=2)
    assert training.audit.stops_added == len(training.genes) == 46
    assert training.audit.reasons() == {
        "a broken frame: its length is not a multiple of 3": ["t0"],
        "pseudogene": ["t1"],
        "its sequence is not in the genome": ["t2"],
        "a non-canonical intron": ["t3"],
    }
    training.model.save(tmp_path / "m.json")
    other, truth = spliced_species(seed=1, n_genes=20)
    found = find_eukaryote_genes([other], load_eukaryote_model(tmp_path / "m.json")).genes
    assert found == find_eukaryote_genes([other], training.model).genes
    assert evaluate(found, truth).exon.f1 > 0.9

    content = json.loads((tmp_path / "m.json").read_text())
    content["tables"]["donor_core"].pop()
    (tmp_path / "m.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match=r"m.json: tables.donor_core must have shape"):
        load_eukaryote_model(tmp_path / "m.json")


def test_too_few_genes_and_wrong_names_are_refused():
    record, known = spliced_species(n_genes=5)
    with pytest.raises(InputError, match="needs 20 intact genes"):
        train_eukaryote_model([record], known)
    with pytest.raises(InputError, match=r"annotation \(chr1\) matches the input's \(scaffold\)"):
        train_eukaryote_model([record._replace(name="scaffold")], known)
