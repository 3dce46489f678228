"""Coalescent results in words."""

import numpy as np

from .alignment_fit import AlignmentFit
from .estimates import Estimate, Scale
from .history import History
from .ils import Sorting
from .segments import Segments
from .split import Split

# A smaller gain may come of chance, or of what both models leave out.
_CLEAR_AIC = 10


def rounded(value: float) -> str:
    """For people."""
    return f"{float(f'{value:.3g}'):,.0f}" if value >= 100 else f"{value:.3g}"


def with_interval(estimate: Estimate) -> str:
    known = not np.isnan(estimate.low)
    return (
        rounded(estimate.value) + f" ({rounded(estimate.low)} to {rounded(estimate.high)})" * known
    )


def time_unit(scale: Scale) -> tuple[float, str]:
    """How many of the unit in which times are shown a generation has, and its name."""
    return (scale.generation_time, "years") if scale.generation_time else (1.0, "generations")


def _ago(result: AlignmentFit, name: str) -> str:
    unit = time_unit(result.scale)[1]
    return f"{with_interval(result.estimates[f'{name}_{unit}'])} {unit} ago"


def split_summary(result: Split) -> str:
    text = (
        f"{' and '.join(result.columns.species)} split {_ago(result, 'split')}, from an "
        "ancestor of "
        f"effective size {with_interval(result.estimates['ancestral_ne'])}. Their "
        "sequences diverged "
        f"{_ago(result, 'divergence')}, on average."
    )
    if result.migration is None:
        return text
    gain = result.aic["isolation"] - result.aic["migration"]
    if gain <= _CLEAR_AIC:
        return (
            f"{text} Migration after the split is not clearly supported: it changes AIC by "
            f"{-gain:+.1f}."
        )
    return (
        f"{text} But AIC is lower by {gain:.1f} with migration: a split "
        f"{_ago(result, 'migration_split')}, "
        f"and gene flow until {_ago(result, 'migration_end')}."
    )


def sorting_summary(result: Sorting) -> str:
    one, other, third, _ = result.species
    recent, older = (
        with_interval(result.estimates[f"{age}_ancestor_ne"]) for age in ("recent", "older")
    )
    return (
        f"{one} and {other} split {_ago(result, 'recent_split')}, and {third} left them "
        f"{_ago(result, 'older_split')}. The ancestors' effective sizes were {recent} and {older}. "
        f"In {result.estimates['ils_share'].value:.0%} of the genome, the genealogy is not the "
        "species' tree."
    )


def history_summary(history: History) -> str:
    (factor, unit), ne = time_unit(history.scale), history.ne

    def at(step: int) -> str:
        start, *end = (rounded(factor * time) for time in history.generations[step : step + 2])
        span = f"{start} to {end[0]}" if end else f"over {start}"
        return (
            f"{with_interval(Estimate(ne[step], history.low[step], history.high[step]))}, "
            f"{span} {unit} ago"
        )

    return (
        f"The effective size was lowest at {at(int(ne.argmin()))}, and highest at "
        f"{at(int(ne.argmax()))}."
    )


def segments_summary(segments: Segments) -> str:
    return (
        f"Stretches that coalesce before the older split average {segments.deep:,.2f} bp, "
        "and those that "
        f"coalesce since average {segments.shallow:,.2f} bp. {segments.ils_share:.1%} of "
        "the genome has "
        "incomplete lineage sorting."
    )
