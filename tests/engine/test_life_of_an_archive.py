"""Recordings are moved, copied, withdrawn and still being written."""

import json
import os
import shutil
import time
from datetime import UTC, date, datetime

import numpy as np
import pytest

import airsift
from airsift.commands.moves import moved_folder
from airsift.inputs.fingerprint import with_fingerprints
from airsift.inputs.walk import look_up
from airsift.storage.locations import Location
from airsift.storage.s3 import AwsSettings
from tests.support.jobs import airsift_cli, by_name, contents, put, put_clips, remove, rows
from tests.support.media import demo, wav

PATTERN = "{station}/%Y%m%d-%H%M%S.wav"


def recorded(out, view="shares_by_month", **options):
    sql = f"SELECT * EXCLUDE (station) FROM {view}"
    return {
        next(iter(row.values())): row["recorded_s"]
        for row in airsift.query(out, sql, **options).to_pylist()
    }


def test_a_moved_archive_is_renamed_in_every_table_with_no_decoding(tmp_path, place):
    old, out = put_clips(tmp_path / "a", 3), tmp_path / "out"
    airsift.label(tmp_path / "a", out)
    for number, name in enumerate(old):
        with open(name, "rb") as file:
            put(f"{place}/fm/2024030{number + 1}-120000.wav", file.read())
        remove(name)
    summary = airsift.label(place, out, path_pattern=PATTERN)
    assert (summary.moved, summary.ok, summary.hours_now, summary.gone) == (3, 3, 0, 0)
    airsift.label(place, tmp_path / "fresh", path_pattern=PATTERN)
    assert contents(out) == contents(tmp_path / "fresh")
    assert airsift.label(place, out).moved == 0


@pytest.mark.parametrize("is_copy", [False, True])
def test_a_file_with_no_content_moves_with_its_folder(tmp_path, is_copy):
    put_clips(tmp_path / "a", 1)
    for name in ("day/empty.mp3", "day/deleted.mp3"):
        put(tmp_path / "a" / name, b"")
    airsift.label(tmp_path / "a", out := tmp_path / "out")
    (shutil.copytree if is_copy else shutil.move)(tmp_path / "a", tmp_path / "b")
    remove(tmp_path / "b/day/deleted.mp3")
    airsift.label(tmp_path / "b", out)
    failed = [row["recording"] for row in rows(out, "recordings") if row["status"] == "failed"]
    kept = ["a/day/deleted.mp3", *["a/day/empty.mp3"] * is_copy, "b/day/empty.mp3"]
    assert failed == [str(tmp_path / name) for name in kept]


@pytest.mark.parametrize(
    ("old", "new", "folders"),
    [
        ("/radio/fm/a.mp3", "/mnt/radio/fm/a.mp3", ("/radio", "/mnt/radio")),
        ("/x/radio/a.mp3", "s3://radio/a.mp3", ("/x/radio", "s3://radio")),
        ("/radio/a.mp3", "/radio/b.mp3", ("/radio/a.mp3", "/radio/b.mp3")),
    ],
)
def test_the_folder_that_a_move_took_along(old, new, folders):
    assert moved_folder(old, new) == folders


def test_another_recording_of_the_same_size_is_no_move(tmp_path):
    [old] = put_clips(tmp_path / "a", 1)
    airsift.label(tmp_path / "a", tmp_path / "out")
    [new] = put_clips(tmp_path / "a", 1, first=4)
    os.utime(new, ns=(0, os.stat(old).st_mtime_ns))
    remove(old)
    summary = airsift.label(tmp_path / "a", tmp_path / "out")
    assert (summary.moved, summary.gone, len(rows(tmp_path / "out", "recordings"))) == (0, 1, 2)


def test_dead_air_in_the_middle_does_not_make_two_files_alike(tmp_path):
    files = [
        put(tmp_path / f"{s}.wav", wav(np.r_[demo(s, s + 1), np.zeros(10**6)])) for s in (0, 9)
    ]
    sources = with_fingerprints([look_up(Location(file))[1] for file in files], AwsSettings())
    assert len({source.fingerprint for source in sources} - {None}) == 2


def test_copies_count_once_and_a_repeat_counts_again(tmp_path):
    names = ["a/fm/20240301-120000", "b/fm/20240301-120000", "b/fm/20240401-120000", "b/loose"]
    for name in names:
        put(tmp_path / f"in/{name}.wav", wav(demo(0, 4)))
    summary = airsift.label(tmp_path / "in", tmp_path / "out", path_pattern=PATTERN)
    assert (summary.ok, summary.same_start) == (4, 0)
    assert recorded(tmp_path / "out") == {date(2024, 3, 1): 4, date(2024, 4, 1): 4}


