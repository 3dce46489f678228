"""`strandwise ancestry paint`."""

import contextlib
import gc
import gzip
import json
import re
from pathlib import Path

import cyvcf2
import numpy as np
import polars as pl
import pytest

import strandwise as sw
from strandwise.ancestry.painting import evidence, open_study, painter, results
from strandwise.ancestry.painting.preparing import spool
from strandwise.cli.main import run
from strandwise.report.page import Page

import painting_builders as build
from painting_builders import FILES, NAMES, POSITIONS, SITES, dosage_accuracy, painted, table

REFERENCE, QUERY, TRUTH = build.study()


@pytest.fixture
def paint(cli, monkeypatch):
    """Without the report, which is most of a small run's time."""
    build.write_study(REFERENCE, QUERY)
    monkeypatch.setattr(sw.ancestry.painting.Painting, "_page", lambda _: Page("", [], "", []))
    return lambda *more, error=None, out="out": cli(
        "ancestry", "paint", "query.vcf", *FILES, "-o", out, *more, error=error
    )


@pytest.fixture(scope="module")
def plain_painting(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("plain")):
        build.write_study(REFERENCE, QUERY)
        assert run(["ancestry", "paint", "query.vcf", *FILES, "-o", "out", "--quiet"]) == 0
        return painted("out")


def record():
    return json.loads(Path("out/run.json").read_text())


def edit(path, change):
    """`change` takes the records, as lists of cells."""
    lines = Path(path).read_text().splitlines()
    header, rows = (
        [line for line in lines if line[0] == "#"],
        [line.split("\t") for line in lines if line[0] != "#"],
    )
    Path(path).write_text("\n".join([*header, *map("\t".join, change(rows) or rows)]) + "\n")


def test_tracts_and_parameters_are_recovered(cli):
    build.write_study(REFERENCE, QUERY)
    Path("panel.txt").write_text(Path("panel.txt").read_text() + "<script>\tnorth\n")
    result = cli("ancestry", "paint", "query.vcf", *FILES, "-o", "out")
    assert (painted("out") == TRUTH).mean() > 0.98
    assert record()["generations"] == pytest.approx(build.GENERATIONS, rel=0.25)
    low, high = record()["generations_interval"]
    assert low < build.GENERATIONS < high < 2 * low and len(record()["waves"]) == 1
    assert re.search(r"interval \d+ to \d+", result.out + result.err)
    assert "95% confidence interval</th>" in Path("out/report.html").read_text()
    assert record()["proportions"] == pytest.approx(build.SHARES, abs=0.06)
    assert record()["phase_switches_a_cm"] < 0.01
    proportions = np.eye(3)[TRUTH].mean(axis=(0, 2))
    np.testing.assert_allclose(table("out/ancestry.tsv")[NAMES], proportions, atol=0.03)
    assert "1 of the panel's 46 samples are not in the reference" in result.err
    assert "&lt;script&gt;" in Path("out/report.html").read_text()
    assert sorted(record()["files"]) == sorted(path.name for path in Path("out").iterdir())


def test_all_layouts_say_the_same(paint, monkeypatch):
    monkeypatch.setattr("strandwise.data.genotypes._BLOCK_CELLS", 2**17)
    monkeypatch.setattr(spool, "_BLOCK_CALLS", 4000)
    paint()
    calls, flare = painted("out"), cyvcf2.VCF("out/anc.vcf.gz")
    assert "##ANCESTRY=<north=0,south=1,east=2>" in flare.raw_header
    rows = [
        (np.hstack([one.format("AN1"), one.format("AN2")]), one.genotype.array()[:, :2].copy())
        for one in flare
    ]
    np.testing.assert_array_equal(np.swapaxes(rows, 0, 1), [calls, QUERY])
    segments = table("out/msp.tsv", skip_rows=1)
    assert segments.columns[:8] == [
        "#chm",
        "spos",
        "epos",
        "sgpos",
        "egpos",
        "n snps",
        "q0.0",
        "q0.1",
    ]
    counts = segments["n snps"].to_numpy()
    np.testing.assert_array_equal(
        np.repeat(segments[:, 6:].to_numpy(), counts, 0), calls.reshape(2 * SITES, -1)
    )
    assert (np.repeat(segments["spos"], counts) <= POSITIONS + 1).all()
    assert (np.repeat(segments["epos"], counts) > POSITIONS + 1).all()
    posteriors = table("out/fb.tsv", skip_rows=1)
    assert posteriors.columns[4:8] == [
        *(f"q0:::hap1:::{name}" for name in NAMES),
        "q0:::hap2:::north",
    ]
    probabilities = posteriors[:, 4:].to_numpy().reshape(2 * SITES, -1, 2, 3)
    np.testing.assert_allclose(probabilities.sum(axis=3), 1, atol=1e-4)
    assert (probabilities.argmax(axis=3) == calls).mean() > 0.999
    assert (calls == TRUTH)[probabilities.max(axis=3) > 0.99].mean() > 0.99


