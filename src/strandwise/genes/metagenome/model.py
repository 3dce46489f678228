"""One model of the genes of any bacterium, archaeon or phage."""

import functools
import itertools
from dataclasses import dataclass, field
from typing import Any

from strandwise.arrays import Floats, Integers
from strandwise.errors import InputError
from strandwise.formats.files.reading import PathLike

from .. import stored
from ..prokaryote.spacing import SPACING_TABLES, Spacing
from .codes import N_HINTS, PRIORS
from .codon_pairs import DEGREE, N_CODONS, N_TRACKS, pair_table
from .features import N_CHEAP, N_FEATURES
from .neighbours import N_SHARED
from .network import Perceptrons

NAME = "metagenome"
_TABLES = {
    "codon_pairs": stored.TableSpec((N_TRACKS, DEGREE + 1, N_CODONS, N_CODONS - 1)),
    "code_weights": stored.TableSpec((len(PRIORS), 3 * N_HINTS)),
    **SPACING_TABLES,
    **{
        f"{network}_{layer}": stored.TableSpec(shape, -1e3, 1e3)
        for network, features in (("screen", N_CHEAP), ("scorer", N_FEATURES + N_SHARED))
        for layer, shape in enumerate([(None, None, features + 1), (None,) * 3, (None, 1, None)], 1)
    },
}


@dataclass(frozen=True, eq=False, repr=False)
class MetagenomeModel(stored.GeneModel):
    """The genes of any prokaryote, for contigs that are too short to train on.

    Attributes:
        codon_pairs: Log-odds of codons, as polynomials in GC content.
        code_weights: For each other genetic code, logistic regressions before and after trying it.
        spacing: Gaps and overlaps between neighbours.
        screen: A small network that rules out most candidates.
        scorer: The networks that score the rest.
        trained_on: Facts about the training data.
    """

    codon_pairs: Floats
    code_weights: Floats
    spacing: Spacing
    screen: Perceptrons
    scorer: Perceptrons
    trained_on: dict[str, Any] = field(default_factory=dict)

    @functools.cached_property
    def table(self) -> Integers:
        """The log-odds by word."""
        return pair_table(self.codon_pairs)

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the table that is made from it."""
        return MetagenomeModel, tuple(getattr(self, name) for name in self.__dataclass_fields__)

    def save(self, path: PathLike) -> None:
        """Write the model file."""
        spacing = vars(self.spacing).values()
        parts = self.codon_pairs, self.code_weights, *spacing, *self.screen, *self.scorer
        stored.save(path, NAME, dict(zip(_TABLES, parts, strict=True)), self.trained_on)


def _built(tables: dict[str, Floats], trained_on: dict[str, Any]) -> MetagenomeModel:
    codon_pairs, code_weights, gaps, excesses, *layers = tables.values()
    networks = Perceptrons(*layers[:3]), Perceptrons(*layers[3:])
    for network in networks:
        for before, after in itertools.pairwise(network):
            if not before.size or after.shape[::2] != (len(before), before.shape[1] + 1):
                raise InputError("the layers of a network in tables do not fit together")
    return MetagenomeModel(
        codon_pairs, code_weights, Spacing(gaps, excesses), *networks, trained_on
    )


def load_metagenome_model(model: PathLike) -> MetagenomeModel:
    return stored.load(model, NAME, [NAME], _TABLES, _built)


@functools.cache
def shipped_model() -> MetagenomeModel:
    return load_metagenome_model(NAME)
