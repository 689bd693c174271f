"""What earlier releases stored opens whole, and their jobs resume."""

import dataclasses
import json
import shutil
from pathlib import Path

import duckdb
import fsspec
import pandas as pd
import pyarrow.dataset
import pytest

import airsift
from airsift.analysis.settings import Settings
from airsift.tables import registry
from tests.released.archive import ARCHIVE, PATTERN, first_day, put_recording, second_day
from tests.support.jobs import TABLES, contents, put, rows
from tests.support.media import DEMO

STORED = Path(__file__).parent
SEGMENTS = {
    f"{listed.parent.name}/{model}": segments
    for listed in sorted(STORED.glob("*/demo-segments.json"))
    for model, segments in json.loads(listed.read_text()).items()
}
FINISHED, KILLED = "format-1/finished", "format-1/killed"
DURATIONS = {
    FINISHED: [20, 25, None],
    KILLED: [20, 30, None, 14],
    "format-2/finished": [20, 25, None],
    "format-3/finished": [20, 25, None],
}


@pytest.fixture(autouse=True)
def archive(monkeypatch):
    monkeypatch.setattr("airsift.tables.lease.LEASE_S", 0)
    first_day()
    yield
    fsspec.filesystem("memory").rm(ARCHIVE, recursive=True)


def copy_of(name, place):
    for path in filter(Path.is_file, (STORED / name).rglob("*")):
        put(f"{place}/{path.relative_to(STORED / name)}", path.read_bytes())
    return str(place)


@pytest.mark.parametrize("model", SEGMENTS)
def test_each_kind_of_model_gives_the_labels_that_it_gave(model):
    segments = airsift.segment(DEMO, model=STORED / model).to_pylist()
    assert [[row["end_s"], row["label"]] for row in segments] == SEGMENTS[model]
    assert "kind: " in airsift.describe(STORED / model)


@pytest.mark.parametrize("name", DURATIONS)
def test_every_command_reads_the_tables(name, place, tmp_path):
    out, durations = copy_of(name, place), DURATIONS[name]
    total_s = sum(filter(None, durations))
    found = airsift.query(out, "FROM recordings ORDER BY recording")
    assert found["duration_s"].to_pylist() == durations
    for table in ("segments", "features"):
        assert airsift.query(out, f"SELECT sum(end_s - start_s) FROM {table}")[0][0].as_py() == (
            pytest.approx(total_s)
        )
    assert airsift.query(out, "FROM shares_by_day")["recorded_s"].to_pylist() == [total_s]
    status = airsift.status(out, check=True)
    assert (status.recordings, status.failed, status.damaged) == (len(durations), 1, [])
    assert len(airsift.export(out, tmp_path / "labels", format="ina")) == len(durations) - 1
    airsift.report(out, tmp_path / "report.html")
    assert "20240301-01.wav" in (tmp_path / "report.html").read_text()
    spans = f"{ARCHIVE}/fm/20240301-00.wav,0,13,speech\n{ARCHIVE}/fm/20240301-00.wav,13,20,music"
    truth = put(tmp_path / "truth.csv", f"file,start,end,label\n{spans}\n".encode())
    assert airsift.evaluate(out, truth).error_rate < 0.2
    assert airsift.relabel(out, tmp_path / "again", model="knn-bn").ok == len(durations) - 1
    assert airsift.train(truth, tmp_path / "m", kind="c45", stored=out).failed == {}


@pytest.mark.parametrize("name", DURATIONS)
def test_label_resumes_with_no_decoding_and_then_adds_more(name, place):
    out = copy_of(name, f"{place}/out")
    if name == KILLED:
        second_day()
    stored = {table: airsift.query(out, f"FROM {table} ORDER BY ALL") for table in TABLES}
    summary = airsift.label(ARCHIVE, out, path_pattern=PATTERN)
    assert (summary.already_done, summary.hours_now) == (len(DURATIONS[name]), 0)
    for table in TABLES:
        found = rows(out, table)
        for row in found:
            if "source_fingerprint" in row and name in (FINISHED, KILLED):
                assert bool(row["source_fingerprint"]) == bool(row["source_size"])
                assert not (row["music_over_talk_s"] or row["music_under_talk_s"])
                row |= dict.fromkeys(
                    ("source_fingerprint", "music_over_talk_s", "music_under_talk_s")
                )
        assert found == stored[table].to_pylist()

    put_recording(4, 0, 5)
    assert airsift.label(ARCHIVE, out, path_pattern=PATTERN).hours_now == pytest.approx(5 / 3600)
    assert len({row["model"] for row in rows(out, "recordings")}) == 1
    assert airsift.status(out, check=True).damaged == []


