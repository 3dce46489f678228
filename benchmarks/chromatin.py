"""Chromatin states beside ChromHMM, which must be on PATH. Its answers are compared too.

    python benchmarks/chromatin.py [PART..]

CHROMHMM_EXAMPLES names the folder of its SAMPLEDATA_HG18, if that is not Debian's. Prints the
chromatin table of docs/performance.md, and fails if a target is missed. Linux only.
"""

import argparse
import contextlib
import gzip
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from chromatin_inputs import FORMS, write_assembly, write_forms
from harness import STRANDWISE, Cost, apart, finish, measure, row

CHROMATIN, CELLS = [*STRANDWISE, "chromatin"], ("GM12878", "K562")
EXAMPLES = Path(os.environ.get("CHROMHMM_EXAMPLES", "/usr/share/doc/chromhmm/examples"))
SAMPLE = EXAMPLES / "SAMPLEDATA_HG18"
PEERS = {
    "reads.bam": "BinarizeBam sizes . reads.bam.tsv",
    "reads.bed": "BinarizeBed sizes . reads.bed.tsv",
    "signal": "BinarizeSignal signal",
}
MIN_RATIO, MAX_MEMORY_GROWTH, MAX_GROWTH, MAX_FRAGMENTED = 10, 1.25, 11, 3


def write_cells(model_file: Path, folder: Path, cells: range) -> None:
    from strandwise import chromatin
    from strandwise.formats.tracks.binarized import Binarized

    from chromatin_builders import write_bins

    model = chromatin.load_model(model_file)
    for cell in cells:
        values = model.hmm.sample(1_500_000, seed=cell).observations.T.astype("uint8")
        for part in range(12):
            path = folder / f"c{cell}_chr{part}_binary.txt.gz"
            file = Binarized(path, f"c{cell}", f"chr{part}", model.marks)
            write_bins(file, values[:, part * 125_000 :][:, :125_000])


def beside_chromhmm(folder: Path) -> None:
    sample, theirs = SAMPLE, folder / "theirs"
    options = ["-nobrowser", "-noenrich", "-noimage", "-noautoopen"]
    peer = measure(["ChromHMM", "LearnModel", *options, sample, theirs, "10", "hg18"], rounds=1)
    floor = float((theirs / "model_10.txt").read_text().split()[3])
    row(
        "ChromHMM's `LearnModel`, 10 states",
        f"{peer.cpu_seconds:.0f} CPU s; log-likelihood {floor:,.0f}",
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
        ratio >= MIN_RATIO and min(totals) >= floor - 1,
    )
    segment = [*CHROMATIN, "segment", theirs / "model_10.txt", sample, "--threads=1"]
    cost = measure([*segment, "-o", folder / "same"])
    files = [
        [(out / f"{cell}_10_segments.bed").read_text() for cell in CELLS]
        for out in (theirs, folder / "same")
    ]
    verdict = "identical" if files[0] == files[1] else "different"
    row(
        "`segment` with ChromHMM's model",
        f"{cost.cpu_seconds:.1f} CPU s; {verdict} segments",
        files[0] == files[1],
    )


def cpu_cost(*words: object, rounds: int = 1) -> Cost:
    return measure([*CHROMATIN, *words, "--threads=1"], rounds=rounds)


def sample_model(folder: Path) -> Path:
    if not (folder / "ours").exists():
        cpu_cost("learn", SAMPLE, "--states=10", "-o", folder / "ours")
    return folder / "ours" / "model_10.json"


def posteriors(folder: Path) -> None:
    model, ours, theirs = sample_model(folder).with_suffix(".txt"), folder / "p", folder / "q"
    peer = measure(
        ["ChromHMM", "MakeSegmentation", "-printposterior", model, SAMPLE, theirs], rounds=1
    )
    options = "--posteriors", "--labels", model.with_name("suggested_labels_10.tsv")
    cost = cpu_cost("segment", model, SAMPLE, options[0], "-o", ours, rounds=3)
    same = all(
        gzip.decompress((ours / f"{file.name}.gz").read_bytes()) == file.read_bytes()
        for file in (theirs / "POSTERIOR").iterdir()
    )
    ratio = peer.cpu_seconds / cost.cpu_seconds
    row("ChromHMM's `MakeSegmentation -printposterior`", f"{peer.cpu_seconds:.1f} CPU s")
    measured = (
        f"{cost.cpu_seconds:.1f} CPU s ({ratio:.0f}x); {'identical' if same else 'other'} text"
    )
    row("`segment --posteriors`", measured, same and ratio >= MIN_RATIO)
    (tenfold := folder / "tenfold").mkdir()
    apart(write_cells, model, tenfold, range(9))
    large = cpu_cost("segment", model, tenfold, *options, "-o", folder / "r")
    measured = f"{large.cpu_seconds:.1f} CPU s, {large.gigabytes:.2f} GB"
    row(
        "With `--labels`, on ten times the bins",
        measured,
        large.cpu_seconds < MAX_GROWTH * cost.cpu_seconds,
    )


