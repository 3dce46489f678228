"""Our BAM parser against htslib, and both against a read at a time."""

import gzip

import numpy as np
import pysam
import pytest

from strandwise.errors import InputError
from strandwise.formats.files.reading import open_source
from strandwise.formats.tracks.aligned.fragments import read_fragments

HEADER = {"SQ": [{"SN": "a", "LN": 2**31 - 1}, {"SN": "b", "LN": 10**6}]}


def write_reads(path, mode, seed):
    rng = np.random.default_rng(seed)
    with pysam.AlignmentFile(path, mode, header=HEADER) as file:
        for _ in range(300):
            read = pysam.AlignedSegment(file.header)
            read.query_name = "r" * rng.integers(1, 250)
            read.flag = int(rng.choice([0, 16, 99, 147, 83, 163, 4, 256, 512, 1024, 2048, 73]))
            read.reference_id = read.next_reference_id = rng.integers(2)
            read.reference_start, read.next_reference_start = rng.integers(2**30, size=2)
            read.template_length = rng.choice([0, -300, 250])
            read.cigartuples = rng.integers([0, 1], [9, 70_000], (rng.integers(5), 2)).tolist()
            read.set_tag("XX", "x" * rng.integers(900))
            file.write(read)
    return path


def fragments(path):
    with open_source(path) as source:
        parts = list(read_fragments(source, lengths := {}))
    rows = [tuple(row) for part, _ in parts for row in np.transpose(part[1:]).tolist()]
    return lengths, rows, sum(flagged for _, flagged in parts)


def plain_fragments(path):
    rows, flagged = [], 0
    with pysam.AlignmentFile(path) as reads:
        for read in reads:
            owner, start, length = read.reference_id, read.reference_start, read.template_length
            if read.flag & 0xF04 or read.reference_end is None:
                flagged += 1
            elif not (read.is_proper_pair and length):
                rows.append((owner, start, read.reference_end, -1 if read.is_reverse else 1))
            elif length > 0:
                rows.append((owner, start, start + length, 0))
        return dict(zip(reads.references, reads.lengths, strict=True)), rows, flagged


@pytest.mark.parametrize(
    ("mode", "at_once"), [("w", 1), ("wb", 2**22), ("wb", 30_000), ("wb0", 2**17)]
)
def test_against_a_read_at_a_time(tmp_path, monkeypatch, mode, at_once):
    monkeypatch.setattr("strandwise.formats.tracks.aligned.records._BYTES_AT_ONCE", at_once)
    path = write_reads(tmp_path / "x", mode, seed=at_once)
    assert fragments(path) == plain_fragments(path)


def test_damage_gives_a_result_or_a_message(tmp_path):
    content = gzip.decompress(write_reads(path := tmp_path / "x", "wb", 0).read_bytes())
    for length in (5, 30, 70, len(content) - 1):
        path.write_bytes(content[:length])
        with pytest.raises(InputError, match="truncated"):
            fragments(path)
    rng, refused = np.random.default_rng(0), 0
    for _ in range(100):
        damaged = np.frombuffer(content, np.uint8).copy()
        damaged[rng.integers(4, 3000, 20)] = rng.integers(256, size=20)
        path.write_bytes(damaged.tobytes())
        try:
            assert all(
                0 <= owner < 2 and start < end for owner, start, end, _ in fragments(path)[1]
            )
        except InputError:
            refused += 1
    assert 20 < refused < 100