def test_phase_errors_and_missing_calls(paint):
    random = np.random.default_rng(1)
    flipped = (random.random(QUERY.shape[:2]) < 0.04).cumsum(axis=0)[..., None] % 2
    calls = np.where(
        random.random(flipped.shape) < 0.01, -1, np.where(flipped, QUERY[..., ::-1], QUERY)
    )
    calls[:, 3] = -1
    build.write_calls("query.vcf", calls, "q")
    assert "unknown, since they have no calls: q3" in paint("--quiet").err
    found = painted("out")
    assert (found[:, 3] == -1).all()
    assert table("out/ancestry.tsv").row(3) == ("q3", None, None, None)
    assert dosage_accuracy(np.delete(found, 3, 1), np.delete(TRUTH, 3, 1)) > 0.97
    assert record()["phase_switches_a_cm"] == pytest.approx(1, rel=0.35)


@pytest.mark.parametrize("phased", [True, False])
def test_a_male_x_has_one_haplotype(paint, phased):
    build.write_calls(
        "query.vcf", QUERY[:, :8] if phased else np.sort(QUERY[:, :8]), "q", phased=phased
    )

    def make_male(rows):
        for row, allele in zip(rows[SITES:], QUERY[SITES:, 2, 0], strict=True):
            row[11] = str(allele)

    edit("query.vcf", make_male)
    paint()
    found, truth = painted("out"), TRUTH[:, :8]
    assert (found[SITES:, 2, 1] == -1).all()
    assert (found[SITES:, 2, 0] == truth[SITES:, 2, 0]).mean() > 0.95
    assert dosage_accuracy(found[:SITES], truth[:SITES]) > 0.97
    assert re.fullmatch(
        r"[01]:[012]:\.", gzip.decompress(Path("out/anc.vcf.gz").read_bytes()).decode().split()[-6]
    )
    if not phased:
        assert np.count_nonzero(np.diff(found, axis=0)) < 1.3 * np.count_nonzero(
            np.diff(truth, axis=0)
        )
        dosages = table("out/dosages.tsv")[:SITES, 4:].to_numpy().reshape(SITES, 8, 3)
        assert np.abs(dosages - np.eye(3)[truth[:SITES]].sum(axis=2)).mean() < 0.05


def swap_alleles(rows):
    for row in rows[::3]:
        row[3], row[4] = row[4], row[3].lower()
        row[9:] = [cell.translate(str.maketrans("01", "10")) for cell in row[9:]]


def add_an_alt(rows):
    for row in rows[::3]:
        row[4], row[9:] = "T,G", [cell.replace("1", "2") for cell in row[9:]]


def flip_strands(rows):
    for row in rows[::3]:
        row[3:5] = "T", "C"


def add_strangers(rows):
    for row in rows:
        row[0] = f"chr{row[0]}"
    changes = [{0: "chr9"}, {1: "7"}, {1: "8"}, {4: "C"}, {}]
    return rows + [
        [change.get(place, cell) for place, cell in enumerate(rows[0])] for change in changes
    ]


