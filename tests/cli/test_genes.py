import json
from pathlib import Path

from Bio import SeqIO

from strandwise.formats.annotation.writing import write_gff3

from builders import EXAMPLES, HUMAN, fasta
from gene_builders import bacterium, spliced_species


def saved(record, genes, name=None):
    Path("genome.fa").write_text(fasta({name or record.name: record.letters.decode()}))
    with Path("known.gff3").open("w") as stream:
        write_gff3(stream, [], genes, 1)


def test_prokaryote_writes_every_format(cli):
    record, genes = bacterium(code=4)
    saved(record, [gene._replace(sequence="<b>$x$") for gene in genes], "<b>$x$ a description")
    outputs = ["--gtf", "g.gtf", "--proteins", "p.fa", "--cds", "c.fa", "--save-model", "m.json"]
    result = cli("genes", "prokaryote", "genome.fa", *outputs, "--report", "r.html", "--quiet")
    assert "table 4" in result.err
    assert "<b>$x$" not in Path("r.html").read_text()
    with Path("p.fa").open() as proteins, Path("c.fa").open() as bases:
        pairs = list(zip(SeqIO.parse(proteins, "fasta"), SeqIO.parse(bases, "fasta"), strict=True))
    assert len(pairs) == sum(row[2] == "CDS" for row in result.rows) > 80
    assert all(
        protein.seq == cds.seq.translate(table=4, cds=True)
        for protein, cds in pairs
        if "partial" not in protein.description
    )
    assert cli("genes", "prokaryote", "genome.fa", "--model", "m.json").out == result.out
    table = cli("genes", "evaluate", "g.gtf", "known.gff3", "--report", "e.html").rows
    assert [row[0] for row in table] == ["level", "base", "exon", "gene", "stop"]
    assert float(table[4][1]) > 0.95


def test_eukaryote_takes_predicted_genes_as_hints(cli):
    cli("genes", "eukaryote", HUMAN, "--model", "human", "-o", "g.gff3", "--report", "r.html")
    cli("genes", "eukaryote", HUMAN, "--model", "human", "--hints", "g.gff3", "-o", "h.gff3")
    assert float(cli("genes", "evaluate", "h.gff3", "g.gff3").rows[2][3]) > 0.97
    Path("none.fa").write_text(">a\nACGT\n>empty\n")
    result = cli(
        "genes", "eukaryote", "none.fa", "--model", "fly", "-o", "n.gff3", "--report", "r.html"
    )
    assert "1 sequence(s) are empty" in result.err
    assert cli("genes", "evaluate", "n.gff3", "g.gff3").rows[2][1:3] == ["0.0000", "NA"]


def test_eukaryote_chooses_a_model_and_refuses_one_that_does_not_fit(cli):
    chosen = cli("genes", "eukaryote", HUMAN, "--save-model", "m.json")
    assert "shipped model mammal" in chosen.err
    assert cli("genes", "eukaryote", HUMAN, "--model", "m.json").out == chosen.out
    cli("genes", "eukaryote", HUMAN, "--model", "yeast", error="does not fit.* --model.* --force")
    assert "does not fit" in cli("genes", "eukaryote", HUMAN, "--model", "yeast", "--force").err
    cli("genes", "eukaryote", HUMAN, "--code", "2", error="--code must be a nuclear code")


def test_train_and_splice(cli):
    record, genes = spliced_species(n_genes=25)
    saved(record, [genes[0].extended(1)._replace(name="=1+1"), *genes[1:]])
    result = cli(
        "genes", "train", "genome.fa", "known.gff3", "--left-out", "l.tsv", "--report", "r.html"
    )
    assert json.loads(result.out)["trained_on"]["genes"] == 24
    assert Path("l.tsv").read_text().splitlines()[1].startswith("'=1+1\tchr1\t")
    cli("genes", "splice", "genome.fa", "known.gff3", "--score", "genome.fa", "-o", "a")
    cli("genes", "splice", "genome.fa", "--model", "a/splice.json", "-o", "b")
    assert Path("a/sites.bed").read_text() == Path("b/sites.bed").read_text() != ""
    assert len(Path("a/accuracy.tsv").read_text().splitlines()) == 7


def test_mistakes(cli):
    cli("genes", "eukaryote", HUMAN, "--model", "mouse", error="no model mouse; .* mammal, fly")
    cli(
        "genes",
        "eukaryote",
        HUMAN,
        "--model",
        EXAMPLES / "die.json",
        error="its format is 'strandwise-hmm'",
    )
    cli("genes", "train", HUMAN, error="also give its annotation")
    cli("genes", "prokaryote", HUMAN, "--proteins", HUMAN, error="is also an input")
