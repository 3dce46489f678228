"""The public calls."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from strandwise.arguments import checked_scalar, require_range, seed_of_fit
from strandwise.cluster import cluster_workers
from strandwise.data.alignments import Alignment
from strandwise.data.runs import Diploid
from strandwise.errors import InputError, wrong_type
from strandwise.inputs.alignments import as_alignment
from strandwise.inputs.kinds import AlignmentLike, Columns, TableLike
from strandwise.messages import collecting, note, repeat
from strandwise.output.reservations import check_reserved_folder, reserve
from strandwise.parallel import Workers
from strandwise.progress import Progress, status
from strandwise.results.calls import analysis_call

from .alignments.sites import MASK, WINDOW
from .alignments.sorting import fit_sorting
from .alignments.split import fit_split
from .checkpoints import Checkpoints
from .diploid.genomes import Genomes
from .diploid.history import MAX_TIME, HistoryCurves, HistoryFitter, steps_of_pattern
from .diploid.inputs.files import genome_files
from .diploid.inputs.reading import read_genomes, table_label, tables_of
from .diploid.inputs.samples import checked_haplotypes, checked_samples
from .diploid.pairs import plan_pairs, regions_by_fit
from .estimates import Scale, check_generation_time
from .fitting.bootstrap import REPLICATES, Bootstrap, FitSettings
from .models.quartet import GRID, Grid
from .result import FitResult, History, Segments, Sorting, Split
from .result.history import history_files
from .segments import segment_lengths


def _scale(scale: Scale | None, mutation_rate: float | None, years: float | None) -> Scale:
    if scale is None:
        if mutation_rate is None:
            raise InputError("give the `mutation_rate` per base and generation, such as 1.25e-8")
        return Scale(mutation_rate, years)
    if not isinstance(scale, Scale):
        raise wrong_type("scale", scale, "a Scale, or left out for `mutation_rate`")
    if mutation_rate is not None or years is not None:
        raise InputError("give `mutation_rate` and `generation_time`, or a `scale`, but not both")
    return scale


@contextlib.contextmanager
def _fitting(
    result: type[FitResult | History],
    scale: Scale,
    bootstrap: int | Bootstrap,
    workers: str | Workers | None,
    seed: int | None,
    threads: int | None,
) -> Iterator[FitSettings]:
    """Checks the folder and reaches the cluster, so that neither fails after the long work."""
    if not isinstance(bootstrap, Bootstrap):
        bootstrap = Bootstrap(checked_scalar("bootstrap", bootstrap, int), seed_of_fit(seed))
    elif seed is not None or workers is not None:
        raise InputError("a Bootstrap has its `seed` and `workers`; give `bootstrap` as a number")
    check_reserved_folder(result.analysis, result._files)
    with cluster_workers(bootstrap.workers if workers is None else workers) as cluster:
        status("Reading")
        yield FitSettings(scale, replace(bootstrap, workers=cluster), threads)


def _alignment(
    value: AlignmentLike, species: Sequence[str], mask: int, window: int
) -> tuple[Alignment, dict[str, Any]]:
    """With its settings, as `run.json` names them."""
    require_range("mask", mask, 0, 10_000)
    require_range("window", window, 1, 10**9)
    alignment = as_alignment(value, "alignment", species)
    return alignment, {"species": list(alignment.species), "gap_mask": mask, "window": window}


@analysis_call
def estimate_split(
    alignment: AlignmentLike,
    scale: Scale | None = None,
    *,
    species: Sequence[str] = (),
    mutation_rate: float | None = None,
    generation_time: float | None = None,
    mask: int = MASK,
    window: int = WINDOW,
    migration: bool = False,
    bootstrap: int | Bootstrap = REPLICATES,
    workers: str | Workers | None = None,
    seed: int | None = None,
    threads: int | None = None,
    progress: Progress = None,
) -> Split:
    """Date the split of two species, and size their ancestor (Mailund et al. 2011).

    Args:
        alignment: Paths, a file's text, a dict of rows, Biopython alignments or an `Alignment`.
        scale: A `Scale`, in place of `mutation_rate` and `generation_time`.
        species: The two, if the alignment has more. The first gives the positions.
        mutation_rate: Per base and generation. It is needed.
        generation_time: In years, to give times in years too.
        mask: The bases left out either side of a gap or N.
        window: The bases in each row of the track.
        migration: Also fit gene flow after the split (Mailund et al. 2012), and compare by AIC.
        bootstrap: The replicates for confidence intervals, 0 for none, or a `Bootstrap`.
        workers: The address of a dask scheduler, to find the intervals on.

    Returns:
        The split time and the ancestral effective population size. `save` writes a folder.

    Example:
        ```python
        split = sw.coalescent.estimate_split(
            "examples/apes.maf.gz", species=["human", "chimp"], mutation_rate=1.25e-8
        )
        ```
    """
    scale = _scale(scale, mutation_rate, generation_time)
    alignment, options = _alignment(alignment, species, mask, window)
    with _fitting(Split, scale, bootstrap, workers, seed, threads) as settings:
        fit = fit_split(alignment, mask, migration, settings)
    return Split._of(fit, settings, **options, migration=migration)


@analysis_call
def estimate_sorting(
    alignment: AlignmentLike,
    scale: Scale | None = None,
    *,
    species: Sequence[str] = (),
    mutation_rate: float | None = None,
    generation_time: float | None = None,
    mask: int = MASK,
    window: int = WINDOW,
    grid: Grid = GRID,
    bootstrap: int | Bootstrap = REPLICATES,
    workers: str | Workers | None = None,
    seed: int | None = None,
    threads: int | None = None,
    progress: Progress = None,
) -> Sorting:
    """Date two splits by incomplete lineage sorting (Rivas-González et al. 2024).

    Args:
        alignment: Of three species and an outgroup, in any form that `estimate_split` takes.
        scale: A `Scale`, in place of `mutation_rate` and `generation_time`.
        species: The two nearest, the third and the outgroup. By default the data order them, and
            the alignment's first gives the positions.
        mutation_rate: Per base and generation. It is needed.
        generation_time: In years, to give times in years too.
        mask: The bases left out either side of a gap or N.
        window: The bases in each row of the track.
        grid: The hidden states' intervals of time.
        bootstrap: The replicates for confidence intervals, 0 for none, or a `Bootstrap`.
        workers: The address of a dask scheduler, to find the intervals on.

    Returns:
        Both split times and both ancestral effective population sizes. `save` writes a folder.

    Example:
        ```python
        sorting = sw.coalescent.estimate_sorting(
            "examples/apes.maf.gz", mutation_rate=1.25e-8, bootstrap=0
        )
        ```
    """
    scale = _scale(scale, mutation_rate, generation_time)
    if not isinstance(grid, Grid):
        raise wrong_type("grid", grid, "a Grid")
    if grid.young < 1 or not (grid.old_hazards > 0).all():
        raise InputError("`grid` needs an interval between the splits, and cuts that rise from 0")
    alignment, options = _alignment(alignment, species, mask, window)
    with _fitting(Sorting, scale, bootstrap, workers, seed, threads) as settings:
        fit = fit_sorting(alignment, mask, grid, settings)
    return Sorting._of(fit, settings, **options)


def _genomes(genome: Any, reading: Mapping[str, Any], threads: int | None) -> Genomes:
    if not isinstance(genome, Diploid | Genomes):
        parts = genome_files(genome, "genome", reading["bin_size"])
        return read_genomes(parts, **reading, threads=threads)
    if any(one if isinstance(one, list | dict) else one is not None for one in reading.values()):
        raise InputError("`genome` is read already; give these options to read_genomes")
    repeat(genome)
    return Genomes.of_diploid(genome) if isinstance(genome, Diploid) else genome


def _as_recorded(reading: Mapping[str, Any]) -> dict[str, Any]:
    """As `run.json` names them."""
    recorded, table = dict(reading), reading["populations"]
    recorded["mask"] = [table_label(one, "masks") for one in recorded.pop("masks")]
    recorded["exclude"] = [table_label(one, "exclude") for one in reading["exclude"]]
    recorded["populations"] = None if table is None else table_label(table, "populations")
    if len(names := reading["sample"]) < 2:
        recorded["sample"] = next(iter(names), None)
    return recorded


@analysis_call
def estimate_history(
    genome: Any,
    scale: Scale | None = None,
    *,
    mutation_rate: float | None = None,
    generation_time: float | None = None,
    masks: TableLike = (),
    exclude: TableLike = (),
    mask_columns: Columns = None,
    sample: str | Sequence[str] | None = None,
    haplotypes: Sequence[int] | None = None,
    populations: Any = None,
    populations_columns: Columns = None,
    bin_size: int | None = None,
    pattern: str | None = None,
    max_time: float = MAX_TIME,
    bootstrap: int | Bootstrap = REPLICATES,
    results_folder: str | os.PathLike[str] | None = None,
    workers: str | Workers | None = None,
    seed: int | None = None,
    threads: int | None = None,
    progress: Progress = None,
) -> History:
    """Effective population size through time, and when populations split, as PSMC and MSMC2
    estimate them (Li and Durbin 2011; Schiffels and Durbin 2014).

    Args:
        genome: One or more diploid genomes: paths or text of VCF, BCF, psmcfa or multihetsep, a
            frame of multihetsep's columns, `Genomes`, a `Diploid`, or a dict by chromosome of
            psmcfa letters or of arrays with 0 (homozygous), 1 (heterozygous) and -1 or NaN
            (missing) at every site.
        scale: A `Scale`, in place of `mutation_rate` and `generation_time`.
        mutation_rate: Per base and generation. It is needed.
        generation_time: In years, to give times in years too.
        masks: The callable regions, as BED or a frame. With several, those that they share.
        exclude: Regions to leave out.
        mask_columns: The `chrom`, `start`, `end` and `name` of both.
        sample: Which of a VCF's: a name or a list. By default all.
        haplotypes: Which of multihetsep's, counted from 0. By default the first two, or those that
            have `populations`.
        populations: Of the samples, or of multihetsep's haplotypes by their numbers: a path, a
            frame, a dict by sample, or a dict of each population's samples.
        populations_columns: Its `sample` and `population`.
        bin_size: The bases in a letter of psmcfa (100), or in a value of arrays, which need it.
        pattern: psmc's -p: the intervals of time in each step. By default it suits the data.
        max_time: psmc's -t: the last interval's start, in 2 Ne generations.
        bootstrap: The replicates for confidence intervals, 0 for none, or a `Bootstrap`.
        results_folder: Where you will `save` the result. The estimate is saved there before the
            intervals start, with checkpoints from which the same call resumes.
        workers: The address of a dask scheduler, to find the intervals on.

    Returns:
        Each population's size in each step of time, and for phased populations their relative
        cross-coalescence rates and splits. `save` writes a folder.

    Example:
        ```python
        history = sw.coalescent.estimate_history(
            "examples/person.psmcfa.gz", mutation_rate=1.25e-8, bootstrap=0
        )
        ```
    """
    scale = _scale(scale, mutation_rate, generation_time)
    if pattern is not None:
        steps_of_pattern(pattern := "".join(pattern.split()))
    require_range("max_time", max_time, 0.1, 1000)
    if not isinstance(folder := results_folder, str | os.PathLike | None):
        raise wrong_type("results_folder", folder, "a folder's path")
    reading: dict[str, Any] = {"masks": tables_of(masks), "exclude": tables_of(exclude)}
    reading |= {"sample": checked_samples(sample), "bin_size": bin_size, "populations": populations}
    reading["haplotypes"] = None if haplotypes is None else checked_haplotypes(haplotypes)
    reading["mask_columns"] = dict(mask_columns or {})
    reading["populations_columns"] = dict(populations_columns or {})
    with (
        contextlib.nullcontext() if folder is None else reserve(folder=folder),
        _fitting(History, scale, bootstrap, workers, seed, threads) as (_, resampling, _),
    ):
        with collecting() as said:
            plan = plan_pairs(genomes := _genomes(genome, reading, threads))
            names = history_files(len(plan.within), len(plan.across))
            check_reserved_folder(History.analysis, names)
            method = pattern, max_time, scale
            store = None
            if folder is not None:
                key = plan, method, resampling.replicates, resampling.seed
                store = Checkpoints(Path(folder), genomes, key)
            resumed = len(store or ())
            fitter = HistoryFitter(
                regions_by_fit(genomes, plan), genomes.bin_size, *method, threads, store
            )
            curves = fitter.estimate()
            if resumed:
                note("The run went on from its checkpoints.")
        settings = {**vars(scale), "bootstrap": resampling.replicates, **_as_recorded(reading)}
        settings |= {"pattern": curves.pattern, "max_time": max_time}

        def result(curves: HistoryCurves) -> History:
            fits = curves.sizes, curves.crosses
            return History(*fits, scale, genomes, curves.pattern, resampling.seed, settings)

        if not resampling.replicates:
            return result(curves)
        if folder is not None:
            result(curves)._save_unfinished(folder, said)
        return result(fitter.with_intervals(resampling))


@analysis_call
def expected_segments(
    *,
    present_ne: float,
    ancestral_ne: float,
    recent_split: float,
    older_split: float,
    recombination_rate: float,
    generation_time: float | None = None,
    threads: int | None = None,
    progress: Progress = None,
) -> Segments:
    """The lengths of segments that coalesce before and since a split (Mailund et al. 2011).

    Args:
        present_ne: The effective population size of each of two species.
        ancestral_ne: That of their ancestor.
        recent_split: When they split, in generations.
        older_split: When their ancestor split from a third species.
        recombination_rate: Per base and generation.
        generation_time: In years. With it, both splits are in years.

    Returns:
        The mean lengths, and the fraction with incomplete lineage sorting. `save` writes a table.

    Example:
        ```python
        segments = sw.coalescent.expected_segments(
            present_ne=2e4, ancestral_ne=5e4, recent_split=2e5, older_split=3e5,
            recombination_rate=1e-8,
        )
        ```
    """
    check_generation_time(generation_time)
    recent, older = (split / (generation_time or 1) for split in (recent_split, older_split))
    lengths = segment_lengths(present_ne, ancestral_ne, recent, older, recombination_rate)
    return Segments(**vars(lengths), generation_time=generation_time)
