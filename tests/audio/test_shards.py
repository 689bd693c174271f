"""A recording read in shards is the recording read whole, wherever damage falls."""

import functools
import json
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airsift.audio.shards import Shard, ShardReader
from airsift.audio.timeline import Checkpoint
from airsift.grid import HALO_S
from tests.support.captures import in_turn, with_title_blocks, wma_stating
from tests.support.media import RATE, decoded, encode, open_track, timecode

SECONDS = 135
FORMATS = {
    "wav": ("wav", "pcm_s16le", {"rate": 22_050}),
    "flac": ("flac", "flac", {"rate": 22_050}),
    "mp2": ("mp2", "mp2", {"rate": 32_000, "bit_rate": 64_000}),
    "mp3": ("mp3", "mp3", {"rate": 44_100}),
    "vbr": (
        "mp3",
        "mp3",
        {"rate": 22_050, "options": {"write_xing": "0"}, "qscale": True, "global_quality": 500},
    ),
    "ts": ("mpegts", "mp2", {"rate": 44_100, "bit_rate": 64_000}),
    "mkv": ("matroska", "flac", {"rate": 22_050}),
    "ac3": ("mpegts", "ac3", {"rate": 32_000, "bit_rate": 64_000}),
    "aac": ("mp4", "aac", {"rate": 16_000, "bit_rate": 24_000}),
}


@functools.cache
def recording(name):
    container, codec, options = FORMATS[name]
    return encode(timecode(SECONDS), container, codec, **options)


def assert_shards_agree(data):
    whole = decoded(data)
    shard, hole_s, end_s = Shard(0, 60), 0.0, 0.0
    while shard:
        with open_track(data) as track:
            reader = ShardReader(track, shard)
            wanted = whole.samples[shard.first_s * RATE : (shard.stop_s + HALO_S) * RATE]
            taken, samples = [np.empty(0, np.float32)], reader.samples()
            while (
                sum(map(len, taken)) <= len(wanted) and (block := next(samples, None)) is not None
            ):
                taken.append(block)
        np.testing.assert_array_equal(np.concatenate(taken)[: len(wanted)], wanted)
        with open_track(data) as track:
            indexer = ShardReader(track, shard)
            indexer.index()
        assert indexer.next_shard == reader.next_shard
        hole_s += sum(end - start for start, end in reader.holes)
        end_s = reader.end_s if reader.end_s > shard.start_s else end_s
        shard = reader.next_shard
        if shard and shard.checkpoint:
            saved = json.dumps(asdict(shard.checkpoint))
            assert Checkpoint.from_json(json.loads(saved)) == shard.checkpoint
    assert end_s == whole.seconds
    assert hole_s == pytest.approx(sum(end - start for start, end in whole.reader.holes))
    assert reader.ending == whole.reader.ending


@pytest.mark.parametrize("name", FORMATS)
def test_whole_files(name):
    assert_shards_agree(recording(name))


LOW = {"rate": RATE}
LINKS = {
    "opus": ("ogg", "libopus", LOW),
    "ogg flac": ("ogg", "flac", {"rate": 8_000}),
    "wav": ("wav", "pcm_s16le", LOW),
    "mp4": ("mp4", "aac", {"rate": 8_000}),
}


def two_captures(**second):
    first, rest = np.split(timecode(70), [50 * RATE])
    return encode(first, "mpegts", "mp2", **LOW) + encode(rest, "mpegts", "mp2", **LOW, **second)


def damaged_latm():
    data = in_turn(timecode(70), *[("latm", "aac", {"rate": rate}) for rate in (RATE, 8_000)])
    return data[: len(data) * 7 // 10] + bytes(9_000) + data[len(data) * 3 // 4 :]


AWKWARD = {
    "a link ends on the edge": lambda: in_turn(timecode(90), *[LINKS["ogg flac"]] * 3),
    "a link starts at the checkpoint": lambda: in_turn(timecode(84), LINKS["wav"], LINKS["mp4"]),
    "short links": lambda: in_turn(timecode(70), *[LINKS["wav"], LINKS["ogg flac"]] * 10),
    "long links": lambda: in_turn(timecode(70), LINKS["ogg flac"], LINKS["opus"]),
    "title blocks": lambda: with_title_blocks(recording("mp3"), 16_000),
    "outage": lambda: two_captures(starts_at_s=700),
    "in doubt": lambda: two_captures(starts_at_s=50_000),
    "another service": lambda: two_captures(
        options={"mpegts_start_pid": "0x200", "mpegts_service_id": "7"}
    ),
    "latm": damaged_latm,
    "wma": lambda: wma_stating(timecode(70), 192_000),
    "mono tracks": lambda: encode([timecode(70), timecode(70)[::-1]], "mov", "pcm_s16le", **LOW),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_files(name):
    assert_shards_agree(AWKWARD[name]())


def test_a_seek_that_goes_astray_is_not_believed(monkeypatch):
    monkeypatch.setattr("airsift.audio.link.BROADCAST_STREAMS", ())
    assert_shards_agree(recording("ts"))


NEAR_AN_EDGE = st.builds(lambda edge, by: edge + by, st.sampled_from([60, 120]), st.floats(-25, 8))
DAMAGE = st.tuples(
    st.sampled_from(["cut", "zero", "garble", "repeat", "truncate"]),
    NEAR_AN_EDGE,
    st.sampled_from([0.003, 0.05, 0.7, 6, 25, 70]),
)


@pytest.mark.parametrize("name", ["mp3", "vbr", "mp2", "ts", "flac", "mkv"])
@settings(max_examples=8)
@given(st.lists(DAMAGE, min_size=1, max_size=3))
def test_damaged_files(name, damages):
    data = bytearray(recording(name))
    per_second = len(data) / SECONDS
    for kind, at_s, seconds in damages:
        span = slice(round(at_s * per_second), round((at_s + seconds) * per_second))
        size = len(data[span])
        if kind == "truncate":
            del data[span.start :]
        else:
            garbled = np.random.default_rng(size).bytes(size)
            ways = {"cut": b"", "zero": bytes(size), "garble": garbled, "repeat": data[span] * 2}
            data[span] = ways[kind]
    assert_shards_agree(bytes(data))
