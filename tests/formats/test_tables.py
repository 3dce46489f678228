import contextlib
import gzip

import numpy as np
import pytest

import strandwise as sw
from strandwise.custom.reader import SeriesReader
from strandwise.formats.bed import read_bed, read_transcription_starts
from strandwise.formats.models.observations import ObservationKind

from builders import weather

NORMAL = sw.HMM([1], [[1]], sw.Gaussian([0], [1]))
CLEAN = "chrom\tpos\tvalue\nchr1\t10\t1.5\nchr1\t2000\tNA\nchr2\t7\t-0.25\n"
EXPECTED = [("chr1", [9, 1999], [1.5, None]), ("chr2", [6], [-0.25])]


def read_observations(path, model, columns=()):
    return SeriesReader(path, ObservationKind.of(model), columns).series()


def read(path, model=NORMAL, columns=()):
    return [
        (
            series.name,
            None if series.starts is None else series.starts.tolist(),
            [None if np.isnan(value) else value for value in series.values.ravel()],
        )
        for series in read_observations(path, model, columns)
    ]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        gzip.compress(CLEAN.encode()),
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace("\t", ","),
        CLEAN.replace("\t", " , "),
        CLEAN.replace("\t", "   "),
        CLEAN.replace("\t", ";").replace(".", ","),
        CLEAN.replace("\t", " ").replace(".", ","),
        CLEAN.replace("\n", "\t\n"),
        CLEAN.replace("NA", "").replace("2000", "2e+03"),
        CLEAN.replace("NA", "nan").replace("2000", "2,000"),
        CLEAN.replace("chrom\tpos", "CHR\tPosition"),
        "Coverage of sample 12\n\n" + CLEAN,
        "Coverage,,\n,,\n" + CLEAN.replace("\t", ","),
        "# made today\n#" + CLEAN,
        CLEAN.split("\n", 1)[1],
        '"chrom","pos","value"\n"chr1","10","1,5"\n"chr1",2000,""\n"chr2",7,"-0,25"\n',
        "value\tpos\tchrom\nNA\t2000\tchr1\n-0.25\t7\tchr2\n1.5\t10\tchr1\n",
        "track type=bedGraph\nchr1\t9\t10\t1.5\nchr1\t1999\t2000\tNA\nchr2\t6\t7\t-0.25\n",
        '"","chrom","pos","value"\n"1","chr1",10,1.5\n"2","chr1",2000,NA\n"3","chr2",7,-0.25\n',
    ],
    ids=range(20),
)
@pytest.mark.filterwarnings("ignore:Passed over 1 gap")
def test_as_people_save_it(content, saved):
    assert read(saved(content)) == EXPECTED


def test_in_pieces(saved, monkeypatch):
    monkeypatch.setattr("strandwise.formats.tables.lines._CHUNK", 30)
    assert read(saved(CLEAN)) == EXPECTED
    with pytest.raises(sw.InputError, match="line 6"):
        read(saved(CLEAN + "\nchr2\t9\tx\n"))


@pytest.mark.parametrize(
    "content",
    ["1.5\nNA\n2\n", "z\n1,5\nNA\n2\n", 'z\n1.5\n""\n2\n', "1.5\n.\n2", "z\n1.5\n#N/A\n2"],
)
def test_one_column(content, saved):
    assert read(saved(content)) == [("sequence", None, [1.5, None, 2])]


def test_one_column_of_decimal_commas_and_a_blank_line(saved, recwarn):
    assert read(saved("z\n1,5\n\n2,25\n")) == [("sequence", None, [1.5, 2.25])]
    assert "skipped 1 blank line" in str(recwarn.pop().message)


def test_words_and_chosen_columns(saved):
    assert read(saved("Yellow\n?\ngrey\n"), weather())[0][2] == [0, -1, 2]
    assert read(saved("day,coat\n1,blue\n2,grey\n"), weather(), ["Coat"])[0][2] == [1, 2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("1.5", "high"), "line 2: expected a number.*'high'"),
        (CLEAN.replace("1.5", "1,500").replace("-0.25", "3"), "line 2.*thousands"),
        (CLEAN.replace("1.5", "1,5"), "line 2.*no comma"),
        (CLEAN.replace("2000", "2.000"), "line 3.*no dot"),
        (CLEAN.replace("\t10\t", "\t0\t"), "line 2: expected a whole number from 1"),
        (CLEAN.replace("\tNA", ""), "line 3: it has 2 columns, and most lines have 3"),
        ("chr1\t10\nchr1\t11\t2\nchr1\t12\t2\n", "line 1: it has 2 columns"),
        ("pos value\n1 10 0.5\n2 20 0.7\n", "line 1: the header does not have a name for each"),
        ("a\tb\n1\t2\n", "has a, b; name the right ones with `columns`"),
        ("1\t2\n3\t4\n", "add a header"),
        ("start\tvalue\n1\t2\n", "both start and end"),
        ("sequence,z\na,1\n,\na,2\n", "line 3: a row is empty"),
        ("value\n", "line 1: expected a number"),
        ("\n\n", "no rows"),
        (">a\nACGT\n", "no alphabet"),
    ],
    ids=range(15),
)
def test_faults_are_named(content, message, saved):
    with pytest.raises(sw.InputError, match=message):
        read(saved(content))


