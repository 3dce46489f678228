"""A species' spliced genes, as a file holds them."""

from dataclasses import dataclass, field
from typing import Any

from strandwise.arrays import Floats
from strandwise.errors import InputError
from strandwise.formats.files.reading import PathLike

from .. import stored
from ..markov import ORDER
from ..strands import NO_WORD
from ..structures import SHORTEST_INTRON
from .content import N_CLASSES, ContentModel
from .exons import Sensors
from .features import N_FEATURES
from .grammar import LENGTH_KNOTS, LISTED_INTRONS, N_SPREADS, Lengths
from .network import Network
from .signals import SIGNALS, SignalModel

SHIPPED = ("human", "fly")
_TABLES = {
    "gc_centres": stored.Table((N_CLASSES,), -1, 2),
    "coding": stored.Table((N_CLASSES, 3, 4 ** (ORDER + 1))),
    "codons": stored.Table((3, 64)),
    "repeats": stored.Table((NO_WORD,)),
    "skew": stored.Table((64,)),
    "exon_lengths": stored.Table((4, len(LENGTH_KNOTS))),
    "short_introns": stored.Table((LISTED_INTRONS - SHORTEST_INTRON + 1,)),
    "long_introns": stored.positive(N_SPREADS, 2),
    "intergenic": stored.positive(N_SPREADS, 2),
    "network_inputs": stored.Table((N_FEATURES, None), -1e6, 1e6),
    "network_biases": stored.Table((None,), -1e6, 1e6),
    "network_outputs": stored.Table((None,)),
    **{f"{name}_core": stored.Table((len(own.core), 64)) for name, own in SIGNALS.items()},
    **{f"{name}_zones": stored.Table((len(own.zones) - 1, 256)) for name, own in SIGNALS.items()},
}


@dataclass(frozen=True, eq=False)
class EukaryoteModel:
    """One species' signals, coding statistics and scoring network."""

    sensors: Sensors
    network: Network
    trained_on: dict[str, Any] = field(default_factory=dict)

    def save(self, path: PathLike) -> None:
        content, signals = self.sensors.content, self.sensors.signals.values()
        values = (
            *(content.centres, content.coding, content.codons, content.repeats, content.skew),
            *vars(self.sensors.lengths).values(),
            *vars(self.network).values(),
            *(own.core for own in signals),
            *(own.zones for own in signals),
        )
        stored.save(path, "eukaryote", dict(zip(_TABLES, values, strict=True)), self.trained_on)


def _built(tables: dict[str, Floats], trained_on: dict[str, Any]) -> EukaryoteModel:
    values = list(tables.values())
    network = Network(*values[9:12])
    if not network.inputs.shape[1] == len(network.biases) == len(network.outputs) + 1:
        raise InputError("the network's tables disagree about its size")
    signals = {
        name: SignalModel(signal, tables[f"{name}_core"], tables[f"{name}_zones"])
        for name, signal in SIGNALS.items()
    }
    sensors = Sensors(signals, ContentModel(*values[:5]), Lengths(*values[5:9]))
    return EukaryoteModel(sensors, network, trained_on)


def load_eukaryote_model(model: PathLike) -> EukaryoteModel:
    """A shipped model by name, or a file."""
    return stored.load(model, "eukaryote", SHIPPED, _TABLES, _built)
