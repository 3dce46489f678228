"""PLINK's sample files as people edit them, and .pgen."""

import numpy as np
import pgenlib
import pytest

from strandwise import InputError
from strandwise.formats.variants.genotypes import read_genotypes

NAMES = ["a", "b", "c", "d", "e"]
BED = b"\x6c\x1b\x01" + b"\xe4\x02" + b"\x2f\x03"


def with_fam(folder, rows):
    (folder / "x.bed").write_bytes(BED)
    (folder / "x.bim").write_text("1 rs1 0 10 A G\n1 rs2 0 20 C T\n")
    (folder / "x.fam").write_text("".join(f"{row}\n" for row in rows))
    return read_genotypes(folder / "x.bed")


@pytest.mark.parametrize(
    "row",
    [
        "f {} 0 0 male -9",
        "f {} 0 0 F case",
        "f {} 0 0 1 0.5 NA 2.5 NA",
        "#7 {} 0 0 2 1",
        "North Sea\t{}\t\t\t1\t-9",
        "f\t{}\t0\t0\t1\t-9\t",
    ],
)
def test_no_sample_is_lost(tmp_path, row):
    genotypes = with_fam(tmp_path, map(row.format, NAMES))
    assert list(genotypes.samples) == NAMES
    assert genotypes.calls().sum(axis=2).tolist() == [[2, -2, 1, 0, 1], [0, 0, 1, 2, 0]]


def test_a_lost_line_is_seen_though_the_size_fits(tmp_path):
    with_fam(tmp_path, [f"f {name} 0 0 1 1" for name in NAMES])
    (tmp_path / "x.bed").write_bytes(BED[:3] + b"\xe4\x0a" + b"\x2f\x0f")
    with pytest.raises(InputError, match=r"more than the \.fam's 5 samples"):
        read_genotypes(tmp_path / "x.bed")


def test_pgen_with_phase_three_alleles_and_a_filter(tmp_path):
    calls = np.random.default_rng(0).integers(0, [[[2]], [[3]], [[2]]], (3, 5, 2), np.int32)
    calls[0, 1] = -9
    options = {"variant_ct": 3, "allele_ct_limit": 3, "hardcall_phase_present": True}
    with pgenlib.PgenWriter(bytes(tmp_path / "x.pgen"), 5, nonref_flags=False, **options) as writer:
        for own, alleles in zip(calls, (2, 3, 2), strict=True):
            writer.append_alleles(own.ravel(), all_phased=True, allele_ct=alleles)
    (tmp_path / "x.psam").write_text("#IID\tSEX\n" + "".join(f"{name}\tNA\n" for name in NAMES))
    (tmp_path / "x.pvar").write_text(
        "##fileformat=VCFv4.2\n#CHROM POS ID REF ALT QUAL FILTER\n"
        "1 10 a A G . PASS\n1 20 b C T,G . .\n1 30 c A T . LowQual\n".replace(" ", "\t")
    )
    for name in ("x", "x.pgen"):
        genotypes = read_genotypes(tmp_path / name)
        assert (list(genotypes.samples), genotypes.phased) == (NAMES, True)
        assert list(genotypes.markers.alleles) == list("AGCTG")
        np.testing.assert_array_equal(genotypes.calls(), calls[:2].clip(-1))
