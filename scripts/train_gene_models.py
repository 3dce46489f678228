"""Rebuilds the shipped eukaryote gene models, from the training files alone.

    python scripts/train_gene_models.py --data FOLDER

docs/genes.md says what the folder must hold. It takes about five minutes and 4 GB.
"""

import argparse
from collections.abc import Iterable, Sequence
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np
from gene_sets import DEVELOP, FOLDERS, TRAIN, gene_sets

from strandwise.genes import EukaryoteModel
from strandwise.genes.eukaryote.learning.crf import Schedule, fitted_networks
from strandwise.genes.eukaryote.learning.estimates import fitted_sensors
from strandwise.genes.eukaryote.learning.labels import first_pass_batch, second_pass_batch
from strandwise.genes.eukaryote.learning.self_training import SelfTraining
from strandwise.genes.eukaryote.learning.supervised import (
    TrainingSet,
    adapted,
    held_out_batches,
    intact_genes,
    training_set,
)
from strandwise.genes.eukaryote.model import GENERIC, SPECIES
from strandwise.genes.eukaryote.network import Network
from strandwise.genes.eukaryote.selection.trials import shuffled_pieces
from strandwise.genes.eukaryote.sensors import Sensors
from strandwise.genes.eukaryote.sensors.proteins import ProteinModel
from strandwise.genes.genetic_codes import STANDARD, translate
from strandwise.genes.stored import SHIPPED_FOLDER
from strandwise.genes.structures import MIN_INTRON, Audit
from strandwise.parallel import one_blas_thread, ordered_map

# The genes that each species gives to the generic sensors and the first pass, and to the second.
GENES = {
    "mammal": (300, 10_000),
    "fly": (600, 10_000),
    "worm": (600, 10_000),
    "plant": (900, 10_000),
    "yeast": (400, 1600),
    "fission-yeast": (600, 10_000),
    "plasmodium": (500, 10_000),
    "kinetoplastid": (200, 800),
    "red-alga": (200, 200),
}
# Its annotation is mostly an old program's predictions, and teaches a network only to be unsure.
SELF_TRAINED = "fungus"
FIRST_PASS, SECOND_PASS = Schedule(5, 0.02, 10.0), Schedule(8, 0.003, 100.0)
FIRST_HIDDEN, SECOND_HIDDEN, MEMBERS = 31, 26, 3
TRANSLATED = {"mammal": 100, "fly": 500, "worm": 500, "plant": 500}  # genes, with their flanks
SEED = 0


def known_genes(data: Path, species: str, roles: Iterable[str]) -> TrainingSet:
    sets = gene_sets(data, species)
    records, genes = zip(*(piece for role in roles for piece in sets[role]), strict=True)
    annotated = intact_genes(records, [gene for one in genes for gene in one], STANDARD, Audit())
    # These annotations are whole, so a long stretch with no gene has none.
    return training_set(annotated, SEED, 200_000 if species == "mammal" else 40_000, 10**9)


def first_regions(known: TrainingSet, genes: int) -> list:
    counts = np.cumsum([len(region.genes) for region in known.regions])
    return known.regions[: np.searchsorted(counts, genes) + 1]


def generic_sensors(known: dict[str, TrainingSet]) -> Sensors:
    regions = [
        r for name, one in known.items() for r in first_regions(one, GENES.get(name, [500])[0])
    ]
    gaps = np.concatenate([one.gaps[:300] for one in known.values()])
    (sensors,) = fitted_sensors(
        regions, gaps, STANDARD, None, cross_fitted=False, seed=SEED, threads=None
    )
    # Self-training must be able to find introns shorter than any of these species have.
    short = sensors.lengths.short_introns
    broad = np.log(0.1 / np.arange(MIN_INTRON, MIN_INTRON + len(short)))
    lengths = replace(sensors.lengths, short_introns=np.maximum(short, broad))
    return replace(sensors, lengths=lengths, proteins=protein_model(known))


def protein_model(known: dict[str, TrainingSet]) -> ProteinModel:
    every = [region for one in known.values() for region in one.regions]
    coding = [gene.bases(region.record.letters) for region in every for gene in region.genes]
    any_dna = [
        region.record.letters.upper()
        for name in filter(known.__contains__, TRANSLATED)
        for region in first_regions(known[name], TRANSLATED[name])
    ]
    return ProteinModel.fitted(
        *([translate(one, STANDARD) for one in group] for group in (coding, any_dna))
    )


def averaged(networks: Sequence[Network]) -> Network:
    """One network that gives the mean of their scores."""
    inputs, biases, outputs = zip(*map(astuple, networks), strict=True)

    def side_by_side(parts):
        return np.hstack(
            [np.mean(parts, axis=0)[..., :1].round(6), *(one[..., 1:] for one in parts)]
        )

    return Network(
        side_by_side(inputs), side_by_side(biases), (np.hstack(outputs) / len(networks)).round(6)
    )


@one_blas_thread()
def trained_models(
    data: Path, without: Iterable[str] = (), roles: Sequence[str] = (TRAIN, DEVELOP)
) -> dict[str, EukaryoteModel]:
    """Nothing is learned from the species in `without`."""
    names = [name for name in ("mammal", *FOLDERS) if name not in without]
    known = {name: known_genes(data, name, roles) for name in names}
    pooled = generic_sensors(known)
    sensors = {
        name: fitted_sensors(
            *known[name], STANDARD, pooled, cross_fitted=True, seed=SEED, threads=None
        )
        for name in names
        if name in GENES
    }

    def batches(name: str, genes: int, make, *arguments) -> list:
        jobs = held_out_batches(first_regions(known[name], genes), sensors[name][:-1], SEED)
        return list(ordered_map(lambda job: make(*job, *arguments), jobs, None))

    first = [one for name in sensors for one in batches(name, GENES[name][0], first_pass_batch)]
    (network,) = fitted_networks(first, [FIRST_HIDDEN], FIRST_PASS, SEED)
    del first
    second = {name: batches(name, 10**9, second_pass_batch, network) for name in sensors}
    mixed = [
        batch
        for name, group in second.items()
        for batch in group[: len(group) * GENES[name][1] // len(known[name].genes) + 1]
        * (1 + (name == "mammal"))
    ]
    members = ordered_map(
        lambda seed: fitted_networks(mixed, [SECOND_HIDDEN] * 3, SECOND_PASS, seed),
        range(MEMBERS),
        None,
    )
    rescoring = map(averaged, zip(*members, strict=True))
    models = {GENERIC: EukaryoteModel(pooled, network, {"species": names}, tuple(rescoring))}
    for name in (name for name in SPECIES if name in sensors):
        models[name] = adapted(models[GENERIC], sensors[name][-1], second[name], known[name], SEED)
    if SELF_TRAINED in known:
        sets = gene_sets(data, SELF_TRAINED)
        pieces = shuffled_pieces([record for role in roles for record, _ in sets[role]])
        training = SelfTraining(pieces, models[GENERIC], models[GENERIC], None)
        training.advance()
        models[SELF_TRAINED] = training.model
    return {
        name: replace(one, trained_on={"name": name, **one.trained_on})
        for name, one in models.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    for name, model in trained_models(parser.parse_args().data).items():
        model.save(SHIPPED_FOLDER / f"{name}.json.gz")
        print(model.trained_on)


if __name__ == "__main__":
    main()
