"""`coal history` against simulations, psmc's results and MSMC2's.

    python validation/history_accuracy.py --data FOLDER [PART ...]

Prints the figures of docs/history-method.md, and fails if a target is missed.
"""

import gzip
import itertools
from pathlib import Path

import numpy as np
from coalescent_mutations import HUMAN, MUTATION_RATE, NONE, Effects
from history_simulations import BOTTLENECK, HISTORIES, PIECE, SPLIT, TWO, simulated, size_at
from targets import check, run_parts

from strandwise.coalescent import estimate_history
from strandwise.coalescent.diploid.cross_coalescence import half_way
from strandwise.coalescent.estimates import with_interval
from strandwise.data.intervals import Intervals
from strandwise.data.runs import DIFFERENT, Diploid, Runs

FIRST_SEED = 9_000_000  # none from here on was used in choosing the model's settings
EFFECTS = {
    "None": NONE,
    "Regional rates": Effects(regional=HUMAN.regional),
    "Clusters": Effects(clustered=HUMAN.clustered),
    "CpG and transition bias": Effects(kappa=HUMAN.kappa, cpg=HUMAN.cpg),
    "Sequencing error": Effects(error=HUMAN.error),
    "Variable recombination": Effects(hotspots=HUMAN.hotspots),
    "All": HUMAN,
}


def fitted(genomes, **options):
    return estimate_history(genomes, mutation_rate=MUTATION_RATE, **options)


def log_error(curve, truth, first=1000) -> float:
    """The RMSE of log10 Ne, up to 100,000 generations."""
    times = np.geomspace(first, 100_000, 1000)
    ours = size_at(np.column_stack([curve.generations, curve.ne]), times)
    return float(np.sqrt(np.mean(np.log10(ours / size_at(truth, times)) ** 2)))


def scores(curve, truth) -> list[float]:
    """Two errors, the fraction of steps covered at their middles, and the intervals' log factor."""
    starts = curve.generations
    true = size_at(truth, np.sqrt(starts[1:] * starts[:-1].clip(100)))
    covered = (curve.low[:-1] <= true) & (true <= curve.high[:-1])
    errors = log_error(curve, truth), log_error(curve, truth, 4000)
    return [*errors, covered.mean(), np.median(np.log(curve.high / curve.ne))]


def cells(rows) -> str:
    early, late, covered, width = np.mean(rows, axis=0)
    return f"{early:.3f} | {late:.3f} | {covered:.0%} | {np.exp(width):.2f}"


def effects(data: Path) -> None:
    print("| Effects | From 1,000 | From 4,000 | Covered | Factor | Covered, by history |")
    runs = list(enumerate(itertools.product(HISTORIES.values(), range(4))))
    for name, chosen in EFFECTS.items():
        rows = [
            scores(fitted(simulated(FIRST_SEED + 100 * run, {"A": truth}, 1, 10**8, chosen)), truth)
            for run, (truth, _) in runs
        ]
        covered = np.reshape(rows, (len(HISTORIES), -1, 4))[..., 2].mean(axis=1)
        print(f"| {name} | {cells(rows)} | {', '.join(f'{x:.0%}' for x in covered)} |", flush=True)
        check(f"coverage with {name}", covered.mean() >= 0.9)


def fragments(data: Path) -> None:
    """100 Mb of the same genomes: whole, and about as fragmented as they may be."""
    print("| Genome | From 1,000 | From 4,000 | Covered | Factor |")
    rows = {"Whole": [], "Scaffolds that hold 22 differences": [], "1 kb of every 5": []}

    def spans(size, step, length):
        return Intervals(starts := np.arange(0, length - size + 1, step), starts + size)

    for run, truth in enumerate(HISTORIES.values()):
        genomes = simulated(FIRST_SEED + 20_000 + 1000 * run, {"A": truth}, 1, 5 * 10**8, HUMAN)
        sites = np.concatenate(
            [one.compare((0, 1)).different + PIECE * n for n, one in enumerate(genomes.contigs)]
        )
        size = 22 * 10**8 // np.count_nonzero(sites < 10**8)
        whole, cut = spans(PIECE, PIECE, 10**8), spans(size, size, 10**8)
        sparse = spans(1000, 5000, 5 * 10**8), spans(PIECE, PIECE, 5 * 10**8)
        layouts = (whole, whole), (cut, cut), sparse
        for row, (called, sequences) in zip(rows.values(), layouts, strict=True):
            runs = Runs.of_spans(called, sites, DIFFERENT, sequences)
            row.append(scores(fitted(Diploid(runs)), truth))
    for name, row in rows.items():
        print(f"| {name} | {cells(row)} |", flush=True)
        check(f"error with {name}", np.mean(row, axis=0)[1] <= 0.1)


