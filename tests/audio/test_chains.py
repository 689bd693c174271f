"""Ogg radio, appended files and saved web streams are read whole, and in time."""

import functools

import numpy as np
import pytest
from pytest import approx

from tests.support.captures import in_turn, with_title_blocks
from tests.support.media import DEMO, RATE, decoded, demo, encode, timecode

SOURCE = timecode(18)
LOW = {"rate": RATE, "bit_rate": 48_000}
OPUS, OGG_FLAC = ("ogg", "libopus", LOW), ("ogg", "flac", {"rate": 22_050})
WAV, FLAC = ("wav", "pcm_s16le", LOW), ("flac", "flac", LOW)
MP3 = ("mp3", "mp3", {"rate": 44_100})
MP4 = ("mp4", "aac", LOW)


def assert_whole(data, within=0.01):
    audio = decoded(data)
    assert (audio.seconds, audio.error) == (approx(18, abs=within), None)
    moments = [1, 6.5, 11, 12.5, 17]
    assert [audio.source_time(at, SOURCE) for at in moments] == approx(moments, abs=within)


@pytest.mark.parametrize(
    "links",
    [
        [OPUS, OGG_FLAC, OPUS],
        [OGG_FLAC, ("ogg", "flac", LOW), OGG_FLAC],
        [("ogg", "libopus", LOW | {"options": {"fflags": "+bitexact"}})] * 3,
        [WAV, ("wav", "pcm_s24le", {"rate": 44_100}), WAV],
        [WAV, FLAC, MP4],
        [MP4, WAV, MP3],
        *([link] * 3 for link in (FLAC, MP3, MP4)),
        *([(name, "pcm_s16be", LOW)] * 3 for name in ("aiff", "caf", "au", "matroska")),
    ],
    ids=lambda links: "+".join(f"{container}/{codec}" for container, codec, _ in links),
)
def test_whole_files_end_to_end(links):
    assert_whole(in_turn(SOURCE, *links))


def test_vorbis_between_other_codecs():
    opus = encode(SOURCE[: 3 * RATE], *OPUS[:2])
    audio = decoded(opus + DEMO.read_bytes() + opus)
    assert (audio.seconds, audio.error) == (approx(66, abs=0.001), None)
    assert audio.source_time(23, demo()) == 20


def test_appended_wavs_whose_headers_were_never_finished():
    parts = [bytearray(in_turn(part, WAV)) for part in np.split(SOURCE, 3)]
    for part, size in zip(parts, [b"\0" * 4, b"\xff" * 4, b"\0" * 4], strict=True):
        at = part.index(b"data") + 4
        part[4:8] = part[at : at + 4] = size
    assert_whole(b"".join(parts))


@pytest.mark.parametrize("link", [WAV, FLAC, OPUS], ids=["wav", "flac", "ogg"])
def test_a_file_that_was_cut_before_the_next_leaves_times_in_doubt(link):
    data = in_turn(SOURCE[: 6 * RATE], link)
    audio = decoded(data[: len(data) * 4 // 10] + data)
    assert audio.seconds == approx(8.2, abs=0.3)
    assert audio.error.endswith("air times are in doubt")
    assert audio.reader.ending.clock_jumps > 0


@pytest.mark.parametrize("lost", [0, 1])
def test_a_title_whose_header_is_lost_keeps_its_place(lost):
    links = [in_turn(part, OGG_FLAC) for part in np.split(SOURCE, 3)]
    links[lost] = links[lost][30:]
    audio = decoded(b"".join(links))
    assert audio.reader.holes == [approx((6 * lost, 6 * lost + 6), abs=0.5)]
    assert audio.source_time(15, SOURCE) == approx(15, abs=0.5)


@functools.cache
def stream(container):
    codec = "aac" if container == "adts" else container
    options = {"write_xing": "0", "id3v2_version": "0"} if codec == "mp3" else {}
    return encode(SOURCE, container, codec, rate=32_000, bit_rate=96_000, options=options)


@pytest.mark.parametrize("container", ["mp3", "adts", "mp2"])
@pytest.mark.parametrize(
    ("reply", "period", "titles", "cut"),
    [
        (b"ICY 200 OK\r\nicy-metaint:5000\r\n\r\n", 5000, [3], 0),
        (b"HTTP/1.0 200 OK\r\nContent-Type: audio/mpeg\r\n\r\n", 16_000, [0, 5], 0),
        (b"", 12_345, [0], 0),
        (b"", 32_768, [2], 0),
        (b"", 1024, range(999), 0),
        (b"", 8192, [], 0),
        (b"", 8192, [], 333),
        (b"", 16_000, [4], 333),
    ],
)
def test_a_web_stream_with_its_title_blocks(container, reply, period, titles, cut):
    data = with_title_blocks(stream(container), period, titles)
    assert_whole(reply + data[cut:], within=0.1)


def test_title_blocks_change_no_sample():
    audio = decoded(with_title_blocks(stream("mp3"), 8192))
    np.testing.assert_array_equal(audio.samples, decoded(stream("mp3")).samples)


def test_a_web_stream_that_reconnects():
    reply, data = b"ICY 200 OK\r\n\r\n", stream("mp3")
    first = with_title_blocks(data, 8192)[: len(data) // 2]
    audio = decoded(reply + first + reply + with_title_blocks(data[len(data) // 2 :], 8192))
    assert audio.seconds == approx(18, abs=0.2)
    assert sum(end - start for start, end in audio.reader.holes) < 0.2
    assert audio.source_time(17, SOURCE) == approx(17, abs=0.2)
