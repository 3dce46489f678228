"""The inputs of `fragments.py`: the same data, on one chromosome or cut at random into scaffolds.

Each writer takes the data folder and the number of scaffolds, and writes to the current folder.
"""

import gzip
import lzma
import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
from ancestry import write_large
from conservation import write_alignment
from growth_inputs import unpacked, write_records, write_table
from harness import ROOT
from scipy.signal import lfilter

from strandwise.data.associations import p_of


def cuts(length: int, scaffolds: int, allowed: np.ndarray | int | None = None) -> np.ndarray:
    """The scaffolds' edges, from 0 to `length`: after any of the bases, or of those `allowed`."""
    rng = np.random.default_rng(scaffolds)
    inner = rng.choice(length - 1 if allowed is None else allowed, scaffolds - 1, replace=False)
    return np.concatenate([[0], np.sort(inner) + 1, [length]])


def placed(positions: np.ndarray, edges: np.ndarray) -> tuple[pl.Series, np.ndarray]:
    """The scaffold of each position, and its place there."""
    numbers = np.searchsorted(edges, positions, "right") - 1
    return "s" + pl.Series(numbers).cast(str), positions - edges[numbers]


def write_cut(name: str, letters: bytes, edges: np.ndarray) -> None:
    write_records(name, [letters[start:end] for start, end in pairwise(edges)])


def letters_of(text: bytes) -> bytes:
    return re.sub(rb">.*\n", b"", text).replace(b"\n", b"")


def sequences(data: Path, scaffolds: int) -> None:
    chr20 = letters_of(unpacked(data / "cpg/hg19.chr20.fa.gz")).replace(b"N", b"")
    bacterium = letters_of(unpacked(data / "genes/bacteria/caulobacter_CB15.fa.gz"))
    bins = letters_of(unpacked(data / "coalescent/psmc/Papuan_highlands_chr1.psmcfa.gz"))
    for name, letters in ("genome.fa", chr20), ("bacterium.fa", bacterium), ("person.psmcfa", bins):
        write_cut(name, letters, cuts(len(letters), scaffolds))


def tracks(data: Path, scaffolds: int) -> None:
    """A million bins of 100 bases, as a bedGraph and as a table of sites."""
    from strandwise import HMM, Gaussian
    from strandwise.formats.model_file import ModelFile, write_model_file

    model = HMM([0.5, 0.5], [[0.99, 0.01], [0.01, 0.99]], Gaussian([0, 2], [1, 1]))
    write_model_file(ModelFile(model), "levels.json")
    values = model.sample(10**6, seed=1).observations
    names, bins = placed(np.arange(10**6), cuts(10**6, scaffolds))
    write_table(
        "signal.bedgraph", {"c": names, "s": 100 * bins, "e": 100 * bins + 100, "x": values}
    )
    write_table("signal.tsv", {"chrom": names, "pos": 7 * bins + 1, "value": values}, header=True)


def genes(data: Path, scaffolds: int) -> None:
    """`fly.fa` is cut anywhere, and `whole.fa` only between genes, so that all of them remain."""
    folder = data / "genes/eukaryotes/drosophila_melanogaster"
    letters = letters_of(lzma.decompress((folder / "genome.fa.xz").read_bytes()))
    write_cut("fly.fa", letters, cuts(len(letters), scaffolds))
    options = {"separator": "\t", "has_header": False, "comment_prefix": "#", "quote_char": None}
    rows = pl.read_csv(unpacked(folder / "genes.gff3.gz"), **options)
    starts, ends = rows[:, 3].to_numpy(), rows[:, 4].to_numpy()
    between = np.ones(len(letters) - 1, bool)
    for start, end in zip(starts, ends, strict=True):
        between[max(start - 100, 0) : end + 100] = False
    write_cut("whole.fa", letters, edges := cuts(len(letters), scaffolds, np.flatnonzero(between)))
    names, places = placed(starts - 1, edges)
    moved = rows.with_columns(
        column_0=names, column_3=places + 1, column_4=places + ends - starts + 1
    )
    moved.write_csv("whole.gff3", separator="\t", include_header=False, quote_style="never")