@pytest.mark.parametrize("path", ["query.vcf", "reference.vcf"])
@pytest.mark.parametrize(
    "change", [swap_alleles, add_an_alt, flip_strands, add_strangers, lambda rows: rows[::-1]]
)
def test_markers_are_matched_however_they_are_written(paint, plain_painting, path, change):
    edit(path, change)
    paint()
    assert (painted("out") == plain_painting).mean() > 0.9995
    dropped = record()["markers_dropped"]
    assert record()["markers_used"] == 2 * SITES
    assert sorted(dropped.values()) == (
        [1, 1, 1, 2] if (change, path) == (add_strangers, "query.vcf") else []
    )


def test_palindromes_are_dropped_where_strands_differ(paint):
    def palindromes(rows):
        for row in rows[1::3]:
            row[4] = "T"

    edit("reference.vcf", palindromes)
    edit("query.vcf", lambda rows: palindromes(rows) or flip_strands(rows))
    paint()
    assert record()["markers_dropped"] == {"A/T or C/G, whose strand cannot be told": 400}


def test_a_query_in_the_reference_does_not_copy_itself(paint):
    build.write_calls("reference.vcf", np.concatenate([REFERENCE, QUERY[:, :1]], axis=1), "r")
    Path("reference.vcf").write_text(Path("reference.vcf").read_text().replace("\tr45\n", "\tq0\n"))
    Path("panel.txt").write_text(Path("panel.txt").read_text() + "q0\teast\n")
    assert "1 queries are in the reference too" in paint().err
    assert (painted("out")[:, 0] == TRUTH[:, 0]).mean() > 0.95


def test_a_reference_with_males_and_missing_calls(paint):
    calls = np.where(np.random.default_rng(2).random(REFERENCE.shape) < 0.01, -1, REFERENCE)
    calls[SITES:, ::2, 1] = -1
    build.write_calls("reference.vcf", calls, "r")
    filled = (calls[:SITES] < 0).sum() + (calls[SITES:] < 0).sum() - SITES * 23
    assert f"{filled:,} missing reference calls" in paint().err
    assert (painted("out") == TRUTH).mean() > 0.97


def test_candidates_do_as_well_as_the_whole_panel(paint, monkeypatch):
    reference, query, truth = build.study(people=10, members=200)
    build.write_study(reference, query)
    paint(out="whole")
    monkeypatch.setattr(evidence, "WHOLE_PANEL", 100)
    paint()
    assert (painted("out") == truth).mean() > max(0.98, (painted("whole") == truth).mean() - 0.005)


def with_short_stretches(fraction, probability):
    """Of south within north. They end with this probability at each marker, 0.04 cM on."""
    random, truth = np.random.default_rng(3), np.where(TRUTH == 2, 2, 0)
    draws = random.random((2 * SITES, 80)) < fraction
    excursions = build.held(draws, probability, random).reshape(QUERY.shape)
    members = REFERENCE.reshape(2 * SITES, 3, -1)[:, :, random.integers(30, size=(40, 2))]
    calls = np.where(truth == 2, members[:, 2], np.where(excursions, members[:, 1], members[:, 0]))
    build.write_calls("query.vcf", calls, "q")
    return truth, np.where((truth == 0) & excursions, 1, truth)


def test_very_short_stretches_like_another_panel_are_miscopying(paint):
    truth, _ = with_short_stretches(0.2, 0.25)
    assert "of the north ancestry looks like another panel" in paint("--quiet").err
    assert (painted("out") == truth).mean() > 0.98
    assert record()["miscopying_by_ancestry"][0] > 0.1
    paint("--miscopying", 0)
    assert (painted("out") == truth).mean() < 0.96
    assert record()["miscopying"] == 0
    paint("--miscopying", 0.15)
    assert record()["miscopying_by_ancestry"] == [0.15] * 3


