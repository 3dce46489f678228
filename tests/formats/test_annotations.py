import io

import pytest

from strandwise import InputError
from strandwise.data.genes import Gene, by_locus
from strandwise.data.sequences import SequenceRecord
from strandwise.formats.annotation import read_genes
from strandwise.formats.annotation.writing import Extent, write_gff3, write_gtf
from strandwise.formats.genome import read_genome

from gene_builders import genbank

GENES = [
    Gene("c;1", "+", ((10, 20), (50, 61), (90, 93)), "t1", "g1", posteriors=(1, 0.5, 0.25)),
    Gene("c;1", "-", ((100, 111), (150, 160)), "t2", "g2", posteriors=(1, 1)),
    Gene("c;1", "-", ((200, 210), (250, 260)), "t3", "g3", 2, True, False, (1, 1)),
]


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "file").write_bytes(text.encode())
        return tmp_path / "file"

    return save


def rows(*lines):
    return "".join("\t".join(line.split(" ", 8)) + "\n" for line in lines)


def test_what_is_written_reads_back(saved):
    gff3, gtf = io.StringIO(), io.StringIO()
    write_gff3(gff3, [Extent("c;1", 300, True)], GENES, 1)
    write_gtf(gtf, GENES)
    bare = [gene._replace(posteriors=()) for gene in GENES]
    untidy = "\ufeff" + gff3.getvalue().replace("\n", "\r\n\r\n") + "##FASTA\n>c\nACGT\n"
    assert read_genes(saved(untidy)) == bare
    assert [gene[:6] for gene in read_genes(saved(gtf.getvalue()))] == [gene[:6] for gene in bare]
    cds = [line.split("\t") for line in gff3.getvalue().splitlines() if "\tCDS\t" in line]
    assert [(row[0], row[3], row[7]) for row in cds[:5]] == [
        ("c%3B1", start, phase)
        for start, phase in zip(["11", "51", "91", "101", "151"], "02020", strict=True)
    ]
    assert "\tCDS\t104\t111\t" in gtf.getvalue()


def test_gff_as_others_write_it(saved):
    text = rows(
        "c x pseudogene 1 90 . + . ID=p",
        "c x CDS 1 90 . + 0 Parent=p",
        "c x cds 101 130 . + 0 Parent=a,b",
        "c x CDS 151 180 . + 0 Parent=a",
        "c x stop_codon 181 182 . + 0 Parent=a",
        "c x stop_codon 201 201 . + 1 Parent=a",
        "c x mRNA 101 201 . + . ID=a;Parent=g",
        "c x CDS 301 390 . - 0 .",
        "c x CDS 401 490 . - 0 .",
    )
    genes = read_genes(saved(text))
    assert [gene.fault for gene in genes] == ["pseudogene", "", "", "", ""]
    assert (genes[1].exons, genes[1].locus) == (((100, 130), (150, 182), (200, 201)), "g")


def test_genbank(saved):
    record = SequenceRecord("NC_1", b"ACGT" * 75)
    locations = [
        ("complement(join(<11..20,51..61))", '/gene="a"', "/codon_start=2"),
        ("join(281..300,1..10)",),
        ("complement(join(281..300,1..10))", "/pseudo"),
        ("join(X1.1:1..9,20..28)",),
    ]
    path = saved(genbank(record, locations, "circular"))
    assert list(read_genome(path)) == [("NC_1", record.letters.lower(), True)]
    first, *others = read_genes(path)
    assert first == Gene("NC_1", "-", ((10, 20), (50, 61)), "a", "a", 1, lacks_stop=True)
    assert [(gene.strand, gene.exons, gene.fault) for gene in others] == [
        ("+", ((280, 310),), ""),
        ("-", ((280, 310),), "pseudogene"),
        ("+", ((19, 28),), "part of it is on another record"),
    ]
    with pytest.raises(InputError, match=r"LOCUS line says 300; is it truncated"):
        list(read_genome(saved(genbank(record, [])[:-30])))


