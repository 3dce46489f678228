"""The declaration of a kind of table, and the columns that several kinds share."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from strandwise.arrays import Integers, spellings_of

from .table import Cells, Column, Name, Table, is_number

BUILD = r"((b|hg|grch|build|mm)\d\d?|3[678])?"
CHROMOSOME = Name(
    f"chr|chrom|chromosome|chm > chr(id|name|omosomename|omosomescaffoldname)|seq(id|names?)|"
    f"(chr|chrom){BUILD} > hmchrom|contig|scaffold|sequence",
    any_one=True,
)
SAMPLE = "iid > (sample|ind|indiv|individual|subject)(id|name)?s? > e?id|label|name|accession"
FAMILY = Column("fid|family(id)?")
SEX = Column("sex|gender", fits=re.compile("(?i)[mf]|(fe)?male").fullmatch)
_SIGNS = {"+": 1, "plus": 1, "forward": 1, "1": 1, "+1": 1, ".": 0, "?": 0, "*": 0, "": 0}
_SIGNS |= dict.fromkeys(("-", "minus", "reverse", "-1", "\N{MINUS SIGN}"), -1)


class _Strand(Column):
    def holds(self, filled: Cells) -> bool:
        # Unless it is named, a column of numbers may be anything but 1 and -1 together.
        cells = set(filled[:200])
        numbers = {cell.removeprefix("+") for cell in cells if is_number(cell)}
        signed = numbers in (set(), {"1", "-1"}) or not cells.isdisjoint("+-")
        return signed and super().holds(filled)

    def read(self, table: Table, role: str) -> Integers:
        spellings, spelled = spellings_of(table.cells[role])
        known = [_SIGNS.get(cell.lower().removeprefix("'"), 2) for cell in spellings]
        signs = np.array(known, np.int8).take(spelled)
        table.refuse(signs == 2, role, "a strand (+, - or .)")
        return signs

    def signs(self, table: Table, role: str = "strand") -> Integers:
        """1, -1, or 0 for none."""
        return self.read(table, role) if role in table else np.zeros(len(table), np.int8)


STRAND = _Strand("strand|orientation", fits=lambda cell: cell.lower() in _SIGNS, searched=True)


@dataclass(frozen=True)
class Schema:
    """A layout lists the columns of a file with no header: `_` is any, and `...` any more.

    Layouts come best first, and those joined by `|` rank alike.
    """

    what: str  # for messages
    columns: Mapping[str, Column]
    required: str = ""  # the roles that it must have; `|` parts alternatives
    layouts: Sequence[str] = ()
    # How well a reading's redundant facts agree; 0 if they do not. It outranks the layouts' order.
    score: Callable[[Table], float] = lambda table: 1
    extras: Column | None = None  # the type of all other columns, if they are read
    ordered: bool = False  # the layouts also hold under a header of unknown names
    ragged: bool = False  # rows may differ in what follows the columns read
    standard: bool = False  # with no header there is one way to read it, so nothing is said
    whole: bool = False  # all rows are evidence, and not only the first
    no_comment: str = ""  # a pattern of the lines that are rows although they start with #
    mismatch: str | None = None  # ends the message if no reading fits, in place of the usual advice
    kinds: Sequence[str] = ()  # of file that it may be, besides plain text

    def is_met_by(self, roles: Iterable[str]) -> bool:
        return any({*choice.split()} <= {*roles} for choice in self.required.split("|"))

    def ignores(self, name: str) -> bool:
        return (found := self.role_named(name)) is not None and self.columns[found[0]].ignored

    def role_named(self, name: str) -> tuple[str, int] | None:
        """The first role that has this name, and how good a name it is; 0 is best."""
        plain = plain_name(name)
        for role, column in self.columns.items():
            for rank, pattern in enumerate(column.names.split(" > ")):
                if plain and re.fullmatch(pattern, plain):
                    return role, rank
        return None


def plain_name(name: str) -> str:
    """A header as the declared names spell it."""
    return re.sub(r"[\W_]", "", name.lower())


def names_samples(name: str) -> bool:
    return re.fullmatch(SAMPLE.replace(" > ", "|"), plain_name(name)) is not None