def test_different_recordings_with_one_start_both_count_and_are_mentioned(tmp_path):
    put(tmp_path / "in/a/fm/20240301-120000.wav", wav(demo(0, 4)))
    put(tmp_path / "in/b/fm/20240301-120000.wav", wav(demo(20, 25)))
    put(tmp_path / "in/a/fm/20240301-120003.wav", wav(demo(30, 36)))
    summary = airsift.label(tmp_path / "in", tmp_path / "out", path_pattern=PATTERN)
    assert "same station and start: 2" in str(summary)
    assert recorded(tmp_path / "out") == {date(2024, 3, 1): 4 + 5 + (6 - 2)}
    airsift.report(tmp_path / "out", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    data, _ = json.JSONDecoder().raw_decode(page, page.index('{"title"'))
    assert (data["sameStart"], sum(data["months"][0]["seconds"])) == (2, pytest.approx(13))


def test_out_remembers_the_zone_and_pattern_of_each_input(tmp_path):
    out = tmp_path / "out"
    put(tmp_path / "us/wx/20240401-003000.wav", wav(demo(9, 11)))
    airsift.label(tmp_path / "us", out, path_pattern=PATTERN, timezone="America/New_York")
    put(tmp_path / "uk/fm/20240401-003000.wav", wav(demo(0, 3)))
    airsift.label(tmp_path / "uk", out, timezone="europe/london")
    put(tmp_path / "uk/fm/20240401-013000.wav", wav(demo(3, 7)))
    assert airsift.label([tmp_path / "uk", tmp_path / "us"], out).restamped == 0
    assert [row["aired_at"] for row in rows(out, "recordings")] == [
        datetime(2024, 3, 31, 23, 30, tzinfo=UTC),
        datetime(2024, 4, 1, 0, 30, tzinfo=UTC),
        datetime(2024, 4, 1, 4, 30, tzinfo=UTC),
    ]
    sql = "SELECT sum(recorded_s) FROM shares_by_month WHERE month = '2024-04-01'"
    assert airsift.query(out, sql)[0][0].as_py() == 9
    assert airsift.query(out, sql, timezone="UTC")[0][0].as_py() == 6


def test_a_dry_run_counts_and_writes_nothing(tmp_path):
    folder, out = tmp_path / "in", tmp_path / "out"
    names = put_clips(folder, 4)
    assert airsift.label(folder, out, dry_run=True).new == 4
    assert not out.exists()
    airsift.label(folder, out)
    os.rename(names[0], folder / "renamed.wav")
    remove(names[1])
    to_read = [put(names[2], wav(demo(0, 2))), put(folder / "new.wav", wav(demo(0, 1)))]
    put(folder / "next.wav.partial", b"-")
    before = {path: path.stat().st_mtime_ns for path in out.rglob("*")}
    found = airsift.label(folder, out, dry_run=True)
    assert (found.new, found.changed, found.moved, found.done, found.gone) == (1, 1, 1, 1, 1)
    assert found.bytes == sum(map(os.path.getsize, to_read))
    assert (
        "1 new, 1 changed, 1 moved" in airsift_cli("label", folder, "-o", out, "--dry-run").stdout
    )
    assert {path: path.stat().st_mtime_ns for path in out.rglob("*")} == before


def test_min_age_leaves_a_file_that_is_still_written(tmp_path):
    old, _ = put_clips(tmp_path / "in", 2)
    os.utime(old, (0, time.time() - 100))
    summary = airsift.label(tmp_path / "in", tmp_path / "out", min_age=90)
    assert (list(by_name(tmp_path / "out")), sum(summary.skipped.values())) == (["0000.wav"], 1)


def test_forgetting_by_pattern_and_what_is_gone(place):
    names, out = put_clips(f"{place}/in", 4), f"{place}/out"
    airsift.label(f"{place}/in", out)
    assert airsift.forget(out, "in/*0.wav").recordings == names[:1]
    remove(names[1])
    assert airsift.forget(out, gone=True, dry_run=True).recordings == names[1:2]
    assert len(rows(out, "recordings")) == 3
    assert airsift_cli("forget", out, "--gone").stdout.split() == names[1:2]
    airsift.label(names[2:], f"{place}/fresh")
    assert contents(out) == contents(f"{place}/fresh")
    for wrong in ((), "nothing.wav"):
        with pytest.raises(airsift.UsageError):
            airsift.forget(out, wrong)


@pytest.mark.parametrize("mount", ["in", "in/b"])
@pytest.mark.parametrize("is_left", [True, False])
def test_an_empty_mount_is_not_taken_for_withdrawn_files(tmp_path, mount, is_left):
    put_clips(tmp_path / "in/a", 1)
    put_clips(tmp_path / "in/b/2024", 2, first=1)
    put_clips(tmp_path / "other", 1, first=3)
    airsift.label([tmp_path / "in", tmp_path / "other"], tmp_path / "out")
    shutil.rmtree(tmp_path / mount)
    if is_left:
        (tmp_path / mount).mkdir()
    found = airsift.forget(tmp_path / "out", gone=True)
    is_withdrawn = mount == "in/b" and not is_left
    assert (len(found.recordings), bool(found.in_doubt)) == (2 * is_withdrawn, not is_withdrawn)


def test_a_store_that_is_away_has_withdrawn_nothing(tmp_path, bucket, monkeypatch):
    put_clips(bucket, 2)
    airsift.label(bucket, tmp_path)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "no-longer-right")
    found = airsift.forget(tmp_path, gone=True)
    assert (found.recordings, sum(found.in_doubt.values())) == ([], 2)


def test_watching_shows_the_status_until_the_job_ends(tmp_path, monkeypatch, capsys):
    from airsift.cli import labelling

    put_clips(tmp_path / "in", 1)
    airsift.label(tmp_path / "in", tmp_path / "out")
    finished = airsift.status(tmp_path / "out")
    states = iter([type(finished)(**vars(finished) | {"state": "running"}), finished])
    monkeypatch.setattr(airsift, "status", lambda *_, **__: next(states), raising=False)
    monkeypatch.setattr(labelling, "WATCH_EVERY_S", 0)
    with pytest.raises(labelling.typer.Exit):
        labelling.status("out", as_json=True, watch=True)
    shown = [json.loads(line)["state"] for line in capsys.readouterr().out.splitlines()]
    assert shown == ["running", "finished"]
