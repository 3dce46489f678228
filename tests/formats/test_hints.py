import re

import pandas as pd
import pytest

from strandwise import InputError
from strandwise.data.evidence import HintKind, hints_of
from strandwise.data.genes import Hint
from strandwise.formats.annotation import read_hints
from strandwise.inputs.annotations import as_evidence
from strandwise.messages import collecting

pytestmark = pytest.mark.filterwarnings("ignore::strandwise.StrandwiseWarning")


def gff(*lines):
    return "".join("\t".join(line.split(" ", 8)) + "\n" for line in lines)


def read(value):
    """Each hint as (kind, start, end, sign, support), and the warnings."""
    with collecting() as messages:
        evidence = as_evidence(value, "hints")
    found = [
        (HintKind(kind).name, start, end, sign, support)
        for columns in evidence.values()
        for start, end, sign, kind, support in zip(*(c.tolist() for c in columns), strict=True)
    ]
    return found, " ".join(messages.warnings)


@pytest.mark.parametrize(
    ("types", "width", "kind"),
    [
        ("intron Intron", 50, "INTRON"),
        ("exon", 50, "EXON"),
        ("exonpart ep", 50, "EXON_PART"),
        ("CDS", 50, "CDS"),
        ("CDSpart cp", 50, "CDS_PART"),
        ("start", 3, "START"),
        ("stop", 3, "STOP"),
        ("dss", 1, "DONOR"),
        ("ass", 1, "ACCEPTOR"),
        ("irpart nonexonpart nep intronpart ip", 50, "NONEXON"),
    ],
)
def test_augustus_types_add_their_multiplicities(types, width, kind):
    lines = [f"c b2h {name} 11 {10 + width} 0 - . mult=3;pri=4;src=E" for name in types.split()]
    assert read(gff(*lines)) == ([(kind, 10, 10 + width, -1, 3 * len(lines))], "")


def test_a_group_of_augustus_hints_implies_nothing():
    text = gff(
        "c b2h exon 11 30 0 . . grp=a;pri=4;src=E",
        "c b2h intron 31 70 0 . . grp=a;pri=4;src=E",
        "c b2h exon 71 90 0 . . group=a;source=E",
        "c x intron 31 70 0 + . src=P;mult=2;",
    )
    assert read(text)[0] == [
        ("EXON", 10, 30, 0, 1),
        ("INTRON", 30, 70, 0, 1),
        ("CODING_INTRON", 30, 70, 1, 2),
        ("EXON", 70, 90, 0, 1),
    ]


def test_prothint_counts_proteins_in_the_score():
    text = gff(
        "c ProtHint start_codon 11 13 4 + 0 al_score=0.1; CDS_overlap=0;",
        "c ProtHint Intron 31 70 25 + . al_score=0.5; splice_sites=gt_ag; topProt=TRUE;",
        "c ProtHint stop 88 90 2 + 0 src=P;mult=24;pri=4;al_score=0.4;",
        "c ProtHint CDSpart 71 80 9 + 2 grp=1_0:00027c_293_g;src=C;pri=4;",
    )
    assert read(text)[0] == [
        ("START", 10, 13, 1, 4),
        ("CODING_INTRON", 30, 70, 1, 25),
        ("CDS_PART", 70, 80, 1, 1),
        ("STOP", 87, 90, 1, 24),
    ]


def test_unused_rows_are_counted_and_a_useless_file_is_refused():
    useless = gff(
        "c x tss 1 1 0 + . src=E",
        "c x UTRpart 1 9 0 + . src=E",
        "c x UTRpart 5 9 0 + . src=E",
        "c x intorn 1 90 0 + . src=E",
        "c x start 1 30 0 + . src=E",
        "c x ep 1 30 0 + . src=E;mult=0",
    )
    found, warned = read(useless + gff("c x ep 1 9 0 + . src=E"))
    assert len(found) == 1
    assert sorted(warned.removeprefix("`hints`: left out ").rstrip(".").split(", ")) == [
        "1 row(s) of the unknown type 'intorn'",
        "1 row(s) of the unused type 'tss'",
        "1 row(s) that give no exact codon or splice site",
        "1 row(s) with no support",
        "2 row(s) of the unused type 'UTRpart'",
    ]
    with pytest.raises(InputError, match=r"no usable hints; left out: 2 row.* 'UTRpart'"):
        read(useless)
    with pytest.raises(InputError, match=r"no usable hints; left out: 1 row.* outline no exons"):
        read(gff("c x gene 1 90 . + . ID=g"))
    assert read("##gff-version 3\n") == ([], "`hints` has no rows, so it gives no hints.")


