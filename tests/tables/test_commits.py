"""A replaced job changes nothing, and a reader sees one whole state."""

import contextlib

import pytest

import airsift
from airsift.results.query.query import answer
from airsift.storage.locations import Location
from airsift.tables import lease, output
from airsift.tables.output import Output
from airsift.tables.parts import rewrite
from airsift.tables.reading import open_tables
from airsift.tables.snapshot import Snapshot
from tests.support.jobs import contents, put_clips, rows
from tests.support.stores import locate


@contextlib.contextmanager
def job_in(out):
    job = Output(Location(out))
    model = Location(f"{out}/_airsift/model.airsift").read()
    with job.writing(job.snapshot.settings, {}, model):
        yield job


def rewrite_all(job):
    parts = job.snapshot.parts
    job.commit([rewrite(job.location, parts, {})], parts)


@pytest.fixture
def out(place):
    airsift.label(put_clips(f"{place}/in", 2), f"{place}/out", model="knn-bn")
    return f"{place}/out"


@pytest.mark.parametrize("commits_meanwhile", [0, 20], ids=["soon", "after its number expired"])
def test_a_job_that_is_paused_inside_its_write_is_refused(out, monkeypatch, commits_meanwhile):
    monkeypatch.setattr(lease, "LEASE_S", 0)
    append, expected = Snapshot.append_to_log, contents(out)

    def after_a_pause(snapshot):
        monkeypatch.setattr(Snapshot, "append_to_log", append)
        with job_in(out) as second:
            for _ in range(commits_meanwhile):
                rewrite_all(second)
        return append(snapshot)

    with pytest.raises(airsift.AirsiftError, match="has taken over"), job_in(out) as first:
        monkeypatch.setattr(Snapshot, "append_to_log", after_a_pause)
        first.commit([], first.snapshot.parts)
    assert contents(out) == expected
    assert airsift.status(out, check=True).ok == 2


def test_a_commit_that_is_only_in_the_log_is_read_whole_and_then_finished(out, monkeypatch):
    expected = contents(out)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError), job_in(out) as job:
        patch.setattr(Location, "move", lambda *_: 1 / 0)
        rewrite_all(job)
    assert airsift.status(out, check=True).damaged == []
    assert len(airsift.query(out, "FROM segments")) == len(expected["segments"])
    with job_in(out):
        assert contents(out) == expected


def test_a_reader_outlasts_the_parts_that_it_began_with(out):
    before, tables = rows(out, "segments"), open_tables(out)
    with answer(out, "FROM segments ORDER BY recording, start_s") as found, job_in(out) as job:
        job.commit([], job.snapshot.parts)
        assert found.to_arrow_table().to_pylist() == before
    assert sum(map(len, tables.read("segments"))) == len(before)
    assert len(airsift.query(out, "FROM segments")) == 0


def test_replaced_parts_and_old_snapshots_expire(out, monkeypatch):
    fs, root = locate(out)
    with job_in(out) as job:
        for _ in range(12):
            rewrite_all(job)
    assert len(fs.find(f"{root}/_airsift/log")) == 8
    assert fs.find(f"{root}/_airsift/replaced")
    monkeypatch.setattr(output, "KEEP_REPLACED_S", 0)
    with job_in(out):
        pass
    assert not fs.find(f"{root}/_airsift/replaced")
