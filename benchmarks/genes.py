"""Gene finding beside Prodigal and AUGUSTUS (if on PATH) and pyrodigal (if installed).

    python benchmarks/genes.py --data FOLDER

Prints the gene table of docs/performance.md, and fails if a target is missed. Linux only.
"""

import argparse
import importlib.util
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from commands import STRANDWISE, finish, measure, row, write_copies

AUGUSTUS = ["augustus", "--species=human", "--softmasking=0", "--sample=0", "--UTR=off"]
LEAST_AUGUSTUS_RATIO, MOST_GB, MOST_GROWTH = 20, 2, 4.4
# In another process, since a child's peak memory starts from its parent's.
AS_FASTA = """
import sys
from strandwise.formats.fasta import write_fasta
from strandwise.formats.genome import read_genome
for name, letters, _ in read_genome(sys.argv[1]):
    write_fasta(sys.stdout, name, letters.decode())
"""


def as_fasta(source: Path, target: Path) -> Path:
    with target.open("w") as stream:
        subprocess.run([sys.executable, "-c", AS_FASTA, source], stdout=stream, check=True)
    return target


def prokaryotes(data: Path, folder: Path) -> None:
    for source in sorted([*data.glob("*.fa.gz"), *data.glob("*.gbk.gz")]):
        name, genome = source.name.split(".")[0], as_fasta(source, folder / "genome.fa")
        ours = measure(
            [*STRANDWISE, "genes", "prokaryote", genome, "--threads", "1"], rounds=4
        ).seconds
        options, peers = (
            ["-i", genome, "-f", "gff", "-g", "4" if "mycoplasma" in name else "11"],
            {},
        )
        if shutil.which("prodigal"):
            peers["Prodigal"] = measure(["prodigal", *options]).seconds
        if importlib.util.find_spec("pyrodigal"):
            peers["pyrodigal"] = measure([sys.executable, "-m", "pyrodigal", *options]).seconds
        ratios = "".join(f"; {peer} {own:.2f} s ({own / ours:.2f}x)" for peer, own in peers.items())
        row(f"`prokaryote`, {name}", f"{ours:.2f} s{ratios}", ours <= peers.get("Prodigal", ours))


def eukaryotes(data: Path, folder: Path) -> None:
    find = [*STRANDWISE, "genes", "eukaryote", "--model", "human"]
    human = data / "genes" / "human"
    for name, source in (
        ("the 1.65 Mb slice", "test_slice.fa.gz"),
        ("the 2.23 Mb MHC", "BA000025_MHC.gb.gz"),
    ):
        genome = as_fasta(human / source, folder / "genome.fa")
        ours = measure([*find, genome, "--threads", "1"], rounds=4).seconds
        if shutil.which("augustus"):
            theirs = measure([*AUGUSTUS, genome], rounds=1).seconds
            beside = f"{ours:.2f} s; AUGUSTUS {theirs:.1f} s ({theirs / ours:.0f}x)"
            row(f"`eukaryote`, {name}", beside, theirs >= LEAST_AUGUSTUS_RATIO * ours)
    chr20, costs = data / "cpg" / "hg19.chr20.fa.gz", []
    alone = measure([*find, chr20, "--threads", "1"], rounds=1)
    row("`eukaryote`, chr20 (63 Mb)", f"{alone.seconds:.1f} s, {alone.gigabytes:.2f} GB")
    for copies in (1, 4):
        write_copies(chr20, folder / "long.fa", copies)
        costs.append(cost := measure([*find, folder / "long.fa"], rounds=1))
        met = cost.gigabytes < MOST_GB and cost.seconds <= MOST_GROWTH * costs[0].seconds
        what = f"`eukaryote` on all cores, {63 * copies} Mb in one sequence"
        row(what, f"{cost.seconds:.1f} s, {cost.gigabytes:.2f} GB", met)
    cost = measure(
        [*STRANDWISE, "genes", "train", chr20, human / "hg19.chr20.train.gff3.gz"], rounds=1
    )
    row("`train` on all cores, 432 human genes", f"{cost.seconds:.0f} s, {cost.gigabytes:.2f} GB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    print("| Command | Measured |\n|---|---|")
    with tempfile.TemporaryDirectory() as name:
        prokaryotes(data / "genes" / "bacteria", Path(name))
        eukaryotes(data, Path(name))
    finish()


if __name__ == "__main__":
    main()
