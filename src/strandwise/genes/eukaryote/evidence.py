"""Matching hints to sequences, and counting those that cannot be used."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from strandwise.arrays import Booleans, Integers
from strandwise.data.chromosomes import Spellings
from strandwise.data.evidence import Evidence, HintColumns, HintKind
from strandwise.data.genes import reverse_complement
from strandwise.data.sequences import SequenceRecord, no_shared_names
from strandwise.messages import note, warn

from ..chains import rows_of
from ..genetic_codes import stop_codons
from ..structures import MIN_INTRON
from .hints import INTRON_KINDS, NO_HINTS

_ELSEWHERE = "are on other sequences or past their ends"


def _spelled(
    letters: bytes, hints: HintColumns, places: list[Integers], words: list[str]
) -> Booleans:
    """Whether the bases at the places are one of the words, on a strand that each hint allows."""
    bases = np.frombuffer(letters, np.uint8)[np.clip(np.column_stack(places), 0, len(letters) - 1)]
    found = np.ascontiguousarray(bases & 0xDF).view(f"S{len(places)}").ravel()
    forward = [word.encode() for word in words]
    on_forward = np.isin(found, forward) & (hints.signs >= 0)
    return on_forward | np.isin(found, list(map(reverse_complement, forward))) & (hints.signs <= 0)


def _usable(letters: bytes, hints: HintColumns, code: int, unused: Counter[str]) -> HintColumns:
    hints = rows_of(hints, hints.ends <= len(letters))
    if not len(hints.starts):
        return hints
    starts, ends, _, kinds, _ = hints
    spliced = _spelled(letters, hints, [starts, starts + 1, ends - 2, ends - 1], ["GTAG", "GCAG"])
    codon, introns = [starts, starts + 1, starts + 2], np.isin(kinds, INTRON_KINDS)
    faults = {
        f"are introns that are not GT-AG or GC-AG, or under {MIN_INTRON} bases": introns
        & ~(spliced & (ends - starts >= MIN_INTRON)),
        "are starts that are not ATG": (kinds == HintKind.START)
        & ~_spelled(letters, hints, codon, ["ATG"]),
        "are stops that are not stop codons": (kinds == HintKind.STOP)
        & ~_spelled(letters, hints, codon, stop_codons(code)),
    }
    unused.update({why: int(marks.sum()) for why, marks in faults.items()})
    return rows_of(hints, ~np.any(list(faults.values()), axis=0))


def with_hints(
    records: Iterable[SequenceRecord], evidence: Evidence, code: int
) -> Iterator[tuple[SequenceRecord, HintColumns]]:
    if not evidence:
        yield from ((record, NO_HINTS) for record in records)
        return
    spellings, names = Spellings(evidence), []
    unused: Counter[str] = Counter()
    used = 0
    for record in records:
        names.append(record.name)
        hints = _usable(
            record.letters, evidence.get(spellings.find(record.name) or "", NO_HINTS), code, unused
        )
        used += len(hints.starts)
        yield record, hints
    if not any(map(spellings.find, names)):
        raise no_shared_names("hints", evidence, names)
    total = sum(len(hints.starts) for hints in evidence.values())
    unused[_ELSEWHERE] = total - used - unused.total()
    for why, count in (+unused).items():
        warn(f"{count:,} hint(s) {why}, and were not used.")
    note(f"Used {used:,} of {total:,} distinct hint(s).")
