"""The reports of `split` and `ils`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from strandwise.report.page import Section, page
from strandwise.report.style import COLOURS, INK, new_figure, short, styled

from . import ils, split, words
from .alignment_fit import AlignmentFit
from .columns import Windows
from .estimates import Estimate
from .reporting import MAILUND_2011, MAILUND_2012, TRAILS, thousands, uncertainty

_SHOWN_WINDOWS = 600


def _bars(axes: Any, estimates: dict[str, Estimate], label: str) -> None:
    values, low, high = np.array(list(estimates.values())).T
    errors = np.nan_to_num([values - low, high - values])
    axes.barh(list(estimates), values, 0.55, color=COLOURS[4], xerr=errors, ecolor=INK, capsize=4)
    axes.invert_yaxis()
    axes.set_xlabel(label)
    axes.locator_params(axis="x", nbins=4)
    thousands(axes.xaxis)


def _estimates(result: AlignmentFit) -> Section:
    unit = words.time_unit(result.scale)[1]
    figure = new_figure(2.2)
    for axes, suffix, label in zip(
        figure.subplots(1, 2),
        (f"_{unit}", "_ne"),
        (f"{unit.capitalize()} ago", "Effective size"),
        strict=True,
    ):
        chosen = {
            name.removesuffix(suffix).replace("_", " "): own
            for name, own in result.estimates.items()
            if name.endswith(suffix)
        }
        _bars(axes, chosen, label)
    rows = [
        [name, *(words.rounded(value) if value == value else "" for value in own)]
        for name, own in result.estimates.items()
    ]
    return Section(
        "Estimates",
        f"From {result.sites:,} sites.",
        figure,
        ["Parameter", "Estimate", "Low", "High"],
        rows,
    )


def _sensitivity(result: AlignmentFit, main: Sequence[str]) -> list[Section]:
    rows = [
        [f"{mask}{' (used)' * (mask == result.mask)}", *(words.rounded(own[name]) for name in main)]
        for mask, own in result.by_mask.items()
    ]
    caption = (
        "Alignments are often wrong near gaps. These are the estimates when so many bases either "
        "side of each gap or N are left out."
    )
    header = ["Bases masked", *(name.replace("_", " ") for name in main)]
    return [Section("Sensitivity to masking", caption, header=header, rows=rows)] * (len(rows) > 1)


def _stretch(windows: Sequence[Windows]) -> tuple[Figure, Any, Any, Any]:
    """A figure of the first well-covered stretch, with its positions and values; NaN in gaps."""
    chromosome, starts, ends, values = max(windows, key=lambda own: len(own.starts))
    count = min(_SHOWN_WINDOWS, len(starts))
    first = int(np.argmin(ends[count - 1 :] - starts[: len(starts) - count + 1]))
    shown = slice(first, first + count)
    starts, ends, values = starts[shown], ends[shown], values[shown]
    gaps = np.flatnonzero(starts[1:] > ends[:-1]) + 1
    middles = np.insert((starts + ends) / 2, gaps, starts[gaps])
    figure = new_figure(2.6)
    axes = figure.subplots()
    axes.set(xlabel=f"Position on {short(chromosome.name)}", xlim=(starts[0], ends[-1]))
    thousands(axes.xaxis)
    return figure, axes, middles, np.insert(values, gaps, np.nan, axis=0)


def _alignment_page(
    result: AlignmentFit,
    title: str,
    answer: str,
    sections: Sequence[Section],
    method: str,
    citations: Sequence[str],
    command: str,
) -> str:
    return page(
        title=title,
        answer=answer,
        notes=[*result.warnings, *result.columns.notes],
        sections=sections,
        method=method + uncertainty(result.fitted, result.scale.mutation_rate),
        citations=citations,
        command=command,
    )


def split_report(result: split.Split, times: Sequence[Windows], *, command: str = "") -> str:
    factor, unit = words.time_unit(result.scale)
    with styled():
        figure, axes, middles, values = _stretch(times)
        axes.plot(middles, factor * values[:, 0], label="Posterior mean")
        axes.axhline(result.estimates[f"split_{unit}"].value, color=COLOURS[1], label="The split")
        axes.set(ylabel=f"Common ancestor, {unit} ago", ylim=(0, None))
        thousands(axes.yaxis)
        axes.legend(loc="lower right", ncols=2)
        sections = [_estimates(result), *_sensitivity(result, split.MAIN)]
        if result.migration:
            rows = [[name, f"{aic:,.1f}"] for name, aic in result.aic.items()]
            caption = (
                "Lower is better. Anything else that makes times vary, such as uneven mutation "
                "rates, also favours migration."
            )
            sections.append(
                Section("Isolation or migration", caption, header=["Model", "AIC"], rows=rows)
            )
        sections.append(Section("Along the genome", "One stretch of times.bedgraph.", figure))
        method = (
            "The hidden states are intervals of the time at which the two sequences coalesce. "
            "Their transitions come from the coalescent with recombination at two neighbouring "
            "sites, and their emissions from JC69. Parameters are those of most likelihood, with "
            "the isolation model's corrected for a bias of about 1% that simulations show."
        )
        citations = [MAILUND_2011, *[MAILUND_2012] * bool(result.migration)]
        return _alignment_page(
            result,
            "A species split",
            words.split_summary(result),
            sections,
            method,
            citations,
            command,
        )


def sorting_report(
    result: ils.Sorting, genealogies: Sequence[Windows], *, command: str = ""
) -> str:
    a, b, c, outgroup = (short(name, 16) for name in result.species)
    meanings = [
        f"{a} + {b}, since the older split",
        *(f"{pair}, before it" for pair in (f"{a} + {b}", f"{a} + {c}", f"{b} + {c}")),
    ]
    shares = sum((own.ends - own.starts) @ own.values for own in genealogies) / sum(
        (own.ends - own.starts).sum() for own in genealogies
    )
    with styled():
        figure, axes, middles, values = _stretch(genealogies)
        axes.stackplot(
            middles,
            values.T,
            labels=ils.GENEALOGY_NAMES,
            colors=[COLOURS[i] for i in (0, 4, 1, 2)],
            linewidth=0,
        )
        axes.set(ylabel="Posterior", ylim=(0, 1))
        figure.legend(loc="outside upper right", ncols=4)
        rows = [
            [name, meaning, f"{share:.1%}"]
            for name, meaning, share in zip(
                ils.GENEALOGY_NAMES, meanings, np.asarray(shares), strict=True
            )
        ]
        along = Section(
            "Along the genome",
            "One stretch of genealogies.bed.",
            figure,
            ["Genealogy", "First to coalesce", "Mean posterior"],
            rows,
        )
        method = (
            f"The outgroup is {outgroup}. A hidden state is which two species coalesce first, and "
            "the intervals of both coalescences. Transitions come from the coalescent with "
            "recombination at two neighbouring sites, and emissions from JC69. Each species' own "
            f"branch may have its own length; times are the mean along {a} and {b}."
        )
        sections = [_estimates(result), *_sensitivity(result, ils.MAIN), along]
        return _alignment_page(
            result,
            "Incomplete lineage sorting",
            words.sorting_summary(result),
            sections,
            method,
            [MAILUND_2011, TRAILS],
            command,
        )
