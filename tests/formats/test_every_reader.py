"""Every text reader, on files as people save them and on damaged ones.

FUZZ_ROUNDS=3000 in the environment makes a longer search.
"""

import gzip
import os
import re
import unicodedata

import numpy as np
import pytest

import strandwise as sw

from reader_samples import SAMPLES, plain

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "40"))
NUMBER = re.compile(r"(?<![\w.|/-])-?\d+(\.\d+)?(?![\w|/])")
PIECES = [
    *"\t\n ,;\"'#>()[]{}:=|/.-+0é\0\r",
    *[
        "",
        "-1",
        "NA",
        "nan",
        "inf",
        "1e999",
        "9" * 25,
        "4294967296",
        "²",
        "\N{ARABIC-INDIC DIGIT TWO}",
    ],
]


def cells(change, separator="\t"):
    def changed(text):
        lines = (map(change, line.split("\t")) for line in text.splitlines())
        return "".join(separator.join(line) + "\n" for line in lines)

    return changed


def first_line(change):
    return lambda text: re.sub(".*", lambda line: change(line[0]), text, count=1)


FOR_ALL = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "utf-16": lambda text: text.encode("utf-16"),
    "cp1252": lambda text: text.encode("cp1252"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "no last newline": str.rstrip,
    "blank lines round it": lambda text: f"\n\n{text}\n \n",
    "blank lines within": lambda text: text.replace("\n", "\n\n"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "title": lambda text: f"Exported on Monday by the lab, for the paper\n{text}",
    "comment": lambda text: f"# made by hand\n{text}",
}
FOR_TABLES = {
    "commas": cells(str, ","),
    "semicolons": cells(str, ";"),
    "spaces": cells(str, "   "),
    "padded": cells(lambda cell: f" {cell} "),
    "quoted": cells(lambda cell: f'"{cell}"', ","),
    "decimal commas": cells(lambda cell: re.sub(r"(?<=\d)\.(?=\d)", ",", cell), ";"),
    "trailing separators": lambda text: text.replace("\n", "\t\n"),
}
FOR_HEADERS = {"upper case": first_line(str.upper), "lower case": first_line(str.lower)}
SAVINGS = FOR_ALL | FOR_TABLES | FOR_HEADERS
# JSON has neither titles nor comments.
REFUSED = {("model", "title"), ("model", "comment")}


def outcome(sample, path):
    """What was read, or None after a message fit for a user."""
    try:
        return plain(sample.read(path))
    except sw.InputError as error:
        assert 0 < len(str(error).splitlines()) <= 2
        return None


@pytest.mark.parametrize("name", SAMPLES)
def test_as_people_save_it(name, saved):
    sample, wrong = SAMPLES[name], {}
    clean = plain(sample.read(saved(sample.text)))
    for way in [*FOR_ALL, *[*FOR_TABLES] * sample.table, *[*FOR_HEADERS] * sample.headed]:
        found = outcome(sample, saved(SAVINGS[way](sample.text)))
        if found != (None if (name, way) in REFUSED else clean):
            wrong[way] = found
    assert wrong == {}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_mistyped_number_is_refused_or_unused(name, saved):
    sample, wrong = SAMPLES[name], []
    clean = plain(sample.read(saved(sample.text)))
    for number in NUMBER.finditer(sample.text):
        typed = f"{sample.text[: number.end()]}o{sample.text[number.end() :]}"
        if outcome(sample, saved(typed)) not in (None, clean):
            wrong.append(typed[max(number.start() - 20, 0) : number.end() + 9])
    assert wrong == []


@pytest.mark.parametrize("name", ["phenotype", "covariates", "populations"])
def test_accents_match_however_they_were_typed(name, saved):
    text, read, *_ = SAMPLES[name]
    assert plain(read(saved(unicodedata.normalize("NFD", text)))) == plain(read(saved(text)))


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("binarized", "chr1\n", "chr1\nSecond title\n"),
        ("anchors", "100", "NA"),
        ("genepred", "20", "NA"),
    ],
)
def test_a_faulty_first_row_is_no_header(name, old, new, saved):
    assert outcome(SAMPLES[name], saved(SAMPLES[name].text.replace(old, new, 1))) is None


def damaged(text, rng):
    for _ in range(rng.integers(1, 4)):
        parts = re.split([r"(\n)", r"(\s)", r"(\W)", ""][rng.integers(4)], text)
        here, there = rng.integers(len(parts), size=2)
        piece = PIECES[rng.integers(len(PIECES))]
        parts[here : here + 1] = [
            [piece],
            [parts[here], piece],
            [parts[there]],
            parts[here : here + 2] + parts[here : here + 1],
            [],
        ][rng.integers(5)]
        text = "".join(parts[: there + 1] if rng.random() < 0.1 else parts)
    return text


@pytest.mark.parametrize("name", SAMPLES)
def test_damage_gives_a_result_or_a_message(name, saved):
    rng, sample, crashes = np.random.default_rng(0), SAMPLES[name], {}
    for text in (damaged(sample.text, rng) for _ in range(ROUNDS)):
        try:
            outcome(sample, saved(text))
        except Exception as error:
            crashes[repr(error)[:60]] = text
    assert crashes == {}
