"""A rerun does only new work, and every recording stays in the tables exactly once."""

import os
from datetime import UTC, datetime
from pathlib import Path

import pytest

import airsift
from tests.support.jobs import TABLES, by_name, contents, part_files, put, put_clips, remove, rows
from tests.support.media import demo, wav

pytestmark = pytest.mark.usefixtures("either_scheduler")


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


def test_a_file_that_is_emptied_keeps_its_labels_and_says_so(tmp_path):
    path, out = Path(put_clips(tmp_path / "in", 2)[0]), tmp_path / "out"
    airsift.label(tmp_path / "in", out)
    before, data, times = contents(out), path.read_bytes(), path.stat()

    path.write_bytes(b"")
    assert airsift.label(tmp_path / "in", out).failed == 1
    parts = part_files(out, "segments")
    assert "earlier rows are kept" in airsift.label(tmp_path / "in", out).failures[str(path)]
    assert part_files(out, "segments") == parts, "the same news rewrites nothing"
    assert contents(out)["segments"] == before["segments"]
    note = "its source can no longer be read (the file is empty), so these labels are old"
    assert (by_name(out)["0000.wav"]["status"], by_name(out)["0000.wav"]["error"]) == ("ok", note)

    path.write_bytes(data)
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert airsift.label(tmp_path / "in", out).already_done == 2
    assert contents(out) == before


def test_audio_in_a_folder_that_is_also_a_table_is_labelled(place):
    put_clips(f"{place}/recordings", 2)
    put(f"{place}/features/part-1.wav", wav(demo(0, 1)))
    for already_done in (0, 3):
        summary = airsift.label(place, place)
        assert (summary.ok, summary.already_done, summary.skipped) == (3, already_done, {})


def test_an_out_goes_on_with_the_model_that_it_was_started_with(tmp_path):
    names, out = put_clips(tmp_path / "in", 2), tmp_path / "out"
    airsift.label(names[0], out, model="knn-bn")
    airsift.label(names, out)
    airsift.label(names, tmp_path / "clean", model="knn-bn")
    assert contents(out) == contents(tmp_path / "clean")

    (out / "_airsift/model.airsift").write_bytes(b"")
    with pytest.raises(airsift.AirsiftError, match="Name it again with --model: it was knn-bn"):
        airsift.label(names, out)
    airsift.label(names, out, model="knn-bn")
    assert airsift.label(names, out).already_done == 2


def test_daily_runs_leave_few_parts(tmp_path, monkeypatch):
    monkeypatch.setattr("airsift.engine.committer.MOST_SMALL_PARTS", 2)
    for day in range(4):
        put_clips(tmp_path / "in", 2, first=2 * day)
        airsift.label(tmp_path / "in", tmp_path / "out", model="knn-bn")
    airsift.label(tmp_path / "in", tmp_path / "clean", model="knn-bn")
    assert {len(part_files(tmp_path / "out", table)) for table in TABLES} == {2}
    assert contents(tmp_path / "out") == contents(tmp_path / "clean")


def test_many_commits_and_merges_in_one_run(tmp_path, monkeypatch):
    names = put_clips(tmp_path / "in", 24, seconds=1)
    airsift.label(names[::2], tmp_path / "out", model="knn-bn")
    put_clips(tmp_path / "in", 24, seconds=2)
    airsift.label(tmp_path / "in", tmp_path / "clean", model="knn-bn")
    monkeypatch.setattr("airsift.commands.label_job.LabelJob.pack_s", 0)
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
