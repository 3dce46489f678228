"""Mixtures of prokaryotes: seeing them, each contig's code, and streaming."""

import json
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from Bio import SeqIO

from strandwise import InputError, genes
from strandwise.data.genes import reverse_complement
from strandwise.data.sequences import SequenceRecord
from strandwise.genes import find_prokaryote_genes
from strandwise.genes.metagenome.detection import is_mixture
from strandwise.genes.metagenome.model import shipped_model
from strandwise.genes.metagenome.neighbours import row_sums
from strandwise.genes.prokaryote.frames import codon_sums

from builders import fasta
from gene_builders import assert_translates, bacterium, dna, mirrored, mixture, shapes

CONTIGS, STOPS, CODES = mixture()


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def found():
    return find_prokaryote_genes(CONTIGS, locus_tag="MIX")


@pytest.mark.parametrize(("width", "kind"), [(2, np.int32), (16, np.int16), (64, np.int16)])
def test_the_kernels_against_plain_sums(width, kind):
    rng = np.random.default_rng(0)
    words, table = rng.integers(0, 50, 300, np.int32), rng.integers(-999, 999, (50, width), kind)
    words = words.astype(np.uint8) if width == 64 else words
    firsts, lasts = np.array([[270, 90, 90, 3, 30, 31, 7], [300, 300, 300, 300, 300, 61, 7]])
    plain = [
        table[words[a + 2 : b : 3]].sum(axis=0) / 8 for a, b in zip(firsts, lasts, strict=True)
    ]
    assert (codon_sums(words, table, firsts, lasts, 8) == plain).all()
    with pytest.raises(IndexError):
        codon_sums(words, table, firsts, lasts + 3, 8)
    groups = rng.integers(0, 4, 50)
    assert (row_sums(groups, table, 5) == np.eye(5)[groups].T @ table).all()


def test_a_mixture_is_seen_and_each_contig_gets_its_code(found):
    assert found.meta and "several organisms" in found.notes[0]
    ours = {(*gene[:2], gene.three_prime) for gene in found.genes if not gene.lacks_stop}
    assert 2 * len(ours & STOPS) / (len(ours) + len(STOPS)) > 0.93
    pairs = list(zip(found.genes, found.codes, strict=True))
    assert np.mean([code == CODES[gene.sequence] for gene, code in pairs]) > 0.93
    assert found.code == 11 and found.to_frame()["code"].to_list() == found.codes
    assert ["table 4" in found.warnings[0], "table 15" in found.warnings[1]] == [True, True]
    letters = {record.name: record.letters for record in CONTIGS}
    for gene, code in pairs:
        assert_translates(gene, letters[gene.sequence], code)
    assert found.coding == [gene.bases(letters[gene.sequence]) for gene in found.genes]
    assert [one.name for one in found.sequences] == list(letters)


def test_every_file_has_each_genes_code(found):
    found.save("g.gff3", gtf="g.gtf", proteins="p.fa", cds="c.fa", report="r.html")
    for name, mark in (("g.gff3", ";transl_table={};"), ("g.gtf", ' transl_table "{}";')):
        rows = [row for row in Path(name).read_text().splitlines() if "\tCDS\t" in row]
        assert all(mark.format(code) in row for row, code in zip(rows, found.codes, strict=True))
    with Path("p.fa").open() as proteins, Path("c.fa").open() as bases:
        rows = zip(SeqIO.parse(proteins, "fasta"), SeqIO.parse(bases, "fasta"), strict=True)
        for (protein, cds), code, acids in zip(rows, found.codes, found.proteins, strict=True):
            assert protein.description.endswith(f" transl_table={code}") and protein.seq == acids
            assert cds.seq.translate(table=code).rstrip("*")[1:] == acids[1:]
    assert "Genetic codes" in Path("r.html").read_text()


def test_one_genome_in_pieces_is_no_mixture_and_either_can_be_forced():
    draft = [record for record in CONTIGS if record.name.startswith("s0_")]
    assert not find_prokaryote_genes(draft).meta and find_prokaryote_genes(draft, meta=True).meta
    single = find_prokaryote_genes(CONTIGS, meta=False)
    assert not single.meta and len(set(single.codes)) == 1
    assert set(find_prokaryote_genes(draft, meta=True, code=25).codes) == {25}
    assert isinstance(find_prokaryote_genes(draft[:3], meta=False).model, genes.ProkaryoteModel)
    for model, meta in (("escherichia", True), ("metagenome", False)):
        with pytest.raises(InputError, match=f"cannot go with `meta={meta}`"):
            find_prokaryote_genes(draft, model=model, meta=meta)


def test_a_mixture_of_one_code_is_seen_by_its_composition():
    rng = np.random.default_rng(0)
    others = [SequenceRecord(f"at{n}", dna(rng, 2000, "AAACGTTT").encode()) for n in range(4)]
    assert is_mixture([record for record in CONTIGS if CODES[record.name] == 11] + others)
    assert not is_mixture(others)


def test_a_long_contig_trains_its_own_model(monkeypatch):
    monkeypatch.setattr("strandwise.genes.metagenome.finder.MIN_OWN_MODEL", 60_000)
    record, _ = bacterium(7, code=4)
    mixed = find_prokaryote_genes([*CONTIGS[:5], record, CONTIGS[5]], meta=True)
    rows = [row for row in zip(mixed.genes, mixed.codes, strict=True) if row[0][0] == record.name]
    alone = find_prokaryote_genes([record]).genes
    assert [(gene[:3], code) for gene, code in rows] == [(gene[:3], 4) for gene in alone]


