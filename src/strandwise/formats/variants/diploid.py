"""One diploid genome's heterozygous sites, from VCF, psmc's FASTA or multihetsep."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from strandwise.data.runs import COMMON, DIFFERENT, MISSING, Diploid, Runs
from strandwise.data.sequences import listed, name_key
from strandwise.errors import InputError

from ..bed import read_bed
from ..files.reading import PathLike, Source, open_source
from ..sequences.fasta import looks_like_fasta, read_fasta
from .diploid_vcf import read_diploid_vcf
from .multihetsep import read_multihetsep
from .vcf import is_vcf

PSMC_BIN = 100
_PSMC_LETTERS = b"TKNtkn"
_PSMC_SYMBOLS = bytes.maketrans(_PSMC_LETTERS, bytes([COMMON, DIFFERENT, MISSING] * 2))
_NOT_AUTOSOMES = ("x", "y", "z", "w", "m")


def _read_psmcfa(source: Source) -> Iterator[tuple[str, Runs]]:
    for name, letters, _ in read_fasta(source, _PSMC_LETTERS):
        yield name, Runs.of_sites(np.frombuffer(letters.translate(_PSMC_SYMBOLS), np.uint8))


def read_diploid(
    paths: PathLike | Sequence[PathLike],
    *,
    masks: Sequence[PathLike] = (),
    sample: str | None = None,
    haplotypes: Sequence[int] | None = None,
    bin_size: int | None = None,
    threads: int | None = None,
) -> Diploid:
    """`masks` (BED of callable regions) and `sample` are for VCF, `haplotypes` (two, from 0) for
    multihetsep, and `bin_size` for psmcfa. Sex chromosomes are left out if there are others."""
    paths = [paths] if isinstance(paths, str | os.PathLike) else paths
    if len({Path(path).resolve() for path in paths}) < len(paths):
        raise InputError("a file is given twice")
    if haplotypes is not None and (
        len(set(haplotypes)) != 2 or len(haplotypes) != 2 or min(haplotypes) < 0
    ):
        raise InputError("give two different haplotypes, counted from 0, as in --haplotypes 2,3")
    regions, kinds = [read_bed(mask) for mask in masks], set()
    chromosomes: list[tuple[str, Runs]] = []
    notes: list[str] = []
    for path in paths:
        with open_source(path) as source:
            if is_vcf(source.head):
                kinds.add("VCF")
                chromosomes += read_diploid_vcf(source, regions, sample, notes, threads)
            elif looks_like_fasta(source.head):
                kinds.add("psmcfa")
                chromosomes += _read_psmcfa(source)
            else:
                kinds.add("multihetsep")
                chromosomes += read_multihetsep(source, haplotypes or (0, 1), threads)
    if "psmcfa" in kinds and len(kinds) > 1:
        raise InputError("psmcfa is in bins, so it cannot be mixed with other formats")
    options = {
        "--mask": (masks, "VCF"),
        "--sample": (sample, "VCF"),
        "--haplotypes": (haplotypes, "multihetsep"),
        "--bin-size": (bin_size, "psmcfa"),
    }
    for option, (value, kind) in options.items():
        if value and kind not in kinds:
            raise InputError(
                f"{option} is for {kind} input, and this is {' and '.join(sorted(kinds))}"
            )
    if "multihetsep" in kinds and haplotypes is None:
        notes.append("Haplotypes 0 and 1 are read; --haplotypes chooses others.")
    read = {name_key(name) for name, _ in chromosomes}
    if idle := [name for mask in regions for name in mask.by_name if name_key(name) not in read]:
        notes.append(
            f"Left out, since the VCF has no record on them: {listed(dict.fromkeys(idle))}."
        )
    others = [name for name, _ in chromosomes if name_key(name) in _NOT_AUTOSOMES]
    if others and len(others) < len(chromosomes):
        notes.append(
            f"Left out, since their population size is not the autosomes': {listed(others)}."
        )
        chromosomes = [pair for pair in chromosomes if pair[0] not in others]
    if not chromosomes:
        raise InputError("the input has no sites")
    runs = Runs.joined([runs for _, runs in chromosomes])
    return Diploid(
        runs, (bin_size or PSMC_BIN) if "psmcfa" in kinds else 1, list(dict.fromkeys(notes))
    )
