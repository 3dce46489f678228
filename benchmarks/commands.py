"""Whole commands: speed beside newcpgreport (if on PATH), memory, scaling and start-up.

    python benchmarks/commands.py --data FOLDER

Prints the second table of docs/performance.md, and fails if a target is missed. Linux only.
"""

import argparse
import gzip
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
STRANDWISE = [sys.executable, "-m", "strandwise"]
DINUCLEOTIDE = ROOT / "src" / "strandwise" / "cpg" / "models" / "dinucleotide.json"
MOST_GB, MOST_GROWTH = 1.5, 4.4
_missed: list[str] = []


class Cost(NamedTuple):
    seconds: float
    gigabytes: float
    cpu_seconds: float


def measure(command: list, *, rounds: int = 3, **environment: str) -> Cost:
    """The shortest time and the highest peak of resident memory."""
    costs = []
    for _ in range(rounds):
        start = time.perf_counter()
        process = subprocess.Popen(
            command,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | environment,
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
        if status:
            sys.exit(f"failed: {' '.join(map(str, command))}")
        seconds, cpu_seconds = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
        costs.append(Cost(seconds, usage.ru_maxrss * 1024 / 1e9, cpu_seconds))
    seconds, gigabytes, cpu_seconds = zip(*costs, strict=True)
    return Cost(min(seconds), max(gigabytes), min(cpu_seconds))


def row(what: str, measured: str, met: bool = True) -> None:
    """Print a row of the table. If its target was missed, `finish` fails."""
    print(f"| {what} | {measured} |", flush=True)
    if not met:
        _missed.append(what)


def finish() -> None:
    sys.exit(f"MISSED: {'; '.join(_missed)}" if _missed else 0)


def write_copies(source: Path, target: Path, copies: int) -> None:
    """One sequence made of the chromosome several times over, with no gap to break it up."""
    with target.open("wb") as out:
        out.write(b">long\n")
        for _ in range(copies):
            with gzip.open(source) as lines:
                out.writelines(line.replace(b"N", b"A") for line in lines if line[:1] != b">")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    chr20 = parser.parse_args().data / "cpg" / "hg19.chr20.fa.gz"
    print("| Command | Measured |\n|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder, call = Path(name), [*STRANDWISE, "cpg", "call"]
        first = measure(
            [*call, ROOT / "examples" / "human_chr20.fa.gz"], rounds=1, NUMBA_CACHE_DIR=name
        )
        row("The first `cpg call`, which compiles", f"{first.seconds:.0f} s", first.seconds < 30)
        seconds = measure([*STRANDWISE, "--help"]).seconds
        row("`--help`", f"{seconds:.2f} s", seconds < 0.2)
        weather = [ROOT / "examples" / f"weather.{suffix}" for suffix in ("json", "tsv")]
        seconds = measure([*STRANDWISE, "hmm", "decode", *weather], rounds=4).seconds
        row("`hmm decode` of the weather example", f"{seconds:.2f} s", seconds < 1)

        ours, alone = measure([*call, chr20], rounds=4), measure([*call, chr20, "--threads", "1"])
        text = (
            f"{ours.seconds:.2f} s ({alone.seconds:.2f} s on one thread), {ours.gigabytes:.2f} GB"
        )
        row("`cpg call` on chr20, from gzip", text, True)
        if shutil.which("newcpgreport"):
            with gzip.open(chr20) as packed, (folder / "chr20.fa").open("wb") as plain:
                shutil.copyfileobj(packed, plain)
            command = ["newcpgreport", folder / "chr20.fa", "-outfile", folder / "out", "-auto"]
            peer = measure(command, rounds=2).seconds
            ratio = peer / ours.seconds
            row("newcpgreport on chr20, unpacked", f"{peer:.1f} s: {ratio:.0f}x", ratio >= 15)

        short, long = folder / "short.fa", folder / "long.fa"
        write_copies(chr20, short, 1)
        write_copies(chr20, long, 4)
        train = [*STRANDWISE, "hmm", "train", DINUCLEOTIDE, "--max-iterations", "3"]
        for what, command in {
            "`cpg call --posterior`": [*call, "--posterior", folder / "p.bw"],
            "`hmm train`, 8 states, 3 iterations": train,
            "`cpg train`": [*STRANDWISE, "cpg", "train"],
        }.items():
            small, large = (measure([*command, path], rounds=2) for path in (short, long))
            growth = large.seconds / small.seconds
            text = f"{large.seconds:.1f} s ({growth:.1f}x that for 63 Mb), {large.gigabytes:.2f} GB"
            row(f"{what} on 252 Mb", text, large.gigabytes < MOST_GB and growth < MOST_GROWTH)
    finish()


if __name__ == "__main__":
    main()
