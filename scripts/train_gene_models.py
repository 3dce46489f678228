"""Rebuilds the shipped gene models, from the training files alone.

    python scripts/train_gene_models.py --data FOLDER

docs/genes.md says what the folder must hold.
"""

import argparse
import dataclasses
from pathlib import Path

from strandwise.formats.annotation import read_genes
from strandwise.formats.genome import read_genome
from strandwise.genes import find_prokaryote_genes, train_eukaryote_model
from strandwise.genes.stored import SHIPPED_FOLDER

PROKARYOTES = {
    "caulobacter": "caulobacter_CB15.fa.gz",
    "escherichia": "ecoli_K12.gbk.gz",
    "halobacterium": "halobacterium_R1.fa.gz",
    "mycoplasma": "mycoplasma_genitalium_G37.fa.gz",
    "staphylococcus": "staph_aureus_502A.fa.gz",
}
EUKARYOTES = {
    "human": ("cpg/hg19.chr20.fa.gz", "genes/human/hg19.chr20.train.gff3.gz"),
    "fly": ("genes/fly/chr2R.train.gb.gz", "genes/fly/chr2R.train.gb.gz"),
}


def ship(name: str, model, *files: str) -> None:
    names = sorted({Path(file).name for file in files})
    model = dataclasses.replace(model, trained_on={"files": names, **model.trained_on})
    model.save(SHIPPED_FOLDER / f"{name}.json.gz")
    print(name, model.trained_on)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    for name, file in PROKARYOTES.items():
        ship(
            name, find_prokaryote_genes(read_genome(data / "genes" / "bacteria" / file)).model, file
        )
    for name, (genome, annotation) in EUKARYOTES.items():
        training = train_eukaryote_model(read_genome(data / genome), read_genes(data / annotation))
        ship(name, training.model, genome, annotation)


if __name__ == "__main__":
    main()
