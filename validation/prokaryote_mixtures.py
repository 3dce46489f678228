"""Annotated prokaryotes, and contigs cut from them as a metagenome's are."""

import bisect
from pathlib import Path
from typing import NamedTuple

import numpy as np
from xopen import xopen

from strandwise.data.chromosomes import Spellings
from strandwise.data.genes import Gene, reverse_complement
from strandwise.data.sequences import SequenceRecord
from strandwise.formats.genome import read_genome
from strandwise.inputs.annotations import as_genes

# Whole genera are held out. Settings are chosen on the first set, and never on the second.
DEVELOPMENT = (
    "bacillus_subtilis",
    "hepatoplasma_crinochetorum",
    "herbaspirillum_hiltneri",
    "pelagibacter_ubique",
    "phage_LT960552",
    "streptococcus_pyogenes",
    "thermococcus_kodakaraensis",
)
TEST = (
    "caulobacter_CB15",
    "ecoli_K12",
    "halobacterium_R1",
    "methanococcus_maripaludis",
    "mycoplasma_genitalium_G37",
    "mycoplasma_mycoides",
    "phage_NC_019724",
    "phage_NC_049491",
    "plasmid_NC_003384",
    "staph_aureus_502A",
    "synechocystis_pcc6803",
)
_ARCHAEA = ("aeropyrum", "halobacterium", "methano", "nanoarchaeum", "thermococcus")
MIN_PART = 60  # bases of a cut gene that must be on a contig for it to count


class Species(NamedTuple):
    name: str
    code: int
    records: list[SequenceRecord]
    genes: list[Gene]

    @property
    def genus(self) -> str:
        return self.name if self.name.startswith(("phage", "plasmid")) else self.name.split("_")[0]

    @property
    def is_archaeon(self) -> bool:
        return self.name.startswith(_ARCHAEA)


def species_names(data: Path) -> list[str]:
    files = [*data.glob("genes/bacteria/*"), *data.glob("genes/prokaryotes/*/")]
    return sorted({path.name.split(".")[0] for path in files})


def read_species(data: Path, name: str) -> Species:
    folder, stem = data / "genes" / "prokaryotes" / name, data / "genes" / "bacteria" / name
    if folder.exists():
        genome, annotation = folder / "genome.fa.xz", folder / "genes.gff3.gz"
    elif not (genome := stem.with_suffix(".fa.gz")).exists():
        genome = annotation = stem.with_suffix(".gbk.gz")
    else:
        annotation = stem.with_suffix(".cds.gff3.gz")
    records = list(read_genome(genome))
    with xopen(annotation) as lines:
        # One gene across an origin is written with its end before its start.
        rows = (line.split("\t") for line in lines)
        text = "".join("\t".join(row) for row in rows if len(row) < 9 or int(row[3]) <= int(row[4]))
    spellings = Spellings(record.name for record in records)
    genes = [
        gene._replace(sequence=spellings.find(gene.sequence))
        for gene in as_genes(text, "annotation")
        if not gene.fault and len(gene.exons) == 1 and gene.length % 3 == 0
    ]
    return Species(name, 4 if "plasma_" in name else 11, records, genes)


def _cut(gene: Gene, name: str, low: int, high: int) -> Gene:
    """Its whole codons between two places."""
    start = max(gene.start, low + (gene.start - low) % 3)
    end = min(gene.end, high - (high - gene.end) % 3)
    lacks = (start > gene.start, end < gene.end)[:: 1 if gene.strand == "+" else -1]
    return Gene(name, gene.strand, ((start - low, end - low),), "", "", 0, *lacks)


def in_contigs(
    species: Species, seed: int = 0, lengths: tuple[int, int] = (500, 3000), bases: float = np.inf
) -> Species:
    """Cut into pieces of uniformly random lengths, and a random sample if those exceed `bases`."""
    rng, contigs, genes = np.random.default_rng(seed), [], []
    for record in species.records:
        cuts = np.cumsum([0, *rng.integers(*lengths, len(record.letters) // lengths[0] + 1)])
        cuts = cuts[cuts <= len(record.letters)].tolist()
        names = [f"{species.name}_{len(contigs) + index}" for index in range(len(cuts) - 1)]
        for name, low, high in zip(names, cuts, cuts[1:], strict=False):
            contigs.append(SequenceRecord(name, record.letters[low:high].upper()))
        for gene in (gene for gene in species.genes if gene.sequence == record.name):
            first, last = bisect.bisect(cuts, gene.start) - 1, bisect.bisect_left(cuts, gene.end)
            parts = (
                _cut(gene, names[i], *cuts[i : i + 2]) for i in range(first, min(last, len(names)))
            )
            genes += [part for part in parts if part.length >= MIN_PART]
    fraction = bases / max(sum(len(contig.letters) for contig in contigs), 1)
    kept = {contig.name: contig for contig in contigs if rng.random() < fraction}
    genes = [gene for gene in genes if gene.sequence in kept]
    return species._replace(records=list(kept.values()), genes=genes)


def recoded(species: Species, code: int, seed: int) -> Species:
    """With some codons of its genes rewritten as the stop that `code` lacks, which ends none."""
    rng = np.random.default_rng(seed)
    if code == 15:
        stop, synonyms, rate = b"TAG", [b"CAG", b"CAA"], rng.uniform(0.1, 0.5)
    elif seed % 4:
        stop, synonyms, rate = b"TGA", [b"TGG"], rng.uniform(0.5, 0.97)
    else:  # as in table 25
        stop, synonyms, rate = b"TGA", [b"GGA", b"GGT"], rng.uniform(0.15, 0.5)
    texts = {record.name: bytearray(record.letters.upper()) for record in species.records}
    for gene in species.genes:
        if gene.end <= len(text := texts[gene.sequence]):
            codons = np.frombuffer(gene.bases(text), "S3").copy()
            codons[codons == stop] = b"TAA"
            codons[np.isin(codons, synonyms) & (rng.random(len(codons)) < rate)] = stop
            bases = codons.tobytes()
            text[gene.start : gene.end] = bases if gene.strand == "+" else reverse_complement(bases)
    records = [record._replace(letters=bytes(texts[record.name])) for record in species.records]
    return species._replace(code=code, records=records)


def stop_f1(found: list[Gene], known: list[Gene]) -> float:
    """By strand and 3' end: the stop codon, or the last whole codon of a gene that is cut."""
    ours, theirs = ({(*gene[:2], gene.three_prime) for gene in one} for one in (found, known))
    return 2 * len(ours & theirs) / (len(ours) + len(theirs))


def shuffled_contigs(genomes: list[Species]) -> list[SequenceRecord]:
    records = [record for one in genomes for record in one.records]
    return [records[index] for index in np.random.default_rng(0).permutation(len(records))]


def as_fasta(records: list[SequenceRecord]) -> str:
    return "".join(f">{record.name}\n{record.letters.decode()}\n" for record in records)