def starts_of(path):
    spans = read_transcription_starts(path).on("1")
    return list(zip(spans.starts.tolist(), spans.ends.tolist(), strict=True))


@pytest.mark.parametrize(
    "content",
    [
        "chr1\t99\t100\nchr1\t599\t600\n",
        "chrom start end\nchr1 99 100\nchr1 599 600\n",
        "browser position chr1\nchr1\t99\t300\ta\t0\t+\nchr1\t400\t600\tb\t0\t-\n",
        "chr1\t99\t300\t+\nchr1\t400\t600\t-\n",
        "chr1\t99\t300\ta\t0\t+\t99\t300\t0\t1\t201,\t0,\nchr1\t400\t600\tb\t0\t-\t0\t0\t0\t1\t9,\t0,\n",
        "##gff-version 3\nchr1\t.\tgene\t100\t300\t.\t+\t.\tID=a;Note=x, y\n"
        "chr1\t.\texon\t200\t300\t.\t+\t.\tParent=a\n###\n"
        "chr1\t.\tlnc_RNA\t401\t600\t.\t-\t.\tID=b\n##FASTA\n>chr1\nACGT\n",
        '1\tx\ttranscript\t100\t300\t.\t+\t.\tgene_id "a"; n "1";\n'
        '1\tx\ttranscript\t401\t600\t.\t-\t.\tgene_id "b";\n',
    ],
    ids=range(7),
)
def test_transcription_starts(content, saved):
    assert starts_of(saved(content)) == [(99, 100), (599, 600)]


@pytest.mark.parametrize(
    ("reader", "content", "message"),
    [
        (read_bed, "chr1\t5\t9\nchr1\t9\t5\n", "line 2: expected an end"),
        (read_bed, "chr1\t-5\t9\n", "line 1: expected a whole number from 0"),
        (read_bed, "chr1\t5\n", "expected BED"),
        (starts_of, "chr1\t.\tCDS\t1\t9\t.\t+\t0\tID=a\n", "no gene, transcript or TSS.*CDS"),
        (starts_of, "chr1\t5\t9\ta\t0\tup\n", "line 1: expected a strand"),
    ],
    ids=range(5),
)
def test_faults_in_intervals(reader, content, message, saved):
    with pytest.raises(sw.InputError, match=message):
        reader(saved(content))


def test_damage_gives_a_result_or_a_message(saved):
    rng, readable = np.random.default_rng(0), 0
    for _ in range(300):
        text = list(CLEAN + CLEAN.split("\n", 1)[1])
        for place in rng.integers(len(text), size=rng.integers(1, 5)):
            text[place] = rng.choice(["", "\t", "\n", ",", ";", " ", '"', "#", "e999", "é", "-"])
        for reader in (read, read_bed, starts_of):
            with contextlib.suppress(sw.InputError):
                reader(saved("".join(text)))
                readable += 1
    assert readable > 10


@pytest.mark.parametrize("head", [",0\n", ",depth\n"])
def test_an_index_and_a_count_are_no_decimal_comma(saved, head):
    path = saved(head + "".join(f"{n},{7 * n}\n" for n in range(6)))
    (series,) = read_observations(path, sw.HMM([1], [[1]], sw.Poisson([1])))
    assert np.ravel(series.values).tolist() == [0, 7, 14, 21, 28, 35]


@pytest.mark.parametrize("shift", [0, 1])
def test_an_unread_column_may_hold_the_sequences(saved, shift):
    rows = "".join(f"s{own} {10 * n + 1 + shift * own} 3\n" for own in (0, 1) for n in range(5))
    path, model = saved(f"LG pos x\n{rows}"), sw.HMM([1], [[1]], sw.Poisson([1]))
    with pytest.raises(sw.InputError, match="positions repeat or start again"):
        list(read_observations(path, model, columns=["x"]))
