"""`strandwise conserve`."""

import contextlib
from typing import TYPE_CHECKING, Any

import click

from .common import BED_ROLES, Numbers, columns_option, command_line, folder_options, progress
from .folder_run import folder_run

if TYPE_CHECKING:
    from strandwise.conservation import Store
    from strandwise.data.trees import Tree
    from strandwise.evolution import TreeFit

_ESTIMABLE = ("target_coverage", "expected_length", "rho")
_DECIMALS = 3


def _fitted(
    store: "Store", tree: "Tree", options: dict[str, Any], threads: int | None
) -> tuple["TreeFit", str]:
    from strandwise import conservation
    from strandwise.formats.annotation import read_genes
    from strandwise.formats.bed import read_bed

    choose, sites = None, "columns, conserved ones too, so it is not strictly neutral"
    if options["neutral"]:
        choose, sites = (
            conservation.in_regions(
                read_bed(options["neutral"], columns=options["neutral_columns"]), store
            ),
            "columns of the neutral regions",
        )
    elif options["annotation"]:
        choose, sites = (
            conservation.at_fourfold_sites(read_genes(options["annotation"]), store),
            "fourfold sites",
        )
    fit = conservation.fit_neutral(store, tree, choose, threads=threads)
    return fit, f"The neutral model was fitted to {fit.columns:,} {sites}."


@click.command()
@click.argument("alignments", metavar="ALIGNMENT...", nargs=-1, required=True)
@click.option(
    "--model", metavar="FILE.mod", help="The neutral model, from phyloFit or `evolve fit`."
)
@click.option("--tree", metavar="NEWICK|FILE", help="Or fit one on this tree.")
@click.option("--annotation", metavar="FILE", help="Fit it on these genes' fourfold sites.")
@click.option("--neutral", metavar="BED", help="Fit it on these regions.")
@columns_option("neutral", BED_ROLES)
@click.option("--reference", metavar="SPECIES", help="Default: the first block's first.")
@click.option(
    "--target-coverage", type=float, metavar="X", help="The share conserved. Default: estimated."
)
@click.option(
    "--expected-length", type=float, metavar="N", help="Of an element. Default: estimated."
)
@click.option(
    "--rho",
    type=float,
    metavar="X",
    help="The conserved rate over the neutral. Default: estimated.",
)
@click.option("--coding", is_flag=True, help="Tell coding elements by their codon periodicity.")
@click.option(
    "--coding-rates",
    type=Numbers(float),
    metavar="A,B,C",
    help="Of a codon's positions. Default: 0.25,0.15,0.9.",
)
@folder_options(None)
def conserve(alignments: tuple[str, ...], output: str, threads: int | None, **options: Any) -> None:
    """Score conservation, and call conserved elements.

    An ALIGNMENT is MAF, FASTA, PHYLIP, Clustal, Stockholm or Nexus.

    \b
    Example:
      strandwise conserve chr22.maf.gz --model neutral.mod --rho 0.3 -o conserved
    """
    from strandwise import conservation
    from strandwise.conservation.report import conservation_report
    from strandwise.conservation.results import Totals
    from strandwise.data.trees import TreeModel
    from strandwise.errors import InputError
    from strandwise.evolution import read_alignment, read_tree
    from strandwise.evolution.results import fit_warnings
    from strandwise.formats.alignments.newick import is_tree_text, write_tree_model
    from strandwise.formats.tracks.writing import Track
    from strandwise.output.streams import open_output

    model, tree, reference = options["model"], options["tree"], options["reference"]
    if (
        bool(model) == bool(tree)
        or sum(bool(options[name]) for name in ("model", "annotation", "neutral")) > 1
    ):
        raise click.UsageError(
            "give --model, or --tree with at most one of --annotation and --neutral"
        )
    coding = options["coding_rates"] or (conservation.CODING_RATES if options["coding"] else None)
    given = {name: options[name] for name in _ESTIMABLE if options[name] is not None}
    settings, free = (
        conservation.Settings(**given, coding_rates=coding),
        [name for name in _ESTIMABLE if name not in given],
    )
    neutral = read_tree(model or tree)
    if model and not isinstance(neutral, TreeModel):
        raise InputError(f"{model} is a tree and not a .mod file; give it as --tree")
    shape = neutral.tree if isinstance(neutral, TreeModel) else neutral
    tracks = ["scores.bw"] + ["coding.bw"] * bool(coding)
    names = [*tracks, "elements.bed"] + ["neutral.mod"] * bool(tree)
    inputs = [
        *alignments,
        model,
        options["annotation"],
        options["neutral"],
        None if not tree or is_tree_text(tree) else tree,
    ]
    with contextlib.ExitStack() as stack:
        run = stack.enter_context(folder_run(output, names, inputs))
        files, show = run.files, stack.enter_context(progress())
        show("Reading")
        placers = list(dict.fromkeys([reference, *shape.species])) if reference else ()
        alignment = read_alignment(alignments, placers, first_copies=True, known=shape.species)
        store = stack.enter_context(conservation.stored(alignment, shape.species, reference))
        notes, warnings = store.notes, []
        if tree:
            show("Fitting the neutral model")
            fit, note = _fitted(store, shape, options, threads)
            neutral, notes, warnings = fit.model, [*notes, note], list(fit_warnings(fit))
            files.write("neutral.mod", write_tree_model, neutral, fit.log_likelihood)
        assert isinstance(neutral, TreeModel)
        show("Estimating")
        settings, limits = conservation.estimate(store, neutral, settings, free, threads=threads)
        warnings += limits
        notes += [
            f"Estimated {name.replace('_', ' ')}: {getattr(settings, name):.4g}." for name in free
        ]
        totals, values = Totals(settings), [stack.enter_context(Track(_DECIMALS)) for _ in tracks]
        with open_output(files["elements.bed"]) as stream:
            for part in conservation.score(store, neutral, settings, threads=threads):
                show(f"Scoring {part.chromosome}")
                totals.write_elements(part, stream)
                totals.add(part)
                for track, own in zip(values, (part.conserved, part.coding), strict=False):
                    assert own is not None
                    track.add(
                        part.chromosome,
                        store.sizes[part.chromosome],
                        own,
                        part.positions,
                        part.positions + 1,
                    )
        show("Writing")
        for name, track in zip(tracks, values, strict=True):
            track.write_bigwig(files[name])
        run.finish(
            conservation_report(totals, free, warnings + notes, command=command_line()),
            totals.summary(),
            settings=vars(settings),
            warnings=warnings,
            notes=notes,
            estimated=free,
            log_likelihood=totals.log_likelihood,
            blocks_left_out=alignment.left_out,
        )
