"""Writing a query's rows: as a table for people, or as CSV or JSON for programs."""

import logging
import re
import tempfile
from typing import IO

import pyarrow as pa
import pyarrow.csv
from duckdb import DuckDBPyRelation
from duckdb.sqltypes import DuckDBPyType
from rich.cells import cell_len

from airsift.results.query.database import FLOATS, NUMBERS, batches_of
from airsift.storage.locations import Location, PathOrUrl

MOST_TABLE_ROWS = 1000

FORMULA = r"^[=+\-@\t\r]"
"""A spreadsheet would run text that starts like this, unless it has a `'` in front."""

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")

log = logging.getLogger("airsift")


def write_rows(rows: DuckDBPyRelation, format: str, file: IO[bytes]) -> None:
    """Text is UTF-8. CSV and JSON are streamed, so they may be of any size."""
    if format == "xlsx":
        from airsift.results.query.spreadsheet import write_xlsx

        write_xlsx(rows, file)
    else:
        {"table": _write_table, "csv": _write_csv, "json": _write_json}[format](rows, file)


def save_rows(rows: DuckDBPyRelation, format: str, output: PathOrUrl) -> None:
    """A query that fails leaves the file as it was."""
    target = Location.of(output)
    with tempfile.NamedTemporaryFile() as file, target.reported("cannot be written"):
        write_rows(rows, format, file.file)
        file.flush()
        target.call(lambda fs, path: fs.put_file(file.name, path))


def _write_json(rows: DuckDBPyRelation, file: IO[bytes]) -> None:
    def value(column: str, kind: DuckDBPyType) -> str:
        if kind.id in FLOATS:
            return f"if(isfinite({column}), {column}, NULL)"
        return _iso_8601(column) if kind.id.startswith("timestamp") else column

    members = (
        f"{_quoted(name)} := {value(f'#{number}', kind)}"
        for number, (name, kind) in enumerate(
            zip(_unique(rows.columns), rows.types, strict=True), 1
        )
    )
    objects = rows.project(f"to_json(struct_pack({', '.join(members)}))")
    lead = "["
    for batch in batches_of(objects):
        file.write((lead + ",\n ".join(batch[0].to_pylist())).encode())
        lead = ",\n "
    file.write(b"[]\n" if lead == "[" else b"]\n")


def _write_csv(rows: DuckDBPyRelation, file: IO[bytes]) -> None:
    def value(column: str, kind: DuckDBPyType) -> str:
        if NUMBERS.fullmatch(kind.id) or kind.id in ("boolean", "date"):
            return column
        if kind.id.startswith("timestamp"):
            return _iso_8601(column)
        return rf"regexp_replace({column}::VARCHAR, '{FORMULA}', '''\0')"

    values = (value(f"#{number}", kind) for number, kind in enumerate(rows.types, 1))
    header = pa.table([pa.nulls(0)] * len(rows.columns), names=rows.columns)
    pyarrow.csv.write_csv(header, file)
    for batch in batches_of(rows.project(", ".join(values))):
        pyarrow.csv.write_csv(batch, file, pyarrow.csv.WriteOptions(include_header=False))


def _write_table(rows: DuckDBPyRelation, file: IO[bytes]) -> None:
    values = (
        f"{f'round(#{number}::DOUBLE, 6)' if kind.id in FLOATS else f'#{number}'}::VARCHAR"
        for number, kind in enumerate(rows.types, 1)
    )
    found = rows.project(", ".join(values)).limit(MOST_TABLE_ROWS + 1).fetchall()
    lines = [
        # A control character in a file's name could command the terminal.
        [_CONTROL.sub(lambda match: repr(match[0])[1:-1], cell or "") for cell in line]
        for line in (rows.columns, *found[:MOST_TABLE_ROWS])
    ]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    to_right = [NUMBERS.fullmatch(kind.id) for kind in rows.types]
    for line in lines:
        gaps = (" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        cells = zip(line, gaps, to_right, strict=True)
        text = "  ".join(gap + cell if right else cell + gap for cell, gap, right in cells)
        file.write(f"{text.rstrip()}\n".encode())
    if len(found) > MOST_TABLE_ROWS:
        file.flush()
        log.warning("These are the first %d rows. --format csv or json gives all.", MOST_TABLE_ROWS)


def _iso_8601(column: str) -> str:
    """`2020-03-14 15:00:00+01` as `2020-03-14T15:00:00+01:00`."""
    return rf"regexp_replace(replace({column}::VARCHAR, ' ', 'T'), '([+-]\d\d)$', '\1:00')"


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _unique(names: list[str]) -> list[str]:
    """A join may give two columns one name, and an object would keep only the second."""
    return [
        f"{name}_{count}" if (count := names[:index].count(name)) else name
        for index, name in enumerate(names)
    ]
