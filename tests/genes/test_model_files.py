"""Files of format version 1 must open in every later release: never edit these shapes."""

import contextlib
import json
import os
import textwrap
from pathlib import Path

import numpy as np
import pytest

from strandwise import InputError, genes

from builders import human_letters
from gene_builders import bacterium

SHAPES = {
    "splice": {
        "donor_log_odds": (9, 64),
        "donor_shares": (9, 4),
        "donor_threshold": (),
        "acceptor_log_odds": (36, 64),
        "acceptor_shares": (36, 4),
        "acceptor_threshold": (),
    },
    "prokaryote": {
        "coding": (2, 3, 4096),
        "background": 1024,
        "stop_share": (),
        "start_codons": 3,
        "start_context": (38, 16),
        "motifs": (3, 4096),
        "placements": (3, 40),
        "gaps": (3, 501),
        "gap_excesses": 3,
    },
    "eukaryote": {
        "gc_centres": 3,
        "coding": (3, 3, 4096),
        "codons": (3, 64),
        "repeats": 65536,
        "skew": 64,
        "exon_lengths": (4, 80),
        "short_introns": 181,
        "long_introns": (3, 2),
        "intergenic": (3, 2),
        "network_inputs": (48, 5),
        "network_biases": 5,
        "network_outputs": 4,
        "acceptor_core": (28, 64),
        "donor_core": (13, 64),
        "start_core": (18, 64),
        "stop_core": (10, 64),
        "acceptor_zones": (5, 256),
        "donor_zones": (4, 256),
        "start_zones": (3, 256),
        "stop_zones": (3, 256),
    },
}


@pytest.mark.parametrize("kind", SHAPES)
def test_version_1_opens_whole(kind, tmp_path):
    rng = np.random.default_rng(0)
    tables = {
        name: rng.uniform(0.001, 0.008, shape).tolist() for name, shape in SHAPES[kind].items()
    }
    tables |= {"code": 4, "mean_codons": 300} if kind == "prokaryote" else {}
    content = {
        "format": f"strandwise-{kind}",
        "version": 1,
        "trained_on": {"a": 1},
        "tables": tables,
    }
    (tmp_path / "old.json").write_text(json.dumps(content))
    getattr(genes, f"load_{kind}_model")(tmp_path / "old.json").save(tmp_path / "new.json")
    assert json.loads((tmp_path / "new.json").read_text()) == content


def test_a_eukaryote_model_of_version_1_gives_its_calls():
    """Both files were made by release 0.1.0. Every third block of 700 bases is masked."""
    blocks = textwrap.wrap(human_letters().upper(), 700)
    letters = "".join(one if n % 3 else one.lower() for n, one in enumerate(blocks))
    records = {"plain": letters.upper(), "masked": letters, "cut": letters.upper()[57_000:130_000]}
    found = genes.find_eukaryote_genes(records, Path(__file__).with_name("human_1.json.gz"))
    expected = json.loads(Path(__file__).with_name("human_1_calls.json").read_text())
    assert [[g.sequence, g.strand, g.partial, np.ravel(g.exons).tolist()] for g in found.genes] == [
        row[:4] for row in expected
    ]
    posteriors = [value for gene in found.genes for value in gene.posteriors]
    assert posteriors == pytest.approx([value for row in expected for value in row[4]], abs=1e-3)


def test_a_borrowed_model_is_saved_with_the_code_that_was_used():
    record, _ = bacterium(n_genes=10)
    found = genes.find_prokaryote_genes(
        [record], model=genes.load_prokaryote_model("mycoplasma"), code=11
    )
    assert genes.find_prokaryote_genes([record], model=found.model).genes == found.genes


@pytest.mark.parametrize(("kind", "name"), [("prokaryote", "escherichia"), ("eukaryote", "fly")])
def test_any_table_out_of_shape_or_range_gives_genes_or_a_message(kind, name, tmp_path):
    load, path = getattr(genes, f"load_{kind}_model"), tmp_path / "model.json"
    load(name).save(path)
    content, rng, ran = json.loads(path.read_text()), np.random.default_rng(0), 0
    record, _ = bacterium(n_genes=3)
    records = [record, *(record._replace(name=f"{n}", letters=record.letters[:n]) for n in (1, 9))]
    for key, table in content["tables"].items():
        values = np.array(table, float)
        wrong = [
            values * 0 + 100,
            values * 0 - 100,
            values * 0 + 1e-30,
            np.atleast_1d(values)[..., 1:],
        ]
        for index in rng.permutation(4)[: 4 if "FUZZ_ROUNDS" in os.environ else 1]:
            tables = content["tables"] | {key: wrong[index].tolist()}
            path.write_text(json.dumps(content | {"tables": tables}))
            with contextlib.suppress(InputError), np.errstate(all="ignore"):
                getattr(genes, f"find_{kind}_genes")(records, model=load(path))
                ran += 1
    assert ran > 2
