"""Silence, pauses and short segments, on cases worked by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import uniform_filter1d

import airsift
from airsift.analysis.pieces import cell_means
from airsift.analysis.segments import TickSpans, segments_of
from airsift.analysis.settings import Settings
from airsift.labels import Label
from tests.support.media import RATE, demo

LABEL_OF = dict(zip("nsmb_?", Label, strict=False))
LETTER_OF = {label: letter for letter, label in LABEL_OF.items()}


def shaped(text, **settings):
    """One letter a tick; a space starts another recording."""
    recordings = text.split()
    labels = np.array([LABEL_OF[letter] for letter in "".join(recordings)], np.int8)
    opens = np.concatenate([np.arange(len(one)) == 0 for one in recordings])
    ones = np.ones(len(labels), np.int64)
    spans = segments_of(TickSpans(ones, labels, 0.9 * ones, opens), Settings(**settings))
    words = zip(spans.opens, spans.labels, spans.ticks, strict=True)
    return "".join(" " * int(new) + LETTER_OF[label] * int(n) for new, label, n in words).strip()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ss___ss", "sssssss"),
        ("ss____ss", "ss____ss"),
        ("bb_n_ss", "bbsssss"),
        ("ss__mm__ss", "ss__mm__ss"),
        ("ss_?_ss", "ss_?_ss"),
        ("_ss_ _ss_", "_ss_ _ss_"),
    ],
)
def test_pauses_inside_talk_are_bridged(text, expected):
    assert shaped(text, max_pause=0.3) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ssssmssss", "sssssssss"),
        ("sssbmmmm", "sssmmmmm"),
        ("ssmss", "sssss"),
        ("ssss?ssss", "ssss?ssss"),
        ("???m???", "???m???"),
        ("mmmm s bbbb", "mmmm s bbbb"),
    ],
)
def test_short_segments_join_their_longer_neighbour(text, expected):
    assert shaped(text, min_segment=0.3, max_pause=0) == expected


def test_a_span_that_is_absorbed_twice_is_not_sure_of_its_new_label():
    labels = np.int8([Label.MUSIC, Label.BOTH, Label.SPEECH])
    spans = TickSpans(
        np.array([2, 3, 10]), labels, np.full(3, 0.99), np.array([True, False, False])
    )
    joined = segments_of(spans, Settings(min_segment=1))
    assert joined.labels.tolist() == [Label.SPEECH]
    assert joined.confidence[0] == pytest.approx(10 / 15, abs=0.01)


@given(st.text("nsmb_", min_size=1, max_size=60), st.integers(1, 9))
def test_no_short_segment_is_left(text, ticks):
    result = shaped(text, min_segment=ticks / 10)
    edges = np.flatnonzero(np.diff([0, *map(ord, result), 0]))
    assert len(result) == len(text)
    assert np.diff(edges).min() >= min(ticks, len(text))


@given(st.integers(1, 40), st.sets(st.integers(1, 39)))
def test_cell_means(ticks, cuts):
    starts = np.array([0, *sorted(cut for cut in cuts if cut < ticks)])
    ends = np.append(starts[1:], ticks)
    cells = np.random.default_rng(0).random((-(-ticks // 10) * 2, 3), np.float32)
    for mean, start, end in zip(cell_means(cells, starts, ends), starts, ends, strict=True):
        mostly_inside = [n for n in range(len(cells)) if start <= 5 * n + 2 < end]
        if mostly_inside:
            np.testing.assert_allclose(mean, cells[mostly_inside].mean(axis=0), rtol=1e-5)
        else:
            assert any((mean == cell).all() for cell in cells[start // 5 : start // 5 + 2])


def hiss(seconds, decibels):
    return np.random.default_rng(0).normal(0, 10 ** (decibels / 20), round(seconds * RATE))


@pytest.mark.parametrize("model", ["default", "knn-bn", "c45"])
@pytest.mark.parametrize(
    "quiet", [np.zeros(4 * RATE), hiss(4, -90), hiss(4, -62)], ids=["0", "-90", "-62"]
)
def test_silence_does_not_depend_on_its_surroundings(model, quiet):
    assert airsift.segment(quiet, model=model)["label"].to_pylist() == ["silence"]
    for gain in (1, 0.1):
        segments = airsift.segment(
            np.r_[demo(14, 20) * gain, quiet, demo(20, 26) * gain], model=model
        )
        silent = [
            (s["start_s"], s["end_s"]) for s in segments.to_pylist() if s["label"] == "silence"
        ]
        assert silent == [pytest.approx((6, 10), abs=0.2)]


def test_steady_music_keeps_its_label_at_minus_60_db():
    music = demo(47, 60)
    steady = music / uniform_filter1d(music**2, RATE // 5) ** 0.5 * 1e-3
    assert airsift.segment(steady)["label"].to_pylist() == ["music"]


@pytest.mark.parametrize("model", ["default", "knn-bn", "c45"])
def test_a_short_pause_is_part_of_the_talk(model):
    talk = np.r_[demo(0, 6), np.zeros(round(0.8 * RATE)), demo(7, 13)]
    assert airsift.segment(talk, model=model)["label"].to_pylist() == ["speech"]


def test_favouring_a_class_finds_more_of_it():
    mixes = [demo(0, 4) + demo(14, 18) * gain for gain in np.geomspace(0.1, 1e-3, 12)]

    def music_s(favour):
        segments = [s for mix in mixes for s in airsift.segment(mix, favour=favour).to_pylist()]
        return sum(s["end_s"] - s["start_s"] for s in segments if s["label"] in ("music", "both"))

    assert music_s("music") > music_s(None) > 0
