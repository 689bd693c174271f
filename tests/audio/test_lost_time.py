"""Gaps, damage and broken clocks: later audio keeps its time, and holes are reported."""

import io

import av
import numpy as np
import pytest
from pytest import approx

import airsift
from airsift.errors import RecordingError
from tests.support.captures import in_turn
from tests.support.jobs import by_name
from tests.support.media import RATE, byte_at, decoded, encode, timecode, write

SOURCE = timecode(60)
CODEC_DELAY_S = 0.08


def assert_on_time(audio, *moments, late_by=0.0, within=CODEC_DELAY_S):
    for moment in moments:
        assert audio.source_time(moment + late_by, SOURCE) == approx(moment, abs=within)


def restamped(data, container, shift):
    """The same packets, each moved by `shift(its time)` seconds."""
    buffer = io.BytesIO()
    with av.open(io.BytesIO(data)) as source, av.open(buffer, "w", container) as output:
        stream = output.add_stream_from_template(source.streams.audio[0])
        for packet in source.demux(audio=0):
            if packet.size and (seconds := shift(packet.pts * packet.time_base)) is not None:
                packet.pts = packet.dts = packet.pts + round(seconds / packet.time_base)
                packet.stream = stream
                output.mux(packet)
    return buffer.getvalue()


@pytest.mark.parametrize("codec", ["mp2", "aac", "ac3"])
@pytest.mark.parametrize("gap_s", [5, 20])
def test_missing_transport_packets_leave_a_hole(codec, gap_s):
    data = encode(SOURCE, "mpegts", codec)
    first, last = byte_at(data, 15) + 3 * 188, byte_at(data, 15 + gap_s) + 2 * 188
    audio = decoded(data[:first] + data[last:])
    assert audio.reader.holes == [approx((15, 15 + gap_s), abs=0.8)]
    assert_on_time(audio, 5, 40, 58)


@pytest.mark.parametrize(("container", "codec"), [("matroska", "flac"), ("mp4", "aac")])
def test_a_gap_in_a_container_leaves_a_hole(container, codec):
    whole = encode(SOURCE, container, codec)
    audio = decoded(restamped(whole, container, lambda t: None if 21.5 < t < 23.5 else 0))
    assert audio.reader.holes == [approx((21.5, 23.5), abs=0.15)]
    assert_on_time(audio, 20.5, 24, 58)


@pytest.mark.parametrize(
    ("container", "codec", "within"),
    [
        ("mp3", "mp3", 0.1),
        ("mp2", "mp2", 0.1),
        ("ac3", "ac3", 0.1),
        ("adts", "aac", 0.3),
        ("latm", "aac", 0.3),
        ("flac", "flac", 0.001),
        ("ogg", "libopus", 0.02),
        ("mpegts", "mp2", 0.05),
    ],
)
@pytest.mark.parametrize("junk", ["zeros", "garbled"])
def test_a_damaged_stretch_keeps_its_length(container, codec, within, junk):
    data = bytearray(encode(SOURCE, container, codec))
    first, last = byte_at(data, 20) + 77, byte_at(data, 30) + 77
    data[first:last] = (
        np.random.default_rng(1).bytes(last - first) if junk == "garbled" else bytes(last - first)
    )
    audio = decoded(data)
    assert sum(end - start for start, end in audio.reader.holes) == approx(10, abs=1.5)
    assert_on_time(audio, 10, 35, 58, within=within)


@pytest.mark.parametrize(
    ("container", "late_s"), [("mpegts", 4), ("mpegts", 12), ("matroska", 4), ("mov", 4)]
)
def test_audio_that_starts_after_the_pictures(container, late_s):
    audio = decoded(
        encode(SOURCE[: 20 * RATE], container, "mp2", starts_at_s=late_s, video_s=late_s + 20)
    )
    assert audio.reader.holes == [approx((0, late_s), abs=0.1)]
    assert_on_time(audio, 1, 18, late_by=late_s)


@pytest.mark.parametrize("second_starts_at_s", [0, 10])
def test_joined_captures_make_one_timeline(second_starts_at_s):
    first = encode(SOURCE[: 30 * RATE], "mpegts", "mp2")
    second = encode(SOURCE[30 * RATE :], "mpegts", "mp2", starts_at_s=second_starts_at_s)
    audio = decoded(first + second)
    assert (audio.seconds, audio.reader.holes) == (approx(60, abs=0.1), [])
    assert audio.reader.ending.clock_jumps == 1
    assert_on_time(audio, 29, 31, 58)


