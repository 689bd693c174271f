import re
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest

import airsift
from airsift.labels import SHOWN_LABELS
from airsift.tables.recordings import with_totals
from tests.support.synthetic import Made, write_part, write_tables


def rows(out, sql, **options):
    return [tuple(row.values()) for row in airsift.query(out, sql, **options).to_pylist()]


def at(text):
    return datetime.fromisoformat(f"2020-01-01T{text}Z")


def test_a_segment_is_split_at_the_local_month_and_music_includes_both(tmp_path):
    runs = [("speech", 600), ("both", 1800), ("music", 1200)]
    made = {
        "/a.mp3": Made(runs, "fm", "2020-01-31T22:30Z"),
        "/b.mp3": Made([("noise", 7)], "fm"),
        "/c.mp3": Made([], "fm", "2020-03-05T00:00Z"),
    }
    sql = "SELECT month, recorded_s, both_s, any_music_s, any_speech_share FROM shares_by_month"
    assert rows(write_tables(tmp_path, made), sql, timezone="Europe/Paris") == [
        (date(2020, 1, 1), 1800, 1200, 1200, 1),
        (date(2020, 2, 1), 1800, 600, 1800, 0.333333),
        (None, 7, 0, 0, 0),
    ]


@pytest.mark.parametrize(
    ("zone", "first"),
    [
        ("America/New_York", "2020-10-31"),
        ("Europe/London", "2020-03-28"),
        ("Asia/Kathmandu", "2020-02-28"),
        ("America/Havana", "2020-10-31"),
        ("America/Sao_Paulo", "2018-11-03"),
        ("UTC", "1969-12-30"),
    ],
)
def test_shares_equal_a_count_of_every_minute_once(tmp_path, zone, first):
    rng = np.random.default_rng(0)
    made, minutes, spans = {}, [], []
    for index in range(30):
        station = ("a", "b", None)[index % 3]
        now = datetime.fromisoformat(first).replace(tzinfo=UTC)
        now += timedelta(minutes=15 * int(rng.integers(300)))
        lengths = rng.integers(1, rng.choice([5, 40, 900]), 4).tolist()
        runs = list(zip(rng.permutation(SHOWN_LABELS).tolist(), lengths, strict=False))
        made[f"/{index}"] = Made([(label, 60 * n) for label, n in runs], station, now.isoformat())
        spans.append((station, now, [label for label, count in runs for _ in range(count)]))
    first_to_start = {}
    for station, start, labels in sorted(spans, key=lambda span: span[1]):
        for minute, label in enumerate(labels):
            now = start + timedelta(minutes=minute)
            if first_to_start.setdefault((station, now), start) == start:
                minutes.append((station, now.astimezone(ZoneInfo(zone)), label))
    write_tables(tmp_path, made)
    period_of = {
        "hour": lambda time: time.replace(minute=0).timestamp(),
        "day": lambda time: time.date(),
        "month": lambda time: time.date().replace(day=1),
    }
    for grain, period in period_of.items():
        expected = Counter((station, period(time), label) for station, time, label in minutes)
        found = {
            (row["station"], period(row[grain]) if grain == "hour" else row[grain], label): s / 60
            for row in airsift.query(tmp_path, f"FROM shares_by_{grain}", timezone=zone).to_pylist()
            for label in SHOWN_LABELS
            if (s := row[f"{label}_s"])
        }
        assert found == expected


def test_tags_are_split_at_the_edges_of_periods_and_set_against_all_that_was_recorded(tmp_path):
    tags = (("female_voice", 0, 900), ("male_voice", 900, 2400), ("laughter", 1700, 1836))
    made = {
        "/a.mp3": Made([("speech", 2400), ("music", 1200)], "fm", "2020-01-31T22:30Z", tags=tags),
        "/b.mp3": Made([("music", 1800)], "fm", "2020-02-01T10:00Z"),
        "/within-a.mp3": Made(
            [("speech", 60)], "fm", "2020-01-31T22:40Z", tags=(("singing", 0, 9),)
        ),
        "/c.mp3": Made([("speech", 8), ("noise", 2)], tags=(("male_voice", 0, 8),)),
    }
    out, first, second = write_tables(tmp_path, made), date(2020, 1, 1), date(2020, 2, 1)
    assert rows(out, "FROM tags_by_month", timezone="Europe/Paris") == [
        ("fm", first, "female_voice", 900, 0.5),
        ("fm", first, "laughter", 100, 0.055556),
        ("fm", first, "male_voice", 900, 0.5),
        ("fm", second, "laughter", 36, 0.01),
        ("fm", second, "male_voice", 600, 0.166667),
        (None, None, "male_voice", 8, 0.8),
    ]
    sql = "SELECT seconds, share FROM tags_by_{} WHERE tag = 'male_voice' AND station = 'fm'"
    assert rows(out, sql.format("hour")) == [(900, 0.5), (600, 0.333333)]
    assert rows(out, sql.format("day")) == [(1500, 0.416667)]


