"""A query's rows as an Excel workbook."""

import re
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyRelation
from duckdb.sqltypes import DuckDBPyType
from openpyxl import Workbook
from openpyxl.cell import Cell, WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from airsift.errors import UsageError
from airsift.results.query.database import FLOATS, NUMBERS

MOST_ROWS = 1_048_575
"""Excel's limit, less the heading."""
MOST_CHARACTERS = 32_767

_WIDEST_COLUMN = 60
_GENERAL, _TEXT = "General", "@"
# What XML cannot hold or would change, and text that looks like the escape for it.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def write_xlsx(rows: DuckDBPyRelation, file: IO[bytes]) -> None:
    """Times are in the connection's zone. A value that a sheet cannot hold becomes text."""
    sql, formats = zip(
        *(_value(f"#{n}", kind) for n, kind in enumerate(rows.types, 1)), strict=True
    )
    texts = [f"if(({value}) IS NULL, #{n}::VARCHAR, NULL)" for n, value in enumerate(sql, 1)]
    table = rows.project(", ".join([*sql, *texts])).limit(MOST_ROWS + 1).to_arrow_table()
    count = len(formats)
    lengths = [_longest(column) for column in table.columns[count:]]
    if len(table) > MOST_ROWS or max(lengths) > MOST_CHARACTERS:
        raise UsageError(
            f"A sheet holds {MOST_ROWS:,} rows, and a cell {MOST_CHARACTERS:,} characters. "
            "Ask for less, or use --format csv."
        )

    book = Workbook(write_only=True)
    sheet = book.create_sheet("airsift")
    for number, (name, format, length) in enumerate(
        zip(rows.columns, formats, lengths, strict=True), 1
    ):
        # A date in too narrow a column shows as ####. The heading shares its cell with a button.
        width = max(len(name) + 2, len(format) + 2, min(length, _WIDEST_COLUMN))
        sheet.column_dimensions[get_column_letter(number)].width = width + 2
    sheet.freeze_panes = "A2"
    sheet.auto_filter.ref = f"A1:{get_column_letter(count)}{len(table) + 1}"
    heading = [_with_text(_cell(sheet, _TEXT), name) for name in rows.columns]
    for cell in heading:
        cell.font = Font(name=cell.font.name, size=cell.font.size, bold=True)
    sheet.append(heading)

    # A row is written as it is appended, so each column's two cells serve every row.
    cells = [(_cell(sheet, format), _cell(sheet, _TEXT)) for format in formats]
    for batch in table.to_batches(10_000):
        for row in zip(*(column.to_pylist() for column in batch), strict=True):
            sheet.append(
                _with_value(plain, value) if text is None else _with_text(textual, text)
                for (plain, textual), value, text in zip(cells, row, row[count:], strict=False)
            )
    book.save(file)


def _value(column: str, kind: DuckDBPyType) -> tuple[str, str]:
    """SQL for the number that a sheet holds, null where there is none; and its cell format."""
    if kind.id == "date" or kind.id.startswith("timestamp"):
        # Days since 1899-12-30. Before March 1900, spreadsheets disagree on what they mean.
        days = f"epoch({column}::TIMESTAMP) / 86400 + 25569"
        format = "yyyy-mm-dd" if kind.id == "date" else "yyyy-mm-dd hh:mm:ss"
        return f"if({days} BETWEEN 61 AND 2958465, {days}, NULL)", format
    if kind.id in ("interval", "time"):
        return f"if(epoch({column}) >= 0, epoch({column}) / 86400, NULL)", "[hh]:mm:ss"
    if kind.id in FLOATS:  # through text, so that a 32-bit 0.1 stays 0.1
        return f"if(isfinite({column}), {column}::VARCHAR::DOUBLE, NULL)", _GENERAL
    if NUMBERS.fullmatch(kind.id):  # Excel keeps 15 digits
        format = _GENERAL if kind.id == "decimal" else "0"
        return f"if(abs({column}::DOUBLE) < 1e15, {column}::DOUBLE, NULL)", format
    return column if kind.id == "boolean" else "NULL::DOUBLE", _GENERAL


def _longest(texts: pa.ChunkedArray) -> int:
    return pc.max(pc.utf8_length(texts)).as_py() or 0


def _cell(sheet: Any, format: str) -> Cell:
    cell = WriteOnlyCell(sheet)
    cell.number_format = format
    return cell


def _with_value(cell: Cell, value: float | None) -> Cell:
    cell.value = value
    return cell


def _with_text(cell: Cell, text: str) -> Cell:
    cell.value = _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
    cell.data_type = "s"  # openpyxl takes `=1+1` for a formula, and `#N/A` for an error
    return cell
