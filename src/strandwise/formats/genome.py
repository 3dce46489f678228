"""Sequences from FASTA, 2bit or GenBank, told apart by their content."""

import re
from collections.abc import Callable, Iterable, Iterator

from strandwise.data.alphabet import DNA
from strandwise.data.chromosomes import loose_key, name_key
from strandwise.data.sequences import Region, SequenceRecord, listed
from strandwise.errors import InputError

from .files.reading import PathLike, Source, open_source
from .sequences.fasta import read_fasta
from .sequences.genbank import read_genbank_sequences
from .sequences.twobit import read_twobit

SEQUENCE_KINDS = ("FASTA", "2bit", "GenBank")
_COORDINATES = re.compile(r"(.+):(\d[\d,_]{0,24})(?:-(\d[\d,_]{0,24})?)?")


def read_sequences(
    source: Source, letters: bytes, wanted: Callable[[str], bool] | None = None
) -> Iterator[SequenceRecord]:
    source.expect("FASTA, 2bit or GenBank", *SEQUENCE_KINDS)
    if source.kind == "2bit":
        return read_twobit(source, wanted)
    if source.kind == "GenBank":
        return read_genbank_sequences(source, letters, wanted)
    return read_fasta(source, letters, wanted)


def read_genome(
    path: PathLike, wanted: Callable[[str], bool] | None = None
) -> Iterator[SequenceRecord]:
    """DNA from FASTA, 2bit or GenBank, a record at a time: all, or those whose name is `wanted`."""
    with open_source(path) as source:
        yield from read_sequences(source, DNA.letters, wanted)


def _readings(text: str) -> list[Region]:
    """What a region can mean. A name may itself look like `name:1-2`, and then that comes first."""
    readings = [Region(text)]
    if match := _COORDINATES.fullmatch(text):
        start, end = (
            int(re.sub("[,_]", "", part)) if part else None for part in match.groups()[1:]
        )
        readings.append(Region(match[1], (start or 0) - 1, end))
    return readings


def find_region(
    read: Callable[[Callable[[str], bool]], Iterable[SequenceRecord]], given: str | Region
) -> tuple[SequenceRecord, Region]:
    """A whole sequence, and a part of it, which as text is `name[:start-end]`, counted from 1."""
    readings = _readings(given.strip()) if isinstance(given, str) else [given]
    names: dict[str, None] = {}
    keys = {name_key(region.name) for region in readings}

    def wanted(name: str) -> bool:
        names[name] = None
        return name_key(name) in keys or loose_key(name) in keys

    candidates = [record for record in read(wanted) if wanted(record.name)]
    matches = [
        (record.name != region.name, rank, record, region)
        for rank, region in enumerate(readings)
        for record in candidates
        if name_key(region.name) in (name_key(record.name), loose_key(record.name))
    ]
    if not matches:
        raise InputError(f"the genome has no sequence {readings[-1].name}; it has {listed(names)}")
    record, (_, start, end) = min(matches)[2:]
    length = len(record.letters)
    if start < 0 or (end is not None and end <= start):
        raise InputError(f"the region {given} is not a range; write name:start-end, counted from 1")
    if start >= length > 0:
        raise InputError(
            f"the region {given} starts past the end of {record.name} ({length:,} bases)"
        )
    return record, Region(record.name, start, length if end is None else min(end, length))
