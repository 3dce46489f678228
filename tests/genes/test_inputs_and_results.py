"""Each form of input gives what its file gives, and results hold what their files do."""

import io
import subprocess
import sys
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from Bio import SeqIO
from Bio.SeqFeature import SeqFeature

from strandwise import InputError, genes
from strandwise.data.evidence import hints_of
from strandwise.formats.annotation import read_genes, read_hints
from strandwise.formats.genome import find_region
from strandwise.inputs.annotations import as_annotated_genome, as_evidence, as_genes, as_intervals
from strandwise.inputs.sequences import as_genome

from builders import EXAMPLES, HUMAN, fasta
from gene_builders import bacterium, genbank, spliced_species

GFF_COLUMNS = ["seqid", "source", "type", "start", "end", "score", "strand", "phase", "attributes"]
RECORD, KNOWN = spliced_species(n_genes=25)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def found():
    return genes.find_eukaryote_genes(HUMAN, "human")


def genbank_text():
    locations = [("<1..>90", "/codon_start=2"), ("complement(100..160)", "/pseudo")]
    for gene in KNOWN:
        parts = "join(" + ",".join(f"{start + 1}..{end}" for start, end in gene.exons) + ")"
        place = parts if gene.strand == "+" else f"complement({parts})"
        locations.append((place, f'/locus_tag="{gene.locus}"'))
    locus = f"LOCUS       chr1 {len(RECORD.letters):>23} bp    DNA     linear   UNK 01-JAN-1980\n"
    return locus + genbank(RECORD, locations).partition("\n")[2]


def parsed():
    return SeqIO.parse(io.StringIO(genbank_text()), "genbank")


@pytest.mark.parametrize("name", ["g.gff3", "g.gtf"])
def test_text_and_frames_of_gff_columns(found, name):
    found.save("g.gff3", gtf="g.gtf")
    style = {"sep": "\t", "comment": "#", "quoting": 3}
    frame = pd.read_csv(name, names=GFF_COLUMNS, **style)
    columns = frame.to_dict("list")
    forms = [frame, frame[GFF_COLUMNS[::-1]], pd.read_csv(name, header=None, **style)]
    for form in [Path(name).read_text(), *forms, columns, pl.DataFrame(columns)]:
        assert as_genes(form, "a") == read_genes(name)
        assert hints_of(as_evidence(form, "a")) == read_hints(name)
    assert [gene[:5] for gene in as_genes(frame, "a")] == [gene[:5] for gene in found.genes]
    assert as_genes(found, "a") == as_genes(iter(found.genes), "a") == found.genes


def test_biopython_records():
    Path("g.gb").write_text(genbank_text())
    expected, record = read_genes("g.gb"), next(parsed())
    for form in (genbank_text(), record, [record], parsed(), {"chr1": record}):
        assert as_genes(form, "a") == expected
    record.id = "M1.1"
    for form, name in ((iter([record]), "M1.1"), ({"x": record}, "x"), (genbank_text(), "chr1")):
        sequences, known = as_annotated_genome(form, None, ("a", "b"))
        assert {one.name for one in sequences} == {gene.sequence for gene in known} == {name}
    record.features = []
    assert as_genes(record, "a", may_be_empty=True) == []
    with pytest.raises(InputError, match="`a` has no CDS"):
        as_genes(record, "a")
    record.features = [SeqFeature(type="CDS")]
    with pytest.raises(InputError, match="`a`: cannot read CDS 1 of M1"):
        as_genes(record, "a")


def test_what_is_not_an_annotation_is_refused(found):
    training = genes.Training(None, None, KNOWN)  # whose genes are in other coordinates
    for wrong in (found.to_frame(), found.exon_frame(), training, iter([]), [KNOWN[0], 1], 3):
        with pytest.raises(InputError, match="`reference`"):
            genes.evaluate(found, wrong)
    with pytest.raises(InputError, match="also give `annotation`"):
        genes.train_splice_model([RECORD])
    with pytest.raises(InputError, match=r"`model` must be .* ProkaryoteModel"):
        genes.find_prokaryote_genes([RECORD], model=genes.load_eukaryote_model("fly"))


def test_genomes_and_models_in_memory():
    record, _ = bacterium()
    text = fasta({record.name: record.letters.decode()})
    Path("g.fa").write_text(text)
    first = genes.find_prokaryote_genes("g.fa")
    first.save("g.gff3", save_model="m.json")
    forms = text, {record.name: record.letters}, SeqIO.parse(io.StringIO(text), "fasta")
    for form, model in zip(forms, (first, first.model, "m.json"), strict=True):
        assert genes.find_prokaryote_genes(form, model=model).genes == first.genes
    assert len(repr(first.model)) < 100
    for clash in ({"save_model": "g.gff3"}, {"proteins": "g.fa"}):
        with pytest.raises(InputError, match=r"two results|also an input"):
            first.save("g.gff3", **clash)


