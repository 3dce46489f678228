"""Which column of a table of GWAS results holds what."""

import re
from collections.abc import Mapping, Sequence

from strandwise.data.sequences import listed
from strandwise.errors import InputError

_BUILD = r"(b|hg|grch|build)?\d\d"
_P = "(p|pv|pval|pvalue)"
# For each role, the best names first. They are compared in lower case, without punctuation.
_NAMES = {
    "chrom": (
        "chr|chrom|chromosome",
        f"chr(id|name|omosomename)|seqnames?|(chr|chrom){_BUILD}",
        "hmchrom|contig|scaffold",
    ),
    # GENPOS is REGENIE's position, but BOLT-LMM's genetic one, beside BP.
    "pos": (
        "pos|bp|position|basepairlocation|ps|basepair|(chr|chrom|bp|phys)pos(ition)?",
        f"(pos|bp|position){_BUILD}",
        "genpos|hmpos",
    ),
    "id": (
        "rsid|rsids|rs|rsn|rsnumber",
        "snp|id|snpid|marker|markerid|markername",
        "variantid|variant|name",
    ),
    # BOLT-LMM prints up to three p-values.
    "p": (
        _P,
        "pboltlmm",
        "pboltlmminf",
        f"p(linreg|wald)|{_P}(gc|nominal|meta|assoc|association)|frequentistaddpvalue",
    ),
    "log10p": (f"(neg|minus|m|n)?log10{_P}|lp", f"(neg|minus|m|n)?log{_P}"),
    "z": ("z|zscore|zstat|zval|zvalue|ez", "tstat|torzstat|stat"),
    "chisq": ("chisq|chi2|chisqboltlmm",),
    "beta": ("beta|b|es|effect|effectsize|estimate|logor|logodds", "hmbeta"),
    "or": ("or|oddsratio|hr|hazardratio",),
    "se": ("se|stderr|standarderror|sebeta|betase|logorse|stderror",),
    "test": ("test",),
}
ROLES = tuple(_NAMES)
_STATISTICS = ("p", "log10p", "z", "beta", "se", "chisq", "or")


def _plain(name: str) -> str:
    return re.sub("[^a-z0-9]", "", name.lower())


def _stated_column(header: Sequence[str], role: str, name: str) -> int:
    if role not in _NAMES:
        raise InputError(f"no column has the role {role!r}; the roles are {', '.join(ROLES)}")
    for spell in (str, lambda text: text.lower().lstrip("#")):
        found = [index for index, cell in enumerate(header) if spell(cell) == spell(name)]
        if len(found) == 1:
            return found[0]
    count = "more than one" if found else "no"
    raise InputError(f"it has {count} column {name!r}; its columns are {listed(header, 30)}")


def _recognised_column(header: Sequence[str], role: str) -> int | None:
    for pattern in _NAMES[role]:
        found = [i for i, name in enumerate(header) if re.fullmatch(pattern, _plain(name))]
        if len(found) > 1 and role in ("p", "log10p", "z", "pos", "beta", "se"):
            names = " and ".join(repr(header[index]) for index in found[:3])
            raise InputError(
                f"{names} could each be the column of {role}; choose with --{role}-column"
            )
        if found:
            return found[0]
    return None


def columns_of(header: Sequence[str], stated: Mapping[str, str]) -> dict[str, int]:
    """The index of each role's column. Stated statistics put the file's better ones aside."""
    columns = {role: _stated_column(header, role, name) for role, name in stated.items()}
    best_stated = min(
        (_STATISTICS.index(role) for role in stated if role in _STATISTICS), default=0
    )
    aside = _STATISTICS[: min(best_stated, _STATISTICS.index("beta"))]
    for role in ROLES:
        if role not in columns and role not in aside:
            index = _recognised_column(header, role)
            if index is not None and index not in columns.values():
                columns[role] = index
    if "z" in columns and "z" not in stated and {"var", "vart"} & set(map(_plain, header)):
        del columns["z"]  # SAIGE's Tstat is a score, with that variance
    effects = "se" in columns and not columns.keys().isdisjoint(("beta", "or"))
    if columns.keys().isdisjoint(("p", "log10p", "z", "chisq")) and not effects:
        raise InputError(
            f"it has no column of p, -log10 p, z, or beta and se; its columns are "
            f"{listed(header, 30)}. Name one with --p-column, --log10p-column or --z-column"
        )
    return columns
