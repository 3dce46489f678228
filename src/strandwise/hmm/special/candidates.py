"""Semi-Markov models whose states can change only at given boundaries.

A parse is a chain of candidate segments, each with any score, joined by links: states whose weight
depends on their length alone. Time is linear in the candidates, whatever the sequence's length.
"""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from strandwise.arrays import Floats, Integers, brief_fields, log_of
from strandwise.errors import InputError
from strandwise.hmm import checks
from strandwise.hmm.durations import Duration

if TYPE_CHECKING:
    from strandwise.hmm.kernels.special.candidates import LinkTables

EDGE = 0  # the class of a sequence's beginning and of its end
_MAX_LENGTH = 2**40


class Link(NamedTuple):
    """What may lie between two candidates. Several links between two classes make a mixture.

    Attributes:
        source: The exit class of the candidate before; 0 is a sequence's beginning.
        target: The entry class of the candidate after; 0 is a sequence's end.
        log_weights: (lengths,) for gaps from `shortest` up.
        shortest: The shortest gap. A negative one is an overlap.
        log_tail: What each position beyond those lengths adds.
    """

    source: int
    target: int
    log_weights: Any
    shortest: int = 0
    log_tail: float = -np.inf

    def __repr__(self) -> str:
        return brief_fields(self, self._asdict())

    @classmethod
    def lasting(
        cls, source: int, target: int, duration: Duration, *, log_weight: float = 0.0
    ) -> "Link":
        """A link whose gaps are distributed as `duration`, with `log_weight` added to each."""
        shortest = int(np.flatnonzero(duration.probabilities)[0]) + 1
        table = duration.log_probabilities(np.arange(shortest, len(duration) + 1))
        return cls(source, target, table + log_weight, shortest, float(log_of(duration.tail)))


class Candidates(NamedTuple):
    """Segments in any order, as columns of equal length.

    Attributes:
        sequences: The index of each one's sequence.
        starts: Its first position, from 0.
        ends: The position after its last.
        entries: The class of its start, from 1, which says what links lead to it.
        exits: The class of its end.
    """

    sequences: Integers
    starts: Integers
    ends: Integers
    entries: Integers
    exits: Integers

    def __repr__(self) -> str:
        return brief_fields(self, self._asdict())


class Chains(NamedTuple):
    chosen: Integers
    log_weights: Floats

    def __repr__(self) -> str:
        return brief_fields(self, self._asdict())


class CandidatePosteriors(NamedTuple):
    posteriors: Floats
    log_totals: Floats

    def __repr__(self) -> str:
        return brief_fields(self, self._asdict())


def _logs(values: Any, what: str) -> Floats:
    logs = np.array(values, np.float64)
    if logs.ndim != 1 or not (logs < np.inf).all():
        raise InputError(f"{what} must be a list of logarithms: finite, or -inf")
    return logs


def _checked_link(link: Link) -> Link:
    table = _logs(link.log_weights, "a link's weights")
    whole = checks.whole_numbers([*link[:2], link.shortest], "a link's classes and shortest length")
    source, target, shortest = whole.tolist()
    link = Link(source, target, table, shortest, float(link.log_tail))
    if not 0 <= min(link[:2]) <= max(link[:2]) < checks.MAX_STATES:
        raise InputError(f"a link's classes must be from 0 to below {checks.MAX_STATES:,}")
    if not -_MAX_LENGTH < link.shortest <= _MAX_LENGTH or link.shortest + len(table) < 1:
        raise InputError("a link's weights must reach a length of 0 or more")
    if len(table) == 0 or not link.log_tail < np.inf:
        raise InputError("a link needs at least one weight, and a tail that is finite or -inf")
    return link


