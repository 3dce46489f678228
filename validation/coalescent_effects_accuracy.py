"""`coal split` and `coal ils` under the mutation and recombination of real genomes.

    python validation/coalescent_effects_accuracy.py --data FOLDER [PART ...]

Prints those figures of docs/coalescent-method.md, and fails if a target is missed.
"""

import coalescent_simulations as simulations
import numpy as np
from coalescent_mutations import HUMAN, MUTATION_RATE, NONE, Effects
from targets import check, run_parts

from strandwise import coalescent
from strandwise.coalescent import Alignment
from strandwise.coalescent.alignments import sorting, split
from strandwise.coalescent.alignments.design import Masked
from strandwise.coalescent.fitting.optimiser import Objective
from strandwise.coalescent.models.heterogeneity import Heterogeneous, Terms
from strandwise.coalescent.models.quartet import GRID, Quartet
from strandwise.data.alignments import Block

FIRST_SEED = 9_600_000  # none from here on was used in choosing the models' settings
PAIR, SMALL_ANCESTOR = (272_000, 112_000), (240_000, 50_000)
QUARTET = (296_000, 476_000, 1_280_000), (100_000, 55_000)  # as fitted to the apes
QUARTET_TRUTH = (*QUARTET[0][:2], *QUARTET[1])
APES = ["hg38", "panTro5", "gorGor5", "ponAbe2"]
# With the apes' proportions of CpG transitions, adjacent differences and discordant sites.
APE_LIKE = Effects(0.18, clustered=0.035, reach=6, kappa=4, cpg=22, hotspots=0.6, invariant=0.45)
ALONE = {
    "Regional rates": Effects(regional=HUMAN.regional),
    "Clusters": Effects(clustered=HUMAN.clustered),
    "Transition bias": Effects(kappa=HUMAN.kappa),
    "That and CpG": Effects(kappa=HUMAN.kappa, cpg=HUMAN.cpg),
    "Hotspots": Effects(hotspots=HUMAN.hotspots),
    "Errors at 1e-4": Effects(error=1e-4),
}


def pair(run, truth, effects):
    seeds = FIRST_SEED + 100 * run + np.arange(40)
    return Alignment.of("AB", *(simulations.pair(s, *truth, effects=effects).bases for s in seeds))


def quartet(run, effects, pieces=100):
    seeds = FIRST_SEED + 100 * run + np.arange(pieces)
    return [simulations.quartet(s, *QUARTET, length=200_000, effects=effects).bases for s in seeds]


def fit_split(alignment, **options):
    return coalescent.estimate_split(alignment, mutation_rate=MUTATION_RATE, **options)


def fit_sorting(alignment, **options):
    return coalescent.estimate_sorting(alignment, mutation_rate=MUTATION_RATE, **options)


def intervals(result):
    names = split.MAIN if "ancestral_ne" in result.estimates else sorting.MAIN
    return np.array([result.estimates[name] for name in names])


def unmodelled(result):
    """The main estimates of the same data by JC69, with even rates and independent mutations."""
    data, design = Masked.of(result.columns, result.mask), result.design
    design, held = design._replace(without_cpg=False, outgroup=None), []
    if is_quartet := isinstance(design.plain, Quartet):
        divergences = np.array([data.divergence_time(0, other) for other in (1, 2, 3)])
        design, held = design._replace(plain=Quartet(divergences, 1.0, GRID)), [7]
    steps, clusters, _ = design.encoding(data).of_blocks(data.blocks)
    model = Heterogeneous(design.plain, clusters, Terms())
    model.start[held] = 0
    found = Objective(model, steps, None, [*model.held, *held]).sample().maximise().parameters
    times = np.exp(found[: 4 if is_quartet else 2]) / MUTATION_RATE
    half = len(times) // 2
    return np.append(np.cumsum(times[:half]), times[half:] / 2)


def percents(fractions, sign="+"):
    return ", ".join(f"{fraction:{sign}.1%}" for fraction in fractions)


