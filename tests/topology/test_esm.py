import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.special import erf, softmax

from strandwise import InputError, topology
from strandwise.topology import Protein
from strandwise.topology.architecture import AMINO_ACIDS
from strandwise.topology.esm import encoder, kernels, model
from strandwise.topology.esm.network import N_UNITS, Weights, forward
from strandwise.topology.evaluation import is_right
from strandwise.topology.prediction import topologies_of
from strandwise.topology.training import fitting
from strandwise.topology.training.esm import fit_esm

from builders import EXAMPLES, fasta
from protein_builders import protein, proteins

SIZE, N_LAYERS = 32, 2
VOCABULARY = ["<cls>", "<pad>", "<eos>", "<unk>", *"LAGVSERTIDPKQNFYMHWCX"]
BARREL = "S O8" + " B9 O18 B9 O4" * 6


def random_tensors(rng):
    tensors = {"esm.embeddings.word_embeddings.weight": rng.normal(size=(33, SIZE))}
    shapes = {f"attention.self.{name}": (SIZE, SIZE) for name in ("query", "key", "value")}
    shapes |= {"attention.output.dense": (SIZE, SIZE), "intermediate.dense": (4 * SIZE, SIZE)}
    shapes |= {
        "output.dense": (SIZE, 4 * SIZE),
        "attention.LayerNorm": (SIZE,),
        "LayerNorm": (SIZE,),
    }
    for prefix in (f"esm.encoder.layer.{layer}." for layer in range(N_LAYERS)):
        tensors[f"{prefix}attention.self.rotary_embeddings.inv_freq"] = 1e4 ** -(np.arange(8) / 8)
        for name, shape in shapes.items():
            tensors[f"{prefix}{name}.weight"] = rng.normal(len(shape) == 1, 0.3, shape)
            tensors[f"{prefix}{name}.bias"] = rng.normal(0, 0.3, shape[0])
    return {name: values.astype(np.float32) for name, values in tensors.items()}


def plain_transformer(tensors, tokens):
    """The standardised states after each layer, side by side."""

    def standardised(x):
        return (x - x.mean(axis=1, keepdims=True)) / np.sqrt(x.var(axis=1, keepdims=True) + 1e-5)

    def applied(name, x):
        weight, bias = (
            tensors[f"esm.encoder.layer.{layer}.{name}.{n}"] for n in ("weight", "bias")
        )
        return (standardised(x) * weight if weight.ndim == 1 else x @ weight.T) + bias

    def rotated(x):
        angles = np.outer(np.arange(len(tokens)), 1e4 ** -(np.arange(8) / 8))
        return (x[..., :8] + 1j * x[..., 8:]) * np.exp(1j * angles)

    state = 0.88 * tensors["esm.embeddings.word_embeddings.weight"][tokens].astype(float)
    found = []
    for layer in range(N_LAYERS):  # noqa: B007 (`applied` reads it)
        normed = applied("attention.LayerNorm", state)
        query, key, value = (
            applied(f"attention.self.{name}", normed).reshape(len(tokens), -1, 16).swapaxes(0, 1)
            for name in ("query", "key", "value")
        )
        scores = (rotated(query) @ rotated(key).conj().swapaxes(1, 2)).real / 4
        state = state + applied("attention.output.dense", np.hstack(softmax(scores, 2) @ value))
        wide = applied("intermediate.dense", applied("LayerNorm", state))
        state = state + applied("output.dense", wide * (1 + erf(wide / np.sqrt(2))) / 2)
        found.append(standardised(state))
    return np.hstack(found)


@pytest.mark.parametrize("length", [1, 13, 30, 31, 62, 200])
def test_the_encoder_is_a_plain_transformer_on_each_window(length, monkeypatch):
    monkeypatch.setattr(encoder, "WINDOW", 64)
    monkeypatch.setattr(encoder, "MARGIN", 8)
    rng = np.random.default_rng(length)
    tensors, residues = random_tensors(rng), rng.choice([*AMINO_ACIDS, "X"], length).tolist()
    tokens = np.array([VOCABULARY.index(token) for token in ["<cls>", *residues, "<eos>"]])
    expected = np.concatenate(
        [plain_transformer(tensors, tokens[at])[kept] for at, kept in encoder.windows(len(tokens))]
    )
    found = encoder.Encoder(tensors).embed("".join(residues).replace("X", "*").lower(), (1, 2))
    np.testing.assert_allclose(found, expected[1:-1], atol=2e-4)


def test_windows_tile_a_protein_with_context_on_both_sides():
    for length in [3, 1024, 1025, 1792, 1793, *np.random.default_rng(0).integers(3, 40_000, 50)]:
        places = np.arange(length)
        parts = [(places[window], places[window][kept]) for window, kept in encoder.windows(length)]
        assert np.array_equal(np.concatenate([kept for _, kept in parts]), places)
        for window, kept in parts:
            assert len(window) <= 1024
            assert window[0] == max(kept[0] - 128, 0)
            assert window[-1] == min(kept[-1] + 128, length - 1)


def test_gelu():
    x = np.linspace(-40, 40, 64 * kernels.N_LANES, dtype=np.float32)
    kernels.gelu(found := x.copy())
    np.testing.assert_allclose(found, x * (1 + erf(x.astype(float) / np.sqrt(2))) / 2, 1e-6, 1e-6)