def _write_cut_maf(
    name: str, text: bytes, reference: bytes, scaffolds: int, pieces: int = 0, part: float = 1
) -> None:
    """The blocks are laid end to end on the reference, with 10 bases between them. They are cut
    into so many `pieces` whatever the scaffolds, or else where the scaffolds end."""
    blocks = []
    for block in text.split(b"\na")[1:]:
        rows = [line.split() for line in block.splitlines() if line.startswith(b"s ")]
        letters = {row[1].split(b".")[0]: row[6] for row in rows}
        if reference in letters:
            blocks.append({reference: letters[reference]} | letters)
    columns = [np.flatnonzero(np.frombuffer(b[reference], np.uint8) != ord("-")) for b in blocks]
    starts = np.cumsum([0, *(len(at) + 10 for at in columns)])
    fine = cuts(int(starts[-1]), pieces or scaffolds, int(part * (starts[-1] - 1)))
    edges = cuts(int(starts[-1]), scaffolds, fine[1:-1] - 1) if pieces else fine
    with Path(name).open("wb") as stream:
        stream.write(b"##maf version=1\n")
        for block, at, start in zip(blocks, columns, starts, strict=False):
            first, last = np.searchsorted(fine, [start, start + len(at) - 1], "right")
            bounds = [start, *fine[first:last], start + len(at)]
            at = np.append(at, len(block[reference]))
            for low, high in pairwise(bounds):
                number = np.searchsorted(edges, low, "right") - 1
                stream.write(b"\na score=0\n")
                for species, row in block.items():
                    part = row[at[low - start] : at[high - start]]
                    size, room = len(part) - part.count(b"-"), edges[number + 1] - edges[number]
                    place = (low - edges[number], room) if species == reference else (0, size)
                    fields = species, number, place[0], size, place[1], part
                    stream.write(b"s %s.s%d %d %d + %d %s\n" % fields)


def apes(data: Path, scaffolds: int) -> None:
    text = b"".join(map(unpacked, sorted(data.glob("coalescent/great_apes/*.maf.gz"))))
    _write_cut_maf("apes.maf", text, b"hg38", scaffolds)
    _write_cut_maf("part.maf", text, b"hg38", scaffolds, part=0.4)


def primates(data: Path, scaffolds: int) -> None:
    write_alignment(Path("primates.maf"), 2 * 10**6)
    _write_cut_maf("primates.maf", Path("primates.maf").read_bytes(), b"a", scaffolds, 100_000)


def _write_diploid(stem: str, sites: np.ndarray, edges: np.ndarray) -> None:
    names, places = placed(sites, edges)
    write_table(f"{stem}.bed", {"c": placed(edges[:-1], edges)[0], "s": 0, "e": np.diff(edges)})
    called = np.minimum(np.diff(sites, prepend=-1), places + 1)
    write_table(f"{stem}.multihetsep", {"c": names, "p": places + 1, "n": called, "a": "AG"})
    with Path(f"{stem}.vcf").open("w") as stream:
        stream.write('##fileformat=VCFv4.2\n##FORMAT=<ID=GT,Number=1,Type=String,Description="">\n')
        stream.writelines(f"##contig=<ID=s{n},length={x}>\n" for n, x in enumerate(np.diff(edges)))
        stream.write("#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tone\n")
        rows = zip(names, places + 1, strict=True)
        stream.writelines(f"{name}\t{at}\t.\tA\tG\t.\t.\t.\tGT\t0/1\n" for name, at in rows)