def rejoined(container, first_at_s, second_at_s, **second):
    """Ten seconds, and the next ten from a recorder that was started again."""
    halves = np.split(SOURCE[: 20 * RATE], 2)
    codec = {"ogg": "libopus", "flv": "aac"}.get(container, "mp2")
    first = encode(halves[0], container, codec, starts_at_s=first_at_s)
    return decoded(first + encode(halves[1], container, codec, starts_at_s=second_at_s, **second))


@pytest.mark.parametrize("container", ["mpegts", "mpeg", "matroska", "flv", "ogg"])
def test_a_long_outage_is_lost_time(container):
    audio = rejoined(container, 5_000, 5_000 + 10 + 700)
    assert audio.reader.holes == [approx((10, 710), abs=0.1)]
    assert audio.source_time(715, SOURCE) == approx(15, abs=0.1)
    assert "doubt" not in audio.error


@pytest.mark.parametrize(
    ("first_at_s", "second_at_s", "options"),
    [
        (5_000, 0, {}),
        (0, 5_000, {"mpegts_flags": "initial_discontinuity"}),
        (0, 5_000, {"mpegts_start_pid": "0x200", "mpegts_service_id": "7"}),
    ],
    ids=["from zero", "flagged", "another service"],
)
def test_a_clock_that_shows_it_is_new_loses_no_time(first_at_s, second_at_s, options):
    audio = rejoined("mpegts", first_at_s, second_at_s, options=options)
    assert (audio.seconds, audio.error) == (approx(20, abs=0.1), None)


@pytest.mark.parametrize(
    ("container", "first_at_s", "second_at_s"),
    [("mpegts", 0, 90_000), ("mpegts", 50_000, 20_000), ("ogg", 0, 90_000), ("ogg", 5_000, 100)],
)
def test_a_leap_that_cannot_be_explained_is_in_doubt(container, first_at_s, second_at_s):
    audio = rejoined(container, first_at_s, second_at_s)
    assert (audio.seconds, audio.reader.ending.clock_jumps) == (approx(20, abs=0.1), 1)
    assert audio.error == "an unknown time may be lost at 10.0 s, so later air times are in doubt"


def test_the_summary_counts_recordings_in_doubt(tmp_path):
    first, second = (
        encode(SOURCE[: RATE * 3], "mpegts", "mp2", starts_at_s=s) for s in (0, 40_000)
    )
    write(tmp_path / "in" / "leap.ts", first + second)
    write(tmp_path / "in" / "plain.ts", first)
    for _ in ("labelled now", "done earlier"):
        summary = airsift.label(tmp_path / "in", tmp_path / "out")
        assert (summary.ok, summary.partial, summary.in_doubt) == (1, 1, 1)
        assert "later air times are in doubt: 1" in str(summary)
    row = by_name(tmp_path / "out")["leap.ts"]
    assert (row["status"], row["clock_jumps"]) == ("partial", 1)


def test_a_service_that_comes_back_after_another():
    other = {"options": {"mpegts_start_pid": "0x200", "mpegts_service_id": "7"}}
    audio = decoded(in_turn(SOURCE, *[("mpegts", "mp2", rest) for rest in ({}, other, {})]))
    assert (audio.seconds, audio.error) == (approx(60, abs=0.1), None)
    assert_on_time(audio, 10, 30, 50)


def test_bare_latm_that_starts_in_silence():
    source = np.concatenate([np.zeros(4 * RATE), SOURCE[: 4 * RATE]])
    audio = decoded(encode(source, "latm", "aac"))
    assert (audio.seconds, audio.error) == (approx(8, abs=0.05), None)
    assert_on_time(audio, 0.5, 3, late_by=4)


@pytest.mark.parametrize(
    "options",
    [{"mpegts_start_pid": "0x200"}, {"mpegts_start_pid": "0x200", "mpegts_service_id": "7"}],
)
def test_a_joined_capture_with_other_stream_numbers_is_followed(options):
    first = encode(SOURCE[: 30 * RATE], "mpegts", "mp2")
    audio = decoded(first + encode(SOURCE[30 * RATE :], "mpegts", "mp2", options=options))
    assert audio.seconds == approx(60, abs=0.1)
    assert_on_time(audio, 29, 31, 58)