def _checked_candidates(candidates: Candidates, lengths: Integers, n_classes: int) -> Candidates:
    given = Candidates(*(np.asarray(column, None if len(column) else int) for column in candidates))
    if any(
        column.shape != (len(given.starts),) or column.dtype.kind not in "iu" for column in given
    ):
        raise InputError("the candidates' columns must be lists of whole numbers, of equal length")
    if len(given.starts) + 2 * lengths.size >= 2**31:
        raise InputError("a lattice takes fewer than 2 billion candidates")
    if ((lengths < 0) | (lengths > _MAX_LENGTH)).any():
        raise InputError(f"the sequences' lengths must be a list of numbers up to {_MAX_LENGTH:,}")
    if ((given.sequences < 0) | (given.sequences >= len(lengths))).any():
        raise InputError(f"a candidate is not on one of the {len(lengths)} sequences")
    inside = (given.starts >= 0) & (given.ends <= lengths[given.sequences])
    if not (inside & (given.starts < given.ends)).all():
        raise InputError("a candidate is empty or lies outside its sequence")
    if any(((classes <= EDGE) | (classes >= n_classes)).any() for classes in given[3:]):
        raise InputError(
            f"the candidates' classes must be from 1 to {n_classes - 1}, as the links'"
        )
    narrow = np.int32, np.int64, np.int64, np.int16, np.int16
    return Candidates(*(column.astype(kind) for column, kind in zip(given, narrow, strict=True)))


def _packed(links: Sequence[Link], n_classes: int) -> "LinkTables":
    from strandwise.hmm.kernels.special.candidates import LinkTables

    sources, targets, tables, shortest, tails = zip(
        *sorted(links, key=lambda link: link.target), strict=True
    )
    return LinkTables(
        np.searchsorted(targets, np.arange(n_classes + 1)),
        np.array(sources, np.int64),
        np.array(shortest, np.int64),
        np.cumsum([0, *map(len, tables)]),
        np.concatenate(tables),
        np.array(tails, np.float64),
    )


def _scaled(logs: Floats, factor: float) -> Floats:
    return np.multiply(logs, factor, out=logs.copy(), where=logs > -np.inf)


class _Direction:
    """The candidates and each sequence's two edges, as one pass meets them."""

    def __init__(
        self, given: Candidates, lengths: Integers, links: Sequence[Link], n_classes: int
    ) -> None:
        from strandwise.hmm.kernels.special.candidates import SortedCandidates

        edges = np.full(len(lengths), EDGE, np.int16)
        # Places along all the sequences, with room between them, sort by both at once.
        origins = np.cumsum(lengths + 3) - lengths - 2
        shifts = np.concatenate([origins[given.sequences], origins - 1, origins + 1])
        starts, ends = (np.concatenate([column, edges, lengths]) for column in given[1:3])
        self.ranks = np.argsort(starts + shifts, kind="stable").astype(np.int32)
        starts, ends, shifts = starts[self.ranks], ends[self.ranks], shifts[self.ranks]
        by_end = np.argsort(np.add(ends, shifts, out=shifts), kind="stable").astype(np.int32)
        exits = np.concatenate([given.exits, edges, edges + n_classes])[self.ranks]
        self.order: SortedCandidates = SortedCandidates(
            np.append(0, np.cumsum(np.bincount(given.sequences, minlength=len(lengths)) + 2)),
            starts,
            ends,
            np.concatenate([given.entries, edges, edges])[self.ranks],
            by_end[np.argsort(exits[by_end], kind="stable")],
            np.append(0, np.cumsum(np.bincount(exits, minlength=n_classes))),
        )
        self._links, self._count = _packed(links, n_classes), len(given.starts)

    def sweep(self, scores: Floats, best: bool, scale: float = 1.0) -> tuple[Floats, Integers]:
        from strandwise.hmm.kernels.special.candidates import sweep

        size, links = len(self.ranks), self._links
        if scale != 1:
            tables, tails = _scaled(links.tables, scale), _scaled(links.log_tails, scale)
            links = links._replace(tables=tables, log_tails=tails)
        ranked = np.append(scores, np.zeros(size - self._count))[self.ranks]
        arriving, previous = np.empty(size), np.empty(size, np.int32)
        cursors, leaders = np.empty((2, len(links.sources)), np.int64)
        tails = np.empty(len(cursors))
        sweep(self.order, links, ranked, best, cursors, tails, leaders, arriving, previous)
        return arriving, previous

    def totals(self, arriving: Floats) -> Floats:
        return arriving[self.order.offsets[1:] - 1]

    def unranked(self, values: Floats) -> Floats:
        ordered = np.empty_like(values)
        ordered[self.ranks] = values
        return ordered[: self._count]


