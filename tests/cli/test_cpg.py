import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pybigtools
import pytest

from builders import EXAMPLES, HUMAN, fasta, human_letters, random_dna, twobit

COMMAND = [sys.executable, "-m", "strandwise"]


def test_bed_track_and_report(cli):
    Path("genome.2bit").write_bytes(twobit([("chr1", "N" * 100 + human_letters().lower())]))
    Path("starts.bed").write_text("1\t22000\t22001\n")
    options = ["--tss", "starts.bed", "--posterior", "p.bw", "--report", "report.html"]
    result = cli("cpg", "call", "genome.2bit", *options)
    header = (
        "#chrom start end name score strand length gc_share cpg_obs_exp mean_posterior promoter"
    )
    assert result.out.splitlines()[0].split() == header.split()
    plain = cli("cpg", "call", HUMAN, "--quiet")
    assert [int(row[1]) - 100 for row in result.rows] == [int(row[1]) for row in plain.rows]
    assert [row[10] for row in result.rows] == ["1"] + ["0"] * 9
    track = pybigtools.open("p.bw")
    assert track.chroms() == {"chr1": 400_100}
    for _, start, end, _, score, strand, length, _, _, posterior, _ in result.rows:
        values = track.values("chr1", int(start), int(end), fillna=None)
        assert np.mean(values) == pytest.approx(float(posterior), abs=2e-4)
        assert (int(length), strand) == (int(end) - int(start), ".")
        assert int(score) == pytest.approx(1000 * float(posterior), abs=0.6)
    page = Path("report.html").read_text()
    assert "Found 10 CpG islands" in page and "Found 10 CpG islands" in result.err
    assert page.count("data:image/png") == 2 and not re.search("https?:", page)
    assert plain.err == ""


def test_region_and_six_columns(cli):
    rows = cli("cpg", "call", HUMAN, "--region", "chr20_34000001_34400000:1-50,000", "--bed6").rows
    assert [len(row) for row in rows] == [6, 6]
    assert re.fullmatch(r"CpG:\d+;length=\d+;gc_share=.+;mean_posterior=[\d.]+", rows[0][3])


@pytest.mark.parametrize("letters", ["", "NNNN", "ATATAT", "CG" * 300])
def test_reports_of_next_to_nothing_keep_names_as_text(letters, cli):
    Path("x.fa").write_text(fasta({"<script>$x^$": letters}))
    rows = cli("cpg", "call", "x.fa", "--report", "r.html").rows
    assert len(rows) == (len(letters) == 600)
    assert "<script>" not in Path("r.html").read_text()


def test_train_then_call(cli):
    cli("cpg", "call", HUMAN, "-o", "known.bed.gz")
    for options in ([], ["--islands", "known.bed.gz", "--report", "r.html"]):
        assert "Fitted 4 states" in cli("cpg", "train", HUMAN, "-o", "m.json", *options).err
        assert 7 <= len(cli("cpg", "call", HUMAN, "--model", "m.json").rows) <= 20


def test_refusals_leave_no_file(cli):
    Path("coli.fa").write_text(fasta({"coli": random_dna(60_000)}))
    Path("late.fa").write_text(fasta({"a": human_letters(), "b": "MEEPQ"}))
    Path("cut.fa.gz").write_bytes(HUMAN.read_bytes()[:50_000])
    outputs = ["-o", "x.bed", "--posterior", "x.bw", "--report", "x.html"]
    cli("cpg", "call", "coli.fa", *outputs, error="lacks CpG depletion")
    cli("cpg", "call", "late.fa", error="late.fa, line 6670: .*protein")
    cli("cpg", "call", "cut.fa.gz", *outputs, error="cut.fa.gz is truncated")
    cli("cpg", "call", "coli.fa", "-o", "coli.fa", error="also an input")
    cli("cpg", "call", HUMAN, "-o", "absent/x.bed", error="cannot write absent/x.bed")
    cli("cpg", "call", HUMAN, "--model", "mouse", error="human, classic, dinucleotide")
    cli("cpg", "call", HUMAN, "--model", EXAMPLES / "die.json", error="die.json.*ACGT")
    cli("cpg", "call", HUMAN, "--threads", "0", error="--threads")
    assert sorted(os.listdir()) == ["coli.fa", "cut.fa.gz", "late.fa"]  # noqa: PTH208


def test_compressed_standard_input(cli):
    piped = subprocess.run(
        [*COMMAND, "cpg", "call", "-"], input=HUMAN.read_bytes(), capture_output=True
    )
    assert piped.stdout.decode() == cli("cpg", "call", HUMAN).out


@pytest.mark.parametrize("request_to_stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_the_earlier_result(request_to_stop, tmp_path):
    (tmp_path / "x.bed").write_text("earlier")
    with subprocess.Popen(
        [*COMMAND, "cpg", "call", "-", "-o", "x.bed", "--posterior", "x.bw"],
        cwd=tmp_path,
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell may ignore it
    ) as process:
        process.stdin.write(fasta({"a": human_letters()}).encode())  # returns once it is reading
        process.stdin.flush()
        time.sleep(0.2)
        process.send_signal(request_to_stop)
        assert process.wait() == 130
        assert b"Traceback" not in process.stderr.read()
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("x.bed", "earlier")]


def test_help_imports_nothing_heavy():
    script = "import sys; from strandwise.cli.main import run; run(['--help']); print(*sys.modules)"
    words = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True
    ).stdout.split()
    assert "cpg" in words and not {"numpy", "numba", "rich", "polars"} & set(words)
