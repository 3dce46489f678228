"""The report of segment lengths."""

from strandwise.report.page import Section, page
from strandwise.report.style import COLOURS, new_figure, styled

from . import words
from .reporting import MAILUND_2011, thousands
from .segments import CLASSES, Segments


def segments_report(segments: Segments, generation_time: float | None, *, command: str = "") -> str:
    meanings = ("neither site has coalesced", "only the left", "only the right", "both")
    with styled():
        figure = new_figure(3.4)
        times = segments.generations * (generation_time or 1)
        for axes, shown in zip(figure.subplots(1, 2), ((0, 3), (1, 2)), strict=True):
            for index, style in zip(shown, ("-", "--"), strict=True):
                axes.plot(
                    times,
                    segments.classes[:, index],
                    style,
                    color=COLOURS[index],
                    label=f"{CLASSES[index]}: {meanings[index]}",
                )
            axes.set(
                xlabel=f"{'Years' if generation_time else 'Generations'} ago",
                ylabel="Probability",
                ylim=(0, None),
            )
            axes.locator_params(axis="x", nbins=3)
            thousands(axes.xaxis)
            axes.legend()
        return page(
            title="Segments between two splits",
            answer=words.segments_summary(segments),
            notes=[],
            sections=[
                Section("Two neighbouring sites, from the recent split to the older", figure=figure)
            ],
            method="Each species' two-state chain, linked or not, runs back to their split, and "
            "then the "
            "15-state chain of two sequences runs to the older split. Deep stretches average "
            "(B + R) / R "
            "bases, and shallow ones (E + L) / L. Two thirds of the deep ones disagree with the "
            "species' tree.",
            citations=[MAILUND_2011],
            command=command,
        )
