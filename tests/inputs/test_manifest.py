from datetime import UTC, date, datetime, time

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from airsift import UsageError
from airsift.inputs.manifest import manifest_has, read_manifest
from airsift.inputs.path_pattern import OnAir
from airsift.storage.locations import Location

THREE_PM_IN_PARIS = datetime(2020, 3, 14, 14, tzinfo=UTC)


def read(tmp_path, text):
    (tmp_path / "list.csv").write_text(text)
    return list(read_manifest(Location.of(tmp_path / "list.csv"), "Europe/Paris"))


def times(tmp_path, *values):
    rows = "".join(f'a.mp3,"{value}"\n' for value in values)
    return [on_air.aired_at for _, on_air in read(tmp_path, f"file,aired_at\n{rows}")]


@pytest.mark.parametrize(
    "spelling",
    [
        "2020-03-14 15:00",
        "2020-03-14T14:00:00Z",
        "2020-03-14 09:00:00-05:00",
        "2020-03-14 14:00:00 UTC",
        "2020-03-14 15:00 CET",
        "2020/03/14 15:00:00",
        "14/03/2020 15:00",
        "14-03-2020 16:00 +02:00",
        "14.03.2020 15:00",
        "3/14/20 3:00 PM",
        "March 14, 2020, 3pm",
        "14-Mar-2020 15:00",
        "Sat, 14 Mar 2020 10:00:00 -0400",
        "Sat Mar 14 14:00:00 UTC 2020",
        "20200314150000",
        "20200314_150000",
        "1584194400",
        "1584194400000",
    ],
)
def test_spellings_of_one_instant(tmp_path, spelling):
    assert times(tmp_path, spelling) == [THREE_PM_IN_PARIS]


def test_other_rows_settle_whether_the_day_comes_first(tmp_path):
    assert times(tmp_path, "01/02/2020 12:00", "14/03/2020")[0].month == 2
    assert times(tmp_path, "01/02/2020 12:00", "03/14/2020")[0].month == 1
    assert times(tmp_path, "01.02.2020 12:00")[0].month == 2


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("01/02/2020", "day or the month first"),
        ("2020-02-30", "not a date"),
        ("March 2020", "not a date"),
        ("15:00", "not a date"),
        ("43904.625", "not a date"),
        ("2020031415", "not a date"),
        ("2020-03-14 15:00 EST", "was not on EST"),
    ],
)
def test_doubtful_dates_are_refused_by_row(tmp_path, value, cause):
    with pytest.raises(UsageError, match=f"list.csv, row 3: .*{cause}"):
        times(tmp_path, "2020-03-14", value)


def test_a_spreadsheet_with_separate_date_and_time(tmp_path):
    text = "Archive\n\nPath;Channel;Date;Time\nx\\a.mp3;007;14.03.2020;15:00\n;;;\n/b.mp3;;n/a;\n"
    assert read(tmp_path, text) == [
        (f"{tmp_path}/x/a.mp3", OnAir("007", THREE_PM_IN_PARIS)),
        ("/b.mp3", OnAir(None, None)),
    ]


@pytest.mark.parametrize(
    "columns",
    [
        {"aired_at": [THREE_PM_IN_PARIS]},
        {"aired_at": [datetime(2020, 3, 14, 15)]},
        {"aired_at": [1584194400]},
        {"date": [date(2020, 3, 14)], "time": [time(15)]},
    ],
)
def test_parquet_types(tmp_path, columns):
    pq.write_table(pa.table({"file": ["s3://b/a.mp3"], **columns}), tmp_path / "list.parquet")
    rows = list(read_manifest(Location.of(tmp_path / "list.parquet"), "Europe/Paris"))
    assert rows == [("s3://b/a.mp3", OnAir(None, THREE_PM_IN_PARIS))]


def test_files_are_found_beside_a_remote_manifest():
    fsspec.filesystem("memory").pipe_file("b/lists/m.csv", b"file,station\n../a.mp3,\n")
    location = "memory://b/lists/m.csv"
    assert list(read_manifest(Location(location))) == [("memory://b/a.mp3", OnAir(None, None))]
    assert manifest_has(Location(location), "station")
    assert not manifest_has(Location(location), "aired_at")