def test_relabel_with_the_net_says_which_recordings_have_no_stored_scores(tmp_path):
    out = copy_of("format-2/finished", tmp_path / "out")
    with pytest.raises(airsift.UsageError, match="holds no scores of a net"):
        airsift.relabel(out, tmp_path / "again")
    put_recording(4, 0, 5)
    airsift.label(ARCHIVE, out, path_pattern=PATTERN)
    assert airsift.relabel(out, tmp_path / "again", min_segment=2).ok == 1
    errors = [row["error"] or "" for row in rows(tmp_path / "again", "recordings")]
    assert ["scores are not stored" in error for error in errors] == [True, True, False, False]


def test_stored_scores_give_their_labels_again_and_so_does_the_audio(tmp_path):
    out = copy_of("format-3/finished", tmp_path / "out")
    airsift.relabel(out, tmp_path / "again")
    airsift.label(ARCHIVE, tmp_path / "fresh", model=f"{out}/_airsift/model.airsift")
    for table in ("segments", "tags"):
        assert rows(tmp_path / "again", table) == rows(out, table) != []
    stored, fresh = (rows(one, "segments") for one in (out, tmp_path / "fresh"))
    assert [(r["end_s"], r["label"]) for r in fresh] == [(r["end_s"], r["label"]) for r in stored]


def test_a_moved_recording_is_known_by_its_size_and_version(tmp_path):
    out, store = copy_of(FINISHED, tmp_path), fsspec.filesystem("memory").store
    store["/released/am/20240301-00.wav"] = store.pop("/released/fm/20240301-00.wav")
    summary = airsift.label(ARCHIVE, out, path_pattern=PATTERN)
    assert (summary.moved, summary.hours_now) == (1, 0)
    assert [row["station"] for row in rows(out, "recordings")] == ["am", "fm", "fm"]


def test_air_times_do_not_shift_for_want_of_a_zone(tmp_path):
    out, later = copy_of(FINISHED, tmp_path), "{station}/%Y%m%d-*.wav"
    with pytest.raises(airsift.UsageError, match="give --timezone once"):
        airsift.label(f"{ARCHIVE}/fm/20240301-01.wav", out, path_pattern=later)
    assert airsift.label(ARCHIVE, out, path_pattern=later, timezone="UTC").restamped == 2


@pytest.mark.parametrize("file", ["settings.json", "commit.json"])
def test_an_empty_file_of_state_is_named(tmp_path, file):
    out = copy_of(KILLED, tmp_path)
    (tmp_path / "_airsift" / file).write_text("")
    for command in (lambda: airsift.label(ARCHIVE, out), lambda: airsift.status(out)):
        with pytest.raises(airsift.AirsiftError, match=f"{file}: this file is empty or damaged"):
            command()


def test_a_new_column_table_and_setting_leave_plain_readers_working(tmp_path, monkeypatch):
    out = copy_of(FINISHED, tmp_path / "out")
    before = contents(out)["segments"]
    span = registry.SCHEMAS["segments"]
    monkeypatch.setitem(registry.SCHEMAS, "segments", span.append(pyarrow.field("new", "int8")))
    monkeypatch.setitem(registry.SCHEMAS, "notes", span)
    monkeypatch.setitem(registry.SPAN_TABLES, "notes", registry.SPAN_TABLES["segments"])
    monkeypatch.setattr("airsift.results.query.query.NAMES", tuple(registry.SCHEMAS))
    grown = dataclasses.make_dataclass("Grown", [("new", int, 5)], bases=(Settings,), frozen=True)
    monkeypatch.setattr("airsift.commands.setup.asdict", lambda s: vars(grown(**vars(s))))
    monkeypatch.setattr("airsift.engine.committer.MOST_SMALL_PARTS", 1)
    assert len(airsift.query(out, "SELECT new FROM segments")) == len(before)
    assert len(airsift.query(out, "FROM notes")) == 0

    put_recording(4, 0, 5)
    assert airsift.label(ARCHIVE, out, path_pattern=PATTERN).already_done == 3
    migrated = contents(out)["segments"][: len(before)]
    assert [{key: row[key] for key in before[0]} for row in migrated] == before
    # A job that is killed while it migrates leaves old and new parts side by side.
    for old_beside in (0, len(before)):
        for table in ("segments", "recordings", "features"):
            if old_beside:
                shutil.copytree(STORED / FINISHED / table, f"{out}/{table}", dirs_exist_ok=True)
            counts = {
                len(pd.read_parquet(f"{out}/{table}")),
                pyarrow.dataset.dataset(f"{out}/{table}").to_table().num_rows,
                len(duckdb.sql(f"FROM '{out}/{table}/**/*.parquet'").to_arrow_table()),
            }
            assert counts == {len(rows(out, table))}


def test_a_release_that_changes_the_columns_raises_the_format_version():
    columns = {name: len(schema) for name, schema in registry.SCHEMAS.items()}
    assert (registry.FORMAT_VERSION, columns) == (
        3,
        {"recordings": 28, "segments": 8, "features": 31, "tags": 7, "scores": 6, "embeddings": 4},
    )