class CandidateLattice:
    """A semi-Markov model over candidate segments (Sarawagi and Cohen 2004).

    A chain of candidates runs from a sequence's beginning to its end. Its log-weight is the sum of
    its candidates' scores and its links' log-weights. A candidate that lies within another cannot
    follow it.

    Args:
        candidates: The segments.
        links: What may lie between them.
        lengths: (sequences,) the sequences' lengths.

    Example:
        ```python
        gap = sw.Duration([0, 0, 1], tail=0.99)
        links = [sw.hmm.Link.lasting(source, target, gap) for source in (0, 1) for target in (0, 1)]
        overlapping = sw.hmm.Candidates([0, 0], [10, 30], [50, 90], [1, 1], [1, 1])
        sw.hmm.CandidateLattice(overlapping, links, [300]).viterbi([9.0, 12.0]).chosen
        ```
    """

    def __init__(self, candidates: Candidates, links: Sequence[Link], lengths: Any) -> None:
        if not links:
            raise InputError("a lattice needs at least one link")
        self.links = [_checked_link(link) for link in links]
        self._n_classes = 1 + max(max(link[:2]) for link in self.links)
        self.lengths = checks.whole_numbers(lengths, "the sequences' lengths")
        self.candidates = _checked_candidates(candidates, self.lengths, self._n_classes)
        self._forward = _Direction(self.candidates, self.lengths, self.links, self._n_classes)

    def __repr__(self) -> str:
        candidates, links = len(self.candidates.starts), len(self.links)
        return f"<CandidateLattice: {candidates:,} candidates, {links:,} links>"

    @functools.cached_property
    def _backward(self) -> _Direction:
        sequences, starts, ends, entries, exits = self.candidates
        extents = self.lengths[sequences]
        mirrored = Candidates(sequences, extents - ends, extents - starts, exits, entries)
        links = [link._replace(source=link.target, target=link.source) for link in self.links]
        return _Direction(mirrored, self.lengths, links, self._n_classes)

    def _checked(self, scores: Any) -> Floats:
        logs = _logs(scores, "the scores")
        if len(logs) != len(self.candidates.starts):
            raise InputError(f"{len(self.candidates.starts)} candidates have {len(logs)} scores")
        return logs

    def log_totals(self, scores: Any) -> Floats:
        """The sum over all chains, by the forward algorithm.

        Args:
            scores: (candidates,) natural logarithms.

        Returns:
            (sequences,) logarithms of the sums.
        """
        return self._forward.totals(self._forward.sweep(self._checked(scores), False)[0])

    def viterbi(self, scores: Any, *, link_scale: float = 1.0) -> Chains:
        """The best chain of each sequence, by the Viterbi algorithm.

        Args:
            scores: (candidates,) natural logarithms.
            link_scale: Multiplies the links' log-weights. At 0 they only say what is allowed.

        Returns:
            `chosen`, the indices of the chains' candidates by sequence and start, and (sequences,)
            `log_weights`, with -inf where there is no chain.
        """
        from strandwise.hmm.kernels.special.candidates import trace

        forward = self._forward
        arriving, previous = forward.sweep(self._checked(scores), True, link_scale)
        on_chain = np.zeros(len(previous), bool)
        trace(forward.order.offsets, previous, on_chain)
        chosen = forward.ranks[on_chain]
        return Chains(chosen[chosen < len(self.candidates.starts)], forward.totals(arriving))

    def forward_backward(self, scores: Any) -> tuple[Floats, Floats, Floats]:
        """The log-weights of all chains before and after each candidate, and of each sequence's."""
        logs = self._checked(scores)
        before, after = (side.sweep(logs, False)[0] for side in (self._forward, self._backward))
        totals = self._forward.totals(before)
        return self._forward.unranked(before), self._backward.unranked(after), totals

    def posterior(self, scores: Any) -> CandidatePosteriors:
        """Each candidate's probability of being in the chain, by forward-backward.

        Args:
            scores: (candidates,) natural logarithms.

        Returns:
            (candidates,) `posteriors`, which are 0 in a sequence with no chain and are the gradient
            of the (sequences,) `log_totals` in the scores.
        """
        logs = self._checked(scores)
        before, after, totals = self.forward_backward(logs)
        through = before + logs + after
        through -= np.where(totals > -np.inf, totals, 0.0)[self.candidates.sequences]
        return CandidatePosteriors(np.exp(np.minimum(through, 0.0)), totals)
