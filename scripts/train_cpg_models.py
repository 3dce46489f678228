"""Rebuild the shipped CpG models from the training part of human chromosome 20.

python scripts/train_cpg_models.py --data FOLDER
"""

import argparse
import dataclasses
import sys
from pathlib import Path

import numpy as np

from strandwise import HMM, Categorical
from strandwise.arrays import true_runs
from strandwise.cpg import IslandModel, train_model
from strandwise.cpg.model import SHIPPED_FOLDER, Calling
from strandwise.data.alphabet import DNA
from strandwise.data.intervals import Annotation, Intervals

sys.path.append(str(Path(__file__).parent.parent / "validation"))
import chr20

SOURCE = {
    "genome": "human hg19 chr20, without every third megabase from the second",
    "island_source": "the CpG island track of the UCSC Genome Browser",
}
TEXTBOOK = Calling(threshold=None, min_length=1, min_gc_share=0.0, min_cpg_ratio=0.0)


def classic() -> IslandModel:
    emissions = Categorical([[0.2, 0.3, 0.3, 0.2], [0.3, 0.2, 0.2, 0.3]], alphabet=DNA)
    transitions = [[0.999, 0.001], [0.00001, 0.99999]]
    hmm = HMM([0.5, 0.5], transitions, emissions, states=["island", "genome"])
    source = {"parameters": "not trained: from C. Burge's lecture, MIT 7.91, 2004"}
    return IslandModel(hmm, TEXTBOOK, "The classic model sees GC share alone", source)


def dinucleotide(bases: np.ndarray, islands: Intervals) -> IslandModel:
    outside = np.ones(len(bases), np.int8)
    for start, end in zip(islands.starts, islands.ends, strict=True):
        outside[start:end] = 0
    template = HMM(
        np.full(8, 1 / 8),
        np.full((8, 8), 1 / 8),
        Categorical(np.tile(np.eye(4), (2, 1)), alphabet=DNA),
        states=[base + sign for sign in "+-" for base in DNA.symbols],
        labels=["island"] * 4 + ["genome"] * 4,
    )
    spans = [slice(*span) for span in true_runs(bases >= 0)]
    strands = [bases[span] for span in spans] + [3 - bases[span][::-1] for span in spans]
    labels = [outside[span] for span in spans] + [outside[span][::-1] for span in spans]
    hmm = template.count(strands, labels, pseudocounts=1, frozen=["start"])
    description = "The dinucleotide model has a state for each base, inside and outside islands"
    return IslandModel(hmm, TEXTBOOK, description, SOURCE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    record = chr20.sequence(data)
    training = chr20.masked(record, chr20.training_stripes(record))
    islands = chr20.intervals(data, "cpg_islands")  # those in the masked part label nothing
    human = train_model([training], Annotation({record.name: islands}))
    models = {
        "human": dataclasses.replace(
            human,
            description="The human model tells islands from young repeats such as Alu, GC-rich "
            "background and other background, and was trained on two thirds of hg19 chr20",
            trained_on=SOURCE | human.trained_on,
        ),
        "classic": classic(),
        "dinucleotide": dinucleotide(DNA.encode(training.letters), islands),
    }
    for name, model in models.items():
        model.save(SHIPPED_FOLDER / f"{name}.json")


if __name__ == "__main__":
    main()
