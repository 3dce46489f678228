"""The `hmm` commands on bigWig, WIG and bedGraph: an observation is a bin, at its coordinates."""

import gzip
import json
from pathlib import Path

import numpy as np
import polars as pl
import pybigtools
import pytest
from track_builders import bedgraph, merged, wig, write_bigwig

import strandwise as sw
from strandwise.custom.reader import SeriesReader
from strandwise.formats.models.observations import ObservationKind

CHAIN = [0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]]
COUNTS = sw.HMM(*CHAIN, sw.Poisson([1, 20]), states=["low", "high"])
VALUES = {"chr1": [0, 0, 0, 1, 20, 20, 22, 19, 19, 1, 0, 0], "chr2": [21, 21, 18, 2, 2, 0]}
SIZES = {"chr1": 5000, "chr2": 900}
FORMS = ["bedGraph", "merged", "shuffled", "fixedStep", "variableStep", "bigWig", "merged bigWig"]


def rows_of(values=VALUES, size=100, first=300):
    """None is a gap."""
    return [
        (name, first + size * n, first + size * (n + 1), value)
        for name, column in values.items()
        for n, value in enumerate(column)
        if value is not None
    ]


def saved(form, rows, name="data", size=100):
    rows = merged(rows) if form in ("merged", "shuffled", "merged bigWig") else rows
    if "bigWig" in form:
        write_bigwig(name, {row[0]: SIZES.get(row[0], 5000) for row in rows}, rows)
    elif "Step" in form:
        Path(name).write_bytes(gzip.compress(wig(rows, size, fixed=form == "fixedStep").encode()))
    else:
        Path(name).write_text(bedgraph(rows[:1] + rows[:0:-1] if form == "shuffled" else rows))
    return name


@pytest.fixture
def run(cli):
    def hmm(command, *arguments, model=COUNTS, error=None):
        sw.write_model(model, "m.json")
        return cli("hmm", command, "m.json", *arguments, error=error)

    return hmm


def assert_scores(finished, model, sequences, distances=None):
    expected = model.log_likelihood_each(sequences, distances=distances)
    assert [int(row[1]) for row in finished.rows[1:]] == list(map(len, sequences))
    assert [float(row[2]) for row in finished.rows[1:]] == pytest.approx(expected, rel=1e-13)


@pytest.mark.parametrize("size", [100, 1])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_answers(run, form, size):
    data = saved(form, rows := rows_of(size=size), size=size)
    assert_scores(scored := run("score", data), COUNTS, list(VALUES.values()))
    assert f"18 bin(s) of {size} base(s)" in scored.err
    segments = [(0, 4, "low"), (4, 9, "high"), (9, 12, "low"), (0, 3, "high"), (3, 6, "low")]
    assert run("decode", data).rows == [
        [name, str(300 + size * first), str(300 + size * stop), state]
        for name, (first, stop, state) in zip(["chr1"] * 3 + ["chr2"] * 2, segments, strict=True)
    ]
    high = np.concatenate([COUNTS.posterior(x)[:, 1] for x in VALUES.values()])
    frame = sw.custom.posterior(COUNTS, data).to_frame()
    assert frame.select("sequence", "start", "end").rows() == [row[:3] for row in rows]
    np.testing.assert_allclose(frame["high"], high)
    run("posterior", data, "--state", "high", "-o", "p.bw")
    track = pybigtools.open("p.bw")
    written = [track.values(name, end - 1, end, fillna=None)[0] for name, _, end, _ in rows]
    np.testing.assert_allclose(written, high, atol=6e-7)
    assert "bigWig" not in form or track.chroms() == SIZES


@pytest.mark.parametrize("form", ["bedGraph", "merged", "merged bigWig"])
def test_a_short_last_bin(run, form):
    rows = rows_of()
    rows[11], rows[-1] = ("chr1", 1400, 1437, 0), ("chr2", 800, 801, 0)
    assert_scores(scored := run("score", saved(form, rows)), COUNTS, list(VALUES.values()))
    assert "2 sequence(s) end in a shorter one" in scored.err
    assert [row[2] for row in run("decode", "data").rows][2::2] == ["1437", "801"]


@pytest.mark.parametrize("form", FORMS)
def test_gaps(run, form):
    data = saved(form, rows_of({"chr2": [0, 0, 9, None, None, 20]}))
    assert_scores(scored := run("score", data), COUNTS, [[0, 0, 9, 20]])
    assert "Passed over 1 gap(s)" in scored.err
    assert "Passed over" not in run("score", data, "--gaps", "skip").err
    assert_scores(run("score", data, "--gaps", "missing"), COUNTS, [[0, 0, 9, np.nan, np.nan, 20]])
    assert_scores(run("score", data, "--gaps", "zero"), COUNTS, [[0] * 5 + [9, 0, 0, 20]])
    spaced = COUNTS.replace(transitions=sw.StayOrRedraw([0.5, 0.5], rate=0.01))
    assert_scores(run("score", data, model=spaced), spaced, [[0, 0, 9, 20]], [[100, 100, 300]])