@pytest.mark.parametrize("count", ["many", "-2", "nan", "inf"])
def test_a_wrong_multiplicity_is_refused(count):
    with pytest.raises(InputError, match="line 2: expected a number from 0"):
        read(gff("c x ep 1 9 0 + . src=E", f"c x ep 1 9 0 + . src=E;mult={count}"))


def miniprot(strand="+", first=1, stop=True, about="Rank=1;Identity=0.9", shift=0):
    """Three exons, which are the same on either strand."""
    spans = [(11, 40), (71, 100), (131, 160)][:: 1 if strand == "+" else -1]
    rows = [("mRNA", 11, 160, f"ID=MP1;{about};Target=p {first} 40")]
    for number, span in enumerate(spans):
        rows.append(
            ("CDS", *span, f"Parent=MP1;Target=p {first + 10 * number} {first + 10 * number + 9}")
        )
    if stop:
        rows.append(("stop_codon", *((158, 160) if strand == "+" else (11, 13)), "Parent=MP1"))
    lines = (
        f"c miniprot {kind} {a + shift} {b + shift} 50 {strand} 0 {rest}"
        for kind, a, b, rest in rows
    )
    return "##gff-version 3\n##PAF\tp\t40\n" + gff(*lines)


@pytest.mark.parametrize("strand", "+-")
@pytest.mark.parametrize("first", [1, 11])
@pytest.mark.parametrize("stop", [True, False])
def test_a_protein_alignment_ends_an_exon_only_at_a_start_or_stop(strand, first, stop):
    expected = [
        ("CDS" if first == 1 else "CDS_PART", 10, 40),
        ("CODING_INTRON", 40, 70),
        ("CDS", 70, 100),
        ("CODING_INTRON", 100, 130),
        ("CDS" if stop else "CDS_PART", 130, 160),
    ]
    expected += [("START", 10, 13)] if first == 1 else []
    expected += [("STOP", 157, 160)] if stop else []
    if strand == "-":
        expected = [(kind, 170 - end, 170 - start) for kind, start, end in expected]
    found, warned = read(miniprot(strand, first, stop))
    assert sorted(found) == sorted((*hint, int(f"{strand}1"), 1) for hint in expected)
    assert not warned


@pytest.mark.parametrize(
    ("about", "support", "warning"),
    [
        ("Rank=1;Identity=0.9", 2, ""),
        ("Rank=2;Identity=0.9", 1.5, ""),
        ("Rank=1;Identity=0.2", 1, r".* 5 row.* identity\."),
        ("Rank=1;Identity=0.9;Frameshift=1", 1, ".* 5 row.* frameshift.*"),
        ("Rank=1;Identity=0.9;StopCodon=2", 1, ".* 5 row.* stop codon."),
    ],
)
def test_poor_alignments_count_for_less(about, support, warning):
    found, warned = read(miniprot() + miniprot(about=about))
    assert {hint[4] for hint in found} == {support} and re.fullmatch(warning, warned)


def test_joined_files_may_use_an_id_twice():
    parts = [miniprot(), miniprot(shift=1000)]
    assert read("".join(parts)) == read(parts)


