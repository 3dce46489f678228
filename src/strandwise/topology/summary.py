"""What is kept of a proteome's topologies as they stream past."""

from collections import Counter
from dataclasses import dataclass, field, replace

from .prediction import KINDS, Topology


@dataclass
class Proteome:
    most_plots: int = 0
    kinds: Counter[str] = field(default_factory=Counter)
    helices: Counter[tuple[int, str]] = field(default_factory=Counter)  # by number and N-terminus
    _membrane: list[tuple[int, Topology]] = field(default_factory=list)
    _others: list[tuple[int, Topology]] = field(default_factory=list)

    def add(self, found: Topology) -> None:
        kept = self._membrane if found.n_helices else self._others
        if len(kept) < self.most_plots:  # a view would keep its whole group's posteriors
            kept.append((self.kinds.total(), replace(found, posteriors=found.posteriors.copy())))
        self.kinds[found.kind] += 1
        if found.n_helices:
            self.helices[found.n_helices, found.n_terminus] += 1

    @property
    def plotted(self) -> list[Topology]:
        """In order. If not all fit, membrane proteins are preferred."""
        return [found for _, found in sorted((self._membrane + self._others)[: self.most_plots])]

    def summary(self) -> str:
        _, secreted, membrane, both = (self.kinds[kind] for kind in KINDS)
        return (
            f"Of {self.kinds.total():,} protein(s), {membrane + both:,} have a membrane helix and "
            f"{secreted + both:,} a signal peptide; {both:,} have both."
        )
