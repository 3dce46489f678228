"""Each command, and the library call within it, at one size and at ten times that, on all cores.

    python benchmarks/growth.py --data FOLDER [PATTERN]

Prints the growth table of docs/performance.md, and fails if time or memory outgrows the input.
"""

import argparse
import os
import re
import shlex
import sys
import tempfile
from pathlib import Path

from harness import ROOT, apart, finish, measure, row

MAX_GROWTH = 12  # a tenth is for noise, and a tenth for sorting
TIMED = [sys.executable, ROOT / "benchmarks" / "timed_call.py", "seconds"]
MODEL = ROOT / "src" / "strandwise" / "cpg" / "models" / "dinucleotide.json"
SHAPE = "((((((((a,b),c),d),e),(((f,g),h),i)),(j,k)),l),m);"
FIT = "--mutation-rate 1.25e-8 --bootstrap 0 -o out"
FOUNDERS = (
    "--founders queries/reference.vcf.gz --populations queries/reference.panel "
    "--map queries/genetic.map --grid 3x1 --seed 1"
)
PANEL = "--reference queries/reference.vcf.gz --panel queries/reference.panel"
# The command, its arguments, and the smaller size. {n} is 1 or 10. Some read what others wrote.
RUNS = [
    ("hmm score", f"{MODEL} genome.fa", "63 Mb, 8 states"),
    ("hmm decode", f"{MODEL} genome.fa", "63 Mb"),
    ("hmm posterior", f"{MODEL} genome.fa --state island -o out.bw", "63 Mb, to bigWig"),
    ("hmm train", f"{MODEL} genome.fa --max-iterations 3", "63 Mb, 3 iterations"),
    ("hmm sample", f"{MODEL} --length {{n}}0000000", "10 Mb"),
    ("hmm learn", "signal.bedgraph --states 2-4", "100,000 bins, 2 to 4 states"),
    ("cpg call", "genome.fa", "63 Mb"),
    ("cpg train", "genome.fa", "63 Mb"),
    ("ancestry simulate", "--markers {n}000 --seed 1 -o people", "1,000 samples x 1,000 SNPs"),
    ("ancestry infer", "people/genotypes.bed -K 2 -o out", "The same"),
    (
        "ancestry infer",
        "cohort.bed -K 5 --point-estimates -o fitted",
        "1,000 samples x 25,000 SNPs, point estimates",
    ),
    ("ancestry project", "cohort.bed --onto fitted -o out", "The same, onto that"),
    (
        "structure",
        "-m people/mainparams -e short.params -o out",
        "1,000 samples x 1,000 SNPs, 500 sweeps",
    ),
    (
        "ancestry paint",
        f"queries/admixed.vcf.gz {PANEL} --map queries/genetic.map -o painted",
        "100 samples",
    ),
    ("ancestry simulate", f"{FOUNDERS} --per-square {{n}}0 -o out", "30 samples from that panel"),
    ("ancestry evaluate", "painted --truth painted/tracts.tsv", "The painted tracts"),
    ("gwas", "study.gz -o out", "500,000 SNPs"),
    ("gwas", "study.gz --genes genes.bed -o out", "The same, with 20,000 genes"),
    ("gwas", "linked.bed --phenotype trait.tsv -o out", "Genotypes of 379 samples x 54,000 SNPs"),
    ("gwas", "linked.tsv --ld-reference linked.bed -o out", "Statistics, and those as reference"),
    ("evolve distance", "primates.maf", "1 Mb x 13 species"),
    ("evolve fit", f"primates.maf --tree '{SHAPE}' -o primates.mod", "The same"),
    ("evolve simulate", "primates.mod --length {n}000000", "The same"),
    ("conserve", "primates.maf --model primates.mod -o out", "The same, all settings estimated"),
    ("conserve", "primates.maf --model primates.mod --coding -o out", "The same, with exons"),
    ("phylop", "primates.maf --model primates.mod -o out", "The same alignment"),
    ("coal split", f"apes.maf --species hg38,panTro5 {FIT}", "0.9 Mb, no bootstrap"),
    ("coal ils", f"apes.maf --species hg38,panTro5,gorGor5,ponAbe2 {FIT}", "The same"),
    ("coal history", f"person.psmcfa {FIT}", "250 Mb, no bootstrap"),
    ("coal history", f"genomes.txt --haplotypes 0,1,2,3 {FIT}", "4 haplotypes of 30 Mb"),
    ("genes prokaryote", "bacterium.fa --single", "4 Mb"),
    ("genes prokaryote", "mixture.fa --proteins out", "A mixture of 25,000 contigs"),
    ("genes eukaryote", "contigs.fa --model human -o contigs.gff3", "6 Mb"),
    ("genes eukaryote", "contigs.fa", "The same, choosing a model"),
    ("genes eukaryote", "contigs.fa --model human --hints contigs.gff3", "The same, with hints"),
    ("genes evaluate", "contigs.gff3 contigs.gff3", "Its genes"),
    ("genes splice", "contigs.fa contigs.gff3 -o out", "Its genes"),
    ("genes train", "contigs.fa contigs.gff3", "Its genes"),
    ("topology predict", "proteins.3line --report out", "3,223 proteins, with a report"),
    ("topology predict", "few.3line --model esm", "32 proteins, `esm`"),
    ("topology evaluate", "proteins.3line", "3,223 proteins"),
    ("topology train", "fewer.3line", "322 proteins"),
    (
        "chromatin binarize",
        "marks.tsv --sizes sizes.tsv -o bins",
        "4 marks, 2 million reads on 250 Mb",
    ),
    ("chromatin learn", "bins --states 6 -o states", "Its bins"),
    ("chromatin segment", "states/model_6.json bins -o out", "Its bins"),
    ("chromatin enrich", "states/cell_6_segments.bed peaks.bed -o out", "Their segments"),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("pattern", nargs="?", default="", help="of the commands to run")
    options = parser.parse_args()
    print("| Command | Size | At that size | At ten times | Growth | The call |")
    print("|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as name:
        folders = {n: Path(name, str(n)) for n in (1, 10)}
        for n, folder in folders.items():
            apart(write_inputs, options.data.resolve(), folder, n)
        for index, (command, arguments, size) in enumerate(RUNS):
            if re.search(options.pattern, command):
                costs, calls = [], []
                for n, folder in folders.items():
                    os.chdir(folder)
                    words = shlex.split(f"{command} {arguments}".format(n=n))
                    words = [f"out{index}" if word == "out" else word for word in words]
                    # The smaller runs twice, since the first time may compile.
                    for _ in range(1 + (n == 1)):
                        cost = measure([*TIMED, *words], rounds=1)
                    costs.append(cost)
                    calls.append(float(Path("seconds").read_text()))
                small, large = costs
                growth = large.seconds / small.seconds, large.gigabytes / small.gigabytes
                cells = f"{size} | {small} | {large} | {growth[0]:.1f}x, {growth[1]:.1f}x"
                cells += f" | {calls[0]:.1f} s, {calls[1]:.1f} s"
                row(f"`{command}`", cells, max(growth) <= MAX_GROWTH)
    finish()


def write_inputs(data: Path, folder: Path, copies: int) -> None:
    import growth_inputs

    folder.mkdir()
    os.chdir(folder)
    for writer in growth_inputs.WRITERS:
        writer(data, copies)


if __name__ == "__main__":
    main()