@pytest.mark.parametrize("given", [None, 20])
def test_longer_ones_are_an_older_wave(paint, given):
    _, truth = with_short_stretches(0.2, 0.04)
    said = paint(*(["--generations", given] if given else []))
    assert "two waves of admixture" in said.out + said.err
    means = table("out/ancestry.tsv")[NAMES].to_numpy().mean(axis=0)
    np.testing.assert_allclose(means, np.eye(3)[truth].mean(axis=(0, 1, 2)), atol=0.02)
    latest, older = record()["waves"]
    assert older["generations"] == pytest.approx(100, rel=0.25)
    if given:
        assert (latest["generations"], latest["interval"]) == (given, None)
    else:
        assert latest["interval"][0] < build.GENERATIONS < latest["interval"][1]


def test_an_interrupted_run_resumes_and_threads_change_nothing(paint, cli, monkeypatch):
    monkeypatch.setattr(painter, "_BATCH_BINS", SITES)
    paint("--threads", 3, out="plain")
    real, started = painter.paint_batch, []

    def interrupted(*arguments):
        started.append(arguments)
        if len(started) == 4:
            raise MemoryError
        return real(*arguments)

    monkeypatch.setattr(painter, "paint_batch", interrupted)
    with pytest.raises(AssertionError, match="out of memory"):
        paint("--threads", 1)
    assert [path.name for path in Path("out").iterdir()] == ["checkpoints"]
    damaged, *whole = Path("out/checkpoints").iterdir()
    damaged.write_bytes(damaged.read_bytes()[:300])
    paint("--threads", 1)
    assert record()["pieces_resumed"] == len(whole) > 0
    assert Path("out/fb.tsv").read_text() == Path("plain/fb.tsv").read_text()


def test_a_chromosome_that_the_map_lacks_is_not_painted(paint):
    edit("genetic.map", lambda rows: rows[:SITES])
    assert "not painted: X" in paint("--quiet", "--no-fb").err
    assert not Path("out/fb.tsv").exists()
    assert record()["markers_dropped"] == {"on a chromosome that the map lacks": SITES}


def shift(rows):
    for row in rows[7:]:
        row[1] = str(int(row[1]) + 1)


def set_cell(place, text):
    return lambda rows: rows[5].__setitem__(place, text)


@pytest.mark.parametrize(
    ("path", "change", "message"),
    [
        ("query.vcf", shift, r"only 7 markers match, of the query's 1,200 \(0.6%\)"),
        (
            "query.vcf",
            lambda rows: [["c", *row[1:]] for row in rows],
            "no sequence name of the reference",
        ),
        ("query.vcf", set_cell(9, "0|1|1"), "has ploidy 3"),
        (
            "reference.vcf",
            set_cell(9, "0/1"),
            "must be a phased VCF.* 1 markers are not wholly phased",
        ),
        ("genetic.map", set_cell(2, "0"), "line 6: the map runs backwards"),
        (
            "genetic.map",
            lambda rows: [["7", *row[1:]] for row in rows[:SITES]],
            "no sequence name of the map",
        ),
        ("panel.txt", lambda rows: rows[:15], "needs 2 to 10 ancestries, and the panel has 1"),
        ("panel.txt", lambda rows: [*rows, ["ghost", "west"]], "0 haplotypes of west"),
    ],
)
def test_refusals(paint, path, change, message):
    edit(path, change)
    paint(error=message)
    assert not Path("out").exists()


def test_scoring_tracts_by_hand(cli):
    Path("ours.tsv").write_text(
        "sample haplotype chrom start end ancestry\na 0 chr1 10 40 x\na 0 chr1 40 100 y\na 1 "
        "chr1 10 100 X\nb 0 1 0 9 x\n"
    )
    Path("truth.tsv").write_text(
        "sample haplotype chrom first_marker_pos last_marker_pos ancestry\n"
        "a 1 1 1 50 x\na 1 1 51 80 y\na 1 1 81 200 x\na 2 1 1 80 x\na 2 1 81 200 y\n"
    )
    result = cli(
        "ancestry", "evaluate", "ours.tsv", "--truth", "truth.tsv", "--report", "page.html"
    )
    assert list(map(float, result.rows[1])) == pytest.approx(
        [1, 130 / 180, 170 / 180, 1, 3], abs=1e-6
    )
    assert "1 painted samples have no true tracts" in result.err