def diploid(data: Path, scaffolds: int) -> None:
    """The psmcfa's genome as a VCF with its mask, and as multihetsep."""
    bins = letters_of(unpacked(data / "coalescent/psmc/Papuan_highlands_chr1.psmcfa.gz"))
    bins = np.frombuffer(bins.replace(b"N", b""), np.uint8)
    sites, length = np.flatnonzero(bins == ord("K")), 100 * len(bins)
    sites = 100 * sites + np.random.default_rng(0).integers(100, size=len(sites))
    for stem, part in ("person", 1), ("part", 0.4):
        _write_diploid(stem, sites, cuts(length, scaffolds, int(part * (length - 1))))


def cohort(data: Path, scaffolds: int) -> None:
    """200 samples at 200,000 unlinked SNPs on 200 Mb, with a trait."""
    write_large("cohort", 200, 200_000, clusters=3)
    positions = 1000 * np.arange(200_000)
    names, places = placed(positions, cuts(2 * 10**8, scaffolds))
    markers = {"c": names, "id": "rs" + pl.Series(positions).cast(str), "cM": 0, "pos": places + 1}
    write_table("cohort.bim", markers | {"a": "G", "b": "A"})
    trait = {"IID": range(200), "trait": np.random.default_rng(0).normal(size=200)}
    write_table("trait.tsv", trait, header=True)


def europeans(data: Path, scaffolds: int) -> None:
    """Real genotypes with their LD, and summary statistics for their SNPs."""
    source = data / "gwas/genotypes/eur_chr17_22"
    for suffix in ".bed", ".fam":
        Path(f"europeans{suffix}").write_bytes(unpacked(Path(f"{source}{suffix}.gz")))
    rows = pl.read_csv(unpacked(Path(f"{source}.bim.gz")), separator="\t", has_header=False)
    positions = np.cumsum(np.diff(rows[:, 3].to_numpy(), prepend=0).clip(1, 10**6))
    names, places = placed(positions, cuts(int(positions[-1]) + 1, scaffolds))
    rows = rows.with_columns(column_0=names, column_2=0, column_3=places + 1)
    rows.write_csv("europeans.bim", separator="\t", include_header=False)
    z = np.random.default_rng(0).normal(size=len(rows))
    study = {"CHR": names, "BP": places + 1, "SNP": rows[:, 1], "Z": z, "N": 50_000}
    write_table("europeans.tsv", study, header=True)


def study(data: Path, scaffolds: int) -> None:
    """A million SNPs on 1 Gb with 40 loci, and 20,000 genes."""
    rng, edges = np.random.default_rng(1), cuts(10**9, scaffolds)
    positions = np.sort(rng.choice(10**9, 10**6, replace=False))
    z = lfilter([0.6], [1, -0.8], rng.normal(size=10**6))
    for centre in rng.choice(positions, 40):
        near = slice(*np.searchsorted(positions, [centre - 2e5, centre + 2e5]))
        fading = np.exp(-np.abs(positions[near] - centre) / 5e4)
        z[near] += (4 + rng.exponential(4)) * fading * rng.uniform(-1, 1, len(fading))
    names, places = placed(positions, edges)
    p = pl.Series(p_of(z)).cast(str)
    write_table("study.tsv", {"CHR": names, "BP": places + 1, "Z": z, "P": p}, header=True)
    names, places = placed(np.arange(0, 10**9, 50_000), edges)
    symbols = "gene" + pl.Series(range(len(names))).cast(str)
    write_table("genes.bed", {"c": names, "s": places, "e": places + 100, "name": symbols})