def test_a_fasta_header_can_say_circular(saved):
    path = saved(">a [topology=circular]\nAC\n>b circular=true\nAC\n>c circular=false\nAC\n")
    assert [record.circular for record in read_genome(path)] == [True, True, False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (rows("c x exon 1 9 . + . ID=a"), "no CDS features, only exon"),
        (rows("c x CDS 9 1 . + 0 ID=a"), "line 1: expected an end"),
        (rows("c x CDS 1 9 . . 0 ID=a"), "line 1: a CDS needs a strand"),
        ("c\t1\t9\n", "expected GFF3 or GTF"),
        ("##gff-version 3\n", "no CDS features"),
    ],
)
def test_faults_are_named(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_genes(saved(text))


def test_genepred(saved):
    text = (
        "#bin\tname\n"
        + "5\tt\tc\t-\t0\t90\t10\t70\t3\t0,40,80,\t20,75,90,\t0\tG\r\n\r\n"
        + "5\tn\tc\t+\t0\t9\t9\t9\t1\t0,\t9,\n"
    )
    assert read_genes(saved(text)) == [Gene("c", "-", ((10, 20), (40, 70)), "t", "G")]


DIALECTS = {
    "TAIR": """
        gene 1 90 ID=A
        mRNA 1 90 ID=A.1;Parent=A
        protein 1 90 ID=A.1-Protein;Derives_from=A.1
        CDS 1 30 Parent=A.1,A.1-Protein;
        CDS 61 90 Parent=A.1,A.1-Protein;
        gene 101 190 ID=B
        mRNA 101 190 ID=B.1;Parent=B
        CDS 101 190 Parent=B.1,B.1-Protein;""",
    "JGI": """
        CDS 1 30 name "A"; proteinId 1; exonNumber 1
        CDS 61 90 name "A"; proteinId 1; exonNumber 2
        stop_codon 88 90 name "A"
        CDS 101 190 name "B"; proteinId 2; exonNumber 1""",
    "WormBase": """
        CDS 1 90 CDS "A"
        coding_exon 1 30 CDS "A"
        coding_exon 61 90 CDS "A"
        CDS 101 190 CDS "B"
        coding_exon 101 190 CDS "B\"""",
    "SGD": """
        gene 1 90 ID=A
        CDS 1 30 Parent=A_mRNA;Name=A_CDS
        CDS 61 90 Parent=A_mRNA;Name=A_CDS
        mRNA 1 90 ID=A_mRNA;Parent=A
        gene 101 190 ID=B
        CDS 101 190 Parent=B;Name=B_CDS""",
    "NCBI's virus": """
        gene 1 190 ID=gene-1
        CDS 1 30 ID=cds-A;Parent=gene-1;protein_id=A
        CDS 61 90 ID=cds-A;Parent=gene-1;protein_id=A
        CDS 101 190 ID=cds-B;Parent=gene-1;protein_id=B""",
    "one transcript_id": """
        CDS 1 30 gene_id "A"; transcript_id "unknown_transcript_1";
        CDS 61 90 gene_id "A"; transcript_id "unknown_transcript_1";
        CDS 101 190 gene_id "B"; transcript_id "unknown_transcript_1";""",
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_database_gives_its_genes(saved, dialect):
    rows = (line.split(maxsplit=3) for line in DIALECTS[dialect].strip().splitlines())
    text = "".join("1\tx\t{}\t{}\t{}\t.\t+\t0\t{}\n".format(*row) for row in rows)
    assert [gene.exons for gene in read_genes(saved(text))] == [((0, 30), (60, 90)), ((100, 190),)]


def test_isoforms_that_do_not_overlap_are_one_gene_if_a_record_says_so(saved):
    row = '1\tx\t{}\t{}\t{}\t.\t+\t0\tgene_id "A"; transcript_id "{}";\n'.format
    isoforms = row("CDS", 1, 30, "a") + row("CDS", 61, 90, "b")
    assert len(by_locus(read_genes(saved(isoforms)))) == 2
    assert len(by_locus(read_genes(saved(row("gene", 1, 90, "") + isoforms)))) == 1
