"""The report of a population's history."""

import numpy as np
from matplotlib.ticker import LogLocator

from strandwise.report.page import Section, page
from strandwise.report.style import COLOURS, FAINT, new_figure, styled

from . import words
from .history import History
from .reporting import MAILUND_2011, PSMC, thousands, uncertainty


def history_report(history: History, *, command: str = "") -> str:
    (factor, unit), (runs, bin_size, notes) = words.time_unit(history.scale), history.genome
    times = history.starts * history.size / history.scale.mutation_rate * factor
    edges = np.concatenate([times[1:2], factor * history.generations[1:], 1.5 * times[-1:]])
    edges[0] = min(edges[0], edges[1] / 3)
    with styled():
        figure = new_figure(4)
        axes = figure.subplots()
        if not np.isnan(history.low).any():
            axes.stairs(
                history.high,
                edges,
                baseline=history.low,
                fill=True,
                color=COLOURS[4],
                alpha=0.4,
                label="95% interval",
            )
        axes.stairs(
            history.ne, edges, baseline=None, color=COLOURS[0], linewidth=2, label="Estimate"
        )
        axes.set(
            xscale="log",
            yscale="log",
            xlabel=f"{unit.capitalize()} ago",
            ylabel="Effective size",
            xlim=edges[[0, -1]],
        )
        axes.set_ylim(history.ne.min() / 2.5, history.ne.max() * 2.5)
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.minorticks_off()
        for axis in (axes.xaxis, axes.yaxis):
            thousands(axis)
        axes.grid(color=FAINT)
        axes.set_axisbelow(True)
        axes.legend()
        caption = (
            f"From {runs.called * bin_size:,} called bases. The first step reaches to the "
            "present, and the last has no end. Both rest on few events."
        )
        return page(
            title="Population size through time",
            answer=words.history_summary(history),
            notes=[*history.warnings, *notes],
            sections=[Section("Effective size", caption, figure)],
            method="The hidden states are intervals of the time at which the genome's two copies "
            "coalesce, "
            "with the transitions of the SMC'. Sizes maximise the likelihood, less a "
            "penalty on their "
            "changes, so brief or slight ones are flattened. Population structure also changes the "
            "effective size." + uncertainty(history.fitted, history.scale.mutation_rate),
            citations=[PSMC, MAILUND_2011],
            command=command,
        )
