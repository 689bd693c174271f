"""Output tables that no audio was labelled for: a few rows by hand, or years of invented radio."""

from datetime import UTC, datetime
from hashlib import sha256
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from airsift.labels import SHOWN_LABELS
from airsift.storage.locations import Location
from airsift.tables.columns import UTC_TIME
from airsift.tables.output import Output
from airsift.tables.parts import stage
from airsift.tables.reading import open_tables
from airsift.tables.registry import SCHEMAS
from tests.support.stores import locate

SEGMENTS_PER_HOUR = 92
HOURS_PER_PART = 2000
STATIONS = {
    # Each with its usual share of talk.
    "city-talk": 0.8,
    "classic-fm": 0.15,
    "hit-radio": 0.25,
    "campus": 0.4,
    "news-24": 0.92,
    "jazz": 0.1,
    "valley": 0.5,
    "sport": 0.85,
    "gold": 0.2,
    "culture": 0.6,
}
ERRORS = ("no audio stream", "the file is empty", "not a format that holds audio")


class Made(NamedTuple):
    """One recording. Each of `runs` is (label, seconds[, confidence[, music_db]]); none: failed."""

    runs: list
    station: str | None = None
    aired_at: str | None = None
    error: str | None = None
    tags: tuple = ()
    """Each is (tag, start, end[, confidence])."""
    facts: dict | None = None
    """Further columns of its `recordings` row."""


def write_part(out, table, part, rows):
    """Columns that `rows` lacks are null."""
    schema = SCHEMAS[table]
    columns = [
        rows[f.name] if f.name in rows.column_names else pa.nulls(len(rows), f.type) for f in schema
    ]
    fs, root = locate(out)
    with fs.open(f"{root}/{table}/part-{part}.parquet", "wb") as file:
        pq.write_table(pa.table(columns, schema.names).cast(schema), file, compression="zstd")


def write_tables(out, made):
    """Tables for `made`, which maps each recording's name to a `Made`. Returns `out`."""
    recordings, segments, tags = [], [], []
    for name, (runs, station, aired_at, error, tagged, facts) in made.items():
        start_us = aired_at and round(datetime.fromisoformat(aired_at).timestamp() * 1e6)
        shared = {"recording": name, "station": station}
        totals, now = dict.fromkeys(SHOWN_LABELS, 0.0), 0.0
        for label, seconds, *more in runs:
            span = {"start_s": now, "end_s": now + seconds, "label": label, "confidence": 0.9}
            span |= zip(("confidence", "music_db"), more, strict=False)
            segments.append(
                {**shared, **span, "aired_at": start_us and start_us + round(now * 1e6)}
            )
            totals[label] += seconds
            now += seconds
        for tag, start_s, end_s, confidence, *_ in ((*one, 0.9) for one in tagged):
            span = {"start_s": start_s, "end_s": end_s, "tag": tag, "confidence": confidence}
            tags.append(
                {**shared, **span, "aired_at": start_us and start_us + round(start_s * 1e6)}
            )
        status = "failed" if not runs else "partial" if totals["missing"] else "ok"
        lengths = {f"{label}_s": s for label, s in {**totals, "duration": now}.items() if runs}
        recordings.append(
            {**shared, **lengths, "status": status, "error": error, "aired_at": start_us}
            | (facts or {})
        )
    for table, rows in (("recordings", recordings), ("segments", segments), ("tags", tags)):
        if rows:
            write_part(out, table, 0, pa.Table.from_pylist(rows, SCHEMAS[table]))
    return out


def commit_in_parts(out, new, hours_per_part):
    """The tables of `out` as a job would have left them, in parts of so many recordings."""
    source = open_tables(out)
    rows = {name: pa.concat_tables(source.read(name)) for name in SCHEMAS}
    names = rows["recordings"]["recording"]
    places = {
        name: pc.index_in(table["recording"], names).to_numpy() for name, table in rows.items()
    }

    def part(first):
        edges = {t: places[t].searchsorted([first, first + hours_per_part]) for t in rows}
        return stage(output.location, {t: rows[t][slice(*edges[t])] for t in rows})

    with (output := Output(Location.of(new))).writing({}, {}, b""):
        output.commit(list(map(part, range(0, len(names), hours_per_part))))
    return new


def write_levels(out, levels_db, part=0):
    """`levels_db` has each recording's level for every tick."""
    minutes = [
        (name, tick / 10, np.rint(level_db[tick : tick + 600]).astype(np.int16))
        for name, level_db in levels_db.items()
        for tick in range(0, len(level_db), 600)
    ]
    rows = dict(zip(("recording", "start_s", "per_tick"), zip(*minutes, strict=True), strict=True))
    rows |= {"name": ["level_db"] * len(minutes), "unit": np.ones(len(minutes))}
    write_part(out, "scores", part, pa.table(rows))


