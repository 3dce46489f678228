"""The grammar with beta barrels, on emissions that a network corrects from ESM-2's embeddings."""

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from strandwise.arrays import Booleans, Floats, Singles
from strandwise.data.proteins import Protein
from strandwise.errors import InputError
from strandwise.formats.files.reading import PathLike
from strandwise.formats.model_file import read_model
from strandwise.hmm import HMM, Categorical
from strandwise.hmm.emissions.scored import Scored
from strandwise.topology.architecture import OUTWARD, blueprint
from strandwise.topology.prediction import Topology, decoded, label_posteriors

from .network import Weights, forward
from .pretrained import read_tensors

GRAMMAR, NETWORK = (Path(__file__).parents[1] / "models" / f"esm.{end}" for end in ("json", "npz"))
MAX_RESIDUES = 100_000
_LAYERS = 4, 5  # of six. The last adds nothing to them, so it is not computed.
_MIN_SUSPICION = 0.02

Embed = Callable[[str], Singles]  # from residues to (residues, features)


def embedder(folder: PathLike | None) -> Embed:
    tensors = read_tensors(folder)
    from .encoder import Encoder  # it loads Numba

    return functools.partial(Encoder(tensors).embed, layers=_LAYERS)


def scored_emissions(grammar: HMM) -> Scored:
    """There is a score for each label, and one for each kind of emissions."""
    assert isinstance(grammar.emissions, Categorical)
    kinds = list(map(blueprint(barrels=True).kinds.get, grammar.states))
    indices = grammar.label_indices, np.unique(np.array(kinds), return_inverse=True)[1]
    return Scored(grammar.emissions, np.vstack([np.eye(of.max() + 1)[of].T for of in indices]))


def passes_screen(posteriors: Sequence[Floats]) -> Booleans:
    """Whether the grammar alone sees a hint of a helix, a signal peptide or a strand."""
    return np.array([one[:, OUTWARD:].sum(axis=1).max() > _MIN_SUSPICION for one in posteriors])


@dataclass(frozen=True)
class EsmPredictor:
    grammar: HMM
    weights: Weights
    embed: Embed
    group_size = 15_000

    @classmethod
    def shipped(cls, folder: PathLike | None) -> "EsmPredictor":
        with np.load(NETWORK) as stored:
            return cls(read_model(GRAMMAR), Weights(**stored), embedder(folder))

    @functools.cached_property
    def _emissions(self) -> Scored:
        return scored_emissions(self.grammar)

    @functools.cached_property
    def _corrected(self) -> HMM:
        return self.grammar.replace(emissions=self._emissions)

    def _observations(self, residues: str) -> Floats:
        return self._emissions.joined_with(residues, forward(self.weights, self.embed(residues))[0])

    def __call__(self, proteins: Sequence[Protein]) -> list[Topology]:
        for name, residues, _ in proteins:
            if len(residues) > MAX_RESIDUES:
                raise InputError(
                    f"{name} has {len(residues):,} residues, and the limit of the esm model is "
                    f"{MAX_RESIDUES:,}"
                )
        coded = [self.grammar.emissions.observations(protein.residues) for protein in proteins]
        posteriors, totals = label_posteriors(self.grammar, proteins, coded)
        passed = passes_screen(posteriors)
        stopped = np.flatnonzero(~passed).tolist()
        plain = decoded(
            self.grammar,
            [proteins[index] for index in stopped],
            [coded[index] for index in stopped],
            [posteriors[index] for index in stopped],
            totals[stopped],
        )
        chosen = list(itertools.compress(proteins, passed))
        scored = [self._observations(protein.residues) for protein in chosen]
        again = label_posteriors(self._corrected, chosen, scored)
        sources = iter(plain), iter(decoded(self._corrected, chosen, scored, *again))
        return [next(sources[is_passed]) for is_passed in passed.tolist()]
