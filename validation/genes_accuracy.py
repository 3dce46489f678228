"""Gene finding against annotation.

    python validation/genes_accuracy.py --data FOLDER

Prints the tables of docs/genes.md, and fails if a target is missed.
"""

import argparse
from pathlib import Path

import numpy as np
from gene_hints import simulated_hints
from targets import check, finish

from strandwise import genes
from strandwise.formats.annotation import read_genes
from strandwise.formats.genome import read_genome

# The model, the genome, the annotation, and the lowest exon sensitivity and precision.
EUKARYOTES = {
    "Human loci": ("human", "human/test_loci.fa.gz", "human/test_loci.gff3.gz", 0.68, 0.78),
    "Human slice": ("human", "human/test_slice.fa.gz", "human/test_slice.gff3.gz", 0.65, 0.68),
    "Human MHC": ("human", "human/BA000025_MHC.gb.gz", "human/BA000025_MHC.gb.gz", 0, 0),
    "Fly loci": ("fly", "fly/chr2R.test.gb.gz", "fly/chr2R.test.gb.gz", 0.85, 0.80),
}
MAX_DECOYS = {"donor": 0.058, "acceptor": 0.07}


def splice_sites(data: Path) -> None:
    records, human = list(read_genome(data / "cpg" / "hg19.chr20.fa.gz")), data / "genes" / "human"
    train, test = (read_genes(human / f"hg19.chr20.{part}.gff3.gz") for part in ("train", "test"))
    training = genes.train_splice_model(records, train, test=test, seed=0)
    for one in training.held_out:
        print(f"{one.site}, order {one.order}: {one.decoys_passing:.2%} of decoys pass")
        if one.order == training.model.trained_on["order"]:
            check(f"{one.site} decoys", one.decoys_passing <= MAX_DECOYS[one.site])


def eukaryotes(folder: Path) -> None:
    print("| Test set | Exons | Base | Exon | Gene | Exon, with hints |\n|---|---|---|---|---|---|")
    calls = []
    for name, (species, genome, annotation, *least) in EUKARYOTES.items():
        model, records = genes.load_eukaryote_model(species), list(read_genome(folder / genome))
        known, found = read_genes(folder / annotation), genes.find_eukaryote_genes(records, model)
        result, intact = genes.evaluate(found.genes, known), [one for one in known if not one.fault]
        hinted = [
            genes.find_eukaryote_genes(records, model, hints=simulated_hints(records, intact, seed))
            for seed in range(5)
        ]
        exons = [genes.evaluate(one.genes, known).exon for one in hinted]
        helped = np.mean([(one.sensitivity, one.precision) for one in exons], axis=0)
        pairs = [
            (one.sensitivity, one.precision) for one in (result.base, result.exon, result.gene)
        ]
        cells = (f"{first:.3f} / {second:.3f}" for first, second in [*pairs, helped])
        print(f"| {name} | {result.exon.annotated} | {' | '.join(cells)} |")
        check(f"{name}'s exons", (np.array(pairs[1]) >= least).all())
        if name in ("Human loci", "Human slice"):
            check(f"{name} with hints", (helped - pairs[1] >= (0.1, 0)).all())
            true = {(*gene[:2], exon) for gene in known for exon in gene.exons}
            calls += [
                (posterior, (*gene[:2], exon) in true)
                for gene in found.genes
                for exon, posterior in zip(gene.exons, gene.posteriors, strict=True)
            ]
    posteriors, right = np.transpose(calls)
    for low, high in ((0, 0.5), (0.5, 0.75), (0.75, 0.95), (0.95, 1)):
        one = (posteriors > low) & (posteriors <= high)
        print(
            f"Human exons with posteriors {low} to {high}: {right[one].mean():.2f} of {one.sum()}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    splice_sites(data)
    eukaryotes(data / "genes")
    finish()


if __name__ == "__main__":
    main()
