"""Redraw the overview, and run the tutorial so that its stored plots are current."""

import os
from pathlib import Path

import matplotlib
import nbclient
import nbformat
from jupyter_client import KernelManager
from matplotlib.figure import Figure

import strandwise as sw


def draw_overview():
    genome, cohort = "examples/human_chr20.fa.gz", "examples/cohort"
    plots = {
        "Population structure": sw.ancestry.infer(
            f"{cohort}.vcf.gz", 3, populations=f"{cohort}.tsv"
        ).plot,
        "GWAS discoveries": sw.gwas.discover("examples/trait.tsv.gz").plot,
        "Effective population size": sw.coalescent.estimate_history(
            "examples/person.psmcfa.gz", mutation_rate=1.25e-8
        ).plot,
        "Transmembrane topology": lambda ax: sw.topology.predict(
            "examples/proteins.fa"
        ).plot_protein("receptor", ax=ax),
        "Chromatin states": sw.chromatin.learn("examples/chromatin", states=4).plot,
        "CpG islands": sw.cpg.call_islands(genome).plot,
    }
    matplotlib.rc("axes.spines", top=False, right=False)
    figure = Figure(figsize=(13, 7.6), layout="constrained")
    for part, (title, plot) in zip(figure.subfigures(3, 2).flat, plots.items(), strict=True):
        part.suptitle(title, x=0.01, ha="left", weight="bold")
        plot(ax=part.subplots())
    figure.savefig("docs/overview.png", dpi=100)


def run_tutorial(path="docs/tutorial.ipynb"):
    if not Path("demo/tumour.wig.gz").exists():
        raise SystemExit(
            "the stored outputs are of demo/tumour.wig.gz; the tutorial says where it is"
        )
    notebook = nbformat.read(path, 4)
    kernel = KernelManager(transport="ipc")
    nbclient.NotebookClient(notebook, kernel, record_timing=False).execute(cleanup_kc=True)
    for cell in notebook.cells:  # standard error has this machine's paths
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    nbformat.write(notebook, path)


if __name__ == "__main__":
    os.chdir(Path(__file__).parents[1])
    draw_overview()
    run_tutorial()