def test_the_manuals_query_gives_womens_share_of_speaking_time(tmp_path):
    page = (Path(__file__).parents[2] / "docs/ina.md").read_text()
    [sql] = re.findall(r"```sql\n(.*?)```", page, re.DOTALL)
    tags = (("female_voice", 0, 15), ("male_voice", 15, 80), ("child_voice", 0, 50))
    made = {
        "/a": Made(
            [("speech", 50), ("both", 30), ("music", 9)], "fm", "2020-01-31T23:59Z", tags=tags
        )
    }
    assert rows(write_tables(tmp_path, made), sql) == [
        ("fm", date(2020, 1, 1), 60, 0.25),
        ("fm", date(2020, 2, 1), 20, 0),
    ]


def test_music_is_foreground_background_or_of_unknown_level(tmp_path):
    runs = [("music", 100), ("both", 40, 1, 0.1), ("both", 20, 1, 0), ("both", 7), ("speech", 9)]
    made = {
        "/within": Made(runs, "a", "2020-01-01T00:00Z"),
        "/crossing": Made(runs, "b", "2020-01-01T23:58Z"),
        "/nameless": Made(runs, None, "2020-01-01T00:00Z"),
        "/undated": Made(runs, "c"),
        "/old": Made([("music", 5), ("both", 8)], "d"),
    }
    sql = "SELECT station, foreground_s, background_s, unknown_level_s FROM shares_by_{}"
    whole = [("c", 140, 20, 7), ("d", 5, 0, 8), (None, 140, 20, 7)]
    split = [("a", 140, 20, 7), ("b", 120, 0, 0), ("b", 20, 20, 7), *whole]
    out = write_tables(tmp_path, made)
    assert rows(out, sql.format("hour")) == rows(out, sql.format("day")) == split
    assert rows(out, sql.format("month")) == [("a", 140, 20, 7), ("b", 140, 20, 7), *whole]


def test_the_stored_totals_of_the_musics_level_give_what_segments_give(tmp_path):
    runs = [("music", 100), ("both", 40, 1, 0.1), ("both", 20, 1, 0), ("both", 7)]
    out = write_tables(tmp_path, {"/a": Made(runs, "a", "2020-01-01T00:00Z")})
    tables = [airsift.query(out, f"FROM {name}") for name in ("recordings", "segments")]
    write_part(out, "recordings", 0, with_totals(*tables))
    sql = "SELECT music_over_talk_s, music_under_talk_s FROM recordings"
    assert rows(out, sql) == [(40, 20)]
    sql = "SELECT foreground_s, background_s, unknown_level_s FROM shares_by_day"
    assert rows(out, sql) == [(140, 20, 7)]


