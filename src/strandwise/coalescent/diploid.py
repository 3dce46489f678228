"""One diploid genome's heterozygous sites, from VCF, psmc's FASTA or multihetsep."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from strandwise.data.chromosomes import name_key, non_autosomes, plink_codes
from strandwise.data.runs import COMMON, DIFFERENT, MISSING, Diploid, Runs
from strandwise.data.sequences import listed
from strandwise.errors import InputError
from strandwise.formats.files.reading import PathLike, Source, open_source, path_list
from strandwise.formats.sequences.fasta import read_fasta
from strandwise.formats.tables.reader import Columns
from strandwise.formats.variants.multihetsep import read_multihetsep
from strandwise.formats.variants.vcf import KINDS
from strandwise.messages import warn

from .callable_sites import called_runs, read_mask

PSMC_BIN = 100
_ALIKE_BY_CHANCE = 20  # runs
_PSMC_LETTERS = b"TKNtkn"
_PSMC_SYMBOLS = bytes.maketrans(_PSMC_LETTERS, bytes([COMMON, DIFFERENT, MISSING] * 2))


def _read_psmcfa(source: Source) -> Iterator[tuple[str, Runs]]:
    for name, letters, _ in read_fasta(source, _PSMC_LETTERS):
        yield name, Runs.of_sites(np.frombuffer(letters.translate(_PSMC_SYMBOLS), np.uint8))


def _autosomes(chromosomes: list[tuple[str, Runs]], notes: list[str]) -> list[Runs]:
    named = dict(chromosomes)
    others, numbered = (
        list(non_autosomes(named)),
        {name_key(name): own for name, own in named.items()},
    )
    if not others and "23" in map(name_key, coded := plink_codes(named)):
        # Autosomes are numbered by length, and a male's X is hardly heterozygous.
        rates = {
            key: own.counts(DIFFERENT + 1)[DIFFERENT] / max(own.called, 1)
            for key, own in numbered.items()
        }
        longer = "22" in numbered and numbered["23"].called > 2 * numbered["22"].called
        if longer or rates["23"] < np.median(list(rates.values())) / 5:
            others = list(coded)
        elif len(coded) == 1:
            notes.append(warn("Chromosome 23 is fitted as an autosome; if it is X, name it so."))
    if len(others) == len(named):
        others = []
    if others:
        message = f"Left out, since their population size is not the autosomes': {listed(others)}."
        notes.append(warn(message))
    return [runs for name, runs in chromosomes if name not in others]


def read_diploid(
    paths: PathLike | Sequence[PathLike],
    *,
    masks: Sequence[PathLike] = (),
    exclude: Sequence[PathLike] = (),
    mask_columns: Columns = None,
    sample: str | None = None,
    haplotypes: Sequence[int] | None = None,
    bin_size: int | None = None,
    threads: int | None = None,
) -> Diploid:
    """`masks` (BED of callable regions), `exclude` (BED of the others) and `sample` are for VCF,
    `haplotypes` (two, from 0) for multihetsep, and `bin_size` for psmcfa. Sex chromosomes are left
    out if there are others."""
    paths, masks, exclude = map(path_list, (paths, masks, exclude))
    if len({Path(path).resolve() for path in paths}) < len(paths):
        raise InputError("a file is given twice")
    if haplotypes is not None and (
        len(set(haplotypes)) != 2 or len(haplotypes) != 2 or min(haplotypes) < 0
    ):
        raise InputError("give two different haplotypes, counted from 0, as in --haplotypes 2,3")
    regions = [read_mask(path, mask_columns, keeping=True) for path in masks]
    barred = [read_mask(path, mask_columns, keeping=False) for path in exclude]
    kinds = set()
    chromosomes: list[tuple[str, Runs]] = []
    notes: list[str] = []
    for path in paths:
        with open_source(path) as source:
            if source.kind in KINDS:
                kinds.add("VCF")
                chromosomes += called_runs(source, regions, barred, sample, notes, threads)
            elif source.kind == "FASTA":
                kinds.add("psmcfa")
                chromosomes += _read_psmcfa(source)
            else:
                kinds.add("multihetsep")
                chromosomes += read_multihetsep(source, haplotypes or (0, 1), threads)
    if "psmcfa" in kinds and len(kinds) > 1:
        raise InputError("psmcfa is in bins, so it cannot be mixed with other formats")
    options = {
        "--mask": (masks, "VCF"),
        "--exclude": (exclude, "VCF"),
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
    if not chromosomes:
        raise InputError("the input has no sites")
    copies = Counter(
        (name_key(name), hash(runs.lengths.tobytes()))
        for name, runs in chromosomes
        if len(runs.lengths) > _ALIKE_BY_CHANCE
    )
    for (name, _), _ in (own for own in copies.items() if own[1] > 1):
        raise InputError(f"chromosome {name} is given twice, with the same sites")
    read = [name for name, _ in chromosomes]
    for mask in barred:
        mask.count_elsewhere(read, "excluded regions")
    keys = set(map(name_key, read))
    if idle := {name: 0 for mask in regions for name in mask.by_name if name_key(name) not in keys}:
        notes.append(warn(f"Left out, since the VCF has no record on them: {listed(idle)}."))
    runs, size = Runs.joined(_autosomes(chromosomes, notes)), bin_size or PSMC_BIN
    return Diploid(runs, size if "psmcfa" in kinds else 1, list(dict.fromkeys(notes)))
