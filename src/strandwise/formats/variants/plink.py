"""PLINK 1 binary files: .bed, with the .bim and .fam beside it."""

import contextlib
import os
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from bed_reader import create_bed, open_bed

from strandwise.arrays import Booleans, Integers, places_by_name
from strandwise.data.genetic_map import looks_like_morgans
from strandwise.data.genotypes import Genotypes, Markers, blocks, pack, refuse_duplicates
from strandwise.data.sequences import name_key
from strandwise.errors import InputError

from ..files.reading import PathLike, open_source
from ..tables.reader import read_table_file
from ..tables.table import Table

MAGIC = b"\x6c\x1b"
_SUFFIXES = (".bed", ".bim", ".fam")
_SUFFIX = re.compile(r"\.(bed|bim|fam)(\.gz)?$", re.IGNORECASE)
_MARKER_MAJOR = b"\x01"
_NO_CALL = -127
_FAMILIES_AS_POPULATIONS = 5  # samples in the average family
# PLINK numbers the human X, Y and mitochondrion 23, 24 and 26, which other species use too.
_SINGLE_IN_MALES, _SINGLE_IN_ALL = ("x", "y", "23", "24"), ("m", "26")
_MOST_HAPLOID_ERRORS = 0.005


def plink_files(path: PathLike) -> list[Path]:
    """From the name of any of the three, or what they share. Each may be gzipped."""
    stem = _SUFFIX.sub("", os.fspath(path))
    endings = (".gz", "") if os.fspath(path).endswith(".gz") else ("", ".gz")
    choices = [[Path(stem + suffix + ending) for ending in endings] for suffix in _SUFFIXES]
    return [next(filter(Path.exists, own), own[0]) for own in choices]


def is_plink(path: PathLike) -> bool:
    named = _SUFFIX.search(os.fspath(path)) is not None
    return named or (not Path(path).is_file() and plink_files(path)[0].is_file())


def _six_columns(path: Path, numeric: int) -> Table:
    table = read_table_file(path)
    if len(table.columns) != 6:
        raise table.error(f"it has {len(table.columns)} columns, and PLINK's file has 6", 0)
    headed = re.fullmatch(r"(?i)(?!NA$)[a-z_ ().]{2,}", table.row(0)[numeric])
    return table.without_header() if headed else table


def _markers(table: Table) -> Markers:
    chromosomes, names, _, _, first, second = (column.to_list() for column in table.columns)
    alleles = [allele for pair in zip(second, first, strict=True) for allele in pair]
    positions, genetic = table.coordinates(3, lowest=-(2**31)), table.numbers(2)
    offsets = 2 * np.arange(len(table) + 1)
    spans = [
        (np.ptp(positions[own]), np.ptp(genetic[own]))
        for own in places_by_name(chromosomes).values()
    ]
    mapped = (
        np.isfinite(genetic).all() and genetic.any() and not looks_like_morgans(*np.sum(spans, 0))
    )
    return Markers(names, alleles, offsets, chromosomes, positions - 1, genetic if mapped else None)


def _samples(table: Table) -> tuple[list[str], list[str] | None, list[str]]:
    """Names, populations and notes."""
    families, names, notes = table.columns[0].to_list(), table.columns[1].to_list(), []
    if len(set(names)) < len(names):
        names = [f"{family}_{name}" for family, name in zip(families, names, strict=True)]
        notes.append("Sample names repeat across families, so each has its family's in front.")
    refuse_duplicates(names, f"{table.source.name}: ")
    grouped = 1 < len(Counter(families)) <= len(names) / _FAMILIES_AS_POPULATIONS
    return names, families if grouped else None, notes


