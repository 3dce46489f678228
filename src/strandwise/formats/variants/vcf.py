"""VCF and BCF: the GT field.

htslib reads BCF. Text is read here, since htslib names no line when it fails, ignores surplus
columns, and takes a blank line or a bad position for a record.
"""

import contextlib
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np
from numpy.typing import NDArray

from strandwise.arrays import Booleans, Words
from strandwise.data.genotypes import (
    MAX_ALLELES,
    MAX_PLOIDY,
    NO_CALL,
    Genotypes,
    Markers,
    blocks,
    carriers_of,
    refuse_duplicates,
)

from ..files.reading import Source

NO_COPY = -2  # as in htslib
BCF_MAGIC = b"BCF\x02"
_HEADER = re.compile(rb"^(\xef\xbb\xbf)?\s*\"?(##fileformat=VCF|#CHROM\s)", re.MULTILINE | re.I)
FORMAT = 8  # the column
_FIXED = FORMAT + 1  # columns before the samples
_OTHER_FIELDS = re.compile(r":[^\t]*")
_CALL = re.compile(r"[/|]?(\d{1,4}|\.)([/|](\d{1,4}|\.))*")
_BLOCK_CALLS = 2**22
_NOT_AN_ALLELE = -3
_DIGITS = np.full(256, _NOT_AN_ALLELE, np.int16)
_DIGITS[np.frombuffer(b".0123456789", np.uint8)] = np.arange(NO_CALL, 10)


class Site(NamedTuple):
    chromosome: str
    position: int  # from 0
    name: str
    alleles: list[str]
    passed: bool
    calls: NDArray[np.int16] | None = None  # (copies, samples); a lower ploidy leaves NO_COPY
    mixed: Booleans | None = None  # the heterozygous calls,
    unphased: Booleans | None = None  # and those of them whose phase is not given

    def without_calls(self) -> "Site":
        return self._replace(calls=None, mixed=None, unphased=None)


class Records(NamedTuple):
    samples: Sequence[str]
    sites: Iterator[Site]


def is_vcf(head: bytes) -> bool:
    return head.startswith(BCF_MAGIC) or _HEADER.search(head) is not None


def _with_calls(
    site: Site, calls: NDArray[np.int16], phased: Booleans, keys: Sequence[str]
) -> Site:
    if len(site.alleles) > MAX_ALLELES:
        raise ValueError(f"it has {len(site.alleles):,} alleles, and the limit is {MAX_ALLELES:,}")
    highest = calls.max(axis=0)
    if highest.max() >= len(site.alleles):
        raise ValueError(
            f"a call has allele {highest.max()}, but ALT lists only {len(site.alleles) - 1}"
        )
    mixed = ((calls != highest) & (calls >= 0)).any(axis=0)
    unphased = mixed if "PS" in keys else mixed & ~phased  # PS: phased only within blocks
    return site._replace(calls=calls, mixed=mixed, unphased=unphased)


def _plain_diploid(cells: str, samples: int) -> tuple[NDArray[np.int16], NDArray[np.bool_]] | None:
    """The usual case, where every call is three characters."""
    if len(cells) != 4 * samples - 1 or not cells.isascii():
        return None
    letters = np.frombuffer(f"{cells}\t".encode(), np.uint8).reshape(samples, 4).T
    calls, phased = _DIGITS[letters[::2]], letters[1] == ord("|")
    joined = phased | (letters[1] == ord("/"))
    if calls.min() == _NOT_AN_ALLELE or not (joined & (letters[3] == ord("\t"))).all():
        return None
    return calls, phased


