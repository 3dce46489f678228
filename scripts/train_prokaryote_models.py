"""Rebuilds the shipped prokaryote models, from genes/bacteria and genes/prokaryotes in FOLDER.

    python scripts/train_prokaryote_models.py --data FOLDER

docs/genes-prokaryotes.md says what those must hold.
"""

import argparse
import dataclasses
import sys
from pathlib import Path

from strandwise.genes import find_prokaryote_genes
from strandwise.genes.metagenome.model import NAME
from strandwise.genes.stored import SHIPPED_FOLDER
from strandwise.parallel import one_blas_thread

sys.path.append(str(Path(__file__).parent.parent / "validation"))

from metagenome_training import fitted_model
from prokaryote_mixtures import read_species, species_names

GENOMES = {
    "caulobacter": "caulobacter_CB15.fa.gz",
    "escherichia": "ecoli_K12.gbk.gz",
    "halobacterium": "halobacterium_R1.fa.gz",
    "mycoplasma": "mycoplasma_genitalium_G37.fa.gz",
    "staphylococcus": "staph_aureus_502A.fa.gz",
}


def ship(name: str, model) -> None:
    model.save(SHIPPED_FOLDER / f"{name}.json.gz")
    print(name, model.trained_on)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    for name, file in GENOMES.items():
        model = find_prokaryote_genes(data / "genes" / "bacteria" / file, meta=False).model
        ship(name, dataclasses.replace(model, trained_on={"files": [file], **model.trained_on}))
    with one_blas_thread():
        ship(NAME, fitted_model([read_species(data, name) for name in species_names(data)]))


if __name__ == "__main__":
    main()
