"""Prokaryote gene finding against annotation, beside pyrodigal if it is installed.

    python validation/prokaryote_genes.py --data FOLDER

Prints the tables of docs/genes-prokaryotes.md, and fails if a target is missed.
"""

import argparse
import importlib.util
from pathlib import Path

import numpy as np
from targets import check, finish

from strandwise import genes
from strandwise.data.genes import Gene
from strandwise.formats.annotation import read_genes
from strandwise.formats.genome import read_genome

PROKARYOTES = {
    "E. coli": "ecoli_K12",
    "Halobacterium": "halobacterium_R1",
    "S. aureus": "staph_aureus_502A",
    "Caulobacter": "caulobacter_CB15",
    "M. genitalium": "mycoplasma_genitalium_G37",
}


def pyrodigal_genes(records, code: int) -> list[Gene]:
    import pyrodigal

    finder = pyrodigal.GeneFinder()
    finder.train(*(record.letters for record in records), translation_table=code)
    return [
        Gene(record.name, "+" if gene.strand > 0 else "-", ((gene.begin - 1, gene.end),))
        for record in records
        for gene in finder.find_genes(record.letters)
    ]


def prokaryotes(folder: Path) -> None:
    has_peer, f1s = importlib.util.find_spec("pyrodigal") is not None, []
    print("| Genome | Code | Sensitivity | Precision | Verified starts |\n|---|---|---|---|---|")
    for name, stem in PROKARYOTES.items():
        genome, annotation = folder / f"{stem}.fa.gz", folder / f"{stem}.cds.gff3.gz"
        if not genome.exists():
            genome = annotation = folder / f"{stem}.gbk.gz"
        records, verified = list(read_genome(genome)), folder / f"{stem}.verified_starts.gff3.gz"
        found = genes.find_prokaryote_genes(records)
        calls = [found.genes] + ([pyrodigal_genes(records, found.code)] if has_peer else [])
        stops = [genes.evaluate(one, read_genes(annotation)).stop for one in calls]
        columns = [[one.sensitivity for one in stops], [one.precision for one in stops], []]
        check(f"{name}'s accuracy", all(one[0] >= one[-1] - 0.005 for one in columns[:2]))
        if verified.exists():
            columns[2] = [
                genes.evaluate(one, read_genes(verified)).gene.sensitivity for one in calls
            ]
            check(f"{name}'s starts", columns[2][0] >= 0.96)
        f1s.append([one.f1 for one in stops])
        cells = (" / ".join(f"{value:.3f}" for value in column) for column in columns)
        print(f"| {name} | {found.code} | {' | '.join(cells)} |")
    means = np.mean(f1s, axis=0)
    print("Mean F1:", " / ".join(f"{mean:.4f}" for mean in means))
    check("pyrodigal is installed, and its mean F1 is lower", means[0] > means[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    prokaryotes(data / "genes" / "bacteria")
    finish()


if __name__ == "__main__":
    main()
