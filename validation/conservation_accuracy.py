"""`conserve` against phastCons's saved results, and `--coding` against known exons.

    python validation/conservation_accuracy.py --data FOLDER

Prints the tables of docs/conservation.md, and fails if a target is missed.
"""

import argparse
import gzip
import tempfile
from pathlib import Path

import numpy as np
from targets import check, finish

from strandwise import conservation
from strandwise.evolution import Alignment, read_alignment, read_tree, simulate
from strandwise.formats.annotation import read_genes

# phastCons 1.6's log-likelihood, its rho and log-likelihood with --estimate-rho, and the genes'
# offset.
GOLDEN = {
    "ENr334": (-241096.7194, 0.2821, -241095.3505, 0),
    "chr22": (-574937.1450, 0.4528, -574707.9988, 14_500_000),
    "sol1": (-223513.3557, 0.3666, -223495.9291, 0),
}
USUAL, CODING = (
    conservation.Settings(),
    conservation.Settings(coding_rates=conservation.CODING_RATES),
)


def as_phast_keeps(source: Path, target: Path) -> Path:
    """It drops each block that starts before the end of the last one kept."""
    kept, reached = [], 0
    for block in gzip.decompress(source.read_bytes()).decode().split("\na ")[1:]:
        start, size = map(
            int, next(row for row in block.splitlines() if row[:2] == "s ").split()[2:4]
        )
        if start >= reached:
            kept.append(block)
            reached = start + size
    target.write_text("\na ".join(["##maf version=1", *kept]))
    return target


def read_wig(path: Path) -> dict[int, float]:
    scores, place = {}, 0
    for line in gzip.decompress(path.read_bytes()).decode().splitlines():
        if line.startswith("fixedStep"):
            place = int(line.split("start=")[1].split()[0]) - 1
        else:
            scores[place], place = float(line), place + 1
    return scores


def golden_runs(folder: Path, scratch: Path) -> None:
    print(
        "| Alignment | Log-likelihood less phastCons's | Greatest difference in a score | "
        "Elements | Estimated rho (phastCons's), and the gain |"
    )
    print("|---|---|---|---|---|")
    for name, (total, rho, at_rho, _) in GOLDEN.items():
        model, kept = (
            read_tree(folder / f"{name}.mod"),
            as_phast_keeps(folder / f"{name}.maf.gz", scratch / "kept.maf"),
        )
        with conservation.stored(read_alignment(kept), model.tree.species) as store:
            (part,) = conservation.score(store, model, USUAL)
            estimated = conservation.estimate(store, model, USUAL, ["rho"])[0]
            (best,) = conservation.score(store, model, estimated)
        check(f"{name}'s rho is as likely as phastCons's", best.log_likelihood >= at_rho - 0.001)
        scores = read_wig(folder / f"{name}.wig.gz")
        check(f"{name}'s scored bases", part.positions.tolist() == list(scores))
        worst = np.abs(part.conserved - list(scores.values())).max()
        theirs = np.loadtxt(folder / f"{name}.elements.bed", usecols=(1, 2), dtype=int)
        same = np.array_equal(np.column_stack(part.elements[:2]), theirs)
        check(
            f"{name} as phastCons",
            same and worst <= 0.001 and abs(part.log_likelihood - total) <= 0.01,
        )
        elements = f"{'The same' if same else 'Not the same'} {len(theirs)}"
        print(
            f"| {name} | {part.log_likelihood - total:+.4f} | {worst:.4f} | {elements} | "
            f"{estimated.rho:.4f} ({rho}), {best.log_likelihood - at_rho:+.3f} |"
        )


def agreement(
    what: str, part: conservation.Scored, exons: list[tuple[int, int]]
) -> tuple[float, float]:
    truth, called = np.zeros((2, part.positions[-1] + 1), np.int8)
    for start, end in exons:
        truth[max(start, 0) : max(end, 0)] = 1
    for start, end, label, _ in zip(*part.elements, strict=True):
        called[start:end] = label
    truth, called = truth[part.positions], called[part.positions]
    both = (truth > 0) & (called > 1)
    recall, precision = both.sum() / (truth > 0).sum(), both.sum() / max((called > 1).sum(), 1)
    others = (truth[called == 1] > 0).mean()
    print(f"| {what} | {(truth > 0).sum():,} | {recall:.0%} | {precision:.0%} | {others:.0%} |")
    return recall, precision


def planted(model, rng: np.random.Generator) -> tuple[Alignment, list[tuple[int, int]]]:
    """Exons of 150 bases, each with its own rates, and as many noncoding elements of the same mean
    rate.
    """

    def evolved(rate: float, length: int) -> np.ndarray:
        scaled = model._replace(tree=model.tree._replace(lengths=model.tree.lengths * rate))
        return simulate(scaled, length, seed=rng.integers(2**32))

    codes, exons = evolved(1.0, 400_000), []
    for start in range(500, 400_000, 2000):
        rates, strand = rng.uniform([0.05, 0.02, 0.6], [0.4, 0.25, 1.1]), rng.choice(["+", "-"])
        for position, rate in enumerate(rates if strand == "+" else rates[::-1]):
            codes[:, start + position : start + 150 : 3] = evolved(rate, 50)
        codes[:, start + 1000 : start + 1150] = evolved(rates.mean(), 150)
        exons.append((start, start + 150))
    return Alignment.of(model.tree.species, codes), exons


def coding(folder: Path) -> None:
    print(
        "| Alignment | Aligned coding bases | Called coding | Of calls, coding | Of other "
        "elements, coding |"
    )
    print("|---|---|---|---|---|")
    model = read_tree(folder / "chr22.mod")
    alignment, exons = planted(model, np.random.default_rng(0))
    with conservation.stored(alignment, model.tree.species) as store:
        (part,) = conservation.score(
            store,
            model,
            conservation.estimate(
                store, model, CODING, ["target_coverage", "expected_length", "rho"]
            )[0],
        )
    check("planted exons", min(agreement("Simulated on chr22's tree", part, exons)) >= 0.8)
    for name, (*_, offset) in GOLDEN.items():
        model, genes = read_tree(folder / f"{name}.mod"), read_genes(folder / f"{name}.gp.gz")
        with conservation.stored(
            read_alignment(folder / f"{name}.maf.gz"), model.tree.species
        ) as store:
            (part,) = conservation.score(store, model, CODING)
        agreement(
            name,
            part,
            [(a - offset, b - offset) for gene in genes for a, b in gene.exons],
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    folder = parser.parse_args().data / "conservation"
    with tempfile.TemporaryDirectory() as scratch:
        golden_runs(folder, Path(scratch))
    coding(folder)
    finish()


if __name__ == "__main__":
    main()
