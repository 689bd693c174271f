import numpy as np
import pytest

from airsift.errors import RecordingError
from tests.support.captures import data_bursts, linear_timecode
from tests.support.media import RATE, decoded, demo, encode, open_track, tone, wav

TALK = demo(0, 12)
SILENT = np.zeros_like(TALK)


@pytest.mark.parametrize(
    "gains",
    [[1, 1], [1, -1], [1, 0], [0, 1], [0, 0, 1, 0, 0, 0], [0, 0, 0, 1, 0, 0], np.eye(64)[40]],
    ids=["same", "inverted", "left", "right", "centre", "fourth of six", "one of 64"],
)
def test_the_downmix_is_the_clean_recording(gains):
    mixed = decoded(encode(np.outer(gains, TALK), "wav", "pcm_f32le", rate=RATE)).samples
    np.testing.assert_allclose(mixed, TALK, atol=1e-6)


def test_inverting_one_side_of_true_stereo_changes_nothing():
    left, right = TALK + 0.3 * demo(14, 26), 0.7 * TALK + 0.5 * demo(46, 58)
    clean, inverted = (decoded(wav(np.stack([left, side]))).samples for side in (right, -right))
    np.testing.assert_allclose(clean, (left + right) / 2, atol=1e-4)
    np.testing.assert_allclose(inverted, clean, atol=1e-4)


INTERRUPTED_TONE = tone(12) * (np.arange(12 * RATE) % (3 * RATE) > RATE / 4)
HISS = np.random.default_rng(0).normal(0, 0.003, len(TALK))


@pytest.mark.parametrize(
    "dud", [SILENT, tone(12), INTERRUPTED_TONE, HISS], ids=["0", "tone", "ident", "hiss"]
)
@pytest.mark.parametrize("programme", [TALK, demo(14, 26)], ids=["talk", "music"])
def test_the_programme_track_is_chosen(dud, programme):
    with open_track(
        encode([dud, dud, programme, TALK], "matroska", "pcm_s16le", rate=RATE)
    ) as track:
        assert track.facts.track == 2


@pytest.mark.parametrize(("container", "codec"), [("mxf", "pcm_s24le"), ("mpegts", "mp2")])
def test_masters_and_multiplexes(container, codec):
    data = encode([tone(12), TALK], container, codec, video_s=12)
    assert decoded(data).source_time(3, TALK) == pytest.approx(3, abs=0.05)
    assert np.abs(decoded(data, 0).samples).max() == pytest.approx(0.125, abs=0.03)


NOT_PROGRAMME = {
    "timecode": [linear_timecode(12)],
    "timecode at 29.97": [linear_timecode(12, 29.97)],
    "AC-3": [*data_bursts(12)],
    "Dolby E": [*data_bursts(12, (0x6F872, 0x54E1F), 20)],
    "tone": [tone(12)],
}


@pytest.mark.parametrize("name", NOT_PROGRAMME)
@pytest.mark.parametrize("order", [1, -1], ids=["last", "first"])
def test_only_the_programme_channel_is_heard(name, order):
    channels = np.stack([TALK, *NOT_PROGRAMME[name]][::order])
    mixed = decoded(encode(channels, "matroska", "pcm_s24le", rate=RATE)).samples
    np.testing.assert_allclose(mixed, TALK, atol=1e-4)


@pytest.mark.parametrize("leak", [0, 0.003])
def test_a_silent_programme_beside_timecode_stays_silent(leak):
    channels = np.outer([1, leak], linear_timecode(12))
    assert decoded(encode(channels, "mp3", "mp3", bit_rate=128_000)).samples.std() < 0.005


def test_two_different_programmes_are_both_heard():
    music = demo(14, 26)
    mixed = decoded(wav(np.stack([TALK, music]))).samples
    assert (mixed**2).sum() == pytest.approx(((TALK**2).sum() + (music**2).sum()) / 4, rel=0.05)


@pytest.mark.parametrize("name", NOT_PROGRAMME)
def test_a_track_with_no_programme_is_passed_over(name):
    tracks = [np.stack(NOT_PROGRAMME[name]), np.stack([TALK, TALK])]
    with open_track(encode(tracks, "matroska", "pcm_s24le", rate=RATE)) as track:
        assert track.facts.track == 1


def test_data_alone_is_not_taken_for_noise():
    audio = decoded(encode(data_bursts(12), "matroska", "pcm_s16le", rate=RATE))
    assert audio.reader.holes == [(0, 12)]


@pytest.mark.parametrize(
    ("container", "codec"), [("mxf", "pcm_s24le"), ("mov", "pcm_s16le"), ("matroska", "flac")]
)
def test_surround_as_mono_tracks(container, codec):
    music = demo(14, 26) / 10
    tracks = [music, music, TALK, SILENT, tone(12), linear_timecode(12)]
    data = encode(tracks, container, codec, video_s=12)
    mixed, left = decoded(data), decoded(data, 0)
    assert (mixed.seconds, mixed.error) == (pytest.approx(12, abs=0.01), None)
    levels = [np.reshape(one, (120, -1)).std(axis=1) for one in (mixed.samples, TALK)]
    assert np.corrcoef(levels)[0, 1] > 0.95
    assert mixed.source_time(1, TALK) == 1
    assert mixed.samples.std() == pytest.approx(TALK.std() / 3, rel=0.1)
    assert left.source_time(3, music) == pytest.approx(3, abs=0.002)


def test_line_up_on_every_track_is_heard_out():
    line_up = tone(130)
    tracks = [np.concatenate([line_up, rest]) for rest in (SILENT, TALK)]
    with open_track(encode(tracks, "matroska", "pcm_s16le", rate=RATE)) as track:
        assert track.facts.track == 1


def test_a_track_that_is_not_there():
    with pytest.raises(RecordingError, match="no track 2: its audio tracks are 0 to 1"):
        open_track(encode([TALK, TALK], "matroska", "flac", rate=RATE), 2)
