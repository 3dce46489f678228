"""The coalescent commands: speed beside psmc (if on PATH).

    python benchmarks/coalescent.py --data FOLDER

Prints the coalescent table of docs/performance.md, and fails if a target is missed. Linux only.
"""

import shutil
import tempfile
from pathlib import Path

from harness import STRANDWISE, apart, data_folder, finish, measure, row

RATE = ["--mutation-rate", "1.25e-8"]
NO_BOOTSTRAP = ["--bootstrap", "0"]


def write_pair(path: Path) -> None:
    import coalescent_simulations as simulations
    import numpy as np

    bases = np.hstack([simulations.pair(seed, 272_000, 112_000).bases for seed in range(1, 21)])
    one, other = (row.tobytes() for row in np.frombuffer(b"ACGT", np.uint8)[bases])
    path.write_bytes(b">a\n%s\n>b\n%s\n" % (one, other))


def main() -> None:
    data = data_folder(__doc__) / "coalescent"
    print("| Run | Measured |\n|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def coal(command: str, *arguments, rounds: int = 3):
            return measure(
                [*STRANDWISE, "coal", command, *arguments, *RATE, "-o", folder / command],
                rounds=rounds,
            )

        apart(write_pair, folder / "pair.fa")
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
    finish()


if __name__ == "__main__":
    main()
