"""Splice sites by themselves, as weight matrices or Markov models (Zhang and Marr 1993).

A site's score is its log-odds against the other GT or AG in genes, in natural logarithms.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from strandwise.arrays import Floats, Integers
from strandwise.formats.files.reading import PathLike

from . import stored
from .genetic_codes import CODONS
from .strands import Strand

SENSITIVITY = 0.9
PIECE = 2_000_000


class Site(NamedTuple):
    """Offsets count from the exon's boundary."""

    consensus: str
    offset: int
    window: range

    def places(self, strand: Strand) -> Integers:
        places = strand.places_of([c for c in CODONS if c[:2] == self.consensus], self.offset)
        return places[strand.owns(places)]


SITES = {"donor": Site("GT", 0, range(-3, 6)), "acceptor": Site("AG", -2, range(-30, 6))}
_TABLES = {
    f"{name}_{part}": table
    for name, site in SITES.items()
    for part, table in (
        ("log_odds", stored.Table((len(site.window), 64))),
        ("shares", stored.Table((len(site.window), 4), 0, 1)),
        ("threshold", stored.Table((), -1e4, 1e4)),
    )
}


class SiteModel(NamedTuple):
    log_odds: Floats  # (positions, the three bases that end at each)
    shares: Floats  # (positions, bases) in real sites, which a logo draws
    threshold: float  # that the training sites reach at SENSITIVITY


@dataclass(frozen=True, eq=False)
class SpliceModel:
    """Log-odds of donors and acceptors."""

    sites: dict[str, SiteModel]
    trained_on: dict[str, Any] = field(default_factory=dict)

    def save(self, path: PathLike) -> None:
        values = (part for own in self.sites.values() for part in own)
        stored.save(path, "splice", dict(zip(_TABLES, values, strict=True)), self.trained_on)


def load_splice_model(path: PathLike) -> SpliceModel:
    """From the splice.json of `genes splice`."""

    def built(tables: dict[str, Floats], trained_on: dict[str, Any]) -> SpliceModel:
        parts = {name: [tables[f"{name}_{part}"] for part in SiteModel._fields] for name in SITES}
        sites = {
            name: SiteModel(odds, shares, float(cut)) for name, (odds, shares, cut) in parts.items()
        }
        return SpliceModel(sites, trained_on)

    return stored.load(path, "splice", (), _TABLES, built)
