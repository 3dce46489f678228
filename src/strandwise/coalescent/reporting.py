"""What the coalescent reports share."""

from typing import Any

from .estimates import Fitted

MAILUND_2011 = (
    "Mailund T, Dutheil JY, Hobolth A, Lunter G, Schierup MH (2011). Estimating "
    "divergence time and "
    "ancestral effective population size of Bornean and Sumatran orangutan subspecies using a "
    "coalescent hidden Markov model. PLoS Genetics 7:e1001319."
)
MAILUND_2012 = (
    "Mailund T et al. (2012). A new isolation with migration model along complete genomes "
    "infers very "
    "different divergence processes among closely related great ape species. PLoS "
    "Genetics 8:e1003125."
)
TRAILS = (
    "Rivas-González I, Schierup MH, Wakeley J, Hobolth A (2024). TRAILS: tree reconstruction of "
    "ancestry using incomplete lineage sorting. PLoS Genetics 20:e1010836."
)
PSMC = (
    "Li H, Durbin R (2011). Inference of human population history from individual whole-genome "
    "sequences. Nature 475:493-496."
)


def uncertainty(fitted: Fitted, rate: float) -> str:
    text = f" Every time and size is inversely proportional to the mutation rate, {rate:g}."
    if len(fitted.replicates) == 0:
        return text
    return (
        f"{text} The 95% intervals are from {len(fitted.replicates)} bootstrap samples of "
        f"{fitted.blocks} blocks. They cover sampling error, not error in that rate or "
        "in the model."
    )


def thousands(axis: Any) -> None:
    axis.set_major_formatter(lambda value, _: f"{value:,.10g}")
