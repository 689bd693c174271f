"""Headers that lie, formats that change, and files that are no recording at all."""

import struct

import numpy as np
import pytest
from pytest import approx

from airsift.audio.decode import decoded_blocks
from airsift.audio.timeline import Timeline
from airsift.errors import RecordingError
from tests.support.captures import with_edits, wma_stating
from tests.support.media import DEMO, RATE, decoded, demo, encode, open_track, timecode, wav, write

SOURCE = timecode(30)


def declared_s(data):
    with open_track(data) as track:
        return track.facts.declared_s


def with_data_size(data, size):
    field = data.index(b"data") + 4
    return data[:field] + struct.pack("<I", size) + data[field + 4 :]


@pytest.mark.parametrize(
    ("container", "codec", "rate"),
    [
        ("wav", "pcm_s24le", 96_000),
        ("wav", "pcm_alaw", 8_000),
        ("wav", "pcm_u8", 22_050),
        ("wav", "pcm_f64le", 44_056),
        ("aiff", "pcm_s16be", 44_100),
        ("flac", "flac", 44_100),
        ("mp3", "mp3", 44_100),
        ("mp4", "aac", 44_100),
        ("ogg", "libopus", 48_000),
    ],
)
def test_a_whole_file_is_read_to_the_sample(container, codec, rate):
    audio = decoded(encode(SOURCE, container, codec, rate=rate))
    assert audio.seconds == approx(30, abs=0.01)
    assert (audio.reader.holes, audio.reader.ending.shortfall_s) == ([], 0)
    assert [audio.source_time(moment, SOURCE) for moment in (0, 29)] == [0, 29]
    assert audio.samples.std() == approx(SOURCE.std(), rel=0.1)


def test_variable_rate_mp3_with_no_header():
    source = np.concatenate([np.zeros(15 * RATE), SOURCE[: 15 * RATE]])
    data = encode(source, "mp3", "mp3", options={"write_xing": "0"}, qscale=True, global_quality=0)
    audio = decoded(data)
    assert declared_s(data) > 40
    assert (audio.seconds, audio.reader.ending.shortfall_s) == (approx(30, abs=0.1), 0)


