"""Made-up genomes with known genes."""

import itertools

import numpy as np
from Bio.Seq import Seq

from strandwise.data.genes import Gene, reverse_complement
from strandwise.data.sequences import SequenceRecord

CODONS = np.array(["".join(bases) for bases in itertools.product("ACGT", repeat=3)])
ACIDS = "ACDEFGHIKLMNPQRSTVWY"
ACID_PERCENTS = [9, 1, 5, 6, 4, 7, 2, 6, 5, 10, 2, 4, 4, 4, 6, 6, 5, 7, 2, 3]


def dna(rng, length, letters="ACGT"):
    return "".join(rng.choice(list(letters), length))


def codon_frequencies(rng, code):
    acids, frequencies = (
        np.array(list(str(Seq("".join(CODONS)).translate(table=code)))),
        np.zeros(64),
    )
    for acid, percent in zip(ACIDS, ACID_PERCENTS, strict=True):
        frequencies[acids == acid] = percent * rng.dirichlet(np.full(np.sum(acids == acid), 3))
    return frequencies / frequencies.sum()


def coding(rng, frequencies, codons):
    stop = rng.choice([stop for stop in ("TAA", "TAG", "TGA") if frequencies[stop == CODONS] == 0])
    return "ATG" + "".join(rng.choice(CODONS, codons, p=frequencies)) + stop


def _laid_out(rng, units, name):
    """Each unit is its letters and its exons, and goes on a random strand."""
    text, genes = b"", []
    for number, (letters, exons) in enumerate(units):
        letters, strand = letters.encode(), str(rng.choice(["+", "-"]))
        if strand == "-":
            exons = [(len(letters) - end, len(letters) - start) for start, end in exons[::-1]]
            letters = reverse_complement(letters)
        exons = tuple((len(text) + start, len(text) + end) for start, end in exons)
        genes.append(
            Gene(name, strand, exons, f"t{number}", f"g{number}", posteriors=(1,) * len(exons))
        )
        text += letters
    return SequenceRecord(name, text), genes


def bacterium(seed=0, n_genes=90, code=11):
    rng = np.random.default_rng(seed)
    frequencies, units = codon_frequencies(rng, code), []
    for _ in range(n_genes):
        leader = dna(rng, rng.integers(20, 120)) + "AGGAGG" + dna(rng, rng.integers(6, 10))
        gene = coding(rng, frequencies, rng.integers(100, 550))
        units.append((leader + gene + dna(rng, 20), [(len(leader), len(leader) + len(gene))]))
    return _laid_out(rng, units, "bacterium")


def mixture(codes=(11, 4, 11, 15), size=2000):
    """Contigs of a species for each code, the stops of their genes, and each contig's code."""
    contigs, stops, tables = [], set(), {}
    for seed, code in enumerate(codes):
        record, genes = bacterium(seed, 90 if seed == 0 else 40, code)
        for low in range(0, len(record.letters), size):
            contigs.append(
                SequenceRecord(name := f"s{seed}_{low}", record.letters[low : low + size])
            )
            tables[name] = code
            for gene in genes:
                inside = min(gene.end, low + size) - max(gene.start, low)
                if inside >= 60 and low <= gene.three_prime <= low + size:
                    stops.add((name, gene.strand, gene.three_prime - low))
    return contigs, stops, tables


def spliced_species(seed=0, n_genes=50, code=1, codons=(150, 300)):
    """All seeds give the same species."""
    frequencies, rng, units = (
        codon_frequencies(np.random.default_rng(0), code),
        np.random.default_rng(seed),
        [],
    )
    for _ in range(n_genes):
        gene = coding(rng, frequencies, rng.integers(*codons))
        cuts = np.cumsum(rng.integers(60, 250, 3))
        letters, exons = dna(rng, rng.integers(300, 900), "AACGTT") + "CACC", []
        for start, end in itertools.pairwise([0, *cuts[cuts < len(gene) - 30], len(gene)]):
            if start:
                letters += (
                    "GTAAGT"
                    + dna(rng, rng.integers(40, 250), "AACGTT")
                    + dna(rng, 12, "CTT")
                    + "CAG"
                )
            exons.append((len(letters), len(letters) + int(end - start)))
            letters += gene[start:end]
        units.append((letters + dna(rng, 300, "AACGTT"), exons))
    return _laid_out(rng, units, "chr1")


def mirrored(genes, length):
    return {
        (
            "+-"[gene.strand == "+"],
            tuple((length - end, length - start) for start, end in gene.exons[::-1]),
        )
        for gene in genes
    }


def exons_of(genes):
    return {
        exon: posterior
        for gene in genes
        for exon, posterior in zip(gene.exons, gene.posteriors, strict=True)
    }


def shapes(genes):
    return {(gene.strand, gene.exons) for gene in genes}


def assert_translates(gene, letters, code=1):
    """By Biopython, and by none of the package's code."""
    bases = Seq("".join((letters * 2)[start:end].decode() for start, end in gene.exons).upper())
    bases = (bases if gene.strand == "+" else bases.reverse_complement())[gene.phase :]
    acids = str(bases[: len(bases) // 3 * 3].translate(table=code))
    assert "*" not in acids[:-1]
    assert "NN" not in bases
    assert gene.lacks_start or bases[:3] in (("ATG",) if code in (1, 6) else ("ATG", "GTG", "TTG"))
    assert acids.endswith("*") != gene.lacks_stop
    assert gene.lacks_stop or len(bases) % 3 == 0


def genbank(record, locations, topology="linear"):
    letters = record.letters.decode().lower()
    lines = [f"LOCUS       {record.name}   {len(letters)} bp  DNA {topology}"]
    lines.append("FEATURES             Location/Qualifiers")
    for location, *qualifiers in locations:
        lines += [f"     CDS             {location}", *(" " * 21 + text for text in qualifiers)]
    lines.append("ORIGIN")
    lines += [f"{at + 1:9} {letters[at : at + 60]}" for at in range(0, len(letters), 60)]
    return "\n".join([*lines, "//", ""])