def test_matches_of_proteins_and_transcripts():
    text = gff(
        "c x protein_match 101 190 . - . ID=m",
        "c x match_part 101 120 . - . ID=m1;Parent=m",
        "c x match_part 161 190 . - . ID=m2;Parent=m",
        "c x cDNA_match 201 220 . + . ID=e;Target=e 1 20",
        "c x cDNA_match 251 270 . + . ID=e;Target=e 21 40",
        "c x cDNA_match 301 320 . + . ID=e;Target=e 41 60",
        "c x cDNA_match 323 340 . + . ID=e;Target=e 61 78",
    )
    assert [hint[:3] for hint in read(text)[0]] == [
        ("CDS_PART", 100, 120),
        ("CODING_INTRON", 120, 160),
        ("CDS_PART", 160, 190),
        ("EXON_PART", 200, 220),
        ("INTRON", 220, 250),
        ("EXON", 250, 270),
        ("INTRON", 270, 300),
        ("EXON_PART", 300, 320),
        ("EXON_PART", 322, 340),
    ]


def test_matches_to_repeats_are_no_exons():
    text = gff(
        "c repeatmasker match 11 90 . + . ID=r;Target=Alu 1 80",
        "c repeatmasker match_part 11 90 . + . ID=r1;Parent=r;Target=Alu 1 80",
    )
    assert read(text) == ([("NONEXON", 10, 90, 1, 1)], "")


def test_words_in_a_description_are_no_attributes():
    text = gff("c x CDS 11 40 . + 0 product=the target of mult drugs, no parent known;ID=a")
    assert read(text) == ([("CDS", 10, 40, 1, 1)], "")


def test_transcripts_share_exons():
    text = gff(
        "c x exon 11 30 . + . Parent=a,b",
        "c x exon 71 90 . + . Parent=a",
        "c x exon 81 90 . + . Parent=b",
    )
    assert read(text)[0] == [
        ("EXON", 10, 30, 1, 2),
        ("INTRON", 30, 70, 1, 1),
        ("INTRON", 30, 80, 1, 1),
        ("EXON", 70, 90, 1, 1),
        ("EXON", 80, 90, 1, 1),
    ]


def test_a_gtf_cds_gains_its_stop_codon_and_nothing_counts_twice():
    rows = ["transcript 1 99", "exon 1 30", "CDS 11 30", "intron 31 70", "exon 71 99", "CDS 71 87"]
    rows += ["start_codon 11 13", "stop_codon 88 90"]
    text = gff(*(f'c x {row} . + 0 gene_id "g"; transcript_id "t";' for row in rows))
    expected = [("START", 10, 13), ("CDS", 10, 30), ("CODING_INTRON", 30, 70), ("CDS", 70, 90)]
    assert read(text) == ([(*hint, 1, 1) for hint in [*expected, ("STOP", 87, 90)]], "")


def test_several_inputs_of_any_form_are_pooled(saved):
    row = ["chr1", "b2h", "intron", 31, 70, 0, "+", ".", "src=E;mult=2"]
    path = saved(text := gff(" ".join(map(str, row))))
    forms = [path, text, pd.DataFrame([row]), [row], read_hints(path)]
    forms.append(Hint("1", "+", 30, 70, "intron", coding=False))
    assert hints_of(as_evidence(forms, "hints")) == [Hint("chr1", "+", 30, 70, "intron", 11, False)]
    assert as_evidence((), "hints") == as_evidence(None, "hints") == {}


def test_hint_records_keep_all_that_a_file_says(saved):
    path = saved(
        miniprot(first=3) + gff("c x dss 5 5 0 . . src=E", "c x ep 1 9 0 . . src=W;mult=7")
    )
    assert read(read_hints(path)) == read(path)
    assert read([Hint("c", "-", 5, 9, "exon")])[0] == [("CDS", 5, 9, -1, 1)]


@pytest.mark.parametrize(
    "change",
    [
        {"strand": "x"},
        {"start": -1},
        {"end": 5},
        {"kind": "utr"},
        {"kind": "start"},
        {"support": 0},
    ],
)
def test_wrong_hint_records_are_refused(change):
    with pytest.raises(InputError, match="`hints` has a hint with a wrong"):
        read([Hint("c", "+", 5, 9, "exon")._replace(**change)])


def test_an_alignment_may_span_chunks_and_a_chunk_may_have_no_rows(monkeypatch):
    text = "".join(miniprot(shift=1000 * n) + "##ATN\tacgt\n" * 30 for n in range(12))
    whole = read(text)
    monkeypatch.setattr("strandwise.formats.tables.lines._CHUNK", 90)
    assert read(text) == whole
