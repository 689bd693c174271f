import csv
import io
import json
from datetime import datetime, timedelta

import duckdb
import openpyxl
import pyarrow.parquet as pq
import pytest
from openpyxl.utils.escape import unescape

import airsift
from airsift.results.query.database import NAMES
from airsift.results.query.printing import write_rows
from airsift.results.query.query import answer
from tests.support.synthetic import Made, write_archive, write_tables

STATION = '=SUM(1),"x"\'; DROP VIEW segments;\x1b[2J é'


@pytest.fixture
def out(tmp_path):
    made = {"/a.mp3": Made([("speech", 2), ("music", 1)], STATION, "2020-07-01T12:00Z")}
    return write_tables(tmp_path / "it's [a]*" / "station=x", made)


def printed(out, sql, format):
    file = io.BytesIO()
    with answer(out, sql, timezone="Europe/Paris") as rows:
        write_rows(rows, format, file)
    return file.getvalue().decode()


def test_names_are_data(out):
    found = airsift.query(out, "SELECT label FROM segments WHERE station = ?", parameters=[STATION])
    assert found["label"].to_pylist() == ["speech", "music"]


def test_json_is_a_list_of_objects(out):
    sql = "SELECT station, aired_at, 1/0 AS n, 2 AS n, [1] AS l, 1.5 AS d FROM recordings"
    time = "2020-07-01T14:00:00+02:00"
    assert json.loads(printed(out, sql, "json")) == [
        {"station": STATION, "aired_at": time, "n": None, "n_1": 2, "l": [1], "d": 1.5}
    ]
    assert json.loads(printed(out, "FROM features", "json")) == []


def test_csv_keeps_formulas_as_text_and_numbers_as_numbers(out):
    text = printed(out, "SELECT station, -end_s AS x, [1] AS l FROM segments LIMIT 1", "csv")
    assert list(csv.reader(io.StringIO(text))) == [
        ["station", "x", "l"],
        [f"'{STATION}", "-2", "[1]"],
    ]


def sheet_of(out, sql):
    with answer(out, sql, timezone="Europe/Paris") as rows:
        write_rows(rows, "xlsx", file := io.BytesIO())
    return openpyxl.load_workbook(file).active


@pytest.mark.parametrize(
    "cases",
    [
        {
            "aired_at": ("d", datetime(2020, 7, 1, 14)),
            "aired_at + INTERVAL 6 MONTH + INTERVAL '1.5s'": (
                "d",
                datetime(2021, 1, 1, 14, 0, 1, 500_000),
            ),
            "DATE '2020-02-29'": ("d", datetime(2020, 2, 29)),
            "to_seconds(90000)": ("d", timedelta(hours=25)),
            "-duration_s": ("n", -3),
            "0.1::FLOAT": ("n", 0.1),
            "12345678901234": ("n", 12345678901234),
            "true": ("b", True),
            "error": ("n", None),
        },
        {
            "station": ("s", STATION),
            "'#N/A'": ("s", "#N/A"),
            "'007'": ("s", "007"),
            "' 放送_x0041_'": ("s", " 放送_x0041_"),
            "[1]": ("s", "[1]"),
            "1234567890123456789": ("s", "1234567890123456789"),
            "1/0": ("s", "inf"),
            "DATE '1899-01-01'": ("s", "1899-01-01"),
            "'infinity'::TIMESTAMPTZ": ("s", "infinity"),
        },
    ],
    ids=["values", "text"],
)
def test_a_sheet_has_local_dates_numbers_and_text_that_stays_text(out, cases):
    heading, row = sheet_of(out, f'SELECT {", ".join(cases)} AS "=A1" FROM recordings').rows
    assert (heading[-1].data_type, heading[-1].value) == ("s", "=A1")
    found = [(c.data_type, unescape(c.value) if c.data_type == "s" else c.value) for c in row]
    assert found == list(cases.values())


def test_a_sheet_has_every_row_or_is_refused(out):
    sheet = sheet_of(out, "SELECT label, nullif(start_s, 2) AS s FROM segments")
    assert list(sheet.values) == [("label", "s"), ("speech", 0), ("music", None)]
    assert list(sheet_of(out, "SELECT tag FROM tags").values) == [("tag",)]
    for sql in ("FROM range(1048576)", "SELECT repeat('a', 32768)"):
        with pytest.raises(airsift.UsageError, match="A sheet holds"):
            sheet_of(out, sql)


def test_a_table_is_aligned_and_cannot_command_the_terminal(out):
    sql = "SELECT label, end_s / 3 AS third FROM segments"
    assert printed(out, sql, "table").splitlines() == [
        "label      third",
        "------  --------",
        "speech  0.666667",
        "music        1.0",
    ]
    assert "\\x1b[2J é" in printed(out, "FROM recordings", "table")


@pytest.mark.parametrize("format", ["table", "csv", "json"])
def test_statements_about_the_tables(out, format):
    assert all(name in printed(out, "SHOW TABLES", format) for name in NAMES)
    assert "any_music_share" in printed(out, "DESCRIBE shares_by_day", format)
    assert "start_s" in printed(out, "EXPLAIN SELECT start_s FROM segments", format)


def test_copy_writes_a_file(out, tmp_path):
    airsift.query(out, f"COPY (FROM shares_by_day) TO '{tmp_path}/days.parquet'")
    assert pq.read_table(tmp_path / "days.parquet")["speech_s"].to_pylist() == [2]


def test_every_view_of_an_out_with_no_rows_is_empty(tmp_path):
    (tmp_path / "recordings").mkdir()
    assert [len(airsift.query(tmp_path, f"FROM {name}")) for name in NAMES] == [0] * len(NAMES)


def test_tables_shuffled_into_folders_with_fewer_columns_give_the_same_answers(tmp_path):
    write_archive(tmp_path / "a", stations=2, days=3, hour_s=3000.5)
    for table, columns in (("recordings", "* EXCLUDE unclassified_s"), ("segments", "*")):
        (tmp_path / "b").mkdir(exist_ok=True)
        duckdb.execute(
            f"""COPY (SELECT {columns}, hash(aired_at) % 3 AS lot
                      FROM '{tmp_path}/a/{table}/*.parquet' ORDER BY hash(aired_at))
            TO '{tmp_path}/b/{table}' (FORMAT parquet, PARTITION_BY lot)"""
        )
    for view in ("shares_by_hour", "dead_air", "coverage_gaps"):
        a, b = (airsift.query(tmp_path / o, f"FROM {view}", timezone="Asia/Kolkata") for o in "ab")
        assert a.to_pylist() == b.to_pylist()


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("SELECT lable FROM segments", "label"),
        ("FROM segmnts", "segments"),
        ("SELECT label::INT FROM segments", "speech"),
        (" ;", "empty"),
    ],
)
def test_mistakes_are_usage_errors(out, sql, cause):
    with pytest.raises(airsift.UsageError, match=cause):
        airsift.query(out, sql)


def test_no_extension_is_ever_fetched(out):
    sql = "SELECT current_setting('autoinstall_known_extensions') AS is_on"
    assert airsift.query(out, sql).to_pylist() == [{"is_on": False}]


def test_a_damaged_part_is_named(out):
    (out / "segments" / "a.parquet").write_bytes(b"not Parquet, and long enough to try")
    with pytest.raises(airsift.AirsiftError, match=r"a\.parquet"):
        airsift.query(out, "FROM segments")
