"""Spliced genes in whole genomes: the shipped models, self-training, contigs' ends and real hints.

    python validation/gene_species_accuracy.py --data FOLDER [--hints FILE]

Prints those tables of docs/genes.md, and fails if a target is missed. Everything is trained again
without each group of species, which takes about ten minutes.
"""

import argparse
import itertools
import sys
from collections import Counter
from pathlib import Path

import numpy as np
from targets import check, finish

sys.path.append(str(Path(__file__).parents[1] / "scripts"))
from gene_sets import FOLDERS, HINTED_SPANS, TEST, gene_sets, whole
from train_gene_models import trained_models

from strandwise import genes
from strandwise.data.genes import by_locus
from strandwise.genes.eukaryote.model import SPECIES
from strandwise.genes.eukaryote.selection.choice import chosen_model

SHIPPED_TARGETS = {"plant": (0.90, 0.68), "mammal": (0.85, 0.33)}
# Each group is left out of all training together.
UNSEEN_TARGETS = (
    {"plant": (0.80, 0.56), "fly": (0.75, 0.52), "yeast": (0, 0.85)},
    {"worm": (0.82, 0.47), "fission-yeast": (0, 0.70), "plasmodium": (0, 0.55)},
)
MIN_HINT_GAIN = 0.08


def scores(found, known) -> tuple[float, float]:
    result = genes.evaluate(found, known)
    return result.exon.f1, result.gene.f1


def row(name: str, pieces, model, target=(0, 0)) -> None:
    known = [gene for _, group in pieces for gene in group if gene.fault != "partial"]
    found = genes.find_eukaryote_genes([record for record, _ in pieces], model)
    exon, gene = scores(found, known)
    print(f"| {name} | {len(by_locus(known)):,} | {exon:.3f} | {gene:.3f} |", flush=True)
    check(name, exon >= target[0] and gene >= target[1])


def shipped(data: Path) -> None:
    print("| Model | Held-out genes | Exon F1 | Gene F1 |\n|---|---|---|---|")
    for name in SPECIES:
        pieces = gene_sets(data, name)[TEST]
        if name == "mammal":
            row("mammal, on mouse", [one for one in pieces if not is_human(one)], name)
            pieces = list(filter(is_human, pieces))
        row(name, pieces, name, SHIPPED_TARGETS.get(name, (0, 0)))


def is_human(piece) -> bool:
    return piece[1][0].locus.removeprefix("g:").isupper()


def unseen(data: Path) -> None:
    print("| The genome alone | Genes | Exon F1 | Gene F1 |\n|---|---|---|---|")
    for targets in UNSEEN_TARGETS:
        models = trained_models(data, without=targets)
        for name, target in targets.items():
            pieces = whole(data, FOLDERS[name])
            model = chosen_model([record for record, _ in pieces], models, False, None)
            row(
                f"{FOLDERS[name]}, by {model.trained_on.get('name', 'self-training')}",
                pieces,
                model,
                target,
            )


def contig_ends(data: Path) -> None:
    """Of the genes that are found at all in contigs cut at random, how many are called complete."""
    print(
        "| Model | Mean contig | Cut, called complete | Whole, called partial |\n|---|---|---|---|"
    )
    for name, size in (
        ("plant", 10_000),
        ("fly", 10_000),
        ("fission-yeast", 10_000),
        ("mammal", 50_000),
    ):
        rng, contigs, places = np.random.default_rng(0), {}, {}
        for record, known in gene_sets(data, name)[TEST]:
            length, longest = len(record.letters), [locus[0] for locus in by_locus(known)]
            cuts = np.unique([0, length, *rng.integers(length, size=length // size)]).tolist()
            for start, end in itertools.pairwise(cuts):
                contigs[contig := f"{record.name}_{start}"] = record.letters[start:end]
                places[contig] = start, end, [g for g in longest if g.start < end and g.end > start]
        counts = Counter()
        found = genes.find_eukaryote_genes(contigs, name).genes
        for contig, group in itertools.groupby(found, lambda gene: gene.sequence):
            (start, end, known), called = places[contig], list(group)
            for gene in known:
                bases = {place - start for exon in gene.exons for place in range(*exon)}
                shared = [
                    sum(len(bases.intersection(range(*e))) for e in one.exons)
                    * (one.strand == gene.strand)
                    for one in called
                ]
                if max(shared):
                    counts[
                        gene.start < start or gene.end > end, called[np.argmax(shared)].partial
                    ] += 1
        cells = (
            f"{counts[cut, not cut]} of {counts[cut, True] + counts[cut, False]:,}"
            for cut in (True, False)
        )
        print(f"| {name} | {size // 1000} kb | {' | '.join(cells)} |")


def real_hints(data: Path, hints: Path) -> None:
    ((record, known),), (low, high) = whole(data, FOLDERS["fly"]), HINTED_SPANS["fly"]
    results = []
    for evidence in (None, hints):
        found = genes.find_eukaryote_genes([record], "fly", hints=evidence).genes
        inside = (
            [g for g in group if low <= (g.start + g.end) / 2 < high] for group in (found, known)
        )
        results.append(scores(*inside))
    print(
        "Fly, exon F1 / gene F1 without hints and with:",
        *(f"{a:.3f} / {b:.3f}" for a, b in results),
    )
    check("real hints", results[1][1] - results[0][1] >= MIN_HINT_GAIN)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--hints", type=Path, help="the AUGUSTUS tutorial's hints.gff")
    options = parser.parse_args()
    shipped(options.data)
    contig_ends(options.data)
    if options.hints:
        real_hints(options.data, options.hints)
    unseen(options.data)
    finish()


if __name__ == "__main__":
    main()
