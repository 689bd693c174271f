import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from airsift.errors import UsageError
from airsift.inputs.sheets import beside, read_sheet
from airsift.storage.locations import Location

COLUMNS = {"file": ("path",), "station": (), "aired_at": ()}
EXPECTED = [
    {"file": "a, b.mp3", "station": "Rádio 1", "aired_at": None},
    {"file": "007.wav", "station": None, "aired_at": None},
]


def read(tmp_path, content, name="list.csv"):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return list(read_sheet(Location.of(tmp_path / name), COLUMNS, required=["file"]))


@pytest.mark.parametrize(
    "text",
    [
        'file,station\n"a, b.mp3",Rádio 1\n007.wav,\n',
        "\ufeffFILE;Station\r\na, b.mp3;Rádio 1\r\n007.wav\r\n",
        "sep=;\nStation;Path;notes\nRádio 1;a, b.mp3;x\n;007.wav;y",
        'Our list, 2024,,\n,,\n\n file , station ,\n"a, b.mp3", Rádio 1 ,\n,,\n007.wav,,\n\n',
        "File\nfile\tstation\ra, b.mp3\tRádio 1\rfile\tstation\r007.wav\t\r",
    ],
)
def test_every_way_of_saving_gives_the_same_rows(tmp_path, text):
    assert [row.cells for row in read(tmp_path, text)] == EXPECTED


def test_parquet_gives_them_too(tmp_path):
    table = pa.table({"File": ["a, b.mp3", None, "007.wav"], "station": ["Rádio 1", None, " "]})
    pq.write_table(table, sink := pa.BufferOutputStream())
    rows = read(tmp_path, sink.getvalue().to_pybytes(), "list.parquet")
    assert [(row.number, row.cells) for row in rows] == list(zip((1, 3), EXPECTED, strict=True))


def test_a_single_column_is_never_split(tmp_path):
    assert [row.cells["file"] for row in read(tmp_path, 'file\na, b;c\n"d,e"\n')] == [
        "a, b;c",
        "d,e",
    ]


def test_rows_are_numbered_as_a_spreadsheet_does(tmp_path):
    rows = read(tmp_path, 'Title\n\nfile,station\na,"two\nlines"\n\nb,c\n')
    assert [row.number for row in rows] == [4, 6]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "no column named file"),
        ("name,station\na,b\n", "a.csv", "no column named file"),
        ("file,File\na,b\n", "a.csv", "two columns named file"),
        ("file,station\na,b\nc,d,e\n", "a.csv", "row 3: 3 cells under 2 headings"),
        ('file,station\na,"b\nc,d\n', "a.csv", "row 2: .*quote"),
        ("file\nRádio\n".encode("cp1252"), "a.csv", "not UTF-8"),
        ("file\n", "a.parquet", "cannot be read"),
        ("", "a.xlsx", "workbook"),
    ],
)
def test_a_bad_table_is_named_with_its_cause(tmp_path, content, name, message):
    with pytest.raises(UsageError, match=f"{name}.*{message}"):
        read(tmp_path, content, name)


@pytest.mark.parametrize(
    ("table", "file", "expected"),
    [
        ("s3://bucket/lists/a.csv", "../audio/x.mp3", "s3://bucket/audio/x.mp3"),
        ("lists/a.csv", "day 1\\x.mp3", "lists/day 1/x.mp3"),
        ("s3://bucket/a.csv", "/data/x.mp3", "/data/x.mp3"),
        ("a.csv", "s3://other/x.mp3", "s3://other/x.mp3"),
    ],
)
def test_files_are_found_from_the_tables_folder(table, file, expected):
    assert beside(Location(table), file) == expected
