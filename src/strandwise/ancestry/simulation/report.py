"""The report of a simulation."""

from strandwise.report import references
from strandwise.report.page import Page, Section

from . import charts, plots
from .population import LastGeneration


def _method(simulation: LastGeneration) -> str:
    scenario, landscape = simulation.scenario, simulation.scenario.landscape
    shaped = ", times its attraction" if landscape.attractions else ""
    if landscape.barriers:
        shaped += ", times the probability of crossing each barrier on the way"
    inheritance = (
        "A child copies one parent's whole genotype at each SNP."
        if scenario.classic
        else f"Each parent gives a gamete of {len(simulation.genome.maps)} chromosomes, with "
        "crossovers as a Poisson process on the genetic map."
    )
    return (
        f"A {landscape.width} x {landscape.height} grid began with {scenario.founders} founders a "
        f"square, typed at {len(simulation.genotypes.markers):,} SNPs. In each generation every "
        f"individual moved to a square with weight {landscape.decay:g} to the power of its "
        f"distance in columns and rows{shaped}. Each square with two or more then had as many "
        f"children, each of two distinct random parents there. {inheritance} "
        f"The seed was {simulation.seed}."
    )


def simulation_page(simulation: LastGeneration) -> Page:
    landscape = simulation.scenario.landscape
    symbols = "Stars attract and crosses repel. " if landscape.attractions else ""
    if landscape.barriers:
        symbols += "Lines are barriers, dashed if they can be crossed."
    frames = {
        f"Generation {census.generation}": charts.generation(simulation, census)
        for census in simulation.history
    }
    colours = (
        "A square's colour mixes its individuals' regions by pedigree, and is white if it is "
        "empty. Each dot is a SNP."
    )
    kinds = "Pedigree ancestry is the parents' mean. Realised ancestry is what was inherited."
    sections = [
        Section("Regions and movement", symbols, plots.plot_landscape(landscape)),
        Section("Over the generations", colours, frames=frames),
        Section("The last generation", kinds, plots.plot_ancestry(simulation)),
    ]
    return Page("Simulated populations", sections, _method(simulation), [references.BALDING_1995])
