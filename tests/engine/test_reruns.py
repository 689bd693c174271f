"""A rerun does only new work, and every recording stays in the tables exactly once."""

import json
from datetime import UTC, datetime

import pytest

import airsift
from airsift.storage.locations import locate
from airsift.tables import lease
from airsift.tables.lease import Lease
from tests.support.jobs import TABLES, by_name, contents, part_files, put, put_clips, remove, rows
from tests.support.media import demo, wav


def test_new_files_are_added_and_changed_files_replaced(place):
    folder, out = f"{place}/in", f"{place}/out"
    first, second, third = put_clips(folder, 3)
    put(f"{folder}/broken.wav", b"")
    airsift.label(folder, out)
    before = by_name(out)

    again = airsift.label(folder, out)
    assert (again.already_done, again.hours_now, again.failed) == (4, 0, 1)
    assert by_name(out) == before

    put(second, wav(demo(0, 20)))
    put(f"{folder}/broken.wav", wav(demo(20, 22)))
    put_clips(folder, 1, first=3)
    assert airsift.label(folder, out).already_done == 2
    airsift.label(folder, f"{place}/clean")
    assert contents(out) == contents(f"{place}/clean")
    assert by_name(out)["0000.wav"] == before["0000.wav"]

    remove(first)
    airsift.label([folder, third], out)
    assert contents(out) == contents(f"{place}/clean"), "a shorter listing deletes nothing"


def test_a_passing_failure_is_retried_and_costs_no_labels(tmp_path):
    manifest = put(tmp_path / "list.csv", b"file\n0000.wav\n0001.wav\n")
    (first,) = put_clips(tmp_path, 1)
    assert airsift.label(manifest, tmp_path / "out").failed == 1
    assert by_name(tmp_path / "out")["0001.wav"]["will_retry"]

    put_clips(tmp_path, 1, first=1)
    remove(first)
    summary = airsift.label(manifest, tmp_path / "out")
    assert "earlier rows are kept" in summary.failures[first]
    assert [row["status"] for row in rows(tmp_path / "out", "recordings")] == ["ok", "ok"]


def test_daily_runs_leave_few_parts(tmp_path, monkeypatch):
    monkeypatch.setattr("airsift.engine.committer.MOST_SMALL_PARTS", 2)
    for day in range(4):
        put_clips(tmp_path / "in", 2, first=2 * day)
        airsift.label(tmp_path / "in", tmp_path / "out", model="knn-bn")
    airsift.label(tmp_path / "in", tmp_path / "clean", model="knn-bn")
    assert [len(part_files(tmp_path / "out", table)) for table in TABLES] == [2, 2, 2]
    assert contents(tmp_path / "out") == contents(tmp_path / "clean")


def test_many_commits_and_merges_in_one_run(tmp_path, monkeypatch):
    names = put_clips(tmp_path / "in", 24, seconds=1)
    airsift.label(names[::2], tmp_path / "out", model="knn-bn")
    put_clips(tmp_path / "in", 24, seconds=2)
    airsift.label(tmp_path / "in", tmp_path / "clean", model="knn-bn")
    monkeypatch.setattr("airsift.engine.tasks.PACK_S", 0)
    monkeypatch.setattr("airsift.engine.committer.COMMIT_EVERY_S", 0)
    monkeypatch.setattr("airsift.engine.committer._MOST_NEW_SMALL_PARTS", 2)
    airsift.label(tmp_path / "in", tmp_path / "out", model="knn-bn")
    assert contents(tmp_path / "out") == contents(tmp_path / "clean")


def test_a_pattern_added_or_corrected_later_decodes_nothing(place):
    put(f"{place}/in/kexp/2024/07/01/09.wav", wav(demo(8, 20)))
    put(f"{place}/in/opaque.wav", wav(demo(0, 2)))
    out, pattern = f"{place}/out", "{station}/%Y/%m/%d/%H.wav"
    airsift.label(f"{place}/in", out)
    for zone, hour in ((None, 9), ("America/Los_Angeles", 16)):
        summary = airsift.label(f"{place}/in", out, path_pattern=pattern, timezone=zone)
        assert (summary.hours_now, summary.restamped, summary.unmatched) == (0, 1, 1)
        start = datetime(2024, 7, 1, hour, tzinfo=UTC)
        assert [(r["station"], r["aired_at"]) for r in by_name(out).values()] == [
            ("kexp", start),
            (None, None),
        ]
        segment = rows(out, "segments")[1]
        assert (segment["aired_at"] - start).total_seconds() == segment["start_s"] > 0

    put(f"{place}/in/kexp/2024/07/01/09.wav", wav(demo(8, 21)))
    airsift.label(f"{place}/in", out)
    assert by_name(out)["09.wav"]["aired_at"] == start, "leaving the pattern out forgets nothing"


def test_a_pattern_that_matches_nothing_stops_the_job_before_it_starts(tmp_path):
    put_clips(tmp_path / "in", 1)
    with pytest.raises(airsift.UsageError, match=r"matches none .*0000"):
        airsift.label(tmp_path / "in", tmp_path / "out", path_pattern="{station}_%Y%m%d.mp3")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("change", [{"model": "knn-bn"}, {"min_segment": 3}, {"track": 0}])
def test_other_settings_are_refused(tmp_path, change):
    names = put_clips(tmp_path / "in", 2)
    airsift.label(names[0], tmp_path / "out")
    with pytest.raises(airsift.UsageError, match="Choose a new OUT"):
        airsift.label(names, tmp_path / "out", **change)
    kept_model = tmp_path / "out/_airsift/model.airsift"
    assert airsift.label(names, tmp_path / "out", model=kept_model).already_done == 1


def test_tables_of_something_else_are_left_alone(tmp_path):
    put(tmp_path / "out/segments/mine.parquet", b"precious")
    with pytest.raises(airsift.UsageError, match="Choose another OUT"):
        airsift.label(put_clips(tmp_path / "in", 1), tmp_path / "out")
    assert (tmp_path / "out/segments/mine.parquet").read_bytes() == b"precious"


def test_parts_without_their_recordings_part_are_redone(place):
    names = put_clips(f"{place}/in", 2)
    airsift.label(names, f"{place}/out")
    whole = contents(f"{place}/out")
    locate(place)[0].rm_file(part_files(f"{place}/out", "recordings")[0])
    airsift.label(names, f"{place}/out")
    assert contents(f"{place}/out") == whole


@pytest.fixture
def quick_leases(monkeypatch):
    monkeypatch.setattr(lease, "BEAT_S", 0.1)
    monkeypatch.setattr(lease, "LEASE_S", 1.5)


def test_a_second_job_is_refused_while_the_first_lives(place, quick_leases):
    names = put_clips(f"{place}/in", 1)
    first = Lease(*locate(f"{place}/out"), name="out")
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
    fs, root = locate(f"{place}/out")
    winner, loser = Lease(fs, root, name="out"), Lease(fs, root, name="out")
    create = loser._create
    monkeypatch.setattr(loser, "_create", lambda: (winner.acquire(), create()))
    with pytest.raises(airsift.AirsiftError, match="another job is writing here"):
        loser.acquire()
    winner.check()
    winner.release("finished")
