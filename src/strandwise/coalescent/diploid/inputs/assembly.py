"""Genomes from the contigs of all the files: merged, screened, and with their phase judged."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from strandwise.data.chromosomes import Respeller, name_key, non_autosomes, plink_codes
from strandwise.data.sequences import listed
from strandwise.errors import InputError
from strandwise.messages import note, warn

from ..contigs import Contig, Haplotype
from ..genomes import Genomes
from ..kinship import screened
from ..phase import why_unphased
from .masks import Masks
from .samples import SampleChoice, individuals_of

_ALIKE_BY_CHANCE = 10  # heterozygous sites


def _merged(files: Sequence[Sequence[Contig]]) -> list[Contig]:
    """Files of different samples share their chromosomes. One that comes again is another."""
    respelled, contigs = Respeller(), list[Contig]()
    by_name: dict[str, list[dict[int, Haplotype]]] = {}
    times = Counter[tuple[str, int]]()
    for contig in (contig for file in files for contig in file):
        copies = by_name.setdefault(name := respelled(contig.name), [])
        turn = max(times[name, number] for number in contig.haplotypes)
        if turn == len(copies):
            copies.append({})
            contigs.append(contig._replace(haplotypes=copies[turn]))
        copies[turn].update(contig.haplotypes)
        for number in contig.haplotypes:
            times[name, number] = turn + 1
    return contigs


def _refuse_repeats(files: Sequence[Sequence[Contig]]) -> None:
    contigs = [
        contig
        for file in files
        for contig in file
        if sum(len(one.positions) for one in contig.haplotypes.values()) > _ALIKE_BY_CHANCE
    ]
    times, seen = Counter(name_key(contig.name) for contig in contigs), set()
    for contig in (contig for contig in contigs if times[name_key(contig.name)] > 1):
        sites = contig.compare(contig.first_pair).different
        if (key := (name_key(contig.name), hash(sites.tobytes()))) in seen:
            raise InputError(f"chromosome {key[0]} is given twice, with the same sites")
        if len(sites) > _ALIKE_BY_CHANCE:
            seen.add(key)


def _autosomes(contigs: list[Contig]) -> list[Contig]:
    named = {contig.name: contig for contig in contigs}
    others = dict.fromkeys(non_autosomes(named))
    if not others and "23" in map(name_key, coded := plink_codes(named)):
        # Autosomes are numbered by length, and a male's X is hardly heterozygous.
        found = {name_key(name): one.compare(one.first_pair) for name, one in named.items()}
        sizes = {key: one.called.size for key, one in found.items()}
        rates = {key: len(one.different) / max(sizes[key], 1) for key, one in found.items()}
        longer = "22" in sizes and sizes["23"] > 2 * sizes["22"]
        if longer or rates["23"] < np.median(list(rates.values())) / 5:
            others = dict.fromkeys(coded)
        elif len(coded) == 1:
            warn("Chromosome 23 is fitted as an autosome; if it is X, name it so.")
    if not 0 < len(others) < len(named):
        return contigs
    warn(f"Left out, since their population size is not the autosomes': {listed(others)}.")
    return [contig for contig in contigs if contig.name not in others]


def _genomes_of(contigs: list[Contig], choice: SampleChoice, bin_size: int) -> Genomes:
    """With only the haplotypes that were found."""
    found = {number for contig in contigs for number in contig.haplotypes}
    samples = {
        name: present
        for name, copies in choice.samples.items()
        if (present := tuple(number for number in copies if number in found))
    }
    if absent := [name for name in choice.samples if name not in samples]:
        warn(f"Left out, since they have no calls: {listed(absent)}.")
    populations = {
        label: kept
        for label, names in choice.populations.items()
        if (kept := [name for name in names if name in samples])
    }
    # As the X is in males, whatever its name.
    diploids = [copies for copies in samples.values() if len(copies) == 2]
    haploid = dict.fromkeys(
        name
        for name, haplotypes, _ in contigs
        if any(one in haplotypes and other not in haplotypes for one, other in diploids)
    )
    if haploid and (others := [contig for contig in contigs if contig.name not in haploid]):
        warn(f"Left out, since they are haploid in diploid samples: {listed(haploid)}.")
        contigs = others
    return Genomes(contigs, samples, frozenset(), populations, bin_size)


def _phased(genomes: Genomes, choice: SampleChoice) -> frozenset[int]:
    individuals = individuals_of(choice.columns) if choice.columns else {}
    # An inbred line needs no phase.
    individuals |= {
        name: copies
        for name, copies in genomes.samples.items()
        if not choice.columns or copies != choice.samples[name]
    }
    if len(individuals) < 2:
        return frozenset()
    reasons = why_unphased(genomes.packs, individuals)
    # One haplotype of an unphased individual is lost, or if it must be fitted, is a mosaic.
    whole = set(individuals.values()).issuperset(genomes.samples.values())
    for reason in dict.fromkeys(reasons.values()):
        names = listed([name for name in reasons if reasons[name] == reason])
        what = "haplotypes " if choice.columns else ""
        (note if whole else warn)(f"Unphased, since {reason}: {what}{names}.")
    return frozenset(n for name, both in individuals.items() if name not in reasons for n in both)


def assembled(
    files: Sequence[Sequence[Contig]], masks: Masks, choice: SampleChoice, bin_size: int
) -> Genomes:
    _refuse_repeats(files)
    genomes = screened(_genomes_of(_autosomes(masks.in_order(_merged(files))), choice, bin_size))
    return replace(genomes, phased=_phased(genomes, choice))