def alone(data):
    print(
        "| Effect | `split`, unmodelled | `split` | `ils`, unmodelled | `ils` |\n"
        + "|---" * 5
        + "|"
    )
    for name, effects in ALONE.items():
        cells = []
        for truth, results in (
            (PAIR, (fit_split(pair(run, PAIR, effects), bootstrap=0) for run in range(2))),
            (QUARTET_TRUTH, [fit_sorting(Alignment.of("ABCO", *quartet(0, effects)), bootstrap=0)]),
        ):
            both = np.mean([(unmodelled(one), intervals(one)[:, 0]) for one in results], axis=0)
            cells += [percents(values / truth - 1) for values in both]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def _together(name, truth, results):
    values, low, high = np.array([intervals(result) for result in results]).transpose(2, 0, 1)
    errors, covered = values / truth - 1, ((low <= truth) & (truth <= high)).mean(axis=0)
    bias, error = errors.mean(axis=0), np.sqrt(np.mean(errors**2, axis=0))
    cells = len(errors), percents(bias), percents(error, ""), percents(covered, "")
    print(f"| {name} | {' | '.join(map(str, cells))} |", flush=True)
    check(f"bias of {name}", (np.abs(bias) <= np.repeat([0.03, 0.08], len(truth) // 2)).all())
    check(f"coverage of {name}", covered.min() >= 0.9)


def pairs(data):
    for number, truth in enumerate([PAIR, SMALL_ANCESTOR]):
        results = (fit_split(pair(100 * (number + 1) + run, truth, HUMAN)) for run in range(30))
        _together(f"`split` {truth}", truth, results)


def quartets(data):
    alignments = (Alignment.of("ABCO", *quartet(300 + run, HUMAN)) for run in range(20))
    _together("`ils`", QUARTET_TRUTH, map(fit_sorting, alignments))


def migration(data):
    uneven = NONE._replace(regional=HUMAN.regional)
    for name, effects in {"regional rates": uneven, "all the effects": HUMAN}.items():
        alignments = (pair(400 + run, PAIR, effects) for run in range(6))
        results = [fit_split(one, migration=True, bootstrap=0) for one in alignments]
        gains = np.sort([one.aic["isolation"] - one.aic["migration"] for one in results])
        print(f"Under isolation with {name}, migration lowers AIC by {gains.round(1)}", flush=True)
        check(f"AIC with {name}", gains.max() < 10)
        check(f"no gene flow with {name}", not any(one.migration_is_supported for one in results))


def fragments(data):
    """The same columns whole, and about as fragmented as each command takes them."""
    rng = np.random.default_rng(0)
    pairs = [block.codes for block in pair(600, SMALL_ANCESTOR, HUMAN)]
    for fit, species, pieces, truth, size in (
        (fit_split, "AB", pairs, SMALL_ANCESTOR, 10_000),
        (fit_sorting, "ABCO", quartet(600, HUMAN, 50), QUARTET_TRUTH, 2500),
    ):
        scaffolds = np.hsplit(whole := np.hstack(pieces), whole.shape[1] // size)
        blocks = [
            Block(species, piece[:, at : at + 100], str(number), at, piece.shape[1])
            for number, piece in enumerate(pieces)
            for at in range(0, piece.shape[1], 280)
        ]
        for name, alignment in {
            "Whole": Alignment.of(species, *pieces),
            f"Scaffolds of {size:,}": Alignment.of(species, *rng.permutation(scaffolds)),
            "100 bases of every 280": Alignment(blocks, species),
        }.items():
            values, low, high = intervals(result := fit(alignment)).T
            errors, widths = percents(values / truth - 1), percents((high - values) / truth, "")
            print(f"| {result.analysis} | {name} | {errors} | {widths} |", flush=True)
            check(f"{name}, {result.analysis}", ((low <= truth) & (truth <= high)).all())


def apes(data):
    files, splits = sorted(data.glob("great_apes/*.maf.gz")), []
    for result in (fit_split(files, species=APES[:2]), fit_sorting(files, species=APES)):
        name = next(name for name in result.estimates if name.endswith("_substitutions"))
        by_mask = np.array([row[name] for row in result.by_mask.values()])
        print(result.analysis, result.effects, "by mask", by_mask.round(5))
        for values in (*intervals(result).T, unmodelled(result)):
            print("  ", (values * np.repeat([MUTATION_RATE, 1], len(values) // 2)).round(5))
        check(f"masks of {result.analysis}", by_mask.max() / by_mask.min() <= 1.05)
        splits.append(result.estimates[name].value)
    check("split and ils agree", max(splits) / min(splits) <= 1.1)
    pieces = quartet(500, APE_LIKE)
    for result in (
        fit_split(Alignment.of("AB", *(piece[:2] for piece in pieces)), bootstrap=0),
        fit_sorting(Alignment.of("ABCO", *pieces), bootstrap=0),
    ):
        before, after = MUTATION_RATE * np.array([unmodelled(result)[0], intervals(result)[0, 0]])
        print(f"Simulated apes, {result.analysis}: {before:.5f} unmodelled, and {after:.5f}")


if __name__ == "__main__":
    run_parts(__doc__, "coalescent", alone, pairs, quartets, migration, fragments, apes)
