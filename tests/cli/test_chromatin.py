import gzip
import json
from pathlib import Path

import numpy as np
import pysam
import pytest
from scipy.stats import poisson
from track_builders import write_bigwig

from strandwise import chromatin

from chromatin_builders import EMISSIONS, MARKS, write_cells


def bins_in(folder):
    return {
        own[1:3]: chromatin.read_bins(own, own.marks) for own in chromatin.list_binarized(folder)
    }


def rows_of(path):
    return [line.split("\t") for line in Path(path).read_text().splitlines()]


def test_learn_then_segment_with_either_model_file(cli):
    write_cells("in")
    Path("a.bed").write_text("1\t1000\t9000\n")
    options = ["--states", "3-4", "--restarts", "4", "--annotation", "a.bed", "--tss", "a.bed"]
    cli("chromatin", "learn", "in", *options, "--bin-size", "50", "--threads", "1", "-o", "a")
    model = chromatin.load_model("a/model_4.json")
    distances = np.abs(model.emissions[:, None] - EMISSIONS).max(axis=2)
    assert (model.marks, model.bin_size) == (MARKS, 50) and distances.min(axis=0).max() < 0.07
    bics = [float(row[3]) for row in rows_of("a/comparison.tsv")[1:]]
    assert bics[1] < bics[0]

    values = bins_in("in")["brain", "chr1"].T
    best = model.hmm.posterior(np.where(values == 2, np.nan, values)).argmax(axis=1)
    segments = [row for row in rows_of("a/brain_4_segments.bed") if row[0] == "chr1"]
    assert [row[3] for row in segments for _ in range(int(row[1]), int(row[2]), 50)] == [
        f"E{n + 1}" for n in best
    ]

    cli("chromatin", "segment", "a/model_4.json", "in", "--threads", "3", "-o", "b")
    cli("chromatin", "segment", "a/model_4.txt", "in", "--bin-size", "50", "-o", "c")
    assert len({Path(folder, "liver_4_dense.bed").read_text() for folder in "abc"}) == 1
    cli(
        "chromatin",
        "segment",
        "a/model_4.json",
        "in",
        "--bin-size",
        "200",
        "-o",
        "d",
        error="--bin-size has 200, the model has 50",
    )
    Path("cut.txt").write_text(Path("a/model_4.txt").read_text().rsplit("emissionprobs", 1)[0])
    cli("chromatin", "segment", "cut.txt", "in", "-o", "d", error="emissionprobs lines are missing")


def test_a_sample_is_learned_from_on_any_number_of_threads(monkeypatch, tmp_path):
    monkeypatch.setattr("strandwise.chromatin.learning._DRAWN", 500)
    write_cells(tmp_path)
    data = chromatin.TrainingData(bins_in(tmp_path).values(), most=8000)
    assert (data.bins, data.all_bins) == (8000, 24_000)
    one, three = (
        chromatin.learn(data, MARKS, 3, restarts=3, threads=threads) for threads in (1, 3)
    )
    np.testing.assert_array_equal(one.emissions, three.emissions)


def test_binarized_files_as_people_save_them(cli):
    Path("in").mkdir()
    Path("in/a_chr1_binary.txt").write_text("a\tchr1\nX\tY\n0\t1\n2\t0\n")
    Path("in/b_chr1_binary.txt.gz").write_bytes(
        gzip.compress("\ufeffb,chr1\r\n\r\ny,x\r\n1,0\r\n\r\n0,2".encode())
    )
    first, second = (
        chromatin.read_bins(own, ["X", "Y"]).tolist() for own in chromatin.list_binarized("in")
    )
    assert first == second == [[0, 2], [1, 0]]
    for text, message in (
        ("c\tchr1\nX\tZ\n0\t1\n", "has the marks X, Z, and .* has X, Y"),
        ("c\tchr1\nX\tY\n0\t1\n0\t3\n", "line 4: expected 2 values"),
        ("c\tchr1\nX\tY\n0\n0\t1\t1\n", "line 3: expected 2 values"),
        ("a\tchr1\nX\tY\n0\t1\n", "both hold chr1 of a"),
    ):
        Path("in/c_chr1_binary.txt").write_text(text)
        cli("chromatin", "learn", "in", "--states", "2", "-o", "out", error=message)


