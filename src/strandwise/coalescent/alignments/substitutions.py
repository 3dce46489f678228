"""What tells columns apart: how each species' base differs from the first's, and CpG context."""

from typing import NamedTuple

import numpy as np

from strandwise.arrays import Booleans, Floats, Integers
from strandwise.data.alignments import BASES, Codes
from strandwise.data.runs import FIRST_RARE, MISSING, Runs
from strandwise.evolution.substitution import jc69_distance

from ..models.site_patterns import CHANGES, TRANSITION

# A column's symbol is FIRST_RARE plus its row of CHANGES, plus this if any species has CpG there.
_IN_CPG = len(CHANGES)
N_COLUMN_SYMBOLS = FIRST_RARE + 2 * _IN_CPG
# Of transitions to transversions, at CpG over elsewhere. It is about 4 in mammals, and 1 in flies.
_HYPERMUTABLE_ODDS = 1.5


def starts_cpg(columns: Codes, following: Codes) -> Booleans:
    """In any species."""
    return np.asarray(((columns == BASES.index("C")) & (following == BASES.index("G"))).any(axis=0))


def cpg_context(codes: Codes) -> Booleans:
    """The columns at which any species has either base of a CpG."""
    starts = starts_cpg(codes[:, :-1], codes[:, 1:])
    context = np.zeros(codes.shape[1], bool)
    context[:-1] = starts
    context[1:] |= starts
    return context


def column_symbols(codes: Codes, in_cpg: Booleans) -> Integers:
    """Of columns that are called, and not all alike."""
    changes = 4 ** np.arange(len(codes) - 1) @ (codes[1:] ^ codes[0])
    return np.asarray(FIRST_RARE + changes + _IN_CPG * in_cpg)


class Substitutions(NamedTuple):
    """Counts of columns. Leading axes are those of blocks, if any."""

    counts: Integers  # (..., 2, rows of CHANGES): outside CpG, and in it
    sites: Integers

    @classmethod
    def of(cls, *blocks: Runs) -> "Substitutions":
        counts = np.array([block.counts(N_COLUMN_SYMBOLS) for block in blocks])
        sites = counts.sum(axis=1) - counts[:, MISSING]
        return cls(counts[:, FIRST_RARE:].reshape(len(blocks), 2, -1), sites)

    def summed(self, weights: Integers | None = None) -> "Substitutions":
        """Over the blocks, or once for each row of their `weights`."""
        weights = np.ones(len(self.sites), np.int64) if weights is None else weights
        return Substitutions(np.tensordot(weights, self.counts, 1), weights @ self.sites)

    def outside_cpg(self) -> "Substitutions":
        return self._replace(counts=self.counts * np.array([[1], [0]]))

    def between(self, one: int, other: int) -> Integers:
        """(..., 2, 2): outside CpG and in it, two species' transversions and transitions."""
        changes = CHANGES[:, one] ^ CHANGES[:, other]
        is_transition = changes == TRANSITION
        return np.asarray(self.counts @ np.c_[(changes > 0) & ~is_transition, is_transition])

    def kappa(self, one: int, other: int) -> float:
        """The rate of a transition over that of each transversion, outside CpG."""
        transversions, transitions = self.between(one, other)[0] + (1, 0.5)
        return float(2 * transitions / transversions)

    def cpg_is_hypermutable(self, one: int, other: int) -> bool:
        """Whether the odds of a transition are raised there, by over two standard errors."""
        table = self.between(one, other) + 0.5
        log_odds = np.diff(np.diff(np.log(table)), axis=0).item()
        return bool(log_odds - 2 * np.sqrt((1 / table).sum()) > np.log(_HYPERMUTABLE_ODDS))

    def divergence(self, one: int, other: int, hypermutable: float = 0.0) -> Floats:
        """Substitutions a site along one lineage. That fraction of the sites is hypermutable CpG.

        There, both lineages often make the same transition. A site is in context if either has CpG,
        so a lineage's probability of one is about half the fraction that differ.
        """
        table = self.between(one, other) / np.asarray(self.sites)[..., None, None]
        distance = jc69_distance(table.sum(axis=(-2, -1)))
        if hypermutable:
            changed = table[..., 1, 1] / (2 * hypermutable)
            distance = distance - 2 * hypermutable * (np.log1p(-np.minimum(changed, 0.5)) + changed)
        return np.asarray(distance / 2)


def by_column(values: Floats | Integers, with_cpg: bool) -> Floats:
    """A value for each symbol of a column, from one for each row of CHANGES. The others are 0."""
    return np.concatenate([np.zeros(FIRST_RARE), values, values * with_cpg])
