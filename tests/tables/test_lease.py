"""One job at a time."""

import errno
import json

import pytest

import airsift
from airsift.storage import disk
from airsift.storage.locations import Location
from airsift.tables import lease
from airsift.tables.lease import Lease
from tests.support.jobs import put, put_clips


@pytest.fixture
def quick_leases(monkeypatch):
    monkeypatch.setattr(lease, "BEAT_S", 0.1)
    monkeypatch.setattr(lease, "LEASE_S", 1.5)


def test_a_second_job_is_refused_while_the_first_lives(place, quick_leases):
    names = put_clips(f"{place}/in", 1)
    first = Lease(Location(f"{place}/out"))
    first.acquire()
    with pytest.raises(airsift.AirsiftError, match="another job is writing here"):
        airsift.label(names, f"{place}/out")
    first.check()
    first.release("finished")
    assert airsift.label(names, f"{place}/out").ok == 1
    with pytest.raises(airsift.AirsiftError, match="another job has taken over"):
        first.check()


def test_a_job_that_died_on_another_machine_is_taken_over(place, quick_leases):
    last_beat = {"state": "running", "machine": "elsewhere", "updated_at": "2020-01-01T00:00Z"}
    names = put_clips(f"{place}/in", 2)
    airsift.label(names[0], f"{place}/out")
    put(f"{place}/out/_airsift/lock/000000007.json", json.dumps(last_beat).encode())
    assert airsift.status(f"{place}/out").state == "died"
    assert airsift.label(names, f"{place}/out").ok == 2
    assert airsift.status(f"{place}/out").state == "finished"


def test_only_one_of_two_racing_jobs_gets_the_lease(place, monkeypatch):
    winner, loser = (Lease(Location(f"{place}/out")) for _ in range(2))
    content = loser._content
    monkeypatch.setattr(loser, "_content", lambda state: winner.acquire() or content(state))
    with pytest.raises(airsift.AirsiftError, match="another job is writing here"):
        loser.acquire()
    winner.check()
    winner.release("finished")


def test_a_disk_that_is_full_at_the_start_is_named_and_leaves_no_lock(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    names = put_clips(tmp_path / "in", 1)
    with monkeypatch.context() as patch:
        patch.setattr(disk.os, "fsync", full)
        with pytest.raises(airsift.AirsiftError, match="cannot be written: No space left"):
            airsift.label(names, tmp_path / "out")
    assert not [path for path in tmp_path.glob("out/**/*") if path.is_file()]
