"""`conserve` beside phyloFit and phastCons, which must be on PATH, on 13 simulated primates.

    python benchmarks/conservation.py [--megabases N]

Prints the conservation table of docs/performance.md, and fails if a target is missed. Linux only.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from commands import STRANDWISE, finish, measure, row

TREE = (
    "((((((((a:.007,b:.007):.002,c:.009):.009,d:.018):.003,e:.022):.011,"
    "(((f:.003,g:.003):.005,h:.008):.004,i:.012):.025):.022,(j:.035,k:.033):.035):.05,l:.14):.01,m:.13);"
)
SETTINGS = ["--target-coverage", "0.3", "--expected-length", "45", "--rho", "0.3"]
LEAST_RATIO = 3
# In another process, since a child's peak memory starts from its parent's.
SIMULATE = """
import sys
import numpy as np
from strandwise.conservation import Settings
from strandwise.evolution import read_tree, simulate, tree_model
from strandwise.hmm import Categorical
model = tree_model(read_tree(sys.argv[1]), kappa=4, frequencies=[0.29, 0.21, 0.21, 0.29])
length = int(float(sys.argv[2]) * 1e6)
chain = Settings().chain().replace(emissions=Categorical(np.eye(2)))
conserved = chain.sample(length, seed=0).states == 1
codes = simulate(model, length, seed=1)
slower = model._replace(tree=model.tree._replace(lengths=0.3 * model.tree.lengths))
codes[:, conserved] = simulate(slower, int(conserved.sum()), seed=2)
letters = np.frombuffer(b"ACGT", np.uint8)[codes]
print("##maf version=1")
for start in range(0, length, 1000):
    print("\\na score=0")
    for name, own in zip(model.tree.species, letters[:, start : start + 1000]):
        print(f"s {name}.chr1 {start} {len(own)} + {length} {own.tobytes().decode()}")
"""


def fitted_likelihood(path: Path) -> float:
    return float(re.search(r"TRAINING_LNL: (\S+)", path.read_text())[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabases", default="10")
    size = parser.parse_args().megabases
    print("| Run | Measured |\n|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder, shape = Path(name), re.sub(r":[\d.]+", "", TREE)
        with (maf := folder / "all.maf").open("w") as stream:
            subprocess.run([sys.executable, "-c", SIMULATE, TREE, size], stdout=stream, check=True)
        conserve = [*STRANDWISE, "conserve", maf, "--tree", shape, "--threads", "1", "-o"]
        ours = measure([*conserve, folder / "ours", *SETTINGS], rounds=1)
        estimating = measure([*conserve, folder / "estimated"], rounds=1)
        fitting = ["phyloFit", "--tree", shape, "--subst-mod", "REV", "-i", "MAF"]
        fit = measure([*fitting, "-o", folder / "theirs", maf], rounds=1)
        calling = ["phastCons", "-i", "MAF", *SETTINGS, "--most-conserved", folder / "theirs.bed"]
        scoring = measure([*calling, maf, folder / "theirs.mod"], rounds=1)
        gain = fitted_likelihood(folder / "ours" / "neutral.mod") - fitted_likelihood(
            folder / "theirs.mod"
        )
    ratio = (fit.cpu_seconds + scoring.cpu_seconds) / ours.cpu_seconds
    row(
        "phyloFit, then phastCons",
        f"{fit.cpu_seconds:.0f} + {scoring.cpu_seconds:.0f} CPU s, "
        f"{max(fit.gigabytes, scoring.gigabytes):.2f} GB",
    )
    row(
        f"`conserve --tree` on the same {size} Mb",
        f"{ours.cpu_seconds:.1f} CPU s ({ratio:.1f}x), {ours.gigabytes:.2f} GB",
        ratio >= LEAST_RATIO,
    )
    row("Its neutral model's log-likelihood, less phyloFit's", f"{gain:+.2f}", gain >= -0.01)
    row("The same, also estimating coverage, length and rho", f"{estimating.cpu_seconds:.1f} CPU s")
    finish()


if __name__ == "__main__":
    main()