@contextlib.contextmanager
def _checked_bed(bed: Path, samples: int, markers: int) -> Iterator[Path]:
    """The file, or an unpacked copy, if its size is right."""
    expected = 3 + markers * -(-samples // 4)
    with open_source(bed) as source, contextlib.ExitStack() as stack:
        if not source.head.startswith(MAGIC + _MARKER_MAJOR):
            raise InputError(f"{bed} is not a PLINK 1.9 .bed; rewrite it with --make-bed")
        with bed.open("rb") as raw:
            plain, packed = bed, raw.read(len(MAGIC)) != MAGIC
        if packed:
            copy = stack.enter_context(tempfile.NamedTemporaryFile(suffix=".bed"))
            while copy.tell() <= expected and (chunk := source.stream.read(2**24)):
                copy.write(chunk)
            copy.flush()
            plain = Path(copy.name)
        if (size := plain.stat().st_size) != expected:
            raise InputError(
                f"{bed} has {size:,} bytes, but the .fam's {samples:,} samples and the .bim's "
                f"{markers:,} markers need {expected:,}; the three files do not belong together"
            )
        yield plain


def _keep_one_copy(genotypes: Genotypes, markers: Integers, people: Booleans) -> bool:
    """PLINK writes a haploid call as a homozygous one. False if these calls are not such."""
    carriers, lanes = genotypes.carriers, pack(people)
    mixed = carriers[2 * markers, 0] & carriers[2 * markers + 1, 1] & lanes
    calls = len(markers) * int(people.sum())
    if calls == 0 or np.bitwise_count(mixed).sum() > _MOST_HAPLOID_ERRORS * calls:
        return False
    carriers[2 * markers, 0] &= ~mixed
    carriers[2 * markers, 1] &= ~lanes
    carriers[2 * markers + 1, 1] &= ~lanes
    return True


def _with_haploid_calls(genotypes: Genotypes, chromosomes: pl.Series, males: Booleans) -> Genotypes:
    for name in chromosomes.unique(maintain_order=True):
        everyone = name_key(name) in _SINGLE_IN_ALL
        if everyone or name_key(name) in _SINGLE_IN_MALES:
            markers = (chromosomes == name).arg_true().to_numpy().astype(np.int64)
            if _keep_one_copy(genotypes, markers, males | everyone):
                genotypes = genotypes.noting(
                    f"Chromosome {name} counts once in {'everyone' if everyone else 'males'}; "
                    "any heterozygous call of theirs there counts as missing."
                )
    return genotypes


def read_plink(path: PathLike) -> Genotypes:
    """The first allele of each marker is the .bim's last column, A2."""
    bed, bim, fam = plink_files(path)
    variants, people = _six_columns(bim, 3), _six_columns(fam, 4)
    markers, (samples, populations, notes) = _markers(variants), _samples(people)
    with (
        _checked_bed(bed, len(samples), len(markers)) as plain,
        open_bed(plain, iid_count=len(samples), sid_count=len(markers), num_threads=1) as reader,
    ):
        carriers = np.empty((len(markers), 2, 2, -(-len(samples) // 32)), np.uint32)
        for part in blocks(len(markers), len(samples)):
            doses = reader.read(np.s_[:, part], dtype="int8", order="F").T
            none, one, two = (pack(doses == dose) for dose in range(3))
            carriers[part, 0, 0], carriers[part, 0, 1] = none | one, none
            carriers[part, 1, 0], carriers[part, 1, 1] = two, one | two
    by_allele = carriers.reshape(-1, *carriers.shape[2:])
    genotypes = Genotypes(samples, markers, by_allele, False, populations, notes)
    return _with_haploid_calls(
        genotypes, variants.columns[0], (people.columns[4] == "1").to_numpy()
    )


def write_plink(genotypes: Genotypes, bed: Path, bim: Path, fam: Path) -> None:
    """Diploid SNPs with positions. Populations become families."""
    markers, samples = genotypes.markers, genotypes.samples
    assert markers.positions is not None
    properties = {
        "fid": genotypes.populations or samples,
        "iid": samples,
        "chromosome": markers.chromosomes,
        "sid": markers.names,
        "cm_position": markers.centimorgans,
        "bp_position": markers.positions + 1,
        "allele_1": markers.alleles[1::2],
        "allele_2": markers.alleles[::2],
    }
    with create_bed(
        bed,
        iid_count=len(samples),
        sid_count=len(markers),
        properties={key: value for key, value in properties.items() if value is not None},
        fam_location=fam,
        bim_location=bim,
    ) as writer:
        for part in blocks(len(markers), len(samples)):
            calls = genotypes.calls(part)
            for doses in np.where(calls.min(axis=2) < 0, _NO_CALL, calls.sum(axis=2)):
                writer.write(doses.astype(np.int8))
