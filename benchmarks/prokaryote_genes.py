"""Prokaryote gene finding beside Prodigal and pyrodigal, if they are on PATH.

    python benchmarks/prokaryote_genes.py --data FOLDER

Prints the speed table of docs/genes-prokaryotes.md, and fails if a target is missed. Linux only.
"""

import shutil
import tempfile
from pathlib import Path

from harness import STRANDWISE, apart, data_folder, finish, measure, row

FIND = [*STRANDWISE, "genes", "prokaryote", "--threads", "1"]
# The lowest ratio to pyrodigal. The aim is 2, which start-up keeps the smaller runs from.
GENOMES = {
    "mycoplasma_genitalium_G37": 0.5,
    "staph_aureus_502A": 1,
    "halobacterium_R1": 2,
    "caulobacter_CB15": 1.5,
    "ecoli_K12": 1.7,
    "bradyrhizobium_japonicum": 2,
}
MAX_GROWTH = 1.15  # of memory, for ten times the contigs


def write_genome(data: Path, name: str, target: Path) -> int:
    from prokaryote_mixtures import as_fasta, read_species

    species = read_species(data, name)
    target.write_text(as_fasta(species.records))
    return species.code


def write_mixture(data: Path, target: Path) -> None:
    from prokaryote_mixtures import TEST, as_fasta, in_contigs, read_species, shuffled_contigs

    cut = [in_contigs(read_species(data, name)) for name in TEST]
    target.write_text(as_fasta(shuffled_contigs(cut)))


def write_reads(mixture: Path, target: Path, count: int) -> None:
    """So many short contigs, from all through the mixture."""
    text = "".join(mixture.read_text().splitlines()[1::2])
    with target.open("w") as stream:
        for index in range(count):
            start = index * 151 % (len(text) - 150)
            stream.write(f">k141_{index}\n{text[start : start + 150]}\n")


def beside_peers(what: str, path: Path, options: list[str], lowest: dict[str, float]) -> None:
    ours, cells, met = measure([*FIND, path], rounds=5).cpu_seconds, [], True
    for peer in ("prodigal", "pyrodigal"):
        if shutil.which(peer):
            command = [peer, "-i", path, "-f", "gff", *options]
            theirs = measure(command, rounds=1 if "meta" in options else 3).cpu_seconds
            cells.append(f"{theirs:.2f} s ({theirs / ours:.1f}x)")
            met &= theirs >= lowest[peer] * ours
    row(what, " | ".join([f"{ours:.2f} s", *cells]), met)


def main() -> None:
    data = data_folder(__doc__)
    print("| Input | Strandwise | Prodigal | pyrodigal |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path, reads = Path(folder, "input.fa"), Path(folder, "reads.fa")
        for name, lowest in GENOMES.items():
            code = apart(write_genome, data, name, path)
            beside_peers(name, path, ["-g", str(code)], {"prodigal": 1, "pyrodigal": lowest})
        apart(write_mixture, data, path)
        beside_peers("The mixture", path, ["-p", "meta"], {"prodigal": 5, "pyrodigal": 2})
        costs = []
        for count in (10**6, 10**7):
            apart(write_reads, path, reads, count)
            costs.append(measure([*FIND, reads, "--proteins", Path(folder, "p.faa")], rounds=1))
            met = costs[-1].gigabytes <= MAX_GROWTH * costs[0].gigabytes
            row(f"{count:,} contigs of 150 bases, with proteins", str(costs[-1]), met)
    finish()


if __name__ == "__main__":
    main()