def test_frames_are_the_files_counted_from_0(found):
    found.save("g.gff3")
    rows = pl.read_csv("g.gff3", separator="\t", comment_prefix="#", has_header=False)
    for kind, frame in (("mRNA", found.to_frame()), ("CDS", found.exon_frame())):
        places = [(row[0], row[3] - 1, row[4], row[6]) for row in rows.rows() if row[2] == kind]
        assert frame["chrom", "start", "end", "strand"].rows() == places
    assert as_intervals(found, "a").on(found.genes[0].sequence).starts[0] == found.genes[0].start
    nothing = genes.find_eukaryote_genes("ACGT", "fly")
    assert nothing.to_frame().schema == found.to_frame().schema
    assert nothing.plot() and nothing.plot_density() and nothing.plot_lengths()


def test_splice_sites_can_be_read_and_saved_twice():
    training = genes.train_splice_model(parsed(), score=[RECORD])
    scores = genes.score_splice_sites([RECORD], training)
    assert scores.to_frame().equals(training.sites_frame()) and "<td>" in scores._repr_html_()
    for result in (scores, training, scores):
        result.save("out")
        lines = Path("out/sites.bed").read_text().splitlines()
        assert len(lines) == sum(len(part.starts) for part in result) == scores.to_frame().height
    assert genes.score_splice_sites([RECORD], training, threshold=1e3).to_frame().is_empty()
    with pytest.raises(InputError, match="call again with `score`"):
        genes.train_splice_model([RECORD], KNOWN).sites_frame()


def test_test_genes_in_each_form():
    ways = {"test": KNOWN}, {"test": ([RECORD], KNOWN)}, {"test_genome": genbank_text()}
    results = [genes.train_splice_model([RECORD], KNOWN, **way) for way in ways]
    assert len({result.summary for result in results}) == 1 and not results[0].cross_validated


def test_a_small_bacterium_loads_only_what_it_needs():
    call = f"sw.genes.find_prokaryote_genes({str(EXAMPLES / 'bacterium.fa.gz')!r}).save('g.gff3')"
    code = f"import sys, strandwise as sw; {call}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"polars", "matplotlib", "strandwise.genes.eukaryote"} & set(loaded)


@pytest.mark.parametrize("find", [genes.find_prokaryote_genes, genes.find_eukaryote_genes])
def test_locus_tags_are_in_every_output(find):
    model = "escherichia" if find is genes.find_prokaryote_genes else "human"
    found = find(HUMAN, model=model, locus_tag="AB1")
    found.save("g.gff3", gtf="g.gtf", proteins="p.fa", cds="c.fa")
    tags = [f"AB1_{number:05}" for number in range(1, len(found.genes) + 1)]
    assert tags and found.to_frame()["name"].to_list() == [f"{tag}.t1" for tag in tags]
    for name, mark in (("g.gff3", "locus_tag=AB1_"), ("g.gtf", 'locus_tag "AB1_')):
        assert [gene.locus for gene in read_genes(name)] == tags
        assert all(mark in row for row in Path(name).read_text().splitlines() if "\tCDS\t" in row)
    assert all(Path(name).read_text().startswith(">AB1_00001.t1 ") for name in ("p.fa", "c.fa"))
    for wrong in ("", "AB", "1AB", "AB_C", "A;B=C", "ABC\n", "A" * 13):
        with pytest.raises(InputError, match="`locus_tag` must be 3 to 12"):
            find(HUMAN, model=model, locus_tag=wrong)


@pytest.mark.parametrize(("locus", "name"), [("NC_012345", "NC_012345.3"), ("piece1", "piece1")])
def test_genbank_names_keep_their_version_and_match_without_it(locus, name):
    first, rest = genbank_text().replace("chr1", locus).split("\n", 1)
    text = f"{first}\nVERSION     NC_012345.3  GI:1\n{rest}"
    sequences, known = as_annotated_genome(text, None, ("a", "b"))
    assert {one.name for one in sequences} == {gene.sequence for gene in known} == {name}
    bare = [gene._replace(sequence=locus) for gene in KNOWN]
    assert genes.evaluate(text, bare).gene.sensitivity == 1
    assert not genes.train_splice_model(text, bare).warnings
    assert len(as_intervals(f"{locus}\t5\t9\n", "a").on(name).starts) == 1
    assert find_region(lambda _: as_genome(text, "a"), f"{locus}:1-9")[1] == (name, 0, 9)