def binarizing(folder: Path) -> None:
    """2 million fragments on 250 Mb, and ten times that."""
    small, large = folder / "small", folder / "large"
    apart(write_forms, small, 1)
    apart(write_forms, large, 10)
    for form, name in {**FORMS, "signal": "`_signal` files of 6 marks"}.items():
        costs = []
        for place in (small, large):
            given = (
                [place / f"{form}.tsv", "--sizes", place / "sizes", "--min-agreement=0"]
                if form in FORMS
                else [place / form]
            )
            costs.append(
                cpu_cost("binarize", *given, "-o", place / "ours", rounds=1 + (place == small))
            )
        measured = "; ".join(
            f"{cost.cpu_seconds:.1f} CPU s, {cost.gigabytes:.2f} GB" for cost in costs
        )
        row(
            f"`binarize`, {name}",
            measured,
            costs[1].cpu_seconds < MAX_GROWTH * costs[0].cpu_seconds,
        )
        if form in PEERS:
            program, *words = PEERS[form].split()
            cells, ratios = [], []
            for place, cost in zip((small, large), costs, strict=True):
                with contextlib.chdir(place):
                    peer = measure(["ChromHMM", program, "-gzip", *words, "theirs"], rounds=1)
                ratios.append(peer.cpu_seconds / cost.cpu_seconds)
                cells.append(f"{peer.cpu_seconds:.1f} CPU s ({ratios[-1]:.1f}x)")
            row(f"ChromHMM's `{program}` on those", "; ".join(cells), min(ratios) >= 2)


def scaffolds(folder: Path) -> None:
    """1 Gb with three marks, as 10 chromosomes and as 100,000 scaffolds."""
    commands = {
        "binarize": "marks.tsv --sizes sizes",
        "learn": "binarize --states 5",
        "segment": "learn binarize --posteriors --annotation genes.bed --tss genes.bed",
        "enrich": "segment/cell_5_segments.bed genes.bed",
    }
    for count in (counts := (10, 100_000)):
        apart(write_assembly, folder / str(count), count)
    for command, words in commands.items():
        seconds = []
        for count in counts:
            with contextlib.chdir(folder / str(count)):
                seconds.append(cpu_cost(command, *words.split(), "-o", command).cpu_seconds)
        measured = f"{seconds[0]:.1f} and {seconds[1]:.1f} CPU s"
        row(
            f"`{command}`, 1 Gb in 10 and in 100,000 pieces",
            measured,
            seconds[1] < MAX_FRAGMENTED * seconds[0],
        )


def many_cell_types(folder: Path) -> None:
    (cells := folder / "cells").mkdir()
    peaks = []
    for done, count in ((0, 16), (16, 127)):
        apart(write_cells, sample_model(folder), cells, range(done, count))
        cost = measure(
            [*CHROMATIN, "learn", cells, "--states", "10", "-o", folder / f"out{count}"], rounds=1
        )
        peaks.append(cost.gigabytes)
        met = cost.gigabytes <= MAX_MEMORY_GROWTH * peaks[0]
        row(
            f"`learn` on all cores, {count} simulated cell types of 1.5 million bins",
            f"{cost.seconds:.0f} s, {cost.gigabytes:.2f} GB",
            met,
        )


def main() -> None:
    every = beside_chromhmm, posteriors, binarizing, scaffolds, many_cell_types
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="not needed")
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    chosen = parser.parse_args().parts or parts
    if not shutil.which("ChromHMM"):
        sys.exit("ChromHMM is not on PATH, and its sample is the input")
    print("| Run | Measured |\n|---|---|")
    with tempfile.TemporaryDirectory() as name:
        for part in chosen:
            parts[part](Path(name))
    finish()


if __name__ == "__main__":
    main()
