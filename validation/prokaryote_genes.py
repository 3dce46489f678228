"""Prokaryote gene finding against annotation, beside Prodigal (on PATH) and pyrodigal.

    python validation/prokaryote_genes.py --data FOLDER [--development]

Prints the accuracy tables of docs/genes-prokaryotes.md, and fails if a target is missed. For the
contigs it first trains a model without their genera, which takes a few minutes.
"""

import argparse
import importlib.util
import shutil
import subprocess
import warnings
from pathlib import Path

import numpy as np
from metagenome_training import fitted_model
from prokaryote_mixtures import (
    DEVELOPMENT,
    TEST,
    Species,
    as_fasta,
    in_contigs,
    read_species,
    shuffled_contigs,
    species_names,
    stop_f1,
)
from targets import check, finish

from strandwise import StrandwiseWarning, genes
from strandwise.data.genes import Gene
from strandwise.formats.annotation import read_genes
from strandwise.genes.metagenome.detection import is_mixture

GENOMES = {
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


def prodigal_meta_genes(records) -> list[Gene]:
    command = ["prodigal", "-p", "meta", "-q", "-f", "gff"]
    text = subprocess.check_output(command, input=as_fasta(records), text=True)
    rows = (line.split("\t") for line in text.splitlines() if not line.startswith("#"))
    return [Gene(row[0], row[6], ((int(row[3]) - 1, int(row[4])),)) for row in rows]


def cells(*columns) -> str:
    return " | ".join(" / ".join(f"{value:.3f}" for value in column) for column in columns)


def whole_genomes(data: Path, species: dict[str, Species]) -> None:
    has_peer, f1s = importlib.util.find_spec("pyrodigal") is not None, []
    print("| Genome | Code | Sensitivity | Precision | Verified starts |\n|---|---|---|---|---|")
    for name, stem in GENOMES.items():
        records, folder = species[stem].records, data / "genes" / "bacteria"
        annotation = next(
            path for end in ("cds.gff3", "gbk") for path in folder.glob(f"{stem}.{end}.gz")
        )
        found = genes.find_prokaryote_genes(records)
        calls = [found.genes] + ([pyrodigal_genes(records, found.code)] if has_peer else [])
        stops = [genes.evaluate(one, read_genes(annotation)).stop for one in calls]
        columns = [[one.sensitivity for one in stops], [one.precision for one in stops], []]
        check(f"{name}'s accuracy", all(one[0] >= one[-1] - 0.005 for one in columns[:2]))
        if (verified := folder / f"{stem}.verified_starts.gff3.gz").exists():
            columns[2] = [
                genes.evaluate(one, read_genes(verified)).gene.sensitivity for one in calls
            ]
            check(f"{name}'s starts", columns[2][0] >= 0.96)
        f1s.append([one.f1 for one in stops])
        print(f"| {name} | {found.code} | {cells(*columns)} |")
    means = np.mean(f1s, axis=0)
    print("Mean F1:", " / ".join(f"{mean:.4f}" for mean in means))
    check("pyrodigal is installed, and its mean F1 is lower", means[0] > means[-1])


def detection(species: dict[str, Species]) -> None:
    large = [one for one in species.values() if sum(len(r.letters) for r in one.records) > 400_000]
    for lengths in ((500, 3000), (1000, 200_000)):
        drafts = [in_contigs(one, lengths=lengths).records for one in large]
        wrong, rng = sum(map(is_mixture, drafts)), np.random.default_rng(0)
        print(f"Contigs of {lengths}: {wrong} of {len(drafts)} genomes are taken for mixtures")
        check("draft genomes are not mixtures", wrong == 0)
        for count in (2, 3, 6):
            draws = (rng.choice(len(drafts), count, replace=False) for _ in range(100))
            seen = sum(is_mixture([r for index in draw for r in drafts[index]]) for draw in draws)
            print(f"  and {seen} of 100 mixtures of {count} are seen")
        check("mixtures of six are seen", seen == 100)


def start_accuracy(found: list[Gene], known: list[Gene]) -> float:
    """Among the annotated starts of the genes that were found."""
    ours = {(*gene[:2], gene.three_prime): gene.exons for gene in found}
    matches = ((ours.get((*g[:2], g.three_prime)), g.exons) for g in known if not g.lacks_start)
    return np.mean([mine == theirs for mine, theirs in matches if mine])


def contigs(species: dict[str, Species], held_out: tuple[str, ...]) -> None:
    model = fitted_model([one for name, one in species.items() if name not in held_out + TEST])
    cut = [in_contigs(species[name]) for name in held_out]
    mixture, has_peer = shuffled_contigs(cut), shutil.which("prodigal") is not None
    found = genes.find_prokaryote_genes(mixture, model=model)
    calls, rows = [found.genes] + ([prodigal_meta_genes(mixture)] if has_peer else []), []
    print("| Species | Genes | F1 by stop | Starts | Code right |\n|---|---|---|---|---|")
    for one in cut:
        names = {record.name for record in one.records}
        theirs = [[gene for gene in called if gene.sequence in names] for called in calls]
        rows.append(
            [[how(called, one.genes) for called in theirs] for how in (stop_f1, start_accuracy)]
        )
        pairs = zip(found.genes, found.codes, strict=True)
        right = np.mean([code == one.code for gene, code in pairs if gene.sequence in names])
        print(f"| {one.name} | {len(one.genes):,} | {cells(*rows[-1], [right])} |")
    known = [gene for one in cut for gene in one.genes]
    pooled = [[how(called, known) for called in calls] for how in (stop_f1, start_accuracy)]
    print(f"| Mean | | {cells(*np.mean(rows, axis=0))} | |")
    print(f"| All | {len(known):,} | {cells(*pooled)} | |")
    check("Prodigal is installed, and its F1 on contigs is lower", pooled[0][0] > pooled[0][-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--development", action="store_true", help="only contigs, of that set")
    options = parser.parse_args()
    warnings.simplefilter("ignore", StrandwiseWarning)
    species = {name: read_species(options.data, name) for name in species_names(options.data)}
    if not options.development:
        whole_genomes(options.data, species)
        detection(species)
    contigs(species, DEVELOPMENT if options.development else TEST)
    finish()


if __name__ == "__main__":
    main()
