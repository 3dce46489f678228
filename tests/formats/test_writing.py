import numpy as np
import pybigtools
import pytest

from strandwise import InputError
from strandwise.formats.tracks.writing import TrackWriter
from strandwise.output.drafts import staged
from strandwise.output.streams import as_text_cell


def test_results_appear_together_or_not_at_all(tmp_path):
    old, new = tmp_path / "old.bed", tmp_path / "new.bed"
    old.write_text("earlier")
    with pytest.raises(KeyboardInterrupt), staged([old, new]) as drafts:
        for draft in drafts:
            draft.write_text("half")
        raise KeyboardInterrupt
    assert (list(tmp_path.iterdir()), old.read_text()) == ([old], "earlier")


def test_a_link_is_followed_and_never_reaches_an_input(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_text("input")
    link.symlink_to(real)
    with pytest.raises(InputError, match="also an input"), staged([link], inputs=[real]):
        pass
    with pytest.raises(InputError, match="two results"), staged([link, real]):
        pass
    with staged([link]) as (draft,):
        draft.write_text("result")
    assert (link.is_symlink(), real.read_text()) == (True, "result")


@pytest.mark.parametrize(
    ("text", "cell"),
    [("=1+1", "'=1+1"), ("@x", "'@x"), ("+", "+"), ("A+", "A+"), ('a"b', '"a""b"')],
)
def test_formulas_stay_text(text, cell):
    assert as_text_cell(text) == cell


def test_a_track_joins_equal_neighbours_across_pieces(tmp_path):
    track = TrackWriter(decimals=2)
    track.add("z", 10, np.array([0.5, 0.501, 0.25]), 0)
    track.add("z", 10, np.array([0.25, 0.25, 1]), 3)
    track.add("z", 10, np.array([1.0]), 8)
    track.add("a", 90, np.array([1.0, 1, 1]), np.array([0, 10, 50]), np.array([10, 20, 60]))
    track.write_bedgraph(tmp_path / "track.bg")
    track.write_bigwig(tmp_path / "track")
    expected = {
        "z": [(0, 2, 0.5), (2, 5, 0.25), (5, 6, 1), (8, 9, 1)],
        "a": [(0, 20, 1), (50, 60, 1)],
    }
    lines = [
        f"{name}\t{a}\t{b}\t{value}" for name, runs in expected.items() for a, b, value in runs
    ]
    assert (tmp_path / "track.bg").read_text().splitlines() == lines
    with (tmp_path / "track").open("rb") as stream:
        written = pybigtools.open(stream)
        assert written.chroms() == {"a": 90, "z": 10}
        assert {name: list(written.records(name)) for name in expected} == expected


def test_overlapping_sites_are_refused(tmp_path):
    track = TrackWriter(decimals=2)
    track.add("a", 90, np.array([0.1, 0.2]), np.array([4, 4]), np.array([5, 5]))
    for write in (track.write_bedgraph, track.write_bigwig):
        with pytest.raises(InputError, match="overlap at a:5"):
            write(tmp_path / "track")


def test_more_names_than_one_index_node_holds(tmp_path, monkeypatch):
    monkeypatch.setattr("strandwise.formats.tracks.bigwig.indexes._NODE_SIZE", 4)
    track = TrackWriter(decimals=2)
    for number in range(11):
        track.add(f"scaffold_{number}", number + 1, np.array([0.5]), number)
    track.write_bigwig(tmp_path / "x.bw")
    written = pybigtools.open(str(tmp_path / "x.bw"))
    assert written.chroms() == {f"scaffold_{number}": number + 1 for number in range(11)}
    for number in range(11):
        assert list(written.records(f"scaffold_{number}")) == [(number, number + 1, 0.5)]


def test_an_interrupt_among_the_renames_mixes_no_runs(tmp_path, monkeypatch):
    targets, copied = [tmp_path / name for name in "abc"], []
    for target in targets:
        target.write_text("old")

    def copymode(*paths):
        copied.append(paths)
        if len(copied) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr("shutil.copymode", copymode)
    with pytest.raises(KeyboardInterrupt), staged(targets) as drafts:
        for draft in drafts:
            draft.write_text("new")
    assert [target.read_text() for target in targets] == ["new"] * 3
