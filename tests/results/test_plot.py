"""What a notebook calls: `segment`'s tables and spans, and `plot`."""

import io

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import to_hex

import airsift
from airsift.results.colours import COLOURS
from tests.support.jobs import put, rows
from tests.support.media import DEMO, RATE, demo, encode, wav

LONG = np.tile(demo(), 4)


@pytest.fixture(autouse=True)
def no_window():
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plot")
    airsift.label(put(folder / "fm/a.wav", wav(demo())), folder / "out", workers=1)
    return folder / "out"


@pytest.mark.parametrize("form", ["samples", "stream with a hole"])
def test_a_span_has_the_rows_of_the_whole_on_the_same_timeline(form):
    recording = LONG
    if form != "samples":
        stream = encode(LONG, "mpegts", "mp2", rate=RATE)
        hole = len(stream) * 145 // 240 // 188 * 188
        recording = io.BytesIO(stream[:hole] + stream[hole + 188 * 300 :])
    whole = airsift.segment(recording).to_pylist()
    span = airsift.segment(recording, start=140.05, end=162).to_pylist()
    expected = [row for row in whole if row["end_s"] > 140.05 and row["start_s"] < 162]
    assert [(r["end_s"], r["label"]) for r in span] == [
        (min(row["end_s"], 162), row["label"]) for row in expected
    ]
    assert span[0]["start_s"] == 140.05
    assert ("missing" in {row["label"] for row in span}) == (form != "samples")
    with pytest.raises(airsift.UsageError, match="ends before start"):
        airsift.segment(recording, start=400)


def test_segment_returns_tags_and_scores(out):
    recording = out.parent / "fm/a.wav"
    tags = airsift.segment(recording, table="tags").sort_by(
        [(c, "ascending") for c in ("start_s", "tag")]
    )
    assert tags.to_pylist() == [{k: r[k] for k in tags.column_names} for r in rows(out, "tags")]
    scores = airsift.segment(recording, table="scores", start=2, end=25).to_pydict()
    assert scores["start_s"] == pytest.approx(np.arange(20, 250) / 10)
    by_hand = 10 * np.log10(demo(2, 25).reshape(230, -1).var(axis=1))
    assert scores["level_db"] == pytest.approx(by_hand, abs=0.2)
    assert np.mean(scores["speech"][:100]) > 0 > np.mean(scores["speech"][130:])


def drawn(figure):
    """Each bar of the top row, and the names of the rows."""
    bars = [
        (*path.get_extents().intervalx.round(3), to_hex(bars.get_facecolor()[0]))
        for bars in figure.axes[0].collections
        for path in bars.get_paths()
    ]
    return sorted(bars), [axes.get_label() for axes in figure.axes]


def test_plot_draws_audio_stored_rows_and_tables_alike(out):
    segments = airsift.segment(out.parent / "fm/a.wav")
    bars = [(r["start_s"], r["end_s"], COLOURS[r["label"]]) for r in segments.to_pylist()]
    for figure in (airsift.plot(out.parent / "fm/a.wav"), airsift.plot("fm/a.wav", out=out)):
        assert drawn(figure) == (bars, ["labels", "tags", "scores", "level"])
    for table in (segments, airsift.query(out, "FROM segments").to_pandas()):
        assert drawn(airsift.plot(table)) == (bars, ["labels"])
    figure = airsift.plot(DEMO, start=10, end=20, model="knn-bn", min_segment=2)
    assert (figure.axes[0].get_xlim(), drawn(figure)[1]) == ((10, 20), ["labels", "level"])
    figure.savefig(io.BytesIO())
    with pytest.raises(airsift.UsageError, match="0 recordings end in"):
        airsift.plot("m/a.wav", out=out)
