"""Running jobs, and reading their tables the way a user would: with no airsift code."""

import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq

from tests.support.media import demo, wav
from tests.support.stores import locate

TABLES = ("recordings", "segments", "features", "tags", "scores", "embeddings")
AIRSIFT = [sys.executable, "-m", "airsift"]


def airsift_cli(*words, **options):
    return subprocess.run([*AIRSIFT, *map(str, words)], capture_output=True, text=True, **options)


def put(location, data):
    fs, path = locate(str(location))
    fs.pipe_file(path, data)
    return str(location)


def remove(location):
    fs, path = locate(str(location))
    fs.rm_file(path)


def put_clips(folder, count, *, seconds=3, first=0):
    """Short recordings that all differ."""
    starts = {n: n * 7.01 % (60 - seconds) for n in range(first, first + count)}
    return [put(f"{folder}/{n:04}.wav", wav(demo(s, s + seconds))) for n, s in starts.items()]


def part_files(out, table):
    fs, root = locate(str(out))
    return [path for path in fs.find(f"{root}/{table}") if path.endswith(".parquet")]


def rows(out, table):
    fs, _ = locate(str(out))
    parts = [pq.read_table(pa.BufferReader(fs.cat_file(path))) for path in part_files(out, table)]
    found = [row for part in parts for row in part.to_pylist()]
    return sorted(
        found,
        key=lambda row: (row["recording"], row.get("start_s"), row.get("tag") or row.get("name")),
    )


def contents(out):
    """Every row of every table, but for when it was written."""
    return {table: [row | {"labelled_at": None} for row in rows(out, table)] for table in TABLES}


def by_name(out):
    return {row["recording"].rpartition("/")[2]: row for row in rows(out, "recordings")}


def assert_consistent(out):
    """No row twice, and no recording without its segments. This holds even during a commit."""
    recordings, segments = rows(out, "recordings"), rows(out, "segments")
    assert len({row["recording"] for row in recordings}) == len(recordings)
    assert len({(row["recording"], row["start_s"]) for row in segments}) == len(segments)
    labelled = {row["recording"] for row in recordings if row["status"] != "failed"}
    assert labelled <= {row["recording"] for row in segments}
