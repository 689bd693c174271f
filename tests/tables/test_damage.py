"""Parts that are lost or damaged, folders that cannot be read, and files of the user's own."""

import errno
import os
import random
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import airsift
from airsift.tables import output, part_file
from tests.support.jobs import TABLES, airsift_cli, contents, part_files, put, put_clips, rows
from tests.support.stores import locate


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Six recordings in two parts."""
    folder = tmp_path_factory.mktemp("archive")
    for first in (0, 3):
        put_clips(folder / "in", 3, seconds=8, first=first)
        airsift.label(folder / "in", folder / "out", model="knn-bn", workers=1)
    return folder


def copy_of(archive, place):
    for path in (archive / "out").rglob("*"):
        if path.is_file():
            put(f"{place}/{path.relative_to(archive / 'out')}", path.read_bytes())
    return str(place)


def flip(out, path, bit):
    fs, _ = locate(out)
    data = bytearray(fs.cat_file(path))
    data[bit // 8] ^= 1 << bit % 8
    fs.pipe_file(path, bytes(data))


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("harm", ["delete", "flip", "cut"])
def test_readers_name_the_part_and_a_rerun_mends_it(archive, place, tmp_path, table, harm):
    out = copy_of(archive, place)
    fs, path = locate(out)[0], part_files(out, table)[0]
    {
        "delete": lambda: fs.rm_file(path),
        "flip": lambda: flip(out, path, 999),
        "cut": lambda: fs.pipe_file(path, fs.cat_file(path)[:100]),
    }[harm]()
    named = f"{table}/{Path(path).name}: this part is"
    with pytest.raises(airsift.AirsiftError, match=named) as raised:
        airsift.query(out, f"FROM {table}")
    assert not isinstance(raised.value, airsift.UsageError)
    if table in ("recordings", "segments"):
        with pytest.raises(airsift.AirsiftError, match=named):
            airsift.export(out, tmp_path / "labels", format="audacity")
    assert [named in message for message in airsift.status(out, check=True).damaged] == [True]

    summary = airsift.label(archive / "in", out)
    assert (summary.ok, summary.already_done) == (6, 3)
    assert contents(out) == contents(archive / "out")
    assert airsift.status(out, check=True).damaged == []


def test_no_flipped_bit_goes_unnoticed(archive, tmp_path, monkeypatch):
    monkeypatch.setattr(part_file, "_FOOTER_BYTES", 1500)
    monkeypatch.setattr(part_file, "_BLOCK_BYTES", 700)
    out, rng = tmp_path / "out", random.Random(0)
    airsift.label(archive / "in", out, model="knn-bn")
    for table in TABLES * 20:
        path = rng.choice(part_files(out, table))
        bit = rng.randrange(8 * os.path.getsize(path))
        whole = airsift.query(out, f"FROM {table}")
        flip(out, path, bit)
        assert len(airsift.status(out, check=True).damaged) == 1
        try:  # a query need not read the four bytes that open a file
            assert airsift.query(out, f"FROM {table}") == whole
        except airsift.AirsiftError as error:
            assert "its checksum is wrong" in str(error)
        flip(out, path, bit)


def test_in_a_large_out_the_rerun_mends_what_a_check_has_found(archive, tmp_path, monkeypatch):
    monkeypatch.setattr(output, "CHECKED_BYTES", 0)
    out = copy_of(archive, tmp_path / "out")
    flip(out, part_files(out, "features")[0], 999)
    assert airsift.label(archive / "in", out).already_done == 6
    check = airsift_cli("status", out, "--check")
    assert (check.returncode, "its checksum is wrong" in check.stdout) == (1, True)
    assert airsift.label(archive / "in", out).already_done == 3

    flip(out, part_files(out, "recordings")[0], 999)  # which every rerun reads
    assert airsift.label(archive / "in", out).already_done == 3
    assert contents(out) == contents(archive / "out")


@pytest.mark.parametrize("table", TABLES)
def test_what_is_left_of_a_part_outlasts_its_audio(archive, tmp_path, table):
    out = copy_of(archive, tmp_path / "out")
    os.remove(part_files(out, table)[0])
    airsift.label(put_clips(tmp_path / "zz", 1), out)
    waiting = [row for row in rows(out, "recordings") if row["will_retry"]]
    assert [f"rows in {table} were lost" in row["error"] for row in waiting] == [True] * 3
    assert len(list(Path(out).glob("_airsift/damaged/*"))) == len(TABLES) - 1
    if table == "segments":
        assert {(row["status"], row["speech_s"]) for row in waiting} == {("failed", None)}
    else:
        kept = [row for row in rows(out, "segments") if "/zz/" not in row["recording"]]
        assert kept == rows(archive / "out", "segments")
        assert [row["duration_s"] for row in waiting] == [8] * 3
    relabelled = airsift.relabel(out, tmp_path / "again", model="knn-bn")
    assert (relabelled.recordings, relabelled.failed) == (
        7,
        3 * (table in ("segments", "features")),
    )


@pytest.mark.parametrize("has_log", [True, False])
@pytest.mark.parametrize("folder", ["recordings", "segments", "_airsift/log"])
def test_a_folder_that_cannot_be_listed_is_no_empty_one(
    archive, tmp_path, monkeypatch, folder, has_log
):
    out, scandir = copy_of(archive, tmp_path / "out"), os.scandir
    if not has_log:
        shutil.rmtree(f"{out}/_airsift/log")

    def refusing(path):  # a mode of 000 would not stop root
        if os.fspath(path) == f"{out}/{folder}":
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refusing)
        for command in (lambda: airsift.label(archive / "in", out), lambda: airsift.status(out)):
            with pytest.raises(airsift.AirsiftError, match="Permission denied"):
                command()
    assert contents(out) == contents(archive / "out")


@pytest.mark.parametrize("has_log", [True, False])
def test_files_of_the_users_own_are_left_alone_and_ignored(archive, place, monkeypatch, has_log):
    out = copy_of(archive, place)
    fs, root = locate(out)
    if not has_log:
        fs.rm(f"{root}/_airsift/log", recursive=True)
    data = fs.cat_file(part_files(out, "segments")[0])
    own = ["features/mine/subset.parquet", "segments/notes.parquet", "segments/part-mine.parquet"]
    for name in own:
        put(f"{out}/{name}", data)
    expected = airsift.query(archive / "out", "FROM segments ORDER BY ALL")
    monkeypatch.setattr("airsift.engine.committer.MOST_SMALL_PARTS", 1)
    for _ in range(2):
        assert airsift.query(out, "FROM segments ORDER BY ALL") == expected
        assert airsift.label(archive / "in", out).already_done == 6
    assert [fs.cat_file(f"{root}/{name}") for name in own] == [data] * 3


def test_empty_settings_are_written_anew(archive, tmp_path, caplog):
    settings = Path(copy_of(archive, tmp_path / "out"), "_airsift/settings.json")
    before = settings.read_text()
    settings.write_text("")
    assert airsift.label(archive / "in", tmp_path / "out").already_done == 6
    assert "settings.json: empty or damaged" in caplog.text
    assert settings.read_text() == before


def test_a_damaged_log_is_named_and_can_be_made_anew(archive, tmp_path):
    out = copy_of(archive, tmp_path / "out")
    latest = str(max(Path(out).glob("_airsift/log/*/*")))
    flip(out, latest, 999)
    for command in (lambda: airsift.label(archive / "in", out), lambda: airsift.status(out)):
        with pytest.raises(airsift.AirsiftError, match=f"{latest}: .* Delete the folder"):
            command()
    shutil.rmtree(f"{out}/_airsift/log")
    assert airsift.label(archive / "in", out).already_done == 6
    assert contents(out) == contents(archive / "out")


def test_tables_of_a_later_release_are_refused(archive, tmp_path):
    table = pq.read_table(part_files(archive / "out", "segments")[0])
    (tmp_path / "segments").mkdir()
    newer = table.replace_schema_metadata({"airsift.format_version": "99"})
    pq.write_table(newer, tmp_path / "segments/a.parquet")
    with pytest.raises(airsift.UsageError, match="written by a newer airsift"):
        airsift.query(tmp_path, "FROM segments")