def admixed(data: Path, scaffolds: int) -> None:
    """sim3way's 20 cM ten times over, with the samples in another order each time."""
    source, rng = data / "ancestry/sim3way", np.random.default_rng(0)
    edges = cuts(10 * (length := 20_100_000), scaffolds)
    for name in "admixed", "reference":
        with gzip.open(source / f"{name}.vcf.gz", "rt") as lines:
            head, *rows = (line.split() for line in lines if not line.startswith("##"))
        positions = np.array([int(row[1]) for row in rows])
        with Path(f"{name}.vcf").open("w") as stream:
            stream.write("##fileformat=VCFv4.2\n" + "\t".join(head) + "\n")
            for copy in range(10):
                turn = 9 + (rng.integers(100) if name == "admixed" else 0)
                for row, *place in zip(
                    rows, *placed(positions + copy * length, edges), strict=True
                ):
                    cells = [place[0], str(place[1] + 1), *row[2:9], *row[turn:], *row[9:turn]]
                    stream.write("\t".join(cells) + "\n")
    Path("reference.panel").write_bytes((source / "reference.panel").read_bytes())
    ends = np.column_stack([np.ones(scaffolds, int), np.diff(edges) + 1]).ravel()
    names = placed(edges[:-1].repeat(2), edges)[0]
    write_table("genetic.map", {"c": names, "id": ".", "cM": ends / 1e6, "pos": ends})


def genomes(data: Path, scaffolds: int) -> None:
    """The example's four phased genomes, ten times over."""
    with gzip.open(ROOT / "examples/genomes.vcf.gz", "rt") as lines:
        head, *rows = (line.split() for line in lines if not line.startswith("##"))
    rows, edges = [row for row in rows if row[0] in ("1", "2")], cuts(4 * 10**7, scaffolds)
    positions = np.array([2 * 10**6 * (int(row[0]) - 1) + int(row[1]) - 1 for row in rows])
    with Path("genomes.vcf").open("w") as stream:
        stream.write("##fileformat=VCFv4.2\n" + "\t".join(head) + "\n")
        for copy in range(10):
            for row, name, at in zip(
                rows, *placed(positions + copy * 4 * 10**6, edges), strict=True
            ):
                stream.write("\t".join([name, str(at + 1), *row[2:]]) + "\n")
    write_table("genomes.bed", {"c": placed(edges[:-1], edges)[0], "s": 0, "e": np.diff(edges)})


def structure(data: Path, scaffolds: int) -> None:
    """40 samples of two populations, at 200,000 SNPs on 200 Mb."""
    rng, positions = np.random.default_rng(0), 1000 * np.arange(200_000)
    frequencies = rng.beta(8, 8, (2, len(positions))).repeat(40, axis=0)
    alleles = 1 + (rng.random(frequencies.shape) < frequencies)
    places = placed(positions, cuts(2 * 10**8, scaffolds))[1]
    distances = np.where(places < 1000, "-1", "0.001")
    rows = (f"i{row // 2} {' '.join(map(str, one.tolist()))}\n" for row, one in enumerate(alleles))
    Path("cohort.str").write_text(" ".join(distances) + "\n" + "".join(rows))
    keys = {"INFILE": "cohort.str", "LABEL": 1, "POPDATA": 0, "MARKERNAMES": 0, "MAPDISTANCES": 1}
    for model in "admixture", "linkage":
        keys |= {"BURNIN": 20, "NUMREPS": 40, "LINKAGE": int(model == "linkage")}
        Path(model).write_text("".join(f"#define {key} {value}\n" for key, value in keys.items()))


def tracts(data: Path, scaffolds: int) -> None:
    """Ten haplotypes in 100,000 tracts each, whatever the scaffolds. A tenth are painted wrong."""
    rng, fine = np.random.default_rng(0), cuts(10**9, 100_000)
    names, starts = placed(np.tile(fine[:-1], 10), cuts(10**9, scaffolds, fine[1:-1] - 1))
    samples, copies = np.divmod(np.arange(10).repeat(100_000), 2)
    table = {"sample": "i" + pl.Series(samples).cast(str), "haplotype": copies, "chrom": names}
    table |= {"start": starts, "end": starts + np.tile(np.diff(fine), 10)}
    true = rng.integers(2, size=10**6)
    for name, labels in ("true.tsv", true), ("painted.tsv", true ^ (rng.random(10**6) < 0.1)):
        ancestries = pl.Series(["north", "south"]).gather(labels)
        write_table(name, table | {"ancestry": ancestries}, header=True)