def test_enrichment(cli):
    Path("s.bed").write_text("chr1\t0\t1000\tE10\nchr1\t1000\t4000\tE2\n")
    Path("a.bed").write_text("1\t900\t1100\n1\t950\t1000\n1\t3900\t9000\n2\t0\t5\n")
    Path("t.txt").write_text("chr1\t999\t+\nchr1\t1100\t-\n")
    assert (
        "1 of a" in cli("chromatin", "enrich", "s.bed", "a.bed", "--tss", "t.txt", "-o", "out").err
    )
    assert rows_of("out/enrichment.tsv")[1:] == [
        ["E2", "75.000000", "0.888889"],
        ["E10", "25.000000", "1.333333"],
    ]
    near = dict(zip(*rows_of("out/tss.tsv")[::2], strict=True))
    assert [float(near[offset]) for offset in ("-200", "0", "200", "2000")] == [2, 2, 2, 0]
    Path("a.bed").write_text("scaffold\t0\t5\n")
    cli(
        "chromatin",
        "enrich",
        "s.bed",
        "a.bed",
        "-o",
        "out",
        error=r"a \(scaffold\) matches the input's \(chr1\)",
    )


def least_count(mean):
    return max(next(count for count in range(1000) if poisson.sf(count, mean) < 1e-4), 1)


def test_binarize(cli):
    rng = np.random.default_rng(0)
    starts = np.sort(np.append(rng.integers(200, 19_000, 300), rng.integers(5000, 5400, 60)))
    forward, control = (
        rng.random(len(starts)) < 0.5,
        np.append(rng.integers(20_000, size=200), [5100] * 40),
    )
    reads = [
        f"1\t{at}\t{at + 36}\tr\t0\t{'-+'[plus]}\n"
        for at, plus in zip(starts, forward.tolist(), strict=True)
    ]
    Path("reads.bed").write_text("".join(reads) + "chrUn\t5\t41\tr\t0\t+\n")
    Path("control.bed").write_text("".join(f"chr1\t{at}\t{at + 1}\n" for at in control))
    Path("p.narrowPeak").write_text("chr1\t199\t400\tp\t0\t.\t1\t1\t1\t5\n")
    with pysam.AlignmentFile(
        "reads.bam", "wb", reference_names=["chr1"], reference_lengths=[20_050]
    ) as bam:
        for at, flag in [*zip(starts, np.where(forward, 0, 16), strict=True), *[(700, 1024)] * 50]:
            read = pysam.AlignedSegment(bam.header)
            read.query_name, read.reference_id, read.reference_start = "r", 0, int(at)
            read.flag, read.cigarstring = int(flag), "36M"
            bam.write(read)
    counts = np.bincount(np.where(forward, starts + 100, starts + 35 - 100) // 200, minlength=100)
    write_bigwig(
        Path("signal.bw"),
        {"chr1": 20_050},
        [("chr1", 200 * n, 200 * n + 200, float(v)) for n, v in enumerate(counts)],
    )
    Path("sizes").write_text("chr1\t20050\nchr2\t900\n")
    table = [
        "A a reads.bed",
        "A b reads.bam",
        "A c signal.bw",
        "A d reads.bed control.bed",
        "../B e p.narrowPeak",
    ]
    Path("table.txt").write_text("\n".join(table).replace(" ", "\t"))
    result = cli("chromatin", "binarize", "table.txt", "--sizes", "sizes", "-o", "out")
    assert "50 unmapped" in result.err and "chrUn" in result.err
    found = bins_in("out")
    assert list(found) == [("../B", "chr1"), ("A", "chr1")]
    plain = counts >= least_count(counts.mean())
    background = np.bincount(control // 200, minlength=100) + 1
    windows = np.array([background[max(n - 5, 0) : n + 6].sum() for n in range(100)])
    controlled = counts >= [least_count(own * counts.sum() / windows.sum()) for own in windows]
    assert plain.sum() >= controlled.sum() > 0
    np.testing.assert_array_equal(found["A", "chr1"], [plain, plain, plain, controlled, [2] * 100])
    assert np.flatnonzero(found["../B", "chr1"][4]).tolist() == [0, 1]
    assert json.loads(Path("out/run.json").read_text())["settings"]["bin_size"] == 200
    cli(
        "chromatin",
        "learn",
        "out",
        "--states",
        "2",
        "--bin-size",
        "100",
        "-o",
        "x",
        error="run.json has 200",
    )
    Path("sizes").write_text("scaffold\t900\n")
    cli(
        "chromatin",
        "binarize",
        "table.txt",
        "--sizes",
        "sizes",
        "-o",
        "y",
        error=r"sizes \(scaffold\) matches the input's \(1, chrUn\)",
    )


@pytest.mark.parametrize(
    ("states", "error"),
    [
        ("1", "from 2 to 200"),
        ("9-3", "not like 3, 1-8"),
        ("x", "not like"),
        ("500", "from 2 to 200"),
    ],
)
def test_wrong_state_counts(cli, states, error):
    cli("chromatin", "learn", "in", "--states", states, "-o", "out", error=error)