def populations(data: Path) -> None:
    print("| Effects | From 1,000 | From 4,000 | Covered | Factor | Worst | Splits |")
    for name in ("None", "All"):
        rows, splits = [], []
        for run in range(4):
            found = fitted(
                simulated(FIRST_SEED + 10_000 + 100 * run, TWO, 4, 6 * 10**7, EFFECTS[name])
            )
            rows += [scores(found.sizes[population], truth) for population, truth in TWO.items()]
            splits.append(found.estimates["split_generations"])
        worst, dated = np.max(rows, axis=0)[0], "; ".join(map(with_interval, splits))
        print(f"| {name} | {cells(rows)} | {worst:.3f} | {dated} |", flush=True)
        check(f"sizes of two populations with {name}", np.mean(rows, axis=0)[0] <= 0.08)
        check(f"split with {name}", all(abs(one.value / SPLIT - 1) <= 0.2 for one in splits))


def msmc2(data: Path) -> None:
    folder, people = data / "multihetsep", {"Yoruba": range(4), "French": range(4, 8)}
    found = fitted(sorted(folder.glob("*.multihetsep.txt.gz")), populations=people)
    for name, curve in found.sizes.items():
        _, starts, _, rates = np.loadtxt(folder / f"{name}.4haps.msmc2.final.txt", skiprows=1).T
        error = log_error(curve, np.column_stack([starts, 0.5 / rates]) / MUTATION_RATE)
        print(f"{name}: RMSE of log10 Ne from MSMC2's {error:.3f}")
        check(f"{name} against MSMC2", error <= 0.15)
    combined = np.loadtxt(folder / "Yoruba_French.8haps.combined.msmc2.final.txt", skiprows=1)
    _, starts, _, one, across, other = combined.T
    theirs = half_way(starts / MUTATION_RATE, 2 * across / (one + other))
    print(f"Split: {with_interval(found.estimates['split_generations'])}; MSMC2's {theirs:,.0f}")
    print(*found.notes, sep="\n")


def extremes(generations, ne) -> str:
    recent = np.flatnonzero(generations < 50_000)
    steps = {"trough": recent[ne[recent].argmin()], "peak": recent[ne[recent].argmax()]}
    return ", ".join(
        f"{name} {ne[step]:,.0f} from {generations[step]:,.0f} generations"
        for name, step in steps.items()
    )


def psmc(data: Path) -> None:
    found = fitted(data / "psmc/sim_bottleneck.psmcfa.gz", bootstrap=0)
    errors = [log_error(found, BOTTLENECK, first) for first in (400, 4000)]
    print(f"sim_bottleneck: RMSE of log10 Ne {errors[0]:.3f} and {errors[1]:.3f}")
    check("sim_bottleneck", errors[0] <= 0.19 and errors[1] <= 0.085)
    found = fitted(data / "psmc/Papuan_highlands_chr1.psmcfa.gz", bootstrap=0)
    text = gzip.decompress((data / "psmc/Papuan_highlands_chr1.first100Mb.psmc.gz").read_bytes())
    fields = [line.split() for line in text.decode().split("\nRD")[-1].splitlines()]
    size = next(float(row[1]) for row in fields if row[0] == "TR") / 400 / MUTATION_RATE
    times, lambdas = np.array([row[2:4] for row in fields if row[0] == "RS"], float).T
    print(
        f"Papuan chr1: {extremes(found.generations, found.ne)}; psmc: "
        f"{extremes(2 * size * times, size * lambdas)}",
        *found.notes,
    )


if __name__ == "__main__":
    run_parts(__doc__, "coalescent", psmc, msmc2, effects, fragments, populations)