@pytest.mark.parametrize(
    ("container", "codec"), [("mp3", "mp3"), ("adts", "aac"), ("ogg", "libopus")]
)
def test_files_joined_end_to_end_lose_and_invent_nothing(container, codec):
    halves = [encode(half, container, codec) for half in np.split(SOURCE, 2)]
    cover = np.random.default_rng(2).bytes(1 << 17)
    tag = b"ID3\4\0\0\0\x08\0\0" + cover if container == "mp3" else b""
    audio = decoded(halves[0] + tag + halves[1])
    assert audio.seconds == approx(60, abs=0.25)
    assert (audio.reader.holes, audio.reader.ending.shortfall_s) == ([], 0)
    assert_on_time(audio, 29, 31, 58, within=0.2)


@pytest.mark.parametrize("error_s", [-20, 100, 5_000])
def test_one_wrong_timestamp_moves_nothing(error_s):
    data = encode(SOURCE, "mpegts", "mp2", starts_at_s=50)
    wrong = encode(SOURCE, "mpegts", "mp2", starts_at_s=50 + error_s)
    start = byte_at(data, 30)
    audio = decoded(data[:start] + wrong[start : start + 188] + data[start + 188 :])
    assert (audio.seconds, audio.reader.holes) == (approx(60, abs=0.1), [])
    assert_on_time(audio, 29, 31, 58)


def test_several_wrong_timestamps_in_a_row_are_no_outage():
    data, *wrong = (
        encode(SOURCE[: 9 * RATE], "mpegts", "mp2", starts_at_s=s) for s in (0, 3e3, 7e3)
    )
    data = bytearray(data)
    for at_s, other in zip((4, 4.05), wrong, strict=True):
        start = byte_at(other, at_s)
        data[start : start + 188] = other[start : start + 188]
    audio = decoded(data)
    assert (audio.seconds, audio.error) == (approx(9, abs=0.1), None)


def test_an_insert_on_a_clock_of_its_own_is_no_outage():
    captures = [("mpegts", "mp2", {"starts_at_s": at_s}) for at_s in (5_000, 0, 5_012)]
    audio = decoded(in_turn(SOURCE[: 18 * RATE], *captures))
    assert (audio.seconds, audio.error) == (approx(18, abs=0.1), None)


@pytest.mark.parametrize("container", ["matroska", "mp4"])
def test_an_absurd_jump_in_a_container_invents_no_hours(container):
    whole = encode(SOURCE, container, "aac")
    audio = decoded(restamped(whole, container, lambda t: 36_000 * (t > 30)))
    assert audio.seconds == approx(60, abs=0.2)
    assert "air times are in doubt" in audio.error
    assert_on_time(audio, 29, 31, 58)


def test_the_33_bit_clock_wraps():
    audio = decoded(encode(SOURCE, "mpegts", "mp2", starts_at_s=2**33 / 90_000 - 30))
    assert (audio.seconds, audio.reader.holes) == (approx(60, abs=0.1), [])
    assert_on_time(audio, 10, 58)


def test_a_small_file_that_claims_years_is_refused():
    whole = encode(SOURCE[: 5 * RATE], "matroska", "aac")
    with pytest.raises(RecordingError, match="days; the limit is 31 days"):
        decoded(restamped(whole, "matroska", lambda t: 1e8 * (t > 2)))


def test_gaps_that_dwarf_the_audio_are_refused():
    whole = encode(SOURCE, "mpegts", "mp2")
    with pytest.raises(RecordingError, match="times as much missing time"):
        decoded(restamped(whole, "mpegts", lambda t: 500 * int(t)))


def test_a_zeroed_start_is_lost_time_but_a_late_start_is_not(tmp_path):
    data = encode(SOURCE, "mp3", "mp3")
    first = byte_at(data, 5)
    assert_on_time(decoded(bytes(first) + data[first:]), 6, 58, within=0.15)
    write(tmp_path / "zeroed.mp3", bytes(first) + data[first:])
    write(tmp_path / "late.mkv", encode(SOURCE[:RATE], "matroska", "mp2", starts_at_s=5, video_s=6))
    airsift.label(tmp_path, tmp_path / "out")
    rows = {
        name: (row["status"], row["missing_s"]) for name, row in by_name(tmp_path / "out").items()
    }
    assert rows == {"zeroed.mp3": ("partial", approx(5, abs=0.2)), "late.mkv": ("ok", 5)}
