"""`hmm learn`, on each kind of input that the other commands read."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import strandwise as sw

RNG = np.random.default_rng(1)
PATH = np.repeat([0, 1, 0, 1], 60)
COUNTS = RNG.poisson(np.array([3, 30])[PATH])
OTHER = RNG.normal(4 * PATH)
WORDS = np.array(["rain", "fog", "sun", "heat"])[2 * PATH + RNG.integers(2, size=240)]
LETTERS = "".join(np.array([*"aTCg"])[2 * PATH + RNG.integers(2, size=240)])


def lines(*columns, header=None):
    rows = ["\t".join(map(str, row)) for row in zip(*columns, strict=True)]
    return "\n".join(filter(None, [header, *rows, " "])).rstrip(" ")


def wig(values):
    return lines(values, header="fixedStep chrom=chr1 start=1 step=100 span=100")


def bedgraph(values):
    return lines(["chr1"] * 240, range(0, 24_000, 100), range(100, 24_100, 100), values)


INPUTS = {
    "wig": ("negative-binomial", 100, wig(COUNTS)),
    "bedgraph": ("poisson", 100, bedgraph(COUNTS)),
    "two tracks": ("multivariate-gaussian", 100, wig(COUNTS), bedgraph(OTHER)),
    "successes and trials": ("binomial", 100, wig(COUNTS), wig([60] * 240)),
    "track of symbols": ("categorical", 100, wig(5 + 2 * PATH + COUNTS % 2)),
    "column": ("gamma", 1, lines(COUNTS + 0.5, header="depth")),
    "table": ("multivariate-gaussian", 1, lines(COUNTS, OTHER, header="a\tb")),
    "fasta": ("categorical", 1, f">one\n{LETTERS[:9]}N{LETTERS[10:]}\n"),
    "words": ("categorical", 1, lines(WORDS)),
    "headed words": ("categorical", 1, lines(WORDS, header="weather")),
    "placed words": ("categorical", 1, lines(range(1, 241), WORDS, header="pos\tweather")),
}


@pytest.mark.parametrize("name", INPUTS)
def test_the_learned_model_decodes_its_data(name, cli):
    emissions, width, *texts = INPUTS[name]
    files = [f"data{number}.txt" for number in range(len(texts))]
    for file, text in zip(files, texts, strict=True):
        Path(file).write_text(text)
    cli("hmm", "learn", *files, "--states", "2", "--emissions", emissions, "-o", "m.json")
    trained_on = json.loads(Path("m.json").read_text())["trained_on"]
    assert trained_on.get("bin_size", 1) == width
    assert sw.custom.score("m.json", files).rows[0][2] == pytest.approx(
        trained_on["log_likelihood"]
    )
    ends = sw.custom.decode("m.json", files).to_frame()["end"].to_list()
    assert ends == [60 * width, 120 * width, 180 * width, 240 * width]


@pytest.mark.parametrize(
    ("data", "emissions"),
    [
        (COUNTS, "poisson"),
        ({"a": OTHER[:120], "b": OTHER[120:]}, "gaussian"),
        (pl.DataFrame({"weather": WORDS}), "categorical"),
        ({"a": LETTERS}, "categorical"),
        (2 * PATH + COUNTS % 2, "categorical"),
    ],
)
def test_data_in_memory(data, emissions):
    learned = sw.custom.learn(data, range(1, 4), emissions=emissions)
    assert learned.model.n_states == 2
    assert sw.custom.decode(learned, data).n_segments == 4


def test_a_wrong_value_is_placed(cli):
    Path("depth.wig").write_text(wig([*COUNTS[:50], 2.5, *COUNTS[51:]]))
    cli("hmm", "learn", "depth.wig", "--states", "2", "--emissions", "poisson", error="chr1:5,001-")
