"""The coalescent commands: speed beside psmc (if on PATH), and a whole genome's memory.

    python benchmarks/coalescent.py --data FOLDER

Prints the coalescent table of docs/performance.md, and fails if a target is missed. Linux only.
"""

import argparse
import gzip
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from commands import STRANDWISE, finish, measure, row

RATE = ["--mutation-rate", "1.25e-8"]
NO_BOOTSTRAP = ["--bootstrap", "0"]
WRITE_PAIR = """
import sys
import numpy as np
import coalescent_simulations as simulations
bases = np.hstack([simulations.pair(seed, 272_000, 112_000).bases for seed in range(1, 21)])
for name, row in zip("ab", bases):
    sys.stdout.write(f">{name}\\n" + np.frombuffer(b"ACGT", np.uint8)[row].tobytes().decode() +
    "\\n")
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data / "coalescent"
    print("| Run | Measured |\n|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def coal(command: str, *arguments, rounds: int = 3):
            return measure(
                [*STRANDWISE, "coal", command, *arguments, *RATE, "-o", folder / command],
                rounds=rounds,
            )

        with (folder / "pair.fa").open("w") as pair:
            subprocess.run(
                [sys.executable, "-c", WRITE_PAIR],
                stdout=pair,
                check=True,
                cwd=Path(__file__).parent.parent / "validation",
            )
        cost = coal("split", folder / "pair.fa", *NO_BOOTSTRAP, "--threads", "1")
        row(
            "`split`, 10 Mb, no bootstrap, one thread",
            f"{cost.cpu_seconds:.1f} CPU s",
            cost.cpu_seconds <= 2,
        )
        row("The same with 50 replicates", f"{coal('split', folder / 'pair.fa').seconds:.1f} s")
        apes = [
            *sorted(data.glob("great_apes/*.maf.gz")),
            "--species",
            "hg38,panTro5,gorGor5,ponAbe2",
        ]
        alone, whole = coal("ils", *apes, *NO_BOOTSTRAP, rounds=1), coal("ils", *apes, rounds=1)
        row(
            "`ils`, 8.8 Mb of apes",
            f"{whole.seconds:.0f} s; {alone.seconds:.0f} s with no bootstrap",
            whole.seconds < 120,
        )
        bottleneck = data / "psmc/sim_bottleneck.psmcfa.gz"
        ours = coal("history", bottleneck, *NO_BOOTSTRAP, "--threads", "1").seconds
        row("`history`, 100 Mb, no bootstrap, one thread", f"{ours:.1f} s")
        if shutil.which("psmc"):
            theirs = measure(
                ["psmc", "-N25", "-t15", "-r5", "-p", "4+25*2+4+6", bottleneck], rounds=1
            ).seconds
            row("psmc on the same", f"{theirs:.0f} s: {theirs / ours:.0f}x", theirs >= 20 * ours)
        row("The same with 50 replicates", f"{coal('history', bottleneck, rounds=1).seconds:.0f} s")
        letters = gzip.decompress(
            (data / "psmc/Papuan_highlands_chr1.psmcfa.gz").read_bytes()
        ).split(b"\n", 1)[1]
        with (folder / "genome.psmcfa").open("wb") as genome:
            genome.writelines(b">%d\n%s" % (copy, letters) for copy in range(12))
        cost = coal("history", folder / "genome.psmcfa", *NO_BOOTSTRAP, rounds=1)
        row(
            "`history`, 3 Gb (a chr1 twelve times), no bootstrap",
            f"{cost.seconds:.0f} s, {cost.gigabytes:.2f} GB",
            cost.gigabytes < 1,
        )
    finish()


if __name__ == "__main__":
    main()
