"""Opening VCF, psmcfa and multihetsep, and arrays as psmcfa."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from strandwise.arrays import index_of, is_by_position
from strandwise.data.runs import BREAK, COMMON, DIFFERENT, MISSING, Runs
from strandwise.data.sequences import in_batches
from strandwise.errors import InputError
from strandwise.formats.files.reading import InMemory, PathLike, Source, open_source
from strandwise.formats.sequences.fasta import read_fasta
from strandwise.formats.tables.reader import TableReader
from strandwise.formats.variants.multihetsep import multihetsep_reader
from strandwise.formats.variants.vcf import KINDS
from strandwise.formats.variants.vcf_table import sample_columns, vcf_reader
from strandwise.inputs.files import as_file, is_instance, is_item_iterator
from strandwise.inputs.tables import as_table

from ..contigs import Contig, contigs_of

PSMC_BIN = 100
_PSMC_LETTERS = b"TKNtkn"
_PSMC_SYMBOLS = bytes.maketrans(
    _PSMC_LETTERS + b">", bytes([COMMON, DIFFERENT, MISSING] * 2 + [BREAK])
)
_WANTED = "paths, a file's text, a multihetsep frame, or a dict of arrays or of psmcfa letters"


def read_psmcfa(source: Source) -> Iterator[Contig]:
    for records in in_batches(read_fasta(source, _PSMC_LETTERS), lambda one: len(one.letters) + 1):
        letters = b">".join(record.letters for record in records)
        symbols = np.frombuffer(letters.translate(_PSMC_SYMBOLS), np.uint8)
        yield from contigs_of((record.name for record in records), Runs.of_sites(symbols))


def _letters(values: Any, label: str, bin_size: int | None) -> bytes:
    """Those of psmcfa, from themselves or from an array."""
    if isinstance(values, str | bytes) or is_instance(values, "Bio.Seq", "Seq"):
        return values.encode() if isinstance(values, str) else bytes(values)
    if not is_by_position(index_of(values)):
        raise InputError(f"{label} has an index, and must have every base or bin in turn; drop it")
    try:
        sites = np.ma.asarray(values, np.float32).filled(np.nan)
    except (TypeError, ValueError):
        sites = np.empty(0, np.float32)
    letters = np.zeros(sites.shape, np.uint8)
    letters[sites == 0], letters[sites == 1], letters[np.isnan(sites) | (sites == -1)] = b"TKN"
    if letters.ndim != 1 or not (letters.size and letters.all()):
        raise InputError(
            f"{label} must be one row with a value for every base or bin: 0 (homozygous), "
            "1 (heterozygous), and -1 or NaN (missing)"
        )
    if bin_size is None:  # bins taken for bases would make every size a hundred times too large
        raise InputError(f"{label} needs the bases that a value stands for, such as `bin_size=1`")
    return letters.tobytes()


def genome_files(value: Any, argument: str, bin_size: int | None) -> list[PathLike]:
    """Chromosomes in memory are read as psmcfa."""

    def psmcfa(name: object, values: Any) -> InMemory:
        letters = _letters(getattr(values, "seq", values), f"`{argument}`: {name}", bin_size)
        return InMemory(argument, b">%b\n%b\n" % (str(name).encode(), letters))

    many = isinstance(value, list | tuple) or is_item_iterator(value)
    files: list[PathLike] = []
    for number, item in enumerate(value if many else [value], 1):
        if isinstance(item, Mapping):
            files += map(psmcfa, item, item.values())
        elif hasattr(item, "columns"):
            files.append(as_table(item, argument))
        elif hasattr(item, "seq") or (hasattr(item, "__array__") and not isinstance(item, str)):
            files.append(psmcfa(getattr(item, "id", f"sequence_{number}"), item))
        else:
            files.append(as_file(item, argument, _WANTED))
    return files


class GenomeFile(NamedTuple):
    kind: str
    source: Source
    reader: TableReader | None
    names: list[str]  # of its samples, or its haplotypes' numbers


@contextlib.contextmanager
def opened(part: PathLike) -> Iterator[GenomeFile]:
    with open_source(part) as source:
        if source.kind in KINDS:
            reader = vcf_reader(source)
            if not (names := sample_columns(reader)):
                raise source.error("it has no samples")
            yield GenomeFile("VCF", source, reader, list(names))
        elif source.kind == "FASTA":
            yield GenomeFile("psmcfa", source, None, [])
        else:
            reader, width = multihetsep_reader(source)
            yield GenomeFile("multihetsep", source, reader, list(map(str, range(width))))