@pytest.mark.parametrize("form", FORMS)
def test_zeros_may_have_been_left_out(run, form):
    data = saved(form, rows_of({"chr1": [1, 1, 2, None, 3, 1]}, first=0))
    run("score", data, error="no zeros.*--gaps zero.*--gaps missing")
    tail = [0] * 44 if "bigWig" in form else []  # which knows the chromosome's length
    assert_scores(run("score", data, "--gaps", "zero"), COUNTS, [[1, 1, 2, 0, 3, 1, *tail]])


@pytest.mark.parametrize(
    ("spans", "options", "outcome"),
    [
        ([(0, 400), (400, 1000), (1000, 1400)], [], "show no bin size.*--bin-size N"),
        ([(0, 400), (400, 1000), (1000, 1400)], ["--bin-size", 200], [0, 0, 1, 1, 1, 2, 2]),
        ([(0, 400), (400, 1000), (1000, 1400)], ["--bin-size", "intervals"], [0, 1, 2]),
        ([(0, 400), (400, 1000), (1000, 1400)], ["--bin-size", 400], "c:401-1,000 is not whole"),
        ([(0, 413), (413, 1000), (1000, 1400)], [], "from 400 to 587 bases wide"),
        ([(0, 1000)], [], "are 1,000 bases wide, and show no bin size"),
        ([(0, 1000), (1000, 1500)], [], "show no bin size"),
        ([(10, 131), (500, 577), (900, 1400)], [], [0, 1, 2]),  # as exons are
        ([(0, 100), (50, 150), (100, 200), (150, 220), (200, 220)], [], [0, 1, 2, 3, 4]),
        ([(1, 100), (101, 200), (201, 300)], [], [0, 1, 2]),
        ([(0, 100), (50, 300), (300, 400)], [], "c:1-100 and c:51-300 overlap"),
        ([(0, 100), (50, 300), (300, 400)], ["--bin-size", 50], "a bin would have two values"),
        ([(0, 100), (0, 100), (100, 200)], [], "two values at c:1-100"),
        ([(0, 10**12)], ["--bin-size", 1], "the limit is 268,435,456"),
        ([(0, 100)], ["--bin-size", 0], "--bin-size must be from 1"),
        ([(0, 100)], ["--bin-size", "1kb"], "a whole number, or 'intervals'"),
    ],
)
def test_what_the_intervals_show(run, spans, options, outcome):
    data = saved("bedGraph", [("c", *span, n) for n, span in enumerate(spans)])
    if isinstance(outcome, str):
        run("score", data, *options, error=outcome)
    else:
        assert_scores(run("score", data, *options), COUNTS, [outcome])


def test_a_step_wider_than_the_span_is_no_gap(run):
    Path("data").write_text("fixedStep chrom=c start=11 step=50\n1\n2\n20\n21\n")
    decoded = run("decode", "data")
    assert decoded.rows == [["c", "10", "61", "low"], ["c", "110", "161", "high"]]
    assert "gap" not in decoded.err


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.filterwarnings("ignore:.*has nothing on")
def test_a_track_for_each_column(run, form):
    model = sw.HMM(*CHAIN, sw.Independent([sw.Poisson([1, 20]), sw.Gaussian([0, 2], [1, 1])]))
    other = {"1": [-0.5] * 11 + [None, 3], "3": [1.5, 2.5]}
    files = saved(form, rows_of(), "depth"), saved("merged", rows_of(other), "ratio.bg")
    blank = np.nan
    expected = [
        np.column_stack([[*VALUES["chr1"], blank], [-0.5] * 11 + [blank, 3]]),
        np.column_stack([VALUES["chr2"], [blank] * 6]),
        [[blank, 1.5], [blank, 2.5]],
    ]
    assert_scores(scored := run("score", *files, model=model), model, expected)
    assert "ratio.bg has nothing on chr2" in scored.err
    run("score", files[0], model=model, error="reads 2 column.*there are 1 in depth")
    run("train", *files, "--freeze", "emissions", "-o", "fitted.json", model=model)
    fitted = json.loads(Path("fitted.json").read_text())
    assert (fitted["columns"], fitted["trained_on"]["bin_size"]) == (["depth", "ratio"], 100)
    ordered, swapped = (sw.custom.score(Path("fitted.json"), x) for x in [files, files[::-1]])
    assert ordered.rows == swapped.rows


def test_a_constant_track_takes_the_bins_of_another(run):
    model = sw.HMM(*CHAIN, sw.Independent([sw.Poisson([1, 20])] * 2))
    files = [saved("merged", rows_of({"c": x}), str(x[0])) for x in ([4, 4, 4], [0, 1, 2])]
    assert_scores(run("score", *files, model=model), model, [[[4, 0], [4, 1], [4, 2]]])


def test_tracks_that_do_not_match(run):
    model = sw.HMM(*CHAIN, sw.Independent([sw.Poisson([1, 20])] * 2))
    first = saved("bedGraph", rows_of(), "a")
    for rows, error in [
        (rows_of(size=50), "a has bins of 100 bases, and b has bins of 50"),
        (rows_of(first=350), "do not line up"),
        (rows_of({"scaffold": [1, 0]}), "no sequence is in all the tracks"),
    ]:
        run("score", first, saved("bedGraph", rows, "b"), model=model, error=error)
    run("score", first, saved("bedGraph", rows_of(), "b"), error="both have a sequence named chr1")


