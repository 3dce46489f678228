"""Which samples are read, and their populations."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from strandwise.arguments import checked_scalar
from strandwise.data.sequences import listed
from strandwise.errors import InputError, wrong_type
from strandwise.formats.tables.schema import names_samples
from strandwise.inputs.genotypes import as_populations
from strandwise.inputs.kinds import Columns
from strandwise.messages import note, warn

MAX_POPULATIONS = 10
MAX_INDIVIDUALS, MAX_IN_POPULATION = 64, 32  # more add little but memory


def checked_haplotypes(haplotypes: Any) -> list[int]:
    if not isinstance(haplotypes, Sequence | np.ndarray) or getattr(haplotypes, "ndim", 1) != 1:
        raise wrong_type("haplotypes", haplotypes, "two or more whole numbers")
    numbers = [checked_scalar("haplotypes", number, int) for number in haplotypes]
    if len(set(numbers)) < max(len(numbers), 2) or min(numbers) < 0:
        raise InputError(
            "give two or more different haplotypes, counted from 0, as in `haplotypes=(2, 3)`"
        )
    return numbers


def checked_samples(sample: Any) -> list[str]:
    names = [] if sample is None else [sample] if isinstance(sample, str) else sample
    if not isinstance(names, Iterable) or getattr(names, "ndim", 1) != 1:
        raise wrong_type("sample", sample, "a name, or a list of names")
    return [checked_scalar("sample", name, str) for name in names]


def _named_samples(wanted: Sequence[str], present: Sequence[str]) -> list[str]:
    """In the files' order. Commas separate names, unless they are part of one."""
    known = set(present)
    names = [part for name in wanted for part in ([name] if name in known else name.split(","))]
    if absent := [name for name in names if name not in known]:
        raise InputError(
            f"there is no sample {listed(map(repr, absent))}; choose among "
            f"({listed(present, 10)}) with `sample`"
        )
    return [name for name in present if name in names] if names else list(present)


def _by_sample(populations: Any) -> Any:
    """A dict of each population's samples is turned about. One of columns is left as it is."""
    if not isinstance(populations, Mapping) or any(map(names_samples, map(str, populations))):
        return populations
    groups = populations.values()
    if not all(isinstance(group, Iterable) and not isinstance(group, str) for group in groups):
        return populations
    rows = [(str(member), label) for label, group in populations.items() for member in group]
    if twice := [name for name, count in Counter(name for name, _ in rows).items() if count > 1]:
        raise InputError(f"`populations` lists {listed(twice)} twice")
    return dict(rows)


def _grouped(
    chosen: Sequence[str], present: Sequence[str], what: str, populations: Any, columns: Columns
) -> dict[str, list[str]]:
    """The `chosen` samples or haplotypes of each population, in the order of their first rows."""
    if populations is None:
        return {"": list(chosen)}
    labels = as_populations(_by_sample(populations), "populations", present, columns)
    known, groups = set(present), dict[str, list[str]]()
    if absent := [name for name in labels if name not in known]:
        if what == "haplotypes":
            raise InputError(
                f"`populations` has {listed(absent)}, and the haplotypes are numbered from 0 to "
                f"{len(present) - 1}"
            )
        warn(f"`populations` has {len(absent):,} samples that the input lacks: {listed(absent)}.")
    for name in chosen:
        groups.setdefault(labels.get(name, ""), []).append(name)
    if unlabelled := groups.pop("", []):
        warn(f"Left out, since they have no population: {what} {listed(unlabelled)}.")
    if not groups:
        raise InputError(f"`populations` has none of the chosen {what}")
    if len(groups) > MAX_POPULATIONS:
        raise InputError(
            f"there are {len(groups):,} populations, and the limit is {MAX_POPULATIONS}; list "
            "fewer in `populations`"
        )
    return {label: groups[label] for label in dict.fromkeys(labels.values()) if label in groups}


