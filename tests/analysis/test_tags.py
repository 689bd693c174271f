"""Tags and `music_db`, from scores worked by hand and from the shipped net."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import airsift
from airsift.analysis.tags import tags_of
from airsift.labels import ANY_SPEECH, Label
from airsift.models.net.outputs import OUTPUTS
from tests.released.test_formats import STORED
from tests.support.jobs import put, rows
from tests.support.media import demo, wav


def stretches(output, log_odds, labels):
    tags = tags_of(OUTPUTS[output].tags(np.float32(log_odds), np.int8(labels)))
    return list(zip(tags.names.tolist(), tags.starts.tolist(), tags.ends.tolist(), strict=True))


def test_a_turn_stands_and_a_moment_does_not():
    log_odds = [4] * 30 + [-4] * 3 + [4] * 30 + [-4] * 20 + [-4] * 10 + [1] * 5
    labels = [Label.SPEECH] * 40 + [Label.BOTH] * 43 + [Label.MUSIC] * 10 + [Label.SPEECH] * 5
    assert stretches("female", log_odds, labels) == [
        ("female_voice", 0, 63),
        ("male_voice", 63, 83),
        ("female_voice", 93, 98),
    ]


def test_singing_lies_within_music():
    labels = [Label.SPEECH] * 20 + [Label.MUSIC] * 20 + [Label.SILENCE] * 20
    assert stretches("singing", [4] * 60, labels) == [("singing", 20, 40)]


@given(st.lists(st.tuples(st.floats(-30, 30), st.sampled_from(Label)), min_size=1, max_size=80))
def test_the_voices_cover_the_talk_once_whatever_the_scores(ticks):
    log_odds, labels = zip(*ticks, strict=True)
    covered = np.zeros(len(ticks), int)
    for _, start, end in stretches("female", log_odds, labels):
        covered[start:end] += 1
    assert covered.tolist() == [label.text in ANY_SPEECH for label in labels]


def test_the_tables_hold_voices_and_levels_but_not_from_a_net_of_format_1(tmp_path):
    recording = put(tmp_path / "fm" / "20240301-10.wav", wav(demo(10, 33.33)))
    airsift.label(recording, tmp_path / "new", path_pattern="{station}/%Y%m%d-%H.wav")
    segments, tags = rows(tmp_path / "new", "segments"), rows(tmp_path / "new", "tags")
    assert [s["label"] for s in segments] == ["speech", "music", "both"]
    assert [s["music_db"] is None for s in segments] == [True, True, False]
    columns = ("start_s", "end_s", "station", "aired_at")
    assert [[t[c] for c in columns] for t in tags if t["tag"] == "male_voice"] == [
        [s[c] for c in columns] for s in segments[::2]
    ]
    airsift.label(
        recording, tmp_path / "old", model=STORED / "format-1/finished/_airsift/model.airsift"
    )
    assert rows(tmp_path / "old", "tags") == []
    assert {s["music_db"] for s in rows(tmp_path / "old", "segments")} == {None}


@pytest.mark.parametrize("level_db", [-16, -8, 0])
def test_music_db_follows_the_mix(level_db):
    talk, music = (samples / samples.std() for samples in (demo(0, 12), demo(14, 26)))
    [segment] = airsift.segment(0.05 * (talk + music * 10 ** (level_db / 20))).to_pylist()
    assert segment["music_db"] == pytest.approx(level_db, abs=4)
