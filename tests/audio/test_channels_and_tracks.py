import numpy as np
import pytest

from airsift.errors import RecordingError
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


def test_line_up_on_every_track_is_heard_out():
    line_up = tone(130)
    tracks = [np.concatenate([line_up, rest]) for rest in (SILENT, TALK)]
    with open_track(encode(tracks, "matroska", "pcm_s16le", rate=RATE)) as track:
        assert track.facts.track == 1


def test_a_track_that_is_not_there():
    with pytest.raises(RecordingError, match="no track 2: its audio tracks are 0 to 1"):
        open_track(encode([TALK, TALK], "matroska", "flac", rate=RATE), 2)
