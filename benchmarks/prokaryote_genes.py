"""Prokaryote gene finding beside Prodigal (if on PATH) and pyrodigal (if installed).

    python benchmarks/prokaryote_genes.py --data FOLDER

Prints the speed table of docs/genes-prokaryotes.md, and fails if a target is missed. Linux only.
"""

import importlib.util
import shutil
import sys
import tempfile
from pathlib import Path

from genes import as_fasta
from harness import STRANDWISE, apart, data_folder, finish, measure, row


def prokaryotes(data: Path, folder: Path) -> None:
    for source in sorted([*data.glob("*.fa.gz"), *data.glob("*.gbk.gz")]):
        name, genome = source.name.split(".")[0], apart(as_fasta, source, folder / "genome.fa")
        ours = measure(
            [*STRANDWISE, "genes", "prokaryote", genome, "--threads", "1"], rounds=4
        ).seconds
        options, peers = (
            ["-i", genome, "-f", "gff", "-g", "4" if "mycoplasma" in name else "11"],
            {},
        )
        if shutil.which("prodigal"):
            peers["Prodigal"] = measure(["prodigal", *options]).seconds
        if importlib.util.find_spec("pyrodigal"):
            peers["pyrodigal"] = measure([sys.executable, "-m", "pyrodigal", *options]).seconds
        ratios = "".join(
            f"; {peer} {time:.2f} s ({time / ours:.2f}x)" for peer, time in peers.items()
        )
        row(f"`prokaryote`, {name}", f"{ours:.2f} s{ratios}", ours <= peers.get("Prodigal", ours))


def main() -> None:
    data = data_folder(__doc__)
    print("| Command | Measured |\n|---|---|")
    with tempfile.TemporaryDirectory() as name:
        prokaryotes(data / "genes" / "bacteria", Path(name))
    finish()


if __name__ == "__main__":
    main()
