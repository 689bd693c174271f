"""Kills, crashes, hangs, signals and a full disk."""

import errno
import resource
import signal
import subprocess
import time

import numpy as np
import psutil
import pytest

import airsift
from airsift.commands.label_job import LabelJob, Staged
from airsift.engine import decoders, tasks
from airsift.storage.locations import Location
from airsift.tables import parts
from tests.soak import Soak
from tests.support.jobs import AIRSIFT, airsift_cli, by_name, contents, put, put_clips
from tests.support.media import RATE, demo, encode, wav
from tests.support.mishaps import unlucky_step
from tests.support.servers import running, wait_until


def test_faults_lose_and_double_nothing(place):
    soak = Soak(place)
    faults = (
        {"pause_commit": 3, "kill_worker": None, "kill_commit": 12}
        if place.startswith("s3:")
        else {"kill_commit": 5, "pause_commit": 9, "kill_driver": None, "kill_scheduler": None}
    )
    for seed, (fault, write) in enumerate(faults.items()):
        # A kill that comes after the job's end shows nothing, so another is tried.
        assert any(soak.run(fault, 10 * attempt + seed, write) for attempt in range(5))
    assert soak.answers


@pytest.mark.usefixtures("either_scheduler")
def test_a_file_that_crashes_or_hangs_the_decoder_fails_alone(tmp_path, monkeypatch):
    monkeypatch.setattr("airsift.analysis.steps.read_unless_long", unlucky_step)
    put_clips(tmp_path / "in", 4)
    for name in ("0001.crash", "0002.hang", "0003.bug"):
        put(tmp_path / "in" / name, wav(demo(0, 1)))
    airsift.label(tmp_path / "in", tmp_path / "out", workers=1, decode_timeout=3)
    errors = {name: row["error"] for name, row in by_name(tmp_path / "out").items()}
    assert errors == {
        **{f"000{n}.wav": None for n in range(4)},
        "0001.crash": "it crashed the decoder (SIGSEGV)",
        "0002.hang": "the decoder hung on it for 3 s",
        "0003.bug": "airsift met a fault of its own: TypeError('a slip')",
    }


@pytest.mark.usefixtures("either_scheduler")
@pytest.mark.parametrize(
    "fault", ["raise TypeError('a slip')", "os.abort()", "raise av.ValueError(22, 'no')"]
)
def test_a_fault_that_fails_every_file_stops_the_job_and_leaves_no_row(
    tmp_path, monkeypatch, fault
):
    spoil = f"import av, os\ndef spoilt(*_, **__): {fault}\nav.open = spoilt\n"
    limit = "import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
    names = put_clips(tmp_path / "in", 3)
    with monkeypatch.context() as patch:
        patch.setattr(decoders, "_PROGRAM", limit + spoil + decoders._PROGRAM)
        with pytest.raises(airsift.AirsiftError, match="own demo recording fails") as raised:
            airsift.label(names, tmp_path / "out", workers=1)
    assert type(raised.value) is airsift.AirsiftError, "status 1"
    assert by_name(tmp_path / "out") == {}
    assert airsift.label(names, tmp_path / "out").ok == 3


def test_a_fault_that_fails_a_whole_format_stops_the_job_and_is_tried_again(tmp_path, monkeypatch):
    for number in range(8):
        put(tmp_path / f"in/{number}.bug", wav(demo(0, 1)))
    with monkeypatch.context() as patch:
        patch.setattr("airsift.analysis.steps.read_unless_long", unlucky_step)
        patch.setattr("airsift.commands.rerun.MOST_FAULTS", 3)
        patch.setattr(LabelJob, "pack_s", 0)
        with pytest.raises(airsift.AirsiftError, match="3 recordings have failed alike"):
            airsift.label(tmp_path / "in", tmp_path / "out", workers=1)
    assert [row["will_retry"] for row in by_name(tmp_path / "out").values()] == [True] * 3
    assert airsift.label(tmp_path / "in", tmp_path / "out").ok == 8


