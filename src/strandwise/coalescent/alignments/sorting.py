"""Both splits and both ancestors of three species, from their incomplete lineage sorting."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from strandwise.arrays import Floats, Integers
from strandwise.data.alignments import Alignment
from strandwise.errors import InputError

from ..contiguity import Contiguity, neighbours
from ..estimates import Scale
from ..fitting.bootstrap import FitSettings
from ..models.quartet import Grid, Quartet
from ..models.site_patterns import BIALLELIC, CHANGES, pattern_symbols
from .design import Design, Masked
from .fit import AlignmentFit, fit_alignment, undetermined, warn_of_misfit
from .sites import sites_of

MAIN = (
    "recent_split_generations",
    "older_split_generations",
    "recent_ancestor_ne",
    "older_ancestor_ne",
)
_NEAR_BOUND, _COINCIDENT = 0.9, 0.05
CONTIGUITY = Contiguity(differences=25, enough=25_000, fraction=1 / 3)
# The outgroup's distance, smoothed along the called sites, gives the regional rates unless over
# this fraction of them have under half of so many bases around them called.
_FRAGMENTED, _REGION = 0.2, 50_000
GENEALOGY_NAMES = ("shallow_AB", "deep_AB", "deep_AC", "deep_BC")
_DIFFER = CHANGES[:, :, None] != CHANGES[:, None]  # (patterns, species, species)


@dataclass(eq=False)
class SortingFit(AlignmentFit):
    species: Sequence[str]  # A, B, C and the outgroup


def _quantities(scale: Scale, parameters: Floats) -> Mapping[str, float]:
    split, between, young_size, old_size = np.exp(parameters[:4])
    return {
        **scale.time("recent_split", split),
        **scale.time("older_split", split + between),
        "recent_ancestor_ne": scale.ne(young_size),
        "older_ancestor_ne": scale.ne(old_size),
        "ils_share": 2 / 3 * np.exp(-between / young_size),
    }


def _tree_order(counts: Integers) -> list[int]:
    """A, B, C and the outgroup, from the counts of the patterns."""
    differences = np.tensordot(counts, _DIFFER, 1)
    outgroup = int(differences.sum(axis=1).argmax())
    ingroup = [species for species in range(4) if species != outgroup]

    # Changes that two species share tell the tree whatever their rates; distances break ties.
    def support(third: int) -> tuple[int, int]:
        one, other = (species for species in ingroup if species != third)
        shared = ~_DIFFER[:, one, other] & ~_DIFFER[:, third, outgroup] & _DIFFER[:, one, third]
        return int(counts @ shared), -int(differences[one, other])

    third = max(ingroup, key=support)
    return [*(species for species in ingroup if species != third), third, outgroup]


def refuse_degenerate(model: Quartet, parameters: Floats) -> None:
    """The likelihood has a second maximum, a star tree with runaway recombination."""
    fitted, bounds = model.named(parameters[None]), model.named(model.high[None])
    at_bound = fitted.recombination > _NEAR_BOUND * bounds.recombination
    if (at_bound & (fitted.between < _COINCIDENT * fitted.split)).item():
        raise InputError(
            "the fit is degenerate: the two splits coincide, and recombination ran to its bound. "
            "Misaligned bases can do that, so try a wider `mask`, or more data"
        )


def _refuse_two_pairs(data: Masked, order: list[int]) -> None:
    first, _, third, outgroup = order
    if data.divergence_time(third, outgroup) < data.divergence_time(first, third):
        names = data.columns.species
        raise InputError(
            f"there is no outgroup: {names[third]} is nearer to {names[outgroup]} than to "
            f"{names[first]}. One species must be outside the other three"
        )


def _is_fragmented(data: Masked) -> bool:
    called = data.columns.called
    fraction = np.mean(neighbours([called], called.size, _REGION) < _REGION / 2)
    return data.sites >= _REGION and bool(fraction > _FRAGMENTED)


def _design(data: Masked, order: list[int], grid: Grid) -> Design:
    first, second, third, _ = order
    total = data.substitutions.summed()
    divergences = np.array([data.divergence_time(first, other) for other in order[1:]])
    if without_cpg := total.cpg_is_hypermutable(first, third):
        divergences = np.array(
            [total.outside_cpg().divergence(first, other) for other in order[1:]]
        )
    model = Quartet(divergences, total.kappa(first, third), grid)
    symbols = pattern_symbols(CHANGES[:, order])
    outgroup = _DIFFER[:, order[3], order[:3]].mean(axis=1)
    terms = ("patches", "paces") if _is_fragmented(data) else ("patches",)
    return Design(model, terms, symbols, BIALLELIC, (first, second), without_cpg, outgroup)


def fit_sorting(alignment: Alignment, mask: int, grid: Grid, settings: FitSettings) -> SortingFit:
    data = Masked.of(columns := sites_of(alignment, 4), mask)
    order = _tree_order(data.substitutions.summed().counts.sum(axis=0))
    species = [columns.species[index] for index in order]
    _refuse_two_pairs(data, order)
    if alignment.species and order != sorted(order):
        raise InputError(
            "the species must be in the order of their tree: the two nearest, the third, the "
            f"outgroup. By the data that is `species={species}`"
        )
    data.check_contiguity(CONTIGUITY, *order[:2])
    found, _ = fit_alignment(design := _design(data, order, grid), data, _quantities, settings)
    assert isinstance(design.plain, Quartet)
    refuse_degenerate(design.plain, found.fitted.optimum.parameters[: len(found.parameters)])
    if found.is_at_bound(0):
        raise InputError(
            f"{species[0]} and {species[1]} show no split, as if of one species; the model needs "
            "three. Give another species, or date a pair with `coal split`"
        )
    warn_of_misfit(found, data.divergence_time(order[0], order[2]), MAIN)
    split, between = np.exp(found.parameters[:2])
    if between < _COINCIDENT * split and not found.is_at_bound(2):
        undetermined(found, MAIN[2], "the two splits nearly coincide")
    return SortingFit(**vars(found), species=species)
