import json
from pathlib import Path

import numpy as np
import pybigtools
import pytest

import strandwise as sw

from builders import EMISSION_KINDS, EXAMPLES, LECTURE_SEQUENCE, fasta, random_model

WEATHER, DIE, CPG = (EXAMPLES / f"{name}.json" for name in ("weather", "die", "cpg"))
ROLLS = EXAMPLES / "rolls.fa"


@pytest.fixture
def lecture(cli):
    Path("x.fa").write_text(
        fasta({"runs with a description": LECTURE_SEQUENCE.lower(), "=1+1": ""})
    )
    return "x.fa"


def test_weather(cli):
    rows = cli("hmm", "decode", WEATHER, EXAMPLES / "weather.tsv").rows
    assert rows == [["sequence", "0", "2", "sunny"], ["sequence", "2", "3", "cloudy"]]


def test_score(cli, lecture):
    result = cli("hmm", "score", CPG, lecture, "--report", "r.html")
    _, runs, empty = result.rows
    assert (runs[:2], empty) == (["runs", "4180"], ["'=1+1", "0", "0"])
    assert float(runs[2]) == pytest.approx(-5078.800515, abs=1e-6)
    assert "1 sequence(s) are empty" in result.err
    assert "-5,078.8005" in Path("r.html").read_text()


@pytest.mark.parametrize(("method", "count"), [("viterbi", 2), ("posterior", 3), ("legal", 3)])
def test_decode(method, count, cli, lecture):
    rows = cli("hmm", "decode", CPG, lecture, "--method", method, "--report", "r.html").rows
    assert [row[3] for row in rows] == ["genome", "island"] * count + ["genome"]
    assert [row[1] for row in rows[1:]] == [row[2] for row in rows[:-1]]


def test_posterior_in_each_format(cli, lecture):
    table = cli("hmm", "posterior", CPG, lecture, "--report", "r.html").rows
    assert table[0] == ["sequence", "start", "end", "island", "genome"]
    assert table[2101][:3] == ["runs", "2100", "2101"]
    island = [float(row[3]) for row in table[1:]]
    assert island[2100] == pytest.approx(0.7265, abs=5e-5)
    graph = cli("hmm", "posterior", CPG, lecture, "--state", "island").rows
    assert [float(v) for _, a, b, v in graph for _ in range(int(a), int(b))] == island
    cli("hmm", "posterior", CPG, lecture, "--state", "island", "-o", "p.bw")
    np.testing.assert_allclose(
        pybigtools.open("p.bw").values("runs", 0, 4180, fillna=None), island, atol=1e-7
    )
    cli("hmm", "posterior", CPG, lecture, "-o", "p.bw", error="name it with --state")
    cli("hmm", "posterior", CPG, lecture, "--state", "isle", error="no state or label 'isle'")


def test_positions_give_distances_and_coordinates(cli):
    model = sw.HMM(
        [0.5, 0.5],
        sw.StayOrRedraw([0.5, 0.5], rate=0.01),
        sw.Binomial([0.1, 0.9]),
        states=["low", "high"],
    )
    sw.write_model(model, "m.json")
    Path("x.csv").write_text("chrom,pos,n,k\nc,100,9,8\nc,5000,7,0\nc,130,5,NA\nc,140,6,6\n")
    arguments = ["m.json", "x.csv", "--columns", "k,n"]
    expected = model.log_likelihood([[8, 9], [np.nan, 5], [6, 6], [0, 7]], distances=[30, 10, 4860])
    assert float(cli("hmm", "score", *arguments).rows[1][2]) == pytest.approx(expected)
    rows = cli("hmm", "decode", *arguments).rows
    assert rows == [["c", "99", "140", "high"], ["c", "4999", "5000", "low"]]
    assert cli("hmm", "posterior", *arguments, "--state", "low").rows[1][1:3] == ["129", "130"]
    cli("hmm", "score", "m.json", "x.csv", error="x.csv, line 2: expected successes")


@pytest.mark.parametrize("emission", EMISSION_KINDS)
def test_a_sample_reads_back_as_it_was_drawn(emission, cli):
    model = random_model(np.random.default_rng(0), 2, emission=emission)
    sw.write_model(model, "m.json")
    cli("hmm", "sample", "m.json", "--length", 80, "--seed", 4, "--coverage", 9, "-o", "x.tsv")
    expected = model.log_likelihood(model.sample(80, coverage=9, seed=4).observations)
    assert float(cli("hmm", "score", "m.json", "x.tsv").rows[1][2]) == pytest.approx(
        expected, 1e-13
    )
    assert "<svg" in cli("hmm", "show", "m.json").out


