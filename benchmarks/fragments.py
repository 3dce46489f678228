"""Each command on the same data, on one chromosome and on up to 100,000 scaffolds, on one thread.

    python benchmarks/fragments.py --data FOLDER [PATTERN] [--verbose]

Prints the scaffolds table of docs/performance.md, and fails if the cost follows the scaffolds.
"""

import argparse
import os
import re
import shlex
import shutil
import tempfile
from pathlib import Path

from harness import ROOT, STRANDWISE, Cost, apart, attempt, finish, row

SCAFFOLDS = (1, 500, 10_000, 100_000)
# Each scaffold is a record to read and rows to write, so it is allowed this much beside the ratio.
MAX_RATIO, SECONDS_EACH, GIGABYTES_EACH = 2, 2e-5, 1e-6
MODEL = ROOT / "src" / "strandwise" / "cpg" / "models" / "human.json"
SHAPE = "((((((((a,b),c),d),e),(((f,g),h),i)),(j,k)),l),m);"
FIT = "--mutation-rate 1.25e-8 --bootstrap 0 -o out"
FILE = "-o out.txt --report out.html"
LINKAGE = "--model linkage --map genetic.map --max-sweeps 400"
PANEL = "--reference reference.vcf --panel reference.panel --map genetic.map"
# The command, its data, their writer in `fragment_inputs.py`, and its arguments.
RUNS = [
    ("hmm score", "60 Mb", "sequences", f"{MODEL} genome.fa {FILE}"),
    ("hmm decode", "60 Mb", "sequences", f"{MODEL} genome.fa {FILE}"),
    ("hmm decode", "A bedGraph of 1M bins", "tracks", f"levels.json signal.bedgraph {FILE}"),
    ("hmm posterior", "60 Mb, to bigWig", "sequences", f"{MODEL} genome.fa --state island -o o.bw"),
    ("hmm posterior", "A table of 1M sites", "tracks", f"levels.json signal.tsv {FILE}"),
    ("hmm train", "60 Mb", "sequences", f"{MODEL} genome.fa --max-iterations 3 {FILE}"),
    ("hmm learn", "A bedGraph of 1M bins", "tracks", f"signal.bedgraph --states 2 {FILE}"),
    ("cpg call", "60 Mb", "sequences", f"genome.fa {FILE}"),
    ("cpg train", "60 Mb", "sequences", f"genome.fa {FILE}"),
    ("genes prokaryote", "4 Mb", "sequences", f"bacterium.fa --proteins out.faa {FILE}"),
    ("genes eukaryote", "21 Mb", "genes", f"fly.fa --proteins out.faa {FILE}"),
    ("genes train", "21 Mb, cut between genes", "genes", f"whole.fa whole.gff3 {FILE}"),
    ("genes splice", "The same", "genes", "whole.fa whole.gff3 --score whole.fa -o out"),
    ("genes evaluate", "The same", "genes", f"whole.gff3 whole.gff3 {FILE}"),
    ("coal split", "9 Mb", "apes", f"apes.maf --species hg38,panTro5 {FIT}"),
    ("coal ils", "9 Mb", "apes", f"apes.maf --species hg38,panTro5,gorGor5,ponAbe2 {FIT}"),
    ("coal split", "Only 40% cut", "apes", f"part.maf --species hg38,panTro5 {FIT}"),
    ("coal history", "250 Mb of psmcfa", "sequences", f"person.psmcfa {FIT}"),
    ("coal history", "The same as VCF", "diploid", f"person.vcf --mask person.bed {FIT}"),
    ("coal history", "As VCF, only 40% cut", "diploid", f"part.vcf --mask part.bed {FIT}"),
    ("coal history", "As multihetsep", "diploid", f"person.multihetsep {FIT}"),
    ("ancestry infer", "200,000 SNPs", "cohort", "cohort.bed -K 3 --point-estimates -o out"),
    (
        "ancestry infer",
        "54,000 linked SNPs",
        "europeans",
        "europeans.bed -K 2 --point-estimates -o out",
    ),
    ("ancestry paint", "50,000 SNPs on 200 cM", "admixed", f"admixed.vcf {PANEL} -o out"),
    ("gwas", "1M SNPs on 1 Gb, with genes", "study", "study.tsv --genes genes.bed -o out"),
    ("gwas --method plis", "The same", "study", "study.tsv --components 1 -o out"),
    ("gwas --ld-reference", "54,000 SNPs", "europeans", "europeans.bed europeans.tsv -o out"),
    ("gwas --phenotype", "200,000 SNPs", "cohort", "trait.tsv cohort.bed -o out"),
    (
        "evolve fit",
        "2 Mb x 13 species, in 100,000 blocks",
        "primates",
        f"primates.maf --tree '{SHAPE}' --model hky -o o.mod",
    ),
    ("coal history", "4 genomes of 40 Mb", "genomes", f"genomes.vcf --mask genomes.bed {FIT}"),
    ("ancestry infer", "Linkage, 50,000 SNPs", "admixed", f"admixed.vcf -K 2 {LINKAGE} -o out"),
    ("structure", "200,000 SNPs", "structure", "-m admixture -K 2 -D 1 -o out"),
    ("structure", "The same, with linkage", "structure", "-m linkage -K 2 -D 1 -o out"),
    ("ancestry evaluate", "1M tracts", "tracts", f"painted.tsv --truth true.tsv {FILE}"),
]


def write_inputs(writer: str, data: Path, scaffolds: int) -> None:
    import fragment_inputs

    getattr(fragment_inputs, writer)(data, scaffolds)


def cost_of(words: list[str], verbose: bool) -> Cost | None:
    """None if the command refuses the data."""
    shutil.rmtree("out", ignore_errors=True)
    cost, status, said = attempt([*STRANDWISE, *words, "--threads", "1"])
    if "Compiling" in said:
        return cost_of(words, verbose)
    if verbose:
        print(said, flush=True)
    if status and (status != 2 or "Traceback" in said):
        raise RuntimeError(f"{shlex.join(words)} failed:\n{said}")
    return None if status else cost


def is_level(whole: Cost, cut: Cost | None, scaffolds: int) -> bool:
    return cut is None or (
        cut.cpu_seconds <= MAX_RATIO * whole.cpu_seconds + SECONDS_EACH * scaffolds
        and cut.gigabytes <= MAX_RATIO * whole.gigabytes + GIGABYTES_EACH * scaffolds
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--verbose", action="store_true", help="show what each run says")
    parser.add_argument("pattern", nargs="?", default="", help="of the commands or their data")
    options = parser.parse_args()
    data, written = options.data.resolve(), set()
    print("| Command | Data | One chromosome | 500 scaffolds | 10,000 | 100,000 |")
    print("|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as name:
        for command, size, writer, arguments in RUNS:
            if not re.search(options.pattern, f"{command} {size}"):
                continue
            words, costs = shlex.split(f"{command} {arguments}"), []
            for scaffolds in SCAFFOLDS:
                Path(name, str(scaffolds)).mkdir(exist_ok=True)
                os.chdir(Path(name, str(scaffolds)))
                if (writer, scaffolds) not in written:
                    apart(write_inputs, writer, data, scaffolds)
                    written.add((writer, scaffolds))
                costs.append(cost_of(words, options.verbose))
            cells = [f"{c.cpu_seconds:.1f}, {c.gigabytes:.2f}" if c else "Refused" for c in costs]
            level = costs[0] and all(map(is_level, [costs[0]] * len(costs), costs, SCAFFOLDS))
            row(f"`{command}`", " | ".join([size, *cells]), bool(level))
    finish()


if __name__ == "__main__":
    main()