def write_archive(out, *, stations=3, days=30, first_day="2020-01-01", hour_s=3600.0, seed=0):
    """Hourly recordings, each `hour_s` long, with a daily schedule, outages and failures."""
    rng = np.random.default_rng(seed)
    first_hour = int(datetime.fromisoformat(first_day).replace(tzinfo=UTC).timestamp()) // 3600
    for index in range(stations):
        station, talk = list(STATIONS.items())[index % len(STATIONS)]
        station += f"-{index // len(STATIONS)}" * (index >= len(STATIONS))
        hours = first_hour + np.arange(24 * days)
        outage = rng.integers(len(hours))
        hours = np.delete(hours, slice(outage, outage + days // 4))
        for first in range(0, len(hours), HOURS_PER_PART):
            tables = _invent(rng, station, talk, hours[first : first + HOURS_PER_PART], hour_s)
            for table, rows in tables.items():
                write_part(out, table, f"{station}-{first:06}", rows)
    return out


def _invent(rng, station, talk, hours, hour_s):
    names = pa.array(
        f"/archive/{station}/{datetime.fromtimestamp(hour * 3600, UTC):%Y/%m/%d/%H}/archive.mp3"
        for hour in hours.tolist()
    )
    failed = rng.random(len(hours)) < 0.002
    labels, edges = _programme(rng, talk, hours, hour_s)
    lengths = np.diff(edges)
    kept = np.repeat(~failed, SEGMENTS_PER_HOUR)
    segments = {
        "recording": names.take(np.repeat(np.arange(len(hours)), SEGMENTS_PER_HOUR)),
        "start_s": edges[:, :-1].ravel(),
        "end_s": edges[:, 1:].ravel(),
        "label": pa.array(SHOWN_LABELS).take(labels.ravel()),
        "confidence": rng.beta(9, 1, labels.size).round(3),
        "station": pa.repeat(station, labels.size),
        "aired_at": _instants(hours[:, None] * 3600 + edges[:, :-1]),
        # From -16 to 4 dB.
        "music_db": pa.array((lengths.ravel() % 2 * 10 - 16).round(1), mask=labels.ravel() != 2),
    }
    totals = {label: (lengths * (labels == i)).sum(1) for i, label in enumerate(SHOWN_LABELS)}
    totals["duration"] = edges[:, -1]
    is_over = (lengths % 2 * 10 - 16).round(1) > 0
    for name, counts in (("over", is_over), ("under", ~is_over)):
        totals[f"music_{name}_talk"] = (lengths * (labels == 2) * counts).sum(1)
    recordings = {
        "recording": names,
        "status": np.where(failed, "failed", "ok"),
        "error": pa.array(rng.choice(ERRORS, len(hours), p=(0.6, 0.3, 0.1)), mask=~failed),
        "station": pa.repeat(station, len(hours)),
        "aired_at": _instants(hours * 3600),
        "model": pa.repeat("synthetic", len(hours)),
        "source_fingerprint": [sha256(name.encode()).hexdigest()[:24] for name in names.tolist()],
        **{f"{name}_s": pa.array(seconds, mask=failed) for name, seconds in totals.items()},
    }
    return {"recordings": pa.table(recordings), "segments": pa.table(segments).filter(kept)}


def _programme(rng, talk, hours, hour_s):
    """Label numbers and edges, a row an hour. Talk peaks at weekday breakfast and drive time."""
    clock, is_weekday = hours % 24, (hours // 24 + 3) % 7 < 5
    peaks = np.exp(-((clock - 7) ** 2) / 5) + 0.7 * np.exp(-((clock - 17) ** 2) / 4)
    drift = 0.4 * np.sin(hours / 4000 + 20 * talk) + 0.2 * np.sin(hours / 130)
    odds = talk / (1 - talk) * np.exp(1.6 * peaks * is_weekday - 1.2 * (clock < 5) + drift)
    # Long segments of speech or music take turns with short ones of the other labels.
    shape = (len(hours), SEGMENTS_PER_HOUR)
    labels = rng.choice((2, 3, 4), shape, p=(0.6, 0.3, 0.1))
    labels[:, ::2] = rng.random(shape)[:, ::2] > (odds / (1 + odds))[:, None]
    weights = rng.exponential(1, shape) * np.array((30, 30, 5, 1.5, 0.08))[labels]
    weights[(labels == 4) & (rng.random(shape) < 0.001)] = 60
    ends = np.cumsum(0.5 + weights / weights.sum(1, keepdims=True) * (hour_s - shape[1] / 2), 1)
    edges = np.pad(ends.round(1), ((0, 0), (1, 0)))
    edges[:, -1] = hour_s
    return labels, edges


def _instants(seconds):
    return pa.array((np.ravel(seconds) * 1e6).round().astype(np.int64), UTC_TIME)
