"""The annotated eukaryotes that the shipped gene models learn from, and what is held out."""

import itertools
import re
from pathlib import Path

import numpy as np

from strandwise.data.genes import Gene
from strandwise.data.sequences import SequenceRecord
from strandwise.formats.files.reading import open_source
from strandwise.inputs.annotations import as_genes
from strandwise.inputs.sequences import as_genome

FOLDERS = {
    "fly": "drosophila_melanogaster",
    "worm": "caenorhabditis_elegans",
    "plant": "arabidopsis_thaliana",
    "yeast": "saccharomyces_cerevisiae",
    "fission-yeast": "schizosaccharomyces_pombe",
    "fungus": "zymoseptoria_tritici",
    "plasmodium": "plasmodium_falciparum",
    "kinetoplastid": "perkinsela_sp",
    "red-alga": "cyanidioschyzon_merolae",
}
TRAIN, DEVELOP, TEST, HINTED = "train", "develop", "test", "hinted"
BLOCK = 500_000
BLOCK_ROLES = TRAIN, TRAIN, DEVELOP, TRAIN, TEST
HUMAN_ROLES = {
    "chr1_892853_6500839": DEVELOP,
    "chr1_52045200_54501000": TEST,
    "chr1_199999001_202499873": TEST,
}
# Where there are real hints: in the tutorials of AUGUSTUS and of BRAKER.
HINTED_SPANS = {"fly": (7_000_000, 8_000_000), "plant": (25_975_501, 26_975_502)}
CHR20_TEST = 6_200_000

Piece = tuple[SequenceRecord, list[Gene]]


def annotated(genome: Path, annotation: Path) -> list[Piece]:
    genes = as_genes(annotation, "annotation")
    return [
        (record, [gene for gene in genes if gene.sequence == record.name])
        for record in as_genome(genome, "genome")
    ]


def whole(data: Path, folder: str) -> list[Piece]:
    place = data / "genes" / "eukaryotes" / folder
    return annotated(place / "genome.fa.xz", place / "genes.gff3.gz")


def cut(piece: Piece, start: int, end: int) -> Piece:
    record, genes = piece
    name = f"{record.name}_{start}"
    inside = [
        one.moved(-start)._replace(sequence=name) for one in genes if start <= one.start < end
    ]
    return SequenceRecord(name, record.letters[start:end]), inside


def blocks(piece: Piece) -> list[Piece]:
    """Of about BLOCK bases, cut midway between genes."""
    record, genes = piece
    starts, ends = np.array(sorted((gene.start, gene.end) for gene in genes)).reshape(-1, 2).T
    ends = np.maximum.accumulate(ends)
    middles = ((ends[:-1] + starts[1:]) // 2)[ends[:-1] < starts[1:]]
    firsts = np.unique(middles // BLOCK, return_index=True)[1][1:]
    bounds = [0, *middles[firsts].tolist(), len(record.letters)]
    return [cut(piece, *span) for span in itertools.pairwise(bounds)]


def _without_fly_test_loci(data: Path, piece: Piece) -> Piece:
    with open_source(data / "genes" / "fly" / "chr2R.test.gb.gz") as source:
        loci = np.array(re.findall(r"LOCUS +chr2R_(\d+)-(\d+)", source.text().read()), int)
    held = [((loci[:, 0] < gene.end) & (loci[:, 1] > gene.start)).any() for gene in piece[1]]
    pairs = zip(piece[1], held, strict=True)
    return piece[0], [gene._replace(fault="held out") if out else gene for gene, out in pairs]


def _with_excluded(data: Path, pieces: list[Piece]) -> list[Piece]:
    """Gene models with no start or stop are listed apart, and are not known to be noncoding."""
    path = data / "genes" / "eukaryotes" / FOLDERS["fungus"] / "excluded.bed.gz"
    with open_source(path) as source:
        rows = [line.split() for line in source.text()]
    genes = [Gene(row[0], "+", ((int(row[1]), int(row[2])),), fault="partial") for row in rows]
    return [(r, known + [g for g in genes if g.sequence == r.name]) for r, known in pieces]


def _mammals(data: Path) -> dict[str, list[Piece]]:
    """A mouse slice goes with the held-out human slice whose genes' names it shares."""
    sets: dict[str, list[Piece]] = {TRAIN: [], DEVELOP: [], TEST: []}
    roles = {}
    for record, genes in whole(data, "homo_sapiens_hg38_chr1_slices"):
        sets[role := HUMAN_ROLES.get(record.name, TRAIN)].append((record, genes))
        roles |= {gene.locus.upper(): role for gene in genes}
    for record, genes in whole(data, "mus_musculus_slices"):
        shared = {roles.get(gene.locus.upper()) for gene in genes}
        sets[next((role for role in (TEST, DEVELOP) if role in shared), TRAIN)].append(
            (record, genes)
        )
    sets[TRAIN] += [one for one in whole(data, "homo_sapiens_hg38_tips") if one[0].name != "chr20"]
    (chr20,) = annotated(
        data / "cpg/hg19.chr20.fa.gz", data / "genes/human/hg19.chr20.train.gff3.gz"
    )
    sets[TRAIN].append(cut(chr20, CHR20_TEST, len(chr20[0].letters)))
    return sets


def gene_sets(data: Path, species: str) -> dict[str, list[Piece]]:
    """Settings were chosen on DEVELOP. Shipped models learn from it and TRAIN alone."""
    if species == "mammal":
        return _mammals(data)
    pieces = whole(data, FOLDERS[species])
    if species == "fly":
        pieces = [_without_fly_test_loci(data, piece) for piece in pieces]
    if species == "fungus":
        pieces = _with_excluded(data, pieces)
    sets: dict[str, list[Piece]] = {TRAIN: [], DEVELOP: [], TEST: [], HINTED: []}
    low, high = HINTED_SPANS.get(species, (0, 0))
    for role, block in zip(
        itertools.cycle(BLOCK_ROLES), (b for one in pieces for b in blocks(one))
    ):
        start = int(block[0].name.rpartition("_")[2])
        hinted = start < high and start + len(block[0].letters) > low
        sets[HINTED if hinted and role != TEST else role].append(block)
    return sets
