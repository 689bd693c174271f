"""Rows of CSV, Excel and Parquet tables, as people and spreadsheets save them."""

import csv
import io
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import chain, islice
from typing import IO, Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from airsift.errors import UsageError
from airsift.inputs.workbook import Workbook
from airsift.storage.locations import Location, is_url

_OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")
SHEET_SUFFIXES = (".csv", ".tsv", ".parquet", ".xlsx", ".xlsm", *_OTHER_WORKBOOKS)
SEPARATORS = ",;\t|"
MOST_TITLE_LINES = 50

Columns = Mapping[str, Collection[str]]
"""Each wanted column's name, and the other names that it goes by."""


class Row(NamedTuple):
    """One row of a table."""

    table: str
    number: int
    """As a spreadsheet shows it: titles, the header and empty rows count."""
    cells: dict[str, Any]
    """Every wanted column: stripped text, or the file's own value; None where empty or absent."""
    separator: str = ""

    @property
    def where(self) -> str:
        return f"{self.table}, row {self.number}"

    def error(self, cause: str) -> UsageError:
        return UsageError(f"{self.where}: {cause}")


@contextmanager
def opened(location: Location) -> Iterator[IO[bytes]]:
    """A user's file, with every failure to read it turned into a message that names it."""
    try:
        with location.reported("cannot be read"), location.open() as file:
            yield file
    except UnicodeDecodeError:
        raise UsageError(f"{location}: not UTF-8 text. Save it again as UTF-8.") from None
    except (csv.Error, pa.ArrowException) as error:
        raise UsageError(f"{location}: cannot be read: {error}.") from None


def read_sheet(location: Location, columns: Columns, *, required: Collection[str]) -> Iterator[Row]:
    """Stream the rows of a table, less the empty ones. Raises UsageError for a bad table."""
    name = str(location)
    suffix = posixpath.splitext(name)[1].lower()
    if suffix in _OTHER_WORKBOOKS:
        raise UsageError(f"{name}: this sort of workbook cannot be read. Save it as .xlsx or CSV.")
    read = {".parquet": _parquet_rows, ".xlsx": _excel_rows, ".xlsm": _excel_rows}.get(
        suffix, _text_rows
    )
    with opened(location) as file:
        yield from read(file, name, columns, required)


def beside(table: Location, file: str) -> str:
    """The location of a file that a table names: a relative path starts at the table's folder."""
    if is_url(file):
        return file
    scheme, mark, path = table.text.rpartition("://")
    file = file.replace("\\", "/")
    if file.startswith(("/", "~/")):
        return file
    return scheme + mark + posixpath.normpath(posixpath.join(posixpath.dirname(path), file))


def plain_name(text: str) -> str:
    """A heading or label without its case, spacing and punctuation: `Start (s)` is `start_s`."""
    return "_".join(re.findall(r"[^\W_]+", text.casefold()))


def _positions(header: Sequence[str], columns: Columns) -> dict[str, list[int]]:
    """Where each wanted column stands, under the first of its names that the header has."""
    headings = [plain_name(cell) for cell in header]
    found = {}
    for column, others in columns.items():
        if name := next((name for name in (column, *others) if name in headings), None):
            found[column] = [index for index, heading in enumerate(headings) if heading == name]
    return found


def _checked(
    found: dict[str, list[int]], location: str, required: Collection[str]
) -> dict[str, int]:
    if absent := [column for column in required if column not in found]:
        raise UsageError(
            f"{location} has no column named {' or '.join(absent)}. "
            f"It needs a header row with: {', '.join(required)}."
        )
    if twice := [column for column, indices in found.items() if len(indices) > 1]:
        raise UsageError(f"{location} has two columns named {twice[0]}. Rename or remove one.")
    return {column: indices[0] for column, indices in found.items()}