def test_a_cue_is_unbroken_music_and_runs_on_from_one_file_into_the_next(tmp_path):
    first = [("music", 10), ("speech", 0.5), ("both", 9.5, 1, -9), ("music", 40.05)]
    made = {
        "/1": Made(first, "a", "2020-01-01T00:00Z"),
        "/2": Made([("both", 70, 1, 3)], "a", "2020-01-01T00:01Z"),
        "/3": Made([("speech", 10), ("both", 5), ("music", 40)], "a", "2020-01-01T00:02Z"),
        "/4": Made([("music", 2)], "a", "2020-01-01T00:03Z"),
        "/other": Made([("music", 3)], "b", "2020-01-01T00:03:02Z"),
        "/undated1": Made([("music", 8), ("both", 1, 1, -20)], "b"),
        "/undated2": Made([("speech", 9), ("music", 4)], "b"),
    }
    assert rows(write_tables(tmp_path, made), "FROM music_cues") == [
        ("a", at("00:00"), at("00:00:10"), 10, 10, 0, 0, "/1", 0),
        ("a", at("00:00:10.5"), at("00:02:55"), 164.5, 150, 9.5, 5, "/1", 10.5),
        ("a", at("00:03"), at("00:03:02"), 2, 2, 0, 0, "/4", 0),
        ("b", at("00:03:02"), at("00:03:05"), 3, 3, 0, 0, "/other", 0),
        ("b", None, None, 9, 8, 1, 0, "/undated1", 0),
        ("b", None, None, 4, 4, 0, 0, "/undated2", 9),
    ]


def test_dead_air_runs_on_from_one_file_into_the_next(tmp_path):
    opening = [("silence", 3), ("music", 30), ("silence", 4), ("speech", 1), ("silence", 6)]
    made = {
        "/a1": Made([("speech", 57), ("silence", 3)], "a", "2020-01-01T00:00Z"),
        "/a2": Made([("silence", 60)], "a", "2020-01-01T00:01Z"),
        "/a3": Made(opening, "a", "2020-01-01T00:02Z"),
        "/b1": Made([("silence", 4)], "b", "2020-01-01T00:00:59Z"),
        "/undated1": Made([("silence", 8)], "a"),
        "/undated2": Made([("silence", 9)], "a"),
    }
    assert rows(write_tables(tmp_path, made), "FROM dead_air") == [
        ("a", at("00:00:57"), at("00:02:03"), 66, "/a1", 57),
        ("a", at("00:02:38"), at("00:02:44"), 6, "/a3", 38),
        ("a", None, None, 8, "/undated1", 0),
        ("a", None, None, 9, "/undated2", 0),
    ]


def test_gaps_have_causes_and_overlaps_are_listed(tmp_path):
    made = {
        "/00": Made([("music", 7199)], "a", "2020-01-01T00:00Z"),
        "/00-excerpt": Made([("music", 60)], "a", "2020-01-01T00:30Z"),
        "/02": Made([("music", 600), ("missing", 60), ("music", 2940)], "a", "2020-01-01T02:00Z"),
        "/03": Made([], "a", "2020-01-01T03:00Z"),
        "/04": Made([("music", 3600)], "a", "2020-01-01T04:00Z"),
        "/07": Made([("music", 3600)], "a", "2020-01-01T07:00Z"),
        "/other": Made([("music", 3600)], "b", "2020-01-01T05:00Z"),
    }
    assert rows(write_tables(tmp_path, made), "FROM coverage_gaps") == [
        ("a", at("02:10"), at("02:11"), 60, "missing", "/02"),
        ("a", at("03:00"), at("04:00"), 3600, "failed", "/03"),
        ("a", at("05:00"), at("07:00"), 7200, "not recorded", "/04"),
    ]
    assert rows(tmp_path, "FROM coverage_overlaps") == [
        ("a", at("00:30"), 60, "/00-excerpt", "/00")
    ]


def test_dead_air_and_holes_in_an_overlap_are_listed_once(tmp_path):
    shared = [("silence", 10), ("speech", 5), ("missing", 10), ("speech", 5)]
    made = {
        "/a": Made([("music", 60), *shared, ("silence", 4)], "a", "2020-01-01T00:00Z"),
        "/b": Made([*shared, ("silence", 9), ("music", 60)], "a", "2020-01-01T00:01Z"),
    }
    sql = "SELECT aired_at, duration_s FROM {}"
    assert rows(write_tables(tmp_path, made), sql.format("dead_air")) == [
        (at("00:01:00"), 10),
        (at("00:01:30"), 9),
    ]
    assert rows(tmp_path, sql.format("coverage_gaps")) == [(at("00:01:15"), 10)]


def test_a_stored_placeholder_is_no_air_time(tmp_path):
    made = {"/a": Made([("music", 60)], "a", "9999-12-31T00:00Z")}
    sql = "SELECT day, music_s FROM shares_by_day"
    assert rows(write_tables(tmp_path, made), sql) == [(None, 60)]
