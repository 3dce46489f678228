"""A track on any scale marks the bins that its reads mark, or is refused."""

import http.server
import threading
from collections import deque
from pathlib import Path

import numpy as np
import pysam
import pytest
from scipy.stats import poisson
from track_builders import write_bigwig

import strandwise as sw
from strandwise import chromatin
from strandwise.chromatin.binarizing.footprint import Footprint
from strandwise.chromatin.binarizing.kernels import QUEUE, count_fragments, filter_depths
from strandwise.chromatin.binarizing.poisson import enriched
from strandwise.chromatin.binarizing.wiener import wiener_filter

from chromatin_builders import chip_reads, pileup

SIZE = 400_000
MIDDLES, SIGNS = chip_reads(SIZE, seed=0)
COUNTS = np.bincount(MIDDLES // 200, minlength=SIZE // 200)
RIGHT = poisson.isf(1e-4, COUNTS.mean()) <= COUNTS
EDGES = np.arange(0, SIZE + 1, 200)


def bed_graph(path, starts, ends, values, form=".6g"):
    rows = zip(starts.tolist(), ends.tolist(), values.tolist(), strict=True)
    Path(path).write_text("".join(f"1\t{a}\t{b}\t{value:{form}}\n" for a, b, value in rows))
    return path


def marked(*files, **options):
    result = chromatin.binarize([("c", "m", *files)], {"chr1": SIZE}, **options)
    return result.bins("c")["chr1"][0] == 1


def jaccard(found, right=RIGHT):
    return (found & right).sum() / (found | right).sum()


@pytest.mark.parametrize(
    ("window", "scale", "form", "copies"),
    [(1, 20.152, ".6g", 1), (10, 1e-3, ".6g", 1), (50, 0.0337, ".2f", 1), (25, 403.1, ".5f", 2)],
)
def test_a_pileup_of_fragments(tmp_path, window, scale, form, copies):
    starts, ends, depths = pileup(MIDDLES - 100, MIDDLES + 100, window)
    track = bed_graph(tmp_path / "x", starts, ends, copies * depths * scale, form)
    assert jaccard(marked(track)) > 0.95


def test_fragments_of_many_lengths(tmp_path):
    halves = np.random.default_rng(0).normal(110, 20, len(MIDDLES)).astype(int)
    starts, ends, depths = pileup(MIDDLES - halves, MIDDLES + halves, 1)
    assert jaccard(marked(bed_graph(tmp_path / "x", starts, ends, 0.7 * depths))) > 0.9


@pytest.mark.parametrize("window", [1, 50])
def test_deep_peaks_do_not_pass_for_long_fragments(tmp_path, window):
    middles = chip_reads(SIZE, seed=1, depth=25)[0]
    halves = np.random.default_rng(0).normal(110, 20, len(middles)).astype(int)
    track = bed_graph(tmp_path / "x", *pileup(middles - halves, middles + halves, window))
    counts = np.bincount(middles // 200, minlength=len(COUNTS))
    result = chromatin.binarize([("c", "m", track)], {"chr1": SIZE})
    assert jaccard(result.bins("c")["chr1"][0], poisson.isf(1e-4, counts.mean()) <= counts) > 0.9
    assert "differ in length" in str(result.notes)


@pytest.mark.parametrize(("length", "sigma", "window"), [(180, 0, 50), (200, 0.1, 10)])
def test_fragments_that_fill_no_whole_windows(tmp_path, length, sigma, window):
    middles = chip_reads(SIZE, seed=1, depth=8)[0]
    halves = (np.random.default_rng(0).lognormal(0, sigma, len(middles)) * length / 2).astype(int)
    track = bed_graph(tmp_path / "x", *pileup(middles - halves, middles + halves, window))
    counts = np.bincount(middles // 200, minlength=len(COUNTS))
    assert jaccard(marked(track), poisson.isf(1e-4, counts.mean()) <= counts) > 0.93


@pytest.mark.parametrize("window", [1, 50])
def test_fragments_of_widely_varying_lengths_are_refused(tmp_path, window):
    halves = np.random.default_rng(0).lognormal(4.9, 0.6, len(MIDDLES)).clip(20, 400).astype(int)
    track = bed_graph(tmp_path / "x", *pileup(MIDDLES - halves, MIDDLES + halves, window))
    with pytest.raises(sw.InputError, match=r"differ in length.*min_agreement"):
        marked(track)


def test_mates_that_were_extended_one_by_one_count_once(tmp_path):
    halves = np.random.default_rng(0).normal(110, 20, len(MIDDLES)).astype(int)
    starts = np.append(MIDDLES - halves, MIDDLES + halves - 200)
    track = bed_graph(tmp_path / "x", *pileup(starts, starts + 200, 1))
    result = chromatin.binarize([("c", "m", track)], {"chr1": SIZE}, min_agreement=0)
    assert "both mates" in str(result.notes + result.warnings)
    assert jaccard(result.bins("c")["chr1"][0] == 1) > 0.9


def test_clumped_reads_that_are_said_to_be_fragments_are_no_pairs(tmp_path):
    rng = np.random.default_rng(0)
    middles = np.repeat(MIDDLES, rng.geometric(0.6, len(MIDDLES)))
    middles += rng.integers(-20, 20, len(middles))
    counts = np.bincount(middles // 200, minlength=len(COUNTS))
    track = bed_graph(tmp_path / "x", *pileup(middles - 75, middles + 75, 1))
    assert jaccard(marked(track, shift=75), poisson.isf(1e-4, counts.mean()) <= counts) > 0.97


@pytest.mark.parametrize(("window", "bin_size"), [(1, 200), (50, 200), (20, 70)])
def test_the_filter_against_its_twin(window, bin_size):
    rng = np.random.default_rng(window)
    middles, halves = rng.integers(2000, 6000, 300), rng.normal(100, 10, 300).astype(int)
    starts, ends, depths = pileup(middles - halves, middles + halves, window)
    area = depths @ (ends - starts) / len(middles)
    response = wiener_filter(Footprint(area, 20, False), window, bin_size).response
    counts = np.zeros(8400 // bin_size, np.float32)
    filter_depths(starts, ends, 1.0 * depths, response, area, bin_size, counts)
    steps = np.bincount(starts, depths, 8400) - np.bincount(ends, depths, 8400)
    longer = np.append(response, response[-1] + np.arange(1, 8400) / area)
    before = np.convolve(steps, longer)[len(response) // 2 :][:8401:bin_size]
    np.testing.assert_allclose(counts, np.diff(before), atol=1e-3)
    assert counts.sum() == pytest.approx(len(middles), abs=0.01)
    right = np.bincount(middles // bin_size, minlength=len(counts))
    assert np.sum((counts - right) ** 2) < 35 / bin_size * len(middles)  # Poisson noise gives 1


def test_the_form_of_a_track_changes_nothing(tmp_path, monkeypatch):
    runs = pileup(MIDDLES - 100, MIDDLES + 100, 50)
    whole = marked(bed_graph(tmp_path / "a", *runs))
    write_bigwig(tmp_path / "b", {"1": SIZE}, [("1", *map(int, row)) for row in np.transpose(runs)])
    order = np.random.default_rng(0).permutation(len(runs[0]))
    monkeypatch.setattr("strandwise.formats.tables.lines._CHUNK", 20_000)
    bed_graph(tmp_path / "c", *(column[order] for column in runs))
    for name in "abc":
        np.testing.assert_array_equal(marked(tmp_path / name), whole)


def test_counts_in_bins_are_exact(tmp_path):
    track = bed_graph(tmp_path / "x", EDGES[:-1], EDGES[1:], COUNTS * 1e6 / COUNTS.sum())
    np.testing.assert_array_equal(marked(track), RIGHT)


@pytest.mark.parametrize(
    ("length", "window", "cause"),
    [(36, 1, "36 bases were not extended"), (200, 200, "each window"), (200, 1000, "wider than")],
)
def test_a_track_that_lost_its_fragments_is_refused(tmp_path, length, window, cause):
    starts = np.where(SIGNS > 0, MIDDLES - 100, MIDDLES + 100 - length)
    track = bed_graph(tmp_path / "x", *pileup(starts, starts + length, window))
    with pytest.raises(sw.InputError, match=f"{cause}.*min_agreement"):
        marked(track)
    with pytest.warns(sw.StrandwiseWarning, match=cause):
        assert jaccard(marked(track, min_agreement=0)) > (0.2 if window > 200 else 0.65)


@pytest.mark.parametrize("form", [".6g", ".3f"])
def test_a_mean_depth_is_refused(tmp_path, form):
    depths = np.bincount((MIDDLES[:, None] + np.arange(-100, 100)).ravel(), minlength=SIZE)
    means = depths.reshape(-1, 200).mean(axis=1) / 30
    with pytest.raises(sw.InputError, match="smoothed, averaged"):
        marked(bed_graph(tmp_path / "x", EDGES[:-1], EDGES[1:], means, form))


def test_signals_that_hold_no_counts(tmp_path):
    folds = (COUNTS + 1) / np.random.default_rng(0).uniform(0.9, 1.1, len(COUNTS))
    tracks = [bed_graph(tmp_path / f"{by}", EDGES[:-1], EDGES[1:], folds * by) for by in (0.01, 77)]
    with pytest.raises(sw.InputError, match=r"holds no counts.*from `threshold=0\.08"):
        marked(tracks[0])
    with pytest.warns(sw.StrandwiseWarning, match="holds no counts"):
        one, other = (marked(track, min_agreement=0.5) for track in tracks)
    assert (one == other).all() and jaccard(one) > 0.8
    clear = bed_graph(tmp_path / "x", EDGES[:-1], EDGES[1:], np.where(RIGHT, 60, folds))
    assert jaccard(marked(clear)) > 0.9
    logs = np.log2(folds / 3).round(3)
    track = bed_graph(tmp_path / "x", EDGES[:-1], EDGES[1:], logs)
    with pytest.raises(sw.InputError, match=r"negative.*threshold"):
        marked(track)
    np.testing.assert_array_equal(marked(track, threshold=1), logs >= 1)


def plain_fragments(depths, longest):
    """Base by base, with a queue of single fragments."""
    queue = deque()
    for place, depth in enumerate([*depths, 0]):
        while queue and (len(queue) > depth or place - queue[0] == longest):
            yield queue.popleft(), place
        queue.extend([place] * (depth - len(queue)))


@pytest.mark.parametrize("seed", range(6))
def test_the_kernel_against_its_twin(seed):
    rng = np.random.default_rng(seed)
    starts = rng.integers(50, 900, 120)
    runs = pileup(starts, starts + rng.integers(5, 30, len(starts)), 1)
    depths, expected = np.zeros(1000, int), np.zeros(4000)
    for start, end, depth in zip(*runs, strict=True):
        depths[start:end] = depth
    footprint, offset = 17.0 * (seed % 2), 3 * (seed % 3)
    for start, end in plain_fragments(depths.tolist(), 20):
        for middle in (start + end - 2 * offset, start + end + 2 * offset):  # in half bases
            expected[middle - 1 : middle + 1] += ((end - start) / footprint if footprint else 1) / 4
    counts, queue = np.zeros(200, np.float32), (np.zeros(QUEUE, int), np.zeros(QUEUE))
    count_fragments(*runs[:2], 1.0 * runs[2], 20, footprint, 1, 1.0 * offset, 10, *queue, counts)
    np.testing.assert_allclose(counts, expected.reshape(-1, 20).sum(axis=1), atol=1e-4)


@pytest.mark.parametrize("p_value", [1e-12, 1e-4, 0.3, 0.9])
@pytest.mark.parametrize("mean", [0.02, 3, 900])
def test_the_poisson_test_against_its_quantile(mean, p_value):
    rng = np.random.default_rng(0)
    counts = rng.poisson(mean * rng.gamma(1, 1, 2000)).astype(np.float32)
    right = counts >= max(poisson.isf(p_value, counts.mean(dtype=float)), 1)
    np.testing.assert_array_equal(enriched(counts, np.ones(2000, bool), p_value), right)
    control = rng.poisson(3, 2000).astype(np.float32)
    windows = np.convolve(control + 1.0, np.ones(11), "same")
    means = windows * counts.sum(dtype=float) / windows.sum()
    right = counts >= np.maximum(poisson.isf(p_value, means), 1)
    np.testing.assert_array_equal(enriched(counts, np.ones(2000, bool), p_value, control), right)


def test_a_folder_of_binarize_signal(cli):
    control = np.random.default_rng(1).poisson(2, len(COUNTS))
    Path("in").mkdir()
    rows = "".join(f"{count}\t-1\t{count * 0.0371:.4f}\n" for count in COUNTS)
    Path("in/a_chr1_signal.txt").write_text("a\tchr1\nK4\tK9\tK27\n" + rows)
    Path("in/a_chr1_controlsignal.txt").write_text(
        "a\tchr1\nInput\n" + "\n".join(map(str, control))
    )
    windows = np.convolve(control + 1, np.ones(11), "same")
    controlled = poisson.isf(1e-4, windows * COUNTS.sum() / windows.sum()) <= COUNTS
    for options, right in ((["--controls", "in"], controlled), ([], RIGHT)):
        said = cli("chromatin", "binarize", "in", *options, "-o", "out").err
        (file,) = chromatin.list_binarized("out")
        found = chromatin.read_bins(file, ["K4", "K27", "K9"])
        np.testing.assert_array_equal(found, [right, right, [2] * len(right)])
        assert ("were not used" in said) == (not options)
    Path("in/a_chr1_signal.txt").write_text("a\tchr1\nK4\tK9\n1\t2\n3\n")
    cli("chromatin", "binarize", "in", "-o", "out", error="line 4: expected 2 numbers")


def test_bedpe_with_odd_pairs(tmp_path):
    rows = [
        "1 1000 1036 1 1364 1400 proper 0 + -",
        "1 5000 5036 . -1 -1 alone 0 + .",
        "1 9000 9036 1 9e+04 90036 far 0 + -",
    ]
    (path := tmp_path / "x").write_text("\n".join(rows * 9))
    assert np.flatnonzero(marked(path)).tolist() == [5, 25, 45, 449]
    path.write_text("1 9000 9036 1 90000 90036 loop 0 . .\n" * 200)
    with pytest.raises(sw.InputError, match="contacts, or loops"):
        marked(path)


def test_a_cram_never_asks_for_its_reference(tmp_path, monkeypatch):
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("REF_PATH", f"http://127.0.0.1:{server.server_port}/%s")
        monkeypatch.setenv("REF_CACHE", str(tmp_path / "cache/%s"))
        (genome := tmp_path / "genome.fa").write_text(">chr1\n" + "ACGT" * (SIZE // 4) + "\n")
        options = {
            "header": {"SQ": [{"SN": "chr1", "LN": SIZE}]},
            "reference_filename": str(genome),
        }
        with pysam.AlignmentFile(cram := tmp_path / "x", "wc", **options) as file:
            for at in np.sort(MIDDLES):
                line = f"r\t0\tchr1\t{at - 99}\t60\t4M\t*\t0\t0\tACGT\tIIII"
                file.write(pysam.AlignedSegment.fromstring(line, file.header))
        result = chromatin.binarize([("c", "m", cram)], reference=genome.rename(tmp_path / "moved"))
        server.shutdown()
    np.testing.assert_array_equal(result.bins("c")["chr1"][0], RIGHT)
    assert not asked
