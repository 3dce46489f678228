import io
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pysam
import pytest

from strandwise import InputError
from strandwise.data.genes import Hint
from strandwise.formats.annotation import read_hints
from strandwise.formats.annotation.hints import spliced
from strandwise.inputs.annotations import as_evidence
from strandwise.messages import collecting

pytestmark = pytest.mark.filterwarnings("ignore::strandwise.StrandwiseWarning")

LENGTH = 3000
HEADER = f"@HD\tVN:1.6\n@SQ\tSN:a\tLN:{LENGTH}\n@SQ\tSN:b\tLN:{LENGTH}\n"
STAR = "a 101 300 1 1 0 12 3 38\na 501 600 2 2 1 0 4 25\nb 51 186 0 0 0 3 1 31\n".replace(" ", "\t")


def sam(cigar, start=100, flag=0, quality=60, tag="NH:i:1", name="a"):
    read = pysam.AlignedSegment()
    read.cigarstring = cigar
    bases = "A" * read.infer_query_length()
    return f"r\t{flag}\t{name}\t{start + 1}\t{quality}\t{cigar}\t*\t0\t0\t{bases}\t*\t{tag}\n"


def introns(path):
    return [(*hint[:4], hint.support) for hint in read_hints(path) if hint.kind == "intron"]


def random_reads(count):
    rng = np.random.default_rng(0)
    for _ in range(count):
        cigar = f"2S{rng.integers(1, 40)}M"
        for _ in range(rng.integers(4)):
            cigar += f"{rng.choice(['50N', '90N', '2D', '3I', '1X'])}{rng.integers(1, 40)}M"
        start = rng.choice([0, rng.integers(60), rng.integers(2000)])
        yield sam(cigar, start, tag=f"XS:A:{rng.choice(['+', '-'])}", name=rng.choice(["a", "b"]))


def test_star_junctions_have_their_unique_reads(saved):
    with collecting() as messages:
        found = read_hints(saved(STAR + "b\t71\t186\t2\t4\t0\t5\t0\t31\n"))
    assert found == [
        Hint("a", "+", 100, 300, "intron", 12, coding=False),
        Hint("b", ".", 50, 186, "intron", 3, coding=False),
        Hint("b", "-", 70, 186, "intron", 5, coding=False),
    ]
    assert messages.warnings[0].endswith("left out 1 junction(s) with no uniquely mapped read.")
    frame = pd.read_csv(io.StringIO(STAR), sep="\t", header=None)
    assert as_evidence([frame, STAR], "hints")["a"].support.tolist() == [24]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (STAR + "b\t71\t186\t3\t4\t0\t5\t0\t31\n", "line 4: expected a strand of 0, 1 or 2"),
        ("a\t100\t300\tj\t12\t+\n" * 3, "expected GFF3 or GTF with nine columns, STAR"),
        (">a\nACGT\n", "it is FASTA"),
        ("", "it has no rows"),
        (HEADER, "no usable hints"),
        (HEADER + sam("50M", quality=0), "no usable hints; left out: 1 read.* quality"),
        (HEADER + sam("50M")[:20], "cannot read .* as SAM"),
    ],
)
def test_other_files_are_refused(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_hints(saved(text))


@pytest.mark.parametrize(
    ("tag", "flag", "strand"),
    [
        ("XS:A:+", 16, "+"),
        ("XS:A:-", 0, "-"),
        ("ts:A:+", 0, "+"),
        ("ts:A:+", 16, "-"),
        ("ts:A:-", 16, "+"),
        ("XS:i:40", 16, "."),
    ],
)
def test_a_junction_has_its_transcript_strand(saved, tag, flag, strand):
    path = saved(HEADER + 2 * sam("5S20M100N30M", flag=flag, tag=tag))
    assert introns(path) == [("a", strand, 120, 220, 2)]


def test_doubtful_reads_and_junctions_are_counted(saved):
    reads = [sam("20M100N30M", flag=flag) for flag in (0, 4, 256, 272, 512, 1024, 2048)]
    reads += [sam("20M100N30M", quality=3), sam("20M100N7M"), sam("20M100N3M50N5M")]
    with collecting() as messages:
        assert introns(saved(HEADER + "".join(reads))) == [("a", ".", 120, 220, 2)]
    assert sorted(messages.warnings[0].partition("left out ")[2].rstrip(".").split(", ")) == [
        "1 read(s) that are failing quality checks",
        "1 read(s) that are marked as duplicates",
        "1 read(s) that are supplementary",
        "1 read(s) that are unmapped",
        "1 read(s) with a mapping quality under 10",
        "2 junction(s) of reads with an overhang under 8 bases",
        "2 read(s) that are secondary",
    ]


def test_unspliced_reads_give_coverage_and_a_warning(saved):
    with collecting() as messages:
        found = read_hints(saved(HEADER + 3 * sam("50M", 95)))
    assert found == [Hint("a", ".", 100, 140, "part", 3, coding=False)]
    assert "no spliced reads" in messages.warnings[0]


def test_counts_match_a_walk_along_each_read(saved, monkeypatch):
    monkeypatch.setattr(spliced, "_AT_ONCE", 37)
    path = saved(HEADER + "".join(random_reads(400)))
    junctions, depths = Counter(), {name: np.zeros(LENGTH // 10) for name in "ab"}
    with pysam.AlignmentFile(str(path)) as reads:
        for read in reads:
            covered, place, gaps = np.zeros(LENGTH, bool), read.reference_start, []
            for operation, length in read.cigartuples:
                if operation == pysam.CREF_SKIP:
                    gaps.append((place, place + length))
                elif operation in (pysam.CINS, pysam.CSOFT_CLIP):
                    continue
                covered[place : place + length] = operation != pysam.CREF_SKIP
                place += length
            depths[read.reference_name] += covered.reshape(-1, 10).all(axis=1)
            for start, end in gaps:
                if min(covered[:start].sum(), covered[end:].sum()) >= 8:
                    junctions[read.reference_name, read.get_tag("XS"), start, end] += 1
    assert {hint[:4]: hint[4] for hint in introns(path)} == junctions
    for hint in read_hints(path):
        if hint.kind == "part":
            bins = depths[hint.sequence][hint.start // 10 : hint.end // 10]
            assert hint.support == pytest.approx(bins.mean()) and bins.max() < 2 * bins.min()
            bins[:] = 0
    assert not any(left.any() for left in depths.values())


@pytest.mark.parametrize("mode", ["wb", "wc"])
def test_bam_and_cram_with_no_reference_read_as_sam(saved, tmp_path, monkeypatch, mode):
    for variable in ("REF_PATH", "REF_CACHE"):  # so that a search would fail, and stay local
        monkeypatch.setenv(variable, str(tmp_path / "nothing" / "%s"))
    text = saved(HEADER + "".join(sorted(random_reads(50), key=lambda line: line.split()[2])))
    (genome := tmp_path / "genome.fa").write_text(f">a\n{'AC' * 1500}\n>b\n{'GA' * 1500}\n")
    packed = tmp_path / "reads"
    with (
        pysam.AlignmentFile(str(text)) as reads,
        pysam.AlignmentFile(str(packed), mode, reads, reference_filename=str(genome)) as out,
    ):
        for read in reads:
            out.write(read)
    genome.unlink()
    assert read_hints(packed) == read_hints(text) != []
    opened = as_evidence(io.BytesIO(content := packed.read_bytes()), "hints")
    assert sum(len(hints.starts) for hints in opened.values()) == len(read_hints(text))
    Path(packed).write_bytes(content[:-60])
    with pytest.raises(InputError, match="truncated"):
        read_hints(packed)
