"""Proteins, and where their residues lie."""

from typing import NamedTuple

# A label for each residue. I and O are the two sides of the membrane.
INSIDE, OUTSIDE, HELIX, SIGNAL, STRAND, UNKNOWN = "IOMSBU"


class Protein(NamedTuple):
    """Its residues, and their labels if they are known."""

    name: str
    residues: str  # in capitals
    labels: str | None = None
