"""The cells of an .xlsx file, as Excel last worked them out."""

import contextlib
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from typing import IO, Any

from airsift.errors import UsageError

MOST_UNPACKED_BYTES = 1 << 30
"""A full sheet of a million rows takes about a third of this."""


class Workbook:
    def __init__(self, file: IO[bytes], name: str) -> None:
        import openpyxl

        self._name = name
        with self._damage_reported(), warnings.catch_warnings(action="ignore"):  # of styles
            if sum(one.file_size for one in zipfile.ZipFile(file).infolist()) > MOST_UNPACKED_BYTES:
                raise UsageError(f"{name}: it unpacks to over 1 GiB. Save the sheet as CSV.")
            self._book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        self.sheets = [one.title for one in self._book.worksheets if one.sheet_state == "visible"]

    def rows(self, sheet: str) -> Iterator[tuple[int, Sequence[Any]]]:
        """With their numbers, from 1."""
        self._book[sheet].reset_dimensions()  # some programs state wrong ones
        with self._damage_reported():
            yield from enumerate(self._book[sheet].iter_rows(values_only=True), start=1)

    def close(self) -> None:
        self._book.close()

    @contextlib.contextmanager
    def _damage_reported(self) -> Iterator[None]:
        try:
            yield
        except UsageError, OSError:
            raise
        except Exception as error:  # openpyxl lets through whatever its parsers raise
            raise UsageError(
                f"{self._name}: not an .xlsx workbook, or one that is damaged or has a password "
                f"({error}). Save it again, or as CSV."
            ) from None
