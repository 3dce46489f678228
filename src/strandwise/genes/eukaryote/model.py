"""A species' spliced genes, as a file holds them."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from strandwise.arrays import Floats
from strandwise.errors import InputError
from strandwise.formats.files.reading import PathLike

from .. import stored
from ..genetic_codes import STANDARD, STANDARD_STOPS, check_code, stop_codons
from ..kernels.exons import N_FEATURES
from ..kernels.scanning import NO_WORD
from ..markov import ORDER
from ..structures import MIN_INTRON
from .network import Network
from .rescoring import WIDTHS
from .sensors import ExonSearch, Sensors
from .sensors.content import N_CLASSES, REGION_ORDER, ContentModel
from .sensors.lengths import LENGTH_KNOTS, LISTED_INTRONS, N_COMPONENTS, Lengths
from .sensors.proteins import NO_PROTEINS, PAIRS_SHAPE, TRIPLES_SHAPE, ProteinModel
from .sensors.signals import SignalModel, signals_of

SPECIES = ("mammal", "fly", "worm", "plant", "yeast", "fission-yeast", "fungus", "plasmodium")
GENERIC = "generic"  # fitted to all species at once; where training starts


def _network_specs(name: str, width: int) -> dict[str, stored.TableSpec]:
    return {
        f"{name}_inputs": stored.TableSpec((width, None), -1e6, 1e6),
        f"{name}_biases": stored.TableSpec((None,), -1e6, 1e6),
        f"{name}_outputs": stored.TableSpec((None,)),
    }


_CONTENT = {
    "gc_centres": stored.TableSpec((N_CLASSES,), -1, 2),
    "coding": stored.TableSpec((N_CLASSES, 3, 4 ** (ORDER + 1))),
    "codons": stored.TableSpec((3, 64)),
    "repeats": stored.TableSpec((NO_WORD,)),
    "skew": stored.TableSpec((64,)),
}
_LENGTHS = {
    "exon_lengths": stored.TableSpec((4, len(LENGTH_KNOTS))),
    "short_introns": stored.TableSpec((LISTED_INTRONS - MIN_INTRON + 1,)),
    "long_introns": stored.positive(N_COMPONENTS, 2),
    "intergenic": stored.positive(N_COMPONENTS, 2),
}
_VERSION_1 = _CONTENT | _LENGTHS | _network_specs("network", 48)
for _name, _signal in signals_of().items():
    _VERSION_1[f"{_name}_core"] = stored.TableSpec((len(_signal.core), 64))
    _VERSION_1[f"{_name}_zones"] = stored.TableSpec((len(_signal.zones) - 1, 256))
_PROTEINS = {
    "acid_pairs": stored.TableSpec(PAIRS_SHAPE),
    "acid_triples": stored.TableSpec(TRIPLES_SHAPE),
}
_VERSION_2 = _PROTEINS | {
    "code": stored.TableSpec((), 1, 100),
    "regions": stored.TableSpec((4, 4 ** (REGION_ORDER + 1))),
}
for _name, _width in {"network": N_FEATURES, **WIDTHS}.items():
    _VERSION_2 |= _network_specs(_name, _width)
_VERSION_1_SEARCH = ExonSearch(cuts=False, mask_weight=-0.1, min_rough_score=-5.0, min_score=-1.0)


class _Version1Lengths(Lengths):
    def _exon_rows(self) -> Floats:
        """As its network learned them: the rows of terminal and single exons were misaddressed."""
        places = np.arange(len(LENGTH_KNOTS)) + np.array([[0], [80], [-96], [-16]])
        return np.asarray(self.exons.ravel()[np.maximum(places, 0)])


@dataclass(frozen=True, eq=False, repr=False)
class EukaryoteModel(stored.GeneModel):
    """One species' signals, coding statistics and scoring networks.

    Attributes:
        sensors: Models of signals, coding content and lengths, and the genetic code.
        network: Weighs them into an exon's score.
        trained_on: Facts about the training data.
        rescoring: The second pass's networks, which a file of format version 1 lacks.
    """

    sensors: Sensors
    network: Network
    trained_on: dict[str, Any] = field(default_factory=dict)
    rescoring: tuple[Network, ...] = ()

    def recoded(self, code: int | None) -> "EukaryoteModel":
        """The same model under another of NCBI's translation tables."""
        if code is None or code == self.sensors.code:
            return self
        if not self.rescoring or not {*stop_codons(code)} <= {*stop_codons(self.sensors.code)}:
            raise InputError(
                f"this model is of table {self.sensors.code}, and cannot take `code={code}`"
            )
        return replace(self, sensors=self.sensors.recoded(code))

    def save(self, path: PathLike) -> None:
        """Write the model file."""
        sensors = self.sensors
        tables: dict[str, Any] = {}
        networks = zip(("network", *WIDTHS), (self.network, *self.rescoring), strict=False)
        parts: list[tuple[Any, Any]] = [
            ((*_CONTENT, "regions"), sensors.content),
            (_LENGTHS, sensors.lengths),
            (_PROTEINS, sensors.proteins),
        ]
        for names, part in [*parts, *((_network_specs(name, 0), one) for name, one in networks)]:
            tables |= dict(
                zip(names, (getattr(part, one.name) for one in fields(part)), strict=True)
            )
        for name, signal in sensors.signals.items():
            tables |= {f"{name}_core": signal.core, f"{name}_zones": signal.zones}
        if self.rescoring:
            stored.save(path, "eukaryote", {"code": sensors.code, **tables}, self.trained_on, 2)
        else:
            stored.save(
                path, "eukaryote", {name: tables[name] for name in _VERSION_1}, self.trained_on
            )


def check_nuclear_code(code: int, name: str) -> None:
    check_code(code, name)
    if others := sorted({*stop_codons(code)} - {*STANDARD_STOPS}):
        raise InputError(
            f"{name} must be a nuclear code, but in table {code} {others[0]} is a stop"
        )


def _network(tables: dict[str, Floats], name: str) -> Network:
    network = Network(*(tables[table] for table in _network_specs(name, 0)))
    if not network.inputs.shape[1] == len(network.biases) == len(network.outputs) + 1:
        raise InputError("a network's tables disagree about its size")
    return network


def _built(tables: dict[str, Floats], trained_on: dict[str, Any]) -> EukaryoteModel:
    two_passes, code = "code" in tables, int(tables.get("code", STANDARD))
    check_nuclear_code(code, "tables.code")
    regions = tables.get("regions", np.zeros((4, 4 ** (REGION_ORDER + 1))))
    sensors = Sensors(
        {
            name: SignalModel(signal, tables[f"{name}_core"], tables[f"{name}_zones"])
            for name, signal in signals_of(code).items()
        },
        ContentModel(*[*(tables[name] for name in _CONTENT), regions]),
        (Lengths if two_passes else _Version1Lengths)(*(tables[name] for name in _LENGTHS)),
        ProteinModel(*(tables[name] for name in _PROTEINS)) if two_passes else NO_PROTEINS,
        code,
        None if two_passes else _VERSION_1_SEARCH,
    )
    rescoring = tuple(_network(tables, name) for name in WIDTHS) if two_passes else ()
    return EukaryoteModel(sensors, _network(tables, "network"), trained_on, rescoring)


def load_eukaryote_model(model: PathLike) -> EukaryoteModel:
    """From a file, or by a shipped model's name. `human` is `mammal`."""
    named = "mammal" if model == "human" else model
    return stored.load(named, "eukaryote", (*SPECIES, GENERIC), _VERSION_1, _built, [_VERSION_2])
