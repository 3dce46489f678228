import contextlib
import json
from pathlib import Path

import numpy as np
import pytest

import strandwise as sw
from strandwise.formats.model_file import read_model_file
from strandwise.hmm.description import describe

from builders import EMISSION_KINDS, EXAMPLES, random_data, random_model, weather

VERSION_1 = Path(__file__).parent / "version_1.json"


@pytest.mark.parametrize("emission", EMISSION_KINDS)
@pytest.mark.parametrize(("chain", "ends"), [("dense", False), ("ring", True), ("redraw", False)])
def test_saving_changes_no_bit(emission, chain, ends, tmp_path):
    rng = np.random.default_rng(0)
    model = random_model(rng, 3, chain, emission, ends)
    model = model.replace(states=["type", 'é "b"', "c"], labels=["x", "x", "y"])
    sw.write_model(model, tmp_path / "model.json.gz", trained_on={"what": "nothing"})
    saved = read_model_file(tmp_path / "model.json.gz")
    assert (describe(saved.model), saved.trained_on) == (describe(model), {"what": "nothing"})
    x, distances = random_data(rng, model, 50)
    assert len({m.log_likelihood(x, distances=distances) for m in (model, saved.model)}) == 1


def test_the_examples_are_the_textbook_models():
    assert describe(sw.read_model(EXAMPLES / "weather.json")) == describe(weather())
    assert sw.read_model(EXAMPLES / "die.json").emissions.probabilities[0, 0] == 1 / 6


def test_version_1_opens_whole():
    """Users keep these files, so this one is never edited."""
    saved = read_model_file(VERSION_1)
    model = saved.model
    assert (saved.description, saved.trained_on) == ("Every part of the format.", {"by": "hand"})
    assert len(saved.columns) == model.emissions.n_columns
    assert (model.labels, model.start.tolist()) == (("in", "b"), [1, 0])
    assert (model.transitions.matrix.tolist(), model.end.tolist()) == (
        [[0.5, 0.5], [0, 0.75]],
        [0, 0.25],
    )
    symbols, normal, mixture, poisson, spread, binomial, _ = model.emissions.tracks
    assert symbols.probabilities.tolist() == [[[1, 0], [0.25, 0.75]], [[0.5, 0.5], [0, 1]]]
    assert symbols.alphabet.encode("HxT").tolist() == [0, -1, 1]
    assert (normal.means.tolist(), normal.sds.tolist()) == ([0, 1], [2, 3])
    assert mixture.means.tolist() == [[0, 1], [2, 3]]
    assert (poisson.means[1], spread.sizes[1], binomial.probabilities[1]) == (5, 9, 0.9)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[0.2, 0.5, 0.3]", "[0.2, 0.5, 0.2]", "transitions of state 'cloudy' sum to 0.9, not 1"),
        (
            "[0.1, 0.8, 0.1]",
            "[0.1, 0.8, 0.2]",
            "emission probabilities of state 'rainy' sum to 1.1",
        ),
        ("[0.2, 0.5, 0.3]", "[0.5, 0.5]", "transitions.cloudy has 2 entries"),
        ("[0.2, 0.5, 0.3]", '{"foggy": 1}', "transitions.cloudy names 'foggy'"),
        ("[0.2, 0.5, 0.3]", '[0.2, "half", 0.3]', "transitions.cloudy.cloudy must be a number"),
        ("[0.2, 0.5, 0.3]", "[0.2, NaN, 0.3]", "'cloudy' must be from 0 to 1"),
        ('"cloudy": [0.2, 0.3, 0.5],', "", "probabilities lacks cloudy"),
        ('"cloudy": [0.2, 0.5', '"sunny": [0.2, 0.5', "'sunny' appears twice"),
        ('"transitions"', '"transition"', "unknown key 'transition'"),
        ('"categorical"', '"multinomial"', "one of categorical, gaussian"),
        ('"categorical",', '"categorical", "order": 99,', "from 0 to 8"),
        ('"version": 1', '"version": 2', "format version 2"),
        ('"version": 1,', '"version": 1', "line 3: it is not valid JSON"),
        ('"version": 1', '"version": ' + "[" * 100_000, "nested too deeply"),
    ],
    ids=range(14),
)
def test_faults_are_named(old, new, message, tmp_path):
    path = tmp_path / "mine.json"
    path.write_text((EXAMPLES / "weather.json").read_text().replace(old, new))
    with pytest.raises(sw.InputError, match="mine.json.*" + message):
        sw.read_model(path)


def places(value):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from places(value[key])


def test_any_value_in_any_place_gives_a_model_or_a_message(tmp_path):
    content, path, refused = json.loads(VERSION_1.read_text()), tmp_path / "model.json", 0
    for holder, key in list(places(content)):
        original = holder[key]
        for wrong in (None, True, -1, 10**400, 0.5, "", "a", "1/0", [], [[1]], {}, {"a": {}}):
            holder[key] = wrong
            path.write_text(json.dumps(content))
            refused += 1
            with contextlib.suppress(sw.InputError):
                model = sw.read_model(path)
                refused -= 1
                model.viterbi(model.sample(seed=0).observations)
        holder[key] = original
    assert refused > 800
