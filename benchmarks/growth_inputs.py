"""The inputs of `growth.py`, written to the current folder at one size or ten times that."""

import gzip
import re
from pathlib import Path

import numpy as np
import polars as pl
from ancestry import write_large
from conservation import write_alignment
from gwas import write_study
from painting import write_larger
from prokaryote_mixtures import TEST, in_contigs, read_species, shuffled_contigs


def unpacked(path: Path) -> bytes:
    return gzip.decompress(path.read_bytes())


def write_records(name: str, bodies: list[bytes]) -> None:
    with Path(name).open("wb") as stream:
        stream.writelines(b">s%d\n%s\n" % record for record in enumerate(bodies))


def write_table(name: str, columns: dict, *, header: bool = False) -> None:
    pl.DataFrame(columns).write_csv(name, separator="\t", include_header=header, float_precision=6)


def sequences(data: Path, copies: int) -> None:
    sources = {
        "genome.fa": "cpg/hg19.chr20.fa.gz",
        "bacterium.fa": "genes/bacteria/caulobacter_CB15.fa.gz",
        "person.psmcfa": "coalescent/psmc/Papuan_highlands_chr1.psmcfa.gz",
    }
    bodies = {name: unpacked(data / path).split(b"\n", 1)[1] for name, path in sources.items()}
    for name, body in bodies.items():
        write_records(name, [body] * copies)
    # Pieces of 600 kb, spread along the chromosome.
    letters = bodies["genome.fa"].replace(b"\n", b"")
    starts = np.arange(0, 60_000_000, 6_000_000 // copies)
    write_records("contigs.fa", [letters[start : start + 600_000] for start in starts])


def mixture(data: Path, copies: int) -> None:
    cut = [in_contigs(read_species(data, name), 0, (300, 1400)) for name in TEST]
    write_records("mixture.fa", [record.letters for record in shuffled_contigs(cut)] * copies)


def genotypes(data: Path, copies: int) -> None:
    write_large("cohort", 1000 * copies, 25_000)
    write_larger(data / "ancestry" / "sim3way", Path("queries"), 100 * copies, 100, True)
    write_study(Path("study.gz"), 500_000 * copies, 110)
    Path("short.params").write_text("#define BURNIN 100\n#define NUMREPS 400\n")


def tracks(data: Path, copies: int) -> None:
    rng, count = np.random.default_rng(0), 100_000 * copies
    levels = np.repeat(rng.integers(3, size=count // 50), 50) + rng.normal(0, 0.5, count)
    starts = 100 * np.arange(count)
    write_table("signal.bedgraph", {"c": "1", "s": starts, "e": starts + 100, "x": levels})
    chromosomes, starts = np.divmod(np.arange(20_000), 910)
    places = {"c": chromosomes + 1, "s": 160_000 * starts, "e": 160_000 * starts + 30_000}
    write_table("genes.bed", places | {"name": [f"gene{n}" for n in range(20_000)]})


def linked(data: Path, copies: int) -> None:
    """Real genotypes' LD, in a chromosome for each copy, with a null trait and null statistics."""
    source, rng = data / "gwas/genotypes/eur_chr17_22", np.random.default_rng(0)
    rows = pl.read_csv(unpacked(Path(f"{source}.bim.gz")), separator="\t", has_header=False)
    calls = np.frombuffer(unpacked(Path(f"{source}.bed.gz"))[3:], np.uint8).reshape(len(rows), -1)
    Path("linked.fam").write_bytes(family := unpacked(Path(f"{source}.fam.gz")))
    # Each copy's samples are shuffled, so that it brings LD and no relatedness.
    columns = [np.append(rng.permutation(calls.shape[1] - 1), -1) for _ in range(copies)]
    Path("linked.bed").write_bytes(
        b"\x6c\x1b\x01" + b"".join(calls[:, at].tobytes() for at in columns)
    )
    positions = np.cumsum(np.diff(rows[:, 3].to_numpy(), prepend=0).clip(1, 10**6))
    count = len(rows) * copies
    snps = {
        "CHR": np.repeat(np.arange(copies) + 1, len(rows)),
        "SNP": [f"rs{n}" for n in range(count)],
        "cM": 0,
        "BP": np.tile(positions, copies),
    }
    write_table("linked.bim", snps | {"a": "G", "b": "A"})
    write_table("linked.tsv", snps | {"Z": rng.normal(size=count), "N": 50_000}, header=True)
    samples = [line.split()[1] for line in family.decode().splitlines()]
    write_table("trait.tsv", {"IID": samples, "trait": rng.normal(size=len(samples))}, header=True)


def haplotypes(data: Path, copies: int) -> None:
    text = b"\n" + unpacked(min(data.glob("coalescent/multihetsep/*.multihetsep.txt.gz"))).rstrip()
    parts = (text.replace(b"\n", b"\ncopy%d_" % copy)[1:] + b"\n" for copy in range(copies))
    Path("genomes.txt").write_bytes(b"".join(parts))


def alignments(data: Path, copies: int) -> None:
    write_alignment(Path("primates.maf"), 10**6 * copies)
    apes = sorted(data.glob("coalescent/great_apes/*.maf.gz"))[:copies]
    Path("apes.maf").write_bytes(b"".join(map(unpacked, apes)))


def proteins(data: Path, copies: int) -> None:
    records = re.findall(rb">.*\n(.*\n.*)", unpacked(data / "topology" / "tmbed.3line.gz"))
    write_records("proteins.3line", records * copies)
    write_records("fewer.3line", records[:: 10 // copies])
    write_records("few.3line", records[::101] * copies)


def reads(data: Path, copies: int) -> None:
    """Half of each mark's lie about 5,000 peaks a chromosome, of which the marks share some."""
    rng, size, names = np.random.default_rng(0), 250_000_000, [f"chr{n}" for n in range(copies)]
    Path("sizes.tsv").write_text("".join(f"{name}\t{size}\n" for name in names))
    Path("marks.tsv").write_text("".join(f"cell\tm{mark}\tm{mark}.bed\n" for mark in range(4)))
    peaks = rng.integers(10**4, size - 10**4, 12_500)

    def write(path: str, starts: np.ndarray, length: int) -> None:
        table = pl.DataFrame({"start": starts, "end": starts + length})
        tables = [table.select(pl.lit(name), pl.all()) for name in names]
        pl.concat(tables).write_csv(path, separator="\t", include_header=False)

    write("peaks.bed", peaks, 1000)
    for mark in range(4):
        near = rng.choice(peaks[2500 * mark :][:5000], 250_000) + rng.integers(1000, size=250_000)
        write(f"m{mark}.bed", np.append(near, rng.integers(size - 99, size=250_000)), 36)


WRITERS = sequences, mixture, genotypes, tracks, linked, haplotypes, alignments, proteins, reads
