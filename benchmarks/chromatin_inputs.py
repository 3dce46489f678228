"""Simulated ChIP-seq in each form that `binarize` reads, for benchmarks/chromatin.py."""

import struct
from pathlib import Path

import numpy as np
import polars as pl

CHROMOSOME, DEPTH = 250_000_000, 0.8  # which makes 2 million fragments
FORMS = {
    "reads.bam": "BAM, of 50 bases a read",
    "reads.bed": "BED reads",
    "pairs.bedpe": "BEDPE",
    "pileup.bedgraph": "bedGraph at every base",
    "windows.bw": "bigWig in windows of 50",
    "fold.bedgraph": "bedGraph of fold change",
}


def _append(path: Path, *columns) -> None:
    with path.open("ab") as out:
        table = pl.DataFrame({str(n): column for n, column in enumerate(columns)})
        table.write_csv(out, separator="\t", include_header=False, float_precision=5)


def _bam_records(number: int, starts: np.ndarray, signs: np.ndarray) -> bytes:
    """With random bases, and qualities of four levels, so that they compress as real ones do."""
    rng, count = np.random.default_rng(number), len(starts)
    fixed = np.zeros((count, 9), "<i4")
    fixed[:] = 32 + 12 + 4 + 25 + 50, number, 0, 60 << 8 | 12, 1, 50, -1, -1, 0
    fixed[:, 2], fixed[:, 4] = starts, 1 | (signs < 0) << 20
    pairs = np.add.outer([16, 32, 64, 128], [1, 2, 4, 8]).ravel().astype(np.uint8)
    fields = (
        fixed.view(np.uint8),
        rng.integers(48, 58, (count, 11), np.uint8),
        np.tile(np.frombuffer(b"\0" + (50 << 4).to_bytes(4, "little"), np.uint8), (count, 1)),
        pairs[rng.integers(16, size=(count, 25), dtype=np.uint8)],
        np.array([2, 11, 25, *[37] * 13], np.uint8)[rng.integers(0, 16, (count, 50), np.uint8)],
    )
    return np.hstack(fields).tobytes()


def write_forms(folder: Path, chromosomes: int) -> None:
    import pybigtools
    import pysam

    from chromatin_builders import chip_reads, pileup

    (folder / "signal").mkdir(parents=True)
    sizes, windows = {f"chr{n}": CHROMOSOME for n in range(chromosomes)}, []
    _append(folder / "sizes", list(sizes), CHROMOSOME)
    bam = pysam.BGZFile(str(folder / "reads.bam"), "wb1")
    bam.write(b"BAM\1" + struct.pack("<2i", 0, len(sizes)))
    for name in sizes:
        bam.write(struct.pack(f"<i{len(name) + 1}si", len(name) + 1, name.encode(), CHROMOSOME))
    for seed, name in enumerate(sizes):
        middles, signs = chip_reads(CHROMOSOME, seed, DEPTH)
        first, last = (middles := np.sort(middles)) - 100, middles + 100
        starts, strands = (
            np.where(signs > 0, first, last - 36),
            pl.Series(["-", "+"])[1 * (signs > 0)],
        )
        _append(folder / "reads.bed", name, starts, starts + 36, ".", 0, strands)
        bam.write(_bam_records(seed, np.where(signs > 0, first, last - 50), signs))
        mates = name, first, first + 36, name, last - 36, last
        _append(folder / "pairs.bedpe", *mates, ".", 0, "+", "-")
        *span, depths = pileup(first, last, 1)
        _append(folder / "pileup.bedgraph", name, *span, depths * 0.0413)
        _append(folder / "fold.bedgraph", name, *span, depths / (1.6 + np.sin(span[0] / 3e4) / 3))
        windows.append((name, *pileup(first, last, 50)))
        counts = np.bincount(middles // 200, minlength=CHROMOSOME // 200)
        (path := folder / "signal" / f"cell_{name}_signal.txt").write_text(
            f"cell\t{name}\n" + "\t".join("abcdef") + "\n"
        )
        _append(path, *(np.roll(counts, 1000 * mark) for mark in range(6)))
    bam.close()
    rows = (
        (name, *row)
        for name, starts, ends, depths in windows
        for row in zip(starts.tolist(), ends.tolist(), (0.0413 * depths).tolist(), strict=True)
    )
    pybigtools.open(str(folder / "windows.bw"), "w").write(sizes, rows)
    for form in FORMS:
        (folder / f"{form}.tsv").write_text(f"cell\tmark\t{form}\n")


def write_assembly(folder: Path, scaffolds: int, size: int = 1_000_000_000) -> None:
    """The same reads of three marks, peaks and transcription starts, however it is cut."""
    from chromatin_builders import chip_reads

    folder.mkdir()
    length, names = size // scaffolds, pl.Series([f"scaffold_{n}" for n in range(scaffolds)])
    _append(folder / "sizes", names, length)

    def write(name: str, places: np.ndarray, width: int) -> None:
        owners, starts = np.divmod(np.sort(places), length)
        _append(folder / name, names[owners], starts, starts + width, ".", 0, "+")

    for mark in range(3):
        write(f"m{mark}.bed", chip_reads(size, mark, DEPTH / 4)[0], 36)
    write("genes.bed", np.random.default_rng(0).integers(size, size=30_000), 1000)
    (folder / "marks.tsv").write_text("".join(f"cell\tm{n}\tm{n}.bed\n" for n in range(3)))
