"""`strandwise structure`."""

from pathlib import Path

import click

from strandwise.messages import note

from .common import command_line, conclude, progress, quiet_option, threads_option

_FLAGS = {"MAXPOPS": "-K", "NUMLOCI": "-L", "NUMINDS": "-N", "INFILE": "-i", "OUTFILE": "-o"}
_EXTRAS = {"q": "PRINTQHAT", "ss": "SITEBYSITE"}


def _earlier_results(stem: str) -> list[str]:
    """Our own `_f`, and the files that its parameters say were written with it."""
    from strandwise.output.drafts import is_ours

    if not is_ours(results := Path(f"{stem}_f")):
        return []
    text = results.read_bytes()
    extras = [suffix for suffix, key in _EXTRAS.items() if f"{key}=1".encode() in text]
    return [f"{stem}_{suffix}" for suffix in ("f", *extras)]


@click.command()
@click.option("-m", "mainparams", metavar="FILE", help="Default: mainparams.")
@click.option("-e", "extraparams", metavar="FILE", help="Default: extraparams, if there is one.")
@click.option("-K", "maxpops", metavar="N", help="MAXPOPS, the number of clusters.")
@click.option("-L", "numloci", metavar="N", help="NUMLOCI.")
@click.option("-N", "numinds", metavar="N", help="NUMINDS.")
@click.option("-i", "infile", metavar="FILE", help="INFILE.")
@click.option("-o", "outfile", metavar="NAME", help="OUTFILE. The results go to NAME_f.")
@click.option("-D", "--seed", type=int, metavar="N", help="SEED. It overrides RANDOMIZE.")
@threads_option
@quiet_option
def structure(
    mainparams: str | None,
    extraparams: str | None,
    seed: int | None,
    threads: int | None,
    **flags: str | None,
) -> None:
    """Run as STRUCTURE 2.3.4 does, from its parameter files.

    \b
    Example:
      strandwise structure -m mainparams -e extraparams -K 3 -o results/K3_run1
    """
    from strandwise.ancestry.structure import options_of, output, run_structure
    from strandwise.formats.files.reading import open_source
    from strandwise.formats.structure.genotypes import read_structure
    from strandwise.formats.structure.parameters import Setting, read_parameters
    from strandwise.output.drafts import is_among, refuse_foreign, staged
    from strandwise.output.streams import open_output

    files = [mainparams or "mainparams"]
    files += [extraparams or "extraparams"] if extraparams or Path("extraparams").exists() else []
    given = {key: setting for path in files for key, setting in read_parameters(path).items()}
    for key, flag in _FLAGS.items():
        if (text := flags[key.lower()]) is not None:
            given[key] = Setting(key, text, flag)
    options = options_of(given, seed=seed)
    wanted = {"f": True} | {suffix: options.on(key) for suffix, key in _EXTRAS.items()}
    targets = [f"{options.output}_{suffix}" if on else None for suffix, on in wanted.items()]
    earlier = _earlier_results(options.output)
    for target in (own for own in targets if own and own not in earlier):
        refuse_foreign(Path(target))
    with staged(targets, inputs=[*files, options.input]) as drafts, progress() as show:
        with open_source(options.input) as source:
            data = read_structure(source, options.layout)
        run = run_structure(data, options, watch=show, threads=threads)
        results, ancestry, sites = drafts
        with open_output(results) as stream:
            output.write_results(run, stream, command=command_line())
        if ancestry:
            with open_output(ancestry) as stream:
                output.write_ancestry(run, stream)
        if sites:
            with open_output(sites) as stream:
                output.write_sites(run, stream, threads=threads)
    for stale in (own for own in earlier if own not in targets and Path(own).exists()):
        if not is_among(Path(stale), [*files, options.input]):
            Path(stale).unlink()
            note(f"Deleted, as a result of the earlier run only: {stale}.")
    if options.on("PRINTLIKES"):
        for sweep, likelihood in enumerate(run.sampled.traces[0, :, 0].tolist(), 1):
            print(f"{sweep}\t{likelihood:.1f}")
    summary = f"The results are in {', '.join(filter(None, targets))}"
    conclude(summary, warnings=run.warnings, notes=run.notes)