def test_the_simulators_output_can_be_painted_and_scored(cli):
    shape = [
        "--grid",
        "2x1",
        "--decay",
        1,
        "--per-square",
        20,
        "--generations",
        3,
        "--chromosomes",
        2,
    ]
    cli("ancestry", "simulate", *shape, "--markers", 800, "--fst", 0.5, "--seed", 1, "-o", "sim")
    files = [
        "--reference",
        "sim/founders.vcf.gz",
        "--panel",
        "sim/founders.panel",
        "--map",
        "sim/genetic.map",
    ]
    cli("ancestry", "paint", "sim/genotypes.vcf.gz", *files, "-o", "out")
    assert (
        float(cli("ancestry", "evaluate", "out", "--truth", "sim/truth_tracts.tsv").rows[1][1])
        > 0.98
    )
    proportions = cli("ancestry", "evaluate", "out", "--truth", "sim/truth.tsv", "--realised")
    assert float(proportions.rows[3][3]) > 0.9


def test_a_simulation_from_real_founders_keeps_their_names(paint, cli):
    founders = ["--founders", "reference.vcf", "--populations", "panel.txt", "--map", "genetic.map"]
    shape = ["--grid", "3x1", "--decay", 1, "--generations", 5]
    cli("ancestry", "simulate", *founders, *shape, "--seed", 1, "-o", "sim")
    assert set(table("sim/founders.panel", has_header=False)[:, 1]) == set(NAMES)
    assert json.loads(Path("sim/run.json").read_text())["ancestries"] == NAMES
    cli("ancestry", "paint", "sim/genotypes.vcf.gz", *FILES, "-o", "out")
    scored = cli("ancestry", "evaluate", "out", "--truth", "sim/truth_tracts.tsv")
    assert float(scored.rows[1][1]) > 0.98
    proportions = cli("ancestry", "evaluate", "out", "--truth", "sim/truth.tsv", "--realised")
    assert float(proportions.rows[3][3]) > 0.9
    table("out/ancestry.tsv").drop("east").write_csv("part.tsv", separator="\t")
    cli("ancestry", "evaluate", "part.tsv", "--truth", "sim/truth.tsv", error="the column q1")


def test_rfmixs_files_keep_names_exactly(paint):
    text = Path("query.vcf").read_text()
    first = re.search(r"FORMAT\t(\S+)", text)[1]
    Path("query.vcf").write_text(text.replace(f"\t{first}\t", "\t-q1\t"))
    paint()
    assert all("\t-q1" in Path("out", one).read_text() for one in ("msp.tsv", "fb.tsv"))


def test_a_maps_23_serves_x(paint):
    paint()
    edit("genetic.map", lambda rows: [[row[0].replace("X", "23"), *row[1:]] for row in rows])
    paint(out="other")
    assert Path("other/msp.tsv").read_text() == Path("out/msp.tsv").read_text()


PATHS = {"reference": "reference.vcf", "panel": "panel.txt", "genetic_map": "genetic.map"}


@pytest.mark.parametrize("phased", [True, False])
def test_inputs_in_memory_give_what_the_files_give(paint, phased):
    calls = QUERY[:, :4].copy()
    calls[::50, 1] = -1
    build.write_calls("query.vcf", calls if phased else np.sort(calls), "q", phased=phased)

    def make_male(rows):
        for row in rows[SITES:]:
            row[11] = row[11][0]

    edit("query.vcf", make_male)
    paint()
    markers = build.MARKERS
    genetic_map = {"chrom": markers.chromosomes, "position": POSITIONS + 1, "cm": POSITIONS / 1e6}
    painting = sw.ancestry.paint(
        sw.ancestry.read_genotypes("query.vcf"),
        reference=sw.ancestry.read_genotypes("reference.vcf"),
        panel=np.repeat(NAMES, 15),
        genetic_map=pl.DataFrame(genetic_map),
    )
    for folder in ("first", "again"):
        painting.save(folder)
        for name in ("tracts.tsv", "fb.tsv"):
            assert Path(folder, name).read_text() == Path("out", name).read_text()
    tracts = table("out/tracts.tsv", schema_overrides={"chrom": pl.String})
    assert painting.to_frame().drop("posterior").equals(tracts.drop("posterior"))
    proportions = painting.proportions_frame()[NAMES]
    np.testing.assert_allclose(proportions, table("out/ancestry.tsv")[NAMES], atol=1e-6)
    with pytest.raises(sw.InputError, match="`study` needs chromosomes"):
        sw.ancestry.paint(QUERY.sum(axis=2).T, **PATHS)