@pytest.mark.parametrize(
    ("container", "codec"),
    [
        ("wav", "pcm_s16le"),
        ("flac", "flac"),
        ("mp3", "mp3"),
        ("matroska", "mp2"),
        ("asf", "wmav2"),
        ("aiff", "pcm_s16be"),
        ("flv", "mp3"),
    ],
)
def test_a_truncated_file_has_its_true_length(container, codec):
    data = encode(SOURCE, container, codec, rate=44_100, bit_rate=64_000)
    data = data[: len(data) // 2 + 1]
    audio = decoded(data)
    assert (audio.seconds, declared_s(data)) == (approx(15, abs=0.5), approx(30, abs=0.1))
    assert audio.reader.ending.shortfall_s == approx(15, abs=0.5)


SHORT = SOURCE[: 8 * RATE]
COVER = b"ID3\4\0\0\0\x08\0\0" + np.random.default_rng(2).bytes(1 << 17)


@pytest.mark.parametrize(
    ("container", "codec"),
    [
        ("caf", "pcm_s16le"),
        ("w64", "pcm_s16le"),
        ("wav", "mp2"),
        ("avi", "mp2"),
        ("mxf", "pcm_s16le"),
    ],
)
def test_a_cut_file_that_states_only_its_size(container, codec):
    data = encode(SHORT, container, codec, video_s=8 * (container == "mxf"))
    assert decoded(data).error is None
    assert decoded(data[: len(data) // 2]).reader.ending.shortfall_s == approx(4, abs=0.5)


@pytest.mark.parametrize("header", ["Info", "another encoder's", "VBRI"])
@pytest.mark.parametrize("cover", [b"", COVER], ids=["plain", "cover"])
def test_a_cut_mp3(header, cover):
    data = bytearray(encode(SHORT, "mp3", "mp3", options={"id3v2_version": "0"}))
    at = data.index(b"Info")
    if header == "VBRI":
        frames, size = data[at + 8 : at + 12], data[at + 12 : at + 16]
        data[at:54] = bytes(36 - at) + b"VBRI\0\1\0\0\0\0" + size + frames
    elif header != "Info":
        data[at + 120 : at + 124] = b"GOGO"
    assert decoded(cover + data).error is None
    cut = decoded(cover + data[: len(data) // 2])
    assert (cut.seconds, cut.reader.ending.shortfall_s) == approx((4, 4), abs=0.2)


@pytest.mark.parametrize(
    ("container", "codec"),
    [("ogg", "libopus"), ("mpegts", "mp2"), ("mpeg", "mp2"), ("latm", "aac"), ("mxf", "pcm_s16le")],
)
def test_an_end_that_was_never_written_is_reported(container, codec):
    data = encode(SHORT, container, codec, video_s=8 * (container == "mxf"))
    kept = len(data) * 5 // 8
    assert "the audio stops at" in decoded(data[:kept].ljust(len(data), b"\0")).error


def test_audio_after_a_size_that_was_not_updated_is_reported():
    data = encode(SHORT, "aiff", "pcm_s16be", rate=RATE)
    assert decoded(data + data[-6 * RATE :]).reader.ending.shortfall_s == approx(3, abs=0.1)


@pytest.mark.parametrize("container", ["mpeg", "matroska", "flv", "asf", "avi", "mp4"])
def test_pictures_that_take_most_bytes_and_outlast_the_sound(container):
    data = encode(SHORT[: 2 * RATE], container, "mp3", rate=44_100, video_s=9, grain=True)
    audio = decoded(data)
    assert (audio.seconds, audio.error) == (approx(2, abs=0.1), None)


def test_junk_around_a_whole_mp3_is_no_loss():
    junk, data = b"\xde\xad" * 60_000, encode(SHORT, "mp3", "mp3", options={"id3v2_version": "0"})
    audio = decoded(junk + data + junk)
    assert (audio.seconds, audio.error) == (approx(8, abs=0.1), None)


@pytest.mark.parametrize("hours", [5, 960])
@pytest.mark.parametrize(
    ("container", "codec"),
    [("ogg", "libopus"), ("ogg", "flac"), ("webm", "libopus"), ("matroska", "mp2"), ("nut", "mp2")],
)
def test_a_stream_that_was_long_on_air(container, codec, hours):
    data = encode(SHORT, container, codec, starts_at_s=hours * 3600)
    audio = decoded(data)
    assert (audio.seconds, audio.error) == (approx(8, abs=0.1), None)
    assert declared_s(data) == approx(8, abs=1.1)
    assert audio.source_time(6, SOURCE) == approx(6, abs=0.05)


@pytest.mark.parametrize("spans_s", [[(7, 20)], [(2, 9), (15, 21)]], ids=["trimmed", "edited"])
def test_what_an_edit_list_leaves_out_is_not_heard(spans_s):
    audio = decoded(with_edits(encode(SOURCE, "mp4", "aac", rate=RATE), *spans_s))
    assert (audio.seconds, audio.error) == (approx(13, abs=0.1), None)
    assert audio.source_time(0, SOURCE) == spans_s[0][0]
    assert audio.source_time(12, SOURCE) == approx(spans_s[-1][1] - 1, abs=0.07)


@pytest.mark.parametrize("bit_rate", [64_000, 192_000])
def test_wma_whose_packets_state_wrong_durations(bit_rate):
    audio = decoded(wma_stating(SOURCE, bit_rate))
    assert (audio.seconds, audio.error) == (approx(30, abs=0.2), None)


@pytest.mark.parametrize("size", [0, 2 * 5 * RATE, 0x7FFFFFFF, 0xFFFFFFFF])
def test_wav_with_a_wrong_size_field(size):
    audio = decoded(with_data_size(wav(SOURCE), size))
    assert (audio.seconds, audio.reader.ending.shortfall_s) == (30, 0)


def test_a_wrong_size_field_is_still_recorded():
    assert declared_s(with_data_size(wav(SOURCE), 2 * 5 * RATE)) == 5


def test_chunks_after_the_audio_are_not_audio():
    assert decoded(wav(SOURCE) + b"iXML" + struct.pack("<I", 64_000) + b"x" * 64_000).seconds == 30


@pytest.mark.parametrize("options", [{"rf64": "always"}, {"write_bext": "1"}])
def test_rf64_and_bwf(options):
    data = encode(SOURCE, "wav", "pcm_s24le", options=options)
    assert (decoded(data).seconds, declared_s(data)) == (30, 30)


@pytest.mark.parametrize(
    ("container", "codec"), [("mp3", "mp3"), ("adts", "aac"), ("mpegts", "mp2"), ("mpegts", "aac")]
)
def test_the_sample_rate_changes(container, codec):
    thirds = zip(np.split(SOURCE, 3), (48_000, 32_000, 44_100), strict=True)
    audio = decoded(b"".join(encode(third, container, codec, rate=rate) for third, rate in thirds))
    assert audio.seconds == approx(30, abs=0.3)
    for moment in (5, 12, 18, 28):
        assert audio.source_time(moment, SOURCE) == approx(moment, abs=0.3)


@pytest.mark.parametrize(
    ("container", "codec"), [("mpegts", "ac3"), ("ac3", "ac3"), ("adts", "aac")]
)
def test_stereo_to_surround_and_back(container, codec):
    first, middle, last = np.split(SOURCE, 3)
    parts = [np.stack([first] * 2), np.outer([0, 0, 1, 0, 0, 0], middle), np.stack([last] * 2)]
    audio = decoded(b"".join(encode(part, container, codec) for part in parts))
    assert (audio.seconds, audio.reader.holes) == (approx(30, abs=0.2), [])
    for moment in (5, 12, 18, 28):
        assert audio.source_time(moment, SOURCE) == approx(moment, abs=0.2)


@pytest.mark.parametrize(("container", "codec"), [("mpegts", "aac"), ("mpeg", "ac3")])
def test_the_codec_changes(container, codec):
    first, second = np.split(SOURCE, 2)
    audio = decoded(encode(first, container, "mp2") + encode(second, container, codec))
    assert audio.seconds == approx(30, abs=0.2)
    assert audio.source_time(20, SOURCE) == approx(20, abs=0.2)


def test_floats_that_are_not_finite():
    source = SOURCE.copy()
    source[::5000], source[7::9000], source[11::7000] = np.nan, np.inf, -1e30
    source[10 * RATE : 12 * RATE] = np.nan
    audio = decoded(encode(source, "wav", "pcm_f32le", rate=RATE))
    assert np.abs(audio.samples).max() < 1
    assert audio.reader.holes == [approx((10, 12), abs=0.001)]


@pytest.mark.parametrize("count", [1, 2, 321, 801, 9600])
@pytest.mark.parametrize("rate", [8_000, 16_000, 44_100])
def test_tiny_recordings(count, rate):
    data = bytearray(wav(SOURCE[:count]))
    data[24:32] = struct.pack("<II", rate, 2 * rate)
    audio = decoded(data)
    assert (audio.seconds, len(audio.samples)) == (count / rate, -(-count * RATE // rate))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "the file is empty"),
        (b"Minutes of the meeting.\n" * 99, "it is not audio or video"),
        (encode([], "matroska", "", video_s=1), "it has pictures but no sound"),
        (wav(SOURCE)[:24] + struct.pack("<I", 3) + wav(SOURCE)[28:], "its sample rate is 3 Hz"),
        (wav(SOURCE)[:22] + struct.pack("<H", 200) + wav(SOURCE)[24:], "200 channels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(data, cause):
    with pytest.raises(RecordingError, match=cause):
        decoded(data)


@pytest.mark.parametrize(
    "listing",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:30\n#EXTINF:30,\n{}\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile other.ts\n",
    ],
)
@pytest.mark.parametrize("recognised", [True, False])
def test_a_list_opens_no_other_file(tmp_path, monkeypatch, listing, recognised):
    other = write(tmp_path / "other.ts", encode(SOURCE, "mpegts", "mp2"))
    monkeypatch.chdir(tmp_path)
    if not recognised:  # FFmpeg itself must be unable to follow it
        monkeypatch.setattr("airsift.audio.container._LIST_STARTS", ())
    with pytest.raises(RecordingError):
        decoded(listing.format(other).encode())


def test_ogg_vorbis_with_its_inexact_timestamps_is_read_to_the_sample():
    np.testing.assert_array_equal(decoded(DEMO.read_bytes()).samples, demo())


@pytest.mark.parametrize("container", ["mp4", "matroska"])
def test_he_aac_whose_core_runs_at_half_the_rate(container):
    # FFmpeg cannot encode HE-AAC, so this is a plain core under an HE-AAC configuration.
    core = encode(np.stack([SOURCE] * 2), container, "aac", rate=24_000)
    data = core.replace(bytes.fromhex("131056e500"), bytes.fromhex("2b11880000"), 1)
    with open_track(data) as track:
        assert {block.rate for block in decoded_blocks(track, Timeline(track, None, mark_s=0))} == {
            48_000
        }
    audio = decoded(data)
    assert (audio.seconds, audio.reader.holes) == (approx(30, abs=0.1), [])
    assert audio.source_time(28, SOURCE) == approx(28, abs=0.1)


@pytest.mark.filterwarnings("error")
def test_tags_in_an_old_encoding_are_read_with_no_warning():
    latin_1_title = b"ID3\3\0\0\0\0\0\x0fTIT2\0\0\0\5\0\0\3\xe9\xe8\xff\xfe"
    audio = encode(demo(0, 3), "mp3", "mp3", options={"id3v2_version": "0"})
    assert decoded(latin_1_title + audio).seconds == approx(3, abs=0.1)


@pytest.mark.parametrize("silent_s", [0, 2])
def test_frames_that_pass_themselves_off_as_pcm_are_found(silent_s):
    stereo = np.stack([demo(0, 12)] * 2)
    frames = encode(stereo, "mp2", "mp2", rate=44_100)
    header = encode(stereo[:, :160], "wav", "pcm_s16le", rate=44_100).partition(b"data")[0]
    with open_track(header + b"data" + bytes(4 + 176_400 * silent_s) + frames) as track:
        assert track.facts.codec == "mp2"