def _any_calls(cells: list[str]) -> tuple[NDArray[np.int16], NDArray[np.bool_]]:
    kinds = {cell: kind for kind, cell in enumerate(dict.fromkeys(cells))}
    for cell in kinds:
        if not _CALL.fullmatch(cell) or cell.count("/") + cell.count("|") >= MAX_PLOIDY:
            raise ValueError(f"{cell[:40]!r} is not a genotype such as 0/1")
    parsed = [[int(a) for a in re.findall(r"-?\d+", cell.replace(".", "-1"))] for cell in kinds]
    copies = max(map(len, parsed))
    table = np.array([call + [NO_COPY] * (copies - len(call)) for call in parsed], np.int16)
    chosen = np.fromiter(map(kinds.__getitem__, cells), np.int64, len(cells))
    return table[chosen].T, np.array(["/" not in cell for cell in kinds])[chosen]


def _tabbed(line: str) -> str:
    return line.strip() if "\t" in line.strip() else "\t".join(line.split())


def _text_site(line: str, samples: int) -> Site:
    if (columns := line.count("\t") + 1) != _FIXED + samples:
        raise ValueError(f"it has {columns:,} columns, and the header has {_FIXED + samples:,}")
    chromosome, position, name, ref, alt, _, filters, _, keys, cells = line.split("\t", _FIXED)
    if not re.fullmatch("[0-9]{1,15}", position):
        raise ValueError(f"the position {position[:40]!r} is not a whole number")
    alleles = [ref] if alt == "." else [ref, *alt.strip('"').split(",")]
    site = Site(chromosome, int(position) - 1, name, alleles, filters in ("PASS", "."))
    fields = keys.upper().split(":")
    if "GT" not in fields:
        return site
    if fields[0] != "GT":
        raise ValueError(f"GT must come first in FORMAT, which is {keys[:40]!r}")
    cells = _OTHER_FIELDS.sub("", cells) if len(fields) > 1 else cells
    calls, phased = _plain_diploid(cells, samples) or _any_calls(cells.split("\t"))
    return _with_calls(site, calls, phased, fields)


def _text_records(source: Source) -> Records:
    lines = ((number, _tabbed(line)) for number, line in enumerate(source.text(), 1))
    header = next((pair for pair in lines if pair[1].upper().startswith("#CHROM")), None)
    if header is None:
        raise source.error("it has no #CHROM line")
    samples = header[1].split("\t")[_FIXED:]
    refuse_duplicates(samples, f"{source.name}, line {header[0]}: ")

    def sites() -> Iterator[Site]:
        for number, line in lines:
            if line.upper().startswith("#CHROM") and line != header[1]:
                raise source.error("a second header names other samples; merge the files", number)
            if line and not line.startswith("#"):
                try:
                    yield _text_site(line, len(samples))
                except ValueError as error:
                    raise source.error(str(error), number) from None

    return Records(samples, sites())


@contextlib.contextmanager
def _htslib_errors(source: Source) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if type(error) not in (Exception, OSError, ValueError):  # cyvcf2's, and ours of a site
            raise
        raise source.error(f"it is not a sound BCF file ({error})") from None


def _binary_records(source: Source, path: Path) -> Records:
    import cyvcf2

    cyvcf2.cyvcf2.set_htslib_log_level(0)
    with _htslib_errors(source):
        records = cyvcf2.VCF(str(path.absolute()))

    def sites() -> Iterator[Site]:
        with _htslib_errors(source):
            for record in records:
                alleles, passed = [record.REF, *record.ALT], record.FILTER is None
                site = Site(record.CHROM, record.start, record.ID or ".", alleles, passed)
                if "GT" in record.FORMAT:
                    table = record.genotype.array().T  # the last row says which calls are phased
                    site = _with_calls(site, table[:-1].copy(), table[-1] == 1, record.FORMAT)
                yield site

    return Records(records.samples, sites())


def records_of(source: Source) -> Records:
    """For reading site by site, while the source is open."""
    if not source.head.startswith(BCF_MAGIC):
        records = _text_records(source)
    elif Path(source.name).is_file():
        records = _binary_records(source, Path(source.name))
    else:
        with tempfile.NamedTemporaryFile() as copy:  # of a pipe, whose start has been read
            shutil.copyfileobj(source.stream, copy)
            copy.flush()
            records = _binary_records(source, Path(copy.name))
    if not records.samples:
        raise source.error("it has no samples")
    return records


