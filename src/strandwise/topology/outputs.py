"""Topologies as text: our table, and the formats that other programs' parsers expect.

Positions in all of them count from 1, and include both ends.
"""

from collections.abc import Callable, Sequence
from typing import TextIO

import numpy as np

from strandwise.data.proteins import HELIX, INSIDE, OUTSIDE, SIGNAL
from strandwise.formats.annotation.writing import escaped_name, gff_row
from strandwise.output.streams import as_text_cell

from .prediction import COLUMNS, Topology
from .segments import runs

TABLE_COLUMNS = (
    "name",
    "length",
    "class",
    "helices",
    "n_terminus",
    "signal_length",
    "signal_probability",
    "expected_helix_residues",
    "confidence",
    "segments",
)
HEADERS = {"table": "\t".join(TABLE_COLUMNS) + "\n", "gff3": "##gff-version 3\n"}
POSTERIORS_HEADER = "\t".join(["name", "position", "residue", *COLUMNS]) + "\n"
_TMHMM = {INSIDE: "inside", OUTSIDE: "outside", HELIX: "TMhelix"}
_PHOBIUS = {
    INSIDE: ("DOMAIN", "CYTOPLASMIC."),
    OUTSIDE: ("DOMAIN", "NON CYTOPLASMIC."),
    HELIX: ("TRANSMEM", ""),
    SIGNAL: ("SIGNAL", ""),
}
# The Sequence Ontology's terms.
_GFF3 = {
    INSIDE: "cytoplasmic_polypeptide_region",
    OUTSIDE: "non_cytoplasmic_polypeptide_region",
    HELIX: "transmembrane_helix",
    SIGNAL: "signal_peptide",
}
_COLUMN_OF = dict(zip((INSIDE, OUTSIDE, HELIX, SIGNAL), range(len(COLUMNS)), strict=True))


def segments_text(found: Topology) -> str:
    return ",".join(f"{label}:{start + 1}-{end}" for label, start, end in found.segments)


def _table(found: Topology) -> str:
    cells = (
        *(as_text_cell(found.name), len(found.residues), found.kind, found.n_helices),
        *(found.n_terminus, found.signal_length, f"{found.posteriors[0, _COLUMN_OF[SIGNAL]]:.3f}"),
        *(
            f"{found.expected_helix_residues():.2f}",
            f"{found.confidence:.3f}",
            segments_text(found),
        ),
    )
    return "\t".join(map(str, cells)) + "\n"


def _without_signal(found: Topology) -> list[tuple[str, int, int]]:
    return runs(found.labels.replace(SIGNAL, OUTSIDE))


def _tmhmm(found: Topology) -> str:
    facts = [
        f"Length: {len(found.residues)}",
        f"Number of predicted TMHs:  {found.n_helices}",
        f"Exp number of AAs in TMHs: {found.expected_helix_residues():.5f}",
        f"Exp number, first 60 AAs:  {found.expected_helix_residues(60):.5f}",
        f"Total prob of N-in:        {found.posteriors[0, _COLUMN_OF[INSIDE]]:.5f}",
        *["POSSIBLE N-term signal sequence"] * (found.signal_length > 0),
    ]
    # Parsers find these rows by the word TMHMM2.0, which here names the format.
    rows = (
        f"{found.name}\tTMHMM2.0\t{_TMHMM[label]}\t{start + 1:6} {end:5}\n"
        for label, start, end in _without_signal(found)
    )
    return "".join([*(f"# {found.name} {fact}\n" for fact in facts), *rows])


def _tmhmm_short(found: Topology) -> str:
    path = "".join(
        f"{start + 1}-{end}" if label == HELIX else label.lower()
        for label, start, end in _without_signal(found)
    )
    return (
        f"{found.name}\tlen={len(found.residues)}\tExpAA={found.expected_helix_residues():.2f}\t"
        f"First60={found.expected_helix_residues(60):.2f}\tPredHel={found.n_helices}\tTopology={path}\n"
    )


def _phobius(found: Topology) -> str:
    rows = (
        f"FT   {_PHOBIUS[label][0]:8} {start + 1:6} {end:6}       {_PHOBIUS[label][1]}\n"
        for label, start, end in found.segments
    )
    return "".join([f"ID   {found.name}\n", *rows, "//\n"])


def _gff3(found: Topology) -> str:
    name = escaped_name(found.name)
    rows = (
        gff_row(
            name,
            ".",
            _GFF3[label],
            (start, end),
            ".",
            f"{found.posteriors[start:end, _COLUMN_OF[label]].mean():.3f}",
        )
        for label, start, end in found.segments
    )
    return "".join([f"##sequence-region {name} 1 {len(found.residues)}\n", *rows])


def _three_lines(found: Topology) -> str:
    kind = "GLOB" if found.kind == "globular" else found.kind
    return f">{found.name} | {kind}\n{found.residues}\n{found.labels}\n"


FORMATS: dict[str, Callable[[Topology], str]] = {
    "table": _table,
    "tmhmm": _tmhmm,
    "tmhmm-short": _tmhmm_short,
    "phobius": _phobius,
    "gff3": _gff3,
    "3line": _three_lines,
}


def write_posteriors(group: Sequence[Topology], stream: TextIO) -> None:
    """The rows under `POSTERIORS_HEADER`."""
    import polars as pl  # slow to import

    from strandwise.formats.tables.writing import write_columns

    lengths = [len(found.residues) for found in group]
    columns = {
        "name": pl.Series([as_text_cell(found.name) for found in group]).gather(
            np.repeat(np.arange(len(group)), lengths)
        ),
        "position": np.concatenate([np.arange(1, length + 1) for length in lengths]),
        "residue": list("".join(found.residues for found in group)),
    }
    values = np.concatenate([found.posteriors for found in group]).T
    write_columns(
        columns | dict(zip(COLUMNS, values, strict=True)), stream, header=False, decimals=4
    )
