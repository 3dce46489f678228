"""Genomes from VCF, psmcfa, multihetsep or arrays."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from strandwise.arguments import require_range
from strandwise.data.genotypes import refuse_duplicates
from strandwise.data.intervals import Annotation
from strandwise.data.runs import Diploid
from strandwise.data.sequences import listed
from strandwise.errors import InputError, NamedColumns
from strandwise.formats.files.reading import InMemory
from strandwise.formats.variants.vcf import FORMAT
from strandwise.inputs.annotations import as_intervals
from strandwise.inputs.files import is_item_iterator, is_path
from strandwise.inputs.kinds import Columns, TableLike
from strandwise.inputs.tables import is_row
from strandwise.messages import keeps_messages, note

from ..contigs import Contig
from ..genomes import Genomes
from .assembly import assembled
from .callable_sites import vcf_contigs
from .files import PSMC_BIN, GenomeFile, genome_files, opened, read_psmcfa
from .masks import Masks, mask_rows
from .multihetsep import multihetsep_contigs
from .samples import SampleChoice, checked_haplotypes, checked_samples, choice_of


def tables_of(value: TableLike) -> list[TableLike]:
    """One table or several. A list of rows is one."""
    if isinstance(value, list | tuple) and not any(map(is_row, value)):
        return list(value)
    return list(value) if is_item_iterator(value) else [] if value is None else [value]


def table_label(table: TableLike, argument: str) -> str:
    return str(table) if is_path(table) else f"`{argument}`"


def _masks(tables: TableLike, argument: str, columns: Columns) -> list[Annotation]:
    named, keeping = NamedColumns("mask_columns", columns), argument == "masks"
    return [
        mask_rows(as_intervals(one, argument, named), table_label(one, argument), keeping=keeping)
        for one in tables_of(tables)
    ]


def _contigs_of(
    file: GenomeFile, choice: SampleChoice, masks: Masks, threads: int | None
) -> list[Contig]:
    if file.reader is None:
        return list(read_psmcfa(file.source))
    if file.kind == "multihetsep":
        width = len(file.names)
        return list(multihetsep_contigs(file.reader, width, choice.columns, masks, threads))
    refuse_duplicates(
        [name for name in file.names if name in choice.samples], f"{file.source.name}: "
    )
    samples = {name: copies for name, copies in choice.samples.items() if name in file.names}
    if not samples:
        note(f"{file.source.name} has none of the samples.")
        return []
    file.reader.read_extras(FORMAT + 1 + file.names.index(name) for name in samples)
    return list(vcf_contigs(file.reader, samples, masks, threads))


def _check_kinds(kinds: set[str], given: Mapping[str, Any]) -> None:
    if "psmcfa" in kinds and len(kinds) > 1:
        raise InputError("psmcfa is in bins, so it cannot be mixed with other formats")
    needs = {"sample": {"VCF"}, "haplotypes": {"multihetsep"}, "bin_size": {"psmcfa"}}
    for argument in (argument for argument, value in given.items() if value):
        if kinds.isdisjoint(needed := needs.get(argument, {"VCF", "multihetsep"})):
            wanted, found = " or ".join(sorted(needed)), " and ".join(sorted(kinds))
            raise InputError(f"`{argument}` is for {wanted} input, and this is {found}")


@keeps_messages
def read_genomes(
    paths: Any,
    *,
    masks: TableLike = (),
    exclude: TableLike = (),
    mask_columns: Columns = None,
    sample: str | Sequence[str] | None = None,
    haplotypes: Sequence[int] | None = None,
    populations: Any = None,
    populations_columns: Columns = None,
    bin_size: int | None = None,
    threads: int | None = None,
) -> Genomes:
    """Read genomes once, to fit them several times. The other arguments are `estimate_history`'s.

    Args:
        paths: Anything that `estimate_history` takes as its `genome`, but what is read already.

    Returns:
        The genomes, without their sex chromosomes if they have others.

    Example:
        ```python
        genomes = sw.coalescent.read_genomes(
            "examples/genomes.vcf.gz", masks="examples/genomes.bed"
        )
        ```
    """
    parts = genome_files(paths, "paths", bin_size)
    files = [part for part in parts if not isinstance(part, InMemory)]
    if len({Path(path).resolve() for path in files}) < len(files):
        raise InputError("a file is given twice")
    require_range("bin_size", bin_size, 1, 10_000)
    names = checked_samples(sample)
    numbers = [] if haplotypes is None else checked_haplotypes(haplotypes)
    regions = Masks(_masks(masks, "masks", mask_columns), _masks(exclude, "exclude", mask_columns))
    given: dict[str, Any] = {
        "masks": regions.kept,
        "exclude": regions.excluded,
        "bin_size": bin_size,
    }
    given |= {"sample": names, "haplotypes": numbers, "populations": populations is not None}
    with contextlib.ExitStack() as stack:
        # The samples are chosen among those of all the files. A pipe cannot be opened again.
        held = {
            place: stack.enter_context(opened(part))
            for place, part in enumerate(parts)
            if place == 0 or not (isinstance(part, InMemory) or Path(part).is_file())
        }

        def each_file() -> Iterator[GenomeFile]:
            for place, part in enumerate(parts):
                with contextlib.nullcontext(held[place]) if place in held else opened(part) as one:
                    yield one

        heads = [(file.kind, file.names) for file in each_file()]
        _check_kinds(kinds := {kind for kind, _ in heads}, given)
        choice = choice_of(heads, names, numbers, populations, populations_columns)
        read = [_contigs_of(file, choice, regions, threads) for file in each_file()]
    read += regions.invariant_contigs()
    regions.check_names()
    if not any(read):
        raise InputError("the input has no sites that are called")
    regions.ends.check()
    size = (bin_size or PSMC_BIN) if "psmcfa" in kinds else 1
    return assembled(read, regions, choice, size)


@keeps_messages
def read_diploid(
    paths: Any,
    *,
    masks: TableLike = (),
    exclude: TableLike = (),
    mask_columns: Columns = None,
    sample: str | None = None,
    haplotypes: Sequence[int] | None = None,
    bin_size: int | None = None,
    threads: int | None = None,
) -> Diploid:
    """Read where one genome is heterozygous. The other arguments are `estimate_history`'s.

    Args:
        paths: Anything that `read_genomes` takes.

    Returns:
        The genome, without its sex chromosomes if it has others.

    Example:
        ```python
        genome = sw.coalescent.read_diploid("examples/person.psmcfa.gz")
        ```
    """
    genomes = read_genomes(
        paths,
        masks=masks,
        exclude=exclude,
        mask_columns=mask_columns,
        sample=sample,
        haplotypes=haplotypes,
        bin_size=bin_size,
        threads=threads,
    )
    if (genome := genomes.as_diploid()) is None:
        argument = "sample" if haplotypes is None else "haplotypes"
        raise InputError(
            f"choose one of the genomes ({listed(genomes.samples, 10)}) with `{argument}`, or "
            "read them all with read_genomes"
        )
    return genome