def test_backpropagation_gives_the_gradient():
    rng = np.random.default_rng(0)
    weights = Weights(*(rng.normal(0, 0.3, part.shape) for part in Weights.initial(5, 3, rng)))
    features, costs = rng.normal(size=(30, 5)), rng.normal(size=(30, 3))
    kept = 2.0 * rng.integers(2, size=(30, N_UNITS))
    gradient = forward(weights, features, kept)[1](costs)
    for name, part in weights._asdict().items():
        step = 1e-6 * rng.normal(size=part.shape)
        up, down = (
            (forward(weights._replace(**{name: part + move}), features, kept)[0] * costs).sum()
            for move in (step, -step)
        )
        assert (up - down) / 2 == pytest.approx((getattr(gradient, name) * step).sum(), rel=1e-5)


def test_training_learns_from_the_embeddings(monkeypatch):
    """Both kinds of protein have a hydrophobic stretch, and only the embeddings tell a helix."""
    monkeypatch.setattr("strandwise.topology.training.esm._GRAMMAR", fitting.Schedule(1, 0))
    monkeypatch.setattr("strandwise.topology.training.esm._CHIMERAS", 0)
    rng, truth = np.random.default_rng(0), {}

    def drawn(count):
        for number in range(count):
            name, residues, labels = protein(rng, f"p{number}", "I20 M22 O20")
            truth[residues] = labels if number % 3 else "I" * len(labels)
            yield Protein(name, residues, truth[residues])

    def embed(residues):
        facts = [[label == kind for kind in "IOM"] for label in truth[residues]]
        return (np.tile(facts, 8) + rng.normal(0, 0.1, (len(residues), 24))).astype(np.float32)

    predictor, others = fit_esm(drawn(150), embed, seed=0, threads=1), list(drawn(12))
    found = zip(topologies_of(others, predictor, 1), others, strict=True)
    assert all(is_right(one.labels, true.labels) for one, true in found)


@pytest.fixture
def grammar_alone(monkeypatch):
    """The shipped grammar, under a network that adds nothing. It lists what is embedded."""
    embedded = []

    def embed(residues):
        embedded.append(residues)
        return np.zeros((len(residues), 640), np.float32)

    def adding_nothing(weights, features):
        return 0 * forward(weights, features)[0], None

    monkeypatch.setattr(model, "embedder", lambda folder: embed)
    monkeypatch.setattr(model, "forward", adding_nothing)
    return embedded


def test_barrels_reach_every_output_and_soluble_proteins_are_screened(grammar_alone, cli):
    rng = np.random.default_rng(0)
    given = [protein(rng, "porin", BARREL), protein(rng, "helix", "I25 M22 O8 M22 I40")]
    given.append(Protein("enzyme", "MDEKRQEDKSENPGKE" * 8, "I" * 128))
    Path("a.fa").write_text(fasta({one.name: one.residues for one in given}))
    run = ("topology", "predict", "a.fa", "--model", "esm")
    table = cli(*run, "--posterior", "p.tsv", "--report", "r.html").rows
    assert [row[2:4] for row in table[1:]] == [["barrel", "0"], ["TM", "2"], ["globular", "0"]]
    assert sorted(grammar_alone) == sorted(one.residues for one in given[:2])
    header, *rows = (line.split("\t") for line in Path("p.tsv").read_text().splitlines())
    assert header[3:] == ["inside", "outside", "membrane", "signal", "strand"]
    np.testing.assert_allclose(np.array(rows)[:, 3:].astype(float).sum(axis=1), 1, atol=3e-4)
    assert "ESM-2" in Path("r.html").read_text()
    found = topology.predict(given, "esm")
    assert found.summary.endswith("1 a signal peptide; 0 have both. Beta barrels: 1.")
    assert found[0].confidence == pytest.approx(found[0].posteriors[:, 4].max())
    patterns = {"gff3": "beta_strand", "3line": "porin | BETA", "tmhmm-short": "Topology=o\n"}
    for kind, text in (patterns | {"tmhmm": "outside", "phobius": "NON CYTOPLASMIC"}).items():
        found.save("out", format=kind)
        assert text in Path("out").read_text()
    outcomes = topology.evaluate(truth=given, model="esm").outcomes
    assert outcomes["barrel_found"] == {"porin": True}
    assert outcomes["false_barrel"] == {"helix": False, "enzyme": False}
    with pytest.raises(InputError, match="giant has 100,001 residues, and the limit"):
        topology.predict({"giant": "K" * 100_001}, "esm")


def test_without_the_extra(monkeypatch, cli):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    run = ("topology", "predict", EXAMPLES / "proteins.fa")
    cli(*run, "--model", "esm", error=r'pip install "\.\[esm\]"')
    cli(*run, "--weights", ".", error="--weights goes with --model esm")


def test_weights_that_are_missing_or_wrong(monkeypatch, cli):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(pytest.importorskip("huggingface_hub"), "hf_hub_download", offline)
    run = ("topology", "predict", EXAMPLES / "proteins.fa", "--model", "esm")
    remedy = "download model.safetensors .* give its folder as --weights"
    cli(*run, error=f"could not be fetched .*{remedy}")
    cli(*run, "--weights", ".", error=f"there is no model.safetensors; {remedy}")
    Path("model.safetensors").write_text("another model")
    cli(*run, "--weights", ".", error="damaged, or is of another model")


def test_the_shipped_model_reads_plain_cases_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr(model.EsmPredictor, "group_size", 500)
    try:
        found = topology.predict(given := proteins(), "esm", threads=1)
    except InputError as error:
        if "extra" not in str(error) and "could not be fetched" not in str(error):
            raise
        pytest.skip(str(error))
    assert [one.kind for one in found] == ["TM", "SP+TM", "TM", "SP", "globular"]
    assert found.posterior_frame().equals(
        topology.predict(given, "esm", threads=3).posterior_frame()
    )
