"""A genome with no model named: a shipped one, a self-trained one, or a refusal."""

import numpy as np
import pytest

from strandwise import InputError
from strandwise.data.sequences import SequenceRecord
from strandwise.genes import (
    evaluate,
    find_eukaryote_genes,
    load_eukaryote_model,
    train_eukaryote_model,
)
from strandwise.genes.eukaryote.learning import self_training
from strandwise.genes.eukaryote.selection.checks import _outdoes
from strandwise.genes.eukaryote.selection.trials import telling
from strandwise.inputs.sequences import as_genome

from builders import EXAMPLES
from gene_builders import assert_translates, bacterium, dna, spliced_species


@pytest.fixture(autouse=True)
def _few_rounds(monkeypatch):
    monkeypatch.setattr(self_training, "ROUNDS", self_training.ROUNDS[-3:])
    monkeypatch.setattr("strandwise.genes.eukaryote.learning.estimates._DECOYS", 5000)


@pytest.mark.parametrize("code", [1, 6])
def test_a_new_species_trains_itself(tmp_path, code):
    record, known = spliced_species(n_genes=200, code=code)
    found = find_eukaryote_genes([record], code=None if code == 1 else code)
    assert found.notes[0].startswith("Trained a model on")
    assert evaluate(found, known).gene.f1 > 0.85
    assert not any("*" in protein for protein in found.proteins)
    for gene in found.genes:
        assert_translates(gene, record.letters, code)
    found.save(tmp_path / "genes.gff3", save_model=tmp_path / "model.json")
    again = find_eukaryote_genes([record], tmp_path / "model.json", threads=1)
    assert (again.genes, again.code) == (found.genes, code)


@pytest.mark.parametrize(("code", "codons"), [(6, "TAA and TAG"), (10, "TGA")])
def test_another_genetic_code_is_noticed(code, codons):
    record, _ = spliced_species(n_genes=150, code=code, codons=(400, 700))
    with pytest.raises(InputError, match=f"read through {codons}. .* `code`"):
        find_eukaryote_genes([record])


def test_a_model_is_not_turned_to_a_code_with_more_stops():
    with pytest.raises(InputError, match="is of table 6, and cannot take `code=1`"):
        find_eukaryote_genes("ACGT", load_eukaryote_model("fly").recoded(6), code=1)


def test_doubtful_exons_of_a_rival_do_not_unseat_a_model():
    given = np.full(40, 0.5)
    assert not _outdoes(np.r_[np.full(600, 0.5), np.full(6, 0.95)], given)
    assert _outdoes(np.r_[np.full(600, 0.5), np.full(30, 0.95)], given)
    assert _outdoes(np.full(100, 0.8), given)


def test_no_genes_and_a_bacterium_are_warned_of():
    (warning,) = find_eukaryote_genes(
        dna(np.random.default_rng(0), 300_000), "plasmodium", force=True
    ).warnings[-1:]
    assert warning.startswith("Next to no genes")
    found = find_eukaryote_genes([bacterium(n_genes=250)[0]])
    assert "If this is a bacterium" in found.warnings[0]


def test_training_takes_a_genetic_code():
    record, known = spliced_species(code=6)
    with pytest.raises(InputError, match="a stop codon inside"):
        train_eukaryote_model([record], known)
    other, truth = spliced_species(seed=1, n_genes=20, code=6)
    found = find_eukaryote_genes([other], train_eukaryote_model([record], known, code=6))
    assert found.code == 6
    assert evaluate(found, truth).exon.f1 > 0.9


@pytest.mark.parametrize("letters", ["N" * 500, dna(np.random.default_rng(0), 60_000)], ids=len)
def test_too_little_with_no_fitting_model_is_refused(letters):
    with pytest.raises(InputError, match=r"no shipped model fits .* too small to train on"):
        find_eukaryote_genes(letters)


def test_short_contigs_play_no_part_in_choosing_or_checking_a_model():
    """On them, `plasmodium` calls most in human DNA."""
    (record,) = as_genome(EXAMPLES / "human_chr20.fa.gz", "records")
    short = {f"s{at}": record.letters[at : at + 200] for at in range(0, 60_000, 200)}
    with pytest.raises(InputError, match="contigs of 2,000 bases or more"):
        find_eukaryote_genes(short)
    unchecked, unsure = find_eukaryote_genes(short, "mammal").warnings
    assert "too short to show" in unchecked and "on contigs of under 2,000" in unsure
    records = [SequenceRecord(str(size), b"A" * size) for size in (100, 1999, 3000, 5000)]
    assert telling(records) == records[2:] and telling(records[1:2]) == records[1:2]
    assert telling(records[2:]) == records[3:] and not telling(records[:2] * 2 + records[2:3])