def _parquet_rows(
    file: IO[bytes], location: str, columns: Columns, required: Collection[str]
) -> Iterator[Row]:
    table = pq.ParquetFile(file)
    header = table.schema_arrow.names
    positions = _checked(_positions(header, columns), location, required)
    batches = table.iter_batches(columns=[header[index] for index in positions.values()])
    records = chain.from_iterable(batch.to_pylist() for batch in batches)
    for number, record in enumerate(records, start=1):
        values = {column: record[header[index]] for column, index in positions.items()}
        yield from _typed_row(location, number, columns, values)


def _excel_rows(
    file: IO[bytes], location: str, columns: Columns, required: Collection[str]
) -> Iterator[Row]:
    """Of the first sheet that names the most wanted columns."""
    with closing(Workbook(file, location)) as workbook:
        headers = (
            (sheet, number, header)
            for sheet in workbook.sheets
            for number, values in islice(workbook.rows(sheet), MOST_TITLE_LINES)
            for header in [[str(value or "") for value in values]]
        )
        sheet, first, header = max(
            headers, key=lambda one: _merit(one[2], columns, required), default=("", 0, [])
        )
        positions = _checked(_positions(header, columns), location, required).items()
        for number, cells in islice(workbook.rows(sheet), first, None):
            if [str(value or "") for value in cells] != header:
                values = {column: cells[index] for column, index in positions if index < len(cells)}
                yield from _typed_row(location, number, columns, values)


def _typed_row(
    location: str, number: int, columns: Columns, values: dict[str, Any]
) -> Iterator[Row]:
    cells = {name: v.strip() or None if isinstance(v, str) else v for name, v in values.items()}
    if any(value is not None for value in cells.values()):
        yield Row(location, number, dict.fromkeys(columns) | cells)


def _merit(header: Sequence[str], columns: Columns, required: Collection[str]) -> tuple[bool, int]:
    found = _positions(header, columns)
    return all(column in found for column in required), len(found)


def _find_header(
    lines: Sequence[str], columns: Columns, required: Collection[str]
) -> tuple[int, str, list[str]]:
    """The line, separator and cells of the first reading that names the most wanted columns."""
    readings = (
        (index, separator, next(csv.reader([line], delimiter=separator, skipinitialspace=True), []))
        for index, line in enumerate(lines)
        # A table of one column gets the first separator, which no file name holds.
        for separator in ("\x1f", *SEPARATORS)
    )
    return max(readings, key=lambda one: _merit(one[2], columns, required), default=(0, ",", []))


def _text_rows(
    file: IO[bytes], location: str, columns: Columns, required: Collection[str]
) -> Iterator[Row]:
    text = io.TextIOWrapper(file, encoding="utf-8-sig", newline="")
    top = list(islice(text, MOST_TITLE_LINES))
    header_line, separator, header = _find_header(top, columns, required)
    positions = _checked(_positions(header, columns), location, required).items()
    lines = chain(top[header_line + 1 :], text)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    empty, width = dict.fromkeys(columns), len(header)
    for number, fields in _numbered(reader, header_line + 2, location):
        if fields == header or not "".join(fields).strip():
            continue
        row = Row(location, number, empty.copy(), separator)
        if len(fields) > width and "".join(fields[width:]).strip():
            raise row.error(
                f"{len(fields)} cells under {width} headings. "
                f"Put quotes around any value that holds {separator!r}."
            )
        for column, index in positions:
            if index < len(fields):
                row.cells[column] = fields[index].strip() or None
        yield row


def _numbered(
    reader: Iterator[list[str]], first: int, location: str
) -> Iterator[tuple[int, list[str]]]:
    """A quote left open would swallow the rows after it, so the reader is strict."""
    number = first - 1
    try:
        for number, fields in enumerate(reader, start=first):
            yield number, fields
    except csv.Error as error:
        raise UsageError(
            f"{location}, row {number + 1}: a quote is left open, or closed in mid-cell ({error})."
        ) from None