def test_strands_case_circles_and_gaps():
    record, known = bacterium(n_genes=3)
    size, whole = len(record.letters), find_prokaryote_genes([record], meta=True)
    flipped = record._replace(letters=reverse_complement(record.letters).lower())
    assert shapes(find_prokaryote_genes([flipped], meta=True).genes) == mirrored(whole.genes, size)
    cut = known[1].start + 150
    turned = SequenceRecord("a", record.letters[cut:] + record.letters[:cut], circular=True)
    assert sorted(find_prokaryote_genes([turned], meta=True).proteins) == sorted(whole.proteins)
    gapped = SequenceRecord("a", record.letters[:cut] + b"N" * 20 + record.letters[cut:])
    assert sum(gene.partial for gene in find_prokaryote_genes([gapped], meta=True).genes) == 2


@pytest.mark.parametrize("meta", [None, True])
def test_contigs_with_next_to_nothing(meta):
    texts = [b""] * 7 + [b"A", b"ACGTACG", b"N" * 900, b"A" * 900, b"GC" * 450, b"ATG" * 300]
    records = [SequenceRecord(f"c{index}", text) for index, text in enumerate(texts)]
    for chosen in (records[:2], records[6:9], records):
        result = find_prokaryote_genes(chosen, meta=meta)
        assert all(gene.lacks_stop for gene in result.genes) and result.plot_codes()
    assert result.warnings[-1] == "7 sequence(s) are empty: c0, c1, c2, c3, c4 and 2 more."


def test_batches_stream_in_order_on_any_threads(monkeypatch):
    monkeypatch.setattr("strandwise.genes.api.prokaryote._MIXTURE_BATCH", 20_000)
    monkeypatch.setattr("strandwise.genes.metagenome.detection._MAX_SEQUENCES", 10)
    monkeypatch.setattr("strandwise.genes.result.prokaryote._SHOWN_BATCHES", 2)
    monkeypatch.setattr("strandwise.output.spool._HELD_BYTES", 1)
    one, three = (find_prokaryote_genes(iter(CONTIGS), threads=count) for count in (1, 3))
    assert one.meta and one.genes == three.genes == pickle.loads(pickle.dumps(three)).genes
    assert [gene.locus for gene in one.genes] == [f"g{n + 1}" for n in range(one.totals["genes"])]
    assert [record.name for record in CONTIGS] == [sequence.name for sequence in one.sequences]
    one.report("r.html")
    assert f"of the {len(CONTIGS)} sequences" in Path("r.html").read_text()


def test_memory_does_not_grow_with_the_contigs(monkeypatch):
    monkeypatch.setattr("strandwise.genes.api.prokaryote._MIXTURE_BATCH", 40_000)
    monkeypatch.setattr("strandwise.formats.sequences.fasta._CHUNK", 10_000)
    monkeypatch.setattr("strandwise.output.spool._HELD_BYTES", 1)
    monkeypatch.setattr("strandwise.output.spool._HELD_NAMES", 100)
    peaks, text = [], CONTIGS[0].letters[:100].decode()
    for count in (400, 400, 5000):
        Path("in.fa").write_text(fasta({f"{'n' * 600}{index}": text for index in range(count)}))
        tracemalloc.start()
        find_prokaryote_genes("in.fa", meta=True, threads=1).save("g.gff3", proteins="p.fa")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 1_500_000  # the names alone are twice that


@pytest.mark.parametrize("first", [1, 5])
def test_a_repeated_name_is_refused_however_many_there_are(first, monkeypatch):
    monkeypatch.setattr("strandwise.output.spool._HELD_NAMES", 3)
    names = [*range(8), first]
    with pytest.raises(InputError, match=f"name c{first} is also on line {2 * first + 1};"):
        find_prokaryote_genes("".join(f">c{name}\nACGT\n" for name in names))
    with pytest.raises(InputError, match=f"two sequences named c{first}"):
        find_prokaryote_genes([SequenceRecord(f"c{name}", b"ACGT") for name in names])


def test_the_model_is_saved_and_checked(found):
    found.save("g.gff3", save_model="m.json")
    for model in ("m.json", found, genes.load_prokaryote_model("metagenome")):
        assert find_prokaryote_genes(CONTIGS, model=model, locus_tag="MIX").genes == found.genes
    assert len(shipped_model().trained_on["genomes"]) == 36
    content = json.loads(Path("m.json").read_text())
    content["tables"]["scorer_2"].pop()
    Path("m.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match="do not fit together"):
        genes.load_prokaryote_model("m.json")


def test_a_filtered_result_is_saved_as_it_is():
    result = find_prokaryote_genes(CONTIGS)
    result.save("all.gff3")
    kept = [index for index, code in enumerate(result.codes) if code == 4]
    result.genes, result.coding = ([one[i] for i in kept] for one in (result.genes, result.coding))
    result.save("some.gff3", proteins="p.fa")
    everything, some = (Path(name).read_text() for name in ("all.gff3", "some.gff3"))
    assert some.count("transl_table") == everything.count("transl_table=4") == len(kept)
    assert set(some.splitlines()) < set(everything.splitlines())
