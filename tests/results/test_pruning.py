"""A query that skips parts gives what it gives with all of them."""

import pytest

import airsift
from airsift.errors import UsageError
from airsift.tables.part_file import PartFile
from tests.support.synthetic import Made, commit_in_parts, write_tables

ZONE = "Pacific/Auckland"
STATIONS = ("jazz", "Rock 'n'\nRoll", "optional: x")
PARTS = 3 * 10 + 2
JAZZ_DAY = "station = 'jazz' AND aired_at >= '2020-03-01' AND aired_at < '2020-03-02'"


@pytest.fixture(scope="module")
def outs(tmp_path_factory):
    """One part for each recording, and the same rows in one. Those of jazz overlap."""
    folder, runs = tmp_path_factory.mktemp("pruning"), [("music", 20 * 3600), ("speech", 5 * 3600)]
    days = [f"02-{day}" for day in range(25, 30)] + [f"03-0{day}" for day in range(1, 6)]
    copy = {"source_fingerprint": "same"}
    made = {
        f"/{number}/{day}": Made(
            runs[:1] if number else runs,
            station,
            f"2020-{day}T00:00Z",
            tags=[("singing", 0, 70_000)],
            facts=copy if (number, day) == (0, "03-05") else None,
        )
        for number, station in enumerate(STATIONS)
        for day in days
    }
    made |= {"/undated": Made(runs, "jazz"), "/copy": Made(runs, facts=copy)}
    whole = write_tables(folder / "whole", made)
    return commit_in_parts(whole, folder / "parts", 1), whole


@pytest.mark.parametrize(
    ("sql", "most_parts"),
    [
        (f"FROM segments WHERE {JAZZ_DAY}", 2),
        ("FROM recordings WHERE station = $name AND aired_at::DATE = '2020-03-01'", 4),
        ("WITH t AS (FROM tags) FROM t WHERE aired_at < '2020-02-27'", 6),
        ("FROM shares_by_day WHERE station = 'jazz' AND day = '2020-03-01'", 2),
        ("FROM shares_by_hour WHERE hour = '2020-03-01 13:00'", 6),
        ("FROM shares_by_hour WHERE day BETWEEN '2020-02-29' AND '2020-03-01'", 9),
        ("FROM tags_by_month WHERE station IN ('jazz', 'none') AND month = '2020-02-01'", 7),
        ("FROM shares_by_month WHERE station = 'optional: x'", 10),
        ("FROM shares_by_day WHERE station = 'jazz' AND day IS NULL", 11),
        (f"FROM music_cues WHERE {JAZZ_DAY}", 11),
        ("FROM coverage_gaps WHERE station LIKE 'Rock%' AND aired_at > '2020-03-01'", 10),
        (f"SELECT count(*), (SELECT count(*) FROM segments) FROM segments WHERE {JAZZ_DAY}", PARTS),
        (f"FROM segments WHERE {JAZZ_DAY} UNION ALL FROM internal.segments", PARTS),
        (f"FROM segments WHERE {JAZZ_DAY} OR label = 'speech'", PARTS),
        (f"FROM segments WHERE NOT ({JAZZ_DAY})", PARTS),
        ("FROM segments WHERE aired_at < '2020-02-27' OR aired_at > '2020-03-04'", PARTS),
        ("FROM segments WHERE station = 'Rock ''n''\nRoll' AND aired_at < 'infinity'", PARTS),
        ("FROM segments WHERE station COLLATE nocase = 'JAZZ'", PARTS),
        ("FROM (SELECT *, count(*) OVER () FROM segments) WHERE station = 'jazz'", PARTS),
        ("SELECT count(*) FROM shares_by_day WHERE station IS NULL", PARTS),
    ],
)
def test_it_opens_few_parts_and_gives_the_same_rows(outs, sql, most_parts, monkeypatch):
    def answer(out):
        parameters = {"name": "jazz"} if "$" in sql else None
        rows = airsift.query(out, sql, timezone=ZONE, parameters=parameters)
        return sorted(map(str, rows.to_pylist()))

    expected, opened, plain_open = answer(outs[1]), set(), PartFile.open
    monkeypatch.setattr(PartFile, "open", lambda file: opened.add(file.part) or plain_open(file))
    assert answer(outs[0]) == expected != []
    assert 0 < len(opened) <= most_parts


def test_a_query_that_matches_nothing_or_is_wrong(outs):
    assert airsift.query(outs[0], "FROM shares_by_day WHERE station = 'none'").num_rows == 0
    with pytest.raises(UsageError, match="statoin"):
        airsift.query(outs[0], "FROM segments WHERE statoin = 'jazz'")


def test_a_copy_to_a_file_is_whole(outs, tmp_path):
    airsift.query(outs[0], f"COPY (FROM segments WHERE station = 'jazz') TO '{tmp_path}/a.csv'")
    assert len((tmp_path / "a.csv").read_text().splitlines()) == 1 + 11 * 2