def test_a_machine_that_sleeps_fails_no_file(tmp_path):
    put(tmp_path / "a.mp2", encode(demo(), "mp2", "mp2", rate=RATE, bit_rate=16_000) * 120)
    out = tmp_path / "out"
    with running(
        [*AIRSIFT, "label", tmp_path / "a.mp2", "-o", out, "--decode-timeout", 3, "--workers", 1]
    ) as job:
        wait_until(
            lambda: (
                (out / "_airsift/settings.json").exists() and airsift.status(out).job.get("hours")
            )
        )
        family = [driver := psutil.Process(job.pid), *driver.children()]
        for process in family:
            process.suspend()
        time.sleep(4)
        for process in family:
            process.resume()
        assert job.wait() == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_job_and_keeps_what_is_finished(tmp_path, number):
    put_clips(tmp_path / "in", 3)
    hour = encode(demo(), "mp2", "mp2", rate=RATE, bit_rate=16_000) * 60
    put(tmp_path / "in/long.mp2", hour * 30)
    out = tmp_path / "out"
    command = [*AIRSIFT, "label", tmp_path / "in", "-o", out, "--workers", 1]
    with running(command, stderr=subprocess.PIPE, text=True) as job:
        wait_until(lambda: list(out.glob("_airsift/staging/*.recordings")))
        assert airsift.status(out).state == "running"
        job.send_signal(number)
        assert "Stopped. What was finished is kept" in job.communicate()[1]
    assert job.returncode == 128 + number
    assert list(by_name(out)) == ["0000.wav", "0001.wav", "0002.wav"]
    assert airsift.status(out).state == "stopped"


@pytest.mark.usefixtures("either_scheduler")
def test_finished_shards_are_not_read_again(tmp_path, monkeypatch):
    name = put(tmp_path / "long.wav", wav(np.tile(demo(), 3)))
    airsift.label(name, tmp_path / "clean")
    with monkeypatch.context() as patch:
        patch.setattr(LabelJob, "finish", lambda job, outcomes: 1 / 0 if outcomes else Staged())
        with pytest.raises(ZeroDivisionError):
            airsift.label(name, tmp_path / "out", shard_seconds=60)
    monkeypatch.setattr(tasks, "save_shard", lambda *_: pytest.fail("a shard was read again"))
    airsift.label(name, tmp_path / "out", shard_seconds=60)
    assert contents(tmp_path / "out") == contents(tmp_path / "clean")
    assert not list(tmp_path.glob("out/_airsift/s*/*"))


@pytest.mark.usefixtures("either_scheduler")
def test_a_full_disk_stops_the_job_with_the_tables_whole(tmp_path, monkeypatch):
    names = put_clips(tmp_path / "in", 3)
    airsift.label(names[0], tmp_path / "out")
    before = contents(tmp_path / "out")

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(parts, "_parquet", full)
        with pytest.raises(airsift.AirsiftError, match="had to stop: No space left on device"):
            airsift.label(names, tmp_path / "out")
    assert contents(tmp_path / "out") == before
    assert airsift.label(names, tmp_path / "out").ok == 3


def test_a_file_that_claims_years_is_refused_under_caps_on_memory_and_time(tmp_path):
    data = bytearray(encode(demo(0, 2), "flac", "flac", rate=RATE))
    data[21] |= 0x0F  # the top bits of the sample count
    put(tmp_path / "years.flac", bytes(data))

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    job = airsift_cli("label", "years.flac", "-o", "out", cwd=tmp_path, preexec_fn=cap)
    assert job.returncode == 3
    assert "years.flac: it claims to last 47 days; the limit is 31 days" in job.stderr


@pytest.mark.usefixtures("either_scheduler")
def test_a_commit_that_fails_half_way_is_finished_by_the_next_run(tmp_path, monkeypatch):
    put_clips(tmp_path / "in", 3, seconds=1)
    airsift.label(tmp_path / "in", tmp_path / "out")
    put_clips(tmp_path / "in", 12, seconds=2, first=2)
    airsift.label(tmp_path / "in", tmp_path / "clean")
    failures, publish = [OSError(errno.EIO, "Input/output error")], Location.move

    def fail_once(file, target):
        if "/segments/" in target.text and file.info() and failures:  # moves run in threads
            raise failures.pop()
        publish(file, target)

    monkeypatch.setattr(Location, "move", fail_once)
    monkeypatch.setattr(LabelJob, "pack_s", 0)
    monkeypatch.setattr("airsift.engine.committer.COMMIT_EVERY_S", 0)
    with pytest.raises(airsift.AirsiftError, match="Input/output error"):
        airsift.label(tmp_path / "in", tmp_path / "out")
    assert airsift.status(tmp_path / "out").ok >= 3
    assert airsift.label(tmp_path / "in", tmp_path / "out").already_done >= 3
    assert contents(tmp_path / "out") == contents(tmp_path / "clean")