def _thinned(groups: Mapping[str, list[str]]) -> dict[str, list[str]]:
    """Of a population with very many individuals, some that are evenly spaced in the input."""
    limit, kept = min(MAX_IN_POPULATION, MAX_INDIVIDUALS // len(groups)), {}
    for label, names in groups.items():
        count = min(limit, len(names))
        kept[label] = [names[place * len(names) // count] for place in range(count)]
        if count < len(names):
            where = f" of {label}" if label else ""
            warn(f"Of {len(names):,} individuals{where}, {count} are fitted, evenly spaced.")
    return kept


def individuals_of(haplotypes: Iterable[int]) -> dict[str, tuple[int, ...]]:
    """multihetsep has each diploid's two side by side. They are named by their numbers."""
    found: dict[int, tuple[int, ...]] = {}
    for number in sorted(haplotypes):
        found[number // 2] = (*found.get(number // 2, ()), number)
    return {"+".join(map(str, copies)): copies for copies in found.values()}


class SampleChoice(NamedTuple):
    """What is to be read."""

    samples: dict[str, tuple[int, ...]]
    populations: dict[str, list[str]]
    columns: list[int]  # of multihetsep


def _chosen_samples(present: list[str], wanted: list[str], *table: Any) -> SampleChoice:
    chosen = _named_samples(wanted, present)
    groups = _thinned(_grouped(chosen, present, "samples", *table))
    names = [name for group in groups.values() for name in group]
    return SampleChoice({name: (2 * n, 2 * n + 1) for n, name in enumerate(names)}, groups, [])


def _chosen_haplotypes(present: list[str], wanted: list[int], *table: Any) -> SampleChoice:
    if not wanted and table[0] is None:
        wanted = [0, 1]
        if len(present) > 2:
            note(f"Haplotypes 0 and 1 of {len(present)} are read; `haplotypes` chooses others.")
    if max(wanted, default=1) >= len(present):
        raise InputError(
            f"haplotype {max(wanted, default=1)} is needed, and the input has {len(present)}, "
            "counted from 0"
        )
    groups = _grouped(list(map(str, wanted)) or present, present, "haplotypes", *table)
    found = {label: individuals_of(map(int, group)) for label, group in groups.items()}
    kept = _thinned({label: list(group) for label, group in found.items()})
    samples = {name: found[label][name] for label, names in kept.items() for name in names}
    # The phase is judged by whole individuals.
    columns = {number for copies in samples.values() for number in (copies[0], copies[0] ^ 1)}
    if len(wanted) == 2 and len(kept) == 1:  # they are a pair, whoever's they are
        samples = {"+".join(samples): tuple(n for copies in samples.values() for n in copies)}
        kept = {label: list(samples) for label in kept}
    return SampleChoice(
        samples, kept, sorted(number for number in columns if number < len(present))
    )


def choice_of(
    heads: Sequence[tuple[str, list[str]]], sample: list[str], haplotypes: list[int], *table: Any
) -> SampleChoice:
    """From each file's kind and names."""
    choices = []
    if present := [name for kind, names in heads if kind == "VCF" for name in names]:
        choices.append(_chosen_samples(list(dict.fromkeys(present)), sample, *table))
    if numbers := [names for kind, names in heads if kind == "multihetsep"]:
        if table[0] is not None and len(set(map(len, numbers))) > 1:
            raise InputError("the files have different numbers of haplotypes")
        choices.append(_chosen_haplotypes(min(numbers, key=len), haplotypes, *table))
    if len(choices) < 2:
        return choices[0] if choices else SampleChoice({"": (0, 1)}, {"": [""]}, [])
    if any(len(choice.samples) > 1 for choice in choices):
        raise InputError("give many genomes as VCF or as multihetsep, but not as both")
    (name,), (copies,) = choices[0].samples, choices[1].samples.values()
    return SampleChoice({name: copies}, choices[0].populations, choices[1].columns)
