"""Topology's speed, beside pyTMHMM if a Python that has it is given.

    python benchmarks/topology.py --data FOLDER [--peer-python PATH]

Prints the topology table of docs/performance.md, and fails if a target is missed. Linux only.
"""

import argparse
import gzip
import subprocess
import sys
import tempfile
from pathlib import Path

from commands import STRANDWISE, finish, measure, row

LEAST_RATIO, MOST_GROWTH = 10, 11
# Each prints its residues a CPU second, once its model is loaded.
TIMED = """
import sys, time
proteins = open(sys.argv[1]).read().split()[1::2]
{setup}
run(proteins[:3])
start = time.process_time()
run(proteins)
print(sum(map(len, proteins)) / (time.process_time() - start))
"""
OURS = """
from strandwise import topology
model = topology.load_model()
def run(proteins):
    list(topology.predict([topology.Protein("p", own) for own in proteins], model, threads=1))
"""
PEER = """
import pathlib, re, pyTMHMM
from pyTMHMM.hmm import viterbi
from pyTMHMM.model import parse
model = parse(str(pathlib.Path(pyTMHMM.__file__).parent / "TMHMM2.0.model"))[1]
proteins = [re.sub("[BJOUXZ]", "A", own) for own in proteins[::5]]
def run(proteins):
    for own in proteins:
        viterbi(own, *model)
"""


def rate(python: str, setup: str, fasta: Path) -> float:
    command = [python, "-c", TIMED.format(setup=setup), fasta]
    return max(float(subprocess.check_output(command)) for _ in range(3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--peer-python")
    options = parser.parse_args()
    labelled = options.data / "topology" / "tmbed.3line.gz"
    proteins = gzip.decompress(labelled.read_bytes()).decode().split()[1::3]
    print("| Run | Measured |\n|---|---|")
    with tempfile.TemporaryDirectory() as name:
        fasta, costs = Path(name, "proteins.fa"), []
        for copies in (10, 1):
            fasta.write_text("".join(f">p{n}\n{own}\n" for n, own in enumerate(proteins * copies)))
            costs.append(measure([*STRANDWISE, "topology", "predict", fasta, "--threads", "1"]))
        ours = rate(sys.executable, OURS, fasta)
        row("Residues a second, with posteriors and confidence", f"{ours:,.0f}")
        if options.peer_python:
            theirs = rate(options.peer_python, PEER, fasta)
            row(
                "pyTMHMM, Viterbi alone",
                f"{theirs:,.0f}: {ours / theirs:.1f}x",
                ours >= LEAST_RATIO * theirs,
            )
    for copies, cost in zip((1, 10), costs[::-1], strict=True):
        what = (
            f"`predict` on {len(proteins) * copies:,} proteins "
            f"({sum(map(len, proteins)) * copies / 1e6:.1f} million residues)"
        )
        row(
            what,
            f"{cost.seconds:.1f} s, {cost.gigabytes:.2f} GB",
            cost.seconds <= MOST_GROWTH * costs[1].seconds,
        )
    cost = measure([*STRANDWISE, "topology", "train", labelled, "--threads", "1"], rounds=1)
    row(f"`train` on {len(proteins):,} proteins", f"{cost.seconds:.0f} s, {cost.gigabytes:.2f} GB")
    finish()


if __name__ == "__main__":
    main()