def test_columns_in_another_order_are_matched_by_name(cli):
    sw.write_model(sw.HMM([1], [[1]], sw.Independent([sw.Poisson([1])] * 2)), "m.json")
    Path("a.csv").write_text("sequence,few,many\na,1,10\n")
    Path("b.csv").write_text("sequence,many,few\nb,30,3\n")
    fitted = json.loads(cli("hmm", "train", "m.json", "a.csv", "b.csv").out)
    assert fitted["columns"] == ["few", "many"]
    assert [track["means"]["0"] for track in fitted["emissions"]["tracks"]] == [2, 20]


def test_sample_then_count(cli):
    options = ["--length", 20_000, "--count", 2, "--seed", 1, "--report", "r.html"]
    cli("hmm", "sample", DIE, *options, "--states", "truth.bed", "-o", "x.fa.gz")
    cli("hmm", "train", DIE, "x.fa.gz", "--labels", "truth.bed", "-o", "m.json")
    lines = Path("truth.bed").read_text().splitlines(keepends=True)
    Path("loaded.bed").write_text("".join(line for line in lines if "loaded" in line))
    cli(
        "hmm", "train", DIE, "x.fa.gz", "--labels", "loaded.bed", "--others", "fair", "-o", "n.json"
    )
    counted, truth = sw.read_model("m.json"), sw.read_model(DIE)
    np.testing.assert_allclose(counted.transitions.matrix, truth.transitions.matrix, atol=0.01)
    np.testing.assert_array_equal(
        counted.transitions.matrix, sw.read_model("n.json").transitions.matrix
    )


def test_training_options_reach_the_engine(cli):
    options = ["--freeze", "emissions:fair", "--freeze", "start", "--pseudocounts", "sqrt"]
    options += [
        "--tie-transitions",
        "fair>fair,loaded>loaded",
        "--restarts",
        1,
        "--report",
        "r.html",
    ]
    result = cli("hmm", "train", DIE, ROLLS, *options, "--max-iterations", 2, "--quiet")
    fitted = json.loads(result.out)
    assert fitted["emissions"]["probabilities"]["fair"] == [1 / 6] * 6
    assert fitted["transitions"]["fair"]["fair"] == fitted["transitions"]["loaded"]["loaded"]
    assert (fitted["trained_on"]["converged"], fitted["trained_on"]["free_parameters"]) == (
        False,
        6,
    )
    assert "Not converged" in result.err and "Not converged" in Path("r.html").read_text()


def test_an_impossible_sequence(cli):
    Path("m.json").write_text(
        CPG.read_text()
        .replace('"G": 0.3, "T": 0.2', '"G": 0.5')
        .replace('"G": 0.2, "T": 0.3', '"G": 0.5')
    )
    Path("x.fa").write_text(">fine\nACG\n>bad\nACGTA\n")
    assert cli("hmm", "score", "m.json", "x.fa").rows[2] == ["bad", "5", "-inf"]
    for command in ("decode", "posterior", "train"):
        cli("hmm", command, "m.json", "x.fa", error=r"x.fa, sequence bad, position 4 .*impossible")


def test_mistakes(cli):
    Path("labels.bed").write_text("sample1\t0\t5\tfair\nsample1\t4\t9\tloaded\n")
    Path("days.txt").write_text("yellow\ngreen\n")
    cli("hmm", "score", ROLLS, DIE, error="rolls.fa: it is not a model file")
    cli("hmm", "score", CPG, ROLLS, error="rolls.fa, line 2")
    cli("hmm", "score", DIE, ROLLS, ROLLS, error="both have a sequence named sample1")
    cli("hmm", "score", WEATHER, "days.txt", error="line 2: expected one of yellow.*'green'")
    cli("hmm", "train", DIE, ROLLS, "--labels", "labels.bed", error="position 5 .*two different")
    cli("hmm", "train", DIE, ROLLS, "--pseudocounts", "many", error="sqrt")
    cli("hmm", "sample", DIE, error="give a length")
    cli("hmm", "show", DIE, "-o", "x.jpg", error=".svg, .png")


def test_show_keeps_names_as_text(cli):
    model = random_model(np.random.default_rng(0), 3, "ring", ends=True)
    sw.write_model(model.replace(states=["<script>", "$x^$", "--><b>"]), "m.json")
    cli("hmm", "show", "m.json", "-o", "d.png", "--report", "r.html")
    assert Path("d.png").read_bytes().startswith(b"\x89PNG")
    assert "&lt;script&gt;" in Path("r.html").read_text()
    drawing = cli("hmm", "show", "m.json").out
    assert "<script>" not in drawing and "<b>" not in drawing
    cli("hmm", "show", WEATHER, "-o", "d.txt")
    assert "--0.3--> cloudy" in Path("d.txt").read_text()
