"""Chromatin states beside ChromHMM, which must be on PATH. Its answers are compared too.

    python benchmarks/chromatin.py [--examples FOLDER]

The folder is that of Debian's chromhmm-example. Prints the chromatin table of docs/performance.md,
and fails if a target is missed. Linux only.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from commands import STRANDWISE, finish, measure, row

CHROMATIN, CELLS = [*STRANDWISE, "chromatin"], ("GM12878", "K562")
LEAST_RATIO, MOST_MEMORY_GROWTH = 10, 1.25
# In another process, since a child's peak memory starts from its parent's.
SIMULATE = """
import sys
from pathlib import Path
from strandwise import chromatin
from strandwise.formats.binarized import Binarized, write_bins
model, folder = chromatin.load_model(sys.argv[1]), Path(sys.argv[2])
for cell in range(*map(int, sys.argv[3:])):
    values = model.hmm.sample(1_500_000, seed=cell).observations.T.astype("uint8")
    for part in range(12):
        path = folder / f"c{cell}_chr{part}_binary.txt.gz"
        file = Binarized(path, f"c{cell}", f"chr{part}", model.marks)
        write_bins(file, values[:, part * 125_000 :][:, :125_000])
"""


def beside_chromhmm(examples: Path, folder: Path) -> None:
    sample, theirs = examples / "SAMPLEDATA_HG18", folder / "theirs"
    options = ["-nobrowser", "-noenrich", "-noimage", "-noautoopen"]
    peer = measure(["ChromHMM", "LearnModel", *options, sample, theirs, "10", "hg18"], rounds=1)
    least = float((theirs / "model_10.txt").read_text().split()[3])
    row(
        "ChromHMM's `LearnModel`, 10 states",
        f"{peer.cpu_seconds:.0f} CPU s; log-likelihood {least:,.0f}",
    )
    seconds, totals = [], []
    for seed in range(5):
        command = [*CHROMATIN, "learn", sample, "--states=10", f"--seed={seed}", "--threads=1"]
        seconds.append(measure([*command, "-o", folder / "ours"], rounds=1).cpu_seconds)
        totals += json.loads((folder / "ours" / "run.json").read_text())["fits"]["log_likelihood"]
    ratio = peer.cpu_seconds / sorted(seconds)[2]
    measured = (
        f"{sorted(seconds)[2]:.1f} CPU s ({ratio:.0f}x); log-likelihoods {min(totals):,.0f} to "
        f"{max(totals):,.0f}"
    )
    row(
        "`learn`, the median of five seeds",
        measured,
        ratio >= LEAST_RATIO and min(totals) >= least - 1,
    )
    segment = [*CHROMATIN, "segment", theirs / "model_10.txt", sample, "--threads=1"]
    cost = measure([*segment, "-o", folder / "same"])
    files = [
        [(own / f"{cell}_10_segments.bed").read_text() for cell in CELLS]
        for own in (theirs, folder / "same")
    ]
    row(
        "`segment` with ChromHMM's model",
        f"{cost.seconds:.1f} s; {'identical' if files[0] == files[1] else 'different'} segments",
        files[0] == files[1],
    )


def many_cell_types(folder: Path) -> None:
    (cells := folder / "cells").mkdir()
    peaks = []
    for done, count in ((0, 16), (16, 127)):
        arguments = [folder / "ours" / "model_10.json", cells, str(done), str(count)]
        subprocess.run([sys.executable, "-c", SIMULATE, *arguments], check=True)
        cost = measure(
            [*CHROMATIN, "learn", cells, "--states", "10", "-o", folder / f"out{count}"], rounds=1
        )
        peaks.append(cost.gigabytes)
        met = cost.gigabytes <= MOST_MEMORY_GROWTH * peaks[0]
        row(
            f"`learn` on all cores, {count} simulated cell types of 1.5 million bins",
            f"{cost.seconds:.0f} s, {cost.gigabytes:.2f} GB",
            met,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--examples", type=Path, default=Path("/usr/share/doc/chromhmm/examples"))
    examples = parser.parse_args().examples
    print("| Run | Measured |\n|---|---|")
    with tempfile.TemporaryDirectory() as name:
        beside_chromhmm(examples, Path(name))
        many_cell_types(Path(name))
    finish()


if __name__ == "__main__":
    main()
