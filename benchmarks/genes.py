"""Gene finding beside AUGUSTUS, if it is on PATH.

    python benchmarks/genes.py --data FOLDER

Prints the gene table of docs/performance.md, and fails if a target is missed. Linux only.
"""

import shutil
import tempfile
from pathlib import Path

from harness import STRANDWISE, apart, data_folder, finish, measure, row, write_copies

AUGUSTUS = ["augustus", "--species=human", "--softmasking=0", "--sample=0", "--UTR=off"]
MIN_AUGUSTUS_RATIO, MAX_GB, MAX_TRAINING_SECONDS = 20, 2, 120


def as_fasta(source: Path, target: Path) -> Path:
    from strandwise.formats.genome import read_genome
    from strandwise.formats.sequences.fasta import write_fasta

    with target.open("w") as stream:
        for name, letters, _ in read_genome(source):
            write_fasta(stream, name, letters.decode())
    return target


def eukaryotes(data: Path, folder: Path) -> None:
    find = [*STRANDWISE, "genes", "eukaryote", "--model", "human"]
    human = data / "genes" / "human"
    for name, source in (
        ("the 1.65 Mb slice", "test_slice.fa.gz"),
        ("the 2.23 Mb MHC", "BA000025_MHC.gb.gz"),
    ):
        genome = apart(as_fasta, human / source, folder / "genome.fa")
        ours = measure([*find, genome, "--threads", "1"], rounds=4).seconds
        if shutil.which("augustus"):
            theirs = measure([*AUGUSTUS, genome], rounds=1).seconds
            beside = f"{ours:.2f} s; AUGUSTUS {theirs:.1f} s ({theirs / ours:.0f}x)"
            row(f"`eukaryote`, {name}", beside, theirs >= MIN_AUGUSTUS_RATIO * ours)
    # No shipped model fits this species.
    genome = data / "genes" / "eukaryotes" / "perkinsela_sp" / "genome.fa.xz"
    cost = measure([*STRANDWISE, "genes", "eukaryote", genome], rounds=1)
    met = cost.seconds < MAX_TRAINING_SECONDS and cost.gigabytes < MAX_GB
    row("`eukaryote` on all cores, training itself on 9.5 Mb", str(cost), met)
    write_copies(data / "cpg" / "hg19.chr20.fa.gz", folder / "long.fa", 4)
    cost = measure([*find, folder / "long.fa"], rounds=1)
    row("`eukaryote` on all cores, 252 Mb in one sequence", str(cost), cost.gigabytes < MAX_GB)


def main() -> None:
    data = data_folder(__doc__)
    print("| Command | Measured |\n|---|---|")
    with tempfile.TemporaryDirectory() as name:
        eukaryotes(data, Path(name))
    finish()


if __name__ == "__main__":
    main()