def test_successes_and_trials_at_scattered_sites(run):
    model = sw.HMM([0.5, 0.5], sw.StayOrRedraw([0.5, 0.5], rate=0.01), sw.Binomial([0.1, 0.9]))
    sites = [(99, 8, 9), (129, 0, 1), (4999, 0, 7)]
    files = [
        saved(form, [("c", row[0], row[0] + 1, row[column]) for row in sites], form)
        for column, form in [(1, "bigWig"), (2, "bedGraph")]
    ]
    expected = [[row[1:] for row in sites]]
    assert_scores(run("score", *files, model=model), model, expected, [[30, 4870]])
    run("score", *files[::-1], model=model, error="bedGraph with bigWig, c:100-100: expected succ")


@pytest.mark.parametrize("form", ["merged", "fixedStep", "merged bigWig"])
def test_values_are_symbols_for_a_categorical_model(run, form):
    model = sw.HMM(*CHAIN, sw.Categorical([[0.7, 0.2, 0.1], [0.1, 0.1, 0.8]], alphabet="210"))
    data = saved(form, rows_of({"c": [2, 2, 0, None, 1, 2]}))
    assert_scores(
        run("score", data, "--gaps", "missing", model=model), model, [[0, 0, 2, -1, 1, 0]]
    )
    run("score", saved(form, rows_of()), model=model, error="expected one of .*20")


def test_a_headed_table_is_a_track_only_if_it_is_said_to_be(run):
    text = "chrom\tstart\tend\tdepth\n" + bedgraph(merged(rows_of()))
    for name in ("x.tsv", "x.bedGraph"):
        Path(name).write_text(text)
    assert "--bin-size 100 splits them" in run("score", "x.tsv").err
    for arguments in (["x.bedGraph"], ["x.tsv", "--bin-size", 100]):
        assert_scores(run("score", *arguments), COUNTS, list(VALUES.values()))
    frame = pl.read_csv("x.tsv", separator="\t")
    assert [row[1] for row in sw.custom.score(COUNTS, frame, bin_size=100).rows] == [12, 6]
    with pytest.raises(sw.InputError, match="are for tracks"):
        sw.custom.score(COUNTS, [1, 2], bin_size=100)


def test_labels_errors_and_figures_are_in_coordinates(run):
    data = saved("merged bigWig", rows_of())
    Path("known.bed").write_text("1\t700\t1200\thigh\n2\t300\t600\thigh\n2\t610\t650\thigh\n")
    trained = run("train", data, "--labels", "known.bed", "--others", "low")
    means = json.loads(trained.out)["emissions"]["means"]
    assert means == pytest.approx({"low": 0.6, "high": 20})
    assert "1 label(s) on chr2 cover the start of no site" in trained.err
    run("decode", saved("merged", rows_of({"c": [0, 0, 1, 2.5]})), error="data, c:601-700: ")
    data = saved("bigWig", rows_of({"chr1": [0] * 10 + [None] * 20 + [20] * 5}))
    for call in (sw.custom.decode, sw.custom.posterior):
        result = call(COUNTS, data, gaps="skip")
        assert result.plot().axes[0].get_xlim() == (300, 3800)
        ((_, edges, means),) = result._profile().tracks()
        assert (edges[10:12].tolist(), means[10].tolist()) == ([1300, 3300], [0, 0])


def test_a_model_remembers_its_bins(cli):
    fitted = sw.custom.train(COUNTS, saved("merged", rows_of()))
    with pytest.warns(
        sw.StrandwiseWarning, match="trained on bins of 100 bases, and these have 50"
    ):
        sw.custom.score(fitted, saved("merged", rows_of(size=50)))


def test_a_bigwig_too_large_to_hold(run, monkeypatch):
    monkeypatch.setattr("strandwise.formats.tracks.bigwig.intervals.MAX_INTERVALS", 17)
    run("score", saved("bigWig", rows_of()), error="over 17 intervals")


def test_a_damaged_bigwig(run):
    content = Path(saved("bigWig", rows_of())).read_bytes()
    for length in (10, 200, 400):
        Path("cut").write_bytes(content[:length])
        run("score", "cut", error="cut: .*truncated")


def test_reading_needs_no_model(cli):
    files = [saved(form, rows_of(), form) for form in ("merged", "fixedStep", "bigWig")]
    reader = SeriesReader(files, ObservationKind())
    for series, (name, values) in zip(reader.series(), VALUES.items(), strict=True):
        assert (series.name, series.starts[0]) == (name, 300)
        assert series.values.T.tolist() == [values] * 3
    assert (reader.bin_size, reader.columns) == (100, files)
    (series,) = SeriesReader("pos a b\n5 1 2\n9 3 4\n", ObservationKind()).series()
    assert series.values.tolist() == [[1, 2], [3, 4]]
