import csv
import io
import os
from pathlib import Path

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

import airsift
from airsift.analysis import steps
from airsift.cli import app
from airsift.engine import tasks
from airsift.engine.cluster import local_client
from tests.support.jobs import put
from tests.support.media import (
    RATE,
    TS_PACKET,
    byte_at,
    decoded,
    demo,
    encode,
    timecode,
    wav,
    write,
)
from tests.support.stores import locate
from tests.support.synthetic import Made, write_tables

SOUND = np.rint(timecode(200) * 32768).clip(-32768, 32767) / 32768
RUNS = [("speech", 2), ("music", 1.5), ("missing", 0.5), ("both", 2)]


def clips_in(folder):
    """Each row of the list, with its samples."""
    fs, root = locate(str(folder))
    rows = list(csv.DictReader(io.StringIO(fs.cat_file(f"{root}/metadata.csv").decode())))
    for row in rows:
        row["samples"], rate = soundfile.read(io.BytesIO(fs.cat_file(f"{root}/{row['file_name']}")))
        row["span"] = float(row["start_s"]), float(row["end_s"])
        assert rate == RATE
    return rows


def assert_exact(clips):
    for clip in clips:
        start, end = (round(time * RATE) for time in clip["span"])
        np.testing.assert_array_equal(clip["samples"], SOUND[start:end])


@pytest.mark.parametrize("format", ["wav", "flac"])
def test_clips_are_the_very_samples_and_are_listed(tmp_path, format):
    name = put(tmp_path / "in/test-fm/=a, b.wav", wav(SOUND[: 6 * RATE]))
    tags = (("=call", 1, 5), ("同じ", 1, 5))
    out = write_tables(tmp_path / "out", {name: Made(RUNS, "fm", "2020-07-01T12:00Z", tags=tags)})
    options = {"with_tags": True, "timezone": "Europe/Paris", "root": tmp_path / "in"}
    written = airsift.export(out, tmp_path / "to", format=format, workers=1, **options)
    clips = clips_in(tmp_path / "to")
    assert [(*clip["span"], clip["label"], clip["aired_at"][11:]) for clip in clips] == [
        (0, 2, "speech", "14:00:00.000+02:00"),
        (1, 5, "'=call", "14:00:01.000+02:00"),
        (1, 5, "同じ", "14:00:01.000+02:00"),
        (2, 3.5, "music", "14:00:02.000+02:00"),
        (4, 6, "both", "14:00:04.000+02:00"),
    ]
    assert_exact(clips)
    assert {clip["recording"] for clip in clips} == {name}
    assert clips[0]["file_name"].startswith("clips/Test-fm/=a, b/")
    assert soundfile.info(tmp_path / "to" / written[0]).format == format.upper()
    files = [path for path in (tmp_path / "to").rglob("*") if path.is_file()]
    assert sorted(written) == sorted(str(path.relative_to(tmp_path / "to")) for path in files)


def test_clips_keep_their_place_after_lost_packets_and_on_another_track(tmp_path):
    data = encode([SOUND[: 12 * RATE][::-1], SOUND[: 12 * RATE]], "mpegts", "mp2")
    first, last = (byte_at(data, s) // TS_PACKET * TS_PACKET for s in (3, 6))
    name = put(tmp_path / "a.ts", data[:first] + data[last:])
    runs = [("music", 8), ("speech", 2), ("music", 1)]
    out = write_tables(tmp_path / "out", {name: Made(runs, facts={"track": 1})})
    airsift.export(out, tmp_path / "to", format="wav", speech_spans=True, workers=1)
    [clip] = clips_in(tmp_path / "to")
    heard = decoded(wav(clip["samples"])).source_time(0, SOUND[: 12 * RATE])
    assert (clip["span"], heard) == ((7.5, 10.5), pytest.approx(7.5, abs=0.02))


def test_a_masters_mono_tracks_are_cut_as_they_were_labelled(tmp_path):
    talk, music = demo(0, 6), demo(14, 20) / 10
    name = put(tmp_path / "a.mov", encode([music, music, talk], "mov", "pcm_s16le", rate=RATE))
    airsift.label(name, tmp_path / "out", workers=1)
    airsift.export(tmp_path / "out", tmp_path / "to", format="wav", speech_spans=True, workers=1)
    [clip] = clips_in(tmp_path / "to")
    assert clip["samples"] == pytest.approx((talk + 2 * music) / 3, abs=1e-3)


def test_a_long_recording_is_cut_in_shards_on_a_cluster_and_a_store(bucket, monkeypatch):
    monkeypatch.setattr("airsift.engine.plan.Splitting", lambda _, ways: steps.Splitting(60, ways))
    read, decode = [], tasks._decode
    monkeypatch.setattr(tasks, "_decode", lambda *call: read.append(call[-1]) or decode(*call))
    name = put(f"{bucket}/in/long.wav", wav(SOUND))
    runs = [("speech", 5), ("music", 50), ("speech", 70), ("music", 55), ("speech", 20)]
    out = write_tables(f"{bucket}/out", {name: Made(runs)})
    with local_client(1) as client:
        airsift.export(out, f"{bucket}/to", format="flac", label="speech", client=client)
    clips = clips_in(f"{bucket}/to")
    assert [clip["span"] for clip in clips] == [(0, 5), (55, 125), (180, 200)]
    assert_exact(clips)
    assert {shard.start_s for shard in read} == {0, 60, 120, 180}


def test_a_rerun_cuts_only_what_is_lacking_and_a_bad_source_stops_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = wav(SOUND[: 6 * RATE])
    stems = ("good", os.fsdecode(b"caf\xe9"), "gone", "changed", "short", "not-audio")
    paths = {stem: write(tmp_path / f"in/{stem}.wav", data) for stem in stems}
    paths["short"].write_bytes(wav(SOUND[: 5 * RATE]))
    paths["not-audio"].write_text("text " * 99)
    made = {
        os.fsencode(path).decode(errors="backslashreplace"): Made(
            RUNS,
            facts={
                "source_size": path.stat().st_size,
                "source_version": str(path.stat().st_mtime_ns),
            },
        )
        for path in paths.values()
    }
    write_tables("out", made)
    paths["gone"].rename("away")
    os.utime(paths["changed"], (0, 0))

    def export(**options):
        return airsift.export("out", "to", format="wav", workers=1, **options)

    causes = {Path(name).stem: cause for name, cause in export().failed.items()}
    assert causes.keys() == {"gone", "changed", "short", "not-audio"}
    assert "No such file" in causes["gone"] and "changed" in causes["changed"]
    assert "ends at 5.0 s" in causes["short"]
    first = clips_in("to")
    assert len(first) == 6

    Path("away").rename(paths["gone"])
    files = [Path("to", clip["file_name"]) for clip in first]
    files[0].unlink()
    files[1].write_bytes(b"")
    inodes = [file.stat().st_ino for file in files[2:]]
    paths["good"].unlink()  # its clips are all there
    result = CliRunner().invoke(
        app, ["export", "out", "--format", "wav", "-o", "to", "--workers", "1"]
    )
    assert result.exit_code == 3
    assert [file.stat().st_ino for file in files[2:]] == inodes
    clips = clips_in("to")
    assert len(clips) == 9
    assert_exact(clips)

    listing = Path("to/metadata.csv")
    listing.write_text(edited := listing.read_text().replace("aired_at", "aired_at,transcript"))
    with pytest.raises(airsift.UsageError, match="--overwrite"):
        export()
    assert listing.read_text() == edited
    assert len(export(recording="good.wav", overwrite=True)) == 4
