"""STRUCTURE's genotype files."""

from typing import NamedTuple, TextIO

import numpy as np

from strandwise.arrays import Booleans, Floats, Integers
from strandwise.data.genotypes import MAX_ALLELES, NO_CALL, Genotypes, Markers

from ..files.reading import Source
from . import layout as shape
from .layout import Layout, Sections
from .rows import Words, read_words

_NEW_CHROMOSOME = -1


class StructureFile(NamedTuple):
    genotypes: Genotypes
    flags: Booleans | None  # POPFLAG
    locations: list[str] | None  # LOCDATA
    partly_phased: bool  # its PHASEINFO rows say something about a heterozygous call


def _shown_loci(sections: Sections, width: int) -> int | None:
    """A title is no row of marker names, and one that names every column gives no count."""
    if sections.distances is not None:
        return len(sections.distances)
    count = len(sections.names or ())
    fits = any(0 <= width - columns * count <= 12 for columns in (1, 2))
    return count if fits and width // 4 < count < width else None


def _leading(
    words: Words, sections: Sections, table: Integers, layout: Layout, rows: int, columns: int
) -> int:
    width, shown = table.shape[1], _shown_loci(sections, table.shape[1])
    leading, loci = layout.leading, layout.numloci or shown
    if leading is None and loci and width - loci * columns >= layout.label:
        leading = width - loci * columns
    if leading is None:
        leading = shape.leading_columns(words, table, rows, columns, layout.label)
    if layout.leading is None and leading == 1 < width:
        shape.check_first_locus(words, table[: len(table) // rows * rows, 1], rows)
    found, spare = divmod(width - leading, columns)
    if spare or found < 1:
        message = (
            f"after {leading} leading columns, {width - leading} are left for loci of "
            f"{columns} each"
        )
        raise words.source.error(message, sections.rows[0].number)
    individuals, spare = divmod(len(table), rows)
    wrong = [
        f"{key} is {stated:,}, but the file has {actual:,} {what}"
        for key, stated, actual, what in (
            ("NUMINDS", layout.numinds, individuals, f"individuals ({len(table):,} rows)"),
            ("NUMLOCI", layout.numloci, found, f"loci after {leading} leading column(s)"),
        )
        if stated not in (None, actual)
    ]
    if wrong or spare:
        raise words.source.error(
            "; ".join(wrong) or f"its {len(table):,} rows are not {rows} for each individual"
        )
    return leading


def _marker_names(
    words: Words, names: list[str] | None, layout: Layout, loci: int, width: int, columns: int
) -> list[str]:
    if names is not None and len(names) != loci and loci * columns <= len(names) <= width:
        names = names[len(names) - loci * columns :: columns]
    if names is not None and len(names) == loci:
        return names
    if layout.markernames:
        raise words.source.error(f"it has {len(names or ()):,} marker names for {loci:,} loci")
    return [str(locus + 1) for locus in range(loci)]


def _genetic_positions(
    words: Words, distances: Floats | None, loci: int
) -> tuple[list[str] | None, Floats | None]:
    if distances is None:
        return None, None
    if len(distances) != loci:
        raise words.source.error(f"it has {len(distances):,} map distances for {loci:,} loci")
    starts = (distances < 0) | (np.arange(loci) == 0)
    groups, running = np.cumsum(starts), np.cumsum(np.where(starts, 0, distances))
    return [str(group) for group in groups.tolist()], running - running[starts][groups - 1]


def _numbered_alleles(
    words: Words, cells: Integers, missing: int | None
) -> tuple[Integers, list[list[str]]]:
    """Allele numbers as (loci, individuals, copies), and each locus's alleles in rising order."""
    values = np.where(words.blank | (words.numbers == missing), np.nan, words.numbers)
    calls, alleles = np.empty((cells.shape[2], *cells.shape[:2]), np.int16), []
    for locus, own in enumerate(calls):
        found = values[cells[..., locus]]
        distinct = np.unique(found[~np.isnan(found)])
        if len(distinct) > MAX_ALLELES:
            raise words.source.error(
                f"locus {locus + 1} has {len(distinct):,} alleles, and the limit is {MAX_ALLELES:,}"
            )
        own[:] = np.where(np.isnan(found), NO_CALL, np.searchsorted(distinct, found))
        alleles.append([f"{value:.0f}" for value in distinct.tolist()] or ["."])
    return calls, alleles


def _samples(words: Words, sections: Sections, labels: Integers, rows: int) -> list[str]:
    names = words.of(labels)
    lines: dict[str, int] = {}
    for place, name in enumerate(names):
        line = sections.rows[place * rows].number
        if lines.setdefault(name, line) != line:
            message = (
                f"{name[:40]!r} is also the sample on line {lines[name]}; give each its own name"
            )
            raise words.source.error(message, line)
    return names


def _says_phase(words: Words, sections: Sections, calls: Integers) -> bool:
    if sections.phases and len(sections.phases) != calls.shape[1]:
        raise words.source.error(
            f"it has {len(sections.phases):,} rows of phase for {calls.shape[1]:,} individuals"
        )
    mixed = (calls.min(axis=2) >= 0) & (calls.min(axis=2) < calls.max(axis=2))
    for person, line in enumerate(sections.phases):
        chances = words.numbers[line.cells[line.cells > 0]]
        if len(chances) != len(calls) or not ((chances >= 0) & (chances <= 1)).all():
            raise words.source.error(f"expected {len(calls):,} phase probabilities", line.number)
        mixed[:, person] &= chances != 0.5
    return bool(sections.phases and mixed.any())


def read_structure(source: Source, layout: Layout | None = None) -> StructureFile:
    layout, words = layout or Layout(), read_words(source)
    sections = shape.sections_of(words, layout)
    table = words.table(sections.rows)
    shown = layout.numloci or _shown_loci(sections, table.shape[1])
    rows, columns = shape.rows_and_columns(words, sections, table, layout, shown)
    leading = _leading(words, sections, table, layout, rows, columns)
    for row, column in np.argwhere(~(words.whole | words.blank)[table[:, leading:]])[:1]:
        word = words.vocabulary[table[row, leading + column]]
        message = f"{word[:40]!r} in column {leading + column + 1} is not a whole-numbered allele"
        raise source.error(message, sections.rows[row].number)
    people, loci = len(table) // rows, (table.shape[1] - leading) // columns
    cells = (
        table[:, leading:]
        .reshape(people, rows, loci, columns)
        .swapaxes(2, 3)
        .reshape(people, -1, loci)
    )
    missing = shape.missing_code(words, cells) if layout.missing is None else layout.missing
    calls, alleles = _numbered_alleles(words, cells, missing)
    chromosomes, centimorgans = _genetic_positions(words, sections.distances, loci)
    markers = Markers(
        _marker_names(words, sections.names, layout, loci, table.shape[1], columns),
        [allele for own in alleles for allele in own],
        np.cumsum([0, *map(len, alleles)]),
        chromosomes,
        centimorgans=centimorgans,
    )
    described = iter(table[::rows, :leading].T)
    has_populations = layout.popdata or (layout.leading is None and leading > layout.label)
    samples = _samples(words, sections, next(described), rows) if layout.label else None
    populations = words.of(next(described)) if has_populations else None
    flags = words.numbers[next(described)] if layout.popflag else None
    if flags is not None:
        for person in np.flatnonzero(~np.isin(flags, (0, 1)))[:1]:
            raise source.error("POPFLAG must be 0 or 1", sections.rows[person * rows].number)
    genotypes = Genotypes.from_calls(
        calls, samples=samples, markers=markers, phased=layout.phased, populations=populations
    )
    if None in (layout.leading, layout.missing, layout.ploidy):
        genotypes = genotypes.noting(
            f"The file was read as {people:,} individuals of ploidy {rows * columns} at {loci:,} "
            f"loci, from column {leading + 1} on; "
            + "column 2 is the population; " * bool(has_populations and layout.label)
            + ("every number is an allele." if missing is None else f"{missing} is a missing call.")
        )
    return StructureFile(
        genotypes,
        None if flags is None else flags == 1,
        words.of(next(described)) if layout.locdata else None,
        _says_phase(words, sections, calls),
    )


def write_structure(genotypes: Genotypes, stream: TextIO) -> dict[str, int]:
    """Markers of at most nine alleles, numbered from 1. Returns the settings of its layout."""
    markers, populations = genotypes.markers, genotypes.populations
    stream.write(" ".join(markers.names) + "\n")
    if markers.centimorgans is not None and markers.chromosomes is not None:
        names = np.array(markers.chromosomes)
        steps = np.where(names[1:] == names[:-1], np.diff(markers.centimorgans), _NEW_CHROMOSOME)
        stream.write(" ".join(f"{step:.7g}" for step in (_NEW_CHROMOSOME, *steps)) + "\n")
    calls, letters = genotypes.calls(), np.full((len(markers), 2), ord(" "), np.uint8)
    for person, name in enumerate(genotypes.samples):
        for copy in calls[:, person].T:
            letters[:, 1] = copy + ord("1")
            cells = letters.tobytes().decode().replace("0", "-9")
            stream.write(name + (f" {populations[person]}" if populations else "") + cells + "\n")
    return {
        "NUMINDS": len(genotypes.samples),
        "NUMLOCI": len(markers),
        "PLOIDY": genotypes.ploidy,
        "MISSING": -9,
        "LABEL": 1,
        "POPDATA": int(bool(populations)),
        **dict.fromkeys(("ONEROWPERIND", "POPFLAG", "PHENOTYPE", "EXTRACOLS", "MARKOVPHASE"), 0),
        "MARKERNAMES": 1,
        "MAPDISTANCES": int(markers.centimorgans is not None),
        "PHASED": int(genotypes.phased),
    }