def test_scratch_pieces_die_with_the_result_and_a_folder_s_stay(paint):
    with open_study("query.vcf", *PATHS.values()) as study:
        kept, scratch = sw.ancestry.paint(study, "pieces"), sw.ancestry.paint(study)
        assert sw.ancestry.paint(study, "pieces").resumed == len(kept.paths)
    assert results.totals_of(kept).shares.shape == (40, 3)
    with pytest.raises(sw.InputError, match="the study is closed"):
        kept.save("late")
    paths = [painting.paths[0, 0] for painting in (kept, scratch)]
    del kept, scratch
    gc.collect()
    assert [path.exists() for path in paths] == [True, False]


def test_the_figure_shows_the_named_samples(paint):
    painting = sw.ancestry.paint("query.vcf", **PATHS)
    (axes,) = painting.plot_chromosomes(["q39", "q2"]).axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["q39", "q2"]
    rows = np.asarray(axes.images[0].get_array())[[0, 3, 7, 10], :, 0]
    drawn = (rows == 0xE6).mean(axis=1)  # the red of south's colour
    np.testing.assert_allclose(drawn, (TRUTH[:, [39, 2]] == 1).mean(axis=0).ravel(), atol=0.04)
    with pytest.raises(sw.InputError, match="`samples` must name painted samples, not 'r0'"):
        painting.plot_chromosomes(["r0"])


def write_close_study(ancestries):
    """A fifth of north is like south, and of south like north, in pieces of about 1 cM."""
    random = np.random.default_rng(5)
    founders = random.integers(2, size=(2 * SITES, 3, 5))

    def descendants(own):
        shared = build.held(random.random(own.shape) < 0.2, 0.04, random) & (own < 2)
        copied = build.held(random.integers(5, size=own.shape), 0.02, random)
        alleles = founders[np.arange(2 * SITES)[:, None], own ^ shared, copied]
        return (alleles ^ (random.random(own.shape) < 0.002)).reshape(2 * SITES, -1, 2)

    members = np.tile(np.repeat(np.arange(3), 30), (2 * SITES, 1))
    reference, query = descendants(members), descendants(ancestries.reshape(2 * SITES, -1))
    build.write_study(reference, query)
    return query


@pytest.mark.parametrize("phased", [True, False])
def test_pieces_that_close_panels_show_themselves_are_no_wave(paint, phased):
    truth = np.broadcast_to(np.arange(40)[:, None] % 3, QUERY.shape)
    build.write_calls("query.vcf", write_close_study(truth), "q", phased=phased)
    said = paint()
    assert (
        "The panels are close" in said.err
        and "no admixture that can be dated" in said.out + said.err
    )
    assert record()["generations_interval"] == [1, 2000]
    own = table("out/ancestry.tsv")[NAMES].to_numpy()[np.arange(40), truth[0, :, 0]]
    assert own.mean() > 0.98


def test_a_true_wave_is_dated_through_close_panels(paint):
    write_close_study(TRUTH)
    assert "The panels are close" in paint().err
    (wave,) = record()["waves"]
    assert wave["interval"][0] < build.GENERATIONS < wave["interval"][1] < 2 * build.GENERATIONS
    means = table("out/ancestry.tsv")[NAMES].to_numpy().mean(axis=0)
    np.testing.assert_allclose(means, np.eye(3)[TRUTH].mean(axis=(0, 1, 2)), atol=0.05)
