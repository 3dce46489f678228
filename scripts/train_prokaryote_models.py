"""Rebuilds the shipped prokaryote models, from genes/bacteria and genes/prokaryotes in FOLDER.

    python scripts/train_prokaryote_models.py --data FOLDER [NAME...]

docs/genes-prokaryotes.md says what those must hold. By default only `metagenome` is rebuilt, since
users who name one of the others expect its calls to stay as they are.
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
    parser.add_argument("names", nargs="*", default=[NAME], help=", ".join([NAME, *GENOMES]))
    options = parser.parse_args()
    for name in options.names:
        if name == NAME:
            species = [read_species(options.data, one) for one in species_names(options.data)]
            with one_blas_thread():
                ship(name, fitted_model(species))
        else:
            file = GENOMES[name]
            model = find_prokaryote_genes(options.data / "genes" / "bacteria" / file).model
            ship(name, dataclasses.replace(model, trained_on={"files": [file], **model.trained_on}))


if __name__ == "__main__":
    main()
