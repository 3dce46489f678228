"""NCBI's translation tables. A codon's index has two bits a base, in the order A, C, G, T."""

import functools
import itertools
from typing import Any

import numpy as np

from strandwise.arrays import Booleans
from strandwise.data.genes import Gene
from strandwise.errors import InputError

CODONS = ["".join(bases) for bases in itertools.product("ACGT", repeat=3)]
STANDARD, BACTERIAL = 1, 11
_STANDARD_ACIDS = "KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*Y*YSSSS*CWCLFLF"
STANDARD_STOPS = ("TAA", "TAG", "TGA")  # of both
_DIGITS = np.full(256, 64, np.int16)
_DIGITS[list(b"ACGT")] = range(4)


def _tables() -> Any:
    """Biopython builds them all as it is imported, which the usual code can do without."""
    from Bio.Data import CodonTable

    return CodonTable.unambiguous_dna_by_id


def check_code(code: int, name: str) -> None:
    if code in (STANDARD, BACTERIAL):
        return
    # In the others a codon is a stop or not by where it stands.
    usable = [
        n for n, table in _tables().items() if not table.forward_table.keys() & table.stop_codons
    ]
    if code not in usable:
        raise InputError(f"{name} must be one of NCBI's tables {', '.join(map(str, usable))}")


@functools.cache
def amino_acids(code: int) -> str:
    """Each codon's, with * for a stop."""
    check_code(code, "the genetic code")
    if code in (STANDARD, BACTERIAL):
        return _STANDARD_ACIDS
    return "".join(_tables()[code].forward_table.get(codon, "*") for codon in CODONS)


def codon_marks(codons: list[str]) -> Booleans:
    """A table to look a strand's codons up in."""
    marks = np.zeros(256, bool)
    marks[[CODONS.index(codon) for codon in codons]] = True
    return marks


def codons_with(*prefixes: str) -> list[str]:
    return [codon for codon in CODONS if codon.startswith(prefixes)]


def stop_codons(code: int) -> list[str]:
    return [codon for codon, acid in zip(CODONS, amino_acids(code), strict=True) if acid == "*"]


def translate(bases: bytes, code: int) -> str:
    """The whole codons of capital letters; X for one that is not known."""
    digits = _DIGITS[np.frombuffer(bases, np.uint8, len(bases) // 3 * 3)]
    indices = np.minimum(digits[::3] * 16 + digits[1::3] * 4 + digits[2::3], 64)
    return np.frombuffer(f"{amino_acids(code)}X".encode(), np.uint8)[indices].tobytes().decode()


def protein(gene: Gene, bases: bytes, code: int) -> str:
    """Without its stop. Any start codon is read as methionine."""
    acids = translate(bases[gene.phase :], code).removesuffix("*")
    return acids if gene.lacks_start else f"M{acids[1:]}"