def _packed(sites: Sequence[Site], samples: int) -> Words:
    arrays = [site.calls for site in sites if site.calls is not None]
    calls = np.full((len(sites), max(map(len, arrays), default=1), samples), NO_CALL, np.int16)
    for own, site in zip(calls, sites, strict=True):
        if site.calls is not None:
            own[: len(site.calls)] = site.calls
    return carriers_of(calls, np.array([len(site.alleles) for site in sites]))


def read_vcf(source: Source) -> Genotypes:
    (samples, sites), phased, unphased = records_of(source), 0, 0
    described: list[Site] = []
    parts, waiting = [], []
    for site in sites:
        described.append(site.without_calls())
        if site.mixed is not None and site.unphased is not None:
            unphased += bool(site.unphased.any())
            phased += bool(site.mixed.any() and not site.unphased.any())
        waiting.append(site)
        if len(waiting) * len(samples) >= _BLOCK_CALLS:
            parts.append(_packed(waiting, len(samples)))
            waiting = []
    parts += [_packed(waiting, len(samples))] if waiting else []
    if not any(part.any() for part in parts):
        raise source.error("it has no genotypes (GT)")
    offsets = np.cumsum([0, *(len(site.alleles) for site in described)])
    ploidy, stop = max(part.shape[1] for part in parts), offsets[-1]
    carriers = np.zeros((stop, ploidy, parts[0].shape[2]), np.uint32)
    while parts:
        part = parts.pop()
        carriers[stop - len(part) : stop, : part.shape[1]] = part
        stop -= len(part)
    markers = Markers(
        [f"{s.chromosome}:{s.position + 1}" if s.name == "." else s.name for s in described],
        [allele for site in described for allele in site.alleles],
        offsets,
        [site.chromosome for site in described],
        np.array([site.position for site in described]),
    )
    notes = []
    if phased and unphased:
        notes.append(f"{unphased:,} markers are not wholly phased, so all count as unphased.")
    if failed := sum(not site.passed for site in described):
        notes.append(f"{failed:,} markers that did not pass the file's FILTER are included.")
    return Genotypes(samples, markers, carriers, not unphased, None, notes)


def write_header(
    chromosomes: Iterable[str], samples: Sequence[str], stream: TextIO, more: Iterable[str] = ()
) -> None:
    """`more` are further '##' lines, which follow the one for GT."""
    lines = [
        "##fileformat=VCFv4.2",
        "##source=Strandwise",
        *(f"##contig=<ID={name}>" for name in dict.fromkeys(chromosomes)),
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
        *more,
        "\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *samples]),
    ]
    stream.writelines(f"{line}\n" for line in lines)


def write_vcf(genotypes: Genotypes, stream: TextIO) -> None:
    """Markers with positions and at most ten alleles."""
    markers = genotypes.markers
    assert markers.chromosomes is not None and markers.positions is not None
    write_header(markers.chromosomes, genotypes.samples, stream)
    for part in blocks(len(markers), 4 * len(genotypes.samples)):
        calls = genotypes.calls(part)
        letters = np.full((*calls.shape, 2), ord("|" if genotypes.phased else "/"), np.uint8)
        letters[..., 0, 0] = ord("\t")
        letters[..., 1] = np.where(calls < 0, ord("."), calls + ord("0"))
        for marker, cells in enumerate(letters, part.start):
            ref, *others = markers.alleles[markers.offsets[marker] : markers.offsets[marker + 1]]
            stream.write(
                f"{markers.chromosomes[marker]}\t{markers.positions[marker] + 1}\t"
                f"{markers.names[marker]}\t{ref}\t{','.join(others) or '.'}\t.\tPASS\t.\tGT"
                + cells.tobytes().decode()
                + "\n"
            )
